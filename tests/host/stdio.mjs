// MCP's stdio transport for a bridge. It only frames; the bridge judges every message.
import { EventEmitter, once } from 'node:events';
import { addAbortSignal } from 'node:stream';

/**
 * @import { Readable, Writable } from 'node:stream'
 * @import { Bridge } from './library.js'
 */

const NEWLINE = 0x0a;
/** One byte over the bridge's limit: enough for it to refuse a line, however long that was. */
const LONGEST_LINE_KEPT = 1024 * 1024 + 1;
/** No more is read while this much is unanswered. A line counts as a kilobyte more than it has. */
const MOST_UNANSWERED = 8 * 1024 * 1024;
const WEIGHT_OF_A_LINE = 1024;

/**
 * Serves until the input ends or `signal` aborts, then waits for the calls in flight.
 * @param {Pick<Bridge, 'handleMessage' | 'onMessage' | 'endMessages' | 'reportUnread'>} bridge
 * @param {{ input: Readable, output: Writable, signal: AbortSignal }} streams
 */
export async function serveStdio(bridge, { input, output, signal }) {
  /** @param {string} text */
  function send(text) {
    if (text !== '' && !output.write(`${text}\n`)) bridge.reportUnread(output.writableLength);
  }
  bridge.onMessage(send);
  output.on('drain', () => bridge.reportUnread(0));

  /** @type {Set<Promise<unknown>>} */
  const inFlight = new Set();
  let unanswered = 0;
  const answers = new EventEmitter();
  try {
    for await (const line of splitLines(addAbortSignal(signal, input), LONGEST_LINE_KEPT)) {
      const weight = WEIGHT_OF_A_LINE + line.length;
      const answered = bridge
        .handleMessage(line)
        .then(send, (error) => console.error(`a message went unanswered: ${error.message}`))
        .finally(() => {
          inFlight.delete(answered);
          unanswered -= weight;
          answers.emit('answer');
        });
      inFlight.add(answered);
      unanswered += weight;
      while (unanswered >= MOST_UNANSWERED) await once(answers, 'answer', { signal });
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    bridge.endMessages();
    // After a stop, closing the bridge sees to the calls in flight; a client that does not read must not hold it up.
    await Promise.race([Promise.all(inFlight), signal.aborted || once(signal, 'abort')]);
  }
}

/**
 * Splits bytes at newlines, keeping only the first `limit` bytes of each line.
 * @param {AsyncIterable<Buffer>} chunks
 * @param {number} limit
 */
async function* splitLines(chunks, limit) {
  /** @type {Buffer[]} */
  let parts = [];
  let length = 0;

  /** @param {Buffer} bytes */
  function keep(bytes) {
    const kept = bytes.subarray(0, limit - length);
    if (kept.length > 0) parts.push(kept);
    length += kept.length;
  }
  function takeLine() {
    const line = Buffer.concat(parts, length);
    parts = [];
    length = 0;
    return line;
  }

  for await (const chunk of chunks) {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      keep(chunk.subarray(start, end));
      yield takeLine();
    }
    keep(chunk.subarray(start));
  }
  if (length > 0) yield takeLine();
}
