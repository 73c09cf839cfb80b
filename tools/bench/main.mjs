// Runs the named benchmarks and prints their tables. scripts/bench builds what they need.
import { crowd } from './crowd.mjs';
import { endurance } from './endurance.mjs';
import { homeAssistant } from './home-assistant.mjs';
import { latency } from './latency.mjs';
import { neighbours } from './neighbours.mjs';
import { page } from './page.mjs';
import { peers } from './peers.mjs';
import { idle, platform } from './platform.mjs';
import { scale } from './scale.mjs';
import { sentences } from './sentences.mjs';
import { time } from './time.mjs';

/** @type {Record<string, () => Promise<void>>} */
const BENCHMARKS = { latency, peers, platform, idle, scale, page, time, sentences, crowd, neighbours, endurance, 'home-assistant': homeAssistant };

for (const name of process.argv.slice(2)) {
  if (!Object.hasOwn(BENCHMARKS, name)) throw new Error(`there is no benchmark ${name}; use ${Object.keys(BENCHMARKS).join(', ')}, size or guarantees`);
  await BENCHMARKS[name]();
}
