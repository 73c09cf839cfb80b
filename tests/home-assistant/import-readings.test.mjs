// Readings: their names, their units, and whose they are. The home is in Fahrenheit.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { partOf } from '../support/hubs.mjs';
import { connectHub } from './hub.mjs';
import { importedIds } from './listing.mjs';
import { startHomeAssistant } from './peer.mjs';
import { entity, partOfAppliance } from './registries.mjs';

/** Device class, value and unit at the device; then the reading, value and unit in the hub. */
const SENSORS = [
  ['temperature', 68, '°F', 'temperature', 20, '°C'],
  ['temperature', -40, '°C', 'temperature', -40, '°C'],
  ['temperature', 300, 'K', 'temperature', 26.85, '°C'],
  ['power', 1.5, 'kW', 'power', 1500, 'W'],
  ['power', 250, 'mW', 'power', 0.25, 'W'],
  ['energy', 1234, 'Wh', 'energy', 1.234, 'kWh'],
  ['energy', 2, 'MWh', 'energy', 2000, 'kWh'],
  ['energy', 36, 'MJ', 'energy', 10, 'kWh'],
  ['pressure', 14.5, 'psi', 'pressure', 999.74, 'hPa'],
  ['pressure', 2, 'bar', 'pressure', 2000, 'hPa'],
  ['atmospheric_pressure', 29.92, 'inHg', 'pressure', 1013.21, 'hPa'],
  ['carbon_dioxide', 600, 'ppm', 'co2', 600, 'ppm'],
  ['humidity', 41.5, '%', 'humidity', 41.5, '%'],
  ['voltage', 230, 'V', 'voltage', 230, 'V'],
  [undefined, 7, 'widgets', 'value', 7, 'widgets'],
];
/** The hub may choose among metric units, so each has the right value in several. */
const METRIC_SENSORS = [
  ['distance', 10, 'ft', { m: 3.048, cm: 304.8, mm: 3048 }],
  ['speed', 10, 'mph', { 'km/h': 16.093, 'm/s': 4.4704 }],
  ['wind_speed', 10, 'mph', { 'km/h': 16.093, 'm/s': 4.4704 }],
  ['precipitation', 2, 'in', { mm: 50.8, cm: 5.08 }],
  ['volume', 10, 'gal', { L: 37.854, 'm³': 0.037854 }],
  ['water', 10, 'gal', { L: 37.854, 'm³': 0.037854 }],
  ['gas', 100, 'ft³', { L: 2831.7, 'm³': 2.8317 }],
  ['weight', 10, 'lb', { kg: 4.5359, g: 4535.9 }],
];
const READING_OF_BINARY_CLASS = {
  door: 'open',
  window: 'open',
  garage_door: 'open',
  opening: 'open',
  motion: 'occupancy',
  occupancy: 'occupancy',
  moisture: 'water_leak',
  lock: 'unlocked',
  battery: 'battery_low',
  power: 'powered',
  connectivity: 'connected',
  safety: 'unsafe',
  smoke: 'smoke',
  none: 'active',
};

const sensor = (id, deviceClass, state, unit, more) => entity(`sensor.${id}`, { device_class: deviceClass, state, unit, ...more });
const ENTITIES = [
  ...SENSORS.map(([deviceClass, state, unit], index) => sensor(`reading_${index}`, deviceClass, state, unit)),
  ...METRIC_SENSORS.map(([deviceClass, state, unit]) => sensor(deviceClass, deviceClass, state, unit)),
  ...Object.keys(READING_OF_BINARY_CLASS).map((name) => entity(`binary_sensor.${name}`, { device_class: name === 'none' ? undefined : name, state: 'on' })),
  entity('climate.hall', { unit: '°F' }),
  entity('number.oven', { device_class: 'temperature', unit: '°F', state: 212, attributes: { min: 32, max: 482 } }),

  entity('switch.plug', partOfAppliance('plug')),
  entity('switch.plug_led', { ...partOfAppliance('plug'), entity_category: 'config' }),
  sensor('plug_power', 'power', 0.06, 'kW', partOfAppliance('plug')),
  sensor('plug_energy', 'energy', 1500, 'Wh', partOfAppliance('plug')),
  entity('cover.blind', partOfAppliance('blind')),
  sensor('blind_battery', 'battery', 15, '%', { ...partOfAppliance('blind'), entity_category: 'diagnostic' }),

  entity('switch.left', partOfAppliance('double')),
  entity('switch.right', partOfAppliance('double')),
  sensor('double_power', 'power', 90, 'W', partOfAppliance('double')),
  entity('switch.mains', partOfAppliance('mains')),
  sensor('phase_a', 'power', 100, 'W', partOfAppliance('mains')),
  sensor('phase_b', 'power', 200, 'W', partOfAppliance('mains')),
  sensor('lone_battery', 'battery', 80, '%', partOfAppliance('lone')),
];

const assertHas = (actual, expected) => assert.deepEqual(partOf(actual, expected), expected);
/** Within the hub's rounding. */
const isClose = (actual, expected) => Math.abs(actual - expected) <= Math.abs(expected) * 0.003;

function readingOf(device) {
  const [[name, { unit }], ...others] = Object.entries(device.properties);
  assert.deepEqual(others, []);
  return { name, value: device[name], unit };
}

test('readings', async (t) => {
  const homeAssistant = await startHomeAssistant(t, { units: 'us_customary', entities: ENTITIES });
  const hub = await connectHub(t, homeAssistant, { entities: 'all' });
  const change = (id, changes) => homeAssistant.callService('faulty', 'set', { entity_id: id, ...changes });

  await t.test("a sensor's value is in the hub's unit, or keeps its own", async () => {
    for (const [index, [deviceClass, , ownUnit, , value, unit]] of SENSORS.entries()) {
      const reading = readingOf(await hub.status(`sensor.reading_${index}`));
      assert.ok(reading.unit === unit && isClose(reading.value, value), `${deviceClass} in ${ownUnit}: ${JSON.stringify(reading)}`);
    }
  });

  await t.test('lengths, speeds, volumes and weights are metric', async () => {
    for (const [deviceClass, , , valueInUnit] of METRIC_SENSORS) {
      const reading = readingOf(await hub.status(`sensor.${deviceClass}`));
      assert.ok(isClose(reading.value, valueInUnit[reading.unit]), `${deviceClass}: ${JSON.stringify(reading)}`);
    }
  });

  await t.test("a sensor's reading is named after its device class", async () => {
    const namesOf = (ids) => Promise.all(ids.map(async (id) => readingOf(await hub.status(`sensor.${id}`)).name));
    const classes = METRIC_SENSORS.map(([deviceClass]) => deviceClass);
    assert.deepEqual(await namesOf([...SENSORS.map((_, index) => `reading_${index}`), ...classes]), [...SENSORS.map(([, , , name]) => name), ...classes.with(classes.indexOf('gas'), 'value')]);
  });

  await t.test("a binary sensor's reading says what on means", async () => {
    for (const [deviceClass, name] of Object.entries(READING_OF_BINARY_CLASS)) {
      const id = `binary_sensor.${deviceClass}`;
      assertHas({ id, ...readingOf(await hub.status(id)) }, { id, name, value: true });
      await change(id, { state: 'off' });
      await hub.shows(id, { [name]: false });
    }
  });

  await t.test('a thermostat reads in °C, and is sent whole degrees Fahrenheit', async () => {
    assertHas(await hub.status('climate.hall'), { temperature: 21.1, current_temperature: 20, ranges: { temperature: { max: 35, unit: '°C' } } });
    assertHas(await hub.control('climate.hall', 'set_temperature', 22), { outcome: 'confirmed', state: { temperature: 22.2 } });
    assert.deepEqual(homeAssistant.calls('climate.hall').map(({ data }) => data.temperature), [72]);
  });

  await t.test('so is a number that is a temperature', async () => {
    assertHas(await hub.status('number.oven'), { value: 100, ranges: { value: { min: 0, max: 250, unit: '°C' } } });
    assertHas(await hub.control('number.oven', 'set_value', 180), { outcome: 'confirmed', state: { value: 180 } });
    assert.equal(Number((await homeAssistant.state('number.oven')).state), 356);
  });

  await t.test("battery, power and energy are readings of their appliance's main entity, exposed or not", async (t) => {
    for (const anyHub of [hub, await connectHub(t, homeAssistant)]) {
      assertHas(await anyHub.status('switch.plug'), { power: 60, energy: 1.5 });
      assertHas(await anyHub.status('cover.blind'), { battery: 15 });
      assert.deepEqual((await importedIds(anyHub)).filter((id) => /^sensor\.(plug|blind)/.test(id)), []);
    }
    assertHas(await hub.status('switch.plug_led'), { status: 'off', power: undefined });
    assert.ok((await importedIds(hub, { battery_below: 20 })).includes('cover.blind'));
  });

  await t.test('they follow their sensors, and go with them', async () => {
    await change('sensor.plug_power', { state: 1.2 });
    await hub.shows('switch.plug', { power: 1200 });
    await change('sensor.plug_power', { available: false });
    await hub.shows('switch.plug', { power: undefined, energy: 1.5, online: true });
  });

  await t.test('they stay sensors where their owner is in doubt', async () => {
    for (const id of ['switch.left', 'switch.right', 'switch.mains']) assertHas(await hub.status(id), { device_id: id, power: undefined });
    assertHas(await hub.status('sensor.double_power'), { power: 90 });
    assertHas(await hub.status('sensor.phase_a'), { power: 100 });
    assertHas(await hub.status('sensor.phase_b'), { power: 200 });
    assertHas(await hub.status('sensor.lone_battery'), { battery: 80 });
  });
});
