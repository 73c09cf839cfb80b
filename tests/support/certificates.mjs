// Self-signed certificates, as people make them with openssl.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { scratch } from './hubs.mjs';

const AUTHORITY = `[ca]
default_ca = own
[own]
database = index.txt
new_certs_dir = .
rand_serial = yes
default_md = sha256
copy_extensions = copy
policy = any
[any]
commonName = supplied
`;

/** It is marked as an authority, as those of `openssl req -x509` are. `from` and `to` are years. */
export function selfSigned({ curve = 'P-256', names = 'DNS:localhost,IP:127.0.0.1', from = 2020, to = 2120 } = {}) {
  const cwd = scratch();
  const openssl = (...args) => execFileSync('openssl', args, { cwd, stdio: 'pipe' });
  fs.writeFileSync(`${cwd}/ca.cnf`, AUTHORITY);
  fs.writeFileSync(`${cwd}/index.txt`, '');
  openssl('req', '-new', '-newkey', 'ec', '-pkeyopt', `ec_paramgen_curve:${curve}`, '-nodes', '-subj', '/CN=localhost', '-keyout', 'key.pem', '-out', 'request.pem',
    '-addext', `subjectAltName=${names}`, '-addext', 'basicConstraints=critical,CA:TRUE');
  // Only this command of openssl 3.0 takes dates.
  openssl('ca', '-batch', '-notext', '-config', 'ca.cnf', '-selfsign', '-keyfile', 'key.pem', '-in', 'request.pem', '-out', 'cert.pem',
    '-startdate', `${from}0101000000Z`, '-enddate', `${to}0101000000Z`);
  return { certFile: `${cwd}/cert.pem`, keyFile: `${cwd}/key.pem` };
}
