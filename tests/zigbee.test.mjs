// The zigbee2mqtt driver against a real broker: the connection, and messages that make no sense.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { startHome } from './host/home.mjs';
import { makeCertificate } from './support/http.mjs';
import { HUBS, scratch, scratchFile, startHub, until } from './support/hubs.mjs';
import { freePort, listOfLamps, startBroker, startEcho } from './support/zigbee.mjs';

const SERVE = HUBS['harmony-mcp serve'];
const homeFile = (board) => scratchFile('home.json5', { boards: [{ id: 'flat', ...board }] });
const lamp = (broker, more) => ({ devices: [{ id: 'lamp', kind: 'light', driver: { type: 'zigbee2mqtt', broker, topic: 'zigbee2mqtt/desk_lamp', ...more } }] });

async function started(t, command, board, timeoutMs = 8000) {
  const hub = startHub(t, command, ['--home', homeFile(board), '--timeout-ms', `${timeoutMs}`]);
  await hub.initialize();
  return Object.assign(hub, {
    control: (id, action, value, mode) => hub.call('control_device', { device_id: id, action, value, mode }),
    status: (id) => hub.call('query_device_status', { device_id: id }),
  });
}

for (const [name, command] of Object.entries(HUBS)) {
  describe(name, () => {
    test('while the broker is away nothing is sent or kept, and afterwards it works again', async (t) => {
      const broker = await startBroker(t);
      await startEcho(t, broker, { lists: false });
      const hub = await started(t, command, lamp(broker.url));
      await until(async () => (await hub.status('lamp')).online);
      const toggled = await hub.control('lamp', 'toggle');
      assert.deepEqual([toggled.state.status, toggled.evidence], ['on', 'gateway']);
      await broker.stop();
      await until(async () => !(await hub.status('lamp')).online);
      assert.equal((await hub.control('lamp', 'on', 10)).outcome, 'offline');
      await broker.start();
      const zigbee = await startEcho(t, broker, { lists: false });
      await until(async () => (await hub.status('lamp')).online);
      assert.equal((await hub.control('lamp', 'on', 100)).outcome, 'confirmed');
      assert.deepEqual(zigbee.sets, [{ payload: { state: 'ON', brightness: 254 }, retain: false, qos: 0 }]);
    });
  });
}

test('only a later report of the state asked for confirms, and nothing is sent twice', async (t) => {
  const broker = await startBroker(t);
  const zigbee = Object.assign(await startEcho(t, broker), { obeys: false });
  await zigbee.publish('desk_lamp', { state: 'ON', brightness: 127 }, true);
  const hub = await started(t, SERVE, lamp(broker.url), 1500);
  assert.equal((await hub.status('lamp')).brightness, 50);

  const unconfirmed = hub.control('lamp', 'set_brightness', 50);
  await until(() => zigbee.sets.length === 1);
  for (const payload of [{ linkquality: 9 }, { state: 'ON', brightness: 10 }, { brightness: 'high' }, '[1', '']) await zigbee.publish('desk_lamp', payload);
  await zigbee.publish('desk_lamp_2', { state: 'ON', brightness: 127 });
  assert.equal((await unconfirmed).outcome, 'unknown');
  assert.equal(zigbee.sets.length, 1);
  assert.equal((await hub.status('lamp')).brightness, 4);
});

test('a device or a bridge that is called offline is sent nothing', async (t) => {
  const broker = await startBroker(t);
  const zigbee = await startEcho(t, broker);
  const hub = await started(t, SERVE, lamp(broker.url));
  for (const topic of ['desk_lamp/availability', 'bridge/state']) {
    for (const say of [(state) => ({ state }), (state) => state]) {
      await zigbee.publish(topic, say('offline'), true);
      await until(async () => !(await hub.status('lamp')).online);
      assert.equal((await hub.control('lamp', 'on')).outcome, 'offline');
      await zigbee.publish(topic, say('online'), true);
      await until(async () => (await hub.status('lamp')).online);
    }
  }
  assert.deepEqual(zigbee.sets, []);
});

test('TLS and a password, which reaches no row, result or log', async (t) => {
  const PASSWORD = 'swordfish-77';
  const [{ caFile, certFile, keyFile }, port, passwords] = [makeCertificate(), await freePort(), `${scratch()}/passwords`];
  execFileSync('mosquitto_passwd', ['-c', '-b', passwords, 'hub', PASSWORD]);
  const broker = await startBroker(t, `listener ${port} 127.0.0.1\ncertfile ${certFile}\nkeyfile ${keyFile}\npassword_file ${passwords}\n`);
  await startEcho(t, broker);
  const secure = (password, more) => lamp(`mqtts://hub:${password}@localhost:${port}`, more);

  const written = [];
  const home = await startHome({ home: homeFile(secure(PASSWORD, { ca_file: caFile })), prepare: ({ network }) => network.on('write', (_board, rows) => written.push(rows)) });
  t.after(() => home.close());
  await until(async () => (await home.hub.handleMCPCall('query_device_status', { device_id: 'lamp' })).online);
  const result = await home.hub.handleMCPCall('control_device', { device_id: 'lamp', action: 'on' });
  assert.equal(result.outcome, 'confirmed', result.error);
  assert.doesNotMatch(JSON.stringify([written, result, await home.hub.readResource('harmony://devices/all')]), /swordfish|mqtts/);

  for (const [board, cause] of [[secure('swordfish-78', { ca_file: caFile }), /NotAuthorized/], [secure(PASSWORD), /UnknownIssuer/]]) {
    const hub = await started(t, SERVE, board);
    assert.equal((await hub.control('lamp', 'on')).outcome, 'offline');
    await until(() => cause.test(hub.stderr), `${cause}`);
    assert.doesNotMatch(hub.stderr + hub.lines, /swordfish/);
  }
});

test('the import follows the list, and keeps it through a message that is none', async (t) => {
  const broker = await startBroker(t);
  const zigbee = await startEcho(t, broker);
  const hub = await started(t, SERVE, { zigbee2mqtt: { broker: broker.url } });
  const ids = async () => (await hub.call('get_all_devices')).devices.map((device) => device.device_id).join();
  await zigbee.publish('bridge/devices', 'not a list', true);
  await until(() => hub.stderr.includes('no list of devices'));
  assert.equal(await ids(), 'desk_lamp');
  const [unsupported, disabled] = listOfLamps('stranger', 'retired');
  const odd = [7, { ...unsupported, supported: false }, { ...disabled, disabled: true }, ...listOfLamps('a/#', 'a\u0000b')];
  await zigbee.publish('bridge/devices', [...odd, ...listOfLamps('hall')], true);
  await until(async () => (await ids()) === 'hall');
  assert.equal((await hub.status('hall')).online, true);
});

test('huge messages and a flood of stray topics cost neither the connection nor memory', async (t) => {
  const broker = await startBroker(t);
  const zigbee = await startEcho(t, broker);
  const huge = 'x'.repeat(33 << 20);
  for (const topic of ['stray', 'desk_lamp']) await zigbee.publish(topic, huge, true);
  const hub = await started(t, SERVE, { zigbee2mqtt: { broker: broker.url } });
  await until(async () => (await hub.status('desk_lamp')).online);
  assert.equal((await hub.control('desk_lamp', 'on')).outcome, 'confirmed');
  const peakKiB = () => Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${hub.child.pid}/status`, 'utf8'))[1]);

  const before = peakKiB();
  await zigbee.publish('desk_lamp', huge);
  for (let batch = 0; batch < 200; batch++) {
    const topics = Array.from({ length: 1000 }, (_, index) => `unknown_${batch}_${index}/availability`);
    await Promise.all(topics.map((topic) => zigbee.publish(topic, 'offline', false, 0)));
  }
  await zigbee.publish('stray', '');
  assert.equal((await hub.control('desk_lamp', 'off')).outcome, 'confirmed');
  assert.ok(peakKiB() - before < 4096, `it grew by ${peakKiB() - before} KiB`);
  assert.doesNotMatch(hub.stderr, /cannot be used/);
});
