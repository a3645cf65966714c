import { X509Certificate } from 'node:crypto';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { keelhook } from '#support/cli.js';
import { ROOT, scratch } from '#support/paths.js';

t.test('certs', async (t) => {
  const cwd = scratch(t);
  const path = (name) => join(cwd, 'certs', name);
  const read = (name) => readFileSync(path(name), 'utf8');
  const certs = (...flags) => keelhook(['certs', ...flags], { cwd });

  t.equal((await certs('--namespace', 'ops', '--host', 'hooks.example.com,192.0.2.1')).code, 0);
  const [authority, serving] = ['ca.crt', 'tls.crt'].map((name) => new X509Certificate(read(name)));
  t.ok(authority.ca && !serving.ca && serving.verify(authority.publicKey), 'the CA signs a certificate that is no CA');
  for (const host of ['keelhook.ops.svc', 'keelhook.ops', 'localhost', 'hooks.example.com'])
    t.ok(serving.checkHost(host), host);
  for (const address of ['127.0.0.1', '::1', '192.0.2.1']) t.ok(serving.checkIP(address), address);
  for (const key of ['ca.key', 'tls.key', 'token']) t.equal(statSync(path(key)).mode & 0o777, 0o600, key);

  const inCheckout = readFileSync(join(ROOT, 'certs', 'kustomization.yaml'), 'utf8');
  t.equal(read('kustomization.yaml'), inCheckout.replace('namespace: keelhook', "namespace: 'ops'"));

  const token = read('token');
  t.match(token, /^[\da-f]{64}\n$/);
  await certs('--days', '1');
  t.equal(read('token'), token, 'renewing keeps the token');
  t.match(read('kustomization.yaml'), 'ops', 'and the kustomization');
  const renewed = new X509Certificate(read('tls.crt'));
  t.ok(
    renewed.verify(authority.publicKey) && new Date(renewed.validTo) < new Date(serving.validTo),
    'renewing keeps the CA',
  );

  writeFileSync(join(cwd, 'bundle.pem'), read('ca.key') + read('ca.crt'));
  const { stdout } = await keelhook(['manifests', '--only=webhooks', '--ca-file=bundle.pem', '-o', 'json'], { cwd });
  t.equal(
    atob(JSON.parse(stdout).items[0].webhooks[0].clientConfig.caBundle),
    read('ca.crt'),
    'manifests leaves a key out',
  );

  const before = read('tls.crt');
  writeFileSync(path('ca.key'), read('tls.key'));
  t.match(await certs(), { code: 2, stderr: 'not a matching' });
  rmSync(path('ca.key'));
  t.match(await certs(), { code: 2, stderr: 'nothing was changed' });
  t.equal(read('tls.crt'), before);
});
