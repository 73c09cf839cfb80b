// The real Home Assistant, on loopback alone. custom_components/faulty has its devices.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { readLines } from '../support/scratch.mjs';
import { makeConfigFolder } from './config-folder.mjs';
import { openSocket } from './socket.mjs';

const LAUNCHER = fileURLToPath(new URL('lean_hass.py', import.meta.url));
const LONGEST_START_MS = 120_000;
// Below the range of ports that the system hands out, so that nothing takes one during a restart.
let nextPort = 8123;

/**
 * @typedef {object} Options
 * @property {boolean} [demo]  loads the demo integration
 * @property {'metric' | 'us_customary'} [units]
 * @property {object[]} [entities]  as custom_components/faulty/entity.py describes them
 * @property {number} [slowStartSeconds]  for which its API answers before it is RUNNING
 * @property {{ cert: string, key: string }} [tls]  paths of files
 * @property {boolean} [assist]  serves /api/mcp/assist; not with `tls`
 * @property {object} [configuration]  more of configuration.yaml, such as `script` or `input_boolean`
 * @property {'running' | 'port'} [waitFor]
 */

function refuseUnlessCutOff() {
  const others = Object.keys(os.networkInterfaces()).filter((name) => name !== 'lo');
  if (others.length > 0) throw new Error(`Home Assistant could reach a network through ${others.join(', ')}; use scripts/test-home-assistant`);
}

/**
 * @param {{ after: (cleanUp: () => unknown) => void }} t
 * @param {Options} options
 */
export async function startHomeAssistant(t, options = {}) {
  refuseUnlessCutOff();
  if (!process.env.HOME_ASSISTANT) throw new Error('HOME_ASSISTANT must be the path of hass; use scripts/test-home-assistant');
  const python = path.join(path.dirname(process.env.HOME_ASSISTANT), 'python');
  const port = nextPort++;
  const url = `${options.tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  const { folder, token, viewerToken, readOnlyToken } = makeConfigFolder(port, options);

  /** @type {import('node:child_process').ChildProcessWithoutNullStreams} */
  let child;
  /** @type {Promise<unknown>} */
  let exited;
  /** @type {Awaited<ReturnType<typeof openSocket>>} */
  let socket;
  let log = '';

  /** @param {object} message */
  const send = (message) => socket.send(message);
  /** @type {(domain: string, service: string, data?: object) => Promise<any>} */
  const callService = (domain, service, data = {}) => send({ type: 'call_service', domain, service, service_data: data });
  /** @type {() => Promise<any[]>} */
  const states = () => send({ type: 'get_states' });
  const save = () => callService('faulty', 'save');

  /**
   * @template T
   * @param {() => Promise<T>} attempt
   * @returns {Promise<NonNullable<T>>}
   */
  async function whileStarting(attempt) {
    const deadline = Date.now() + LONGEST_START_MS;
    while (child.exitCode === null && child.signalCode === null && Date.now() < deadline) {
      const result = await attempt();
      if (result) return result;
      await sleep(50);
    }
    throw new Error(`Home Assistant did not start: ${log.slice(-3000)}`);
  }

  async function untilRunning() {
    await whileStarting(async () => (await send({ type: 'get_config' })).state === 'RUNNING');
    await save();
  }

  /** @param {Pick<Options, 'entities' | 'slowStartSeconds' | 'waitFor'>} changes  for this start alone */
  async function start(changes = {}) {
    const { entities = [], slowStartSeconds = 0, waitFor = 'running' } = { ...options, ...changes };
    fs.writeFileSync(`${folder}/faulty.json`, JSON.stringify({ entities, slow_start_seconds: slowStartSeconds }));
    child = spawn(python, ['-B', '-P', LAUNCHER, '--config', folder, '--skip-pip', '--log-no-color']);
    exited = once(child, 'close');
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
    socket = await whileStarting(() => openSocket(url, token).catch(() => undefined));
    if (waitFor === 'running') await untilRunning();
  }

  function kill() {
    child.kill('SIGKILL');
    return exited;
  }

  t.after(kill);
  await start();
  if (options.assist) await addMcpServer(url, token);
  return {
    url,
    token,
    /** Of a user who may command but is no administrator. */
    viewerToken,
    /** Of a user who may not command. */
    readOnlyToken,
    send,
    callService,
    states,
    /** @param {string} entityId */
    state: async (entityId) => (await states()).find((state) => state.entity_id === entityId),
    /** @type {(entityIds: string[], shouldExpose?: boolean) => Promise<unknown>} */
    expose: (entityIds, shouldExpose = true) =>
      send({ type: 'homeassistant/expose_entity', assistants: ['conversation'], entity_ids: entityIds, should_expose: shouldExpose }),
    /**
     * The service calls of all its runs but those of `faulty`, in order, as `{ domain, service, data }`.
     * @param {string} [entityId]  only those that name it
     */
    calls: (entityId) => readLines(`${folder}/calls.jsonl`).filter(({ data }) => !entityId || [data.entity_id].flat().includes(entityId)),
    /** Makes changes to its registries outlive `kill`. */
    save,
    start,
    untilRunning,
    kill,
    freeze: () => child.kill('SIGSTOP'),
    thaw: () => child.kill('SIGCONT'),
    log: () => log,
  };
}

/**
 * Goes through the integration's config flow, which has one step and no fields.
 * @param {string} url
 * @param {string} token
 */
async function addMcpServer(url, token) {
  /** @type {(route: string, body: object) => Promise<any>} */
  const post = async (route, body) => {
    const response = await fetch(`${url}/api/config/config_entries/${route}`, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`could not add mcp_server: ${await response.text()}`);
    return response.json();
  };
  const flow = await post('flow', { handler: 'mcp_server' });
  await post(`flow/${flow.flow_id}`, {});
}
