// The real helm. With no node, pods stay Pending; test/full/helm.test.js runs them.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { keelhook } from '#support/cli.js';
import { CHART, helmIn, helmProgram, TAKE_OVER } from '#support/lab/helm.js';
import { lacksControlPlane, startEmptyLab } from '#support/lab/index.js';
import { installMetacontroller, openCrd } from '#support/lab/metacontroller.js';
import { parseObjects, scratch } from '#support/paths.js';
import { prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';

const skip = (await helmProgram.install()) || (await lacksControlPlane());
const IMAGE = { image: { repository: 'example.com/keelhook', tag: '1' } };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

async function rendered(t, values, namespace = 'keelhook') {
  const { code, stdout, stderr } = await helmIn(t, namespace)(['template', 'keelhook', CHART], { ...IMAGE, ...values });
  if (code !== 0) throw new Error(stderr);
  return parseObjects(stdout);
}

/** By name, and without what may differ: credentials, the order of lists, and variables that are empty. */
function comparable(objects) {
  const grantsOf = ({ apiGroups, resources, verbs }) => verbs.map((verb) => `${verb} ${resources}.${apiGroups}`);
  const normal = (key, value) => {
    if (key === 'caBundle' && typeof value === 'string') return undefined;
    if (key === 'url') return value.replace?.(/\?.*/, '') ?? value;
    if (key === 'rules' && value[0]?.verbs) return [...new Set(value.flatMap(grantsOf))].sort();
    if (key !== 'env' || !Array.isArray(value)) return value;
    return Object.fromEntries(value.filter((one) => one.value !== '').map((one) => [one.name, one.value]));
  };
  const entries = objects
    .filter(({ kind }) => kind !== 'Secret' && kind !== 'Namespace')
    .map((object) => [[object.kind, object.metadata.namespace, object.metadata.name].join(' '), object]);
  return JSON.parse(JSON.stringify(Object.fromEntries(entries), normal));
}

t.test('the chart renders what "keelhook manifests" prints', { skip }, async (t) => {
  const settings = {
    pravega: { zookeeperCleanup: true, zookeeperImage: 'example.com/zk:1' },
    redis: { podMonitors: true, allowVolumeDeletion: true },
    hazelcast: { mode: 'vendor', clientPort: 5702 },
    risingwave: { crd: true, mutateCreate: false },
  };
  const assignments = Object.entries(settings).flatMap(([name, own]) =>
    Object.entries(own).map(([key, value]) => `--set=${name}.${key}=${value}`),
  );
  for (const [values, flags, namespace = 'keelhook'] of [
    [{}, []],
    [{ settings }, assignments],
    [{ operators: ['risingwave'] }, ['--operators=risingwave'], '123'],
    [
      { operators: ['redis', 'presto'], namespaces: ['true', 'a'] },
      ['--operators=redis,presto', '--namespaces=true,a'],
    ],
    [
      {
        registryPrefix: 'r.example.com/hub',
        pullSecrets: ['b', 'a'],
        runAs: 'platform',
        metacontroller: { namespace: 'mc' },
      },
      [
        '--registry-prefix=r.example.com/hub',
        '--pull-secrets=b,a',
        '--run-as=platform',
        '--metacontroller-namespace=mc',
      ],
    ],
  ]) {
    const printed = await keelhook([
      'manifests',
      '-o',
      'json',
      '-n',
      namespace,
      '--image=example.com/keelhook:1',
      ...flags,
    ]);
    const [actual, expected] = [await rendered(t, values, namespace), JSON.parse(printed.stdout).items].map(comparable);
    t.strictSame(Object.keys(actual).sort(), Object.keys(expected).sort(), flags.join(' '));
    for (const name of Object.keys(expected)) t.strictSame(actual[name], expected[name], name);
  }
});

t.test('placement, resources and given Secrets reach the objects', { skip }, async (t) => {
  const certs = scratch(t);
  await keelhook(['certs', '--cert-dir', certs]);
  const caBundle = readFileSync(join(certs, 'ca.crt'), 'utf8');
  const placement = {
    nodeSelector: { pool: 'system' },
    tolerations: [{ operator: 'Exists' }],
    priorityClassName: 'high',
  };
  const objects = await rendered(t, {
    ...{ ...placement, operators: ['presto'], replicas: 3, resources: { limits: { memory: '1.5Gi' } } },
    certificates: { source: 'secret', secretName: 'own-tls', caBundle },
    token: { secretName: 'own-token' },
  });
  const { spec } = objects.find(({ kind }) => kind === 'Deployment');
  const volumes = ['own-tls', 'own-token'].map((secretName) => ({ secret: { secretName } }));
  t.hasStrict(spec, { replicas: 3, template: { spec: { ...placement, volumes } } });
  t.match(JSON.stringify(spec), '--max-old-space-size=768 ', 'the heap follows the limit');
  t.notOk(objects.some(({ kind }) => kind === 'Secret'));
  t.notMatch(JSON.stringify(objects), /keelhook-tls|keelhook-token/);
  t.equal(atob(objects.find(({ webhooks }) => webhooks).webhooks[0].clientConfig.caBundle), caBundle);
});

t.test('with cert-manager and a given token, it renders the same each time', { skip }, async (t) => {
  const values = { operators: ['presto'], certificates: { source: 'certManager' }, token: { secretName: 'own' } };
  const objects = await rendered(t, values, 'ops');
  t.strictSame(await rendered(t, values, 'ops'), objects);
  t.has(
    objects.find(({ kind, metadata }) => kind === 'Certificate' && metadata.name === 'keelhook'),
    {
      metadata: { namespace: 'ops' },
      spec: { secretName: 'keelhook-tls', dnsNames: ['keelhook.ops.svc'] },
    },
  );
  const injected = objects.filter(({ webhooks }) => webhooks).map(({ metadata }) => metadata.annotations);
  t.strictSame(injected, Array(2).fill({ 'cert-manager.io/inject-ca-from': 'ops/keelhook' }));
});

t.test('a wrong value is refused by its name', { skip }, async (t) => {
  for (const [values, cause] of [
    [{ image: { repository: '' } }, /image.repository is required/],
    [{ operators: ['reddis'] }, /operators.0/],
    [{ settings: { redis: { podMonitor: true } } }, /podMonitor/],
    [{ settings: { hazelcast: { clientPort: 0 } } }, /clientPort/],
    [{ replica: 3 }, /replica/],
    [{ resources: { limits: { memory: '128Mi' } } }, /resources.limits.memory must be 256Mi or more/],
    [{ certificates: { source: 'secret' } }, /certificates.secretName is required/],
    [{ certificates: { secretName: 'own' } }, /need certificates.source: secret/],
  ])
    await t.rejects(rendered(t, values), cause);
});

await t.test('on a real API server', { skip }, async (t) => {
  const lab = await startEmptyLab(t);
  const { api } = lab;
  const helm = helmIn(t, 'keelhook', lab.plane.kubeconfig);
  const apply = (values, ...flags) =>
    helm(['upgrade', '--install', '--create-namespace', 'keelhook', CHART, ...flags], { ...IMAGE, ...values });
  const secret = (name) => api.get(SECRET, 'keelhook', `keelhook-${name}`);
  const credentials = () => Promise.all(['ca', 'tls', 'token'].map(async (name) => (await secret(name)).data));
  const hookUrl = () =>
    lab.mustKubectl(['get', 'compositecontroller/keelhook-prestoclusters', '-o=jsonpath={..sync.webhook.url}']);
  /** But for those that follow from no pod running. */
  const failures = async () =>
    JSON.parse((await lab.admin('doctor', '-o', 'json')).stdout).filter(
      ({ result, check, message }) =>
        result === 'failed' && !/Service|Webhooks/.test(check) && !/no ready pod/.test(message),
    );
  const values = { operators: ['presto', 'redis'], registryPrefix: 'example.com/hub' };

  await t.test("it refuses a missing or misplaced Metacontroller, and another operator's CRD", async (t) => {
    t.match(await apply(values), { code: 1, stderr: 'Metacontroller is missing' });
    await installMetacontroller(lab, 'example.com/metacontroller:v4.17.2');
    const foreign = await api.create(openCrd('anywhy.github.io', 'v1alpha1', 'RedisCluster'));
    const wrong = { metacontroller: { namespace: 'other' }, settings: { redis: { podMonitors: true } } };
    t.match(await apply({ ...values, ...wrong }, ...TAKE_OVER), {
      code: 1,
      stderr:
        /runs in metacontroller.*redisclusters.anywhy.github.io is another operator's.*needs the CRD podmonitors/s,
    });
    await lab.mustKubectl(['delete', 'crd', foreign.metadata.name]);
  });

  await t.test('it takes over what "keelhook install" made, only as it is', async (t) => {
    const flags = ['--image=example.com/keelhook:1', '--operators=presto,redis', '--registry-prefix=example.com/hub'];
    t.has(await lab.admin('install', ...flags), { code: 0 });
    const before = await credentials();
    t.match(await apply({ operators: values.operators }, ...TAKE_OVER), {
      code: 1,
      stderr: 'The installation has KEELHOOK_REGISTRY_PREFIX=example.com/hub',
    });
    t.has(await apply(values, ...TAKE_OVER), { code: 0 });
    t.strictSame(await credentials(), before);
    t.strictSame(await failures(), []);
    t.match(await lab.admin('install'), { code: 1, stderr: 'Helm manages this installation' });
  });

  await t.test('an upgrade keeps the credentials, and renews the certificate when it is due', async (t) => {
    const [[ca, tls, token], url] = [await credentials(), await hookUrl()];
    t.match(await apply({ ...values, registryPrefix: '' }), { code: 1, stderr: 'registryPrefix was example.com/hub' });
    t.has(await apply({ ...values, registryPrefix: '', confirmRestart: true }), { code: 0 });
    t.strictSame([await credentials(), await hookUrl()], [[ca, tls, token], url]);
    t.notMatch(await lab.mustKubectl(['get', '-n', 'keelhook', 'deployment/keelhook', '-o=jsonpath={.spec}']), 'hub');

    const issued = new Date(Date.now() - 740 * 86_400_000).toISOString();
    await api.patch(await secret('tls'), { metadata: { annotations: { 'keelhook/issued': issued } } });
    t.has(await apply(values), { code: 0 });
    const after = await credentials();
    t.not(after[1]['tls.crt'], tls['tls.crt']);
    t.strictSame([after[0], after[1]['ca.crt'], after[2], await hookUrl()], [ca, tls['ca.crt'], token, url]);
    t.strictSame(await failures(), []);
  });

  await t.test('an operator that still has resources cannot be left out, and uninstalling keeps them', async (t) => {
    await lab.mustKubectl(['delete', 'mutatingwebhookconfigurations,validatingwebhookconfigurations', '--all']);
    const parent = await eventually('the webhooks to be dropped', () =>
      api.create(prestoCluster({}, { namespace: 'default' })),
    );
    t.match(await apply({ operators: ['redis'] }), { code: 1, stderr: 'PrestoCluster p1 would no longer be served' });
    t.has(await helm(['uninstall', 'keelhook']), { code: 0 });
    t.strictSame(await api.reread(parent), parent);
    t.notOk((await api.get(CRD, undefined, 'redisclusters.anywhy.github.io')).metadata.deletionTimestamp);
  });

  await t.test('a new installation makes credentials that doctor accepts, and no second Metacontroller', async (t) => {
    t.match(await apply({ ...values, metacontroller: { enabled: true } }, '--skip-crds'), {
      code: 1,
      stderr: 'Metacontroller already runs in metacontroller',
    });
    t.has(await apply(values), { code: 0 });
    t.strictSame(await failures(), []);
    const { validTo } = new X509Certificate(atob((await secret('tls')).data['tls.crt']));
    t.equal(Math.round((Date.parse(validTo) - Date.now()) / 86_400_000), 825);
  });

  await t.test('doctor follows the chart to Secrets of other names', async (t) => {
    for (const name of ['tls', 'token'])
      await api.create({
        ...SECRET,
        metadata: { namespace: 'keelhook', name: `own-${name}` },
        data: (await secret(name)).data,
      });
    const given = { certificates: { source: 'secret', secretName: 'own-tls' }, token: { secretName: 'own-token' } };
    t.has(await apply({ ...values, ...given }), { code: 0 });
    t.strictSame([await secret('tls'), await failures()], [undefined, []]);
  });

  await t.test('an upgrade that forgets metacontroller.enabled does not remove the only one', async (t) => {
    await lab.mustKubectl(['delete', '-n', 'metacontroller', 'sts/metacontroller']);
    t.has(await apply({ ...values, metacontroller: { enabled: true } }), { code: 0 });
    t.match(await apply(values), { code: 1, stderr: 'The only Metacontroller would be removed' });
  });
});
