// Judging outcomes, and running many short cases on one Home Assistant.
import assert from 'node:assert/strict';
import { partOf, until } from '../support/hubs.mjs';
import { connectHub, entry } from './hub.mjs';
import { startHomeAssistant } from './peer.mjs';

export const TIMEOUT_MS = 3000;
/** After one command's timeout, and well within the time for which a command may linger. */
export const LATE_MS = 5000;

export const described = (domain) => (id, behaviour = 'healthy', more = {}) => ({ domain, id, behaviour, ...more });
export const [lamp, cover, lock, climate] = ['light', 'cover', 'lock', 'climate'].map(described);

/** The fields that qualify an outcome must be absent unless `expected` has them. */
function assertOutcome(result, expected, cause) {
  const whole = { evidence: undefined, in_progress: undefined, may_still_run: undefined, ...expected };
  assert.deepEqual(partOf(result, whole), whole, JSON.stringify(result));
  if (cause) assert.match(result.error, cause);
}

export const assertConfirmed = (result, state = {}) => assertOutcome(result, { outcome: 'confirmed', state });
export const assertGatewaySays = (result, state = {}) => assertOutcome(result, { outcome: 'confirmed', evidence: 'gateway', state });
export const assertInProgress = (result) => assertOutcome(result, { outcome: 'confirmed', in_progress: true });
export const assertOffline = (result, cause) => assertOutcome(result, { outcome: 'offline' }, cause);
export const assertRefused = (result, cause) => assertOutcome(result, { outcome: 'refused' }, cause);
export const assertUnknownAndOver = (result, cause) => assertOutcome(result, { outcome: 'unknown' }, cause);
export const assertMayStillRun = (result, cause) => assertOutcome(result, { outcome: 'unknown', may_still_run: true }, cause);

/** What a test does to one entity, and sees of it, behind the hub's back. */
export function entityAt(homeAssistant, id) {
  const services = () => homeAssistant.calls(id).map(({ service }) => service);
  return {
    id,
    services,
    state: async () => (await homeAssistant.state(id)).state,
    attribute: async (name) => (await homeAssistant.state(id)).attributes[name],
    change: (change) => homeAssistant.callService('faulty', 'set', { entity_id: id, ...change }),
    untilCalled: (times = 1) => until(() => services().length >= times, `call ${times} to ${id}`),
    untilState: (state) => until(async () => (await homeAssistant.state(id)).state === state, `${id} to be ${state}`),
  };
}

/** Sets a state through the REST API, which checks nothing against the entity. */
export async function postState({ url, token }, id, state, attributes = {}) {
  const body = JSON.stringify({ state, attributes });
  const response = await fetch(`${url}/api/states/${id}`, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body });
  assert.ok(response.ok, `${id}: ${await response.text()}`);
}

/**
 * Runs the cases side by side, since most wait for a timeout. Each has `entities` of its own, and
 * commands the first unless it gives an `id`. Its `configuration` holds lists, which are joined.
 */
export async function runCases(t, cases, hubOptions = {}) {
  const entities = cases.flatMap((it) => it.entities ?? []);
  const configuration = {};
  for (const [domain, list] of cases.flatMap((it) => Object.entries(it.configuration ?? {}))) (configuration[domain] ??= []).push(...list);
  const homeAssistant = await startHomeAssistant(t, { entities, configuration });
  const devices = entities.filter(({ domain }) => domain === 'lock').map(({ id }) => entry(`lock.${id}`, 'lock', { approval: false }));
  const hub = await connectHub(t, homeAssistant, { entities: 'all', devices, timeoutMs: TIMEOUT_MS, ...hubOptions });
  await until(async () => !(await hub.call('get_all_devices')).trouble, 'the hub to connect');
  const running = cases.map(({ title, entities: [first] = [], id = `${first.domain}.${first.id}`, run }) =>
    t.test(title, () => run({ t, homeAssistant, hub, entity: entityAt(homeAssistant, id), control: (...args) => hub.control(id, ...args) })));
  await Promise.all(running);
}
