// The questions that wait for a person. A press that was meant for something else must not answer one.
import { answerQuestion } from './hub.mjs';
import { element, say, sayCommand } from './text.mjs';

/** @import { Question } from './hub.mjs' */

/** Longer than a double click, and than it takes to stop a finger that is on its way. */
export const DEAD_MS = 700;

class QuestionBox {
  #buttons;
  #trouble = element('small', { className: 'trouble' });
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
    const subject = [question.room, question.device_name, sayCommand(question.words)].filter(Boolean).join(' · ');
    const words = element('p', {}, element('b', {}, subject), element('small', {}, `${question.caller} ${say('asks')}`), this.#trouble);
    this.element = element('div', { className: 'card question', onpointerdown: () => this.#press() }, words, element('div', { className: 'answers' }, ...this.#buttons));
  }

  /** @param {boolean} wasUnseen  whether the page has only now come into view */
  watch(wasUnseen) {
    const { x, y } = this.#buttons[1].getBoundingClientRect();
    const place = `${Math.round(x)} ${Math.round(y)}`;
    if (wasUnseen || place !== this.#place) this.#liveAt = performance.now() + DEAD_MS;
    this.#place = place;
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
  #frame = 0;
  #lastFrameAt = 0;

  /** @param {HTMLElement} list */
  constructor(list) {
    this.#list = list;
  }

  /**
   * True if a question went, and so uncovered what was beneath it.
   * @param {Record<string, Question>} questions
   */
  show(questions) {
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
    }
    this.#watch();
    return over.length > 0;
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
