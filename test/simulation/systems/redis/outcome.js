// What the status must say, and where a RedisCluster must be once faults have stopped.
import { findCondition } from '#dist/kit/contract/conditions.js';
import { FORCE_MASTER_ANNOTATION } from '#dist/operators/redis/names.js';
import { imageOf, isBadImage } from '../../kubelet.js';
import { isServing } from '../../kubernetes.js';
import { annotate, edit, PAUSED } from '../../user.js';
import { clusterOf, servedBy } from './clients.js';
import { dataOn, surviving } from './ledger.js';
import { accepts, KEELHOOK, reach, secondsSince, SERVERS } from './network.js';
import { diskOf } from './pods.js';
import {
  checkMaster,
  haveDiverged,
  REPORTS_TAILS,
  RESUMES,
  TELLS_OF_FAILURES,
  WAITS_FOR_A_REASON,
} from './promises.js';
import { sentinelsOf } from './sentinels.js';
import { isLinkUp, isMisconfigured, refusalOf, serversOf } from './server.js';

const RESUME_SECONDS = 60;
/** A wait that ends by itself within this time asks nothing of the user. */
const PATIENCE_SECONDS = 15;

const conditionOf = (cluster, type) => findCondition(cluster.status?.conditions, type);
export const reasonOf = (cluster, type) => conditionOf(cluster, type)?.reason;

/** One sync that no fault strikes, on fresh caches. Its status must tell of what was failing when it began. */
export async function syncAndCheck(world) {
  const { metacontroller, state, api } = world;
  const before = clusterOf(world);
  const set = api.get('StatefulSet', SERVERS);
  const isOurs = (owned, owner) => owner && owned?.metadata.ownerReferences?.[0]?.uid === owner.metadata.uid;
  const seen = serversOf(world)
    .filter((server) => reach(world, KEELHOOK, server) && accepts(server, state.login))
    .filter(({ name }) => isOurs(set, before) && isOurs(api.get('Pod', name), set));
  const refusing = seen.filter((server) => server.isMaster && refusalOf(world, server)).map(({ name }) => name);
  const unsaved = seen.find((server) => isMisconfigured(server) || server.report?.isFull);
  if ((await metacontroller.syncDue()) === 0 || before.metadata.annotations?.[PAUSED]) return;
  const cluster = clusterOf(world);
  const ready = conditionOf(cluster, 'Ready');
  if (ready?.status === 'True' && refusing.some((name) => ready.message.startsWith(name))) {
    world.fail(TELLS_OF_FAILURES, `${refusing} refuses writes under Ready=True`);
  }
  if (unsaved && [undefined, 'AllAvailable', 'MembersUnavailable'].includes(reasonOf(cluster, 'Degraded'))) {
    world.fail(TELLS_OF_FAILURES, `${unsaved.name} cannot save, and Degraded says ${reasonOf(cluster, 'Degraded')}`);
  }
}

/** The user gives up every write that this pod lacks, and counts on keeping a dump that it holds. */
export function forceMaster(world, pod) {
  const { state } = world;
  const { writes } = state.servers.get(pod)?.data ?? dataOn(diskOf(world, pod));
  state.ledger.waived = (state.ledger.waived | state.ledger.acknowledged | surviving(state)) & ~writes;
  state.ledger.confirmed |= writes & state.ledger.foreign;
  state.force = { pod, hasRival: serversOf(world).some(({ name, isMaster }) => isMaster && name !== pod) };
  world.log(`the user forces ${pod}`);
  annotate(world, clusterOf(world), { [FORCE_MASTER_ANNOTATION]: pod });
}

export function removeForce(world) {
  const { state } = world;
  state.force = undefined;
  state.ledger.confirmed &= ~state.ledger.foreign;
  annotate(world, clusterOf(world), { [FORCE_MASTER_ANNOTATION]: null });
}

export function mendLinks(world) {
  const { state } = world;
  world.log('all links are mended, and all processes thawed');
  for (const part of [state.cuts, state.lostNodes, state.unscheduled]) part.clear();
  for (const process of [...serversOf(world), ...sentinelsOf(world)]) process.isFrozen = false;
}

export async function heal(world) {
  const { state } = world;
  mendLinks(world);
  for (const disk of state.disks.values()) disk.isFull = false;
  Object.assign(state, { loadSeconds: 0, areClientsIdle: false, neighbour: undefined, healedAt: world.now });
  const cluster = clusterOf(world);
  if (cluster && isBadImage(cluster.spec.redis.image)) await edit(world, cluster, { redis: { image: 'redis:7.4' } });
}

function differences(world, cluster) {
  const { redis, sentinel } = cluster.spec;
  const { state, api } = world;
  const servers = serversOf(world);
  const master = servers.find(({ isMaster }) => isMaster);
  const isReplicating = (server) => server.follows === master?.name && isLinkUp(world, server) && server.priority > 0;
  const counts = {
    'the servers': servers.length === redis.replicas,
    'the sentinels': state.sentinels.size === (redis.replicas > 1 ? sentinel.replicas : 0),
  };
  if (redis.replicas === 0) return { ...counts, 'the status': reasonOf(cluster, 'Ready') === 'Stopped' };
  return {
    ...counts,
    'the pods': api.list('Pod').every((pod) => isServing(pod) && imageOf(pod) === redis.image),
    replication: servers.every((server) => server === master || isReplicating(server)),
    'the master Service': master !== undefined && servedBy(world, SERVERS) === master.name,
    writes: state.servedAt > state.healedAt && secondsSince(world, state.servedAt) <= 1,
    'what the sentinels watch': sentinelsOf(world).every(({ watch }) => watch?.master.name === master?.name),
    'the status':
      ['Ready', 'Progressing', 'Degraded'].map((type) => reasonOf(cluster, type)).join() ===
      'Available,UpToDate,AllAvailable',
  };
}

function questionOf(cluster) {
  if (reasonOf(cluster, 'Ready') === 'AmbiguousHistory') return 'AmbiguousHistory';
  return reasonOf(cluster, 'Degraded') === 'DataConflict' ? 'DataConflict' : undefined;
}

/** The user answers a question that stays. The annotation acts once, so one that is still there is removed first. */
function answer(world, cluster, question) {
  const { state } = world;
  state.askedAt ??= world.now;
  if (secondsSince(world, state.askedAt) < PATIENCE_SECONDS) return;
  if (state.force !== undefined) return cluster.status.redis.forcedMaster?.pod && removeForce(world);
  if (!haveDiverged(state)) return world.fail(WAITS_FOR_A_REASON, `the status says ${question}`);
  world.note(`the user answers ${question}`);
  const holders = serversOf(world).filter(({ data }) => data.keys > 0);
  forceMaster(world, holders[state.ids % holders.length].name);
  Object.assign(state, { askedAt: undefined, healedAt: world.now });
}

export function unmet(world) {
  const { state } = world;
  const cluster = clusterOf(world);
  if (cluster === undefined) return undefined;
  const question = cluster.spec.redis.replicas > 0 ? questionOf(cluster) : undefined;
  if (question !== undefined) {
    answer(world, cluster, question);
    return `the status says ${question}`;
  }
  state.askedAt = undefined;
  const silence = secondsSince(world, Math.max(state.healedAt, state.servedAt));
  if (cluster.spec.redis.replicas > 0 && silence > RESUME_SECONDS) {
    world.fail(RESUMES, `after ${silence} s, Ready says: ${conditionOf(cluster, 'Ready')?.message}`);
  }
  const complaint = world.reaches(differences(world, cluster));
  if (complaint !== undefined) return complaint;
  for (const master of serversOf(world).filter(({ isMaster }) => isMaster)) checkMaster(world, master);
  const [silent] = state.ledger.unreported;
  if (silent !== undefined) world.fail(REPORTS_TAILS, `none names ${silent}`);
  return undefined;
}
