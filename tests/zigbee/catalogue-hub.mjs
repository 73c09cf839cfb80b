// A hub behind a real broker that holds a list of devices. Nothing answers but an echo of each `/set`.
import mqtt from 'mqtt';
import { HUBS, scratchFile, startHub, until } from '../support/hubs.mjs';
import { startBroker } from '../support/zigbee.mjs';

export async function importList(t, list, { devices = [], groups = [], scenes } = {}) {
  const broker = await startBroker(t);
  const client = await mqtt.connectAsync(broker.url, { reconnectPeriod: 0 });
  client.on('error', () => {});
  t.after(() => client.endAsync(true));
  const publish = (topic, payload, retain = false) => client.publishAsync(`zigbee2mqtt/${topic}`, JSON.stringify(payload), { retain, qos: 1 });
  const sets = [];
  client.on('message', (topic, text) => {
    const name = topic.split('/')[1];
    const payload = JSON.parse(text);
    sets.push({ name, payload });
    publish(name, payload).catch(() => {});
  });
  await client.subscribeAsync('zigbee2mqtt/+/set');
  await publish('bridge/state', { state: 'online' }, true);
  await publish('bridge/groups', groups, true);
  await publish('bridge/devices', list, true);

  const home = scratchFile('home.json5', { boards: [{ id: 'flat', zigbee2mqtt: { broker: broker.url }, devices }], scenes });
  const hub = startHub(t, HUBS['harmony-mcp serve'], ['--home', home, '--timeout-ms', '2000']);
  await hub.initialize();
  const status = (id) => hub.call('query_device_status', { device_id: id });
  await until(async () => (await hub.call('get_all_devices')).devices.some((device) => device.online), 'the import');

  async function listing() {
    const all = [];
    let cursor;
    do {
      const page = await hub.call('get_all_devices', { cursor });
      all.push(...page.devices);
      cursor = page.next_cursor;
    } while (cursor);
    return all;
  }
  /** The payload that a call makes the hub send. Its outcome is for other tests. */
  async function sentBy(id, action, more) {
    const count = sets.length;
    const sent = () => sets.slice(count).find(({ name }) => name === id.split('/')[0])?.payload;
    let result;
    hub.call('control_device', { device_id: id, action, ...more }).then((it) => (result = it), () => {});
    return until(() => sent() ?? result);
  }
  async function shows(id, fields) {
    const fits = (shown) => Object.entries(fields).every(([field, value]) => shown[field] === value);
    let shown;
    await until(async () => fits((shown = await status(id)))).catch(() => Promise.reject(new Error(JSON.stringify({ wanted: fields, shown }))));
    return shown;
  }
  return Object.assign(hub, { home, publish, sets, status, listing, sentBy, shows });
}
