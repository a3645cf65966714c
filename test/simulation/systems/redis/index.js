// A RedisCluster with clients that write to it, on nodes, links and volumes that fail.
import { hasLabels } from '#dist/kit/kube/objects.js';
import { redis } from '#dist/operators/redis/index.js';
import { usersSecretName } from '#dist/operators/redis/names.js';
import { POD_FAULTS } from '../../actions.js';
import { isTerminating, nameOf } from '../../api-server.js';
import { Call } from '../../call.js';
import { CLAIM, IN_USE, isAt, ordinalOf, podsOf, revisionOf } from '../../kubernetes.js';
import { edit } from '../../user.js';
import { actions, createCluster, foreignDump, setDirectives } from './actions.js';
import { clusterOf } from './clients.js';
import { connect } from './commands.js';
import { newLedger } from './ledger.js';
import { secondsSince, SERVERS } from './network.js';
import { heal, reasonOf, unmet } from './outcome.js';
import { isReady, kill, runUntil, shutDown, start, tick } from './pods.js';
import { serversOf } from './server.js';

const { kind } = redis.type;
const NODE_GRACE_SECONDS = 40;
/** The agent looks at the volume every ten seconds. */
const NOTICE_SECONDS = 12;
const DEGRADATIONS = ['SplitBrain', 'DataConflict', 'VolumeFull'];

/** From an earlier cluster of this name, for the second server. */
function leaveOldClaim(world) {
  const metadata = { name: `redis-${SERVERS}-1`, finalizers: [IN_USE] };
  const claim = world.api.create({ apiVersion: 'v1', kind: CLAIM, metadata, status: { phase: 'Bound' } }, 'user');
  world.state.disks.set(claim.metadata.uid, { dump: foreignDump(world, 5000) });
}

function checkServices(world) {
  for (const name of [SERVERS, `${SERVERS}-master-peer`]) {
    const service = world.api.get('Service', name);
    const selected = service ? world.api.list('Pod').filter((pod) => hasLabels(pod, service.spec.selector)) : [];
    if (selected.length > 1)
      world.fail('the master Service never selects two pods', selected.map(nameOf).join(' and '));
  }
}

function notePasswords({ state }, { data }, isGone) {
  state.login = isGone || data === undefined ? undefined : atob(data.admin);
  if (state.login) state.loginsBySentinelPassword.set(atob(data.sentinel), state.login);
}

function noteStatus(world, cluster) {
  const reason = reasonOf(cluster, 'Degraded');
  if (DEGRADATIONS.includes(reason)) world.note(`the status says ${reason}`);
  const { force } = world.state;
  if (force?.hasRival && serversOf(world).every(({ name, isMaster }) => isMaster === (name === force.pod))) {
    force.hasRival = false;
  }
}

function written(world, { before, after, by, isGone }) {
  const { state } = world;
  if (after.kind === 'Service' || (after.kind === 'Pod' && before?.metadata.labels !== after.metadata.labels))
    checkServices(world);
  if (after.kind === 'StatefulSet') {
    for (const pod of podsOf(world, after)) if (!isAt(pod, revisionOf(after))) state.onceOutdated.add(pod.metadata.uid);
  }
  if (after.kind === 'Secret' && after.metadata.name === usersSecretName('demo')) notePasswords(world, after, isGone);
  if (after.kind === kind && by instanceof Call) noteStatus(world, after);
  if (after.kind === CLAIM && by instanceof Call && before.spec !== after.spec) world.note('a claim grows');
}

function announced({ state: { ledger } }, { reason, message }) {
  if (reason !== 'WritesDiscarded') return;
  const [name] = message.split(' ');
  ledger.unreported.delete(name);
  ledger.reported.add(name);
}

function mayRemove(world, object, by) {
  if (object.kind === 'StatefulSet' && object.metadata.name !== SERVERS) {
    return by.parent.spec.sentinel.replicas === 0 || by.parent.spec.redis.replicas < 2;
  }
  if (object.kind !== 'Pod') return false;
  world.note('an outdated pod is replaced');
  const server = world.state.servers.get(object.metadata.name);
  if (server?.disk.isFull) server.isDoomedByUs = secondsSince(world, server.disk.fullAt) > NOTICE_SECONDS;
  return world.state.onceOutdated.has(object.metadata.uid);
}

/** Scaling in also spares the master. One that was promoted during the call is beyond its knowledge. */
function leastReplicas(world, set, { parent, startedAt }) {
  const { redis: servers, sentinel } = parent.spec;
  if (set.metadata.name !== SERVERS) return servers.replicas < 2 ? 0 : sentinel.replicas;
  const [master, rival] = serversOf(world).filter(({ isMaster }) => isMaster);
  const isSpared = servers.replicas > 0 && rival === undefined && master?.masterSince < startedAt;
  const pod = isSpared ? podsOf(world, set).find(({ metadata }) => metadata.name === master.name) : undefined;
  return Math.max(servers.replicas, pod && !isTerminating(pod) ? ordinalOf(pod) + 1 : 0);
}

const SHAPES = [
  { redis: { replicas: 1 } },
  { redis: { replicas: 2 } },
  { redis: { replicas: 3 } },
  { redis: { replicas: 3 }, sentinel: { replicas: 3 } },
  { redis: { replicas: 2 }, sentinel: { replicas: 3 } },
  { redis: { replicas: 2 }, directives: 'appendonly yes' },
];

export const system = {
  operators: [redis],
  cachedKinds: [kind, 'StatefulSet', 'Pod', 'Service', CLAIM],
  setups: [
    ...SHAPES,
    ...SHAPES.slice(1),
    ...SHAPES.slice(2).map((shape) => ({ ...shape, isGentle: true })),
    { redis: { replicas: 3 }, sentinel: { replicas: 3, password: 'not-a-secret' }, directives: 'appendonly yes' },
    { redis: { replicas: 2, stopWritesWhenIsolated: false } },
    { redis: { replicas: 1 }, hasOldClaim: true },
  ],
  steps: { least: 5, most: 14 },
  /** Short ones, as the time until writes resume is a promise. */
  silences: [1, 1, 2, 2, ...Array(40).fill(3), ...Array(20).fill(10)],
  initialState: () => ({
    ...{ servers: new Map(), sentinels: new Map(), disks: new Map(), mounts: new Map(), ledger: newLedger() },
    ...{ cuts: new Map(), lostNodes: new Map(), unscheduled: new Set(), loginsBySentinelPassword: new Map() },
    ...{ ids: 0, terms: 0, loadSeconds: 0, servedAt: 0 },
    /** The uids of the pods that a spec has asked to replace. */
    onceOutdated: new Set(),
  }),
  create(world, { directives, hasOldClaim, isGentle, ...spec }) {
    world.state.isGentle = isGentle;
    if (directives) setDirectives(world, directives);
    if (hasOldClaim) leaveOldClaim(world);
    return createCluster(world, spec);
  },
  /** The sentinels find the replicas, and the servers get keys that no dump has yet. */
  async warmUp(world, { hasOldClaim }) {
    await world.pass(15);
    if (hasOldClaim) await edit(world, clusterOf(world), { redis: { replicas: 2 } });
  },
  actions,
  standIns: (call) => ({ redis: ({ host, port }) => call.read(() => connect(call, host, port)) }),
  notes: [
    ...POD_FAULTS,
    ...['a stale child', 'a workload shrinks', 'an outdated pod is replaced', 'a claim grows'],
    ...['a volume is lost', 'a volume is full', 'a volume is rolled back', 'a dump is restored with force-master'],
    ...['links are cut', 'the master is frozen', "the master's node is lost", 'the master is cut from its peers'],
    ...['a replica falls behind', 'the neighbour gets a freed IP', 'time passes without Keelhook'],
    ...['the cluster is stopped and started', 'the cluster is created again over its claims'],
    ...['Keelhook', 'Sentinel', 'a handover', 'the preStop hook', 'an agent'].map((who) => `${who} promotes a server`),
    ...['a partial resynchronisation', 'a full resynchronisation', 'an unconfirmed tail is discarded'],
    ...['an agent lowers the priority', 'an agent rejoins the master', 'an agent switches the log'],
    ...['an agent lifts the fence: sentinels', 'a write gets NOREPLICAS', 'a write gets MISCONF'],
    ...['Sentinel is told to fail over', 'an ACL refuses a sentinel'],
    ...DEGRADATIONS.map((reason) => `the status says ${reason}`),
    ...['the user answers DataConflict', 'it ends as the spec asks'],
  ],
  isCutOff: ({ state }, pod) => state.lostNodes.has(pod.metadata.name),
  isMissed: (world, pod) => secondsSince(world, world.state.lostNodes.get(pod.metadata.name)) >= NODE_GRACE_SECONDS,
  foreignIp: ({ state }) => state.neighbour?.ip,
  ...{ start, isReady, kill, shutDown, tick, runUntil, heal, written, announced, mayRemove, leastReplicas, unmet },
};
