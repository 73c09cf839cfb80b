// The hub as an OAuth resource server, against an identity provider that the test runs.
import assert from 'node:assert/strict';
import { createHmac, generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { test } from 'node:test';
import { initialize, rpc, send, session, startListening } from './support/http.mjs';
import { HOUSEHOLD, HUBS } from './support/hubs.mjs';
import { watchQuestions } from './support/questions.mjs';

const AUDIENCE = 'https://hub.example/mcp';
const KEYS = { RS256: generateKeyPairSync('rsa', { modulusLength: 2048 }), ES256: generateKeyPairSync('ec', { namedCurve: 'P-256' }) };
const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');

async function startProvider(t) {
  const keys = Object.entries(KEYS).map(([kid, { publicKey }]) => ({ ...publicKey.export({ format: 'jwk' }), kid }));
  const provider = { fetches: 0 };
  const server = http.createServer((request, response) => {
    if (request.url === '/keys') provider.fetches++;
    response.end(JSON.stringify(request.url === '/keys' ? { keys } : { issuer: provider.issuer, jwks_uri: `${provider.issuer}/keys` }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  provider.issuer = `http://127.0.0.1:${server.address().port}`;
  provider.jwt = (claims, { alg = 'RS256', kid = alg, signer = (data) => sign('sha256', data, { key: KEYS[alg].privateKey, dsaEncoding: 'ieee-p1363' }) } = {}) => {
    const usual = { iss: provider.issuer, aud: AUDIENCE, sub: 'u1', exp: Math.floor(Date.now() / 1000) + 600, scope: 'openid harmony:operator' };
    const signed = `${encode({ alg, kid })}.${encode({ ...usual, ...claims })}`;
    return `${signed}.${signer(Buffer.from(signed)).toString('base64url')}`;
  };
  return provider;
}

for (const [name, command] of Object.entries(HUBS)) {
  test(`${name} checks a JWT's signature, issuer, audience, expiry and scope`, async (t) => {
    const provider = await startProvider(t);
    const { jwt } = provider;
    const hub = await startListening(t, command, ['--oauth-issuer', provider.issuer, '--oauth-audience', AUDIENCE]);

    const refused = await send(hub.url, { body: initialize() });
    const metadataUrl = new URL(/resource_metadata="([^"]+)"/.exec(refused.headers['www-authenticate'])[1]);
    const [metadata] = (await send(new URL(metadataUrl.pathname, hub.url).href, { method: 'GET' })).messages;
    assert.deepEqual([refused.status, metadata.resource, metadata.authorization_servers], [401, AUDIENCE, [provider.issuer]]);

    const publicPem = KEYS.RS256.publicKey.export({ type: 'spki', format: 'pem' });
    const stranger = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;
    const invalid = [
      jwt({ iss: 'https://other.example' }), jwt({ aud: 'https://other.example' }), jwt({ aud: undefined }),
      jwt({ exp: 1000 }), jwt({ exp: undefined }), jwt({ nbf: 4e9 }),
      jwt({}, { signer: (data) => sign('sha256', data, stranger) }), jwt({}, { kid: 'unknown' }),
      jwt({}, { alg: 'none', kid: 'RS256', signer: () => Buffer.alloc(0) }),
      jwt({}, { alg: 'HS256', kid: 'RS256', signer: (data) => createHmac('sha256', publicPem).update(data).digest() }),
    ];
    for (const [index, token] of invalid.entries()) assert.equal((await send(hub.url, { token, body: initialize() })).status, 401, `case ${index}`);
    assert.equal((await send(hub.url, { token: jwt({ scope: 'openid' }), body: initialize() })).status, 403);

    const control = async (token) => (await session(hub.url, { token })).call('control_device', { device_id: 'light_living', action: 'off' });
    assert.equal((await control(jwt({}))).outcome, 'confirmed');
    assert.equal((await control(jwt({ scope: undefined, scp: ['harmony:viewer'] }, { alg: 'ES256' }))).code, 'forbidden');
    assert.ok(provider.fetches <= 2, `the keys were fetched ${provider.fetches} times`);
  });
}

test('a question ends when the JWT that asked it does', async (t) => {
  const LEEWAY_SECONDS = 5;
  const provider = await startProvider(t);
  const hub = await startListening(t, HUBS['harmony-mcp serve'], ['--home', HOUSEHOLD, '--oauth-issuer', provider.issuer, '--oauth-audience', AUDIENCE]);
  const page = await watchQuestions(hub.url, hub.token('me', 'owner'));
  const inSession = await session(hub.url, { token: provider.jwt({}) });
  const token = provider.jwt({ exp: Math.floor(Date.now() / 1000) - LEEWAY_SECONDS + 4 });
  send(hub.url, { ...inSession, token, body: rpc('tools/call', { name: 'activate_scene', arguments: { scene_name: 'welcome' } }) });
  const id = await page.asked();
  await page.over();
  assert.deepEqual([await page.approve(id), hub.ran()], [404, []]);
});
