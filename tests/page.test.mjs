// The page's commands and questions, in real Chromium.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LAN_NAME, PHONE, SERVE, answerQuestion, browser, questionAbout, visit } from './support/browser.mjs';
import { command as runCommand, open, send, session, startListening } from './support/http.mjs';
import { EVERY_KIND, HOUSEHOLD, HUBS, scratch, scratchFile, until } from './support/hubs.mjs';
import { loneBoard } from './support/lone-board.mjs';
import { proxyAt } from './support/proxy.mjs';

for (const [name, command] of Object.entries(HUBS)) {
  test(`${name}: it follows other clients, and is worked by keyboard alone`, async (t) => {
    const hub = await startListening(t, command);
    const { page, card } = await visit(t, hub);
    await card('卧室灯').getByText('Off', { exact: true }).waitFor();
    await (await session(hub.url)).call('control_device', { device_id: '卧室灯', action: 'on', value: 35 });
    await card('卧室灯').getByText('35 %').waitFor();

    while (!(await card('卧室灯').getByRole('slider').evaluate((slider) => slider === document.activeElement))) await page.keyboard.press('Tab');
    await page.keyboard.press('End');
    await card('卧室灯').getByText('Confirmed').waitFor();
    for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    await card('卧室灯').getByText('Off', { exact: true }).waitFor();
    assert.deepEqual(hub.ran().map((line) => [line.action, line.value]), [['on', 35], ['set_brightness', 100], ['off', null]]);
    assert.equal(await page.evaluate(() => document.activeElement.textContent), 'Turn off');

    await hub.kill('SIGTERM');
    await page.getByText('Hub unreachable').waitFor();
    await hub.startAgain();
    await page.getByText('Live').waitFor();
  });
}

test("an owner approves another client's command, and sees each outcome", async (t) => {
  const hub = await startListening(t, SERVE, ['--home', HOUSEHOLD, '--network', scratchFile('network.json5', { latency_ms: 12 })]);
  const [owner, operator] = [hub.token('phone', 'owner'), hub.token('assistant', 'operator')];
  const assistant = await session(hub.url, { token: operator });
  const unlock = () => assistant.call('control_device', { device_id: '大门', action: 'unlock' });
  await visit(t, hub, { token: operator }).then(({ card }) => card('大门').waitFor());
  assert.equal((await unlock()).code, 'approval_required');

  const { page, card, picture } = await visit(t, hub, { token: owner });
  await card('大门').waitFor();
  for (const [answer, outcome] of [['Decline', 'refused'], ['Approve', 'confirmed']]) {
    const result = unlock();
    await page.getByText('assistant asks for approval').waitFor();
    await picture('approval');
    const events = await open(new URL('/page/events', hub.url).href, { method: 'GET', token: owner });
    const [, id] = await until(() => /"questions":{"(\w+)/.exec(events.text));
    const approveAs = async (token) => (await send(new URL(`/page/questions/${id}/approve`, hub.url).href, { token })).status;
    assert.deepEqual([await approveAs(operator), await approveAs(undefined)], [404, 401]);
    await answerQuestion(questionAbout(page, '大门'), answer);
    assert.deepEqual([(await result).outcome, await approveAs(owner)], [outcome, 404]);
    await page.getByText('asks for approval').waitFor({ state: 'detached' });
  }
  await card('大门').getByText('Unlocked').waitFor();

  unlock().catch(() => {});
  await page.getByText('asks for approval').waitFor();
  runCommand('token', 'revoke', 'assistant', '--data-dir', hub.dataDir);
  await page.evaluate(() => document.querySelector('.question .primary')?.click());
  await until(() => runCommand('audit', '--data-dir', hub.dataDir, '--last', '1').includes('refused (forbidden)'));
  assert.equal(hub.ran().length, 1);
});

test('an unconfirmed command is shown as unknown, and its control goes back', async (t) => {
  const network = scratchFile('network.json5', { latency_ms: 14, events: [{ board: 'bedroom', do: 'mute' }] });
  const { page, card, picture, tab } = await visit(t, await startListening(t, SERVE, ['--network', network, '--timeout-ms', '600']), { viewport: { width: 1240, height: 700 } });
  await page.getByRole('button', { name: 'work' }).click();
  await card('客厅窗帘').getByText('100 %').waitFor();
  await card('客厅空调').getByRole('combobox').selectOption('cool');
  await card('客厅空调').getByText('Confirmed').waitFor();
  await card('卧室灯').getByRole('slider').fill('60');
  await card('卧室灯').getByText('Unknown').waitFor();
  assert.equal(await card('卧室灯').getByRole('slider').inputValue(), '0');
  await picture('status-page', false);
  await tab('Activity');
  await page.locator('#timeline').getByText('Unknown').waitFor();
});

test('tokens, roles and limits hold, and names are only text', async (t) => {
  const NAME = '<script>throw 1</script><img src=x>';
  const devices = [{ id: 'a', kind: 'light', name: NAME, room: '<b>厅' }, { id: 'b', kind: 'light', name: 'Secret' }];
  const hub = await startListening(t, SERVE, ['--home', scratchFile('home.json5', { boards: [{ id: '<i>', devices }] })]);
  const token = hub.token('guest', 'viewer', '--device', 'a');
  await (await session(hub.url, { token: hub.token('me', 'owner') })).call('control_device', { device_id: 'b', action: 'on' });
  await (await visit(t, hub, { token: '错' })).page.getByText('not valid').waitFor();

  const { page, card } = await visit(t, hub, { token });
  assert.ok(await card(NAME).getByRole('button', { name: 'Turn on' }).isDisabled());
  assert.deepEqual([await page.locator('main :is(script, img, i)').count(), /Secret|me ·/.test(await page.textContent('body'))], [0, false]);
  runCommand('token', 'revoke', 'guest', '--data-dir', hub.dataDir);
  await page.getByText('not valid').waitFor();
});

test('it fits a phone, in Chinese', async (t) => {
  const hub = await startListening(t, SERVE, ['--home', HOUSEHOLD]);
  const { page, card, picture } = await visit(t, hub, { locale: 'zh-CN', viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
  await card('大门').getByRole('button', { name: '开锁' }).click();
  await page.getByRole('button', { name: '同意' }).waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await picture('phone');
});

const ran = (hub) => hub.ran().map((line) => `${line.device_id} ${line.action}`);
const DOORS = ['Porch', 'Garden', 'Garage', 'Cellar', 'Shed', 'Attic', 'Roof'].map((room) => ({ id: room.toLowerCase(), kind: 'lock', name: 'Door', room }));
const startDoors = (t) => startListening(t, SERVE, ['--home', scratchFile('home.json5', { boards: [{ id: 'doors', devices: DOORS }] })]);

async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

test('a swipe that starts on a slider only scrolls, and a drag along it commands', async (t) => {
  const hub = await startListening(t, SERVE, ['--home', HOUSEHOLD]);
  const { page, card } = await visit(t, hub, PHONE);
  const slider = card('美的空调').getByRole('slider');
  const screen = await page.context().newCDPSession(page);
  async function swipe(from, across, down) {
    await screen.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [from] });
    for (let step = 1; step <= 8; step++) await screen.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: [{ x: from.x + (across * step) / 8, y: from.y + (down * step) / 8 }] });
    await page.waitForTimeout(150);
    await screen.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
    await page.waitForTimeout(500);
  }
  const before = await slider.inputValue();
  await slider.evaluate((it) => it.scrollIntoView({ block: 'center' }));
  await page.waitForTimeout(200);
  const top = await page.evaluate(() => scrollY);
  await swipe({ x: 50, y: (await centreOf(slider)).y }, 6, -120);
  assert.ok((await page.evaluate(() => scrollY)) > top + 50);
  assert.deepEqual([await slider.inputValue(), await card('美的空调').getByRole('status').textContent()], [before, '']);
  await swipe(await centreOf(slider), -170, 4);
  await card('美的空调').getByText('Confirmed').waitFor();
  assert.deepEqual(hub.ran().map((line) => [line.action, line.value]), [['set_temperature', 17]]);
});

test('questions keep their order and name the room, and a double click approves one', async (t) => {
  const hub = await startDoors(t);
  const { page, picture } = await visit(t, hub, PHONE);
  await page.getByText('Live').waitFor();
  const results = [];
  for (const { id, room } of DOORS.slice(0, 3)) {
    results.push((await session(hub.url)).call('control_device', { device_id: id, action: 'unlock' }));
    await page.getByText(`${room} · Door · Unlock`).waitFor();
  }
  assert.deepEqual(await page.locator('.question b').allTextContents(), DOORS.slice(0, 3).map(({ room }) => `${room} · Door · Unlock`));
  await page.getByRole('button', { name: 'Approve', disabled: false }).nth(2).waitFor();
  await picture('questions');
  const { x, y } = await centreOf(page.getByRole('button', { name: 'Approve' }).first());
  // The second tap comes the moment that the next question has moved under the finger.
  await page.evaluate((at) => {
    new MutationObserver((_, observer) => {
      observer.disconnect();
      window.secondTap = document.elementFromPoint(at.x, at.y);
      window.secondTap.click();
    }).observe(document.getElementById('questions'), { childList: true });
  }, { x, y });
  await answerQuestion(questionAbout(page, 'Porch'), 'Approve', 'tap');
  assert.equal((await results[0]).outcome, 'confirmed');
  assert.equal(await (await page.waitForFunction(() => window.secondTap?.textContent)).jsonValue(), 'Approve');
  for (const room of ['Garage', 'Garden']) await answerQuestion(questionAbout(page, room), 'Decline', 'tap');
  assert.deepEqual((await Promise.all(results)).map((result) => result.outcome), ['confirmed', 'refused', 'refused']);
  assert.deepEqual(ran(hub), ['porch unlock']);
});

test('a press on a question that has just appeared answers nothing, nor does one on what it pushed aside', async (t) => {
  const hub = await startListening(t, SERVE, ['--home', HOUSEHOLD]);
  const { page, card } = await visit(t, hub, PHONE);
  await card('大门').waitFor();
  await page.evaluate(() => {
    new MutationObserver((_, observer) => {
      observer.disconnect();
      document.querySelector('.question .primary').click();
      const scene = document.querySelector('#scenes button');
      const { x, y } = scene.getBoundingClientRect();
      window.canPressScene = document.elementFromPoint(x + 20, y + 20) === scene;
    }).observe(document.getElementById('questions'), { childList: true });
  });
  const result = (await session(hub.url)).call('control_device', { device_id: 'door', action: 'unlock' });
  await answerQuestion(questionAbout(page, '大门'), 'Decline', 'tap');
  assert.deepEqual([(await result).outcome, await page.evaluate(() => window.canPressScene), ran(hub)], ['refused', false, []]);
});

test('five clicks ask one question, and waiting doors hold up neither a lock nor an answer', async (t) => {
  const hub = await startDoors(t);
  const { page } = await visit(t, hub);
  const button = (room, name) => page.locator('section', { hasText: room }).getByRole('button', { name, exact: true });
  for (let click = 0; click < 5; click++) await button('Porch', 'Unlock').dispatchEvent('click');
  for (const { room } of DOORS.slice(1)) await button(room, 'Unlock').dispatchEvent('click');
  await page.getByText('Roof · Door · Unlock').waitFor();
  assert.equal(await page.locator('.question').count(), DOORS.length);
  await button('Roof', 'Lock').dispatchEvent('click');
  await until(() => hub.ran().length === 1);
  await answerQuestion(questionAbout(page, 'Porch'), 'Approve');
  await page.locator('section', { hasText: 'Porch' }).getByText('Confirmed').waitFor();
  assert.deepEqual(ran(hub), ['roof lock', 'porch unlock']);
});

test('seven tabs work over plain HTTP, and go on when the first closes', async (t) => {
  const hub = await startListening(t, SERVE, ['--allow-host', LAN_NAME]);
  const context = await browser.newContext({ locale: 'en-GB' });
  const tabs = [];
  while (tabs.length < 7) {
    tabs.push(await visit(t, hub, { context, origin: `http://${LAN_NAME}:${new URL(hub.url).port}` }));
    await tabs.at(-1).card('卧室灯').waitFor();
  }
  assert.equal(await tabs[0].page.evaluate(() => isSecureContext), false);
  await tabs[6].card('卧室灯').getByRole('button', { name: 'Turn on' }).click();
  for (const { card } of tabs) await card('卧室灯').getByText('On', { exact: true }).waitFor();
  await tabs.shift().page.close();
  await tabs[0].card('卧室灯').getByRole('button', { name: 'Turn off' }).click();
  for (const { card } of tabs) await card('卧室灯').getByText('Off', { exact: true }).waitFor();
});

test('a click that finds no free connection never runs', async (t) => {
  const hub = await startListening(t, SERVE);
  const { page, card } = await visit(t, hub);
  await card('卧室灯').waitFor();
  await page.evaluate(async () => {
    window.crowd = new AbortController();
    window.streams = await Promise.all(Array.from({ length: 5 }, () => fetch('page/events', { signal: window.crowd.signal, cache: 'no-store' })));
  });
  await card('卧室灯').getByRole('button', { name: 'Turn on' }).click();
  await card('卧室灯').getByText('It will not run later').waitFor();
  await page.evaluate(() => window.crowd.abort());
  await card('卧室灯').getByRole('button', { name: 'Turn off' }).click();
  await card('卧室灯').getByText('Confirmed').waitFor();
  assert.deepEqual(ran(hub), ['light_bedroom off']);
});

test('a slider and then Turn off leave the lamp off, however slow the first request is', async (t) => {
  const hub = await startListening(t, SERVE);
  const { page, card } = await visit(t, hub);
  await page.route('**/messages?*', (route) => setTimeout(() => route.continue(), route.request().postData().includes('set_brightness') ? 400 : 0));
  await card('卧室灯').evaluate((lamp) => {
    const slider = lamp.querySelector('input');
    slider.value = 60;
    slider.dispatchEvent(new Event('change'));
    lamp.querySelector('.switch button:last-child').click();
  });
  await until(() => hub.ran().length === 2);
  assert.deepEqual(ran(hub), ['light_bedroom set_brightness', 'light_bedroom off']);
});

test("a caller's odd arguments are shown as text", async (t) => {
  const hub = await startListening(t, SERVE);
  const other = await session(hub.url);
  const odd = { toString: 1 };
  await other.call('control_device', { device_id: '卧室灯', action: 'on', value: odd });
  await other.call('control_devices', { room: odd, kind: [[odd]], device_ids: [odd], action: odd, mode: odd });
  await other.call('activate_scene', { scene_name: odd });
  const { page, tab } = await visit(t, hub);
  await tab('Activity');
  await page.getByText('卧室灯 · Turn on {"toString":1}').waitFor();
  assert.equal(await page.locator('#timeline li', { hasText: '{"toString":1}' }).count(), 3);
  assert.match(await page.textContent('#link'), /Live/);
});

test('it works under a prefix that a proxy strips or keeps, with or without a slash', async (t) => {
  const hub = await startListening(t, SERVE);
  const token = hub.token('page', 'operator');
  let action = 'Turn on';
  for (const strips of [true, false]) {
    const base = await proxyAt(t, hub, '/home', { strips });
    for (const origin of [base, `${base}/`]) {
      const { page, card } = await visit(t, hub, { token, origin });
      await card('卧室灯').getByRole('button', { name: action }).click();
      await card('卧室灯').getByText('Confirmed').waitFor();
      assert.equal(await page.evaluate(() => document.styleSheets[0].href), `${base}/page/style.css`);
      action = action === 'Turn on' ? 'Turn off' : 'Turn on';
    }
  }
  assert.deepEqual(hub.ran().map((line) => line.action), ['on', 'off', 'on', 'off']);
});

test('every kind is drawn in Chinese, and fits a phone', async (t) => {
  const hub = await startListening(t, SERVE, ['--home', EVERY_KIND]);
  const { page, card, picture } = await visit(t, hub, { ...PHONE, locale: 'zh-CN' });
  await card('扫地机').getByRole('button', { name: '开始' }).click();
  await card('扫地机').getByText('清扫中').waitFor();
  await card('空调').getByLabel('风速').selectOption({ label: '低' });
  await card('空调').getByText('已确认').waitFor();
  await card('彩灯').getByLabel('颜色').fill('#12ab34');
  await card('彩灯').getByText('#12ab34').waitFor();
  assert.deepEqual(await card('百叶帘').locator('fieldset button').allTextContents(), ['拉开', '停止', '合上']);
  const presets = await page.locator('#rooms section', { hasNotText: '工作间' }).allTextContents();
  assert.deepEqual(presets.join('').replace(/#\w{6}|kWh|HDMI/g, '').match(/[a-z_]{2,}/gi), null);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await picture('every-kind');
});

test("a device's own controls send what was chosen, only when asked to, and its words stay text", async (t) => {
  const hub = await startListening(t, SERVE, ['--home', EVERY_KIND]);
  const other = await session(hub.url);
  const { page, card, picture } = await visit(t, hub, PHONE);
  const arm = card('机械臂');
  const label = arm.getByRole('textbox', { name: 'label' });
  const TEXT = '<img src=x onerror=alert(1)> 😀';
  await label.press('Enter');
  await label.fill(TEXT);
  await other.call('control_device', { device_id: 'arm', action: 'set_label', value: 'on' });
  await arm.getByText('on', { exact: true }).waitFor();
  assert.deepEqual([await label.inputValue(), ran(hub)], [TEXT, ['arm set_label']]);
  await label.press('Enter');
  await arm.getByText(TEXT).waitFor();
  await label.fill('字'.repeat(33));
  await label.press('Enter');
  await label.press('Escape');
  assert.equal(await label.inputValue(), TEXT);

  await arm.getByRole('spinbutton').fill('-2.5');
  await arm.getByRole('spinbutton').press('Enter');
  await arm.getByText('-2.5 %s').waitFor();
  // A run of arrow keys is one command.
  await arm.getByRole('combobox').evaluate((select) => {
    for (const index of [1, 2]) Object.assign(select, { selectedIndex: index }).dispatchEvent(new Event('change'));
  });
  await arm.getByRole('button', { name: 'Yes' }).click();
  await arm.getByRole('button', { name: 'Yes', pressed: true }).waitFor();
  await arm.getByLabel('<img src=x onerror=alert(1)>').fill('45');
  await arm.getByRole('button', { name: 'toString' }).click();
  await until(() => hub.ran().length === 7);
  assert.deepEqual(hub.ran().slice(1).map((line) => line.action), ['set_label', 'set_constructor', 'set_grip', 'set_armed', 'set_angle', 'toString']);
  const { label: text, grip, angle } = await other.call('query_device_status', { device_id: 'arm' });
  assert.deepEqual([text, grip, angle], [TEXT, '__proto__', 45]);
  assert.deepEqual(await arm.getByRole('option').allTextContents(), ['home', '<b>shut</b>', '__proto__']);
  assert.deepEqual([await page.locator('#home img, article fieldset b').count(), await arm.getByText('limit').count()], [0, 0]);
  await picture('own-controls');
});

test('a question shows every setting, and a long one can be read to its end and answered', async (t) => {
  const hub = await startListening(t, SERVE, ['--home', EVERY_KIND]);
  const { page, card, picture } = await visit(t, hub, PHONE);
  await card('门牌').waitFor();
  const padding = '字'.repeat(200);
  const settings = { text: `<i>", lit No\u202e${padding}`, color: 'red', lit: true };
  const result = (await session(hub.url)).call('control_device', { device_id: 'sign', action: 'set', settings });
  assert.equal(await page.textContent('.question b'), `工作间 · 门牌 · Set Colour #ff0000, lit Yes, 文字 "<i>\\", lit No\\u202e${padding}"`);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await picture('settings-question');
  await answerQuestion(questionAbout(page, '门牌'), 'Approve', 'tap');
  assert.equal((await result).state.text, settings.text);
});

/** A hub with one curtain whose motions never end, and a sensor. */
async function slowCurtain(t, timeoutMs) {
  const { bridge } = loneBoard(t, { home: '{ boards: [] }', timeoutMs, dataDir: scratch() });
  await bridge.init();
  const actions = [];
  await bridge.registerDevice({ id: 'blind', kind: 'curtain', state: { position: 0 } }, async ({ action }, run) => {
    actions.push(action);
    if (action === 'stop') return { position: 35 };
    await run.underWay({ position: 10 });
    await new Promise((resolve) => run.onInterrupt(resolve));
  });
  const token = await bridge.createToken('phone', { role: 'owner' });
  return { actions, bridge, ...(await visit(t, { url: await bridge.listen({ address: '0' }) }, { token })) };
}

test('Stop does not wait behind a position that has no answer yet', async (t) => {
  const { card, actions } = await slowCurtain(t, 60_000);
  await card('blind').getByRole('slider').fill('80');
  await card('blind').getByText('10 %').waitFor();
  await card('blind').getByText('Waiting').waitFor();
  await card('blind').getByRole('button', { name: 'Stop' }).click();
  await card('blind').getByText('35 %').waitFor();
  await card('blind').getByText('Confirmed').waitFor();
  assert.deepEqual(actions, ['set_position', 'stop']);
});

test('a curtain that is on its way is not shown as confirmed', async (t) => {
  const { page, card, tab } = await slowCurtain(t, 1500);
  await card('blind').getByRole('button', { name: 'Open' }).click();
  await card('blind').getByText('On its way').waitFor();
  await until(async () => (await card('blind').getByRole('slider').inputValue()) === '10');
  await tab('Activity');
  await page.locator('#timeline').getByText('On its way').waitFor();
  assert.equal(await page.getByText('Confirmed').count(), 0);
});

test("a routine's notification is shown as it comes, as text and never as HTML", async (t) => {
  const hub = await startListening(t, SERVE);
  const { page, card } = await visit(t, hub);
  await card('卧室灯').waitFor();
  assert.equal(await page.getByRole('heading', { name: 'Notifications' }).count(), 0);
  const [name, notify] = ['<i>leak</i>', '<img src=x onerror="document.title=1"><b>厨房漏水了</b> &amp;'];
  await (await session(hub.url)).call('save_routine', { name, after_seconds: 0.01, notify });
  const list = page.locator('#notifications');
  await list.getByText(notify, { exact: true }).waitFor();
  await list.getByText(name).waitFor();
  assert.equal(await list.locator('img, b, i').count(), 0);
  await page.reload();
  await list.getByText(notify, { exact: true }).waitFor();
});
