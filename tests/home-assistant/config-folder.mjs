// The files from which Home Assistant starts, already onboarded.
import { createHmac, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { scratch } from '../support/scratch.mjs';

const COMPONENTS = fileURLToPath(new URL('custom_components', import.meta.url));
const TEN_YEARS_IN_SECONDS = 10 * 365 * 86_400;

const randomId = () => randomBytes(16).toString('hex');
const encoded = (/** @type {object} */ part) => Buffer.from(JSON.stringify(part)).toString('base64url');

/**
 * A user with a long-lived token. Making it here gives a test the token before Home Assistant has started.
 * @param {string} name
 * @param {string} group
 */
function makeAccount(name, group) {
  const user = { id: randomId(), name, group_ids: [group], is_owner: group === 'system-admin', is_active: true, system_generated: false };
  const refreshToken = {
    id: randomId(),
    user_id: user.id,
    client_id: null,
    client_name: name,
    token_type: 'long_lived_access_token',
    created_at: new Date().toISOString(),
    access_token_expiration: TEN_YEARS_IN_SECONDS,
    token: randomId(),
    jwt_key: randomId() + randomId(),
  };
  const now = Math.floor(Date.now() / 1000);
  const claims = `${encoded({ alg: 'HS256', typ: 'JWT' })}.${encoded({ iss: refreshToken.id, iat: now, exp: now + TEN_YEARS_IN_SECONDS })}`;
  const signature = createHmac('sha256', refreshToken.jwt_key).update(claims).digest('base64url');
  return { user, refreshToken, token: `${claims}.${signature}` };
}

/**
 * @param {number} port
 * @param {import('./peer.mjs').Options} options
 */
export function makeConfigFolder(port, { demo, units = 'metric', tls, configuration }) {
  const folder = scratch();
  fs.mkdirSync(`${folder}/.storage`);
  fs.symlinkSync(COMPONENTS, `${folder}/custom_components`);
  /** @type {(key: string, data: object) => void} */
  const store = (key, data) => fs.writeFileSync(`${folder}/.storage/${key}`, JSON.stringify({ version: 1, key, data }));

  // In configuration.yaml these would be a trial that ends after five minutes.
  store('http', { server_host: ['127.0.0.1'], server_port: port, ssl_certificate: tls?.cert, ssl_key: tls?.key });

  const admin = makeAccount('Admin', 'system-admin');
  const viewer = makeAccount('Viewer', 'system-users');
  const reader = makeAccount('Reader', 'system-read-only');
  const accounts = [admin, viewer, reader];
  store('auth', {
    groups: accounts.map(({ user }) => ({ id: user.group_ids[0] })),
    users: accounts.map(({ user }) => user),
    credentials: [],
    refresh_tokens: accounts.map(({ refreshToken }) => refreshToken),
  });

  const integrations = {
    homeassistant: { name: 'Test home', unit_system: units, time_zone: 'UTC', country: 'GB' },
    auth: {},
    // It is what exposes new entities to Assist.
    conversation: {},
    faulty: {},
    demo: demo ? {} : undefined,
    ...configuration,
  };
  // JSON is YAML.
  fs.writeFileSync(`${folder}/configuration.yaml`, JSON.stringify(integrations));
  fs.writeFileSync(`${folder}/calls.jsonl`, '');
  return { folder, token: admin.token, viewerToken: viewer.token, readOnlyToken: reader.token };
}
