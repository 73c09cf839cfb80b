// @kit.DistributedServiceKit: the device manager.
import { createHash } from 'node:crypto';
import { Code, businessError, checkArgument } from './errors.mjs';
import { Listeners } from './listeners.mjs';

/**
 * @import { App } from './app.mjs'
 * @import { Board } from './board.mjs'
 * @import { Listener } from './listeners.mjs'
 * @typedef {{ newest?: Listeners, cancelDiscoveryTimeout?: () => void }} Registration  a process has one for each bundle name
 */

export const DeviceStateChange = Object.freeze({ UNKNOWN: 0, AVAILABLE: 1, UNAVAILABLE: 2 });

const DISCOVERY_LASTS_MS = 120_000;
/** `code` is the stage that the pairing had reached, of which the first is 0. */
const PEER_REFUSED = { code: 0, reason: 96929763, errInfo: 'the other device refused' };

/** @param {App} app */
export function distributedServiceKit(app) {
  const { board } = app;
  /** @type {Map<string, Registration>} */
  const registrations = new Map();
  /** @type {WeakMap<object, Registration>} */
  const registrationOf = new WeakMap();

  /** @type {(event: string, data: unknown) => void} */
  const emit = (event, data) => registrations.forEach(({ newest }) => newest?.emit(event, data));
  /** @type {(action: number, peer: Board) => void} */
  const onPeerChange = (action, peer) => emit('deviceStateChange', { action, device: describe(board, peer) });
  const onDeath = () => emit('serviceDie', {});
  board.on('peerChange', onPeerChange).on('deviceManagerDeath', onDeath);
  app.hold(() => {
    board.off('peerChange', onPeerChange).off('deviceManagerDeath', onDeath);
    registrations.forEach(unregister);
  });

  const functions = board.calls.watch({
    /** @param {string} bundleName */
    createDeviceManager(bundleName) {
      checkArgument(typeof bundleName === 'string' && bundleName !== '', 'the bundle name must be a string');
      const registration = registrations.get(bundleName) ?? {};
      registrations.set(bundleName, registration);
      const manager = createDeviceManager(app, registration);
      registrationOf.set(manager, registration);
      return manager;
    },
    /** @param {object} manager */
    releaseDeviceManager(manager) {
      const registration = registrationOf.get(manager);
      checkArgument(registration, 'the argument must be a device manager');
      unregister(registration);
    },
  });
  return { distributedDeviceManager: Object.freeze({ DeviceStateChange, ...functions }) };
}

/**
 * Ends every manager of the bundle, until another is made.
 * @param {Registration} registration
 */
function unregister(registration) {
  endDiscovery(registration);
  registration.newest?.clear();
  registration.newest = undefined;
}

/** @param {Registration} registration */
function endDiscovery(registration) {
  registration.cancelDiscoveryTimeout?.();
  registration.cancelDiscoveryTimeout = undefined;
}

/**
 * Each installation of an app has its own id for a device.
 * @type {(board: Board, device: Board) => string}
 */
const deviceIdOf = (board, device) => createHash('sha256').update(board.uuid + device.uuid).digest('hex');
/** @type {(board: Board, device: Board) => object} */
const identify = (board, device) => ({ deviceId: deviceIdOf(board, device), deviceName: device.name, deviceType: 'UNKNOWN' });
/** @type {(board: Board, device: Board) => object} */
const describe = (board, device) => ({ ...identify(board, device), networkId: device.networkId });

/**
 * @param {App} app
 * @param {Registration} registration
 */
function createDeviceManager(app, registration) {
  const { board } = app;
  const listeners = new Listeners(app, ['deviceStateChange', 'discoverSuccess', 'discoverFailure', 'serviceDie']);
  registration.newest = listeners;
  const nearby = () => board.network.boards.filter((other) => other !== board && board.link.present && other.link.present);

  function checkUsable() {
    if (!board.maySync) throw businessError(Code.NO_PERMISSION, 'Permission verification failed.');
    if (!registration.newest || app.severed) throw businessError(Code.DEVICE_MANAGER_FAILED, 'Failed to execute the function.');
  }

  /** @param {string} deviceId */
  function findNearby(deviceId) {
    checkArgument(typeof deviceId === 'string', 'the device id must be a string');
    return nearby().find((other) => deviceIdOf(board, other) === deviceId);
  }

  return board.calls.watch({
    getAvailableDeviceListSync() {
      checkUsable();
      return board.peers().map((peer) => describe(board, peer));
    },
    getLocalDeviceNetworkId() {
      checkUsable();
      return board.networkId;
    },
    getLocalDeviceId() {
      checkUsable();
      return deviceIdOf(board, board);
    },
    /** @type {(event: string, listener: Listener) => void} */
    on(event, listener) {
      checkUsable();
      listeners.add(event, listener);
    },
    /** @type {(event: string, listener?: Listener) => void} */
    off: (event, listener) => listeners.remove(event, listener),
    /** @param {{ discoverTargetType: number }} parameters */
    startDiscovering(parameters) {
      checkUsable();
      checkArgument(parameters?.discoverTargetType === 1, 'discoverTargetType must be 1');
      if (registration.cancelDiscoveryTimeout) throw businessError(Code.DISCOVERY_UNAVAILABLE, 'Discovery unavailable.');
      registration.cancelDiscoveryTimeout = board.network.after(DISCOVERY_LASTS_MS, () => endDiscovery(registration));
      for (const other of nearby()) registration.newest?.emit('discoverSuccess', { device: identify(board, other) });
    },
    stopDiscovering() {
      checkUsable();
      endDiscovery(registration);
    },
    /**
     * @param {string} deviceId
     * @param {{ bindType: number, targetPkgName: string }} parameters
     * @param {(failure?: typeof PEER_REFUSED, result?: { deviceId: string }) => void} callback
     */
    bindTarget(deviceId, parameters, callback) {
      checkUsable();
      checkArgument(parameters?.bindType === 1 && typeof parameters.targetPkgName === 'string', 'bindType must be 1, with a targetPkgName');
      checkArgument(typeof callback === 'function', 'the callback must be a function');
      const target = findNearby(deviceId);
      if (!target?.userConsents) {
        app.notify(() => callback({ ...PEER_REFUSED }));
        return;
      }
      board.setPaired(true);
      target.setPaired(true);
      app.notify(() => callback(undefined, { deviceId }));
    },
    /** @param {string} deviceId */
    unbindTarget(deviceId) {
      checkUsable();
      const target = findNearby(deviceId);
      if (!target) throw businessError(Code.DEVICE_MANAGER_FAILED, 'Failed to execute the function.');
      target.setPaired(false);
    },
  });
}
