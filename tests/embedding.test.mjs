// What an app adds from ArkTS: devices, tools, resources, prompts, approvals and a listener.
import assert from 'node:assert/strict';
import os from 'node:os';
import { test } from 'node:test';
import { startHome } from './host/home.mjs';
import { initialize, rpc, send, session } from './support/http.mjs';
import { HOUSEHOLD, readLines, scratch, scratchFile, until } from './support/hubs.mjs';
import { loneBoard } from './support/lone-board.mjs';
import { control as modelControls, scriptedModel } from './support/model.mjs';

const ask = async (bridge, method, params) => JSON.parse(await bridge.handleMessage(JSON.stringify(rpc(method, params))));

async function started(t, options) {
  const home = await startHome(options);
  t.after(() => home.close());
  const status = (id) => home.hub.handleMCPCall('query_device_status', { device_id: id });
  const control = (id, action, value) => home.hub.handleMCPCall('control_device', { device_id: id, action, value });
  return { home, status, control };
}

test('an app device comes, is commanded, reports and goes while running', async (t) => {
  const { home, status, control } = await started(t);
  const node = home.station('bedroom').bridge;
  const commands = [];
  let behave = async () => {};
  await node.registerDevice({ id: 'desk', kind: 'light', name: '书桌灯', state: { brightness: 30 } }, (command) => (commands.push(command), behave()));
  await assert.rejects(node.registerDevice({ id: 'desk', kind: 'fan' }, async () => assert.fail('the first handler stays')), { code: 'bad_request' });
  await assert.rejects(node.registerDevice({ id: 'light_bedroom', kind: 'fan' }, async () => {}), { code: 'bad_request' });
  await assert.rejects(node.registerDevice({ id: 'x', kind: 'light', state: { status: 'dim' } }, async () => {}), /status must be/);
  await until(async () => (await status('书桌灯')).online);

  assert.deepEqual(await control('desk', 'adjust_brightness', 20), { success: true, outcome: 'confirmed', device_id: 'desk', state: { status: 'on', brightness: 50 }, previous: { brightness: 30 } });
  assert.deepEqual(commands, [{ action: 'adjust_brightness', value: 20, target: { status: 'on', brightness: 50 } }]);
  behave = async () => ({ brightness: 90 });
  assert.equal((await control('desk', 'set_brightness', 100)).state.brightness, 90);
  behave = async () => Promise.reject(new Error('the relay is stuck'));
  const { outcome, code, error } = await control('desk', 'off');
  assert.deepEqual([outcome, code, error.includes('the relay is stuck')], ['refused', 'device_error', true]);
  behave = async () => false;
  assert.equal((await control('desk', 'off')).outcome, 'unknown');

  await node.reportState('desk', { status: 'off' });
  await until(async () => (await status('desk')).brightness === 0);
  await node.reportState('desk', null);
  await until(async () => !(await status('desk')).online);
  assert.equal((await control('desk', 'on')).outcome, 'offline');
  await node.removeDevice('desk');
  await until(async () => (await status('desk')).code === 'unknown_device');
  assert.equal(commands.length, 4);
});

test('a handler is never started after the ArkTS thread was held past the deadline', async (t) => {
  const { bridge } = loneBoard(t, { timeoutMs: 200 });
  await bridge.init();
  let runs = 0;
  await bridge.registerDevice({ id: 'heater', kind: 'switch' }, async () => void runs++);
  await until(() => bridge.controlWithConfirm({ device_id: 'heater', action: 'off' }));
  const before = runs;
  // With the store's queue empty, the command reaches this thread's queue while it is held.
  await new Promise((resolve) => setTimeout(resolve, 100));
  const result = bridge.handleMCPCall('control_device', { device_id: 'heater', action: 'on' });
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  assert.equal((await result).success, false);
  await until(() => bridge.controlWithConfirm({ device_id: 'heater', action: 'get_status' }));
  assert.equal(runs, before);
});

test('a device that the home file gives to the app is offline until it is registered, and keeps its name', async (t) => {
  const devices = [{ id: 'gate', kind: 'switch', name: '院门', approval: true, driver: { type: 'app' } }];
  const { home, status, control } = await started(t, { home: scratchFile('home.json5', { boards: [{ id: 'yard', devices }] }) });
  assert.equal((await status('院门')).online, false);
  await home.station('yard').bridge.registerDevice({ id: 'gate', kind: 'switch', approval: false }, async () => {});
  await until(async () => (await status('院门')).online);
  assert.equal((await control('gate', 'on')).code, 'approval_required');
});

test('the app approves, and only with true', async (t) => {
  const { home, control } = await started(t, { home: HOUSEHOLD });
  const asked = [];
  for (const [answer, success] of [[async () => 'yes', false], [async () => Promise.reject(new Error('no screen')), false], [async () => true, true]]) {
    await home.hub.onApproval((request) => (asked.push(request), answer()));
    assert.equal((await control('大门', 'unlock')).success, success);
  }
  assert.deepEqual(asked, Array(3).fill({ device_id: 'door', device_name: '大门', room: '客厅', action: 'unlock', caller: '(app)' }));
});

test('the assistant is an operator, whose guarded commands reach the approver', async (t) => {
  const save = ['save_scene', { name: 'open', actions: [{ device_id: 'door', action: 'unlock' }] }];
  const model = await scriptedModel(t, [[save, ['read_audit', {}], modelControls('大门', 'unlock')], 'Done.']);
  const { home } = await started(t, { home: HOUSEHOLD, hubOptions: { dataDir: scratch(), assistant: { baseUrl: model.baseUrl, model: 'm' } } });
  const askers = [];
  await home.hub.onApproval(async ({ caller }) => askers.push(caller) > 0);
  const { outcomes } = await home.hub.ask('Open up');
  assert.deepEqual([askers, outcomes.at(-1).outcome], [['(assistant)'], 'confirmed']);
  const offered = model.chats[0].tools.map((tool) => tool.function.name);
  assert.deepEqual(['control_device', 'save_scene', 'delete_scene', 'read_audit'].filter((name) => offered.includes(name)), ['control_device']);
  assert.deepEqual((await home.hub.handleMCPCall('get_all_devices')).scenes, ['night', 'welcome']);
});

const WELCOME = { scene_name: 'welcome' };
const withdrawals = {
  'cancelAsk withdraws a scene of the assistant': [(hub) => hub.ask('Welcome'), (hub) => hub.cancelAsk()],
  'cancelAsk withdraws a scene of an assistant that has been replaced': [
    (hub) => hub.ask('Welcome'),
    (hub, assistant) => hub.configureAssistant(assistant).then(() => hub.cancelAsk()),
  ],
  'close withdraws a scene of the assistant': [(hub) => hub.ask('Welcome'), (hub) => hub.close()],
  'close withdraws a scene of handleMCPCall': [(hub) => hub.handleMCPCall('activate_scene', WELCOME), (hub) => hub.close()],
  'close withdraws a scene of handleMessage': [(hub) => ask(hub, 'tools/call', { name: 'activate_scene', arguments: WELCOME }), (hub) => hub.close()],
};
for (const [name, [start, withdraw]] of Object.entries(withdrawals)) {
  test(`${name}: while it waits for approval no step runs, nor after a late yes`, async (t) => {
    const model = await scriptedModel(t, [[['activate_scene', WELCOME]], 'Done.']);
    const assistant = { baseUrl: model.baseUrl, model: 'm' };
    const traceFile = scratchFile('trace.jsonl', '');
    const { home } = await started(t, { home: HOUSEHOLD, traceFile, hubOptions: { assistant } });
    let question;
    await home.hub.onApproval((request, withdrawn) => new Promise((answer) => (question = { answer, withdrawn })));
    const ended = start(home.hub);
    await until(() => question);
    await withdraw(home.hub, assistant);
    await question.withdrawn;
    question.answer(true);
    await ended;

    // A later command to the same board shows that nothing is still on its way there.
    await home.hub.init();
    await home.untilReady();
    assert.equal(await home.hub.controlWithConfirm({ device_id: 'curtain', action: 'open' }), true);
    assert.deepEqual(readLines(traceFile).map((line) => line.device_id), ['curtain']);
  });
}

test('tools, resources and prompts come and go, and a bad handler harms no other call', async (t) => {
  const { bridge } = loneBoard(t);
  await bridge.init();
  const notices = new Set();
  bridge.onMessage((text) => notices.add(JSON.parse(text).method));
  await bridge.handleMessage(JSON.stringify(initialize()));
  const inputSchema = '{"type":"object","properties":{"who":{"type":"string"}},"required":["who"]}';
  await bridge.registerTool({ name: 'greet', inputSchema }, async ({ who }, caller) => ({ text: `你好 ${who}`, role: caller.role }));
  await bridge.registerTool({ name: 'hangs', inputSchema: { type: 'object' }, timeoutMs: 50 }, () => new Promise(() => {}));
  await bridge.registerTool({ name: 'throws', inputSchema: { type: 'object' } }, () => { throw new Error('no luck'); });
  await assert.rejects(bridge.registerTool({ name: 'control_device', inputSchema }, async () => ({})), /already registered/);
  const results = await Promise.all([['hangs'], ['throws'], ['greet', { who: 5 }], ['greet', { who: '世界' }]].map((call) => bridge.handleMCPCall(...call)));
  assert.deepEqual(results.slice(0, 3).map((result) => result.code), ['timeout', 'device_error', 'bad_request']);
  assert.deepEqual(results[3], { success: true, text: '你好 世界', role: 'owner' });

  await bridge.registerResource({ uri: 'app://notes/{id}', name: 'note', mimeType: 'text/plain' }, async ({ id }) => `note ${id}`);
  assert.deepEqual((await ask(bridge, 'resources/read', { uri: 'app://notes/a%20b' })).result.contents, [{ uri: 'app://notes/a%20b', mimeType: 'text/plain', text: 'note a b' }]);
  await ask(bridge, 'resources/subscribe', { uri: 'app://notes/1' });
  await bridge.resourceChanged('app://notes/1');
  await bridge.registerPrompt({ name: 'plan', arguments: [{ name: 'day', required: true }] }, async ({ day }) => `Plan ${day}`);
  assert.equal((await ask(bridge, 'prompts/get', { name: 'plan', arguments: { day: 'Monday' } })).result.messages[0].content.text, 'Plan Monday');
  assert.equal((await ask(bridge, 'prompts/get', { name: 'plan' })).error.code, -32602);
  await until(() => notices.size === 4);

  await Promise.all([bridge.removeTool('greet'), bridge.removeResource('app://notes/{id}'), bridge.removePrompt('plan')]);
  assert.match((await bridge.handleMCPCall('greet', { who: 'x' })).error, /no tool/);
  await assert.rejects(bridge.readResource('app://notes/1'), { code: 'bad_request' });
});

test("the hub's readings are this machine's", async (t) => {
  const { bridge } = loneBoard(t);
  await bridge.init();
  assert.equal((await bridge.handleMCPCall('get_system_load')).memory.total_bytes, os.totalmem());
  assert.ok(Math.abs(JSON.parse(await bridge.readResource('system://info/uptime')).uptime_seconds - os.uptime()) < 60);
  assert.ok(Math.abs(Date.parse(JSON.parse(await bridge.readResource('system://time')).utc) - Date.now()) < 60_000);
});

test('the app starts the listener and manages its tokens', async (t) => {
  const { bridge } = loneBoard(t, { dataDir: scratch() });
  await bridge.init();
  const url = await bridge.listen({ address: '0' });
  await assert.rejects(bridge.createToken('tv', { role: 'operator', room: ['客厅'] }), /unknown field `room`/);
  const token = await bridge.createToken('tv', { role: 'operator', devices: ['light_living'] });
  assert.deepEqual((await bridge.listTokens()).map(({ name, devices }) => [name, devices]), [['tv', ['light_living']]]);
  assert.equal((await (await session(url, { token })).call('get_all_devices')).total, 1);
  await bridge.revokeToken('tv');
  assert.equal((await send(url, { token, body: initialize() })).status, 401);
  await bridge.stopListening();
  await assert.rejects(send(url, { body: initialize() }), { code: 'ECONNREFUSED' });
});
