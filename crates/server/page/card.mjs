// One device's card. Its controls come from the device's own description.
import { controlDevice } from './commands.mjs';
import { Slider } from './slider.mjs';
import { element, say, showOutcome, textOf } from './text.mjs';

/** @import { Device, Range } from './hub.mjs' */

/** The actions that switch a device, off and then on; the first pair that it has is used. */
const SWITCHES = [['lock', 'unlock'], ['close', 'open'], ['off', 'on']];
const NO_READINGS = ['device_id', 'device_name', 'device_type', 'room', 'online', 'virtual', 'conflict', 'age_ms', 'actions', 'ranges', 'units'];

export class Card {
  /** @type {Array<(device: Device) => void>} */
  #painters = [];
  #outcome = element('p', { className: 'outcome', role: 'status' });
  #commands = 0;

  /**
   * @param {Device} device
   * @param {boolean} mayControl
   */
  constructor(device, mayControl) {
    this.device = device;
    const pair = SWITCHES.find((actions) => actions.every((action) => device.actions.includes(action)));
    const state = element('span', { className: 'state' });
    const controls = [
      ...Object.entries(device.ranges).map(([field, range]) => this.#slider(field, range)),
      ...(device.modes ? [this.#modes(device.modes)] : []),
      pair ? this.#switch(pair) : this.#readings(),
    ];
    this.element = element('article', { className: 'card device' },
      element('header', {}, element('h3', {}, device.device_name), ...(device.virtual ? [element('span', { className: 'tag' }, say('virtual'))] : []), state),
      element('fieldset', { disabled: !mayControl, ariaLabel: device.device_name }, ...controls),
      this.#outcome);
    this.#painters.push(({ online, status }) => {
      const word = pair?.[0] === 'close' ? { on: 'open', off: 'closed' }[textOf(status)] : status;
      state.textContent = online ? (word ? say(`is_${textOf(word)}`) : '') : say('offline');
      this.element.dataset.state = online ? textOf(status) : 'offline';
    });
  }

  /** Changes it in place, so that the keyboard keeps its focus. */
  show(device = this.device) {
    this.device = device;
    for (const paint of this.#painters) paint(device);
  }

  /** @type {(command: object, madeAt?: number) => Promise<void>} */
  async #send(command, madeAt) {
    const pending = controlDevice(this.device.device_id, command, madeAt);
    // Counted after that call, which first sends a slider's earlier command.
    const turn = ++this.#commands;
    showOutcome(this.#outcome);
    const result = await pending;
    if (turn !== this.#commands) return;
    showOutcome(this.#outcome, result);
    // A control never rests on a wish: it goes back to what the device last said.
    this.show({ ...this.device, ...result.state });
  }

  /** @param {string[]} actions */
  #switch(actions) {
    const buttons = actions.toReversed().map((action) => element('button', { onclick: () => this.#send({ action }) }, say(action)));
    return element('div', { className: 'switch' }, ...buttons);
  }

  /**
   * @param {string} field
   * @param {Range} range
   */
  #slider(field, range) {
    const slider = new Slider(field, range, (value, madeAt) => this.#send({ action: `set_${field}`, value }, madeAt));
    this.#painters.push((device) => slider.show(device[field]));
    return slider.element;
  }

  /** @param {string[]} modes */
  #modes(modes) {
    const select = element('select', { onchange: () => this.#send({ action: 'set_mode', mode: select.value }) }, ...modes.map((value) => element('option', { value }, say(value))));
    this.#painters.push(({ mode }) => (select.value = textOf(mode)));
    return element('label', {}, say('mode'), select);
  }

  #readings() {
    const list = element('dl', {});
    this.#painters.push((device) => {
      const readings = Object.entries(device).filter(([field]) => !NO_READINGS.includes(field));
      list.replaceChildren(...readings.map(([field, value]) => element('div', {}, element('dt', {}, say(field)), element('dd', {}, `${say(textOf(value))} ${device.units?.[field] ?? ''}`))));
    });
    return list;
  }
}
