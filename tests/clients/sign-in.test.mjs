// The official SDK signs in to both hubs through a real identity provider, with registration, PKCE and consent.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { describe, test } from 'node:test';
import { Client, SSEClientTransport, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client';
import Provider from 'oidc-provider';
import { startListening } from '../support/http.mjs';
import { HUBS } from '../support/hubs.mjs';

const SCOPES = ['harmony:viewer', 'harmony:operator', 'harmony:owner'];
/** Never fetched: the test reads the code from the redirect. */
const CALLBACK = 'http://127.0.0.1/callback';
const COMMAND = { name: 'control_device', arguments: { device_id: '卧室灯', action: 'on' } };
const APP = { client_id: 'app', redirect_uris: [CALLBACK], token_endpoint_auth_method: 'none' };
const AUDIT = { name: 'read_audit', arguments: {} };

async function listen(t, handler) {
  const server = http.createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

/** Its tokens name `audience`, or else the resource that the client asked for. */
async function startProvider(t, audience) {
  const { server, url } = await listen(t);
  const provider = new Provider(url, {
    jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
    clients: [APP],
    cookies: { keys: ['only for this test'] },
    scopes: ['openid', ...SCOPES],
    ttl: { AccessToken: 600, Grant: 600, Interaction: 600, Session: 600 },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      registration: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: SCOPES.join(' '), audience, accessTokenFormat: 'jwt' }) },
    },
  });
  server.on('request', provider.callback());
  return url;
}

/** A hub behind a proxy that passes on only what is under `prefix`. Gives the public URL of that. */
async function startHome(t, hubCommand, { prefix = '', clientId } = {}) {
  const proxy = await listen(t);
  const base = proxy.url + prefix;
  const issuer = await startProvider(t, clientId);
  const hub = await startListening(t, hubCommand, ['--oauth-issuer', issuer, '--oauth-audience', clientId ?? `${base}/mcp`]);
  proxy.server.on('request', (request, response) => {
    if (!request.url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    const { method, headers } = request;
    const passed = http.request(new URL(request.url.slice(prefix.length), hub.url), { method, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    });
    response.on('close', () => passed.destroy());
    request.pipe(passed.on('error', () => response.destroy()));
  });
  return { hub, base, issuer };
}

/** What an app keeps for the SDK. Without a `client`, the SDK registers one, which may have only the scope that it first asks for. */
function account(client) {
  const kept = { client };
  return {
    kept,
    redirectUrl: CALLBACK,
    clientMetadata: { redirect_uris: [CALLBACK], token_endpoint_auth_method: 'none', grant_types: ['authorization_code'] },
    clientInformation: () => kept.client,
    saveClientInformation: (registered) => void (kept.client = registered),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    redirectToAuthorization: (url) => void (kept.authorization = url),
  };
}

/** Plays the person at the browser, who logs in and consents. Gives the callback's parameters. */
async function consent(authorization) {
  const cookies = new Map();
  let url = authorization;
  let body;
  while (!url.href.startsWith(CALLBACK)) {
    const response = await fetch(url, { method: body ? 'POST' : 'GET', body, redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    const page = await response.text();
    assert.ok(response.status < 400, page);
    const location = response.headers.get('location');
    url = new URL(location ?? url, url);
    body = location ? undefined : new URLSearchParams({ prompt: /name="prompt" value="(\w+)"/.exec(page)[1], login: 'mei', password: 'any' });
  }
  assert.equal(url.searchParams.get('error_description'), null);
  return url.searchParams;
}

async function signIn(t, url, { mode = 'legacy', registered } = {}) {
  const authProvider = account(registered);
  const Transport = url.includes('/sse') ? SSEClientTransport : StreamableHTTPClientTransport;
  const app = { kept: authProvider.kept };
  app.connect = () => {
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
    t.after(() => client.close());
    app.client = client;
    app.transport = new Transport(new URL(url), { authProvider });
    return client.connect(app.transport);
  };
  app.consent = async () => app.transport.finishAuth(await consent(app.kept.authorization));
  await assert.rejects(app.connect());
  await app.consent();
  await app.connect();
  return app;
}

const claimsOf = (app) => JSON.parse(Buffer.from(app.kept.tokens.access_token.split('.')[1], 'base64url'));
const outcomeOf = async (app) => (await app.client.callTool(COMMAND)).structuredContent.outcome;

for (const [name, hubCommand] of Object.entries(HUBS)) {
  describe(name, () => {
    for (const prefix of ['', '/home']) {
      for (const endpoint of ['/mcp', '/mcp/', '/sse', '/sse/']) {
        test(`the SDK signs in on ${prefix}${endpoint}`, async (t) => {
          const { hub, base } = await startHome(t, hubCommand, { prefix });
          const app = await signIn(t, base + endpoint);
          assert.deepEqual([claimsOf(app).aud, await outcomeOf(app), hub.ran().length], [base + endpoint.replace(/\/$/, ''), 'confirmed', 1]);
        });
      }
    }

    test('the SDK signs in where the audience is a client id', async (t) => {
      const { base } = await startHome(t, hubCommand, { clientId: 'the-hub' });
      for (const endpoint of ['/mcp', '/sse']) {
        const app = await signIn(t, base + endpoint);
        assert.deepEqual([claimsOf(app).aud, await outcomeOf(app)], ['the-hub', 'confirmed']);
      }
    });

    for (const [what, mode] of [['in a session', 'legacy'], ['without a session', { pin: '2026-07-28' }]]) {
      test(`the SDK steps up for an owner's tool, ${what}`, async (t) => {
        const { base, issuer } = await startHome(t, hubCommand);
        const app = await signIn(t, `${base}/mcp`, { mode, registered: { ...APP, issuer } });
        await assert.rejects(app.client.callTool(AUDIT), UnauthorizedError);
        assert.equal(app.kept.authorization.searchParams.get('scope'), 'harmony:operator harmony:owner');
        await app.consent();
        // A session keeps the role that it began with.
        if (mode === 'legacy') await app.connect();
        assert.match((await app.client.callTool(AUDIT)).content[0].text, /"oauth:mei".*"forbidden"/);
      });
    }

    test('on /sse, where the SDK does not step up, its error names the scope', async (t) => {
      const { base } = await startHome(t, hubCommand);
      const app = await signIn(t, `${base}/sse`);
      await assert.rejects(app.client.callTool(AUDIT), /403.*needs the scope harmony:owner/);
      assert.equal(await outcomeOf(app), 'confirmed');
    });
  });
}
