// The command service as both hubs run it: through kills, stops, broken streams and wrong clocks.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import { describe, test } from 'node:test';
import { withFalseClock } from './support/faketime.mjs';
import { command, open, rpc, send, session, startListening } from './support/http.mjs';
import { HOUSEHOLD, HUBS, ROOT, readLines, scratch, scratchFile, startHub, until } from './support/hubs.mjs';
import { watchQuestions } from './support/questions.mjs';

const TOGGLE = { device_id: 'light_bedroom', action: 'toggle', idempotency_key: 'once' };
const WELCOME = { name: 'activate_scene', arguments: { scene_name: 'welcome' } };
const STATELESS = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': {} };

function post(url, token, headers, body) {
  const usual = { accept: 'application/json, text/event-stream', 'content-type': 'application/json', authorization: `Bearer ${token}` };
  return http.request(url, { method: 'POST', agent: false, headers: { ...usual, ...headers } }).on('error', () => {}).end(JSON.stringify(body));
}

for (const [name, hubCommand] of Object.entries(HUBS)) {
  describe(name, () => {
    test('an idempotency key outlives a kill', async (t) => {
      const flags = ['--data-dir', scratch()];
      const first = startHub(t, hubCommand, flags);
      const result = await first.call('control_device', TOGGLE);
      first.child.kill('SIGKILL');
      const second = startHub(t, hubCommand, flags);
      assert.deepEqual(await second.call('control_device', TOGGLE), { ...result, outcome: 'confirmed', repeat: true });
      assert.deepEqual([first.ran().length, second.ran().length], [1, 0]);
    });

    test('a question ends with the stream that its answer would take, and nothing of its call runs', async (t) => {
      const hub = await startListening(t, hubCommand, ['--home', HOUSEHOLD]);
      const token = hub.token('assistant', 'operator');
      const page = await watchQuestions(hub.url, hub.token('me', 'owner'));
      const { headers: inSession } = await session(hub.url, { token });
      const stateless = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': WELCOME.name };
      for (const [headers, params] of [[inSession, WELCOME], [stateless, { ...WELCOME, _meta: STATELESS }]]) {
        const request = post(hub.url, token, headers, rpc('tools/call', params));
        const id = await page.asked();
        request.destroy();
        await page.over();
        assert.equal(await page.approve(id), 404);
      }
      await until(() => command('audit', '--data-dir', hub.dataDir).match(/activate_scene.* refused/g)?.length === 2);
      assert.deepEqual(hub.ran(), []);
    });

    test('a stop does not wait for a person, and starts nothing', async (t) => {
      const hub = await startListening(t, hubCommand, ['--home', HOUSEHOLD]);
      const token = hub.token('me', 'owner');
      const page = await watchQuestions(hub.url, token);
      const scene = (await session(hub.url, { token })).call(WELCOME.name, WELCOME.arguments);
      await page.asked();
      await hub.kill('SIGTERM');
      const { details } = await scene;
      assert.deepEqual(details.map((step) => /withdrawn/.test(step.error)), [true, true]);
      assert.deepEqual(hub.ran(), []);
    });
  });
}

const SERVE = HUBS['harmony-mcp serve'];

test('a question ends with its /sse stream', async (t) => {
  const hub = await startListening(t, SERVE, ['--home', HOUSEHOLD]);
  const token = hub.token('me', 'owner');
  const page = await watchQuestions(hub.url, token);
  const stream = await open(new URL('/sse', hub.url).href, { method: 'GET', token });
  const [, endpoint] = await until(() => /data: (\S+)/.exec(stream.text));
  await send(new URL(endpoint, hub.url).href, { token, body: rpc('tools/call', WELCOME) });
  const id = await page.asked();
  stream.abort();
  await page.over();
  assert.deepEqual([await page.approve(id), hub.ran()], [404, []]);
});

test('every step of a large scene can be found in the audit', async (t) => {
  const lamps = Array.from({ length: 300 }, (_, n) => ({ id: `lamp${n}`, kind: 'light' }));
  const actions = [...lamps.map(({ id }) => ({ device_id: id, action: 'on' })), { device_id: 'door', action: 'unlock' }];
  const devices = [...lamps, { id: 'door', kind: 'lock', approval: false }];
  const dataDir = scratch();
  const hub = startHub(t, SERVE, ['--data-dir', dataDir, '--timeout-ms', '20000', '--home', scratchFile('home.json5', { boards: [{ id: 'b', devices }], scenes: { all: { actions } } })]);
  await hub.call('activate_scene', { scene_name: 'all' });
  await hub.end();
  const lines = readLines(`${dataDir}/audit.jsonl`);
  assert.deepEqual(lines.map((line) => line.part), [[1, 3], [2, 3], [3, 3]]);
  assert.deepEqual(lines.flatMap((line) => line.details), actions.map((action) => ({ ...action, outcome: 'confirmed' })));
  assert.match(command('audit', '--data-dir', dataDir), /^ {4}door unlock {2}confirmed$/m);
});

test('a wall clock before 1970 or after 9999 costs nothing but the date', async (t) => {
  for (const [offset, year] of [['-100y', '1970'], ['+9000y', '9999']]) {
    const dataDir = scratch();
    const env = withFalseClock({ FAKETIME: offset });
    const hub = startHub(t, SERVE, ['--data-dir', dataDir], { env });
    assert.equal((await hub.call('control_device', TOGGLE)).outcome, 'confirmed');
    assert.match((await hub.request('resources/read', { uri: 'system://time' })).result.contents[0].text, RegExp(year));
    assert.equal(await hub.end(), 0);
    assert.equal(readLines(`${dataDir}/audit.jsonl`)[0].time.slice(0, 4), year);
    execFileSync(SERVE[0], ['token', 'create', 'me', '--role', 'owner', '--data-dir', dataDir], { env });
  }
});

test('keys of version 1 are read', async (t) => {
  const dataDir = scratch();
  // A key's age is reckoned from the system's start, so the sample is given this moment's.
  const uptime = Math.floor(parseFloat(fs.readFileSync('/proc/uptime', 'utf8')) * 1000);
  fs.writeFileSync(`${dataDir}/keys.jsonl`, fs.readFileSync(`${ROOT}/tests/stored/keys-v1.jsonl`, 'utf8').replace(/(?<="uptime_ms":)\d+/g, uptime));
  const hub = startHub(t, SERVE, ['--data-dir', dataDir]);
  const finished = await hub.call('control_device', TOGGLE);
  const interrupted = await hub.call('activate_scene', { scene_name: 'movie', idempotency_key: 'cut' });
  assert.deepEqual([finished.state.status, finished.repeat, interrupted.details[0].may_still_run, hub.ran()], ['on', true, true, []]);
});
