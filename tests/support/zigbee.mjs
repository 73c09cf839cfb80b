// A real mosquitto on loopback, and a publisher of zigbee2mqtt's topics for what the real one would
// never send. The real one runs in tests/zigbee.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import mqtt from 'mqtt';
import { scratchFile, until } from './hubs.mjs';

export async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** `port` takes anyone. `settings` may add a guarded listener. */
export async function startBroker(t, settings = '') {
  const port = await freePort();
  const file = scratchFile('mosquitto.conf', `user root\nper_listener_settings true\nlistener ${port} 127.0.0.1\nallow_anonymous true\n${settings}`);
  const program = fs.existsSync('/usr/sbin/mosquitto') ? '/usr/sbin/mosquitto' : 'mosquitto';
  let child;
  async function start() {
    let log = '';
    child = spawn(program, ['-c', file]);
    child.stderr.on('data', (text) => (log += text));
    await until(() => log.includes(' running'), 'mosquitto');
  }
  const stop = () => child.kill('SIGKILL') && once(child, 'close');
  await start();
  t.after(stop);
  return { url: `mqtt://127.0.0.1:${port}`, start, stop };
}

const LIGHT = {
  type: 'light',
  features: [
    { type: 'binary', name: 'state', property: 'state', access: 7, value_on: 'ON', value_off: 'OFF' },
    { type: 'numeric', name: 'brightness', property: 'brightness', access: 7, value_min: 0, value_max: 254 },
  ],
};

export const listOfLamps = (...names) => names.map((name) => ({ friendly_name: name, supported: true, definition: { exposes: [LIGHT] } }));

/** One lamp, `desk_lamp`, that echoes what it is sent. Set `obeys` to false and it only takes note. */
export async function startEcho(t, broker, { lists = true } = {}) {
  const client = await mqtt.connectAsync(broker.url, { reconnectPeriod: 0, protocolVersion: 5 });
  client.on('error', () => {});
  t.after(() => client.endAsync(true));
  const state = { state: 'OFF', brightness: 127 };
  function publish(topic, payload, retain = false, qos = 1) {
    return client.publishAsync(`zigbee2mqtt/${topic}`, typeof payload === 'string' ? payload : JSON.stringify(payload), { retain, qos });
  }
  const echo = { obeys: true, sets: [], publish };
  client.on('message', (topic, payload, { retain, qos }) => {
    const isSet = topic.endsWith('/set');
    if (isSet) echo.sets.push({ payload: JSON.parse(payload), retain, qos });
    if (!echo.obeys) return;
    if (isSet) Object.assign(state, JSON.parse(payload));
    publish('desk_lamp', state).catch(() => {});
  });
  // With these options the broker passes on the sender's own retain flag and quality of service.
  await client.subscribeAsync(['zigbee2mqtt/desk_lamp/set', 'zigbee2mqtt/desk_lamp/get'], { qos: 2, rap: true });
  await publish('bridge/state', { state: 'online' }, true);
  if (lists) await publish('bridge/devices', listOfLamps('desk_lamp'), true);
  return echo;
}
