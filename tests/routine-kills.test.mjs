// 200 real kills, during saves, deletions and firings. What ran is judged by the devices' own trace.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { HUBS, scratch, scratchFile, until } from './support/hubs.mjs';
import { SERVE, act, homeFile, routineHub, wait } from './support/routines.mjs';

const KILLS = 200;
const SEED = 15;
/** With this many, the finished timers stay under the 1,000 that are kept. */
const TIMERS_A_ROUND = 4;
const COUNTER = { id: 'counter', kind: 'custom', properties: { n: { type: 'number', min: 0, max: 1_000_000 } } };
const count = (n) => act('counter', 'set_n', n);

function seeded(seed) {
  let state = seed;
  return (below) => Math.floor(((state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32) * below);
}

/** What was asked of the hubs, and what of it they acknowledged. */
class Ledger {
  /** By name: the numbers that its commands set, and whether it was acknowledged. */
  timers = new Map();
  /** By name: the ids that it may have, with `undefined` for none. It is `open` while a save has no answer. */
  standing = new Map();
  reported = new Set();
  acknowledged = { saves: 0, deletions: 0 };
  cutShort = { saves: 0, deletions: 0 };

  async #ask(hub, sort, tool, args) {
    const result = await hub.call(tool, args).catch(() => undefined);
    (result ? this.acknowledged : this.cutShort)[sort]++;
    if (result) assert.equal(result.success, true, JSON.stringify(result));
    return result;
  }

  async saveTimer(hub, random, isImpatient) {
    const number = this.timers.size * 2;
    const [name, hasWait] = [`timer ${number}`, random(4) === 0];
    const timer = { numbers: hasWait ? [number, number + 1] : [number] };
    this.timers.set(name, timer);
    const actions = hasWait ? [count(number), wait(0.02), count(number + 1)] : [count(number)];
    timer.isSaved = Boolean(await this.#ask(hub, 'saves', 'save_routine', { name, actions, after_seconds: (1 + random(100)) / 1000, grace_seconds: isImpatient ? 1 : 600 }));
  }

  /** Saves, replaces and deletes until the hub dies. */
  async churn(hub, random) {
    for (;;) {
      const name = `standing ${random(40)}`;
      const before = this.standing.get(name)?.id;
      const deletes = before !== undefined && random(2) === 0;
      this.standing.set(name, { id: before, open: deletes ? 'deletion' : 'save' });
      const result = deletes ? await this.#ask(hub, 'deletions', 'delete_routine', { routine: name })
        : await this.#ask(hub, 'saves', 'save_routine', { name, at: '2090-01-31T07:00', actions: [count(999_999)] });
      if (!result) return;
      this.standing.set(name, { id: deletes ? undefined : result.routine_id });
    }
  }

  async check(hub) {
    const listed = await hub.routines();
    const ids = new Map(listed.map((it) => [it.name, it.routine_id]));
    assert.equal(ids.size, listed.length, 'a name is there twice');
    for (const [name, { id, open }] of this.standing) {
      const found = ids.get(name);
      const isAsAsked = open === (found === undefined ? 'deletion' : 'save');
      assert.ok(found === id || isAsAsked, `${name} was ${id}, and is ${found}`);
      this.standing.set(name, { id: found });
    }
    for (const [name, { isSaved }] of this.timers) assert.ok(!isSaved || ids.has(name), `${name} is lost`);
    for (const { name } of await hub.reports()) this.reported.add(name);
    return listed;
  }
}

test(`${KILLS} kills lose nothing acknowledged, bring back nothing deleted, and run no firing twice`, async (t) => {
  const network = scratchFile('network.json5', { seed: SEED, latency_ms: 6 });
  const place = { home: homeFile({ devices: [COUNTER] }), dataDir: scratch(), flags: ['--network', network, '--timeout-ms', '20000'] };
  const ledger = new Ledger();
  const ran = [];
  for (let round = 0; round < KILLS; round++) {
    const random = seeded(Math.imul(SEED + round, 2_654_435_761));
    const hub = routineHub(t, { ...place, command: round % 25 === 24 ? HUBS['scripts/hub'] : SERVE });
    const [moment, isAtStart, staysDown] = [random(110), round % 10 === 5, round % 20 === 7];
    const work = [];
    if (!isAtStart) {
      await ledger.check(hub);
      for (let n = 0; n < TIMERS_A_ROUND; n++) work.push(ledger.saveTimer(hub, random, staysDown));
      work.push(ledger.churn(hub, random));
    }
    // However slow the machine, these kills come just as a device has acted.
    if (round % 10 === 0) await until(async () => hub.ran().length > 0 || (await hub.routines()).every((it) => !it.name.startsWith('timer') || it.finished));
    else await sleep(moment);
    await hub.kill();
    await Promise.all(work);
    ran.push(...hub.ran());
    if (staysDown) await sleep(1200);
  }

  const last = routineHub(t, place);
  await until(async () => (await last.routines()).every((it) => !it.name.startsWith('timer') || (it.finished && !it.under_way)), 'every timer to end');
  await last.pass();
  const listed = new Map((await ledger.check(last)).map((it) => [it.name, it.last_run]));
  const numbers = [...ran, ...last.ran()].map(({ value }) => value);
  assert.deepEqual(numbers.filter((number, at) => numbers.indexOf(number) !== at || number === 999_999), [], 'these ran twice, or were not due');

  const counts = { ran: 0, missed: 0, 'interrupted before a device acted': 0, 'interrupted after a device acted': 0, 'never saved': 0 };
  for (const [name, timer] of ledger.timers) {
    const run = listed.get(name);
    const acted = timer.numbers.filter((number) => numbers.includes(number));
    const about = `${name}: ${JSON.stringify(run)}, and ${acted.length} of ${timer.numbers.length} commands ran`;
    if (run?.result === 'interrupted') counts[`interrupted ${acted.length > 0 ? 'after' : 'before'} a device acted`]++;
    else {
      assert.ok([undefined, 'ran', 'missed'].includes(run?.result), about);
      assert.deepEqual(acted, run?.result === 'ran' ? timer.numbers : [], about);
      counts[run?.result ?? 'never saved']++;
    }
    assert.ok(!run || run.result === 'ran' || ledger.reported.has(name), `no notification of ${about}`);
  }
  t.diagnostic(`${KILLS} kills; acknowledged ${JSON.stringify(ledger.acknowledged)}; cut short ${JSON.stringify(ledger.cutShort)}`);
  t.diagnostic(`${ledger.timers.size} timers: ${JSON.stringify(counts)}`);
  assert.ok(counts.ran > 0 && counts['interrupted after a device acted'] > 0 && ledger.cutShort.saves > 0 && ledger.cutShort.deletions > 0, 'the kills missed their marks');
});
