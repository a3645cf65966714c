// The kubelet's side of a sharded cluster, and the clock of its servers and clients.
import { has } from '#dist/operators/redis/sharding/slots.js';
import { CLAIM } from '../../kubernetes.js';
import { isClusterOk, runBus, runElections } from './bus.js';
import { runMigrations } from './moves.js';
import { copy, dropLink, isMaster, nodeAt, nodesOf, reaches, selfOf, setData, shardOf, USED_SLOTS } from './node.js';
import { runAgent, runPreStop, startNode } from './scripts.js';

const TICK_MS = 1000;
/** Every timeout has run out by then, so the rest of a long wait is skipped. */
const MAX_TICKS = 25;
const MAX_WRITES = 1500;

export const clusterOf = ({ api }) => api.get('RedisCluster', 'demo');

export function diskOf({ api, state }, name) {
  const { uid } = api.get(CLAIM, `redis-${name}`).metadata;
  if (!state.disks.has(uid)) state.disks.set(uid, { name });
  return state.disks.get(uid);
}

export function start(world, { metadata: { name }, spec }) {
  const files = world.api.get('ConfigMap', 'demo-redis-conf')?.data;
  const admin = world.api.get('Secret', 'demo-redis-internal')?.data?.admin;
  if (world.state.unscheduled.has(name)) return 'Unschedulable';
  if (files === undefined || admin === undefined) return 'ContainerCreating';
  const script = files['run.sh'];
  const rendered = {
    holds: script.includes("add 'min-replicas-to-write 999'"),
    refusesReplicas: script.includes('user $replica_user off'),
    hasOwnUser: files['shard.sh'].includes('replica_user=keelhook-replica-$'),
    renewsId: script.includes('is_forgotten "$old_id"'),
    isAlone: files.alone !== undefined,
  };
  // It starts once the pod has its address.
  world.state.starting.set(name, {
    login: atob(admin),
    canMigrate: spec.containers[0].image.includes('valkey'),
    rendered,
  });
  return undefined;
}

function startProcesses(world) {
  for (const [name, { rendered, ...settings }] of world.state.starting) {
    const ip = world.api.get('Pod', name).status.podIP;
    startNode(world, { name, ip, disk: diskOf(world, name), ...settings }, rendered);
  }
  world.state.starting.clear();
}

export function kill(world, { metadata: { name } }) {
  const { state } = world;
  const node = state.nodes.get(name);
  state.starting.delete(name);
  if (node === undefined) return;
  for (const linked of [node, ...node.replicas]) dropLink(world, linked);
  state.nodes.delete(name);
  state.isBusBusy = true;
}

export function shutDown(world, pod) {
  const node = world.state.nodes.get(pod.metadata.name);
  if (node !== undefined && !node.isFrozen && !runPreStop(world, node)) return 'not yet';
  return kill(world, pod);
}

export function isReady(world, { metadata: { name } }) {
  const node = world.state.nodes.get(name);
  return (
    node !== undefined &&
    !node.isFrozen &&
    !node.isHeld &&
    (isMaster(node) || node.source !== undefined) &&
    isClusterOk(world, node)
  );
}

/** A replica dials an IP, and copies whoever admits it there. */
function replicate(world, node) {
  const source = node.source ?? (isMaster(node) ? undefined : nodeAt(world, node.followsIp));
  if (source === undefined || source === node || !reaches(world, node, source)) return;
  if (node.source === undefined) {
    const isOwnShard = shardOf(source.name) === shardOf(node.name);
    if (!source.admitsReplicas || (node.hasOwnUser && !isOwnShard) || !(isMaster(source) || source.source)) return;
    if (!isOwnShard) world.fail("no replica copies another shard's data", `${node.name} copied ${source.name}`);
    for (const replica of [...node.replicas]) dropLink(world, replica);
    source.replicas.add(Object.assign(node, { source, previousId: undefined }));
  }
  copy(node, source);
  node.heardAt = world.now;
}

export function tick(world) {
  startProcesses(world);
  runBus(world);
  runElections(world);
  runMigrations(world);
  const running = nodesOf(world).filter(({ isFrozen }) => !isFrozen);
  for (const node of running) if (isMaster(node)) runAgent(world, node);
  for (const node of running) replicate(world, node);
  for (const node of running) if (!isMaster(node)) runAgent(world, node);
}

/** Every master that believes a slot to be its own is written to, as some client may believe so too. */
function write(world, index) {
  const { state } = world;
  const slot = USED_SLOTS[index];
  for (const owner of nodesOf(world).filter((node) => has(selfOf(node).slots, slot))) {
    const { direction, peerId } = owner.file.open.get(slot) ?? {};
    const node =
      direction === '>' ? nodesOf(world).find(({ file }) => file.id === peerId && file.open.has(slot)) : owner;
    if (!node || node.isFrozen || node.isHeld || node.pausedUntil > world.now || !isClusterOk(world, node)) continue;
    if (!state.isHarmed && state.acknowledged & state.masks[index] & ~(owner.data | node.data))
      judgeMissing(world, node, slot);
    const bit = 1n << BigInt(state.writes++);
    state.masks[index] |= bit;
    state.acknowledged |= bit;
    setData(world, node, node.data | bit);
    if (confirms(world, node)) state.confirmed |= bit;
  }
}

/** In the middle of a Job, the other end may have them. */
function judgeMissing(world, { name }, slot) {
  if (nodesOf(world).some(({ file }) => file.open.has(slot)) || clusterOf(world).status.move?.method === 'Job') return;
  world.fail('with no fault, no acknowledged write is lost', `${name} lacks some in slot ${slot}`);
}

function confirms(world, node) {
  const pods = world.api.list('Pod').filter(({ metadata }) => shardOf(metadata.name) === shardOf(node.name));
  const needed = Math.max(pods.length - 1, clusterOf(world)?.spec.redis.replicationFactor ?? Infinity);
  return [...node.replicas].filter(({ offset }) => offset === node.offset).length >= needed;
}

export function runUntil(world, time) {
  const { state } = world;
  state.tickedAt ??= world.now;
  for (let ticks = 0; state.tickedAt + TICK_MS <= time && !world.violation; ticks++) {
    state.tickedAt = ticks === MAX_TICKS ? time - (time % TICK_MS) : state.tickedAt + TICK_MS;
    world.now = Math.max(world.now, state.tickedAt);
    // Gossip mends an address only once its node is failing, and a ban ends by itself.
    if (ticks === MAX_TICKS || state.tickedAt % 8000 === 0) state.isBusBusy = true;
    tick(world);
    for (let turn = 0; turn < 3 && state.writes < MAX_WRITES; turn++) write(world, state.turns++ % USED_SLOTS.length);
  }
}
