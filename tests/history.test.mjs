// What get_history tells: entries, their causes, filters, pages, limited tokens and gaps.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  FLAT, assertBetween, gapsIn, ms, signs, startBoards, startGateway, startOnStdio, startWithTokens, story, turnsIn, withoutGaps, writeOnSigns,
} from './support/history.mjs';
import { HUBS, scratch, until } from './support/hubs.mjs';

/** A hub's two clocks are read apart, and each is rounded. */
const SLACK_MS = 1000;
const range = (count) => Array.from({ length: count }, (_, index) => index + 1);

for (const [name, command] of Object.entries(HUBS)) {
  describe(name, () => {
    test('changes come newest first, with only the fields that changed, and can be narrowed', async (t) => {
      const hub = await startOnStdio(t, { command });
      const began = Date.now();
      await hub.must('hall', 'on');
      await hub.must('hall', 'on');
      await hub.must('desk', 'set_brightness', 40);
      await hub.must('desk', 'get_status');
      await hub.must('dial', 'set_limit', 3);
      assert.equal((await hub.control('desk', 'set_brightness', 400)).code, 'bad_value');
      await hub.must('desk', 'set_brightness', 60);
      await hub.call('control_device', { device_id: 'dial', action: 'set', settings: { n: 7, limit: 4 } });
      await hub.must('bed', 'on');
      const entries = await hub.historyOf(5);
      assert.deepEqual(entries.map(({ device_id, state }) => [device_id, state]), [
        ['bed', { status: 'on' }], ['dial', { n: 7 }], ['desk', { brightness: 60 }], ['desk', { status: 'on', brightness: 40 }], ['hall', { status: 'on' }],
      ]);
      for (const { time } of entries) {
        assert.match(time, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?\+08:00$/);
        assertBetween(ms(time), began - SLACK_MS, Date.now() + SLACK_MS);
      }

      const idsOf = async (args) => (await hub.history(args)).map((entry) => entry.device_id);
      assert.deepEqual(await idsOf({ device_id: '台灯' }), ['desk', 'desk']);
      assert.deepEqual(await idsOf({ room: '楼上' }), ['bed', 'dial', 'desk', 'desk']);
      await hub.call('update_device', { device_id: 'hall', room: '卧室' });
      assert.deepEqual(await idsOf({ room: '卧室' }), ['bed', 'hall']);

      const mistakes = [
        [{ device_id: 'cellar' }, 'unknown_device'], [{ room: 'cellar' }, 'unknown_room'], [{ cursor: 'more' }, 'bad_request'],
        [{ since: 'whenever' }, 'bad_value'], [{ until: '2030-02-30' }, 'bad_value'], [{ since: '25:00' }, 'bad_value'],
        [{ since: '2030-01-02', until: '2030-01-01' }, 'bad_value'],
      ];
      for (const [args, code] of mistakes) assert.equal((await hub.call('get_history', args)).code, code, JSON.stringify(args));
    });

    test('`by` is right for callers that interleave and for routines, and a limited token sees only its own', async (t) => {
      const hub = await startWithTokens(t, command);
      const [ann, bob, viewer, guest] = [await hub.user('ann', 'owner'), await hub.user('bob', 'operator'), await hub.user('eye', 'viewer'), await hub.user('guest', 'viewer', '--room', '卧室')];
      const whose = (n) => (n % 2 ? 'ann' : 'bob');
      await Promise.all(range(60).map((n) => ({ ann, bob })[whose(n)].must('dial', 'set_n', n)));
      const turns = await viewer.historyOf(60);
      assert.deepEqual(turns.map(({ state, by }) => [state.n, by]).sort(([a], [b]) => a - b), range(60).map((n) => [n, whose(n)]));
      assert.equal(turns[0].state.n, (await viewer.status('dial')).n);

      await ann.call('save_routine', { name: '跟随', when: { device_id: 'hall', property: 'status', equals: 'on' }, actions: [{ device_id: 'bed', action: 'on' }] });
      await ann.must('hall', 'off');
      await bob.must('hall', 'on');
      await viewer.shows('bed', { status: 'on' });
      await ann.must('bed', 'on');
      await bob.must('bed', 'off');
      await bob.undo();
      const latest = (await viewer.historyOf(64)).slice(0, 4).reverse();
      assert.deepEqual(latest.map(({ device_id, by }) => [device_id, by]), [['hall', 'bob'], ['bed', 'routine:跟随'], ['bed', 'bob'], ['bed', 'bob']]);

      for (const args of [{}, { room: '楼上' }]) assert.deepEqual(story(await guest.history(args)), ['bed on', 'bed off', 'bed on']);
      for (const args of [{ device_id: 'hall' }, { room: '门厅' }]) {
        const refusal = await guest.call('get_history', args);
        assert.deepEqual([refusal.success, /dial|desk|门厅灯/.test(JSON.stringify(refusal))], [false, false], refusal.error);
      }
      await ann.call('update_device', { device_id: 'bed', room: '门厅' });
      assert.deepEqual((await guest.call('get_history', {})).entries ?? [], []);
    });

    test('a clean stop loses nothing, a kill nothing that was shown, and each leaves a gap', async (t) => {
      const dataDir = scratch();
      const first = await startOnStdio(t, { command, dataDir });
      await first.must('dial', 'set_n', 1);
      const stopping = Date.now();
      assert.equal(await first.end(), 0);
      const stopped = Date.now();

      const second = await startOnStdio(t, { command, dataDir });
      await second.must('dial', 'set_n', 2);
      const shown = await second.historyOf(2);
      await second.kill();
      const killed = Date.now();

      const third = await startOnStdio(t, { command, dataDir });
      const [afterKill, ...earlier] = await third.history();
      assert.deepEqual(earlier, shown);
      assert.deepEqual(story([afterKill, ...earlier]), ['dial 1', '(hub_down)', 'dial 2', '(hub_down)']);
      const afterStop = earlier[1];
      assertBetween(ms(afterStop.gap.from), stopping - 5, stopped + 5);
      assertBetween(ms(afterStop.gap.to), stopped - 5, ms(earlier[0].time));
      assertBetween(ms(afterKill.gap.from), ms(earlier[0].time) - 5, killed + 5);
      assertBetween(ms(afterKill.gap.to), killed - 5, Date.now() + 5);
      assert.deepEqual(story(await third.history({ device_id: 'hall' })), ['(hub_down)', '(hub_down)']);
    });

    test('a clean stop right after a large group keeps every change that was confirmed', async (t) => {
      const options = { command, home: signs(1000), dataDir: scratch() };
      const hub = await startOnStdio(t, options);
      await writeOnSigns(hub, '字'.repeat(250));
      assert.equal(await hub.end(), 0);
      assert.equal(withoutGaps(await (await startOnStdio(t, options)).history()).length, 1000);
    });

    test('a group of thousands is paged whole, in 16 KiB, while more is recorded', async (t) => {
      const COUNT = 2500;
      const hub = await startOnStdio(t, { command, home: signs(COUNT), dataDir: scratch() });
      await writeOnSigns(hub, '开');
      await hub.historyOf(COUNT);
      const entries = [];
      let page;
      let turn = 0;
      do {
        page = await hub.call('get_history', { cursor: page?.next_cursor });
        assertBetween(Buffer.byteLength(JSON.stringify(page)), 1, 16 * 1024);
        entries.push(...page.entries);
        await hub.must('dial', 'set_n', ++turn);
      } while (page.next_cursor);
      assert.deepEqual(entries.filter((entry) => entry.gap || !entry.by), []);
      assert.deepEqual([entries.length, new Set(entries.map((entry) => entry.device_id)).size], [COUNT, COUNT]);
      const times = entries.map((entry) => ms(entry.time));
      assert.deepEqual(times, times.toSorted((a, b) => b - a));
      assert.deepEqual(await hub.history({ room: 'street' }), entries);
      assert.deepEqual(turnsIn(await hub.historyOf(turn, { room: '书房' })), range(turn));
    });
  });
}

test('events and changes at the device keep their order over a bad network, and are by nobody', async (t) => {
  const { home, node, register, must, historyOf, history } = await startBoards(t, { network: { seed: 3 } });
  await register({ id: 'bell', kind: 'button' });
  await register({ id: 'plug', kind: 'switch', with: ['power'], state: { status: 'off', power: 0 } });
  await must('plug', 'on');
  await node().reportState('plug', { power: 60 });
  await node().reportState('plug', { status: 'off' });
  await must('plug', 'get_status');
  await node().reportState('plug', { status: 'on' });
  await node().reportEvent('bell', 'hold');
  await historyOf(1, { device_id: 'bell' });
  const before = await history();
  assert.deepEqual(before.slice(0, 5).reverse().map(({ state, event, by }) => [state ?? event, by]), [
    [{ status: 'on' }, '(app)'], [{ power: 60 }, undefined], [{ status: 'off' }, undefined], [{ status: 'on' }, undefined], ['hold', undefined],
  ]);

  home.network.conditions = { latencyMs: 2, jitterMs: 6, loss: 0.25, duplicate: 0.25, dropNotifications: 0.1 };
  for (let round = 0; round < 10; round++) {
    await Promise.all([node().reportEvent('bell', 'single'), node().reportState('plug', { status: 'off' }), node().reportEvent('bell', 'double'), node().reportState('plug', { status: 'on' })]);
  }
  const added = (await historyOf(withoutGaps(before).length + 40)).slice(0, -before.length);
  assert.deepEqual(story(added), range(10).flatMap(() => ['bell single', 'plug off', 'bell double', 'plug on']));
  assert.deepEqual(added.filter((entry) => entry.by), []);
});

test('a command that the device refused is not taken for the cause of a later change', async (t) => {
  const { node, register, control, history } = await startBoards(t);
  await register({ id: 'plug', kind: 'switch', state: { status: 'off' } }, () => Promise.reject(new Error('stuck')));
  assert.equal((await control('plug', 'on')).outcome, 'refused');
  await node().reportState('plug', { status: 'on' });
  const entry = await until(async () => (await history({ device_id: 'plug' })).find(({ state }) => state?.status === 'on'));
  assert.equal(entry.by, undefined);
});

test('a board that restarts is a `lost` gap, which a question about one of its devices shows too', async (t) => {
  const { home, must, history, historyOf } = await startBoards(t);
  await must('light_bedroom', 'on');
  await historyOf(1);
  await home.inflict({ board: 'bedroom', do: 'reboot' });
  const [{ gap }] = await until(async () => gapsIn(await history({ device_id: 'light_bedroom' }), 'lost').length > 0 && gapsIn(await history(), 'lost'));
  assert.equal(gap.board_id, 'bedroom');
});

test('a device that is away is a gap without an end, which gets one when it is back', async (t) => {
  const { node, register, shows, history } = await startBoards(t);
  await register({ id: 'door', kind: 'sensor', with: ['open'], state: { open: false } });
  const leaving = Date.now();
  await node().reportState('door', null);
  await shows('door', { online: false });
  const open = await until(async () => gapsIn(await history({ device_id: 'door' }), 'offline').find(({ gap }) => !gap.to));
  assertBetween(ms(open.gap.from), leaving - SLACK_MS, Date.now() + SLACK_MS);
  assert.deepEqual(gapsIn(await history({ device_id: 'light_living' }), 'offline'), []);

  await node().reportState('door', { open: true });
  const entries = await until(async () => {
    const found = await history({ device_id: 'door' });
    return found.some(({ state }) => state?.open) && gapsIn(found, 'offline').every(({ gap }) => gap.to) && found;
  });
  assert.ok(gapsIn(entries, 'offline').some(({ gap }) => gap.from === open.gap.from), `the gap from ${open.gap.from} is gone: ${JSON.stringify(entries)}`);
});

test('a gateway that reconnects is a `lost` gap, and a limited token learns nothing of its devices', async (t) => {
  const { echo, home } = await startGateway(t);
  const hub = await startWithTokens(t, undefined, home);
  const [owner, guest] = [await hub.user('me', 'owner'), await hub.user('guest', 'viewer', '--device', 'bed')];
  await owner.shows('desk_lamp', { online: true, status: 'off' });
  await echo.publish('bridge/state', { state: 'offline' }, true);
  await until(async () => gapsIn(await owner.history(), 'offline').some((entry) => entry.device_id === 'bell'));
  assert.deepEqual(gapsIn(await guest.history(), 'offline'), []);
  await echo.publish('bridge/state', { state: 'online' }, true);
  await until(async () => gapsIn(await owner.history({ device_id: 'bell' }), 'lost').length > 0);
  assert.doesNotMatch(JSON.stringify(await guest.history()), /zigbee|bell|weather|desk_lamp/);
});

test('a time before the history is `not_kept`, once, on the last page', async (t) => {
  const hub = await startOnStdio(t, { home: signs(400) });
  await writeOnSigns(hub, 'a');
  assert.deepEqual(gapsIn(await hub.historyOf(400), 'not_kept'), []);
  const entries = await hub.history({ since: '2020-01-01' });
  assert.deepEqual([entries.length, entries.at(-1).gap.cause], [401, 'not_kept']);
  assert.deepEqual(story(await hub.history({ since: '2020-01-01', until: '2020-01-02' })), ['(not_kept)']);
});

test('with days: 0 nothing is recorded, the caller is told so, and undo still works', async (t) => {
  const dataDir = scratch();
  const hub = await startOnStdio(t, { home: { ...FLAT, history: { days: 0 } }, dataDir });
  await hub.must('hall', 'on');
  assert.match((await hub.call('get_history', {})).error, /keeps no history/);
  assert.equal((await hub.undo()).success_count, 1);
  await hub.end();
  const next = await startOnStdio(t, { dataDir });
  assert.deepEqual(story(await next.history({ since: '2020-01-01' })), ['(not_kept)']);
});
