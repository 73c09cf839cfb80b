// A home on several machines: a real broker, a hub and nodes as processes, and boards that run the real ArkTS.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import mqtt from 'mqtt';
import { Network } from '../host/kit/network.mjs';
import { loadLibrary } from '../host/load.mjs';
import { COMMAND, readLines, scratch, scratchFile, startHub, until } from './hubs.mjs';
import { startBroker } from './zigbee.mjs';

export const BOARDS = [
  { id: 'garage', devices: [{ id: 'garage_lamp', kind: 'light' }] },
  { id: 'porch', devices: [{ id: 'porch_lamp', kind: 'light' }] },
  { id: 'hall', devices: [{ id: 'hall_lamp', kind: 'light' }] },
];

export const dim = (device, value) => ({ device_id: device, action: 'set_brightness', value });

export async function startMachines(t, { brokerSettings } = {}) {
  const broker = await startBroker(t, brokerSettings);
  const home = { link: { broker: broker.url }, boards: BOARDS };
  const homeFile = scratchFile('home.json5', home);
  const dataDir = scratch();
  const board = (...args) => execFileSync(COMMAND, ['board', ...args, '--data-dir', dataDir], { encoding: 'utf8', stdio: 'pipe' });

  async function serve(...flags) {
    const hub = startHub(t, [COMMAND, 'serve'], ['--home', homeFile, '--data-dir', dataDir, ...flags]);
    await hub.initialize();
    hub.boards = async () => JSON.parse((await hub.request('resources/read', { uri: 'harmony://boards' })).result.contents[0].text).boards;
    hub.board = async (id) => (await hub.boards()).find((it) => it.board_id === id);
    hub.sees = (id, online = true) => until(async () => (await hub.board(id))?.online === online && (!online || (await hub.board(id)).ready), `${id} online: ${online}`);
    return hub;
  }

  function node(id, code, { file = homeFile, folder = scratch(), trace = scratchFile('trace.jsonl', '') } = {}) {
    const flags = ['node', '--home', file, '--board', id, '--data-dir', folder, '--trace', trace];
    const child = spawn(COMMAND, flags, { env: { ...process.env, HARMONY_MCP_JOIN: code } });
    const running = { child, folder, trace, stderr: '', exited: once(child, 'close').then(([status]) => status), ran: () => readLines(trace).map((line) => line.value) };
    child.stderr.setEncoding('utf8').on('data', (text) => (running.stderr += text));
    t.after(() => child.kill('SIGKILL'));
    return running;
  }

  /** Another client of the broker, which hears everything. */
  async function listen() {
    const client = await mqtt.connectAsync(broker.url, { reconnectPeriod: 0 });
    client.on('error', () => {});
    t.after(() => client.endAsync(true));
    const heard = [];
    client.on('message', (topic, payload, { retain }) => heard.push({ topic, text: payload.toString(), retain }));
    await client.subscribeAsync('#');
    return { client, heard };
  }

  return { broker, home, homeFile, dataDir, board, serve, node, listen };
}

/** Paired OpenHarmony boards. */
export function pairedBoards(t) {
  const network = new Network(1);
  const bridges = [];
  t.after(async () => {
    await Promise.all(bridges.map((bridge) => bridge.close()));
    network.close();
  });
  return async function start(name, { home, ...options }, board = network.addBoard(name)) {
    const app = board.launch();
    const bridge = new (loadLibrary(app).MCPBridge)(app.context, { home: JSON.stringify(home), ...options });
    bridges.push(bridge);
    await bridge.init();
    const boards = async () => JSON.parse(await bridge.readResource('harmony://boards')).boards;
    const seen = async (id) => (await boards()).find((it) => it.board_id === id);
    const sees = (id) => until(async () => (await seen(id))?.online && (await seen(id)).ready, `${id} online`);
    return { bridge, board, seen, sees, dim: (device, value) => bridge.handleMCPCall('control_device', dim(device, value)) };
  };
}
