// One token abuses a hub whose memory is capped, while another commands it.
import { execFileSync, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { ABUSES } from './abuses.mjs';
import { listen } from './crowd.mjs';
import { homeOf, printTable, quantile } from './figures.mjs';
import { HttpClient } from './http-client.mjs';
import { COMMAND, memoryOf, scratchFile } from './process.mjs';

const SIZES = [
  { devices: 1000, boards: 4, capMiB: 192, mostDelayMs: 50, mostGrowthMiB: 64 },
  { devices: 10_000, boards: 32, capMiB: 384, mostDelayMs: 250, mostGrowthMiB: 128 },
];
const PAUSE_MS = 10;
const QUIET_MS = 2000;
const LEAST_MS = 4000;
/** An abuse that is slowed may never end. */
const MOST_MS = 20_000;

/**
 * Commands one device after another until `ended`.
 * @param {HttpClient} client
 * @param {Promise<unknown>} ended
 */
async function keepCommanding(client, ended) {
  const run = { times: /** @type {number[]} */ ([]), lost: 0, isOver: false };
  void ended.then(() => (run.isOver = true));
  while (!run.isOver) {
    const began = performance.now();
    const result = await client.toggle(`light_${run.times.length % 500}`).catch(() => ({}));
    run.times.push(performance.now() - began);
    if (result.outcome !== 'confirmed') run.lost++;
    await setTimeout(PAUSE_MS);
  }
  return { count: run.times.length, lost: run.lost, p99: quantile(run.times, 0.99) };
}

/**
 * Gives a function that says how far the peak has risen above the present, in MiB.
 * @param {number | undefined} pid
 */
function watchGrowth(pid) {
  fs.writeFileSync(`/proc/${pid}/clear_refs`, '5');
  const before = memoryOf(pid, 'VmRSS');
  return () => memoryOf(pid, 'VmHWM') - before;
}

/**
 * @param {string[]} command
 * @param {string} title
 */
async function overHttp(command, title) {
  const { role, rateLimit } = ABUSES[title];
  const hub = await listen([], command, rateLimit);
  const token = execFileSync(COMMAND, ['token', 'create', 'abuser', '--role', role, '--data-dir', hub.dataDir], { encoding: 'utf8' }).trim();
  const client = await HttpClient.open(hub);
  const quiet = await keepCommanding(client, setTimeout(QUIET_MS));
  const growth = watchGrowth(hub.pid);
  const abuser = fork(new URL('abuses.mjs', import.meta.url));
  abuser.on('exit', (code) => {
    if (code) throw new Error(`the abuse failed: ${title}`);
  });
  abuser.send({ title, target: { url: hub.url, token } });
  const done = Promise.all([once(abuser, 'message'), setTimeout(LEAST_MS)]);
  const busy = await keepCommanding(client, Promise.race([done, setTimeout(MOST_MS, null, { ref: false })]));
  const grewMiB = growth();
  abuser.send('tally');
  const [{ served, refused }] = await once(abuser, 'message');
  abuser.kill('SIGKILL');
  client.vanish();
  await hub.stop();
  return { ...busy, served, refused, delayMs: busy.p99 - quiet.p99, quietMs: quiet.p99, grewMiB };
}

/**
 * A hub on stdio has no other caller, so only its memory is measured.
 * @param {string[]} command
 */
async function unreadOnStdio([program, ...args]) {
  const hub = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  hub.stdin.on('error', () => {}).write('{"jsonrpc":"2.0","id":"ready","method":"ping"}\n');
  await once(hub.stdout, 'readable');
  const growth = watchGrowth(hub.pid);
  for (let id = 0; id < 8000; id++) {
    hub.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method: 'resources/read', params: { uri: 'harmony://devices/all' } })}\n`);
  }
  await setTimeout(LEAST_MS);
  const grewMiB = growth();
  hub.kill('SIGKILL');
  return grewMiB;
}

export async function neighbours() {
  const wanted = new RegExp(process.env.ABUSE ?? '');
  for (const { devices, boards, capMiB, mostDelayMs, mostGrowthMiB } of SIZES) {
    const home = homeOf(devices - 1, boards);
    home.boards[0].devices.push({ id: 'door', kind: 'lock', name: '大门', room: '门厅' });
    const command = ['prlimit', `--data=${capMiB << 20}`, COMMAND, 'serve', '--home', scratchFile(home)];
    /** @type {Array<Array<string | number>>} */
    const rows = [['One token does this', 'Served', 'Refused', 'Another’s commands confirmed', 'Quiet p99 (ms)', 'p99 (ms)', 'Growth (MiB)', 'Target']];
    /** @param {boolean} isMet */
    const verdict = (isMet) => {
      if (!isMet) process.exitCode = 1;
      return isMet ? 'Met' : '**Missed**';
    };
    for (const title of Object.keys(ABUSES).filter((title) => wanted.test(title))) {
      const { served, refused, count, lost, quietMs, p99, delayMs, grewMiB } = await overHttp(command, title);
      const isMet = lost === 0 && delayMs <= mostDelayMs && grewMiB <= mostGrowthMiB;
      rows.push([title, `${served}`, `${refused}`, `${count - lost} of ${count}`, quietMs, p99, grewMiB, verdict(isMet)]);
    }
    const title = '8,000 listings on stdio, none of them read';
    if (wanted.test(title)) {
      const grewMiB = await unreadOnStdio(command);
      rows.push([title, '', '', '', '', '', grewMiB, verdict(grewMiB <= mostGrowthMiB)]);
    }
    printTable(`Neighbours, ${devices.toLocaleString('en')} devices: within ${mostDelayMs} ms and ${mostGrowthMiB} MiB`, rows);
  }
}
