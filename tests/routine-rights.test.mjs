// A routine runs with its maker's rights as they are when it fires, and shows only to those who may see it.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { command as run, rpc, send, startListening } from './support/http.mjs';
import { HUBS, until } from './support/hubs.mjs';
import { watchQuestions } from './support/questions.mjs';
import { SERVE, TOGETHER, act, appHome, assertHas, doneBy, homeFile, httpClient, is, wait } from './support/routines.mjs';

const UNLOCK = { after_seconds: 0.01, actions: [act('door', 'unlock')] };
const LATER = { after_seconds: 600 };

async function household(t, command = SERVE, file = {}) {
  const hub = await startListening(t, command, ['--home', homeFile(file), '--rate-limit', '0']);
  const as = (...grant) => httpClient(hub.url, hub.token(...grant));
  const revoke = (name) => run('token', 'revoke', name, '--data-dir', hub.dataDir);
  return { hub, as, revoke, done: () => doneBy(hub), owner: await as('owner', 'owner'), child: await as('child', 'operator', '--room', 'Nursery') };
}

describe('rights', TOGETHER, () => {
  for (const [hubName, command] of Object.entries(HUBS)) {
    test(`${hubName}: a revoked token's routines stop, and a new token of its name does not wake them`, async (t) => {
      const { as, revoke, done, owner } = await household(t, command);
      const guest = await as('guest', 'operator');
      await guest.save({ name: 'follow', when: is('hall', 'on'), actions: [act('porch', 'on')], notify: 'followed' });
      await guest.save({ name: 'timer', ...LATER, notify: 'due' });
      assertHas(await owner.entry('follow'), { made_by: 'guest', stopped: undefined });
      revoke('guest');
      await as('guest', 'owner');
      await owner.control('hall', 'on');
      assertHas(await owner.lastRun('follow'), { result: 'skipped', cause: 'no_rights' });
      await owner.notified({ name: 'follow', cause: 'no_rights' });
      const timer = await owner.entry('timer');
      assert.deepEqual([typeof timer.stopped, timer.next_run, done(), await owner.said()], ['string', undefined, ['hall on'], []]);
    });

    test(`${hubName}: a guarded command asks each time that it fires, and with nobody there does not run`, async (t) => {
      const { hub, as, done, owner } = await household(t, command);
      const assistant = await as('assistant', 'operator');
      const saved = await owner.save(UNLOCK);
      assert.match(saved.note, /approve/);
      assertHas(await owner.lastRun(saved.routine_id), { result: 'skipped', cause: 'not_approved' });
      await owner.notified({ cause: 'not_approved' });

      const page = await watchQuestions(hub.url, owner.token);
      await assistant.save({ name: 'let in', when: is('hall', 'on'), actions: UNLOCK.actions });
      await owner.control('hall', 'on');
      const question = await page.asked();
      assert.deepEqual(done(), ['hall on']);
      await page.approve(question);
      assert.equal((await owner.lastRun('let in')).result, 'ran');
      await page.over();

      for (const action of ['off', 'on']) await owner.control('hall', action);
      const second = await page.asked();
      await owner.must('delete_routine', { routine: 'let in' });
      await page.over();
      assert.deepEqual([await page.approve(second), done()], [404, ['hall on', 'door unlock', 'hall off', 'hall on']]);
    });
  }

  test('a token that is revoked while its routine asks, or waits, gets nothing more', async (t) => {
    const { hub, as, revoke, done, owner } = await household(t);
    const [guest, page] = [await as('guest', 'operator'), await watchQuestions(hub.url, owner.token)];
    await guest.save({ name: 'asks', ...UNLOCK });
    const question = await page.asked();
    await guest.save({ name: 'waits', after_seconds: 0.01, actions: [act('hall', 'on'), wait(3), act('hall', 'off')] });
    await until(() => done().length > 0);
    revoke('guest');
    await page.approve(question);
    for (const name of ['asks', 'waits']) await owner.notified({ name, type: 'report' });
    assert.deepEqual(done(), ['hall on']);
  });

  test('a viewer lists routines, and changes none', async (t) => {
    const { hub, as, owner } = await household(t);
    const viewer = await as('viewer', 'viewer');
    await owner.save({ name: 'tea', ...LATER, notify: 'tea' });
    const before = await owner.entry('tea');
    for (const [name, args] of [['save_routine', { ...LATER, notify: 'x' }], ['pause_routine', { routine: 'tea' }], ['delete_routine', { routine: 'tea' }]]) {
      assert.match((await send(hub.url, { ...viewer, body: rpc('tools/call', { name, arguments: args }) })).text, /forbidden|insufficient_scope/);
    }
    assert.deepEqual((await viewer.routines()).map((it) => [it.routine_id, it.paused]), [[before.routine_id, undefined]]);
  });

  test('a limited token names nothing outside its rooms, and its groups stay within them', async (t) => {
    const { child, done } = await household(t, SERVE, { scenes: { porch: { actions: [act('porch', 'on')] } } });
    const outside = [{ ...LATER, actions: [act('hall', 'on')] }, { ...LATER, actions: [{ room: 'Hall', action: 'on' }] }, { ...LATER, scene_name: 'porch' },
      { when: is('door', 'unlocked'), notify: 'x' }, { when: { device_id: 'bell', event: 'single' }, notify: 'x' }, { ...LATER, only_if: [is('door', 'locked')], notify: 'x' }];
    for (const routine of outside) {
      const result = await child.call('save_routine', routine);
      assert.equal(result.success, false, JSON.stringify(routine));
      assert.doesNotMatch(result.error, /Front door|Hall lamp|Porch lamp/);
    }
    await child.save({ name: 'all', after_seconds: 0.01, actions: [{ kind: 'light', action: 'on' }] });
    await child.lastRun('all');
    assert.deepEqual(done(), ['kid on']);
  });

  test('a limited token sees and changes only its own routines, and those whose devices it may all use', async (t) => {
    const { owner, child } = await household(t);
    const routines = {
      nursery: { actions: [act('kid', 'on')] },
      'secret mixed': { actions: [act('kid', 'on'), act('hall', 'on')] },
      'secret group': { actions: [{ kind: 'light', action: 'on' }] },
      'secret rest': { actions: [act('kid', 'on'), wait(0.01), act('hall', 'on')] },
      'secret condition': { only_if: [is('door', 'locked')], actions: [act('kid', 'on')] },
      'secret words': {},
    };
    for (const [name, routine] of Object.entries(routines)) await owner.save({ name, after_seconds: 0.01, notify: name, ...routine });
    await child.save({ name: 'own', after_seconds: 0.01, notify: 'own' });
    await until(async () => (await owner.said()).length === 7);
    assert.deepEqual([await child.names(), (await child.must('get_routines')).total, (await child.said()).sort()], [['nursery', 'own'], 2, ['nursery', 'own']]);
    const { routine_id: id } = await owner.entry('secret mixed');
    for (const tool of ['pause_routine', 'delete_routine']) {
      const result = await child.call(tool, { routine: id });
      assert.equal(result.code, 'unknown_routine');
      assert.doesNotMatch(result.error, /secret/);
    }
    assert.equal((await child.call('save_routine', { name: 'secret mixed', ...LATER, notify: 'x' })).success, false);
    await child.must('delete_routine', { routine: 'nursery' });
    assert.deepEqual([(await owner.entry('secret mixed')).routine_id, (await owner.routines()).length], [id, 6]);
  });

  test("a device that has left the token's rooms is neither commanded nor watched", async (t) => {
    const { owner, child, done } = await household(t);
    await child.save({ name: 'commands', when: is('fan', 'on'), actions: [act('kid', 'on')] });
    await child.save({ name: 'watches', when: is('kid', 'on'), notify: 'it is on' });
    await owner.must('update_device', { device_id: 'kid', room: 'Hall' });
    await owner.control('fan', 'on');
    await owner.notified({ name: 'commands', type: 'report' });
    assert.deepEqual(done(), ['fan on']);
    await owner.control('kid', 'on');
    await owner.pass();
    assert.deepEqual(await owner.said(), []);
    // A report, or the time of its last run, would say as much as its message.
    const told = [...(await child.notifications()).filter(({ name }) => name === 'watches'), (await child.entry('watches')).last_run].filter(Boolean);
    assert.deepEqual(told, []);
  });

  test("a limited token runs no scene whose rest is outside its rooms, and has the rest of one within them", async (t) => {
    const scene = (last) => ({ actions: [act('kid', 'on'), wait(0.05), last] });
    const scenes = { device: scene(act('hall', 'off')), group: scene({ kind: 'light', action: 'off' }), own: scene({ room: 'Nursery', kind: 'light', action: 'off' }) };
    const { owner, child, done } = await household(t, SERVE, { scenes });
    for (const name of ['device', 'group']) assert.equal((await child.call('activate_scene', { scene_name: name })).code, 'forbidden');
    for (const client of [owner, child]) await client.lastRun((await client.must('activate_scene', { scene_name: 'own' })).later.routine_id);
    assert.deepEqual(done(), ['kid on', 'kid off', 'kid on', 'kid off']);
  });

  test("one token's key is not another's", async (t) => {
    const { owner, child } = await household(t);
    const keyed = { ...LATER, notify: 'x', idempotency_key: 'same' };
    assert.notEqual((await owner.save(keyed)).routine_id, (await child.save(keyed)).routine_id);
  });

  test('what loopback saved without a token stops once there is one', async (t) => {
    const hub = await startListening(t, SERVE, ['--home', homeFile(), '--rate-limit', '0']);
    await (await httpClient(hub.url)).save({ name: 'follow', when: is('hall', 'on'), actions: [act('porch', 'on')] });
    const owner = await httpClient(hub.url, hub.token('owner', 'owner'));
    await owner.control('hall', 'on');
    assertHas(await owner.lastRun('follow'), { result: 'skipped', cause: 'no_rights' });
    assert.deepEqual(doneBy(hub), ['hall on']);
  });

  test('in the app: declining stops the rest, the home file asks too, and approval: false asks nobody', async (t) => {
    const routines = { filed: { when: is('hall', 'on'), actions: [act('door', 'unlock'), wait(0.01), act('porch', 'on')] } };
    const hub = await appHome(t, { file: { routines } });
    const asked = [];
    await hub.home.hub.onApproval(async ({ caller, action }) => asked.push([caller, action]) < 0);
    await hub.control('hall', 'on');
    assertHas(await hub.lastRun('filed'), { result: 'skipped', cause: 'not_approved' });
    const saved = await hub.save({ name: 'water', after_seconds: 0.01, actions: [act('valve', 'open'), wait(0.1), act('valve', 'close')] });
    assert.doesNotMatch(saved.note ?? '', /approve/);
    await hub.lastRun('water');
    assert.deepEqual([asked, hub.done()], [[['routine:filed', 'unlock']], ['hall on', 'valve open', 'valve close']]);
  });
});
