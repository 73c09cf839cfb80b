// The unfinished syncs of one store, and the journey of each push.
import { unmappedError } from './errors.mjs';

/**
 * @import { Board } from './board.mjs'
 * @import { Database } from './database.mjs'
 * @typedef {Array<[uuid: string, status: number]>} SyncResults
 * @typedef {object} SyncRequest
 * @property {string[]} networkIds
 * @property {number} mode
 * @property {string} prefix  empty for the whole store
 * @property {number} delayMs
 * @property {(results: SyncResults) => void} [onComplete]
 */

export const SyncMode = Object.freeze({ PULL_ONLY: 0, PUSH_ONLY: 1, PUSH_PULL: 2 });

const PLACES = 32;
const SHORTEST_DELAY_MS = 100;
const ROWS_PER_PACKET = 2000;
const SYNC_SUCCEEDED = 0;
const SYNC_FAILED = 1;

export class SyncQueue {
  #board;
  #database;
  /** @type {Set<SyncRequest>} */
  #unfinished = new Set();
  /**
   * The syncs that wait on an exchange of metadata. That has a store of its own, with its own places.
   * @type {Set<SyncRequest>}
   */
  #exchanging = new Set();
  /**
   * For each peer with which metadata has been exchanged, the connection over which that was.
   * @type {Map<Board, string>}
   */
  #exchanged = new Map();

  /**
   * @param {Board} board
   * @param {Database} database
   */
  constructor(board, database) {
    this.#board = board;
    this.#database = database;
  }

  /** @param {SyncRequest} request */
  submit(request) {
    if (request.delayMs > 0) {
      this.#board.network.after(Math.max(request.delayMs, SHORTEST_DELAY_MS), () => this.#start(request));
    } else if (this.#start(request) === 'refused') {
      throw unmappedError();
    }
  }

  abandon() {
    this.#unfinished.clear();
    this.#exchanging.clear();
  }

  /**
   * @param {SyncRequest} request
   * @returns {'started' | 'refused'}
   */
  #start(request) {
    const targets = this.#targets(request.networkIds);
    if (targets.length === 0 || !this.#board.data.alive) return 'refused';
    if (targets.every((peer) => this.#exchanged.get(peer) === this.#connection(peer))) return this.#begin(targets, request);
    if (this.#exchanging.size >= PLACES) return 'refused';
    void this.#exchangeAndBegin(targets, request);
    return 'started';
  }

  /**
   * If one peer needs an exchange of metadata it is made with all, and all wait for the slowest.
   * @param {Board[]} targets
   * @param {SyncRequest} request
   */
  async #exchangeAndBegin(targets, request) {
    this.#exchanging.add(request);
    const answers = await Promise.all(targets.map((peer) => this.#exchangeWith(peer)));
    if (!this.#exchanging.delete(request)) return;
    const answered = targets.filter((_, index) => answers[index]);
    // A board that has never opened the store has no metadata for it, so it is asked every time.
    for (const peer of answered.filter((board) => board.data.find(this.#database.identity))) {
      this.#exchanged.set(peer, this.#connection(peer));
    }
    // The app's call has returned, so a full queue now loses the sync without a word.
    if (answered.length > 0) this.#begin(answered, request);
    else request.onComplete?.(targets.map((peer) => [peer.uuid, SYNC_FAILED]));
  }

  /** @param {Board} peer */
  async #exchangeWith(peer) {
    const { network } = this.#board;
    if (!(await network.whenOpen(this.#board, peer)) || !(await network.whenOpen(peer, this.#board))) return false;
    const roundTripMs = network.oneWayMs() + network.oneWayMs();
    if (roundTripMs > 0) await network.sleep(roundTripMs);
    return !network.chance(network.conditions.loss);
  }

  /**
   * Changes whenever either board comes onto the network anew.
   * @param {Board} peer
   */
  #connection(peer) {
    return `${this.#board.arrivals} ${peer.arrivals}`;
  }

  /**
   * @param {Board[]} targets
   * @param {SyncRequest} request
   * @returns {'started' | 'refused'}
   */
  #begin(targets, request) {
    if (this.#unfinished.size >= PLACES || this.#board.data.flooded) return 'refused';
    this.#unfinished.add(request);
    void Promise.all(targets.map((peer) => this.#syncWith(peer, request))).then((results) => {
      if (this.#unfinished.delete(request)) request.onComplete?.(results);
    });
    return 'started';
  }

  /** @param {string[]} networkIds */
  #targets(networkIds) {
    if (networkIds.length === 0) return this.#board.peers();
    return [...new Set(networkIds)].flatMap((networkId) => this.#board.peer(networkId) ?? []);
  }

  /**
   * @param {Board} peer
   * @param {SyncRequest} request
   * @returns {Promise<SyncResults[number]>}
   */
  async #syncWith(peer, request) {
    const { uuid } = peer;
    let succeeded = true;
    if (request.mode !== SyncMode.PULL_ONLY) succeeded = await this.#push(this.#board, peer, request);
    if (request.mode !== SyncMode.PUSH_ONLY) {
      succeeded &&= (await this.#board.network.whenOpen(this.#board, peer)) && (await this.#push(peer, this.#board, request));
    }
    return [uuid, succeeded ? SYNC_SUCCEEDED : SYNC_FAILED];
  }

  /**
   * @param {Board} sender
   * @param {Board} receiver
   * @param {SyncRequest} request
   * @returns {Promise<boolean>} whether the rows arrived
   */
  async #push(sender, receiver, request) {
    const { network } = sender;
    if (!network.isOpen(sender, receiver)) {
      network.emit('stall', sender, receiver, this.#load(sender, receiver, request.prefix)?.rows ?? []);
      if (!(await network.whenOpen(sender, receiver)) || !this.#unfinished.has(request)) return false;
    }

    const load = this.#load(sender, receiver, request.prefix);
    if (!load || network.chance(network.conditions.loss)) {
      network.emit('loss', sender, receiver, load?.rows ?? []);
      await network.sleep(network.oneWayMs() + network.oneWayMs());
      return false;
    }

    const { source, target, rows, span } = load;
    const arrive = async () => {
      for (let start = 0; start < rows.length; start += ROWS_PER_PACKET) {
        if (start > 0) await network.sleep(0);
        // A reinstall since the push left has taken the store away.
        if (receiver.data.find(target.identity) !== target) return;
        const packet = rows.slice(start, start + ROWS_PER_PACKET);
        network.emit('arrive', sender, receiver, packet);
        receiver.data.receive(target, packet, sender);
      }
      target.advanceWatermark(source.owner, request.prefix, span);
    };
    network.emit('push', sender, receiver, rows);
    const arrived = network.carry(sender, receiver, arrive);
    if (network.chance(network.conditions.duplicate)) void network.carry(sender, receiver, arrive);
    await arrived;
    await network.sleep(network.oneWayMs());
    return true;
  }

  /**
   * What a push that left now would carry, if the two stores may exchange rows at all.
   * @param {Board} sender
   * @param {Board} receiver
   * @param {string} prefix
   */
  #load(sender, receiver, prefix) {
    const source = sender.data.find(this.#database.identity);
    const target = receiver.data.find(this.#database.identity);
    if (!source || !target || !mayExchange(sender, source, receiver, target)) return undefined;
    const since = target.watermark(source.owner, prefix);
    const { rows, upTo } = source.writtenSince(since, prefix);
    return { source, target, rows, span: { since, upTo } };
  }
}

/**
 * @param {Board} sender
 * @param {Database} source
 * @param {Board} receiver
 * @param {Database} target
 */
function mayExchange(sender, source, receiver, target) {
  const level = source.layout.securityLevel;
  return (
    level === target.layout.securityLevel &&
    source.layout.keysPerDevice === target.layout.keysPerDevice &&
    [sender, receiver].every((board) => board.maySync && level <= board.highestSecurityLevel)
  );
}
