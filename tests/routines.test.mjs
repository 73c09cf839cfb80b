// Saving, listing and changing routines; timers; and routines of the home file.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { describe, test } from 'node:test';
import { COMMAND, HUBS, until } from './support/hubs.mjs';
import { TOGETHER, act, appHome, assertHas, homeFile, is, routineHub, wait } from './support/routines.mjs';

const ON = [act('hall', 'on')];
const SOON = { after_seconds: 600, actions: ON };
const when = (condition) => ({ when: condition, actions: ON });
const warm = (comparison) => when({ device_id: 'climate', property: 'temperature', ...comparison });

const MISTAKES = [
  [{ actions: ON }, /trigger/],
  [{ ...SOON, at: '07:00' }, /one trigger/],
  [{ after_seconds: 600 }, /nothing/],
  [{ ...SOON, scene_name: 'evening' }, /both/],
  [{ ...SOON, after_seconds: -1 }, /after_seconds/],
  [{ ...SOON, after_seconds: 367 * 86_400 }, /after_seconds/],
  [{ ...SOON, after_seconds: 'soon' }, /after_seconds/],
  [{ ...SOON, days: ['mon'] }, /days/],
  [{ ...SOON, grace_seconds: 86_401 }, /grace_seconds/],
  [{ ...SOON, repeat: true }, /repeat/],
  [{ ...SOON, webhook: 'http://127.0.0.1/' }, /webhook/],
  [{ ...SOON, between: '22:00' }, /between|22:00/],
  [{ ...SOON, between: '22:00-22:00' }, /between|22:00/],
  [{ ...SOON, between: 'sunset-sunrise' }, /location/],
  [{ ...SOON, notify: '水'.repeat(501) }, /500/],
  [{ ...SOON, only_if: [is('nowhere', 'on')] }, /nowhere/],
  [{ ...SOON, actions: [act('nowhere', 'on')] }, /nowhere/],
  [{ ...SOON, actions: [act('hall', 'unlock')] }, /unlock/],
  [{ ...SOON, actions: [act('ac', 'set_temperature', 45)] }, /30/],
  [{ ...SOON, actions: [{ room: 'Attic', action: 'on' }] }, /Attic/],
  [{ ...SOON, actions: [{ kind: 'light', action: 'set_brightness', value: 101 }] }, /100/],
  [{ ...SOON, actions: [{ kind: 'light', except: ['nowhere'], action: 'on' }] }, /nowhere/],
  [{ ...SOON, actions: [{ kind: 'lock', action: 'unlock' }] }, /lock/],
  [{ ...SOON, actions: [...ON, wait(5)] }, /wait/],
  [{ ...SOON, actions: [...ON, wait(86_401), ...ON] }, /wait/],
  [{ ...SOON, actions: [...ON, wait(-1), ...ON] }, /wait/],
  [{ ...SOON, actions: [{ ...ON[0], wait_seconds: 5 }] }, /wait/],
  [{ after_seconds: 600, scene_name: 'nowhere' }, /nowhere/],
  ...['25:00', '07:60', '7', 'tomorrow', '2090-02-30T07:00', '2090-01-31'].map((at) => [{ at, actions: ON }, /./]),
  [{ at: '2020-01-01T07:00', actions: ON }, /passed/],
  [{ at: 'sunset', actions: ON }, /location/],
  [{ at: '07:00', days: ['someday'], actions: ON }, /someday/],
  [{ at: '2090-01-31T07:00', days: ['mon'], actions: ON }, /days/],
  [{ at: '07:00', offset_minutes: 721, actions: ON }, /720/],
  [when({ device_id: 'bell', event: 'explode' }), /explode/],
  [when({ device_id: 'bell', event: 'single', for_seconds: 5 }), /event/],
  [when(is('porch', 'purple')), /off or on/],
  [when({ device_id: 'porch', property: 'status', above: 1 }), /status/],
  [when({ device_id: 'porch', property: 'brightness', above: 100 }), /brightness/],
  [when({ device_id: 'climate', property: 'humidity', above: 1 }), /humidity/],
  [warm({}), /equals|above/],
  [warm({ equals: 21, above: 20 }), /equals|above/],
  [warm({ above: 30, below: 20 }), /above|below/],
  [warm({ above: 'warm' }), /above|warm/],
];

describe('routines', TOGETHER, () => {
  for (const [hubName, command] of Object.entries(HUBS)) {
    test(`${hubName}: what is in doubt is refused with its cause, and nothing is saved`, async (t) => {
      const hub = routineHub(t, { command, home: homeFile({ scenes: { evening: { actions: ON } } }) });
      const wrong = [];
      for (const [routine, cause] of MISTAKES) {
        const result = await hub.call('save_routine', routine);
        if (result.success || !cause.test(result.error)) wrong.push([routine, result]);
      }
      assert.deepEqual(wrong, []);
      assert.deepEqual(await hub.routines(), []);
    });

    test(`${hubName}: a timer runs once and not early, and is in the list, the history and the audit`, async (t) => {
      const hub = routineHub(t, { command });
      await hub.routines();
      const before = Date.now();
      const saved = await hub.save({ name: 'nap', after_seconds: 0.4, actions: [act('Hall lamp', 'toggle')], notify: 'up' });
      assert.equal(saved.stored, true);
      const run = await hub.lastRun('nap');
      assert.deepEqual([run.result, run.not_confirmed], ['ran', undefined]);
      assert.match(run.time, /^\d{4}-\d\d-\d\dT[\d:.]+\+08:00$/);
      assert.ok(Date.parse(run.time) >= before + 395, run.time);
      assertHas(await hub.entry('nap'), { routine_id: saved.routine_id, finished: true, next_run: undefined });
      await until(async () => (await hub.must('get_history', { device_id: 'hall' })).entries.some(({ by }) => by === 'routine:nap'));
      await hub.end();
      assert.match(spawnSync(COMMAND, ['audit', '--data-dir', hub.dataDir], { encoding: 'utf8' }).stdout, /routine:nap/);

      const next = hub.again();
      await next.pass();
      assert.deepEqual([hub.done(), next.done(), await next.said(), (await next.entry('nap')).last_run], [['hall toggle'], [], ['up'], run]);
    });

    test(`${hubName}: a key saves once, across a kill too, and is not for another routine`, async (t) => {
      const hub = routineHub(t, { command });
      const keyed = { ...SOON, idempotency_key: 'once' };
      const [first, ...repeats] = await Promise.all([1, 2, 3].map(() => hub.save(keyed)));
      await hub.kill();
      const next = hub.again();
      for (const repeat of [...repeats, await next.save(keyed)]) assert.deepEqual(repeat, { ...first, repeat: true });
      assert.equal((await next.call('save_routine', { ...keyed, after_seconds: 601 })).success, false);
      assert.equal((await next.routines()).length, 1);
      await next.must('delete_routine', { routine: first.routine_id });
      await next.save(keyed);
      assert.deepEqual(await next.routines(), []);
    });

    test(`${hubName}: the home file's routines run, stay paused, and change only in the file`, async (t) => {
      const routines = { follow: { when: is('Hall lamp', 'on'), actions: [act('Porch lamp', 'toggle')] }, 浇花: { at: '2090-01-31T06:00', actions: [act('valve', 'open')] } };
      const hub = routineHub(t, { command, home: homeFile({ routines }) });
      assertHas(await hub.entry('浇花'), { made_by: '(home file)', next_run: '2090-01-31T06:00:00+08:00' });
      await hub.pass(0.01);
      await hub.control('hall', 'on');
      assert.equal((await hub.lastRun('follow')).result, 'ran');
      assert.match((await hub.call('delete_routine', { routine: 'follow' })).error, /home file/);
      assert.match((await hub.call('save_routine', { ...SOON, name: 'follow' })).error, /home file/);
      await hub.must('pause_routine', { routine: 'follow' });
      await hub.kill();

      const next = hub.again({ home: homeFile({ routines: [{ name: 'follow', ...routines.follow }] }) });
      await next.control('hall', 'on');
      await next.pass();
      assert.deepEqual([hub.done(), next.done(), await next.names()], [['hall on', 'porch toggle'], ['hall on'], ['follow']]);
    });
  }

  test('a summary says what will happen and when, in the names that people use', async (t) => {
    const hub = routineHub(t);
    const summaries = [
      [{ after_seconds: 1800, actions: [act('hall', 'off')] }, [/30 minutes/, /off Hall lamp/]],
      [{ after_seconds: 1800, actions: [act('ac', 'set_temperature', 26)] }, [/30 ?分钟后/, /客厅空调/, /26/, /^[^a-z]+$/]],
      [{ at: '07:00', days: ['weekdays'], actions: [{ room: 'Hall', kind: 'light', except: ['porch'], action: 'on', value: 30 }] }, [/Monday to Friday/, /07:00/, /light/, /Hall/, /Porch lamp/, /30/]],
      [{ at: '07:00', days: ['周一'], offset_minutes: -30, notify: '起床' }, [/周一/, /30|06:30/, /起床/]],
      [{ at: '2090-01-31T07:00', actions: [...ON, wait(120), act('hall', 'off')] }, [/2090/, /on Hall lamp.*2 minutes.*off Hall lamp/]],
      [{ ...warm({ above: 28, for_seconds: 300 }), only_if: [is('door', 'locked')], between: '22:00-06:00' }, [/above 28/, /5 minutes/, /Front door.*locked/, /22:00.*06:00/]],
    ];
    for (const [routine, parts] of summaries) {
      const { routine_id: id, summary } = await hub.save(routine);
      for (const part of parts) assert.match(summary, part);
      assert.equal((await hub.entry(id)).summary, summary);
    }
  });

  test('a routine that could never fire is refused, or says so', async (t) => {
    const hub = routineHub(t);
    const hopeless = [
      { at: '07:00', days: ['daily'], between: '22:00-06:00', actions: ON },
      { when: is('porch', 'on'), only_if: [is('porch', 'off')], actions: ON },
    ];
    const results = await Promise.all(hopeless.map((routine) => hub.call('save_routine', routine)));
    assert.deepEqual(results.filter((result) => result.success && !result.warning).map(({ summary }) => summary), []);
  });

  test('a grace of 0 is refused, or else lets a timer run on a hub that is up', async (t) => {
    const hub = routineHub(t);
    const results = [];
    for (let n = 0; n < 5; n++) {
      const saved = await hub.call('save_routine', { after_seconds: 0.1, grace_seconds: 0, actions: ON });
      results.push(saved.success ? (await hub.lastRun(saved.routine_id)).result : saved.code);
    }
    assert.ok(results.filter((result) => result === 'missed').length < 3, results.join());
  });

  test('a name replaces, a mistake does not, and what is replaced, paused or deleted does not run', async (t) => {
    const hub = routineHub(t);
    const follow = (name, id) => ({ name, when: is('hall', 'on'), actions: [act(id, 'on')] });
    const old = await hub.save(follow('Follow', 'porch'));
    const current = await hub.save(follow('follow', 'kid'));
    assert.deepEqual([current.replaced, current.routine_id === old.routine_id], [old.routine_id, false]);
    assert.equal((await hub.call('save_routine', follow('follow', 'nowhere'))).success, false);
    await hub.save(follow('paused', 'fan'));
    const doomed = await hub.save(follow('doomed', 'ac'));
    assertHas(await hub.must('pause_routine', { routine: 'paused' }), { paused: true });
    assertHas(await hub.must('delete_routine', { routine: 'doomed' }), { routine_id: doomed.routine_id, summary: doomed.summary });
    for (const tool of ['delete_routine', 'pause_routine']) {
      for (const routine of ['doomed', old.routine_id, 'foll']) assert.equal((await hub.call(tool, { routine })).code, 'unknown_routine');
    }
    await hub.control('hall', 'on');
    await hub.lastRun('follow');
    await hub.must('pause_routine', { routine: 'paused', paused: false });
    await hub.pass();
    assert.deepEqual(hub.done(), ['hall on', 'kid on']);
    await hub.control('hall', 'off');
    await hub.control('hall', 'on');
    assert.equal((await hub.lastRun('paused')).result, 'ran');
  });

  test('a timer that comes due while paused does not run when it is resumed', async (t) => {
    const hub = routineHub(t);
    await Promise.all([hub.save({ name: 'nap', after_seconds: 2, actions: ON }), hub.must('pause_routine', { routine: 'nap' })]);
    assertHas(await hub.lastRun('nap'), { result: 'skipped', cause: 'paused' });
    await hub.call('pause_routine', { routine: 'nap', paused: false });
    await hub.pass();
    assert.deepEqual([hub.done(), await hub.reports()], [[], []]);
  });

  test('pages hold each routine once, though some are deleted meanwhile', async (t) => {
    const hub = routineHub(t, { dataDir: null });
    const ids = [];
    for (let n = 0; n < 150; n++) ids.push((await hub.save({ after_seconds: 600, notify: '长'.repeat(100) })).routine_id);
    const first = await hub.must('get_routines');
    assert.deepEqual([first.total, typeof first.next_cursor], [150, 'string']);
    const seen = first.routines.map((it) => it.routine_id);
    for (const routine of [seen[0], seen.at(-1)]) assert.equal((await hub.must('delete_routine', { routine })).stored, false);
    for (let page = first; page.next_cursor; ) {
      page = await hub.must('get_routines', { cursor: page.next_cursor });
      seen.push(...page.routines.map((it) => it.routine_id));
    }
    assert.deepEqual(seen.sort(), ids.sort());
    assert.equal((await hub.call('get_routines', { cursor: 'page 2' })).code, 'bad_request');
  });

  test("a mistake in the home file's routines is named before anything starts", () => {
    const mistakes = [[SOON, /after_seconds/], [{ at: '07:00', actions: ON }, /days/], [when(is('nowhere', 'on')), /nowhere/], [{ at: 'sunset', days: ['daily'], actions: ON }, /location/],
      [{ at: '07:00', days: ['daily'], scene_name: 'nowhere' }, /nowhere/], [{ at: '07:00', days: ['daily'], actions: [act('ac', 'set_temperature', 45)] }, /30/]];
    const files = [...mistakes.map(([bad, cause]) => [{ routines: { bad } }, cause]), [{ time_zone: 'Mars/Olympus' }, /time_zone/], [{ location: { latitude: 91, longitude: 0 } }, /latitude/]];
    for (const [part, cause] of files) {
      const { status, stderr } = spawnSync(COMMAND, ['check', homeFile(part)], { encoding: 'utf8' });
      assert.equal(status, 1, `${JSON.stringify(part)}: ${stderr}`);
      assert.match(stderr, cause);
    }
  });

  test("an app's own undo and get_history win, and the built-in ones come back", async (t) => {
    const hub = await appHome(t);
    const bridge = hub.home.hub;
    const listed = async (name) => JSON.parse(await bridge.handleMessage('{"jsonrpc":"2.0","id":1,"method":"tools/list"}')).result.tools.filter((tool) => tool.name === name);
    await hub.control('hall', 'on');
    for (const name of ['undo', 'get_history']) {
      const builtIn = await listed(name);
      await bridge.registerTool({ name, description: 'Ours.', inputSchema: { type: 'object' } }, async () => ({ ours: name }));
      assert.deepEqual([(await hub.call(name, {})).ours, (await listed(name)).map((tool) => tool.description)], [name, ['Ours.']]);
      await bridge.removeTool(name);
      assert.deepEqual([builtIn.length, await listed(name)], [1, builtIn]);
    }
    assert.ok(Array.isArray((await hub.must('get_history', {})).entries));
    await hub.must('undo', {});
    assert.deepEqual(hub.done(), ['hall on', 'hall off']);
  });
});

describe('everyday words', TOGETHER, () => {
  const devices = [
    { id: 'magnet', name: '门磁', kind: 'sensor', state: { contact: true } },
    { id: 'window', name: '窗磁', kind: 'sensor', state: { open: false } },
    { id: 'motion', name: '人体', kind: 'sensor', state: { occupancy: false, temperature: 20 } },
    { id: 'bell', name: '门铃', kind: 'button' },
    { id: 'lamp', name: '台灯', kind: 'light' },
  ];

  test('each is read as it is meant, and said back', async (t) => {
    const hub = routineHub(t, { home: homeFile({ devices }) });
    const when = (id, property, equals) => ({ when: { device_id: id, property, equals } });
    for (const [trigger, said] of [
      [when('门磁', 'contact', '开'), '每当门磁打开时'],
      [when('门磁', 'contact', false), '每当门磁打开时'],
      [when('门磁', 'contact', 'closed'), '每当门磁关上时'],
      [when('窗磁', 'open', '开'), '每当窗磁打开时'],
      [when('人体', '有人', '有人'), '每当人体的“有人”变为“是”时'],
      [when('台灯', 'status', true), '每当台灯变为已开时'],
      [{ when: { device_id: '门铃', event: '单击' } }, '每当门铃单击时'],
      [{ at: '07:00', days: '周一到周五', after_seconds: 0, when: '{}' }, '每周一至周五 07:00'],
      [{ at: '07:00', days: 'sat-mon', when: { device_id: '', above: 0 } }, '每周一、周六、周日 07:00'],
    ]) {
      const actions = [{ device_id: '台灯', device_ids: [], except: [], action: 'off', wait_seconds: 0 }];
      assert.equal((await hub.save({ ...trigger, actions })).summary, `${said}：关闭台灯。`);
    }
    assert.match((await hub.call('save_routine', { ...when('门磁', 'contact', 'on'), notify: '?' })).error, /open or closed/);
  });

  test('what will not run soon says so', async (t) => {
    const hub = routineHub(t, { home: homeFile({ devices, routines: { past: { at: '2026-01-02T07:00', notify: 'then' } } }) });
    assert.match((await hub.entry('past')).stopped, /passed/);
    assert.match((await hub.save({ when: is('lamp', 'off'), notify: 'now' })).note, /true already/);
    const actions = [act('lamp', 'on'), { wait_seconds: 86_400 }, act('lamp', 'off')];
    assert.match((await hub.call('save_routine', { at: '07:00', days: 'daily', actions })).error, /a day or more/);
  });
});
