import { definePolicy, operators, pods, resourceType } from 'keelhook';
import t from 'tap';
import { isExempt } from '#dist/admission/policy-scope.js';
import { builtInType } from '#dist/kit/kube/objects.js';
import { manifests } from '#dist/manifests/index.js';
import { denyPods, stamp } from '#support/policies.js';

const KEY = 'kubernetes.io/metadata.name';
const built = (served, target, parts) =>
  JSON.parse(JSON.stringify(manifests(served, { namespace: 'ops', ...target }, parts)));

t.test("a policy's webhooks carry its match, within the exemptions and the installation's namespaces", async (t) => {
  const own = { key: 'stage', operator: 'Exists' };
  const policy = definePolicy({
    name: 'p',
    failurePolicy: 'Ignore',
    match: {
      resources: [pods, resourceType('apps/v1', 'Deployment', 'deployments')],
      operations: ['CREATE', 'DELETE'],
      namespaceSelector: { matchLabels: { a: 'b' }, matchExpressions: [own] },
      objectSelector: { matchLabels: { c: 'd' } },
    },
    mutate() {},
    validate() {},
  });
  const configurations = built([{ ...policy, site: { namespaces: ['x'] } }], { metacontrollerNamespace: 'engine' }, [
    'webhooks',
  ]);
  const [[mutating], [validating]] = configurations.map(({ webhooks }) => webhooks);
  t.strictSame(mutating.rules, [
    { apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'], scope: '*' },
    { apiGroups: ['apps'], apiVersions: ['v1'], resources: ['deployments'], operations: ['CREATE'], scope: '*' },
  ]);
  t.strictSame(validating.rules[0].operations, ['CREATE', 'DELETE']);
  for (const [phase, webhook] of Object.entries({ mutate: mutating, validate: validating })) {
    t.has(webhook, {
      name: 'p.policy.keelhook',
      failurePolicy: 'Ignore',
      objectSelector: { matchLabels: { c: 'd' } },
      clientConfig: { service: { path: `/${phase}/p` } },
    });
    t.strictSame(webhook.namespaceSelector, {
      matchLabels: { a: 'b' },
      matchExpressions: [
        { key: KEY, operator: 'NotIn', values: ['engine', 'kube-node-lease', 'kube-system', 'ops'] },
        { key: KEY, operator: 'In', values: ['x'] },
        own,
      ],
    });
  }
});

t.test("policies add a webhook for each rule, after the kinds' own, and nothing else", async (t) => {
  const [without, withThem] = [operators, [stamp, ...operators, denyPods]].map((served) => built(served));
  const added = withThem.flatMap(({ webhooks }) => webhooks?.pop().name ?? []);
  t.strictSame(added, ['stamp.policy.keelhook', 'deny-pods.policy.keelhook']);
  t.strictSame(withThem, without);
});

t.test('policies alone get the service with its choices, and no right', async (t) => {
  const site = { namespaces: ['x'], registryPrefix: 'r.example.com', pullSecrets: ['s'] };
  const objects = built([{ ...denyPods, site }], { selected: ['deny-pods'] });
  t.strictSame(
    objects.filter(({ kind }) => /Role|Custom|Controller/.test(kind)),
    [],
  );
  const {
    containers: [{ image, env }],
    imagePullSecrets,
  } = objects.find(({ kind }) => kind === 'Deployment').spec.template.spec;
  t.strictSame([image, imagePullSecrets], ['r.example.com/keelhook', [{ name: 's' }]]);
  t.has(Object.fromEntries(env.map(({ name, value }) => [name, value])), {
    KEELHOOK_OPERATORS: 'deny-pods',
    KEELHOOK_NAMESPACES: 'x',
  });
});

t.test('no policy reaches a cluster-scoped object of the installation, or spares a namesake', async (t) => {
  const own = built(operators).filter(({ kind, metadata }) => !metadata.namespace && !/Namespace|Webhook/.test(kind));
  t.ok(own.length > 20);
  for (const {
    apiVersion,
    kind,
    metadata: { name },
  } of own) {
    const [type] = definePolicy({ name: 'p', match: { resources: [builtInType(apiVersion, kind)] }, validate() {} })
      .definition.match.resources;
    const spares = (given) => isExempt(type, given, { username: 'ann', groups: [] }, { operators });
    t.strictSame([spares(name), spares(`${name}-2`)], [true, false], `${kind} ${name}`);
  }
});
