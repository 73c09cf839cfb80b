// What routines and history cost `harmony-mcp serve`, with a data folder.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { homeOf, median, printTable, quantile, rateOf, timeEach } from './figures.mjs';
import { COMMAND, Server, scratchFile, scratchPath } from './process.mjs';

const ROUTINES = 1000;
const DAYS = 29;
const DAY_MS = 86_400_000;
const RECORDED_DEVICES = 100;
const ENTRIES = 1_000_000;
const IN_FLIGHT = 64;
const ROUNDS = 15;

/** @type {(home: object, dataDir?: string) => string[]} */
const serve = (home, dataDir = scratchPath()) => [COMMAND, 'serve', '--home', scratchFile(home), '--data-dir', dataDir];

/** Each routine waits for another value of one dial, so every change is put to all of them, and one fires. */
async function triggers() {
  const dial = { id: 'dial', kind: 'custom', properties: { number: { type: 'number', min: 0, max: ROUTINES } } };
  const server = await Server.start(serve({ boards: [{ id: 'dials', devices: [dial] }, ...homeOf(1, 1).boards] }));
  const toggle = { device_id: 'light_0', action: 'toggle' };
  for (let value = 1; value <= ROUTINES; value++) {
    await server.call('save_routine', { when: { device_id: 'dial', property: 'number', equals: value }, actions: [toggle] });
  }
  await server.request('resources/subscribe', { uri: 'harmony://device/light_0' });
  /** @param {object} command */
  const untilLightChanges = (command) => Promise.all([server.nextNotification(), server.call('control_device', command)]);
  const direct = await timeEach(800, () => untilLightChanges(toggle));
  const triggered = await timeEach(800, (turn) => untilLightChanges({ device_id: 'dial', action: 'set_number', value: turn + 1 }));
  await server.stop();
  printTable('A trigger', [
    ['Until the light has changed (ms)', 'Median', 'p99'],
    ['A command to the light', median(direct), quantile(direct, 0.99)],
    ['A command to the dial, whose routine commands the light', median(triggered), quantile(triggered, 0.99)],
    ['What the trigger and its command add', median(triggered) - median(direct), ''],
  ]);
}

/** The hub itself writes every entry, under a clock that is set to each day in turn. */
async function reading() {
  const home = homeOf(RECORDED_DEVICES, 4, RECORDED_DEVICES);
  const dataDir = scratchPath();
  const library = execFileSync('dpkg', ['-L', 'libfaketime'], { encoding: 'utf8' }).match(/\S+libfaketimeMT\.so\.1/)?.[0];
  const eachDay = Math.ceil(ENTRIES / RECORDED_DEVICES / DAYS);
  const began = Date.now();
  for (let day = DAYS; day > 0; day--) {
    const server = await Server.start(['env', `LD_PRELOAD=${library}`, `FAKETIME=-${day}d`, 'FAKETIME_DONT_FAKE_MONOTONIC=1', ...serve(home, dataDir)]);
    for (let turn = 0; turn < eachDay; turn++) await server.call('activate_scene', { scene_name: 'all', brief: true });
    await server.stop();
  }
  const server = await Server.start(serve(home, dataDir));
  const times = await timeEach(200, async (turn) => {
    const since = began - (1.5 + (turn % (DAYS - 1))) * DAY_MS;
    const span = { device_id: `light_${(turn * 7) % RECORDED_DEVICES}`, since: new Date(since).toISOString(), until: new Date(since + DAY_MS).toISOString() };
    let found = 0;
    let cursor;
    do {
      const page = JSON.parse((await server.request('tools/call', { name: 'get_history', arguments: { ...span, cursor } })).content[0].text);
      found += page.entries.filter((/** @type {{ state?: object }} */ entry) => entry.state).length;
      cursor = page.next_cursor;
    } while (cursor);
    if (found !== eachDay) throw new Error(`a day has ${found} entries, not ${eachDay}`);
  });
  await server.stop();
  const megabytes = fs.statSync(`${dataDir}/history.db`).size / 2 ** 20;
  printTable('Reading history', [
    ['Entries stored', 'File (MiB)', 'Entries of one device in a day', 'All their pages: median (ms)', 'p99 (ms)'],
    [eachDay * DAYS * RECORDED_DEVICES, megabytes, eachDay, median(times), quantile(times, 0.99)],
  ]);
}

async function recording() {
  /** @param {number} days */
  async function measure(days) {
    const server = await Server.start(serve({ ...homeOf(IN_FLIGHT, 4), history: { days } }));
    /** @param {number} lane */
    const toggle = (lane) => server.call('control_device', { device_id: `light_${lane % IN_FLIGHT}`, action: 'toggle' });
    await rateOf(IN_FLIGHT, 8192, toggle);
    const rate = await rateOf(IN_FLIGHT, 20_480, toggle);
    const time = median(await timeEach(2000, toggle));
    await server.stop();
    return [rate, time];
  }
  /** @type {number[][][]} */
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push([await measure(0), await measure(30)]);
  const labels = [`Commands a second, ${IN_FLIGHT} in flight`, 'One command (ms)'];
  const rows = labels.map((label, row) => [
    label,
    median(rounds.map(([off]) => off[row])),
    median(rounds.map(([, on]) => on[row])),
    median(rounds.map(([off, on]) => on[row] / off[row])),
  ]);
  printTable('Recording history', [['', 'History off', 'On', 'Ratio'], ...rows]);
}

export async function time() {
  await triggers();
  await reading();
  await recording();
}
