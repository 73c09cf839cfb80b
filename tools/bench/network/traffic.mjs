// Commands at a steady rate, which wait for no answer, so that every fault finds some under way.
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * @import { Chance } from './chance.mjs'
 * @import { Home } from './home.mjs'
 */

/** Several at once to one device put their order to the test. */
const BURSTS = [1, 1, 1, 2, 3, 4];
/** Longer than a timeout. It keeps a machine that is too slow for the rate from falling ever further behind. */
const MOST_BACKLOG_SECONDS = 3;

/**
 * @param {Home} home
 * @param {Chance} chance
 * @param {number} perSecond
 * @param {Promise<unknown>} faults  the commands go on until this settles
 */
export async function commandDuring(home, chance, perSecond, faults) {
  let isOver = false;

  async function keepCommanding() {
    let dueAt = performance.now();
    while (!isOver) {
      const device = chance.oneOf(home.devices);
      const burst = chance.oneOf(BURSTS);
      if (home.hub.isListening && home.hub.unanswered < perSecond * MOST_BACKLOG_SECONDS) {
        for (let n = 0; n < burst; n++) void home.hub.command(device);
      }
      dueAt += (burst * 1000) / perSecond;
      await sleep(Math.max(0, dueAt - performance.now()));
    }
  }

  await Promise.all([keepCommanding(), faults.finally(() => (isOver = true))]);
}
