// The first pane: a request in words, finding devices, scenes and notifications.
import { callTool } from './commands.mjs';
import { Devices } from './devices.mjs';
import { readView } from './hub.mjs';
import { draw, element, field, onSubmit, part, say } from './text.mjs';
import { tell } from './toast.mjs';

/** @import { Outline, Update } from './hub.mjs' */

/**
 * Fills a list of choices with the whole home, and then its zones and rooms.
 * @type {(select: HTMLInputElement, outline: Outline) => void}
 */
export function offerPlaces(select, { places }) {
  const chosen = select.value;
  const names = places.map(({ name }) => name);
  draw(select, names, () => [element('option', { value: '' }, say('everywhere')), ...names.map((name) => element('option', { value: name }, name))]);
  select.value = names.includes(chosen) ? chosen : '';
}

export class Home {
  devices;
  /** @type {Outline | undefined} */
  #outline;
  /** @type {string | undefined} */
  #glance;
  #searches = 0;
  #onMoved;

  /** @param {() => void} onMoved  called when the hub's news has moved controls */
  constructor(onMoved) {
    this.#onMoved = onMoved;
    this.devices = new Devices(onMoved);
    field('search').oninput = field('place').onchange = () => this.#narrow();
    onSubmit('ask', () => {
      const [text, room] = [field('request').value, field('place').value];
      field('request').value = '';
      tell(callTool('handle_request', { text, ...(room && { room }) }));
    });
    onSubmit('save-scene', () => {
      const [name, room] = [field('save-scene', 'scene').value, field('save-scene', 'place').value];
      tell(callTool('capture_scene', { scene_name: name, ...(room && { room }) }));
    });
  }

  /** @param {Update} update */
  show({ outline, devices, scenes, notifications }) {
    const place = field('place').value;
    if (outline) {
      this.#outline = outline;
      part('ask').hidden = !outline.may_control || !outline.has_sentences;
      part('scene-saving').hidden = !outline.may_edit;
      for (const select of [field('place'), field('save-scene', 'place')]) offerPlaces(select, outline);
    }
    this.devices.update(devices, outline);
    if (outline && (place || field('search').value)) this.#narrow();
    this.#showGlances();
    const disabled = !this.#outline?.may_control;
    const sceneButton = (/** @type {Update['scenes'][number]} */ { name, label, description }) =>
      element('button', { name, title: description ?? '', disabled, onclick: () => tell(callTool('activate_scene', { scene_name: name })) }, label);
    const hasMoved = [
      draw(part('scenes'), [scenes, disabled], () => scenes.map(sceneButton)),
      draw(part('notifications'), notifications, () => notifications.map(notificationLine)),
    ];
    part('scene-list').toggleAttribute('hidden', scenes.length === 0);
    part('notification-list').toggleAttribute('hidden', notifications.length === 0);
    if (hasMoved.includes(true) && !part('home').hidden) this.#onMoved();
  }

  #showGlances() {
    const devices = [...this.devices.all.values()];
    const glances = (this.#outline?.glances ?? []).map((it) => ({ ...it, count: devices.filter((device) => device.glances.includes(it.name)).length }));
    draw(part('glances'), [glances, this.#glance], () =>
      glances.map(({ name, label, count }) => {
        const onclick = () => {
          this.#glance = this.#glance === name ? undefined : name;
          this.#showGlances();
          this.#narrow();
        };
        return element('button', { name, className: count > 0 ? name : '', ariaPressed: `${this.#glance === name}`, onclick }, `${label} `, element('b', {}, `${count}`));
      }));
  }

  async #narrow() {
    const turn = ++this.#searches;
    const text = field('search').value.trim();
    /** @type {string[] | undefined} */
    const found = text ? await readView({ view: 'search', text }).catch(() => []) : undefined;
    if (turn !== this.#searches) return;
    const rooms = this.#outline?.places.find(({ name }) => name === field('place').value)?.rooms;
    this.devices.narrow({ glance: this.#glance, rooms, ids: found && new Set(found) });
  }
}

/** @param {Update['notifications'][number]} notification */
function notificationLine({ text, time, name }) {
  const when = new Date(time).toLocaleString([], { hourCycle: 'h23', dateStyle: 'medium', timeStyle: 'short' });
  return element('li', {}, element('span', {}, text), element('small', {}, [when, name].filter(Boolean).join(' · ')));
}
