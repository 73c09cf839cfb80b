// Undo: every kind, groups and scenes, whose command it is, and what it must leave alone.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { FLAT, PATIENT_MS, asUser, oneShots, startBoards, startGateway, startOnStdio, startWithTokens } from './support/history.mjs';
import { EVERY_KIND, HUBS, scratch, until } from './support/hubs.mjs';
import { connectToHome } from './support/official-client.mjs';

const outcomes = ({ details }) => details.map((step) => [step.device_id, step.code ?? step.outcome]);
const statuses = (hub, ...ids) => Promise.all(ids.map(async (id) => (await hub.status(id)).status));
const assertNothing = (result) => assert.deepEqual([result.success, result.code], [false, 'nothing_to_undo'], JSON.stringify(result));

async function askable(t, home, hub, approve) {
  const { call, questions } = await connectToHome(t, home, { hub, approve, timeoutMs: PATIENT_MS });
  return { ...asUser(call), questions };
}

/** A seeded choice among a list. */
const picker = (seed) => (list) => list[(seed = (seed * 48_271) % 2_147_483_647) % list.length];

function valuesOf({ type, values, min = 0, max = 50, step = 1 }) {
  const others = { boolean: [true, false], color: ['#ff0000', '#0040ff'], text: ['你好', '', '007'] };
  return values ?? others[type] ?? [min, min + 3 * step, max];
}

/** Each action of a device with a few values, and each pair of its properties as one `set`. */
function commandsOf({ actions, properties }) {
  const single = actions.filter((action) => action !== 'get_status').flatMap((action) => {
    if (action.startsWith('set_')) return valuesOf(properties[action.slice(4)]).map((value) => ({ action, value }));
    return action.startsWith('adjust_') ? [2, -2].map((value) => ({ action, value })) : { action };
  });
  const names = Object.keys(properties).filter((name) => actions.includes(`set_${name}`));
  const setting = (name) => [name, valuesOf(properties[name]).at(1)];
  return [...single, ...names.flatMap((name, index) => names.slice(0, index).map((other) => ({ action: 'set', settings: Object.fromEntries([setting(name), setting(other)]) })))];
}

for (const [name, command] of Object.entries(HUBS)) {
  describe(name, () => {
    test('every action of every kind is put back exactly, from many states, or undo says that it was not', async (t) => {
      const hub = await askable(t, fs.readFileSync(EVERY_KIND, 'utf8'), name, true);
      const pick = picker(1);
      const faults = new Map();
      let undone = 0;
      for (const { device_id } of (await hub.call('get_all_devices', {})).devices) {
        const device = await hub.status(device_id);
        const commands = commandsOf(device);
        const send = (it) => hub.call('control_device', { device_id, ...it });
        const look = async () => JSON.stringify(await hub.status(device_id), ['status', ...Object.keys(device.properties)]);
        const starts = commands.length < 10 ? commands : [undefined];
        for (const [start, tried] of starts.flatMap((start) => commands.map((it) => [start ?? pick(commands), it]))) {
          await send(start);
          const before = await look();
          if (!(await send(tried)).success) continue;
          const after = await look();
          const result = await hub.undo();
          const now = await look();
          undone += result.success;
          // No command pauses a vacuum that is docked.
          const mayBeLeft = before === after || (device_id === 'vacuum' && before.includes('paused'));
          const isRight = result.success ? now === before : mayBeLeft && now === after && result.code === 'nothing_to_undo';
          if (!isRight) faults.set(`${device_id} ${tried.action}`, `${before}, then ${JSON.stringify(tried)}, then ${result.error ?? 'undo'}: ${now}`);
        }
      }
      assert.deepEqual([...faults].map((fault) => fault.join(': ')), []);
      assert.ok(undone > 150, `only ${undone} commands were undone`);
    });

    test('a group and a scene go back whole, once', async (t) => {
      const twice = [{ device_id: 'desk', action: 'set_brightness', value: 70 }, { device_id: 'hall', action: 'on' }, { device_id: 'desk', action: 'set_brightness', value: 90 }];
      const blink = [{ device_id: 'hall', action: 'on' }, { device_id: 'hall', action: 'off' }];
      const hub = await startOnStdio(t, { command, home: { ...FLAT, scenes: { twice: { actions: twice }, blink: { actions: blink } } } });
      assertNothing(await hub.undo());
      await hub.must('desk', 'set_brightness', 30);
      await hub.must('bed', 'on');
      await hub.call('control_devices', { device_ids: ['hall', 'bed', 'desk'], action: 'off' });
      await hub.must('hall', 'get_status');
      assert.equal((await hub.control('desk', 'set_brightness', 400)).code, 'bad_value');
      const group = await hub.undo();
      assert.deepEqual([outcomes(group), group.total_actions, group.success_count], [[['bed', 'confirmed'], ['desk', 'confirmed']], 2, 2]);
      assert.deepEqual([await statuses(hub, 'hall', 'bed'), (await hub.status('desk')).brightness], [['off', 'on'], 30]);
      assertNothing(await hub.undo());

      await hub.call('activate_scene', { scene_name: 'twice' });
      const scene = await hub.undo({ brief: true });
      assert.deepEqual([scene.success_count, scene.details, await statuses(hub, 'hall'), (await hub.status('desk')).brightness], [2, [], ['off'], 30]);
      await hub.call('activate_scene', { scene_name: 'blink' });
      assertNothing(await hub.undo());
      await hub.must('hall', 'on');
      await hub.must('hall', 'on');
      assertNothing(await hub.undo());
    });

    test('each caller undoes its own, and leaves what has changed since or left its limits', async (t) => {
      const hub = await startWithTokens(t, command);
      const [ann, bob, guest, viewer] = [await hub.user('ann', 'owner'), await hub.user('bob', 'operator'), await hub.user('guest', 'operator', '--room', '楼上'), await hub.user('eye', 'viewer')];
      await ann.call('control_devices', { device_ids: ['hall', 'desk'], action: 'on' });
      assertNothing(await bob.undo());
      await bob.must('desk', 'set_brightness', 10);
      assert.equal((await viewer.undo()).code, 'forbidden');
      const result = await ann.undo();
      assert.deepEqual([outcomes(result), result.details[1].outcome], [[['hall', 'confirmed'], ['desk', 'superseded']], 'refused']);
      assert.equal((await ann.status('desk')).brightness, 10);
      assert.equal((await bob.undo()).details[0].state.brightness, 80);
      assertNothing(await ann.undo());

      await ann.must('dial', 'set_n', 1);
      await bob.must('dial', 'set_n', 2);
      assertNothing(await ann.undo());

      await guest.call('control_devices', { device_ids: ['bed', 'desk'], action: 'toggle' });
      await ann.call('update_device', { device_id: 'bed', room: '门厅', name: '秘密' });
      const limited = await guest.undo();
      assert.deepEqual([limited.success_count, await statuses(ann, 'bed', 'desk'), JSON.stringify(limited).includes('秘密')], [1, ['on', 'on'], false]);
    });

    test('an undo that is sent right behind its command undoes that one', async (t) => {
      const hub = await startOnStdio(t, { command, dataDir: scratch() });
      await hub.must('bed', 'on');
      for (let n = 1; n <= 10; n++) {
        const key = n % 2 ? undefined : `turn ${n}`;
        const [, result] = await Promise.all([hub.call('control_device', { device_id: 'dial', action: 'set_n', value: n, idempotency_key: key }), hub.undo()]);
        assert.deepEqual(result.details?.map((step) => [step.device_id, step.previous.n, step.state.n]), [['dial', n, 0]], result.error);
      }
    });

    test('a command that is sent right behind an undo runs after it, and is then the last', async (t) => {
      const hub = await startOnStdio(t, { command });
      for (let n = 1; n <= 10; n++) {
        await Promise.all([hub.must('dial', 'set_n', n), hub.undo(), hub.must('dial', 'set_n', 100)]);
        await hub.undo();
        assert.deepEqual(hub.ran().slice(4 * (n - 1)).map((line) => line.value), [n, 0, 100, 0]);
      }
    });

    test('a guarded device is opened only with approval, even with approval: false, and a declined step can be tried again', async (t) => {
      const guarded = [['lock', 'unlock', 'lock', 'unlocked', 'locked'], ['valve', 'open', 'close', 'open', 'closed'], ['garage_door', 'open', 'close', 'open', 'closed']];
      const devices = guarded.flatMap(([kind]) => [{ id: `asks_${kind}`, kind }, { id: `free_${kind}`, kind, approval: false }]);
      let answer;
      const hub = await askable(t, { boards: [{ id: 'yard', devices: [...devices, { id: 'lamp', kind: 'switch' }] }] }, name, () => answer);
      for (const { id, kind } of devices) {
        const [, open, close, isOpen, isClosed] = guarded.find(([it]) => it === kind);
        answer = true;
        await hub.must(id, open);
        hub.questions.length = 0;
        assert.deepEqual([outcomes(await hub.undo()), await statuses(hub, id), hub.questions], [[[id, 'confirmed']], [isClosed], []]);

        await hub.must(id, open);
        await hub.call('save_scene', { scene_name: 'shut', actions: [{ device_id: id, action: close }, { device_id: 'lamp', action: 'on' }] });
        await hub.call('activate_scene', { scene_name: 'shut' });
        [answer, hub.questions.length] = [false, 0];
        assert.deepEqual([outcomes(await hub.undo()), await statuses(hub, id, 'lamp')], [[[id, 'approval_required'], ['lamp', 'confirmed']], [isClosed, 'off']]);
        answer = true;
        assert.deepEqual([outcomes(await hub.undo()), await statuses(hub, id), hub.questions.length], [[[id, 'confirmed']], [isOpen], 2]);
        await hub.must(id, close);
      }
    });
  });
}

test('with nobody to ask, undo opens nothing, by a position either', async (t) => {
  const devices = [{ id: 'lock', kind: 'lock', approval: false }, { id: 'gate', kind: 'garage_door', with: ['position'], approval: false }, { id: 'siren', kind: 'siren', approval: false }];
  const hub = await startOnStdio(t, { home: { boards: [{ id: 'yard', devices }] } });
  const ways = [['lock', ['unlock'], ['lock']], ['gate', ['set_position', 40], ['close']], ['gate', ['open'], ['set_position', 10]], ['siren', ['on'], ['off']]];
  for (const [id, open, close] of ways) {
    await hub.must(id, ...open);
    await hub.must(id, ...close);
    assert.deepEqual(outcomes(await hub.undo()), [[id, 'approval_required']]);
  }
  assert.equal(hub.ran().length, 2 * ways.length);
});

test('a key makes a repeated undo harmless, and a repeated command is not the last', async (t) => {
  const hub = await startOnStdio(t, { dataDir: scratch() });
  const keyed = { device_id: 'hall', action: 'on', idempotency_key: 'on' };
  await hub.call('control_device', keyed);
  const first = await hub.undo({ idempotency_key: 'back' });
  await hub.must('bed', 'on');
  const again = await hub.undo({ idempotency_key: 'back' });
  assert.deepEqual([outcomes(first), outcomes(again), again.repeat], [[['hall', 'confirmed']], [['hall', 'confirmed']], true]);
  assert.equal((await hub.call('control_device', keyed)).repeat, true);
  const both = await Promise.all([hub.undo(), hub.undo()]);
  assert.deepEqual(outcomes(both[0]), [['bed', 'confirmed']]);
  assertNothing(both[1]);
  assert.deepEqual(hub.ran().map((line) => `${line.device_id} ${line.action}`), ['hall on', 'hall off', 'bed on', 'bed off']);
});

test("a caller's routine is not its last command, nor is what follows a scene's wait", async (t) => {
  const actions = [{ device_id: 'hall', action: 'on' }, { wait_seconds: 1 }, { device_id: 'bed', action: 'on' }];
  const hub = await startOnStdio(t, { home: { ...FLAT, scenes: { slow: { actions } } } });
  await hub.call('save_routine', { when: { device_id: 'hall', property: 'status', equals: 'on' }, actions: [{ device_id: 'desk', action: 'on' }] });
  await hub.call('activate_scene', { scene_name: 'slow' });
  for (const id of ['desk', 'bed']) await hub.shows(id, { status: 'on' });
  assert.deepEqual([outcomes(await hub.undo()), await statuses(hub, 'hall', 'desk', 'bed')], [[['hall', 'confirmed']], ['off', 'on', 'on']]);
});

test('a hand on the switch is a change, a reading that drifts is none, and an offline device can be tried again', async (t) => {
  const { home, node, register, must, shows, undo } = await startBoards(t);
  const orders = [];
  await register({ id: 'plug', kind: 'switch', with: ['power'], state: { status: 'off', power: 0 } }, async ({ action }) => void orders.push(action));
  await must('plug', 'on');
  await node().reportState('plug', { status: 'off' });
  await shows('plug', { status: 'off' });
  assertNothing(await undo());

  await must('plug', 'on');
  await node().reportState('plug', { power: 60 });
  await shows('plug', { power: 60 });
  await home.inflict({ board: 'bedroom', do: 'leave' });
  assert.deepEqual(outcomes(await undo()), [['plug', 'offline']]);
  await home.inflict({ board: 'bedroom', do: 'heal' });
  await home.untilReady();
  await shows('plug', { online: true });
  assert.deepEqual([outcomes(await undo()), orders], [[['plug', 'confirmed']], ['on', 'on', 'off']]);
});

describe('slow devices', { concurrency: true }, () => {
  test('undo is busy while the last command has no answer, and works once it has', async (t) => {
    const { register, must, undo } = await startBoards(t);
    let finish;
    await register({ id: 'plug', kind: 'switch', state: { status: 'off' } }, async ({ action }) => action === 'on' ? new Promise((resolve) => (finish = resolve)) : undefined);
    await must('light_living', 'toggle');
    const switching = must('plug', 'on');
    await until(() => finish);
    assert.equal((await undo()).code, 'busy');
    finish();
    await switching;
    assert.deepEqual(outcomes(await undo()), [['plug', 'confirmed']]);
  });

  test('a command that was not confirmed is the last, and is left as it is', async (t) => {
    const { register, must, control, undo } = await startBoards(t, { timeoutMs: 2500 });
    await register({ id: 'plug', kind: 'switch', state: { status: 'off' } }, () => new Promise(() => {}));
    await must('light_living', 'toggle');
    assert.equal((await control('plug', 'on')).outcome, 'unknown');
    assertNothing(await undo());
  });

  test('a curtain that is still on its way goes back to where it started', async (t) => {
    const { register, must, undo, shows } = await startBoards(t, { timeoutMs: 2500 });
    const targets = [];
    let position = 20;
    let motor;
    t.after(() => clearInterval(motor));
    await register({ id: 'blind', kind: 'curtain', state: { position } }, async ({ target }, run) => {
      clearInterval(motor);
      if (targets.push(target.position) > 1) return;
      motor = setInterval(() => run.underWay({ position: (position = Math.min(position + 1, 95)) }), 200);
      await new Promise((resolve) => run.onInterrupt(resolve));
    });
    const moving = await must('blind', 'open');
    assert.equal(moving.in_progress, true);
    await until(() => position > moving.state.position + 1);
    assert.deepEqual([outcomes(await undo()), targets], [[['blind', 'confirmed']], [100, 20]]);
    await shows('blind', { position: 20 });
  });
});

test('a one-shot command leaves its undo to the next, and a lasting hub takes its own with it', async (t) => {
  const { home, echo } = await startGateway(t);
  const dataDir = scratch();
  const shell = oneShots({ home, dataDir });
  await shell.must('desk_lamp', 'get_status');
  await shell.must('desk_lamp', 'toggle');
  await shell.history();
  assert.deepEqual(outcomes(await shell.undo()), [['desk_lamp', 'confirmed']]);
  assertNothing(await shell.undo());

  const hub = await startOnStdio(t, { home, dataDir });
  await hub.shows('desk_lamp', { online: true, status: 'off' });
  await shell.must('desk_lamp', 'on');
  assertNothing(await hub.undo());
  assert.deepEqual(outcomes(await shell.undo()), [['desk_lamp', 'confirmed']]);
  await hub.must('desk_lamp', 'on');
  await hub.end();
  assertNothing(await (await startOnStdio(t, { home, dataDir })).undo());
  assert.deepEqual(echo.sets.flatMap(({ payload }) => payload.state ?? []), ['ON', 'OFF', 'ON', 'OFF', 'ON']);
});
