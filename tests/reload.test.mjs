// `serve` follows its home file. Gateways are in reload-gateways.test.mjs, and routines in reload-time.test.mjs.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { after, edit, editInHaste, keepCommanding, mistakesOf, textOf, timesRead } from './support/edits.mjs';
import { initialize, makeCertificate, send, startListening } from './support/http.mjs';
import { COMMAND, scratch, scratchFile, startHub, until } from './support/hubs.mjs';
import { SERVE, TOGETHER, act, assertHas, httpClient, routineHub } from './support/routines.mjs';

const lamp = (id, more) => ({ id, kind: 'light', ...more });
const homeOf = (devices, more) => ({ boards: [{ id: 'main', devices }], ...more });
const idsIn = async (hub, filter) => (await hub.must('get_all_devices', filter)).devices.map(({ device_id: id }) => id);
const boardsOf = async (hub) => JSON.parse(await hub.read('harmony://boards'));

async function serve(t, home, options) {
  const hub = routineHub(t, { home: scratchFile('home.json5', home), ...options });
  await hub.initialize();
  return Object.assign(hub, { edit: (next) => edit(hub, hub.home, next) });
}

describe('reading the home file again', TOGETHER, () => {
  test('every way of saving is followed', async (t) => {
    const folder = scratch();
    const [link, first, second] = ['home', 'first', 'second'].map((name) => path.join(folder, `${name}.json5`));
    const text = (id) => textOf(homeOf([lamp(id)]));
    fs.writeFileSync(first, text('begun'));
    fs.symlinkSync(first, link);
    const hub = await serve(t, '', { home: link });
    const ways = {
      in_place: (content) => fs.writeFileSync(link, content),
      renamed: (content) => {
        fs.writeFileSync(second, content);
        fs.renameSync(second, first);
      },
      in_halves: async (content) => {
        fs.writeFileSync(first, content.slice(0, 20));
        await hub.pass(0.3);
        fs.appendFileSync(first, content.slice(20));
      },
      link_moved: (content) => {
        fs.writeFileSync(second, content);
        fs.rmSync(link);
        fs.symlinkSync(second, link);
      },
      deleted_first: async (content) => {
        fs.rmSync(second);
        await hub.pass(0.3);
        fs.writeFileSync(second, content);
      },
    };
    for (const [id, save] of Object.entries(ways)) {
      await save(text(id));
      await until(async () => (await idsIn(hub)).join() === id, id);
    }
    assert.equal((await hub.must('get_all_devices')).trouble, undefined);
  });

  test('a bad edit is reported once with its place, and the home goes on until it is mended', async (t) => {
    const good = homeOf([lamp('desk')]);
    const hub = await serve(t, good);
    await after(hub, () => fs.writeFileSync(hub.home, '{ boards: [\n  { id: "main", devices: [{ id: "desk", kind: "lihgt" }] }] }'));
    const [mistake] = mistakesOf(hub);
    assert.match(mistake, /home\.json5:2:\d+: boards\[0\]\.devices\[0\]\.kind/);
    for (const status of [await hub.must('get_all_devices'), await boardsOf(hub)]) assert.ok(status.trouble.includes(mistake), status.trouble);
    assert.equal((await hub.control('desk', 'on')).outcome, 'confirmed');
    fs.utimesSync(hub.home, new Date(), new Date());
    await hub.pass(1.5);
    assert.equal(mistakesOf(hub).length, 1);
    await after(hub, () => fs.rmSync(hub.home));
    assert.match(mistakesOf(hub)[1], /No such file/);
    await after(hub, () => fs.writeFileSync(hub.home, textOf(good)));
    assertHas(await hub.must('get_all_devices'), { trouble: undefined });
    assertHas(await hub.must('query_device_status', { device_id: 'desk' }), { status: 'on' });
  });

  test('an edit that names a missing file changes nothing, until SIGHUP finds that file', async (t) => {
    const hub = await serve(t, homeOf([lamp('desk')]));
    const sealed = { id: 'far', zigbee2mqtt: { broker: 'mqtts://127.0.0.1:1', ca_file: path.join(scratch(), 'absent.pem') } };
    await hub.edit({ boards: [{ id: 'main', devices: [lamp('other')] }, sealed] });
    await hub.edit(homeOf([lamp('other')], { webhook: { url: 'https://127.0.0.1:1/', ca_file: 'absent.pem' } }));
    assert.match(mistakesOf(hub).join('\n'), /^the board "far": .*absent\.pem.*\nwebhook\.ca_file: /);
    assert.deepEqual([await idsIn(hub), (await boardsOf(hub)).boards.length], [['desk'], 1]);
    fs.copyFileSync(makeCertificate().caFile, path.join(path.dirname(hub.home), 'absent.pem'));
    await after(hub, () => hub.child.kill('SIGHUP'));
    assert.deepEqual(await idsIn(hub), ['other']);
  });

  test('names, rooms, zones, guards, scenes and boards take effect, and states stay', async (t) => {
    const hub = await serve(t, {
      boards: [
        { id: 'main', devices: [lamp('desk', { name: 'Old lamp', aliases: ['dusty'] }), lamp('still'), lamp('turned'), { id: 'door', kind: 'lock' }, { id: 'heater', kind: 'switch' }] },
        { id: 'shed', devices: [lamp('bench'), lamp('carried')] },
      ],
      scenes: { old: { actions: [act('desk', 'off')] } },
    });
    for (const id of ['desk', 'still', 'turned']) await hub.control(id, 'on', 40);
    await hub.must('save_scene', { scene_name: 'saved', actions: [act('still', 'off')] });
    const uris = ['harmony://devices/all', 'harmony://scenes/config', 'harmony://boards', 'harmony://home/outline'];
    for (const uri of uris) await hub.request('resources/subscribe', { uri });
    await hub.edit({
      rooms: [{ name: 'Study', aliases: ['den'] }],
      zones: [{ name: 'Upstairs', rooms: ['Study'] }],
      boards: [
        { id: 'main', devices: [lamp('desk', { name: 'New lamp', room: 'Study' }), lamp('still'), { id: 'turned', kind: 'curtain' }, { id: 'door', kind: 'lock', approval: false }, { id: 'heater', kind: 'switch', approval: true }] },
        { id: 'attic', devices: [lamp('carried')] },
      ],
      scenes: { new: { actions: [act('carried', 'on')] } },
    });
    for (const name of ['New lamp', 'still']) assertHas(await hub.must('query_device_status', { device_id: name }), { brightness: 40, online: true });
    for (const name of ['dusty', 'bench']) assertHas(await hub.call('query_device_status', { device_id: name }), { code: 'unknown_device' });
    for (const room of ['den', 'Upstairs']) assert.deepEqual(await idsIn(hub, { room }), ['desk']);
    assertHas(await hub.control('turned', 'set_position', 30), { outcome: 'confirmed' });
    assertHas(await hub.control('door', 'unlock'), { outcome: 'confirmed' });
    assertHas(await hub.call('control_device', act('heater', 'on')), { code: 'approval_required' });
    assert.deepEqual((await hub.must('get_all_devices')).scenes, ['new', 'saved']);
    await hub.must('activate_scene', { scene_name: 'new' });
    assertHas(hub.ran().at(-1), { board: 'attic', device_id: 'carried' });
    assert.deepEqual((await boardsOf(hub)).boards.map(({ board_id: id, online }) => [id, online]), [['attic', true], ['main', true]]);
    await until(() => uris.every((uri) => hub.lines.some((line) => line.includes('resources/updated') && JSON.parse(line).params?.uri === uri)));
    assert.doesNotMatch(hub.stderr, /WARN|ERROR/);
  });

  for (const transport of ['stdio', 'HTTP']) {
    test(`${transport}: commands flow through many edits, and each runs once`, async (t) => {
      const CALLERS = 4;
      // Each edit renames every lamp, and moves two of them to a board that is new.
      function version(round) {
        const lamps = Array.from({ length: CALLERS }, (_, index) => lamp(`lamp${index}`, { name: `Lamp ${index} of round ${round}` }));
        return { boards: [{ id: 'main', devices: lamps.slice(0, 2) }, { id: `board${round}`, devices: lamps.slice(2) }] };
      }
      const home = scratchFile('home.json5', version(0));
      const hub = transport === 'HTTP' ? await startListening(t, SERVE, ['--home', home, '--timeout-ms', '20000']) : await serve(t, '', { home, flags: ['--timeout-ms', '20000'] });
      const clients = await Promise.all(Array.from({ length: CALLERS }, () => (transport === 'HTTP' ? httpClient(hub.url) : hub)));
      const finish = keepCommanding(CALLERS, (caller) => clients[caller].call('control_device', act(`lamp${caller}`, 'toggle')));
      for (let round = 1; round <= 30; round++) await editInHaste(hub, home, version(round));
      const results = await finish();
      t.diagnostic(`${results.length} commands`);
      assert.deepEqual(results.filter(({ outcome }) => outcome !== 'confirmed'), []);
      assert.deepEqual([hub.ran().length, mistakesOf(hub)], [results.length, []]);
      await until(async () => (await boardsOf(clients[0])).boards.map(({ board_id: id }) => id).join() === 'board30,main');
    });
  }

  test('a command that waits for a person does not reach a device that has gone', async (t) => {
    const hub = routineHub(t, { home: scratchFile('home.json5', homeOf([{ id: 'door', kind: 'lock' }])) });
    await hub.request('initialize', { protocolVersion: '2025-11-25', capabilities: { elicitation: {} }, clientInfo: { name: 'test', version: '1' } });
    const unlocking = hub.call('control_device', act('door', 'unlock'));
    await until(() => hub.lines.some((line) => line.includes('elicitation/create')));
    await edit(hub, hub.home, homeOf([lamp('desk')]));
    assertHas(await unlocking, { outcome: 'refused', code: 'unknown_device' });
    assert.deepEqual(hub.ran(), []);
  });

  test('a real device ends access without a token, and only an owner is shown a mistake', async (t) => {
    const home = scratchFile('home.json5', homeOf([lamp('desk')]));
    const hub = await startListening(t, SERVE, ['--home', home]);
    const statusWithoutToken = async () => (await send(hub.url, { body: initialize() })).status;
    assert.equal(await statusWithoutToken(), 200);
    await edit(hub, home, homeOf([lamp('desk', { driver: { type: 'app' } })]));
    assert.equal(await statusWithoutToken(), 401);
    assert.match(hub.stderr, /need a token/);
    await edit(hub, home, homeOf([lamp('desk')]));
    assert.equal(await statusWithoutToken(), 200);
    await edit(hub, home, '{');
    const troubleFor = async (role) => (await (await httpClient(hub.url, hub.token(role, role))).must('get_all_devices')).trouble;
    assert.match(await troubleFor('owner'), /home\.json5/);
    assert.equal(await troubleFor('viewer'), "The last edit of the home file is not in use: the hub's log says why.");
  });

  test('the log says what needs a restart', async (t) => {
    const hub = await serve(t, homeOf([lamp('desk')]));
    await hub.edit(homeOf([lamp('other')], { link: { broker: 'mqtt://127.0.0.1:1' } }));
    assert.match(hub.stderr, /the broker under link changes only with a restart/);
    assert.deepEqual(await idsIn(hub), ['other']);
    const simulated = await serve(t, homeOf([lamp('desk')]), { flags: ['--network', scratchFile('network.json5', {})] });
    await simulated.edit(homeOf([lamp('other')]));
    assert.match(mistakesOf(simulated)[0], /--network.*restart/);
    assert.deepEqual([await idsIn(simulated), timesRead(simulated)], [['desk'], 0]);
  });

  test('the demo home says that it is one, and outlives SIGHUP', async (t) => {
    const demo = startHub(t, SERVE);
    assert.match((await demo.initialize()).result.instructions, /demo home/);
    demo.child.kill('SIGHUP');
    await until(() => demo.stderr.includes('no file to read again'));
    assert.match((await demo.call('get_all_devices')).note, /demo home/);
    const called = spawnSync(COMMAND, ['call', 'control_device', JSON.stringify(act('卧室灯', 'on'))], { encoding: 'utf8' });
    assert.match(called.stderr, /demo home.*--home/);
    const own = routineHub(t);
    assert.doesNotMatch(JSON.stringify([await own.initialize(), await own.call('get_all_devices'), own.stderr]), /demo/);
  });
});
