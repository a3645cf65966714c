// Random edits, pod troubles and lost writes. Whatever happens, data stays and workloads stay.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { lastApplied } from '#dist/kit/kube/last-applied.js';
import { SEED } from '#support/inputs/arbitraries.js';
import { alpha, beta } from '#support/pravega/index.js';
import { World } from '#support/pravega/world.js';
import { isServing, ordinalOf } from '../../simulation/kubernetes.js';

const RUNS = Number(process.env.KEELHOOK_TEST_RUNS ?? 100);
const VERSIONS = ['0.6.1', '0.6.2', '0.7.0', '0.8.0'];
const COMPONENTS = ['bookie', 'pravega-segmentstore', 'pravega-controller'];

const edits = fc.oneof(
  fc.constantFrom(...VERSIONS).map((version) => ({ version })),
  fc.integer({ min: 3, max: 6 }).map((replicas) => ({ bookkeeper: { replicas } })),
  fc.integer({ min: 1, max: 5 }).map((segmentStoreReplicas) => ({ pravega: { segmentStoreReplicas } })),
  fc.constantFrom(
    { pravega: { controllerReplicas: 0 } },
    { pravega: { controllerReplicas: 2, debugLogging: true } },
    { externalAccess: { enabled: true } },
    { externalAccess: { enabled: false } },
    { bookkeeper: { autoRecovery: false } },
    { bookkeeper: { autoRecovery: true, options: { a: 'b' } } },
  ),
);

const pick = (items, index) => items[index % items.length];
const troubles = fc.constantFrom(undefined, 'ContainerCreating', 'CrashLoopBackOff');

const ACTIONS = {
  edit: [edits, (world, spec) => world.edit(spec)],
  rollBack: [fc.constant(), (world) => world.edit({ version: world.status.currentVersion })],
  wait: [fc.constantFrom(20, 700), (world, seconds) => world.wait(seconds)],
  endJobs: [fc.constantFrom('Complete', 'Failed', undefined), (world, outcome) => (world.jobOutcome = outcome)],
  deleteJobs: [fc.constant(), (world) => world.list('Job').forEach(world.remove)],
  breakNewPods: [
    fc.tuple(fc.constantFrom(...COMPONENTS), troubles),
    (world, [component, reason]) =>
      (world.waitingReason = ({ metadata }) => metadata.labels.component === component && reason),
  ],
  changePod: [
    fc.tuple(fc.nat(), troubles),
    (world, [index, reason]) => {
      const pod = pick(world.list('Pod'), index);
      if (pod) world.setWaiting(pod.metadata.name, reason);
    },
  ],
  deletePod: [fc.nat(), (world, index) => world.list('Pod').length > 0 && world.remove(pick(world.list('Pod'), index))],
};

/** An action, and then some syncs, after each of which Kubernetes may lag and a write may be lost. */
const moves = fc.record({
  action: fc.oneof(
    ...Object.entries(ACTIONS).map(([name, [values]]) => ({
      arbitrary: fc.tuple(fc.constant(name), values),
      weight: name === 'edit' ? 6 : 1,
    })),
  ),
  syncs: fc.array(fc.constantFrom('tick', 'tick', 'tick', 'tick', 'lag', 'status', 'StatefulSet', 'Job'), {
    maxLength: 10,
    size: 'max',
  }),
});

const seen = {
  drained: 0,
  cacheDeleted: 0,
  setsReplaced: 0,
  UpgradeFailed: 0,
  DecommissionFailed: 0,
};
const setOf = (claim) => claim.metadata.name.replace(/^\w+-|-\d+$/g, '');
const readyPods = (world, set) =>
  world.list('Pod').filter((pod) => pod.metadata.ownerReferences[0].name === set && isServing(pod)).length;

/** One sync, checked against the world as it was before. */
async function checkedSync(world, mishap) {
  const before = world.list('StatefulSet', 'Deployment').map((workload) => structuredClone(workload));
  const [jobs, pods] = [structuredClone(world.list('Job')), world.names('Pod')];
  const ready = Object.fromEntries(before.map(({ metadata }) => [metadata.name, readyPods(world, metadata.name)]));
  const reply = await world.sync({ losing: (write) => write === mishap || write.object?.kind === mishap });
  assert.equal(reply.held, undefined);

  for (const { kind, metadata, spec } of before) {
    const returned = reply.child(kind, metadata.name);
    if (returned === undefined) {
      assert.equal(metadata.labels.component, 'pravega-segmentstore', `${metadata.name} was dropped`);
      const heir = reply.children.find(
        (child) => child.kind === kind && child.metadata.labels.component === metadata.labels.component,
      );
      assert.ok(ready[heir.metadata.name] >= world.parent.spec.pravega.segmentStoreReplicas, 'its heir was not ready');
      seen.setsReplaced++;
    } else if (metadata.labels.component === 'bookie' && returned.spec.replicas < spec.replicas) {
      assert.equal(returned.spec.replicas, spec.replicas - 1);
      assert.equal(ready[metadata.name], spec.replicas, 'a bookie left while another was not ready');
      assert.equal(
        world
          .list('PersistentVolumeClaim')
          .some((claim) => setOf(claim) === metadata.name && ordinalOf(claim) >= spec.replicas),
        false,
      );
    }
  }
  if (mishap !== 'lag') world.tick();
  for (const deletion of world.deletedClaims.splice(0)) checkDeletion(world, deletion, jobs, pods);
  const { reason } = world.condition('Error');
  if (reason in seen) seen[reason]++;
}

function checkDeletion(world, { claim, by }, jobs, pods) {
  const { name, uid } = claim.metadata;
  if (name.startsWith('cache-')) {
    const hasCrossed = world.get('StatefulSet', 'example-pravega-segment-store') !== undefined;
    const owner = world.get('StatefulSet', setOf(claim));
    assert.notEqual(by, 'keelhook');
    assert.ok(owner ? ordinalOf(claim) >= owner.spec.replicas : hasCrossed, `${name} was in use`);
    assert.ok(hasCrossed || owner.spec.replicas >= world.fewestStores, `${name} went without a scale-in`);
    return void seen.cacheDeleted++;
  }
  const proof = jobs.find(({ metadata }) => metadata.annotations['pravega.pravega.io/claims'].split(',').includes(uid));
  assert.equal(proof?.status?.conditions[0].type, 'Complete', `${name} went without a drain`);
  assert.equal(pods.includes(`example-bookie-${ordinalOf(claim)}`), false, `${name} was in use`);
  seen.drained++;
}

t.test('only the claims that may go are deleted, and no workload drops out', async (t) => {
  const property = fc.asyncProperty(
    fc.boolean(),
    fc.array(moves, { maxLength: 16, size: 'max' }),
    async (isAlpha, script) => {
      const spec = { version: '0.6.1', pravega: { segmentStoreReplicas: 3 } };
      const world = await World.running(isAlpha ? alpha({ ...spec, bookkeeper: { replicas: 5 } }) : beta(spec));
      world.fewestStores = 3;
      for (const {
        action: [name, value],
        syncs,
      } of script) {
        await ACTIONS[name][1](world, value);
        world.fewestStores = Math.min(world.fewestStores, world.parent.spec.pravega.segmentStoreReplicas);
        for (const mishap of syncs) await checkedSync(world, mishap);
      }
    },
  );
  await t.resolves(fc.assert(property, { seed: SEED, numRuns: RUNS }));
  for (const [what, count] of Object.entries(seen)) t.ok(count > 0, `${what} came up ${count} times`);
});

t.test('with managed bookies, edits that are let run end at the children of a new cluster', async (t) => {
  const property = fc.asyncProperty(fc.array(edits, { maxLength: 4 }), async (changes) => {
    const world = await World.running(alpha({ version: '0.6.1', bookkeeper: { replicas: 4 } }));
    for (const change of [...changes, { bookkeeper: { autoRecovery: true } }]) {
      await world.edit(change);
      await world.run();
    }
    const fresh = await World.running(alpha(world.parent.spec));
    const applied = (from) =>
      from
        .list('StatefulSet', 'Deployment', 'Service', 'ConfigMap', 'Job')
        .map(lastApplied)
        .map((child) => JSON.stringify(child))
        .sort();
    assert.deepEqual(applied(world), applied(fresh));
    assert.deepEqual(world.names('PersistentVolumeClaim'), fresh.names('PersistentVolumeClaim'));
  });
  await t.resolves(fc.assert(property, { seed: SEED, numRuns: Math.ceil(RUNS / 5) }));
});
