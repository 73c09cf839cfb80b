// A scripted identity provider, whose keys and health a test can change.
import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';

export const AUDIENCE = 'https://hub.example/mcp';

const KINDS = {
  RS256: ['sha256', 'rsa', { modulusLength: 2048 }],
  ES256: ['sha256', 'ec', { namedCurve: 'P-256' }],
  ES384: ['sha384', 'ec', { namedCurve: 'P-384' }],
  ES512: ['sha512', 'ec', { namedCurve: 'P-521' }],
  EdDSA: [null, 'ed25519'],
};

export function makeKey(alg, kid) {
  const [hash, type, options] = KINDS[alg];
  const { publicKey, privateKey } = generateKeyPairSync(type, options);
  return { alg, kid, publicKey, sign: (data) => sign(hash, data, { key: privateKey, dsaEncoding: 'ieee-p1363' }) };
}

const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');

/** While its `health` is `hanging`, requests wait for `recover()`. While it is `down`, connections are dropped. */
export async function startProvider(t, { keys = [makeKey('ES256', 'first')], health = 'well', path = '', certificate } = {}) {
  const waiting = [];
  const provider = { keys, health, requests: 0, fetches: 0 };
  const answer = (request, response) => {
    if (request.url === '/keys') {
      provider.fetches++;
      response.end(JSON.stringify({ keys: provider.keys.map(({ publicKey, kid }) => ({ ...publicKey.export({ format: 'jwk' }), kid })) }));
    } else if (request.url === `${path.replace(/\/$/, '')}/.well-known/openid-configuration`) {
      response.end(JSON.stringify({ issuer: provider.issuer, jwks_uri: new URL('/keys', provider.issuer) }));
    } else {
      response.writeHead(404).end();
    }
  };
  const server = certificate ? https.createServer({ cert: fs.readFileSync(certificate.certFile), key: fs.readFileSync(certificate.keyFile) }) : http.createServer();
  server.on('request', (request, response) => {
    provider.requests++;
    if (provider.health === 'down') request.socket.destroy();
    else if (provider.health === 'hanging') waiting.push(() => answer(request, response));
    else answer(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  provider.issuer = `${certificate ? 'https' : 'http'}://127.0.0.1:${server.address().port}${path}`;
  provider.recover = () => {
    provider.health = 'well';
    for (const resume of waiting.splice(0)) resume();
  };
  provider.jwt = (claims = {}, header = {}, key = provider.keys[0]) => {
    const usual = { iss: provider.issuer, aud: AUDIENCE, sub: 'u1', exp: Math.floor(Date.now() / 1000) + 600, scope: 'openid harmony:operator' };
    const signed = `${encode({ alg: key.alg, kid: key.kid, ...header })}.${encode({ ...usual, ...claims })}`;
    return `${signed}.${key.sign(Buffer.from(signed)).toString('base64url')}`;
  };
  return provider;
}
