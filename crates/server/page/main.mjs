// Signing in, the panes, and handing the hub's news to them.
import { closeDetails, offerEdits, refreshDetails, resumeDetails } from './details.mjs';
import { Feed } from './feed.mjs';
import { Home, offerPlaces } from './home.mjs';
import { DEAD_MS, Questions } from './questions.mjs';
import { showRoutines } from './routines.mjs';
import { showBoards, showTokens } from './settings.mjs';
import { field, language, onSubmit, part, say } from './text.mjs';
import { Timeline } from './timeline.mjs';
import { dismiss, outdateToast } from './toast.mjs';

/** @import { Update } from './hub.mjs' */

/** Reading the history writes it to disk, so an open pane is read again no oftener than this. */
const REFRESH_MS = 1500;
const tabs = Array.from(part('tabs').querySelectorAll('button'));
const questionList = new Questions(part('questions'), part('decline-all'));
const home = new Home(deadenControls);
const timeline = new Timeline(part('timeline'));
let pane = 'home';
let isStale = false;
/** @type {Set<string>} The devices that have changed since the last refresh. */
const changed = new Set();
/** @type {Element | null} */
let focusBeforeLoss = null;
let deadTimer = 0;

/** Controls that have just moved or been uncovered take no press for a moment: it was meant for what was there before. */
function deadenControls() {
  part('controls').classList.add('dead');
  clearTimeout(deadTimer);
  deadTimer = setTimeout(() => part('controls').classList.remove('dead'), DEAD_MS);
}

/** @param {string} wanted */
function openPane(wanted) {
  pane = wanted;
  for (const tab of tabs) {
    tab.ariaCurrent = tab.dataset.pane === pane ? 'page' : null;
    part(`pane-${tab.dataset.pane}`).hidden = tab.dataset.pane !== pane;
  }
  window.scrollTo(0, 0);
  if (pane === 'activity') timeline.open();
  if (pane === 'routines') showRoutines();
  if (pane === 'settings' && !part('token-list').hidden) showTokens();
}

function refreshPane() {
  if (document.hidden || document.body.dataset.link !== 'live') return;
  if (pane === 'activity' && isStale) timeline.refresh();
  // The stream does not tell of a routine that another client saves.
  if (pane === 'routines') showRoutines();
  refreshDetails(changed);
  changed.clear();
  isStale = false;
}

/** @param {Update['questions']} questions */
function showQuestions(questions) {
  const top = () => part('controls').getBoundingClientRect().top;
  const before = top();
  const hasUncovered = questionList.show(questions, closeDetails);
  if (hasUncovered || top() !== before) deadenControls();
  const count = Object.keys(questions).length;
  const title = count > 0 ? `(${count}) ${say('question_title')}` : say('home');
  if (document.title !== title) document.title = title;
}

/** @param {Update} update */
function show(update) {
  const { caller, outline } = update;
  showLink('live', `${say('live')} · ${say(caller.role)}`);
  if (outline) {
    offerEdits(outline);
    offerPlaces(field('create-token', 'place'), outline);
    part('token-list').hidden = !outline.may_manage_tokens;
    part('undo-last').hidden = !outline.may_control;
    for (const tab of tabs) tab.hidden = tab.dataset.pane === 'routines' && !outline.has_time;
  }
  home.show(update);
  showBoards(update.boards);
  part('home').toggleAttribute('hidden', false);
  showQuestions(update.questions);
  if (Object.keys(update.questions).length === 0) resumeDetails();
  if (part('notice').textContent !== update.notice) part('notice').textContent = update.notice;
  for (const device of update.devices) changed.add(device.device_id);
  isStale = true;
}

/** @type {(state: string, text: string) => void} */
function showLink(state, text) {
  if (part('link').textContent === text) return;
  document.body.dataset.link = state;
  part('link').textContent = text;
  if (state !== 'live') focusBeforeLoss = document.activeElement;
  part('controls').toggleAttribute('disabled', state !== 'live');
  if (state === 'live' && focusBeforeLoss instanceof HTMLElement) focusBeforeLoss.focus({ preventScroll: true });
}

function showLoss() {
  showLink('lost', say('reconnecting'));
  showQuestions({});
  home.devices.outdateOutcomes();
  outdateToast();
}

/** Nothing that one person saw or was told is left for the next. */
function askForToken() {
  showLink('lost', sessionStorage.getItem('token') ? say('bad_token') : '');
  sessionStorage.clear();
  showQuestions({});
  closeDetails();
  dismiss();
  part('sign-in').dataset.hasBeenUsed = `${!part('home').hidden}`;
  part('home').hidden = part('sign-out').hidden = true;
  part('sign-in').hidden = false;
  part('token').focus();
}

function run() {
  part('sign-in').hidden = true;
  part('sign-out').hidden = !sessionStorage.getItem('token');
  new Feed((news) => {
    if (news.kind === 'update') show(news.update);
    else if (news.kind === 'lost') showLoss();
    else askForToken();
  });
}

document.documentElement.lang = language;
document.title = say('home');
for (const node of Array.from(document.querySelectorAll('[data-text]'))) node.textContent = say(node.getAttribute('data-text') ?? '');
for (const node of Array.from(document.querySelectorAll('[data-label]'))) {
  node.ariaLabel = say(node.getAttribute('data-label') ?? '');
  if (node instanceof HTMLInputElement) node.placeholder = node.ariaLabel;
}
for (const tab of tabs) tab.onclick = () => openPane(tab.dataset.pane ?? pane);
onSubmit('sign-in', () => {
  sessionStorage.setItem('token', field('token').value.trim());
  field('token').value = '';
  if (part('sign-in').dataset.hasBeenUsed === 'true') location.reload();
  else run();
});
part('sign-out').onclick = () => {
  sessionStorage.clear();
  location.reload();
};
setInterval(refreshPane, REFRESH_MS);
openPane(pane);
run();
