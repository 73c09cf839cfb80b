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
const ignore = () => {};

/**
 * Runs `count` at once. A refusal is one of the right answers, so it ends only its own run.
 * @param {number} count
 * @param {(n: number) => Promise<unknown>} run
 */
const atOnce = (count, run) => Promise.allSettled(Array.from({ length: count }, (_, n) => run(n)));

/**
 * @param {number} count
 * @param {(n: number) => Promise<unknown>} run
 */
async function inTurn(count, run) {
  for (let n = 0; n < count; n++) await run(n).catch(ignore);
}

/**
 * @param {HttpClient} client
 * @param {string} name
 * @param {object} args
 */
const call = (client, name, args) => client.request('tools/call', { name, arguments: args });

/**
 * @param {Target} target
 * @param {string} path
 * @returns {Promise<http.IncomingMessage>}
 */
async function get({ url, token }, path, agent = new http.Agent({ keepAlive: true })) {
  const request = http.get(new URL(path, url), { agent, headers: { authorization: `Bearer ${token}` } });
  const [response] = await once(request.on('error', ignore), 'response');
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
  await atOnce(8, (lane) => inTurn(128, (n) => client.request('resources/subscribe', { uri: `harmony://device/${name(lane * 128 + n)}` })));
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
  const actions = Array.from({ length: size }, (_, n) => ({ device_id: `light_${n}`, action: 'on' }));
  await inTurn(scenes, (n) => call(client, 'save_scene', { scene_name: `scene ${n}`, actions }));
  await call(client, 'get_all_devices', {});
  await client.request('resources/read', { uri: 'harmony://scenes/config' });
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
      await atOnce(100, () => client.request('resources/read', ALL));
    },
  },
  'The same, none of them read': {
    role: 'viewer',
    async run(target) {
      const client = await HttpClient.open(target);
      void atOnce(100, async () => (await client.begin('resources/read', ALL)).pause());
      await setTimeout(5000);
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
  '4,094 idle connections': {
    role: 'viewer',
    run: (target) => atOnce(46, () => inTurn(89, async () => (await get(target, '/mcp')).resume())),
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
  '129 scenes of 1,000 actions, with a page open': { role: 'owner', run: (target) => saveScenes(target, 129, 1000) },
  '1,000 scenes, with a page open': { role: 'owner', run: (target) => saveScenes(target, 1000, 2) },
};

if (process.send) {
  const [{ title, target }] = await once(process, 'message');
  await ABUSES[title].run(target);
  // What it holds open stays so until it is killed.
  process.on('message', ignore);
  process.send('done');
}
