// The command as a client of other servers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { startListening } from './support/http.mjs';
import { HUBS, ROOT, readLines, scratchFile, until } from './support/hubs.mjs';
import { launch, scriptedModel } from './support/model.mjs';

const config = (t, mcpServers) => ['--config', scratchFile('mcp.json', { mcpServers })];

function fickle(t, ...names) {
  const NOTES = scratchFile('notes.jsonl', '');
  const servers = Object.fromEntries(names.map((name) => [name, { command: process.execPath, args: [`${ROOT}/tests/support/fickle-server.mjs`, name], env: { NOTES } }]));
  const isRunning = (pid) => fs.existsSync(`/proc/${pid}`) && !/\) Z/.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  const notes = () => readLines(NOTES);
  return { servers, notes, allGone: () => until(() => !notes().flatMap((note) => note.pids ?? []).some(isRunning)) };
}

test('with no settings it uses the built-in home', async (t) => {
  assert.match((await launch(t, ['tools'])).stdout, /^control_device\t/m);
  const done = await launch(t, ['call', 'control_device', '{"device_id":"卧室灯","action":"on"}']);
  assert.deepEqual([done.code, JSON.parse(done.stdout).outcome], [0, 'confirmed']);
  assert.equal((await launch(t, ['call', 'control_device', '{"device_id":"x","action":"on"}'])).code, 1);
  assert.equal((await launch(t, ['call', 'make_tea'])).code, 1);
  assert.equal((await launch(t, ['call', 'control_device', '{'])).code, 2);
  assert.equal(JSON.parse((await launch(t, ['resources', 'harmony://boards'])).stdout).boards.length, 2);
  assert.match((await launch(t, ['prompts', 'smart_home_control', '{"user_request":"开灯"}'])).stdout, /request: 开灯/);
});

test('it speaks both HTTP transports, and finds out which where the file does not say', async (t) => {
  const hub = await startListening(t, HUBS['harmony-mcp serve']);
  const [headers, sse] = [{ Authorization: `Bearer ${hub.token('client', 'operator')}` }, hub.url.replace(/mcp$/, 'sse')];
  for (const entry of [{ url: hub.url }, { type: 'streamableHttp', baseUrl: hub.url }, { type: 'sse', url: sse }, { serverUrl: sse }]) {
    const { code, stderr } = await launch(t, ['call', 'control_device', '{"device_id":"卧室灯","action":"toggle"}', ...config(t, { hub: { ...entry, headers } })]);
    assert.equal(code, 0, stderr);
  }
  assert.equal(hub.ran().length, 4);
  const refused = await launch(t, ['tools', ...config(t, { hub: { url: `${hub.url}?key=hunter2` } })]);
  assert.deepEqual([refused.code, /Authorization/.test(refused.stderr), /hunter2/.test(refused.stderr)], [1, true, false]);
});

test('a mistake in the file is reported with its place', async (t) => {
  for (const [entry, cause] of [[{}, /mcp.json:1:\d+: mcpServers.a: .*either a command or a url/], [{ command: 'x', args: 'y' }, /mcpServers.a.args/]]) {
    assert.match((await launch(t, ['tools', ...config(t, { a: entry })])).stderr, cause);
  }
});

test('a server or a tool that is switched off is never run', async (t) => {
  const { servers: { a }, notes } = fickle(t, 'a');
  const off = { b: { ...a, enabled: false }, c: { ...a, disabled: 'True' }, d: { isActive: false, url: 'ws://${UNSET}' } };
  assert.match((await launch(t, ['tools', ...config(t, off)])).stderr, /no server that is switched on/);
  assert.match((await launch(t, ['tools', ...config(t, { a: { ...a, disabledTools: 'who' } })])).stderr, /disabledTools: expected a list/);
  assert.deepEqual(notes(), []);
  for (const [filter, expected] of [
    [{ includeTools: ['who', 'hang'], disabledTools: ['hang'] }, ['who']],
    [{ tools: ['*o*'], excludeTools: ['f*d', 'g*'] }, ['who']],
    [{ tools: { include: ['die', 'who'], exclude: 'die' } }, ['who']],
    [{ enabledTools: [] }, null],
  ]) {
    assert.deepEqual((await launch(t, ['tools', ...config(t, { a: { ...a, ...filter } })])).stdout.match(/^\w+/gm), expected);
  }
  assert.match((await launch(t, ['call', 'who', ...config(t, { a: { ...a, disabledTools: ['who'] } })])).stdout, /no tool/);
  assert.ok(!notes().some((note) => note.name));
});

test('variables are expanded', async (t) => {
  const { a } = fickle(t, 'a').servers;
  const entry = { command: '${NODE}', args: [a.args[0], '${OWN} ${env:WORD} ${UNSET:-c} ${PORT} $WORD'], env: { ...a.env, OWN: '<${WORD}>', PORT: 80 } };
  assert.equal((await launch(t, ['call', 'who', ...config(t, { entry })], { NODE: a.command, WORD: 'b' })).stdout, '<b> b c 80 $WORD\n');
  const hub = await startListening(t, HUBS['harmony-mcp serve']);
  const remote = { type: 'http', transportType: 'streamableHttp', url: '${HUB}', headers: { Authorization: 'Bearer ${env:TOKEN}' } };
  assert.equal((await launch(t, ['call', 'get_all_devices', ...config(t, { remote })], { HUB: hub.url, TOKEN: hub.token('client', 'viewer') })).code, 0);
});

test('an odd entry is named, and costs only itself', async (t) => {
  const odd = {
    socket: [{ url: 'ws://127.0.0.1/hunter2' }, 'url: the url must start with http'],
    unset: [{ command: 'x', env: { KEY: 'hunter2${NOT_SET}' } }, 'env: the environment variable NOT_SET is not set'],
    input: [{ command: 'x', args: ['${input:key}'] }, 'args: only an editor can ask'],
    line: [{ command: 'x', args: '--key hunter2' }, 'args: expected a list'],
    unsure: [{ command: 'x', enabled: 'no' }, 'enabled: expected true or false'],
    note: ['hunter2', 'expected an object'],
  };
  const entries = Object.fromEntries(Object.entries(odd).map(([name, [entry]]) => [name, entry]));
  const { stdout, stderr } = await launch(t, ['call', 'who', ...config(t, { ...entries, ...fickle(t, 'a').servers })]);
  assert.equal(stdout, 'a\n');
  for (const [name, [, cause]] of Object.entries(odd)) assert.match(stderr, new RegExp(`mcp.json:1:\\d+: mcpServers.${name}\\W+${cause}`));
  assert.doesNotMatch(stderr, /hunter2/);
});

test('namesakes stay apart, and a server that cannot start stops no other', async (t) => {
  const { servers, allGone } = fickle(t, 'a', '乙', '丙');
  const flags = config(t, { ...servers, missing: { command: '/no/such/program' }, silent: { command: 'sleep', args: ['600'] }, off: { command: 'x', disabled: true } });
  const { code, stdout, stderr } = await launch(t, ['tools', '--request-timeout-ms', '3000', ...flags]);
  assert.deepEqual([code, stdout.match(/^\S*who\S*/gm), stderr.match(/"\w+" cannot be used/g).length], [0, ['a__who', '___who', '___who_2'], 2]);
  assert.equal((await launch(t, ['call', '___who_2', ...config(t, servers)])).stdout, '乙\n');
  assert.match((await launch(t, ['call', 'who', ...config(t, servers)])).stdout, /Use one of: a__who, ___who, ___who_2/);
  await allGone();
});

test('a flood, a hang and a death are survived, nothing is repeated, and a new tool is seen', async (t) => {
  const { servers, notes, allGone } = fickle(t, 'a');
  const model = await scriptedModel(t, [...['flood', 'hang', 'die', 'who', 'grow', 'fresh'].map((name) => [[name, {}]]), 'Done.']);
  const { stdout } = await launch(t, ['ask', 'go', '--model', 'm', '--json', '--request-timeout-ms', '2500', ...config(t, servers)], model.env);
  assert.deepEqual(model.results().map((text) => (text.startsWith('{') ? JSON.parse(text).outcome : text)), ['flooded', 'unknown', 'unknown', 'a', 'grown', 'fresh']);
  assert.deepEqual(notes().filter((note) => note.name).map((note) => note.name), ['flood', 'hang', 'die', 'who', 'grow', 'fresh']);
  assert.ok(notes().some((note) => note.method === 'notifications/cancelled') && !notes().some((note) => note.key));
  assert.match(JSON.parse(stdout).notice, /hang did not confirm.*die did not confirm/);
  await allGone();
});

for (const [signal, code] of [['SIGHUP', 129], ['SIGINT', 130], ['SIGTERM', 143]]) {
  test(`${signal} leaves no child or grandchild`, async (t) => {
    const { servers, notes, allGone } = fickle(t, 'a');
    const calling = launch(t, ['call', 'hang', ...config(t, servers)]);
    await until(() => notes().some((note) => note.name === 'hang'));
    calling.child.kill(signal);
    assert.equal((await calling).code, code);
    await allGone();
  });
}

test('nor does a panic', async (t) => {
  const { servers, notes, allGone } = fickle(t, 'a');
  // The command reports the model's failure on stderr, and Rust panics where that cannot be written.
  const model = await scriptedModel(t, [400]);
  const asking = launch(t, ['ask', 'go', '--model', 'm', ...config(t, servers)], model.env);
  asking.child.stderr.destroy();
  assert.deepEqual([(await asking).code, notes()[0].pids.length], [101, 2]);
  await allGone();
});
