// A hub that listens on loopback, and plain HTTP to it.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { COMMAND, scratch, startHub, until } from './hubs.mjs';

export const command = (...args) => execFileSync(COMMAND, args, { encoding: 'utf8', stdio: 'pipe' });

export const example = (name) => path.join(path.dirname(COMMAND), 'examples', name);

/** The URL that a process says it listens on. */
export const urlOf = async (server) => (await until(() => /listening on (\S+)\n/.exec(server.stderr), `a listener: ${server.stderr}`))[1];

export async function startListening(t, hubCommand, flags = [], dataDir = scratch()) {
  const hub = startHub(t, hubCommand, ['--data-dir', dataDir, ...(flags.includes('--http') ? [] : ['--http', '0']), ...flags]);
  const url = (await urlOf(hub)).replace('0.0.0.0', '127.0.0.1');
  const token = (name, ...options) => command('token', 'create', name, '--data-dir', dataDir, '--role', ...options).trimEnd();
  const kill = (signal = 'SIGKILL') => (hub.child.kill(signal), hub.exited);
  const startAgain = (newFlags = []) => startListening(t, hubCommand, ['--http', new URL(url).host, ...newFlags], dataDir);
  return Object.assign(hub, { url, dataDir, token, kill, startAgain });
}

/** Resolves at the head of the response. Its `text` grows, and `ended` resolves, as the body comes. */
export async function open(url, { method = 'POST', token, body, headers, ca } = {}) {
  const request = (url.startsWith('https') ? https : http).request(url, {
    method, ca, agent: false,
    headers: { accept: 'application/json, text/event-stream', 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }), ...headers },
  });
  request.on('error', () => {}).end(typeof body === 'object' ? JSON.stringify(body) : body);
  const [response] = await once(request, 'response');
  const result = { status: response.statusCode, headers: response.headers, text: '' };
  response.setEncoding('utf8').on('data', (text) => (result.text += text)).on('error', () => {});
  return Object.assign(result, { abort: () => request.destroy(), ended: new Promise((resolve) => response.on('close', resolve)) });
}

export const messagesIn = (text) => (text.startsWith('{') ? [text] : text.match(/(?<=^data: )[[{].*/gm) ?? []).map((json) => JSON.parse(json));

export async function send(url, options) {
  const response = await open(url, options);
  await response.ended;
  return { ...response, messages: messagesIn(response.text) };
}

export const rpc = (method, params, id = 1) => ({ jsonrpc: '2.0', id, method, params });
export const initialize = (protocolVersion = '2025-11-25') => rpc('initialize', { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } });

/** Opens a session, and gives the options that stay in it. */
export async function session(url, options = {}, version = undefined) {
  const { headers } = await send(url, { ...options, body: initialize(version) });
  const inSession = { ...options, headers: { 'mcp-session-id': headers['mcp-session-id'] } };
  const call = async (name, args) => JSON.parse((await send(url, { ...inSession, body: rpc('tools/call', { name, arguments: args }) })).messages[0].result.content[0].text);
  return { ...inSession, call };
}

/** A certificate for localhost and 127.0.0.1, with the authority that signed it. */
export function makeCertificate() {
  const folder = scratch();
  const [caFile, certFile, keyFile] = ['ca.pem', 'cert.pem', 'key.pem'].map((name) => `${folder}/${name}`);
  const make = (...args) => execFileSync('openssl', ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', ...args], { stdio: 'pipe' });
  make('-subj', '/CN=authority', '-keyout', `${folder}/ca.key`, '-out', caFile);
  make('-subj', '/CN=localhost', '-CA', caFile, '-CAkey', `${folder}/ca.key`, '-keyout', keyFile, '-out', certFile,
    '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1', '-addext', 'basicConstraints=CA:FALSE');
  return { caFile, certFile, keyFile };
}

/** A loopback server that plays someone else's API, and keeps the requests that it gets. */
export async function standIn(t, answer) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://stand-in');
    requests.push({ path: pathname, query: searchParams, headers: request.headers, body: Buffer.concat(await request.toArray()) });
    answer(requests.at(-1), response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
