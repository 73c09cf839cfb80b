// A Linux hub and its nodes, over a real mosquitto.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { COMMAND, ROOT, scratch, scratchFile, until } from './support/hubs.mjs';
import { BOARDS, dim, startMachines } from './support/machines.mjs';

const outcome = async (hub, device, value) => (await hub.call('control_device', dim(device, value))).outcome;

async function joined(t, flags = []) {
  const machines = await startMachines(t);
  const hub = await machines.serve(...flags);
  const code = machines.board('add', 'garage');
  const garage = machines.node('garage', code);
  await hub.sees('garage');
  return { ...machines, hub, code, garage };
}

describe('over a broker', { concurrency: 3 }, () => {
  test('a hub commands a node and a board of its own, and says why a third is away', async (t) => {
    const { hub, garage, board, code, dataDir, homeFile } = await joined(t, ['--board', 'hall']);
    assert.match(code, /^hmcj_[0-9a-f]{64}\n$/);
    assert.deepEqual([await outcome(hub, 'garage_lamp', 40), await outcome(hub, 'hall_lamp', 50)], ['confirmed', 'confirmed']);
    assert.deepEqual([garage.ran(), hub.ran().map((line) => line.value)], [[40], [50]]);
    assert.deepEqual((await hub.boards()).map((it) => [it.board_id, it.online, it.sealed]), [['garage', true, true], ['hall', true, undefined], ['porch', false, undefined]]);
    assert.match((await hub.call('control_device', dim('porch_lamp', 5))).error, /no join code/);
    await until(() => board('list') === 'garage\tsealed\n');
    assert.equal(fs.statSync(`${dataDir}/boards.json`).mode & 0o777, 0o600);
    assert.ok(!(hub.stderr + garage.stderr).includes(code.slice(5, 30)));

    const once = spawnSync(COMMAND, ['call', 'control_device', JSON.stringify(dim('garage_lamp', 41)), '--home', homeFile, '--data-dir', dataDir]);
    assert.deepEqual([once.status, garage.ran()], [0, [40, 41]], `${once.stdout}${once.stderr}`);
  });

  test('the broker reads nothing, keeps nothing, and runs nothing by replaying or retaining', async (t) => {
    const { serve, node, board, listen } = await startMachines(t);
    const { client, heard } = await listen();
    const code = board('add', 'garage');
    const hub = await serve();
    const garage = node('garage', code);
    await hub.sees('garage');
    assert.equal(await outcome(hub, 'garage_lamp', 40), 'confirmed');
    await until(() => heard.filter(({ text }) => text.includes('confirm_')).length >= 2);
    const recording = [...heard];
    assert.deepEqual(recording.filter(({ text }) => /lamp|brightness|light/.test(text.replace(/"sealed":"[^"]*"/g, ''))), []);
    assert.deepEqual((await listen().then((late) => sleep(200, late.heard))).filter((it) => it.retain), []);

    const replay = (retain) => Promise.all(recording.map(({ topic, text }) => client.publishAsync(topic, text, { retain, qos: 1 })));
    await replay(false);
    assert.equal(await until(async () => (await outcome(hub, 'garage_lamp', 41)) === 'confirmed'), true);
    garage.child.kill('SIGKILL');
    await garage.exited;
    await replay(true);
    const again = node('garage', code, garage);
    await until(() => again.stderr.includes('has joined'));
    await replay(false);
    await hub.sees('garage');
    assert.equal(await outcome(hub, 'garage_lamp', 42), 'confirmed');
    assert.deepEqual(again.ran(), [40, 41, 42]);
  });

  test('a command that waited for a stopped node never runs', async (t) => {
    const { hub, garage } = await joined(t, ['--timeout-ms', '1000']);
    garage.child.kill('SIGSTOP');
    assert.equal(await outcome(hub, 'garage_lamp', 40), 'unknown');
    garage.child.kill('SIGCONT');
    await hub.sees('garage');
    assert.equal(await outcome(hub, 'garage_lamp', 41), 'confirmed');
    assert.deepEqual(garage.ran(), [41]);
  });

  test('a node that is killed is offline, and so is each while the broker is away', async (t) => {
    const { hub, garage, node, code, broker } = await joined(t);
    await broker.stop();
    await until(async () => /broker .* cannot be used/.test((await hub.board('garage')).trouble));
    assert.equal(await outcome(hub, 'garage_lamp', 1), 'offline');
    await broker.start();
    await hub.sees('garage');
    assert.equal(await outcome(hub, 'garage_lamp', 2), 'confirmed');

    garage.child.kill('SIGKILL');
    await hub.sees('garage', false);
    assert.equal(await outcome(hub, 'garage_lamp', 3), 'offline');
    node('garage', code, { trace: garage.trace });
    await hub.sees('garage');
    assert.equal(await outcome(hub, 'garage_lamp', 4), 'confirmed');
    assert.deepEqual([garage.ran(), (await hub.boards()).length], [[2, 4], BOARDS.length]);
  });

  test("a wrong code, or another board's, says so on both sides", async (t) => {
    const { hub, node, code, board } = await joined(t);
    board('add', 'porch');
    const wrong = { porch: node('porch', code), hall: node('hall', `hmcj_${'0'.repeat(64)}`) };
    for (const [id, refused] of Object.entries(wrong)) {
      await until(() => /join code is wrong/.test(refused.stderr) && hub.stderr.includes(`"${id}" is refused: its join code is wrong`));
      assert.match((await hub.call('control_device', dim(`${id}_lamp`, 5))).error, /join code is wrong/);
      assert.deepEqual(refused.ran(), []);
    }
  });

  test('a removed board is shut out at once and for good, until it is added again', async (t) => {
    const { hub, garage, board, serve, node } = await joined(t);
    board('remove', 'garage');
    assert.equal((await hub.call('control_device', dim('garage_lamp', 5))).success, false);
    await until(() => garage.stderr.includes('has been removed'));
    await hub.end();
    const next = await serve();
    assert.deepEqual([await next.board('garage'), board('list'), garage.ran()], [undefined, '', []]);
    assert.ok(!JSON.stringify(await next.call('get_all_devices', {})).includes('garage_lamp'));
    node('garage', board('add', 'garage'));
    await next.sees('garage');
    assert.equal(await outcome(next, 'garage_lamp', 6), 'confirmed');
  });

  test("a node follows its own file, and cannot take another's device even while that one is away", async (t) => {
    const { serve, node, board, home } = await startMachines(t);
    const own = (id, ...devices) => ({ ...home, boards: [{ id, devices: devices.map((device) => ({ id: device, kind: 'light' })) }] });
    const [shedCode, porchCode] = [board('add', 'shed'), board('add', 'porch')];
    const file = scratchFile('shed.json5', own('shed'));
    const shed = node('shed', shedCode, { file });
    const first = await serve();
    await first.sees('shed');
    fs.writeFileSync(file, JSON.stringify(own('shed', 'pump')));
    await until(async () => (await outcome(first, 'pump', 1)) === 'confirmed');
    await until(() => fs.readFileSync(`${first.child.spawnargs.at(-1)}/boards.json`, 'utf8').includes('pump'));
    shed.child.kill();
    assert.deepEqual([await shed.exited, await first.end()], [0, 0]);

    const liar = node('porch', porchCode, { file: scratchFile('liar.json5', own('porch', 'porch_lamp', 'pump', 'garage_lamp')) });
    const hub = await serve();
    await hub.sees('porch');
    for (const device of ['pump', 'garage_lamp', 'porch_lamp']) await hub.call('control_device', dim(device, device.length));
    assert.deepEqual([liar.ran(), (await hub.board('porch')).conflicts.length], [['porch_lamp'.length], 2]);
  });

  test('a board that was shut out for a moment takes its next command, and an old answer confirms none', async (t) => {
    const { hub, garage, dataDir, listen } = await joined(t);
    const { client, heard } = await listen();
    assert.equal(await outcome(hub, 'garage_lamp', 1), 'confirmed');
    const answer = await until(() => heard.findLast(({ text }) => text.includes('confirm_')));
    fs.renameSync(`${dataDir}/boards.json`, `${dataDir}/aside`);
    await hub.sees('garage', false);
    fs.renameSync(`${dataDir}/aside`, `${dataDir}/boards.json`);
    await hub.sees('garage');
    garage.child.kill('SIGSTOP');
    const second = outcome(hub, 'garage_lamp', 2);
    await sleep(100);
    await client.publishAsync(answer.topic, answer.text);
    assert.equal(await second, 'unknown');
    garage.child.kill('SIGCONT');
    await hub.sees('garage');
    assert.deepEqual([await outcome(hub, 'garage_lamp', 3), garage.ran()], ['confirmed', [1, 3]]);
  });

  test('a board that has gone is not brought back by a greeting, nor by a wrong code, but by its own', async (t) => {
    const { hub, garage, node, code, listen } = await joined(t, ['--timeout-ms', '1000']);
    const { network_id: networkId } = await hub.board('garage');
    garage.child.kill('SIGKILL');
    await hub.sees('garage', false);
    await (await listen()).client.publishAsync('harmony-mcp/hubs', `1 here ${networkId} forged`, { qos: 1 });
    assert.deepEqual([await outcome(hub, 'garage_lamp', 1), (await hub.board('garage')).online], ['offline', false]);

    const wrong = node('garage', `hmcj_${'0'.repeat(64)}`, garage);
    await until(async () => /join code is wrong/.test((await hub.board('garage')).trouble));
    assert.match((await hub.call('control_device', dim('garage_lamp', 2))).error, /join code is wrong/);
    wrong.child.kill('SIGKILL');
    await wrong.exited;
    const right = node('garage', code, garage);
    await hub.sees('garage');
    assert.equal(await outcome(hub, 'garage_lamp', 3), 'confirmed');
    right.child.kill('SIGSTOP');
    await outcome(hub, 'garage_lamp', 4);
    assert.deepEqual([(await hub.board('garage')).trouble, garage.ran()], [undefined, [3]]);
  });

  test("a copy of a node's folder runs no command a second time, and is shown as a conflict", async (t) => {
    const { hub, garage, node, code } = await joined(t);
    const folder = scratch();
    fs.cpSync(garage.folder, folder, { recursive: true });
    const twin = node('garage', code, { folder });
    let value = 0;
    await until(async () => (await outcome(hub, 'garage_lamp', ++value % 100)) && /two machines/.test((await hub.board('garage')).conflicts));
    for (let n = 0; n < 10; n++) await outcome(hub, 'garage_lamp', ++value % 100);
    assert.ok(garage.ran().length + twin.ran().length <= value);
    if (value < 100) assert.deepEqual(twin.ran().filter((it) => garage.ran().includes(it)), []);
  });

  test("a node's file cannot take the approval from a lock of the hub's", async (t) => {
    const { serve, node, board, home, homeFile } = await startMachines(t);
    const withDoor = (door) => ({ ...home, boards: [{ id: 'garage', devices: [{ id: 'door', kind: 'lock', ...door }] }] });
    fs.writeFileSync(homeFile, JSON.stringify(withDoor({})));
    const garage = node('garage', board('add', 'garage'), { file: scratchFile('own.json5', withDoor({ approval: false })) });
    const hub = await serve();
    await hub.sees('garage');
    assert.deepEqual([(await hub.call('control_device', { device_id: 'door', action: 'unlock' })).code, garage.ran()], ['approval_required', []]);
  });

  test('a hub hosts no board that an edit brings with the first broker, and names those that a restart leaves out', async (t) => {
    const { serve, home, homeFile } = await startMachines(t);
    fs.writeFileSync(homeFile, JSON.stringify({ boards: BOARDS.slice(1) }));
    const hub = await serve();
    fs.writeFileSync(homeFile, JSON.stringify(home));
    await until(() => hub.stderr.includes('was read again'));
    assert.deepEqual([await outcome(hub, 'garage_lamp', 1), await outcome(hub, 'hall_lamp', 1)], ['offline', 'confirmed']);
    await hub.end();
    const next = await serve('--board', 'porch');
    await until(() => /"hall": this hub does not host/.test(next.stderr));
    assert.doesNotMatch(next.stderr, /"porch"/);
  });

  test('doctor passes a sound hub and its node, and names a board that is away', async (t) => {
    const { garage, homeFile, dataDir, board } = await joined(t, ['--board', 'hall']);
    const doctor = (folder, ...flags) => spawnSync(COMMAND, ['doctor', '--home', homeFile, '--data-dir', folder, ...flags], { encoding: 'utf8' });
    for (const [{ status, stdout }, finding] of [
      [doctor(dataDir), /--board hall[^]*"garage": online and sealed/],
      [doctor(garage.folder, '--board', 'garage'), /a node's data folder[^]*"garage": online/],
    ]) {
      assert.equal(status, 0, stdout);
      assert.match(stdout, finding);
    }
    board('add', 'porch');
    assert.match(doctor(dataDir).stdout, /FAULT +Board "porch": it does not answer/);
  });

  test('each mistake in starting a node or naming a board has its cause', async (t) => {
    const { garage, node, code, board, dataDir } = await joined(t);
    const mistakes = [
      [node('garage', ''), /set HARMONY_MCP_JOIN/],
      [node('garage', code.slice(0, 40)), /copy the whole of it/],
      [node('garag', code), /no board "garag"; it has \["garage"/],
      [node('garage', code, { folder: garage.folder }), /another node is running/],
      [node('garage', code, { file: scratchFile('home.json5', { boards: BOARDS }) }), /a node needs link/],
    ];
    for (const [failed, cause] of mistakes) {
      assert.equal(await failed.exited, 1);
      assert.match(failed.stderr, cause);
      assert.ok(!failed.stderr.includes(code.slice(5, 30)));
    }
    assert.throws(() => board('add', 'garage'), /has a join code already/);
    assert.throws(() => board('remove', 'garag'), /no board "garag"/);
    assert.match(spawnSync(COMMAND, ['board', 'list', '--data-dir', `${dataDir}/typo`]).stderr.toString(), /no such data folder/);
  });

  test('the stored boards and identity open, and a newer or damaged file is left alone', async (t) => {
    const { serve, node, board, dataDir } = await startMachines(t);
    const [file, folder] = [`${dataDir}/boards.json`, scratch()];
    fs.copyFileSync(`${ROOT}/tests/stored/sealed-v2/boards.json`, file);
    fs.copyFileSync(`${ROOT}/tests/stored/sealed-v2/node.json`, `${folder}/node.json`);
    assert.equal(board('list'), 'hall\tunsealed\nporch\tsealed\n');
    node('porch', JSON.parse(fs.readFileSync(file)).boards.porch.code, { folder });
    const hub = await serve();
    await hub.sees('porch');
    assert.equal((await hub.board('porch')).network_id, '00000000000000aa');
    for (const [text, cause] of [['{"version":2}', /has version 2/], ['{"version":1,"boards":{"a":{"code":"x"}}}', /boards.json/]]) {
      fs.writeFileSync(file, text);
      assert.throws(() => board('add', 'shed'), cause);
      assert.equal(await outcome(hub, 'porch_lamp', 5), 'confirmed');
      assert.equal(fs.readFileSync(file, 'utf8'), text);
    }
  });
});
