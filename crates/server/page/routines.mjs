// The routines, to pause and delete.
import { callTool } from './commands.mjs';
import { readView } from './hub.mjs';
import { carefulButton, draw, element, part, say } from './text.mjs';
import { tell } from './toast.mjs';

/**
 * @typedef {{ routine_id: string, name: string, summary: string, facts: string[], trouble: string,
 *   is_paused: boolean, may_pause: boolean, may_delete: boolean }} Routine
 */

/** @type {(tool: string, args: object) => Promise<void>} */
async function change(tool, args) {
  await tell(callTool(tool, args));
  await showRoutines();
}

/** @param {Routine} routine */
function routineCard({ routine_id: routine, name, summary, facts, trouble, is_paused: isPaused, may_pause: mayPause, may_delete: mayDelete }) {
  const buttons = [];
  if (mayPause) buttons.push(element('button', { name: routine, onclick: () => change('pause_routine', { routine, paused: !isPaused }) }, say(isPaused ? 'resume' : 'pause')));
  if (mayDelete) buttons.push(carefulButton('delete', () => change('delete_routine', { routine })));
  return element('article', { className: 'card stack' },
    element('h3', {}, name || summary),
    element('p', {}, name ? summary : ''),
    element('div', { className: 'lines' }, ...facts.map((fact) => element('small', {}, fact))),
    element('p', { className: 'trouble' }, trouble),
    element('div', { className: 'switch' }, ...buttons));
}

export async function showRoutines() {
  /** @type {Routine[] | undefined} */
  const routines = await readView({ view: 'routines' }).catch(() => undefined);
  if (!routines) return;
  draw(part('routines'), routines, () => (routines.length > 0 ? routines.map(routineCard) : [element('p', { className: 'quiet' }, say('no_routines'))]));
}
