// A mocked board with the real MCPBridge running on it, and the faults that can befall the two.
import { loadLibrary } from './load.mjs';

/**
 * @import { App } from './kit/app.mjs'
 * @import { Board } from './kit/board.mjs'
 * @import { Bridge, BridgeOptions, VirtualDevices } from './library.js'
 * @import { Fault } from './network-file.mjs'
 * @typedef {{ app: App, bridge: Bridge, started: Promise<void> }} Run
 */

export class Station {
  #options;
  /** @type {Run | undefined} */
  #run;
  /** Tells a restart that a later one, or the end, has overtaken it. */
  #stops = 0;
  /** Settles when every earlier run has closed. */
  #retired = Promise.resolve();
  #deviceFault = { delayMs: 0, failing: false };

  /**
   * @param {Board} board
   * @param {BridgeOptions & { virtualDevices: VirtualDevices }} options
   */
  constructor(board, options) {
    this.board = board;
    this.#options = options;
  }

  get bridge() {
    if (!this.#run) throw new Error(`the app on ${this.board.name} is not running`);
    return this.#run.bridge;
  }

  async start() {
    const app = this.board.launch();
    const bridge = new (loadLibrary(app).MCPBridge)(app.context, this.#options);
    this.#run = { app, bridge, started: bridge.init() };
    try {
      await this.#run.started;
    } catch (error) {
      if (!app.severed) throw error;
    }
  }

  /** Lets the app finish its calls in flight, then closes it. */
  async finish() {
    await this.#run?.bridge.close();
    await this.kill();
  }

  /** Ends the app as a power cut would. It is closed only to free its threads. */
  kill() {
    const run = this.#run;
    this.#run = undefined;
    this.#stops++;
    if (run) {
      run.app.sever();
      const closed = Promise.allSettled([run.started]).then(() => run.bridge.close());
      this.#retired = Promise.all([this.#retired, closed]).then(() => {});
    }
    return this.#retired;
  }

  /**
   * Takes effect at once. The promise waits only for an app that has to start again.
   * @param {Fault} fault
   * @returns {Promise<void> | void}
   */
  suffer(fault) {
    const { board } = this;
    switch (fault.do) {
      case 'cut': return board.cut();
      case 'mute': return board.mute();
      case 'deaf': return board.deafen();
      case 'leave': return board.leave();
      case 'heal': return this.#heal();
      case 'rotate': return board.rotateNetworkId();
      case 'skew': return board.moveClock(fault.ms);
      case 'replay': return board.data.resetWatermarks();
      case 'corrupt': return board.data.corrupt();
      case 'restart_service': return board.data.restart(fault.ms);
      case 'fill_queue': return board.data.fillQueues(fault.ms);
      case 'suspend': return this.#run?.app.suspend(fault.ms);
      case 'slow': return this.#setDeviceFault({ delayMs: fault.ms });
      case 'jam': return this.#setDeviceFault({ failing: true });
      case 'reboot': return this.#restart(() => {});
      case 'down': return this.#restart(() => board.network.sleep(fault.ms));
      case 'reinstall': return this.#restart(() => this.#reinstallAndPair());
    }
  }

  #reinstallAndPair() {
    this.board.reinstall();
    this.board.setPaired(true);
  }

  #heal() {
    this.#setDeviceFault({ delayMs: 0, failing: false });
    this.board.heal();
  }

  /** @param {{ delayMs?: number, failing?: boolean }} change */
  #setDeviceFault(change) {
    const { delayMs, failing } = Object.assign(this.#deviceFault, change);
    this.#options.virtualDevices.setFault(this.board.name, delayMs, failing);
  }

  /** @param {() => Promise<void> | void} whileStopped */
  async #restart(whileStopped) {
    const retired = this.kill();
    const stop = this.#stops;
    await Promise.all([retired, whileStopped()]);
    if (stop === this.#stops) await this.start();
  }
}
