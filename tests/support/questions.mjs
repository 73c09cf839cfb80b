// An owner's status page, as far as questions go.
import { open, send } from './http.mjs';
import { until } from './hubs.mjs';

export async function watchQuestions(url, token) {
  const events = await open(new URL('/page/events', url).href, { method: 'GET', token });
  const latest = () => events.text.match(/(?<=^data: ).*(?=\n)/gm)?.at(-1);
  const ids = () => Object.keys(JSON.parse(latest()).questions);
  await until(latest);
  return {
    asked: () => until(() => ids()[0], 'a question'),
    over: () => until(() => ids().length === 0, 'the question to be withdrawn'),
    approve: async (id) => (await send(new URL(`/page/questions/${id}/approve`, url).href, { token })).status,
  };
}
