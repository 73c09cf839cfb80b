// The listener's certificate, and what each side says when TLS cannot work.
import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import tls from 'node:tls';
import { selfSigned } from './support/certificates.mjs';
import { initialize, makeCertificate, send, session, startListening } from './support/http.mjs';
import { COMMAND, HUBS, Talker, scratchFile, startHub, until } from './support/hubs.mjs';

const flagsOf = ({ certFile, keyFile }) => ['--tls-cert', certFile, '--tls-key', keyFile];
const text = (file) => fs.readFileSync(file, 'utf8');
const serialOf = ({ certFile }) => new X509Certificate(text(certFile)).serialNumber;
const logs = (hub, pattern) => until(() => pattern.test(hub.stderr), `${pattern} in the log`);

async function servedSerial(hub) {
  const socket = tls.connect({ host: '127.0.0.1', port: new URL(hub.url).port, rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  const { serialNumber } = socket.getPeerX509Certificate();
  socket.destroy();
  return serialNumber;
}

for (const [name, hubCommand] of Object.entries(HUBS)) {
  describe(name, () => {
    test('it serves a renewed certificate, and the earlier one until the pair is whole', async (t) => {
      const files = makeCertificate();
      const renewed = makeCertificate();
      const earlier = serialOf(files);
      const hub = await startListening(t, hubCommand, flagsOf(files));
      const own = await session(hub.url, { ca: [text(files.caFile), text(renewed.caFile)] });
      const chain = text(renewed.certFile) + text(renewed.caFile);
      const steps = [
        [() => fs.writeFileSync(files.certFile, chain.slice(0, -100)), /still served: \S+cert.pem: its PEM is damaged or cut short/],
        [() => fs.writeFileSync(files.certFile, chain), /still served: \S+key.pem is not the key of/],
        [() => fs.rmSync(files.keyFile), /still served: \S+key.pem: No such file/],
      ];
      for (const [step, warning] of steps) {
        step();
        await logs(hub, warning);
        assert.equal(await servedSerial(hub), earlier);
      }
      fs.symlinkSync(renewed.keyFile, files.keyFile);
      await logs(hub, /the new certificate is being served/);
      assert.equal(await servedSerial(hub), serialOf(renewed));
      assert.equal((await own.call('control_device', { device_id: 'light_living', action: 'off' })).outcome, 'confirmed');
      assert.equal(hub.stderr.match(/still served/g).length, steps.length);
      assert.doesNotMatch(hub.stderr, /will refuse it/);
    });

    test('it warns of a certificate that is out of date, at the start and later', async (t) => {
      const files = selfSigned({ to: 2021 });
      const hub = await startListening(t, hubCommand, flagsOf(files));
      await logs(hub, /cert.pem: by the hub's clock the certificate expired at 2021-01-01T00:00:00Z/);
      const early = selfSigned({ from: 2100 });
      fs.copyFileSync(early.certFile, files.certFile);
      fs.copyFileSync(early.keyFile, files.keyFile);
      await logs(hub, /is not valid until 2100-01-01/);
      assert.equal(hub.stderr.match(/expired/g).length, 1);
    });

    test('it does not start with a pair that cannot work, and names the file and the cause', async (t) => {
      const good = selfSigned();
      const cases = [
        [selfSigned({ curve: 'P-521' }), /key.pem: the key must be .* P-521/],
        [{ ...good, keyFile: selfSigned().keyFile }, /key.pem is not the key of the first certificate in \S+cert.pem/],
        [{ ...good, keyFile: good.certFile }, /cert.pem: it cannot be read as a PEM private key/],
        [{ ...good, certFile: scratchFile('empty.pem', '') }, /empty.pem: it holds no PEM certificate/],
      ];
      for (const [files, cause] of cases) {
        const hub = startHub(t, hubCommand, ['--http', '0', ...flagsOf(files)]);
        assert.equal(await hub.exited, 1);
        assert.match(hub.stderr, cause);
      }
    });

    test('plain HTTP to its TLS port is told so', async (t) => {
      const hub = await startListening(t, hubCommand, flagsOf(selfSigned()));
      for (const request of [{ method: 'GET' }, { body: initialize() }, { body: ' '.repeat(200_000) }]) {
        const { status, messages } = await send(hub.url.replace('https', 'http'), request);
        assert.equal(status, 400);
        assert.match(messages[0].error.message, /serves HTTPS/);
      }
    });
  });
}

describe('the relay', () => {
  const serve = (t, flags) => startListening(t, HUBS['harmony-mcp serve'], flags);
  const relay = (t, url, ...flags) => new Talker(t, [COMMAND, 'relay', url, '--wait-ms', '2000', ...flags]).initialize();
  const refusal = async (...args) => (await relay(...args)).error.message;

  test('takes a self-signed certificate that it is given, and no other', async (t) => {
    const files = selfSigned();
    const { url } = await serve(t, flagsOf(files));
    assert.ok((await relay(t, url, '--ca-file', files.certFile)).result);
    assert.match(await refusal(t, url), /self-signed .* CA file/);
    assert.match(await refusal(t, url, '--ca-file', selfSigned().certFile), /self-signed .* CA file/);
  });

  test('still holds a certificate that it is given to its dates and names', async (t) => {
    const cases = [
      [{ to: 2021 }, /expired at 2021/],
      [{ from: 2100 }, /not valid until 2100/],
      [{ from: 2100, to: 2021 }, /expired before it began/],
      [{ names: 'DNS:hub.example' }, /not valid for name "127.0.0.1".*hub.example/],
    ];
    await Promise.all(cases.map(async ([options, cause]) => {
      const files = selfSigned(options);
      const { url } = await serve(t, flagsOf(files));
      assert.match(await refusal(t, url, '--ca-file', files.certFile), cause);
    }));
  });

  test('says when the URL has the wrong scheme', async (t) => {
    const secure = await serve(t, flagsOf(selfSigned()));
    assert.match(await refusal(t, secure.url.replace('https', 'http')), /Begin the URL with https/);
    const plain = await serve(t, []);
    assert.match(await refusal(t, plain.url.replace('http', 'https')), /does not speak TLS/);
  });
});
