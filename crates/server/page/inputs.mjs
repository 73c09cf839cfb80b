// One class for each type of control. Each shows what the device last said, except while the person is choosing.
import { afterSettling } from './commands.mjs';
import { Slider } from './slider.mjs';
import { element, say, sayValue, textOf } from './text.mjs';

/** @import { Control } from './hub.mjs' */
/**
 * @typedef {(value: unknown, madeAt?: number) => void} Send
 * @typedef {{ element: HTMLElement, show: (value: unknown) => void }} Input
 */

/** A list or a colour picker changes at each arrow key or drag, so its choice is sent once it has settled. */
class Picker {
  /** While the person's choice is shown in place of the device's value. */
  isHeld = false;

  /** @type {(value: unknown, send: Send) => void} */
  choose(value, send) {
    const madeAt = Date.now();
    this.isHeld = true;
    afterSettling(this, () => {
      this.isHeld = false;
      send(value, madeAt);
    });
  }
}

class Choice extends Picker {
  #options;
  #select;

  /**
   * @param {Control} control
   * @param {Send} send
   */
  constructor({ label, options }, send) {
    super();
    this.#options = options;
    this.#select = element('select', { onchange: () => this.choose(options[this.#select.selectedIndex].value, send) },
      ...options.map((option) => element('option', { value: textOf(option.value) }, option.label)));
    this.element = element('label', {}, label, this.#select);
  }

  /** @param {unknown} value */
  show(value) {
    if (!this.isHeld) this.#select.selectedIndex = this.#options.findIndex((option) => option.value === value);
  }
}

class Color extends Picker {
  #control;
  #input = element('input', { type: 'color' });
  #reading = element('span', { className: 'reading' });
  /** @type {unknown} */
  #value;

  /**
   * @param {Control} control
   * @param {Send} send
   */
  constructor(control, send) {
    super();
    this.#control = control;
    this.#input.oninput = () => (this.isHeld = true);
    this.#input.onchange = () => this.choose(this.#input.value, send);
    // A picker that is dismissed says nothing.
    this.#input.onblur = () => {
      this.isHeld = false;
      this.show(this.#value);
    };
    this.element = element('label', {}, control.label, element('span', { className: 'picked' }, this.#reading, this.#input));
  }

  /** @param {unknown} value */
  show(value) {
    this.#value = value;
    this.#reading.textContent = sayValue(this.#control, value);
    if (!this.isHeld) this.#input.value = textOf(value ?? '#000000');
  }
}

/** Two buttons, because a checkbox would move before the device had confirmed. */
class YesOrNo {
  #buttons;

  /**
   * @param {Control} control
   * @param {Send} send
   */
  constructor({ label, options }, send) {
    this.#buttons = options.map((option) => ({ value: option.value, button: element('button', { onclick: () => send(option.value) }, option.label) }));
    this.element = element('div', { className: 'pair', role: 'group', ariaLabel: label }, label, element('div', {}, ...this.#buttons.map(({ button }) => button)));
  }

  /** @param {unknown} current */
  show(current) {
    for (const { value, button } of this.#buttons) button.ariaPressed = `${value === current}`;
  }
}

/** Text or a number. Only Enter or the button sends it, and only once it has been edited; Escape takes the edit back. */
class Typed {
  #control;
  #input;
  #reading = element('span', { className: 'reading' });
  #button = element('button', { ariaDisabled: 'true' }, say('set'));
  #isEdited = false;
  /** @type {unknown} */
  #value;

  /**
   * @param {Control} control
   * @param {Send} send
   */
  constructor(control, send) {
    const { type, label, range, max_length: maxLength } = control;
    const isNumber = type === 'number';
    const limits = range ? { min: `${range.min}`, max: `${range.max}`, step: `${range.step}` } : { step: 'any' };
    this.#control = control;
    // A pattern counts characters as the hub does. `maxLength` would count an emoji twice.
    this.#input = element('input', { type, ariaLabel: label, autocomplete: 'off', ...(isNumber ? { ...limits, required: true } : { pattern: `.{0,${maxLength}}` }) });
    this.#input.oninput = () => this.#setEdited(true);
    this.#input.onkeydown = ({ key }) => {
      if (key !== 'Escape') return;
      this.#setEdited(false);
      this.show(this.#value);
    };
    this.element = element('form', { className: 'typed' }, element('div', { className: 'pair' }, label, this.#reading), this.#input, this.#button);
    this.element.onsubmit = (event) => {
      event.preventDefault();
      if (!this.#isEdited) return;
      this.#setEdited(false);
      send(isNumber ? this.#input.valueAsNumber : this.#input.value);
    };
  }

  /** @param {boolean} isEdited */
  #setEdited(isEdited) {
    this.#isEdited = isEdited;
    this.#button.ariaDisabled = `${!isEdited}`;
  }

  /** @param {unknown} value */
  show(value) {
    this.#value = value;
    this.#reading.textContent = sayValue(this.#control, value);
    if (!this.#isEdited) this.#input.value = textOf(value ?? '');
  }
}

/** @type {Record<Control['type'], new (control: Control, send: Send) => Input>} */
export const INPUTS = { slider: Slider, number: Typed, text: Typed, choice: Choice, boolean: YesOrNo, color: Color };
