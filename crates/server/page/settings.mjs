// The boards, and an owner's tokens.
import { manageTokens } from './hub.mjs';
import { carefulButton, draw, element, field, onSubmit, part, say } from './text.mjs';
import { complain, dismiss } from './toast.mjs';

/** @import { Update } from './hub.mjs' */

const secret = /** @type {HTMLDialogElement} */ (part('secret'));

/** @param {Update['boards'][number]} board */
function boardLine({ name, online, facts, reason, conflicts, trouble }) {
  const presence = element('b', {}, say(online ? 'online' : 'offline'));
  presence.dataset.outcome = online ? 'confirmed' : 'offline';
  const technical = [...conflicts, trouble].filter(Boolean).join('\n');
  return element('li', {}, element('span', {}, name), presence, element('small', {}, facts), element('p', { className: 'trouble' }, reason),
    element('details', { hidden: !technical }, element('summary', {}, say('technical')), element('small', { lang: 'en' }, technical)));
}

/** @param {Update['boards']} boards */
export const showBoards = (boards) => draw(part('boards'), boards, () => boards.map(boardLine));

export async function showTokens() {
  /** @type {Array<{ name: string, facts: string }> | void} */
  const tokens = await manageTokens({ do: 'list' }).catch(complain);
  if (!tokens) return;
  part('first-token').hidden = tokens.length > 0;
  if (tokens.length === 0) field('create-token', 'role').value = 'owner';
  /** @param {string} name */
  const revoke = (name) => manageTokens({ do: 'revoke', name }).then(showTokens, complain);
  draw(part('tokens'), tokens, () => tokens.map(({ name, facts }) =>
    element('li', {}, element('div', { className: 'lines' }, name, element('small', {}, facts)), carefulButton('revoke', () => revoke(name)))));
}

onSubmit('create-token', async () => {
  const [name, role, place] = ['token', 'role', 'place'].map((it) => field('create-token', it).value);
  const made = await manageTokens({ do: 'create', name, role, rooms: place ? [place] : [], url: new URL('mcp', location.href).href }).catch(complain);
  if (!made) return;
  dismiss();
  field('new-token').value = made.token;
  field('client-settings').value = made.settings;
  field('create-token', 'token').value = '';
  part('copy').textContent = say('copy');
  secret.showModal();
  // Without a token of its own, the page has just been shut out.
  if (sessionStorage.getItem('token')) await showTokens();
});
secret.onclose = () => {
  field('new-token').value = field('client-settings').value = '';
  if (!part('sign-in').hidden) part('token').focus();
};
part('copy').onclick = () => {
  field('client-settings').select();
  // Plain HTTP on a LAN has no `navigator.clipboard`.
  if (document.execCommand('copy')) part('copy').textContent = say('copied');
};
