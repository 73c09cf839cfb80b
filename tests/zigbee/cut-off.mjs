// A command while the packets to the broker are dropped. It takes its loopback down, so
// scripts/test-zigbee runs it in a network namespace of its own.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { HUBS, scratchFile, startHub, until } from '../support/hubs.mjs';
import { startBroker, startEcho } from '../support/zigbee.mjs';

const setLoopback = (state) => execFileSync('ip', ['link', 'set', 'lo', state]);

test('a command that has not reached the broker by its deadline never does', async (t) => {
  const links = JSON.parse(execFileSync('ip', ['-json', 'link'], { encoding: 'utf8' }));
  assert.ok(links.every(({ flags }) => !flags.includes('UP')), 'this must run in a new network namespace');
  setLoopback('up');
  const broker = await startBroker(t);
  const echo = await startEcho(t, broker);
  const home = scratchFile('home.json5', { boards: [{ id: 'flat', zigbee2mqtt: { broker: broker.url } }] });
  const hub = startHub(t, HUBS['harmony-mcp serve'], ['--home', home, '--timeout-ms', '2000']);
  const status = () => hub.call('query_device_status', { device_id: 'desk_lamp' });
  await hub.initialize();
  await until(async () => (await status()).status === 'off');

  setLoopback('down');
  const result = await hub.call('control_device', { device_id: 'desk_lamp', action: 'on' });
  setLoopback('up');
  // Longer than the kernel's next two attempts at a segment that is this old.
  await sleep(6000);
  assert.deepEqual(echo.sets, []);
  // The hub cannot know that it was the command that was lost, and not the broker's answer.
  assert.deepEqual([result.outcome, result.may_still_run], ['unknown', true]);
  assert.match(result.error, /broker/);

  await until(async () => (await status()).online);
  assert.equal((await hub.call('control_device', { device_id: 'desk_lamp', action: 'on' })).outcome, 'confirmed');
});
