// Home Assistant is killed, frozen or slow to start while a hub is in front of it.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startHome } from '../host/home.mjs';
import { HUBS, scratchFile, until } from '../support/hubs.mjs';
import { connectHub, entry } from './hub.mjs';
import {
  TIMEOUT_MS, assertConfirmed, assertMayStillRun, assertOffline, assertUnknownAndOver, cover, described, entityAt, lamp,
} from './outcome-cases.mjs';
import { startHomeAssistant } from './peer.mjs';

const NEVER_MS = 600_000;
const sensor = (id, state) => described('sensor')(id, 'healthy', { state, unit: 'L' });
const sent = (homeAssistant) => homeAssistant.calls().map(({ service, data }) => `${service} ${data.entity_id}`);
const troubleOf = async (hub) => (await hub.call('get_all_devices')).trouble;

async function started(t, entities, hubOptions) {
  const homeAssistant = await startHomeAssistant(t, { entities });
  const hub = await connectHub(t, homeAssistant, { entities: 'all', timeoutMs: TIMEOUT_MS, ...hubOptions });
  await until(async () => !(await troubleOf(hub)), 'the hub to connect');
  return { homeAssistant, hub };
}

describe('outages', { concurrency: 2 }, () => {
  test('a call that outlives its connection still casts doubt on a contrary command', async (t) => {
    // Longer than the timeout, and than the 10 s for which an answered call may linger.
    const { homeAssistant, hub } = await started(t, [lamp('slow', { block_ms: 17_000 }), lamp('other')]);
    const slow = entityAt(homeAssistant, 'light.slow');
    const switching = hub.control(slow.id, 'on');
    await slow.untilCalled();
    await slow.change({ behaviour: 'healthy' });
    homeAssistant.freeze();
    assertMayStillRun(await hub.control('light.other', 'on'));
    assertMayStillRun(await switching);
    await hub.shows(slow.id, { online: false });
    homeAssistant.thaw();
    await hub.shows(slow.id, { online: true });
    while ((await slow.state()) === 'off') {
      const result = await hub.control(slow.id, 'off');
      // Only an off that followed the late on can be confirmed, and that is the lamp's own word.
      if (result.outcome === 'confirmed') return assertConfirmed(result);
    }
  });

  for (const name of Object.keys(HUBS)) {
    test(`a kill in mid-command is unknown, and nothing is repeated or queued, through ${name}`, async (t) => {
      const entities = [lamp('in_call', { block_ms: NEVER_MS }), lamp('answered', 'deaf'), lamp('idle'), cover('moving', { travel_ms: 5000 })];
      const { homeAssistant, hub } = await started(t, entities, { hub: name, timeoutMs: 20_000 });
      const running = ['light.in_call', 'light.answered', 'cover.moving'].map((id) => hub.control(id, 'on'));
      await until(async () => (await hub.status('cover.moving')).position > 0 && sent(homeAssistant).length === 3);
      const waiting = hub.control('light.in_call', 'set_brightness', 10);
      await homeAssistant.kill();

      const [inCall, answered, moving] = await Promise.all(running);
      assertMayStillRun(inCall, /connection/);
      assertMayStillRun(answered, /connection/);
      assertUnknownAndOver(moving, /connection/);
      assertOffline(await waiting, /Home Assistant/);
      await hub.shows('light.idle', { online: false });
      assertOffline(await hub.control('light.idle', 'on'), /Home Assistant/);
      await until(async () => /cannot be reached/.test(await troubleOf(hub)));

      await homeAssistant.start();
      await hub.shows('light.idle', { online: true, status: 'off' });
      assertConfirmed(await hub.control('light.idle', 'set_brightness', 40), { brightness: 40 });
      assert.deepEqual(sent(homeAssistant).sort(), ['open_cover cover.moving', 'turn_on light.answered', 'turn_on light.idle', 'turn_on light.in_call']);
      assert.equal(await troubleOf(hub), undefined);
    });
  }

  test('while it is frozen a command may still run, and one that was offline never does', async (t) => {
    const { homeAssistant, hub } = await started(t, [lamp('first'), lamp('second')]);
    homeAssistant.freeze();
    // What the hub remembers says that the second is off already, which is no ground.
    const results = await Promise.all([hub.control('light.first', 'on'), hub.control('light.second', 'off')]);
    for (const result of results) assertMayStillRun(result);
    await hub.shows('light.second', { online: false });
    for (const action of ['on', 'get_status']) assertOffline(await hub.control('light.second', action), /does not answer/);

    homeAssistant.thaw();
    await hub.shows('light.first', { online: true });
    assertConfirmed(await hub.control('light.second', 'set_brightness', 40), { brightness: 40 });
    const calls = sent(homeAssistant);
    assert.deepEqual(calls, [...new Set(calls)]);
    await hub.shows('light.first', { status: (await homeAssistant.state('light.first')).state });
  });

  test('a restart is waited for, every state is read again, and subscribers are told of a gap', async (t) => {
    const button = described('event')('button');
    const before = [lamp('kept'), lamp('dropped'), sensor('level', 1), button];
    const { homeAssistant, hub } = await started(t, before, { devices: [entry('light.kept', 'light')] });
    await hub.watch();
    await homeAssistant.callService('faulty', 'fire', { entity_id: 'event.button', event_type: 'single' });
    await until(() => hub.eventsOf('event.button').length > 0);
    await homeAssistant.save();
    assert.deepEqual(hub.gaps(), []);
    await homeAssistant.kill();

    const after = [lamp('kept', 'healthy', { state: 'on' }), lamp('added'), sensor('level', 2), button];
    await homeAssistant.start({ entities: after, slowStartSeconds: 8, waitFor: 'port' });
    await until(async () => /still starting/.test(await troubleOf(hub)));
    await until(async () => (await homeAssistant.state('light.kept'))?.state === 'on');
    assertOffline(await hub.control('light.kept', 'off'), /still starting/);
    const { online, status } = await hub.status('light.kept');
    assert.deepEqual([online, status], [false, 'off']);
    assert.match(hub.log(), /still starting/);

    await hub.shows('light.kept', { online: true, status: 'on' });
    await hub.shows('sensor.level', { online: true, value: 2 });
    await until(() => hub.gaps().length > 0);
    await hub.shows('light.added', { online: true });
    assertConfirmed(await hub.control('light.added', 'on'), { status: 'on' });
    // Home Assistant keeps an entity that its integration has dropped, as unavailable.
    assertOffline(await hub.control('light.dropped', 'on'), /unavailable/);
    await homeAssistant.send({ type: 'config/entity_registry/remove', entity_id: 'light.dropped' });
    await until(async () => (await hub.status('light.dropped')).code === 'unknown_device');
    assert.deepEqual(sent(homeAssistant), ['turn_on light.added']);
    assert.deepEqual(hub.eventsOf('event.button'), ['single']);
  });

  test('a node board brings its commands, rooms and zones through the store, and not its token', async (t) => {
    const homeAssistant = await startHomeAssistant(t, { entities: [lamp('desk', 'healthy', { device: { id: 'desk', name: 'Desk', area: 'Study' } })] });
    const { floor_id } = await homeAssistant.send({ type: 'config/floor_registry/create', name: 'Upstairs' });
    await homeAssistant.send({ type: 'config/area_registry/update', area_id: 'study', floor_id });
    const { url, token } = homeAssistant;
    const rows = [];
    const home = await startHome({
      home: scratchFile('home.json5', { boards: [{ id: 'ha', home_assistant: { url, token } }] }),
      timeoutMs: TIMEOUT_MS,
      prepare: ({ network }) => network.on('write', (_board, written) => rows.push(written)),
    });
    t.after(() => home.close());
    const call = (name, args) => home.hub.handleMCPCall(name, args);
    const listedIn = async (room) => (await call('get_all_devices', { room })).devices?.map((it) => [it.device_id, it.room, it.online]);

    await until(async () => (await listedIn('Upstairs'))?.[0]?.[2]);
    assert.deepEqual(await listedIn('Upstairs'), [['light.desk', 'Study', true]]);
    assertConfirmed(await call('control_device', { device_id: 'light.desk', action: 'on' }), { status: 'on' });
    assert.deepEqual(sent(homeAssistant), ['turn_on light.desk']);
    await homeAssistant.kill();
    await until(async () => /cannot be reached/.test((await call('get_all_devices', {})).trouble));
    const stored = JSON.stringify(rows);
    assert.match(stored, /Upstairs/);
    for (const secret of [...token.split('.').slice(1), new URL(url).host]) assert.ok(!stored.includes(secret));
  });
});
