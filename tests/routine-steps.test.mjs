// Group steps and waits, in routines and in scenes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { HUBS, scratch, scratchFile, until } from './support/hubs.mjs';
import { DEVICES, TOGETHER, act, appHome, assertHas, fakeClock, homeFile, is, routineHub, wait } from './support/routines.mjs';

const water = (seconds) => [act('valve', 'open'), wait(seconds), act('valve', 'close')];
const LAMPS = [{ kind: 'light', except: ['Night light'], action: 'on', value: 30 }, wait(0.2), act('fan', 'on'), wait(0.1), { room: 'Hall', kind: 'light', action: 'off' }];
/** Resolves once the first part's outcomes are stored, and the wait has begun. */
const waiting = (hub, name) => until(async () => (await hub.entry(name)).last_run);

function assertLamps(done) {
  assert.deepEqual([done.slice(0, 2).sort(), done[2], done.slice(3).sort()], [['hall on 30', 'porch on 30'], 'fan on', ['hall off', 'porch off']]);
}

describe('groups and waits', TOGETHER, () => {
  for (const [hubName, command] of Object.entries(HUBS)) {
    test(`${hubName}: they run in order in a routine, a saved scene, a scene of the file, and a routine's scene`, async (t) => {
      const hub = routineHub(t, { command, home: homeFile({ scenes: { filed: { actions: LAMPS } } }) });
      await hub.must('save_scene', { scene_name: 'saved', actions: LAMPS });
      let from = 0;
      async function check(name) {
        await hub.lastRun(name);
        const lines = hub.ran().slice(from);
        assertLamps(hub.done().slice(from));
        assert.ok(lines[2].at_ms - lines[1].at_ms >= 195 && lines[3].at_ms - lines[2].at_ms >= 95, JSON.stringify(lines));
        from += 5;
      }
      for (const scene of ['filed', 'saved']) {
        const { details, later } = await hub.must('activate_scene', { scene_name: scene });
        assert.deepEqual([details.map((step) => step.device_id).sort(), later.name], [['hall', 'porch'], `scene:${scene}`]);
        await check(later.routine_id);
      }
      for (const deed of [{ actions: LAMPS }, { scene_name: 'filed' }]) await check((await hub.save({ after_seconds: 0.01, ...deed })).routine_id);
      assert.deepEqual(await hub.reports(), []);
    });

    test(`${hubName}: a wait outlasts a kill, in a routine and in a scene`, async (t) => {
      const clock = fakeClock('2030-01-31T12:00:00Z');
      const hub = routineHub(t, { command, env: clock.env, home: homeFile({ scenes: { blink: { actions: [act('hall', 'on'), wait(600), act('hall', 'off')] } } }) });
      await hub.save({ name: 'water', after_seconds: 0.01, grace_seconds: 3600, actions: water(600) });
      await waiting(hub, 'water');
      await hub.must('activate_scene', { scene_name: 'blink' });
      const due = (await hub.entry('scene:blink')).next_run;
      await hub.kill();
      clock.set(new Date(Date.parse(due) + 1000).toISOString());
      const next = hub.again();
      for (const name of ['water', 'scene:blink']) assert.equal((await next.lastRun(name)).result, 'ran');
      assert.deepEqual([hub.done(), next.done().sort()], [['valve open', 'hall on'], ['hall off', 'valve close']]);
    });
  }

  test('a new lamp joins a group, but not a list of devices', async (t) => {
    const hub = routineHub(t);
    await hub.save({ name: 'group', when: is('fan', 'on'), actions: [{ room: 'Hall', kind: 'light', action: 'on' }] });
    await hub.must('save_scene', { scene_name: 'group', actions: [{ room: 'Hall', kind: 'light', action: 'off' }] });
    await hub.must('save_scene', { scene_name: 'list', actions: [{ device_ids: ['hall', 'porch'], action: 'off' }] });
    await hub.end();
    const added = [{ id: 'new', kind: 'light', room: 'Hall' }, { id: 'apart', kind: 'light', room: 'Hall', in_groups: false }];
    const next = hub.again({ home: homeFile({ devices: [...DEVICES, ...added] }) });
    await next.pass(0.01);
    await next.control('fan', 'on');
    await next.lastRun('group');
    assert.deepEqual(next.done().sort(), ['fan on', 'hall on', 'new on', 'porch on']);
    const reached = async (scene) => (await next.must('activate_scene', { scene_name: scene })).details.map((step) => step.device_id).sort();
    assert.deepEqual([await reached('group'), await reached('list')], [['hall', 'new', 'porch'], ['hall', 'porch']]);
  });

  test('firing again starts the wait again, and so does a scene', async (t) => {
    const blink = [act('porch', 'on'), wait(3600), act('porch', 'off')];
    const clock = fakeClock('2030-01-31T12:00:00Z');
    const hub = routineHub(t, { env: clock.env, home: homeFile({ scenes: { blink: { actions: blink } } }) });
    await hub.save({ name: 'stay', when: is('hall', 'on'), actions: blink });
    const ends = [];
    for (const round of [0, 1]) {
      await hub.control('hall', 'on');
      await hub.control('hall', 'off');
      await hub.must('activate_scene', { scene_name: 'blink' });
      await until(async () => (await hub.entry('stay')).last_run?.time > (ends[0]?.[0].last_run.time ?? ''));
      ends.push([await hub.entry('stay'), await hub.entry('scene:blink')]);
      if (round === 0) await hub.pass(1.5);
    }
    for (const n of [0, 1]) assert.ok(ends[1][n].next_run > ends[0][n].next_run, JSON.stringify(ends));
    assert.deepEqual(await hub.names(), ['scene:blink', 'stay']);
  });

  test('a pause lets the rest run, and a deletion stops it and says so', async (t) => {
    const hub = routineHub(t);
    await hub.save({ name: 'deleted', after_seconds: 0.01, actions: [act('hall', 'on'), wait(2), act('hall', 'off')] });
    await waiting(hub, 'deleted');
    assert.match((await hub.must('delete_routine', { routine: 'deleted' })).note, /rest/);
    await hub.save({ name: 'paused', after_seconds: 0.01, actions: water(2) });
    await waiting(hub, 'paused');
    await hub.must('pause_routine', { routine: 'paused' });
    await hub.lastRun('paused');
    assert.deepEqual(hub.done(), ['hall on', 'valve open', 'valve close']);
  });

  test('replacing a routine during its wait does not leave the valve open in silence', async (t) => {
    const hub = routineHub(t);
    const first = await hub.save({ name: 'water', after_seconds: 0.01, actions: water(1.5) });
    await waiting(hub, 'water');
    const { note } = await hub.save({ name: 'water', at: '2090-01-31T06:00', actions: water(600) });
    await hub.pass(1.7);
    assert.ok(hub.done().includes('valve close') || note !== first.note || (await hub.reports()).length > 0, `only ${hub.done()} ran, and the note is: ${note}`);
  });

  test('a rest that is too late is reported, and does not run', async (t) => {
    const clock = fakeClock('2030-01-31T12:00:00Z');
    const hub = routineHub(t, { env: clock.env });
    await hub.save({ name: 'water', after_seconds: 0.01, actions: water(600) });
    await waiting(hub, 'water');
    await hub.end();
    clock.set('2030-01-31T13:00:00Z');
    const next = hub.again();
    assertHas(await next.notified({ name: 'water' }), { type: 'report', cause: 'late' });
    await next.pass();
    assert.deepEqual(next.done(), []);
  });

  test('the rest follows a command that failed, which is reported', async (t) => {
    const hub = await appHome(t);
    await hub.home.inflict({ board: 'own', do: 'jam' });
    await hub.save({ name: 'pump', after_seconds: 0.01, actions: [act('spare', 'on'), wait(0.05), act('valve', 'close')] });
    const run = await hub.lastRun('pump');
    assert.deepEqual([run.result, run.not_confirmed.map((step) => step.device_id), hub.done().at(-1)], ['ran', ['spare'], 'valve close']);
    assert.match((await hub.notified({ type: 'report', name: 'pump' })).text, /spare/);
  });

  test('a scene that is repeated by its key does not wait anew, and still tells of its rest', async (t) => {
    const hub = routineHub(t, { home: homeFile({ scenes: { water: { actions: water(600) } } }) });
    const activate = () => hub.must('activate_scene', { scene_name: 'water', idempotency_key: 'once' });
    const [{ later }, repeat] = [await activate(), await activate()];
    assert.deepEqual([hub.done(), (await hub.routines()).map((it) => it.routine_id)], [['valve open'], [later.routine_id]]);
    assert.equal(repeat.later?.routine_id, later.routine_id);
  });

  test('a scene may begin with a wait', async (t) => {
    const hub = routineHub(t);
    await hub.must('save_scene', { scene_name: 'leave', actions: [wait(0.1), act('hall', 'off')] });
    await hub.lastRun((await hub.must('activate_scene', { scene_name: 'leave' })).later.routine_id);
    assert.deepEqual(hub.done(), ['hall off']);
    assert.match((await hub.call('save_scene', { scene_name: 'idle', actions: [act('hall', 'on'), wait(1)] })).error, /wait/);
  });

  test('a routine follows its scene as it is now, and stops when that is deleted', async (t) => {
    const hub = routineHub(t);
    await hub.must('save_scene', { scene_name: 'evening', actions: [act('porch', 'on')] });
    await hub.save({ name: 'follow', when: is('hall', 'on'), scene_name: 'evening' });
    await hub.must('save_scene', { scene_name: 'evening', actions: [act('kid', 'on')] });
    await hub.control('hall', 'on');
    await hub.lastRun('follow');
    await hub.must('delete_scene', { scene_name: 'evening' });
    assert.match((await hub.entry('follow')).stopped, /scene/);
    for (const action of ['off', 'on']) await hub.control('hall', action);
    await hub.notified({ name: 'follow', result: 'skipped', cause: 'scene_gone' });
    assert.deepEqual(hub.done(), ['hall on', 'kid on', 'hall off', 'hall on']);
  });
});

describe('what was opened is closed', TOGETHER, () => {
  const scenes = { water: { actions: [act('valve', 'open'), act('spare', 'on'), wait(1), act('valve', 'close')] } };
  const boards = [{ id: 'main', devices: DEVICES }, { id: 'mute', devices: [{ id: 'spare', kind: 'switch' }] }];
  /** Its scene stays in its first part, since one board is slow. */
  function slowHub(t, options) {
    const network = scratchFile('network.json5', { events: [{ board: 'mute', do: 'slow', ms: 1500 }] });
    return routineHub(t, { home: homeFile({ boards, scenes }), flags: ['--network', network], ...options });
  }
  const opened = (hub) => until(() => hub.done().includes('valve open'));

  test('after a kill in the first part of a scene', async (t) => {
    const clock = fakeClock('2030-01-31T12:00:00Z');
    const hub = slowHub(t, { env: clock.env });
    hub.call('activate_scene', { scene_name: 'water' }).catch(() => {});
    await opened(hub);
    const { next_run: due } = await hub.entry('scene:water');
    await hub.kill();
    clock.set(due);
    const next = hub.again();
    assert.equal((await next.lastRun('scene:water')).result, 'ran');
    assert.deepEqual(next.done(), ['valve close']);
  });

  test('after the call is cancelled there', async (t) => {
    const hub = slowHub(t);
    hub.write(`${JSON.stringify({ jsonrpc: '2.0', id: 7, method: 'tools/call', params: { name: 'activate_scene', arguments: { scene_name: 'water' } } })}\n`);
    await opened(hub);
    hub.write(`${JSON.stringify({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 7 } })}\n`);
    await until(() => hub.done().includes('valve close'));
  });

  test('or is never opened, where the rest cannot be kept', async (t) => {
    const dataDir = scratch();
    fs.writeFileSync(`${dataDir}/routines.db`, 'not a database\n'.repeat(500));
    const hub = slowHub(t, { dataDir });
    assert.match((await hub.call('activate_scene', { scene_name: 'water' })).error, /^Nothing ran.*damaged/);
    await hub.control('hall', 'on');
    assert.deepEqual(hub.done(), ['hall on']);
  });

  test('a scene that is declined leaves no timer, and keeps that of an earlier run', async (t) => {
    const hub = await appHome(t, { file: { scenes: { let_in: { actions: [act('door', 'unlock'), wait(600), act('door', 'lock')] } } } });
    const answers = [true, false];
    await hub.home.hub.onApproval(async () => answers.shift());
    const { later } = await hub.must('activate_scene', { scene_name: 'let_in' });
    assertHas(await hub.call('activate_scene', { scene_name: 'let_in' }), { success: false, later: undefined });
    assert.deepEqual((await hub.routines()).map((it) => it.routine_id), [later.routine_id]);
  });

  test('its timer cannot be paused, and no routine takes its name from it', async (t) => {
    const hub = routineHub(t, { home: homeFile({ scenes: { water: { actions: water(600) } } }) });
    await hub.save({ name: 'scene:water', after_seconds: 600, notify: 'mine' });
    const { later } = await hub.must('activate_scene', { scene_name: 'water' });
    assert.deepEqual(await hub.names(), ['scene:water', 'scene:water']);
    assert.match((await hub.call('pause_routine', { routine: later.routine_id })).error, /cannot be paused/);
    assert.match((await hub.must('delete_routine', { routine: later.routine_id })).note, /rest will not run/);
  });

  test('after its routine is changed in the home file', async (t) => {
    const home = (name) => homeFile({ routines: { [name]: { when: is('hall', 'on'), actions: water(2) } } });
    const hub = routineHub(t, { home: home('old') });
    await hub.control('hall', 'on');
    await waiting(hub, 'old');
    await hub.end();
    const next = hub.again({ home: home('new') });
    await until(() => [...hub.done(), ...next.done()].includes('valve close'));
    await next.end();
    assert.deepEqual(await hub.again({ home: home('new') }).names(), ['new']);
  });
});
