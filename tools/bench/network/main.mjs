// Prints the tables of docs/network-evidence.md. scripts/bench runs it in a network namespace of its own.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { printTable } from '../figures.mjs';
import { Chance } from './chance.mjs';
import { compareWithBare } from './cost.mjs';
import { KINDS, play, scheduleFaults } from './faults.mjs';
import { BROKER, HUB, Home } from './home.mjs';
import { commandDuring } from './traffic.mjs';
import { BROKER_ADDRESS, Wire } from './wire.mjs';

/** @import { Schedule } from './faults.mjs' */

const { HARMONY_MCP_COMMAND = 'harmony-mcp', HARMONY_PROOF = 'harmony-proof', HARMONY_WIRE = 'harmony-wire', BARE_MQTT = 'bare-mqtt' } = process.env;
const SEED = Number(process.env.NETWORK_SEED ?? 1);
const SECONDS = Number(process.env.NETWORK_SECONDS ?? 300);
const BOARDS = Array.from({ length: 8 }, (_, n) => `node${n + 1}`);
const COMMANDS_PER_SECOND = 500;
const TIMEOUT_MS = 2000;
/** The hub's own measure of a stall. */
const ALLOWANCE_MS = 1000;
const USUAL_LINK = { delay_ms: 5, jitter_ms: 1, loss_out: 0.005, loss_in: 0.005 };
const TIMED_DELAYS_MS = [0, 1, 2, USUAL_LINK.delay_ms];
/** Long enough for a command that is still on its way to show in a trace. */
const AFTERMATH_MS = 5000;

/** @param {number} count */
const whole = (count) => count.toLocaleString('en');

/** @param {Schedule} schedule */
function faultRows(schedule) {
  const rows = [['Fault', 'Seconds', 'Nodes', 'Hub', 'Broker']];
  for (const [kind, { lastsMs }] of Object.entries(KINDS)) {
    const row = [kind, `${lastsMs[0] / 1000} to ${lastsMs[1] / 1000}`];
    for (const hosts of [BOARDS, [HUB], [BROKER]]) {
      const faults = hosts.flatMap((host) => schedule.get(host) ?? []);
      row.push(whole(faults.filter((fault) => fault.kind === kind).length));
    }
    rows.push(row);
  }
  return rows;
}

/**
 * @param {Home} home
 * @param {Wire} wire
 */
async function suffer(home, wire) {
  await wire.setUsual(USUAL_LINK);
  const before = await home.broker.census();
  const chance = new Chance(SEED);
  const schedule = scheduleFaults(chance, BOARDS, SECONDS * 1000);
  await commandDuring(home, chance, COMMANDS_PER_SECOND, play(schedule, home, wire));
  const healedAt = performance.now();
  printTable(`Faults of seed ${SEED}`, faultRows(schedule));
  await home.untilEveryDeviceConfirms();
  console.log(`Every device had confirmed a command ${((performance.now() - healedAt) / 1000).toFixed(1)} s after the last fault.`);
  console.log(`The wire carried ${whole(wire.packets.carried)} packets and dropped ${whole(wire.packets.dropped)}.\n`);

  await home.untilAllAreAnswered();
  await sleep(AFTERMATH_MS);
  const after = await home.broker.census();
  const rows = Object.keys(before).map((title) => [title, whole(before[title]), whole(after[title])]);
  printTable('The broker', [['It holds', 'Before the faults', 'At the end'], ...rows]);
}

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'harmony-network-'));
console.error(`The evidence is in ${folder}, and stays there unless the run is sound.`);
const wire = new Wire(HARMONY_WIRE, [HUB, ...BOARDS], SEED);
await wire.open();
const home = new Home({
  folder,
  command: HARMONY_MCP_COMMAND,
  brokerHost: BROKER_ADDRESS,
  brokerPort: 1883,
  timeoutMs: TIMEOUT_MS,
  nodes: Object.fromEntries(BOARDS.map((board) => [board, [HARMONY_MCP_COMMAND, 'node']])),
  placed: (host, command) => wire.placed(host, command),
});
try {
  await home.open();
  printTable('One command against bare MQTT', await compareWithBare(home, wire, BARE_MQTT, TIMED_DELAYS_MS));
  await suffer(home, wire);
} finally {
  await home.close();
  await wire.close();
  // A run that broke off is judged too, since its log may say why.
  const { isSound, report } = home.judge(HARMONY_PROOF, ALLOWANCE_MS);
  console.log(`## Commands\n\n${report}`);
  if (!isSound) process.exitCode = 1;
}
if (!process.exitCode) fs.rmSync(folder, { recursive: true });
