// What commands cost a board: platform calls, N-API crossings, and time on the ArkTS thread.
import { createHook, executionAsyncResource } from 'node:async_hooks';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startHome } from '../../tests/host/home.mjs';
import { loadNative } from '../../tests/host/load.mjs';
import { homeOf, printTable, quantile, rateOf } from './figures.mjs';
import { startPollingBridge } from './polling-bridge.mjs';
import { scratchFile } from './process.mjs';

/** @import { Network } from '../../tests/host/kit/network.mjs' */

const WORK = [
  { title: 'One at a time, 20 ms one way', devices: 1, boards: 1, oneWayMs: 20, lanes: 1, calls: 100, sceneSize: 1 },
  { title: 'Scenes of 5 on 2 boards, 50 ms', devices: 5, boards: 2, oneWayMs: 50, lanes: 1, calls: 30, sceneSize: 5 },
  { title: 'Scenes of 200 on 25 boards, 50 ms', devices: 200, boards: 25, oneWayMs: 50, lanes: 1, calls: 30, sceneSize: 200 },
  { title: '64 in flight on 4 boards, no delay', devices: 64, boards: 4, oneWayMs: 0, lanes: 64, calls: 20_000, sceneSize: 1 },
];
const KINDS = [['put', 'putBatch'], ['get', 'getEntries'], ['sync']];
const IDLE_MS = 60_000;

let crossings = 0;

/** Counts each call into the native bridge, and each callback out of it. */
function countCrossings() {
  /** @param {unknown} item */
  const counted = (item) => (typeof item === 'function' ? (/** @type {unknown[]} */ ...args) => (crossings++, item(...args)) : item);
  const native = loadNative();
  native.NativeBridge = new Proxy(native.NativeBridge, {
    construct: (Bridge, args) => new Proxy(new Bridge(...args.map(counted)), { get: (bridge, name) => counted(bridge[name].bind(bridge)) }),
  });
}

/** How long this thread has been ready to run without a core, in all. */
const msWithoutCore = () => Number(fs.readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')[1]) / 1e6;

/**
 * How long the thread was held by a callback, with the promises that it set off: at p99.9, at most, and how much of
 * the longest went to the garbage collector and to waiting for a core.
 * @param {() => Promise<unknown>} work
 */
async function holdsDuring(work) {
  /** @type {number[]} */
  const holds = [];
  let longest = { began: 0, ended: 0, waited: 0 };
  let [began, ended, waitedBefore] = [0, 0, 0];
  /** @type {Array<{ startTime: number, duration: number }>} */
  const collections = [];
  const collector = new PerformanceObserver((list) => collections.push(...list.getEntries()));
  collector.observe({ type: 'gc' });
  const hook = createHook({
    before() {
      if (executionAsyncResource() instanceof Promise) return;
      const waited = msWithoutCore();
      if (began > 0) holds.push(ended - began);
      if (ended - began > longest.ended - longest.began) longest = { began, ended, waited: waited - waitedBefore };
      waitedBefore = waited;
      began = ended = performance.now();
    },
    after: () => void (ended = performance.now()),
  }).enable();
  await work();
  hook.disable();
  // The observer is told a little later.
  await sleep(20);
  collector.disconnect();
  const within = collections.filter(({ startTime }) => startTime >= longest.began && startTime < longest.ended);
  return [quantile(holds, 0.999), longest.ended - longest.began, within.reduce((sum, { duration }) => sum + duration, 0), longest.waited];
}

/**
 * @param {Network} network
 * @param {() => Promise<unknown>} work
 */
async function callsDuring({ boards }, work) {
  boards.forEach((board) => board.calls.resetCounts());
  crossings = 0;
  await work();
  return [...KINDS.map((names) => boards.flatMap((board) => names.map((name) => board.calls.count(name))).reduce((a, b) => a + b)), crossings];
}

export async function platform() {
  countCrossings();
  /** @type {Array<Array<string | number>>} */
  const rows = [['For each command, all boards together', '`put`', '`get`', '`sync`', 'N-API crossings', 'Hold, p99.9 (ms)', 'Longest hold (ms)', 'Of that, collector', 'Without a core']];
  for (const { title, devices, boards, oneWayMs, lanes, calls, sceneSize } of WORK) {
    const home = await startHome({ home: scratchFile(homeOf(devices, boards, sceneSize)), network: { latency_ms: oneWayMs } });
    const work = () => rateOf(lanes, calls, async (lane) => {
      const result = await (sceneSize > 1 ? home.hub.handleMCPCall('activate_scene', { scene_name: 'all' }) : home.hub.handleMCPCall('control_device', { device_id: `light_${lane}`, action: 'toggle' }));
      if (!result.success) throw new Error(result.error);
    });
    await work();
    const [counts, holds] = [await callsDuring(home.network, work), await holdsDuring(work)];
    rows.push([title, ...counts.map((count) => count / calls / sceneSize), ...holds]);
    await home.close();
  }
  const baseline = await startPollingBridge(1, 20);
  rows.push(['Polling baseline, 20 ms one way', ...(await callsDuring(baseline.network, () => baseline.play(20))).slice(0, 3).map((count) => count / 20), '', '', '', '', '']);
  baseline.network.close();
  printTable('Platform calls', rows);
}

export async function idle() {
  const home = await startHome({ home: scratchFile(homeOf(64, 4)) });
  await sleep(5000);
  await callsDuring(home.network, () => sleep(IDLE_MS));
  const rows = home.network.boards.map(({ name, calls }) => [name, ...KINDS.map((names) => names.reduce((sum, call) => sum + calls.count(call), 0))]);
  await home.close();
  printTable('Idle', [[`In ${IDLE_MS / 1000} s`, '`put`', '`get`', '`sync`'], ...rows]);
}
