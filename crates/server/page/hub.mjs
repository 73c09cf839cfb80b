// Requests to the hub.

/**
 * @typedef {{ success?: boolean, outcome?: string, code?: string, error?: string, may_still_run?: boolean, evidence?: string,
 *   in_progress?: boolean, state?: object, later?: object, details?: Result[] }} Result
 * @typedef {{ min: number, max: number, step: number }} Range
 * @typedef {{ property: string, label: string, unit: string, options: Array<{ value: unknown, label: string }> }} Field
 * @typedef {Field & { type: 'slider' | 'number' | 'choice' | 'boolean' | 'text' | 'color', action: string, argument: string,
 *   range?: Range, max_length?: number }} Control
 * @typedef {{ kind: string, status?: string, is_active: boolean, controls: Control[],
 *   buttons: Array<Array<{ action: string, label: string }>>, readings: Field[] }} Panel
 * @typedef {{ device_id: string, device_name: string, room: string | null, online: boolean, virtual: boolean,
 *   state: Record<string, unknown>, panel: Panel }} Device
 * @typedef {{ action: string, values: string }} Words
 * @typedef {{ device_name: string, room?: string, caller: string, words: Words }} Question
 * @typedef {object} Update
 * @property {{ name: string, role: string }} caller
 * @property {boolean} has_every_device
 * @property {Device[]} devices
 * @property {Array<{ name: string, alias: string | null, description: string | null }>} scenes
 * @property {Array<{ name: string, online: boolean, devices: number, sealed: boolean | null, conflicts: string[], trouble: string | null }>} boards
 * @property {Array<Result & { time: string, caller: string, tool: string, arguments?: Record<string, unknown>, device_id?: string, outcome: string, duration_ms: number, words: Words }>} commands
 * @property {Record<string, Question>} questions
 * @property {Array<{ time: string, text: string, name?: string }>} notifications
 */

/** A browser holds a request back for as long as its six connections are in use. A click waits no longer than this. */
export const SEND_WITHIN_MS = 3000;
/** The hub sends a keep-alive every 15 s. */
const SILENCE_MS = 35_000;

export class TokenRefused extends Error {}

/**
 * @param {string} path
 * @param {RequestInit & { headers?: Record<string, string> }} [options]
 */
export function request(path, options) {
  const token = sessionStorage.getItem('token');
  const headers = { ...options?.headers, ...(token && { authorization: `Bearer ${encodeURI(token)}` }) };
  // The cache would make a second tab's request wait for the end of the first tab's stream.
  return fetch(path, { ...options, headers, cache: 'no-store' });
}

/**
 * The data of each event of a stream, until it ends, falls silent or is stopped.
 * @param {string} path
 * @param {AbortController} stop
 */
export async function* events(path, stop) {
  const abortWhenSilent = () => setTimeout(() => stop.abort(), SILENCE_MS);
  let timer = abortWhenSilent();
  try {
    const { status, ok, body } = await request(path, { signal: stop.signal });
    if (status === 401 || status === 403) throw new TokenRefused();
    if (!ok || !body) return;
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = '';
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      clearTimeout(timer);
      timer = abortWhenSilent();
      const lines = (rest + read.value).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) if (line.startsWith('data:')) yield line.slice('data:'.length).trim();
    }
  } catch (error) {
    if (error instanceof TokenRefused) throw error;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * The hub sends each different panel once, and a device names its own by number.
 * @type {(data: string) => Update}
 */
export function readUpdate(data) {
  const { panels, ...update } = JSON.parse(data);
  for (const device of update.devices) device.panel = panels[device.panel];
  return update;
}

/**
 * False if the hub was not heard to take the answer.
 * @param {string} id
 * @param {string} answer
 */
export async function answerQuestion(id, answer) {
  const options = { method: 'POST', signal: AbortSignal.timeout(SEND_WITHIN_MS) };
  return request(`page/questions/${id}/${answer}`, options).then((response) => response.ok, () => false);
}
