// A hub in front of Home Assistant.
import { connectToHome } from '../support/official-client.mjs';

/**
 * `settings` add to the board's `home_assistant`, or replace its `url` and `token`. `home` is more of the
 * home file, and its `boards` come after this one. The other options are those of `connectToHome`.
 */
export function connectHub(t, homeAssistant, { entities, settings = {}, devices = [], home = {}, ...options } = {}) {
  const token = settings.token_file ? undefined : homeAssistant.token;
  const board = { id: 'ha', home_assistant: { url: homeAssistant.url, token, entities, ...settings }, devices };
  return connectToHome(t, { ...home, boards: [board, ...(home.boards ?? [])] }, options);
}

export const entry = (id, kind, more) => ({ id, kind, ...more, driver: { type: 'home_assistant' } });
