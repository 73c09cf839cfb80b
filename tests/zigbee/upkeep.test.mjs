// The real zigbee2mqtt as it is renamed, restarted, stopped and set up wrongly.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/hubs.mjs';
import { modelNamed } from './catalogue.mjs';
import { connectHub, entry, startNetwork } from './network.mjs';

const LAMP = { model: modelNamed('LED1545G12') };
const SENSOR = { model: modelNamed('SNZB-02'), isSleepy: true };

async function assertOffline(hub, id, cause) {
  await until(async () => {
    const result = await hub.control(id, 'get_status');
    return result.outcome === 'offline' && cause.test(result.error);
  }, `${id} to be offline with ${cause}`);
}

test('approval follows a device that is renamed, whether or not the hub is running', async (t) => {
  const network = await startNetwork(t, { heater: LAMP, lamp: LAMP });
  const devices = [entry('heater', 'light', { approval: true })];
  const hub = await connectHub(t, network, { devices });
  await hub.shows('heater', { status: 'off' });
  for (const [from, to] of [['heater', 'stove'], ['lamp', 'desk']]) {
    await network.client.publishAsync('zigbee2mqtt/bridge/request/device/rename', JSON.stringify({ from, to }));
  }
  await hub.shows('desk', { status: 'off' });
  assert.deepEqual((await hub.call('get_all_devices')).devices.map((device) => device.device_id), ['desk', 'heater']);
  assert.equal((await hub.control('heater', 'get_status')).outcome, 'confirmed');
  assert.equal((await hub.control('stove', 'on')).outcome, 'refused');
  assert.equal((await hub.control('desk', 'on')).outcome, 'confirmed');

  const restarted = await connectHub(t, network, { devices });
  assert.ok((await restarted.shows('stove', { online: true })).needs_approval.includes('on'));
  await until(() => /"heater" may have been renamed/.test(restarted.log()));

  const topic = `zigbee2mqtt/${network.addressOf('heater')}`;
  const pinned = await connectHub(t, network, { devices: [entry('heater', 'light', { approval: true }, topic)] });
  await pinned.shows('heater', { status: 'off' });
  assert.equal((await pinned.shows('desk', { online: true })).needs_approval, undefined);
  assert.equal((await pinned.call('get_all_devices')).total, 2);
  assert.equal(await network.device('heater').attribute('genOnOff', 'onOff'), 0);
});

test("a reading keeps its age, and `offline` names the device, the bridge or the broker", async (t) => {
  const network = await startNetwork(t, { weather: SENSOR, kitchen: LAMP, 'kitchen/lamp': LAMP }, { availability: { enabled: true } });
  const hub = await connectHub(t, network);
  const say = (name, state) => network.client.publishAsync(`zigbee2mqtt/${name}/availability`, JSON.stringify({ state }));
  await hub.shows('weather', { online: true });
  await network.device('weather').report('msTemperatureMeasurement', { measuredValue: 2150 });
  assert.equal((await hub.shows('weather', { temperature: 21.5 })).units.temperature, '°C');
  const heardAt = performance.now();
  async function assertAged() {
    const least = performance.now() - heardAt;
    const { age_ms: age } = await hub.shows('weather', { online: true, temperature: 21.5 });
    assert.ok(age >= least - 100, `${age} ms, after ${least} ms`);
  }

  await sleep(500);
  await say('weather', 'offline');
  await say('kitchen', 'offline');
  await assertOffline(hub, 'kitchen', /the device does not answer/);
  assert.equal((await hub.control('kitchen/lamp', 'on')).outcome, 'confirmed');
  await say('weather', 'online');
  await assertAged();

  await network.stop();
  await assertOffline(hub, 'kitchen/lamp', /bridge is not running/);
  await network.start();
  await until(async () => (await hub.control('kitchen/lamp', 'on')).outcome === 'confirmed');
  await assertAged();
  const before = performance.now();
  await network.device('weather').report('msTemperatureMeasurement', { measuredValue: 2150 });
  await until(async () => (await hub.status('weather')).age_ms <= performance.now() - before + 100);

  await network.broker.stop();
  await assertOffline(hub, 'kitchen/lamp', /broker cannot be reached/);
});

test('an `offline` that zigbee2mqtt does not keep up to date is passed over', async (t) => {
  const network = await startNetwork(t, { member: LAMP, watched: { ...LAMP, options: { availability: true } } });
  const heard = new Map();
  network.client.on('message', (topic, payload) => heard.set(topic, `${payload}`));
  await network.client.subscribeAsync(['zigbee2mqtt/bridge/response/group/add', 'zigbee2mqtt/hall/availability']);
  const request = (subject, payload) => network.client.publishAsync(`zigbee2mqtt/bridge/request/group/${subject}`, JSON.stringify(payload));
  await request('add', { friendly_name: 'hall' });
  await until(() => heard.has('zigbee2mqtt/bridge/response/group/add'));
  await request('members/add', { group: 'hall', device: 'member', endpoint: 1 });
  await until(() => heard.get('zigbee2mqtt/hall/availability')?.includes('offline'));

  const hub = await connectHub(t, network, { devices: [entry('hall', 'light')] });
  await hub.shows('hall', { online: true });
  await network.client.publishAsync('zigbee2mqtt/watched/availability', JSON.stringify({ state: 'offline' }));
  await hub.shows('watched', { online: false });
});

test('a retained reading has the age that zigbee2mqtt gives it, or none', async (t) => {
  const devices = { dated: { ...SENSOR, options: { retain: true } }, undated: { ...SENSOR, options: { retain: true, filtered_attributes: ['last_seen'] } } };
  const network = await startNetwork(t, devices, { advanced: { last_seen: 'ISO_8601' } });
  for (const name of Object.keys(devices)) await network.device(name).report('msTemperatureMeasurement', { measuredValue: 1800 });
  await sleep(1500);
  const hub = await connectHub(t, network);
  assert.ok((await hub.shows('dated', { temperature: 18 })).age_ms >= 1400);
  assert.equal((await hub.shows('undated', { temperature: 18 })).age_ms ?? null, null);
});

test('a mistyped entry or base topic is named, with what it may mean', async (t) => {
  const network = await startNetwork(t, { desk_lamp: LAMP });
  const mistyped = await connectHub(t, network, { devices: [entry('desk_lmap', 'light')] });
  const unlisted = /lists no device "desk_lmap" \(is it "desk_lamp"\?\)/;
  await assertOffline(mistyped, 'desk_lmap', unlisted);
  await until(() => unlisted.test(mistyped.log()));

  const misplaced = await connectHub(t, network, { baseTopic: 'zigbee2mqt', devices: [entry('desk_lamp', 'light')] });
  const wrongBase = /base topic "zigbee2mqt" \(is it "zigbee2mqtt"\?\)/;
  await assertOffline(misplaced, 'desk_lamp', wrongBase);
  const importing = await connectHub(t, network, { baseTopic: 'zigbee2mqt' });
  await until(() => wrongBase.test(importing.log()));
});

test('`output: attribute` is named as the cause, and `attribute_and_json` gains no topics', async (t) => {
  const network = await startNetwork(t, { lamp: LAMP }, { advanced: { output: 'attribute' } });
  const hub = await connectHub(t, network);
  await assertOffline(hub, 'lamp', /output: attribute/);
  await until(() => /output: attribute/.test(hub.log()));

  const topics = new Set();
  network.client.on('message', (topic) => topics.add(topic));
  await network.client.subscribeAsync('zigbee2mqtt/lamp/#');
  await network.client.publishAsync('zigbee2mqtt/bridge/request/options', JSON.stringify({ options: { advanced: { output: 'attribute_and_json' } } }));
  await hub.shows('lamp', { online: true });
  const result = await hub.control('lamp', 'on');
  assert.deepEqual([result.outcome, result.evidence], ['confirmed', undefined]);
  await until(() => topics.has('zigbee2mqtt/lamp/state'));
  assert.doesNotMatch([...topics].join(), /hmcp/);
});

test('an outage, and an action that is not listed, are each a gap', async (t) => {
  const network = await startNetwork(t, { remote: { model: modelNamed('AU-A1ZBRC'), isSleepy: true }, lamp: LAMP });
  const hub = await connectHub(t, network);
  await hub.shows('lamp', { online: true });
  await hub.watch();
  for (const action of ['wiggle', 'waggle', 'on']) {
    await network.client.publishAsync('zigbee2mqtt/remote', JSON.stringify({ action, linkquality: 9 }));
  }
  await until(() => hub.eventsOf('remote').length === 1);
  const before = hub.gaps().length;
  assert.ok(before > 0);
  assert.equal(hub.log().match(/does not list for it/g).length, 1);
  await network.stop();
  await hub.shows('lamp', { online: false });
  await network.start();
  await until(() => hub.gaps().length > before);
  assert.equal((await hub.control('lamp', 'on')).outcome, 'confirmed');
  assert.equal(hub.gaps().length, before + 1);
});

test('a plug that zigbee2mqtt lists as a valve is a switch', async (t) => {
  const network = await startNetwork(t, { plug: { model: modelNamed('CK-BL702-MSW-01(7010)') } });
  const hub = await connectHub(t, network);
  await hub.shows('plug', { device_type: 'switch' });
});
