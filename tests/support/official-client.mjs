// A hub on stdio, driven by the official MCP client.
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { HUBS, scratchFile, until } from './hubs.mjs';

/**
 * `approve` is the answer to each request for approval, or a function from the request to the answer.
 * Without it the client cannot be asked. A `timeoutMs` of null leaves the hub its own timeouts.
 */
export async function connectToHome(t, home, { hub = 'harmony-mcp serve', timeoutMs = 4000, flags = [], approve } = {}) {
  const [command, ...args] = HUBS[hub];
  args.push('--home', scratchFile('home.json5', home), ...flags);
  if (timeoutMs !== null) args.push('--timeout-ms', `${timeoutMs}`);
  const transport = new StdioClientTransport({ command, args, env: process.env, stderr: 'pipe' });
  let log = '';
  transport.stderr.on('data', (text) => (log += text));
  const canBeAsked = approve !== undefined;
  const client = new Client({ name: 'test', version: '1' }, { capabilities: canBeAsked ? { elicitation: {} } : {} });
  const questions = [];
  if (canBeAsked) {
    client.setRequestHandler('elicitation/create', async ({ params }) => {
      questions.push(params.message);
      const isApproved = typeof approve === 'function' ? await approve(params) : approve;
      return isApproved ? { action: 'accept', content: { approve: true } } : { action: 'decline' };
    });
  }
  await client.connect(transport);
  t.after(() => client.close());
  const call = async (name, args = {}) => JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
  const status = (id) => call('query_device_status', { device_id: id });
  const happenings = [];
  client.setNotificationHandler('notifications/resources/updated', ({ params }) => void happenings.push(...params._meta['harmony-mcp/events'].events));
  const heardOf = (id, part) => happenings.filter((it) => it.device_id === id).flatMap((it) => it[part] ?? []);
  return {
    call,
    status,
    /** What the person has been asked to approve. */
    questions,
    /** From now on, events and changes of state are collected. */
    watch: () => client.subscribeResource({ uri: 'harmony://events' }),
    gaps: () => happenings.filter((it) => it.gap),
    eventsOf: (id) => heardOf(id, 'event'),
    changesOf: (id) => heardOf(id, 'state'),
    log: () => log,
    close: () => client.close(),
    control: (id, action, value, mode) => call('control_device', { device_id: id, action, value, mode }),
    set: (id, settings) => call('control_device', { device_id: id, action: 'set', settings }),
    /** Waits until the listed state has these fields. */
    shows: (id, fields) =>
      until(async () => {
        const shown = await status(id);
        return Object.entries(fields).every(([field, value]) => shown[field] === value) && shown;
      }, `${id} to show ${JSON.stringify(fields)}`),
  };
}
