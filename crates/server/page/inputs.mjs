// One class for each type of control. Each shows what the device last said, except while the person is choosing.
import { Slider } from './slider.mjs';
import { element, say, sayValue, textOf } from './text.mjs';
import { Wish } from './wish.mjs';

/** @import { Control } from './hub.mjs' */
/**
 * @import { Send } from './wish.mjs'
 * @typedef {{ element: HTMLElement, show: (value: unknown) => void }} Input
 */

class Choice {
  #options;
  #select;
  #wish;
  /** @type {unknown} */
  #value;

  /**
   * @param {Control} control
   * @param {Send} send
   */
  constructor({ label, options }, send) {
    this.#options = options;
    this.#wish = new Wish(send, () => this.show(this.#value));
    this.#select = element('select', { onchange: () => this.#wish.choose(options[this.#select.selectedIndex].value) },
      ...options.map((option) => element('option', { value: textOf(option.value) }, option.label)));
    this.element = element('label', {}, label, this.#select);
  }

  /** @param {unknown} value */
  show(value) {
    this.#value = value;
    if (!this.#wish.isHeld) this.#select.selectedIndex = this.#options.findIndex((option) => option.value === value);
  }
}

class Color {
  #control;
  #input = element('input', { type: 'color' });
  #reading = element('span', { className: 'reading' });
  #wish;
  /** @type {unknown} */
  #value;

  /**
   * @param {Control} control
   * @param {Send} send
   */
  constructor(control, send) {
    this.#control = control;
    this.#wish = new Wish(send, () => this.show(this.#value));
    this.#input.oninput = () => (this.#wish.isChoosing = true);
    this.#input.onchange = () => this.#wish.choose(this.#input.value);
    this.#input.onblur = () => this.#wish.letGo();
    this.element = element('label', {}, control.label, element('span', { className: 'picked' }, this.#reading, this.#input));
  }

  /** @param {unknown} value */
  show(value) {
    this.#value = value;
    this.#reading.textContent = sayValue(this.#control, value);
    if (!this.#wish.isHeld) this.#input.value = textOf(value ?? '#000000');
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
