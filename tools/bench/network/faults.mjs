// What befalls the hosts, and a seeded schedule of it.
import { setTimeout as sleep } from 'node:timers/promises';
import { BROKER, HUB } from './home.mjs';

/**
 * @import { Chance } from './chance.mjs'
 * @import { Home } from './home.mjs'
 * @import { Link, Wire } from './wire.mjs'
 * @typedef {{ kind: string, afterMs: number, lastsMs: number }} Fault  `afterMs` counts from the end of the host's last
 * @typedef {Map<string, Fault[]>} Schedule  by host
 */

export const KILL = 'SIGKILL and a new start';
export const STOP = 'SIGSTOP and SIGCONT';

/** @type {Record<string, { lastsMs: [number, number], link?: Link }>} */
export const KINDS = {
  [KILL]: { lastsMs: [0, 2000] },
  [STOP]: { lastsMs: [2100, 5000] },
  'Cut both ways': { lastsMs: [500, 6000], link: { loss_out: 1, loss_in: 1 } },
  'Cut both ways, for long': { lastsMs: [16_000, 25_000], link: { loss_out: 1, loss_in: 1 } },
  'Cannot send': { lastsMs: [500, 6000], link: { loss_out: 1 } },
  'Cannot receive': { lastsMs: [500, 6000], link: { loss_in: 1 } },
  '20% loss each way': { lastsMs: [3000, 8000], link: { loss_out: 0.2, loss_in: 0.2 } },
  '200 to 500 ms each way, reordered': { lastsMs: [3000, 8000], link: { delay_ms: 200, jitter_ms: 300 } },
  '1.5 s each way': { lastsMs: [3000, 6000], link: { delay_ms: 1500 } },
};

/**
 * Each host suffers one fault at a time, and every kind before any kind again. The faults of different hosts overlap.
 * @param {Chance} chance
 * @param {string[]} boards
 * @param {number} lengthMs
 * @returns {Schedule}
 */
export function scheduleFaults(chance, boards, lengthMs) {
  const everyKind = Object.keys(KINDS);
  const schedule = new Map();
  for (const board of boards) schedule.set(board, drawFaults(chance, everyKind, 20_000, lengthMs));
  // These two stop the whole home. A cut of the broker is the same as one of every host.
  schedule.set(HUB, drawFaults(chance, [KILL, KILL, STOP, ...everyKind], 24_000, lengthMs));
  schedule.set(BROKER, drawFaults(chance, [KILL, KILL, STOP], 50_000, lengthMs));
  return schedule;
}

/**
 * @param {Chance} chance
 * @param {string[]} kinds
 * @param {number} longestPauseMs
 * @param {number} lengthMs
 */
function drawFaults(chance, kinds, longestPauseMs, lengthMs) {
  /** @type {Fault[]} */
  const faults = [];
  /** @type {string[]} */
  const deck = [];
  for (let elapsedMs = 0; elapsedMs < lengthMs; ) {
    if (deck.length === 0) deck.push(...kinds);
    const [kind] = deck.splice(deck.indexOf(chance.oneOf(deck)), 1);
    const fault = { kind, afterMs: chance.between(0, longestPauseMs), lastsMs: chance.between(...KINDS[kind].lastsMs) };
    faults.push(fault);
    elapsedMs += fault.afterMs + fault.lastsMs;
  }
  return faults;
}

/**
 * @param {Schedule} schedule
 * @param {Home} home
 * @param {Wire} [wire]  only faults of a link need it
 */
export async function play(schedule, home, wire) {
  /** @param {string} host */
  async function playOn(host) {
    for (const { kind, afterMs, lastsMs } of schedule.get(host) ?? []) {
      await sleep(afterMs);
      const heal = await strike(host, kind, home, wire);
      await sleep(lastsMs);
      await heal();
    }
  }
  await Promise.all([...schedule.keys()].map(playOn));
}

/**
 * @param {string} host
 * @param {string} kind
 * @param {Home} home
 * @param {Wire} [wire]
 * @returns {Promise<() => unknown>}  what ends the fault
 */
export async function strike(host, kind, home, wire) {
  if (kind === KILL) {
    await home.kill(host);
    return () => home.start(host);
  }
  if (kind === STOP) {
    home.signal(host, 'SIGSTOP');
    return () => home.signal(host, 'SIGCONT');
  }
  if (!wire) throw new Error(`"${kind}" needs the wire`);
  wire.impair(host, KINDS[kind].link);
  return () => wire.impair(host, {});
}
