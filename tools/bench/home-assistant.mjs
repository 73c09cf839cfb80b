// Home Assistant's own MCP server beside our hub, in front of the same lamps.
import { setTimeout as sleep } from 'node:timers/promises';
import { startHomeAssistant } from '../../tests/home-assistant/peer.mjs';
import { listen } from './crowd.mjs';
import { median, printTable, rateOf, timeEach } from './figures.mjs';
import { COMMAND, Server, scratchFile } from './process.mjs';
import { SocketClient } from './socket-client.mjs';

const ROUNDS = 5;
const CALLERS = 16;
const CALLS_ALONE = 200;
const CALLS_TOGETHER = 800;
const LEAST_RATE_RATIO = 5;
const LARGE_HOME = 3000;
const MOST_READY_MS = 2000;
const PATIENCE_MS = 30_000;
const THEIRS = "Home Assistant's `/api/mcp/assist`";
const OURS = '`harmony-mcp serve --http`';
const VIRTUAL = 'The same, to virtual lamps';
const FAULTY = [
  { domain: 'light', id: 'unavailable', name: 'Unavailable lamp', behaviour: 'unavailable' },
  { domain: 'light', id: 'deaf', name: 'Lamp that ignores commands', behaviour: 'deaf' },
  { domain: 'lock', id: 'jams', name: 'Lock that jams', behaviour: 'jams' },
];
const UNGUARDED_LOCK = { id: 'lock.jams', kind: 'lock', approval: false, driver: { type: 'home_assistant' } };

/** @typedef {Awaited<ReturnType<typeof startHomeAssistant>>} Peer */
/** @typedef {{ domain: string, id: string, name: string }} Entity */
/**
 * A way to command an entity. "On" locks a lock, and `isSuccess` knows the best answer that it can give.
 * @typedef {object} Route
 * @property {(entity: Entity, on: boolean) => Promise<any>} turn
 * @property {(answer: any) => boolean} isSuccess
 * @property {() => unknown} close
 */

/** @param {Entity} entity */
const idOf = ({ domain, id }) => `${domain}.${id}`;

/** @param {number} count */
function healthyLamps(count) {
  return Array.from({ length: count }, (_, n) => ({
    domain: 'light', id: `lamp_${n}`, name: `Lamp ${n}`, device: { id: `lamp_${n}`, name: `Lamp ${n}`, area: `Room ${Math.floor(n / 10)}` },
  }));
}

/**
 * @param {import('../../tests/home-assistant/peer.mjs').Options} options
 * @param {(peer: Peer) => Promise<void>} use
 */
async function withHomeAssistant(options, use) {
  /** @type {Array<() => unknown>} */
  const cleanUps = [];
  try {
    await use(await startHomeAssistant({ after: (cleanUp) => cleanUps.push(cleanUp) }, options));
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** @type {(peer: Peer, devices?: object[]) => string} */
const homeFileFor = ({ url, token }, devices = []) => scratchFile({ boards: [{ id: 'ha', home_assistant: { url, token, entities: 'all' }, devices }] });

/** @type {(client: SocketClient | Server, name: string, args: object) => Promise<any>} */
const callTool = async (client, name, args) => JSON.parse((await client.request('tools/call', { name, arguments: args })).content[0].text);

/**
 * @param {SocketClient | Server} client
 * @param {number} count  of devices that must be listed and online
 */
async function untilReady(client, count) {
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline; await sleep(10)) {
    const listed = await callTool(client, 'get_all_devices', { kind: 'light' });
    const offline = await callTool(client, 'get_all_devices', { kind: 'light', status: 'offline' });
    if (listed.total - offline.total >= count) return;
  }
  throw new Error(`the hub did not bring ${count} lamps online`);
}

/** @type {(peer: Peer) => Promise<Route>} */
async function throughAssist({ url, token }) {
  const client = await SocketClient.open({ url: `${url}/api/mcp/assist`, token });
  return {
    turn: ({ name }, on) => callTool(client, on ? 'intent__HassTurnOn' : 'intent__HassTurnOff', { name }),
    isSuccess: (answer) => answer.response_type === 'action_done' && answer.data.success.length === 1,
    close: () => client.vanish(),
  };
}

/** @type {(peer: Peer) => Promise<Route>} */
async function throughOurHub(peer) {
  const hub = await listen(['--home', homeFileFor(peer, [UNGUARDED_LOCK])]);
  const client = await SocketClient.open(hub);
  const close = () => (client.vanish(), hub.stop());
  try {
    // The deaf lamp is online too.
    await untilReady(client, CALLERS + 1);
  } catch (error) {
    await close();
    throw error;
  }
  return {
    turn(entity, on) {
      const [onAction, offAction] = entity.domain === 'lock' ? ['lock', 'unlock'] : ['on', 'off'];
      return callTool(client, 'control_device', { device_id: idOf(entity), action: on ? onAction : offAction });
    },
    isSuccess: (answer) => answer.outcome === 'confirmed' && answer.evidence === undefined,
    close,
  };
}

/** @type {() => Promise<Route>} */
async function toVirtualLamps() {
  const hub = await listen(['--home', scratchFile({ boards: [{ id: 'b', devices: healthyLamps(CALLERS).map(({ id }) => ({ id, kind: 'light' })) }] })]);
  const client = await SocketClient.open(hub);
  return {
    turn: ({ id }, on) => callTool(client, 'control_device', { device_id: id, action: on ? 'on' : 'off' }),
    isSuccess: (answer) => answer.outcome === 'confirmed',
    close: () => (client.vanish(), hub.stop()),
  };
}

/** @type {(peer: Peer) => Promise<Route>} */
async function throughWebSocket(peer) {
  return {
    turn: (entity, on) => peer.callService('light', on ? 'turn_on' : 'turn_off', { entity_id: idOf(entity) }),
    isSuccess: (answer) => answer.context !== undefined,
    close() {},
  };
}

const ROUTES = { [THEIRS]: throughAssist, [OURS]: throughOurHub, [VIRTUAL]: toVirtualLamps, 'A bare `call_service` on the WebSocket': throughWebSocket };

/**
 * A route is open only for its own turn, so that our hub's subscription costs the others nothing.
 * @template T
 * @param {Promise<Route>} opening
 * @param {(route: Route) => Promise<T>} use
 */
async function withRoute(opening, use) {
  const route = await opening;
  try {
    return await use(route);
  } finally {
    await route.close();
  }
}

/**
 * @param {Peer} peer
 * @param {Route} route
 * @param {Entity[]} lamps
 */
async function measureSpeed(peer, route, lamps) {
  /** @type {boolean[]} */
  const isOn = [];
  for (const lamp of lamps) isOn.push((await peer.state(idOf(lamp))).state === 'on');
  /** @param {number} lane */
  const flip = async (lane) => {
    isOn[lane] = !isOn[lane];
    const answer = await route.turn(lamps[lane], isOn[lane]);
    if (!route.isSuccess(answer)) throw new Error(`${lamps[lane].name}: ${JSON.stringify(answer)}`);
  };
  const medianMs = median(await timeEach(CALLS_ALONE, () => flip(0)));
  // The first run opens the connections, and says how many calls take about a second.
  const roughRate = await rateOf(CALLERS, CALLS_TOGETHER, flip);
  const rate = await rateOf(CALLERS, Math.ceil(roughRate / CALLERS) * CALLERS, flip);
  return { medianMs, rate };
}

/**
 * @param {Peer} peer
 * @param {Entity[]} lamps
 */
async function compareSpeed(peer, lamps) {
  /** @type {Array<Record<string, { medianMs: number, rate: number }>>} */
  const rounds = [];
  while (rounds.length < ROUNDS) {
    /** @type {(typeof rounds)[number]} */
    const round = {};
    for (const [name, open] of Object.entries(ROUTES)) round[name] = await withRoute(open(peer), (route) => measureSpeed(peer, route, lamps));
    rounds.push(round);
  }
  /** @type {(name: string, figure: 'medianMs' | 'rate') => number} */
  const typical = (name, figure) => median(rounds.map((round) => round[name][figure]));
  /** @type {(name: string, figure: 'medianMs' | 'rate') => number} */
  const ratio = (name, figure) => median(rounds.map((round) => round[name][figure] / round[THEIRS][figure]));
  if (ratio(OURS, 'medianMs') >= 1 || ratio(OURS, 'rate') < LEAST_RATE_RATIO) process.exitCode = 1;
  printTable('Switching a lamp of Home Assistant', [
    ['Through', 'One caller, median (ms)', 'Ratio', `${CALLERS} callers, calls a second`, 'Ratio'],
    ...Object.keys(ROUTES).map((name) => [name, typical(name, 'medianMs'), ratio(name, 'medianMs'), typical(name, 'rate'), ratio(name, 'rate')]),
  ]);
}

/** @param {Route} route */
async function commandFaultyDevices(route) {
  const answers = [];
  for (const entity of FAULTY) answers.push(await route.turn(entity, true));
  return answers;
}

/** @param {Peer} peer */
async function compareAnswers(peer) {
  await peer.expose(FAULTY.map(idOf));
  const theirs = await withRoute(throughAssist(peer), commandFaultyDevices);
  await peer.callService('faulty', 'set', { entity_id: UNGUARDED_LOCK.id, state: 'unlocked' });
  const ours = await withRoute(throughOurHub(peer), commandFaultyDevices);
  const rows = [['Told to turn on or lock', 'Its state afterwards', THEIRS, OURS]];
  for (const [index, entity] of FAULTY.entries()) {
    const { response_type: verdict, data } = theirs[index];
    const { outcome, code, evidence } = ours[index];
    if (outcome === 'confirmed') process.exitCode = 1;
    rows.push([
      entity.name,
      `\`${(await peer.state(idOf(entity))).state}\``,
      verdict ? `\`${verdict}\`, \`failed: ${JSON.stringify(data.failed)}\`` : `\`${JSON.stringify(theirs[index])}\``,
      [outcome, code, evidence].filter(Boolean).map((word) => `\`${word}\``).join(', '),
    ]);
  }
  printTable('What each server answers for a faulty device', rows);
}

/** @param {Peer} peer */
async function timeReadiness(peer) {
  const home = homeFileFor(peer);
  const times = [];
  while (times.length < ROUNDS) {
    const began = performance.now();
    const hub = await Server.start([COMMAND, 'serve', '--home', home]);
    try {
      await untilReady(hub, LARGE_HOME);
      times.push(performance.now() - began);
    } finally {
      await hub.stop();
    }
  }
  if (median(times) > MOST_READY_MS) process.exitCode = 1;
  printTable('From starting the hub until every entity is listed and online', [
    ['Entities', 'Median (ms)', 'Slowest (ms)', 'Target (ms)'],
    [LARGE_HOME, median(times), Math.max(...times), MOST_READY_MS],
  ]);
}

export async function homeAssistant() {
  const lamps = healthyLamps(CALLERS);
  await withHomeAssistant({ assist: true, entities: [...lamps, ...FAULTY] }, async (peer) => {
    await compareSpeed(peer, lamps);
    await compareAnswers(peer);
  });
  await withHomeAssistant({ entities: healthyLamps(LARGE_HOME) }, timeReadiness);
}
