// The mocked network's timing, and the ways in which a test can break the platform.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DATASYNC_PERMISSION } from './host/kit/ability.mjs';
import { SyncMode } from './host/kit/sync-queue.mjs';
import { Bench, STORE_ID, UNMAPPED, openApp, settle } from './support/kit-bench.mjs';

const valuesHeard = ({ changes }) =>
  changes.flatMap((change) => [...change.insertEntries, ...change.updateEntries]).map((entry) => entry.value.value);

test('a push carries what it read on leaving, and completes after a round trip', async (t) => {
  const bench = new Bench(t, { latencyMs: 20 });
  const [a, b] = await bench.joinAcquainted('a', 'b');
  await a.store.put('k', 'first');
  await a.push(b);
  await a.store.put('k', 'second');
  await bench.pass(19);
  assert.deepEqual(valuesHeard(b), []);
  await bench.pass(1);
  assert.deepEqual(valuesHeard(b), ['first']);
  await bench.pass(19);
  assert.equal(a.completions.length, 0);
  await bench.pass(1);
  assert.equal(a.completions.length, 1);
});

test('a lost push fails after a round trip', async (t) => {
  const bench = new Bench(t, { latencyMs: 20, loss: 1 });
  const [a, b] = await bench.joinAcquainted('a', 'b');
  await a.push(b);
  await bench.pass(39);
  assert.deepEqual(a.completions, []);
  await bench.pass(1);
  assert.deepEqual(a.completions, [[[b.board.uuid, 1]]]);
});

test('a duplicate is notified again, and a dropped notification still stores its rows', async (t) => {
  const bench = new Bench(t, { duplicate: 1 });
  const [a, b] = await bench.joinAll('a', 'b');
  await a.store.put('k', 'twice');
  await a.push(b);
  bench.network.conditions.dropNotifications = 1;
  await a.store.put('k', 'unheard');
  await a.push(b);
  assert.deepEqual([valuesHeard(b), await b.store.get('k')], [['twice', 'twice'], 'unheard']);
});

test('jitter never reorders a link, and a seed repeats its losses', async (t) => {
  async function heardWith(seed) {
    t.mock.timers.reset();
    const bench = new Bench(t, { latencyMs: 10, jitterMs: 10, loss: 0.3 }, seed);
    const [a, b] = await bench.joinAcquainted('a', 'b');
    for (let version = 0; version < 30; version++) {
      await a.store.put('k', version);
      await a.push(b);
    }
    await bench.pass(20);
    return valuesHeard(b);
  }
  const heard = await heardWith(1);
  assert.deepEqual(heard, heard.toSorted((x, y) => x - y));
  assert.deepEqual(await heardWith(1), heard);
  assert.notDeepEqual(await heardWith(2), heard);
});

test('a sync to many completes once, when a stalled push has left with the newest rows', async (t) => {
  const [a, b, c] = await new Bench(t).joinAcquainted('a', 'b', 'c');
  c.board.cut();
  await a.store.put('k', 'first');
  a.store.sync([], SyncMode.PUSH_ONLY);
  await a.store.put('k', 'second');
  await settle();
  assert.deepEqual([valuesHeard(b), valuesHeard(c), a.completions], [['first'], [], []]);

  c.board.heal();
  await settle();
  assert.deepEqual([valuesHeard(c), a.completions], [['second'], [[[b.board.uuid, 0], [c.board.uuid, 0]]]]);
});

for (const [fault, hears, isHeard] of [['mute', true, false], ['deafen', false, true], ['cut', false, false]]) {
  test(`after ${fault} a board is still listed, hears: ${hears}, is heard: ${isHeard}`, async (t) => {
    const [a, b] = await new Bench(t).joinAcquainted('a', 'b');
    b.board[fault]();
    await Promise.all([a.store.put('down', 'v'), b.store.put('up', 'v')]);
    await Promise.all([a.push(b), b.push(a)]);
    assert.deepEqual([b.changes.length > 0, a.changes.length > 0], [hears, isHeard]);
    assert.equal(a.devices.getAvailableDeviceListSync().length, 1);
  });
}

test('a board that has left is not listed, and lists no one', async (t) => {
  const peers = await new Bench(t).joinAll('a', 'b');
  const listed = () => peers.map(({ devices }) => devices.getAvailableDeviceListSync().length);
  peers[1].board.leave();
  assert.deepEqual(listed(), [0, 0]);
  peers[1].board.heal();
  assert.deepEqual(listed(), [1, 1]);
});

test('a replay that begins while a push travels still brings the old rows', async (t) => {
  const bench = new Bench(t);
  const [a, b] = await bench.joinAll('a', 'b');
  await a.store.put('old', 'old');
  await a.push(b);
  await a.store.put('new', 'new');
  const travelling = a.push(b);
  b.board.data.resetWatermarks();
  await travelling;
  await a.push(b);
  assert.deepEqual(valuesHeard(b), ['old', 'new', 'old', 'new']);
});

test('corruption spoils and notifies only the rows from peers', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  await Promise.all([a.store.put('theirs', 'good'), b.store.put('own', 'good')]);
  await a.push(b);
  b.board.data.corrupt();
  await settle();
  const spoilt = await b.store.get('theirs');
  assert.notEqual(spoilt, 'good');
  assert.deepEqual([valuesHeard(b), await b.store.get('own')], [['good', spoilt], 'good']);
});

test('a filled queue refuses syncs for its time', async (t) => {
  const bench = new Bench(t);
  const [a, b] = await bench.joinAll('a', 'b');
  await a.push(b);
  a.board.data.fillQueues(100);
  await assert.rejects(a.push(b), UNMAPPED);
  await bench.pass(100);
  await a.push(b);
  assert.equal(a.completions.length, 2);
});

test('a suspended app gets its results and notifications afterwards', async (t) => {
  const bench = new Bench(t);
  const [a, b] = await bench.joinAll('a', 'b');
  b.app.suspend(100);
  const onStored = t.mock.fn();
  b.store.put('own', 'v').then(onStored);
  await a.store.put('k', 'v');
  await a.push(b);
  assert.deepEqual([onStored.mock.callCount(), b.changes.length], [0, 0]);
  await bench.pass(100);
  assert.deepEqual([onStored.mock.callCount(), b.changes.length], [1, 1]);
});

test('nothing lands from a severed app or a closed store', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  const underWay = a.store.put('k', 'v');
  a.app.sever();
  await assert.rejects(underWay);
  await assert.rejects(a.push(b), { code: 15100005 });
  await b.manager.closeKVStore(b.board.bundleName, STORE_ID);
  await assert.rejects(b.store.put('k', 'v'), { code: 15100005 });
  assert.deepEqual([a, b].map(({ board }) => board.data.databases[0].size), [0, 0]);
});

test('a call can be made to throw, reject or hang, and is counted', async (t) => {
  const { board, store, keys } = await new Bench(t).join('a');
  board.calls.fail('put', 'throw', { times: 1 });
  assert.throws(() => store.put('thrown', 'v'), UNMAPPED);
  await store.put('mended by itself', 'v');

  board.calls.fail('put', 'reject', { error: { code: 14800047 } });
  await assert.rejects(store.put('rejected', 'v'), { code: 14800047 });

  const mend = board.calls.fail('put', 'hang');
  assert.equal(await Promise.race([store.put('hung', 'v'), settle().then(() => 'hanging')]), 'hanging');
  mend();
  await store.put('mended', 'v');

  assert.deepEqual([await keys(), board.calls.count('put')], [['mended', 'mended by itself'], 5]);
  assert.throws(() => board.calls.count('putt'), /no platform call/);
  assert.throws(() => board.calls.fail('sync', 'hang'), /cannot hang/);
});

test('wrong argument types throw at once', async (t) => {
  const { kv, manager, store } = await new Bench(t).join('a');
  const mistakes = [
    () => kv.createKVManager({ bundleName: 'app' }),
    () => manager.getKVStore(STORE_ID, {}),
    () => store.put('k', {}),
    () => store.put('k', 'v', SyncMode.PUSH_ONLY),
    () => store.putBatch([{ key: 'k', value: 'v' }]),
    () => store.sync('id', SyncMode.PUSH_ONLY),
    () => store.on('dataChange', () => {}),
  ];
  for (const mistake of mistakes) assert.throws(mistake, { code: 401 }, String(mistake));
});

test('a refused permission resolves, and the device manager then answers 201', async (t) => {
  const { app, devices } = await new Bench(t).join('a', { userConsents: false });
  const atManager = app.kits['@kit.AbilityKit'].abilityAccessCtrl.createAtManager();
  const { authResults } = await atManager.requestPermissionsFromUser(app.context, [DATASYNC_PERMISSION, 'no.such']);
  assert.deepEqual(authResults, [-1, 2]);
  assert.throws(() => devices.getAvailableDeviceListSync(), { code: 201 });
});

test('a discovered board is listed once its user has consented to pairing', async (t) => {
  const bench = new Bench(t);
  const { devices } = await bench.join('a');
  const stranger = bench.network.addBoard('stranger', { paired: false, userConsents: false });
  const { device } = await new Promise((resolve) => {
    devices.on('discoverSuccess', resolve);
    devices.startDiscovering({ discoverTargetType: 1 });
  });
  const bind = () => new Promise((resolve) => devices.bindTarget(device.deviceId, { bindType: 1, targetPkgName: 'app' }, resolve));
  const listed = () => devices.getAvailableDeviceListSync().map(({ deviceName }) => deviceName);

  const failure = await bind();
  assert.deepEqual([Object.keys(failure), failure.code, listed()], [['code', 'reason', 'errInfo'], 0, []]);
  stranger.userConsents = true;
  assert.deepEqual([await bind(), listed()], [undefined, ['stranger']]);
  devices.unbindTarget(device.deviceId);
  assert.deepEqual(listed(), []);
});

test("only a bundle's newest device manager is told of changes, and releasing any ends them all", async (t) => {
  const bench = new Bench(t);
  const { app, board, devices: older } = await bench.join('a');
  const { distributedDeviceManager } = app.kits['@kit.DistributedServiceKit'];
  const newer = distributedDeviceManager.createDeviceManager(board.bundleName);
  const told = new Set();
  older.on('deviceStateChange', () => told.add('older'));
  newer.on('deviceStateChange', () => told.add('newer'));
  await bench.join('b');
  await settle();
  assert.deepEqual([[...told], older.getAvailableDeviceListSync().length], [['newer'], 1]);

  told.clear();
  distributedDeviceManager.releaseDeviceManager(older);
  await bench.join('c');
  await settle();
  assert.equal(told.size, 0);
  assert.throws(() => newer.getAvailableDeviceListSync(), { code: 11600101 });
});

test('a board whose app is installed anew is no longer paired', async (t) => {
  const [a, b] = await new Bench(t).joinAll('a', 'b');
  assert.equal(a.devices.getAvailableDeviceListSync().length, 1);
  b.app.sever();
  b.board.reinstall();
  const reinstalled = await openApp(b.board);
  assert.deepEqual([a.devices.getAvailableDeviceListSync(), reinstalled.devices.getAvailableDeviceListSync()], [[], []]);
});

test('hilog hides arguments that are not public, and cuts tags and messages', async (t) => {
  const bench = new Bench(t);
  const { hilog } = (await bench.join('a')).app.kits['@kit.PerformanceAnalysisKit'];
  const lines = [];
  bench.network.on('log', (board, line) => lines.push(line));
  hilog.info(0, 'tag', '%{public}s %s 100%%', '%s', 'secret');
  hilog.error(0, 't'.repeat(40), 'x'.repeat(5000));
  hilog.warn(0x10000, 'tag', 'a domain out of range');
  assert.deepEqual(lines, [
    { level: 'info', tag: 'tag', text: '%s <private> 100%' },
    { level: 'error', tag: 't'.repeat(31), text: 'x'.repeat(4096) },
  ]);
});
