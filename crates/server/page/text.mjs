// The hub's words, and making elements. Nothing on the page is ever parsed as HTML.

/** @import { Field, Told, Words } from './hub.mjs' */

export const language = navigator.language.startsWith('zh') ? 'zh-CN' : 'en';
/** @type {Record<string, string>} */
const WORDS = await fetch(`page/words-${language}.json`, { cache: 'no-cache' }).then((response) => response.json());
const SURE_WITHIN_MS = 4000;

/** @param {string} key */
export const say = (key) => WORDS[key];

/**
 * Any JSON value as text. A template would call its `toString`, which a caller can replace.
 * @param {unknown} value
 */
export const textOf = (value) => (typeof value === 'string' ? value : JSON.stringify(value) ?? '');

/** @param {Words} words */
export const sayCommand = ({ action, values }) => `${action} ${values}`.trim();

/**
 * A field's value as a person reads it.
 * @type {(field: Field, value: unknown) => string}
 */
export function sayValue({ options, unit }, value) {
  if (value === undefined || value === null) return '–';
  const label = options.find((option) => option.value === value)?.label;
  return label ?? (typeof value === 'boolean' ? say(`${value}`) : [textOf(value), unit].filter(Boolean).join(' '));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Array<Node | string>} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties).append(...children);
  return made;
}

/** @param {string} id */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * An input or a list of choices, by its id or by its name in a form.
 * @type {(id: string, name?: string) => HTMLInputElement}
 */
export const field = (id, name) => /** @type {HTMLInputElement} */ (name ? part(id).querySelector(`[name="${name}"]`) : part(id));

/** @type {(id: string, submit: () => unknown) => void} */
export function onSubmit(id, submit) {
  part(id).onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Draws a part again only when its data has changed. Focus returns to the element with the same `name`. True if it drew.
 * @type {(parent: Element, data: unknown, children: () => Node[]) => boolean}
 */
export function draw(parent, data, children) {
  const json = JSON.stringify(data);
  if (drawn.get(parent) === json) return false;
  const focused = parent.contains(document.activeElement) ? /** @type {HTMLElement} */ (document.activeElement) : undefined;
  parent.replaceChildren(...children());
  drawn.set(parent, json);
  const name = focused?.getAttribute('name');
  const successor = name ? /** @type {HTMLElement | null} */ (parent.querySelector(`[name="${CSS.escape(name)}"]`)) : focused;
  successor?.focus({ preventScroll: true });
  return true;
}

/**
 * For what cannot be undone: it acts on a second press.
 * @type {(key: string, act: () => unknown) => HTMLButtonElement}
 */
export function carefulButton(key, act) {
  const button = element('button', {}, say(key));
  button.onclick = (click) => {
    // A double click is one decision.
    if (button.className) return click.detail < 2 && act();
    Object.assign(button, { className: 'danger', textContent: `${say(key)} · ${say('are_you_sure')}` });
    return setTimeout(() => Object.assign(button, { className: '', textContent: say(key) }), SURE_WITHIN_MS);
  };
  return button;
}

/**
 * What the page itself knows of a call, where the hub has said nothing.
 * @type {(outcome: string, sentence?: string) => Told}
 */
export const ownOutcome = (outcome, sentence = '') => ({ outcome, word: say(outcome), sentence, at: Infinity, holds_while: null });

/**
 * @param {HTMLElement} line
 * @param {Told} [told]  none empties the line
 */
export function showOutcome(line, told) {
  line.dataset.outcome = told?.outcome ?? '';
  line.replaceChildren(...(told ? [element('b', {}, told.word), ` ${told.sentence}`] : []));
}
