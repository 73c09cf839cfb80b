// The hub as an OAuth resource server, against a scripted identity provider.
import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { describe, test } from 'node:test';
import { selfSigned } from './support/certificates.mjs';
import { command, initialize, makeCertificate, messagesIn, open, rpc, send, session, startListening } from './support/http.mjs';
import { HOUSEHOLD, HUBS, startHub, until } from './support/hubs.mjs';
import { AUDIENCE, makeKey, startProvider } from './support/provider.mjs';
import { watchQuestions } from './support/questions.mjs';

const METADATA = '/.well-known/oauth-protected-resource';
const CLIENT_ID = '6e74172b-be56-4843-9ff4-e66a39bb12e3';
const OFF = { device_id: 'light_living', action: 'off' };

const at = (hub, path) => new URL(path, hub.url).href;
const knock = (hub, token) => send(hub.url, { token, body: initialize() });
const statusOf = async (hub, token) => (await knock(hub, token)).status;
const messageOf = (response) => response.messages[0].error.message;
const challengeOf = ({ headers }) => Object.fromEntries([...headers['www-authenticate'].matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name, value]));
const metadataAt = async (hub, path) => (await send(at(hub, path), { method: 'GET' })).messages[0];
const logs = (hub, pattern) => until(() => pattern.test(hub.stderr), `${pattern} in the log`);
const toolCall = (name, args, id) => rpc('tools/call', { name, arguments: args }, id);

for (const [name, hubCommand] of Object.entries(HUBS)) {
  const start = (t, { issuer }, flags = [], audience = AUDIENCE) => startListening(t, hubCommand, ['--oauth-issuer', issuer, '--oauth-audience', audience, ...flags]);

  describe(name, () => {
    test('it takes only a bearer\'s access token that the provider signed for it, and says why not', async (t) => {
      const keys = ['RS256', 'ES256', 'ES384', 'EdDSA', 'ES512'].map((alg) => makeKey(alg, alg));
      const provider = await startProvider(t, { keys });
      const { jwt } = provider;
      const hub = await start(t, provider);
      for (const key of keys.slice(0, 4)) assert.equal(await statusOf(hub, jwt({}, {}, key)), 200, key.alg);
      for (const typ of ['JWT', 'jwt', 'at+jwt', 'application/at+JWT']) assert.equal(await statusOf(hub, jwt({}, { typ })), 200, typ);

      const publicPem = keys[0].publicKey.export({ type: 'spki', format: 'pem' });
      const [header, , signature] = jwt({}, { typ: 'JWT' }).split('.');
      const invalid = [
        ['hmcp_wrong', /neither/],
        [jwt({ iss: 'https://other.example' }), /issuer is "https:\/\/other.example", and the hub's is "http:\/\/127/],
        [jwt({ aud: 'account' }), /audience is \["account"\], and the hub's is "https:\/\/hub.example\/mcp"/],
        [jwt({ aud: 'https://hub.example/other/mcp' }), /audience/],
        [jwt({ aud: hub.url }), /audience/],
        [jwt({ aud: undefined }), /aud is missing/],
        [jwt({ exp: 1000 }), /expired/],
        [jwt({ exp: undefined }), /exp is missing/],
        [jwt({ exp: 'never' }), /wrong type/],
        [jwt({ nbf: 4e9 }), /not valid yet/],
        ...['', ' ', undefined].map((sub) => [jwt({ sub }), /sub is missing or empty/]),
        ...['logout+jwt', 'secevent+jwt', 'dpop+jwt'].map((typ) => [jwt({}, { typ }), /not an access token's/]),
        ...['ID', 'Refresh'].map((typ) => [jwt({ typ }, { typ: 'JWT' }), /not an access token's/]),
        [jwt({ events: { 'http://schemas.openid.net/event/backchannel-logout': {} } }), /events/],
        ...[{ jkt: 'x' }, { 'x5t#S256': 'x' }].map((cnf) => [jwt({ cnf }), /cnf/]),
        [jwt({}, { crit: ['odd'], odd: 1 }), /crit/],
        [jwt({}, {}, makeKey('RS256', 'RS256')), /signature/],
        [jwt({}, { kid: 'unknown' }), /signature/],
        [jwt({}, { kid: 'ES384' }, keys[1]), /signature/],
        [[header, jwt({ scope: 'harmony:owner' }).split('.')[1], signature].join('.'), /signature/],
        [jwt({}, {}, keys[4]), /algorithm is "ES512"/],
        [jwt({}, { alg: 'none' }, { sign: () => Buffer.alloc(0) }), /algorithm is "none"/],
        [jwt({}, { alg: 'HS256', kid: 'RS256' }, { sign: (data) => createHmac('sha256', publicPem).update(data).digest() }), /algorithm is "HS256"/],
      ];
      for (const [token, cause] of invalid) {
        const refused = await knock(hub, token);
        assert.deepEqual([refused.status, challengeOf(refused).error], [401, 'invalid_token'], String(cause));
        assert.match(messageOf(refused), cause);
      }
      const unscoped = await knock(hub, jwt({ scope: 'openid', roles: ['harmony:owner'] }));
      assert.deepEqual([unscoped.status, challengeOf(unscoped).error], [403, 'insufficient_scope']);
      assert.equal((await (await session(hub.url, { token: jwt() })).call('control_device', OFF)).outcome, 'confirmed');
      assert.equal(hub.stderr.match(/a JWT was refused/g).length, 1);
    });

    for (const [base, slash] of [['https://hub.example', ''], ['https://example.org/home', '/']]) {
      test(`each endpoint of ${base} is a resource, whose tokens are taken`, async (t) => {
        const provider = await startProvider(t);
        const hub = await start(t, provider, [], `${base}/mcp${slash}`);
        for (const [method, path, endpoint] of [['POST', '/mcp', '/mcp'], ['GET', '/sse', '/sse'], ['POST', '/messages', '/sse']]) {
          const refused = await send(at(hub, path), { method });
          assert.deepEqual(challengeOf(refused), { realm: 'harmony-mcp', resource_metadata: base + METADATA + endpoint, scope: 'harmony:operator' });
        }
        for (const endpoint of ['/mcp', '/mcp/', '/sse', '/sse/']) {
          for (const prefix of ['', '/home']) {
            const { resource, authorization_servers: servers } = await metadataAt(hub, METADATA + prefix + endpoint);
            assert.deepEqual([resource, servers], [base + endpoint.replace(/\/?$/, slash), [provider.issuer]]);
          }
          assert.equal(await statusOf(hub, provider.jwt({ aud: base + endpoint })), 200);
        }
        assert.equal((await metadataAt(hub, METADATA)).resource, `${base}/mcp${slash}`);
      });
    }

    test('an audience that is the hub\'s origin is its one resource', async (t) => {
      const provider = await startProvider(t);
      const hub = await start(t, provider, [], 'https://hub.example');
      assert.equal(challengeOf(await send(at(hub, '/sse'), { method: 'GET' })).resource_metadata, `https://hub.example${METADATA}`);
      assert.equal((await metadataAt(hub, METADATA)).resource, 'https://hub.example');
      assert.equal(await statusOf(hub, provider.jwt({ aud: 'https://hub.example' })), 200);
    });

    test('it reads tokens as real providers write them', async (t) => {
      const provider = await startProvider(t, { path: '/application/o/hub/' });
      const prefix = `api://${CLIENT_ID}/`;
      const hub = await start(t, provider, ['--oauth-resource', AUDIENCE, '--oauth-scope-prefix', prefix], CLIENT_ID);
      const dialects = {
        Entra: { aud: CLIENT_ID, scope: undefined, scp: 'User.Read harmony:operator' },
        Keycloak: { aud: [AUDIENCE, 'account'], typ: 'Bearer', scope: 'openid harmony:operator profile' },
        Auth0: { aud: [AUDIENCE, `${provider.issuer}userinfo`], sub: 'auth0|1', scope: 'openid harmony:operator' },
        Authentik: { aud: CLIENT_ID, scope: 'harmony:viewer harmony:operator' },
        'a list': { scope: undefined, scp: ['openid', `${prefix}harmony:operator`] },
      };
      for (const [dialect, claims] of Object.entries(dialects)) {
        const own = await session(hub.url, { token: provider.jwt(claims, { typ: 'JWT' }) });
        assert.equal((await own.call('control_device', OFF)).outcome, 'confirmed', dialect);
      }
      assert.equal(await statusOf(hub, provider.jwt({ aud: 'another client' })), 401);
      assert.equal(await statusOf(hub, provider.jwt({ scope: 'api://other/harmony:owner' })), 403);
      assert.equal(challengeOf(await knock(hub)).scope, `${prefix}harmony:operator`);
      const { resource, scopes_supported: scopes } = await metadataAt(hub, `${METADATA}/mcp`);
      assert.deepEqual([resource, scopes[0]], [AUDIENCE, `${prefix}harmony:viewer`]);
    });

    test('with a client id alone, the resource is the URL that was used, but no token may name that', async (t) => {
      const provider = await startProvider(t);
      const hub = await start(t, provider, [], CLIENT_ID);
      assert.equal((await metadataAt(hub, `${METADATA}/sse`)).resource, at(hub, '/sse'));
      assert.equal(await statusOf(hub, provider.jwt({ aud: CLIENT_ID })), 200);
      assert.equal(await statusOf(hub, provider.jwt({ aud: hub.url })), 401);
    });

    test('a provider with a private certificate is trusted only when the hub is told to', async (t) => {
      for (const certificate of [makeCertificate(), selfSigned()]) {
        const provider = await startProvider(t, { certificate });
        const refused = await knock(await start(t, provider), provider.jwt());
        assert.equal(refused.status, 503);
        assert.match(messageOf(refused), /self-signed or from an unknown authority.*CA file/);
        assert.equal(await statusOf(await start(t, provider, ['--oauth-ca-file', certificate.caFile ?? certificate.certFile]), provider.jwt()), 200);
      }
    });

    test('requests share one fetch from a provider that hangs, and it outlives them', async (t) => {
      const provider = await startProvider(t, { health: 'hanging' });
      const hub = await start(t, provider);
      for (const refused of await Promise.all([1, 2, 3, 4].map((sub) => knock(hub, provider.jwt({ sub: `u${sub}` }))))) {
        assert.deepEqual([refused.status, refused.headers['retry-after'], refused.headers['www-authenticate']], [503, '5', undefined]);
      }
      assert.equal(provider.requests, 1);
      provider.recover();
      await until(() => provider.fetches === 1);
      assert.equal(await statusOf(hub, provider.jwt()), 200);
      assert.equal(provider.requests, 2);
    });

    test('a provider that is down at the start costs nobody their token', async (t) => {
      const provider = await startProvider(t, { health: 'down' });
      const hub = await start(t, provider);
      await logs(hub, /keys cannot be fetched: .* cannot be reached/);
      assert.equal(await statusOf(hub, provider.jwt()), 503);
      assert.equal(await statusOf(hub, hub.token('own', 'viewer')), 200);
      provider.recover();
      const status = await until(async () => {
        const answered = await statusOf(hub, provider.jwt());
        return answered !== 503 && answered;
      });
      assert.equal(status, 200);
    });

    for (const health of ['down', 'hanging']) {
      test(`known keys stay good while the provider is ${health}`, async (t) => {
        const provider = await startProvider(t);
        const hub = await start(t, provider);
        assert.equal(await statusOf(hub, provider.jwt()), 200);
        provider.health = health;
        const tokens = [provider.jwt({}, {}, makeKey('ES256', 'new')), provider.jwt({}, {}, makeKey('ES256', 'first')), provider.jwt({ sub: 'u2' })];
        assert.deepEqual(await Promise.all(tokens.map((token) => statusOf(hub, token))), [503, 401, 200]);
        assert.equal(await statusOf(hub, provider.jwt({ sub: 'u3' })), 200);
      });
    }

    for (const [what, kid] of [['no id', undefined], ['the same id', 'only']]) {
      test(`keys with ${what} are each tried, then fetched again, and a withdrawn one ends its tokens`, async (t) => {
        const [first, second, third] = [1, 2, 3].map(() => makeKey('ES256', kid));
        const provider = await startProvider(t, { keys: [first, second] });
        const hub = await start(t, provider);
        const early = provider.jwt({}, {}, second);
        assert.deepEqual([await statusOf(hub, early), provider.fetches], [200, 1]);
        provider.keys = [first, third];
        assert.deepEqual([await statusOf(hub, provider.jwt({}, {}, third)), provider.fetches], [200, 2]);
        assert.equal(await statusOf(hub, early), 401);
      });
    }

    test('a crowd of bad tokens causes one fetch, and a good one gets in among them', async (t) => {
      const provider = await startProvider(t);
      const hub = await start(t, provider);
      const stranger = makeKey('ES256');
      assert.equal(await statusOf(hub, provider.jwt()), 200);
      const bad = Array.from({ length: 60 }, (_, index) => statusOf(hub, provider.jwt({}, { kid: [undefined, 'first', `made-up-${index}`][index % 3] }, stranger)));
      assert.equal(await statusOf(hub, provider.jwt({ sub: 'u2' })), 200);
      assert.deepEqual([new Set(await Promise.all(bad)), provider.fetches], [new Set([401]), 2]);
    });

    test('a scope that is too low for a tool gets 403 on both transports, and nothing runs', async (t) => {
      const provider = await startProvider(t);
      const hub = await start(t, provider);
      const token = provider.jwt({ scope: 'harmony:viewer' });
      const inSession = await session(hub.url, { token }, '2025-03-26');
      const stream = await open(at(hub, '/sse'), { method: 'GET', token });
      const [endpoint] = await until(() => /(?<=^data: )\S+(?=\n)/m.exec(stream.text));
      const messages = new URL(endpoint, at(hub, '/sse')).href;
      const cases = [
        [toolCall('control_device', OFF, 7), 'harmony:operator'],
        [toolCall('read_audit', undefined, 7), 'harmony:owner'],
        [[rpc('ping', {}, 5), toolCall('control_device', OFF, 6), toolCall('read_audit', {}, 7)], 'harmony:owner'],
      ];
      for (const [url, options, resource] of [[hub.url, inSession, '/mcp'], [messages, { token }, '/sse']]) {
        for (const [body, scope] of cases) {
          const refused = await send(url, { ...options, body });
          assert.deepEqual([refused.status, refused.messages[0].id], [403, 7]);
          assert.deepEqual(challengeOf(refused), { realm: 'harmony-mcp', error: 'insufficient_scope', scope, resource_metadata: `https://hub.example${METADATA}${resource}` });
          assert.ok(messageOf(refused).includes(scope));
        }
      }
      assert.equal((await send(messages, { token, body: rpc('ping', {}, 8) })).status, 202);
      await until(() => messagesIn(stream.text).length > 0);
      assert.deepEqual(messagesIn(stream.text).map(({ id }) => id), [8]);
      stream.abort();
      assert.ok((await inSession.call('get_all_devices', {})).devices.length > 0);
      assert.match(messageOf(await send(hub.url, { ...inSession, body: toolCall('no_such_tool', {}) })), /no tool/);
      assert.equal((await (await session(hub.url, { token: hub.token('own', 'viewer') })).call('control_device', OFF)).code, 'forbidden');
      assert.deepEqual(hub.ran(), []);
      await until(() => /"caller":"oauth:u1","tool":"control_device".*"forbidden"/.test(command('audit', '--json', '--data-dir', hub.dataDir)));
    });

    test('a mistyped issuer, or a provider with only a P-521 key, is named in the log at once', async (t) => {
      const provider = await startProvider(t, { path: '/realms/home', keys: [makeKey('ES512', 'large')] });
      await logs(await start(t, { issuer: `${provider.issuer}/` }), /calls itself "\S+\/home", and the hub's issuer is "\S+\/home\/"/);
      await logs(await start(t, { issuer: `${provider.issuer}s` }), /may be mistyped: \S+\/homes\/.well-known\/openid-configuration answers HTTP 404/);
      await logs(await start(t, { issuer: provider.issuer.replace('http', 'https') }), /does not speak TLS/);
      await logs(await start(t, provider), /P-521/);
    });

    test('settings that cannot work stop the hub, with the cause', async (t) => {
      const issuer = ['--oauth-issuer', (await startProvider(t)).issuer];
      const cases = [
        [['--oauth-issuer', 'id.example'], /"id.example" is not a URL/],
        [['--oauth-issuer', 'http://id.example'], /must start with https/],
        [[...issuer, '--oauth-resource', 'hub.example'], /resource "hub.example" is not the hub's URL/],
        [[...issuer, '--oauth-scope-prefix', 'a b'], /scope prefix "a b"/],
        [[...issuer, '--oauth-ca-file', HOUSEHOLD], /holds no PEM certificate/],
      ];
      for (const [flags, cause] of cases) {
        const hub = startHub(t, hubCommand, ['--http', '0', '--oauth-audience', AUDIENCE, ...flags]);
        assert.equal(await hub.exited, 1);
        assert.match(hub.stderr, cause);
      }
    });
  });
}

test('a question ends when the JWT that asked it does, and being remembered does not prolong a token', async (t) => {
  const LEEWAY_SECONDS = 5;
  const provider = await startProvider(t);
  const hub = await startListening(t, HUBS['harmony-mcp serve'], ['--home', HOUSEHOLD, '--oauth-issuer', provider.issuer, '--oauth-audience', AUDIENCE]);
  const page = await watchQuestions(hub.url, hub.token('me', 'owner'));
  const inSession = await session(hub.url, { token: provider.jwt({}) });
  const token = provider.jwt({ exp: Math.floor(Date.now() / 1000) - LEEWAY_SECONDS + 4 });
  send(hub.url, { ...inSession, token, body: rpc('tools/call', { name: 'activate_scene', arguments: { scene_name: 'welcome' } }) });
  const id = await page.asked();
  await page.over();
  assert.deepEqual([await page.approve(id), hub.ran(), await statusOf(hub, token)], [404, [], 401]);
});
