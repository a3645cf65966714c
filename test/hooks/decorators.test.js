import { configMaps, defineDecorator, defineOperator, emitEvent, field, resourceType } from 'keelhook';
import { settle } from 'keelhook/testing';
import t from 'tap';
import { manifests } from '#dist/manifests/index.js';
import { stored, sync } from '#support/offline.js';
import { configMap, recordingCluster } from '#support/widget.js';

const ingresses = resourceType('networking.k8s.io/v1', 'Ingress', 'ingresses');
const status = { loadBalancer: { ingress: [{ hostname: 'balancer.example.com' }] } };
const ingress = (metadata) => ({
  apiVersion: ingresses.apiVersion,
  kind: 'Ingress',
  metadata: { name: 'i', ...metadata },
  spec: { rules: [] },
  status,
});
const decorator = (parts) =>
  defineDecorator({ name: 'notes', resource: ingresses, plan: () => ({ children: [] }), ...parts });
const note = field.block('Ours.', field.optional({ note: field.string('A note.') }));
const PAUSED = { annotations: { 'keelhook/paused': 'true' } };

/** As a decorator on Ingress is written without `defineDecorator`. */
function asKind(statusSchema, planned) {
  return defineOperator({
    name: 'notes',
    controller: 'decorator',
    resource: {
      group: 'networking.k8s.io',
      version: 'v1',
      kind: 'Ingress',
      plural: 'ingresses',
      description: 'Theirs.',
    },
    schema: { spec: field.block('Theirs.', {}), status: statusSchema },
    installation: () => ({ crd: false, mutate: [], validate: [] }),
    plan: () => ({ children: [], status: planned }),
  });
}

t.test('a decorator that declares no status leaves it alone, also while paused', async (t) => {
  for (const operator of [decorator(), asKind(field.block('None.', {}), {})]) {
    const cluster = recordingCluster([]);
    for (const parent of [ingress(), ingress(PAUSED)])
      t.strictSame((await sync(operator, parent, { cluster })).reply, { attachments: [] });
    t.strictSame(cluster.calls, [], 'and need not read its parent again');
  }
  await t.rejects(
    sync(decorator({ plan: () => ({ children: [], status: { note: 'n' } }) }), ingress()),
    /status.note: is not in the schema/,
  );
});

t.test('one that declares some fields writes only those', async (t) => {
  for (const [planned, ours] of [
    [{ note: 'new' }, { note: 'new' }],
    [{}, {}],
  ]) {
    for (const operator of [
      decorator({ status: note, plan: () => ({ children: [], status: planned }) }),
      asKind(note, planned),
    ]) {
      t.strictSame((await sync(operator, { ...ingress(), status: { ...status, note: 'old' } })).status, {
        ...status,
        ...ours,
      });
    }
  }
});

t.test('its plan sees the whole object, whatever its name and with no spec', async (t) => {
  const roles = resourceType('rbac.authorization.k8s.io/v1', 'ClusterRole', 'clusterroles');
  const role = stored({
    ...roles,
    metadata: { name: 'system:node', namespace: undefined },
    rules: [{ verbs: ['get'] }],
  });
  const operator = decorator({
    resource: roles,
    plan: ({ parent }) => ({
      children: [],
      labels: { verb: parent.rules[0].verbs[0] },
      effects: [emitEvent('Normal', 'Seen', 'Seen')],
    }),
  });
  const cluster = recordingCluster([stored(role, { namespace: '' })]);
  t.strictSame((await sync(operator, role, { cluster })).reply, { attachments: [], labels: { verb: 'get' } });
  t.match(cluster.writes(), [{ namespace: 'default', name: /^clusterrole\.\w+$/ }]);
  const unknown = resourceType('example.com/v1', 'ClusterRole', 'clusterroles');
  await t.rejects(
    sync(decorator({ resource: unknown }), { ...role, ...unknown }),
    /namespace is missing; if the kind has none/,
  );
});

t.test('a label is not written from a stale request', async (t) => {
  const operator = decorator({ plan: () => ({ children: [], labels: { a: 'b' } }) });
  const cluster = recordingCluster([stored(ingress(), { resourceVersion: '8' })]);
  await t.rejects(sync(operator, ingress(), { cluster }), { code: 'StaleRequest' });
});

t.test("it cleans up when the object leaves its selector, but not when it only leaves Metacontroller's", async (t) => {
  const operator = decorator({
    labelSelector: { matchLabels: { notes: 'on' } },
    children: [configMaps],
    finalize: () => ({ children: [], finalized: true }),
  });
  const left = async (labels) =>
    (await sync(operator, ingress({ labels }), { hook: 'finalize', children: [stored(configMap('c'))] })).children
      .length;
  t.strictSame([await left({ notes: 'off' }), await left({ notes: 'on' })], [0, 1]);
});

t.test('it installs a controller with its selectors, and no CRD or webhook', async (t) => {
  const selectors = {
    labelSelector: { matchLabels: { a: 'b' } },
    annotationSelector: { matchAnnotations: { c: 'd' } },
  };
  const all = manifests([decorator(selectors), decorator({ name: 'more' })], { namespace: 'keelhook' });
  t.strictSame(
    all.flatMap(({ kind, webhooks }) => (kind === 'CustomResourceDefinition' ? [kind] : (webhooks ?? []))),
    [],
  );
  t.match(
    all.filter(({ kind }) => kind === 'DecoratorController'),
    [
      {
        metadata: { name: 'keelhook-notes' },
        spec: {
          resources: [{ resource: 'ingresses', ...selectors }],
          hooks: { sync: { webhook: { url: /\/sync\/notes$/ } } },
        },
      },
      { metadata: { name: 'keelhook-more' } },
    ],
  );
});

t.test('a malformed one is explained', async (t) => {
  const explain = (parts) => {
    try {
      return decorator(parts).malformation;
    } catch (error) {
      return error.message;
    }
  };
  t.equal(explain({ resource: configMaps }), undefined);
  for (const [parts, cause] of [
    [{ resource: undefined }, 'resource: is required'],
    [{ resource: 'ingresses' }, 'resource: must be a type such as pods'],
    [{ validate: () => [] }, 'validate: unknown field'],
    [{ labelSelector: { a: 'b' } }, 'labelSelector.a: unknown field'],
    [{ annotationSelector: { matchLabels: {} } }, 'annotationSelector.matchLabels: unknown field'],
    [{ status: { note: 'string' } }, ' status: must be a field.block'],
    [{ plan: async () => ({}) }, 'plan: must not be async'],
    [{ resource: resourceType('v1', 'Service', 'service') }, 'resource.plural: is the singular'],
    [{ children: [{ ...configMaps, update: 'RollingInPlace' }] }, 'a ConfigMap is never Ready'],
    [
      { resource: resourceType('v1', 'Node', 'nodes'), children: [resourceType('v1', 'Namespace', 'namespaces')] },
      "needs 'Cluster'",
    ],
    [{ name: 'a'.repeat(35) }, 'give an id of 34 characters or fewer'],
    [{ children: [{ ...configMaps, update: 'Rolling' }] }, 'children[0].update: must be one of'],
    [{ children: [{ ...configMaps, updateStrategy: 'Recreate' }] }, 'children[0].updateStrategy: unknown field'],
    [{ children: [{ ...configMaps, readyCondition: 'Ready' }] }, 'needs a rolling update'],
    [{ children: [resourceType('v1', 'Node', 'nodes', 'Cluster')] }, 'only a cluster-scoped parent'],
  ]) {
    t.match(explain(parts), cause, cause);
  }
  const warnings = t.capture(process, 'emitWarning');
  t.equal(explain({ children: [resourceType('v1', 'Namespace', 'namespaces')] }), undefined);
  t.match(warnings.args(), [[/the child Namespace is cluster-scoped/]]);
  t.match(defineDecorator().malformation, 'it must be an object');
});

t.test('a slip in a related rule fails a test, since it would select more', async (t) => {
  t.capture(process, 'emitWarning');
  const relating = (rule) =>
    settle(decorator({ related: () => [{ resource: configMaps, labels: { a: 'b' }, ...rule }] }), {
      parent: stored(ingress()),
      children: [],
      others: [],
    });
  await t.resolves(relating({}));
  await t.rejects(relating({ name: 'one' }), { message: 'related must return names, not name' });
  await t.rejects(relating({ namespaces: ['a'] }), { message: 'namespace, not namespaces' });
  await t.rejects(relating({ names: ['one'] }), { message: 'either names or labels' });
});
