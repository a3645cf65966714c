// What becomes of existing children when the plan for them changes.
import { child, configMaps, deployments, jobs, pods } from 'keelhook';
import { healthyCluster, properties, settle } from 'keelhook/testing';
import t from 'tap';
import { LAST_APPLIED } from '#dist/kit/kube/last-applied.js';
import { controller } from '#dist/manifests/controller.js';
import { step } from '#dist/model/settle.js';
import { describeChange } from '#dist/preview/diff/text.js';
import { changesOf } from '#support/diff.js';
import { NOW, stored } from '#support/offline.js';
import { defineWidget, widget } from '#support/widget.js';

const podSpec = (size) => ({ containers: [{ name: 'main', image: 'main', args: [String(size)] }] });
const CONTENT = {
  ConfigMap: (size) => ({ data: { size: String(size) } }),
  Pod: (size) => ({ spec: podSpec(size) }),
  Job: (size) => ({ spec: { template: { spec: podSpec(size) } } }),
  Deployment: (size) => ({ spec: { template: { spec: podSpec(size) } } }),
};

/** A kind with the children c, b and a, in that order. */
function owning(type, rest) {
  const children = ({ spec }) =>
    ['c', 'b', 'a'].map((name) => child(type, { metadata: { name }, ...CONTENT[type.kind](spec.size) }));
  return defineWidget({
    children: [type],
    plan: ({ parent }) => ({ children: children(parent), status: {} }),
    ...rest,
  });
}

const resized = (world, size, metadata) => ({ ...world, parent: stored(widget({ size }, metadata)) });
const created = (operator) => settle(operator, resized({ children: [], others: [] }, 1), { react: healthyCluster });
const edited = async (operator) => resized(await created(operator), 2);
const told = ({ writes }) => writes.map(({ verb, object }) => `${verb} ${object.metadata.name}`).join(', ');
const nextWrites = async (operator, world) => told(await step(operator, world, NOW));
const changing = (world, name, change) => ({
  ...world,
  children: world.children.map((one) => (one.metadata.name === name ? change(one) : one)),
});
const unready = (one) => ({ ...one, status: { phase: 'Pending' } });

async function writesUntilSettled(operator, world) {
  const syncs = [];
  await settle(operator, world, { react: (synced) => (syncs.push(told(synced)), healthyCluster(synced)) });
  return syncs.filter(Boolean);
}

t.test('each strategy makes its own writes', async (t) => {
  for (const [type, update, expected, method] of [
    [configMaps, undefined, ['update a, update b, update c'], 'InPlace'],
    [jobs, 'OnDelete', [], 'OnDelete'],
    [jobs, 'Recreate', ['delete a, delete b, delete c', 'create a, create b, create c'], 'OnDelete'],
    [deployments, 'RollingInPlace', ['update c', 'update b', 'update a'], 'InPlace'],
    [pods, 'RollingRecreate', ['delete c', 'create c', 'delete b', 'create b', 'delete a', 'create a'], 'OnDelete'],
  ]) {
    const operator = owning({ ...type, update });
    t.strictSame(await writesUntilSettled(operator, await edited(operator)), expected, update ?? 'the default');
    t.strictSame(controller(operator, {}).spec.childResources[0].updateStrategy, { method });
    for (const { name, check } of properties(operator, { runs: 10 })) await t.resolves(check(), name);
  }
});

t.test('a rolling update never takes a second child down', async (t) => {
  const operator = owning({ ...pods, update: 'RollingRecreate' });
  const world = await edited(operator);
  const terminating = (one) => ({ ...one, metadata: { ...one.metadata, deletionTimestamp: NOW.toISOString() } });
  t.equal(await nextWrites(operator, changing(world, 'a', unready)), 'delete a', 'one that is down goes first');
  t.equal(await nextWrites(operator, changing(world, 'a', terminating)), '');
  t.equal(await nextWrites(operator, { ...world, children: world.children.slice(1) }), 'create a');

  const stuck = await settle(operator, world);
  t.strictSame(
    stuck.children.map(({ spec }) => spec.containers[0].args[0]),
    ['1', '1', '2'],
    'it waits for the new one',
  );
  t.strictSame(
    await writesUntilSettled(operator, resized(changing(stuck, 'c', unready), 1)),
    ['delete c', 'create c'],
    'and can be taken back',
  );
});

t.test('a workload is ready once its controller has seen and finished the change', async (t) => {
  const operator = owning({ ...deployments, update: 'RollingInPlace' });
  const world = healthyCluster(await step(operator, await edited(operator), NOW));
  t.equal(await nextWrites(operator, world), 'update b');
  for (const status of [{ observedGeneration: 0 }, { updatedReplicas: 0 }, { replicas: 2 }, { availableReplicas: 0 }]) {
    const behind = changing(world, 'c', (one) => ({ ...one, status: { ...one.status, ...status } }));
    t.equal(await nextWrites(operator, behind), '', JSON.stringify(status));
  }
});

t.test('any other child is ready by the condition that its kind names', async (t) => {
  const operator = owning({ ...jobs, update: 'RollingRecreate', readyCondition: 'Complete' });
  t.equal((await writesUntilSettled(operator, await edited(operator))).length, 6);
});

t.test('a child is recreated only because the plan changed', async (t) => {
  const operator = owning({ ...pods, update: 'Recreate' });
  const amended = (one) => ({ ...one, spec: { ...one.spec, containers: [{ name: 'main', image: 'mirror/main' }] } });
  t.equal(
    await nextWrites(operator, changing(await created(operator), 'a', amended)),
    '',
    'not for what a webhook did',
  );
  const world = await edited(operator);
  t.equal(
    await nextWrites(operator, resized(world, 2, { annotations: { 'keelhook/paused': 'true' } })),
    '',
    'not while paused',
  );
  const unrecorded = (one) => ({ ...one, metadata: { ...one.metadata, annotations: { [LAST_APPLIED]: undefined } } });
  t.equal(await nextWrites(operator, changing(world, 'a', unrecorded)), 'delete b, delete c', 'not with no record');
});

t.test('an edit that the API server would refuse fails the test kit and diff', async (t) => {
  const operator = owning(jobs);
  const cause = /the API server will not change spec.template of Job a/;
  await t.rejects(settle(operator, await edited(operator)), cause);
  await t.rejects(
    properties(operator)
      .find(({ name }) => name.includes('A and then B'))
      .check(),
    cause,
  );
  const [change] = await changesOf(widget({ size: 1 }), widget({ size: 2 }), [operator]);
  t.match(change, { action: 'refused', findings: [{ severity: 'error', code: 'Immutable', message: cause }] });
});

t.test('diff says what each strategy does', async (t) => {
  const textFor = async (type) =>
    describeChange((await changesOf(widget({ size: 1 }), widget({ size: 2 }), [owning(type)]))[0]);
  t.match(
    await textFor({ ...jobs, update: 'Recreate' }),
    /Jobs run: a, b, c.*Deleted and created again: Job a; Job b/s,
  );
  t.match(
    await textFor({ ...jobs, update: 'OnDelete' }),
    /Restarts: nothing.*Left as it is until it is deleted: Job a/s,
  );
  t.match(await textFor({ ...pods, update: 'RollingRecreate' }), /1\. Pod c.*2\. Pod b.*3\. Pod a/s);
  t.match(
    await textFor({ ...jobs, update: 'RollingRecreate', readyCondition: 'Other' }),
    /Waiting for another child.*: Job a; Job b/,
  );
});
