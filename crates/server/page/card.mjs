// One device's card. The hub says what is on it, and what each control sends.
import { controlDevice } from './commands.mjs';
import { INPUTS } from './inputs.mjs';
import { element, say, sayValue, showOutcome } from './text.mjs';

/** @import { Control, Device, Field } from './hub.mjs' */

export class Card {
  #inputs;
  #state = element('span', { className: 'state' });
  #readings = element('dl', {});
  #outcome = element('p', { className: 'outcome', role: 'status' });
  #commands = 0;
  #onGrown;

  /**
   * @param {Device} device
   * @param {boolean} mayControl
   * @param {() => void} onGrown  called when a new reading has moved what is below it
   */
  constructor(device, mayControl, onGrown) {
    const { device_name: name, panel } = device;
    this.device = device;
    this.#onGrown = onGrown;
    this.#inputs = panel.controls.map((control) => ({ control, input: this.#input(control) }));
    const rows = panel.buttons.map((row) =>
      element('div', { className: 'switch' }, ...row.map(({ action, label }) => element('button', { onclick: () => this.#send({ action }) }, label))));
    const tags = device.virtual ? [element('span', { className: 'tag' }, say('virtual'))] : [];
    this.element = element('article', { className: 'card device' },
      element('header', {}, element('h3', {}, name), ...tags, this.#state),
      element('fieldset', { disabled: !mayControl, ariaLabel: name },
        ...this.#inputs.map(({ input }) => input.element), this.#readings, element('div', { className: 'actions' }, ...rows)),
      this.#outcome);
  }

  /** Changes it in place, so that the keyboard keeps its focus. */
  show(device = this.device) {
    const { online, panel } = device;
    if (panel.readings.length !== this.device.panel.readings.length) this.#onGrown();
    this.device = device;
    this.#state.textContent = online ? panel.status ?? panel.kind : say('offline');
    this.element.dataset.state = online ? (panel.is_active ? 'active' : 'resting') : 'offline';
    for (const { control, input } of this.#inputs) input.show(this.#valueOf(control));
    this.#readings.replaceChildren(...panel.readings.map((field) =>
      element('div', {}, element('dt', {}, field.label), element('dd', {}, sayValue(field, this.#valueOf(field))))));
  }

  /**
   * A property may be named `constructor`, which every object inherits.
   * @param {Field} field
   */
  #valueOf({ property }) {
    return Object.hasOwn(this.device.state, property) ? this.device.state[property] : undefined;
  }

  /** @param {Control} control */
  #input(control) {
    return new INPUTS[control.type](control, (value, madeAt) => this.#send({ action: control.action, [control.argument]: value }, madeAt));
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
    this.show({ ...this.device, state: { ...this.device.state, ...result.state } });
  }
}
