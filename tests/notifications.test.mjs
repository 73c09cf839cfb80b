// Notifications reach MCP subscribers, the webhook and the app.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { describe, test } from 'node:test';
import { standIn } from './support/http.mjs';
import { HUBS, until } from './support/hubs.mjs';
import { NOTIFICATIONS, TOGETHER, act, appHome, assertHas, homeFile, routineHub } from './support/routines.mjs';

const KEY = 'k3y-0f-the-h00k';
const say = (hub, text) => hub.save({ after_seconds: 0.01, notify: text });
const hooked = (t, url, options) => routineHub(t, { home: homeFile({ webhook: { url: `${url}/hook/${KEY}?token=${KEY}` } }), env: { ...process.env, HARMONY_MCP_LOG: 'trace' }, ...options });

/** A webhook that answers each text with its statuses in turn, and then with 200. */
async function webhook(t, statuses = {}, headers = {}) {
  const server = await standIn(t, ({ body }, response) => response.writeHead(statuses[JSON.parse(body).text]?.shift() ?? 200, headers).end());
  const bodies = () => server.requests.map(({ body }) => JSON.parse(body));
  const texts = () => bodies().map(({ text }) => text);
  return { ...server, bodies, texts, got: (text) => until(() => texts().includes(text), `a post of ${text}`) };
}

async function assertKeyIsNowhere(hub) {
  await hub.end();
  const files = fs.readdirSync(hub.dataDir).map((file) => fs.readFileSync(`${hub.dataDir}/${file}`, 'latin1'));
  assert.deepEqual([hub.stderr, ...hub.lines, ...files].flatMap((text) => text.split('\n')).filter((line) => line.includes(KEY)), []);
}

describe('notifications', TOGETHER, () => {
  for (const [hubName, command] of Object.entries(HUBS)) {
    test(`${hubName}: a subscriber hears of them until it unsubscribes`, async (t) => {
      const hub = routineHub(t, { command });
      const updates = () => hub.lines.map((line) => JSON.parse(line)).filter(({ method }) => method === 'notifications/resources/updated').map(({ params }) => params.uri);
      await hub.initialize();
      await hub.request('resources/subscribe', { uri: NOTIFICATIONS });
      const { routine_id: id } = await say(hub, '厨房漏水了');
      await until(() => updates().length > 0);
      const [notification] = await hub.notifications();
      assertHas(notification, { type: 'message', text: '厨房漏水了', routine_id: id });
      assert.match(`${notification.id} ${notification.time}`, /^[0-9a-f]{16} \d{4}-.*\+08:00$/);
      await hub.request('resources/unsubscribe', { uri: NOTIFICATIONS });
      await hub.pass();
      await hub.pass();
      assert.deepEqual(updates(), [NOTIFICATIONS]);
    });

    test(`${hubName}: the webhook gets each message and report once, and none again after a restart`, async (t) => {
      const hook = await webhook(t);
      const hub = hooked(t, hook.url, { command });
      const text = '漏水 "a" \\ <b>\n😀';
      await say(hub, text);
      await hook.got(text);
      await hub.save({ after_seconds: 0.01, actions: [act('door', 'unlock')] });
      await until(() => hook.requests.length === 2);
      assert.deepEqual(hook.bodies(), await hub.notifications());
      assertHas(hook.bodies()[1], { type: 'report', result: 'skipped', cause: 'not_approved' });
      const [{ path, query, headers }] = hook.requests;
      assert.deepEqual([path, query.get('token'), headers['content-type']], [`/hook/${KEY}`, KEY, 'application/json']);
      await assertKeyIsNowhere(hub);
      await say(hub.again(), 'back');
      await hook.got('back');
      assert.equal(hook.requests.length, 3);
    });
  }

  test('429 and 503 are tried again with the same body, and 500 is not', async (t) => {
    const hook = await webhook(t, { busy: [429], down: [503], broken: [500] });
    const hub = hooked(t, hook.url);
    for (const text of ['broken', 'busy', 'down']) await say(hub, text);
    await until(() => hook.requests.length >= 5);
    assert.deepEqual([hook.texts().sort(), new Set(hook.requests.map(({ body }) => String(body))).size], [['broken', 'busy', 'busy', 'down', 'down'], 3]);
    await until(() => /webhook.*500/.test(hub.stderr));
    await assertKeyIsNowhere(hub);
  });

  test('a post that is cut off is logged without its address, and one that cannot connect is tried again', async (t) => {
    const posts = [];
    const server = http.createServer(async (request, response) => {
      posts.push(JSON.parse(Buffer.concat(await request.toArray())).text);
      if (posts.at(-1) === 'cut') response.destroy();
      else response.end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close().closeAllConnections());
    const { port } = server.address();
    const hub = hooked(t, `http://127.0.0.1:${port}`);
    await say(hub, 'cut');
    await until(() => /did not reach the webhook/.test(hub.stderr));
    await once(server.close(), 'close');
    await hub.lastRun((await say(hub, 'patient')).routine_id);
    await once(server.listen(port, '127.0.0.1'), 'listening');
    await until(() => posts.length > 1);
    assert.deepEqual(posts, ['cut', 'patient']);
    await assertKeyIsNowhere(hub);
  });

  test('no redirect is followed', async (t) => {
    const elsewhere = await standIn(t, (_, response) => response.end());
    const hook = await webhook(t, { 302: [302], 307: [307] }, { location: elsewhere.url });
    const hub = hooked(t, hook.url);
    for (const text of ['302', '307', 'last']) await say(hub, text).then(() => hook.got(text));
    await assertKeyIsNowhere(hub);
    assert.deepEqual([hook.texts(), elsewhere.requests], [['302', '307', 'last'], []]);
  });

  test('a webhook that never answers holds up no routine', async (t) => {
    const hook = await standIn(t, () => {});
    const hub = hooked(t, hook.url);
    await say(hub, 'stuck');
    await until(() => hook.requests.length > 0);
    await hub.save({ name: 'next', after_seconds: 0.01, actions: [act('hall', 'on')], notify: 'next' });
    await hub.lastRun('next');
    assert.deepEqual([hub.done(), await hub.said(), /did not reach/.test(hub.stderr)], [['hall on'], ['stuck', 'next'], false]);
  });

  test("a second hub's subscriber hears too, and the webhook gets one post", async (t) => {
    const hook = await webhook(t);
    const first = hooked(t, hook.url);
    await first.lastRun((await say(first, 'one')).routine_id);
    const second = first.again();
    await second.initialize();
    await second.request('resources/subscribe', { uri: NOTIFICATIONS });
    await say(second, 'two');
    await until(() => second.lines.some((line) => line.includes('resources/updated')));
    await second.notified({ text: 'two' });
    await first.end();
    await say(second, 'three');
    await hook.got('three');
    assert.deepEqual(hook.texts(), ['one', 'two', 'three']);
  });

  test('a burst of 230 all reach the webhook, and the latest 200 are kept across a restart', async (t) => {
    const hook = await webhook(t);
    const hub = hooked(t, hook.url, { env: process.env });
    for (let n = 0; n < 230; n++) await say(hub, `n${n}`);
    await until(() => hook.requests.length === 230);
    await hub.end();
    assert.deepEqual(await hub.again().said(), hook.texts().slice(30));
  });

  test("an app's first listener gets those since the start, in order, though it throws", async (t) => {
    const hub = await appHome(t);
    await hub.lastRun((await say(hub, 'old')).routine_id);
    await hub.home.inflict({ board: 'hub', do: 'reboot' });
    await hub.lastRun((await say(hub, 'early')).routine_id);
    const heard = [];
    await hub.home.hub.onNotification((notification) => {
      heard.push(notification);
      throw new Error('a careless listener');
    });
    for (const text of ['one', 'two']) await hub.lastRun((await say(hub, text)).routine_id);
    await until(() => heard.at(-1)?.text === 'two');
    assert.deepEqual(heard.map(({ text }) => text), ['early', 'one', 'two']);
    assert.deepEqual(heard, (await hub.notifications()).slice(1));
  });
});
