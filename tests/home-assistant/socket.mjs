// A client of Home Assistant's WebSocket API.
import { once } from 'node:events';
import WebSocket from 'ws';

/**
 * Rejects when nothing listens or the token is refused.
 * @param {string} url
 * @param {string} token
 */
export async function openSocket(url, token) {
  // Tests give Home Assistant bad certificates on purpose, for the hub to refuse.
  const socket = new WebSocket(`${url.replace('http', 'ws')}/api/websocket`, { rejectUnauthorized: false, perMessageDeflate: false });
  // A close follows every error.
  socket.on('error', () => {});
  /** @type {Promise<never>} */
  const closed = new Promise((_, reject) => socket.on('close', () => reject(new Error('Home Assistant closed the connection'))));
  const nextMessage = async () => JSON.parse((await Promise.race([once(socket, 'message'), closed]))[0]);
  await nextMessage();
  socket.send(JSON.stringify({ type: 'auth', access_token: token }));
  const verdict = await nextMessage();
  if (verdict.type !== 'auth_ok') throw new Error(verdict.message);

  let lastId = 0;
  /** @type {Map<number, (answer: any) => void>} */
  const waiting = new Map();
  /** @type {any[]} */
  const events = [];
  socket.on('message', (/** @type {Buffer} */ text) => {
    const message = JSON.parse(text.toString());
    if (message.type === 'event') events.push(message.event);
    else waiting.get(message.id)?.(message);
  });
  return {
    /** What its subscriptions have brought. */
    events,
    /**
     * Resolves to the result, or rejects with an error that has Home Assistant's `code`.
     * @param {object} message
     * @returns {Promise<any>}
     */
    async send(message) {
      const id = ++lastId;
      const answered = new Promise((resolve) => waiting.set(id, resolve));
      socket.send(JSON.stringify({ ...message, id }));
      const { result, error } = await Promise.race([answered, closed]);
      waiting.delete(id);
      if (error) throw Object.assign(new Error(error.message), { code: error.code });
      return result;
    },
    close: () => socket.terminate(),
  };
}
