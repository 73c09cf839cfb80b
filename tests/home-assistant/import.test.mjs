// What each entity becomes in the hub.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { partOf, until } from '../support/hubs.mjs';
import { connectHub, entry } from './hub.mjs';
import { importedIds } from './listing.mjs';
import { startHomeAssistant } from './peer.mjs';
import { entity, partOfAppliance, registriesOf } from './registries.mjs';

/** The kind, and the actions other than `get_status`. */
const FEATURES = {
  'light.plain': ['light', 'on off toggle'],
  'light.dimmable': ['light', 'on off toggle set_brightness adjust_brightness'],
  'light.white': ['light', 'on off toggle set_brightness adjust_brightness set_color_temperature'],
  'light.office_rgbw_lights': ['light', 'on off toggle set_brightness adjust_brightness set_color'],
  'light.bed_light': ['light', 'on off toggle set_brightness adjust_brightness set_color_temperature set_color'],
  'switch.ac': ['switch', 'on off toggle'],
  'input_boolean.notify': ['switch', 'on off toggle'],
  'fan.ceiling_fan': ['fan', 'on off set_speed'],
  // It lists presets, but does not declare the feature.
  'fan.living_room_fan': ['fan', 'on off set_speed set_direction set_oscillating'],
  'fan.preset_only_limited_fan': ['fan', 'on off set_mode'],
  'cover.kitchen_window': ['curtain', 'on off open close stop'],
  'cover.hall_window': ['curtain', 'on off open close stop set_position adjust_position'],
  'cover.office_blind': ['curtain', 'on off open close stop set_position adjust_position set_tilt'],
  'cover.pergola_roof': ['curtain', 'stop set_tilt'],
  'cover.garage_door': ['garage_door', 'on off open close'],
  'cover.front_gate': ['garage_door', 'on off open close stop'],
  'valve.orchard': ['valve', 'on off open close'],
  'valve.trees': ['valve', 'on off open close stop set_position'],
  'climate.heatpump': ['thermostat', 'on off set_mode set_temperature adjust_temperature'],
  'climate.ecobee': ['ac', 'on off set_mode set_temperature_low set_temperature_high set_fan_mode set_swing set_preset'],
  'climate.hvac': ['ac', 'on off set_mode set_temperature adjust_temperature set_temperature_low set_temperature_high set_fan_mode set_swing set_humidity'],
  'water_heater.demo_water_heater': ['water_heater', 'on off set_temperature set_mode'],
  'humidifier.humidifier': ['humidifier', 'on off set_humidity'],
  'humidifier.hygrostat': ['humidifier', 'on off set_humidity set_mode'],
  'media_player.browse': ['media_player', ''],
  'media_player.bedroom': ['media_player', 'on off play pause set_volume adjust_volume set_muted'],
  'media_player.lounge_room': ['media_player', 'on off play pause next previous set_source'],
  'vacuum.demo_vacuum_0_ground_floor': ['vacuum', 'start pause dock set_fan_speed'],
  'vacuum.demo_vacuum_4_fourth_floor': ['vacuum', ''],
  'lock.front_door': ['lock', 'lock unlock'],
  'lock.openable_lock': ['lock', 'lock unlock unlatch'],
  'siren.siren': ['siren', 'on off'],
  'event.push_button_press': ['button', ''],
  'button.push': ['custom', 'press'],
  'input_button.bell': ['custom', 'press'],
  'number.volume': ['custom', 'set_value'],
  'input_number.noise_allowance': ['custom', 'set_value'],
  'select.speed': ['custom', 'set_option'],
  'input_select.who_cooks': ['custom', 'set_option'],
  'scene.romantic_lights': ['custom', 'activate'],
  'script.demo': ['custom', 'run'],
  'sensor.outside_humidity': ['sensor', ''],
};

const ENTITIES = [
  entity('light.plain', { attributes: { supported_color_modes: ['onoff'] } }),
  entity('light.dimmable'),
  entity('light.white', { attributes: { supported_color_modes: ['color_temp'], min_color_temp_kelvin: 2700, max_color_temp_kelvin: 5000 } }),
  entity('climate.band', { state: 'heat_cool', attributes: { hvac_modes: ['off', 'heat_cool', 'fan_only'] } }),
  entity('climate.radiator', { attributes: { hvac_modes: ['off', 'heat', 'auto'], min_temp: 5, max_temp: 30, target_temp_step: 1 } }),
  entity('climate.split', { state: 'cool' }),
  entity('switch.indicator', { entity_category: 'config' }),
  entity('light.withheld'),
  entity('lock.offered'),
  entity('lock.cellar'),
  entity('light.reading', { name: 'Reading lamp' }),
  entity('light.dome', { name: '顶灯', ...partOfAppliance('dome') }),
  entity('light.strayed', partOfAppliance('dome')),
  entity('event.remote'),
  entity('event.doorbell', { attributes: { event_types: ['ring', 'knock'] } }),
  entity('switch.pump'),
  entity('switch.heater'),
  entity('cover.side_entrance'),
];

async function furnish(homeAssistant) {
  const { addArea, addFloor, moveDeviceOf, updateEntity } = registriesOf(homeAssistant);
  const upstairs = await addFloor('Upstairs', ['楼上']);
  const study = await addArea('Study', { floor_id: upstairs, aliases: ['书房', 'Den'] });
  const bedroom = await addArea('主卧', { floor_id: upstairs, aliases: ['Master bedroom'] });
  const cellar = await addArea('Cellar', { floor_id: await addFloor('地下', ['Below']) });
  await updateEntity('light.reading', { area_id: study, aliases: ['台灯', 'Banker'] });
  await moveDeviceOf('light.dome', bedroom);
  await updateEntity('light.strayed', { area_id: cellar });
  await homeAssistant.expose(['light.withheld'], false);
  await homeAssistant.expose(['lock.offered']);
}

const assertHas = (actual, expected) => assert.deepEqual(partOf(actual, expected), expected);

test('importing', async (t) => {
  const homeAssistant = await startHomeAssistant(t, { demo: true, entities: ENTITIES });
  await furnish(homeAssistant);
  const hub = await connectHub(t, homeAssistant, { entities: 'all' });
  const stateOf = async (id) => (await homeAssistant.state(id)).state;

  await t.test('each entity has its kind, and just the features that it declares', async () => {
    for (const [id, [kind, actions]] of Object.entries(FEATURES)) {
      const device = await hub.status(id);
      assert.deepEqual([id, device.device_type, device.actions.toSorted()], [id, kind, `get_status ${actions}`.trim().split(' ').sort()]);
    }
  });

  await t.test('ranges and choices are those of the entity', async () => {
    assertHas(await hub.status('light.white'), { ranges: { color_temperature: { min: 2700, max: 5000 } } });
    assertHas(await hub.status('climate.radiator'), { device_type: 'thermostat', modes: ['heat', 'auto'], ranges: { temperature: { min: 5, max: 30, step: 1 } } });
    assertHas(await hub.status('number.pwm_1'), { value: 0.42, ranges: { value: { min: 0, max: 1, step: 0.01 } } });
    assertHas(await hub.status('input_select.who_cooks'), { option: 'Anne Therese', properties: { option: { values: ['Paulus', 'Anne Therese'] } } });
  });

  await t.test('fan_only is fan, and heat_cool is auto unless the entity has both', async () => {
    assertHas(await hub.status('climate.band'), { mode: 'auto', modes: ['auto', 'fan'] });
    assertHas(await hub.status('climate.ecobee'), { mode: 'heat_cool', modes: ['cool', 'heat_cool', 'auto', 'dry', 'fan'] });
    for (const [mode, state] of [['fan', 'fan_only'], ['auto', 'heat_cool']]) {
      assert.equal((await hub.control('climate.band', 'set_mode', mode)).outcome, 'confirmed');
      assert.equal(await stateOf('climate.band'), state);
    }
  });

  await t.test('on resumes cooling, where Home Assistant would heat', async () => {
    await hub.control('climate.split', 'off');
    assert.equal(await stateOf('climate.split'), 'off');
    await hub.control('climate.split', 'on');
    assert.equal(await stateOf('climate.split'), 'cool');
  });

  await t.test('by default, just what is exposed to Assist is imported', async (t) => {
    const ids = await importedIds(await connectHub(t, homeAssistant));
    const exposed = ['light.reading', 'switch.ac', 'cover.garage_door', 'scene.romantic_lights', 'sensor.outside_temperature', 'binary_sensor.movement_backyard', 'lock.offered'];
    const unexposed = ['light.withheld', 'switch.indicator', 'lock.cellar', 'lock.front_door', 'siren.siren', 'script.demo', 'number.volume', 'sensor.power_consumption'];
    assert.deepEqual([...exposed, ...unexposed].filter((id) => ids.includes(id)), exposed);
  });

  await t.test("an entity's area is its room, or else its device's", async () => {
    assertHas(await hub.status('light.reading'), { device_name: 'Reading lamp', room: 'Study' });
    assertHas(await hub.status('light.dome'), { room: '主卧' });
    assertHas(await hub.status('light.strayed'), { room: 'Cellar' });
    assertHas(await hub.status('light.plain'), { room: null });
  });

  await t.test('a command finds an entity by its name, its aliases, and those of its area', async () => {
    for (const name of ['Reading lamp', '台灯', 'banker', '书房的灯', 'light in the den', '楼上的台灯']) {
      const before = await stateOf('light.reading');
      assertHas({ name, ...(await hub.control(name, 'toggle')) }, { name, outcome: 'confirmed', device_id: 'light.reading' });
      assert.notEqual(await stateOf('light.reading'), before);
    }
  });

  await t.test('a command to an area or a floor, by name or alias, reaches its lamps alone', async () => {
    const upstairs = ['light.dome', 'light.reading'];
    const lampsOf = { 书房: ['light.reading'], 'Master bedroom': ['light.dome'], Upstairs: upstairs, 楼上: upstairs, 地下: ['light.strayed'], Below: ['light.strayed'] };
    const lamps = [...upstairs, 'light.strayed'];
    for (const [room, expected] of Object.entries(lampsOf)) {
      await homeAssistant.callService('light', 'turn_off', { entity_id: lamps });
      for (const id of lamps) await hub.shows(id, { status: 'off' });
      await hub.call('control_devices', { room, kind: 'light', action: 'on' });
      const lit = (await homeAssistant.states()).filter(({ entity_id: id, state }) => lamps.includes(id) && state === 'on');
      assert.deepEqual([room, lit.map((lamp) => lamp.entity_id).sort()], [room, expected]);
    }
  });

  await t.test("the home file's rooms win a disputed word", async (t) => {
    const home = { rooms: [{ name: 'Snug', aliases: ['Den'] }] };
    const disputing = await connectHub(t, homeAssistant, { home, devices: [entry('light.plain', 'light', { room: 'Snug' })] });
    assert.deepEqual(await importedIds(disputing, { room: 'Den' }), ['light.plain']);
    assert.deepEqual(await importedIds(disputing, { room: '书房' }), ['light.reading']);
  });

  await hub.watch();
  const fire = (id, type) => homeAssistant.callService('faulty', 'fire', { entity_id: id, event_type: type });

  await t.test('each press is one event, in order', async () => {
    assertHas(await hub.status('event.remote'), { events: ['single', 'double', 'hold'] });
    const presses = ['single', 'single', 'double', 'single', 'single', 'double', 'double', 'hold'];
    for (const press of presses) await fire('event.remote', press);
    await until(() => hub.eventsOf('event.remote').includes('hold'));
    assert.deepEqual(hub.eventsOf('event.remote'), presses);
  });

  await t.test('a button that comes back does not repeat its last press', async () => {
    await fire('event.doorbell', 'ring');
    for (const available of [false, true]) {
      await homeAssistant.callService('faulty', 'set', { entity_id: 'event.doorbell', available });
      await hub.shows('event.doorbell', { online: available });
    }
    await fire('event.doorbell', 'knock');
    await until(() => hub.eventsOf('event.doorbell').includes('knock'));
    assert.deepEqual(hub.eventsOf('event.doorbell'), ['ring', 'knock']);
  });

  await t.test('entries', async (t) => {
    const devices = [
      entry('lock.cellar', 'lock', { name: '地窖门', room: '玄关', aliases: ['Hatch'] }),
      entry('light.reading', 'light', { name: 'Anglepoise' }),
      entry('switch.pump', 'valve'),
      entry('switch.heater', 'switch', { approval: true }),
      entry('cover.side_entrance', 'garage_door'),
      entry('fan.ceiling_fan', 'purifier'),
      entry('light.bed_light', 'light', { without: ['color'] }),
      entry('climate.radiator', 'thermostat', { ranges: { temperature: { min: 16, max: 24, step: 1 } } }),
    ];
    const entered = await connectHub(t, homeAssistant, { devices, approve: true });

    await t.test('one imports an unexposed entity, with its name, room and aliases', async () => {
      assertHas(await entered.status('Hatch'), { device_id: 'lock.cellar', device_name: '地窖门', room: '玄关', status: 'unlocked' });
      assert.equal((await entered.control('地窖门', 'lock')).outcome, 'confirmed');
      assert.equal(await stateOf('lock.cellar'), 'locked');
    });

    await t.test('what it does not say is still imported', async () => {
      assertHas(await entered.status('台灯'), { device_name: 'Anglepoise', room: 'Study', ranges: { brightness: { max: 100 } } });
    });

    await t.test('its kind wins, and brings its guard', async () => {
      assertHas(await entered.status('fan.ceiling_fan'), { device_type: 'purifier' });
      for (const [id, kind, state] of [['switch.pump', 'valve', 'on'], ['cover.side_entrance', 'garage_door', 'open']]) {
        assertHas(await entered.status(id), { device_type: kind, status: 'closed' });
        assertHas(await entered.control(id, 'open'), { outcome: 'confirmed', state: { status: 'open' } });
        assert.equal(await stateOf(id), state);
        assert.equal(entered.questions.splice(0).length, 1);
      }
    });

    await t.test('approval: true asks for every command', async () => {
      for (const action of ['on', 'off']) {
        await entered.control('switch.heater', action);
        assert.equal(await stateOf('switch.heater'), action);
        assert.equal(entered.questions.splice(0).length, 1);
      }
    });

    await t.test('without and ranges refuse before anything is sent', async () => {
      assertHas(await entered.control('light.bed_light', 'set_color', 'red'), { outcome: 'refused', code: 'unsupported_action' });
      assertHas(await entered.control('climate.radiator', 'set_temperature', 25), { outcome: 'refused', code: 'bad_value' });
      assert.deepEqual([...homeAssistant.calls('light.bed_light'), ...homeAssistant.calls('climate.radiator')], []);
      assertHas(await entered.control('light.bed_light', 'set_color_temperature', 3000), { outcome: 'confirmed' });
      assertHas(await entered.control('climate.radiator', 'set_temperature', 24), { outcome: 'confirmed', state: { temperature: 24 } });
    });
  });
});
