// The two hubs as a client meets them: a process that speaks MCP on stdio.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import readline from 'node:readline';
import { fileURLToPath } from 'node:url';
import { readLines, scratchFile } from './scratch.mjs';

export { readLines, scratch, scratchFile } from './scratch.mjs';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const BUILT = path.resolve(ROOT, process.env.CARGO_TARGET_DIR || 'target', 'debug');
process.env.HARMONY_MCP_NATIVE ??= path.join(BUILT, 'libharmony_mcp.so');

export const COMMAND = process.env.HARMONY_MCP_COMMAND ?? path.join(BUILT, 'harmony-mcp');
export const HOUSEHOLD = path.join(ROOT, 'tests/cases/household.json5');
export const EVERY_KIND = path.join(ROOT, 'tests/cases/every-kind.json5');
export const HUBS = { 'harmony-mcp serve': [COMMAND, 'serve'], 'scripts/hub': [path.join(ROOT, 'scripts/hub')] };

export async function until(condition, what = String(condition)) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; ) {
    const result = await condition();
    if (result) return result;
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** A process that speaks MCP on stdio, and is killed when the test ends. */
export class Talker {
  stderr = '';
  /** Every line of its stdout. */
  lines = [];
  #waiting = new Map();
  #lastId = 1000;

  constructor(t, [command, ...args], options = {}) {
    this.child = spawn(command, args, options);
    this.exited = once(this.child, 'close').then(([code]) => code);
    this.child.stdin.on('error', () => {});
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    readline.createInterface(this.child.stdout).on('line', (line) => {
      this.lines.push(line);
      const message = JSON.parse(line);
      if (!message.method) this.#waiting.get(message.id)?.(message);
    });
    t.after(() => {
      this.child.kill('SIGKILL');
      return this.exited;
    });
  }

  write(text) {
    this.child.stdin.write(text);
  }

  request(method, params) {
    const id = this.#lastId++;
    this.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    const died = this.exited.then((code) => Promise.reject(new Error(`exit ${code}: ${this.stderr}`)));
    return Promise.race([new Promise((resolve) => this.#waiting.set(id, resolve)), died]);
  }

  initialize(protocolVersion = '2025-11-25') {
    return this.request('initialize', { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } });
  }

  async call(name, args) {
    return JSON.parse((await this.request('tools/call', { name, arguments: args })).result.content[0].text);
  }

  end() {
    this.child.stdin.end();
    return this.exited;
  }
}

export function startHub(t, command, flags = [], options = {}) {
  const trace = scratchFile('trace.jsonl', '');
  return Object.assign(new Talker(t, [...command, '--trace', trace, ...flags], options), { ran: () => readLines(trace) });
}

/** The part of `actual` that `expected` speaks of. */
export function partOf(actual, expected) {
  if (typeof expected !== 'object' || expected === null || Array.isArray(expected)) return actual;
  return Object.fromEntries(Object.keys(expected).map((key) => [key, partOf(actual?.[key], expected[key])]));
}
