// Editing the home file of a hub that is running.
import fs from 'node:fs';
import { until } from './hubs.mjs';

const count = (text, pattern) => text.match(pattern)?.length ?? 0;
export const timesRead = (hub) => count(hub.stderr, /the home file was read again/g);
export const mistakesOf = (hub) => hub.stderr.match(/(?<=goes on as it was: ).*/g) ?? [];
export const textOf = (home) => (typeof home === 'string' ? home : JSON.stringify(home));

/** Resolves once the hub has followed or refused whatever `change` does. */
export async function after(hub, change) {
  const answers = () => timesRead(hub) + mistakesOf(hub).length;
  const before = answers();
  await change();
  await until(() => answers() > before, 'the hub to read its home file');
}

export const edit = (hub, file, home) => after(hub, () => fs.writeFileSync(file, textOf(home)));

/** SIGHUP spares the wait for the hub's next look. A slow hub may read the edit twice. */
export function editInHaste(hub, file, home) {
  return after(hub, () => {
    fs.writeFileSync(`${file}.new`, textOf(home));
    fs.renameSync(`${file}.new`, file);
    hub.child.kill('SIGHUP');
  });
}

/** Has `callers` callers repeat `command` until the returned function is called, which gives every result. */
export function keepCommanding(callers, command) {
  const results = [];
  let isOver = false;
  async function repeat(caller) {
    while (!isOver) results.push(await command(caller));
  }
  const running = Array.from({ length: callers }, (_, caller) => repeat(caller));
  return async () => {
    isOver = true;
    await Promise.all(running);
    return results;
  };
}
