// A person's choice, which a control shows in place of its device's value until the hub has answered.
import { afterSettling } from './commands.mjs';

/** @typedef {(value: unknown, madeAt?: number) => Promise<void>} Send */

export class Wish {
  /** The person is still moving the control, or has only just stopped. */
  isChoosing = false;
  #isSettling = false;
  #unanswered = 0;
  #send;
  #onChange;

  /**
   * @param {Send} send
   * @param {() => void} onChange  called when the control may have to show its device's value again
   */
  constructor(send, onChange) {
    this.#send = send;
    this.#onChange = onChange;
  }

  /** A control that went back sooner would start the next arrow key from an old value. */
  get isHeld() {
    return this.isChoosing || this.#unanswered > 0;
  }

  /**
   * A control changes at each arrow key or drag, so the value is sent once it has settled.
   * @param {unknown} value
   */
  choose(value) {
    const madeAt = Date.now();
    this.isChoosing = this.#isSettling = true;
    afterSettling(this, async () => {
      this.isChoosing = this.#isSettling = false;
      this.#unanswered++;
      await this.#send(value, madeAt);
      this.#unanswered--;
      this.#onChange();
    });
  }

  /** The person has let go. A control that ends where it began reports no choice. */
  letGo() {
    this.isChoosing = this.#isSettling;
    this.#onChange();
  }
}
