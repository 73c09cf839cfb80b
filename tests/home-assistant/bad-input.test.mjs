// Settings that are wrong, and entities that make no sense.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { selfSigned } from '../support/certificates.mjs';
import { HUBS, scratch, scratchFile, startHub, until } from '../support/hubs.mjs';
import { connectHub, entry } from './hub.mjs';
import { assertConfirmed, assertOffline, lamp, postState } from './outcome-cases.mjs';
import { startHomeAssistant } from './peer.mjs';

const SPARE_BOARD = { id: 'spare', devices: [{ id: 'virtual_lamp', kind: 'light' }] };
/** Two of the pauses between attempts to connect, at their longest. */
const SEVERAL_ATTEMPTS_MS = 4000;

const signatureOf = (token) => token.split('.').at(-1);
const textOfFolder = (folder) =>
  fs.readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((it) => it.isFile())
    .map((it) => fs.readFileSync(path.join(it.parentPath, it.name), 'latin1'))
    .join('\n');

/** Starts a hub that cannot use Home Assistant, and checks all that it should then say and keep to itself. */
async function assertNamed(t, homeAssistant, { settings, told, logged = told, secret = settings.token ?? homeAssistant.token, ...options }) {
  const dataDir = scratch();
  const devices = [entry('light.desk', 'light')];
  const hub = await connectHub(t, homeAssistant, { settings, devices, home: { boards: [SPARE_BOARD] }, flags: ['--data-dir', dataDir], ...options });
  await until(() => /cannot be used/.test(hub.log()), 'a cause in the log');
  assert.match(hub.log(), logged);
  await until(async () => told.test((await hub.call('get_all_devices')).trouble), `trouble to match ${told}`);
  const results = [await hub.control('light.desk', 'on'), await hub.control('light.unheard_of', 'on'), await hub.call('get_all_devices', { room: 'Attic' })];
  assertOffline(results[0], told);
  for (const { trouble } of results.slice(1)) assert.match(trouble, told);
  assertConfirmed(await hub.control('virtual_lamp', 'on'), { status: 'on' });

  const said = JSON.stringify([results, await hub.call('get_all_devices')]);
  for (const place of ['127.0.0.1', settings.token_file, settings.ca_file]) assert.ok(!place || !said.includes(place), said);
  await until(() => textOfFolder(dataDir).includes('virtual_lamp'), 'the audit');
  assert.ok(![said, hub.log(), textOfFolder(dataDir)].join().includes(signatureOf(secret)));
  return hub;
}

async function assertWorks(hub, id) {
  await hub.shows(id, { online: true });
  assertConfirmed(await hub.control(id, 'on'), { status: 'on' });
  assert.equal((await hub.call('get_all_devices')).trouble, undefined);
}

/** A web server that answers everything alike, and keeps the headers that it was sent. */
async function startWebServer(t, status) {
  const heard = [];
  const server = http.createServer((request, response) => {
    heard.push(request.url, ...request.rawHeaders);
    response.writeHead(status).end('<h1>Router</h1>');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, heard };
}

/** Counts the connections to Home Assistant, whose own log misses a sign-in whose client leaves at once. */
async function startCountingRelay(t, homeAssistant) {
  const relay = { connections: 0 };
  const server = net.createServer((inner) => {
    relay.connections++;
    pipeline(inner, net.connect(Number(new URL(homeAssistant.url).port), '127.0.0.1'), inner, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => void server.close());
  return Object.assign(relay, { url: `http://127.0.0.1:${server.address().port}` });
}

test('wrong settings', { concurrency: 3 }, async (t) => {
  const { certFile, keyFile } = selfSigned();
  const [plain, secure] = await Promise.all([
    startHomeAssistant(t, { entities: ['desk', 'mended', 'found', 'relative', 'shared'].map((id) => lamp(id)) }),
    startHomeAssistant(t, { entities: [lamp('desk')], tls: { cert: certFile, key: keyFile } }),
  ]);
  const cases = {
    async 'a wrong token is tried once, and a mended token_file needs no restart'(t) {
      const secret = plain.token.replace(signatureOf(plain.token), signatureOf(plain.viewerToken));
      const tokenFile = scratchFile('token.txt', secret);
      const relay = await startCountingRelay(t, plain);
      const hub = await assertNamed(t, plain, { settings: { url: relay.url, token_file: tokenFile }, secret, told: /rejects the token/ });
      await sleep(SEVERAL_ATTEMPTS_MS);
      assert.equal(relay.connections, 1);
      fs.writeFileSync(tokenFile, `${plain.token}\n`);
      await assertWorks(hub, 'light.mended');
    },
    async 'a missing token_file is named, and used once it is there'(t) {
      const tokenFile = `${scratch()}/token.txt`;
      const hub = await assertNamed(t, plain, { settings: { token_file: tokenFile }, told: /file with the Home Assistant token/, logged: /token\.txt: No such file/ });
      // As Notepad saves it.
      fs.writeFileSync(tokenFile, `\ufeff${plain.token}\r\n`);
      await assertWorks(hub, 'light.found');
    },
    async 'a token that is given as token_file is refused, and not logged as a path'(t) {
      const home = scratchFile('home.json5', { boards: [{ id: 'ha', home_assistant: { url: plain.url, token_file: plain.token } }] });
      const hub = startHub(t, HUBS['harmony-mcp serve'], ['--home', home]);
      assert.notEqual(await hub.end(), 0);
      assert.match(hub.stderr, /token_file/);
      assert.ok(!hub.stderr.includes(signatureOf(plain.token)));
    },
    'a port where nothing listens': (t) => assertNamed(t, plain, { settings: { url: 'http://127.0.0.1:8122' }, told: /cannot be reached/ }),
    'a path that is no prefix': (t) => assertNamed(t, plain, { settings: { url: `${plain.url}/lovelace/0` }, told: /something other/, logged: /check url/ }),
    async 'another web server is not given the token'(t) {
      const { url, heard } = await startWebServer(t, 200);
      await assertNamed(t, plain, { settings: { url }, told: /something other than Home Assistant/, logged: /HTTP 200.*check url/ });
      assert.ok(heard.length > 0 && !heard.join().includes(signatureOf(plain.token)));
    },
    'https for a plain port': (t) => assertNamed(t, plain, { settings: { url: plain.url.replace('http', 'https') }, told: /does not speak TLS/, logged: /TLS|http:/ }),
    'http for a port with TLS': (t) => assertNamed(t, secure, { settings: { url: secure.url.replace('https', 'http') }, told: /something other/, logged: /https:/ }),
    'a certificate that is not trusted': (t) => assertNamed(t, secure, { settings: {}, told: /certificate is not trusted/, logged: /self-signed.*(CA file|ca_file)/ }),
    'the ca_file of another certificate': (t) =>
      assertNamed(t, secure, { settings: { ca_file: selfSigned().certFile }, told: /certificate is not trusted/, logged: /certificate/ }),
    'a missing ca_file': (t) => assertNamed(t, secure, { settings: { ca_file: `${scratch()}/ca.pem` }, told: /certificate authority/, logged: /ca_file.*ca\.pem/ }),
    'its own ca_file is enough': async (t) => assertWorks(await connectHub(t, secure, { settings: { ca_file: certFile } }), 'light.desk'),
    'a user who is no administrator cannot read what is exposed': (t) =>
      assertNamed(t, plain, { settings: { token: plain.viewerToken }, told: /may not read.*administrator/, logged: /entities to "all"/ }),
    'that user can use all entities': async (t) =>
      assertWorks(await connectHub(t, plain, { entities: 'all', settings: { token: plain.viewerToken } }), 'light.shared'),
    'a board names the cause as well': (t) =>
      assertNamed(t, plain, { hub: 'scripts/hub', settings: { token: plain.viewerToken }, told: /may not read.*administrator/, logged: /entities to "all"/ }),
    async 'a relative token_file starts at the folder of the home file'(t) {
      const home = scratchFile('home.json5', { boards: [{ id: 'ha', home_assistant: { url: plain.url, token_file: 'token.txt' } }] });
      fs.writeFileSync(path.join(path.dirname(home), 'token.txt'), plain.token);
      for (const command of Object.values(HUBS)) {
        const hub = startHub(t, command, ['--home', home], { cwd: scratch() });
        await hub.initialize();
        await until(async () => (await hub.call('query_device_status', { device_id: 'light.relative' })).online);
      }
    },
  };
  await Promise.all(Object.entries(cases).map(([title, run]) => t.test(title, run)));
  assert.deepEqual(plain.calls('light.desk'), []);
});

const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
const named = (friendly_name) => ['on', { friendly_name }];
const ABSURD = {
  'light.wrong_types': ['on', { brightness: 'bright', supported_color_modes: 7, supported_features: 'all', friendly_name: 12, hs_color: {} }],
  'light.out_of_range': ['on', { supported_color_modes: ['color_temp', 'rgb'], brightness: 1e300, rgb_color: [-1, 999], min_color_temp_kelvin: 9000, max_color_temp_kelvin: -1 }],
  'light.strange_state': ['purple', {}],
  'light.own_member': ['on', { entity_id: ['light.own_member', 'nonsense', 3] }],
  'light.deep': ['on', { tree: nested(200) }],
  'climate.inverted': ['heat', { hvac_modes: ['heat', 'heat', '', null], supported_features: 1, min_temp: 40, max_temp: 5, target_temp_step: 0, temperature: 'warm' }],
  'fan.no_steps': ['on', { supported_features: 63, percentage: -5, percentage_step: 0, preset_modes: ['x'.repeat(5000)] }],
  'cover.beyond': ['open', { supported_features: 255, current_position: 250, current_tilt_position: -3 }],
  'number.endless': ['NaN', { min: -1e308, max: 1e308, step: 1e-308 }],
  'select.many': ['0', { options: Array.from({ length: 20_000 }, (_, at) => `${at}`) }],
  'select.none': ['a', { options: [] }],
  'event.nameless': ['soon', { event_types: ['', '\u0000', 'a b'], event_type: 5 }],
  'sensor.infinite': ['inf', { device_class: 'temperature', unit_of_measurement: '°F' }],
  'sensor.reserved_class': ['1', { device_class: 'success', unit_of_measurement: 'u'.repeat(5000) }],
  'media_player.huge': ['playing', { supported_features: 2 ** 53, volume_level: 40, picture: 'p'.repeat(2_000_000) }],
  'switch.no_name': named(''),
  'switch.long_name': named('名'.repeat(10_000)),
  'switch.control_characters': named('a\u0000\n\u001b[31m\u202eb'),
  'switch.named_as_an_id': named('light.sound'),
  [`switch.${'long_id_'.repeat(30)}x`]: named('Long id'),
};

test('absurd entities', async (t) => {
  const homeAssistant = await startHomeAssistant(t, { entities: [lamp('sound'), lamp('changing')] });
  const connect = (options) => connectHub(t, homeAssistant, { entities: 'all', ...options });
  const earlier = await connect();
  await earlier.shows('light.sound', { online: true });
  for (const [id, [state, attributes]] of Object.entries(ABSURD)) await postState(homeAssistant, id, state, attributes);
  await postState(homeAssistant, 'sensor.last', '7');

  const hubs = { 'while a hub runs': earlier };
  for (const hub of Object.keys(HUBS)) hubs[`before ${hub} starts`] = await connect({ hub });
  for (const [when, hub] of Object.entries(hubs)) {
    await t.test(`cost only themselves, when they come ${when}`, async () => {
      await hub.shows('sensor.last', { value: '7' });
      for (const id of Object.keys(ABSURD)) await hub.control(id, 'get_status');
      for (const status of ['on', 'off']) assertConfirmed(await hub.control('light.sound', status), { status });
      for (const id of ['switch.no_name', 'switch.long_name', 'switch.control_characters']) await hub.shows(id, { status: 'on' });
      assert.doesNotMatch((await hub.status('switch.control_characters')).device_name, /\p{Cc}/u);
      assert.doesNotMatch(hub.log(), /cannot be used, so|panicked/);
    });
  }

  await t.test('a value that cannot be read costs only that value', async () => {
    await postState(homeAssistant, 'light.changing', 'on', { supported_color_modes: ['brightness'], brightness: 51 });
    await earlier.shows('light.changing', { brightness: 20 });
    await postState(homeAssistant, 'light.changing', 'on', { supported_color_modes: ['brightness'], brightness: 'bright' });
    await earlier.shows('light.changing', { online: true, status: 'on', brightness: undefined });
  });

  await t.test('an entity that can no longer be read does not keep its old state', async () => {
    await postState(homeAssistant, 'light.changing', 'on', { supported_color_modes: ['brightness'], brightness: 51 });
    await earlier.shows('light.changing', { brightness: 20 });
    await postState(homeAssistant, 'light.changing', 'off', { supported_color_modes: ['brightness'], tree: nested(200) });
    await postState(homeAssistant, 'sensor.last', '8');
    await earlier.shows('sensor.last', { value: '8' });
    const { online, status } = await earlier.status('light.changing');
    assert.ok(!online || status === 'off', `online: ${online}, status: ${status}`);
  });

  await t.test('an entity that quotes the token does not pass it on', async () => {
    await postState(homeAssistant, 'sensor.careless', homeAssistant.token, { friendly_name: homeAssistant.token });
    const shown = await earlier.shows('sensor.careless', { online: true });
    assert.ok(!JSON.stringify([shown, earlier.log()]).includes(signatureOf(homeAssistant.token)));
  });
});
