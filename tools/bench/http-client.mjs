// A bare client of Streamable HTTP, with connections of its own.
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';

export class HttpClient {
  #agent;
  #lastId = 0;

  /** @param {{ url: string, token: string }} hub */
  constructor({ url, token }, idleMs = 5000) {
    this.#agent = new http.Agent({ keepAlive: true, timeout: idleMs });
    this.url = url;
    /** @type {http.OutgoingHttpHeaders} */
    this.headers = { authorization: `Bearer ${token}`, accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  }

  /** @param {{ url: string, token: string }} hub */
  static async open(hub) {
    const client = new HttpClient(hub);
    await client.request('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } });
    await text(await client.#send('POST', { jsonrpc: '2.0', method: 'notifications/initialized' }));
    return client;
  }

  /**
   * @param {string} method
   * @param {object} [body]
   * @returns {Promise<http.IncomingMessage>}
   */
  async #send(method, body) {
    const request = http.request(this.url, { method, headers: this.headers, agent: this.#agent });
    const [response] = await once(request.on('error', () => {}).end(JSON.stringify(body)), 'response');
    return response.on('error', () => {});
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  begin(method, params) {
    return this.#send('POST', { jsonrpc: '2.0', id: ++this.#lastId, method, params });
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  async request(method, params) {
    const response = await this.begin(method, params);
    const sessionId = response.headers['mcp-session-id'];
    if (method === 'initialize' && sessionId) this.headers['mcp-session-id'] = sessionId;
    const body = await text(response);
    // The answer is the last message, whether the body is JSON or a stream of events.
    const { result } = JSON.parse(body.match(/\{.*/g)?.at(-1) ?? '{}');
    if (!result) throw new Error(`${method}: ${body}`);
    return result;
  }

  /** @param {string} deviceId */
  async toggle(deviceId) {
    return (await this.request('tools/call', { name: 'control_device', arguments: { device_id: deviceId, action: 'toggle' } })).structuredContent;
  }

  openStream() {
    return this.#send('GET');
  }

  async leave() {
    await text(await this.#send('DELETE'));
    this.vanish();
  }

  /** Drops its connections without a word. */
  vanish() {
    this.#agent.destroy();
  }
}
