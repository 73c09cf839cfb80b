// A server under measurement, driven over stdio with as little overhead as a client can have.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import readline from 'node:readline';

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'harmony-bench-'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true }));
let files = 0;

export const COMMAND = process.env.HARMONY_MCP_COMMAND ?? 'harmony-mcp';

/** @type {Record<string, string[]>} */
export const HUBS = {
  '`harmony-mcp serve`': [COMMAND, 'serve'],
  'ArkTS and N-API': [process.execPath, 'tests/host/hub.mjs'],
};

export const scratchPath = () => path.join(scratch, `${files++}`);

/** @param {unknown} content */
export function scratchFile(content) {
  const file = scratchPath();
  fs.writeFileSync(file, JSON.stringify(content));
  return file;
}

/**
 * @param {number | undefined} pid
 * @param {string} field  of /proc/PID/status
 */
export const statusOf = (pid, field) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);

/**
 * In MiB.
 * @param {number | undefined} pid
 * @param {'VmRSS' | 'VmHWM'} field
 */
export const memoryOf = (pid, field) => statusOf(pid, field) / 1024;

export class Server {
  /** @type {Map<number, (result: any) => void>} */
  #waiting = new Map();
  #lastId = 0;
  #unsent = '';
  #onNotification = () => {};
  startMs = 0;

  /** @param {string[]} command */
  constructor([program, ...args]) {
    this.child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
    this.child.on('exit', (code) => {
      if (this.#waiting.size > 0) throw new Error(`${program} exited with ${code} in the middle of a call`);
    });
    readline.createInterface(this.child.stdout).on('line', (line) => {
      const { id, result, error } = JSON.parse(line);
      if (error) throw new Error(error.message);
      if (id === undefined) return this.#onNotification();
      const resolve = this.#waiting.get(id);
      this.#waiting.delete(id);
      resolve?.(result);
    });
  }

  /**
   * Starts it and shakes hands.
   * @param {string[]} command
   */
  static async start(command) {
    const began = performance.now();
    const server = new Server(command);
    await server.request('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } });
    server.startMs = performance.now() - began;
    server.child.stdin.write('{"jsonrpc":"2.0","method":"notifications/initialized"}\n');
    return server;
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  request(method, params) {
    const id = ++this.#lastId;
    // Requests made in one turn leave in one write.
    if (this.#unsent === '') queueMicrotask(() => void (this.child.stdin.write(this.#unsent), (this.#unsent = '')));
    this.#unsent += `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  /**
   * Throws unless the call ends as expected, so that a fast failure is never measured.
   * @param {string} name
   * @param {object} args
   */
  async call(name, args, shouldFail = false) {
    const result = await this.request('tools/call', { name, arguments: args });
    if (Boolean(result.isError) !== shouldFail) throw new Error(`${name}: ${result.content[0].text}`);
  }

  /** @returns {Promise<void>} */
  nextNotification() {
    return new Promise((resolve) => (this.#onNotification = resolve));
  }

  async stop() {
    this.child.stdin.end();
    await once(this.child, 'close');
  }
}
