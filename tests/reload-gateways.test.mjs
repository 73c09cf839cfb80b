// Edits of the home file, with a real mosquitto. Home Assistant's are in home-assistant/reload.test.mjs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { edit, keepCommanding, mistakesOf, timesRead } from './support/edits.mjs';
import { scratchFile, until } from './support/hubs.mjs';
import { TOGETHER, act, assertHas, routineHub } from './support/routines.mjs';
import { listOfLamps, startBroker, startEcho } from './support/zigbee.mjs';

const importing = (broker, devices = []) => ({ boards: [{ id: 'main', zigbee2mqtt: { broker: broker.url }, devices }] });
const entry = (id, more, driver) => ({ id, kind: 'light', driver: { type: 'zigbee2mqtt', ...driver }, ...more });
const connections = (hub) => hub.stderr.match(/connected to the broker/g).length;

async function serve(t, home) {
  const hub = routineHub(t, { home: scratchFile('home.json5', home), flags: ['--timeout-ms', '20000'] });
  await until(async () => (await hub.call('query_device_status', { device_id: 'desk_lamp' })).online);
  return Object.assign(hub, { edit: (next) => edit(hub, hub.home, next) });
}

/** Gives a command that the lamp has taken and not answered, and the way to make it answer. */
async function leftInFlight(hub, echo) {
  await hub.control('desk_lamp', 'off');
  echo.obeys = false;
  const sent = echo.sets.length;
  const result = hub.call('control_device', act('desk_lamp', 'on'));
  await until(() => echo.sets.length > sent);
  function answer() {
    echo.obeys = true;
    return echo.publish('desk_lamp/set', echo.sets.at(-1).payload);
  }
  return { result, answer };
}

describe('edits and a broker', TOGETHER, () => {
  test('entries come, change and go on one connection, and no command is lost', async (t) => {
    const broker = await startBroker(t);
    const echo = await startEcho(t, broker);
    const hub = await serve(t, importing(broker));
    const finish = keepCommanding(1, () => hub.call('control_device', act('desk_lamp', 'toggle')));
    for (let round = 0; round < 8; round++) {
      const name = round % 4 === 3 ? undefined : `Lamp ${round}`;
      await hub.edit(importing(broker, name ? [entry('desk_lamp', { name })] : []));
      assertHas(await hub.must('query_device_status', { device_id: 'desk_lamp' }), { device_name: name ?? 'desk_lamp', online: true });
    }
    const results = await finish();
    t.diagnostic(`${results.length} commands`);
    assert.deepEqual(results.filter(({ outcome }) => outcome !== 'confirmed'), []);
    assert.deepEqual([echo.sets.length, connections(hub), mistakesOf(hub)], [results.length, 1, []]);
  });

  test('a command in flight holds up no edit of another device', async (t) => {
    const broker = await startBroker(t);
    const echo = await startEcho(t, broker);
    await echo.publish('bridge/devices', listOfLamps('desk_lamp', 'up/stairs'), true);
    const hub = await serve(t, importing(broker));
    const { result, answer } = await leftInFlight(hub, echo);
    await hub.edit(importing(broker, [entry('landing', { name: 'Landing' }, { topic: 'zigbee2mqtt/up/stairs' }), { id: 'fan', kind: 'fan' }]));
    assert.deepEqual((await hub.must('get_all_devices')).devices.map(({ device_id: id }) => id), ['desk_lamp', 'fan', 'landing']);
    await answer();
    assertHas(await result, { outcome: 'confirmed' });
  });

  const fan = { id: 'fan', kind: 'fan' };
  const endings = {
    'its gateway': { boards: [{ id: 'main', devices: [fan] }] },
    'its board': { boards: [{ id: 'other', devices: [fan] }] },
  };
  for (const [what, home] of Object.entries(endings)) {
    test(`a command in flight is confirmed although the edit removes ${what}`, async (t) => {
      const broker = await startBroker(t);
      const echo = await startEcho(t, broker);
      const first = importing(broker);
      first.boards.push({ id: 'spare', devices: [{ id: 'socket', kind: 'switch' }] });
      const hub = await serve(t, first);
      const { result, answer } = await leftInFlight(hub, echo);
      const edited = hub.edit({ boards: [...home.boards, first.boards[1]] });
      await hub.pass(1);
      assertHas(await hub.control('socket', 'on'), { outcome: 'confirmed' });
      await answer();
      assertHas(await result, { outcome: 'confirmed' });
      await edited;
      assertHas(await hub.call('control_device', act('desk_lamp', 'off')), { code: 'unknown_device' });
      await hub.control('fan', 'on');
    });
  }

  test('a stop does not wait for the edit that waits for its curtain', async (t) => {
    const broker = await startBroker(t);
    const echo = await startEcho(t, broker, { lists: false });
    const curtain = (name) => importing(broker, [entry('desk_lamp', { kind: 'curtain', name })]);
    const hub = await serve(t, curtain('Old'));
    echo.obeys = false;
    const hasBeenSent = (field) => echo.sets.some(({ payload }) => field in payload);
    hub.call('control_device', act('desk_lamp', 'open')).catch(() => {});
    await until(() => hasBeenSent('position'));
    fs.writeFileSync(hub.home, JSON.stringify(curtain('New')));
    hub.child.kill('SIGHUP');
    await hub.pass(0.5);
    hub.call('control_device', act('desk_lamp', 'stop')).catch(() => {});
    await until(() => hasBeenSent('state'));
    assert.equal(timesRead(hub), 0);
  });

  test('commands follow an import from one broker to another', async (t) => {
    const brokers = [await startBroker(t), await startBroker(t)];
    const echoes = [await startEcho(t, brokers[0]), await startEcho(t, brokers[1])];
    const hub = await serve(t, importing(brokers[0]));
    const finish = keepCommanding(1, () => hub.call('control_device', act('desk_lamp', 'on')));
    for (const index of [1, 0, 1, 0, 1]) {
      await hub.edit(importing(brokers[index]));
      const sent = echoes[index].sets.length;
      await until(() => echoes[index].sets.length > sent);
    }
    const results = await finish();
    assert.deepEqual(results.filter(({ outcome }) => outcome !== 'confirmed'), []);
    assert.equal(echoes[0].sets.length + echoes[1].sets.length, results.length);
  });

  test('a virtual device becomes real, and virtual again', async (t) => {
    const broker = await startBroker(t);
    const echo = await startEcho(t, broker);
    const homeOf = (device) => ({ boards: [{ id: 'main', devices: [device] }] });
    const virtual = homeOf({ id: 'desk_lamp', kind: 'light' });
    const hub = await serve(t, virtual);
    await hub.edit(homeOf(entry('desk_lamp', {}, { broker: broker.url, topic: 'zigbee2mqtt/desk_lamp' })));
    assertHas(await hub.control('desk_lamp', 'on'), { virtual: undefined });
    await hub.edit(virtual);
    assertHas(await hub.control('desk_lamp', 'on'), { virtual: true });
    assert.deepEqual([echo.sets.length, hub.done()], [1, ['desk_lamp on']]);
  });
});
