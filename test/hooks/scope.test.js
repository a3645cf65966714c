// Cluster-scoped parents, and what a namespaced one may reach outside its namespace.
import {
  configMaps,
  createObject,
  deleteObject,
  emitEvent,
  patchObject,
  problem,
  resourceType,
  secrets,
} from 'keelhook';
import { applyManifest, healthyCluster, settle } from 'keelhook/testing';
import t from 'tap';
import { customize } from '#dist/hooks/customize.js';
import { readParent } from '#dist/kit/contract/parent.js';
import { manifests } from '#dist/manifests/index.js';
import { describeChange } from '#dist/preview/diff/text.js';
import { changesOf } from '#support/diff.js';
import { admit, stored, sync } from '#support/offline.js';
import { configMap, defineWidget, recordingCluster, secret, widget } from '#support/widget.js';

const roles = resourceType('rbac.authorization.k8s.io/v1', 'ClusterRole', 'clusterroles', 'Cluster');
const role = (name, metadata) => ({ apiVersion: roles.apiVersion, kind: roles.kind, metadata: { name, ...metadata } });
const placed = (object, namespace) => ({ ...object, metadata: { ...object.metadata, namespace } });
const planning = (plan) => ({ plan: () => ({ children: [], status: {}, ...plan }) });
const resource = { ...defineWidget().definition.resource, scope: 'Cluster' };
const clusterWide = (rest) => defineWidget({ resource, children: [configMaps, roles], ...rest });
const everywhere = widget({}, { namespace: undefined });
const places = (objects) => objects.map(({ metadata }) => `${metadata.namespace ?? ''}/${metadata.name}`);
const rulesOf = (operator) => customize(operator, readParent(operator, stored(widget()))).relatedResources;

t.test('a cluster-scoped parent has children in any namespace, or in none', async (t) => {
  const children = [configMap('c', { namespace: 'a' }), configMap('c', { namespace: 'b' }), role('widget:reader')];
  const operator = clusterWide(planning({ children }));
  const world = await settle(operator, await applyManifest(operator, widget()));
  t.strictSame(
    [world.parent.metadata.namespace, ...places(world.children)],
    [undefined, '/widget:reader', 'a/c', 'b/c'],
  );
  const paused = widget({}, { namespace: undefined, annotations: { 'keelhook/paused': 'true' } });
  t.strictSame(
    places((await sync(operator, paused, { children: world.children })).children),
    places(world.children),
    'and holds them all',
  );
  t.strictSame(places((await settle(clusterWide(planning({ children: children.slice(1) })), world)).children), [
    '/widget:reader',
    'b/c',
  ]);
});

t.test('a child in the wrong place fails the call', async (t) => {
  for (const [children, cause] of [
    [[configMap('c')], 'ConfigMap c needs a namespace'],
    [[configMap('c', { namespace: 'A' })], 'ConfigMap c has the invalid namespace "A"'],
    [[role('r', { namespace: 'a' })], 'ClusterRole r is cluster-scoped'],
    [[role('a/b')], 'has an invalid name'],
    [[configMap('c', { namespace: 'a' }), configMap('c', { namespace: 'a' })], 'appears twice'],
  ]) {
    await t.rejects(sync(clusterWide(planning({ children })), everywhere), { message: cause });
  }
  const reaching = defineWidget({
    otherNamespaces: [configMaps],
    ...planning({ children: [configMap('c', { namespace: 'a' })] }),
  });
  await t.rejects(sync(reaching, widget()), /outside the parent's namespace/, 'Kubernetes would delete it');
});

t.test('its installation is cluster-scoped, and the editors of a namespace get no right to it', async (t) => {
  const found = (operator, kind) => manifests([operator], { namespace: 'keelhook' }).filter((one) => one.kind === kind);
  const operator = clusterWide();
  t.equal(found(operator, 'CustomResourceDefinition')[0].spec.scope, 'Cluster');
  t.equal(found(operator, 'ValidatingWebhookConfiguration')[0].webhooks[0].rules[0].scope, 'Cluster');
  t.strictSame(places(found(operator, 'ClusterRole')), ['/keelhook', '/keelhook-cluster']);
  t.strictSame(places(found(defineWidget({ otherNamespaces: [secrets] }), 'ClusterRole')), ['/keelhook']);
});

t.test('a related rule leaves the namespace only where the kind declares that', async (t) => {
  const relating = (rule, otherNamespaces) =>
    defineWidget({ otherNamespaces, related: () => [{ resource: secrets, names: ['s'], ...rule }] });
  const namespaceOf = (operator) => rulesOf(operator)[0].namespace;
  t.equal(namespaceOf(relating({}, [secrets])), 'default');
  t.equal(namespaceOf(relating({ namespace: 'a' }, [secrets])), 'a');
  t.equal(namespaceOf(relating({ allNamespaces: true }, [secrets])), undefined);
  t.equal(namespaceOf(relating({ resource: roles })), undefined);
  for (const [operator, cause] of [
    [relating({ namespace: 'a' }, [configMaps]), 'not among otherNamespaces'],
    [relating({ allNamespaces: true }), 'needs the type among otherNamespaces'],
    [relating({ namespace: '' }, [secrets]), 'needs a namespace'],
    [relating({ namespace: 'a', allNamespaces: true }, [secrets]), 'cannot go with a namespace'],
    [clusterWide({ related: () => [{ resource: secrets, names: ['s'] }] }), 'needs a namespace'],
  ]) {
    t.throws(() => rulesOf(operator), { message: cause });
  }
});

t.test('objects of one name are told apart by their namespace', async (t) => {
  const others = ['default', 'a', 'b'].map((namespace) => placed(secret('s'), namespace));
  const operator = defineWidget({
    otherNamespaces: [secrets],
    related: () => ['default', 'a'].map((namespace) => ({ resource: secrets, namespace, names: ['s'] })),
    plan: ({ related }) => ({
      children: [],
      status: { note: places([related.get(secrets, 's'), ...related.list(secrets)]).join() },
      effects: related.get(secrets, 's', 'a') ? [deleteObject(secrets, related.get(secrets, 's', 'a'))] : [],
    }),
  });
  const start = { parent: stored(widget()), children: [], others };
  t.equal((await settle(operator, start)).parent.status.note, 'default/s,a/s,default/s');
  t.equal((await sync(operator, widget(), { related: others.slice(0, 2) })).status.note, 'default/s,a/s,default/s');
  t.strictSame(places((await settle(operator, start, { react: healthyCluster })).others), ['default/s', 'b/s']);
});

t.test('effects and reads go to the namespace of their target', async (t) => {
  const target = placed(secret('s'), 'a');
  const parts = {
    permissions: [{ resource: secrets, verbs: ['get', 'create', 'patch'] }],
    observe: (_input, live) => live.get(secrets, 's', 'a'),
    ...planning({
      effects: [
        patchObject(secrets, target, { merge: {} }),
        createObject(secrets, { metadata: { name: 'n', namespace: 'b' } }),
        emitEvent('Normal', 'Done', 'Done'),
      ],
    }),
  };
  for (const [operator, parent, home] of [
    [clusterWide(parts), everywhere, ''],
    [defineWidget({ ...parts, otherNamespaces: [secrets] }), widget(), 'default'],
  ]) {
    const cluster = recordingCluster([placed(stored(parent), home)]);
    await sync(operator, parent, { cluster });
    t.strictSame(
      cluster.calls.map(({ verb, resource, namespace }) => `${verb} ${resource.kind} ${namespace}`),
      ['get Secret a', `get Widget ${home}`, 'patch Secret a', 'create Secret b', 'create Event default'],
    );
  }
  const cluster = recordingCluster([stored(widget())]);
  await t.rejects(
    sync(defineWidget(parts), widget(), { cluster }),
    /create-object effect is outside the parent's namespace/,
  );
  t.strictSame(cluster.calls, [], 'an undeclared read never reaches the API server');
});

t.test('so do lookups', async (t) => {
  const parts = {
    lookups: () => [
      { resource: secrets, namespace: 'a', name: 's' },
      { resource: roles, name: 'r' },
    ],
    validate: (_object, { lookups }) => [problem(['spec'], `saw ${places(lookups.all()).join()}`)],
  };
  const others = [placed(secret('s'), 'a'), placed(secret('s'), 'b'), role('r')];
  t.strictSame((await admit(clusterWide(parts), widget(), { others })).problems, ['spec: saw /r,a/s']);
  t.match((await admit(defineWidget(parts), widget(), { others })).problems, [/not among otherNamespaces/]);
});

t.test('diff names the namespace of each child, and promises nothing of one that goes', async (t) => {
  const namespaces = resourceType('v1', 'Namespace', 'namespaces', 'Cluster');
  const childrenIn = (name, size) => [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name } },
    { ...configMap('c', { namespace: name }), data: { size: String(size) } },
  ];
  const operator = clusterWide({
    children: [namespaces, { ...configMaps, update: 'Recreate' }],
    plan: ({ parent: { spec } }) => ({
      children: ['a', 'b', 'c'].slice(0, spec.size).flatMap((name) => childrenIn(name, spec.size)),
      status: {},
    }),
  });
  const text = describeChange((await changesOf(widget({ size: 3 }), widget({ size: 2 }), [operator]))[0]);
  t.match(text, /created again: ConfigMap a\/c; ConfigMap b\/c.*Deleted with all that it holds.*: Namespace c/s);
  t.notMatch(text, 'PVCs deleted: none');
});
