// A slider that a finger can scroll past.
import { element, sayValue, textOf } from './text.mjs';
import { Wish } from './wish.mjs';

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
  #wish;
  /** @type {unknown} What the device last said. */
  #value;
  /** @type {{ x: number, y: number, isScroll: boolean } | undefined} */
  #touch;

  /**
   * @param {Control} control
   * @param {import('./wish.mjs').Send} send
   */
  constructor(control, send) {
    const range = /** @type {Range} */ (control.range);
    this.#control = control;
    this.#range = range;
    this.#wish = new Wish(send, () => this.show(this.#value));
    this.#input = element('input', { type: 'range', min: `${range.min}`, max: `${range.max}`, step: `${range.step}` });
    this.#input.onpointerdown = (event) => this.#press(event);
    this.#input.onpointercancel = () => this.#scroll();
    this.#input.onpointerup = (event) => this.#lift(event);
    this.#input.oninput = () => this.#move();
    this.#input.onchange = () => this.#choose();
    // The browser's last change comes with the end of the touch, after the pointer's events.
    for (const name of ['touchend', 'touchcancel', 'mouseup', 'blur']) this.#input.addEventListener(name, () => setTimeout(() => this.#letGo()));
    this.#input.onkeydown = () => (this.#touch = undefined);
    this.element = element('label', {}, control.label, this.#reading, this.#input);
  }

  /** @param {unknown} value */
  show(value) {
    this.#value = value;
    if (!this.#wish.isHeld) this.#input.value = textOf(value ?? this.#range.min);
    if (!this.#wish.isChoosing) this.#reading.textContent = sayValue(this.#control, value);
  }

  #letGo() {
    this.#touch = undefined;
    this.#wish.letGo();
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
    this.#wish.letGo();
  }

  #move() {
    if (this.#touch?.isScroll) return this.#scroll();
    this.#wish.isChoosing = true;
    this.#reading.textContent = sayValue(this.#control, this.#input.valueAsNumber);
  }

  #choose() {
    if (this.#touch?.isScroll) return this.#scroll();
    this.#wish.choose(this.#input.valueAsNumber);
  }
}
