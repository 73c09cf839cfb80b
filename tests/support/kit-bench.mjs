// Boards with an open store and a clock that the test moves, for testing the mocks themselves.
import { DATASYNC_PERMISSION } from '../host/kit/ability.mjs';
import { Network } from '../host/kit/network.mjs';

export const STORE_ID = 'bench';

const TURNS_TO_SETTLE = 12;

/** Lets everything finish that needs no time to pass. */
export async function settle() {
  for (let turn = 0; turn < TURNS_TO_SETTLE; turn++) await new Promise(setImmediate);
}

export const keysOf = (entries) => entries.map((entry) => entry.key);

/** What a failure looks like when the store has no code for it. */
export const UNMAPPED = { code: '', message: '' };

export class Bench {
  #timers;

  constructor(t, conditions = {}, seed = 0) {
    this.#timers = t.mock.timers;
    this.#timers.enable({ apis: ['setTimeout'] });
    this.network = new Network(seed);
    Object.assign(this.network.conditions, conditions);
    t.after(() => this.network.close());
  }

  /** Moves the clock in one step: a timer that is set on the way waits for the next. */
  async pass(ms) {
    await settle();
    this.#timers.tick(ms);
    await settle();
  }

  /** Adds a board and opens the store on it. */
  join(name, { store, ...boardOptions } = {}) {
    return openApp(this.network.addBoard(name, boardOptions), store);
  }

  async joinAll(...names) {
    return Promise.all(names.map((name) => this.join(name)));
  }

  /** Adds boards that have already exchanged metadata, over a perfect link. */
  async joinAcquainted(...names) {
    const { conditions } = this.network;
    this.network.conditions = new Network().conditions;
    const peers = await this.joinAll(...names);
    for (const { store, kv } of peers) store.sync([], kv.SyncMode.PUSH_ONLY);
    await settle();
    for (const { completions } of peers) completions.length = 0;
    this.network.conditions = conditions;
    return peers;
  }
}

/** Starts an app that opens the store, and records the notifications it gets. */
export async function openApp(board, storeOptions = {}) {
  const app = board.launch();
  const { distributedKVStore: kv } = app.kits['@kit.ArkData'];
  const { distributedDeviceManager: dm } = app.kits['@kit.DistributedServiceKit'];
  await app.kits['@kit.AbilityKit'].abilityAccessCtrl.createAtManager().requestPermissionsFromUser(app.context, [DATASYNC_PERMISSION]);

  const manager = kv.createKVManager({ bundleName: board.bundleName, context: app.context });
  const options = { kvStoreType: kv.KVStoreType.SINGLE_VERSION, securityLevel: kv.SecurityLevel.S1, ...storeOptions };
  const store = await manager.getKVStore(STORE_ID, options);
  const changes = [];
  const completions = [];
  store.on('dataChange', kv.SubscribeType.SUBSCRIBE_TYPE_REMOTE, (change) => changes.push(change));
  store.on('syncComplete', (results) => completions.push(results));

  return {
    app, board, kv, manager, options, store, changes, completions,
    devices: dm.createDeviceManager(board.bundleName),
    keys: async () => keysOf(await store.getEntries(new kv.Query())),
    /** Pushes to one peer and lets what needs no time happen. */
    async push(peer, prefix) {
      const query = prefix === undefined ? [] : [new kv.Query().prefixKey(prefix)];
      store.sync([peer.board.networkId], ...query, kv.SyncMode.PUSH_ONLY);
      await settle();
    },
  };
}
