// 500 clients at once over HTTP, one of which never reads its stream.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import readline from 'node:readline';
import { homeOf, printTable } from './figures.mjs';
import { HttpClient } from './http-client.mjs';
import { COMMAND, memoryOf, scratchFile, scratchPath } from './process.mjs';

const CLIENTS = 500;
const CALLS_EACH = 20;
const WAVES = 10;
const MOST_IDLE_KIB = 64;

/** @param {string[]} flags */
export async function listen(flags, command = [COMMAND, 'serve'], rateLimit = 0) {
  const dataDir = scratchPath();
  const token = execFileSync(COMMAND, ['token', 'create', 'bench', '--role', 'operator', '--data-dir', dataDir], { encoding: 'utf8' }).trim();
  const child = spawn(command[0], [...command.slice(1), '--http', '0', '--rate-limit', `${rateLimit}`, '--data-dir', dataDir, ...flags]);
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    let lastLine = '';
    readline.createInterface(child.stderr).on('line', (line) => {
      lastLine = line;
      /listening on (\S+)/.exec(line)?.slice(1).forEach(resolve);
    });
    child.on('close', () => reject(new Error(`the hub did not listen: ${lastLine}`)));
  });
  return { url, token, dataDir, pid: child.pid, stop: () => (child.kill(), once(child, 'close')) };
}

/** What each of many clients costs once it has shaken hands, commanded and opened its stream, in KiB. */
async function idleCost() {
  const hub = await listen(['--home', scratchFile(homeOf(CLIENTS, 4))]);
  /** @type {HttpClient[]} */
  const clients = [];
  /** @param {number} count */
  const join = async (count) => {
    for (let n = 0; n < count; n++) {
      const client = await HttpClient.open(hub);
      (await client.openStream()).resume();
      await client.toggle(`light_${n}`);
      clients.push(client);
    }
    return memoryOf(hub.pid, 'VmRSS');
  };
  // The first ones page the program in.
  const before = await join(20);
  const after = await join(CLIENTS);
  clients.forEach((client) => client.vanish());
  await hub.stop();
  return ((after - before) * 1024) / CLIENTS;
}

export async function crowd() {
  const idleKiB = await idleCost();
  if (idleKiB > MOST_IDLE_KIB) process.exitCode = 1;
  printTable('An idle client with an open stream and a second connection', [['Memory (KiB)', 'Target (KiB)'], [idleKiB, MOST_IDLE_KIB]]);

  const hub = await listen(['--home', scratchFile(homeOf(CLIENTS, 4))]);
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => HttpClient.open(hub)));
  const [deaf, ...others] = clients;
  for (let n = 0; n < CLIENTS; n++) await deaf.request('resources/subscribe', { uri: `harmony://device/light_${n}` });
  (await deaf.openStream()).pause();
  for (const client of others) (await client.openStream()).resume();

  /** @type {Array<Array<string | number>>} */
  const rows = [['Calls so far', 'Not confirmed', 'Calls a second', 'Memory (MiB)']];
  for (let wave = 1; wave <= WAVES; wave++) {
    const began = performance.now();
    let lost = 0;
    await Promise.all(clients.map(async (client, n) => {
      for (let call = 0; call < CALLS_EACH; call++) {
        if ((await client.toggle(`light_${n}`)).outcome !== 'confirmed') lost++;
      }
    }));
    const calls = CLIENTS * CALLS_EACH;
    rows.push([wave * calls, lost, (calls * 1000) / (performance.now() - began), memoryOf(hub.pid, 'VmRSS')]);
    if (lost > 0) process.exitCode = 1;
  }
  clients.forEach((client) => client.vanish());
  await hub.stop();
  printTable(`${CLIENTS} clients at once`, rows);
}
