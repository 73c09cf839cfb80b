// A real mosquitto, and what it holds.
import fs from 'node:fs';
import path from 'node:path';
import mqtt from 'mqtt';
import { Program, until } from './program.mjs';

const GAUGES = {
  'Stored messages, those included': '$SYS/broker/store/messages/count',
  'Bytes of those': '$SYS/broker/store/messages/bytes',
  'Sessions kept for absent clients': '$SYS/broker/clients/disconnected',
};
const MARKER = 'census';

export class Broker {
  /** Its `set_tcp_nodelay`, from the next start. */
  hasNoDelay = true;
  /** @type {Program | undefined} */
  program;
  #folder;

  /**
   * @param {string} folder
   * @param {string} host
   * @param {number} port
   */
  constructor(folder, host, port) {
    this.#folder = folder;
    this.host = host;
    this.port = port;
    this.url = `mqtt://${host}:${port}`;
  }

  async start() {
    const file = path.join(this.#folder, 'mosquitto.conf');
    const settings = [
      'user root',
      `listener ${this.port} ${this.host}`,
      'allow_anonymous true',
      `set_tcp_nodelay ${this.hasNoDelay}`,
      'connection_messages false',
      'sys_interval 1',
      // Whatever a client left with it would then come back after a restart.
      'persistence true',
      `persistence_location ${this.#folder}/`,
      'autosave_interval 5',
    ];
    fs.writeFileSync(file, `${settings.join('\n')}\n`);
    const program = new Program(['mosquitto', '-c', file]);
    this.program = program;
    await until('mosquitto', () => program.log.includes(' running'));
  }

  /** @returns {Promise<Record<string, number>>} */
  async census() {
    const client = await mqtt.connectAsync(this.url, { reconnectPeriod: 0 });
    /** @type {Map<string, string>} */
    const latest = new Map();
    let retained = 0;
    client.on('message', (topic, payload, { retain }) => {
      latest.set(topic, payload.toString());
      if (retain && !topic.startsWith('$SYS')) retained++;
    });
    try {
      await client.subscribeAsync(['#', '$SYS/#']);
      // The marker follows all that is retained, and two new uptimes enclose one whole reading of the gauges.
      await client.publishAsync(MARKER, '');
      await until('the marker', () => latest.has(MARKER));
      for (let tick = 0; tick < 2; tick++) {
        latest.delete('$SYS/broker/uptime');
        await until("the broker's gauges", () => latest.has('$SYS/broker/uptime'));
      }
    } finally {
      await client.endAsync();
    }
    const gauges = [...latest.keys()].filter((topic) => topic.startsWith('$SYS'));
    /** @type {Record<string, number>} */
    const census = { 'Retained messages': retained, 'Its own gauges under `$SYS`': gauges.length };
    for (const [title, topic] of Object.entries(GAUGES)) census[title] = Number(latest.get(topic));
    return census;
  }
}
