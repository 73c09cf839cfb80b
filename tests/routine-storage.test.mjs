// Routines in the data folder: several hubs on it, a full disk, damage, and the stored sample.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { HUBS, ROOT, readLines, scratch, scratchFile, until } from './support/hubs.mjs';
import { SERVE, TOGETHER, act, assertHas, fakeClock, homeFile, oneShot, routineHub, wait } from './support/routines.mjs';

const TOGGLE = [act('hall', 'toggle')];
const LATER = { after_seconds: 600, actions: TOGGLE };

/** A hub on a copy of the sample, a few minutes after that was made. `change` may spoil its routines.db. */
function onSample(t, { command, change = (bytes) => bytes, time = '2090-01-31T07:05:00+08:00' } = {}) {
  const dataDir = scratch();
  fs.cpSync(`${ROOT}/tests/stored/time-v1`, dataDir, { recursive: true });
  const file = `${dataDir}/routines.db`;
  const bytes = change(fs.readFileSync(file));
  fs.writeFileSync(file, bytes);
  return Object.assign(routineHub(t, { command, dataDir, home: `${dataDir}/home.json5`, env: fakeClock(time).env }), { file, bytes });
}

const DAMAGE = {
  'not a database': () => Buffer.from('These are my notes.\n'.repeat(400)),
  'cut short': (bytes) => bytes.subarray(0, 10_000),
  'overwritten in the middle': (bytes) => bytes.fill(0xa5, 8192, 16_384),
  newer: (bytes) => (bytes.writeUInt32BE(2, 60), bytes),
};

/** A hub whose data folder is a small disk of its own. */
async function onSmallDisk(t) {
  const dataDir = scratch();
  const command = ['unshare', '--map-root-user', '--mount', 'sh', '-c', 'mount -t tmpfs -o size=2m disk "$0" && exec "$@"', dataDir, ...SERVE];
  const hub = routineHub(t, { command, dataDir });
  await hub.pass(0.01);
  const filler = `/proc/${hub.child.pid}/root${dataDir}/filler`;
  const fill = () => assert.throws(() => fs.writeFileSync(filler, Buffer.alloc(2 << 20)), { code: 'ENOSPC' });
  return { hub, fill, free: () => fs.rmSync(filler) };
}

describe('the data folder', TOGETHER, () => {
  for (const [hubName, command] of Object.entries(HUBS)) {
    test(`${hubName}: the first hub runs what others save, and another takes over when it is killed`, async (t) => {
      const first = routineHub(t, { command });
      await first.pass(0.01);
      const second = first.again();
      assert.equal((await second.save({ name: 'by a hub', after_seconds: 0.1, actions: TOGGLE })).no_lasting_hub, undefined);
      const trace = scratchFile('trace.jsonl', '');
      assertHas(oneShot(first, 'save_routine', { name: 'by a command', after_seconds: 0.001, actions: TOGGLE }, ['--trace', trace]), { success: true, no_lasting_hub: undefined });
      for (const name of ['by a hub', 'by a command']) assert.equal((await second.lastRun(name)).result, 'ran');
      await first.save({ name: 'left', after_seconds: 2, actions: [act('porch', 'toggle')] });
      await first.kill();
      assert.equal((await second.lastRun('left')).result, 'ran');
      assert.deepEqual([first.done(), second.done(), readLines(trace)], [['hall toggle', 'hall toggle'], ['porch toggle'], []]);
    });

    test(`${hubName}: a copy of the stored sample opens whole`, async (t) => {
      const hub = onSample(t, { command });
      await hub.notified({ name: 'under way' });
      const expected = {
        daily: { summary: 'Every day at 07:00: toggle Hall lamp.', next_run: '2090-02-01T07:00:00+08:00', last_run: { result: 'ran' } },
        date: { next_run: '2090-06-01T15:00:00+08:00' },
        event: {},
        filed: { paused: true, made_by: '(home file)' },
        holding: {},
        missed: { finished: true, last_run: { result: 'missed', cause: 'late' } },
        'of a token': { made_by: 'child', next_run: '2090-01-31T20:00:00+08:00' },
        partly: { last_run: { result: 'ran' } },
        paused: { paused: true },
        range: {},
        'scene:evening': { finished: undefined },
        skipped: { last_run: { result: 'skipped', cause: 'not_approved' } },
        sunset: {},
        timer: { finished: undefined },
        'under way': { last_run: { result: 'interrupted', cause: 'hub_stopped' } },
        waiting: { under_way: true },
      };
      assert.deepEqual(await hub.names(), Object.keys(expected));
      for (const [name, part] of Object.entries(expected)) assertHas(await hub.entry(name), { ...part, stopped: undefined, warning: undefined, held: undefined });
      const details = { event: /22:00.*日出.*有人按门铃/, holding: /Night light.*2 hours/, range: /28.*40.*Front door/, sunset: /30 minutes before sunset.*Hall/, timer: /26/ };
      for (const [name, pattern] of Object.entries(details)) assert.match((await hub.entry(name)).summary, pattern);
      assert.deepEqual((await hub.entry('partly')).last_run.not_confirmed.map((step) => step.device_id), ['door']);
      assert.deepEqual([await hub.said(), (await hub.reports()).map(({ name }) => name).sort()], [['开始浇花'], ['missed', 'partly', 'skipped', 'under way']]);

      const { later } = await hub.must('activate_scene', { scene_name: 'evening' });
      assert.match(later.next_run, /^2090-01-31T08:0/);
      assert.deepEqual(hub.done(), ['hall on 30']);
      assert.equal((await hub.must('get_routines')).warning, undefined);
    });
  }

  test("the sample's waits end at their time", async (t) => {
    const hub = onSample(t, { time: '2090-01-31T08:00:10+08:00' });
    for (const name of ['waiting', 'scene:evening']) assert.equal((await hub.lastRun(name)).result, 'ran');
    assert.deepEqual(hub.done().sort(), ['hall off', 'kid off', 'porch off', 'valve close']);
  });

  test("the sample's key is still known", async (t) => {
    const hub = onSample(t);
    const repeat = await hub.save({ name: 'timer', after_seconds: 7200, actions: [{ device_id: 'ac', action: 'set', settings: { temperature: 26, mode: 'cool' } }], idempotency_key: 'kept' });
    assertHas(repeat, { repeat: true, routine_id: (await hub.entry('timer')).routine_id });
  });

  test('with no lasting hub the answer says so, no command runs it, and the next hub does', async (t) => {
    const place = { home: homeFile(), dataDir: scratch() };
    const soon = { name: 'soon', after_seconds: 0.001, actions: TOGGLE };
    assertHas(oneShot({ home: place.home }, 'save_routine', soon), { stored: false, no_lasting_hub: true });
    const saved = oneShot(place, 'save_routine', soon);
    assertHas(saved, { stored: true, no_lasting_hub: true });
    assert.match(saved.note, /serve/);
    const listed = oneShot(place, 'get_routines');
    assert.deepEqual([listed.no_lasting_hub, listed.routines[0].last_run], [true, undefined]);
    const hub = routineHub(t, place);
    await hub.lastRun('soon');
    assert.deepEqual(hub.done(), ['hall toggle']);
    await hub.kill();
    assert.equal(oneShot(place, 'get_routines').no_lasting_hub, true);
  });

  test('what another hub pauses or deletes does not run', async (t) => {
    const first = routineHub(t);
    await first.pass(0.01);
    const second = first.again();
    await second.routines();
    for (const name of ['paused', 'deleted']) await first.save({ name, after_seconds: 2, actions: TOGGLE });
    await second.must('pause_routine', { routine: 'paused' });
    await second.must('delete_routine', { routine: 'deleted' });
    await first.pass(2);
    assert.deepEqual([first.done(), second.done(), await first.names()], [[], [], ['paused']]);
  });

  test('four hubs that start together on a new folder lose no routine, double no name or key, and run each once', async (t) => {
    const place = { home: homeFile(), dataDir: scratch() };
    const hubs = [0, 1, 2, 3].map(() => routineHub(t, place));
    await Promise.all(hubs.map(async (hub, number) => {
      await hub.save({ name: 'shared', ...LATER });
      await hub.save({ ...LATER, idempotency_key: 'shared' });
      for (let n = 1; n <= 5; n++) await hub.save({ name: `${number}.${n}`, after_seconds: 0.05, actions: [act('hall', 'on', number * 10 + n)] });
    }));
    await until(async () => (await hubs[0].routines()).filter((it) => it.finished && !it.under_way).length === 20);
    const done = hubs.map((hub) => hub.done()).filter((lines) => lines.length > 0);
    assert.deepEqual([done.length, done[0].length, new Set(done[0]).size, (await hubs[3].routines()).length], [1, 20, 20, 22]);
  });

  test('on a full disk saving is refused, firings are reported, commands go on, and nothing is lost', async (t) => {
    const { hub, fill, free } = await onSmallDisk(t);
    await hub.save({ name: 'kept', ...LATER });
    await hub.save({ name: 'follow', when: { device_id: 'porch', property: 'status', equals: 'on' }, actions: TOGGLE });
    fill();
    for (const [tool, args] of [['save_routine', { name: 'kept', after_seconds: 1, notify: 'x' }], ['delete_routine', { routine: 'kept' }], ['pause_routine', { routine: 'kept' }]]) {
      assert.match((await hub.call(tool, args)).error, /full|space/);
    }
    await hub.control('porch', 'on');
    await hub.notified({ name: 'follow', result: 'skipped', cause: 'not_recorded' });
    assert.match((await hub.must('get_routines')).warning, /full|space/);
    assertHas(await hub.entry('kept'), { paused: undefined, summary: 'After 10 minutes: toggle Hall lamp.' });

    free();
    await hub.pass(0.01);
    for (const action of ['off', 'on']) await hub.control('porch', action);
    await hub.lastRun('follow', ({ result }) => result === 'ran');
    assert.deepEqual([hub.done(), (await hub.must('get_routines')).warning], [['porch on', 'porch off', 'porch on', 'hall toggle'], undefined]);
  });

  test('on a full disk, a scene does not pass for done when its valve will never close', async (t) => {
    const { hub, fill } = await onSmallDisk(t);
    await hub.must('save_scene', { scene_name: 'water', actions: [act('valve', 'open'), wait(600), act('valve', 'close')] });
    fill();
    const result = await hub.call('activate_scene', { scene_name: 'water' });
    assert.equal(result.success, false, JSON.stringify(result));
    assert.match(JSON.stringify(result), /full|space/);
  });

  for (const [damage, change] of Object.entries(DAMAGE)) {
    for (const [hubName, command] of Object.entries(HUBS).slice(0, damage === 'newer' ? 2 : 1)) {
      test(`${hubName}: a routines.db that is ${damage} is reported and left as it was, and commands go on`, async (t) => {
        const hub = onSample(t, { command, change });
        assert.match((await until(async () => (await hub.reports())[0])).text, /Routines cannot be saved or run/);
        assert.match((await hub.must('get_routines')).warning, /routines\.db/);
        assert.match((await hub.call('save_routine', LATER)).error, /routines\.db/);
        assert.equal((await hub.call('pause_routine', { routine: 'filed' })).success, false);
        await hub.control('porch', 'on');
        assert.equal(oneShot(hub, 'save_routine', LATER).success, false);
        assert.deepEqual([await hub.end(), hub.done()], [0, ['porch on']]);
        assert.match(hub.stderr, /routines\.db/);
        assert.ok(fs.readFileSync(hub.file).equals(hub.bytes));
      });
    }
  }

  test('one routine that cannot be read is reported, and is still there when the hub has stopped', async (t) => {
    const hub = onSample(t, { change: (bytes) => (bytes.write('{{', bytes.indexOf('"name":"range"')), bytes) });
    await until(async () => (await hub.must('get_routines')).warning);
    await hub.control('porch', 'on');
    await hub.end();
    assert.ok(fs.readFileSync(hub.file).includes('{{ame":"range"'));
  });

  test("its files are its owner's alone, while it runs too", async (t) => {
    const open = (dataDir) => fs.readdirSync(dataDir).filter((file) => (fs.statSync(`${dataDir}/${file}`).mode & 0o777) !== 0o600);
    const hub = routineHub(t, { command: ['sh', '-c', 'umask 0 && exec "$@"', 'sh', ...SERVE] });
    await hub.pass(0.01);
    assert.deepEqual([open(hub.dataDir), fs.existsSync(`${hub.dataDir}/routines.db-wal`)], [[], true]);
    await hub.kill();
    for (const file of fs.readdirSync(hub.dataDir)) fs.chmodSync(`${hub.dataDir}/${file}`, 0o644);
    await hub.again().pass(0.01);
    assert.deepEqual(open(hub.dataDir), []);
  });
});
