// A client of Streamable HTTP on bare sockets. Node's own costs as much for each call as the hub does, and would set the rate.
import { once } from 'node:events';
import net from 'node:net';
import { HttpClient } from './http-client.mjs';

const LAST_CHUNK = '\r\n0\r\n\r\n';

/** @param {string} text  with one character for each byte */
function isWhole(text) {
  const bodyAt = text.indexOf('\r\n\r\n') + 4;
  if (bodyAt < 4) return false;
  const length = /content-length: (\d+)/i.exec(text.slice(0, bodyAt))?.[1];
  return length ? text.length >= bodyAt + Number(length) : text.endsWith(LAST_CHUNK);
}

export class SocketClient {
  #url;
  #head;
  #lastId = 1000;
  /** @type {Array<{ socket: net.Socket, hear: (text: string) => void }>} */
  #idle = [];

  /** @param {HttpClient} opened */
  constructor({ url, headers }) {
    this.#url = new URL(url);
    const lines = Object.entries({ ...headers, host: this.#url.host }).map(([name, value]) => `${name}: ${value}\r\n`);
    this.#head = `POST ${this.#url.pathname} HTTP/1.1\r\n${lines.join('')}`;
  }

  /** @param {{ url: string, token: string }} server */
  static async open(server) {
    const opened = await HttpClient.open(server);
    opened.vanish();
    return new SocketClient(opened);
  }

  async #connect() {
    const socket = net.connect({ host: this.#url.hostname, port: Number(this.#url.port), noDelay: true }).setEncoding('latin1');
    const connection = { socket, hear: (/** @type {string} */ text) => void text };
    await once(socket.on('data', (text) => connection.hear(`${text}`)), 'connect');
    return connection;
  }

  /**
   * For answers that are small enough to come in one chunk.
   * @param {string} method
   * @param {object} params
   */
  async request(method, params) {
    const connection = this.#idle.pop() ?? (await this.#connect());
    const body = JSON.stringify({ jsonrpc: '2.0', id: ++this.#lastId, method, params });
    let text = '';
    await new Promise((resolve) => {
      connection.hear = (part) => isWhole((text += part)) && resolve(undefined);
      connection.socket.write(`${this.#head}content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    });
    this.#idle.push(connection);
    const { result } = JSON.parse(text.match(/\{.*/g)?.at(-1) ?? '{}');
    if (!result) throw new Error(`${method}: ${text}`);
    return result;
  }

  vanish() {
    for (const { socket } of this.#idle.splice(0)) socket.destroy();
  }
}
