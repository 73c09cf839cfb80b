// What one token can do to a hub. Run as a program, it does one of them until it is killed.
import { once } from 'node:events';
import http from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { HttpClient } from './http-client.mjs';

/**
 * @typedef {{ url: string, token: string }} Target
 * @typedef {{ role: string, rateLimit?: number, run: (target: Target) => Promise<unknown> }} Abuse
 */

const ALL = { uri: 'harmony://devices/all' };
const HELLO = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } };
const STATELESS = '2026-07-28';
const ignore = () => {};
/** How the hub took its requests, which shows that the abuse was one. */
const tally = { served: 0, refused: 0 };

/** @param {boolean} isServed */
const count = (isServed) => void tally[isServed ? 'served' : 'refused']++;

/**
 * Runs `length` at once. A refusal is one of the right answers, so it ends only its own run.
 * @param {number} length
 * @param {(n: number) => Promise<unknown>} run
 */
const atOnce = (length, run) => Promise.allSettled(Array.from({ length }, (_, n) => run(n)));

/**
 * @param {number} length
 * @param {(n: number) => Promise<unknown>} run
 */
async function inTurn(length, run) {
  for (let n = 0; n < length; n++) await run(n).catch(ignore);
}

/**
 * @param {HttpClient} client
 * @param {string} method
 * @param {object} params
 */
async function request(client, method, params) {
  const result = await client.request(method, params).catch(() => ({ isError: true }));
  count(!result.isError);
  return result;
}

/**
 * @param {HttpClient} client
 * @param {string} name
 * @param {object} args
 */
const call = (client, name, args) => request(client, 'tools/call', { name, arguments: args });

/**
 * @param {Target} target
 * @param {string} path
 * @returns {Promise<http.IncomingMessage>}
 */
async function get({ url, token }, path, agent = new http.Agent({ keepAlive: true })) {
  const sent = http.get(new URL(path, url), { agent, headers: { authorization: `Bearer ${token}` } });
  const [response] = await once(sent.on('error', ignore), 'response');
  count(response.statusCode === 200);
  return response.on('error', ignore);
}

/** @param {HttpClient} client */
const switchAll = (client, brief = false) => call(client, 'control_devices', { kind: 'light', action: 'toggle', brief });

/**
 * @param {Target} target
 * @param {(n: number) => string} name
 */
async function subscribeToDevices(target, name) {
  const client = await HttpClient.open(target);
  (await client.openStream()).resume();
  await atOnce(8, (lane) => inTurn(128, (n) => request(client, 'resources/subscribe', { uri: `harmony://device/${name(lane * 128 + n)}` })));
  return client;
}

/**
 * @param {Target} target
 * @param {number} scenes
 * @param {number} size
 */
async function saveScenes(target, scenes, size) {
  const client = await HttpClient.open(target);
  (await get(target, '/page/events')).resume();
  const actions = Array.from({ length: size }, (_, n) => ({ device_id: `light_${n % 999}`, action: 'on' }));
  for (let n = 0; n < scenes; n++) {
    const saved = await call(client, 'save_scene', { scene_name: `scene ${n}`, actions });
    if (saved.isError) throw new Error(`scene ${n} was not saved`);
  }
  await call(client, 'get_all_devices', {});
  await request(client, 'resources/read', { uri: 'harmony://scenes/config' });
}

/**
 * @param {HttpClient} client
 * @param {number} length
 * @param {object} params
 */
async function leaveUnread(client, length, params) {
  void atOnce(length, async () => count((await client.begin('resources/read', params)).pause().statusCode === 200));
  await setTimeout(5000);
}

/** @type {Record<string, Abuse>} */
export const ABUSES = {
  '2,048 subscriptions, half to no device, while every light is switched': {
    role: 'operator',
    async run(target) {
      await subscribeToDevices(target, (n) => `missing_${n}`);
      const client = await subscribeToDevices(target, (n) => `light_${n}`);
      await inTurn(3, () => switchAll(client, true));
    },
  },
  '13,000 calls of 2 kB, most over the rate limit': {
    role: 'viewer',
    rateLimit: 5000,
    async run(target) {
      const client = await HttpClient.open(target);
      await atOnce(50, () => inTurn(260, () => call(client, 'query_device_status', { device_id: 'x'.repeat(2000) })));
    },
  },
  '100 listings of every device at once': {
    role: 'viewer',
    async run(target) {
      const client = await HttpClient.open(target);
      await atOnce(100, () => request(client, 'resources/read', ALL));
    },
  },
  'The same, none of them read': { role: 'viewer', run: async (target) => leaveUnread(await HttpClient.open(target), 100, ALL) },
  '1,400 listings without a session, none of them read': {
    role: 'viewer',
    run(target) {
      const client = new HttpClient(target);
      Object.assign(client.headers, { 'mcp-protocol-version': STATELESS, 'mcp-method': 'resources/read', 'mcp-name': ALL.uri });
      const meta = { 'io.modelcontextprotocol/protocolVersion': STATELESS, 'io.modelcontextprotocol/clientCapabilities': {} };
      return leaveUnread(client, 1400, { ...ALL, _meta: meta });
    },
  },
  'Groups of 2,000 near misses': {
    role: 'operator',
    async run(target) {
      const client = await HttpClient.open(target);
      const names = Array.from({ length: 2000 }, (_, n) => `房见${n}吊等`);
      await atOnce(4, () => call(client, 'control_devices', { device_ids: names, action: 'on' }));
    },
  },
  '4,094 idle connections, each with a session': {
    role: 'viewer',
    run: (target) => atOnce(46, () => inTurn(89, () => request(new HttpClient(target, 60_000), 'initialize', HELLO))),
  },
  '500 page streams': {
    role: 'viewer',
    run: (target) => atOnce(500, async (n) => (await get(target, '/page/events'))[n % 2 ? 'pause' : 'resume']()),
  },
  '100 sessions of 1,024 long URIs': {
    role: 'viewer',
    run: (target) => atOnce(4, () => inTurn(25, () => subscribeToDevices(target, (n) => `${n}`.padEnd(2000, 'x')))),
  },
  '300 questions': {
    role: 'owner',
    async run(target) {
      (await get(target, '/page/events')).resume();
      const client = await HttpClient.open(target);
      void atOnce(300, () => call(client, 'control_device', { device_id: 'door', action: 'unlock' }));
    },
  },
  'Every light switched 20 times, 4 at once': {
    role: 'operator',
    async run(target) {
      const client = await HttpClient.open(target);
      await atOnce(4, () => inTurn(5, () => switchAll(client)));
    },
  },
  'Every light switched with an idempotency key, until refused': {
    role: 'operator',
    async run(target) {
      const client = await HttpClient.open(target);
      await atOnce(2, async (lane) => {
        let result = {};
        for (let n = 0; !('isError' in result && result.isError); n++) {
          result = await call(client, 'control_devices', { kind: 'light', action: 'toggle', brief: true, idempotency_key: `${lane} ${n}` });
        }
      });
    },
  },
  '30 sessions begun with the heaviest message': {
    role: 'viewer',
    run(target) {
      const capabilities = { experimental: { parts: { all: Array.from({ length: 7000 }, () => ({ a: 0 })) } } };
      return inTurn(30, () => request(new HttpClient(target), 'initialize', { ...HELLO, capabilities }));
    },
  },
  '129 scenes of 1,000 actions, with a page open': { role: 'owner', run: (target) => saveScenes(target, 129, 1000) },
  '1,000 scenes, with a page open': { role: 'owner', run: (target) => saveScenes(target, 1000, 2) },
};

if (process.send) {
  const [{ title, target }] = await once(process, 'message');
  // Listening keeps it alive, and what it holds open, until it is killed.
  process.on('message', () => process.send?.(tally));
  await ABUSES[title].run(target);
  process.send(tally);
}
