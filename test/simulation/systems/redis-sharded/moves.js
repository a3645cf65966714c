// Slots that move by the servers' own migration, or by the Job's script.
import { common, has, lowest, slotsIn, without } from '#dist/operators/redis/sharding/slots.js';
import { endJob } from '../../kubernetes.js';
import { runBus } from './bus.js';
import {
  assign,
  bumpEpoch,
  isMaster,
  nodeAt,
  nodesOf,
  reaches,
  selfOf,
  setData,
  shardOf,
  USED_SLOTS,
  writesIn,
} from './node.js';

/** A key is confirmed again only once all the replicas of its new shard have it. */
function transfer(world, source, target, writes) {
  const { state } = world;
  const moved = source.data & writes;
  setData(world, target, target.data | moved);
  setData(world, source, source.data & ~moved);
  const pods = world.api.list('Pod').filter(({ metadata }) => shardOf(metadata.name) === shardOf(target.name));
  if ([...target.replicas].filter((replica) => replica.offset === target.offset).length < pods.length - 1)
    state.confirmed &= ~moved;
}

function handOver(world, source, target, slots) {
  transfer(world, source, target, writesIn(world, slots));
  bumpEpoch(target);
  for (const node of [target, source]) {
    assign(node, target.file.id, slots);
    for (const slot of node.file.open.keys()) if (has(slots, slot)) node.file.open.delete(slot);
  }
  world.state.isBusBusy = true;
  runBus(world);
}

const canTake = (world, source, target) =>
  [source, target].every((node) => node && isMaster(node) && !node.isHeld && !(node.pausedUntil > world.now)) &&
  reaches(world, source, target) &&
  source.file.table.has(target.file.id) &&
  target.file.table.has(source.file.id);

export function runMigrations(world) {
  const isDue = ({ migration }) => migration?.state === 'active' && migration.endsAt <= world.now;
  for (const source of nodesOf(world).filter(isDue)) {
    const { slots, targetId, targetRun } = source.migration;
    const target = nodesOf(world).find(({ file, runId }) => file.id === targetId && runId === targetRun);
    const isPossible = canTake(world, source, target) && without(slots, selfOf(source).slots).length === 0;
    source.migration.state = isPossible ? 'success' : 'failed';
    world.note(isPossible ? 'slots move atomically' : 'a move fails');
    if (isPossible) handOver(world, source, target, slots);
  }
}

const EVERY_OTHER_WRITE = BigInt(`0x${'5'.repeat(400)}`);

/** First it gets as far as the middle of a slot that has keys, and then it ends. Returns whether it has succeeded. */
export function runJob(world, job) {
  const env = Object.fromEntries(job.spec.template.spec.containers[0].env.map(({ name, value }) => [name, value]));
  const [source, target] = ['SOURCE', 'TARGET'].map((end) =>
    [nodeAt(world, env[end])].find((node) => node?.file.id === env[`${end}_ID`]),
  );
  const { jobs } = world.state;
  const left = jobs.get(job.metadata.uid) ?? slotsIn(env.SLOTS);
  const isOwn = () => without(left, selfOf(source).slots).length === 0;
  const slot = USED_SLOTS.find((used) => has(left, used));
  // A target refuses the keys of a slot that has no owner in its table.
  const isAccepted = () => slot === undefined || [...target.file.table.values()].some(({ slots }) => has(slots, slot));
  const isSafe = () => target.replicas.size >= Math.max(Number(env.REPLICAS), target.syncsEveryWrite ? 0 : 1);
  if (!canTake(world, source, target) || !isOwn() || !isAccepted() || !isSafe()) {
    world.note('a move fails');
    return void endJob(world, job, 'Failed');
  }
  if (jobs.has(job.metadata.uid) || slot === undefined) {
    world.note('a Job moves slots');
    handOver(world, source, target, left);
    return true;
  }
  const before = common(left, lowest([[0, slot]], slot));
  if (before.length > 0) handOver(world, source, target, before);
  jobs.set(job.metadata.uid, without(left, before));
  target.file.open.set(slot, { direction: '<', peerId: source.file.id });
  source.file.open.set(slot, { direction: '>', peerId: target.file.id });
  transfer(world, source, target, writesIn(world, [[slot, slot]]) & EVERY_OTHER_WRITE);
  return false;
}
