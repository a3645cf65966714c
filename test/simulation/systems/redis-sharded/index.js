// A RedisCluster in cluster mode, with clients that write to it, on links and volumes that fail.
import { redis } from '#dist/operators/redis/index.js';
import { countOf, has } from '#dist/operators/redis/sharding/slots.js';
import { isAt, podsOf, revisionOf } from '../../kubernetes.js';
import { edit } from '../../user.js';
import { actions, backUp, createCluster, mend, shapeOf } from './actions.js';
import { connect } from './commands.js';
import { runJob } from './moves.js';
import { isMaster, KEELHOOK, nodesOf, reaches, selfOf, USED_SLOTS, writesIn } from './node.js';
import { clusterOf, isReady, kill, runUntil, shutDown, start, tick } from './pods.js';

const wantedShards = ({ spec: { redis: spec } }) => spec.replicas / (spec.replicationFactor + 1);
const indexOf = ({ metadata }) => Number(metadata.name.split('-').at(-1));

async function heal(world) {
  mend(world);
  const { replicas, replicationFactor, image } = clusterOf(world).spec.redis;
  if (image.endsWith('-bad')) await edit(world, clusterOf(world), { redis: { image: image.replace(/-.*/, '') } });
  if (replicas === 0) await edit(world, clusterOf(world), { redis: shapeOf(3, replicationFactor) });
}

function judgeData(world, masters) {
  const { state } = world;
  for (const [index, slot] of USED_SLOTS.entries()) {
    const owner = masters.find((node) => has(selfOf(node).slots, slot));
    if ((state.isHarmed ? state.confirmed : state.acknowledged) & state.masks[index] & ~owner.data)
      world.fail(
        state.isHarmed ? 'no confirmed write is lost' : 'with no fault, no acknowledged write is lost',
        `${owner.name} lacks some in slot ${slot}`,
      );
  }
}

function unmet(world) {
  const cluster = clusterOf(world);
  const conditions = cluster.status?.conditions ?? [];
  const odd = conditions.find(
    ({ reason }, index) => index < 3 && reason !== ['Available', 'UpToDate', 'AllAvailable'][index],
  );
  if (odd !== undefined || conditions.length === 0) return `the status says ${odd?.reason}: ${odd?.message}`;
  const [nodes, shards] = [nodesOf(world), wantedShards(cluster)];
  const masters = nodes.filter(isMaster);
  const counts = masters.map((node) => countOf(selfOf(node).slots));
  const complaint = world.reaches({
    pods: nodes.length === cluster.spec.redis.replicas && world.api.list('StatefulSet').length === shards,
    images: world.api.list('Pod').every(({ spec }) => spec.containers[0].image === cluster.spec.redis.image),
    masters:
      masters.length === shards && masters.every(({ isHeld, pausedUntil }) => !isHeld && !(pausedUntil > world.now)),
    replicas: nodes.every((node) => isMaster(node) || (node.isSynced && node.source?.data === node.data)),
    slots: counts.reduce((sum, count) => sum + count, 0) === 16_384 && Math.max(...counts) - Math.min(...counts) <= 1,
    directives: nodes.every(({ syncsEveryWrite }) => !syncsEveryWrite),
    tables: nodes.every(({ file }) => file.table.size === nodes.length && file.open.size === 0),
    'no key outside its slots':
      world.state.isHarmed || masters.every((node) => (node.data & ~writesIn(world, selfOf(node).slots)) === 0n),
  });
  if (complaint === undefined) judgeData(world, masters);
  return complaint;
}

function written(world, { after }) {
  if (after.kind !== 'StatefulSet') return;
  for (const pod of podsOf(world, after))
    if (!isAt(pod, revisionOf(after))) world.state.onceOutdated.add(pod.metadata.uid);
}

function mayRemovePod(world, { metadata: { name, uid } }, call) {
  const isOutdated = world.state.onceOutdated.has(uid);
  world.note(isOutdated ? 'an outdated pod is replaced' : 'a hung pod is replaced');
  return isOutdated || call.outOfReach.includes(name);
}

function mayRemove(world, object, call) {
  if (object.kind === 'Pod') return mayRemovePod(world, object, call);
  const { parent } = call;
  world.note('a shard is removed');
  return object.kind === 'StatefulSet' && wantedShards(parent) > 0 && indexOf(object) >= wantedShards(parent);
}

const SHAPES = ['redis:7.0', 'valkey/valkey:9.1'].flatMap((image) => [
  ...Array(3).fill({ shards: 3, factor: 1, image }),
  { shards: 3, factor: 1, image, isGentle: true },
  { shards: 4, factor: 1, image },
  { shards: 3, factor: 0, image },
]);

export const system = {
  operators: [redis],
  cachedKinds: [redis.type.kind, 'StatefulSet', 'Pod', 'Job'],
  setups: [
    ...SHAPES,
    { shards: 3, factor: 2, image: 'redis:7.0' },
    { shards: 4, factor: 1, image: 'redis:7.0', isGentle: true },
  ],
  steps: { least: 4, most: 12 },
  silences: [...Array(12).fill(1), ...Array(30).fill(3), ...Array(20).fill(10)],
  initialState: () => ({
    ...{ nodes: new Map(), starting: new Map(), disks: new Map(), backups: new Map(), jobs: new Map() },
    ...{ cuts: new Set(), unscheduled: new Set(), onceOutdated: new Set(), ids: 0, writes: 0, turns: 0, moves: 0 },
    ...{ acknowledged: 0n, confirmed: 0n, masks: USED_SLOTS.map(() => 0n) },
  }),
  create(world, setup) {
    world.state.isGentle = setup.isGentle;
    return createCluster(world, setup);
  },
  async warmUp(world) {
    await world.pass(8);
    backUp(world);
    await world.pass(8);
  },
  actions,
  standIns(call) {
    const isOutOfReach = (node) => !reaches(call.world, node, { name: KEELHOOK });
    call.outOfReach = nodesOf(call.world)
      .filter(isOutOfReach)
      .map(({ name }) => name);
    return { redis: ({ host }) => call.read(() => connect(call, host)) };
  },
  notes: [
    ...[
      'a pod crashes',
      'a pod is evicted',
      'a whole shard crashes',
      'a pod is deleted by force',
      'all pods get new IPs',
    ],
    ...['a server is frozen', 'a hung pod is replaced', 'links are cut', 'a volume is lost', 'a volume is rolled back'],
    ...[
      'a volume loses only its data',
      'a volume loses only its node file',
      'a node is forgotten',
      'a forgotten node takes a new id',
      'an outsider is reset',
    ],
    ...['Keelhook', 'Redis Cluster', 'a starting master', 'the preStop hook'].map((who) => `${who} promotes a replica`),
    ...[
      'slots move atomically',
      'a Job moves slots',
      'a step comes during a move',
      'a move fails',
      'a move ends between two answers',
      'a shard is removed',
      'scaling in is taken back',
    ],
    ...['a stale child', 'a workload shrinks', 'an outdated pod is replaced', 'it ends as the spec asks'],
  ],
  foreignIp: ({ state }) => state.neighbourIp,
  leastReplicas: (_world, _set, { parent: { spec } }) =>
    Math.min(spec.redis.replicas, spec.redis.replicationFactor + 1),
  ...{ start, isReady, kill, shutDown, tick, runUntil, runJob, heal, written, mayRemove, unmet },
};
