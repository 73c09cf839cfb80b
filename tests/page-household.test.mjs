// The page as a household uses it: finding, looking back and managing, on a phone and in both languages.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import axe from 'axe-core';
import { PHONE, SERVE, answerQuestion, questionAbout, visit } from './support/browser.mjs';
import { command as runCommand, initialize, send, session, startListening } from './support/http.mjs';
import { EVERY_KIND, HOUSEHOLD, scratch, scratchFile, until } from './support/hubs.mjs';
import { loneBoard } from './support/lone-board.mjs';

const CHINESE = { ...PHONE, locale: 'zh-CN' };
const names = (page) => page.locator('#rooms h3').allTextContents();
const shows = (page, expected) => until(async () => `${await names(page)}` === `${expected}`, `the cards ${expected}`);
const press = (within, name) => within.getByRole('button', { name, exact: true }).click();
const startHome = (t, home, flags = []) => startListening(t, SERVE, ['--home', scratchFile('home.json5', home), ...flags]);

/** A hub whose devices are the test's own. */
async function appHub(t, home = { boards: [] }) {
  const { bridge } = loneBoard(t, { home: JSON.stringify(home), dataDir: scratch() });
  await bridge.init();
  const token = await bridge.createToken('妈妈', { role: 'owner' });
  return { bridge, token, url: await bridge.listen({ address: '0' }) };
}

async function assertAccessible(page, where) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run());
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  assert.deepEqual(serious.map(({ id, nodes }) => `${where}: ${id}: ${nodes[0].html}`), []);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${where} overflows`);
}

test('a request in words is carried out and undone, and a viewer sees who did it', async (t) => {
  const hub = await startListening(t, SERVE);
  const { page, card, tab, picture } = await visit(t, hub, { ...CHINESE, token: hub.token('爸爸', 'operator') });
  await page.getByLabel('对家说一句话').fill('把卧室的灯调到一半');
  await page.keyboard.press('Enter');
  await page.locator('#outcome').getByText('卧室灯的亮度已调到 50%').waitFor();
  await card('卧室灯').getByText('50 %').waitFor();
  await picture('request', false);
  await press(page, '撤销');
  await card('卧室灯').getByText('已关').waitFor();
  await tab('动态');
  await page.locator('#timeline li', { hasText: '“把卧室的灯调到一半”' }).getByText('已确认').waitFor();
  await press(page, '撤销我的上一条指令');
  await page.locator('#outcome').getByText('你没有可以撤销的操作').waitFor();

  const token = hub.token('guest', 'viewer');
  const reader = await session(hub.url, { token });
  for (let read = 0; read < 20; read++) await reader.call('query_device_status', { device_id: '卧室灯' });
  const guest = await visit(t, hub, { token });
  await guest.tab('Activity');
  await guest.page.locator('#timeline li', { hasText: '卧室灯 · On, Brightness 50 %' }).getByText('爸爸').waitFor();
  assert.equal(await guest.page.locator('#ask, #undo-last, #token-list').filter({ visible: true }).count(), 0);
});

test('a large home is searched, narrowed and glanced at, with few cards made and one touched by a change', async (t) => {
  const devices = Array.from({ length: 1000 }, (_, n) => ({ id: `d${(n * 7919) % 1000}`, kind: 'light', name: `灯 ${n}`, room: `房间 ${Math.floor(n / 10)}` }));
  devices[0].room = 'study';
  devices[1].room = '书房';
  devices.push({ id: 'probe', kind: 'sensor', name: '温度计', room: '书房', state: { battery: 5 } }, { id: 'gone', kind: 'light', name: '坏灯', driver: { type: 'app' } });
  const home = { rooms: [{ name: '书房', aliases: ['study'] }], zones: [{ name: '楼上', rooms: ['书房', '房间 9'] }], boards: [{ id: 'b', devices }] };
  const hub = await startHome(t, home);
  const token = hub.token('me', 'owner');
  const { page, card } = await visit(t, hub, { ...PHONE, token });
  await card('灯 0').waitFor();
  assert.deepEqual(await page.locator('#rooms h2').allTextContents(), ['书房', '房间 0', '房间 1', '房间 2']);
  assert.deepEqual([(await names(page)).length, (await names(page)).slice(9, 13)], [30, ['灯 8', '灯 9', '灯 10', '灯 11']]);

  await page.evaluate(() => {
    window.touched = new Set();
    const note = ({ target }) => window.touched.add((target.parentElement.closest('article') ?? target).querySelector('h3')?.textContent ?? target.id);
    new MutationObserver((changes) => changes.forEach(note)).observe(document.body, { subtree: true, childList: true, characterData: true });
  });
  await (await session(hub.url, { token })).call('control_device', { device_id: '灯 3', action: 'on' });
  await page.getByRole('button', { name: 'On now 1' }).waitFor();
  assert.deepEqual(await page.evaluate(() => [...window.touched]), ['灯 3', 'glances']);

  for (const [glance, expected] of [['On now 1', '灯 3'], ['Offline 1', '坏灯'], ['Low battery 1', '温度计']]) {
    await page.getByRole('button', { name: glance }).tap();
    await shows(page, expected);
  }
  await page.getByRole('button', { name: 'Low battery' }).tap();
  await page.getByLabel('Search devices').fill('燈 ９９９');
  await shows(page, '灯 999');
  await page.getByLabel('Search devices').fill('STUDY sensor');
  await shows(page, '温度计');
  await page.getByLabel('Search devices').fill('');
  await page.getByLabel('Rooms and zones').selectOption('楼上');
  await until(async () => (await names(page)).length === 13);
});

test('an outcome is in Chinese with names, a scene that did nothing says so, and an outcome goes when it is out of date', async (t) => {
  const lamp = { id: 'lamp_7', kind: 'light', name: '台灯', driver: { type: 'app' } };
  const hub = await appHub(t, { boards: [{ id: 'b', devices: [lamp] }], scenes: { read: { aliases: ['阅读'], actions: [{ device_id: 'lamp_7', action: 'on' }] } } });
  const { page, card } = await visit(t, hub, { ...CHINESE, token: hub.token });
  await press(page, '阅读');
  await page.locator('#outcome').getByText('未执行').waitFor();
  assert.match(await page.textContent('#outcome'), /^未执行 台灯：[^a-z]+$/i);
  await press(card('台灯'), '打开');
  await card('台灯').getByText('指令没有发出').waitFor();
  await hub.bridge.registerDevice({ id: 'lamp_7', kind: 'light' }, () => Promise.reject(new Error('relay stuck')));
  await until(async () => (await card('台灯').getByRole('status').textContent()) === '');
  await press(card('台灯'), '打开');
  await card('台灯').getByText('设备报告了错误').waitFor();
  await hub.bridge.reportState('lamp_7', { status: 'on' });
  await card('台灯').getByText('设备报告了错误').waitFor({ state: 'detached' });
});

test('the timeline tells every change once through all its pages, and names what failed', async (t) => {
  const devices = [{ id: 'a', kind: 'light', name: 'Lamp', room: 'Hall' }, { id: 'b', kind: 'light', name: 'Dead', driver: { type: 'app' } }];
  const hub = await startHome(t, { boards: [{ id: 'b', devices }] }, ['--rate-limit', '0']);
  const token = hub.token('me', 'owner');
  const other = await session(hub.url, { token });
  const values = Array.from({ length: 600 }, (_, n) => 1 + (n % 100));
  for (const value of values) await other.call('control_device', { device_id: 'a', action: 'set_brightness', value });
  async function linesOf(deviceId) {
    const lines = [];
    let cursor;
    do {
      const page = JSON.parse((await send(new URL('/page/view', hub.url).href, { token, body: { view: 'timeline', device_id: deviceId, cursor } })).text);
      lines.push(...page.lines);
      cursor = page.next_cursor;
    } while (cursor);
    return lines;
  }
  const told = (await linesOf('a')).map(({ text }) => Number(/^Hall Lamp · .*Brightness (\d+)/.exec(text)[1]));
  assert.deepEqual(new Set(told), new Set(values));
  assert.ok(told.length >= values.length && told.length < values.length * 1.1, `${told.length} lines`);

  await other.call('control_devices', { kind: 'light', action: 'off' });
  await other.call('save_routine', { after_seconds: 0.01, actions: [{ device_id: 'b', action: 'on' }] });
  await until(async () => (await linesOf('b')).some((line) => line.who === 'A routine' && line.told.outcome === 'offline'));
  assert.ok((await linesOf()).some((line) => line.told?.word === 'Partly done' && line.told.sentence.startsWith('Dead: ')));
});

test("a card's command takes away an earlier Undo, a draft outlasts a question, and a bad edit of the home is told", async (t) => {
  const file = scratchFile('home.json5', fs.readFileSync(HOUSEHOLD, 'utf8'));
  const hub = await startListening(t, SERVE, ['--home', file]);
  const { page, card } = await visit(t, hub, CHINESE);
  await page.getByLabel('对家说一句话').fill('blah');
  await page.keyboard.press('Enter');
  await page.locator('#outcome').getByText('没有听懂').waitFor();
  await page.getByLabel('对家说一句话').fill('打开吊灯');
  await page.keyboard.press('Enter');
  await page.locator('#undo').waitFor();
  await press(card('卧室落地扇'), '打开');
  await page.locator('#undo').waitFor({ state: 'hidden' });

  await press(card('吊灯'), '详情');
  await page.locator('#relabel').getByLabel('名称').fill('大吊');
  (await session(hub.url)).call('control_device', { device_id: 'door', action: 'unlock' }).catch(() => {});
  await answerQuestion(questionAbout(page, '大门'), '拒绝', 'tap');
  await page.locator('#details').waitFor();
  assert.equal(await page.locator('#relabel').getByLabel('名称').inputValue(), '大吊');
  fs.appendFileSync(file, '{{{');
  await page.getByText('没有生效').waitFor();
});

test('a slider loses no step on a slow link, and follows its device after being dragged away and back', async (t) => {
  const hub = await startListening(t, SERVE, ['--network', scratchFile('network.json5', { latency_ms: 150 })]);
  const { page, card } = await visit(t, hub);
  const slider = card('客厅灯').getByRole('slider');
  await slider.focus();
  for (let step = 0; step < 5; step++) await page.keyboard.press('ArrowRight').then(() => page.waitForTimeout(380));
  await card('客厅灯').getByText('Confirmed').waitFor();
  await until(() => hub.ran().at(-1).value === 85);

  const dark = card('卧室灯').getByRole('slider');
  await dark.scrollIntoViewIfNeeded();
  const { x, y, height } = await dark.boundingBox();
  await page.mouse.move(x + 4, y + height / 2);
  await page.mouse.down();
  for (const across of [80, -20]) await page.mouse.move(x + across, y + height / 2, { steps: 3 });
  await page.mouse.up();
  await (await session(hub.url)).call('control_device', { device_id: '卧室灯', action: 'on', value: 35 });
  await until(async () => (await dark.inputValue()) === '35');
});

test('questions take the focus and the title, count down, are declined at once, and go with the hub, as do the controls', async (t) => {
  const doors = Array.from({ length: 29 }, (_, n) => ({ id: `door${n}`, kind: 'lock' }));
  const hub = await startHome(t, { boards: [{ id: 'b', devices: doors }] });
  const { page, card, picture } = await visit(t, hub, PHONE);
  await card('door0').waitFor();
  const other = await session(hub.url);
  const results = Promise.all(doors.map(async ({ id }) => (await session(hub.url)).call('control_device', { device_id: id, action: 'unlock' })));
  await until(async () => (await page.title()) === '(29) Approval needed');
  assert.match(await page.evaluate(() => document.activeElement.textContent), /Unlock.*asks for approval\d+ s left/);
  await assertAccessible(page, 'questions');
  await picture('many-questions', false);
  await press(page, 'Decline all');
  assert.deepEqual([new Set((await results).map(({ code }) => code)), hub.ran()], [new Set(['approval_required']), []]);

  other.call('control_device', { device_id: 'door0', action: 'unlock' }).catch(() => {});
  await questionAbout(page, 'door0').waitFor();
  await card('door28').scrollIntoViewIfNeeded();
  await hub.kill('SIGKILL');
  const reason = page.getByText('Hub unreachable');
  await reason.waitFor();
  const unlock = card('door28').getByRole('button', { name: 'Unlock' });
  assert.deepEqual([await unlock.isDisabled(), await page.locator('.question').count(), (await reason.boundingBox()).y >= 0], [true, 0, true]);
});

test('a reading is plotted with its gap, and an owner renames and moves the device', async (t) => {
  const hub = await appHub(t);
  await hub.bridge.registerDevice({ id: 'probe', kind: 'sensor', name: '温度计', units: { temperature: '°C' }, state: { temperature: 20 } }, async () => {});
  await hub.bridge.registerDevice({ id: 'lamp', kind: 'light', name: '台灯', room: '书房' }, async () => {});
  const { page, card } = await visit(t, hub, { ...CHINESE, token: hub.token });
  for (const temperature of [18.5, 26, 22]) {
    await hub.bridge.reportState('probe', { temperature });
    await card('温度计').getByText(`${temperature} °C`).waitFor();
  }
  await press(card('温度计'), '详情');
  await page.getByRole('img', { name: '温度：最低 18.5 °C，最高 26 °C。' }).waitFor();
  await press(page, '一周');
  await page.locator('figcaption').getByText('记录开始之前').waitFor();
  assert.deepEqual([await page.locator('svg polyline').count(), (await page.locator('svg rect').count()) > 0], [1, true]);

  const dialog = page.locator('#details');
  for (const [name, outcome] of [['台灯', '不能使用这个名称'], ['书房温度计', '已完成']]) {
    await dialog.getByLabel('名称').fill(name);
    await dialog.getByLabel('房间').fill('书房');
    await press(dialog, '保存');
    await dialog.getByText(outcome).waitFor();
  }
  await page.keyboard.press('Escape');
  await page.locator('section', { hasText: '台灯' }).getByText('书房温度计').waitFor();
});

test('routines are paused and deleted, and a scene is saved', async (t) => {
  const hub = await startListening(t, SERVE);
  const other = await session(hub.url);
  const actions = [{ device_id: '卧室灯', action: 'on' }];
  await other.call('save_routine', { name: 'Wake', at: '07:00', days: ['daily'], actions });
  await other.call('save_routine', { name: 'Once', after_seconds: 0.01, actions });
  const { page, card, tab } = await visit(t, hub, PHONE);
  await page.getByText('Save as a scene').click();
  await page.getByLabel('Name of the scene').fill('Cosy');
  await page.keyboard.press('Enter');
  await press(page.locator('#scenes'), 'Cosy');
  await page.locator('#outcome').getByText('Confirmed').waitFor();

  await tab('Routines');
  await card('Wake').getByText(/Next: (Today|Tomorrow) 07:00/).waitFor();
  await card('Once').getByText(/Last: \w+ \d\d:\d\d · Ran$/).waitFor();
  await press(card('Wake'), 'Pause');
  await card('Wake').getByText('Paused', { exact: true }).waitFor();
  assert.equal(await page.evaluate(() => document.activeElement.textContent), 'Resume');
  await press(card('Wake'), 'Delete');
  assert.equal((await other.call('get_routines', {})).routines.find(({ name }) => name === 'Wake').paused, true);
  await card('Wake').getByRole('button', { name: 'Really' }).press('Enter');
  await card('Wake').waitFor({ state: 'detached' });
});

test("an owner makes and revokes a token, whose settings work; nobody else can, and a mistyped limit is explained", async (t) => {
  const hub = await startListening(t, SERVE);
  const mine = hub.token('me', 'owner');
  const { page, tab } = await visit(t, hub, { ...PHONE, token: mine });
  await tab('Settings');
  await page.locator('#create-token').getByLabel('Name').fill('kids');
  await page.locator('#create-token').getByLabel('Room').selectOption('卧室');
  await press(page, 'Make a token');
  await press(page, 'Copy');
  const { url, headers } = JSON.parse(await page.getByLabel('Settings for a client').inputValue()).mcpServers.home;
  const token = headers.Authorization.replace('Bearer ', '');
  assert.equal((await (await session(url, { token })).call('get_all_devices', {})).total, 1);
  await press(page.locator('#secret'), 'Close');

  const body = { do: 'create', name: 'more', role: 'owner', rooms: [], url: '' };
  for (const lesser of [token, hub.token('lodger', 'owner', '--room', '卧室'), undefined]) {
    assert.equal((await send(new URL('/page/tokens', url).href, { token: lesser, body })).status, lesser ? 422 : 401);
  }
  for (const view of [{ view: 'device', device_id: 'light_living' }, { view: 'timeline', device_id: 'light_living' }, { view: 'plot', device_id: 'light_living', property: 'brightness', span: 'day' }]) {
    assert.equal((await send(new URL('/page/view', url).href, { token, body: view })).status, 422);
  }
  const line = page.locator('#tokens li', { hasText: 'operator · 卧室' });
  await press(line, 'Revoke');
  await line.getByRole('button').press('Enter');
  await line.waitFor({ state: 'detached' });
  assert.equal((await send(url, { token, body: initialize() })).status, 401);
  await until(() => /create_token[^]*revoke_token/.test(runCommand('audit', '--data-dir', hub.dataDir)));

  assert.equal((await send(new URL('/page/tokens', url).href, { token: mine, body: { do: 'revoke', name: 'me' } })).status, 422);

  const lost = await visit(t, hub, { token: hub.token('typo', 'viewer', '--room', 'bedrom') });
  await lost.page.getByText('this token is limited to').waitFor();
});

for (const [colorScheme, options, tabs] of [['light', CHINESE, ['动态', '自动化', '设置']], ['dark', CHINESE, ['动态', '自动化', '设置']], ['light', {}, ['Activity', 'Routines', 'Settings']], ['dark', {}, ['Activity', 'Routines', 'Settings']]]) {
  const look = `${colorScheme}-${options.locale ?? 'en'}`;
  test(`every pane passes axe and fits, ${look}`, async (t) => {
    const network = scratchFile('network.json5', { events: [{ board: 'back', do: 'leave' }] });
    const hub = await startListening(t, SERVE, ['--home', HOUSEHOLD, '--network', network]);
    const token = hub.token('妈妈', 'owner');
    const other = await session(hub.url, { token });
    await other.call('save_routine', { name: '早起', at: '07:00', days: ['weekdays'], actions: [{ device_id: 'curtain', action: 'open' }] });
    for (const id of ['ceiling', 'fan']) await other.call('control_device', { device_id: id, action: 'on' });
    const { page, card, tab, picture } = await visit(t, hub, { ...options, colorScheme, token });
    await card('大门').waitFor();
    await assertAccessible(page, 'home');
    await picture(`${look}-home`, false);
    await card('美的空调').locator('.more').click();
    await page.locator('figcaption').waitFor();
    await assertAccessible(page, 'details');
    await picture(`${look}-details`, false);
    await page.keyboard.press('Escape');
    for (const [index, part] of ['#timeline li', '#routines h3', '#tokens li'].entries()) {
      await tab(tabs[index]);
      await page.locator(part).first().waitFor();
      await assertAccessible(page, part);
      await picture(`${look}-${index}`, false);
      if (options.locale) assert.equal((await page.locator('#controls').innerText()).replace(/back|front|curtain/g, '').match(/[a-z_]{3,}/gi), null);
    }
    assert.match(await page.textContent('#boards'), /stopped answering|不再回应/);
  });
}

test('every kind passes axe, and long words stay on a phone', async (t) => {
  const every = await visit(t, await startListening(t, SERVE, ['--home', EVERY_KIND]), PHONE);
  await every.card('机械臂').waitFor();
  await assertAccessible(every.page, 'every kind');
  const long = 'w'.repeat(40);
  const devices = [{ id: 'a', kind: 'ac', name: long, room: long, modes: ['m'.repeat(32)] }, { id: 's', kind: 'sensor', state: { ['r'.repeat(32)]: long.repeat(3) } }];
  const { page, card } = await visit(t, await startHome(t, { boards: [{ id: 'b', devices }], scenes: { [long]: { actions: [{ device_id: 'a', action: 'on' }] } } }), PHONE);
  await card('s').waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
});
