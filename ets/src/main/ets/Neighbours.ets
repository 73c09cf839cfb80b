import { common } from '@kit.AbilityKit';
import { distributedDeviceManager } from '@kit.DistributedServiceKit';
import { NativeBridge } from 'libharmony_mcp.so';
import { BridgeError, platformError } from './BridgeError';
import { NearbyBoard } from './Types';

type Manager = distributedDeviceManager.DeviceManager;

const DISCOVER_DEVICES: Record<string, number> = { 'discoverTargetType': 1 };
const BIND_BY_PIN = 1;

/** What a failed pairing gives in place of the declared BusinessError. `code` is how far it got, and may be 0. */
interface PairingFailure {
  code: number;
  reason?: number;
  errInfo?: string;
  message?: string;
}

function pairingError(failure: PairingFailure): BridgeError {
  const cause = failure.errInfo || failure.message || 'no reason was given';
  return new BridgeError('platform_error', `pairing failed (${failure.reason ?? failure.code}): ${cause}`);
}

function asBoard(device: distributedDeviceManager.DeviceBasicInfo): NearbyBoard {
  return { id: device.deviceId, name: device.deviceName };
}

/** The device manager: who is paired and present, and finding and pairing others. */
export class Neighbours {
  private readonly context: common.Context;
  private readonly native: NativeBridge;
  private manager?: Manager = undefined;
  private hasManagerDied: boolean = false;
  private isDiscovering: boolean = false;

  constructor(context: common.Context, native: NativeBridge) {
    this.context = context;
    this.native = native;
  }

  report(): void {
    try {
      const manager = this.current();
      const listed = manager.getAvailableDeviceListSync();
      this.native.neighboursListed(
        manager.getLocalDeviceId(),
        manager.getLocalDeviceNetworkId(),
        listed.map((device): string => device.networkId ?? ''),
        listed.map((device): string => device.deviceName)
      );
    } catch (thrown) {
      // When the app releases a manager of its own, this one dies with it and is not told.
      this.giveUpManager();
      throw thrown as Error;
    }
  }

  paired(): NearbyBoard[] {
    try {
      return this.current().getAvailableDeviceListSync().map(asBoard);
    } catch (thrown) {
      throw platformError(thrown) as Error;
    }
  }

  discover(onFound: (board: NearbyBoard) => void): void {
    this.stopDiscovering();
    try {
      const manager = this.current();
      manager.off('discoverSuccess');
      manager.on('discoverSuccess', (found): void => onFound(asBoard(found.device)));
      manager.startDiscovering(DISCOVER_DEVICES);
      this.isDiscovering = true;
    } catch (thrown) {
      throw platformError(thrown) as Error;
    }
  }

  stopDiscovering(): void {
    if (!this.isDiscovering) {
      return;
    }
    this.isDiscovering = false;
    try {
      const manager = this.current();
      manager.off('discoverSuccess');
      manager.stopDiscovering();
    } catch (thrown) {
      throw platformError(thrown) as Error;
    }
  }

  pair(id: string): Promise<void> {
    const bundleName = this.context.applicationInfo.name;
    const binding: Record<string, Object> = { 'bindType': BIND_BY_PIN, 'targetPkgName': bundleName, 'appName': bundleName };
    return new Promise<void>((resolve, reject) => {
      try {
        this.current().bindTarget(id, binding, (failure?: PairingFailure): void => failure ? reject(pairingError(failure)) : resolve());
      } catch (thrown) {
        reject(platformError(thrown));
      }
    });
  }

  release(): void {
    if (!this.manager) {
      return;
    }
    try {
      this.manager.off('deviceStateChange');
      this.manager.off('serviceDie');
      distributedDeviceManager.releaseDeviceManager(this.manager);
    } catch (thrown) {
      throw platformError(thrown) as Error;
    }
  }

  private current(): Manager {
    return this.manager && !this.hasManagerDied ? this.manager : this.connect();
  }

  /** The next use makes a new one. */
  private giveUpManager(): void {
    this.hasManagerDied = true;
    this.isDiscovering = false;
  }

  private connect(): Manager {
    try {
      const manager = distributedDeviceManager.createDeviceManager(this.context.applicationInfo.name);
      manager.on('deviceStateChange', (): void => this.native.neighboursChanged());
      manager.on('serviceDie', (): void => {
        this.giveUpManager();
        this.native.serviceDied();
      });
      this.manager = manager;
      this.hasManagerDied = false;
      return manager;
    } catch (thrown) {
      throw platformError(thrown) as Error;
    }
  }
}
