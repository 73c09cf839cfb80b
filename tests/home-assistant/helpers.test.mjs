// Entities that Home Assistant makes out of others, and commands that would need a guess.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/hubs.mjs';
import { connectHub } from './hub.mjs';
import { assertConfirmed, assertGatewaySays, assertRefused } from './outcome-cases.mjs';
import { startHomeAssistant } from './peer.mjs';
import { entity } from './registries.mjs';

const ENTITIES = [
  entity('lock.door', { state: 'locked' }),
  entity('switch.socket'),
  entity('switch.water'),
  entity('switch.wall'),
  entity('switch.infrared', { behaviour: { assumed: true, deaf: true } }),
  entity('switch.heater', { behaviour: 'unavailable' }),
  entity('sensor.warmth', { state: 20, unit: '°C', device_class: 'temperature' }),
  entity('climate.unit', { state: 'off' }),
  entity('light.unsure', { state: 'unknown' }),
];
const onDoor = (service) => [{ action: `lock.${service}`, target: { entity_id: 'lock.door' } }];
const CONFIGURATION = {
  config: {},
  climate: [{ platform: 'generic_thermostat', name: 'generic', unique_id: 'generic', heater: 'switch.heater', target_sensor: 'sensor.warmth', target_temp: 20 }],
  template: [{ switch: [{ name: 'opener', unique_id: 'opener', turn_on: onDoor('unlock'), turn_off: onDoor('lock') }] }],
};

/** As "Show as" in a switch's settings does. */
async function showAs({ url, token, state }, name, domain) {
  const post = async (route, body) => {
    const response = await fetch(`${url}/api/config/config_entries/${route}`, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
    return response.json();
  };
  const flow = await post('flow', { handler: 'switch_as_x' });
  await post(`flow/${flow.flow_id}`, { entity_id: `switch.${name}`, target_domain: domain, invert: false });
  await until(() => state(`${domain}.${name}`));
}

test('helpers and guesses', async (t) => {
  const homeAssistant = await startHomeAssistant(t, { entities: ENTITIES, configuration: CONFIGURATION });
  for (const [name, domain] of [['water', 'valve'], ['wall', 'light'], ['infrared', 'light']]) await showAs(homeAssistant, name, domain);
  const hub = await connectHub(t, homeAssistant, { entities: 'all', approve: false });
  await hub.shows('valve.water', { online: true });

  await t.test('the relay behind a valve needs approval too', async () => {
    assert.equal((await hub.control('switch.water', 'on')).code, 'approval_required');
    assert.deepEqual(homeAssistant.calls('switch.water'), []);
  });

  await t.test('a command to every switch leaves out hidden relays and template switches', async () => {
    const { details } = await hub.call('control_devices', { kind: 'switch', action: 'on' });
    assert.deepEqual(details.map((step) => step.device_id), ['switch.heater', 'switch.socket']);
    assert.equal((await homeAssistant.state('lock.door')).state, 'locked');
  });

  await t.test("a switch that is shown as a light gives no better word than the switch's", async () => {
    assertConfirmed(await hub.control('light.wall', 'on'), { status: 'on' });
    assertGatewaySays(await hub.control('light.infrared', 'on'), { status: 'on' });
  });

  await t.test('a generic thermostat does not speak for its heater', async () => {
    assertGatewaySays(await hub.control('climate.generic', 'on'), { status: 'on' });
  });

  await t.test('a temperature does not start an air conditioner in a mode that nobody chose', async () => {
    assertRefused(await hub.control('climate.unit', 'set_temperature', 26), /give a mode too/);
    assert.deepEqual(homeAssistant.calls('climate.unit'), []);
    assertConfirmed(await hub.control('climate.unit', 'set_temperature', 26, 'cool'), { mode: 'cool', temperature: 26 });
    assertConfirmed(await hub.control('climate.unit', 'off'), { status: 'off' });
    assertConfirmed(await hub.control('climate.unit', 'set_temperature', 25), { mode: 'cool', temperature: 25 });
  });

  await t.test('a lamp whose state is unknown is not toggled', async () => {
    assertRefused(await hub.control('light.unsure', 'toggle'), /use on or off/);
    assert.deepEqual(homeAssistant.calls('light.unsure'), []);
  });
});
