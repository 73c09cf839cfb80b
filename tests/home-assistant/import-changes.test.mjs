// The hub follows what a person changes in Home Assistant while it runs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { until } from '../support/hubs.mjs';
import { connectHub, entry } from './hub.mjs';
import { importedIds } from './listing.mjs';
import { startHomeAssistant } from './peer.mjs';
import { entity, partOfAppliance, registriesOf } from './registries.mjs';

const ENTITIES = [
  ...['doomed', 'disabled', 'old_id', 'named', 'shy'].map((id) => entity(`light.${id}`)),
  entity('light.moved', partOfAppliance('moved')),
  entity('cover.upgraded', { attributes: { supported_features: 3 } }),
  entity('cover.reclassed'),
  entity('switch.plug', partOfAppliance('plug')),
  entity('switch.heater'),
  entity('switch.relay', partOfAppliance('opener')),
  entity('lock.back'),
];

test('changes while the hub runs', async (t) => {
  const homeAssistant = await startHomeAssistant(t, { entities: ENTITIES });
  const { addArea, addFloor, moveDeviceOf, updateArea, updateEntity } = registriesOf(homeAssistant);
  const hub = await connectHub(t, homeAssistant, { approve: false, devices: [entry('switch.heater', 'switch', { name: '暖气', approval: true })] });
  const add = (id, more) => homeAssistant.callService('faulty', 'add', entity(id, more));
  const untilGone = (id) => hub.shows(id, { code: 'unknown_device' });
  const untilRoomHas = (room, ids) => until(async () => isDeepStrictEqual(await importedIds(hub, { room }), ids), `${room} to have ${ids}`);

  async function assertSwitchesOn(name, id) {
    assert.equal((await hub.control(name, 'on')).outcome, 'confirmed');
    assert.equal((await homeAssistant.state(id)).state, 'on');
  }

  async function assertAsks(name, action, id) {
    assert.equal((await hub.control(name, action)).code, 'approval_required');
    assert.deepEqual(homeAssistant.calls(id), []);
  }

  await hub.shows('light.doomed', { online: true });

  await t.test('a new entity can be commanded, and an unexposed one stays out', async () => {
    await add('lock.new');
    await add('light.new', { name: '新灯' });
    await hub.shows('light.new', { device_name: '新灯', status: 'off' });
    await assertSwitchesOn('新灯', 'light.new');
    assert.equal((await hub.status('lock.new')).code, 'unknown_device');
  });

  await t.test('a new meter becomes a reading of its appliance', async () => {
    await add('sensor.plug_power', { device_class: 'power', unit: 'W', state: 12, ...partOfAppliance('plug') });
    await hub.shows('switch.plug', { power: 12 });
  });

  await t.test('a removed or disabled entity goes', async () => {
    await homeAssistant.callService('faulty', 'remove', { entity_id: 'light.doomed' });
    await untilGone('light.doomed');
    await updateEntity('light.disabled', { disabled_by: 'user' });
    await untilGone('light.disabled');
  });

  await t.test('a renamed entity is listed once, and answers to both ids', async () => {
    await updateEntity('light.old_id', { new_entity_id: 'light.new_id' });
    await hub.shows('light.old_id', { device_id: 'light.new_id', online: true });
    assert.deepEqual((await importedIds(hub)).filter((id) => id.endsWith('_id')), ['light.new_id']);
    await assertSwitchesOn('light.old_id', 'light.new_id');
  });

  await t.test('an entry holds on to its renamed entity, with its guard, and the log says so', async () => {
    await updateEntity('switch.heater', { new_entity_id: 'switch.radiator' });
    await until(() => /switch\.heater.*switch\.radiator|switch\.radiator.*switch\.heater/.test(hub.log()), 'the log to name both ids');
    await hub.shows('switch.radiator', { device_name: '暖气', online: true });
    for (const name of ['暖气', 'switch.heater', 'switch.radiator']) await assertAsks(name, 'on', 'switch.radiator');
    await assertSwitchesOn('switch.plug', 'switch.plug');
  });

  await t.test('names and aliases come and go', async () => {
    await updateEntity('light.named', { name: 'Lantern', aliases: ['灯笼'] });
    await hub.shows('灯笼', { device_id: 'light.named', device_name: 'Lantern' });
    await assertSwitchesOn('灯笼', 'light.named');
    await updateEntity('light.named', { aliases: [] });
    await untilGone('灯笼');
  });

  await t.test('rooms and zones follow areas and floors', async () => {
    const porch = await addArea('Porch');
    await moveDeviceOf('light.moved', porch);
    await hub.shows('light.moved', { room: 'Porch' });
    await updateArea(porch, { name: 'Veranda', aliases: ['阳台'], floor_id: await addFloor('Ground', ['一楼']) });
    for (const room of ['Veranda', '阳台', 'Ground', '一楼']) await untilRoomHas(room, ['light.moved']);
    assert.equal((await hub.call('get_all_devices', { room: 'Porch' })).code, 'unknown_room');
    await updateEntity('light.moved', { area_id: await addArea('Attic') });
    await hub.shows('light.moved', { room: 'Attic' });
    await untilRoomHas('Ground', []);
  });

  await t.test('exposure is followed both ways', async () => {
    await homeAssistant.expose(['lock.back']);
    await hub.shows('lock.back', { status: 'unlocked' });
    await homeAssistant.expose(['light.shy'], false);
    await untilGone('light.shy');
    assert.equal((await hub.control('light.shy', 'on')).code, 'unknown_device');
    assert.deepEqual(homeAssistant.calls('light.shy'), []);
  });

  await t.test('a new feature can be used', async () => {
    await homeAssistant.callService('faulty', 'set', { entity_id: 'cover.upgraded', attributes: { supported_features: 15 } });
    await hub.shows('cover.upgraded', { position: 0 });
    assert.equal((await hub.control('cover.upgraded', 'set_position', 40)).outcome, 'confirmed');
    assert.equal((await homeAssistant.state('cover.upgraded')).attributes.current_position, 40);
  });

  await t.test('a cover that is shown as a gate from now on is guarded', async () => {
    await updateEntity('cover.reclassed', { device_class: 'gate' });
    await hub.shows('cover.reclassed', { device_type: 'garage_door' });
    await assertAsks('cover.reclassed', 'open', 'cover.reclassed');
  });

  await t.test('so is a relay whose appliance gains a garage door', async () => {
    await add('cover.opener', { device_class: 'garage', ...partOfAppliance('opener') });
    await hub.shows('cover.opener', { device_type: 'garage_door' });
    await assertAsks('switch.relay', 'on', 'switch.relay');
  });
});
