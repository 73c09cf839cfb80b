// A network namespace for each host, joined by harmony-wire. The broker has the namespace of this process.
// The namespaces have no names, so each goes when its last process does, and leaves nothing behind.
import { execFileSync } from 'node:child_process';
import { Program, until } from './program.mjs';

/** @typedef {{ delay_ms?: number, jitter_ms?: number, loss_out?: number, loss_in?: number }} Link */

const BROKER_NUMBER = 1;

/** @param {number} number */
const addressOf = (number) => `10.77.0.${number}`;

export const BROKER_ADDRESS = addressOf(BROKER_NUMBER);

/** @param {string[]} command */
const run = ([program, ...args]) => execFileSync(program, args, { env: { PATH: `${process.env.PATH}:/usr/sbin` } });

export class Wire {
  packets = { carried: 0, dropped: 0 };
  #program;
  #hosts;
  /**
   * For each host, a process that keeps its namespace while its programs are killed.
   * @type {Map<string, Program>}
   */
  #keepers = new Map();
  /** @type {Link} */
  #usual = {};
  #unapplied = 1;

  /**
   * @param {string} command  the path of harmony-wire
   * @param {string[]} hosts  all but the broker
   * @param {number} seed
   */
  constructor(command, hosts, seed) {
    this.#hosts = hosts;
    this.#program = new Program([command, `${hosts.length + 1}`, `${seed}`]);
    this.#program.lines.on('line', (line) => {
      this.packets = JSON.parse(line);
      this.#unapplied--;
    });
  }

  async open() {
    await this.#untilApplied();
    this.#raise(BROKER_NUMBER, []);
    for (const host of this.#hosts) {
      const keeper = new Program(['unshare', '--net', 'cat']);
      // The echo shows that it is in its namespace.
      keeper.write('');
      await keeper.nextLine();
      this.#keepers.set(host, keeper);
      run(['ip', 'link', 'set', `wire${this.#numberOf(host)}`, 'netns', `${keeper.pid}`]);
      this.#raise(this.#numberOf(host), this.placed(host, []));
    }
  }

  async close() {
    for (const program of [this.#program, ...this.#keepers.values()]) await program.end();
  }

  /**
   * @param {string} host
   * @param {string[]} command
   */
  placed(host, command) {
    return ['nsenter', '--net', '--target', `${this.#keepers.get(host)?.pid}`, ...command];
  }

  /**
   * Sets what lies between each host and the broker while it has no fault.
   * @param {Link} link
   */
  async setUsual(link) {
    this.#usual = link;
    for (const host of this.#hosts) this.impair(host, {});
    await this.#untilApplied();
  }

  /**
   * @param {string} host
   * @param {Link | undefined} difference  from the usual
   */
  impair(host, difference) {
    this.#unapplied++;
    this.#program.write(JSON.stringify({ host: this.#numberOf(host), link: { ...this.#usual, ...difference } }));
  }

  #untilApplied() {
    return until('the wire', () => this.#unapplied === 0);
  }

  /** @param {string} host */
  #numberOf(host) {
    return BROKER_NUMBER + 1 + this.#hosts.indexOf(host);
  }

  /**
   * @param {number} number
   * @param {string[]} prefix  enters its namespace
   */
  #raise(number, prefix) {
    run([...prefix, 'ip', 'address', 'add', `${addressOf(number)}/24`, 'dev', `wire${number}`]);
    run([...prefix, 'ip', 'link', 'set', `wire${number}`, 'up']);
  }
}
