// Describes a RedisCluster, its pods and what they answer, and plans one sync of it.
import { defaultStored, readParent } from '#dist/kit/contract/parent.js';
import { canonicalChild } from '#dist/kit/kube/canonical-child.js';
import { ObjectSet } from '#dist/kit/kube/objects.js';
import { redis } from '#dist/operators/redis/index.js';
import { NOW, stored } from '../offline.js';

export { redis };

export function redisCluster(spec = {}, metadata = {}) {
  return { apiVersion: redis.type.apiVersion, kind: redis.type.kind, metadata: { name: 'demo', ...metadata }, spec };
}

export const podName = (ordinal) => `demo-redis-${ordinal}`;
export const address = (ordinal) => `${podName(ordinal)}.demo-redis-peer.default.svc`;
export const secondsAgo = (seconds) => new Date(NOW.getTime() - seconds * 1000).toISOString();

const REPORT = { isCurrent: true, isFenced: true, isVolumeFull: false };
const IDLE = {
  ...{ isLinkUp: false, silentSeconds: 0, isLoading: false, isFailingOver: false, priority: 0, pingSeconds: 1 },
  ...{ connectedReplicas: 0, isPersistent: true, isSaveFailing: false, enrolment: 'uses' },
};
const SYNCED = { ...IDLE, id: 'A', offset: 1000, keys: 10 };

/** `from` lists the ancestors as the agent does, such as `B:900+,A:500`. `report: null` is a pod without an agent. */
function infoOf({ id, offset, from, log, report, ...info }) {
  const ancestors = (from?.split(',') ?? []).map((entry) => {
    const [name, end] = entry.split(':');
    return { id: name, offset: parseInt(end), isOpen: end.endsWith('+') };
  });
  return {
    ...info,
    history: { id, offset, ancestors, log },
    report: report === null ? undefined : { ...REPORT, ...report },
  };
}

// A pod is `{ info, ...what Kubernetes knows }`, and `null` where there is none.
export const master = (info, pod) => ({
  isReady: true,
  role: 'master',
  ...pod,
  info: { ...SYNCED, role: 'master', ...info },
});
export const replicaOf = (ordinal, info, pod) => ({
  isReady: true,
  role: 'slave',
  ...pod,
  info: { ...SYNCED, role: 'slave', follows: address(ordinal), isLinkUp: true, priority: 100, ...info },
});
export const orphanOf = (ordinal, info, pod) => replicaOf(ordinal, { isLinkUp: false, ...info }, pod);
/** Empty, and with an id of its own, unless `info` says otherwise. */
export const parked = (info, pod) => ({
  ...pod,
  info: { ...IDLE, role: 'slave', silentSeconds: Infinity, offset: 0, keys: 0, ...info },
});
/** Parked with a dump. */
export const restarted = (id, offset, info, pod) => parked({ id, offset, keys: 10, ...info }, pod);
export const silent = (pod) => ({ ...pod });

/** `replicas` maps an ordinal to what this sentinel believes of that server. */
export function watching(ordinal, replicas = {}, monitoring = {}) {
  const known = Object.entries(replicas).map(([index, view]) => ({
    address: address(index),
    runId: `run-${index}`,
    isUp: true,
    priority: 100,
    offset: 1000,
    ...view,
  }));
  const options = { quorum: 2, 'down-after-milliseconds': 5000, 'failover-timeout': 8000, 'parallel-syncs': 1 };
  const state = {
    epoch: 0,
    masterRunId: `run-${ordinal}`,
    silentSeconds: 0,
    isMasterDown: false,
    isFailingOver: false,
    hasQuorum: true,
    otherSentinels: 2,
  };
  return {
    isReady: true,
    info: { monitoring: { master: address(ordinal), ...state, options, replicas: known, ...monitoring } },
  };
}
export const unregistered = () => ({ info: { monitoring: undefined } });
export const three = (sentinel) => [sentinel, sentinel, sentinel];

const podSpecOf = (name, isLegacy) => ({
  containers: [{ name, command: ['/bin/sh', `/etc/redis/${isLegacy ? 'start' : 'run'}.sh`] }],
});

function podOf(component, ordinal, facts) {
  const { isReady, isOutdated, isTerminating, isRunning, isLegacy, role, notReadyFor = 1000, ip = '192.0.2.1' } = facts;
  const name = `demo-${component}-${ordinal}`;
  const metadata = {
    ...{ name, namespace: 'default', uid: `uid-${name}`, resourceVersion: '1' },
    deletionTimestamp: isTerminating ? secondsAgo(1) : undefined,
    labels: { 'controller-revision-hash': isOutdated ? 'old' : 'new', 'anywhy.github.io/node-role': role },
    ownerReferences: [
      {
        apiVersion: 'apps/v1',
        kind: 'StatefulSet',
        name: `demo-${component}`,
        uid: `set-${component}`,
        controller: true,
      },
    ],
  };
  const conditions = [
    { type: 'Ready', status: isReady ? 'True' : 'False', lastTransitionTime: secondsAgo(notReadyFor) },
  ];
  const spec = podSpecOf(component, isLegacy);
  const containerStatuses = [
    ...(facts.sidecar ? [{ name: 'logs', state: { [facts.sidecar]: {} } }] : []),
    { name: component, ready: facts.isOwnReady ?? isReady, state: isRunning ? { running: {} } : { waiting: {} } },
  ];
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec, status: { podIP: ip, conditions, containerStatuses } };
}

function setOf(component, replicas, isLegacy) {
  const ownerReferences = [{ uid: 'uid-1', controller: true }];
  const metadata = {
    name: `demo-${component}`,
    namespace: 'default',
    uid: `set-${component}`,
    generation: 1,
    ownerReferences,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata,
    spec: { replicas, template: { spec: podSpecOf(component, isLegacy) } },
    status: { observedGeneration: 1, updateRevision: 'new' },
  };
}

export const INTERNAL_PASSWORDS = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'demo-redis-internal', namespace: 'default' },
  data: Object.fromEntries(['admin', 'replica', 'sentinel'].map((key) => [key, btoa(`${key}Password`)])),
};

/** `replicas` are the ordinals that were replicating. */
export function checkpointAt(id, offset, { servers, replicas = [], sentinelEpoch = 0, ancestors = [] }) {
  return { id, offset: String(offset), ancestors, servers, replicas: replicas.map(podName), sentinelEpoch };
}

function storedStatus({ servers, size, recorded, downFor, checkpoint, conflicts, forcedMaster }) {
  if (recorded === undefined) return {};
  const name = podName(recorded);
  const others = [...servers.keys()].filter((ordinal) => ordinal !== recorded);
  const usual = checkpointAt('A', 100, { servers: size, replicas: others });
  return {
    redis: {
      masters: [name],
      members: {
        [name]: { name, id: `run-${recorded}`, health: !downFor, lastTransitionTime: secondsAgo(downFor ?? 0) },
      },
      failureMembers: downFor && { [name]: { podName: name, createdAt: secondsAgo(downFor) } },
      checkpoint: checkpoint === null ? undefined : (checkpoint ?? usual),
      conflictingMembers: conflicts?.map(podName),
      forcedMaster,
    },
  };
}

export const KEPT_FROM_ARGO = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'argocd.argoproj.io/compare-options': 'IgnoreExtraneous',
};

function claimOf(ordinal) {
  const metadata = {
    ...{ name: `redis-${podName(ordinal)}`, namespace: 'default', creationTimestamp: '2000-01-01T00:00:00Z' },
    annotations: { 'anywhy.github.io/pod-name': podName(ordinal), ...KEPT_FROM_ARGO },
  };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, status: { phase: 'Bound' } };
}

/** A master lists the replicas that hear from it, unless the test says otherwise. */
function answerOf(component, ordinal, { info }, servers) {
  if (info === undefined) return { failure: 'ECONNREFUSED' };
  if (component === 'sentinel') return { info: { enrolment: 'uses', ...info } };
  const replicating = [...servers.keys()]
    .filter((other) => servers[other]?.info?.follows === address(ordinal) && servers[other].info.isLinkUp)
    .map(address);
  return { info: infoOf({ runId: `run-${ordinal}`, id: `boot-${ordinal}`, replicating, ...info }) };
}

/**
 * The input of a sync. `recorded` is the ordinal in the stored status, which the master Service also selects. Unless
 * `checkpoint` is given, or null, every other server was replicating from it early in history A. `claims` is how many
 * bound claims there are.
 */
export function inputOf({ servers = [], sentinels = [], size = servers.length, recorded, ...rest }) {
  const {
    spec,
    status,
    annotations,
    related = [],
    volumes = [],
    settings = redis.settings,
    selected = recorded,
  } = rest;
  const { children = [INTERNAL_PASSWORDS], claims = 0 } = rest;
  const manifest = redisCluster(
    { sentinel: { replicas: sentinels.length }, ...spec, redis: { replicas: size, ...spec?.redis } },
    { annotations, creationTimestamp: secondsAgo(9999) },
  );
  const { parent } = readParent(
    redis,
    stored({ ...manifest, status: status ?? storedStatus({ servers, size, recorded, ...rest }) }),
  );
  const groups = { redis: servers, sentinel: sentinels };
  const present = (component) => groups[component].flatMap((pod, ordinal) => (pod ? [[ordinal, pod]] : []));
  const answers = (component) =>
    new Map(
      present(component).map(([ordinal, pod]) => [
        `demo-${component}-${ordinal}`,
        answerOf(component, ordinal, pod, servers),
      ]),
    );
  const selector = { 'statefulset.kubernetes.io/pod-name': podName(selected) };
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'demo-redis' }, spec: { selector } };
  const pods = Object.keys(groups).flatMap((component) =>
    present(component).map(([ordinal, pod]) => podOf(component, ordinal, pod)),
  );
  return {
    parent: defaultStored(redis, parent),
    children: new ObjectSet([
      service,
      ...children,
      setOf('redis', size, rest.hasLegacyTemplate),
      ...(sentinels.length > 0 ? [setOf('sentinel', sentinels.length)] : []),
    ]),
    related: new ObjectSet([...pods, ...Array.from({ length: claims }, (_, ordinal) => claimOf(ordinal)), ...related]),
    observed: { servers: answers('redis'), sentinels: answers('sentinel'), volumes: new Map(volumes) },
    now: NOW,
    settings,
  };
}

const short = (name) => name.replace(/^demo-redis-(\d+).*/, '$1').replace(/^demo-sentinel-/, 's');

/** Such as `promote 2`, `follow 0 2` or `monitor s1 2`. */
function describe({ type, server, sentinel, pod, master, to, via, key, value, reason, name, change }) {
  const role = change?.merge.metadata?.labels?.['anywhy.github.io/node-role'];
  const parts = [
    server?.pod,
    sentinel?.pod,
    pod,
    master?.pod ?? master,
    to?.pod ?? to,
    via?.pod,
    key,
    value,
    reason,
    name,
    role,
  ];
  return [type, ...parts.filter(Boolean).map(short)].join(' ');
}

export function planOf(state) {
  const input = inputOf(state);
  const plan = redis.definition.plan(input);
  const child = (kind, name) =>
    plan.children.map(canonicalChild).find((found) => found.kind === kind && found.metadata.name === name);
  const effects = plan.effects.map(describe);
  return {
    ...{ input, plan, child, effects, status: plan.status },
    /** The effects that change a role or delete a pod. */
    moves: effects.filter((effect) => /^(?:promote|follow|failover|handover|delete) /.test(effect)),
    selected: short(child('Service', 'demo-redis').spec.selector['statefulset.kubernetes.io/pod-name']),
    size: child('StatefulSet', 'demo-redis').spec.replicas,
    sentinelCount: child('StatefulSet', 'demo-sentinel')?.spec.replicas,
    event: (reason) => plan.effects.find((effect) => effect.reason === reason)?.message,
    reason: (type) => plan.status.conditions.find((condition) => condition.type === type).reason,
  };
}

/** Each case is `[state, the pod that the master Service selects, the moves]`. */
export function cases(t, name, table) {
  t.test(name, async (t) => {
    for (const [what, [state, selected, moves = []]] of Object.entries(table)) {
      const planned = planOf(state);
      t.strictSame(
        [planned.selected, planned.moves],
        [String(selected), moves],
        `${what} (${planned.plan.decision.split(':')[0]})`,
      );
    }
  });
}
