import { X509Certificate } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createAuthority, issueServingCertificate } from '#dist/pki/certificates.js';
import { ANY_PORTS, keelhook, serve } from '#support/cli.js';
import { hookBody, reviewOf } from '#support/offline.js';
import { scratch } from '#support/paths.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { eventually, mustRun } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { call } from '#support/service/https.js';

/** Lays files out as the kubelet does a Secret's, and changes them as it does: by the swap of one link. */
function mountedSecret(directory, files) {
  let version = 0;
  const update = (contents) => {
    mkdirSync(join(directory, `..${++version}`), { recursive: true });
    for (const [name, text] of Object.entries(contents)) writeFileSync(join(directory, `..${version}`, name), text);
    symlinkSync(`..${version}`, join(directory, '..data_tmp'));
    renameSync(join(directory, '..data_tmp'), join(directory, '..data'));
  };
  update(files);
  for (const name of Object.keys(files)) symlinkSync(join('..data', name), join(directory, name));
  return update;
}

async function newIdentity(days) {
  const authority = await createAuthority(new Date());
  const { certificate, key } = await issueServingCertificate(authority, ['127.0.0.1'], days, new Date());
  return { ca: authority.certificate, files: { 'tls.crt': certificate, 'tls.key': key } };
}

async function started(t, identity, flags = []) {
  const cwd = scratch(t);
  const setTls = mountedSecret(join(cwd, 'certs'), identity.files);
  const setTokens = mountedSecret(join(cwd, 'tokens'), { token: 'old', previous: '' });
  const server = await serve([...ANY_PORTS, '--host=127.0.0.1', '--token-file=tokens', ...flags], { cwd });
  t.teardown(() => void server.signal('SIGKILL'));
  const post = async (port, path, options) =>
    (await call(`https://127.0.0.1:${port}${path}`, { method: 'POST', agent: false, ...options })).status;
  return {
    ...{ server, setTls, setTokens, cwd },
    admit: (options, spec) =>
      post(server.ports.admission, '/validate', { ...options, body: reviewOf(prestoCluster(spec)) }),
    sync: (ca, token) =>
      post(server.ports.hooks, '/sync/prestoclusters?credentials=1', {
        ca,
        headers: { authorization: `Bearer ${token}` },
        body: hookBody(presto, { ...prestoCluster(), status: { availableWorkers: 1 } }),
      }),
    async metric(name) {
      const text = await (await fetch(`http://127.0.0.1:${server.ports.operations}/metrics`)).text();
      return Number(
        text
          .split('\n')
          .find((line) => line.startsWith(`${name} `))
          ?.split(' ')[1],
      );
    },
  };
}

t.test('certificates and tokens reload, more than once, and broken ones leave the last good in use', async (t) => {
  const [first, second] = [await newIdentity(10), await newIdentity(20)];
  const { server, setTls, setTokens, admit, sync, metric } = await started(t, first);
  const expiryOf = ({ files }) => Date.parse(new X509Certificate(files['tls.crt']).validTo) / 1000;
  t.equal(await metric('keelhook_certificate_expiry_timestamp_seconds'), expiryOf(first));

  setTokens({ token: 'marker-new', previous: 'old' });
  setTls(second.files);
  await eventually('the second certificate', async () => (await sync(second.ca, 'marker-new')) === 200);
  t.strictSame([await sync(second.ca, 'old'), await admit({ ca: second.ca })], [200, 200]);
  t.equal(await metric('keelhook_certificate_expiry_timestamp_seconds'), expiryOf(second));

  setTls({ ...second.files, 'tls.key': first.files['tls.key'] });
  await eventually('the broken pair to be seen', async () => (await metric('keelhook_credentials_unreadable')) === 1);
  t.equal(await admit({ ca: second.ca }), 200);
  t.match(
    server
      .logs()
      .filter(({ level }) => level === 40)
      .at(-1),
    { error: 'not a usable pair' },
  );

  setTokens({ token: 'marker-new', previous: '' });
  setTls(first.files);
  await eventually('the old token to be refused', async () => (await sync(first.ca, 'old')) === 401);
  t.equal(await metric('keelhook_credentials_unreadable'), 0);
  t.ok(
    (await metric('keelhook_token_refused_timestamp_seconds')) >
      (await metric('keelhook_token_accepted_timestamp_seconds')),
  );
  t.notMatch(server.stderr, 'marker-new');
});

t.test('denials and effects are counted', async (t) => {
  const identity = await newIdentity(1);
  const { admit, sync, metric } = await started(t, identity);
  for (const workers of [1, -1]) await admit({ ca: identity.ca }, { workers });
  await sync(identity.ca, 'old');
  t.equal(await metric('keelhook_denials_total{kind="PrestoCluster"}'), 1);
  t.equal(await metric('keelhook_effects_total{kind="PrestoCluster",type="event",outcome="skipped"}'), 1);
});

t.test(
  '--admission-client-ca admits only its clients, also after a reload',
  { skip: await lacks('openssl') },
  async (t) => {
    const directory = scratch(t);
    const client = async (name) => {
      const [cert, key] = [join(directory, `${name}.crt`), join(directory, `${name}.key`)];
      await mustRun('openssl', [
        'req',
        '-x509',
        '-newkey',
        'ed25519',
        '-nodes',
        '-subj',
        `/CN=${name}`,
        '-out',
        cert,
        '-keyout',
        key,
      ]);
      return { cert: readFileSync(cert), key: readFileSync(key) };
    };
    const [known, stranger] = [await client('known'), await client('stranger')];
    const [first, second] = [await newIdentity(1), await newIdentity(1)];
    const { admit, sync, setTls, cwd } = await started(t, first, [
      `--admission-client-ca=${join(directory, 'known.crt')}`,
    ]);
    for (const { ca, files } of [first, second]) {
      setTls(files);
      t.ok(await eventually('a known client', async () => (await admit({ ca, ...known })) === 200));
      await t.rejects(admit({ ca }), { code: 'ERR_SSL_TLSV13_ALERT_CERTIFICATE_REQUIRED' });
      await t.rejects(admit({ ca, ...stranger }), { code: 'ECONNRESET' });
      t.equal(await sync(ca, 'old'), 200, 'hooks ask for none');
    }
    const refusal = (...flags) => keelhook(['serve', ...ANY_PORTS, '--host=127.0.0.1', ...flags], { cwd });
    t.match(await refusal('--token-file=tokens', '--admission-client-ca=tokens/token'), {
      code: 2,
      stderr: 'no PEM certificate',
    });
    t.match(await refusal('--token-file=certs'), { code: 2, stderr: 'nothing but tokens' });
  },
);
