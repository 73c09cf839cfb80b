// The time of one command, against a bare MQTT request and reply between the same two hosts.
import { median, quantile } from '../figures.mjs';
import { BROKER, HUB, dialsOf } from './home.mjs';
import { Program } from './program.mjs';

/**
 * @import { Home } from './home.mjs'
 * @import { Wire } from './wire.mjs'
 */

const WARM_UP = 30;
const PAIRS = 300;

/** @param {number[]} times */
const mean = (times) => times.reduce((sum, time) => sum + time) / times.length;

/**
 * @param {Home} home
 * @param {Wire} wire
 * @param {string} bareMqtt  the path of that program
 * @param {number[]} delaysMs  each way between a host and the broker
 * @returns {Promise<string[][]>}  a table
 */
export async function compareWithBare(home, wire, bareMqtt, delaysMs) {
  const rows = [['Delay', '`set_tcp_nodelay`', 'Bare, median', 'Command, median', 'Ratio', 'Ratio of means', 'Bare, p99', 'Command, p99']];
  const [board] = home.boards;
  const broker = `${home.broker.host}:${home.broker.port}`;
  for (const hasNoDelay of [false, true]) {
    await home.kill(BROKER);
    home.broker.hasNoDelay = hasNoDelay;
    await home.start(BROKER);
    await home.untilEveryDeviceConfirms();
    const answerer = new Program(wire.placed(board, [bareMqtt, 'answer', broker]));
    await answerer.nextLine();
    const asker = new Program(wire.placed(HUB, [bareMqtt, 'ask', broker]));
    await asker.nextLine();

    for (const delayMs of delaysMs) {
      await wire.setUsual({ delay_ms: delayMs });
      const { bare, command } = await timeInTurns(home, dialsOf(board)[0], asker);
      const ratios = [median, mean].map((measure) => (measure(command) / measure(bare)).toFixed(2));
      const medians = [bare, command].map((times) => `${median(times).toFixed(2)} ms`);
      const tails = [bare, command].map((times) => `${quantile(times, 0.99).toFixed(1)} ms`);
      rows.push([`${delayMs} ms`, `\`${hasNoDelay}\``, ...medians, ...ratios, ...tails]);
    }
    await asker.end();
    await answerer.end();
  }
  return rows;
}

/**
 * The bare client times itself. A command is timed by its MCP caller, so it also pays for stdio and for that caller.
 * @param {Home} home
 * @param {string} device
 * @param {Program} asker
 */
async function timeInTurns(home, device, asker) {
  const bare = [];
  const command = [];
  for (let turn = 0; turn < WARM_UP + PAIRS; turn++) {
    asker.write(`${turn}`);
    bare.push(Number(await asker.nextLine()));
    const began = performance.now();
    const result = await home.hub.command(device);
    command.push(performance.now() - began);
    if (result?.outcome !== 'confirmed') throw new Error(`a command on a sound network got ${JSON.stringify(result)}`);
  }
  return { bare: bare.slice(WARM_UP), command: command.slice(WARM_UP) };
}
