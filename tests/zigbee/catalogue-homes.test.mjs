// Real models in small homes: their payloads both ways, old entries and scenes, groups, and lists with mistakes.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { COMMAND, partOf, until } from '../support/hubs.mjs';
import { listOfLamps } from '../support/zigbee.mjs';
import { importList } from './catalogue-hub.mjs';
import { definitionOf, listEntry } from './catalogue-oracle.mjs';

const listOf = (models) => Object.entries(models).map(([name, model]) => listEntry(name, definitionOf(model)));
const entry = (id, kind, more) => ({ id, kind, ...more, driver: { type: 'zigbee2mqtt' } });
const group = (name, ...members) => ({ friendly_name: name, members: members.map((member) => ({ ieee_address: `0x${member}`, endpoint: 1 })) });
const idsOf = async (hub) => (await hub.listing()).map((device) => device.device_id).sort();
const logged = (hub, pattern) => until(() => pattern.test(hub.stderr), `${pattern}`);
const COLOR_LAMP = '9290012573A';
const WHITE_LAMP = 'LED1545G12';

test('commands become payloads, and payloads become states', { concurrency: true }, async (t) => {
  const cases = [
    [COLOR_LAMP, 'set_color', { value: 'red' }, { state: 'ON', color: { x: 0.6401, y: 0.33 } }, { state: 'ON', color_mode: 'hs', color: { hue: 240, saturation: 100, x: 0.7, y: 0.3 } }, { color: '#0000ff' }],
    [WHITE_LAMP, 'set_power_on_behavior', { value: 'previous' }, { power_on_behavior: 'previous' }, { power_on_behavior: 'off' }, { power_on_behavior: 'off' }],
    ['E1757', 'stop', {}, { state: 'STOP' }, { position: 40, battery: 5 }, { position: 40, battery: 5 }],
    ['YRD426NRSC', 'lock', {}, { state: 'LOCK' }, { state: 'LOCK', battery: 5, battery_low: true }, { status: 'locked', battery: 5, battery_low: true }],
    ['TV02-Zigbee', 'set_preset', { value: 'holiday' }, { preset: 'holiday' }, { local_temperature: 18.5, child_lock: 'LOCK' }, { current_temperature: 18.5, child_lock: true }],
    ['TRVZB', 'set_child_lock', { value: 'true' }, { child_lock: 'LOCK' }, { system_mode: 'off' }, { status: 'off', device_type: 'thermostat' }],
    ['AE-940K', 'set', { settings: { temperature: 26, mode: 'cool', fan_mode: 'low' } }, { state: 'ON', system_mode: 'cool', current_heating_setpoint: 26, fan_mode: 'low' }, { system_mode: 'fan_only' }, { mode: 'fan' }],
    ['E2007', 'set_mode', { mode: 'auto' }, { fan_state: 'ON', fan_mode: 'auto' }, { fan_state: 'ON', fan_mode: '9' }, { mode: 'manual', speed: 100 }],
    ['SWV', 'close', {}, { state: 'OFF' }, { state: 'ON' }, { status: 'open', device_type: 'valve' }],
    ['HS2WD-E', 'off', {}, { warning: { mode: 'stop', strobe: false, duration: 0 } }, { battery: 80 }, { battery: 80, device_type: 'siren' }],
    ['TS0601_garage_door_opener', 'close', {}, { trigger: false }, { trigger: false, garage_door_contact: false }, { status: 'open', garage_door_contact: false }],
    ['MCCGQ11LM', undefined, {}, undefined, { contact: false }, { contact: false, open: true }],
  ];
  const hub = await importList(t, listOf(Object.fromEntries(cases.map(([model]) => [model, model]))));
  const running = cases.map(([model, action, more, payload, report, state]) =>
    t.test(model, async () => {
      if (action) assert.deepEqual(await hub.sentBy(model, action, more), payload);
      await hub.publish(model, report);
      await hub.shows(model, state);
    }));
  await Promise.all(running);
});

test('`close` never pulses a door that may be closed', async (t) => {
  const hub = await importList(t, listOf({ garage: 'GDC311ZBQ1' }));
  assert.match((await hub.sentBy('garage', 'close')).error, /could open it/);
  await hub.publish('garage', { garage_door_contact: true });
  await hub.shows('garage', { status: 'closed' });
  assert.match((await hub.sentBy('garage', 'close')).error, /there already/);
  await hub.publish('garage', { garage_door_contact: false });
  await hub.shows('garage', { status: 'open' });
  assert.deepEqual(await hub.sentBy('garage', 'close'), { trigger: false });
});

test('`close` does not trust a contact from before an outage or a pulse', async (t) => {
  const hub = await importList(t, listOf({ garage: 'GDC311ZBQ1' }));
  async function open() {
    for (const status of ['closed', 'open']) {
      await hub.publish('garage', { garage_door_contact: status === 'closed', linkquality: 9 });
      await hub.shows('garage', { status });
    }
  }
  async function assertRefused(linkquality) {
    // zigbee2mqtt repeats its cache in any message.
    await hub.publish('garage', { garage_door_contact: false, linkquality });
    assert.match((await hub.call('control_device', { device_id: 'garage', action: 'close' })).error, /last pulse or outage/);
  }
  await open();
  for (const state of ['offline', 'online']) {
    await hub.publish('bridge/state', { state }, true);
    await hub.shows('garage', { online: state === 'online' });
  }
  await assertRefused(1);
  await open();
  assert.equal((await hub.call('control_device', { device_id: 'garage', action: 'close' })).outcome, 'unknown');
  await assertRefused(2);
  assert.equal(hub.sets.length, 1);
});

test('a lamp that shows a colour still lists its colour temperature', async (t) => {
  const hub = await importList(t, listOf({ lamp: COLOR_LAMP }));
  await hub.publish('lamp', { state: 'ON', color_mode: 'xy', color_temp: 250, color: { x: 0.6401, y: 0.33 } });
  await hub.shows('lamp', { color: '#ff0000', color_temperature: 4000 });
});

test('an entry for a group joins no other, unless it says so', async (t) => {
  const devices = [entry('kept', 'light', { in_groups: false }), entry('both', 'light'), entry('asked', 'light', { in_groups: true })];
  const groups = [group('both', 'kept', 'lamp'), group('asked', 'lamp')];
  const hub = await importList(t, listOf({ kept: WHITE_LAMP, lamp: WHITE_LAMP }), { groups, devices });
  await hub.call('control_devices', { kind: 'light', action: 'off' });
  assert.deepEqual(hub.sets.map(({ name }) => name).sort(), ['asked', 'lamp']);
});

test('entries and scenes that have the old kinds keep working, under the new guards', async (t) => {
  const models = { radiator: 'BRT-100-TRV', garden: 'SWV', lawn: 'SWV', hose: 'QT06_1', knob: 'SNZB-01', pump: 'ZBMINIR2', lamp: COLOR_LAMP, gangs: 'TS0002' };
  const devices = [
    entry('radiator', 'ac', { room: 'study' }),
    entry('garden', 'switch'),
    entry('lawn', 'switch', { approval: false }),
    entry('hose', 'switch'),
    entry('knob', 'sensor'),
    entry('pump', 'valve'),
    entry('lamp', 'light', { without: ['color'], in_groups: false }),
    entry('gangs', 'light', { with: ['color'] }),
  ];
  const scenes = { warm: { actions: [{ device_id: 'radiator/climate', action: 'set_temperature', value: 22 }, { device_id: 'lawn', action: 'on' }] } };
  const hub = await importList(t, listOf(models), { devices, scenes });
  const kinds = Object.fromEntries((await hub.listing()).map((device) => [device.device_id, device.device_type]));
  const corrected = { radiator: 'thermostat', garden: 'valve', lawn: 'valve', hose: 'valve', knob: 'button', pump: 'valve' };
  assert.deepEqual(kinds, { ...corrected, lamp: 'light', gangs: 'light', 'gangs/l2': 'switch' });
  assert.ok(!(await hub.status('lamp')).actions.includes('set_color'));
  assert.deepEqual((await hub.status('knob')).units.battery, '%');

  for (const id of ['garden', 'hose', 'pump']) assert.equal((await hub.sentBy(id, 'on')).code, 'approval_required', id);
  for (const kind of ['switch', 'light', 'ac']) await hub.call('control_devices', { kind, action: 'off' });
  assert.deepEqual(hub.sets.map(({ payload }) => payload), [{ state_l2: 'OFF' }, { state_l1: 'OFF' }]);
  await hub.call('activate_scene', { scene_name: 'warm' });
  const sent = Object.fromEntries(hub.sets.map(({ name, payload }) => [name, payload]));
  assert.deepEqual([sent.radiator.current_heating_setpoint, sent.lawn], [22, { state: 'ON' }]);
  assert.deepEqual(await hub.sentBy('radiator/switch', 'on'), { window_detection: 'ON' });

  for (const line of [/"garden" is no switch but a valve.*approval: false/, /"radiator" is no ac but a thermostat/, /"radiator\/switch" is no switch but a setting/, /"gangs".*no such "color"/]) {
    await logged(hub, line);
  }
  const checked = spawnSync(COMMAND, ['check', hub.home], { encoding: 'utf8' });
  assert.match(checked.stdout, /^No mistakes\./);
  assert.match(checked.stderr, /"garden".*valve.*approval: false/);
  assert.doesNotMatch(checked.stderr, /"lawn"/);
});

test('a bare name that meant a setting still does', async (t) => {
  const { exposes } = definitionOf('HT-08');
  const thermometer = { type: 'numeric', name: 'temperature', property: 'temperature', access: 1 };
  const hub = await importList(t, [listEntry('odd', { exposes: [exposes.find((it) => it.type === 'switch'), thermometer] }), ...listOf({ trv: 'HT-08' })]);
  assert.deepEqual(await idsOf(hub), ['odd/sensor', 'trv/climate']);
  assert.deepEqual(await hub.sentBy('odd', 'on'), { away_mode: 'ON' });
  assert.equal((await hub.status('trv')).device_id, 'trv/climate');
});

test("a group can do what all its members can, joins no other, and keeps its members' guards", async (t) => {
  const list = listOf({ rgb: COLOR_LAMP, rgb2: COLOR_LAMP, white: WHITE_LAMP, heater: 'ZBMINIR2', tap: 'SWV', door: 'YRD426NRSC' });
  const groups = [
    group('rainbow', 'rgb', 'rgb2'),
    group('mixed', 'rgb', 'white'),
    group('hot', 'white', 'heater'),
    group('wet', 'white', 'tap'),
    group('written', 'tap'),
    group('doors', 'door'),
    group('default_bind_group', 'rgb'),
    group('nobody'),
  ];
  const hub = await importList(t, list, { groups, devices: [entry('heater', 'switch', { approval: true }), entry('written', 'switch')] });
  assert.deepEqual(await idsOf(hub), ['door', 'heater', 'hot', 'mixed', 'rainbow', 'rgb', 'rgb2', 'tap', 'wet', 'white', 'written']);
  const mixed = await hub.status('mixed');
  assert.deepEqual([mixed.actions.includes('set_color'), mixed.ranges.color_temperature.max], [false, 4000]);
  for (const id of ['hot', 'wet', 'written']) assert.equal((await hub.sentBy(id, 'on')).code, 'approval_required', id);
  await hub.call('control_devices', { kind: 'light', action: 'off' });
  assert.deepEqual(hub.sets.map(({ name }) => name).sort(), ['rgb', 'rgb2', 'white']);
  assert.deepEqual(await hub.sentBy('rainbow', 'set_color', { value: '#0000ff' }), { state: 'ON', color: { x: 0.15, y: 0.06 } });
  await logged(hub, /the group "doors" is not imported/);
});

test('a bad expose or name costs only itself, and the log says so', async (t) => {
  const [light] = listOfLamps('any')[0].definition.exposes;
  const setting = (property, more) => ({ type: 'numeric', name: property, property, access: 7, ...more });
  const exposes = [
    7,
    { ...light, features: [...light.features, { name: 'color_temp', access: 'all' }] },
    setting('x'.repeat(70)),
    setting('success'),
    setting('upside_down', { value_min: 9, value_max: 1, unit: '\n' }),
    setting('choice', { type: 'enum', values: ['a', 'a', '', null, '<b>'] }),
  ];
  const hub = await importList(t, [listEntry('lamp', { exposes }), ...listOfLamps('y'.repeat(200), 'plain')]);
  assert.deepEqual(await idsOf(hub), ['lamp', 'plain']);
  const { properties } = await hub.status('lamp');
  assert.deepEqual(Object.keys(properties).sort(), ['brightness', 'choice', 'upside_down', 'zigbee_success']);
  assert.deepEqual([properties.choice.values, properties.upside_down], [['a', '<b>'], { type: 'number', setting: true }]);
  await logged(hub, /1 of the exposes of "lamp" cannot be offered/);
  await logged(hub, /"yyy.* is not imported: id/);
});

test('the import says where it stops', async (t) => {
  const many = await importList(t, listOfLamps(...Array.from({ length: 10_002 }, (_, index) => `l${index}`)));
  await logged(many, /2 of zigbee2mqtt's devices, from "l10000" on, are not imported: the limit is 10000 devices/);
  await many.end();

  const words = Array.from({ length: 250 }, (_, index) => `${index}`.padEnd(100, 'w'));
  const wordy = (access) => (_, index) => {
    const [lamp] = listOfLamps(`${access}_${index}`);
    return { ...lamp, definition: { exposes: [...lamp.definition.exposes, { type: 'enum', name: 'tune', property: 'tune', access, values: words }] } };
  };
  const hub = await importList(t, [...Array.from({ length: 10 }, wordy(7)), ...Array.from({ length: 160 }, wordy(1))]);
  await logged(hub, /10 of zigbee2mqtt's devices, such as "7_\d", are imported without their settings/);
  await logged(hub, /devices, from "1_15\d" on, are not imported: the limit is \d+ bytes/);
  const expected = { device_type: 'light', online: true };
  assert.deepEqual(partOf(await hub.status('7_0'), expected), expected);
  assert.doesNotMatch(hub.stderr, /cannot be hosted/);
});
