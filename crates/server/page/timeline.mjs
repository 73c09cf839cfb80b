// What happened and who did it, by day.
import { readView } from './hub.mjs';
import { draw, element, say, showOutcome } from './text.mjs';

/** @import { Told } from './hub.mjs' */
/**
 * @typedef {{ day: string, clock: string, text: string, who: string, told: Told | null, is_gap: boolean }} Line
 * @typedef {{ lines: Line[], next_cursor: string | null, note: string }} Page
 */

const AT_A_TIME = 40;

export class Timeline {
  #parent;
  /** @type {string | undefined} */
  #deviceId;
  #most = AT_A_TIME;
  #reads = 0;

  /** @param {HTMLElement} parent */
  constructor(parent) {
    this.#parent = parent;
  }

  /** @param {string} [deviceId]  default: the whole home */
  open(deviceId) {
    this.#deviceId = deviceId;
    this.#most = AT_A_TIME;
    draw(this.#parent, null, () => []);
    return this.refresh();
  }

  async refresh() {
    const turn = ++this.#reads;
    /** @type {Page} */
    let whole = { lines: [], next_cursor: null, note: '' };
    // A page may be empty, in a home that is full of measurements.
    for (let pages = 0; pages * AT_A_TIME < this.#most && (pages === 0 || (whole.next_cursor && whole.lines.length < this.#most)); pages++) {
      /** @type {Page} */
      const page = await readView({ view: 'timeline', device_id: this.#deviceId, cursor: whole.next_cursor }).catch((error) => ({ lines: [], next_cursor: null, note: error.message }));
      whole = { ...page, lines: [...whole.lines, ...page.lines] };
    }
    if (turn !== this.#reads) return;
    const lines = whole.lines.slice(0, this.#most);
    const hasMore = Boolean(whole.next_cursor) || whole.lines.length > lines.length;
    const note = whole.note || (lines.length === 0 && !hasMore ? say('nothing_yet') : '');
    const earlier = () => {
      this.#most += AT_A_TIME;
      this.refresh();
    };
    draw(this.#parent, [lines, hasMore, note], () => [
      element('p', { className: 'quiet empty' }, note),
      ...byDay(lines),
      element('button', { name: 'earlier', className: 'wide', hidden: !hasMore && this.#most === AT_A_TIME, ariaDisabled: `${!hasMore}`, onclick: earlier }, say('earlier')),
    ]);
  }
}

/** @param {Line[]} lines */
function byDay(lines) {
  /** @type {Map<string, HTMLElement>} */
  const lists = new Map();
  for (const { day, clock, text, who, told, is_gap: isGap } of lines) {
    const outcome = element('p', { className: 'outcome' });
    showOutcome(outcome, told ?? undefined);
    const list = lists.get(day) ?? element('ol', { className: 'card list' });
    list.append(element('li', { className: isGap ? 'quiet' : '' }, element('span', {}, text), element('time', {}, clock), element('small', {}, who), outcome));
    lists.set(day, list);
  }
  return [...lists].flatMap(([day, list]) => [element('h2', {}, day), list]);
}
