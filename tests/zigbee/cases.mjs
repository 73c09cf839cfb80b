// Running many short cases on one network, each with a device of its own.
import assert from 'node:assert/strict';
import { connectHub, startNetwork, untilQuiet } from './network.mjs';

export function assertConfirmed(result, state, evidence) {
  assert.deepEqual([result.outcome, result.state, result.evidence], ['confirmed', state, evidence], JSON.stringify(result));
}

export function assertUnknown(result, cause) {
  assert.equal(result.outcome, 'unknown', JSON.stringify(result));
  if (cause) assert.match(result.error, cause);
}

/** Runs the cases side by side, since most wait for a timeout. Each has a device of its own name. */
export async function runCases(t, settings, cases, devices = [], timeoutMs = undefined) {
  const network = await startNetwork(t, Object.fromEntries(cases.map(({ name, device }) => [name, device])), settings);
  const hub = await connectHub(t, network, { devices, timeoutMs });
  const running = cases.map(({ name, title, run }) =>
    t.test(title, async () => {
      const radio = network.device(name);
      await untilQuiet(radio);
      await run({ hub, settings, radio, name, control: (...args) => hub.control(name, ...args) });
    }));
  await Promise.all(running);
}
