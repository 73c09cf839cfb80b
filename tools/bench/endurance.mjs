// Both hubs for 20 minutes under mixed load and faults, with routines, history, the real gateways, and clients that come, leave and vanish.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { mersenne } from 'pure-rand/generator/mersenne';
import { startHomeAssistant } from '../../tests/home-assistant/peer.mjs';
import { listen } from './crowd.mjs';
import { homeOf, median, printTable } from './figures.mjs';
import { HttpClient } from './http-client.mjs';
import { HUBS, memoryOf, scratchFile, statusOf } from './process.mjs';

const MINUTES = 20;
const MINUTES_A_ROW = 4;
const CLIENTS = 8;
// At a fixed pace, or memory would follow how busy the machine is.
const VISIT_EVERY_MS = 8000;
const [DEVICES, BOARDS] = [48, 6];
const FAULT_EVERY_MS = 5000;
/** It has no types, so the type checker is not led to it. */
const ZIGBEE_NETWORK = '../../tests/zigbee/network.mjs';
const GATEWAY_LAMPS = ['zigbee_lamp', 'light.lamp'];
const FAULTS = ['cut', 'mute', 'leave', 'reboot', 'replay', 'rotate', 'corrupt', 'jam', 'restart_service', 'reinstall'];

const random = mersenne(1);
/** @param {number} count */
const below = (count) => uniformInt(random, 0, count - 1);

function networkFile() {
  const events = Array.from({ length: (MINUTES * 60_000) / FAULT_EVERY_MS }, (_, n) => {
    const [at, board] = [n * FAULT_EVERY_MS, `board_${below(BOARDS)}`];
    return [{ at_ms: at, board, do: FAULTS[n % FAULTS.length] }, { at_ms: at + 3000, board, do: 'heal' }];
  });
  return scratchFile({ latency_ms: 10, jitter_ms: 5, loss: 0.05, duplicate: 0.05, events: events.flat() });
}

/** @type {(hub: { url: string, token: string }, tally: { calls: number, confirmed: number }) => Promise<void>} */
async function visit(hub, tally) {
  const client = await HttpClient.open(hub);
  await client.request('resources/subscribe', { uri: 'harmony://devices/status' });
  (await client.openStream()).resume();
  for (let left = 20 + below(80); left > 0; left--) {
    const device = left % 10 === 3 ? GATEWAY_LAMPS[below(2)] : `light_${below(DEVICES)}`;
    if (left % 50 === 0) await client.request('tools/call', { name: 'get_history', arguments: { device_id: device } });
    if (left % 80 === 0) await client.request('tools/call', { name: 'save_routine', arguments: { name: `timer ${below(20)}`, after_seconds: 2, actions: [{ device_id: device, action: 'toggle' }] } });
    if (left % 20 === 0) await client.request('tools/call', { name: 'activate_scene', arguments: { scene_name: 'all' } });
    if (left % 5 === 0) await client.request('tools/call', { name: 'get_all_devices' });
    const { success } = await client.toggle(device);
    tally.calls++;
    tally.confirmed += Number(success);
  }
  if (below(4) === 0) client.vanish();
  else await client.leave();
}

/** @param {{ after: (cleanUp: () => unknown) => unknown }} run */
async function homeWithGateways(run) {
  const { startNetwork } = await import(ZIGBEE_NETWORK);
  const { modelNamed } = await import(ZIGBEE_NETWORK.replace('network', 'catalogue'));
  const { broker } = await startNetwork(run, { zigbee_lamp: { model: modelNamed('LED1545G12') } });
  const { url, token } = await startHomeAssistant(run, { entities: [{ domain: 'light', id: 'lamp', name: 'Lamp' }] });
  const { boards, scenes } = homeOf(DEVICES, BOARDS, 12);
  const gateways = [{ id: 'zigbee', zigbee2mqtt: { broker: broker.url } }, { id: 'ha', home_assistant: { url, token, entities: 'all' } }];
  const routines = [0, 1, 2, 3].map((n) => ({
    name: `follow ${n}`, when: { device_id: `light_${20 + n}`, property: 'status', equals: 'on' },
    actions: [{ device_id: `light_${30 + n}`, action: 'on' }, { wait_seconds: 5 }, { device_id: `light_${30 + n}`, action: 'off' }],
  }));
  return scratchFile({ boards: [...boards, ...gateways], scenes, routines });
}

/** @type {(name: string, command: string[], home: string) => Promise<Array<Array<string | number>>>} */
async function endure(name, command, home) {
  const hub = await listen(['--home', home, '--network', networkFile()], command);
  const tally = { calls: 0, confirmed: 0 };
  /** @type {Array<Array<string | number>>} */
  const rows = [];
  let isOver = false;
  const clients = Promise.all(Array.from({ length: CLIENTS }, async () => {
    while (!isOver) await Promise.all([visit(hub, tally), sleep(VISIT_EVERY_MS)]);
  }));
  for (let minute = MINUTES_A_ROW; minute <= MINUTES; minute += MINUTES_A_ROW) {
    /** @type {number[][]} */
    const samples = [];
    while (samples.length < MINUTES_A_ROW * 60) {
      await sleep(1000);
      samples.push([memoryOf(hub.pid, 'VmRSS'), statusOf(hub.pid, 'Threads'), fs.readdirSync(`/proc/${hub.pid}/fd`).length]);
    }
    rows.push([name, minute, tally.calls, tally.confirmed, ...samples[0].map((_, column) => median(samples.map((sample) => sample[column])))]);
  }
  isOver = true;
  await clients;
  await hub.stop();
  return rows;
}

export async function endurance() {
  /** @type {Array<() => unknown>} */
  const cleanUps = [];
  const run = { after: (/** @type {() => unknown} */ cleanUp) => cleanUps.push(cleanUp) };
  const rows = await Promise.all(Object.entries(HUBS).map(async ([name, command]) => endure(name, command, await homeWithGateways(run))));
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
  printTable('Endurance', [['Hub', 'Minute', 'Commands', 'Confirmed', 'Memory (MiB)', 'Threads', 'Descriptors'], ...rows.flat()]);
}
