// What the tests of history and undo share: hubs, a clock to move, real devices, and ways to read the history.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { startHome } from '../host/home.mjs';
import { withFalseClock } from './faketime.mjs';
import { rpc, send, session, startListening } from './http.mjs';
import { COMMAND, HUBS, scratchFile, startHub, until } from './hubs.mjs';
import { listOfLamps, startBroker, startEcho } from './zigbee.mjs';

export const SERVE = HUBS['harmony-mcp serve'];
/** A loaded machine must not turn a command into `unknown`. */
export const PATIENT_MS = 20_000;

export const FLAT = {
  time_zone: 'Asia/Shanghai',
  zones: [{ name: '楼上', rooms: ['卧室', '书房'] }],
  boards: [{
    id: 'flat',
    devices: [
      { id: 'hall', kind: 'switch', name: '门厅灯', room: '门厅' },
      { id: 'bed', kind: 'switch', name: '床头灯', room: '卧室' },
      { id: 'desk', kind: 'light', name: '台灯', room: '书房' },
      { id: 'dial', kind: 'custom', room: '书房', properties: { n: { type: 'number', min: 0, max: 9999 }, limit: { type: 'number', min: 0, max: 9, setting: true } } },
    ],
  }],
};

const homeFlags = (home, timeoutMs = PATIENT_MS) => ['--home', typeof home === 'string' ? home : scratchFile('home.json5', home), '--timeout-ms', `${timeoutMs}`];
const folderFlags = (dataDir) => (dataDir ? ['--data-dir', dataDir] : []);

/** Gives whatever can `call` a tool the short forms that the tests use. */
export function asUser(call) {
  const status = (id) => call('query_device_status', { device_id: id });
  const control = (id, action, value) => call('control_device', { device_id: id, action, value });
  async function pages(args = {}) {
    const all = [];
    do {
      all.push(await call('get_history', { ...args, cursor: all.at(-1)?.next_cursor }));
      assert.equal(all.at(-1).success, true, all.at(-1).error);
    } while (all.at(-1).next_cursor);
    return all;
  }
  const history = async (args) => (await pages(args)).flatMap((page) => page.entries);
  return {
    call, status, control, pages, history,
    undo: (args = {}) => call('undo', args),
    /** A command that must be confirmed. */
    async must(...command) {
      const result = await control(...command);
      assert.equal(result.outcome, 'confirmed', JSON.stringify(result));
      return result;
    },
    shows: (id, fields) => until(async () => {
      const shown = await status(id);
      return Object.entries(fields).every(([field, value]) => shown[field] === value) && shown;
    }, `${id} to show ${JSON.stringify(fields)}`),
    /** The whole history, once it has so many changes and events. A change may be heard after its command's answer. */
    historyOf: (count, args) => until(async () => {
      const entries = await history(args);
      return withoutGaps(entries).length >= count && entries;
    }, `${count} entries`),
  };
}

export async function startOnStdio(t, { command = SERVE, home = FLAT, dataDir, clock, timeoutMs } = {}) {
  const hub = startHub(t, command, [...homeFlags(home, timeoutMs), ...folderFlags(dataDir)], { env: clock?.env });
  await hub.initialize();
  return Object.assign(hub, asUser(hub.call.bind(hub)), { kill: () => (hub.child.kill('SIGKILL'), hub.exited) });
}

/** `user(name, role, ...limits)` makes a token and opens a session with it. */
export async function startWithTokens(t, command = SERVE, home = FLAT) {
  const hub = await startListening(t, command, [...homeFlags(home), '--rate-limit', '0']);
  async function user(...options) {
    const inSession = await session(hub.url, { token: hub.token(...options) });
    let lastId = 1;
    return asUser(async (name, args) => {
      const { messages } = await send(hub.url, { ...inSession, body: rpc('tools/call', { name, arguments: args }, ++lastId) });
      return JSON.parse(messages[0].result.content[0].text);
    });
  }
  return Object.assign(hub, { user });
}

/** Each call is a `harmony-mcp call` of its own. */
export function oneShots({ home = FLAT, dataDir, clock }) {
  const flags = [...homeFlags(home), ...folderFlags(dataDir)];
  return asUser((name, args) => new Promise((resolve, reject) => {
    execFile(COMMAND, ['call', name, JSON.stringify(args), ...flags], { env: clock?.env }, (error, stdout) => (stdout ? resolve(JSON.parse(stdout)) : reject(error)));
  }));
}

/** An ArkTS hub, and a node whose app has devices of its own. */
export async function startBoards(t, { timeoutMs = PATIENT_MS, ...options } = {}) {
  const home = await startHome({ timeoutMs, ...options });
  t.after(() => home.close());
  const user = asUser((name, args) => home.hub.handleMCPCall(name, args));
  const node = () => home.station('bedroom').bridge;
  async function register(device, handler = async () => {}) {
    await node().registerDevice(device, handler);
    await user.shows(device.id, { online: true, device_id: device.id, ...device.state });
  }
  return { ...user, home, node, register };
}

/** A wall clock for other processes, which runs on from wherever it is `set`. Their uptime is left alone. */
export function fakeClock(time) {
  const file = scratchFile('clock', '');
  let seconds;
  function set(to) {
    seconds = Math.ceil((new Date(to) - Date.now()) / 1000);
    fs.writeFileSync(`${file}.new`, `${seconds < 0 ? '' : '+'}${seconds}\n`);
    fs.renameSync(`${file}.new`, file);
  }
  set(time);
  const env = withFalseClock({ FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: '1' });
  return { env, set, now: () => Date.now() + seconds * 1000 };
}

/** A broker with a lamp that obeys, a thermometer and a bell. Unlike virtual devices, they outlive a hub. */
export async function startGateway(t) {
  const broker = await startBroker(t);
  const echo = await startEcho(t, broker, { lists: false });
  const listed = (name, expose) => ({ friendly_name: name, supported: true, definition: { exposes: [{ ...expose, property: expose.name, access: 1 }] } });
  const others = [listed('weather', { type: 'numeric', name: 'temperature', unit: '°C' }), listed('bell', { type: 'enum', name: 'action', values: ['single', 'double'] })];
  await echo.publish('bridge/devices', [...listOfLamps('desk_lamp'), ...others], true);
  const home = { ...FLAT, boards: [...FLAT.boards, { id: 'zigbee', zigbee2mqtt: { broker: broker.url } }] };
  /** Repeats a reading until the hub shows it, since the hub may not have subscribed yet. */
  const report = (hub, temperature) => until(async () => {
    await echo.publish('weather', { temperature, linkquality: 99 });
    return (await hub.status('weather')).temperature === temperature;
  }, 'the reading');
  return { broker, echo, home, report };
}

export const withoutGaps = (entries) => entries.filter((entry) => !entry.gap);
export const gapsIn = (entries, cause) => entries.filter((entry) => entry.gap?.cause === cause);
export const ms = (time) => Date.parse(time);

/** The dial's positions, oldest first. */
export const turnsIn = (entries) => entries.flatMap((entry) => entry.state?.n ?? []).reverse();

/** Each entry in a few words, oldest first. */
export const story = (entries) => entries.toReversed().map(({ device_id, state, event, gap }) =>
  [device_id, gap ? `(${gap.cause})` : event ?? state.status ?? Object.values(state).join()].filter((word) => word !== undefined).join(' '));

export function assertBetween(value, least, most) {
  assert.ok(value >= least && value <= most, `${value} is not from ${least} to ${most}`);
}

/** The flat with `count` signs, which make a large history. They share its board, so a later turn of the dial is heard after them. */
export function signs(count, history) {
  const devices = Array.from({ length: count }, (_, index) => ({ id: `sign${index}`, kind: 'custom', room: 'street', properties: { text: { type: 'text' } } }));
  return { ...FLAT, history, boards: [{ id: 'flat', devices: [...FLAT.boards[0].devices, ...devices] }] };
}

export async function writeOnSigns(hub, value) {
  const result = await hub.call('control_devices', { room: 'street', action: 'set_text', value, brief: true });
  assert.equal(result.success, true, JSON.stringify(result).slice(0, 500));
}
