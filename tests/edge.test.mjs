// The real N-API edge, when the platform, the library or the caller misbehaves.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { startHome } from './host/home.mjs';
import { loadNative, nativeFile } from './host/load.mjs';
import { rpc } from './support/http.mjs';
import { loneBoard } from './support/lone-board.mjs';
import { ROOT, readLines, scratch, scratchFile, until } from './support/hubs.mjs';

const TOGGLE = { device_id: 'light_bedroom', action: 'toggle' };

const run = promisify(execFile);
const runScript = (name) => run(process.execPath, ['--expose-gc', `${ROOT}/tests/support/${name}.mjs`]);

describe('the native edge', { concurrency: 3 }, () => {
  test('with no options a bridge is a whole demo home', async (t) => {
    const { bridge } = loneBoard(t);
    await Promise.all([bridge.init(), bridge.init()]);
    assert.equal(await bridge.controlWithConfirm(TOGGLE), true);
    assert.equal(await bridge.controlWithConfirm({ device_id: 'garage', action: 'on' }), false);
    assert.equal(await bridge.handleMessage('{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}'), '{"jsonrpc":"2.0","id":9007199254740993,"result":{}}');
  });

  test('calls before init and after close are coded errors, and close finishes those in flight', async (t) => {
    const { bridge } = loneBoard(t);
    await bridge.close();
    for (let round = 0; round < 2; round++) {
      assert.equal((await bridge.handleMCPCall('get_all_devices')).code, 'not_running');
      await assert.rejects(bridge.handleMessage('{}'), { code: 'not_running' });
      await bridge.init();
      const [confirmed] = await Promise.all([bridge.controlWithConfirm(TOGGLE), bridge.close(), bridge.close()]);
      assert.equal(confirmed, true);
    }
    const interrupted = assert.rejects(bridge.init(), { code: 'closed' });
    await bridge.close();
    await interrupted;
  });

  test('a refused permission is a coded error, and init works once it is given', async (t) => {
    const { bridge, board } = loneBoard(t);
    board.userConsents = false;
    await assert.rejects(bridge.init(), { code: 'permission_denied' });
    board.grantedPermissions.add('ohos.permission.DISTRIBUTED_DATASYNC');
    await bridge.init();
  });

  const failuresAtStart = [['createKVManager', 'throw'], ['getKVStore', 'reject'], ['getKVStore', 'hang'], ['on:dataChange', 'throw'], ['createDeviceManager', 'throw'], ['getEntries', 'reject']];
  for (const [call, how] of failuresAtStart) {
    test(`init fails cleanly when ${call} is made to ${how}`, async (t) => {
      const { bridge, board } = loneBoard(t);
      const mend = board.calls.fail(call, how);
      await assert.rejects(bridge.init(), { code: 'platform_error' });
      mend();
      await bridge.init();
      assert.equal(await bridge.controlWithConfirm(TOGGLE), true);
    });
  }

  for (const [call, how] of [['putBatch', 'throw'], ['putBatch', 'reject'], ['putBatch', 'hang'], ['sync', 'throw']]) {
    test(`when ${call} is made to ${how}, a command runs once or is reported as not confirmed`, async (t) => {
      const traceFile = scratchFile('trace.jsonl', '');
      const home = await startHome({ traceFile, timeoutMs: 3000 });
      t.after(() => home.close());
      home.board('hub').calls.fail(call, how, { times: 1 });
      assert.equal(await home.hub.controlWithConfirm(TOGGLE), true);
      const mend = home.board('hub').calls.fail(call, how);
      let turns = 0;
      const ticker = setInterval(() => turns++, 1);
      assert.equal((await home.hub.handleMCPCall('control_device', TOGGLE)).outcome, 'unknown');
      clearInterval(ticker);
      assert.ok(turns > 10, 'the ArkTS thread went on running');
      mend();
      await until(() => home.hub.controlWithConfirm({ ...TOGGLE, action: 'get_status' }));
      assert.equal(readLines(traceFile).length, 1);
    });
  }

  test('a cyclic or wrongly typed argument is refused', async (t) => {
    const { bridge, library, app } = loneBoard(t);
    await bridge.init();
    const cyclic = { ...TOGGLE };
    cyclic.value = cyclic;
    for (const args of [cyclic, 5, [TOGGLE], () => {}, { ...TOGGLE, value: 1n }, { device_id: {}, action: 'on' }, { device_id: '\ud800', action: 'on' }]) {
      assert.equal((await bridge.handleMCPCall('control_device', args)).code, 'bad_request');
    }
    assert.equal((await bridge.handleMCPCall('control_device', { ...TOGGLE, action: 'on', value: NaN })).code, 'bad_value');
    assert.equal((await bridge.handleMCPCall(cyclic, TOGGLE)).code, 'bad_request');
    await assert.rejects(bridge.handleMessage(cyclic), { code: 'bad_request' });
    for (const options of [{ role: 'king' }, { role: 'node' }, { timeoutMs: -1 }, { home: 5 }, { home: '{' }, { virtualDevices: {} }, { boardID: 'x' }, cyclic]) {
      await assert.rejects(new library.MCPBridge(app.context, options).init(), { code: 'bad_config' });
    }
    assert.equal((await bridge.handleMCPCall('query_device_status', TOGGLE)).status, 'off');
  });

  test('an object of another native class is refused', () => {
    const { NativeBridge, VirtualDevices } = loadNative();
    assert.throws(() => NativeBridge.prototype.pushEnded.call(new VirtualDevices(), true));
  });

  test('a misspelt or incomplete request, and a message with no case, fail the type check', async () => {
    const folder = scratch();
    const dependencies = { 'libharmony_mcp.so': `file:${ROOT}/ets/src/main/cpp/types/libharmony_mcp` };
    fs.writeFileSync(`${folder}/oh-package.json5`, JSON.stringify({ dependencies }));
    const bodies = {
      right: "bridge.request(1, { kind: 'revokeToken', name: 'tv' });",
      misspelt: "bridge.request(1, { kind: 'revokeTokn', name: 'tv' });",
      incomplete: "bridge.request(1, { kind: 'revokeToken' });",
      mixed: "bridge.request(1, { kind: 'revokeToken', uri: 'tv' });",
      unhandled: "switch (message.kind) { case 'replied': break; default: const rest: never = message; }",
    };
    for (const [name, body] of Object.entries(bodies)) {
      const source = `import { Message, NativeBridge } from 'libharmony_mcp.so';\nexport function use(bridge: NativeBridge, message: Message): void { ${body} }`;
      fs.writeFileSync(`${folder}/${name}.ets`, source);
    }
    const { stdout } = await run(process.execPath, [`${ROOT}/tools/check-ets/main.mjs`, folder]).catch((failure) => failure);
    assert.deepEqual(new Set(stdout.match(/\w+(?=\.ets:\d+:\d+: error)/g)), new Set(['misspelt', 'incomplete', 'mixed', 'unhandled']));
  });

  const byCall = (bridge, args) => bridge.handleMCPCall('control_device', args);
  const byMessage = (bridge, args, id) => bridge.handleMessage(JSON.stringify(rpc('tools/call', { name: 'control_device', arguments: args }, id)));
  for (const [name, ways] of Object.entries({ handleMCPCall: [byCall], handleMessage: [byMessage], 'both in turn': [byCall, byMessage] })) {
    test(`a burst through ${name} runs in order, and before the close that follows it`, async (t) => {
      const traceFile = scratchFile('trace.jsonl', '');
      const { app, library } = loneBoard(t);
      const bridge = new library.MCPBridge(app.context, { virtualDevices: new library.VirtualDevices(traceFile), timeoutMs: 30_000 });
      await bridge.init();
      const values = Array.from({ length: 300 }, (_, index) => (index % 100) + 1);
      const commands = values.map((value, id) => ways[id % ways.length](bridge, { device_id: 'light_bedroom', action: 'set_brightness', value }, id));
      await Promise.all([...commands, bridge.close()]);
      assert.deepEqual(readLines(traceFile).map((line) => line.value), values);
    });
  }

  test('a revocation never overtakes the creation before it', async (t) => {
    const { bridge } = loneBoard(t, { dataDir: scratch() });
    await bridge.init();
    const changes = Array.from({ length: 100 }).flatMap(() => [bridge.createToken('tv', { role: 'viewer' }), bridge.revokeToken('tv')]);
    const [listed] = await Promise.all([bridge.listTokens(), ...changes]);
    assert.deepEqual(listed, []);
  });

  test('a pairing that fails with code 0 rejects, with its reason', async (t) => {
    const { bridge, board } = loneBoard(t);
    board.network.addBoard('stranger', { paired: false, userConsents: false });
    await bridge.init();
    const { id } = await new Promise((resolve) => bridge.discoverBoards(resolve));
    await assert.rejects(bridge.pairBoard(id), { code: 'platform_error', message: 'pairing failed (96929763): the other device refused' });
  });

  for (const isReleased of [false, true]) {
    test(`a board that arrives is noticed although the app has ${isReleased ? 'released' : 'made'} a device manager of its own`, async (t) => {
      const { bridge, board, app } = loneBoard(t);
      await bridge.init();
      const { distributedDeviceManager } = app.kits['@kit.DistributedServiceKit'];
      const own = distributedDeviceManager.createDeviceManager(board.bundleName);
      if (isReleased) distributedDeviceManager.releaseDeviceManager(own);
      board.network.addBoard('newcomer');
      await until(async () => (await bridge.readResource('harmony://boards')).includes('newcomer'));
    });
  }

  test('the device manager is let go after a start in which it failed', async (t) => {
    const { bridge, board } = loneBoard(t);
    board.calls.fail('getAvailableDeviceListSync', 'throw');
    await assert.rejects(bridge.init(), { code: 'platform_error' });
    assert.equal(board.calls.count('releaseDeviceManager'), 1);
  });

  test('a listing that finds nothing new is no change', async (t) => {
    const { bridge, board } = loneBoard(t);
    await bridge.init();
    await until(() => bridge.controlWithConfirm({ ...TOGGLE, action: 'get_status' }));
    let changes = 0;
    await bridge.onChange(() => changes++);
    const listings = board.calls.count('getAvailableDeviceListSync');
    await until(() => board.calls.count('getAvailableDeviceListSync') > listings);
    await sleep(300);
    assert.equal(changes, 0);
  });

  test('the callbacks are held until ArkTS has acknowledged the stop, and no longer', async () => {
    assert.equal((await runScript('unacknowledged')).stdout, 'stopped\nheld\n');
  });

  test("files are checked without N-API's async work, which overruns a buffer in older Ark", async (t) => {
    const { library } = loneBoard(t);
    assert.deepEqual(await library.listBoards('{ boards: [{ id: "yard", devices: [] }] }'), ['yard']);
    await assert.rejects(library.readAssistantOptions('{ modle: "m" }', 'model.json'), { code: 'bad_config', message: /model.json.*modle/ });
    const { stdout: imports } = await run('nm', ['--dynamic', '--undefined-only', nativeFile()]);
    assert.match(imports, /napi_create_threadsafe_function/);
    assert.doesNotMatch(imports, /napi_create_async_work/);
  });

  test('a panic is a coded error, and its text is logged as text', async () => {
    const { stdout, stderr } = await runScript('panic');
    assert.deepEqual(JSON.parse(stdout), { code: 'internal', stillServes: true });
    assert.match(stderr, /harmony-mcp ERROR: the library has a bug: 100%s%n%\{public\}d\\0end/);
  });

  test('200 rounds of init and close leave no thread, descriptor or memory behind', async () => {
    const { before, after } = JSON.parse((await runScript('rounds')).stdout);
    assert.deepEqual([after.threads, after.descriptors], [before.threads, before.descriptors]);
    assert.ok(after.bytes - before.bytes < 200 * 20_000, `grew by ${after.bytes - before.bytes} bytes`);
  });
});
