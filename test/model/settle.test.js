import t from 'tap';
import { threeWayMerge } from '#dist/model/apply.js';
import { healthyCluster } from '#dist/model/controllers.js';
import { applyManifest } from '#dist/model/manifest.js';
import { settle } from '#dist/model/settle.js';
import { stored } from '#support/offline.js';
import { examplesOf } from '#support/paths.js';
import { conditionOf, pravega } from '#support/pravega/index.js';
import { configMap, defineWidget, widget } from '#support/widget.js';

const world = (children = []) => ({ parent: stored(widget()), children, others: [] });

t.test("a merge removes only what was applied before, and keeps others' fields", async (t) => {
  t.strictSame(threeWayMerge({ ours: 1, gone: 1, theirs: 1 }, { ours: 1, gone: 1 }, { ours: 2 }), {
    ours: 2,
    theirs: 1,
  });
});

t.test('keyed lists keep their live order; others are replaced', async (t) => {
  const ports = (...numbers) => numbers.map((port) => ({ port }));
  t.strictSame(threeWayMerge(ports(9, 5, 7), ports(9, 5), ports(1, 9)), ports(9, 7, 1));
  t.strictSame(threeWayMerge(['a', 'b'], ['a'], ['c']), ['c']);
});

t.test('settling creates what is wanted and deletes the rest', async (t) => {
  const { children } = await settle(defineWidget(), world([configMap('surplus', { namespace: 'default' })]));
  t.strictSame(
    children.map(({ metadata }) => [metadata.name, metadata.labels]),
    [['w', { 'controller-uid': 'uid-1' }]],
  );
});

t.test('a clock in a status or a child is caught as a hot loop', async (t) => {
  const inStatus = ({ now }) => ({ children: [], status: { note: now.toISOString() } });
  const inChild = ({ now }) => ({ children: [{ ...configMap('c'), data: { at: now.toISOString() } }], status: {} });
  for (const plan of [inStatus, inChild])
    await t.rejects(settle(defineWidget({ plan }), world()), /still causes writes/);
});

t.test('a hot loop is named by its field', async (t) => {
  const plan = ({ now }) => ({ children: [{ ...configMap('c'), data: { at: now.toISOString() } }], status: {} });
  await t.rejects(settle(defineWidget({ plan }), world()), /data.at of ConfigMap c keeps changing/);
});

t.test('a default that is not idempotent fails, and so does an undeclared child', async (t) => {
  const withDefaults = (object) => ({ ...object, spec: { target: `${object.spec.target ?? ''}x` } });
  await t.rejects(settle(defineWidget({ withDefaults }), world()), /not idempotent: a second call changes spec.target/);
  await t.rejects(settle(defineWidget({ children: [] }), world()), /ConfigMap w of v1 is not of a declared child kind/);
});

t.test('a manifest is admitted, and the next is applied onto it', async (t) => {
  const operator = defineWidget();
  const first = await settle(operator, await applyManifest(operator, widget({ target: 'a', options: { a: '1' } })));
  const second = await applyManifest(operator, widget({ options: { b: '2' } }), first);
  t.strictSame(second.parent.spec, { size: 1, options: { b: '2' } });
  t.strictSame([second.parent.metadata.generation, second.children], [2, first.children]);
  await t.rejects(applyManifest(operator, widget({ size: 11 })), /denied: spec.size: must be 10 or less/);
});

t.test('in a healthy cluster, a kind that waits for its pods becomes Ready', async (t) => {
  const start = await applyManifest(pravega, examplesOf(pravega)[0]);
  const isReady = ({ parent }) => conditionOf(parent.status, 'Ready').status;
  t.equal(isReady(await settle(pravega, start)), 'False');
  t.equal(isReady(await settle(pravega, start, { react: healthyCluster })), 'True');
});
