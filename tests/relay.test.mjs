// harmony-mcp relay: a client on stdio, and a hub that comes and goes.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { describe, test } from 'node:test';
import { command, makeCertificate, open, rpc, send, startListening } from './support/http.mjs';
import { COMMAND, HOUSEHOLD, HUBS, Talker, scratchFile, until } from './support/hubs.mjs';
import { watchQuestions } from './support/questions.mjs';

const SERVE = HUBS['harmony-mcp serve'];
const set = (value) => ({ device_id: 'light_bedroom', action: 'set_brightness', value });
const values = (hub) => hub.ran().map((line) => line.value);
const sent = (client, method) => client.lines.map((line) => JSON.parse(line)).filter((message) => message.method === method);
const UNLOCK = { device_id: 'door', action: 'unlock' };
const STATELESS = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': {} };
const commands = (hub) => hub.ran().map((line) => `${line.device_id} ${line.action}`);

function startRelay(t, url, token, ...flags) {
  return new Talker(t, [COMMAND, 'relay', url, ...flags], { env: { HARMONY_MCP_TOKEN: token } });
}

async function shakeHands(client) {
  await client.request('initialize', { protocolVersion: '2025-11-25', capabilities: { elicitation: {} }, clientInfo: { name: 'test', version: '1' } });
  client.write('{"jsonrpc":"2.0","method":"notifications/initialized"}\n');
  await client.request('ping');
}

async function connect(t, flags = [], relayFlags = []) {
  const hub = await startListening(t, SERVE, flags);
  const client = startRelay(t, hub.url, hub.token('desktop', 'owner'), ...relayFlags);
  await shakeHands(client);
  return { hub, client };
}

/** Each gives the function that calls a tool. */
const ERAS = {
  async 'with a session'(client) {
    await shakeHands(client);
    return (name, args) => client.call(name, args);
  },
  async 'without a session'(client) {
    return async (name, args) => (await client.request('tools/call', { name, arguments: args, _meta: STATELESS })).result.structuredContent;
  },
};

/** An operator behind the relay, and an owner at the status page. */
async function connectBesidePage(t, begin, flags = []) {
  const hub = await startListening(t, SERVE, ['--home', HOUSEHOLD, ...flags]);
  const page = await watchQuestions(hub.url, hub.token('phone', 'owner'));
  const client = startRelay(t, hub.url, hub.token('desktop', 'operator'));
  return { hub, page, client, call: await begin(client) };
}

/** A way to the hub whose connections can be cut: at both ends, or so that the hub does not notice. */
async function breakableRoute(t, hub) {
  const pairs = [];
  const server = net.createServer((near) => {
    const far = net.connect(new URL(hub.url).port, '127.0.0.1');
    near.on('error', () => {}).pipe(far).on('error', () => {}).pipe(near);
    pairs.push({ near, far });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  function cut(isNoticed) {
    for (const { near, far } of pairs) {
      near.unpipe(far).destroy();
      if (isNoticed) far.destroy();
    }
  }
  t.after(() => {
    server.close();
    cut(true);
  });
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, cut };
}

describe('the relay', { concurrency: 2 }, () => {
  test('keeps calls in order, answers bad lines, and finishes those in flight when stdin closes', async (t) => {
    const { hub, client } = await connect(t, ['--network', scratchFile('net.json5', { latency_ms: 50 }), '--timeout-ms', '20000']);
    const wanted = Array.from({ length: 30 }, (_, n) => n + 1);
    client.write('not json\n');
    const results = wanted.map((value) => client.call('control_device', set(value)));
    assert.equal(await client.end(), 0);
    assert.ok((await Promise.all(results)).every((result) => result.success));
    assert.deepEqual(values(hub), wanted);
    assert.equal(JSON.parse(client.lines[2]).error.code, -32700);
  });

  for (const [era, begin] of Object.entries(ERAS)) {
    test(`a call that waits for a person holds up no other, and a later one supersedes it, ${era}`, async (t) => {
      const { hub, page, call } = await connectBesidePage(t, begin);
      const unlock = call('control_device', UNLOCK);
      const id = await page.asked();
      assert.equal((await call('control_device', { device_id: 'fan', action: 'on' })).outcome, 'confirmed');
      assert.equal((await call('control_device', { device_id: 'door', action: 'lock' })).outcome, 'confirmed');
      assert.equal((await unlock).code, 'superseded');
      assert.equal(await page.approve(id), 404);
      assert.deepEqual(commands(hub), ['fan on', 'door lock']);
    });

    test(`the end of stdin withdraws a question on the page, and the plain commands in flight run in order, ${era}`, async (t) => {
      const { hub, page, client, call } = await connectBesidePage(t, begin, ['--network', scratchFile('net.json5', { latency_ms: 20 }), '--timeout-ms', '20000']);
      const scene = call('activate_scene', { scene_name: 'welcome' });
      const id = await page.asked();
      const wanted = Array.from({ length: 30 }, (_, n) => n + 1);
      const results = wanted.map((value) => call('control_device', { device_id: 'fan', action: 'set_speed', value }));
      assert.equal(await client.end(), 0);
      assert.ok((await Promise.all(results)).every((result) => result.success));
      assert.equal((await scene).outcome, 'unknown');
      await page.over();
      assert.equal(await page.approve(id), 404);
      await until(() => command('audit', '--data-dir', hub.dataDir).includes('activate_scene'));
      assert.deepEqual(values(hub), wanted);
    });

    test(`a client that quits leaves no question behind, ${era}`, async (t) => {
      const { hub, page, client, call } = await connectBesidePage(t, begin);
      const unanswered = assert.rejects(call('control_device', UNLOCK), /exit 0/);
      const id = await page.asked();
      client.child.stdout.destroy();
      client.end();
      await page.over();
      await unanswered;
      assert.equal(await page.approve(id), 404);
      assert.deepEqual(hub.ran(), []);
    });
  }

  for (const isOpen of [true, false]) {
    test(`the end of stdin dismisses a form that ${isOpen ? 'is open' : 'is yet to come'}, and nothing of its scene runs`, async (t) => {
      const { hub, client } = await connect(t, ['--home', HOUSEHOLD]);
      const scene = client.call('activate_scene', { scene_name: 'welcome' });
      if (isOpen) await until(() => sent(client, 'elicitation/create')[0]);
      assert.equal(await client.end(), 0);
      assert.deepEqual((await scene).details.map((step) => step.code), ['approval_required', 'approval_required']);
      assert.deepEqual(hub.ran(), []);
    });
  }

  test('a yes just before the end of stdin still counts', async (t) => {
    const { client } = await connect(t, ['--home', HOUSEHOLD]);
    const result = client.call('control_device', UNLOCK);
    const { id } = await until(() => sent(client, 'elicitation/create')[0]);
    client.write(`${JSON.stringify({ jsonrpc: '2.0', id, result: { action: 'accept', content: { approve: true } } })}\n`);
    assert.equal(await client.end(), 0);
    assert.equal((await result).outcome, 'confirmed');
  });

  test("a stateless call that the hub refuses keeps the hub's error, and holds up no other", async (t) => {
    const { client, call } = await connectBesidePage(t, ERAS['without a session']);
    const _meta = { ...STATELESS, 'io.modelcontextprotocol/protocolVersion': '2099-01-01' };
    const { error } = await client.request('tools/call', { name: 'control_device', arguments: UNLOCK, _meta });
    assert.ok(error.data.supported.includes('2026-07-28'));
    assert.equal((await call('control_device', { device_id: 'fan', action: 'on' })).outcome, 'confirmed');
  });

  test('a command cut off by a restart is unknown and is not repeated, and the next works', async (t) => {
    const { hub, client } = await connect(t, ['--network', scratchFile('net.json5', { events: [{ at_ms: 0, board: 'bedroom', do: 'mute' }] }), '--timeout-ms', '60000']);
    await client.request('resources/subscribe', { uri: 'harmony://device/light_bedroom' });
    const cutOff = client.call('control_device', set(1));
    await until(() => hub.ran().length === 1);
    await hub.kill();
    assert.equal((await cutOff).outcome, 'unknown');

    const givenMeanwhile = client.call('control_device', set(2));
    const restarted = await hub.startAgain();
    assert.equal((await givenMeanwhile).outcome, 'confirmed');
    const heard = () => sent(client, 'notifications/resources/updated').length;
    const before = heard();
    await until(async () => (await client.call('control_device', { device_id: 'light_bedroom', action: 'toggle' })) && heard() > before + 1);
    assert.deepEqual([values(hub), values(restarted).filter(Boolean)], [[1], [2]]);
  });

  test('a command that outwaits a hub is offline, and does not run when the hub returns', async (t) => {
    const { hub, client } = await connect(t, [], ['--wait-ms', '300']);
    await hub.kill();
    assert.equal((await client.call('control_device', set(1))).outcome, 'offline');
    const restarted = await hub.startAgain();
    await until(async () => (await client.call('control_device', set(2))).success);
    assert.deepEqual(values(restarted), [2]);
  });

  test('carries a question to the person and their answer back', async (t) => {
    const { client } = await connect(t, ['--home', HOUSEHOLD]);
    const result = client.call('control_device', { device_id: 'door', action: 'unlock' });
    const { id } = await until(() => sent(client, 'elicitation/create')[0]);
    client.write(`${JSON.stringify({ jsonrpc: '2.0', id, result: { action: 'accept', content: { approve: true } } })}\n`);
    assert.equal((await result).outcome, 'confirmed');
  });

  for (const isNoticed of [true, false]) {
    test(`a broken connection withdraws the question, ${isNoticed ? 'where the hub sees' : 'although the hub does not see'} it break`, async (t) => {
      const hub = await startListening(t, SERVE, ['--home', HOUSEHOLD]);
      const token = hub.token('phone', 'owner');
      const page = await open(new URL('/page/events', hub.url).href, { method: 'GET', token });
      await until(() => page.text.includes('"questions"'));
      const route = await breakableRoute(t, hub);
      const client = startRelay(t, route.url, hub.token('desktop', 'operator'));
      await shakeHands(client);
      const result = client.call('activate_scene', { scene_name: 'welcome' });
      const [, id] = await until(() => /"questions":{"(\w+)/.exec(page.text));
      const seen = page.text.length;
      // The hub has sent the response's head by now; a round trip later, the relay has it.
      await client.request('ping');
      route.cut(isNoticed);
      const { outcome, may_still_run: mayStillRun } = await result;
      assert.deepEqual([outcome, mayStillRun], ['unknown', true]);
      await until(() => page.text.includes('"questions":{}', seen));
      assert.equal((await send(new URL(`/page/questions/${id}/approve`, hub.url).href, { token })).status, 404);
      await until(() => command('audit', '--data-dir', hub.dataDir).includes('activate_scene'));
      assert.deepEqual(hub.ran(), []);
    });
  }

  test('a cancellation withdraws the question of a stateless call, which has no session to be cancelled in', async (t) => {
    const hub = await startListening(t, SERVE, ['--home', HOUSEHOLD]);
    const page = await open(new URL('/page/events', hub.url).href, { method: 'GET' });
    await until(() => page.text.includes('"questions"'));
    const client = startRelay(t, hub.url, '');
    client.write(`${JSON.stringify(rpc('tools/call', { name: 'activate_scene', arguments: { scene_name: 'welcome' }, _meta: STATELESS }, 'scene'))}\n`);
    await until(() => /"questions":{"/.test(page.text));
    client.write('{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"scene"}}\n');
    await until(() => command('audit', '--data-dir', hub.dataDir).includes('activate_scene'));
    assert.deepEqual(hub.ran(), []);
  });

  test("a broken connection takes its question off the client's screen", async (t) => {
    const { hub, client } = await connect(t, ['--home', HOUSEHOLD]);
    client.call('control_device', { device_id: 'door', action: 'unlock' });
    const { id } = await until(() => sent(client, 'elicitation/create')[0]);
    await hub.kill();
    assert.equal((await until(() => sent(client, 'notifications/cancelled')[0])).params.requestId, id);
  });

  test('a stalled hub may still run the command that it was sent, and never gets the one behind it', async (t) => {
    const { hub, client } = await connect(t, [], ['--wait-ms', '1000', '--silence-ms', '3000']);
    hub.child.kill('SIGSTOP');
    const first = client.call('control_device', set(1));
    const second = client.call('control_device', set(2));
    assert.equal((await Promise.race([first, second])).outcome, 'offline');
    const { outcome, may_still_run: mayStillRun, error } = await first;
    assert.deepEqual([outcome, mayStillRun, /may still run/.test(error)], ['unknown', true, true]);
    hub.child.kill('SIGCONT');
    await until(async () => (await client.call('control_device', set(3))).success);
    assert.deepEqual(values(hub).filter((value) => value !== 1), [3]);
  });

  test('a command is not sent on a connection that opens too late', async (t) => {
    const { caFile, certFile, keyFile } = makeCertificate();
    const { hub, client } = await connect(t, ['--tls-cert', certFile, '--tls-key', keyFile], ['--ca-file', caFile, '--wait-ms', '1500']);
    hub.child.kill('SIGSTOP');
    assert.equal((await client.call('control_device', set(1))).outcome, 'offline');
    hub.child.kill('SIGCONT');
    await until(async () => (await client.call('control_device', set(2))).success);
    assert.deepEqual(values(hub), [2]);
  });

  test('says what to set when the token or the URL is wrong, and never shows the token', async (t) => {
    const hub = await startListening(t, SERVE);
    const token = hub.token('desktop', 'viewer');
    const refused = startRelay(t, hub.url, 'hmcp_wrong', '--log', 'trace');
    assert.match((await refused.initialize()).error.message, /HARMONY_MCP_TOKEN/);
    assert.doesNotMatch(refused.stderr + refused.lines, /hmcp_wrong/);
    assert.match((await startRelay(t, new URL('/elsewhere', hub.url).href, token).initialize()).error.message, /\/mcp URL/);
  });

  test('trusts a private authority only when told to', async (t) => {
    const { caFile, certFile, keyFile } = makeCertificate();
    const hub = await startListening(t, SERVE, ['--tls-cert', certFile, '--tls-key', keyFile]);
    assert.match((await startRelay(t, hub.url, '', '--wait-ms', '2000').initialize()).error.message, /certificate/);
    assert.ok((await startRelay(t, hub.url, '', '--ca-file', caFile).initialize()).result);
  });
});
