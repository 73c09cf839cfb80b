import { common } from '@kit.AbilityKit';
import { distributedKVStore } from '@kit.ArkData';
import { hilog } from '@kit.PerformanceAnalysisKit';
import { NativeBridge, PlatformCall, WritePlatformCall } from 'libharmony_mcp.so';
import { describe, platformError } from './BridgeError';
import { unhandled } from './Exhaustive';
import { Neighbours } from './Neighbours';

const KEY_NOT_FOUND = 15100004;
const LOG_DOMAIN = 0x4d43;

export function warn(text: string): void {
  hilog.warn(LOG_DOMAIN, 'harmony-mcp', '%{public}s', text);
}

/** Makes the calls that Rust hands it, most of them to the KV store, and reports back. */
export class Platform {
  private readonly context: common.Context;
  private readonly native: NativeBridge;
  private readonly neighbours: Neighbours;
  private store?: distributedKVStore.SingleKVStore = undefined;
  /** What `close` must undo, in the order it was done. */
  private undo: (() => Promise<void> | void)[] = [];
  private isClosed: boolean = false;

  constructor(context: common.Context, native: NativeBridge, neighbours: Neighbours) {
    this.context = context;
    this.native = native;
    this.neighbours = neighbours;
  }

  async perform(call: PlatformCall): Promise<void> {
    try {
      this.native.callSucceeded(call.id, await this.attempt(call));
    } catch (thrown) {
      this.native.callFailed(call.id, describe(thrown));
    }
  }

  /** Does not wait for the platform, which may never answer. */
  close(): void {
    this.isClosed = true;
    for (const step of this.undo.splice(0).reverse()) {
      const run = async (): Promise<void> => step();
      run().catch((thrown: Object) => warn(`while closing: ${describe(thrown)}`));
    }
  }

  private async attempt(call: PlatformCall): Promise<string[]> {
    if (this.isClosed) {
      throw new Error('the bridge was closed');
    }
    switch (call.kind) {
      case 'open':
        await this.open(call.storeId);
        return [];
      case 'listNeighbours':
        this.neighbours.report();
        return [];
      case 'read':
        return this.read(call.key);
      case 'scan':
        return this.scan(call.prefix);
      case 'write':
        await this.write(call);
        return [];
      default:
        return unhandled(call);
    }
  }

  private async open(storeId: string): Promise<void> {
    try {
      const bundleName = this.context.applicationInfo.name;
      const manager = distributedKVStore.createKVManager({ bundleName, context: this.context });
      const store = await manager.getKVStore<distributedKVStore.SingleKVStore>(storeId, {
        kvStoreType: distributedKVStore.KVStoreType.SINGLE_VERSION,
        securityLevel: distributedKVStore.SecurityLevel.S1,
        backup: false
      });
      this.store = store;
      this.undo.push((): Promise<void> => manager.closeKVStore(bundleName, storeId));
      if (this.isClosed) {
        this.close();
        return;
      }
      const onChange = (change: distributedKVStore.ChangeNotification): void =>
        this.native.rowsArrived(flatten(change.insertEntries.concat(change.updateEntries)));
      const onComplete = (results: [string, number][]): void =>
        this.native.pushEnded(results.some((result: [string, number]): boolean => result[1] !== 0));
      const onDeath = (): void => this.native.serviceDied();
      store.on('dataChange', distributedKVStore.SubscribeType.SUBSCRIBE_TYPE_REMOTE, onChange);
      this.undo.push((): void => stopListening(store, onChange));
      store.on('syncComplete', onComplete);
      this.undo.push((): void => store.off('syncComplete', onComplete));
      manager.on('distributedDataServiceDie', onDeath);
      this.undo.push((): void => manager.off('distributedDataServiceDie', onDeath));
      this.undo.push((): void => this.neighbours.release());
    } catch (thrown) {
      throw platformError(thrown) as Error;
    }
  }

  private async scan(prefix: string): Promise<string[]> {
    try {
      return flatten(await this.store!.getEntries(prefix));
    } catch (thrown) {
      throw platformError(thrown) as Error;
    }
  }

  private async read(key: string): Promise<string[]> {
    try {
      return [key, `${await this.store!.get(key)}`];
    } catch (thrown) {
      if (Number(thrown.code) === KEY_NOT_FOUND) {
        return [];
      }
      throw thrown as Error;
    }
  }

  private async write(call: WritePlatformCall): Promise<void> {
    try {
      const store = this.store!;
      const entries: distributedKVStore.Entry[] = [];
      for (let at = 0; at < call.rows.length; at += 2) {
        entries.push({ key: call.rows[at], value: { type: distributedKVStore.ValueType.STRING, value: call.rows[at + 1] } });
      }
      if (entries.length > 0) {
        await store.putBatch(entries);
      }
      if (call.networkIds.length === 0) {
        return;
      }
      if (call.keyPrefix === undefined) {
        store.sync(call.networkIds, distributedKVStore.SyncMode.PUSH_ONLY);
      } else {
        store.sync(call.networkIds, new distributedKVStore.Query().prefixKey(call.keyPrefix), distributedKVStore.SyncMode.PUSH_ONLY);
      }
    } catch (thrown) {
      throw platformError(thrown) as Error;
    }
  }
}

function stopListening(store: distributedKVStore.SingleKVStore, onChange: (change: distributedKVStore.ChangeNotification) => void): void {
  try {
    store.off('dataChange', onChange);
  } catch (thrown) {
    throw platformError(thrown) as Error;
  }
}

function flatten(entries: distributedKVStore.Entry[]): string[] {
  const rows: string[] = [];
  for (const entry of entries) {
    rows.push(entry.key, `${entry.value.value}`);
  }
  return rows;
}
