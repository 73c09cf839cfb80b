// The real ArkTS with join codes: over the store, over a broker, and over both.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scratch, until } from './support/hubs.mjs';
import { BOARDS, dim, pairedBoards, startMachines } from './support/machines.mjs';

const HOME = { boards: BOARDS };

test('a Linux hub commands boards that use the broker in place of the store, or beside it', async (t) => {
  const { serve, board, home } = await startMachines(t);
  const start = pairedBoards(t);
  const hub = await serve();
  const garage = await start('garage', { role: 'node', boardId: 'garage', home, joinCode: board('add', 'garage'), store: false });
  const porch = await start('porch', { role: 'node', boardId: 'porch', home, joinCode: board('add', 'porch') });
  for (const id of ['garage', 'porch']) {
    await hub.sees(id);
    assert.equal((await hub.call('control_device', dim(`${id}_lamp`, 30))).outcome, 'confirmed');
  }
  assert.deepEqual([await garage.bridge.joinStatus(), garage.board.grantedPermissions.size], ['joined', 0]);

  porch.board.rotateNetworkId();
  await until(async () => (await hub.board('porch')).network_id === porch.board.networkId);
  await hub.sees('porch');
  assert.equal((await hub.call('control_device', dim('porch_lamp', 31))).outcome, 'confirmed');
});

test('a hub board has a Linux node beside a sealed and an unsealed paired board', async (t) => {
  const { node, home } = await startMachines(t);
  const start = pairedBoards(t);
  const hub = await start('hub', { role: 'hub', home, dataDir: scratch() });
  const garage = node('garage', await hub.bridge.addBoard('garage'));
  await start('porch', { role: 'node', boardId: 'porch', home: HOME, joinCode: await hub.bridge.addBoard('porch') });
  await start('hall', { role: 'node', boardId: 'hall', home });
  for (const [id, sealed] of [['garage', true], ['porch', true], ['hall', false]]) {
    await hub.sees(id);
    assert.deepEqual([(await hub.dim(`${id}_lamp`, 30)).outcome, (await hub.seen(id)).sealed], ['confirmed', sealed]);
  }
  assert.deepEqual(garage.ran(), [30]);
  assert.deepEqual((await hub.bridge.knownBoards()).map((it) => `${it.id} ${it.standing}`), ['garage sealed', 'hall unsealed', 'porch sealed']);
});

test("another paired hub can neither see nor command a sealed board, nor a strict hub's own devices", async (t) => {
  const start = pairedBoards(t);
  const strict = { ...HOME, link: { require_sealed: true } };
  const hub = await start('hub', { role: 'hub', boardId: 'hall', home: strict });
  await start('porch', { role: 'node', boardId: 'porch', home: strict, joinCode: await hub.bridge.addBoard('porch') });
  await start('garage', { role: 'node', boardId: 'garage', home: HOME });
  const stranger = await start('stranger', { role: 'hub', home: HOME });
  await Promise.all([hub.sees('porch'), stranger.sees('garage')]);
  for (const lamp of ['porch_lamp', 'hall_lamp']) {
    assert.equal((await hub.dim(lamp, 30)).outcome, 'confirmed');
    assert.equal((await stranger.dim(lamp, 99)).outcome, 'offline');
    assert.equal((await stranger.bridge.handleMCPCall('get_all_devices', {})).devices.find((it) => it.device_id === lamp)?.state, undefined);
  }
  await until(async () => /requires sealing/.test((await hub.seen('garage')).trouble));
  assert.equal((await hub.dim('garage_lamp', 30)).outcome, 'offline');
});

test('a wrong code over the store says so on both sides', async (t) => {
  const start = pairedBoards(t);
  const hub = await start('hub', { role: 'hub', home: HOME });
  const porch = await start('porch', { role: 'node', boardId: 'porch', home: HOME, joinCode: await hub.bridge.addBoard('garage') });
  await until(async () => (await porch.bridge.joinStatus()) === 'refused');
  assert.match((await hub.seen('porch')).trouble, /join code is wrong/);
});

test('a paired board that is gone for good is forgotten once it is removed, after a restart too', async (t) => {
  const start = pairedBoards(t);
  const options = { role: 'hub', home: { boards: [] }, dataDir: scratch() };
  const first = await start('hub', options);
  const porch = await start('porch', { role: 'node', boardId: 'porch', home: HOME });
  await first.sees('porch');
  porch.board.leave();
  await first.bridge.close();
  const second = await start('hub', options, first.board);
  assert.deepEqual((await second.seen('porch')).devices, ['porch_lamp']);
  await second.bridge.removeBoard('porch');
  assert.equal((await second.dim('porch_lamp', 5)).code, 'unknown_device');
  await second.bridge.close();
  const third = await start('hub', options, first.board);
  assert.equal((await third.dim('porch_lamp', 5)).code, 'unknown_device');
});

test('options that cannot work are refused with their cause, and never repeat the code', async (t) => {
  const start = pairedBoards(t);
  const joinCode = `hmcj_${'ab'.repeat(32)}`;
  const node = { role: 'node', boardId: 'porch', home: HOME };
  for (const [options, cause] of [
    [{ ...node, joinCode: joinCode.slice(0, -1) }, /joinCode: a join code is/],
    [{ home: HOME, joinCode }, /needs the boardId/],
    [{ ...node, joinCode, store: false }, /needs a home file whose link has a broker/],
    [{ ...node, home: { ...HOME, link: { require_sealed: true } } }, /needs a joinCode/],
  ]) {
    await assert.rejects(start('porch', options), (error) => error.code === 'bad_config' && cause.test(error.message) && !error.message.includes('abab'));
  }
});
