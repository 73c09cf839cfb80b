// Signing in, and drawing what the hub sends.
import { Card } from './card.mjs';
import { activateScene } from './commands.mjs';
import { Feed } from './feed.mjs';
import { DEAD_MS, Questions } from './questions.mjs';
import { caveats, element, isChinese, language, outcomeOf, say, sayCommand, showOutcome, textOf } from './text.mjs';

/** @import { Device, Update } from './hub.mjs' */

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {Map<string, Card>} */
const cards = new Map();
/** @type {Map<string, string>} */
const drawn = new Map();
const questionList = new Questions(part('questions'));
let deadTimer = 0;

/** Controls that have just moved or been uncovered take no press for a moment: it was meant for what was there before. */
function deadenControls() {
  part('controls').classList.add('dead');
  clearTimeout(deadTimer);
  deadTimer = setTimeout(() => part('controls').classList.remove('dead'), DEAD_MS);
}

/**
 * Draws a part again only when its data has changed, so that focus stays where it is.
 * @type {(id: string, data: unknown, children: () => Node[]) => void}
 */
function draw(id, data, children) {
  const json = JSON.stringify(data);
  if (drawn.get(id) === json) return;
  if (drawn.has(id) && part('controls').contains(part(id))) deadenControls();
  part(id).replaceChildren(...children());
  drawn.set(id, json);
}

/** @type {(devices: Device[], mayControl: boolean) => Node[]} */
function rooms(devices, mayControl) {
  cards.clear();
  /** @type {Map<string, HTMLElement>} */
  const grids = new Map();
  for (const device of devices.toSorted((a, b) => Number(!a.room) - Number(!b.room))) {
    const room = device.room ?? say('no_room');
    const card = new Card(device, mayControl, deadenControls);
    cards.set(device.device_id, card);
    const grid = grids.get(room) ?? element('div', { className: 'grid' });
    grid.append(card.element);
    grids.set(room, grid);
  }
  const sections = [...grids].map(([room, grid]) => element('section', {}, element('h2', {}, room), grid));
  return sections.length > 0 ? sections : [element('p', { className: 'quiet' }, say('no_devices'))];
}

/** @param {string} name */
async function runScene(name) {
  showOutcome(part('scene-outcome'));
  showOutcome(part('scene-outcome'), await activateScene(name));
}

/** @param {Update['commands'][number]} command */
function commandLine(command) {
  const { time, caller, device_id: id, duration_ms: ms } = command;
  const outcome = outcomeOf(command);
  const args = command.arguments ?? {};
  const asked = [args.scene_name, args.room, args.device_ids].flat().filter(Boolean).map(textOf).join(' ');
  const subject = cards.get(id ?? '')?.device.device_name ?? id ?? (asked || say(command.tool));
  const verdict = element('b', {}, say(outcome));
  verdict.dataset.outcome = outcome;
  const when = new Date(time).toLocaleTimeString([], { hourCycle: 'h23' });
  return element('li', {}, element('span', {}, [subject, sayCommand(command.words)].filter(Boolean).join(' · ')), verdict, element('small', {}, [when, caller, `${ms} ms`, ...caveats(command)].join(' · ')));
}

/** @param {Update['notifications'][number]} notification */
function notificationLine({ text, time, name }) {
  const when = new Date(time).toLocaleString([], { hourCycle: 'h23' });
  return element('li', {}, element('span', {}, text), element('small', {}, [when, name].filter(Boolean).join(' · ')));
}

/** @param {Update['boards'][number]} board */
function boardLine({ name, online, devices, sealed, conflicts, trouble }) {
  const presence = element('b', {}, say(online ? 'online' : 'offline'));
  presence.dataset.outcome = online ? 'confirmed' : 'offline';
  const sealing = sealed === null ? '' : say(sealed ? 'sealed' : 'unsealed');
  return element('li', {}, element('span', {}, name), presence, element('small', {}, [`${say('devices')} ${devices}`, sealing, ...conflicts, trouble].filter(Boolean).join(' · ')));
}

/** @param {Update['questions']} questions */
function showQuestions(questions) {
  const top = () => part('controls').getBoundingClientRect().top;
  const before = top();
  const hasUncovered = questionList.show(questions);
  if (hasUncovered || top() !== before) deadenControls();
}

/** @param {Update} update */
function show({ caller, has_every_device: hasEveryDevice, devices, scenes, boards, commands, questions, notifications }) {
  const mayControl = caller.role !== 'viewer';
  showLink('live', `${say('live')} · ${say(caller.role)}`);
  part('home').hidden = false;
  showQuestions(questions);
  part('scene-list').hidden = scenes.length === 0;
  if (hasEveryDevice) {
    const descriptions = devices.map((it) => [it.device_id, it.device_name, it.room, it.virtual, it.panel.controls, it.panel.buttons]);
    draw('rooms', [descriptions, mayControl], () => rooms(devices, mayControl));
  }
  for (const device of devices) cards.get(device.device_id)?.show(device);
  draw('scenes', [scenes, mayControl], () =>
    scenes.map(({ name, alias, description }) => element('button', { title: description ?? '', disabled: !mayControl, onclick: () => runScene(name) }, (isChinese && alias) || name)));
  part('notification-list').hidden = notifications.length === 0;
  draw('notifications', notifications, () => notifications.map(notificationLine));
  draw('boards', boards, () => boards.map(boardLine));
  draw('commands', commands, () => (commands.length > 0 ? commands.map(commandLine) : [element('li', { className: 'quiet' }, say('no_commands'))]));
}

/** @type {(state: string, text: string) => void} */
function showLink(state, text) {
  document.body.dataset.link = state;
  if (part('link').textContent !== text) part('link').textContent = text;
}

function askForToken() {
  showLink('lost', sessionStorage.getItem('token') ? say('bad_token') : '');
  sessionStorage.clear();
  part('home').hidden = true;
  part('sign-out').hidden = true;
  part('sign-in').hidden = false;
  part('token').focus();
}

function run() {
  part('sign-in').hidden = true;
  part('sign-out').hidden = !sessionStorage.getItem('token');
  new Feed((news) => {
    if (news.kind === 'update') show(news.update);
    else if (news.kind === 'lost') showLink('lost', say('reconnecting'));
    else askForToken();
  });
}

document.documentElement.lang = language;
for (const node of Array.from(document.querySelectorAll('[data-text]'))) node.textContent = say(node.getAttribute('data-text') ?? '');
part('sign-in').onsubmit = (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (part('token'));
  sessionStorage.setItem('token', input.value.trim());
  input.value = '';
  run();
};
part('sign-out').onclick = () => {
  sessionStorage.clear();
  location.reload();
};
run();
