// One device's past, and for an owner its name and room.
import { callTool } from './commands.mjs';
import { readView } from './hub.mjs';
import { plotted } from './plot.mjs';
import { element, field, onSubmit, ownOutcome, part, showOutcome } from './text.mjs';
import { Timeline } from './timeline.mjs';

/** @import { Outline } from './hub.mjs' */
/** @typedef {{ name: string, room: string, plots: Array<{ property: string, label: string }> }} Details */

const dialog = /** @type {HTMLDialogElement} */ (part('details'));
const spanButtons = Array.from(dialog.querySelectorAll('[data-span]'));
const timeline = new Timeline(part('device-timeline'));
/** @type {Details & { id: string }} */
let shown = { id: '', name: '', room: '', plots: [] };
let span = 'day';
let plots = 0;
let isSuspended = false;

/** What has been typed stays, for `resumeDetails`. */
export function closeDetails() {
  isSuspended ||= dialog.open;
  dialog.close();
}

export function resumeDetails() {
  if (isSuspended) dialog.showModal();
  isSuspended = false;
}

/** @param {Set<string>} changed  the ids of devices */
export function refreshDetails(changed) {
  if (!dialog.open || !changed.has(shown.id)) return;
  timeline.refresh();
  if (shown.plots.length > 0) showPlot();
}

/** @param {Outline} outline */
export function offerEdits({ may_edit: mayEdit, places }) {
  part('relabel').hidden = !mayEdit;
  part('room-names').replaceChildren(...places.filter((place) => !place.is_zone).map(({ name }) => element('option', { value: name })));
}

/**
 * It rejects with the hub's sentence.
 * @param {string} id
 */
export async function openDetails(id) {
  shown = { id, ...(await readView({ view: 'device', device_id: id })) };
  part('details-name').textContent = field('relabel', 'label').value = shown.name;
  field('relabel', 'room').value = shown.room;
  part('plotting').hidden = shown.plots.length === 0;
  part('plot-property').replaceChildren(...shown.plots.map(({ property, label }) => element('option', { value: property }, label)));
  part('plot').replaceChildren();
  showOutcome(part('details-outcome'));
  if (!dialog.open) dialog.showModal();
  await Promise.all([timeline.open(id), shown.plots.length > 0 && showPlot()]);
}

async function showPlot() {
  const turn = ++plots;
  for (const button of spanButtons) button.ariaPressed = `${button.getAttribute('data-span') === span}`;
  const view = { view: 'plot', device_id: shown.id, property: field('plot-property').value, span };
  const children = await readView(view).then(plotted, (error) => [element('figcaption', {}, error.message)]);
  if (turn === plots) part('plot').replaceChildren(...children);
}

// A renamed device has a new card.
dialog.onclose = () => {
  if (!isSuspended) /** @type {HTMLElement | null} */ (part('rooms').querySelector(`[name="${CSS.escape(shown.id)}"]`))?.focus();
};
part('plot-property').onchange = showPlot;
for (const button of spanButtons) {
  button.addEventListener('click', () => {
    span = button.getAttribute('data-span') ?? span;
    showPlot();
  });
}
onSubmit('relabel', async () => {
  const before = shown;
  const [name, room] = [field('relabel', 'label').value.trim(), field('relabel', 'room').value.trim()];
  // What is sent lies over the home file from then on, so only what has changed is.
  const changes = { ...(name !== before.name && { name }), ...(room !== before.room && (room ? { room } : { reset: ['room'] })) };
  if (Object.keys(changes).length === 0) return;
  showOutcome(part('details-outcome'), ownOutcome('waiting'));
  const { success, told } = await callTool('update_device', { device_id: before.id, ...changes });
  if (shown !== before) return;
  if (success) await openDetails(before.id).catch(() => {});
  showOutcome(part('details-outcome'), told);
});
