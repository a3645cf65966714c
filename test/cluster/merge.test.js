// Records how the real Metacontroller merges children. test/model/merge.test.js holds our model to the recordings.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import fc from 'fast-check';
import t from 'tap';
import { LAST_APPLIED } from '#dist/kit/kube/last-applied.js';
import { startDriver } from '#support/drivers/index.js';
import { lacksControlPlane, startEmptyLab } from '#support/lab/index.js';
import { RECORDED_MERGES } from '#support/paths.js';
import { eventually } from '#support/processes.js';

const API = 'example.com/v1';
const NAMESPACE = 'default';
const MERGE_KEYS = ['containerPort', 'port', 'mountPath', 'name', 'uid', 'ip', 'path', 'key'];

const PORTS = [
  { port: 53, protocol: 'TCP' },
  { port: 53, protocol: 'UDP' },
];
/** Each is the live value, the one that was last applied, and the desired one. */
const WRITTEN = [
  ...MERGE_KEYS.map((key) => [
    [{ [key]: 2, theirs: 1 }, { [key]: 1 }, { [key]: 3 }],
    [{ [key]: 3 }],
    [{ [key]: 4 }, { [key]: 2 }],
  ]),
  ...MERGE_KEYS.slice(1).map((key, index) => {
    const items = (first, second) => [{ [MERGE_KEYS[index]]: first, [key]: second }];
    return [items(1, 1), [], items(1, 2)];
  }),
  [PORTS, PORTS, PORTS],
  [[], [], PORTS],
  [[{ name: 1 }], [], [{ name: '1', value: 'a' }]],
];

function generated() {
  const scalar = fc.constantFrom(1, 2, 'a');
  const some = (keys, value) => fc.dictionary(fc.constantFrom(...keys), value, { maxKeys: 2, noNullPrototype: true });
  const item = fc.tuple(scalar, some(['port', 'x'], scalar)).map(([name, rest]) => ({ name, ...rest }));
  const [named, plain] = [item, scalar].map((element) => fc.array(element, { maxLength: 3 }));
  const shapes = [
    named,
    some(['a', 'b'], named),
    some(['a', 'b'], some(['c', 'd'], scalar)),
    fc.oneof(scalar, plain, named, some(['a'], scalar)),
  ];
  return fc.sample(fc.oneof(...shapes.map((shape) => fc.tuple(shape, shape, shape))), { seed: 1, numRuns: 150 });
}

function crdOf(kind) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }];
  const spec = { group: 'example.com', scope: 'Namespaced', names: { kind, plural }, versions };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.example.com` },
    spec,
  };
}

const childOf = (name, spec) => ({ apiVersion: API, kind: 'Child', metadata: { name, namespace: NAMESPACE }, spec });

/** Answers with the desired value, and notes each child as the first merge left it. */
async function serveHook(t, results) {
  const server = createServer(async (request, response) => {
    const { parent, children } = await json(request);
    const { name } = parent.metadata;
    const [child] = Object.values(children[`Child.${API}`]);
    if (child?.spec.isMerged && !results.has(name)) results.set(name, child.spec.value);
    response.end(JSON.stringify({ children: [childOf(name, { isMerged: true, value: parent.spec.desired })] }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const skip = process.env.METACONTROLLER_BIN ? await lacksControlPlane() : 'needs METACONTROLLER_BIN';

await t.test('the real Metacontroller merges as it was recorded', { skip }, async (t) => {
  const isUpdating = process.env.UPDATE_SNAPSHOTS && !process.env.CI;
  const cases = isUpdating
    ? [...WRITTEN, ...generated()].map(([live, applied, desired]) => ({ live, applied, desired }))
    : readFileSync(RECORDED_MERGES, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
  const lab = await startEmptyLab(t);
  const { api } = lab;
  for (const kind of ['Parent', 'Child']) await api.create(crdOf(kind));
  await lab.awaitCrds();
  for (const [index, { live, applied, desired }] of cases.entries()) {
    const name = `case-${index}`;
    const parent = await api.create({ ...childOf(name, { desired }), kind: 'Parent' });
    const { uid } = parent.metadata;
    const child = childOf(name, { value: live });
    Object.assign(child.metadata, {
      labels: { 'controller-uid': uid },
      annotations: { [LAST_APPLIED]: JSON.stringify(childOf(name, { value: applied })) },
      ownerReferences: [{ apiVersion: API, kind: 'Parent', name, uid, controller: true }],
    });
    await api.create(child);
  }

  const results = new Map();
  const spec = {
    generateSelector: true,
    parentResource: { apiVersion: API, resource: 'parents' },
    childResources: [{ apiVersion: API, resource: 'childs', updateStrategy: { method: 'InPlace' } }],
    hooks: { sync: { webhook: { url: await serveHook(t, results) } } },
  };
  lab.driverAccount = lab.plane;
  const metadata = { name: 'recorder' };
  lab.driver = await startDriver(lab, [
    { apiVersion: 'metacontroller.k8s.io/v1alpha1', kind: 'CompositeController', metadata, spec },
  ]);
  await eventually('every merge', () => results.size === cases.length, { seconds: 180 });
  const lines = cases.map((merge, index) => `${JSON.stringify({ ...merge, merged: results.get(`case-${index}`) })}\n`);
  if (isUpdating) writeFileSync(RECORDED_MERGES, lines.join(''));
  t.equal(lines.join(''), readFileSync(RECORDED_MERGES, 'utf8'));
});
