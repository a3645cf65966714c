// A PravegaCluster of either kind, with the ledgers on its bookies' claims and its znodes.
import { findCondition } from '#dist/kit/contract/conditions.js';
import { pravega } from '#dist/operators/pravega/index.js';
import { POD_ACTIONS, POD_FAULTS } from '../../actions.js';
import { isOwnedBy, isTerminating, nameOf } from '../../api-server.js';
import { imageOf, isBadImage, isRunning } from '../../kubelet.js';
import { CLAIM, endJob, hasEnded, isServing, ordinalOf } from '../../kubernetes.js';
import { create, edit, remove } from '../../user.js';

const { kind } = pravega.type;
const BOOKIES = 'demo-bookie';
const TEMPLATES = ['journal', 'ledger', 'index'];
/** The first three cross 0.7.0, where the segment stores of v1beta1 move to another set. */
const VERSIONS = ['0.6.1', '0.7.0', '0.7.1', '0.7.2-bad', '0.8.0'];
const JOB_TIMEOUT_MS = 600_000;

const clusterOf = ({ api }) => api.get(kind, 'demo');
const componentOf = ({ metadata }) => metadata.labels.component;
const claimsOf = ({ api }, ordinal) =>
  TEMPLATES.flatMap((name) => api.get(CLAIM, `${name}-${BOOKIES}-${ordinal}`) ?? []);
const isSegmentStoreSet = (object) => object.kind === 'StatefulSet' && componentOf(object) === 'pravega-segmentstore';

function wantedPods({ spec }) {
  const { segmentStoreReplicas, controllerReplicas } = spec.pravega;
  const bookie = spec.bookkeeper?.replicas ?? 0;
  return { bookie, 'pravega-segmentstore': segmentStoreReplicas, 'pravega-controller': controllerReplicas };
}

function editCluster(world, dice) {
  const cluster = clusterOf(world);
  if (cluster === undefined) return undefined;
  const goodVersion = cluster.status?.versionHistory?.at(-1);
  const hasFailed = findCondition(cluster.status?.conditions, 'Error')?.reason === 'UpgradeFailed';
  const edits = {
    version: () => ({ version: hasFailed ? goodVersion : dice.pick(VERSIONS) }),
    bookies: () => ({ bookkeeper: { replicas: dice.pick([3, 3, 4, 5]) } }),
    stores: () => ({ pravega: { segmentStoreReplicas: dice.between(1, 3), controllerReplicas: dice.between(1, 2) } }),
    option: () => ({ pravega: { options: { 'writer.flushThresholdBytes': String(dice.between(1, 2)) } } }),
    access: () => ({ externalAccess: { enabled: dice.chance(0.5) } }),
  };
  const weights = {
    version: hasFailed ? 12 : 4,
    bookies: cluster.spec.bookkeeper ? 8 : 0,
    stores: 2,
    option: 1,
    access: 1,
  };
  return edit(world, cluster, edits[dice.weighted(weights)]());
}

function deleteCluster(world, dice) {
  const cluster = clusterOf(world);
  if (cluster === undefined || isTerminating(cluster)) return;
  const cascade = dice.pick(['background', 'background', 'foregroundDeletion', 'orphan']);
  world.note(`a deletion: ${cascade}`);
  world.state.deletion = { cascade, at: world.now };
  remove(world, cluster, cascade === 'background' ? [] : [cascade]);
}

/** Whether the Job's script succeeds now. BookKeeper does not decommission a bookie that is up. */
function runJob(world, job) {
  const { api, state } = world;
  if (componentOf(job) === 'zk-cleanup') {
    const user = api.list('Pod').find(isRunning);
    if (user) world.fail('no znode is removed under a running pod', `${nameOf(user)} still runs`);
    state.hasZnodes = false;
    return true;
  }
  const [{ persistentVolumeClaim }] = job.spec.template.spec.volumes;
  const journal = api.get(CLAIM, persistentVolumeClaim.claimName);
  if (journal === undefined || api.get('Pod', `${BOOKIES}-${ordinalOf(journal)}`)) return false;
  for (const { metadata } of claimsOf(world, ordinalOf(journal))) state.ledgers.delete(metadata.uid);
  return true;
}

function start(world, pod) {
  world.state.hasZnodes = true;
  if (componentOf(pod) !== 'bookie') return;
  for (const { metadata } of claimsOf(world, ordinalOf(pod))) world.state.ledgers.add(metadata.uid);
}

function mayRemoveClaim(world, claim, by) {
  if (claim.metadata.name.startsWith('cache-')) return by === 'kubernetes';
  if (by === 'kubernetes') return world.state.deletion !== undefined;
  world.note("a drained bookie's claim is deleted");
  return !world.state.ledgers.has(claim.metadata.uid) && ordinalOf(claim) >= world.state.fewestBookies;
}

/** Judged by what the call was shown: a pod can always fail in the instant after. */
function mayRemovePod(world, pod, { related }) {
  const seen = related.filter(
    (other) => other.kind === 'Pod' && isOwnedBy(other, { metadata: pod.metadata.ownerReferences[0] }),
  );
  const isBroken = !seen.some((other) => other.metadata.uid === pod.metadata.uid && isServing(other));
  world.note(isBroken ? 'a broken pod is replaced' : 'a ready pod is replaced');
  return componentOf(pod) !== 'pravega-controller' && (isBroken || seen.every(isServing));
}

function mayRemove(world, object, by) {
  if (object.kind === 'Pod') return mayRemovePod(world, object, by);
  if (object.kind === CLAIM) return mayRemoveClaim(world, object, by);
  if (isTerminating(by.parent)) return world.state.deletion.cascade !== 'orphan';
  if (!isSegmentStoreSet(object)) return false;
  world.note('the segment stores leave a set');
  // They hold only a cache, but another set must take over, unless none has ever run.
  return !by.parent.status?.versionHistory?.length || by.children.filter(isSegmentStoreSet).length > 1;
}

function leastReplicas(world, workload, { parent, children }) {
  const wanted = wantedPods(parent)[componentOf(workload)];
  if (isSegmentStoreSet(workload) && children.filter(isSegmentStoreSet).length > 1) return 0;
  if (workload.metadata.name !== BOOKIES) return wanted;
  const before = children.find((child) => child.kind === 'StatefulSet' && child.metadata.name === BOOKIES);
  // One at a time.
  return Math.max(wanted, before.spec.replicas - 1);
}

function written(world, { before, after }) {
  if (after.kind !== kind) return;
  const { state } = world;
  state.fewestBookies = Math.min(state.fewestBookies, wantedPods(after).bookie);
  const [from, to] = [before, after].map((cluster) => cluster?.status?.versionHistory?.length ?? 0);
  if (from > 0 && to > from) world.note('an upgrade ends');
  for (const { type, status, reason } of after.status?.conditions ?? []) {
    if (status !== 'True' || findCondition(before.status?.conditions, type)?.status === 'True') continue;
    if (type === 'Error') world.note(`the status says ${reason}`);
    if (type === 'RollbackInProgress') world.note('a rollback begins');
  }
}

function cleanUpLeft({ state, now }) {
  const isExcused = state.deletion.cascade === 'orphan' || now - state.deletion.at >= JOB_TIMEOUT_MS;
  return state.hasZnodes && !isExcused && 'its znodes are still there';
}

/** What only the user can end, if there is any such thing. */
function obstacleOf({ api }, cluster) {
  const { reason } = findCondition(cluster.status?.conditions, 'Error') ?? {};
  if (reason === 'UpgradeFailed' && cluster.spec.version !== cluster.status.currentVersion) return reason;
  const hasBadPod = api.list('Pod').some((pod) => isBadImage(imageOf(pod)));
  if (hasBadPod && cluster.status?.versionHistory?.length === 0) {
    return findCondition(cluster.status.conditions, 'Ready').reason === 'PodFailed' ? 'PodFailed' : 'RolloutHalted';
  }
  const hasFailedDrain = api.list('Job').some((job) => findCondition(job.status?.conditions, 'Failed'));
  if (hasFailedDrain) return 'DecommissionFailed';
  // Admission lets a version be taken back until the status shows the upgrade, and that reply may be under way.
  const isDowngrade = VERSIONS.indexOf(cluster.spec.version) < VERSIONS.indexOf(cluster.status?.currentVersion);
  return isDowngrade ? 'VersionNotApplied' : undefined;
}

function unmet(world) {
  const { api, state } = world;
  const cluster = clusterOf(world);
  if (cluster === undefined) {
    return state.deletion.cascade === 'orphan' ? undefined : world.reaches({ 'what is left': api.all().length === 0 });
  }
  const ready = findCondition(cluster.status?.conditions, 'Ready');
  const obstacle = obstacleOf(world, cluster);
  if (obstacle) return world.waitsFor(obstacle, ready?.reason);
  const wanted = wantedPods(cluster);
  const pods = Object.entries(wanted).map(([component, count]) => {
    const own = api.list('Pod').filter((pod) => componentOf(pod) === component);
    const isCurrent = (pod) => isServing(pod) && imageOf(pod).endsWith(`:${cluster.spec.version}`);
    return [`the ${component} pods`, own.length === count && own.every(isCurrent)];
  });
  const bookieClaims = api.list(CLAIM).filter((claim) => isOwnedBy(claim, cluster));
  const isStranded = (claim) => ordinalOf(claim) >= wanted.bookie && state.ledgers.has(claim.metadata.uid);
  return world.reaches({
    ...Object.fromEntries(pods),
    'the ledgers of bookies that have left': !bookieClaims.some(isStranded),
    'the Jobs': api.list('Job').length === 0,
    [`the Ready condition (${ready?.message})`]: ready?.status === 'True',
  });
}

export const system = {
  operators: [pravega],
  cachedKinds: [kind, 'StatefulSet', 'Pod', CLAIM, 'Job', 'Deployment'],
  setups: [
    { api: 'v1alpha1', version: '0.6.1', bookkeeper: { replicas: 4 } },
    { api: 'v1alpha1', version: '0.7.0', bookkeeper: { replicas: 5 } },
    { api: 'v1beta1', version: '0.6.1', pravega: { segmentStoreReplicas: 3 } },
    { api: 'v1beta1', version: '0.7.0' },
    { api: 'v1alpha1', version: '0.7.0', bookkeeper: { replicas: 4 }, next: { bookkeeper: { replicas: 3 } } },
    { api: 'v1alpha1', version: '0.7.0', bookkeeper: { replicas: 5 }, next: { bookkeeper: { replicas: 3 } } },
    { api: 'v1beta1', version: '0.6.1', pravega: { segmentStoreReplicas: 3 }, next: { version: '0.7.2-bad' } },
    { api: 'v1alpha1', version: '0.7.0', next: { version: '0.7.2-bad' } },
  ],
  /** `ledgers` has the uids of the claims that hold the only copy of something. */
  initialState: () => ({ ledgers: new Set(), hasZnodes: false, fewestBookies: Infinity, deletion: undefined }),
  create: (world, { api, next: _next, ...spec }) =>
    create(world, { apiVersion: `pravega.pravega.io/${api}`, kind, metadata: { name: 'demo' }, spec }),
  warmUp: (world, { next }) => next && edit(world, clusterOf(world), next),
  actions: {
    ...POD_ACTIONS,
    edit: { weight: 8, run: editCluster },
    failJob: {
      weight: 6,
      run(world) {
        const job = world.api.list('Job').find((found) => !hasEnded(found));
        if (job) endJob(world, job, 'Failed');
      },
    },
    deleteCluster: { weight: 1, run: deleteCluster },
  },
  notes: [
    ...POD_FAULTS,
    ...[
      'a stale child',
      'a workload shrinks',
      'an upgrade ends',
      'a ready pod is replaced',
      'a broken pod is replaced',
      'a rollback begins',
      'the segment stores leave a set',
    ],
    ...['background', 'foregroundDeletion', 'orphan'].map((cascade) => `a deletion: ${cascade}`),
    ...['UpgradeFailed', 'DecommissionFailed', 'ZookeeperCleanupFailed'].map((reason) => `the status says ${reason}`),
    ...["a drained bookie's claim is deleted", 'it ends as the spec asks', 'it ends waiting: UpgradeFailed'],
  ],
  ...{ start, runJob, mayRemove, leastReplicas, written, cleanUpLeft, unmet },
};
