// What a state of Home Assistant means in the hub's terms, and what a command promises. It follows
// docs/home-assistant.md and Home Assistant's own attributes, and takes nothing from the driver.

const ARE_RESTING = ['off', 'standby'];
const SWITCH_ON = {
  light: ['brightness', 'color', 'color_temperature'],
  fan: ['speed', 'mode'],
  climate: ['temperature', 'mode'],
  water_heater: ['temperature', 'mode'],
  humidifier: ['humidity'],
  cover: ['position'],
  valve: ['position'],
};
const VACUUM_CAN_PAUSE = 4;
const OFF_AT_ZERO = ['brightness', 'speed', 'position'];
const CLASSES_OF_DOORS = ['garage', 'gate', 'door'];
const HALF_A_DEGREE_FAHRENHEIT = 0.28;
const STATUS_AFTER = { lock: 'locked', unlock: 'unlocked', unlatch: 'unlocked', start: 'cleaning', dock: 'returning' };

export const domainOf = (entityId) => entityId.split('.')[0];
export const isMoving = ({ state }) => state === 'opening' || state === 'closing';

const unitOf = ({ attributes }) => attributes.temperature_unit ?? attributes.unit_of_measurement;
const scaled = (value, factor) => (value === null || value === undefined ? undefined : value * factor);
const hexOf = (channels) => channels && `#${channels.map((channel) => channel.toString(16).padStart(2, '0')).join('')}`;
const channelsOf = (hex) => hex.match(/\w\w/g).map((pair) => parseInt(pair, 16));
const celsius = (entity, value) => (unitOf(entity) === '°F' && typeof value === 'number' ? (value - 32) / 1.8 : value);
const onOrOff = ({ state }) => (ARE_RESTING.includes(state) ? 'off' : 'on');

function statusWords({ entity_id: id, attributes }) {
  return domainOf(id) === 'valve' || CLASSES_OF_DOORS.includes(attributes.device_class) ? ['open', 'closed'] : ['on', 'off'];
}

function climateMode({ state, attributes }) {
  if (state === 'off') return undefined;
  if (state === 'heat_cool' && !attributes.hvac_modes.includes('auto')) return 'auto';
  return state === 'fan_only' ? 'fan' : state;
}

const switched = (entity) => ({ status: entity.state });
const numbered = (entity) => ({ value: celsius(entity, Number(entity.state)) });
const selected = ({ state }) => ({ option: state });
const travelled = (entity, a) => ({ status: statusWords(entity)[entity.state === 'closed' ? 1 : 0], position: a.current_position, tilt: a.current_tilt_position });

const READERS = {
  switch: switched,
  input_boolean: switched,
  siren: switched,
  number: numbered,
  input_number: numbered,
  select: selected,
  input_select: selected,
  cover: travelled,
  valve: travelled,
  light: ({ state }, a) => ({ status: state, brightness: state === 'on' ? scaled(a.brightness, 100 / 255) : 0, color_temperature: a.color_temp_kelvin, color: hexOf(a.rgb_color) }),
  fan: ({ state }, a) => ({ status: state, speed: state === 'on' ? a.percentage : 0, mode: a.preset_mode, oscillating: a.oscillating, direction: a.direction }),
  climate: (entity, a) => ({
    status: onOrOff(entity),
    mode: climateMode(entity),
    temperature: celsius(entity, a.temperature),
    temperature_low: celsius(entity, a.target_temp_low),
    temperature_high: celsius(entity, a.target_temp_high),
    current_temperature: celsius(entity, a.current_temperature),
    humidity: a.humidity,
    current_humidity: a.current_humidity,
    fan_mode: a.fan_mode,
    swing: a.swing_mode,
    preset: a.preset_mode,
  }),
  water_heater: (entity, a) => ({
    status: onOrOff(entity),
    mode: entity.state === 'off' ? undefined : entity.state,
    temperature: celsius(entity, a.temperature),
    current_temperature: celsius(entity, a.current_temperature),
  }),
  humidifier: ({ state }, a) => ({ status: state, humidity: a.humidity, mode: a.mode, current_humidity: a.current_humidity }),
  media_player: (entity, a) => ({ status: onOrOff(entity), playing: entity.state === 'playing', volume: scaled(a.volume_level, 100), muted: a.is_volume_muted, source: a.source }),
  vacuum: ({ state }, a) => ({ status: state, fan_speed: a.fan_speed }),
  lock: ({ state }) => ({ status: { locked: 'locked', unlocked: 'unlocked', open: 'unlocked' }[state] ?? 'not_fully_locked' }),
};

/** Only the fields that Home Assistant knows. */
export function heldBy(entity) {
  const fields = READERS[domainOf(entity.entity_id)]?.(entity, entity.attributes) ?? {};
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined));
}

function isNear(one, other, tolerance) {
  if (typeof one === 'number') return Math.abs(one - other) <= tolerance + 1e-9;
  if (/^#/.test(one) && /^#/.test(other)) return channelsOf(one).every((channel, index) => isNear(channel, channelsOf(other)[index], tolerance));
  return one === other;
}

/** How far the hub's rounding may take a value that it shows. */
function roundingOf(field, entity) {
  if (['brightness', 'volume', 'humidity'].includes(field)) return 0.5;
  return field !== 'color_temperature' && unitOf(entity) ? 0.05 : 0;
}

/** The fields of `shown` that say otherwise than the entity, and those of `offered` that it leaves out. */
export function disagreements(shown, entity, offered) {
  return Object.entries(heldBy(entity))
    .filter(([field, held]) => (field in shown ? !isNear(held, shown[field], roundingOf(field, entity)) : field in offered))
    .map(([field, held]) => `shows ${field} ${shown[field]}, and Home Assistant holds ${held}`);
}

/** How far from its goal a healthy device may end. */
function toleranceOf(field, entity) {
  const tolerance = { brightness: 0.5, color: 24, color_temperature: 50, speed: 1, volume: 0.5 }[field];
  return tolerance ?? (unitOf(entity) === '°F' && /temperature|value/.test(field) ? HALF_A_DEGREE_FAHRENHEIT : 0);
}

function nearestSpeed(speed, { attributes: { percentage_step: step } }) {
  return speed === 0 ? 0 : Math.max(1, Math.round(speed / step)) * step;
}

function goalsOfSettings(settings, before) {
  const [on, off] = statusWords(before);
  const goals = { ...settings };
  const names = Object.keys(settings);
  if ('speed' in goals) goals.speed = nearestSpeed(goals.speed, before);
  if (OFF_AT_ZERO.some((name) => settings[name] === 0)) return { ...goals, status: off };
  if (names.some((name) => SWITCH_ON[domainOf(before.entity_id)]?.includes(name))) return { ...goals, status: on };
  // Slats can make a cover open or closed. Any other property leaves the status alone.
  return 'tilt' in goals ? goals : { status: heldBy(before).status, ...goals };
}

/** The fields that must hold after a command, given the entity before it. */
export function goalsOf({ action, value, settings }, before, { ranges }) {
  const held = heldBy(before);
  const [on, off] = statusWords(before);
  const [, verb, property] = action.match(/^(set|adjust)_(.*)/) ?? [];
  if (action === 'set') return goalsOfSettings(settings, before);
  if (verb === 'set') return goalsOfSettings({ [property]: value }, before);
  if (verb === 'adjust') return goalsOfSettings({ [property]: Math.max(ranges[property].min, Math.min(ranges[property].max, held[property] + value)) }, before);
  if (action === 'on' || action === 'open') return { status: on, ...('position' in held && { position: 100 }) };
  if (action === 'off' || action === 'close') return { status: off, ...('position' in held && { position: 0 }) };
  if (action === 'toggle') return { status: held.status === on ? off : on };
  if (action === 'play') return { playing: true };
  if (action === 'pause') return 'playing' in held ? { playing: false } : { status: before.attributes.supported_features & VACUUM_CAN_PAUSE ? 'paused' : 'idle' };
  return action in STATUS_AFTER ? { status: STATUS_AFTER[action] } : {};
}

export function unmetGoals(goals, entity) {
  const held = heldBy(entity);
  return Object.entries(goals)
    .filter(([field, goal]) => !isNear(goal, held[field], toleranceOf(field, entity)))
    .map(([field, goal]) => `${field} should be ${goal}, and Home Assistant holds ${held[field]}`);
}
