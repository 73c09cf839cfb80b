// The questions that wait for a person. A press that was meant for something else must not answer one.
import { answerQuestion } from './hub.mjs';
import { element, say, sayCommand } from './text.mjs';

/** @import { Question } from './hub.mjs' */

/** Longer than a double click, and than it takes to stop a finger that is on its way. */
export const DEAD_MS = 700;

class QuestionBox {
  #buttons;
  #trouble = element('small', { className: 'trouble' });
  #timeLeft = element('small', { ariaHidden: 'true' });
  #endsAt;
  #place = '';
  #liveAt = Infinity;
  #wasPressedDead = false;

  /**
   * @param {string} id
   * @param {Question} question
   */
  constructor(id, question) {
    this.#buttons = ['decline', 'approve'].map((answer) =>
      element('button', { className: answer === 'approve' ? 'primary' : '', ariaDisabled: 'true', onclick: (event) => this.#answer(id, answer, event) }, say(answer)));
    this.#endsAt = question.ends_at;
    const subject = [question.room, question.device_name, sayCommand(question.words)].filter(Boolean).join(' · ');
    const words = element('p', {}, element('b', {}, subject), element('small', {}, `${question.who} ${say('asks')}`), this.#timeLeft, this.#trouble);
    this.element = element('div', { className: 'card question', tabIndex: -1, onpointerdown: () => this.#press() }, words, element('div', { className: 'answers' }, ...this.#buttons));
  }

  /** @param {boolean} wasUnseen  whether the page has only now come into view */
  watch(wasUnseen) {
    const { x, y } = this.#buttons[1].getBoundingClientRect();
    const place = `${Math.round(x)} ${Math.round(y)}`;
    if (wasUnseen || place !== this.#place) this.#liveAt = performance.now() + DEAD_MS;
    this.#place = place;
    const left = `${Math.max(0, Math.ceil((this.#endsAt - Date.now()) / 1000))} ${say('seconds_left')}`;
    if (this.#timeLeft.textContent !== left) this.#timeLeft.textContent = left;
    for (const button of this.#buttons) button.ariaDisabled = `${this.#isDead}`;
  }

  get #isDead() {
    return performance.now() < this.#liveAt;
  }

  #press() {
    this.watch(false);
    this.#wasPressedDead = this.#isDead;
    // Someone who keeps tapping has not stopped to read.
    if (this.#wasPressedDead) this.#liveAt = performance.now() + DEAD_MS;
  }

  /** @type {(id: string, answer: string, click: MouseEvent) => Promise<void>} */
  async #answer(id, answer, click) {
    this.watch(false);
    const isByPointer = click.detail > 0;
    if (this.#isDead || (isByPointer && this.#wasPressedDead)) return;
    if (!(await answerQuestion(id, answer))) this.#trouble.textContent = say('answer_lost');
  }
}

export class Questions {
  /** @type {Map<string, QuestionBox>} */
  #boxes = new Map();
  #list;
  #declineAll;
  /** @type {Element | null} What had the focus before the first question took it. */
  #formerFocus = null;
  #frame = 0;
  #lastFrameAt = 0;

  /**
   * @param {HTMLElement} list
   * @param {HTMLElement} declineAll
   */
  constructor(list, declineAll) {
    this.#list = list;
    this.#declineAll = declineAll;
    declineAll.onclick = async () => {
      // One at a time, since the browser has few connections. One that is asked meanwhile has not been seen.
      for (const id of [...this.#boxes.keys()]) await answerQuestion(id, 'decline');
    };
  }

  /**
   * True if a question went, and so uncovered what was beneath it.
   * @param {Record<string, Question>} questions
   * @param {() => void} makeWay  closes whatever would hide a new one
   */
  show(questions, makeWay) {
    const hadFocus = this.#list.parentElement?.contains(document.activeElement);
    const over = [...this.#boxes].filter(([id]) => !Object.hasOwn(questions, id));
    for (const [id, box] of over) {
      box.element.remove();
      this.#boxes.delete(id);
    }
    // Ids sort in the order asked.
    for (const id of Object.keys(questions).sort().filter((id) => !this.#boxes.has(id))) {
      const box = new QuestionBox(id, questions[id]);
      this.#boxes.set(id, box);
      this.#list.append(box.element);
      makeWay();
      if (this.#boxes.size === 1) this.#takeFocus(box);
    }
    this.#declineAll.toggleAttribute('hidden', this.#boxes.size < 2);
    if (hadFocus && document.activeElement === document.body) {
      const next = this.#list.firstElementChild ?? this.#formerFocus;
      if (next instanceof HTMLElement) next.focus({ preventScroll: true });
    }
    this.#watch();
    return over.length > 0;
  }

  /**
   * It goes to the box and not to a button, which a key that is already on its way would press.
   * @param {QuestionBox} box
   */
  #takeFocus(box) {
    this.#formerFocus = document.activeElement;
    const isTyping = this.#formerFocus instanceof HTMLInputElement && ['text', 'search'].includes(this.#formerFocus.type) && this.#formerFocus.value !== '';
    if (!isTyping) box.element.focus({ preventScroll: true });
  }

  #watch() {
    // A hidden tab gets no frames.
    const wasUnseen = document.hidden || performance.now() - this.#lastFrameAt > DEAD_MS;
    this.#lastFrameAt = performance.now();
    for (const box of this.#boxes.values()) box.watch(wasUnseen);
    cancelAnimationFrame(this.#frame);
    if (this.#boxes.size > 0) this.#frame = requestAnimationFrame(() => this.#watch());
  }
}
