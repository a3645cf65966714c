import t from 'tap';
import { keelhook } from '#support/cli.js';

async function manifests(...flags) {
  return JSON.parse((await keelhook(['manifests', '-o', 'json', ...flags])).stdout).items;
}

const ofKind = (items, kind) => items.filter((item) => item.kind === kind);
const named = (items, kind, name) => ofKind(items, kind).find(({ metadata }) => metadata.name === name);
const grantsOf = ({ rules }) => rules.map(({ resources, verbs }) => `${resources}: ${verbs.join(' ')}`);
const podOf = (items) => named(items, 'Deployment', 'keelhook').spec.template.spec;
const variablesOf = (items) =>
  Object.fromEntries(podOf(items).containers[0].env.map(({ name, value }) => [name, value]));

const all = await manifests();

t.test('it prints the parts that are asked for', async (t) => {
  const kinds = async (...flags) => [
    ...new Set((await manifests('--operators=presto', ...flags)).map(({ kind }) => kind)),
  ];
  const workload = [
    'ServiceAccount',
    'ClusterRole',
    'ClusterRoleBinding',
    'Service',
    'NetworkPolicy',
    'PodDisruptionBudget',
    'Deployment',
  ];
  const registration = ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration', 'CompositeController'];
  t.strictSame(await kinds(), ['Namespace', 'CustomResourceDefinition', ...workload, ...registration]);
  t.strictSame(await kinds('--no-crds'), ['Namespace', ...workload, ...registration]);
  t.strictSame(await kinds('--only', 'crds'), ['CustomResourceDefinition']);
  t.strictSame(
    await kinds('--admission-url=https://a.example', '--hook-url=https://h.example'),
    ['CustomResourceDefinition', ...registration],
    'a service outside the cluster is only registered',
  );
});

t.test('it is the same each time, holds no secret, and no CRD can be pruned', async (t) => {
  t.ok(JSON.stringify(await manifests()) === JSON.stringify(all));
  t.strictSame(ofKind(all, 'Secret'), []);
  t.equal(ofKind(all, 'CustomResourceDefinition').length, 10);
  for (const { metadata } of ofKind(all, 'CustomResourceDefinition')) {
    t.match(metadata.annotations, {
      'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
      'helm.sh/resource-policy': 'keep',
      'kustomize.toolkit.fluxcd.io/prune': 'disabled',
    });
  }
});

t.test(
  'no role holds a wildcard; the service lists only Events, pods and StatefulSets, and reads no Secret',
  async (t) => {
    t.notMatch(JSON.stringify(ofKind(all, 'ClusterRole')), '*');
    t.notMatch(
      grantsOf(named(all, 'ClusterRole', 'keelhook'))
        .join()
        .replace(/events: create list|pods: delete get list|statefulsets: get list/g, ''),
      /secrets|list|watch/,
    );
    t.notMatch(grantsOf(named(all, 'ClusterRole', 'keelhook-edit')).join(), /status/);
  },
);

t.test('--operators leaves only the permissions of those operators', async (t) => {
  const presto = await manifests('--operators=presto');
  t.strictSame(grantsOf(named(presto, 'ClusterRole', 'keelhook')), [
    'events: create list',
    'pods: get',
    'prestoclusters: get',
    'replicasets: get',
  ]);
  t.notOk(named(presto, 'ClusterRole', 'keelhook-volumes'));
  t.equal(variablesOf(presto).KEELHOOK_OPERATORS, 'presto');

  const vendor = await manifests('--operators=hazelcast', '--set=hazelcast.mode=vendor');
  const grants = grantsOf(named(vendor, 'ClusterRole', 'keelhook'));
  t.ok(grants.includes('secrets: get') && grants.includes('queues: get patch'), 'a setting changes them');
  t.equal(variablesOf(vendor).KEELHOOK_SET, 'hazelcast.mode=vendor');
});

t.test('--namespaces limits the bindings and every webhook', async (t) => {
  const limited = await manifests('--namespaces=b,a');
  t.strictSame(
    ofKind(limited, 'RoleBinding').map(({ metadata }) => metadata.namespace),
    ['a', 'b'],
  );
  t.strictSame(
    ofKind(limited, 'ClusterRoleBinding').map(({ roleRef }) => roleRef.name),
    ['keelhook-volumes', 'keelhook-cluster'],
  );
  const selected = limited
    .flatMap(({ webhooks = [] }) => webhooks)
    .map((webhook) => webhook.namespaceSelector?.matchExpressions[0].values.join());
  t.strictSame([...new Set(selected)], ['a,b']);
});

t.test("--run-as=platform leaves out Keelhook's own ids, and is recorded", async (t) => {
  const items = await manifests('--run-as=platform');
  t.strictSame(Object.keys(podOf(items).securityContext), ['runAsNonRoot', 'seccompProfile']);
  t.equal(variablesOf(items).KEELHOOK_RUN_AS, 'platform');
  t.strictSame(await manifests('--run-as=fixed'), await manifests());
});

t.test('the image, its source and the settings reach the Deployment as text', async (t) => {
  const flags = ['--registry-prefix=r.example.com/hub/', '--pull-secrets=pull', '--set=pravega.zookeeperImage=$(X)'];
  const items = await manifests(...flags, '--image=r.example.com/keelhook:1');
  t.has(podOf(items), { imagePullSecrets: [{ name: 'pull' }], containers: [{ image: 'r.example.com/keelhook:1' }] });
  t.has(variablesOf(items), {
    KEELHOOK_REGISTRY_PREFIX: 'r.example.com/hub',
    KEELHOOK_PULL_SECRETS: 'pull',
    KEELHOOK_SET: 'pravega.zookeeperImage=$$(X)',
  });
  for (const [flag, cause] of [
    ['--registry-prefix=https://r.example.com', 'a host and perhaps a path'],
    ['--namespaces=a,,b', 'lower-case'],
    ['--pull-secrets=A', 'lower-case'],
    ['--image=a b', 'white space'],
    ['--run-as=root', 'fixed or platform'],
  ]) {
    t.match(await keelhook(['manifests', flag]), { code: 2, stderr: cause }, flag);
  }
});
