// An app's own devices on a node, commanded and heard from a hub through the mocked KV store.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startHome } from './host/home.mjs';
import { initialize, rpc } from './support/http.mjs';
import { scratchFile, until } from './support/hubs.mjs';
import { loneBoard } from './support/lone-board.mjs';

const SIGN = { id: 'sign', kind: 'custom', properties: { text: { type: 'text', max_length: 32 }, tint: { type: 'color' }, speed: { type: 'number', min: 0, max: 9 } } };
const CURTAIN = { id: 'blind', kind: 'curtain', state: { position: 0 } };
const LOSSY = { latencyMs: 2, jitterMs: 6, loss: 0.25, duplicate: 0.25, dropNotifications: 0.1 };
const PATIENT_MS = 20_000;

async function started(t, options) {
  const home = await startHome({ timeoutMs: PATIENT_MS, ...options });
  t.after(() => home.close());
  const { hub } = home;
  const node = home.station('bedroom').bridge;
  const status = (id) => hub.handleMCPCall('query_device_status', { device_id: id });
  const control = (id, action, rest) => hub.handleMCPCall('control_device', { device_id: id, action, ...rest });
  async function register(device, handler = async () => {}) {
    await node.registerDevice(device, handler);
    // Until it is announced, an id such as `blind` is taken for the name of another device.
    await until(() => status(device.id).then((found) => found.online && found.device_id === device.id));
  }
  return { home, hub, node, status, control, register };
}

/** A handler whose calls stay open until the test ends them. */
function heldHandler() {
  const calls = [];
  const order = [];
  const handler = (command, run) => new Promise((resolve, reject) => {
    order.push(`start ${command.action}`);
    run.onInterrupt(() => order.push(`interrupt ${command.action}`));
    calls.push({ command, run, resolve, reject });
  });
  return { handler, calls, order, call: (number) => until(() => calls[number]) };
}

test('text reaches a sign on a node exactly and once, over a network that loses and repeats', async (t) => {
  const { home, control, register } = await started(t, { network: { seed: 7 } });
  const shown = [];
  await register(SIGN, async ({ target }) => void shown.push(target.text));
  home.network.conditions = LOSSY;
  const texts = ['欢迎光临', '👨‍👩‍👧 ❤️', '"a" \'b\' \\', '', '  ', '007', 'true', 'on', '<img onerror=x>', '%s %n {0}', 'ＡＢ①', '😀'.repeat(32)];
  for (const text of texts) {
    const result = await control('sign', 'set_text', { value: text });
    assert.deepEqual([result.outcome, result.state?.text], ['confirmed', text], result.error);
  }
  assert.equal((await control('sign', 'set_text', { value: '字'.repeat(33) })).code, 'bad_value');
  assert.deepEqual(shown, texts);
});

test('several settings are one order and one call of the handler, or nothing', async (t) => {
  const { home, control, register } = await started(t);
  const commands = [];
  await register({ ...SIGN, state: { text: '', tint: '#ffffff', speed: 1 } }, async (command) => void commands.push(command));
  const writes = t.mock.method(home.hub.channel.platform, 'perform');
  const result = await control('sign', 'set', { settings: [{ name: 'text', value: '你好' }, { name: 'tint', value: 'red' }] });
  const settings = { text: '你好', tint: '#ff0000' };
  assert.deepEqual([result.state, result.previous], [{ ...settings, speed: 1 }, { text: '', tint: '#ffffff' }]);
  const rows = writes.mock.calls.flatMap(({ arguments: [call] }) => call.rows ?? []).filter((row) => row.includes('"sign"'));
  assert.ok(rows.length > 0);
  for (const row of rows) assert.deepEqual([row.match(/"sign"/g).length, row.includes('你好'), row.includes('#ff0000')], [1, true, true], row);

  assert.equal((await control('sign', 'set', { settings: { text: 'no', speed: 10 } })).code, 'bad_value');
  await control('sign', 'set_speed', { value: 3 });
  assert.deepEqual(commands, [{ action: 'set', settings, target: { ...settings, speed: 1 } }, { action: 'set_speed', value: 3, target: { ...settings, speed: 3 } }]);
});

test('a bad description, state or event is refused with its place and cause, and costs nothing else', async (t) => {
  const { node, register, status } = await started(t);
  const mistakes = [
    [{ properties: { angle: { type: 'number', min: 5, max: 1 } } }, /^properties\.angle: .*min below max/],
    [{ properties: { angle: { type: 'number', min: 'low' } } }, /^properties\.angle\.min: invalid type/],
    [{ properties: { angle: { type: 'number', min: 0, max: Infinity } } }, /^properties\.angle\.max: /],
    [{ properties: { angle: { type: 'angle' } } }, /^properties\.angle\.type: unknown variant/],
    [{ properties: { grip: { type: 'choice' } } }, /^properties\.grip: .*values/],
    [{ properties: { online: { type: 'boolean' } } }, /^properties\.online: /],
    [{ actions: ['a b'] }, /^actions: /],
    [{ events: ['x', 'x'] }, /^events: .*twice/],
    [{ with: ['wings'] }, /^with: .*"wings"/],
    [{ kind: 'robot' }, /^kind: There is no kind/],
    [{ property: {} }, /unknown field `property`/],
  ];
  for (const [part, message] of mistakes) await assert.rejects(node.registerDevice({ id: 'arm', kind: 'custom', ...part }, async () => {}), { code: 'bad_request', message });
  await register({ id: 'arm', kind: 'custom', properties: { armed: { type: 'boolean' } }, actions: ['park'], events: ['blocked'] });
  const { properties, events, actions } = await status('arm');
  assert.deepEqual([properties, events, actions.includes('park')], [{ armed: { type: 'boolean' } }, ['blocked'], true]);
  await assert.rejects(node.reportState('arm', { armed: 'yes' }), { code: 'bad_request', message: /armed/ });
  await assert.rejects(node.reportEvent('arm', 'fell'), { code: 'bad_request', message: /fell/ });
  await assert.rejects(node.reportEvent('light_bedroom', 'blocked'), { code: 'bad_request' });
  await assert.rejects(node.onHappening(() => {}), { code: 'bad_request' });
});

test("the home file's entry lies over the app's description, and a question holds every setting", async (t) => {
  const entry = { id: 'sign', kind: 'custom', name: '门牌', room: '门口', approval: true, driver: { type: 'app' } };
  const devices = [entry, { id: 'lamp', kind: 'light', room: '门口', in_groups: false, driver: { type: 'app' } }, { id: 'other', kind: 'light', room: '门口' }];
  const { hub, control, register } = await started(t, { home: scratchFile('home.json5', { boards: [{ id: 'bedroom', devices }] }) });
  await register({ ...SIGN, name: 'Sign', room: 'Shed', approval: false });
  await register({ id: 'lamp', kind: 'light', in_groups: true });
  const { details } = await hub.handleMCPCall('control_devices', { room: '门口', action: 'on' });
  assert.deepEqual(details.map((step) => step.device_id), ['other']);

  const settings = { speed: 2, text: '"\u202e\u2028%s' };
  const asked = [];
  await hub.onApproval(async (request) => asked.push(request) > 0);
  assert.equal((await control('门牌', 'set', { settings })).outcome, 'confirmed');
  assert.deepEqual(asked, [{ device_id: 'sign', device_name: '门牌', room: '门口', action: 'set', settings, caller: '(app)' }]);

  const hello = initialize();
  hello.params.capabilities = { elicitation: {} };
  const pushed = [];
  hub.onMessage((text) => pushed.push(JSON.parse(text)));
  await hub.handleMessage(JSON.stringify(hello));
  const reply = hub.handleMessage(JSON.stringify(rpc('tools/call', { name: 'control_device', arguments: { device_id: 'sign', action: 'set', settings } })));
  const form = await until(() => pushed.find(({ method }) => method === 'elicitation/create'));
  assert.match(form.params.message, /门口 · 门牌 \(sign\): set speed=2 text="\\"\\u202e\\u2028%s"$/);
  await hub.handleMessage(JSON.stringify({ jsonrpc: '2.0', id: form.id, result: { action: 'decline' } }));
  assert.match(await reply, /approval_required/);
});

test('a press and its release are two events, and on, off, on is three changes, under loss too', async (t) => {
  const { home, hub, node, register } = await started(t, { network: { seed: 3 } });
  await register({ id: 'bell', kind: 'button', events: ['press', 'release'] });
  await register({ id: 'plug', kind: 'switch', state: { status: 'off' } });
  // Once this is heard, nothing of the registration is still on its way.
  const heard = [];
  await hub.onHappening((happening) => void heard.push(happening));
  await node.reportEvent('bell', 'release');
  await until(() => heard.at(-1)?.event);
  let changes = 0;
  await hub.onChange(() => changes++);
  const before = heard.splice(0).at(-1).number;

  home.network.conditions = LOSSY;
  const expected = [];
  for (let round = 0; round < 10; round++) {
    const statuses = round % 2 ? ['off', 'on', 'off'] : ['on', 'off', 'on'];
    await Promise.all([node.reportEvent('bell', 'press'), node.reportEvent('bell', 'release'), ...statuses.map((status) => node.reportState('plug', { status }))]);
    expected.push(...['press', 'release'].map((event) => ({ type: 'event', device_id: 'bell', event })));
    expected.push(...statuses.map((status) => ({ type: 'state', device_id: 'plug', changed: { status } })));
  }
  await until(() => heard.length >= expected.length && changes > 0);
  assert.deepEqual(heard, expected.map((happening, index) => ({ ...happening, number: before + 1 + index, time: heard[index].time })));
  assert.ok(Math.abs(heard[0].time - Date.now()) < 60_000);
});

test('a listener that throws hears the rest, and one that is slow is told how much it missed', async (t) => {
  const { bridge } = loneBoard(t);
  await bridge.init();
  await bridge.registerDevice({ id: 'bell', kind: 'button' }, async () => {});
  await bridge.registerDevice({ id: 'meter', kind: 'sensor' }, async () => {});
  const heard = [];
  let goOn;
  await bridge.onHappening((happening) => {
    if (happening.event === 'double') throw new Error('a bug of the app');
    if (happening.event === 'hold') return new Promise((resolve) => (goOn = resolve));
    heard.push(happening);
  });
  for (const event of ['double', 'hold']) await bridge.reportEvent('bell', event);
  await until(() => goOn);
  const COUNT = 3000;
  for (let count = 1; count <= COUNT; count++) {
    await bridge.reportState('meter', { count });
    if (count % 200 === 0) await until(async () => (await bridge.handleMCPCall('query_device_status', { device_id: 'meter' })).count === count);
  }
  assert.deepEqual(heard, []);
  goOn();
  await until(() => heard.at(-1)?.changed?.count === COUNT);
  const [gap, ...kept] = heard;
  assert.deepEqual([gap.type, gap.board_id, gap.lost + kept.length, kept[0].number], ['gap', undefined, COUNT, gap.number + 1]);
  assert.deepEqual(kept.map(({ changed }) => changed.count), kept.map((_, index) => gap.lost + 1 + index));
});

test('only stop interrupts a handler that has not said that it is under way', async (t) => {
  const { control, register, status } = await started(t);
  const { handler, order, call } = heldHandler();
  await register(CURTAIN, handler);
  await register({ id: 'plug', kind: 'switch' });
  const first = control('blind', 'set_position', { value: 40 });
  await call(0);
  const second = control('blind', 'open');
  // It was sent later to the same board, so the second has arrived too.
  await control('plug', 'on');
  assert.deepEqual(order, ['start set_position']);
  (await call(0)).resolve();
  const opening = await call(1);

  const third = control('blind', 'stop');
  (await call(2)).resolve({ position: 55 });
  assert.deepEqual(order, ['start set_position', 'start open', 'interrupt open', 'start stop']);
  assert.deepEqual([(await first).success, (await second).success, (await third).state], [true, false, { status: 'on', position: 55 }]);

  assert.ok(opening.run.isInterrupted);
  await opening.run.underWay({ position: 90 });
  opening.resolve();
  await control('plug', 'off');
  assert.equal((await status('blind')).position, 55);
});

test('a handler that is under way yields to any motion, and one that then fails is not said to have done nothing', async (t) => {
  const { control, register } = await started(t);
  const { handler, order, call } = heldHandler();
  await register(CURTAIN, handler);
  const opening = control('blind', 'open');
  await assert.rejects((await call(0)).run.underWay({ position: 'far' }), { code: 'bad_request' });
  await (await call(0)).run.underWay({ position: 30 });
  const closing = control('blind', 'adjust_position', { value: -10 });
  const { command, run, reject } = await call(1);
  assert.deepEqual([order, command.target.position], [['start open', 'interrupt open', 'start adjust_position'], 20]);
  assert.notEqual((await opening).state?.position, 100);
  await run.underWay();
  reject(new Error('it is jammed'));
  assert.equal((await closing).outcome, 'unknown');
});

test('a curtain that outlasts the timeout is in progress, can still be stopped, and says where it ended', async (t) => {
  const { control, register, status } = await started(t, { timeoutMs: 1500 });
  const { handler, calls, order, call } = heldHandler();
  await register(CURTAIN, (command, run) => (command.action === 'stop' ? Promise.resolve({ position: 70 }) : (run.underWay({ position: 20 }), handler(command, run))));
  const { outcome, in_progress: isInProgress, state } = await control('blind', 'open');
  assert.deepEqual([outcome, isInProgress, state.position], ['confirmed', true, 20]);
  await calls[0].run.underWay({ position: 60 });
  await until(async () => (await status('blind')).position === 60);
  calls[0].resolve();
  await until(async () => (await status('blind')).position === 100);

  assert.equal((await control('blind', 'close')).in_progress, true);
  const stopped = await control('blind', 'stop');
  assert.deepEqual([stopped.state.position, stopped.in_progress, order.at(-1), (await call(1)).run.isInterrupted], [70, undefined, 'interrupt close', true]);
});

test('a curtain that has said nothing for seconds is not in progress', async (t) => {
  const { control, register } = await started(t, { timeoutMs: 4500 });
  await register(CURTAIN, (command, run) => new Promise(() => run.underWay({ position: 5 })));
  assert.equal((await control('blind', 'open')).outcome, 'unknown');
});

test('a curtain that sets off and comes to rest elsewhere is unknown', async (t) => {
  const { control, register, status } = await started(t);
  await register(CURTAIN, async (command, run) => {
    await run.underWay({ position: 5 });
    return { position: 30 };
  });
  assert.equal((await control('blind', 'set_position', { value: 80 })).outcome, 'unknown');
  await until(async () => (await status('blind')).position === 30);
  assert.equal((await control('blind', 'set_position', { value: 32 })).outcome, 'confirmed');
  await register({ ...CURTAIN, id: 'plain' }, async () => ({ position: 30 }));
  assert.equal((await control('plain', 'set_position', { value: 80 })).outcome, 'confirmed');
});

test('an interrupted run says where it ended only if the stop failed', async (t) => {
  const { control, register } = await started(t);
  const { handler, call } = heldHandler();
  await register(CURTAIN, handler);
  const cases = [{ fails: true, isEarly: false, position: 10 }, { fails: true, isEarly: true, position: 20 }, { fails: false, isEarly: true, position: 30 }];
  for (const [index, { fails, isEarly, position }] of cases.entries()) {
    const opening = control('blind', 'open');
    const first = await call(2 * index);
    const stopping = control('blind', 'stop');
    const second = await call(2 * index + 1);
    if (isEarly) first.resolve({ position });
    if (fails) second.reject(new Error('it cannot stop now'));
    else second.resolve({ position: 55 });
    await Promise.all([opening, stopping]);
    first.resolve({ position });
    await until(async () => (await control('blind', 'get_status')).state.position === (fails ? position : 55));
  }
});

test("a group's stop does not wait for hundreds of slow devices", async (t) => {
  const { hub, node, control, register } = await started(t);
  const slow = heldHandler();
  for (let n = 0; n < 800; n++) await node.registerDevice({ id: `s${n}`, kind: 'switch', room: 'shed' }, slow.handler);
  const { handler, call } = heldHandler();
  for (const id of ['left', 'right']) await register({ ...CURTAIN, id, room: 'loft' }, (command, run) => (command.action === 'stop' ? Promise.resolve() : handler(command, run)));
  const openings = [control('left', 'open'), control('right', 'open')];
  await call(1);
  const group = hub.handleMCPCall('control_devices', { room: 'shed', action: 'on', brief: true });
  await slow.call(767);
  const { details } = await hub.handleMCPCall('control_devices', { room: 'loft', action: 'stop' });
  assert.deepEqual([details.map((step) => step.outcome), slow.calls.length], [['confirmed', 'confirmed'], 768]);
  for (const { resolve } of slow.calls) resolve();
  await slow.call(799);
  for (const { resolve } of slow.calls) resolve();
  await Promise.all([group, ...openings]);
});

test('a new listener does not wait for the one that it replaces, and hears a burst whole', async (t) => {
  const { hub, node, register } = await started(t);
  await register({ id: 'bell', kind: 'button' });
  let isStuck = false;
  await hub.onHappening(() => new Promise(() => (isStuck = true)));
  await node.reportEvent('bell', 'hold');
  await until(() => isStuck);
  const heard = [];
  await hub.onHappening((happening) => void heard.push(happening.event ?? happening.type));
  await Promise.all(Array.from({ length: 2000 }, () => node.reportEvent('bell', 'single')));
  await until(() => heard.length === 2000);
  assert.deepEqual([...new Set(heard)], ['single']);
});

test('a lock is never under way, and a curtain without a stop is never sent one', async (t) => {
  const { control, register } = await started(t);
  await register({ id: 'door', kind: 'lock' }, (command, run) => run.underWay());
  assert.match((await control('door', 'lock')).error, /only a command that moves/);
  await register({ ...CURTAIN, without: ['stop'] }, async () => assert.fail());
  assert.equal((await control('blind', 'stop')).code, 'unsupported_action');
});

test('ten thousand devices share a few panels', async (t) => {
  const kinds = ['light', 'ac', 'curtain', 'switch', 'fan'];
  const devices = Array.from({ length: 10_000 }, (_, n) => ({ id: `d${n}`, kind: kinds[n % kinds.length] }));
  const { bridge } = loneBoard(t, { home: JSON.stringify({ boards: [{ id: 'all', devices }] }) });
  await bridge.init();
  const cards = await until(() => bridge.readCards('en').then((read) => read.devices.every((device) => device.online) && read));
  assert.deepEqual([cards.devices.length, cards.panels.length], [10_000, kinds.length]);
  const sizes = [JSON.stringify(cards).length, (await bridge.readResource('harmony://devices/all')).length];
  assert.ok(sizes[0] < sizes[1] / 2, `${sizes}`);
  t.diagnostic(`cards ${sizes[0]} bytes; the resource ${sizes[1]}`);
});
