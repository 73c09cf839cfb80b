// The data folder: who may read it, and tokens on a disk that is full or has stalled.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { command, initialize, send, session, startListening } from './support/http.mjs';
import { HUBS, ROOT, scratch, startHub } from './support/hubs.mjs';

const SERVE = HUBS['harmony-mcp serve'];
const ON = { device_id: 'light_bedroom', action: 'on' };
const statusOf = async (hub, token) => (await send(hub.url, { token, body: initialize() })).status;
const tokenNames = (dataDir) => command('token', 'list', '--data-dir', dataDir).match(/^[^\t\n]+/gm);

function copyOf(sample) {
  const dataDir = scratch();
  fs.cpSync(`${ROOT}/tests/stored/${sample}`, dataDir, { recursive: true });
  return dataDir;
}

test("in a folder that others can read, the hub's files become its owner's alone", async (t) => {
  const dataDir = copyOf('v1/data');
  for (const file of ['notes.json', 'audit.3.jsonl', 'scenes.new', 'tokens.lock']) fs.writeFileSync(`${dataDir}/${file}`, '');
  for (const file of fs.readdirSync(dataDir)) fs.chmodSync(`${dataDir}/${file}`, 0o644);
  fs.chmodSync(dataDir, 0o755);
  const hub = startHub(t, SERVE, ['--data-dir', dataDir]);
  await hub.call('control_device', { ...ON, idempotency_key: 'once' });
  await hub.call('save_scene', { scene_name: 'x', actions: [ON] });
  await hub.end();
  assert.deepEqual(fs.readdirSync(dataDir).filter((file) => (fs.statSync(`${dataDir}/${file}`).mode & 0o777) !== 0o600), ['notes.json']);
});

test('a token is revoked on a full disk, and its name is free afterwards', async (t) => {
  const hub = await startListening(t, SERVE);
  const [lost, kept] = [hub.token('lost', 'owner'), hub.token('kept', 'owner')];
  const onFullDisk = (...args) => {
    fs.symlinkSync('/dev/full', `${hub.dataDir}/tokens.new`);
    return command('token', ...args, '--data-dir', hub.dataDir);
  };
  const before = fs.readFileSync(`${hub.dataDir}/tokens.json`);
  assert.throws(() => onFullDisk('create', 'more', '--role', 'owner'), /No space left/);
  onFullDisk('revoke', 'lost');
  assert.equal(fs.readFileSync(`${hub.dataDir}/tokens.json`).filter((byte, at) => byte !== before[at]).length, 1);
  assert.deepEqual([await statusOf(hub, lost), await statusOf(hub, kept), tokenNames(hub.dataDir)], [401, 200, ['kept']]);
  assert.deepEqual([await statusOf(hub, hub.token('lost', 'viewer')), await statusOf(hub, lost)], [200, 401]);
});

test("another process's create or revoke holds for the very next request", async (t) => {
  const hub = await startListening(t, SERVE);
  for (let round = 0; round < 10; round++) {
    const token = hub.token('guest', 'viewer');
    assert.equal(await statusOf(hub, token), 200);
    command('token', 'revoke', 'guest', '--data-dir', hub.dataDir);
    assert.equal(await statusOf(hub, token), 401);
  }
});

test('while the token file does not answer, known tokens command, others are told why not, and the hub can stop', async (t) => {
  const hub = await startListening(t, SERVE);
  const client = await session(hub.url, { token: hub.token('me', 'operator') });
  // Opening a pipe that nobody writes to waits for ever.
  execFileSync('mkfifo', [`${hub.dataDir}/pipe`]);
  fs.renameSync(`${hub.dataDir}/pipe`, `${hub.dataDir}/tokens.json`);
  for (let n = 0; n < 5; n++) assert.equal((await client.call('control_device', ON)).outcome, 'confirmed');
  const stranger = await send(hub.url, { token: 'hmcp_unknown', body: initialize() });
  assert.deepEqual([stranger.status, /disk is not answering/.test(stranger.text)], [503, true]);
  assert.equal(await hub.kill('SIGTERM'), 0);
});

test('a folder with archived commands, merged refusals and a struck-out token opens', async (t) => {
  const dataDir = copyOf('v1-extended');
  assert.deepEqual(tokenNames(dataDir), ['平板']);
  assert.match(command('audit', '--data-dir', dataDir), /^.*平板 {2}control_device.*confirmed\n(.*refused \(forbidden\)\n){3}.*refused \(forbidden\) {2}×7 since 20.*\n/);
  const hub = await startListening(t, SERVE, [], dataDir);
  const owner = await session(hub.url, { token: hub.token('me', 'owner') });
  assert.equal((await owner.call('read_audit')).entries.at(-1).commanded, true);
  const client = await session(hub.url, { token: 'hmcp_sample' });
  assert.equal((await client.call('activate_scene', { scene_name: 'read' })).success, true);
});
