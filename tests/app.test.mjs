// The app as a household meets it: its real ability, pages and view models over the real library.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Network } from './host/kit/network.mjs';
import { initialize, rpc, send, session } from './support/http.mjs';
import { EVERY_KIND, HOUSEHOLD, ROOT, scratch, scratchFile, until } from './support/hubs.mjs';
import { SPOKEN, control, scriptedModel } from './support/model.mjs';
import { launchApp } from './support/screen.mjs';

function boards(t) {
  const network = new Network(1);
  t.after(() => network.close());
  return (name, options) => network.addBoard(name, { filesDir: scratch(), ...options });
}

async function setUp(t, board, part, home) {
  const screen = await launchApp(t, board);
  await screen.tap(part);
  if (home) {
    board.userPicks = home;
    await screen.tap('Load a home file');
    await screen.tap(board.name);
  } else if (part !== 'Demo') {
    await screen.type(board.name, 'Name of this board');
  }
  await screen.tap('Start');
  return screen;
}

test('two boards are set up and paired, and the hub commands the node and passes its self-test', async (t) => {
  const add = boards(t);
  const [hubBoard, nodeBoard] = [add('hall', { paired: false }), add('back', { paired: false, userConsents: true })];
  const [hub, node] = [await setUp(t, hubBoard, 'Hub'), await setUp(t, nodeBoard, 'Node', HOUSEHOLD)];
  await hub.shows(/There is no device yet/);
  await node.shows(/^Boards\nSettings\n/);
  assert.ok(hub.keepsOn && node.keepsOn);

  await hub.tap('Settings');
  await hub.tap('Run the self-test');
  await hub.shows(/PASS the library loads.*\nPASS its thread.*\nFAIL a board is paired/);

  await hub.tap('Boards');
  await hub.tap('Find boards');
  nodeBoard.userConsents = false;
  await hub.tap('Pair');
  await hub.shows(/pairing failed .*refused/);
  nodeBoard.userConsents = true;
  await hub.tap('Pair');
  await hub.shows(/back\nOnline/);
  assert.doesNotMatch(hub.text(), /^Pair$/m);
  await hub.tap('Stop');

  await hub.tap('Home');
  (await hub.find('Slider', undefined, 'fan')).onChange(30.000002, 'End');
  await hub.shows(/On\n›\nSpeed\n30 %[^]*Confirmed/, 'fan');
  await hub.tap('Activity');
  await hub.shows(/卧室落地扇 · Speed 30\nConfirmed \n.*The app/);

  await hub.tap('Settings');
  await hub.tap('Run the self-test');
  await hub.shows(/(PASS .*\n){3}PASS a row reaches back and one comes back: 20 round trips, median [\d.]+ ms/);
  await node.tap('Settings');
  await node.tap('Run the self-test');
  await node.shows(/(PASS .*\n){3}SKIP/);

  nodeBoard.mute();
  await hub.tap('Run the self-test');
  await hub.tap('Home');
  await hub.tap('Turn off', 'fan');
  await hub.shows(/Waiting/, 'fan');
  await hub.shows(/30 %[^]*Unknown .*may have been done/, 'fan');
  await hub.tap('Settings');
  await hub.shows(/FAIL a row reaches back.*unknown/);
});

test('a paired node is shown as not sealed, is refused with a wrong code, joins with its own, and is removed', async (t) => {
  const add = boards(t);
  const [hub, node] = [await setUp(t, add('hall'), 'Hub'), await setUp(t, add('back'), 'Node', HOUSEHOLD)];
  await hub.tap('Boards');
  await hub.shows(/back\nNot sealed/);
  await hub.type('back', 'Name of a board');
  await hub.tap('Make a join code');
  const code = await until(() => hub.text().match(/hmcj_\w+/)?.[0]);
  for (const [typed, status] of [[`hmcj_${'0'.repeat(64)}`, /refuses the join code/], [code, /Joined/]]) {
    await node.tap('Settings');
    await node.tap('Set up this board');
    await node.type(typed, 'Join code, if the hub has made one');
    await node.tap('Start');
    await node.tap('Boards');
    await node.shows(status);
  }
  await hub.shows(/back\nOnline[^]*back\nSealed/);
  await hub.tap('Remove');
  await hub.shows(/back\nRemoved/);
  await node.shows(/refuses the join code/);
});

test('each device shows its own controls, and a lock waits for the person, in Chinese', async (t) => {
  const board = boards(t)('front');
  await setUp(t, board, 'Hub', HOUSEHOLD).then(async (first) => (await first.shows(/吊灯/), first.quit()));
  const screen = await launchApp(t, board, 'zh_CN');
  await screen.shows(/亮度\n0 %\n色温\n4000 K\n打开\n关闭/, 'ceiling');
  await screen.shows(/occupied\nfalse\n温度\n21.5 °C$/, 'climate');
  await screen.shows(/离线/, 'fan');
  await screen.tap('制冷', 'ac');
  await screen.tap('拉开', 'curtain');
  await screen.shows(/已拉开\n›\n开合度\n100 %/, 'curtain');
  assert.equal(screen.model.home.view().cards.find((card) => card.id === 'ac').mode, 'cool');

  await screen.tap('欢迎模式');
  await screen.shows(/\(app\) 请求批准\n客厅 · 大门 · 开锁/);
  await screen.tap('拒绝');
  await screen.shows(/部分完成/);
  await screen.shows(/已上锁[^]*未执行/, 'door');
  await screen.tap('开锁', 'door');
  await screen.tap('同意');
  await screen.shows(/未上锁/, 'door');
});

test('Stop withdraws the question that the assistant has put, and a failure is said aloud', async (t) => {
  const model = await scriptedModel(t, [[control('大门', 'unlock')], 401]);
  const screen = await setUp(t, boards(t)('front'), 'Hub', HOUSEHOLD);
  await screen.tap('Assistant');
  await screen.model.session.bridge.configureAssistant({ baseUrl: model.baseUrl, model: 'm' });
  screen.model.chat.send('Open up');
  const approve = await screen.find('Button', 'Approve');
  await screen.tap('Stop');
  approve.onClick();
  await screen.shows(/Not done 大门/);
  assert.equal((await screen.model.session.bridge.ask('开门')).spoken, '抱歉，这个请求没能完成。');
});

test('a question that is withdrawn leaves the screen', async (t) => {
  const screen = await setUp(t, boards(t)('front'), 'Hub', HOUSEHOLD);
  await screen.shows(/大门/);
  const { bridge } = screen.model.session;
  bridge.handleMessage(JSON.stringify(rpc('tools/call', { name: 'control_device', arguments: { device_id: 'door', action: 'unlock' } })));
  await screen.shows(/asks for approval/);
  await bridge.handleMessage(JSON.stringify({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1 } }));
  await until(() => !screen.text().includes('asks for approval'));
});

const lock = (id, room) => ({ id, name: 'Door', kind: 'lock', room });
const TWO_DOORS = {
  boards: [{ id: 'front', devices: [lock('hall_door', 'Hall'), lock('yard_door', 'Yard'), { id: 'lamp', kind: 'light' }] }],
  scenes: { welcome: { actions: [{ device_id: 'hall_door', action: 'unlock' }, { device_id: 'lamp', action: 'on' }] } },
};
const twoDoors = (t) => setUp(t, boards(t)('front'), 'Hub', scratchFile('home.json5', TWO_DOORS));
const questionsOn = (screen) => screen.text().match(/(?<=asks for approval\n).*/g)?.map((line) => line.trim()) ?? [];

test('questions keep their order and name the room, and a double tap on Approve opens one door', async (t) => {
  const screen = await twoDoors(t);
  await screen.tap('Unlock', 'yard_door');
  await screen.tap('Unlock', 'hall_door');
  await until(() => questionsOn(screen).length === 2);
  assert.deepEqual(questionsOn(screen), ['Yard · Door · Unlock', 'Hall · Door · Unlock']);
  await until(() => screen.canTap('welcome'));

  const [, second] = screen.model.approvals.view();
  await screen.tap('Approve');
  assert.deepEqual([screen.canTap('Approve'), screen.canTap('Decline'), screen.canTap('welcome')], [false, true, false]);
  screen.model.approvals.answer(second.id, true);
  await screen.shows(/Unlocked/, 'yard_door');
  assert.deepEqual(questionsOn(screen), ['Hall · Door · Unlock']);
  await screen.tap('Decline');
  await screen.shows(/Locked[^]*Not done/, 'hall_door');
});

test('a question that has just appeared cannot be approved, nor can what it has moved be tapped', async (t) => {
  const screen = await twoDoors(t);
  await screen.find('Button', 'welcome');
  const approved = screen.model.approvals.ask({ caller: 'tv', device_name: 'Door', action: 'unlock' }, new Promise(() => {}));
  assert.deepEqual([screen.canTap('Approve'), screen.canTap('welcome'), screen.canTap('Turn on', 'lamp')], [false, false, false]);
  await screen.tap('Approve');
  assert.equal(await approved, true);
});

test('repeated taps make one question', async (t) => {
  const screen = await twoDoors(t);
  const asked = t.mock.method(screen.model.approvals, 'ask');
  for (const [label, id] of [['Unlock', 'yard_door'], ['welcome']]) {
    const { onClick } = await screen.find('Button', label, id);
    for (let tap = 0; tap < 5; tap++) onClick();
    await screen.tap('Approve');
    await screen.shows(/Unlocked[^]*Confirmed/, id ?? 'hall_door');
  }
  assert.deepEqual([asked.mock.callCount(), questionsOn(screen)], [2, []]);
});

test('a later tap supersedes what waits for the person, and keeps its own outcome on the card', async (t) => {
  const screen = await twoDoors(t);
  await screen.tap('welcome');
  await screen.shows(/asks for approval/);
  await screen.tap('Turn off', 'lamp');
  await screen.shows(/Confirmed/, 'lamp');
  await screen.tap('Lock', 'hall_door');
  await screen.shows(/^welcome\nNot done .*A later command took its place/m);
  assert.deepEqual(questionsOn(screen), []);
  assert.match(screen.text('lamp'), /Off\n[^]*Confirmed/);
  await screen.shows(/Locked[^]*Confirmed/, 'hall_door');
});

test('a swipe over a slider does not move it, and Off just after a slider leaves the lamp off', async (t) => {
  const screen = await twoDoors(t);
  const slider = await screen.find('Slider', undefined, 'lamp');
  const off = await screen.find('Button', 'Turn off', 'lamp');
  assert.equal(slider.sliderInteractionMode, 'SLIDE_ONLY');
  slider.onChange(40, 'Moving');
  assert.doesNotMatch(screen.text('lamp'), /Waiting/);
  slider.onChange(80, 'End');
  off.onClick();
  await screen.shows(/Off\n[^]*Confirmed/, 'lamp');
  await screen.tap('Activity');
  await screen.shows(/lamp · Turn off\nConfirmed.*\n.*\nlamp · Brightness 80\nConfirmed/);
});

test("a card and a scene say when a command may still run, or has only a gateway's word", async (t) => {
  const screen = await twoDoors(t);
  await screen.find('Button', 'welcome');
  const call = t.mock.method(screen.model.session.bridge, 'handleMCPCall');
  const confirmed = { outcome: 'confirmed' };
  const byGateway = { outcome: 'confirmed', evidence: 'gateway' };
  const held = { outcome: 'unknown', may_still_run: true };
  for (const [result, shown] of [[byGateway, /Confirmed On its gateway/], [held, /may still be done later/], [{ outcome: 'unknown' }, /may have been done\.$/]]) {
    call.mock.mockImplementation(async () => ({ ...result, device_id: 'lamp' }));
    await screen.model.home.command('lamp', 'on');
    assert.match(screen.text('lamp'), shown);
  }
  const scenes = [
    [[confirmed, byGateway], /^welcome\nConfirmed On its gateway/m],
    [[confirmed, held], /^welcome\nPartly done .*may still be done later/m],
    [[confirmed, { outcome: 'offline' }], /^welcome\nPartly done/m],
    [[{ outcome: 'refused' }, { outcome: 'offline' }], /^welcome\nNot done/m],
  ];
  for (const [details, shown] of scenes) {
    call.mock.mockImplementation(async () => ({ details }));
    await screen.model.home.runScene('welcome');
    assert.match(screen.text(), shown);
  }
});

test('the activity shows a repeat as one, and undoes the last command', async (t) => {
  const screen = await twoDoors(t);
  await screen.find('Button', 'welcome');
  for (let call = 0; call < 2; call++) await screen.model.session.bridge.handleMCPCall('control_device', { device_id: 'lamp', action: 'on', idempotency_key: 'k' });
  await screen.tap('Activity');
  await screen.shows(/A repeat: nothing ran again[^]*Confirmed/);
  await screen.tap('Undo my last command');
  await screen.shows(/Undo\nConfirmed/);
  await screen.tap('Home');
  await screen.shows(/Off/, 'lamp');
});

test('devices are found, renamed and plotted, a scene is saved, and an outcome goes when it is out of date', async (t) => {
  const screen = await twoDoors(t);
  await screen.find('Button', 'welcome');
  const { bridge } = screen.model.session;
  const shown = (...ids) => until(() => `${screen.model.home.view().cards.map(({ id }) => id)}` === `${ids}`);
  await screen.tap('Turn on', 'lamp');
  await screen.shows(/Confirmed/, 'lamp');
  await screen.tap('On now 1');
  await shown('lamp');
  await bridge.handleMCPCall('control_device', { device_id: 'lamp', action: 'set_brightness', value: 20 });
  await screen.shows(/20 %\nTurn on\nTurn off$/, 'lamp');
  await screen.tap('On now 1');
  await screen.type('door', 'Search devices');
  await shown('hall_door', 'yard_door');
  await screen.tap('Yard');
  await shown('yard_door');
  await screen.tap('Yard');
  await screen.type('', 'Search devices');

  await screen.type('Evening', 'Name of the scene');
  await screen.tap('Save as a scene');
  await screen.find('Button', 'Evening');
  await screen.tap('›', 'lamp');
  await screen.shows(/Brightness: lowest \d+ %, highest 80 %[^]*lamp · Brightness 20/);
  assert.ok((await screen.find('Polyline')).points.length > 1);
  await screen.type('Lantern', 'Name');
  await screen.type('Yard', 'Room');
  await screen.tap('Save');
  await screen.shows(/Done/);
  await screen.tap('Close');
  await screen.shows(/Yard\nDoor[^]*Lantern/);
});

test('a routine shows its next run, and is paused and deleted', async (t) => {
  const screen = await twoDoors(t);
  await screen.find('Button', 'welcome');
  await screen.model.session.bridge.handleMCPCall('save_routine', { name: 'Wake', at: '07:00', days: ['daily'], actions: [{ device_id: 'lamp', action: 'on' }] });
  await screen.tap('Routines');
  await screen.shows(/Wake\n.*\nNext: \w+ 07:00\nMade by: The app/);
  await screen.tap('Pause');
  await screen.shows(/Paused[^]*Resume/);
  await screen.tap('Delete');
  await screen.tap('Really?');
  await screen.shows(/There is no routine yet/);
});

test('a touch that does not move a slider sends nothing, and a bridge that a bug stops is started again', async (t) => {
  const screen = await setUp(t, boards(t)('front'), 'Hub', HOUSEHOLD);
  (await screen.find('Slider', undefined, 'ac')).onChange(26, 'End');
  assert.doesNotMatch(screen.text('ac'), /Waiting/);
  screen.model.session.bridge.channel.request({ kind: 'debugStopLink' }).catch(() => {});
  await screen.shows(/the library has a bug/);
  await screen.tap('Turn on', 'ac');
  await screen.shows(/Confirmed/, 'ac');
});

test('a refused permission, a broken home file and a dead service each have a way forward', async (t) => {
  const board = boards(t)('front', { userConsents: false });
  const screen = await setUp(t, board, 'Hub', HOUSEHOLD);
  await screen.shows(/cannot talk to each other/);
  board.userConsents = true;
  const mend = board.calls.fail('getKVStore', 'reject');
  await screen.tap('Allow it');
  await screen.shows(/could not start/);
  mend();
  await screen.shows(/吊灯/);

  await screen.tap('Settings');
  await screen.tap('Set up this board');
  board.userPicks = scratchFile('我的家.json5', '{ boards: [{ id: "a", devices: [{ id: "b", kind: "lamp" }] }] }');
  await screen.tap('Load a home file');
  await screen.shows(/我的家.json5:1:\d+: .*There is no kind/);
  await screen.type('frnot', 'Name of this board');
  await screen.shows(/no board of this name/);
  await screen.tap('front');
  await screen.tap('Start');
  await screen.tap('Home');
  await screen.tap('Turn on', 'ceiling');
  await screen.shows(/Confirmed/, 'ceiling');
});

test('the hub catches up after the background and after its data service dies', async (t) => {
  const add = boards(t);
  const [hubBoard, nodeBoard] = [add('hall'), add('back')];
  const [hub, node] = [await setUp(t, hubBoard, 'Hub'), await setUp(t, nodeBoard, 'Node', HOUSEHOLD)];
  await hub.shows(/Off/, 'fan');
  hubBoard.data.restart(100);
  await until(() => hubBoard.data.alive);
  await hub.tap('Turn on', 'fan');
  await hub.shows(/Confirmed/, 'fan');

  hubBoard.network.conditions.dropNotifications = 1;
  const scans = hubBoard.calls.count('getEntries');
  await node.model.session.bridge.registerDevice({ id: 'kettle', kind: 'switch', state: { status: 'on' } }, async () => {});
  hub.ability.onForeground();
  await hub.shows(/kettle\nOn/, 'kettle');
  assert.ok(hubBoard.calls.count('getEntries') > scans);
});

test('the listener, its tokens and the settings for a client survive a restart', async (t) => {
  const board = boards(t)('hall');
  let screen = await setUp(t, board, 'Demo');
  await screen.tap('Connect');
  await screen.type('0', 'Port');
  await screen.type('电视', 'Who is it for?');
  await screen.tap('Viewer');
  await screen.tap('Create');
  await screen.tap('Home network');
  const pasted = async () => JSON.parse((await screen.shows(/{\n {2}"mcpServers[^]*http:[^]*\n}/))[0]).mcpServers.home;
  const token = (await screen.shows(/hmcp_\w+/))[0];
  assert.equal((await pasted()).headers.Authorization, `Bearer ${token}`);
  assert.equal((await (await session((await pasted()).url, { token })).call('control_device', { device_id: '卧室灯', action: 'on' })).code, 'forbidden');

  await screen.type('99999', 'Port');
  await screen.tap('Home network');
  await screen.shows(/http:[^]*cannot listen/);

  await screen.quit();
  screen = await launchApp(t, board);
  await screen.tap('Connect');
  const { url, headers } = await pasted();
  assert.deepEqual([headers.Authorization, (await send(url, { token, body: initialize() })).status], ['Bearer TOKEN', 200]);
  await screen.tap('Revoke');
  await until(async () => (await send(url, { token, body: initialize() })).status === 401);
  await screen.tap('Off');
  await screen.shows(/"url": "URL"/);
  await assert.rejects(send(url, { body: initialize() }), { code: 'ECONNREFUSED' });
});

test('the assistant is set up, then typed to and spoken to', async (t) => {
  const model = await scriptedModel(t, [[control('车库灯', 'on')], 'It is on!', [control('卧室灯', 'on')], '好了。']);
  const board = boards(t)('hall');
  let screen = await setUp(t, board, 'Demo');
  await screen.tap('Assistant');
  await screen.shows(/Everyday requests need no model/);
  await screen.tap('Settings');
  await screen.type('localhost', undefined, 'baseUrl');
  await screen.tap('Save');
  await screen.shows(/Set baseUrl/);
  board.userPicks = scratchFile('model.json', `\ufeff{ baseUrl: "${model.baseUrl}", apiKey: "sk-secret", model: "m", rules: "off", voice: "", }\r\n`);
  await screen.tap('Import from a file');
  await screen.shows(/Saved/);
  assert.equal((await screen.find('TextInput', undefined, 'apiKey')).type, 'Password');

  await screen.quit();
  screen = await launchApp(t, board);
  await screen.tap('Assistant');
  await screen.type('Garage light on', 'Type a request');
  await screen.tap('Send');
  await screen.shows(/Garage light on\nIt is on!\nNot done/);

  const hold = async () => (await screen.find('Button', 'Hold to talk')).onTouch({ type: 'Down' });
  board.userConsents = false;
  await hold();
  await screen.shows(/microphone is not allowed/);
  board.userConsents = true;
  const said = Array.from({ length: 2000 }, (_, n) => (n % 250) + 1);
  board.sound.heard.push(...said);
  await hold();
  await until(() => board.sound.heard.length === 0);
  (await screen.find('Button', 'Listening…')).onTouch({ type: 'Up' });
  await screen.shows(/Hold to talk[^]*打开卧室灯\n好了。\nConfirmed 卧室灯/);

  assert.ok(model.requests.find(({ path }) => path.endsWith('transcriptions')).body.includes(Buffer.from(said)));
  assert.equal(JSON.parse(model.requests.at(-1).body).voice, 'alloy');
  const played = [...new Int16Array(new Uint8Array(board.sound.played).buffer)];
  assert.deepEqual([played.slice(0, 3), played.slice(3).some(Boolean), board.sound.openStreams], [SPOKEN, false, 0]);
});

test('stored settings open, and damaged or newer ones are reported and left alone', async (t) => {
  const add = boards(t);
  const sample = fs.readFileSync(`${ROOT}/tests/stored/v1/settings.json`, 'utf8');
  for (const [content, shown] of [[sample, /There is no device yet/], [sample.replace('sk-', '"sk-'), /settings.json: it is damaged$/m], ['{"version":2}', /version 2/]]) {
    const board = add('hall', { paired: false });
    fs.writeFileSync(`${board.filesDir}/settings.json`, content);
    const screen = await launchApp(t, board);
    await screen.shows(shown);
    assert.equal(fs.readFileSync(`${board.filesDir}/settings.json`, 'utf8'), content);
    if (content === sample) assert.deepEqual([screen.model.view().boardId, screen.model.endpoints.view().fields.model], ['门厅', 'qwen3']);
  }
});

test('every kind is drawn in Chinese, and a device of its own kind is worked in its own words', async (t) => {
  const board = boards(t)('front');
  await setUp(t, board, 'Hub', EVERY_KIND).then(async (first) => (await first.shows(/机械臂/), first.quit()));
  const screen = await launchApp(t, board, 'zh_CN');
  await screen.tap('开始', 'vacuum');
  await screen.shows(/清扫中/, 'vacuum');
  await screen.tap('红', 'light');
  await screen.shows(/已开[^]*颜色\n红\n/, 'light');
  await screen.shows(/拉开\n停止\n合上$/, 'curtain');
  for (const { id } of screen.model.home.view().cards.filter(({ room }) => room !== '工作间')) {
    assert.doesNotMatch(screen.text(id).replace(/#\w{6}|kWh|HDMI/g, ''), /[a-z_]{2}/i);
  }

  await screen.shows(/<img src=x onerror=alert\(1\)>\n0 °[^]*constructor\n0 %s[^]*\nhome\n<b>shut<\/b>\n__proto__\n[^]*torque\n1.5 N·m\npark\ntoString$/, 'arm');
  assert.doesNotMatch(screen.text('arm'), /limit/);
  const label = await screen.find('TextInput', 'label', 'arm');
  label.onChange('');
  label.onSubmit();
  assert.doesNotMatch(screen.text('arm'), /等待/);
  label.onChange('settings');
  await screen.tap('__proto__', 'arm');
  await screen.shows(/grip\n__proto__/, 'arm');
  (await screen.find('TextInput', 'label', 'arm')).onSubmit();
  await screen.shows(/label\nsettings\n/, 'arm');
  await screen.type('-2.5', 'constructor', 'arm');
  await screen.tap('设置', 'arm');
  await screen.shows(/constructor\n-2.5 %s/, 'arm');
  await screen.tap('是', 'arm');
  await screen.shows(/armed\n是/, 'arm');

  const settings = { text: '%s\u2028开', color: '红色', lit: false };
  const result = screen.model.session.bridge.handleMCPCall('control_device', { device_id: 'sign', action: 'set', settings });
  await screen.shows(/工作间 · 门牌 · 设置 颜色 #ff0000，lit 否，文字 "%s\\u2028开"\n/);
  await screen.tap('同意');
  assert.equal((await result).success, true);
});

test('Stop reaches a curtain that is moving, and one that is on its way is not shown as confirmed', async (t) => {
  const screen = await twoDoors(t);
  await screen.find('Button', 'welcome');
  await screen.model.session.bridge.registerDevice({ id: 'blind', kind: 'curtain', state: { position: 0 } }, async ({ action }, run) => {
    if (action === 'stop') return { position: 35 };
    await run.underWay({ position: 10 });
    await new Promise((resolve) => run.onInterrupt(resolve));
  });
  await screen.shows(/Closed/, 'blind');
  await screen.tap('Open', 'blind');
  await screen.shows(/10 %/, 'blind');
  await screen.tap('Stop', 'blind');
  await screen.shows(/35 %[^]*Confirmed/, 'blind');
  await screen.tap('Close', 'blind');
  await screen.shows(/10 %[^]*On its way/, 'blind');
  await screen.tap('Activity');
  await screen.shows(/blind · Close\nOn its way/);
});

test("a routine's notifications are shown newest first, until each is dismissed", async (t) => {
  const screen = await twoDoors(t);
  await screen.find('Button', 'welcome');
  for (const notify of ['厨房漏水了', 'Tea is ready %s']) {
    await screen.model.session.bridge.handleMCPCall('save_routine', { after_seconds: 0.01, notify });
    await screen.shows(RegExp(` · ${notify}\\nDismiss`));
  }
  await screen.tap('Dismiss');
  await screen.shows(/厨房漏水了\nDismiss/);
  await screen.tap('Dismiss');
  await until(() => !screen.text().includes('Dismiss'));
  assert.doesNotMatch(screen.text(), /厨房漏水了|Tea is ready|Invalid Date/);
});
