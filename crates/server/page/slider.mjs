// A slider that a finger can scroll past.
import { afterSettling } from './commands.mjs';
import { element, sayValue, textOf } from './text.mjs';

/** @import { Control, Range } from './hub.mjs' */

/** A touch this soon after the page has moved is there to stop it. */
const STILL_MS = 120;
let scrolledAt = -Infinity;
window.addEventListener('scroll', () => (scrolledAt = performance.now()), { passive: true });

export class Slider {
  #input;
  #reading = element('span', { className: 'reading' });
  #control;
  #range;
  #send;
  /** @type {unknown} What the device last said. */
  #value;
  /** While the person's choice is shown in its place. */
  #isHeld = false;
  /** @type {{ x: number, y: number, isScroll: boolean } | undefined} */
  #touch;

  /**
   * @param {Control} control
   * @param {(value: number, madeAt: number) => void} send
   */
  constructor(control, send) {
    const range = /** @type {Range} */ (control.range);
    this.#control = control;
    this.#range = range;
    this.#send = send;
    this.#input = element('input', { type: 'range', min: `${range.min}`, max: `${range.max}`, step: `${range.step}` });
    this.#input.onpointerdown = (event) => this.#press(event);
    this.#input.onpointercancel = () => this.#scroll();
    this.#input.onpointerup = (event) => this.#lift(event);
    this.#input.oninput = () => this.#move();
    this.#input.onchange = () => this.#choose();
    // The browser's last change comes with the end of the touch, after the pointer's events.
    for (const name of ['touchend', 'touchcancel', 'mouseup']) this.#input.addEventListener(name, () => setTimeout(() => (this.#touch = undefined)));
    this.#input.onkeydown = () => (this.#touch = undefined);
    this.element = element('label', {}, control.label, this.#reading, this.#input);
  }

  /** @param {unknown} value */
  show(value) {
    this.#value = value;
    if (this.#isHeld) return;
    this.#input.value = textOf(value ?? this.#range.min);
    this.#reading.textContent = sayValue(this.#control, value);
  }

  /** @param {PointerEvent} event */
  #press({ pointerType, clientX: x, clientY: y }) {
    this.#touch = pointerType === 'mouse' ? undefined : { x, y, isScroll: performance.now() - scrolledAt < STILL_MS };
  }

  /**
   * A browser may keep a swipe for the slider although it went mostly up or down.
   * @param {PointerEvent} event
   */
  #lift({ clientX: x, clientY: y }) {
    if (this.#touch && Math.abs(y - this.#touch.y) > Math.max(Math.abs(x - this.#touch.x), this.#input.offsetHeight / 2)) this.#scroll();
  }

  #scroll() {
    if (this.#touch) this.#touch.isScroll = true;
    this.#isHeld = false;
    this.show(this.#value);
  }

  #move() {
    if (this.#touch?.isScroll) return this.#scroll();
    this.#isHeld = true;
    this.#reading.textContent = sayValue(this.#control, this.#input.valueAsNumber);
  }

  #choose() {
    if (this.#touch?.isScroll) return this.#scroll();
    const value = this.#input.valueAsNumber;
    const madeAt = Date.now();
    afterSettling(this, () => {
      this.#isHeld = false;
      this.#send(value, madeAt);
    });
  }
}
