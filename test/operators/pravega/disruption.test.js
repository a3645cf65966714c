// Which pods an edit or a node drain may stop, and what the status says meanwhile.
import t from 'tap';
import { admit, sync } from '#support/offline.js';
import { alpha, beta, containerOf, pravega } from '#support/pravega/index.js';
import { brokenAt, World } from '#support/pravega/world.js';
import { isServing } from '../../simulation/kubernetes.js';

const STORE = 'pravega-segmentstore';
const [BOOKIES, STORES] = ['example-bookie', `example-${STORE}`];
const THREE_OF_EACH = { version: '0.7.0', pravega: { segmentStoreReplicas: 3 } };
const EDITS = [
  [BOOKIES, { bookkeeper: { options: { flushInterval: '100' } } }],
  [STORES, { pravega: { debugLogging: true } }],
];

const podsOf = (world, set) => world.list('Pod').filter(({ metadata }) => metadata.name.startsWith(`${set}-`));
const uidsOf = (world, set) => [0, 1, 2].map((ordinal) => world.get('Pod', `${set}-${ordinal}`)?.metadata.uid);
const isReady = (world) => world.condition('Ready').status === 'True';

/** Runs to Ready, and returns the pods that Keelhook deleted, in order. */
async function stoppedPods(world, onEachSync = () => undefined) {
  const stopped = [];
  await world.run(({ effects }) => {
    stopped.push(...effects.flatMap(({ effect }) => (effect.resource?.kind === 'Pod' ? effect.name : [])));
    onEachSync();
    return isReady(world);
  });
  return stopped;
}

for (const [set, edit] of EDITS) {
  t.test(`${set}: an edit stops no healthy pod while another is down`, async (t) => {
    const world = await World.running(alpha(THREE_OF_EACH));
    world.setWaiting(`${set}-0`, 'CrashLoopBackOff');
    world.waitingReason = ({ metadata }) => metadata.name === `${set}-0` && 'CrashLoopBackOff';
    const [broken, ...healthy] = uidsOf(world, set);
    await world.edit(edit);
    await world.run();
    t.strictSame(uidsOf(world, set).slice(1), healthy);
    t.not(uidsOf(world, set)[0], broken, 'the broken pod gets the edit, which may be its cure');
    t.match(world.condition('Ready'), {
      reason: 'RolloutHalted',
      message: `StatefulSet ${set} has 2 pods left to replace, and waits for ${set}-0. Pods cannot run: ${set}-0: CrashLoopBackOff`,
    });

    world.setWaiting(`${set}-0`);
    const served = [];
    const stopped = await stoppedPods(world, () => served.push(podsOf(world, set).filter(isServing).length));
    t.strictSame([stopped, Math.min(...served)], [[`${set}-2`, `${set}-1`], 2]);
  });
}

t.test('segment stores restart after the bookies, and Ready is false from first to last', async (t) => {
  const world = await World.running(alpha(THREE_OF_EACH));
  await world.edit({ zookeeperUri: 'other:2181' });
  const reasons = new Set();
  t.strictSame(
    await stoppedPods(world, () => reasons.add(world.condition('Ready').reason)),
    [BOOKIES, STORES].flatMap((set) => [2, 1, 0].map((ordinal) => `${set}-${ordinal}`)),
  );
  t.strictSame([...reasons], ['RollingOut', 'Available']);
});

t.test('no bookie restarts while the ledgers of another are being copied', async (t) => {
  const world = await World.running(alpha({ version: '0.7.0', bookkeeper: { replicas: 4 } }));
  world.jobOutcome = undefined;
  await world.edit({ bookkeeper: { replicas: 3 } });
  await world.run();
  const before = uidsOf(world, BOOKIES);
  await world.edit(EDITS[0][1]);
  await world.run();
  t.strictSame(uidsOf(world, BOOKIES), before);
  world.jobOutcome = 'Failed';
  await world.run();
  t.notOk(
    uidsOf(world, BOOKIES).some((uid) => before.includes(uid)),
    'the edit may be what a failed drain needs',
  );
});

t.test('a rollback replaces the broken pod itself, and is never called failed on the way', async (t) => {
  const world = await World.running(alpha(THREE_OF_EACH));
  world.waitingReason = (pod) => pod.spec.containers[0].image.startsWith('typo') && 'ImagePullBackOff';
  const { repository } = world.parent.spec.pravega.image;
  await world.edit({ pravega: { image: { repository: 'typo' } } });
  await world.run();
  t.equal(world.condition('Ready').reason, 'RolloutHalted');
  await world.edit({ pravega: { image: { repository } } });
  const reasons = new Set();
  t.strictSame(await stoppedPods(world, () => reasons.add(world.condition('Ready').reason)), [`${STORES}-2`]);
  t.notOk(reasons.has('RolloutHalted') || reasons.has('PodFailed'));
});

t.test('after a failed upgrade, a lost pod returns at the good version', async (t) => {
  const world = await World.running(alpha(THREE_OF_EACH));
  world.waitingReason = brokenAt('bookie', '0.7.1');
  await world.edit({ version: '0.7.1' });
  await world.run();
  world.remove(world.get('Pod', `${BOOKIES}-0`));
  await world.run();
  t.match(world.get('Pod', `${BOOKIES}-0`).spec.containers[0].image, /:0\.7\.0$/);
});

t.test('a rollout that makes no progress is halted, with what Kubernetes says of the pod', async (t) => {
  const world = await World.running(alpha(THREE_OF_EACH));
  world.waitingReason = brokenAt('bookie', '0.7.0', 'ContainerCreating');
  await world.edit(EDITS[0][1]);
  await world.run();
  world.wait(599);
  await world.run();
  t.equal(world.condition('Ready').reason, 'RollingOut');
  world.wait(1);
  const unscheduled = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'Too little cpu' };
  world.get('Pod', `${BOOKIES}-2`).status.conditions.push(unscheduled);
  for (let count = 0; count < 2; count++) {
    await world.sync();
    t.match(world.condition('Ready'), {
      reason: 'RolloutHalted',
      message: /no progress for 10 minutes.*Too little cpu/,
    });
  }
});

t.test('the restart of a lone segment store is progress, and its crash loop a stall', async (t) => {
  const world = await World.running(alpha({ version: '0.7.0' }));
  const kstatus = () => ['Reconciling', 'Stalled'].filter((type) => world.condition(type)).join();
  world.remove(world.get('Pod', `${STORES}-0`));
  await world.sync();
  t.equal(kstatus(), 'Reconciling');
  await world.run();
  t.equal(kstatus(), '');
  world.setWaiting(`${STORES}-0`, 'CrashLoopBackOff');
  await world.sync();
  t.equal(kstatus(), 'Stalled');
});

t.test('a failing pod shows with its cause', async (t) => {
  const world = await World.running(alpha(THREE_OF_EACH));
  world.setWaiting(`${STORES}-1`, 'CrashLoopBackOff');
  const [container] = world.get('Pod', `${STORES}-1`).status.containerStatuses;
  container.lastState = { terminated: { reason: 'OOMKilled', exitCode: 137 } };
  await world.sync();
  t.match(world.condition('Ready'), {
    reason: 'PodFailed',
    message: `${STORES}-1: CrashLoopBackOff (last exit: OOMKilled, code 137)`,
  });
});

t.test('an old controller that still serves does not hide a new one that cannot start', async (t) => {
  const world = await World.running(beta());
  world.waitingReason = brokenAt('pravega-controller', '0.11.0');
  await world.edit({ pravega: { controllerjvmOptions: ['-Da=b'] } });
  await world.run();
  t.match(world.condition('Ready'), { status: 'False', reason: 'RolloutHalted', message: ': ImagePullBackOff' });
});

t.test('every budget lets a pod be evicted', async (t) => {
  const limitsOf = async (manifest) => {
    const { children } = await sync(pravega, (await admit(pravega, manifest)).object);
    const budgets = children.filter(({ kind }) => kind === 'PodDisruptionBudget');
    return budgets.map(({ spec: { selector: _selector, ...limit } }) => limit);
  };
  const ONE = { maxUnavailable: 1 };
  t.strictSame(await limitsOf(alpha()), [ONE, ONE, { minAvailable: 0 }]);
  t.strictSame(await limitsOf(alpha({ pravega: { controllerReplicas: 3 } })), [ONE, ONE, { minAvailable: 1 }]);
  t.strictSame(await limitsOf(beta()), [ONE, ONE]);
  const given = { segmentStoreReplicas: 5, maxUnavailableSegmentStoreReplicas: 2, maxUnavailableControllerReplicas: 1 };
  t.strictSame(await limitsOf(beta({ pravega: given })), [{ maxUnavailable: 2 }, ONE]);
});

/** The original made the parent the controller of each cache PVC, which the retention policy then leaves alone. */
async function withInheritedCaches(manifest) {
  const world = await World.running(manifest);
  const { apiVersion, kind, metadata } = world.parent;
  for (const claim of world.list('PersistentVolumeClaim').filter((found) => found.metadata.name.startsWith('cache-'))) {
    claim.metadata.ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  }
  return world;
}

const cachesOf = (world) => world.names('PersistentVolumeClaim').filter((name) => name.startsWith('cache-'));

t.test('an inherited cache PVC goes after its pod', async (t) => {
  const world = await withInheritedCaches(alpha(THREE_OF_EACH));
  await world.edit({ pravega: { segmentStoreReplicas: 1 } });
  await world.sync();
  await world.sync();
  t.strictSame(world.deletedClaims, []);
  await world.run();
  t.strictSame([cachesOf(world), world.deletedClaims.length], [[`cache-${STORES}-0`], 2]);
});

t.test('inherited cache PVCs go across 0.7.0, and not with a pod or a StatefulSet that returns', async (t) => {
  const world = await withInheritedCaches(beta({ ...THREE_OF_EACH, version: '0.6.1' }));
  world.remove(world.get('Pod', `${STORES}-2`));
  world.remove(world.get('StatefulSet', STORES));
  await world.run();
  t.strictSame(world.deletedClaims, []);
  await world.edit({ version: '0.7.0' });
  await world.run();
  t.strictSame(cachesOf(world), []);
  t.match(containerOf(world.get('StatefulSet', 'example-pravega-segment-store')).image, /:0\.7\.0$/);
});

/** Takes every trace of Keelhook off the children and the pods. */
function asOriginals(world) {
  const strip = ({ annotations = {}, ...metadata }) => {
    const kept = Object.entries(annotations).filter(([key]) => !/config-hash|last-applied/.test(key));
    return { ...metadata, annotations: Object.fromEntries(kept) };
  };
  for (const object of world.list('StatefulSet', 'Deployment', 'Service')) {
    const { metadata, spec } = structuredClone(object);
    if (spec.template) spec.template.metadata = strip(spec.template.metadata);
    if (spec.updateStrategy) spec.updateStrategy = { type: 'RollingUpdate' };
    if (metadata.name.endsWith('-0')) spec.ports.push({ name: 'cli', port: 9999, targetPort: 9999, protocol: 'TCP' });
    world.api.update({ ...object, metadata: strip(metadata), spec }, 'user');
  }
  for (let count = 0; count < 20; count++) world.tick();
}

t.test("after an adoption, pods restart in the order of an upgrade, and a pod's second port goes", async (t) => {
  const world = await World.running(alpha({ ...THREE_OF_EACH, externalAccess: { enabled: true } }));
  asOriginals(world);
  const isOurs = ({ metadata }) => 'pravega.pravega.io/config-hash' in metadata.annotations;
  const order = [BOOKIES, STORES, 'example-pravega-controller'];
  t.notOk(world.list('Pod').some(isOurs));
  const early = new Set();
  await world.run(() => {
    const isDone = (set) => podsOf(world, set).filter((pod) => isOurs(pod) && isServing(pod)).length === 3;
    for (const [index, set] of order.entries()) {
      if (podsOf(world, set).some(isOurs) && !order.slice(0, index).every(isDone)) early.add(set);
    }
    return isReady(world) && world.list('Pod').every(isOurs);
  });
  t.strictSame([...early], []);
  t.equal(world.get('Service', `${STORES}-0`).spec.ports.length, 1);
});

t.test("a bookie StatefulSet that is made again keeps its pods' swapped mounts", async (t) => {
  const swapped = [
    { name: 'ledger', mountPath: '/bk/journal' },
    { name: 'journal', mountPath: '/bk/ledgers' },
  ];
  const { object: parent } = await admit(pravega, alpha({}));
  const bookies = ({ children }) =>
    children.find(({ kind, metadata }) => kind === 'StatefulSet' && /bookie$/.test(metadata.name));
  const { metadata, spec } = bookies(await sync(pravega, parent));
  const orphan = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: `${metadata.name}-0`, namespace: 'default', labels: spec.selector.matchLabels },
    spec: { containers: [{ name: 'bookie', volumeMounts: swapped }] },
  };
  const [{ volumeMounts }] = bookies(await sync(pravega, parent, { related: [orphan] })).spec.template.spec.containers;
  t.strictSame(
    swapped.map(({ name }) => volumeMounts.find((mount) => mount.name === name)),
    swapped,
  );
});
