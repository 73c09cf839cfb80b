// `init` and `doctor` in front of Home Assistant.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { scratch, scratchFile } from '../support/hubs.mjs';
import { launch } from '../support/model.mjs';
import { startHomeAssistant } from './peer.mjs';
import { entity } from './registries.mjs';

test('init leads from a token to a lamp, and doctor tells of a token that no longer works', async (t) => {
  const homeAssistant = await startHomeAssistant(t, { entities: [entity('light.desk')] });
  await homeAssistant.expose(['light.desk']);
  const env = { HARMONY_MCP_HOME: `${scratch()}/home.json5` };
  const init = (token) => launch(t, ['init', '--home-assistant', homeAssistant.url, '--token-file', scratchFile('token', `${token}\n`)], env);

  assert.match((await init('swordfish')).stderr, /rejects the token.*long-lived/);
  assert.ok(!fs.existsSync(env.HARMONY_MCP_HOME));
  const { code, stdout, stderr } = await init(homeAssistant.token);
  assert.deepEqual([code, (stdout + stderr).includes(homeAssistant.token)], [0, false], stderr);
  assert.match(stdout, /call control_device .*light\.desk/);
  assert.match((await launch(t, ['doctor'], env)).stdout, /^ok +Board "ha": online[^]*No faults/m);
  assert.equal((await homeAssistant.state('light.desk')).state, 'off');
  assert.equal((await launch(t, ['call', 'control_device', '{"device_id": "light.desk", "action": "on"}'], env)).code, 0);
  assert.equal((await homeAssistant.state('light.desk')).state, 'on');

  fs.writeFileSync(env.HARMONY_MCP_HOME, fs.readFileSync(env.HARMONY_MCP_HOME, 'utf8').replace(homeAssistant.token, 'swordfish'));
  const doctor = await launch(t, ['doctor'], env);
  assert.deepEqual([doctor.code, /FAULT.*rejects the token[^]*long-lived/.test(doctor.stdout)], [1, true], doctor.stdout);
});
