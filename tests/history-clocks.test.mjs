// History and the clock: the forms of a time, clocks that are wrong, the limits of age and size, and the age of a last reading.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import {
  FLAT, assertBetween, fakeClock, gapsIn, ms, oneShots, signs, startGateway, startOnStdio, story, turnsIn, withoutGaps, writeOnSigns,
} from './support/history.mjs';
import { HUBS, scratch, until } from './support/hubs.mjs';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const UNSET = '1970-01-01T00:01Z';

/** Sets the clock to each time, and turns the dial to its number. */
async function turnAt(hub, clock, times) {
  for (const [n, time] of Object.entries(times)) {
    clock.set(time);
    await hub.must('dial', 'set_n', +n);
    await until(async () => turnsIn(await hub.history()).includes(+n), `turn ${n}`);
  }
}

async function started(t, time, options) {
  const [clock, dataDir] = [fakeClock(time), scratch()];
  async function start() {
    const hub = await startOnStdio(t, { clock, dataDir, ...options });
    // A hub dates its start when it first writes, which must be before the clock is moved.
    await hub.history();
    return hub;
  }
  return { clock, dataDir, start, hub: await start() };
}

test("each form of a time is read in the home's zone", async (t) => {
  const { hub, clock } = await started(t, '2030-01-29T12:00+08:00');
  await turnAt(hub, clock, { 1: '2030-01-29T23:30+08:00', 2: '2030-01-30T00:10+08:00', 3: '2030-01-30T21:30+08:00', 4: '2030-01-30T23:30+08:00', 5: '2030-01-31T05:30+08:00', 6: '2030-01-31T08:00+08:00' });
  const all = await hub.history();
  const timeOf = (n) => all.find(({ state }) => state?.n === n).time;
  const questions = [
    [{ since: '2030-01-30T22:00' }, [4, 5, 6]],
    [{ since: '2030-01-30 22:00' }, [4, 5, 6]],
    [{ since: '2030-01-30T22:00Z' }, [6]],
    [{ until: '2030-01-30T10:00:00-05:00' }, [1, 2, 3]],
    [{ since: '2030-01-30', until: '2030-01-30' }, [2, 3, 4]],
    [{ since: '22:00' }, [4, 5, 6]],
    [{ since: '06:00' }, [6]],
    [{ since: '22:00', until: '06:00' }, [4, 5]],
    [{ since: '21:00', until: '23:00' }, [3]],
    [{ since: '2031-01-01' }, []],
    [{ until: '9999-01-01' }, [1, 2, 3, 4, 5, 6]],
    [{ since: timeOf(3), until: timeOf(5) }, [3, 4, 5]],
  ];
  const answers = [];
  for (const [args] of questions) answers.push([args, turnsIn(await hub.history(args))]);
  assert.deepEqual(answers, questions);
});

test('the day on which summer time ends has 25 hours, and its repeated hour two offsets', async (t) => {
  const { hub, clock } = await started(t, '2030-10-26T12:00Z', { home: { ...FLAT, time_zone: 'Europe/Berlin' } });
  await turnAt(hub, clock, { 1: '2030-10-26T23:30+02:00', 2: '2030-10-27T02:30+02:00', 3: '2030-10-27T02:30+01:00', 4: '2030-10-27T23:30+01:00', 5: '2030-10-28T00:30+01:00' });
  const day = await hub.history({ since: '2030-10-27', until: '2030-10-27' });
  assert.deepEqual(day.map(({ time }) => time.slice(11, 13) + time.slice(-6)), ['23+01:00', '02+01:00', '02+02:00']);
});

test('a gap is listed for every stretch that touches it, and for no other', async (t) => {
  const { hub, clock, start } = await started(t, '2030-01-30T20:00+08:00');
  await turnAt(hub, clock, { 1: '2030-01-30T22:00+08:00' });
  await hub.end();
  clock.set('2030-01-31T06:00+08:00');
  const next = await start();
  await turnAt(next, clock, { 2: '2030-01-31T08:00+08:00' });
  const asked = async (since, until) => story(await next.history({ since, until, device_id: 'dial' }));
  assert.deepEqual(await asked('01:00', '02:00'), ['(hub_down)']);
  assert.deepEqual(await asked('21:00', '23:00'), ['dial 1', '(hub_down)']);
  assert.deepEqual(await asked('05:00'), ['(hub_down)', 'dial 2']);
  assert.deepEqual(await asked('07:00'), ['dial 2']);
  assert.deepEqual(await asked('20:30', '21:00'), []);
});

test('a hub that starts in 1970 goes on from the last stored time, and corrects that once the clock is set', async (t) => {
  const { hub, clock, start } = await started(t, '2030-01-30T22:00+08:00');
  await hub.must('dial', 'set_n', 1);
  await hub.end();
  clock.set(UNSET);
  const next = await start();
  const turning = performance.now();
  await next.must('dial', 'set_n', 2);
  const unsure = await next.historyOf(2);
  assert.deepEqual(story(unsure), ['dial 1', '(hub_down)', 'dial 2']);
  assert.deepEqual([unsure[0].time_unsure, unsure[2].time_unsure], [true, undefined]);
  assertBetween(ms(unsure[0].time), ms(unsure[2].time), ms(unsure[2].time) + 5 * MINUTE);

  await turnAt(next, clock, { 3: '2030-02-02T09:00+08:00' });
  const entries = await next.history();
  assert.deepEqual(story(entries), ['dial 1', '(hub_down)', 'dial 2', 'dial 3']);
  assert.deepEqual(entries.filter((entry) => entry.time_unsure), []);
  const [third, second, { gap }, first] = entries;
  assert.deepEqual(first, unsure[2]);
  assertBetween(ms(second.time), clock.now() - (performance.now() - turning) - 1000, ms(third.time));
  assertBetween(ms(gap.from), ms(first.time), ms(first.time) + 5 * MINUTE);
  assertBetween(ms(gap.to), ms(second.time) - 5 * MINUTE, ms(second.time));
});

test('a new home that starts in 1970 keeps its first entries when the clock is set', async (t) => {
  const { hub, clock } = await started(t, UNSET);
  await turnAt(hub, clock, { 1: UNSET });
  assert.equal((await hub.history())[0].time_unsure, true);
  clock.set('2030-01-31T09:00+08:00');
  assert.deepEqual(story(await hub.history({ since: '2030-01-31' })), ['(not_kept)', 'dial 1']);
});

test('entries stay unsure if the hub stops before its clock is set', async (t) => {
  const { hub, clock, start } = await started(t, '2030-01-30T22:00+08:00');
  await hub.must('dial', 'set_n', 1);
  await hub.end();
  clock.set(UNSET);
  const second = await start();
  await second.must('dial', 'set_n', 2);
  await second.end();
  const third = await start();
  await turnAt(third, clock, { 3: UNSET, 4: '2030-02-02T09:00+08:00' });
  const entries = withoutGaps(await third.history()).reverse();
  assert.deepEqual(entries.map(({ state, time, time_unsure }) => [state.n, time.slice(5, 10), time_unsure]), [
    [1, '01-30', undefined], [2, '01-30', true], [3, '02-02', undefined], [4, '02-02', undefined],
  ]);
});

test('a clock that jumps back, or to 1970, loses and repeats nothing', async (t) => {
  const { hub, clock } = await started(t, '2030-01-31T12:00+08:00');
  await turnAt(hub, clock, { 1: '2030-01-31T12:00+08:00', 2: '2030-01-31T09:00+08:00', 3: UNSET, 4: '2030-01-31T15:00+08:00' });
  const entries = await hub.history({ since: '2030-01-31' });
  assert.deepEqual(withoutGaps(entries).map(({ state, time }) => [state.n, time.slice(11, 13)]).sort(), [[1, '12'], [2, '09'], [3, '09'], [4, '15']]);
});

const TEN_DAYS = Object.fromEntries(Array.from({ length: 10 }, (_, index) => [index + 1, `2030-01-${11 + index}T12:00+08:00`]));

test('entries past their age are hidden at once, and a clock that is briefly years ahead erases a day at most', async (t) => {
  const { hub, clock } = await started(t, TEN_DAYS[1], { home: { ...FLAT, history: { days: 12 } } });
  await turnAt(hub, clock, TEN_DAYS);
  clock.set('2030-01-30T00:00+08:00');
  const entries = await hub.history({ since: '2030-01-01' });
  assert.deepEqual(story(entries), ['(not_kept)', 'dial 8', 'dial 9', 'dial 10']);
  assert.match(entries.at(-1).gap.to, /^2030-01-18T00:0/);
  clock.set('2040-01-01T00:00Z');
  assert.deepEqual(turnsIn(await hub.history()), []);
  clock.set('2030-01-20T13:00+08:00');
  assert.deepEqual(turnsIn(await hub.history()).slice(-8), [3, 4, 5, 6, 7, 8, 9, 10]);
});

test("a few commands on a clock that is years ahead erase no more than a day's worth an hour", async (t) => {
  const { hub, clock, dataDir, start } = await started(t, TEN_DAYS[1]);
  await turnAt(hub, clock, TEN_DAYS);
  await hub.end();
  clock.set('2040-01-01T00:00Z');
  const shell = oneShots({ dataDir, clock });
  for (let count = 0; count < 6; count++) await shell.status('hall');
  clock.set('2030-01-20T13:00+08:00');
  assert.deepEqual(turnsIn(await (await start()).history()).slice(-8), [3, 4, 5, 6, 7, 8, 9, 10]);
});

test('a hub that stopped with its clock years ahead does not pass off the days that it was down as watched', async (t) => {
  const { hub, clock, start } = await started(t, '2030-01-20T12:00+08:00');
  await turnAt(hub, clock, { 1: '2030-01-20T12:00+08:00', 2: '2040-01-01T00:00Z' });
  await hub.end();
  clock.set('2030-01-22T12:00+08:00');
  const entries = await (await start()).history({ since: '2030-01-21', until: '2030-01-21' });
  assert.ok(entries.some((entry) => entry.gap), 'a day that nobody watched has no gap');
});

test('at its size the oldest entries go, the rest have no holes, and the file stops growing', async (t) => {
  const [COUNT, ROUNDS, dataDir] = [500, 12, scratch()];
  const hub = await startOnStdio(t, { home: signs(COUNT, { megabytes: 1 }), dataDir });
  for (let round = 1; round <= ROUNDS; round++) {
    await writeOnSigns(hub, `${round} ${'x'.repeat(240)}`);
    await hub.must('dial', 'set_n', round);
    await until(async () => turnsIn(await hub.history({ device_id: 'dial' })).includes(round));
  }
  const entries = await hub.history({ since: '2020-01-01' });
  const rounds = entries.flatMap(({ state }) => (state?.text ? parseInt(state.text) : []));
  assertBetween(rounds.length, 1500, 2 ** 20 / 240);
  assert.deepEqual(rounds, rounds.map((_, index) => ROUNDS - Math.floor(index / COUNT)));
  assert.equal(entries.at(-1).gap.cause, 'not_kept');
  await hub.end();
  assertBetween(fs.statSync(`${dataDir}/history.db`).size, 1, 1.5 * 2 ** 20);
});

test('making room never takes the newest entries too, even where they are long', async (t) => {
  const COUNT = 250;
  const hub = await startOnStdio(t, { home: signs(COUNT, { megabytes: 1 }) });
  let turn = 0;
  for (const round of 'abcdef') {
    await writeOnSigns(hub, round + '字'.repeat(240));
    const before = turn;
    await until(async () => {
      await hub.must('dial', 'set_n', ++turn);
      return turnsIn(await hub.history({ device_id: 'dial' })).at(-1) > before;
    });
    assert.equal((await hub.history()).filter(({ state }) => state?.text?.startsWith(round)).length, COUNT, `round ${round}`);
  }
});

for (const [name, command] of Object.entries(HUBS)) {
  test(`${name}: a last reading outlives a kill with its age, and neither triggers a routine nor satisfies one`, async (t) => {
    const { home, report } = await startGateway(t);
    const dataDir = scratch();
    const hub = await startOnStdio(t, { command, home, dataDir });
    const reporting = Date.now();
    await report(hub, 31);
    await hub.historyOf(1, { device_id: 'weather' });
    const reported = Date.now();
    const isHot = { device_id: 'weather', property: 'temperature', above: 30 };
    const hallIsOn = { device_id: 'hall', property: 'status', equals: 'on' };
    await hub.call('save_routine', { name: 'hot', when: isHot, actions: [{ device_id: 'bed', action: 'on' }] });
    await hub.call('save_routine', { name: 'if hot', when: hallIsOn, only_if: [isHot], actions: [{ device_id: 'desk', action: 'on' }] });
    await hub.kill();

    const next = await startOnStdio(t, { command, home, dataDir });
    const asking = Date.now();
    const { age_ms } = await next.shows('weather', { temperature: 31, online: true });
    assertBetween(age_ms, asking - reported - 150, Date.now() - reporting + 150);
    await next.must('hall', 'on');
    const lastRuns = await until(async () => {
      const runs = Object.fromEntries((await next.call('get_routines', {})).routines.map((routine) => [routine.name, routine.last_run]));
      return runs['if hot'] && runs;
    });
    assert.deepEqual([lastRuns.hot, lastRuns['if hot'].cause, next.ran().map((line) => line.device_id)], [undefined, 'condition_unknown', ['hall']]);
  });
}

test('a last reading grows older across restarts, has no age without a clock, and gives way to a report', async (t) => {
  const { home, report } = await startGateway(t);
  const { hub, clock, start } = await started(t, '2030-01-31T00:00Z', { home });
  await report(hub, 18);
  await hub.end();
  for (const [time, hours] of [['2030-01-31T05:00Z', 5], [UNSET], ['2030-02-02T00:00Z', 48]]) {
    clock.set(time);
    const next = await start();
    const { age_ms } = await next.shows('weather', { temperature: 18 });
    assert.equal(age_ms ? Math.round(age_ms / HOUR) : undefined, hours, time);
    await next.end();
  }
  const last = await start();
  await report(last, 19);
  assertBetween((await last.status('weather')).age_ms, 0, HOUR);
  const entries = await last.historyOf(2, { device_id: 'weather' });
  assert.deepEqual([story(withoutGaps(entries)), gapsIn(entries, 'hub_down').length], [['weather 18', 'weather 19'], 4]);
});
