// One home as separate processes: a broker, a hub, and nodes that host dials.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Broker } from './broker.mjs';
import { Hub } from './hub.mjs';
import { Program, until } from './program.mjs';

/**
 * @typedef {object} Setup
 * @property {string} folder  an empty one, for the data folders and the evidence
 * @property {string} command  the path of harmony-mcp
 * @property {string} brokerHost
 * @property {number} brokerPort
 * @property {number} timeoutMs
 * @property {Record<string, string[]>} nodes  each board, with a command that takes the flags of `harmony-mcp node`
 * @property {(host: string, command: string[]) => string[]} [placed]  makes a command run on that host
 */

export const HUB = 'hub';
export const BROKER = 'broker';
const DIALS_PER_BOARD = 4;

/** @param {string} board */
export const dialsOf = (board) => Array.from({ length: DIALS_PER_BOARD }, (_, n) => `${board}_dial${n}`);

/** @param {string} id */
const dial = (id) => ({ id, kind: 'ac', without: ['mode'], ranges: { temperature: { min: 0, max: 1e9, step: 1 } } });

export class Home {
  #setup;
  #placed;
  /** @type {Map<string, string>} */
  #joinCodes = new Map();
  /** @type {Map<string, Program>} */
  #nodes = new Map();

  /** @param {Setup} setup */
  constructor(setup) {
    this.#setup = setup;
    this.#placed = setup.placed ?? ((_host, command) => command);
    this.boards = Object.keys(setup.nodes);
    this.devices = this.boards.flatMap(dialsOf);
    this.broker = new Broker(setup.folder, setup.brokerHost, setup.brokerPort);
    const serve = [setup.command, 'serve', ...this.#flagsOf(HUB), '--timeout-ms', `${setup.timeoutMs}`];
    this.hub = new Hub(this.#placed(HUB, serve));
  }

  async open() {
    const boards = this.boards.map((id) => ({ id, devices: dialsOf(id).map(dial) }));
    fs.writeFileSync(this.#path('home.json5'), JSON.stringify({ link: { broker: this.broker.url }, boards }));
    for (const board of this.boards) {
      const code = execFileSync(this.#setup.command, ['board', 'add', board, '--data-dir', this.#path(HUB)], { encoding: 'utf8', stdio: 'pipe' });
      this.#joinCodes.set(board, code.trim());
    }
    for (const host of [BROKER, ...this.boards, HUB]) await this.start(host);
    await this.untilEveryDeviceConfirms();
  }

  async close() {
    for (const host of [HUB, ...this.boards, BROKER]) await this.kill(host);
  }

  /** @param {string} host */
  async start(host) {
    if (host === BROKER) return this.broker.start();
    if (host === HUB) return this.hub.start();
    const command = [...this.#setup.nodes[host], ...this.#flagsOf(host), '--board', host, '--trace', this.#traceOf(host)];
    const variables = { HARMONY_MCP_JOIN: this.#joinCodes.get(host) ?? '', HARMONY_MCP_TRACE_UPTIME: '1' };
    this.#nodes.set(host, new Program(this.#placed(host, command), variables));
  }

  /** @param {string} host */
  async kill(host) {
    await (host === HUB ? this.hub.kill() : this.#programOf(host)?.end());
  }

  /**
   * @param {string} host
   * @param {'SIGSTOP' | 'SIGCONT'} signal
   */
  signal(host, signal) {
    (host === HUB ? this.hub : this.#programOf(host))?.signal(signal);
  }

  async untilEveryDeviceConfirms() {
    /** @param {string} device */
    const confirms = async (device) => (await this.hub.command(device))?.outcome === 'confirmed';
    await Promise.all(this.devices.map((device) => until(`${device} to confirm a command`, () => confirms(device))));
  }

  untilAllAreAnswered() {
    return until('the last answers', () => this.hub.unanswered === 0);
  }

  /**
   * Gives the caller's log and the boards' traces to the proof's checker.
   * @param {string} proof  the path of harmony-proof
   * @param {number} allowanceMs  for the way between the caller and the hub
   */
  judge(proof, allowanceMs) {
    const calls = this.#path('calls.jsonl');
    fs.writeFileSync(calls, `${this.hub.log.join('\n')}\n`);
    const traces = this.boards.map((board) => this.#traceOf(board));
    const limit = `${this.#setup.timeoutMs + allowanceMs}`;
    const { status, error, stdout, stderr } = spawnSync(proof, ['judge', '--limit-ms', limit, calls, ...traces], { encoding: 'utf8' });
    if (error) throw error;
    return { isSound: status === 0, report: stdout + stderr };
  }

  /** @param {string} host */
  #programOf(host) {
    return host === BROKER ? this.broker.program : this.#nodes.get(host);
  }

  /** @param {string} host */
  #flagsOf(host) {
    return ['--home', this.#path('home.json5'), '--data-dir', this.#path(host)];
  }

  /** @param {string} board */
  #traceOf(board) {
    return this.#path(`${board}.jsonl`);
  }

  /** @param {string} name */
  #path(name) {
    return path.join(this.#setup.folder, name);
  }
}
