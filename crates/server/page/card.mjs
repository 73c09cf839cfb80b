// One device's card. The hub says what is on it, and what each control sends.
import { controlDevice } from './commands.mjs';
import { openDetails } from './details.mjs';
import { INPUTS } from './inputs.mjs';
import { draw, element, ownOutcome, say, sayValue, showOutcome } from './text.mjs';
import { complain, dismiss } from './toast.mjs';

/** @import { Control, Device, Told } from './hub.mjs' */

/** Good news needs no longer than this to be read. */
const CONFIRMED_MS = 10_000;

export class Card {
  #inputs;
  #state = element('span', { className: 'state' });
  #readings = element('dl', {});
  #outcome = element('p', { className: 'outcome', role: 'status' });
  /** @type {Told | undefined} */
  #told;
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
    const more = element('button', { className: 'more', name: device.device_id, ariaLabel: say('details'), onclick: () => openDetails(device.device_id).catch(complain) });
    this.element = element('article', { className: 'card device' },
      element('header', {}, element('h3', {}, name), ...tags, this.#state, more),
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
    const readings = panel.readings.map((field) => [field.label, sayValue(field, this.#valueOf(field))]);
    draw(this.#readings, readings, () => readings.map(([label, value]) => element('div', {}, element('dt', {}, label), element('dd', {}, value))));
    if (this.#told && online && device.at > this.#told.at && !this.#holds(this.#told)) this.#tell();
  }

  /** @param {Told} told */
  #holds({ holds_while: values }) {
    return values !== null && Object.entries(values).every(([property, value]) => (this.#valueOf({ property }) ?? null) === value);
  }

  /** Has the outcome go with the hub's next news of the device, which may come from another run of the hub. */
  outdateOutcome() {
    if (this.#told && this.#told.outcome !== 'waiting') this.#told = { ...this.#told, at: -1, holds_while: null };
  }

  /** @param {Told} [told] */
  #tell(told) {
    this.#told = told;
    showOutcome(this.#outcome, told);
  }

  /**
   * A property may be named `constructor`, which every object inherits.
   * @param {{ property: string }} field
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
    // Its Undo would now undo this.
    dismiss();
    this.#tell(ownOutcome('waiting'));
    const result = await pending;
    if (turn !== this.#commands) return;
    this.#tell(result.told);
    if (result.success) setTimeout(() => turn === this.#commands && this.#tell(), CONFIRMED_MS);
    // A control never rests on a wish: it goes back to what the device last said.
    this.show({ ...this.device, state: { ...this.device.state, ...result.state } });
  }
}
