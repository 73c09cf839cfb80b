// Requests to the hub.
import { language, say } from './text.mjs';

/**
 * @typedef {{ outcome: string, word: string, sentence: string, at: number, holds_while: Record<string, unknown> | null }} Told
 * @typedef {{ success?: boolean, success_count?: number, state?: object, told: Told }} Result
 * @typedef {{ min: number, max: number, step: number }} Range
 * @typedef {{ property: string, label: string, unit: string, options: Array<{ value: unknown, label: string }> }} Field
 * @typedef {Field & { type: 'slider' | 'number' | 'choice' | 'boolean' | 'text' | 'color', action: string, argument: string,
 *   range?: Range, max_length?: number }} Control
 * @typedef {{ kind: string, status?: string, is_active: boolean, controls: Control[],
 *   buttons: Array<Array<{ action: string, label: string }>>, readings: Field[] }} Panel
 * @typedef {{ device_id: string, device_name: string, room: string | null, online: boolean, virtual: boolean,
 *   state: Record<string, unknown>, panel: Panel, glances: string[], at: number }} Device
 * @typedef {{ action: string, values: string }} Words
 * @typedef {{ device_name: string, room?: string, who: string, words: Words, ends_at: number }} Question
 * @typedef {{ may_control: boolean, may_edit: boolean, may_manage_tokens: boolean, has_sentences: boolean, has_time: boolean, why_empty: string,
 *   glances: Array<{ name: string, label: string }>, places: Array<{ name: string, is_zone: boolean, rooms: string[] }> }} Outline
 * @typedef {object} Update
 * @property {{ name: string, role: string }} caller
 * @property {Outline} [outline]  comes with every device
 * @property {string} notice
 * @property {Device[]} devices
 * @property {Array<{ name: string, label: string, description: string | null }>} scenes
 * @property {Array<{ name: string, online: boolean, facts: string, reason: string, conflicts: string[], trouble: string | null }>} boards
 * @property {Record<string, Question>} questions
 * @property {Array<{ time: string, text: string, name?: string }>} notifications
 */

/** A browser holds a request back for as long as its six connections are in use. A click waits no longer than this. */
export const SEND_WITHIN_MS = 3000;
/** The hub sends a keep-alive every 15 s. */
const SILENCE_MS = 35_000;
const VIEW_PATIENCE_MS = 20_000;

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
  const { panels, at, ...update } = JSON.parse(data);
  for (const device of update.devices) Object.assign(device, { panel: panels[device.panel], glances: device.glances ?? [], at });
  for (const question of Object.values(update.questions)) question.ends_at = Date.now() + question.ms_left;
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

/**
 * It rejects with a sentence for the person.
 * @type {(path: string, body: object) => Promise<any>}
 */
async function post(path, body) {
  const options = { method: 'POST', body: JSON.stringify(body), signal: AbortSignal.timeout(VIEW_PATIENCE_MS) };
  const response = await request(`${path}?language=${language}`, options).catch(() => undefined);
  if (response?.ok) return response.json();
  throw new Error(response?.status === 422 ? (await response.json()).error.message : say('unreachable'));
}

/** @param {object} view */
export const readView = (view) => post('page/view', view);

/** @param {object} wish */
export const manageTokens = (wish) => post('page/tokens', wish);
