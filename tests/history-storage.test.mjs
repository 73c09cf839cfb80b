// history.db: a folder that hubs share, a full disk, files that must be left alone, and the sample of version 1.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';
import {
  FLAT, SERVE, assertBetween, fakeClock, gapsIn, ms, oneShots, signs, startGateway, startOnStdio, story, turnsIn, withoutGaps, writeOnSigns,
} from './support/history.mjs';
import { HUBS, ROOT, scratch, until } from './support/hubs.mjs';

const SAMPLE = fs.readFileSync(`${ROOT}/tests/stored/history-v1/history.db`);
const FOR_EVER = { days: 65_535 };
const PAGE = 4096;

function folderWith(content) {
  const dataDir = scratch();
  fs.writeFileSync(`${dataDir}/history.db`, content);
  return dataDir;
}

/** A hub whose data folder is a small disk of its own. */
async function startOnSmallDisk(t, command, home, megabytes) {
  const dataDir = scratch();
  const mounted = ['unshare', '--map-root-user', '--mount', 'sh', '-c', `mount -t tmpfs -o size=${megabytes}m tmpfs "$0" && exec "$@"`, dataDir, ...command];
  const hub = await startOnStdio(t, { command: mounted, home, dataDir });
  const folder = `/proc/${hub.child.pid}/root${dataDir}`;
  return Object.assign(hub, {
    fill: () => assert.throws(() => fs.writeFileSync(`${folder}/filler`, Buffer.alloc(megabytes << 20)), { code: 'ENOSPC' }),
    free: () => fs.rmSync(`${folder}/filler`),
  });
}

for (const [name, command] of Object.entries(HUBS)) {
  test(`${name}: one hub records, another reads that and says up to when, and takes over after a kill`, async (t) => {
    const { home, echo, report } = await startGateway(t);
    const dataDir = scratch();
    const first = await startOnStdio(t, { command, home, dataDir });
    await report(first, 1);
    const second = await startOnStdio(t, { command, home, dataDir });
    await report(second, 2);
    await echo.publish('bell', { action: 'single', linkquality: 99 });
    const heard = (entries) => story(entries.filter((entry) => !entry.gap && entry.device_id !== 'desk_lamp'));
    await until(async () => heard(await second.history()).includes('bell single'));
    const { note, entries } = await second.call('get_history', {});
    assert.deepEqual(heard(entries), ['weather 1', 'weather 2', 'bell single']);
    assertBetween(ms(/up to (\S+)\./.exec(note)[1]), ms(entries[0].time), Date.now() + 5);
    assert.equal((await first.call('get_history', {})).note, undefined);

    await first.kill();
    await until(async () => (await second.call('get_history', {})).note === undefined);
    await report(second, 3);
    const all = await until(async () => (await second.historyOf(1, { device_id: 'weather' }))[0].state?.temperature === 3 && second.history({ device_id: 'weather' }));
    assert.deepEqual(story(all), ['weather 1', 'weather 2', '(hub_down)', 'weather 3']);
  });

  test(`${name}: on a full disk commands go on and history warns, and what waited is stored once there is room`, async (t) => {
    const hub = await startOnSmallDisk(t, command, FLAT, 4);
    await hub.must('dial', 'set_n', 1);
    await hub.historyOf(1);
    hub.fill();
    await hub.must('dial', 'set_n', 2);
    await hub.must('dial', 'set_n', 3);
    assert.equal((await hub.undo()).success, true);
    const page = await until(async () => {
      const found = await hub.call('get_history', {});
      return (found.warning || !found.success) && found;
    });
    assert.match(page.warning, /full|space/);
    assert.deepEqual([story(page.entries), page.entries[0].gap.to], [['dial 1', '(lost)'], undefined]);

    hub.free();
    assert.deepEqual(story(await hub.historyOf(4)), ['dial 1', 'dial 2', 'dial 3', 'dial 2']);
    assert.equal((await hub.call('get_history', {})).warning, undefined);
  });
}

test('what does not fit in memory while the disk is full is a `lost` gap', async (t) => {
  const [COUNT, ROUNDS] = [2000, 17];
  const hub = await startOnSmallDisk(t, SERVE, signs(COUNT), 32);
  await hub.history();
  hub.fill();
  await hub.must('dial', 'set_n', 1);
  for (let round = 0; round < ROUNDS; round++) await writeOnSigns(hub, `${round}`);
  const turning = Date.now();
  await hub.must('dial', 'set_n', 2);
  // Once a later command has been heard of, so has that change.
  await hub.must('hall', 'on');
  await until(async () => (await hub.request('resources/read', { uri: 'harmony://events' })).result.contents[0].text.includes('"hall"'));
  const turned = Date.now();
  await until(async () => (await hub.call('get_history', { device_id: 'dial' })).warning);
  hub.free();
  await until(async () => !(await hub.call('get_history', { device_id: 'dial' })).warning);
  await hub.must('dial', 'set_n', 3);
  const entries = await hub.historyOf(2, { device_id: 'dial' });
  assert.deepEqual(turnsIn(entries), [1, 3]);
  assert.ok(gapsIn(entries, 'lost').some(({ gap }) => ms(gap.from) <= turned && ms(gap.to) >= turning - 5), JSON.stringify(entries));
});

test('one-shot commands record, one after another or at once, and leave the recording to a hub that runs', async (t) => {
  const dataDir = scratch();
  const shell = oneShots({ dataDir });
  await shell.must('dial', 'set_n', 1);
  await shell.must('dial', 'set_n', 2);
  const entries = await shell.history();
  assert.deepEqual([story(entries), entries[1].by], [['dial 1', '(hub_down)', 'dial 2', '(hub_down)'], '(command)']);

  await Promise.all([3, 4, 5, 6].map((n) => shell.must('dial', 'set_n', n)));
  const hub = await startOnStdio(t, { dataDir });
  const before = await hub.history();
  assert.deepEqual(before.slice(-entries.length), entries);
  await hub.must('dial', 'set_n', 7);
  await hub.historyOf(withoutGaps(before).length + 1);
  const page = await shell.call('get_history', {});
  assert.deepEqual([turnsIn(page.entries).at(-1), page.entries.slice(1)], [7, before]);
  assert.match(page.note, /Another hub/);
});

const altered = (change) => {
  const copy = Buffer.from(SAMPLE);
  change(copy);
  return copy;
};
const pageWith = (text) => Math.floor(SAMPLE.indexOf(text) / PAGE) * PAGE;
const wiped = (text) => altered((copy) => copy.fill(0xff, pageWith(text), pageWith(text) + PAGE));
const UNUSABLE = {
  'is newer': [altered((copy) => copy.writeUInt32BE(2, 60)), /newer|version/],
  'is no database': [Buffer.from('not a database\n'.repeat(500)), /damaged/],
  'is cut short': [SAMPLE.subarray(0, 3 * PAGE), /damaged/],
  'has a damaged page of entries': [wiped('"event":"single"'), /damaged/],
  'has a damaged page of last changes': [wiped('"previous"'), /damaged/],
};

for (const [fault, [content, cause]] of Object.entries(UNUSABLE)) {
  test(`a file that ${fault} is named and left as it is, while commands, undo and routines go on`, async (t) => {
    const dataDir = folderWith(content);
    const home = { ...FLAT, history: FOR_EVER };
    const hub = await startOnStdio(t, { home, dataDir });
    await hub.call('save_routine', { when: { device_id: 'hall', property: 'status', equals: 'on' }, actions: [{ device_id: 'bed', action: 'on' }] });
    await hub.must('hall', 'on');
    await hub.shows('bed', { status: 'on' });
    assert.equal((await hub.undo()).success, true);
    const answer = await hub.call('get_history', {});
    assert.equal(await hub.end(), 0);
    await oneShots({ home, dataDir }).must('hall', 'on');

    const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');
    const logBytes = fs.statSync(`${dataDir}/history.db-wal`, { throwIfNoEntry: false })?.size ?? 0;
    assert.deepEqual([digest(fs.readFileSync(`${dataDir}/history.db`)), logBytes], [digest(content), 0]);
    assert.match(answer.error ?? answer.warning, cause);
    assert.match(hub.stderr, /history\.db/);
  });
}

const at = (time) => `2026-01-${time}+08:00`;
const gap = (cause, from, to, more) => ({ time: at(to), gap: { cause, from: at(from), to: at(to) }, ...more });
const SAMPLE_ENTRIES = [
  gap('offline', '31T07:00:00.462', '31T07:00:00.796', { device_id: 'porch' }),
  { time: at('31T07:00:00.491'), device_id: 'desk_lamp', state: { status: 'on', brightness: 50 }, by: '(command)' },
  gap('hub_down', '30T22:00:09.213', '31T07:00:00.462'),
  { time: at('30T22:00:09.011'), device_id: 'hall', state: { status: 'on' }, by: '(stdio)', time_unsure: true },
  gap('hub_down', '30T22:00:08.507', '30T22:00:08.508', { time_unsure: true }),
  { time: at('30T22:00:07.503'), gap: { cause: 'lost', board_id: 'zigbee', from: at('30T22:00:07.503'), to: at('30T22:00:07.503') } },
  ...['bell', 'desk_lamp', 'weather'].map((device_id) => gap('offline', '30T22:00:07.002', '30T22:00:07.503', { device_id })),
  { time: at('30T22:00:06.800'), device_id: 'bell', event: 'single' },
  { time: at('30T22:00:06.597'), device_id: 'weather', state: { temperature: 21.5 } },
  { time: at('30T22:00:06.596'), device_id: 'desk', state: { status: 'on', brightness: 40 }, by: '(stdio)' },
];

test('the sample of version 1 opens whole, on both hubs and in any later year', async (t) => {
  const { home } = await startGateway(t);
  const starts = [...Object.values(HUBS).map((command) => ({ command })), { clock: fakeClock('2038-06-01') }, { clock: fakeClock('2150-06-01') }];
  for (const start of starts) {
    const hub = await startOnStdio(t, { ...start, home: { ...home, history: FOR_EVER }, dataDir: folderWith(SAMPLE) });
    const [down, ...entries] = await hub.history({ until: '2026-01-31' });
    assert.deepEqual([down.gap.cause, down.gap.from, entries], ['hub_down', at('31T07:00:00.796'), SAMPLE_ENTRIES]);
    const { age_ms } = await hub.shows('weather', { temperature: 21.5 });
    const age = (start.clock ?? Date).now() - ms(at('30T22:00:06.597'));
    assertBetween(age_ms, age - 60_000, age + 1000);
    await hub.end();
  }
});

test("the sample's last changes are undone by a one-shot command", async (t) => {
  const { home, echo } = await startGateway(t);
  await oneShots({ home }).must('desk_lamp', 'on');
  const result = await oneShots({ home, dataDir: folderWith(SAMPLE) }).undo();
  assert.deepEqual([result.success, echo.sets.flatMap(({ payload }) => payload.state ?? [])], [true, ['ON', 'OFF']], result.error);
});
