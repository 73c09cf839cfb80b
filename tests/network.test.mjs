// A short run of scripts/bench network, on loopback and so without faults of the links.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Chance } from '../tools/bench/network/chance.mjs';
import { KILL, STOP, strike } from '../tools/bench/network/faults.mjs';
import { BROKER, HUB, Home, dialsOf } from '../tools/bench/network/home.mjs';
import { commandDuring } from '../tools/bench/network/traffic.mjs';
import { COMMAND, ROOT, readLines, scratch, until } from './support/hubs.mjs';
import { freePort } from './support/zigbee.mjs';

const PROOF = path.join(path.dirname(COMMAND), 'harmony-proof');
const NODES = {
  porch: [COMMAND, 'node'],
  garage: [COMMAND, 'node'],
  arkts: [process.execPath, path.join(ROOT, 'tests/host/node.mjs')],
};
const FAULTS = [['porch', KILL], ['garage', STOP], ['arkts', STOP], [BROKER, KILL], ['arkts', KILL], [BROKER, STOP], [HUB, KILL]];
/** So long that only the order of events is judged, and a loaded machine fails nothing. */
const ALLOWANCE_MS = 600_000;

test('separate processes keep the guarantees through kills, stops and a restart of the broker', async (t) => {
  const folder = scratch();
  const home = new Home({ folder, command: COMMAND, brokerHost: '127.0.0.1', brokerPort: await freePort(), timeoutMs: 1000, nodes: NODES });
  t.after(() => home.close());
  await home.open();

  async function sufferInTurn() {
    for (const [host, kind] of FAULTS) {
      await sleep(200);
      const heal = await strike(host, kind, home);
      if (host !== HUB) await untilACommandFails(host);
      await heal();
      await home.untilEveryDeviceConfirms();
    }
  }

  /** Shows that the fault bites, and makes a stop outlast a deadline however slow the machine is. */
  async function untilACommandFails(host) {
    const [device] = host === BROKER ? home.devices : dialsOf(host);
    await until(async () => (await home.hub.command(device)).outcome !== 'confirmed', `a command that needs ${host} to fail`);
  }

  await commandDuring(home, new Chance(1), 50, sufferInTurn());
  await home.untilAllAreAnswered();
  await home.close();
  const verdict = home.judge(PROOF, ALLOWANCE_MS);
  assert.ok(verdict.isSound, verdict.report);

  // The same evidence fails once it has one deed too many.
  const trace = path.join(folder, 'arkts.jsonl');
  fs.appendFileSync(trace, `${JSON.stringify(readLines(trace).at(-1))}\n`);
  const forged = home.judge(PROOF, ALLOWANCE_MS);
  assert.equal(forged.isSound, false);
  assert.match(forged.report, /Ran twice \| 1 /);
});
