// Clients as they really are, and each token's share of the listener.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { describe, test } from 'node:test';
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { initialize, messagesIn, open, rpc, send, session, startListening } from './support/http.mjs';
import { HUBS, scratchFile, until } from './support/hubs.mjs';
import { proxyAt } from './support/proxy.mjs';

const SERVE = HUBS['harmony-mcp serve'];
const JSON_TYPE = 'application/json';
const EVENTS = 'text/event-stream';
const ON = { name: 'control_device', arguments: { device_id: 'light_bedroom', action: 'on' } };
const ALL = { uri: 'harmony://devices/all' };
const META = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': {} };
const STATELESS = { 'mcp-protocol-version': '2026-07-28' };

const range = (count) => Array.from({ length: count }, (_, n) => n);
const resultOf = (message) => JSON.parse(message.result.content[0].text);
const withHeaders = (options, headers) => ({ ...options, headers: { ...options.headers, ...headers } });

/** One listing of it has some 300 kB. */
async function startLargeHome(t) {
  const devices = range(1000).map((n) => ({ id: `light_${n}`, kind: 'light', name: `Lamp ${n}` }));
  const hub = await startListening(t, SERVE, ['--rate-limit', '0', '--home', scratchFile('home.json5', { boards: [{ id: 'a', devices }] })]);
  return { hub, token: hub.token('greedy', 'operator'), other: hub.token('other', 'operator') };
}

async function assertCanCommand(hub, token, id = 'light_bedroom') {
  assert.equal((await (await session(hub.url, { token })).call('control_device', { device_id: id, action: 'on' })).outcome, 'confirmed');
}

/** Sends a request as it is written, and reads nothing. */
async function raw(t, url, method, headers, body = '') {
  const { port, host, pathname } = new URL(url);
  const socket = net.connect(port, '127.0.0.1').on('error', () => {});
  t.after(() => socket.destroy());
  const all = { host, 'content-type': JSON_TYPE, 'content-length': Buffer.byteLength(body), ...headers };
  await once(socket, 'connect');
  socket.write(`${method} ${pathname} HTTP/1.1\r\n${Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n${body}`);
  return socket;
}

const firstChunk = async (socket) => String((await once(socket, 'data'))[0]);

async function openSse(hub, token) {
  const url = hub.url.replace(/mcp$/, 'sse');
  const request = http.get(url, { agent: false, headers: { authorization: `Bearer ${token}` } }).on('error', () => {});
  const [response] = await once(request, 'response');
  const endpoint = new URL(/data: (\S+)/.exec(await firstChunk(response))[1], url).href;
  const ids = [];
  let rest = '';
  response.pause().setEncoding('utf8').on('error', () => {}).on('data', (text) => {
    rest += text;
    if (!text.includes('\n')) return;
    const end = rest.lastIndexOf('\n') + 1;
    ids.push(...messagesIn(rest.slice(0, end)).flat().map((message) => (message.result ? message.id : message)));
    rest = rest.slice(end);
  });
  return { response, ids, post: (body) => send(endpoint, { token, body }) };
}

describe('real clients', { concurrency: 2 }, () => {
  test('each Accept is served in a type that it allows', async (t) => {
    const hub = await startListening(t, SERVE, ['--rate-limit', '0']);
    const expected = {
      '': JSON_TYPE,
      '*/*': JSON_TYPE,
      'application/*': JSON_TYPE,
      'Application/JSON; charset=utf-8': JSON_TYPE,
      'application/json, text/plain, */*': JSON_TYPE,
      'text/event-stream;q=0.5, application/json': JSON_TYPE,
      'text/event-stream;q=0, */*': JSON_TYPE,
      'text/html, image/gif, *; q=.2, */*; q=.2': JSON_TYPE,
      'text/event-stream': EVENTS,
      'text/*': EVENTS,
      'application/json;q=0, */*': EVENTS,
      'application/json,text/event-stream': EVENTS,
    };
    const scene = { name: 'activate_scene', arguments: { scene_name: 'sleep' } };
    for (const [accept, type] of Object.entries(expected)) {
      const hello = await send(hub.url, { headers: { accept }, body: initialize() });
      const inSession = await send(hub.url, {
        headers: { accept, 'mcp-session-id': hello.headers['mcp-session-id'] },
        body: rpc('tools/call', { ...scene, _meta: { progressToken: 1 } }),
      });
      const alone = await send(hub.url, {
        headers: { accept, ...STATELESS, 'mcp-method': 'tools/call', 'mcp-name': scene.name },
        body: rpc('tools/call', { ...scene, _meta: { ...META, progressToken: 1 } }),
      });
      assert.deepEqual([hello, inSession, alone].map((it) => it.headers['content-type']), [type, type, type], accept);
      for (const { messages } of [inSession, alone]) {
        assert.equal(resultOf(messages.at(-1)).success, true, accept);
        assert.equal(messages.length > 1, type === EVENTS, `progress for ${accept}`);
      }
    }
    assert.match(await firstChunk(await raw(t, hub.url, 'POST', {}, JSON.stringify(initialize()))), /^HTTP\/1.1 200.*content-type: application\/json/s);
    const refused = await send(hub.url, { headers: { accept: 'text/html' }, body: initialize() });
    assert.deepEqual([refused.status, refused.messages[0].error.message], [406, `Accept must allow ${JSON_TYPE} or ${EVENTS}.`]);

    const old = await session(hub.url, {}, '2025-03-26');
    const batch = await send(hub.url, { ...withHeaders(old, { accept: JSON_TYPE }), body: [rpc('ping', {}, 1), rpc('tools/list', {}, 2)] });
    assert.deepEqual(JSON.parse(batch.text).map((answer) => answer.id).sort(), [1, 2]);
    const stream = await open(hub.url, { ...withHeaders(old, { accept: '*/*' }), method: 'GET' });
    assert.deepEqual([stream.status, stream.headers['content-type']], [200, EVENTS]);
  });

  test('a client that takes only JSON is sent a form only where it can see one', async (t) => {
    const hub = await startListening(t, SERVE, ['--home', scratchFile('home.json5', { boards: [{ id: 'a', devices: [{ id: 'door', kind: 'lock' }] }] })]);
    const hello = initialize();
    hello.params.capabilities = { elicitation: {} };
    const token = hub.token('owner', 'owner');
    const { headers } = await send(hub.url, { token, body: hello });
    const own = { token, headers: { 'mcp-session-id': headers['mcp-session-id'] } };
    const body = rpc('tools/call', { name: 'control_device', arguments: { device_id: 'door', action: 'unlock' } });
    const unlock = async () => resultOf((await send(hub.url, { ...withHeaders(own, { accept: JSON_TYPE }), body })).messages[0]);
    assert.equal((await unlock()).code, 'approval_required');

    const stream = await open(hub.url, { ...own, method: 'GET' });
    const result = unlock();
    const form = await until(() => messagesIn(stream.text).find((message) => message.method === 'elicitation/create'));
    await send(hub.url, { ...own, body: { jsonrpc: '2.0', id: form.id, result: { action: 'accept', content: { approve: true } } } });
    assert.equal((await result).outcome, 'confirmed');
  });

  test('the SDK gets in with a trailing slash, and under a prefix that a proxy strips or keeps', async (t) => {
    const hub = await startListening(t, SERVE);
    const options = { requestInit: { redirect: 'error', headers: { authorization: `Bearer ${hub.token('a', 'operator')}` } } };
    const bases = [new URL(hub.url).origin, await proxyAt(t, hub, '/my/home', { strips: true }), await proxyAt(t, hub, '/my/home', { strips: false })];
    const ways = [[StreamableHTTPClientTransport, 'mcp', 'legacy'], [StreamableHTTPClientTransport, 'mcp', { pin: '2026-07-28' }], [SSEClientTransport, 'sse', 'legacy']];
    for (const base of bases) {
      for (const [Transport, route, mode] of ways) {
        for (const url of [`${base}/${route}`, `${base}/${route}/`]) {
          const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
          await client.connect(new Transport(new URL(url), options));
          assert.equal((await client.callTool(ON)).structuredContent.outcome, 'confirmed', url);
          await client.close();
        }
      }
    }
    for (const probe of ['/.well-known/oauth-authorization-server/mcp', '/register', '/favicon.ico']) {
      assert.equal((await send(new URL(probe, hub.url).href, { method: 'GET' })).status, 404, probe);
    }
  });

  test('initialize with unfit params is told what is wrong with them', async (t) => {
    const hub = await startListening(t, SERVE);
    const causes = [
      [{ clientInfo: undefined }, /clientInfo is missing/],
      [{ clientInfo: { name: 'x' } }, /in clientInfo, missing field `version`/],
      [{ protocolVersion: 2025, capabilities: undefined }, /in protocolVersion, .* expected a string; capabilities is missing/],
    ];
    for (const [change, cause] of causes) {
      const { status, messages } = await send(hub.url, { body: rpc('initialize', { ...initialize().params, ...change }, 7) });
      assert.deepEqual([status, messages[0].id, messages[0].error.code], [400, 7, -32602]);
      assert.match(messages[0].error.message, cause);
    }
  });

  test('a stream of notices that broke goes on from its last event', async (t) => {
    const hub = await startListening(t, SERVE);
    const own = await session(hub.url);
    const uris = ['harmony://device/light_bedroom', 'harmony://device/ac_living'];
    for (const uri of uris) await send(hub.url, { ...own, body: rpc('resources/subscribe', { uri }) });
    const updatesIn = (stream) => messagesIn(stream.text).filter((it) => it.method.endsWith('updated')).map((it) => it.params.uri);
    const first = await open(hub.url, { ...own, method: 'GET' });
    await own.call('control_device', ON.arguments);
    await until(() => updatesIn(first).length > 0);
    first.abort();
    await own.call('control_device', { device_id: 'ac_living', action: 'off' });
    const second = await open(hub.url, { ...withHeaders(own, { 'last-event-id': first.text.match(/(?<=^id: ).*/gm).at(-1) }), method: 'GET' });
    await until(() => updatesIn(second).length > 0);
    assert.deepEqual([...updatesIn(first), ...updatesIn(second)], uris);
  });
});

describe('shares', () => {
  test('a message of too many parts is refused, and the largest scene is not one', async (t) => {
    const hub = await startListening(t, SERVE);
    const own = await session(hub.url);
    const heavy = await send(hub.url, { ...own, body: rpc('ping', { _meta: { parts: range(100_000).map(() => ({ a: 0 })) } }) });
    assert.deepEqual([heavy.status, /too many parts/.test(heavy.text)], [413, true]);
    const actions = range(4096).map(() => ({ device_id: 'light_bedroom', action: 'set_brightness', value: 50, mode: null }));
    assert.equal((await own.call('save_scene', { scene_name: 'largest', actions })).total_actions, 4096);
  });

  test('a client that said too much of itself is still asked by form', async (t) => {
    const home = { boards: [{ id: 'a', devices: [{ id: 'door', kind: 'lock', name: 'Door' }] }] };
    const hub = await startListening(t, SERVE, ['--home', scratchFile('home.json5', home)]);
    const hello = { ...initialize().params, capabilities: { elicitation: {}, experimental: { big: { text: 'x'.repeat(100_000) } } } };
    const { headers } = await send(hub.url, { body: rpc('initialize', hello) });
    const unlock = rpc('tools/call', { name: 'control_device', arguments: { device_id: 'door', action: 'unlock' } });
    const stream = await open(hub.url, { headers: { 'mcp-session-id': headers['mcp-session-id'] }, body: unlock });
    await until(() => stream.text.includes('\n\n'));
    assert.equal(messagesIn(stream.text)[0].method, 'elicitation/create');
  });

  test('a client that keeps restarting can always subscribe', async (t) => {
    const hub = await startListening(t, SERVE);
    const subscribe = (n) => rpc('resources/subscribe', { uri: `harmony://device/${n}` }, n);
    for (const start of range(10)) {
      const own = await session(hub.url, {}, '2025-03-26');
      const first = await send(hub.url, { ...own, body: subscribe(0) });
      const rest = await send(hub.url, { ...own, body: range(999).map((n) => subscribe(n + 1)) });
      assert.equal([...first.messages, ...rest.messages.flat()].filter((message) => message.result).length, 1000, `start ${start}`);
    }
  });

  test('a token’s pages and streams of subscriptions are counted, and another’s are not', async (t) => {
    const hub = await startListening(t, SERVE);
    const [token, other] = [hub.token('a', 'viewer'), hub.token('b', 'viewer')];
    const body = rpc('subscriptions/listen', { notifications: { toolsListChanged: true }, _meta: META });
    const kinds = [
      [64, (token) => open(new URL('/page/events', hub.url).href, { method: 'GET', token })],
      [600, (token) => open(hub.url, { token, body, headers: { ...STATELESS, 'mcp-method': body.method } })],
    ];
    for (const [most, begin] of kinds) {
      const streams = [];
      while (streams.length <= most) streams.push(await begin(token));
      assert.deepEqual([streams.at(-2).status, streams.at(-1).status, (await begin(other)).status], [200, 429, 200]);
      streams.forEach((stream) => stream.abort());
      await until(async () => (await begin(token)).status === 200);
    }
  });

  test('stalled bodies fill only their own token’s share, and give it back', async (t) => {
    const hub = await startListening(t, SERVE);
    const [token, other] = [hub.token('a', 'operator'), hub.token('b', 'operator')];
    const own = await session(hub.url, { token });
    const ping = () => send(hub.url, { ...own, body: rpc('ping') });
    const stalled = await Promise.all(range(12).map(() => raw(t, hub.url, 'POST', { authorization: `Bearer ${token}`, 'content-length': 2 ** 20 }, '{')));
    assert.match(await Promise.race(stalled.map(firstChunk)), /^HTTP\/1.1 429/);
    assert.match((await ping()).messages[0].error.message, /too many requests unanswered/);
    const cancel = { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 9 } };
    assert.equal((await send(hub.url, { ...own, body: cancel })).status, 202);
    await assertCanCommand(hub, other);
    stalled.forEach((socket) => socket.destroy());
    await until(async () => (await ping()).status === 200);
  });

  test('requests that never end fill only their own token’s share, and end with their stream', async (t) => {
    const hub = await startListening(t, SERVE);
    const [token, other] = [hub.token('a', 'viewer'), hub.token('b', 'operator')];
    const greedy = await openSse(hub, token);
    greedy.response.resume();
    await greedy.post(range(1024).map((n) => rpc('subscriptions/listen', { notifications: { toolsListChanged: true }, _meta: META }, n)));
    const refused = await send(hub.url, { token, body: initialize() });
    assert.equal(refused.status, 429);
    assert.match(refused.messages[0].error.message, /too many requests unanswered/);
    await assertCanCommand(hub, other);
    greedy.response.destroy();
    await until(async () => (await send(hub.url, { token, body: initialize() })).status === 200);
  });

  test('a client that reads nothing is refused in the end, and is served again once it has gone', async (t) => {
    const hub = await startListening(t, SERVE);
    const [token, other] = [hub.token('a', 'operator'), hub.token('b', 'operator')];
    const deaf = await openSse(hub, token);
    // An answer repeats its id.
    const echo = (n) => deaf.post(rpc('ping', {}, `${n}`.padEnd(1_000_000, 'x')));
    let sent = 0;
    while (sent < 64 && (await echo(sent)).status === 202) sent++;
    const refused = await send(hub.url, { token, body: initialize() });
    assert.deepEqual([refused.status, sent < 64], [429, true]);
    assert.match(refused.messages[0].error.message, /too many answers unread/);
    await assertCanCommand(hub, other);
    deaf.response.destroy();
    await until(async () => (await send(hub.url, { token, body: initialize() })).status === 200);
  });

  test('large reads that are pipelined or batched wait for their reader, and all arrive', async (t) => {
    const { hub, token, other } = await startLargeHome(t);
    const reads = (from) => range(45).map((n) => rpc('resources/read', ALL, from + n));
    const slow = await openSse(hub, token);
    for (const body of [...reads(0), reads(45)]) assert.equal((await slow.post(body)).status, 202);
    await assertCanCommand(hub, other, 'light_0');
    await assertCanCommand(hub, token, 'light_1');
    slow.response.resume();
    await until(() => slow.ids.length === 90);
    assert.deepEqual(slow.ids.sort((a, b) => a - b), range(90));

    const old = await session(hub.url, { token }, '2025-03-26');
    const { text } = await send(hub.url, { ...withHeaders(old, { accept: JSON_TYPE }), body: reads(0) });
    assert.equal(JSON.parse(text).filter((answer) => answer.result).length, 45);
  });

  test('a token with too many connections loses its own oldest idle ones', async (t) => {
    const hub = await startListening(t, SERVE);
    const [token, other] = [hub.token('a', 'operator'), hub.token('b', 'operator')];
    const idle = async (secret) => {
      const socket = await raw(t, hub.url, 'GET', { authorization: `Bearer ${secret}` });
      await firstChunk(socket);
      return socket;
    };
    const neighbour = await idle(other);
    const stream = await open(hub.url, { ...(await session(hub.url, { token })), method: 'GET' });
    const oldest = await idle(token);
    let newest;
    for (let n = 0; n < 32; n++) newest = await Promise.all(range(50).map(() => idle(token)));
    await until(() => oldest.destroyed);
    const hasEnded = await Promise.race([stream.ended.then(() => true), false]);
    assert.deepEqual([neighbour.destroyed, hasEnded, newest.some((socket) => socket.destroyed)], [false, false, false]);
    await assertCanCommand(hub, token);
  });

  test('when descriptors run out, the token that has the most gives some up', async (t) => {
    const hub = await startListening(t, ['prlimit', '--nofile=200', ...SERVE]);
    const [token, other] = [hub.token('a', 'operator'), hub.token('b', 'operator')];
    const url = hub.url.replace(/mcp$/, 'sse');
    const neighbour = await openSse(hub, other);
    neighbour.response.resume();
    for (let n = 0; n < 250; n++) assert.match(await firstChunk(await raw(t, url, 'GET', { authorization: `Bearer ${token}` })), /^HTTP\/1.1 200/);
    await neighbour.post(rpc('ping', {}, 7));
    await until(() => neighbour.ids.includes(7));
  });

  test('a token with too many sessions loses the one of its own that was left alone longest', async (t) => {
    const hub = await startListening(t, SERVE);
    const [token, other] = [hub.token('a', 'viewer'), hub.token('b', 'viewer')];
    const [neighbour, listening, oldest] = [await session(hub.url, { token: other }), await session(hub.url, { token }), await session(hub.url, { token })];
    await open(hub.url, { ...listening, method: 'GET' });
    let newest;
    for (let n = 0; n < 32; n++) newest = await Promise.all(range(32).map(() => session(hub.url, { token })));
    const statuses = [neighbour, listening, oldest, newest[0]].map(async (own) => (await send(hub.url, { ...own, body: rpc('ping') })).status);
    assert.deepEqual(await Promise.all(statuses), [200, 200, 404, 200]);
  });
});

test('a client that comes directly can append the address that /sse announces to the host', async (t) => {
  const hub = await startListening(t, HUBS['harmony-mcp serve']);
  const announced = async (path, headers) => {
    const stream = await open(new URL(path, hub.url).href, { method: 'GET', headers });
    return (await until(() => /data: (\S*)messages\?/.exec(stream.text)))[1];
  };
  const roots = [await announced('/sse'), await announced('/home/sse'), await announced('/sse', { 'x-forwarded-for': '10.0.0.2' }), await announced('/sse', { host: 'localhost' })];
  assert.deepEqual(roots, ['/', '', '', '']);
});
