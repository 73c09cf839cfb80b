// `serve` follows edits of the home file in front of Home Assistant.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { edit, keepCommanding, mistakesOf } from '../support/edits.mjs';
import { scratchFile, until } from '../support/hubs.mjs';
import { act, assertHas, routineHub } from '../support/routines.mjs';
import { entry } from './hub.mjs';
import { startHomeAssistant } from './peer.mjs';
import { entity } from './registries.mjs';

test('edits of the home file', async (t) => {
  const homeAssistant = await startHomeAssistant(t, { entities: ['light.busy', 'light.shy', 'switch.heater'].map((id) => entity(id)) });
  await homeAssistant.expose(['light.shy'], false);
  const homeOf = (devices, settings) => ({ boards: [{ id: 'ha', home_assistant: { url: homeAssistant.url, token: homeAssistant.token, ...settings }, devices }] });
  const hub = routineHub(t, { home: scratchFile('home.json5', homeOf([])), flags: ['--timeout-ms', '20000'] });
  const status = (id) => hub.call('query_device_status', { device_id: id });
  const shows = (id, field, value) => until(async () => (await status(id))[field] === value, `${id} to have the ${field} ${value}`);
  const change = (home) => edit(hub, hub.home, home);
  const connections = () => hub.stderr.match(/connected to Home Assistant/g).length;
  await shows('light.busy', 'online', true);
  const finish = keepCommanding(1, () => hub.call('control_device', act('light.busy', 'toggle')));

  await t.test('entries come and go on one connection', async () => {
    await change(homeOf([entry('light.busy', 'light', { name: 'Busy' }), entry('light.shy', 'light'), entry('light.absent', 'light'), entry('switch.heater', 'switch', { approval: true })]));
    await shows('light.shy', 'online', true);
    assertHas(await status('Busy'), { device_id: 'light.busy' });
    assertHas(await status('light.absent'), { online: false });
    assertHas(await hub.call('control_device', act('switch.heater', 'on')), { code: 'approval_required' });
    await change(homeOf([]));
    for (const id of ['light.shy', 'light.absent']) await shows(id, 'code', 'unknown_device');
    await hub.control('switch.heater', 'on');
    await change(homeOf([], { entities: 'all' }));
    await shows('light.shy', 'online', true);
    assert.equal(connections(), 1);
  });

  await t.test('another token makes another connection, and no command is lost', async () => {
    await change(homeOf([], { token: homeAssistant.viewerToken, entities: 'all' }));
    await until(() => connections() === 2);
    const results = await finish();
    t.diagnostic(`${results.length} commands`);
    assert.deepEqual(results.filter(({ outcome }) => outcome !== 'confirmed'), []);
    assert.equal(homeAssistant.calls('light.busy').length, results.length);
  });

  await t.test('without it, its devices and its trouble go', async () => {
    await change(homeOf([], { token: 'wrong' }));
    await until(async () => (await hub.must('get_all_devices')).trouble);
    await change({ boards: [{ id: 'ha', devices: [{ id: 'fan', kind: 'fan' }] }] });
    assertHas(await hub.must('get_all_devices'), { total: 1, trouble: undefined });
    assert.deepEqual(mistakesOf(hub), []);
  });
});
