// The outcome of whatever has no card of its own: a request, a scene, an undo or an edit.
import { callTool } from './commands.mjs';
import { ownOutcome, part, showOutcome } from './text.mjs';

/** @import { Result } from './hub.mjs' */

/** Any outcome goes out of date, and bad news is left for longer. */
const GOOD_NEWS_MS = 15_000;
const BAD_NEWS_MS = 60_000;
let calls = 0;
let timer = 0;

export function dismiss() {
  calls++;
  showOutcome(part('outcome'));
}

/** The hub has gone. A call that is still open, or whose end is unknown, has more to say. */
export function outdateToast() {
  if (!['waiting', 'unknown'].includes(part('outcome').dataset.outcome ?? '')) dismiss();
}

/** @param {Promise<Result> | Result} pending */
export async function tell(pending, mayBeUndone = true) {
  const turn = ++calls;
  clearTimeout(timer);
  part('undo').hidden = true;
  showOutcome(part('outcome'), ownOutcome('waiting'));
  const { success, success_count: done, told } = await pending;
  if (turn !== calls) return;
  showOutcome(part('outcome'), told);
  part('undo').hidden = !mayBeUndone || !done;
  timer = setTimeout(dismiss, success ? GOOD_NEWS_MS : BAD_NEWS_MS);
}

/** @param {Error} error  whose message is the hub's sentence */
export const complain = (error) => tell({ told: ownOutcome('refused', error.message) });

part('dismiss').onclick = () => {
  dismiss();
  /** @type {HTMLElement} */ (part('tabs').querySelector('[aria-current]')).focus();
};
// The second half of a double click would find nothing to undo, and say so in place of the first.
part('undo').onclick = part('undo-last').onclick = (click) => click.detail < 2 && tell(callTool('undo', {}), false);
