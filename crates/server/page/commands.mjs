// The page's commands: in the order they were made, and soon or never.
//
// They go over HTTP+SSE. There the hub acknowledges a call as soon as it has taken it, so the next can follow
// without waiting for a person, and all the answers share one of the browser's six connections.
import { SEND_WITHIN_MS, events, request } from './hub.mjs';
import { language, ownOutcome, say } from './text.mjs';

/** @import { Result, Told } from './hub.mjs' */

const META = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': {}, 'harmony-mcp/language': language };
/** A run of arrow keys becomes one command. */
const SETTLE_MS = 300;
/** @type {Result} */
const NOT_SENT = { told: ownOutcome('refused', say('not_sent_hint')) };
/** @type {Result} */
const LOST = { told: ownOutcome('unknown', say('may_still_run_hint')) };

/** One stream of answers, open while a call is. */
class Channel {
  /** @type {Map<number, (result: Result) => void>} */
  #waiting = new Map();
  #stop = new AbortController();
  #lastId = 0;
  /** @type {Promise<string | undefined>} */
  #endpoint = new Promise((resolve) => this.#read(resolve));

  get isClosed() {
    return this.#stop.signal.aborted;
  }

  /** @param {(endpoint?: string) => void} opened */
  async #read(opened) {
    try {
      for await (const data of events('sse', this.#stop)) {
        if (data.startsWith('{')) this.#receive(JSON.parse(data));
        else opened(data);
      }
    } catch {
      // The calls are told below, and the home's own stream finds out about a refused token.
    }
    this.#stop.abort();
    opened();
    for (const id of this.#waiting.keys()) this.#settle(id, LOST);
  }

  /** @param {{ id: number, result?: { structuredContent?: object, _meta?: Record<string, Told> }, error?: object }} message */
  #receive({ id, result, error }) {
    const told = result?._meta?.['harmony-mcp/told'];
    if (result) this.#settle(id, told ? { ...result.structuredContent, told } : LOST);
    if (error) this.#settle(id, { told: ownOutcome('refused') });
  }

  /** @type {(id: number, result: Result) => void} */
  #settle(id, result) {
    this.#waiting.get(id)?.(result);
    this.#waiting.delete(id);
    if (this.#waiting.size === 0) this.#stop.abort();
  }

  /**
   * Resolves once the hub has taken the call, or it has been given up.
   * @param {{ name: string, arguments: object }} call
   * @param {number} deadline
   * @param {(result: Result) => void} answer
   */
  async handOver(call, deadline, answer) {
    const id = ++this.#lastId;
    const tooLate = AbortSignal.timeout(Math.max(0, deadline - Date.now()));
    // Until it is sent, a stream that ends has lost nothing.
    this.#waiting.set(id, () => answer(NOT_SENT));
    const endpoint = await Promise.race([this.#endpoint, new Promise((resolve) => (tooLate.onabort = () => resolve(undefined)))]);
    if (!endpoint || this.isClosed || Date.now() >= deadline) return this.#settle(id, NOT_SENT);
    this.#waiting.set(id, answer);
    const body = JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: { ...call, _meta: META } });
    try {
      const { status } = await request(endpoint, { method: 'POST', headers: { 'content-type': 'application/json' }, body, signal: tooLate });
      // A proxy gives a 5xx whether or not it passed the call on.
      if (status >= 400) this.#settle(id, status < 500 ? NOT_SENT : LOST);
    } catch {
      this.#settle(id, LOST);
    }
  }
}

/** @type {Channel | undefined} */
let channel;
/** Resolves when every command so far has been handed over. */
let handedOver = Promise.resolve();
/**
 * The unanswered calls that nothing later has touched, by device. Any other call, which may touch any device, is under null.
 * @type {Map<string | null, { text: string, result: Promise<Result> }>}
 */
const latest = new Map();
/** @type {{ owner: object, send: () => void, timer: number } | undefined} */
let settling;

/** Sends the command that waits for its control to settle, so that it cannot follow a later one. */
function sendSettling() {
  const waiting = settling;
  settling = undefined;
  clearTimeout(waiting?.timer);
  waiting?.send();
}

/**
 * Calls `send` in a moment, unless the same owner changes its mind first.
 * @type {(owner: object, send: () => void) => void}
 */
export function afterSettling(owner, send) {
  if (settling?.owner === owner) clearTimeout(settling.timer);
  else sendSettling();
  settling = { owner, send, timer: setTimeout(sendSettling, SETTLE_MS) };
}

/**
 * @param {string | null} deviceId
 * @param {{ name: string, arguments: object }} call
 * @param {number} madeAt  by the wall clock, which goes on while a phone sleeps
 */
function command(deviceId, call, madeAt) {
  sendSettling();
  const text = JSON.stringify(call);
  const same = latest.get(deviceId);
  // An impatient click is not a second wish.
  if (same?.text === text) return same.result;
  /** @type {Promise<Result>} */
  const result = new Promise((answer) => {
    handedOver = handedOver.then(() => {
      if (!channel || channel.isClosed) channel = new Channel();
      return channel.handOver(call, madeAt + SEND_WITHIN_MS, answer);
    });
  });
  if (deviceId === null) latest.clear();
  latest.delete(null);
  latest.set(deviceId, { text, result });
  result.then(() => {
    if (latest.get(deviceId)?.result === result) latest.delete(deviceId);
  });
  return result;
}

/** @type {(deviceId: string, args: object, madeAt?: number) => Promise<Result>} */
export const controlDevice = (deviceId, args, madeAt = Date.now()) =>
  command(deviceId, { name: 'control_device', arguments: { device_id: deviceId, ...args } }, madeAt);

/** @type {(name: string, args: object) => Promise<Result>} */
export const callTool = (name, args) => command(null, { name, arguments: args }, Date.now());
