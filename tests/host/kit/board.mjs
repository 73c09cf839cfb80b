// One OpenHarmony board: what outlives its app, and what can go wrong with its link.
import { EventEmitter } from 'node:events';
import { DATASYNC_PERMISSION } from './ability.mjs';
import { App } from './app.mjs';
import { SecurityLevel } from './ark-data.mjs';
import { Calls } from './calls.mjs';
import { DataService } from './data-service.mjs';
import { DeviceStateChange } from './distributed-service.mjs';

/**
 * @import { Network } from './network.mjs'
 * @typedef {object} BoardOptions
 * @property {string} [bundleName]
 * @property {string} [signature]  who signed the app
 * @property {boolean} [paired]  whether it already trusts the other paired boards
 * @property {boolean} [userConsents]  how its user answers a permission or pairing dialogue
 * @property {number} [highestSecurityLevel]
 * @property {string} [filesDir]  a real folder for the app's files
 */

/** @extends {EventEmitter<{ peerChange: [action: number, peer: Board], deviceManagerDeath: [] }>} */
export class Board extends EventEmitter {
  calls = new Calls();
  link = { sends: true, hears: true, present: true };
  /** @type {Set<string>} */
  grantedPermissions = new Set();
  /** The permissions that its user has refused. The system does not ask about them again. */
  refusedPermissions = new Set();
  /** The path that its user chooses in a file picker; empty to cancel. */
  userPicks = '';
  /** @type {{ heard: number[], played: number[], openStreams: number }} */
  sound = { heard: [], played: [], openStreams: 0 };
  /** The system's language. */
  locale = 'en-Latn-US';
  networkId = '';
  /** How often it has come onto the network. */
  arrivals = 0;
  #clockOffsetMs = 0;

  /**
   * @param {Network} network
   * @param {string} name
   * @param {BoardOptions} [options]
   */
  constructor(network, name, options = {}) {
    super();
    this.setMaxListeners(0);
    this.network = network;
    this.name = name;
    this.bundleName = options.bundleName ?? 'org.harmonymcp.app';
    this.signature = options.signature ?? 'developer';
    this.paired = options.paired ?? true;
    this.userConsents = options.userConsents ?? true;
    this.highestSecurityLevel = options.highestSecurityLevel ?? SecurityLevel.S1;
    this.filesDir = options.filesDir;
    this.uuid = network.newId();
    this.networkId = network.issueNetworkId(this);
    this.data = new DataService(this);
  }

  /** Starts a process of the app, with kits of its own. */
  launch() {
    return new App(this);
  }

  get maySync() {
    return this.grantedPermissions.has(DATASYNC_PERMISSION);
  }

  /** The wall clock, which may be wrong. */
  now() {
    return Date.now() + this.#clockOffsetMs;
  }

  /** @param {number} ms */
  moveClock(ms) {
    this.#clockOffsetMs += ms;
  }

  /**
   * @param {string} level
   * @param {string} tag
   * @param {string} text
   */
  log(level, tag, text) {
    this.network.emit('log', this, { level, tag, text });
  }

  /**
   * Whether the device manager lists `other`, which says nothing of whether it can be reached.
   * @param {Board} other
   */
  sees(other) {
    return other !== this && this.paired && other.paired && this.link.present && other.link.present;
  }

  peers() {
    return this.network.boards.filter((other) => this.sees(other));
  }

  /** @param {string} networkId */
  peer(networkId) {
    const other = this.network.find(networkId);
    return other && this.sees(other) ? other : undefined;
  }

  mute() {
    this.link.sends = false;
  }

  deafen() {
    this.link.hears = false;
  }

  cut() {
    this.mute();
    this.deafen();
  }

  leave() {
    this.#announce(DeviceStateChange.UNAVAILABLE);
    this.link.present = false;
  }

  heal() {
    const returning = !this.link.present;
    this.link = { sends: true, hears: true, present: true };
    if (returning) this.announceArrival();
    this.network.releaseStalled();
  }

  /** @param {boolean} paired */
  setPaired(paired) {
    if (paired === this.paired) return;
    this.#reconnect(() => {
      this.paired = paired;
    });
  }

  /** @param {string} name */
  rename(name) {
    const undeclaredDetailsChanged = 3;
    this.name = name;
    for (const peer of this.peers()) peer.emit('peerChange', undeclaredDetailsChanged, this);
  }

  /** The platform changes a network id between connections, so peers see the board go and return. */
  rotateNetworkId() {
    this.#reconnect(() => {
      this.networkId = this.network.issueNetworkId(this);
    });
  }

  /** From OpenHarmony 5.1, the app's pairings go with it. */
  reinstall() {
    this.data.wipe();
    this.grantedPermissions.clear();
    this.refusedPermissions.clear();
    this.#reconnect(() => {
      this.paired = false;
      this.uuid = this.network.newId();
      this.networkId = this.network.issueNetworkId(this);
    });
  }

  announceArrival() {
    this.arrivals++;
    this.#announce(DeviceStateChange.UNKNOWN);
    this.#announce(DeviceStateChange.AVAILABLE);
  }

  /** @param {() => void} change  made while no peer sees the board */
  #reconnect(change) {
    this.#announce(DeviceStateChange.UNAVAILABLE);
    change();
    this.announceArrival();
  }

  /** @param {number} action */
  #announce(action) {
    for (const peer of this.peers()) {
      peer.emit('peerChange', action, this);
      this.emit('peerChange', action, peer);
    }
  }
}
