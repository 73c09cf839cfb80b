import { describe } from './BridgeError';
import { warn } from './Platform';
import { DeviceRun, DeviceState } from './Types';

/** One run of a handler, and what Rust has said of it since it began. */
export class HandlerRun implements DeviceRun {
  isInterrupted: boolean = false;
  /** Settles if Rust stops waiting for the answer. */
  readonly withdrawn: Promise<void>;
  withdraw: () => void = () => {};
  readonly underWay: (state?: DeviceState) => Promise<void>;
  private interruptListener?: () => void = undefined;

  constructor(underWay: (state?: DeviceState) => Promise<void>) {
    this.underWay = underWay;
    this.withdrawn = new Promise<void>((resolve) => this.withdraw = resolve);
  }

  onInterrupt(listener: () => void): void {
    this.interruptListener = listener;
    if (this.isInterrupted) {
      this.interrupt();
    }
  }

  /** The listener runs now, so that what it does to the motor comes before the next command. */
  async interrupt(): Promise<void> {
    this.isInterrupted = true;
    try {
      await this.interruptListener?.();
    } catch (thrown) {
      warn(`a listener threw: ${describe(thrown)}`);
    }
  }
}
