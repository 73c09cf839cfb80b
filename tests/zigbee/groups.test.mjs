// zigbee2mqtt's groups, judged by their members' radios.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/hubs.mjs';
import { assertUnknown } from './cases.mjs';
import { modelNamed } from './catalogue.mjs';
import { connectHub, entry, startNetwork } from './network.mjs';

const member = (model) => ({ model: modelNamed(model), clusters: { genGroups: {} } });
const LIFT = ['closuresWindowCovering', 'currentPositionLiftPercentage'];

async function addGroups(network, groups) {
  let answers = 0;
  network.client.on('message', (topic) => (answers += topic.includes('/response/group/')));
  await network.client.subscribeAsync('zigbee2mqtt/bridge/response/group/#');
  async function request(subject, payload) {
    const before = answers;
    await network.client.publishAsync(`zigbee2mqtt/bridge/request/group/${subject}`, JSON.stringify(payload));
    await until(() => answers > before, subject);
  }
  for (const [group, members] of Object.entries(groups)) {
    await request('add', { friendly_name: group });
    for (const device of members) await request('members/add', { group, device, endpoint: 1 });
  }
}

test('a group is confirmed by its members', async (t) => {
  const lamp = member('LED1545G12');
  const network = await startNetwork(t, { left: lamp, right: lamp, spare: lamp, east: member('E1757'), west: member('E1757') });
  await addGroups(network, { lamps: ['left', 'right'], blinds: ['east', 'west'], odd: ['spare', 'west'] });
  // The entry cannot stand for all of `spare`'s state, and `dimmer` needs that.
  await addGroups(network, { dimmer: ['spare'] });
  const devices = [entry('odd', 'light'), entry('dimmer', 'light'), entry('spare', 'light', { without: ['brightness'] })];
  const hub = await connectHub(t, network, { devices });
  await hub.shows('lamps', { status: 'off' });
  await hub.watch();
  async function confirmed(...command) {
    const result = await hub.control(...command);
    assert.deepEqual([result.outcome, result.evidence === 'gateway'], ['confirmed', false], JSON.stringify(result));
    return result;
  }
  const areOn = () => Promise.all(['left', 'right'].map((name) => network.device(name).attribute('genOnOff', 'onOff')));

  await t.test('lamps, also while a member has a command of its own', async () => {
    const [{ state }] = await Promise.all([confirmed('lamps', 'set_brightness', 40), confirmed('left', 'set_color_temperature', 2700)]);
    assert.deepEqual([state.status, state.brightness, await areOn()], ['on', 40, [1, 1]]);
    assert.equal((await confirmed('lamps', 'get_status')).state.brightness, 40);
    await confirmed('lamps', 'toggle');
    assert.deepEqual(await areOn(), [0, 0]);
    assert.equal((await confirmed('dimmer', 'set_brightness', 100)).state.brightness, 100);
  });

  await t.test('a member that loses the command is named, and is not shown as off', async () => {
    await confirmed('lamps', 'on');
    await until(() => hub.changesOf('right').length > 0);
    await network.device('right').behave({ commands: 'lost' });
    assertUnknown(await hub.control('lamps', 'off'), /1 of its 2 members.*"right"/);
    assert.deepEqual(await areOn(), [0, 1]);
    for (const id of ['right', 'lamps']) assert.equal((await hub.status(id)).status, 'on', id);
  });

  await t.test('covers arrive, are in progress, and stop', async () => {
    assert.equal((await confirmed('blinds', 'set_position', 10)).state.position, 10);
    for (const name of ['east', 'west']) await network.device(name).behave({ moveMs: 12_000, steps: 50 });
    assert.equal((await confirmed('blinds', 'open')).in_progress, true);
    await confirmed('blinds', 'stop');
    for (const name of ['east', 'west']) {
      assert.deepEqual((await network.device(name).look()).moves, {});
      assert.equal((await hub.status(name)).position, 100 - (await network.device(name).attribute(...LIFT)));
    }
  });

  await t.test('one that only its own frame can command is never confirmed', async () => {
    assertUnknown(await hub.control('odd', 'off'), /command the members/);
    await hub.shows('spare', { status: 'on' });
  });
});
