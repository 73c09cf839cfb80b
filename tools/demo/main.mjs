// The story that scripts/demo tells. It fails if any call ends otherwise than it says.
import { heading, untilTimerHasRun, withHub } from './session.mjs';

/** @import { Result } from './session.mjs' */

/** @type {(outcome: string) => (result: Result) => boolean} */
const ends = (outcome) => (result) => result.outcome === outcome;

console.log(`An MCP client, a hub board and two node boards, "living" and "bedroom", 20 ms apart.
Each board runs the real MCPBridge.ets and the real native library. The OpenHarmony store
between them is a mock, and the devices are virtual.`);

await withHub({ network: 'healthy.json5' }, async (call, client) => {
  const { tools } = await client.listTools();
  heading(`Connected to ${client.getServerVersion()?.name}`);
  console.log(`Its tools: ${tools.map((tool) => tool.name).join(', ')}`);

  heading('1. List the devices that the boards have announced');
  await call('get_all_devices', {}, (result) => result.total === 4);

  heading('2. Switch a light on: success means that its board confirmed this very command');
  await call('control_device', { device_id: 'light_bedroom', action: 'on', value: 60 }, ends('confirmed'));

  heading('3. Set the air conditioner, by its name');
  await call('control_device', { device_id: '客厅空调', action: 'set_temperature', value: 26 }, ends('confirmed'));

  heading('4. Ask for too much: refused at the hub, and nothing travels');
  await call('control_device', { device_id: 'ac_living', action: 'set_temperature', value: 45 }, ends('refused'));

  heading('5. Run a scene: four commands to two boards, in one round trip');
  await call('activate_scene', { scene_name: 'sleep' }, (result) => result.success_count === 4);

  heading('6. Set a timer: the hub waits, so that the model need not');
  await call('save_routine', { after_seconds: 1, actions: [{ device_id: '卧室灯', action: 'on', value: 30 }] }, (result) => result.success);
  await untilTimerHasRun(client);
  await call('get_routines', {}, (result) => result.routines[0].last_run.result === 'ran');

  heading('7. Ask what happened to that light, and who did it');
  await call('get_history', { device_id: '卧室灯' }, (result) => result.entries[0].state.brightness === 30 && /^routine:/.test(result.entries[0].by));

  heading('8. Undo the scene: the light that the timer has changed since is left alone');
  await call('undo', {}, (result) => result.details.some((/** @type {Result} */ step) => step.code === 'superseded') && result.success_count > 0);
});

await withHub({ network: 'unreachable.json5', flags: ['--timeout-ms', '300'] }, async (call) => {
  heading('9. A board has left the network: the command is not sent');
  await call('control_device', { device_id: 'light_living', action: 'off' }, ends('offline'));

  heading('10. A board is listed but silent: the hub tries for 300 ms, then says that it does not know');
  await call('control_device', { device_id: 'light_bedroom', action: 'on' }, ends('unknown'));
});

console.log('\nTo use the same hub from your own MCP client, give it the command scripts/hub.\nTo watch it in a browser, run scripts/demo --serve.');
