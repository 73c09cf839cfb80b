// The real zigbee2mqtt on a real mosquitto, with only its radio replaced, and a hub in front of it.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import mqtt from 'mqtt';
import { scratch, until } from '../support/hubs.mjs';
import { connectToHome } from '../support/official-client.mjs';
import { startBroker } from '../support/zigbee.mjs';
import { deviceRecord } from './catalogue.mjs';

const PROGRAM = fileURLToPath(import.meta.resolve('zigbee2mqtt/index.js'));
const COORDINATOR = {
  id: 1,
  type: 'Coordinator',
  ieeeAddr: '0x00124b0000000000',
  nwkAddr: 0,
  epList: [1],
  endpoints: { 1: { profId: 260, epId: 1, devId: 5, inClusterList: [], outClusterList: [], clusters: {} } },
  interviewState: 'SUCCESSFUL',
};

export const SETTINGS = {
  'default settings': {},
  'optimistic: false': { device_options: { optimistic: false } },
  'strict settings': { device_options: { optimistic: false }, advanced: { cache_state: false } },
};

/** `devices` has, for each friendly name, its `model` and optionally `isSleepy`, more `clusters` and `options`. */
export async function startNetwork(t, devices, settings = {}) {
  const broker = await startBroker(t);
  const folder = scratch();
  const records = new Map(Object.entries(devices).map(([name, device], index) => [name, deviceRecord(device.model, index, device)]));
  const configuration = {
    version: 5,
    mqtt: { server: broker.url },
    serial: { port: '/dev/null', adapter: 'zstack' },
    frontend: { enabled: false },
    ota: { disable_automatic_update_check: true },
    devices: Object.fromEntries([...records].map(([name, { ieeeAddr }]) => [ieeeAddr, { friendly_name: name, ...devices[name].options }])),
    ...settings,
    advanced: { log_output: ['console'], ...settings.advanced },
  };
  // JSON is YAML.
  fs.writeFileSync(`${folder}/configuration.yaml`, JSON.stringify(configuration));
  fs.writeFileSync(`${folder}/database.db`, [COORDINATOR, ...records.values()].map((record) => JSON.stringify(record)).join('\n'));
  fs.writeFileSync(`${folder}/radio.json`, JSON.stringify([...records.values()]));

  let child;
  let exited;
  let lastOrder = 0;
  const answers = new Map();
  async function start() {
    let log = '';
    // It would take our repository for its own, and try to rebuild itself.
    const env = { ...process.env, GIT_DIR: folder, ZIGBEE2MQTT_DATA: folder, Z2M_ONBOARD_NO_SERVER: '1' };
    child = fork(PROGRAM, { env, silent: true, execArgv: ['--import', import.meta.resolve('./radio.mjs')] });
    exited = once(child, 'close');
    let hasStarted = false;
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        if (!hasStarted) log += text;
      });
    }
    child.on('message', ({ id, result }) => answers.get(id)(result));
    const program = child;
    await until(() => {
      if (program.exitCode !== null) throw new Error(`zigbee2mqtt did not start: ${log.slice(-3000)}`);
      return log.includes('Zigbee2MQTT started!');
    }, 'zigbee2mqtt');
    hasStarted = true;
  }
  function stop(signal = 'SIGTERM') {
    child.kill(signal);
    return exited;
  }
  function order(name, kind, ...args) {
    const id = ++lastOrder;
    child.send({ id, order: kind, ieeeAddr: records.get(name).ieeeAddr, args });
    return new Promise((resolve) => answers.set(id, resolve));
  }
  t.after(() => stop('SIGKILL'));
  await start();

  const client = await mqtt.connectAsync(broker.url, { reconnectPeriod: 0 });
  client.on('error', () => {});
  t.after(() => client.endAsync(true));
  return {
    broker,
    client,
    start,
    stop,
    /** What zigbee2mqtt saved of its cache when it stopped. */
    savedCache: () => fs.readFileSync(`${folder}/state.json`, 'utf8'),
    addressOf: (name) => records.get(name).ieeeAddr,
    /** The radio's side of one device. See radio.mjs. */
    device: (name) => ({
      look: () => order(name, 'look'),
      attribute: async (cluster, attribute, endpoint = 1) => (await order(name, 'look')).attributes[endpoint][cluster][attribute],
      behave: (conduct) => order(name, 'behave', conduct),
      tamper: (...args) => order(name, 'tamper', ...args),
      report: (...args) => order(name, 'report', ...args),
      press: (...args) => order(name, 'press', ...args),
      reportDataPoints: (values) => order(name, 'reportDataPoints', values),
    }),
  };
}

/** A hub that imports the network, driven by the official MCP client. */
export function connectHub(t, network, { hub, devices = [], baseTopic, timeoutMs } = {}) {
  const board = { id: 'flat', zigbee2mqtt: { broker: network.broker.url, base_topic: baseTopic }, devices };
  return connectToHome(t, { boards: [board] }, { hub, timeoutMs });
}

/** Waits until the radio has nothing under way for a device, and has had no new frame for a moment. */
export async function untilQuiet(device) {
  let frames = -1;
  await until(async () => {
    await new Promise((resolve) => setTimeout(resolve, 200));
    const seen = await device.look();
    const isQuiet = seen.underWay === 0 && seen.frames.length === frames;
    frames = seen.frames.length;
    return isQuiet;
  }, 'the radio to be quiet');
}

export const entry = (id, kind, more, topic) => ({ id, kind, ...more, driver: { type: 'zigbee2mqtt', topic } });
