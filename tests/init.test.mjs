// From nothing to a first lamp. Home Assistant's half is in tests/home-assistant/first-run.test.mjs.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import JSON5 from 'json5';
import mqtt from 'mqtt';
import { command, session, startListening } from './support/http.mjs';
import { COMMAND, HUBS, scratch, scratchFile, until } from './support/hubs.mjs';
import { launch } from './support/model.mjs';
import { freePort, listOfLamps, startBroker, startEcho } from './support/zigbee.mjs';

const PASSWORD = ' "sword\\fish", // 密码 ${HOME} ';
const init = (t, home, ...flags) => launch(t, ['init', '--home', home, ...flags]);
const gatewayIn = (home) => JSON5.parse(fs.readFileSync(home, 'utf8')).boards[0].zigbee2mqtt;
const modeOf = (file) => fs.statSync(file).mode & 0o777;

async function startGuardedBroker(t, password) {
  const port = await freePort();
  const passwords = `${scratch()}/passwords`;
  execFileSync('mosquitto_passwd', ['-c', '-b', passwords, '007', password]);
  await startEcho(t, await startBroker(t, `listener ${port} 127.0.0.1\npassword_file ${passwords}\n`));
  return `127.0.0.1:${port}`;
}

test('what it prints switches a lamp, and lets a client in', async (t) => {
  const broker = await startBroker(t);
  const echo = await startEcho(t, broker);
  const folder = `${scratch()}/Ann's 家`;
  const home = `${folder}/home.json5`;
  const { code, stdout, stderr } = await init(t, home, '--broker', broker.url);
  assert.equal(code, 0, stderr);
  assert.match(stdout, /Devices: 1\.\n {2}desk_lamp \(light\)/);
  assert.deepEqual(fs.readdirSync(folder), ['data', 'home.json5']);
  assert.deepEqual([home, `${folder}/data`, `${folder}/data/tokens.json`].map(modeOf), [0o600, 0o700, 0o600]);
  assert.deepEqual(echo.sets, []);

  const PATH = `${path.dirname(COMMAND)}:${process.env.PATH}`;
  const first = await launch(t, ['-c', /harmony-mcp call .*/.exec(stdout)[0]], { PATH }, 'sh');
  assert.equal(JSON.parse(first.stdout).outcome, 'confirmed');
  assert.deepEqual(echo.sets.map((set) => set.payload), [{ state: 'ON' }]);

  const [byUrl, byRelay] = stdout.match(/\{"mcpServers.*/g).map((json) => JSON.parse(json).mcpServers.home);
  const token = byRelay.env.HARMONY_MCP_TOKEN;
  assert.equal(byUrl.headers.Authorization, `Bearer ${token}`);
  const hub = await startListening(t, HUBS['harmony-mcp serve'], ['--home', home], `${folder}/data`);
  const client = await session(hub.url, { token });
  assert.equal((await client.call('control_device', { device_id: 'desk_lamp', action: 'off' })).outcome, 'confirmed');
});

test('it overwrites neither a home file nor a token', async (t) => {
  const home = scratchFile('home.json5', 'mine');
  const folder = path.dirname(home);
  const flags = ['--broker', '127.0.0.1', '--no-check'];
  fs.symlinkSync('nowhere', `${folder}/link.json5`);
  for (const taken of [home, `${folder}/link.json5`]) {
    const refused = await init(t, taken, ...flags);
    assert.deepEqual([refused.code, /is there already/.test(refused.stderr)], [1, true]);
  }
  assert.deepEqual([fs.readFileSync(home, 'utf8'), fs.readdirSync(folder)], ['mine', ['home.json5', 'link.json5']]);

  for (const name of ['a', 'b']) assert.equal((await init(t, `${folder}/${name}.json5`, ...flags)).code, 0);
  assert.match(command('token', 'list', '--data-dir', `${folder}/data`), /^assistant\toperator.*\nassistant-2\toperator.*\n$/);
});

test('a user and a password stay as they were typed, and are never printed', async (t) => {
  const address = await startGuardedBroker(t, PASSWORD);
  const home = `${scratch()}/home.json5`;
  const { code, stdout, stderr } = await init(t, home, '--log', 'trace', '--broker', address, '--username', '007', '--password-file', scratchFile('password', `\ufeff${PASSWORD}\r\n  \r\n`));
  assert.equal(code, 0, stderr);
  assert.deepEqual(gatewayIn(home), { broker: `mqtt://${address}`, username: '007', password: PASSWORD });
  assert.doesNotMatch(stdout + stderr, /sword/);
});

test('it finds a base topic of another name', async (t) => {
  const broker = await startBroker(t);
  const bridge = await mqtt.connectAsync(broker.url);
  await bridge.publishAsync('家/z2m/bridge/state', 'online', { retain: true, qos: 1 });
  await bridge.publishAsync('家/z2m/bridge/devices', JSON.stringify(listOfLamps('台灯')), { retain: true, qos: 1 });
  await bridge.endAsync();
  const home = `${scratch()}/home.json5`;
  assert.match((await init(t, home, '--broker', broker.url, '--base-topic', 'z2m')).stderr, /Set the base topic to "家\/z2m"/);
  assert.match((await init(t, home, '--broker', broker.url)).stdout, /台灯 \(light\)/);
  assert.equal(gatewayIn(home).base_topic, '家/z2m');
});

test('what does not work is named, and leaves nothing behind', async (t) => {
  const guarded = await startGuardedBroker(t, 'right');
  const nobody = `127.0.0.1:${await freePort()}`;
  const secret = scratchFile('secret', 'swordfish');
  for (const [flags, cause] of [
    [[], /no terminal.*--broker.*--home-assistant/],
    [['--home-assistant', nobody], /no terminal.*--token-file/],
    [['--home-assistant', nobody, '--token-file', secret], /Home Assistant.*cannot be reached/],
    [['--home-assistant', nobody, '--token-file', scratchFile('token', 'swordfish and chips')], /one word/],
    [['--broker', `mqtt://me:swordfish@${nobody}`], /cannot be reached.*refused/],
    [['--broker', `http://me:swordfish@${nobody}`, '--no-check'], /^harmony-mcp: the broker must look like mqtt:/],
    [['--broker', guarded], /--username and --password-file/],
    [['--broker', guarded, '--username', '007', '--password-file', secret], /refused the connection/],
    [['--broker', guarded, '--username', '007', '--password-file', scratchFile('empty', '')], /first line must be the password/],
    [['--broker', (await startBroker(t)).url], /no zigbee2mqtt has published/],
  ]) {
    const folder = scratch();
    const { code, stdout, stderr } = await launch(t, ['init', '--home', `${folder}/new/home.json5`, ...flags], { TMPDIR: folder });
    assert.match(stderr, cause);
    assert.deepEqual([code, stdout, /swordfish/.test(stderr), fs.readdirSync(folder)], [1, '', false, []]);
  }
});

test('at a terminal it asks, asks again after a mistake, and does not show the password', async (t) => {
  const address = await startGuardedBroker(t, 'swordfish');
  const HARMONY_MCP_HOME = `${scratch()}/home.json5`;
  const running = launch(t, ['-qec', 'exec "$COMMAND" init', '/dev/null'], { COMMAND, HARMONY_MCP_HOME }, 'script');
  let seen = 0;
  async function answer(prompt, text) {
    await until(() => running.output.stdout.includes(prompt, seen), prompt);
    seen = running.output.stdout.length;
    running.child.stdin.write(`${text}\n`);
  }
  await answer('Address: ', 'the attic');
  await answer('Address: ', `mqtt://127.0.0.1:${await freePort()}`);
  await answer('Address: ', `mqtt://${address}`);
  await answer('User: ', '007');
  // The prompt comes a moment before the echo is off.
  const terminal = `/proc/${fs.readFileSync(`/proc/${running.child.pid}/task/${running.child.pid}/children`, 'utf8').trim()}/fd/0`;
  await until(() => / -echo /.test(execFileSync('stty', ['-a', '-F', terminal], { encoding: 'utf8' })));
  await answer('Password', 'swordfish');
  const { code, stdout } = await running;
  assert.deepEqual([code, /desk_lamp/.test(stdout), /swordfish/.test(stdout)], [0, true, false], stdout);
  assert.equal(gatewayIn(HARMONY_MCP_HOME).password, 'swordfish');
});
