// A small home, and a hub as someone who keeps routines meets it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { startHome } from '../host/home.mjs';
import { withFalseClock } from './faketime.mjs';
import { rpc, send, session } from './http.mjs';
import { COMMAND, HUBS, partOf, readLines, scratch, scratchFile, startHub, until } from './hubs.mjs';

export const SERVE = HUBS['harmony-mcp serve'];
export const NOTIFICATIONS = 'harmony://notifications';
/** These tests mostly wait, so several run at once. */
export const TOGETHER = { concurrency: 4 };
const MARK = '(time has passed)';

export const DEVICES = [
  { id: 'hall', name: 'Hall lamp', kind: 'light', room: 'Hall' },
  { id: 'porch', name: 'Porch lamp', kind: 'light', room: 'Hall' },
  { id: 'kid', name: 'Night light', kind: 'light', room: 'Nursery' },
  { id: 'fan', name: 'Ceiling fan', kind: 'fan', room: 'Nursery' },
  { id: 'ac', name: '客厅空调', kind: 'ac', room: '客厅' },
  { id: 'door', name: 'Front door', kind: 'lock', room: 'Hall' },
  { id: 'valve', name: 'Garden valve', kind: 'valve', room: 'Yard', approval: false },
  { id: 'climate', kind: 'sensor', room: 'Hall', state: { temperature: 21, occupancy: false } },
  { id: 'bell', kind: 'button', room: 'Hall' },
];

export const homeFile = ({ devices = DEVICES, ...rest } = {}) => scratchFile('home.json5', { time_zone: 'Asia/Shanghai', boards: [{ id: 'main', devices }], ...rest });

export const act = (id, action, value) => ({ device_id: id, action, ...(value !== undefined && { value }) });
export const wait = (seconds) => ({ wait_seconds: seconds });
export const is = (id, status) => ({ device_id: id, property: 'status', equals: status });
export const assertHas = (actual, expected) => assert.deepEqual(partOf(actual, expected), expected, `${JSON.stringify(expected)} is not part of ${JSON.stringify(actual)}`);

/** Adds the words for routines to a client, which has `call` and `read`. */
function withRoutines(client) {
  async function must(tool, args) {
    const result = await client.call(tool, args);
    assert.equal(result.success, true, `${tool}: ${JSON.stringify(result)}`);
    return result;
  }
  async function routines() {
    const all = [];
    let cursor;
    do {
      const page = await must('get_routines', { cursor });
      all.push(...page.routines);
      cursor = page.next_cursor;
    } while (cursor);
    return all;
  }
  const save = (routine) => must('save_routine', routine);
  const entry = async (name) => (await routines()).find((it) => it.name === name || it.routine_id === name);
  /** Oldest first. */
  const notifications = async () => JSON.parse(await client.read(NOTIFICATIONS)).notifications.filter(({ text }) => text !== MARK).reverse();
  async function lastRun(name, fits = () => true) {
    let found;
    const hasEnded = async () => (found = await entry(name))?.last_run && !found.under_way && fits(found.last_run);
    await until(hasEnded).catch((cause) => assert.fail(`${name} did not end as expected: ${JSON.stringify(found)}, ${cause.message}`));
    return found.last_run;
  }
  return Object.assign(client, {
    must, routines, save, entry, notifications, lastRun,
    names: async () => (await routines()).map(({ name }) => name).sort(),
    control: (...command) => must('control_device', act(...command)),
    said: async () => (await notifications()).filter(({ type }) => type === 'message').map(({ text }) => text),
    reports: async () => (await notifications()).filter(({ type }) => type === 'report'),
    notified: (part) => until(async () => (await notifications()).find((it) => Object.keys(part).every((key) => it[key] === part[key])), `a notification with ${JSON.stringify(part)}`),
    /** Waits for a timer that must fire, so that whatever was due before it has had its turn. */
    async pass(seconds = 0.2) {
      const { routine_id: routine } = await save({ after_seconds: seconds, notify: MARK });
      assert.equal((await lastRun(routine)).result, 'ran');
      await must('delete_routine', { routine });
    },
  });
}

const inWords = (lines) => lines.map(({ device_id: id, action, value }) => [id, action, value].filter((word) => word !== null).join(' '));
export const doneBy = (hub) => inWords(hub.ran());

/** A hub on stdio. `again` starts another on its folder. */
export function routineHub(t, { command = SERVE, home = homeFile(), dataDir = scratch(), flags = [], env } = {}) {
  const hub = startHub(t, command, ['--home', home, ...(dataDir ? ['--data-dir', dataDir] : []), ...flags], { env });
  return withRoutines(Object.assign(hub, {
    home, dataDir,
    read: async (uri) => (await hub.request('resources/read', { uri })).result.contents[0].text,
    done: () => doneBy(hub),
    kill: () => (hub.child.kill('SIGKILL'), hub.exited),
    again: (changes) => routineHub(t, { command, home, dataDir, flags, env, ...changes }),
  }));
}

export async function httpClient(url, token) {
  const own = await session(url, { token });
  const read = async (uri) => (await send(url, { ...own, body: rpc('resources/read', { uri }) })).messages[0].result.contents[0].text;
  return withRoutines({ ...own, read });
}

export function oneShot({ home, dataDir }, tool, args = {}, flags = []) {
  const folder = dataDir ? ['--data-dir', dataDir] : [];
  return JSON.parse(spawnSync(COMMAND, ['call', '--home', home, ...folder, ...flags, tool, JSON.stringify(args)], { encoding: 'utf8' }).stdout);
}

/** ArkTS boards: the small home on `main`, and on `own` an app whose devices the test plays. */
export async function appHome(t, { network, file, ...options } = {}) {
  const traceFile = scratchFile('trace.jsonl', '');
  const boards = [{ id: 'main', devices: DEVICES }, { id: 'own', devices: [{ id: 'spare', kind: 'switch' }] }];
  const home = await startHome({ home: homeFile({ boards, ...file }), network, traceFile, timeoutMs: 20_000, hubOptions: { dataDir: scratch() }, ...options });
  t.after(() => home.close());
  const node = () => home.station('own').bridge;
  const status = (id) => home.hub.handleMCPCall('query_device_status', { device_id: id });
  const shows = (id, state) => until(async () => {
    const found = await status(id);
    return found.online && found.device_id === id && Object.keys(state).every((key) => found[key] === state[key]);
  }, `${id} to show ${JSON.stringify(state)}`);
  return withRoutines({
    home, node, status, shows,
    call: (tool, args) => home.hub.handleMCPCall(tool, args),
    read: (uri) => home.hub.readResource(uri),
    done: () => inWords(readLines(traceFile)),
    register: (device) => node().registerDevice(device, async () => {}).then(() => shows(device.id, device.state ?? {})),
    report: (id, state) => node().reportState(id, state).then(() => shows(id, state)),
  });
}

/** A time of day that ticks, and that `set` makes jump for each process with its `env`. Uptime stays true. */
export function fakeClock(time) {
  const file = scratchFile('clock', '');
  function set(to) {
    const ahead = Math.ceil((Date.parse(to) - Date.now()) / 1000);
    fs.writeFileSync(`${file}.new`, `${ahead < 0 ? '' : '+'}${ahead}\n`);
    fs.renameSync(`${file}.new`, file);
  }
  set(time);
  return { set, env: withFalseClock({ FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: '1' }) };
}
