// What users and faults do to a sharded cluster.
import { HUNG_SECONDS } from '#dist/operators/redis/sharding/hung.js';
import { isTerminating } from '../../api-server.js';
import { crashPod, isRunning } from '../../kubelet.js';
import { runControllers } from '../../kubernetes.js';
import { annotate, create, edit, remove } from '../../user.js';
import { isMaster, KEELHOOK, nodesOf, shardOf } from './node.js';
import { clusterOf, diskOf, kill } from './pods.js';

export const shapeOf = (shards, factor) => ({ replicas: shards * (factor + 1), replicationFactor: factor });

export function createCluster(world, { shards, factor, image }) {
  const spec = { mode: 'cluster', redis: { ...shapeOf(shards, factor), image } };
  return create(world, {
    apiVersion: 'anywhy.github.io/v1alpha1',
    kind: 'RedisCluster',
    metadata: { name: 'demo' },
    spec,
  });
}

const podOf = ({ api }, { name }) => api.get('Pod', name);

/** Mostly a master, and mostly of a shard that slots are moving from or to. */
function victim(world, dice) {
  const { from, to } = clusterOf(world)?.status?.move ?? {};
  const all = nodesOf(world).filter((node) => isRunning(podOf(world, node)) && !isTerminating(podOf(world, node)));
  const likely = all.filter(({ name }) => [from ?? 0, to ?? 0].includes(shardOf(name)));
  const some = likely.length > 0 && dice.chance(0.7) ? likely : all;
  return dice.pick(dice.chance(0.5) ? some.filter(isMaster) : some);
}

/** Runs the controllers and syncs, with no fault, until slots are moving or there is no sign that they will. */
async function awaitMove(world) {
  for (let rounds = 0; rounds < 8 && !world.violation; rounds++) {
    if (clusterOf(world).status?.move?.attemptTime) return world.note('a step comes during a move');
    for (let passes = 0; passes < 3; passes++) runControllers(world);
    await world.metacontroller.syncDue();
  }
}

/** Likewise, until no table lists more nodes than these. */
async function awaitForgetting(world, servers) {
  for (let rounds = 0; rounds < 16 && !world.violation; rounds++) {
    if (nodesOf(world).every(({ file }) => file.table.size <= servers)) return;
    for (let passes = 0; passes < 3; passes++) runControllers(world);
    await world.metacontroller.syncDue();
    await world.pass(1);
  }
}

async function editSpec(world, dice) {
  const cluster = clusterOf(world);
  const { replicas, replicationFactor: factor, image } = cluster.spec.redis;
  const shards = replicas / (factor + 1);
  const choice = shards === 0 ? 'shards' : dice.weighted({ shards: 5, factor: 4, stop: 3, image: 1 });
  const redis = {
    shards: () => shapeOf(shards === 3 ? 4 : 3, factor),
    factor: () => shapeOf(shards, factor === 1 ? dice.pick([0, 2]) : 1),
    stop: () => ({ replicas: 0 }),
    image: () => ({ image: dice.pick([`${image.replace(/-.*/, '')}-bad`, `${image.replace(/-.*/, '')}-alpine`]) }),
  }[choice]();
  await edit(world, cluster, { redis });
  if (choice === 'shards' && shards > 0 && dice.chance(0.6)) await awaitMove(world);
  else if (redis.replicas > 0 && redis.replicas < replicas && dice.chance(0.4)) {
    await awaitForgetting(world, redis.replicas);
    world.note('scaling in is taken back');
    await edit(world, clusterOf(world), { redis: shapeOf(shards, factor) });
  }
}

function evict(world, dice) {
  const node = victim(world, dice);
  const all = dice.chance(0.25)
    ? nodesOf(world).filter(({ name }) => node && shardOf(name) === shardOf(node.name))
    : [node];
  for (const one of all.filter(Boolean)) remove(world, podOf(world, one));
  if (node) world.note('a pod is evicted');
}

/** In a gentle history, and there only, no acknowledged write may be lost. An eviction takes each fault's place. */
function fault(weight, note, run) {
  return {
    weight,
    run(world, dice) {
      if (world.state.isGentle) return evict(world, dice);
      const node = victim(world, dice);
      if (node === undefined) return undefined;
      world.state.isHarmed = world.state.isBusBusy = true;
      world.note(note);
      world.log(node.name);
      return run(world, node, dice);
    },
  };
}

/** What no other volume of its shard has, this fault destroys. */
function changeVolume(world, node, dice, change) {
  const { state } = world;
  const { disk } = node;
  kill(world, podOf(world, node));
  const held = disk.data;
  Object.assign(disk, change);
  const factor = clusterOf(world).spec.redis.replicationFactor;
  const isInUse = ({ name }) => shardOf(name) === shardOf(node.name) && Number(name.split('-').at(-1)) <= factor;
  const isLeftBehind = (other) => podOf(world, other) === undefined && !node.file.table.has(other.file?.id);
  const copies = [...state.disks.values()].filter(
    (other) => isInUse(other) && !isLeftBehind(other) && !state.nodes.get(other.name)?.flushesSent,
  );
  const left = [disk, ...copies].reduce((set, { data = 0n }) => set | data, 0n);
  state.confirmed &= ~(held & ~left);
  crashPod(world, podOf(world, node), dice.chance(0.7));
}

function forceDelete(world, node) {
  const pod = podOf(world, node);
  kill(world, pod);
  remove(world, pod);
}

function cut(world, node, dice) {
  const peers = nodesOf(world).map(({ name }) => name);
  const own = peers.filter((name) => shardOf(name) === shardOf(node.name));
  for (const other of dice.pick([own, peers, [KEELHOOK], [...peers, KEELHOOK]]))
    world.state.cuts.add(`${node.name} ${other}`);
}

/** Some stay so until Keelhook takes them for hung. */
async function freeze(world, node, dice) {
  node.isFrozen = true;
  if (!dice.chance(0.2)) return;
  for (const seconds of [10, HUNG_SECONDS]) {
    runControllers(world);
    await world.metacontroller.syncDue();
    await world.pass(seconds);
  }
}

export function mend({ state }) {
  for (const faults of [state.cuts, state.unscheduled]) faults.clear();
  for (const node of state.nodes.values()) node.isFrozen = false;
  state.isBusBusy = true;
}

export const actions = {
  edit: { weight: 7, run: editSpec },
  evict: { weight: 6, run: evict },
  mend: { weight: 4, run: mend },
  switchover: {
    weight: 2,
    run(world, dice) {
      const replica = dice.pick(nodesOf(world).filter((node) => !isMaster(node)));
      if (replica)
        annotate(world, clusterOf(world), { 'anywhy.github.io/switchover-to': `${replica.name}@${world.now}` });
    },
  },
  crash: fault(7, 'a pod crashes', (world, node, dice) => crashPod(world, podOf(world, node), dice.chance(0.6))),
  crashShard: fault(3, 'a whole shard crashes', (world, node, dice) => {
    const all = nodesOf(world).filter(
      (other) => shardOf(other.name) === shardOf(node.name) && !isTerminating(podOf(world, other)),
    );
    for (const one of all) crashPod(world, podOf(world, one), dice.chance(0.5));
  }),
  forceDelete: fault(3, 'a pod is deleted by force', (world, node, dice) => {
    forceDelete(world, node);
    if (dice.chance(0.4)) world.state.unscheduled.add(node.name);
    if (dice.chance(0.4)) world.state.neighbourIp = node.ip;
  }),
  newAddresses: fault(2, 'all pods get new IPs', (world, _node, dice) => {
    world.state.neighbourIp = dice.pick(nodesOf(world)).ip;
    for (const node of nodesOf(world)) forceDelete(world, node);
  }),
  freeze: fault(3, 'a server is frozen', freeze),
  cut: fault(7, 'links are cut', cut),
  loseVolume: fault(4, 'a volume is lost', (world, node, dice) =>
    changeVolume(world, node, dice, { file: undefined, data: undefined }),
  ),
  loseData: fault(4, 'a volume loses only its data', (world, node, dice) =>
    changeVolume(world, node, dice, { data: undefined }),
  ),
  loseNodeFile: fault(2, 'a volume loses only its node file', (world, node, dice) =>
    changeVolume(world, node, dice, { file: undefined }),
  ),
  rollBack: fault(3, 'a volume is rolled back', (world, node, dice) => {
    const backup = world.state.backups.get(node.name);
    if (backup) changeVolume(world, node, dice, structuredClone(backup));
  }),
};

/** Each volume as it is now, for a later fault to put back. */
export function backUp(world) {
  world.state.backups = new Map(nodesOf(world).map(({ name }) => [name, structuredClone(diskOf(world, name))]));
}
