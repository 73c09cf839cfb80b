// The command line of scripts/hub.
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { startHome } from './home.mjs';
import { showHops } from './hops.mjs';
import { serveStdio } from './stdio.mjs';

const USAGE = `Usage: scripts/hub [FLAGS]

Serves MCP on stdio from the real MCPBridge.ets and native library, with a mocked
platform and simulated node boards.

  --home FILE       The home. Default: the built-in demo home
  --network FILE    How the simulated network behaves. Default: perfect, no delay
  --trace FILE      Append a line each time a simulated device carries out a command
  --timeout-ms N    How long a command waits for its confirmation. Default: 2000, and 10000 for a lock
  --data-dir DIR    Where tokens, saved scenes and audit.jsonl live. Default: nothing is stored
  --http ADDR       Serve /mcp and /sse in place of stdio. HOST:PORT, or a port for loopback
  --allow-host NAME, --allow-origin ORIGIN, --rate-limit N, --tls-cert FILE, --tls-key FILE,
  --oauth-issuer URL, --oauth-audience URL|ID, --oauth-jwks-url URL, --oauth-resource URL,
  --oauth-scope-prefix TEXT, --oauth-ca-file FILE
                    With --http, as for harmony-mcp serve
  --hops            Print each hop of a command through the store to stderr
  -h, --help        Print this help`;

const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;
const LONGEST_TIMEOUT_MS = 600_000;

/**
 * @param {string} flag
 * @param {string | undefined} text
 * @param {number} least
 * @param {number} most
 */
function wholeNumber(flag, text, least, most) {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new Error(`${flag} takes a whole number from ${least} to ${most}, not "${text}"`);
}

function readFlags() {
  const text = /** @type {const} */ ({ type: 'string' });
  const texts = /** @type {const} */ ({ type: 'string', multiple: true });
  const { values } = parseArgs({
    options: {
      home: text, network: text, trace: text, 'timeout-ms': text, 'data-dir': text,
      http: text, 'allow-host': texts, 'allow-origin': texts, 'rate-limit': text, 'tls-cert': text, 'tls-key': text,
      'oauth-issuer': text, 'oauth-audience': text, 'oauth-jwks-url': text,
      'oauth-resource': text, 'oauth-scope-prefix': text, 'oauth-ca-file': text,
      hops: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  const listening = {
    address: values.http,
    allowedHosts: values['allow-host'],
    allowedOrigins: values['allow-origin'],
    rateLimit: wholeNumber('--rate-limit', values['rate-limit'], 0, 2 ** 32 - 1),
    tlsCert: values['tls-cert'],
    tlsKey: values['tls-key'],
    oauthIssuer: values['oauth-issuer'],
    oauthAudience: values['oauth-audience'],
    oauthJwksUrl: values['oauth-jwks-url'],
    oauthResource: values['oauth-resource'],
    oauthScopePrefix: values['oauth-scope-prefix'],
    oauthCaFile: values['oauth-ca-file'],
  };
  if (values.http === undefined && Object.values(listening).some((value) => value !== undefined)) {
    throw new Error('the flags of the listener need --http ADDR');
  }
  return { ...values, listening, timeoutMs: wholeNumber('--timeout-ms', values['timeout-ms'], 1, LONGEST_TIMEOUT_MS) };
}

/** @param {ReturnType<typeof readFlags>} flags */
async function serve(flags) {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stop.abort());
  // A client that has stopped reading has left, and one that ignores the log loses only the log.
  process.stdout.on('error', () => stop.abort());
  process.stderr.on('error', () => {});

  const home = await startHome({
    home: flags.home,
    network: flags.network,
    traceFile: flags.trace,
    timeoutMs: flags.timeoutMs,
    hubOptions: { dataDir: flags['data-dir'] },
    prepare({ network }) {
      network.on('log', (board, { level, tag, text }) => console.error(`${board.name} ${level} ${tag}: ${text}`));
      if (flags.hops) showHops(network, (line) => console.error(line));
    },
  });
  try {
    if (flags.http === undefined) {
      await serveStdio(home.hub, { input: process.stdin, output: process.stdout, signal: stop.signal });
    } else {
      await home.hub.listen(flags.listening);
      if (!stop.signal.aborted) await once(stop.signal, 'abort');
    }
  } finally {
    await home.close();
  }
}

/**
 * @param {unknown} error
 * @param {number} exitCode
 */
function report(error, exitCode) {
  console.error(`hub: ${error instanceof Error ? error.message : error}`);
  if (exitCode === EXIT_USAGE) console.error('Try scripts/hub --help.');
  process.exitCode = exitCode;
}

try {
  const flags = readFlags();
  if (flags.help) console.log(USAGE);
  else await serve(flags).catch((error) => report(error, EXIT_FAILURE));
} catch (error) {
  report(error, EXIT_USAGE);
}
