// A process that the run may kill, stop and continue, and that never outlives it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 90_000;
const LOG_TAIL = 4000;

/** @type {Set<import('node:child_process').ChildProcess>} */
const running = new Set();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

export class Program {
  /** The end of its stderr. */
  log = '';
  #child;
  #ended;
  #isMeantToEnd = false;

  /**
   * One that ends by itself ends the run, which would otherwise take a crash for one of its own faults.
   * @param {string[]} command
   * @param {Record<string, string>} [variables]
   */
  constructor(command, variables = {}) {
    const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin`, ...variables };
    const child = spawn(command[0], command.slice(1), { env });
    running.add(child);
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text) => (this.log = (this.log + text).slice(-LOG_TAIL)));
    this.lines = readline.createInterface(child.stdout);
    this.#child = child;
    this.#ended = once(child, 'close').then(([code, signal]) => {
      running.delete(child);
      if (!this.#isMeantToEnd) throw new Error(`${command.join(' ')} ended with ${signal ?? code}:\n${this.log}`);
    });
  }

  get pid() {
    return this.#child.pid;
  }

  /** @param {string} line */
  write(line) {
    this.#child.stdin.write(`${line}\n`);
  }

  /** @returns {Promise<string>} */
  async nextLine() {
    const [line] = await once(this.lines, 'line', { signal: AbortSignal.timeout(PATIENCE_MS) });
    return line;
  }

  /** @param {'SIGSTOP' | 'SIGCONT'} signal */
  signal(signal) {
    this.#child.kill(signal);
  }

  /**
   * Returns once all that it wrote has been read.
   * @param {'SIGKILL' | 'SIGTERM'} signal
   */
  end(signal = 'SIGKILL') {
    this.#isMeantToEnd = true;
    this.#child.kill(signal);
    return this.#ended;
  }
}

/**
 * @param {string} what
 * @param {() => unknown} holds
 */
export async function until(what, holds) {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await holds())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(20);
  }
}
