// Routines on a clock that is unset, jumps, or changes for the summer.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { HUBS, until } from './support/hubs.mjs';
import { TOGETHER, act, assertHas, fakeClock, homeFile, routineHub } from './support/routines.mjs';

const TOGGLE = [act('hall', 'toggle')];
const DAILY = { name: 'wake', at: '07:00', days: ['daily'], actions: TOGGLE };
const BERLIN = { time_zone: 'Europe/Berlin' };
/** 2030-01-31 is a Thursday. */
const shanghai = (time) => `2030-${time}+08:00`;

function startAt(t, time, file, command) {
  const clock = fakeClock(time);
  const hub = routineHub(t, { command, env: clock.env, home: homeFile(file) });
  const jump = (to) => (clock.set(to), hub.pass(0.05));
  return { hub, clock, jump };
}

const ranOn = (hub, day) => hub.lastRun('wake', ({ time, result }) => result === 'ran' && time.startsWith(day));

describe('clocks', TOGETHER, () => {
  for (const [hubName, command] of Object.entries(HUBS)) {
    test(`${hubName}: after an outage, what is within its grace runs and the rest is missed`, async (t) => {
      const { hub, clock } = startAt(t, shanghai('01-31T06:00:00'), {}, command);
      await hub.save(DAILY);
      await hub.save({ name: 'timer', after_seconds: 1800, actions: TOGGLE });
      await hub.save({ name: 'patient', at: '07:00', grace_seconds: 3600, actions: [act('porch', 'toggle')] });
      await hub.kill();
      clock.set(shanghai('01-31T07:05:00'));
      const next = hub.again();
      assertHas(await next.lastRun('wake'), { result: 'missed', cause: 'late' });
      assertHas(await next.lastRun('timer'), { result: 'missed', cause: 'late' });
      assertHas(await next.lastRun('patient'), { result: 'ran' });
      await next.pass();
      assert.deepEqual([next.done(), (await next.reports()).map(({ name }) => name).sort()], [['porch toggle'], ['timer', 'wake']]);
      assert.equal((await next.entry('wake')).next_run, shanghai('02-01T07:00:00'));
    });

    test(`${hubName}: in 1970 timers run and clock routines are held, until the clock is set`, async (t) => {
      const { hub, jump } = startAt(t, '1970-01-02T06:59:59+08:00', {}, command);
      assert.match((await hub.save(DAILY)).held, /clock/);
      await hub.save({ name: 'long', after_seconds: 3600, actions: [act('porch', 'toggle')] });
      await hub.save({ name: 'hours', after_seconds: 0.01, between: '00:00-23:59', actions: TOGGLE });
      assertHas(await hub.lastRun('hours'), { result: 'skipped', cause: 'clock_in_doubt' });
      await hub.pass(1.2);
      const long = await hub.entry('long');
      assert.ok(long.next_run === undefined && long.seconds_left > 3400 && long.seconds_left < 3600, JSON.stringify(long));

      await jump(shanghai('01-31T06:00:00'));
      assertHas(await hub.entry('wake'), { held: undefined, next_run: shanghai('01-31T07:00:00'), last_run: undefined });
      assert.match((await hub.entry('long')).next_run, /^2030-01-31T0(6:5|7:0)/);
      await jump(shanghai('01-31T07:00:00'));
      await ranOn(hub, '2030-01-31');
      assert.deepEqual(hub.done(), ['hall toggle']);
    });
  }

  test('next_run follows days, dates, offsets and the time zone', async (t) => {
    const { hub } = startAt(t, shanghai('01-31T12:00:00'));
    const expected = [
      [{ at: '13:00' }, '01-31T13:00'], [{ at: '07:00' }, '02-01T07:00'], [{ at: '00:00' }, '02-01T00:00'],
      [{ at: '07:00', days: ['weekends'] }, '02-02T07:00'], [{ at: '07:00', days: ['thu'] }, '02-07T07:00'], [{ at: '07:00', days: ['周一', 'wed'] }, '02-04T07:00'],
      [{ at: '00:10', days: ['sat'], offset_minutes: -30 }, '02-01T23:40'], [{ at: '11:50', offset_minutes: 30 }, '01-31T12:20'], [{ at: '12:10', offset_minutes: -30 }, '02-01T11:40'],
      [{ at: '2030-03-01T07:00' }, '03-01T07:00'], [{ at: '2030-03-01T07:00Z' }, '03-01T15:00'], [{ at: '2030-03-01T07:00-05:00' }, '03-01T20:00'],
    ];
    for (const [trigger, time] of expected) assert.equal((await hub.save({ ...trigger, actions: TOGGLE })).next_run, shanghai(`${time}:00`), JSON.stringify(trigger));
  });

  test("the zone is the system's unless the file names one, and a schedule moves with it", async (t) => {
    const env = { ...fakeClock('2030-01-31T12:00:00Z').env, TZ: 'Asia/Kathmandu' };
    const hub = routineHub(t, { env, home: homeFile({ time_zone: undefined }) });
    assert.equal((await hub.save(DAILY)).next_run, '2030-02-01T07:00:00+05:45');
    await hub.end();
    assert.equal((await hub.again({ home: homeFile(BERLIN) }).entry('wake')).next_run, '2030-02-01T07:00:00+01:00');
  });

  test('a schedule fires at its time, and not on the days that it leaves out', async (t) => {
    const { hub, jump } = startAt(t, shanghai('02-01T06:00:00'));
    await hub.save({ ...DAILY, days: ['weekdays'] });
    await jump(shanghai('02-01T06:59:58'));
    assert.ok((await ranOn(hub, '2030-02-01')).time >= '2030-02-01T07:00:00');
    for (const day of ['02', '03', '04']) await jump(shanghai(`02-${day}T07:00:00`));
    await ranOn(hub, '2030-02-04');
    assert.deepEqual([hub.done().length, await hub.reports()], [2, []]);
  });

  test('a jump over many days is one report, and moves no timer', async (t) => {
    const { hub, jump } = startAt(t, shanghai('01-31T06:00:00'));
    await hub.save(DAILY);
    await hub.save({ name: 'long', after_seconds: 3600, actions: TOGGLE });
    await jump(shanghai('03-01T12:00:00'));
    assertHas(await hub.lastRun('wake'), { result: 'missed', cause: 'late' });
    await hub.pass();
    assert.deepEqual([hub.done(), (await hub.reports()).length, (await hub.entry('long')).last_run], [[], 1, undefined]);
    await hub.end();
    const next = hub.again();
    await next.pass();
    assert.match((await next.entry('long')).next_run, /^2030-03-01T1(2:5|3:0)/);
  });

  test('a clock that goes back repeats no day, across a restart too', async (t) => {
    const { hub, clock, jump } = startAt(t, shanghai('01-31T06:00:00'));
    await hub.save(DAILY);
    await jump(shanghai('01-31T07:00:00'));
    await ranOn(hub, '2030-01-31');
    for (const time of ['06:30:00', '07:00:00']) await jump(shanghai(`01-31T${time}`));
    await hub.kill();
    clock.set(shanghai('01-31T06:59:59'));
    const next = hub.again();
    await next.pass(1.2);
    assert.deepEqual([hub.done().length, next.done()], [1, []]);
    clock.set(shanghai('02-01T07:00:00'));
    await ranOn(next, '2030-02-01');
    assert.deepEqual(next.done(), ['hall toggle']);
  });

  test('a clock that was years ahead for a moment does not cost the days in between', async (t) => {
    const { hub, jump } = startAt(t, shanghai('01-31T06:00:00'));
    await hub.save(DAILY);
    for (const time of ['2037-06-01T12:00:00+08:00', shanghai('01-31T06:10:00'), shanghai('01-31T07:00:00')]) await jump(time);
    await ranOn(hub, '2030-01-31');
    assert.deepEqual(hub.done(), ['hall toggle']);
  });

  test('a hub that starts behind its last stored time holds, and says why, until the clock is set', async (t) => {
    const { hub, clock } = startAt(t, shanghai('01-31T12:00:00'));
    await hub.save(DAILY);
    await hub.end();
    clock.set('2029-06-01T06:59:59+08:00');
    const next = hub.again();
    await next.pass(1.2);
    assert.match((await next.entry('wake')).held, /earlier/);
    clock.set(shanghai('02-01T07:00:00'));
    await ranOn(next, '2030-02-01');
    assert.deepEqual(next.done(), ['hall toggle']);
  });

  test("the home file's schedule is not missed before its first start, and is after an outage", async (t) => {
    const { hub, clock } = startAt(t, shanghai('01-31T12:00:00'), { routines: [DAILY] });
    await hub.pass();
    assert.deepEqual(await hub.reports(), []);
    await hub.kill();
    clock.set(shanghai('02-10T12:00:00'));
    const next = hub.again();
    await next.notified({ name: 'wake', result: 'missed' });
    await next.pass();
    assert.deepEqual([next.done(), (await next.reports()).length], [[], 1]);
  });

  test('a time that summer time skips runs an hour later', async (t) => {
    const { hub, jump } = startAt(t, '2030-03-31T00:00:00+01:00', BERLIN);
    assert.equal((await hub.save({ ...DAILY, at: '02:30' })).next_run, '2030-03-31T03:30:00+02:00');
    assert.equal((await hub.call('save_routine', { at: '2030-03-31T02:30', actions: TOGGLE })).code, 'bad_value');
    await jump('2030-03-31T03:30:00+02:00');
    await ranOn(hub, '2030-03-31T03:30');
    assert.deepEqual([hub.done().length, (await hub.entry('wake')).next_run], [1, '2030-04-01T02:30:00+02:00']);
  });

  test('a time that summer time repeats runs the first time only', async (t) => {
    const { hub, jump } = startAt(t, '2030-10-27T00:00:00+02:00', BERLIN);
    assert.equal((await hub.save({ ...DAILY, at: '02:30' })).next_run, '2030-10-27T02:30:00+02:00');
    await jump('2030-10-27T02:30:00+02:00');
    await ranOn(hub, '2030-10-27');
    await jump('2030-10-27T02:30:00+01:00');
    await hub.pass();
    assert.deepEqual([hub.done().length, (await hub.entry('wake')).next_run], [1, '2030-10-28T02:30:00+01:00']);
  });

  test('between runs from its first time until just before its second, over midnight and by the sun', async (t) => {
    const { hub, jump } = startAt(t, shanghai('01-31T12:00:00'), { location: { latitude: 31.23, longitude: 121.47 } });
    const expected = [['01-31T12:00', false, false], ['01-31T21:55', false, true], ['01-31T22:00', true, true], ['02-01T05:55', true, true], ['02-01T06:00', false, true], ['02-01T07:30', false, false]];
    for (const [time, ...runs] of expected) {
      await jump(shanghai(`${time}:01`));
      const results = [];
      for (const between of ['22:00-06:00', 'sunset-sunrise']) results.push(await hub.lastRun((await hub.save({ after_seconds: 0.01, between, actions: TOGGLE })).routine_id));
      assert.deepEqual(results.map((run) => run.cause ?? run.result), runs.map((does) => (does ? 'ran' : 'outside_hours')), time);
    }
    assert.deepEqual([hub.done().length, await hub.reports()], [6, []]);
  });

  test("sunrise and sunset are London's at midsummer, and a routine fires then", async (t) => {
    const { hub, jump } = startAt(t, '2030-06-21T01:00:00+01:00', { time_zone: 'Europe/London', location: { latitude: 51.51, longitude: -0.13 } });
    const assertNear = (time, expected) => assert.ok(Math.abs(Date.parse(time) - Date.parse(`2030-06-21T${expected}:00+01:00`)) < 180_000, time);
    assertNear((await hub.save({ at: 'sunrise', notify: 'dawn' })).next_run, '04:43');
    const { next_run: dusk } = await hub.save({ ...DAILY, at: 'sunset', offset_minutes: -30 });
    assertNear(dusk, '20:51');
    await jump(dusk);
    await ranOn(hub, '2030-06-21');
    await until(async () => (await hub.entry('wake')).next_run.startsWith('2030-06-22T20:5'));
    assert.deepEqual(hub.done(), ['hall toggle']);
  });

  test('under the midnight sun, the next sunset is weeks away', async (t) => {
    const { hub } = startAt(t, '2030-06-21T12:00:00+02:00', { time_zone: 'Europe/Oslo', location: { latitude: 69.65, longitude: 18.96 } });
    assert.match((await hub.save({ ...DAILY, at: 'sunset' })).next_run, /^2030-07-2/);
  });
});
