// A Hazelcast and data structures of all five kinds. Every history starts with one of each.
import { hazelcastKinds } from '#dist/operators/hazelcast/index.js';
import { POD_ACTIONS, POD_FAULTS } from '../../actions.js';
import { isOwnedBy, isTerminating, nameOf } from '../../api-server.js';
import { Call } from '../../call.js';
import { KEEPS_DATA } from '../../invariants.js';
import { imageOf, isBadImage } from '../../kubelet.js';
import { isServing, ordinalOf } from '../../kubernetes.js';
import { create, edit, remove } from '../../user.js';
import {
  assurancesTo,
  checkHealth,
  connect,
  definitionsIn,
  membersOf,
  settingOf,
  SETTINGS,
  startMember,
} from './members.js';

const apiVersion = 'hazelcast.com/v1alpha1';
const KINDS = Object.keys(SETTINGS);

const clusterOf = ({ api }) => api.get('Hazelcast', 'demo');
const structuresOf = ({ api }) => KINDS.flatMap((kind) => api.list(kind));
const isOurs = ({ spec }) => spec.hazelcastResourceName === 'demo';
const definitionOf = ({ kind, spec }) => `${kind} ${spec.name}`;
const valueOf = ({ kind, spec }) => spec[SETTINGS[kind].field];
const createCluster = (world, spec) =>
  create(world, { apiVersion, kind: 'Hazelcast', metadata: { name: 'demo' }, spec });

function createStructure(world, kind, name, spec) {
  return create(world, {
    apiVersion,
    kind,
    metadata: { name },
    spec: { hazelcastResourceName: 'demo', name, ...spec },
  });
}

/** Some name another cluster, and some a definition that another resource has too. */
function structureSpec(kind, dice) {
  const { field, values } = SETTINGS[kind];
  const hazelcastResourceName = dice.chance(0.2) ? 'elsewhere' : 'demo';
  return { [field]: dice.pick(values), name: dice.pick(['first', 'second', 'second']), hazelcastResourceName };
}

const EDITS = [
  (dice) => ({ clusterSize: dice.between(0, 3) }),
  (dice) => ({ version: dice.pick(['5.4.0', '5.4.1', '5.4.1', '5.4.2-bad']) }),
  (dice) => ({ properties: { 'hazelcast.partition.count': dice.pick([null, '13']) } }),
];

function checkSecret(world, before, after, by) {
  const isKept = (structure) =>
    !definitionsIn(before).has(definitionOf(structure)) || definitionsIn(after).has(definitionOf(structure));
  const settled = structuresOf(world).filter(
    (found) => isOurs(found) && found.status?.state === 'Success' && !isTerminating(found),
  );
  // One that got to Success on the entry of a twin, while this call was under way, is put back by the next.
  const isKnown = ({ metadata: { uid } }) =>
    world.state.oncePersisting.has(uid) ||
    by.related.some((seen) => seen.metadata.uid === uid && seen.status?.state === 'Success');
  const dropped = settled.find((structure) => !isKept(structure) && isKnown(structure));
  if (dropped) world.fail(KEEPS_DATA, `${by} took ${nameOf(dropped)}, which is at Success, out of the Secret`);
}

/** Judged by what the call was shown: a pod can always fail in the instant after. */
function mayRemove(world, pod, call) {
  const { related, children } = call;
  const set = children.find(({ kind }) => kind === 'StatefulSet');
  if (pod.kind !== 'Pod' || set === undefined) return false;
  const serving = related.filter((seen) => seen.kind === 'Pod' && isOwnedBy(seen, set) && isServing(seen));
  const isBroken = !serving.some(({ metadata }) => metadata.uid === pod.metadata.uid);
  world.note(isBroken ? 'a broken member is replaced' : 'a ready member is replaced');
  return isBroken || (serving.length === set.spec.replicas && assurancesTo(call) === serving.length);
}

/** Of the ready members that the call was shown, one may go, and only if all of them said that it is safe. */
function leastReplicas(_world, _set, call) {
  const { parent, related, children } = call;
  const set = children.find(({ kind }) => kind === 'StatefulSet');
  if (set === undefined || parent.spec.clusterSize === 0) return parent.spec.clusterSize;
  const serving = related.filter((seen) => seen.kind === 'Pod' && isOwnedBy(seen, set) && isServing(seen));
  const counts = serving.map((pod) => ordinalOf(pod) + 1).filter((count) => count <= set.spec.replicas);
  return Math.max(parent.spec.clusterSize, Math.max(...counts) - Number(assurancesTo(call) === serving.length));
}

/** Its own rolling update would stop a member while one of a lower ordinal is down. */
function checkKubernetesStop(world, pod) {
  const set = world.api.get('StatefulSet', 'demo');
  if (set === undefined || isTerminating(set) || !isOwnedBy(pod, set) || ordinalOf(pod) >= set.spec.replicas) return;
  world.fail(KEEPS_DATA, `the StatefulSet stopped ${nameOf(pod)} by itself`);
}

function remember(world, structure, before) {
  const { kind, metadata, status } = structure;
  if (isOurs(structure)) world.state.onceOurs.add(metadata.uid);
  if (status?.state === 'Persisting') world.state.oncePersisting.add(metadata.uid);
  if (status?.state === 'Success' && before.status?.state !== 'Success') world.note(`a ${kind} reaches Success`);
}

function written(world, { before, after, by, isDeletion }) {
  const isStructure = KINDS.includes(after.kind);
  if (isStructure) remember(world, after, before);
  if (isDeletion && by === 'kubernetes' && after.kind === 'Pod') checkKubernetesStop(world, before);
  if (!(by instanceof Call) || before === undefined) return;
  if (after.kind === 'Secret') checkSecret(world, before, after, by);
  if (!isDeletion || after.kind === 'Pod') return;
  if (after.kind === 'PodDisruptionBudget' && by.parent.spec.clusterSize < 2) return;
  if (isStructure && isTerminating(by.parent) && world.state.onceOurs.has(after.metadata.uid)) {
    world.note('a data structure goes with its cluster');
  } else world.fail(KEEPS_DATA, `${by} deleted ${nameOf(after)}`);
}

/** The hook cannot know of a resource that is newer than its cache. No member has that one's definition either. */
function cleanUpLeft(world, parent, by) {
  if (parent.kind !== 'Hazelcast') return undefined;
  const isKnown = ({ metadata, status }) =>
    ['Persisting', 'Success'].includes(status?.state) ||
    by.related.some((seen) => seen.metadata.uid === metadata.uid && isOurs(seen));
  const left = structuresOf(world).find(
    (structure) => isOurs(structure) && isKnown(structure) && !isTerminating(structure),
  );
  return left && `${nameOf(left)} is still there`;
}

function unmetByCluster(world, { spec, status }) {
  const pods = world.api.list('Pod');
  if (spec.clusterSize > 0 && isBadImage(spec.version)) return world.waitsFor('Failed', status?.phase);
  const isCurrent = (pod) => isServing(pod) && imageOf(pod).endsWith(`:${spec.version}`);
  return world.reaches({
    'the members': pods.length === spec.clusterSize && pods.every(isCurrent),
    'the phase': status?.phase === 'Running',
  });
}

function unmetByStructure(world, structure) {
  const cluster = clusterOf(world);
  const { state, message = '' } = structure.status ?? {};
  const stated = (pattern, obstacle) =>
    world.waitsFor(obstacle, pattern.test(message) ? obstacle : `${state}: ${message}`);
  if (cluster === undefined || !isOurs(structure)) return stated(/^There is no Hazelcast/, 'no such Hazelcast');
  const [definition, value] = [definitionOf(structure), valueOf(structure)];
  const held = membersOf(world).map((member) => settingOf(member, definition));
  if (state !== 'Success') {
    if (held.length === 0 || cluster.status.phase !== 'Running')
      return stated(/is not running|no ready member/, 'no members');
    if (held.some((other) => other !== undefined && other !== value)) return stated(/refused/, 'another definition');
  }
  return world.reaches({
    [`the state of ${nameOf(structure)} (${message})`]: state === 'Success',
    [`${nameOf(structure)} in the members`]: held.every((other) => other === value),
    [`${nameOf(structure)} in the Secret`]: definitionsIn(world.api.get('Secret', 'demo')).get(definition) === value,
  });
}

function unmet(world) {
  const cluster = clusterOf(world);
  const complaints = structuresOf(world).map((structure) => () => unmetByStructure(world, structure));
  return (cluster && unmetByCluster(world, cluster)) ?? complaints.map((complain) => complain()).find(Boolean);
}

export const system = {
  standIns: (call) => ({
    hazelcast: (endpoint) => call.read(() => connect(call, endpoint)),
    'hazelcast-health': (endpoint) => call.read(() => checkHealth(call, endpoint)),
  }),
  operators: hazelcastKinds,
  cachedKinds: ['Hazelcast', 'StatefulSet', 'Pod', 'Secret', ...KINDS],
  setups: [{ clusterSize: 1 }, { clusterSize: 2 }, { clusterSize: 3, version: '5.4.2-bad' }],
  /** The uids of the data structures that have ever named the cluster, and that have ever been Persisting. */
  initialState: () => ({ members: new Map(), ids: 0, moving: 0, onceOurs: new Set(), oncePersisting: new Set() }),
  async create(world, spec) {
    await createCluster(world, spec);
    for (const kind of KINDS) await createStructure(world, kind, 'first');
  },
  actions: {
    ...POD_ACTIONS,
    failPod: { ...POD_ACTIONS.failPod, weight: 3 },
    edit: { weight: 3, run: (world, dice) => edit(world, clusterOf(world), dice.pick(EDITS)(dice)) },
    // A bad version, or its undoing.
    switchVersion: {
      weight: 2,
      run(world) {
        const cluster = clusterOf(world);
        return edit(world, cluster, { version: isBadImage(cluster?.spec.version ?? '') ? '5.4.0' : '5.4.2-bad' });
      },
    },
    define: {
      weight: 10,
      run(world, dice) {
        const [kind, name] = [dice.pick(KINDS), dice.pick(['first', 'second'])];
        const [existing, spec] = [world.api.get(kind, name), structureSpec(kind, dice)];
        return existing ? edit(world, existing, spec) : createStructure(world, kind, name, spec);
      },
    },
    deleteStructure: { weight: 4, run: (world, dice) => remove(world, dice.pick(structuresOf(world))) },
    recreate: {
      weight: 1,
      run: (world, dice) =>
        clusterOf(world) ? remove(world, clusterOf(world)) : createCluster(world, dice.pick(system.setups)),
    },
  },
  notes: [
    ...POD_FAULTS,
    ...KINDS.map((kind) => `a ${kind} reaches Success`),
    ...[
      'a stale child',
      'a workload shrinks',
      'a ready member is replaced',
      'a broken member is replaced',
      'a member says that the cluster is not safe',
      'a member refuses a definition',
      'a data structure goes with its cluster',
    ],
    ...['Failed', 'no such Hazelcast', 'no members', 'another definition'].map((cause) => `it ends waiting: ${cause}`),
    'it ends as the spec asks',
  ],
  start: startMember,
  kill: ({ state }, pod) => state.members.delete(pod.metadata.name),
  shutDown: (world, pod) => system.kill(world, pod),
  ...{ leastReplicas, written, mayRemove, cleanUpLeft, unmet },
};
