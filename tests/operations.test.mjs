// Running a hub for long: --url, health, metrics, the units, and mistakes that once passed in silence.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { command, makeCertificate, send, session, standIn, startListening } from './support/http.mjs';
import { COMMAND, HOUSEHOLD, HUBS, ROOT, scratch, scratchFile } from './support/hubs.mjs';
import { launch } from './support/model.mjs';
import { freePort } from './support/zigbee.mjs';

const SERVE = HUBS['harmony-mcp serve'];
const TOGGLE = ['call', 'control_device', '{"device_id":"卧室灯","action":"toggle"}'];

describe('--url', () => {
  test('commands the running hub, however its address is written and whatever home the environment names', async (t) => {
    const hub = await startListening(t, SERVE);
    const unused = `${scratch()}/unused`;
    const env = { HARMONY_MCP_TOKEN: hub.token('me', 'operator'), HARMONY_MCP_HOME: unused, HARMONY_MCP_DATA_DIR: unused };
    const { origin } = new URL(hub.url);
    for (const route of ['', '/', '/mcp', '/mcp/', '/sse', '/home']) {
      const { code, stderr } = await launch(t, [...TOGGLE, '--url', origin + route], env);
      assert.deepEqual([code, stderr], [0, '']);
    }
    assert.match((await launch(t, ['ask', '打开卧室灯', '--url', origin], env)).stdout, /\[confirmed\] light_bedroom/);
    assert.match((await launch(t, ['resources', 'harmony://boards', '--url', origin], env)).stdout, /"online":true/);
    assert.deepEqual([hub.ran().length, fs.existsSync(unused)], [7, false]);
  });

  test('names what stands in the way, and runs nothing', async (t) => {
    const hub = await startListening(t, SERVE);
    const token = hub.token('me', 'operator');
    const website = await standIn(t, (_, response) => response.end('<html>'));
    for (const [flags, HARMONY_MCP_TOKEN, cause] of [
      [[hub.url], '', /needs a token.*HARMONY_MCP_TOKEN/],
      [[hub.url], 'hmcp_swordfish', /did not accept the token/],
      [[`http://127.0.0.1:${await freePort()}/?key=swordfish`], token, /cannot be reached.*refused/],
      [[website.url], token, /is no hub/],
      [[new URL(hub.url).host], token, /must look like http:/],
      [[hub.url.replace('//', '//me:swordfish@')], token, /no user or password/],
      [[hub.url, '--home', HOUSEHOLD], token, /--home cannot be used with --url/],
    ]) {
      const { code, stdout, stderr } = await launch(t, [...TOGGLE, '--url', ...flags], { HARMONY_MCP_TOKEN });
      assert.match(stderr, cause);
      assert.deepEqual([code, stdout, /swordfish/.test(stderr)], [1, '', false]);
    }
    assert.deepEqual(hub.ran(), []);
  });

  test('trusts a private authority only when it is given', async (t) => {
    const { caFile, certFile, keyFile } = makeCertificate();
    const hub = await startListening(t, SERVE, ['--tls-cert', certFile, '--tls-key', keyFile]);
    assert.match((await launch(t, [...TOGGLE, '--url', hub.url])).stderr, /unknown authority/);
    assert.equal((await launch(t, [...TOGGLE, '--url', hub.url, '--ca-file', caFile])).code, 0);
    assert.equal(hub.ran().length, 1);
  });
});

for (const [name, hubCommand] of Object.entries(HUBS)) {
  test(`${name}: anyone may ask for its health, and an owner for its metrics`, async (t) => {
    const devices = [{ id: 'lamp', kind: 'light', room: 'Hall' }, { id: 'arm', kind: 'switch', driver: { type: 'app' } }];
    const hub = await startListening(t, hubCommand, ['--home', scratchFile('home.json5', { boards: [{ id: '车库 "a\\b"', devices }] })]);
    const get = (route, token, headers) => send(new URL(route, hub.url).href, { method: 'GET', token, headers });
    const token = hub.token('me', 'owner');
    for (const answer of [await get('/healthz'), await get('/home/healthz', 'wrong'), await get('/healthz', undefined, { host: 'hub' })]) {
      assert.deepEqual([answer.status, answer.text], [200, 'ok\n']);
    }
    for (const [other, status] of [[undefined, 401], [hub.token('model', 'operator'), 403], [hub.token('lodger', 'owner', '--room', 'Hall'), 403]]) {
      assert.equal((await get('/metrics', other)).status, status);
    }

    const owner = await session(hub.url, { token });
    const once = { device_id: 'lamp', action: 'on', idempotency_key: 'once' };
    for (const args of [once, once, { device_id: 'lamp', action: 'fly' }]) await owner.call('control_device', args);
    await owner.call('control_devices', { device_ids: ['lamp', 'arm'], action: 'off' });
    const { headers, text } = await get('/metrics', token);
    assert.match(headers['content-type'], /^text\/plain; version=0\.0\.4/);
    const samples = text.match(/(?<=^harmony_mcp_).*/gm);
    for (const sample of samples) assert.match(sample, /^[a-z_]+(\{[a-z]+="([^"\\]|\\["\\n])*"\})? [\d.]+$/);
    const expected = [
      'commands_total{outcome="confirmed"} 2', 'commands_total{outcome="refused"} 1', 'commands_total{outcome="offline"} 1', 'commands_total{outcome="unknown"} 0',
      'command_duration_seconds_bucket{le="10"} 2', 'command_duration_seconds_bucket{le="+Inf"} 2', 'command_duration_seconds_count 2',
      'devices{state="online"} 1', 'devices{state="offline"} 1', 'board_online{board="车库 \\"a\\\\b\\""} 1', 'sessions 1', 'open_calls 0', 'store_failing{store="audit"} 0',
    ];
    assert.deepEqual(expected.filter((sample) => !samples.includes(sample)), [], text);
  });
}

test('systemd accepts both units, and finds them well confined', () => {
  const folder = scratch();
  for (const unit of ['harmony-mcp.service', 'harmony-mcp-node@.service']) {
    // It checks that the program is there.
    const text = fs.readFileSync(`${ROOT}/packaging/${unit}`, 'utf8').replace('/usr/local/bin/harmony-mcp', `"${COMMAND}"`);
    const file = `${folder}/${unit.replace('@', '@garage')}`;
    fs.writeFileSync(file, text);
    const verdict = spawnSync('systemd-analyze', ['verify', '--recursive-errors=no', file], { encoding: 'utf8' });
    assert.ifError(verdict.error);
    assert.deepEqual([verdict.status, verdict.stderr.split('\n').filter((line) => line.includes('harmony-mcp'))], [0, []]);
    const exposure = execFileSync('systemd-analyze', ['security', '--offline=true', file], { encoding: 'utf8', stdio: 'pipe' });
    assert.ok(Number(/exposure level.*: ([\d.]+)/.exec(exposure)[1]) < 2, exposure);
  }
});

test('a listener that would need a token, and has nowhere to keep one, does not start', async (t) => {
  const real = scratchFile('home.json5', { boards: [{ id: 'a', devices: [{ id: 'arm', kind: 'switch', driver: { type: 'app' } }] }] });
  for (const [flags, reason] of [[['0', '--home', real], /real devices.*--data-dir/], [['0.0.0.0:0'], /beyond loopback.*--data-dir/]]) {
    const { code, stderr } = await launch(t, ['serve', '--http', ...flags]);
    assert.match(stderr, reason);
    assert.deepEqual([code, /listening on/.test(stderr)], [1, false]);
  }
});

test('a mistyped data folder never passes in silence', async (t) => {
  const typo = `${scratch()}/dta`;
  for (const words of [['token', 'list'], ['token', 'revoke', 'me'], ['audit']]) {
    const { code, stderr } = await launch(t, [...words, '--data-dir', typo]);
    assert.deepEqual([code, stderr.includes(typo), fs.existsSync(typo)], [1, true, false]);
  }
  assert.match((await launch(t, ['token', 'list', '--data-dir', scratch()])).stderr, /no token in/);
  assert.match((await launch(t, ['audit', '--data-dir', scratch()])).stderr, /No call is recorded/);
  assert.match((await launch(t, ['call', 'get_routines', '--data-dir', `${scratch()}/dta`])).stderr, /dta is new/);
  const made = await launch(t, ['token', 'create', 'me', '--role', 'owner', '--data-dir', typo]);
  assert.match(made.stderr, /Made the folder .*dta/);
  assert.match(made.stdout, /^hmcp_\w+\n$/);
});

test('token, audit and check take their files from the environment, unless it is blank', async (t) => {
  const env = { HARMONY_MCP_HOME: HOUSEHOLD, HARMONY_MCP_DATA_DIR: scratch() };
  await launch(t, ['token', 'create', 'me', '--role', 'owner'], env);
  await launch(t, ['call', 'get_all_devices'], env);
  for (const [words, output] of [[['token', 'list'], /^me\towner/], [['audit'], /get_all_devices/], [['check'], /^No mistakes/]]) {
    assert.match((await launch(t, words, env)).stdout, output);
    assert.match((await launch(t, words, { HARMONY_MCP_HOME: '', HARMONY_MCP_DATA_DIR: ' ' })).stderr, /--data-dir|<FILE>/);
  }
});

test('bash completes every flag of every command', () => {
  const script = scratchFile('completions.bash', command('completions', 'bash'));
  // Calls whatever is registered for the command, as bash would.
  const complete = `source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
    $(complete -p harmony-mcp | grep -Po '(?<=-F )\\S+') harmony-mcp "\${@: -1}" "\${@: -2:1}"; echo "\${COMPREPLY[@]}"`;
  for (const line of fs.readFileSync(`${ROOT}/tests/surface/flags.txt`, 'utf8').match(/^harmony-mcp .*/gm)) {
    const words = line.split(' ').filter((word) => !word.startsWith('--'));
    const offered = execFileSync('bash', ['-c', complete, script, ...words, '--'], { encoding: 'utf8' });
    assert.equal([...words, ...offered.trim().split(' ').sort()].join(' '), line);
  }
});
