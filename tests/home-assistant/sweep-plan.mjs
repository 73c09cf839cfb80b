// The commands with which a device is swept, made from what the hub offers for it.
// A step's `from` is a service that puts the entity in its starting state, behind the hub's back.
import { domainOf } from './oracle.mjs';

const COLORS = ['#ff0000', '#00ff00', '#0000ff', '#ff8800', '#ffffff'];
const ON_AND_OFF = [{ service: 'turn_on' }, { service: 'turn_off' }];

function valuesOf({ type, values, min, max, step }) {
  if (type === 'choice') return values;
  if (type === 'boolean') return [true, false];
  if (type === 'color') return COLORS;
  const steps = Math.round((max - min) / step);
  const afterSteps = (count) => Number((min + count * step).toFixed(4));
  return [min, afterSteps(1), afterSteps(Math.round(steps * 0.37)), max, afterSteps(Math.round(steps * 0.6))];
}

const writable = ({ properties }) => Object.entries(properties).filter(([, property]) => !property.read_only);

/** One value for each property, but for those that would undo another. */
function severalSettings(device) {
  const settings = Object.fromEntries(writable(device).map(([name, property]) => [name, valuesOf(property).at(-1)]));
  if ('color_temperature' in settings) delete settings.color;
  if ('temperature_low' in settings) Object.assign(settings, { temperature_low: 18, temperature_high: 26 });
  if ('temperature_low' in settings && 'temperature' in settings) delete settings.temperature;
  return settings;
}

function stepsOfAction(action, device, { attributes }) {
  const [, verb, property] = action.match(/^(set|adjust)_(.*)/) ?? [];
  if (!verb) return [{ action }];
  if (verb === 'adjust') return [2, -3].map((steps) => ({ action, value: steps * device.ranges[property].step }));
  const steps = valuesOf(device.properties[property]).map((value) => ({ action, value }));
  if (!/^temperature_(low|high)$/.test(property)) return steps;
  // One end of a band can go anywhere only while the other is out of its way.
  const widest = { service: 'set_temperature', data: { target_temp_low: attributes.min_temp, target_temp_high: attributes.max_temp } };
  return steps.map((step) => ({ ...step, from: [widest] }));
}

function planForAppliance(device, entity) {
  const steps = device.actions.flatMap((action) => stepsOfAction(action, device, entity));
  const settings = severalSettings(device);
  if (Object.keys(settings).length > 1) steps.push({ action: 'set', settings });
  if (!device.actions.includes('off')) return steps;
  // A player that is off has no volume to adjust, and nothing to pause or skip.
  const needsPlaying = ({ action }) => domainOf(entity.entity_id) === 'media_player' && !['on', 'off', 'play', 'get_status'].includes(action);
  return ON_AND_OFF.flatMap((start) =>
    steps.filter((step) => start.service === 'turn_on' || !needsPlaying(step)).map((step) => ({ ...step, from: [...(step.from ?? []), start] })),
  );
}

/** The demo's motors move by 10 a second and stop only at tens, so this goes the whole way just once. */
function planForMotor(device, entity) {
  const set = (property, value) => ({ action: `set_${property}`, value });
  const domain = domainOf(entity.entity_id);
  const stopOnTheWay = 'position' in device && { action: 'stop', from: [{ service: `open_${domain}` }] };
  const steps = [
    { action: 'get_status' },
    { action: 'open' },
    set('position', 90),
    { action: 'on' },
    { action: 'adjust_position', value: -10 },
    set('position', 100),
    { action: 'off' },
    { action: 'adjust_position', value: 10 },
    set('position', 0),
    set('position', 10),
    { action: 'close' },
    { action: 'close' },
    { action: 'stop' },
    stopOnTheWay,
    set('tilt', 100),
    set('tilt', 0),
    set('tilt', 10),
  ].filter((step) => device.actions.includes(step.action));
  return 'position' in device && 'tilt' in device ? [...steps, { action: 'set', settings: { position: 30, tilt: 20 } }] : steps;
}

export function planFor(device, entity) {
  const domain = domainOf(entity.entity_id);
  if (domain === 'cover' || domain === 'valve') return planForMotor(device, entity);
  const steps = planForAppliance(device, entity);
  // The second time round, a lock starts from its other state.
  if (domain === 'lock') return [...steps, ...steps];
  // A vacuum docks by itself some time after it is sent home, which would disturb any later step.
  return steps.toSorted((one, other) => (one.action === 'dock') - (other.action === 'dock'));
}
