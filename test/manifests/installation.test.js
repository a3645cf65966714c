import t from 'tap';
import { manifests } from '#dist/manifests/index.js';
import { operators } from '#dist/operators/index.js';
import { presto } from '#support/presto/index.js';
import { defineWidget } from '#support/widget.js';

const build = (operator, part, target) =>
  JSON.parse(JSON.stringify(manifests([operator], { namespace: 'ops', ...target }, [part])));

function* nodesOf(node, path) {
  yield [path, node];
  for (const [name, child] of Object.entries(node.properties ?? {})) yield* nodesOf(child, `${path}.${name}`);
  for (const child of [node.items, node.additionalProperties].filter(Boolean)) yield* nodesOf(child, `${path}[]`);
}

t.test('every field of every kind has a description, and every count its bounds', async (t) => {
  for (const { type, specSchema, statusSchema } of operators) {
    const nodes = [...nodesOf(specSchema, 'spec'), ...nodesOf(statusSchema, 'status')];
    const isLacking = ([, node]) => !node.description || (node.type === 'integer' && !(node.minimum <= node.maximum));
    t.strictSame(
      nodes.filter(isLacking).map(([path]) => path),
      [],
      type.kind,
    );
  }
});

t.test("the CRD keeps the original's names, and is loose where manifests are", async (t) => {
  const [{ metadata, spec }] = build(presto, 'crds');
  t.match(metadata, {
    name: 'prestoclusters.prestooperator.k8s.io',
    annotations: { 'api-approved.kubernetes.io': /^unapproved/ },
  });
  t.strictSame(spec.names, {
    kind: 'PrestoCluster',
    listKind: 'PrestoClusterList',
    plural: 'prestoclusters',
    singular: 'prestocluster',
    shortNames: ['pcs'],
  });
  const { properties } = spec.versions[0].schema.openAPIV3Schema;
  const { resources } = properties.spec.properties.workerConfig.properties;
  t.has(resources, { nullable: true, 'x-kubernetes-preserve-unknown-fields': true });
  t.equal(resources.properties.limits.additionalProperties.type, undefined);
  t.has(properties.spec.properties.workers, { type: 'integer', minimum: 0, maximum: 10_000 });
  t.ok(properties.status.properties.observedGeneration);
  t.equal(properties.status.required, undefined);
});

t.test('all versions are served, and one is stored', async (t) => {
  const [{ metadata, spec }] = build(defineWidget(), 'crds');
  t.strictSame(
    spec.versions.map(({ name, served, storage }) => [name, served, storage]),
    [
      ['v1', true, true],
      ['v1beta1', true, false],
    ],
  );
  t.notOk(metadata.annotations['api-approved.kubernetes.io']);
});

t.test('webhooks match only our resource, through the Service', async (t) => {
  const configurations = build(presto, 'webhooks', { caBundle: 'PEM' });
  t.strictSame(
    configurations.map(({ metadata }) => metadata.name),
    ['zz-keelhook', 'keelhook'],
  );
  for (const [index, path] of ['/mutate', '/validate'].entries()) {
    const [{ rules, clientConfig, ...rest }] = configurations[index].webhooks;
    t.strictSame([rules[0].resources, rules[0].operations], [['prestoclusters'], ['CREATE', 'UPDATE']]);
    t.strictSame(clientConfig, { service: { name: 'keelhook', namespace: 'ops', port: 8443, path }, caBundle: 'UEVN' });
    t.has(rest, { sideEffects: 'None', failurePolicy: 'Fail', matchConditions: [{ name: 'spec-changes' }] });
  }
});

t.test('every hook is v2, over TLS, with the token; children update in place', async (t) => {
  const [{ kind, spec }] = build(presto, 'controllers');
  t.strictSame(
    [kind, spec.generateSelector, Object.keys(spec.hooks)],
    ['CompositeController', true, ['sync', 'customize']],
  );
  for (const [name, hook] of Object.entries(spec.hooks)) {
    t.has(hook, {
      version: 'v2',
      webhook: {
        url: `https://keelhook.ops.svc:9443/${name}/prestoclusters`,
        caBundle: { secretRef: { namespace: 'ops', name: 'keelhook-tls' } },
        authorization: { secretRef: { namespace: 'ops', name: 'keelhook-token', key: 'token' } },
      },
    });
  }
  t.strictSame(new Set(spec.childResources.map(({ updateStrategy }) => updateStrategy.method)), new Set(['InPlace']));
});

t.test("a decorator beside another operator's CRD, with a guard", async (t) => {
  const operator = defineWidget({
    controller: 'decorator',
    finalize: () => {},
    guards: [
      {
        resource: { apiVersion: 'other.io/v1', kind: 'Other', plural: 'others' },
        matchCondition: 'has(oldObject.status)',
      },
    ],
    installation: () => ({ crd: false, mutate: ['UPDATE'], mutateMetadataUpdates: true }),
  });
  t.strictSame(build(operator, 'crds'), []);
  t.has(build(operator, 'controllers'), [
    {
      kind: 'DecoratorController',
      spec: { resources: [{ resource: 'widgets' }], hooks: { finalize: { version: 'v2' } } },
    },
  ]);
  const [mutating, validating] = build(operator, 'webhooks');
  t.strictSame(
    [mutating.webhooks[0].rules[0].operations, mutating.webhooks[0].matchConditions],
    [['UPDATE'], undefined],
  );
  t.has(validating.webhooks[1], {
    rules: [{ resources: ['others'], operations: ['UPDATE'] }],
    matchConditions: [{ expression: 'has(oldObject.status)' }],
  });
});

t.test('a resync period reaches the controller only when a kind declares one', async (t) => {
  const periodOf = (operator) => build(operator, 'controllers')[0].spec.resyncPeriodSeconds;
  t.strictSame([periodOf(presto), periodOf(defineWidget({ resyncPeriodSeconds: 10 }))], [undefined, 10]);
});

t.test('Metacontroller waits only briefly for customize, which holds up its other controllers', async (t) => {
  const [{ spec }] = manifests(operators.slice(0, 1), { namespace: 'keelhook' }, ['controllers']);
  t.strictSame([spec.hooks.sync.webhook.timeout, spec.hooks.customize.webhook.timeout], ['10s', '2s']);
});
