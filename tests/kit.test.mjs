// The behaviours of OpenHarmony's distributed store that the mocks must reproduce.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SecurityLevel } from './host/kit/ark-data.mjs';
import { SyncMode } from './host/kit/sync-queue.mjs';
import { Bench, STORE_ID, UNMAPPED, keysOf, openApp, settle } from './support/kit-bench.mjs';

const { PUSH_ONLY, PULL_ONLY, PUSH_PULL } = SyncMode;
const textEntry = (key, value) => ({ key, value: { type: 0, value } });

test('1. writes stay local until a sync, and only a pull brings rows back', async (t) => {
  const bench = new Bench(t);
  const [a, b] = await Promise.all(['a', 'b'].map((name) => bench.join(name, { store: { autoSync: true } })));
  await a.store.put('command', 'x');
  await b.store.put('reply', 'y');
  await bench.pass(60_000);
  assert.deepEqual(await b.keys(), ['reply']);

  await a.push(b);
  assert.deepEqual(await b.keys(), ['command', 'reply']);
  assert.deepEqual(await a.keys(), ['command']);

  a.store.sync([b.board.networkId], PULL_ONLY);
  await settle();
  assert.deepEqual(await a.keys(), ['command', 'reply']);

  await Promise.all([a.store.put('command', 'x2'), b.store.put('reply', 'y2')]);
  a.store.sync([b.board.networkId], PUSH_PULL);
  await settle();
  assert.deepEqual([await b.store.get('command'), await a.store.get('reply')], ['x2', 'y2']);
});

test('2. the default store type reads only local rows unless given a network id', async (t) => {
  const bench = new Bench(t);
  const [a, b] = await Promise.all(['a', 'b'].map((name) => bench.join(name, { store: { kvStoreType: undefined } })));
  await a.store.put('k', 'from a');
  await a.push(b);
  await assert.rejects(b.store.get('k'), { code: 15100004 });
  assert.deepEqual(await b.store.getEntries('k'), []);
  assert.equal(await b.store.get(a.board.networkId, 'k'), 'from a');
  await assert.rejects(b.manager.getKVStore(STORE_ID, { ...b.options, kvStoreType: b.kv.KVStoreType.SINGLE_VERSION }), { code: 15100002 });
});

test('3. stores meet only with equal bundle, signature and level, paired and permitted', async (t) => {
  const bench = new Bench(t);
  const s2 = { store: { securityLevel: SecurityLevel.S2 } };
  const capableS2 = { ...s2, highestSecurityLevel: SecurityLevel.S2 };
  async function arrives(senderOptions, receiverOptions) {
    const [sender, receiver] = await Promise.all([bench.join('sender', senderOptions), bench.join('receiver', receiverOptions)]);
    await sender.store.put('k', 'v');
    await sender.push(receiver);
    return (await receiver.keys()).length === 1;
  }
  assert.equal(await arrives({}, {}), true);
  assert.equal(await arrives(capableS2, capableS2), true);
  assert.equal(await arrives({}, { bundleName: 'com.other' }), false);
  assert.equal(await arrives({}, { signature: 'someone else' }), false);
  assert.equal(await arrives({}, { userConsents: false }), false);
  assert.equal(await arrives({ userConsents: false }, {}), false);
  assert.equal(await arrives({}, capableS2), false);
  assert.equal(await arrives(s2, s2), false);
  await assert.rejects(arrives({}, { paired: false }), UNMAPPED);
});

test('4. no targets means every peer, unknown ones are dropped, and a delay hides the failure', async (t) => {
  const bench = new Bench(t);
  const [a, b, c] = await bench.joinAll('a', 'b', 'c');
  await a.store.put('all', 'v');
  a.store.sync([], PUSH_ONLY);
  await settle();
  assert.deepEqual([await b.keys(), await c.keys()], [['all'], ['all']]);

  assert.throws(() => a.store.sync(['nobody'], PUSH_ONLY), UNMAPPED);
  assert.doesNotThrow(() => a.store.sync(['nobody'], PUSH_ONLY, 1));

  await a.store.put('delayed', 'v');
  a.store.sync(['nobody', b.board.networkId], PUSH_ONLY, 1);
  await bench.pass(99);
  assert.deepEqual(await b.keys(), ['all']);
  await bench.pass(1);
  assert.deepEqual([await b.keys(), await c.keys()], [['all', 'delayed'], ['all']]);
});

test('5. a push carries the new local rows, oldest first, and forwards nothing', async (t) => {
  const [a, b, c] = await new Bench(t).joinAll('a', 'b', 'c');
  await a.store.put('z', 'v');
  await a.store.put('y', 'v');
  await a.push(b);
  await a.store.put('x', 'v');
  await a.push(b);
  await a.push(b);
  assert.deepEqual(b.changes.map((change) => keysOf([...change.insertEntries, ...change.updateEntries])), [['z', 'y'], ['x']]);

  await b.push(c);
  assert.deepEqual(await c.keys(), []);
});

test('6. a prefix narrows live rows, has its own watermark, and carries any tombstone', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  await a.store.putBatch([textEntry('p_1', 'v'), textEntry('q_1', 'v')]);
  await a.push(b, 'p_');
  assert.deepEqual(await b.keys(), ['p_1']);

  await a.push(b);
  assert.deepEqual([keysOf(b.changes[1].updateEntries), keysOf(b.changes[1].insertEntries)], [['p_1'], ['q_1']]);

  await a.store.delete('q_1');
  await a.push(b, 'p_');
  assert.deepEqual(await b.keys(), ['p_1']);
});

test('7. an undelivered row leaves with a later push', async (t) => {
  const bench = new Bench(t, { loss: 1 });
  const [a, b] = await bench.joinAll('a', 'b');
  await a.store.put('evening', 'v');
  await a.push(b);
  await bench.pass(8 * 3_600_000);
  assert.deepEqual(await b.keys(), []);

  bench.network.conditions.loss = 0;
  await a.store.put('night', 'v');
  await a.push(b);
  assert.deepEqual(await b.keys(), ['evening', 'night']);
});

test('8. syncComplete names the UUID, and never fires for a query', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  await a.store.put('k', 'v');
  await a.push(b, 'k');
  assert.deepEqual([await b.keys(), a.completions], [['k'], []]);

  await a.push(b);
  assert.deepEqual(a.completions, [[[b.board.uuid, 0]]]);
  assert.notEqual(b.board.uuid, b.board.networkId);
});

test('9. the 33rd unfinished sync throws or is lost, until the transport gives up at 30 s', async (t) => {
  const bench = new Bench(t);
  const [a, dead, known, stranger] = await bench.joinAll('a', 'dead', 'known', 'stranger');
  await a.push(known);
  await a.push(dead);
  dead.board.cut();
  for (let place = 0; place < 32; place++) a.store.sync([dead.board.networkId], PUSH_ONLY);
  await a.store.put('k', 'v');

  await assert.rejects(a.push(known), UNMAPPED);
  a.store.sync([known.board.networkId], PUSH_ONLY, 100);
  await a.push(stranger);
  await bench.pass(29_999);
  await assert.rejects(a.push(known), UNMAPPED);
  await bench.pass(1);
  assert.deepEqual([await known.keys(), await stranger.keys()], [[], []]);
  assert.equal(a.completions.filter(([[, status]]) => status !== 0).length, 32);

  await a.push(known);
  assert.deepEqual(await known.keys(), ['k']);
});

test('10. overwrites collapse, and between writers the later one wins', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  for (let version = 1; version <= 50; version++) await a.store.put('k', `a${version}`);
  await a.push(b);
  assert.deepEqual(b.changes.map((change) => change.insertEntries), [[textEntry('k', 'a50')]]);

  await a.store.put('k', 'earlier');
  await b.store.put('k', 'later');
  await a.push(b);
  await b.push(a);
  assert.deepEqual([await a.store.get('k'), await b.store.get('k')], ['later', 'later']);
});

test('11. a wrong clock does not decide a conflict, and times inside values stay wrong', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  const year = 365 * 86_400_000;
  a.board.moveClock(year);
  await a.store.put('time', a.app.kits['@kit.BasicServicesKit'].systemDateTime.getTime());
  await a.store.put('k', 'earlier');
  await b.store.put('k', 'later');
  await a.push(b);
  assert.equal(await b.store.get('k'), 'later');
  assert.ok((await b.store.get('time')) - b.board.now() > year - 60_000);
});

test('12. deletes leave tombstones, reported with the old value where the key was held', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  await a.store.put('held', 'old');
  await a.push(b);
  await a.store.put('unseen', 'v');
  await Promise.all([a.store.delete('held'), a.store.delete('unseen')]);
  await a.push(b);
  assert.deepEqual(b.changes[1].deleteEntries, [textEntry('held', 'old')]);
  assert.deepEqual(await b.keys(), []);
  assert.deepEqual([a, b].map(({ board }) => board.data.databases[0].size), [2, 2]);
});

test('13. after removeDeviceData or a reinstall, old rows come again', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  await a.store.put('old_command', 'v');
  await b.store.put('own', 'v');
  await a.push(b);
  await b.store.removeDeviceData(a.board.networkId);
  assert.deepEqual(await b.keys(), ['own']);
  await a.push(b);
  assert.deepEqual(await b.keys(), ['old_command', 'own']);

  b.app.sever();
  b.board.reinstall();
  const reinstalled = await openApp(b.board);
  assert.deepEqual(await reinstalled.keys(), []);
  b.board.setPaired(true);
  await a.push(reinstalled);
  assert.deepEqual(await reinstalled.keys(), ['old_command']);
});

test('14. a store that exists accepts rows while the app is down, and tells no one later', async (t) => {
  const bench = new Bench(t);
  const [a, b] = await bench.joinAll('a', 'b');
  const neverOpened = { board: bench.network.addBoard('new') };
  b.app.sever();
  await a.store.put('k', 'v');
  await a.push(b);
  await a.push(neverOpened);

  const restarted = await openApp(b.board);
  assert.deepEqual(await restarted.keys(), ['k']);
  assert.deepEqual([b.changes, restarted.changes], [[], []]);
  assert.deepEqual(await (await openApp(neverOpened.board)).keys(), []);
});

test('15. notifications come later, group rows and name no sender', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  const local = [];
  a.store.on('dataChange', a.kv.SubscribeType.SUBSCRIBE_TYPE_LOCAL, (change) => local.push(change));
  await a.store.put('one', '1');
  assert.equal(local.length, 0);
  await a.store.put('two', '2');
  await a.push(b);
  assert.deepEqual([local.length, a.changes.length], [2, 0]);
  assert.deepEqual(b.changes, [
    { insertEntries: [textEntry('one', '1'), textEntry('two', '2')], updateEntries: [], deleteEntries: [], deviceId: '' },
  ]);
});

test('16. a large push arrives in packets, and a large notification may be dropped', async (t) => {
  const bench = new Bench(t);
  const [a, b] = await bench.joinAll('a', 'b');
  const heldWhenNotified = [];
  b.store.on('dataChange', b.kv.SubscribeType.SUBSCRIBE_TYPE_ALL, () => heldWhenNotified.push(b.board.data.databases[0].size));
  await a.store.putBatch(Array.from({ length: 4001 }, (_, index) => textEntry(`k${index}`, 'v')));
  await a.push(b);
  assert.deepEqual(b.changes.map((change) => change.insertEntries.length), [2000, 2000, 1]);
  assert.equal(heldWhenNotified[0], 2000);

  const logged = [];
  bench.network.on('log', (board, line) => logged.push(line));
  b.board.data.largeNotificationsFail = true;
  await a.store.put('large', 'x'.repeat(200 * 1024));
  await a.push(b);
  assert.deepEqual([b.changes.length, logged.length, (await b.store.get('large')).length], [3, 1, 200 * 1024]);
});

test('17. when the service dies, calls fail and subscriptions return on a 500 ms retry', async (t) => {
  const bench = new Bench(t);
  const [a, b] = await bench.joinAll('a', 'b');
  const onDeath = t.mock.fn();
  b.manager.on('distributedDataServiceDie', onDeath);
  b.board.data.restart(100);
  await assert.rejects(b.store.put('k', 'v'), UNMAPPED);
  await assert.rejects(b.push(a), UNMAPPED);
  assert.equal(onDeath.mock.callCount(), 1);

  await bench.pass(100);
  await a.store.put('missed', 'v');
  await a.push(b);
  await bench.pass(400);
  await a.store.put('heard', 'v');
  await a.push(b);
  assert.deepEqual(await b.keys(), ['heard', 'missed']);
  assert.deepEqual(b.changes.map((change) => keysOf(change.insertEntries)), [['heard']]);
});

test('18. keys, values, store ids and listeners have their limits', async (t) => {
  const { store, manager, options, kv } = await new Bench(t).join('a');
  await store.put(` ${'k'.repeat(1024)}\n`, 'x'.repeat(4_194_303));
  assert.equal((await store.get('k'.repeat(1024))).length, 4_194_303);
  for (const [key, value] of [[' ', 'v'], ['灯'.repeat(342), 'v'], ['k', new Uint8Array(4_194_304)]]) {
    await assert.rejects(store.put(key, value), { code: 401 });
  }

  await store.put('cut\0key', 'cut\0value');
  assert.deepEqual(await store.getEntries('cut'), [textEntry('cut', 'cut')]);

  await manager.getKVStore('s'.repeat(128), options);
  for (const storeId of ['', 'a-b', 's'.repeat(129)]) assert.throws(() => manager.getKVStore(storeId, options), { code: 401 });

  const subscribe = () => store.on('dataChange', kv.SubscribeType.SUBSCRIBE_TYPE_ALL, () => {});
  for (let listeners = 1; listeners < 8; listeners++) subscribe();
  assert.throws(subscribe, { code: 15100001 });
});

test('19. getEntries matches by prefix, and a put that is not awaited misses the push', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  await a.store.putBatch([textEntry('c_1', 'one'), textEntry('c_10', 'ten'), textEntry('c_2', 'two')]);
  assert.deepEqual((await a.store.getEntries('c_1')).map((entry) => entry.value.value), ['one', 'ten']);
  assert.deepEqual(await a.store.getEntries('d'), []);
  assert.throws(() => a.store.getEntries(''), { code: 401 });

  await Promise.all([a.store.put('hasty', 'v'), a.push(b)]);
  assert.deepEqual(await b.keys(), ['c_1', 'c_10', 'c_2']);
});

test('20. a network id can change at any time, and a device id with each install', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  const events = [];
  a.devices.on('deviceStateChange', ({ action, device }) => events.push([action, device.networkId]));
  const [before] = a.devices.getAvailableDeviceListSync();
  const ownId = b.devices.getLocalDeviceId();

  b.board.rotateNetworkId();
  await settle();
  const networkId = b.devices.getLocalDeviceNetworkId();
  assert.deepEqual(a.devices.getAvailableDeviceListSync(), [{ ...before, networkId }]);
  assert.deepEqual(events, [[2, before.networkId], [0, networkId], [1, networkId]]);
  assert.throws(() => a.store.sync([before.networkId], PUSH_ONLY), UNMAPPED);
  assert.equal((await openApp(b.board)).devices.getLocalDeviceId(), ownId);

  b.board.reinstall();
  assert.notEqual((await openApp(b.board)).devices.getLocalDeviceId(), ownId);
});

test('21. one peer that needs an exchange of metadata makes a whole sync wait for the slowest', async (t) => {
  const bench = new Bench(t);
  const [a, dead, living] = await bench.joinAll('a', 'dead', 'living');
  const putAndPush = async (key) => {
    await a.store.put(key, 'v');
    a.store.sync([], PUSH_ONLY);
    await bench.pass(0);
  };
  await putAndPush('first');
  dead.board.cut();
  await putAndPush('second');
  assert.deepEqual(await living.keys(), ['first', 'second']);

  dead.board.rotateNetworkId();
  await putAndPush('third');
  await bench.pass(29_999);
  assert.deepEqual(await living.keys(), ['first', 'second']);
  await bench.pass(1);
  assert.deepEqual(await living.keys(), ['first', 'second', 'third']);
});
