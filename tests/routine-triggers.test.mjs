// What sets a routine off and what must not: events, conditions, loops, floods and faults.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { HUBS, scratchFile, until } from './support/hubs.mjs';
import { TOGETHER, act, appHome, assertHas, homeFile, is, routineHub, wait } from './support/routines.mjs';

const MOTION = { id: 'motion', kind: 'sensor', state: { occupancy: false, lux: 50 } };
const BUTTON = { id: 'knob', kind: 'button' };
const occupied = (equals, rest) => ({ device_id: 'motion', property: 'occupancy', equals, ...rest });
const PRESS = { device_id: 'knob', event: 'single' };

async function sensing(t, options) {
  const hub = await appHome(t, options);
  await hub.register(MOTION);
  await hub.register(BUTTON);
  return Object.assign(hub, { press: (event = 'single') => hub.node().reportEvent('knob', event) });
}

/** Waits until the routines have done nothing for longer than their pace. */
async function quiet(hub) {
  await until(async () => {
    const before = hub.done().length;
    await hub.pass(1.1);
    return hub.done().length === before;
  }, 'the routines to stop');
}

const lamps = (count) => Array.from({ length: count }, (_, n) => ({ id: `lamp${n}`, kind: 'light', room: 'Ring' }));
const either = (id, deed) => ['on', 'off'].map((status) => ({ when: is(id, status), ...deed }));
const ring = (count) => lamps(count).flatMap(({ id }, n) => either(id, { actions: [act(`lamp${(n + 1) % count}`, 'toggle')] }));
const LOOPS = {
  'two lamps': [2, ring(2)],
  'a lamp that toggles itself': [1, ring(1)],
  'a ring of twelve': [12, ring(12)],
  'a loop through a scene': [1, either('lamp0', { scene_name: 'flip' })],
  'a loop through a wait': [1, either('lamp0', { actions: [wait(0.05), act('lamp0', 'toggle')] })],
  'a loop through for_seconds': [1, ring(1).map((routine) => ({ ...routine, when: { ...routine.when, for_seconds: 0.05 } }))],
  'a loop through a group': [3, [['on', 'off'], ['off', 'on']].map(([status, action]) => ({ when: is('lamp0', status), actions: [{ room: 'Ring', action }] }))],
  'three lamps that each toggle the other two': [3, lamps(3).flatMap(({ id }) => either(id, { actions: [{ room: 'Ring', except: [id], action: 'toggle' }] }))],
};
const SLOW = ['--network', scratchFile('network.json5', { seed: 5, latency_ms: 40, jitter_ms: 40 }), '--timeout-ms', '20000'];
const LATE = ['--network', scratchFile('network.json5', { events: [{ at_ms: 0, board: 'main', do: 'slow', ms: 300 }] }), '--timeout-ms', '200'];

describe('loops', { concurrency: 8 }, () => {
  const settings = [['harmony-mcp serve', 'a quick link', [], Object.keys(LOOPS)], ['harmony-mcp serve', 'a slow link', SLOW, ['two lamps', 'a lamp that toggles itself', 'a loop through a group']],
    ['harmony-mcp serve', 'devices that confirm too late', LATE, ['two lamps']], ['scripts/hub', 'a slow link', SLOW, ['two lamps', 'a loop through a scene']]];
  for (const [hubName, link, flags, loops] of settings) {
    for (const loop of loops) {
      test(`${hubName}, on ${link}: ${loop} is stopped within 20 firings, and reported`, async (t) => {
        const [count, routines] = LOOPS[loop];
        const home = homeFile({ devices: lamps(count), scenes: { flip: { actions: [act('lamp0', 'toggle')] } } });
        const hub = routineHub(t, { command: HUBS[hubName], home, flags });
        await until(async () => (await hub.call('query_device_status', { device_id: 'lamp0' })).status === 'off');
        for (const routine of routines) await hub.save({ ...routine, notify: 'fired' });
        await hub.call('control_device', act('lamp0', 'on'));
        const firings = async () => (await hub.said()).length;
        // On a loaded machine, so short a timeout may end the loop by itself.
        await until(async () => (await firings()) > 20 || (await hub.reports()).some(({ cause }) => cause === 'loop' || flags === LATE), 'a report of the loop');
        if ((await firings()) <= 20) await quiet(hub);
        assert.ok((await firings()) <= 20, `${await firings()} firings`);
      });
    }
  }

  test("a loop through an app's relay, which reports each change itself, is stopped", async (t) => {
    const hub = await appHome(t);
    await hub.node().registerDevice({ id: 'relay', kind: 'switch', state: { status: 'off' } }, async ({ target }) => {
      await hub.node().reportState('relay', target);
      await sleep(30);
    });
    await hub.shows('relay', { status: 'off' });
    for (const [from, to] of [['on', 'off'], ['off', 'on']]) await hub.save({ when: is('relay', from), actions: [act('relay', to)], notify: 'fired' });
    await hub.control('relay', 'on');
    await until(async () => (await hub.said()).length > 20 || (await hub.reports()).length > 0);
    assert.deepEqual((await hub.reports()).map(({ cause }) => cause), ['loop']);
  });

  test('two lamps that follow each other are no loop, however often a person switches them', async (t) => {
    const hub = routineHub(t);
    for (const [from, to] of [['hall', 'porch'], ['porch', 'hall']]) {
      for (const status of ['on', 'off']) await hub.save({ when: is(from, status), actions: [act(to, status)] });
    }
    for (let round = 1; round <= 6; round++) {
      await hub.control('hall', round % 2 ? 'on' : 'off');
      await until(() => hub.done().length === round * 3);
      await hub.pass(0.05);
    }
    assert.deepEqual([hub.done().slice(-3), await hub.reports()], [['hall off', 'porch off', 'hall off'], []]);
  });
});

describe('triggers', TOGETHER, () => {
  test('each press fires once and another event does not, on a link that repeats itself', async (t) => {
    const hub = await sensing(t, { network: { seed: 4 } });
    await hub.save({ when: PRESS, actions: [act('hall', 'toggle')] });
    await hub.save({ name: 'end', when: { ...PRESS, event: 'hold' }, notify: 'held' });
    hub.home.network.conditions = { latencyMs: 2, jitterMs: 6, loss: 0, duplicate: 0.5, dropNotifications: 0 };
    for (const event of ['single', 'double', 'single', 'single', 'hold']) await hub.press(event);
    await hub.lastRun('end');
    await until(() => hub.done().length >= 3);
    await hub.pass();
    assert.deepEqual(hub.done(), Array(3).fill('hall toggle'));
  });

  test('a condition fires when it becomes true, and one that is true already must become false first', async (t) => {
    const hub = await sensing(t);
    const lux = (comparison) => ({ device_id: 'motion', property: 'lux', ...comparison });
    await hub.save({ when: lux({ above: 40 }), notify: 'bright' });
    await hub.save({ when: lux({ above: 10, below: 20 }), notify: 'dusk' });
    await hub.save({ when: lux({ equals: 0 }), notify: 'dark' });
    for (const value of [60, 40, 20, 10, 15, 16, 0, 41, 42]) await hub.report('motion', { lux: value });
    await hub.report('motion', { occupancy: true });
    await hub.notified({ text: 'bright' });
    await hub.pass();
    assert.deepEqual((await hub.said()).sort(), ['bright', 'dark', 'dusk']);
  });

  test('for_seconds counts from the last time that it became true', async (t) => {
    const hub = await sensing(t);
    await hub.save({ name: 'lingers', when: occupied(true, { for_seconds: 1.5 }), actions: [act('hall', 'toggle')] });
    await Promise.all([true, false].map((occupancy) => hub.node().reportState('motion', { occupancy })));
    await hub.pass(0.5);
    const since = Date.now();
    await hub.report('motion', { occupancy: true });
    await hub.report('motion', { lux: 1 });
    const run = await hub.lastRun('lingers');
    assert.ok(Date.parse(run.time) >= since + 1400, `${Date.parse(run.time) - since} ms`);
    assert.deepEqual(hub.done(), ['hall toggle']);
  });

  test('only_if needs all to hold, and a device that is offline does not', async (t) => {
    const hub = await sensing(t);
    const fire = async () => hub.lastRun((await hub.save({ after_seconds: 0.01, only_if: [occupied(true), is('hall', 'off')], actions: [act('porch', 'toggle')] })).routine_id);
    assertHas(await fire(), { result: 'skipped', cause: 'condition_false' });
    await hub.report('motion', { occupancy: true });
    assertHas(await fire(), { result: 'ran' });
    await hub.home.inflict({ board: 'own', do: 'leave' });
    assertHas(await fire(), { result: 'skipped', cause: 'condition_unknown' });
    await hub.notified({ cause: 'condition_unknown' });
    assert.deepEqual([hub.done(), (await hub.reports()).length], [['porch toggle'], 1]);
  });

  test('one button toggles a lamp by two routines with opposite conditions', async (t) => {
    const hub = await sensing(t);
    for (const [from, to] of [['off', 'on'], ['on', 'off']]) await hub.save({ when: PRESS, only_if: [is('hall', from)], actions: [act('hall', to)] });
    for (const status of ['on', 'off', 'on']) {
      await hub.press();
      await hub.shows('hall', { status });
      await hub.pass(0.05);
    }
    assert.deepEqual(hub.done(), ['hall on', 'hall off', 'hall on']);
  });

  for (const last of [true, false]) {
    test(`a flapping sensor gives few commands, and its last word (${last}) counts`, async (t) => {
      const hub = await sensing(t);
      await hub.save({ when: occupied(true), actions: [act('hall', 'on')] });
      await hub.save({ when: occupied(false), actions: [act('hall', 'off')] });
      const began = performance.now();
      for (let n = 0; n < (last ? 101 : 100); n++) await hub.node().reportState('motion', { occupancy: n % 2 === 0 });
      await hub.report('motion', { lux: 1 });
      await quiet(hub);
      const allowed = 2 * (5 + (performance.now() - began) / 900);
      assert.ok(hub.done().length <= allowed, `${hub.done().length} commands`);
      assert.equal(hub.done().at(-1), last ? 'hall on' : 'hall off');
    });
  }

  test('a stuck button is paced, and is reported once', async (t) => {
    const hub = await sensing(t);
    await hub.save({ when: PRESS, actions: [act('hall', 'toggle')] });
    const began = performance.now();
    await Promise.all(Array.from({ length: 60 }, () => hub.press()));
    await hub.notified({ cause: 'too_often' });
    await quiet(hub);
    assert.ok(hub.done().length >= 5 && hub.done().length <= 5 + (performance.now() - began) / 900, `${hub.done().length} commands`);
    assert.equal((await hub.reports()).length, 1);
  });

  test('firings a second apart all run', async (t) => {
    const hub = await sensing(t);
    await hub.save({ when: PRESS, actions: [act('hall', 'toggle')] });
    for (let presses = 1; presses <= 8; presses++) {
      await hub.press();
      await Promise.all([sleep(presses < 8 ? 1000 : 0), until(() => hub.done().length === presses)]);
    }
    assert.deepEqual([hub.done().length, await hub.reports()], [8, []]);
  });

  test('what changed while its board was away is missed, and the next true change fires', async (t) => {
    const hub = await sensing(t);
    await hub.save({ name: 'passing', when: occupied(true), actions: [act('hall', 'toggle')] });
    await hub.home.inflict({ board: 'own', do: 'leave' });
    await hub.node().reportState('motion', { occupancy: true });
    await hub.home.inflict({ board: 'own', do: 'heal' });
    assertHas(await hub.lastRun('passing'), { result: 'missed', cause: 'unwatched' });
    await hub.shows('motion', { occupancy: true });
    await hub.pass();
    assert.deepEqual(hub.done(), []);
    for (const occupancy of [false, true]) await hub.report('motion', { occupancy });
    await hub.lastRun('passing', ({ result }) => result === 'ran');
    assert.deepEqual(hub.done(), ['hall toggle']);
  });

  test('a change and a press that were held up for over 5 s are missed', async (t) => {
    const hub = await sensing(t);
    await hub.save({ name: 'passing', when: occupied(true), actions: [act('hall', 'toggle')] });
    await hub.save({ name: 'pressed', when: PRESS, actions: [act('porch', 'toggle')] });
    await hub.home.inflict({ board: 'own', do: 'mute' });
    await hub.node().reportState('motion', { occupancy: true });
    await hub.press();
    await hub.pass(5.5);
    await hub.home.inflict({ board: 'own', do: 'heal' });
    await hub.report('motion', { lux: 1 });
    for (const name of ['passing', 'pressed']) assertHas(await hub.lastRun(name), { result: 'missed', cause: 'unwatched' });
    assert.deepEqual(hub.done(), []);
  });

  test('no reconnection, replay or restart of a board or of the hub fires anything again', async (t) => {
    const hub = await sensing(t);
    await hub.save({ when: occupied(true), notify: 'passing' });
    await hub.save({ when: PRESS, notify: 'pressed' });
    await hub.save({ when: is('hall', 'on'), notify: 'lit' });
    await hub.report('motion', { occupancy: true });
    await hub.press();
    await hub.control('hall', 'on');
    await until(async () => (await hub.said()).length === 3);
    await hub.pass(0.05);
    for (const [board, ...faults] of [['own', 'leave', 'heal'], ['own', 'replay'], ['own', 'rotate'], ['main', 'reboot'], ['hub', 'reboot'], ['own', 'reboot']]) {
      for (const fault of faults) await hub.home.inflict({ board, do: fault });
      await hub.home.untilReady();
      if (board === 'own' && faults[0] === 'reboot') await hub.register({ ...MOTION, state: { occupancy: true, lux: 2 } });
      await hub.shows('motion', { occupancy: true });
      await hub.pass();
      assert.deepEqual((await hub.said()).sort(), ['lit', 'passing', 'pressed'], `${board}: ${faults}`);
    }
  });

  test("a hub's start is no trigger, though every device then reports what the routines wait for", async (t) => {
    const home = homeFile({ routines: { filed: { when: is('door', 'locked'), notify: 'locked' } } });
    const hub = routineHub(t, { home });
    await hub.control('hall', 'on');
    await hub.save({ when: is('hall', 'off'), notify: 'dark' });
    await hub.save({ when: { device_id: 'climate', property: 'temperature', above: 20 }, notify: 'warm' });
    await hub.end();
    const next = hub.again();
    await next.control('porch', 'on');
    await next.pass();
    assert.deepEqual(await next.said(), []);
  });

  test("a leak sensor's very first report is an alarm", async (t) => {
    const hub = await appHome(t);
    await hub.register({ id: 'leak', kind: 'sensor', properties: { water_leak: { type: 'boolean', read_only: true } } });
    await hub.save({ name: 'leak', when: { device_id: 'leak', property: 'water_leak', equals: true }, notify: '厨房漏水了' });
    await hub.report('leak', { water_leak: true });
    assertHas(await hub.notified({ name: 'leak' }), { type: 'message', text: '厨房漏水了' });
  });
});
