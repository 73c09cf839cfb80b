// Edits of what the home file says of routines, the time zone, the webhook and history.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { edit, mistakesOf } from './support/edits.mjs';
import { standIn } from './support/http.mjs';
import { scratchFile, until } from './support/hubs.mjs';
import { DEVICES, TOGETHER, act, assertHas, fakeClock, is, routineHub, wait } from './support/routines.mjs';

const homeWith = (rest) => ({ time_zone: 'Asia/Shanghai', boards: [{ id: 'main', devices: DEVICES }], ...rest });
const onHall = (...actions) => ({ when: is('hall', 'on'), actions });

async function serve(t, rest, options) {
  const hub = routineHub(t, { home: scratchFile('home.json5', homeWith(rest)), ...options });
  await hub.initialize();
  async function change(next) {
    await edit(hub, hub.home, homeWith(next));
    assert.deepEqual(mistakesOf(hub), []);
  }
  return Object.assign(hub, { edit: change });
}

async function flickHall(hub) {
  await hub.control('hall', 'off');
  await hub.control('hall', 'on');
}

describe('edits and time', TOGETHER, () => {
  test('a routine comes, changes and goes, and saved ones stay', async (t) => {
    const hub = await serve(t);
    const others = () => hub.done().filter((line) => !line.startsWith('hall'));
    await hub.save({ name: 'saved', after_seconds: 3600, notify: 'later' });
    await hub.edit({ routines: { follow: onHall(act('porch', 'on')) } });
    await flickHall(hub);
    const first = await hub.lastRun('follow');
    await hub.edit({ routines: { follow: { ...onHall(act('fan', 'on')), only_if: [is('porch', 'on')] } } });
    assert.deepEqual((await hub.entry('follow')).last_run, first);
    await flickHall(hub);
    await until(() => others().length === 2);
    await hub.edit({});
    await until(async () => (await hub.names()).join() === 'saved');
    await flickHall(hub);
    await hub.pass();
    assert.deepEqual(others(), ['porch on', 'fan on']);
  });

  test('what follows a wait still runs when its routine has gone', async (t) => {
    const hub = await serve(t, { routines: { water: onHall(act('valve', 'open'), wait(2), act('valve', 'close')) } });
    await flickHall(hub);
    await until(() => hub.done().includes('valve open'));
    await hub.edit({});
    await flickHall(hub);
    await until(async () => (await hub.routines()).length === 0);
    assert.deepEqual(hub.done().filter((line) => line.startsWith('valve')), ['valve open', 'valve close']);
  });

  test('a paused routine stays paused, even if it is taken out and put back', async (t) => {
    const routines = { follow: onHall(act('porch', 'on')) };
    const hub = await serve(t, { routines });
    await hub.must('pause_routine', { routine: 'follow' });
    await hub.edit({});
    await until(async () => (await hub.routines()).length === 0);
    await hub.edit({ routines });
    assertHas(await hub.entry('follow'), { paused: true });
  });

  test('a new time zone moves a routine, and what it puts in the past is not missed', async (t) => {
    const clock = fakeClock('2030-01-31T00:00:00Z');
    const routines = { noon: { at: '12:00', days: ['daily'], actions: [act('hall', 'on')] } };
    const hub = await serve(t, { routines }, { env: clock.env });
    assert.equal((await hub.entry('noon')).next_run, '2030-01-31T12:00:00+08:00');
    clock.set('2030-01-31T03:30:00Z');
    await hub.edit({ routines, time_zone: 'Asia/Tokyo' });
    await until(async () => (await hub.entry('noon')).next_run === '2030-02-01T12:00:00+09:00');
    clock.set('2030-02-01T03:00:00Z');
    assertHas(await hub.lastRun('noon'), { result: 'ran' });
    assert.deepEqual([hub.done(), await hub.reports()], [['hall on'], []]);
  });

  test('notifications go to the webhook that the file names now', async (t) => {
    const hook = await standIn(t, (_, response) => response.end());
    const hub = await serve(t);
    for (const name of ['first', 'second']) {
      await hub.edit({ webhook: { url: `${hook.url}/${name}` } });
      await hub.save({ after_seconds: 0.01, notify: name });
      await until(() => hook.requests.at(-1)?.path === `/${name}`);
    }
    assert.deepEqual(hook.requests.map(({ body }) => JSON.parse(body).text), ['first', 'second']);
  });

  test('history stops and begins again', async (t) => {
    const hub = await serve(t);
    for (const [days, level] of [[30, 11], [0, 22], [30, 33]]) {
      await hub.edit({ history: { days } });
      await hub.control('hall', 'on', level);
      await hub.pass(0.05);
    }
    const history = JSON.stringify(await hub.must('get_history', { device_id: 'hall' }));
    assert.deepEqual([11, 22, 33].map((level) => history.includes(`"brightness":${level}`)), [true, false, true], history);
  });
});
