// What needs a person's approval, and what a command to a room or a kind leaves out.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { until } from '../support/hubs.mjs';
import { connectHub, entry } from './hub.mjs';
import { startHomeAssistant } from './peer.mjs';
import { entity, partOfAppliance, registriesOf } from './registries.mjs';

const ENTITIES = [
  entity('lock.front', { state: 'locked', ...partOfAppliance('front') }),
  entity('switch.front_auto_lock', { state: 'on', ...partOfAppliance('front') }),
  entity('number.front_delay', partOfAppliance('front')),
  entity('cover.garage', { device_class: 'garage', ...partOfAppliance('garage') }),
  entity('switch.garage_relay', partOfAppliance('garage')),
  entity('light.garage', partOfAppliance('garage')),
  entity('cover.gate', { device_class: 'gate' }),
  entity('cover.door', { device_class: 'door' }),
  entity('cover.blind', { device_class: 'blind' }),
  entity('cover.window', { device_class: 'window' }),
  entity('cover.damper', { device_class: 'damper' }),
  entity('light.one'),
  entity('light.two'),
  entity('switch.socket'),
  entity('switch.pump'),
  entity('switch.fridge'),
  entity('switch.indicator', { entity_category: 'config' }),
];

const group = (name, entities) => ({ platform: 'group', name, unique_id: name, entities });
const script = (...sequence) => ({ sequence });
const call = (action, target) => ({ action, target });
const GUARDED_SCRIPTS = {
  names_a_door: script(call('cover.open_cover', { entity_id: 'cover.garage' })),
  names_it_in_data: script({ action: 'homeassistant.toggle', data: { entity_id: 'light.one, cover.garage' } }),
  names_it_deep_down: script({ repeat: { count: 1, sequence: [{ if: '{{ true }}', then: [call('cover.toggle', { entity_id: ['cover.blind', 'cover.gate'] })] }] } }),
  names_a_guarded_entry: script(call('switch.turn_on', { entity_id: 'switch.pump' })),
  names_a_guarded_group: script(call('cover.open_cover', { entity_id: 'cover.with_gate' })),
  names_a_guarded_scene: script({ scene: 'scene.arrive' }),
  runs_a_guarded_script: script(call('script.turn_on', { entity_id: 'script.names_a_door' })),
  calls_a_guarded_script: script(call('script.names_a_door')),
  calls_a_lock: script(call('lock.unlock', { entity_id: 'all' })),
  calls_a_valve: script(call('valve.open_valve', { entity_id: 'valve.elsewhere' })),
  calls_a_siren: script(call('siren.turn_on', { entity_id: 'siren.elsewhere' })),
  calls_an_alarm: script(call('alarm_control_panel.alarm_disarm', { entity_id: 'alarm_control_panel.house' })),
  picks_all: script(call('cover.open_cover', { entity_id: 'all' })),
  picks_all_in_capitals: script(call('cover.open_cover', { entity_id: 'ALL' })),
  triggers_an_automation: script(call('automation.trigger', { entity_id: 'automation.any' })),
  speaks_to_assist: script({ action: 'conversation.process', data: { text: 'open the garage' } }),
  picks_by_area: script(call('cover.open_cover', { area_id: 'yard' })),
  picks_by_floor: script(call('cover.open_cover', { floor_id: 'ground' })),
  picks_by_label: script(call('cover.open_cover', { label_id: 'outer' })),
  picks_by_template: script(call('cover.open_cover', { entity_id: "{{ 'cover.' ~ 'garage' }}" })),
  picks_in_every_domain: script(call('homeassistant.toggle', { area_id: 'yard' })),
  picks_its_service: script(call("cover.{{ 'open' if true else 'close' }}_cover", { area_id: 'yard' })),
  picks_its_domain: script(call("{{ 'cover.open_cover' if true else 'cover.close_cover' }}", { area_id: 'yard' })),
  spells_out_no_domain: script(call("{{ 'cov' ~ 'er.open_cover' }}", { area_id: 'yard' })),
  has_its_domain_in_a_variable: script({ variables: { kind: 'cover' } }, call('{{ kind }}.open_cover', { area_id: 'yard' })),
  has_its_service_in_a_variable: script({ variables: { service: 'cover.open_cover' } }, call('{{ service }}', { area_id: 'yard' })),
  picks_in_data: script({ action: 'cover.open_cover', data: { area_id: 'yard' } }),
  picks_by_a_whole_template: script(call('cover.open_cover', "{{ {'area_id': 'yard'} }}")),
  applies_a_scene: script({ action: 'scene.apply', data: { entities: { 'cover.garage': 'open' } } }),
  works_a_guarded_relay: script(call('switch.turn_on', { entity_id: 'switch.garage_relay' })),
  names_an_old_style_group: script(call('cover.open_cover', { entity_id: 'group.entrances' })),
};
const HARMLESS_SCRIPTS = {
  names_a_lamp: script(call('light.turn_on', { entity_id: 'light.one' })),
  names_a_blind: script(call('cover.open_cover', { entity_id: 'cover.blind' })),
  picks_lamps_by_area: script(call('light.turn_on', { area_id: 'yard' })),
};
const CONFIGURATION = {
  light: [group('lamps', ['light.one', 'light.two'])],
  cover: [group('with_gate', ['cover.blind', 'cover.gate']), group('nested', ['cover.with_gate']), group('blinds', ['cover.blind'])],
  switch: [group('with_pump', ['switch.socket', 'switch.pump'])],
  scene: [
    { name: 'arrive', entities: { 'lock.front': 'unlocked', 'light.one': 'on' } },
    { name: 'air', entities: { 'cover.with_gate': 'open' } },
    { name: 'welcome', entities: { 'group.entrances': 'open' } },
    { name: 'cosy', entities: { 'light.one': 'on' } },
  ],
  script: { ...GUARDED_SCRIPTS, ...HARMLESS_SCRIPTS },
  group: { entrances: { entities: ['cover.garage', 'cover.gate'] } },
  input_number: { level: { min: 0, max: 10 } },
};
const ENTRIES = [entry('switch.pump', 'valve'), entry('switch.fridge', 'switch', { in_groups: false })];

/** A hub whose person declines everything. */
async function connectWaryHub(t, homeAssistant, options) {
  const hub = await connectHub(t, homeAssistant, { entities: 'all', approve: false, ...options });

  /** `command` is an id, an action and perhaps a value. */
  async function fateOf(command) {
    const callsBefore = homeAssistant.calls().length;
    const result = await hub.control(...command.split(' '));
    // Its answer comes after any call that was already on its way.
    await homeAssistant.states();
    const wasSent = homeAssistant.calls().length > callsBefore;
    const wasAsked = hub.questions.splice(0).length > 0;
    if (wasAsked && !wasSent && result.code === 'approval_required') return 'asks';
    return !wasAsked && result.outcome === 'confirmed' ? 'runs' : JSON.stringify({ wasAsked, wasSent, result });
  }

  const assertEach = (expected) => async (commands) => {
    const others = [];
    for (const command of commands) {
      const fate = await fateOf(command);
      if (fate !== expected) others.push(`${command}: ${fate}`);
    }
    assert.deepEqual(others, []);
  };

  /** The entities that the service calls of a command to a room or a kind name. */
  async function reachedBy(args) {
    const callsBefore = homeAssistant.calls().length;
    await hub.call('control_devices', args);
    assert.deepEqual(hub.questions, []);
    return homeAssistant.calls().slice(callsBefore).flatMap(({ data }) => data.entity_id).sort();
  }

  return { hub, assertAsks: assertEach('asks'), assertRuns: assertEach('runs'), reachedBy };
}

/** For scripts that hold ids which Home Assistant makes up when it starts. */
async function addScripts(homeAssistant, scripts) {
  const file = `${(await homeAssistant.send({ type: 'get_config' })).config_dir}/configuration.yaml`;
  const configuration = JSON.parse(fs.readFileSync(file, 'utf8'));
  fs.writeFileSync(file, JSON.stringify({ ...configuration, script: { ...configuration.script, ...scripts } }));
  await homeAssistant.callService('script', 'reload');
}

const runs = (scripts) => Object.keys(scripts).map((name) => `script.${name} run`);

test('guards in a home with groups, scenes and scripts', async (t) => {
  const homeAssistant = await startHomeAssistant(t, { entities: ENTITIES, configuration: CONFIGURATION });
  const { addArea, updateEntity } = registriesOf(homeAssistant);
  const yard = await addArea('Yard');
  const inYard = ['light.one', 'light.two', 'light.lamps', 'switch.socket', 'switch.indicator', 'switch.garage_relay', 'cover.garage', 'cover.window', 'input_number.level'];
  for (const id of inYard) await updateEntity(id, { area_id: yard });
  const { hub, assertAsks, assertRuns, reachedBy } = await connectWaryHub(t, homeAssistant, { devices: ENTRIES });

  await t.test('a kind leaves out groups, configuration, windows, dampers and what is guarded', async () => {
    assert.deepEqual(await reachedBy({ kind: 'light', action: 'on' }), ['light.garage', 'light.one', 'light.two']);
    assert.deepEqual(await reachedBy({ kind: 'switch', action: 'on' }), ['switch.socket']);
    assert.deepEqual(await reachedBy({ kind: 'curtain', action: 'open' }), ['cover.blind']);
  });

  await t.test('so does a room, and neither takes the custom kind', async () => {
    assert.deepEqual(await reachedBy({ room: 'Yard', action: 'off' }), ['light.one', 'light.two', 'switch.socket']);
    assert.deepEqual(await reachedBy({ room: 'Yard', action: 'set_value', value: 3 }), []);
    assert.deepEqual(await reachedBy({ kind: 'custom', action: 'activate' }), []);
  });

  await t.test('by name, those run', () =>
    assertRuns(['light.lamps on', 'switch.indicator on', 'switch.fridge on', 'cover.window open', 'cover.damper open', 'input_number.level set_value 3']));

  await t.test('unlocking and opening ask, and locking and closing do not', async () => {
    await assertAsks(['lock.front unlock', 'cover.garage open', 'cover.garage on', 'cover.gate open', 'cover.door open', 'switch.pump open']);
    await assertRuns(['lock.front lock', 'cover.garage close', 'cover.gate close', 'cover.door close', 'switch.pump close']);
  });

  await t.test('a group or a scene asks if it holds a guarded entity', async () => {
    await assertAsks(['cover.with_gate open', 'cover.with_gate set_position 50', 'cover.nested open', 'switch.with_pump on', 'scene.arrive activate', 'scene.air activate']);
    await assertRuns(['cover.blinds close', 'scene.cosy activate']);
  });

  await t.test('so does a scene that holds it through an old-style group', () => assertAsks(['scene.welcome activate']));

  await t.test('a script asks if it may reach one', () => assertAsks(runs(GUARDED_SCRIPTS)));

  await t.test('so does one that names it by a registry id, as the script editor does', async (t) => {
    const { id, device_id: deviceId } = await homeAssistant.send({ type: 'config/entity_registry/get', entity_id: 'cover.garage' });
    const scripts = {
      targets_its_device: script(call('cover.open_cover', { device_id: deviceId })),
      targets_its_registry_id: script(call('cover.open_cover', { entity_id: id })),
      has_a_device_action: script({ domain: 'cover', type: 'open', device_id: deviceId, entity_id: id }),
    };
    await addScripts(homeAssistant, scripts);
    await (await connectWaryHub(t, homeAssistant)).assertAsks(runs(scripts));
  });

  await t.test('and one that calls the service of a guarded script whose entity was renamed', async (t) => {
    await addScripts(homeAssistant, { opener: GUARDED_SCRIPTS.names_a_door, caller: script(call('script.opener')) });
    await updateEntity('script.opener', { new_entity_id: 'script.renamed' });
    await until(() => homeAssistant.state('script.renamed'));
    await (await connectWaryHub(t, homeAssistant)).assertAsks(['script.renamed run', 'script.caller run']);
  });

  await t.test('any other script runs', () => assertRuns(runs(HARMLESS_SCRIPTS)));

  await t.test('until it is edited to name a door', async (t) => {
    await addScripts(homeAssistant, { edited: HARMLESS_SCRIPTS.names_a_lamp });
    const wary = await connectWaryHub(t, homeAssistant);
    await wary.assertRuns(['script.edited run']);
    await addScripts(homeAssistant, { edited: GUARDED_SCRIPTS.names_a_door });
    await until(async () => (await wary.hub.status('script.edited')).needs_approval, 'the edit to be seen');
    await wary.assertAsks(['script.edited run']);
  });

  await t.test('activate_scene takes a scene or a script by its name, under the same guard', async () => {
    const activate = (name) => hub.call('activate_scene', { scene_name: name });
    for (const [name, id] of [['Cosy', 'scene.cosy'], ['names a lamp', 'script.names_a_lamp']]) {
      const [{ device_id: reached, outcome, evidence }] = (await activate(name)).details;
      assert.deepEqual([reached, outcome, evidence], [id, 'confirmed', 'gateway']);
    }
    assert.equal((await activate('arrive')).details[0].code, 'approval_required');
    assert.equal(hub.questions.splice(0).length, 1);
    assert.deepEqual(homeAssistant.calls('scene.arrive'), []);
    assert.equal((await activate('light.one')).code, 'unknown_scene');
  });

  await t.test('with a token that cannot read scripts, every script asks', async (t) => {
    const viewer = await connectWaryHub(t, homeAssistant, { settings: { token: homeAssistant.viewerToken } });
    await viewer.assertAsks(runs(HARMLESS_SCRIPTS));
    await viewer.assertRuns(['light.two off']);
  });

  await t.test('the controls of a guarded appliance ask, and its lamp does not', async () => {
    await assertAsks(['switch.front_auto_lock off', 'number.front_delay set_value 5', 'switch.garage_relay on']);
    await assertRuns(['light.garage off']);
  });

  await t.test('what is guarded need not be exposed to guard the ways round it', async (t) => {
    const exposedOnly = await connectWaryHub(t, homeAssistant, { entities: 'exposed' });
    await exposedOnly.assertAsks(['scene.arrive activate', 'switch.front_auto_lock off']);
  });

  await t.test('a guarded entry that has no entity guards its whole domain', async (t) => {
    for (const lost of [entry('switch.old_pump', 'valve'), entry('switch.old_heater', 'switch', { approval: true })]) {
      const orphaned = await connectWaryHub(t, homeAssistant, { devices: [lost, entry('switch.fridge', 'switch', { approval: false })] });
      await orphaned.assertAsks(['switch.socket on', 'switch.pump on']);
      await orphaned.assertRuns(['light.two on', 'switch.fridge off']);
    }
  });

  await t.test('approval: false lifts the guard of that entity', async (t) => {
    const kinds = { 'scene.arrive': 'custom', 'script.names_a_door': 'custom', 'switch.garage_relay': 'switch', 'cover.door': 'garage_door' };
    const lifted = await connectWaryHub(t, homeAssistant, { devices: Object.entries(kinds).map(([id, kind]) => entry(id, kind, { approval: false })) });
    await lifted.assertAsks(['lock.front unlock', 'cover.garage open']);
    await lifted.assertRuns(['scene.arrive activate', 'script.names_a_door run', 'switch.garage_relay on', 'cover.door open']);
  });
});

test('guards in the demo home', async (t) => {
  const homeAssistant = await startHomeAssistant(t, { demo: true });
  const { assertAsks, assertRuns, reachedBy } = await connectWaryHub(t, homeAssistant);

  await t.test('unlatching, opening a valve and sounding a siren ask', async () => {
    await assertAsks(['lock.openable_lock unlatch', 'valve.orchard open', 'valve.orchard on', 'valve.trees set_position 50', 'siren.siren on']);
    await assertRuns(['siren.siren off']);
  });

  await t.test('a command to humidifiers leaves out the dehumidifier', async () => {
    assert.deepEqual(await reachedBy({ kind: 'humidifier', action: 'off' }), ['humidifier.humidifier', 'humidifier.hygrostat']);
    await assertRuns(['humidifier.dehumidifier off']);
  });
});
