// One connection of the official MCP client to scripts/hub, narrated on stdout.
import readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { styleText } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

/** @import { Readable } from 'node:stream' */

/** Hops come by another pipe than results do, so each result waits for the stragglers. */
const HOPS_SETTLE_MS = 30;

/** @param {string} relative */
const nearby = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** @type {(style: Parameters<typeof styleText>[0], text: string) => string} */
const paint = (style, text) => (process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text);

/** @param {string} text */
export const heading = (text) => console.log(`\n${paint('bold', text)}`);

/**
 * @typedef {Record<string, any>} Result
 * @typedef {(tool: string, args: Record<string, unknown>, expected: (result: Result) => boolean) => Promise<void>} Call
 */

/**
 * @param {{ network: string, flags?: string[] }} hub  the network is a file in this directory
 * @param {(call: Call, client: Client) => Promise<void>} story
 */
export async function withHub({ network, flags = [] }, story) {
  const transport = new StdioClientTransport({
    command: nearby('../../scripts/hub'),
    args: ['--hops', '--network', nearby(network), ...flags],
    env: /** @type {Record<string, string>} */ (process.env),
    stderr: 'pipe',
  });
  let callStarted = performance.now();
  const elapsed = () => `${(performance.now() - callStarted).toFixed(0).padStart(5)} ms`;
  /** @type {(step: string, detail: string, at?: string) => string} */
  const clientLine = (step, detail, at = elapsed()) => `${at}  client   ${step.padEnd(8)} ${detail}`;

  const hops = readline.createInterface({ input: /** @type {Readable} */ (transport.stderr) });
  hops.on('line', (line) => console.log(paint('dim', `${elapsed()}  ${line}`)));

  const client = new Client({ name: 'harmony-mcp-demo', version: '1.0.0' });

  /** @type {Call} */
  async function call(tool, args, expected) {
    callStarted = performance.now();
    console.log(clientLine('call', `${tool} ${JSON.stringify(args)}`));
    const { content } = await client.callTool({ name: tool, arguments: args });
    const answeredAt = elapsed();
    await sleep(HOPS_SETTLE_MS);

    const result = JSON.parse(content[0].type === 'text' ? content[0].text : '{}');
    const [first, ...rest] = describe(result);
    console.log(paint(result.success ? 'green' : 'yellow', clientLine('result', first, answeredAt)));
    for (const line of rest) console.log(`${' '.repeat(30)}${line}`);
    if (!expected(result)) throw new Error(`${tool} gave an unexpected result: ${JSON.stringify(result)}`);
  }

  try {
    await client.connect(transport);
    await story(call, client);
  } finally {
    await client.close();
  }
}

/** @param {Client} client */
export async function untilTimerHasRun(client) {
  for (let tries = 0; tries < 100; tries++) {
    await sleep(100);
    const { content } = await client.callTool({ name: 'get_routines', arguments: {} });
    if (content[0].type === 'text' && JSON.parse(content[0].text).routines[0].finished) return;
  }
}

/**
 * @param {Result} result
 * @returns {string[]} a summary, then any details
 */
function describe(result) {
  if (result.details) {
    return [`${result.success_count} of ${result.total_actions} confirmed`, ...result.details.flatMap(describe)];
  }
  if (result.devices) {
    /** @param {Result} device */
    const line = (device) => `${device.device_id.padEnd(16)}${device.status.padEnd(5)}${device.device_name}`;
    return [`${result.total} devices`, ...result.devices.map(line)];
  }
  if (result.routine_id) return [`${result.summary} ${result.last_run ? result.last_run.result : `next: ${result.next_run}`}`];
  if (result.routines) return result.routines.flatMap(describe);
  if (result.entries) {
    /** @param {Result} entry */
    const line = (entry) => `${entry.time}  ${JSON.stringify(entry.state ?? entry.gap)}  ${entry.by ?? ''}`;
    return [`${result.entries.length} entries`, ...result.entries.map(line)];
  }
  if (result.success) return [`${result.outcome}: ${result.device_id} ${JSON.stringify(result.state)}`];
  return [`${result.outcome} (${result.code})`, result.error];
}
