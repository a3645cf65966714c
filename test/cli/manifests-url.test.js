import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { keelhook } from '#support/cli.js';
import { ROOT, scratch } from '#support/paths.js';

const URL = 'https://hooks.example.com/k8s';
const OWN = [`--operator=${join(ROOT, 'test', 'support', 'serverless', 'own.js')}`, '--operators=presto,owners'];

async function printed(...flags) {
  const { items } = JSON.parse((await keelhook(['manifests', '-o', 'json', ...OWN, ...flags])).stdout);
  const hooks = items.flatMap(({ spec }) => Object.values(spec?.hooks ?? {}).map(({ webhook }) => webhook));
  return { items, hooks, webhooks: items.flatMap(({ webhooks = [] }) => webhooks) };
}

t.test('--url registers one address, with an account, time for a cold start, and no Deployment', async (t) => {
  const { items, hooks, webhooks } = await printed(`--url=${URL}/`, '-n', 'functions');
  t.strictSame(
    [...new Set(items.map(({ kind }) => kind))],
    [
      ...['Namespace', 'CustomResourceDefinition', 'ServiceAccount', 'ClusterRole', 'ClusterRoleBinding'],
      ...['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration', 'CompositeController'],
    ],
  );
  t.strictSame(
    webhooks
      .map(({ clientConfig, timeoutSeconds }) => [clientConfig, timeoutSeconds])
      .sort(([a], [b]) => a.url.localeCompare(b.url)),
    ['/mutate', '/mutate/owners', '/validate', '/validate/owners'].map((path) => [{ url: URL + path }, 30]),
  );
  t.strictSame(
    hooks,
    ['sync', 'customize'].map((hook) => ({
      url: `${URL}/${hook}/prestoclusters`,
      timeout: hook === 'sync' ? '30s' : '8s',
      responseUnMarshallMode: 'strict',
      authorization: { type: 'Bearer', secretRef: { namespace: 'functions', name: 'keelhook-token', key: 'token' } },
    })),
  );
});

t.test('with --ca-file, both callers get the CA, and need no Secret for it', async (t) => {
  const certs = scratch(t);
  await keelhook(['certs', '--cert-dir', certs]);
  const { hooks, webhooks } = await printed(`--url=${URL}`, `--ca-file=${join(certs, 'ca.crt')}`);
  const trusted = [
    ...hooks.map(({ caBundle }) => caBundle.inline),
    ...webhooks.map(({ clientConfig }) => Buffer.from(clientConfig.caBundle, 'base64').toString()),
  ];
  t.strictSame(
    trusted.map((pem) => pem.trim()),
    Array(6).fill(readFileSync(join(certs, 'ca.crt'), 'utf8').trim()),
  );
});

t.test('an address that a caller would refuse, or a flag that would have no effect, is an error', async (t) => {
  for (const [flags, cause] of [
    ...['http://a.example.com', `${URL}?a=b`, 'https://me:pw@a.example.com', `${URL} `, ''].map((url) => [
      [`--url=${url}`],
      'must be an https:// URL',
    ]),
    ...[`--hook-url=${URL}`, `--admission-url=${URL}`, '--image=a'].map((flag) => [
      [`--url=${URL}`, flag],
      'cannot be used with',
    ]),
  ]) {
    t.match(await keelhook(['manifests', ...flags]), { code: 2, stdout: /^$/, stderr: cause }, flags.join(' '));
  }
});
