// The cards that are on show. A large home has only those made that a person has asked for.
import { Card } from './card.mjs';
import { draw, element, part, say } from './text.mjs';

/** @import { Device, Outline } from './hub.mjs' */
/** @typedef {{ glance?: string, rooms?: string[], ids?: Set<string> }} Filter */

const AT_A_TIME = 30;

/** @param {Device} device */
const shapeOf = ({ device_name: name, virtual, panel }) => JSON.stringify([name, virtual, panel.controls, panel.buttons]);

export class Devices {
  /** @type {Map<string, Device>} In the hub's order. */
  all = new Map();
  /** @type {Map<string, Card>} */
  #cards = new Map();
  /** @type {Filter} */
  #filter = {};
  /** @type {Set<string>} A lamp that is switched off under "On now" stays, or the next would move under the finger. */
  #fitted = new Set();
  #most = AT_A_TIME;
  #cardsMade = 0;
  /** @type {Outline | undefined} */
  #outline;
  #onMoved;

  /** @param {() => void} onMoved  called when the hub's news has moved controls */
  constructor(onMoved) {
    this.#onMoved = onMoved;
    part('more').onclick = () => {
      const firstNew = this.#most;
      this.#most += AT_A_TIME;
      this.#draw();
      part('rooms').querySelectorAll('article').item(firstNew)?.querySelector('button')?.focus();
    };
  }

  /**
   * @param {Device[]} devices
   * @param {Outline} [outline]  comes with every device
   */
  update(devices, outline) {
    const wasDrawn = Boolean(this.#outline);
    if (outline) this.all.clear();
    this.#outline = outline ?? this.#outline;
    for (const device of devices) this.all.set(device.device_id, device);
    for (const [id, card] of outline ? this.#cards : []) {
      const device = this.all.get(id);
      if (!device || shapeOf(device) !== shapeOf(card.device)) this.#cards.delete(id);
    }
    for (const device of devices) this.#cards.get(device.device_id)?.show(device);
    if ((outline || this.#filter.glance) && this.#draw() && wasDrawn) this.#onMoved();
  }

  /** @param {Filter} filter */
  narrow(filter) {
    this.#filter = filter;
    this.#fitted.clear();
    this.#most = AT_A_TIME;
    this.#draw();
  }

  outdateOutcomes() {
    for (const card of this.#cards.values()) card.outdateOutcome();
  }

  /** @param {Device} device */
  #fits({ device_id: id, room, glances }) {
    const { glance, rooms, ids } = this.#filter;
    if (glance && glances.includes(glance)) this.#fitted.add(id);
    return (!glance || this.#fitted.has(id)) && (!rooms || rooms.includes(room ?? '')) && (!ids || ids.has(id));
  }

  /** @param {Device} device */
  #cardOf(device) {
    const known = this.#cards.get(device.device_id);
    if (known) return known;
    const card = new Card(device, this.#outline?.may_control ?? false, this.#onMoved);
    card.show(device);
    this.#cards.set(device.device_id, card);
    this.#cardsMade++;
    return card;
  }

  #draw() {
    const fitting = [...this.all.values()].filter((device) => this.#fits(device));
    const cards = fitting.slice(0, this.#most).map((device) => this.#cardOf(device));
    part('more').hidden = cards.length === fitting.length;
    const whyNone = this.#outline?.why_empty || say('no_match');
    const layout = [this.#cardsMade, whyNone, cards.map(({ device }) => [device.device_id, device.room])];
    return draw(part('rooms'), layout, () => (cards.length > 0 ? inRooms(cards) : [element('p', { className: 'quiet empty' }, whyNone)]));
  }
}

/** @param {Card[]} cards */
function inRooms(cards) {
  /** @type {Map<string, HTMLElement>} */
  const grids = new Map();
  for (const card of cards) {
    const room = card.device.room ?? say('no_room');
    const grid = grids.get(room) ?? element('div', { className: 'grid' });
    grid.append(card.element);
    grids.set(room, grid);
  }
  return [...grids].map(([room, grid]) => element('section', {}, element('h2', {}, room), grid));
}
