// Each fault is named with its remedy, and looking changes nothing.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { withFalseClock } from './support/faketime.mjs';
import { command, session, startListening } from './support/http.mjs';
import { HUBS, ROOT, scratch, scratchFile, until } from './support/hubs.mjs';
import { launch } from './support/model.mjs';
import { freePort, startBroker, startEcho } from './support/zigbee.mjs';

const homeWith = (board, more) => scratchFile('home.json5', { time_zone: 'Asia/Shanghai', boards: [{ id: 'main', ...board }], ...more });
const lamps = (...ids) => ({ devices: ids.map((id) => ({ id, kind: 'light', room: `${id} room` })) });
const call = (home, dataDir, tool, args) => command('call', tool, JSON.stringify(args), '--home', home, '--data-dir', dataDir);
const contentsOf = (folder) => fs.readdirSync(folder).map((name) => [name, fs.statSync(`${folder}/${name}`).mode, fs.readFileSync(`${folder}/${name}`, 'hex')]);

/** Its output, once it has shown just these faults, each with its remedy on the next line. */
async function assertFaults(t, home, dataDir, expected, env = {}) {
  const { code, stdout, stderr } = await launch(t, ['doctor', '--home', home, ...(dataDir ? ['--data-dir', dataDir] : [])], env);
  const faults = stdout.match(/^FAULT.*\n {7}\S.*/gm) ?? [];
  assert.deepEqual([code, faults.length], [expected.length ? 1 : 0, expected.length], stdout + stderr);
  expected.forEach((pattern, index) => assert.match(faults[index], pattern));
  return stdout;
}

function usedFolder(home) {
  const dataDir = `${scratch()}/data ?#%41`;
  command('token', 'create', 'kids', '--role', 'operator', '--room', 'b room', '--data-dir', dataDir);
  call(home, dataDir, 'save_scene', { scene_name: 'night', actions: [{ device_id: 'a', action: 'off' }, { device_id: 'b', action: 'off' }] });
  call(home, dataDir, 'save_routine', { name: 'wake', at: '07:00', days: ['daily'], actions: [{ room: 'b room', kind: 'light', action: 'on' }] });
  call(home, dataDir, 'control_device', { device_id: 'a', action: 'on' });
  return dataDir;
}

test('a sound home has no fault, alone or beside its hub, and stays as it was', async (t) => {
  const home = homeWith(lamps('a', 'b'));
  const dataDir = usedFolder(home);
  const before = contentsOf(dataDir);
  const TMPDIR = scratch();
  assert.doesNotMatch(await assertFaults(t, home, dataDir, [], { TMPDIR }), /^note/m);
  assert.deepEqual([contentsOf(dataDir), fs.readdirSync(TMPDIR)], [before, []]);

  const hub = await startListening(t, HUBS['harmony-mcp serve'], ['--home', home], dataDir);
  const owner = await session(hub.url, { token: hub.token('me', 'owner') });
  await owner.call('save_routine', { name: 'late', at: '23:00', actions: [{ device_id: 'a', action: 'off' }] });
  await assertFaults(t, home, dataDir, []);
  assert.equal((await owner.call('control_device', { device_id: 'a', action: 'on' })).outcome, 'confirmed');

  // The routine is only in the write-ahead log.
  await hub.kill();
  const afterKill = contentsOf(dataDir);
  await assertFaults(t, homeWith(lamps('b')), dataDir, [/"night"/, /"late"/]);
  assert.deepEqual(contentsOf(dataDir), afterKill);
});

test('the folders of version 1 open', async (t) => {
  for (const sample of ['v1/data', 'v1-extended', 'time-v1', 'history-v1']) {
    const dataDir = scratch();
    fs.cpSync(`${ROOT}/tests/stored/${sample}`, dataDir, { recursive: true });
    for (const name of fs.readdirSync(dataDir)) fs.chmodSync(`${dataDir}/${name}`, 0o600);
    assert.match((await launch(t, ['doctor'], { HARMONY_MCP_DATA_DIR: dataDir })).stdout, /^ok +Data folder/m);
  }
});

test('a wrong home file and a wrong folder are both told', async (t) => {
  const missing = `${scratch()}/typo`;
  await assertFaults(t, missing, missing, [/Home file.*typo.*\n.*init/, /Data folder.*typo.*\n.*--data-dir/]);
  assert.ok(!fs.existsSync(missing));
  await assertFaults(t, homeWith({ devices: [{ id: 'a', kind: 'lihgt' }] }), undefined, [/home\.json5:1:\d+.*lihgt/]);
});

test('each damaged, newer or exposed file is told, and left as it is', async (t) => {
  const home = homeWith(lamps('a', 'b'));
  const dataDir = usedFolder(home);
  fs.writeFileSync(`${dataDir}/tokens.json`, '{"version":1,"tokens":[');
  fs.writeFileSync(`${dataDir}/scenes.json`, '{"version":2}');
  fs.writeFileSync(`${dataDir}/devices.json`, '{"version":1,"devices":7}', { mode: 0o600 });
  fs.writeFileSync(`${dataDir}/routines.db`, 'This is no database. '.repeat(50));
  fs.writeFileSync(`${dataDir}/history.db`, fs.readFileSync(`${dataDir}/history.db`).fill(0xff, 4096));
  fs.chmodSync(`${dataDir}/audit.jsonl`, 0o644);
  fs.chmodSync(dataDir, 0o777);
  const before = contentsOf(dataDir);
  const expected = [/every user may write.*\n.*chmod 700/, /audit\.jsonl\n.*chmod 600/, /devices\.json/, /history\.db/, /routines\.db/, /scenes\.json.*version 2/, /tokens\.json/];
  assert.match(await assertFaults(t, home, dataDir, expected), /^ok +Board "main"/m);
  assert.deepEqual(contentsOf(dataDir), before);
});

test('what was saved for a device that has gone is told, by the doctor and by a hub that starts', async (t) => {
  const dataDir = usedFolder(homeWith(lamps('a', 'b')));
  const home = homeWith(lamps('a'));
  const stdout = await assertFaults(t, home, dataDir, [/scene "night".*: "b"\n/, /routine "wake".*: any light in "b room"\n/]);
  assert.match(stdout, /^note +Tokens: "kids"/m);
  const hub = await startListening(t, HUBS['harmony-mcp serve'], ['--home', home], dataDir);
  await until(() => /WARN.*scene "night".*"b"[^]*WARN.*routine "wake"/.test(hub.stderr), 'both warnings');
});

test('a clock that is unset, far ahead or behind the records is a fault, and UTC is worth a note', async (t) => {
  const home = homeWith(lamps('a', 'b'));
  for (const year of [2000, 2150]) await assertFaults(t, home, undefined, [/cannot be right/], withFalseClock({ FAKETIME: `@${year}-06-01 12:00:00` }));
  const dataDir = scratch();
  await launch(t, ['call', 'get_all_devices', '--home', home, '--data-dir', dataDir], withFalseClock({ FAKETIME: '+2d' }));
  await assertFaults(t, home, dataDir, [/Clock.*but a record is from/]);
  const zoneless = homeWith(lamps('a'), { time_zone: undefined });
  assert.match(await assertFaults(t, zoneless, undefined, [], { TZ: 'UTC' }), /^note +Clock.*\n.*time_zone/m);
  assert.doesNotMatch(await assertFaults(t, zoneless, undefined, [], { TZ: 'Europe/Paris' }), /^note +Clock/m);
});

test('zigbee2mqtt: its broker, its base topic, its state, its settings and its entries', async (t) => {
  const broker = await startBroker(t);
  const echo = await startEcho(t, broker);
  const zigbee = (settings, devices) => homeWith({ zigbee2mqtt: { broker: broker.url, ...settings }, devices });
  const configure = (config) => echo.publish('bridge/info', { config }, true);

  await configure({ availability: { enabled: true }, advanced: { output: 'json', last_seen: 'ISO_8601' } });
  assert.doesNotMatch(await assertFaults(t, zigbee(), scratch(), []), /^note/m);
  await assertFaults(t, zigbee({ base_topic: 'z2m' }), undefined, [/"z2m"\n.*base topic to "zigbee2mqtt"/]);
  const misspelt = await assertFaults(t, zigbee({}, [{ id: 'desk_lmap', kind: 'light', driver: { type: 'zigbee2mqtt' } }]), undefined, [/offline.*"desk_lmap"/]);
  assert.match(misspelt, /log: check the entry "desk_lmap".*desk_lamp/);

  await configure({ availability: { enabled: false }, advanced: { last_seen: 'disable' }, devices: { '0x01': { friendly_name: 'remote', debounce: 1, optimistic: false } } });
  assert.match(await assertFaults(t, zigbee(), undefined, []), /availability is off[^]*last_seen[^]*cannot ask "remote"[^]*merges .* "remote"/);
  await configure({ advanced: { output: 'attribute' } });
  await assertFaults(t, zigbee(), undefined, [/output: attribute.*\n.*advanced\.output to json/]);
  await echo.publish('bridge/state', { state: 'offline' }, true);
  await assertFaults(t, zigbee(), undefined, [/not running/]);
  assert.deepEqual(echo.sets, []);
});

test('a gateway that is away is the one fault, and its password is not shown', async (t) => {
  const nobody = `127.0.0.1:${await freePort()}`;
  const scenes = { night: { actions: [{ device_id: 'light.desk', action: 'off' }] } };
  for (const board of [{ zigbee2mqtt: { broker: `mqtt://me:swordfish@${nobody}` } }, { home_assistant: { url: `http://${nobody}`, token: 'swordfish' } }]) {
    const home = homeWith(board, { scenes });
    fs.chmodSync(home, 0o644);
    const stdout = await assertFaults(t, home, undefined, [/cannot be reached/]);
    assert.deepEqual([/^note +Secrets/m.test(stdout), /swordfish/.test(stdout)], [true, false]);
  }
});
