// The hub's process as its caller meets it, and the log of all that the caller asked and heard.
import { Program } from './program.mjs';

/** @typedef {{ outcome: string }} Result */

export class Hub {
  /**
   * In the form that `harmony-proof judge` reads.
   * @type {string[]}
   */
  log = [];
  commands = 0;
  isListening = false;
  /** @type {Program | undefined} */
  program;
  #command;
  #starts = 0;
  /** @type {Map<number, (result?: Result) => void>} */
  #waiting = new Map();

  /** @param {string[]} command */
  constructor(command) {
    this.#command = command;
  }

  async start() {
    const program = new Program(this.#command);
    this.program = program;
    this.#starts++;
    const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } };
    this.#send({ id: 'start', method: 'initialize', params });
    await program.nextLine();
    this.#send({ method: 'notifications/initialized' });
    program.lines.on('line', (line) => this.#hear(line));
    this.isListening = true;
  }

  /**
   * Sets a dial to a value that no other command has, so that a trace names the command by itself.
   * @param {string} deviceId
   * @returns {Promise<Result | undefined>}  nothing if the hub is killed first
   */
  command(deviceId) {
    const serial = this.commands++;
    this.#note({ event: 'asked', serial, hub: this.#starts, device_id: deviceId });
    const params = { name: 'control_device', arguments: { device_id: deviceId, action: 'set_temperature', value: serial } };
    this.#send({ id: serial, method: 'tools/call', params });
    return new Promise((resolve) => this.#waiting.set(serial, resolve));
  }

  get unanswered() {
    return this.#waiting.size;
  }

  /** @param {'SIGSTOP' | 'SIGCONT'} signal */
  signal(signal) {
    this.#note({ event: signal === 'SIGSTOP' ? 'hub_stopped' : 'hub_continued', hub: this.#starts });
    this.program?.signal(signal);
  }

  async kill() {
    this.isListening = false;
    this.#note({ event: 'hub_killed', hub: this.#starts });
    await this.program?.end();
    for (const resolve of this.#waiting.values()) resolve();
    this.#waiting.clear();
  }

  /** @param {string} line */
  #hear(line) {
    // A kill can cut the last line short.
    if (!this.isListening && !isJson(line)) return;
    const { id: serial, method, result: answer } = JSON.parse(line);
    if (method) return;
    if (!answer) throw new Error(`the hub answered ${line}`);
    const result = JSON.parse(answer.content[0].text);
    this.#note({ event: 'told', serial, result });
    this.#waiting.get(serial)?.(result);
    this.#waiting.delete(serial);
  }

  /** @param {object} message */
  #send(message) {
    this.program?.write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  }

  /** @param {object} entry */
  #note(entry) {
    this.log.push(JSON.stringify({ uptime_us: Number(process.hrtime.bigint() / 1000n), ...entry }));
  }
}

/** @param {string} text */
function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
