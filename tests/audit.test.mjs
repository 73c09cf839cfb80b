// audit.jsonl, and saved scenes, through stops, kills and a full disk.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'node:test';
import { command, messagesIn, open, session, startListening } from './support/http.mjs';
import { COMMAND, HUBS, readLines, scratch, startHub, until } from './support/hubs.mjs';

const SERVE = HUBS['harmony-mcp serve'];
const TOGGLE = { device_id: 'light_bedroom', action: 'toggle' };

for (const [name, hubCommand] of Object.entries(HUBS)) {
  test(`${name} records every call, refused ones too, and all are there after a clean stop`, async (t) => {
    const hub = await startListening(t, hubCommand);
    const [owner, viewer] = [await session(hub.url, { token: hub.token('妈妈', 'owner') }), await session(hub.url, { token: hub.token('guest', 'viewer') })];
    await owner.call('control_device', TOGGLE);
    await viewer.call('control_device', TOGGLE);
    await owner.call('activate_scene', { scene_name: 'movie' });
    await owner.call('get_system_load', { options: { Password: 'hunter2' } });
    assert.equal((await viewer.call('read_audit')).code, 'forbidden');
    assert.deepEqual((await owner.call('read_audit', { limit: 2 })).entries.map((entry) => entry.tool), ['read_audit', 'get_system_load']);
    hub.child.kill('SIGTERM');
    await hub.exited;

    const entries = readLines(`${hub.dataDir}/audit.jsonl`);
    assert.deepEqual(entries.map(({ caller, tool, outcome }) => `${caller} ${tool} ${outcome}`), [
      '妈妈 control_device confirmed', 'guest control_device refused', '妈妈 activate_scene confirmed',
      '妈妈 get_system_load answered', 'guest read_audit refused', '妈妈 read_audit answered',
    ]);
    assert.deepEqual([entries[0].v, entries[0].arguments, Math.abs(Date.parse(entries[0].time) - Date.now()) < 600_000], [1, TOGGLE, true]);
    const printed = command('audit', '--data-dir', hub.dataDir);
    assert.match(printed, /guest {2}control_device .* refused \(forbidden\)/);
    assert.ok(!printed.includes('hunter2'));
  });
}

test('a torn last line is passed over and mended, and a large file is rotated', async (t) => {
  const dataDir = scratch();
  const old = `${JSON.stringify({ v: 1, time: '2026-12-25T00:00:00.000Z', caller: 'old', tool: 'x', arguments: { pad: 'x'.repeat(1000) }, outcome: 'answered', duration_ms: 0 })}\n`;
  fs.writeFileSync(`${dataDir}/audit.jsonl`, `${old.repeat(5000)}{"v":1,"ti`);
  assert.equal(command('audit', '--data-dir', dataDir, '--json', '--last', '1'), old);
  const hub = startHub(t, SERVE, ['--data-dir', dataDir]);
  assert.equal((await hub.call('read_audit', { limit: 1 })).entries[0].caller, 'old');
  await hub.end();
  assert.deepEqual(['audit.1.jsonl', 'audit.jsonl'].map((file) => readLines(`${dataDir}/${file}`).length), [5000, 1]);
  assert.match(command('audit', '--data-dir', dataDir, '--last', '2'), /old.*\n.*\(stdio\) {2}read_audit/);
});

test('a full disk is reported, the lights work, and the gap is counted', async (t) => {
  const dataDir = scratch();
  fs.symlinkSync('/dev/full', `${dataDir}/audit.jsonl`);
  const hub = startHub(t, SERVE, ['--data-dir', dataDir]);
  assert.equal((await hub.call('control_device', TOGGLE)).outcome, 'confirmed');
  await until(() => hub.stderr.includes('No space left'));
  assert.match((await hub.call('read_audit')).warning, /No space left/);
  fs.unlinkSync(`${dataDir}/audit.jsonl`);
  assert.equal((await hub.call('control_device', TOGGLE)).outcome, 'confirmed');
  await hub.end();
  const entries = readLines(`${dataDir}/audit.jsonl`);
  assert.ok(entries[0].lost >= 1);
  assert.equal(entries[0].lost + entries.length - 1, 3);
});

test('after a kill at any moment, every acknowledged scene is there and the audit reads', async (t) => {
  const dataDir = scratch();
  const acknowledged = [];
  for (let round = 0; round < 12; round++) {
    const hub = startHub(t, SERVE, ['--data-dir', dataDir]);
    const { scenes } = await hub.call('get_all_devices');
    assert.deepEqual(acknowledged.filter((name) => !scenes.includes(name)), []);
    const save = (name) => hub.call('save_scene', { scene_name: name, actions: [TOGGLE] }).then(({ success }) => success && acknowledged.push(name), () => {});
    const saves = Array.from({ length: 15 }, (_, n) => save(`s${round}x${n}`));
    await saves[0];
    await sleep(round);
    hub.child.kill('SIGKILL');
    await Promise.all(saves);
  }
  assert.ok(acknowledged.length >= 12);
  assert.match(command('audit', '--data-dir', dataDir), /save_scene/);
});

const MIB = 2 ** 20;
const stored = (dataDir) => execFileSync(COMMAND, ['audit', '--data-dir', dataDir, '--json'], { encoding: 'utf8', maxBuffer: 64 * MIB }).trimEnd().split('\n').map((line) => JSON.parse(line));
/** A line as release 0.1 wrote it, of about `bytes`. */
const lineOf = (caller, outcome, n, bytes = 0) => `${JSON.stringify({ v: 1, time: '2026-12-25T00:00:00.000Z', caller, tool: 'control_device', arguments: { n, pad: 'x'.repeat(bytes) }, outcome, duration_ms: 0 })}\n`;

/** Fills `audit.jsonl` with `text`, so that the next call rotates it. */
async function rotate(hub, dataDir, text) {
  fs.appendFileSync(`${dataDir}/audit.jsonl`, text);
  await hub.call('get_system_load');
  await until(() => fs.statSync(`${dataDir}/audit.jsonl`, { throwIfNoEntry: false })?.size < MIB && fs.readFileSync(`${dataDir}/audit.jsonl`).length > 0);
}

test('neither reads nor a flood of commands rotate a few commands away, and the files stay bounded', async (t) => {
  const dataDir = scratch();
  const hub = startHub(t, SERVE, ['--data-dir', dataDir]);
  await hub.call('control_device', TOGGLE);
  await until(() => command('audit', '--data-dir', dataDir));
  let flooded = 0;
  const flood = () => Array.from({ length: 330 }, () => lineOf('flood', 'confirmed', flooded++, 16_000)).join('');
  for (let round = 0; round < 5; round++) await rotate(hub, dataDir, flood());
  for (let round = 0; round < 6; round++) await rotate(hub, dataDir, lineOf('viewer', 'answered', 0, 16_000).repeat(330));
  await hub.end();

  const commands = stored(dataDir).filter((entry) => entry.outcome === 'confirmed');
  assert.deepEqual(commands[0].arguments, TOGGLE);
  const kept = commands.slice(1).map((entry) => entry.arguments.n);
  assert.ok(kept.length > 1000);
  assert.deepEqual(kept, Array.from(kept, (_, index) => flooded - kept.length + index));
  assert.ok(fs.readdirSync(dataDir).reduce((sum, file) => sum + fs.statSync(`${dataDir}/${file}`).size, 0) < 43 * MIB);
  const { entries } = await startHub(t, SERVE, ['--data-dir', dataDir]).call('read_audit');
  assert.deepEqual(entries.at(-1).arguments, TOGGLE);
});

test('a kill while commands are being archived neither loses nor doubles one', async (t) => {
  const [first, second] = [1, 2].map((n) => lineOf('me', 'confirmed', n));
  const leftovers = [
    { 'audit.commands.jsonl': first, 'audit.4.jsonl': second, 'audit.commands.new': first + second.slice(0, 20) },
    { 'audit.commands.jsonl': first, 'audit.4.jsonl': second, 'audit.commands.new': first + second },
    { 'audit.commands.jsonl': first, 'audit.commands.new': first + second },
  ];
  for (const files of leftovers) {
    const dataDir = scratch();
    for (const [file, text] of Object.entries(files)) fs.writeFileSync(`${dataDir}/${file}`, text);
    assert.equal(command('audit', '--data-dir', dataDir, '--json'), first + second);
    await rotate(startHub(t, SERVE, ['--data-dir', dataDir]), dataDir, lineOf('viewer', 'answered', 0, 16_000).repeat(330));
    assert.equal(fs.readFileSync(`${dataDir}/audit.commands.jsonl`, 'utf8'), first + second);
  }
});

test('while the disk stalls, reads take no room from the commands that wait for it', async (t) => {
  const dataDir = scratch();
  const holder = spawn('flock', [`${dataDir}/audit.lock`, 'sh', '-c', 'echo held; cat']);
  t.after(() => holder.stdin.end());
  await once(holder.stdout, 'data');
  const hub = startHub(t, SERVE, ['--data-dir', dataDir]);
  for (let round = 0; round < 15; round++) {
    await Promise.all(Array.from({ length: 100 }, () => hub.call('query_device_status', { device_id: 'light_bedroom', pad: 'x'.repeat(1900) })));
    await hub.call('control_device', TOGGLE);
  }
  holder.stdin.end();
  await hub.end();
  const entries = stored(dataDir);
  const { lost } = entries.find((entry) => entry.lost);
  assert.deepEqual([entries.filter((entry) => entry.commanded).length, lost + entries.length - 1], [15, 1515]);
});

test("the page keeps a command through a flood, and a token made again does not see the old one's", async (t) => {
  const hub = await startListening(t, SERVE, ['--rate-limit', '0']);
  const commandsOn = async (token) => {
    const page = await open(new URL('/page/events', hub.url).href, { method: 'GET', token });
    await until(() => page.text.includes('\n\n'));
    page.abort();
    return messagesIn(page.text.split('\n\n')[0])[0].commands.filter((entry) => entry.commanded).map((entry) => entry.device_id);
  };
  const [old, owner] = [hub.token('kids', 'operator'), hub.token('me', 'owner')];
  const kids = await session(hub.url, { token: old });
  await kids.call('control_device', TOGGLE);
  for (let n = 0; n < 210; n++) await kids.call('control_device', { ...TOGGLE, action: 'get_status' });
  assert.deepEqual(await commandsOn(old), ['light_bedroom']);
  command('token', 'revoke', 'kids', '--data-dir', hub.dataDir);
  assert.deepEqual([await commandsOn(hub.token('kids', 'operator', '--room', 'living')), await commandsOn(owner)], [[], ['light_bedroom']]);
  assert.ok(!fs.readFileSync(`${hub.dataDir}/audit.jsonl`, 'utf8').includes(createHash('sha256').update(old).digest('hex')));
});
