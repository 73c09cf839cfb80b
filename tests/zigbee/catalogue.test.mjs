// Imports every definition of zigbee-herdsman-converters, and judges the result by the exposes alone.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/hubs.mjs';
import { importList } from './catalogue-hub.mjs';
import { DEFINITIONS, isOutput, isReading, isSettable, listEntry, releasedDevices, settable } from './catalogue-oracle.mjs';

const GUARDED = ['valve', 'siren', 'garage_door', 'lock'];
/** Secrets, ways round a lock's guard, and the details of an event. */
const WITHHELD = /pin_?code|password|admin_code|unlock_door|wifi_config|^(action|click|elapsed|last_seen|linkquality|update_available)$|^action_/;
/** What a kind has a place for, under its own name. */
const PRESET = /^(state|fan_state|air_switch|brightness|color|color_temp|position|tilt|speed|fan_mode|system_mode|lock_state|local_temperature|swing_mode|(occupied|current)_(heat|cool)ing_setpoint)$/;
const SETTING_SWITCH = /detection|_mode|auto_lock|backlight|display|mute|led_|override|settings/;
const WATER_OR_GAS = /[vw]alve|irrigation|watering|sprinkler|water timer|shut-?off|gas lock/i;

const nameOf = (index) => `m${index}x`;
const plainName = ({ property, endpoint }) => (endpoint && property.endsWith(`_${endpoint}`) ? property.slice(0, -endpoint.length - 1) : property);
const valuesOf = ({ exposes }) => exposes.flatMap((expose) => (isOutput(expose) ? expose.features : [expose]));
const hasType = ({ exposes }, type) => exposes.some((expose) => expose.type === type);

async function inBatches(items, ask) {
  const answers = [];
  for (let at = 0; at < items.length; at += 32) answers.push(...(await Promise.all(items.slice(at, at + 32).map(ask))));
  return answers;
}

/** Each model with its `listed` devices, and with what each of its `released` ids gives `now`. */
async function survey(hub) {
  const models = DEFINITIONS.map((definition, index) => ({ ...definition, name: nameOf(index), listed: [], released: [] }));
  const modelOf = (id) => models[Number.parseInt(id.slice(1), 10)];
  const shown = new Map();
  const ids = (await hub.listing()).map((device) => device.device_id);
  for (const device of await inBatches(ids, hub.status)) {
    shown.set(device.device_id, device);
    modelOf(device.device_id).listed.push(device);
  }
  for (const model of models) {
    for (const [id, was] of releasedDevices(model.name, model)) {
      model.released.push({ id, ...was, isListed: shown.has(id), now: shown.get(id) ?? (await hub.status(id)) });
    }
  }
  return models;
}

test('the whole catalogue, on one board', async (t) => {
  const hub = await importList(t, DEFINITIONS.map((definition, index) => listEntry(nameOf(index), definition)));
  const models = await survey(hub);

  /** `judge` calls `expect` for each case that it finds in a model. */
  function claim(title, least, judge) {
    return t.test(title, (t) => {
      const faults = [];
      const met = new Set();
      for (const model of models) {
        judge(model, (isTrue, what = '') => {
          met.add(model);
          if (!isTrue) faults.push(`${model.model} ${what}`);
        });
      }
      t.diagnostic(`${title}: ${met.size} models`);
      assert.equal(faults.length, 0, `${faults.length} faults: ${faults.slice(0, 40).join('; ')}`);
      assert.ok(met.size >= least, `only ${met.size} models were judged`);
    });
  }
  /** Judges each output of a type by the device that has its released id. */
  const ofOutputs = (type, judge) => (model, expect) => {
    for (const { output, now } of model.released.filter((it) => it.output?.type === type)) judge(output, now, expect, model);
  };
  const offers = (device, action) => device.actions.includes(action);

  await t.test('at least 99% of the models that expose anything are imported, and nothing is cut', (t) => {
    const exposing = models.filter((model) => model.exposes.length > 0);
    const missing = exposing.filter((model) => model.listed.length === 0).map((model) => model.model);
    const devices = models.flatMap((model) => model.listed);
    const kinds = Object.entries(Object.groupBy(devices, (device) => device.device_type)).map(([kind, all]) => `${all.length} ${kind}`);
    t.diagnostic(`${exposing.length - missing.length} of ${exposing.length} models (${models.length} in all) as ${devices.length} devices: ${kinds.join(', ')}. Missing: ${missing}`);
    assert.ok(missing.length <= exposing.length / 100, `${missing}`);
    assert.deepEqual(hub.stderr.split('\n').filter((line) => /not imported|cannot be hosted|without their settings|cannot be offered/.test(line)), []);
  });

  await claim('released ids', 4000, (model, expect) => {
    const corrections = { ac: ['thermostat'], switch: ['valve', 'siren'], sensor: ['button', 'valve', 'siren', 'garage_door'] };
    for (const { id, kind, now } of model.released) {
      expect(now.device_id === id && [kind, ...(corrections[kind] ?? [])].includes(now.device_type), `${id} was a ${kind}: ${now.device_type ?? now.error}`);
    }
  });

  await claim('released readings and units', 1000, (model, expect) => {
    for (const { readings = [], now } of model.released) {
      for (const { property, unit } of readings) {
        // A door's own `status` has taken that name.
        const isKept = property in now.properties || now.device_type === 'sensor' || (property === 'status' && 'zigbee_status' in now.properties);
        expect(isKept && (!unit || now.units?.[property] === unit), property);
      }
    }
  });

  await claim('colour', 600, ofOutputs('light', (output, device, expect) => {
    if (settable(output, 'color_xy') ?? settable(output, 'color_hs')) expect(offers(device, 'set_color') && device.properties.color.type === 'color');
  }));
  await claim('tilt', 15, ofOutputs('cover', (output, device, expect) => settable(output, 'tilt') && expect(offers(device, 'set_tilt'))));
  await claim('stop', 150, ofOutputs('cover', (output, device, expect) => settable(output, 'state')?.values.includes('STOP') && expect(offers(device, 'stop'))));
  for (const [theirs, ours, least] of [['preset', 'preset', 50], ['fan_mode', 'fan_mode', 20], ['swing_mode', 'swing', 3]]) {
    await claim(ours, least, ofOutputs('climate', (output, device, expect) => {
      const feature = settable(output, theirs);
      const offered = device.properties[ours];
      if (feature) expect(`${offered?.values}` === `${[...new Set(feature.values)]}` && !offered.setting && offers(device, `set_${ours}`));
    }));
  }
  await claim('room temperature', 200, ofOutputs('climate', (output, device, expect) => {
    if (output.features.some((it) => it.name === 'local_temperature')) expect(device.properties.current_temperature?.read_only);
  }));
  for (const [name, least] of [['power', 300], ['energy', 300], ['battery', 1000], ['battery_low', 400]]) {
    await claim(name, least, (model, expect) => {
      for (const expose of model.exposes.filter((it) => it.name === name && isReading(it))) {
        const own = model.released.find(({ output }) => expose.endpoint && output?.endpoint === expose.endpoint);
        const names = own ? [name] : [name, expose.property];
        expect((own ? [own.now] : model.listed).some((device) => names.some((it) => device.properties[it]?.read_only)), expose.property);
      }
    });
  }
  await claim('button actions', 600, (model, expect) => {
    const events = new Set(model.listed.flatMap((device) => device.events));
    for (const { values, endpoint } of model.exposes.filter((it) => it.name === 'action' && it.type === 'enum')) {
      for (const value of values) expect(events.has(value.replaceAll('*', '1') + (endpoint ? `_${endpoint}` : '')), value);
    }
  });
  await claim('open beside contact', 120, (model, expect) => {
    if (model.exposes.some((it) => it.property === 'contact')) expect(model.listed.some(({ properties }) => properties.open?.read_only && properties.contact));
  });

  const declared = (model, expose) => {
    const names = [expose.property, plainName(expose), ...model.listed.map(({ device_id: id }) => plainName({ ...expose, endpoint: id.split('/')[1] }))];
    const fields = names.flatMap((name) => [name, `zigbee_${name}`]);
    return model.listed.flatMap((device) => fields.flatMap((field) => device.properties[field] ?? []));
  };
  const isOther = (expose) => !PRESET.test(plainName(expose)) && !WITHHELD.test(expose.property) && expose.name !== 'action';
  await claim('other settable values are settings', 3000, (model, expect) => {
    const unoffered = valuesOf(model).filter((it) => isSettable(it) && isOther(it) && !['preset', 'contact'].includes(it.name));
    // A device that no output accounts for is commanded through one of these, and a siren may have two.
    const bare = model.listed.filter((device) => offers(device, 'on') && !model.released.some((it) => it.output && it.id === device.device_id));
    const missing = unoffered.filter((expose) => !declared(model, expose).some((it) => it.setting));
    if (unoffered.length > 0) expect(missing.length <= bare.length + Number(missing.some((it) => it.name === 'stop_alarm')), `${missing.map((it) => it.property)}`);
  });
  await claim('other readings are read-only', 2000, (model, expect) => {
    // A name with a space cannot be declared, so a sensor keeps it as one of its free readings.
    for (const expose of valuesOf(model).filter((it) => isReading(it) && isOther(it) && !it.property.includes(' '))) {
      expect(declared(model, expose).some((it) => it.read_only), expose.property);
    }
  });
  await claim('no secret is offered', 40, (model, expect) => {
    if (!valuesOf(model).some((it) => /pin_code|password/.test(it.property))) return;
    expect(model.listed.every((device) => !Object.keys(device.properties).some((name) => /pin_code|password/.test(name))));
  });

  await claim('no setting is a device', 23, ofOutputs('switch', (output, device, expect, model) => {
    if (SETTING_SWITCH.test(settable(output, 'state').property)) expect(!model.listed.includes(device) && offers(device, 'on'), device.device_id);
  }));
  await claim('heaters', 170, ofOutputs('climate', (output, device, expect) => {
    const cools = output.features.some((it) => it.name === 'occupied_cooling_setpoint' || (it.name === 'system_mode' && it.values.includes('cool')));
    if (!cools || device.device_type !== 'ac') expect(!cools && device.device_type === 'thermostat');
  }));
  await claim('valves', 38, (model, expect) => {
    const isCommanded = valuesOf(model).some((it) => isSettable(it) && /^(state|(gas_)?valve_(state|\d))$/.test(plainName(it)));
    const isValve = WATER_OR_GAS.test(model.description) && isCommanded && !hasType(model, 'climate') && !hasType(model, 'fan');
    const kinds = model.listed.map((device) => device.device_type);
    if (isValve || kinds.includes('valve')) expect(isValve && kinds.includes('valve') && !kinds.includes('switch'), model.description);
  });
  await claim('sirens', 32, (model, expect) => {
    const isSiren = model.exposes.some((it) => it.name === 'warning' && isSettable(it)) || (/siren/i.test(model.description) && model.exposes.some(isSettable));
    const hasSiren = model.listed.some((device) => device.device_type === 'siren');
    if (isSiren) expect(hasSiren, model.description);
    else if (hasSiren) expect(valuesOf(model).some((it) => isSettable(it) && /alarm|siren|buzzer/.test(it.property)), model.description);
  });
  await claim('garage doors', 3, (model, expect) => {
    const isDoor = /garage door opener/i.test(model.description);
    const hasDoor = model.listed.some((device) => device.device_type === 'garage_door');
    if (isDoor || hasDoor) expect(isDoor && hasDoor);
  });
  await claim('guarded kinds ask for approval', 100, (model, expect) => {
    for (const device of model.listed.filter((it) => GUARDED.includes(it.device_type))) {
      expect(device.needs_approval?.some((action) => ['on', 'unlock'].includes(action)), device.device_id);
    }
  });

  await claim('no action is offered that the device lacks', 3000, (model, expect) => {
    for (const { output, now } of model.released.filter((it) => it.output)) {
      const has = (...names) => names.some((name) => settable(output, name));
      const beside = (pattern) => valuesOf(model).filter((it) => isSettable(it) && pattern.test(plainName(it)) && it.endpoint === output.endpoint);
      const modes = beside(/^system_mode$/).flatMap((it) => it.values ?? []);
      const hasPower = output.type === 'climate' ? beside(/^(state|air_switch)$/).length > 0 : has('state', 'position');
      const needs = {
        on: hasPower || modes.length > 0,
        off: hasPower || modes.includes('off'),
        stop: has('state'),
        set_brightness: has('brightness'),
        set_color: has('color_xy', 'color_hs'),
        set_color_temperature: has('color_temp'),
        set_position: has('position'),
        set_tilt: has('tilt'),
        set_speed: has('speed', 'mode'),
        set_temperature: has('occupied_heating_setpoint', 'current_heating_setpoint', 'occupied_cooling_setpoint'),
        set_mode: modes.length > 0 || has('mode'),
      };
      for (const [action, isPossible] of Object.entries(needs)) {
        const isSetting = now.properties[action.slice('set_'.length)]?.setting;
        expect(isPossible || isSetting || !offers(now, action), action);
      }
      if (output.type === 'climate') expect((now.modes ?? []).every((mode) => modes.includes(mode === 'fan' ? 'fan_only' : mode)), 'modes');
    }
  });
  await claim('kelvin ranges', 1000, ofOutputs('light', (output, device, expect) => {
    const feature = settable(output, 'color_temp');
    const range = device.ranges.color_temperature;
    if (!feature || !range) return feature && expect(feature.value_max - feature.value_min < 10, 'no range');
    const isWithinClaim = Math.round(1e6 / range.min) <= (feature.value_max ?? 500) && Math.round(1e6 / range.max) >= (feature.value_min ?? 150);
    expect(range.min >= 1500 && range.max <= 9000 && isWithinClaim, JSON.stringify(range));
  }));

  await t.test('where a model had several switches, each id still commands its own', async () => {
    const several = models.filter((model) => model.released.length > 1);
    const switches = several.flatMap((model) => model.released.filter((it) => it.output.type === 'switch').map((it) => ({ ...it, name: model.name })));
    const seen = new Set();
    const distinct = switches.filter(({ id, output }) => {
      const key = `${id.split('/')[1]} ${settable(output, 'state').property}`;
      return !seen.has(key) && seen.add(key);
    });
    await inBatches(distinct, async ({ id, name, output }) => {
      const { property, value_off: off } = settable(output, 'state');
      const result = await hub.call('control_device', { device_id: id, action: 'off' });
      assert.notEqual(result.outcome, 'refused', result.error);
      await until(() => hub.sets.some((set) => set.name === name && set.payload[property] === off), `${id} to write ${property}`);
    });
    assert.ok(distinct.length > 80);
  });
});
