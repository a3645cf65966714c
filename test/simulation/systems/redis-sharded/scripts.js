// run.sh, the agent and the preStop hook of cluster mode. Change these whenever a script changes.
import { MASTERS_ASKED } from '#dist/operators/redis/sharding/scripts/forgotten.js';
import { slotsText, union } from '#dist/operators/redis/sharding/slots.js';
import { runBus, winsElection } from './bus.js';
import { blankFile, hostnameOf, isMaster, newId, nodeAt, promote, reaches, selfOf, USED_SLOTS } from './node.js';

const short = (id) => id.slice(0, 12);

function successorsOf(world, node) {
  const { id, table } = node.file;
  return [...table]
    .filter(([, { masterId }]) => masterId === id)
    .flatMap(([replicaId, { ip }]) => {
      const replica = nodeAt(world, ip);
      const isFit = replica?.file.id === replicaId && replica.isSynced && selfOf(replica).masterId === id;
      return isFit && reaches(world, node, replica) ? [replica] : [];
    });
}

function handOverAtStart(world, node) {
  const { ids = [], offset = 0 } = node.disk.note ?? {};
  const [successor] = successorsOf(world, node)
    .filter((replica) => short(replica.replicationId) !== ids[0] || replica.offset >= offset)
    .sort((a, b) => b.offset - a.offset);
  if (successor === undefined || !winsElection(world, successor, { isForced: true })) return;
  promote(world, successor, 'a starting master');
  successor.file.open = new Map(node.file.open);
}

function renewForgottenId(world, node) {
  const { file } = node;
  if (selfOf(node).slots.length > 0 || file.open.size > 0) return;
  const witness = [...file.table]
    .filter(([, { slots, hostname, ip }]) => slots.length > 0 && (hostname || ip))
    .slice(0, MASTERS_ASKED)
    .map(([id, { hostname, ip }]) => [id, hostname ? world.state.nodes.get(hostname.split('.')[0]) : nodeAt(world, ip)])
    .find(([id, peer]) => peer?.file.id === id && reaches(world, node, peer))?.[1];
  if (witness === undefined || witness.file.table.has(file.id)) return;
  const [before, after] = [file.id, newId(world)];
  const renamed = (id) => (id === before ? after : id);
  for (const entry of file.table.values()) entry.masterId = renamed(entry.masterId);
  Object.assign(file, { id: after, table: new Map([...file.table].map(([id, entry]) => [renamed(id), entry])) });
  world.note('a forgotten node takes a new id');
}

/** `rendered` is what the scripts that were rendered are found to do. */
export function startNode(world, { name, ip, disk, login, canMigrate }, rendered) {
  const hasLog = disk.data !== undefined;
  if (!hasLog) disk.note = undefined;
  const isNew = disk.file === undefined;
  disk.file ??= blankFile(world);
  const node = {
    ...{ name, ip, disk, login, canMigrate, file: disk.file, data: (disk.data ??= 0n), offset: 0, runId: newId(world) },
    ...{ replicationId: newId(world), replicas: new Set(), lostAt: new Map(), bannedUntil: new Map() },
    ...{
      isHeld: rendered.holds,
      admitsReplicas: !rendered.refusesReplicas,
      isSynced: false,
      ids: disk.note?.ids ?? [],
    },
    hasOwnUser: rendered.hasOwnUser,
  };
  const self = Object.assign(selfOf(node), { ip, hostname: hostnameOf(name) });
  // With no node file, it takes the slots in which it has keys.
  if (isNew)
    self.slots = union(
      USED_SLOTS.filter((_slot, index) => node.data & world.state.masks[index]).map((slot) => [slot, slot]),
    );
  node.followsIp = node.file.table.get(self.masterId)?.ip;
  if (isMaster(node)) handOverAtStart(world, node);
  if (rendered.renewsId) renewForgottenId(world, node);
  const hasReplicas = [...node.file.table.values()].some(({ masterId }) => masterId === node.file.id);
  node.isAlone = rendered.isAlone && hasLog && !isNew && self.slots.length > 0 && !hasReplicas;
  world.state.nodes.set(name, node);
  world.state.isBusBusy = true;
  return node;
}

function release(node) {
  Object.assign(node, { isHeld: false, admitsReplicas: true });
}

function notePosition(node) {
  const [id, previous] = [short(node.replicationId), node.previousId && short(node.previousId)];
  if (node.ids[0] !== id) node.ids = [id, ...(previous && previous !== node.ids[0] ? [previous] : []), ...node.ids];
  node.isLive = true;
  node.disk.note = { offset: node.offset, hasKeys: node.data !== 0n, ids: node.ids };
}

export function runAgent(world, node) {
  const { source } = node;
  node.hasReported = true;
  if (isMaster(node)) {
    node.isSynced = false;
    if (node.isAlone) release(node);
    if (node.isHeld) node.isLive = false;
    else notePosition(node);
    node.isAlone = false;
    return;
  }
  node.pausedUntil = undefined;
  if (source === undefined) return;
  notePosition(node);
  if (node.isSynced || node.isStopping || !reaches(world, node, source) || source.ids[0] !== node.ids[0]) return;
  release(Object.assign(node, { isSynced: true, ids: source.ids }));
  notePosition(node);
}

function handOver(world, node) {
  for (const replica of successorsOf(world, node)) {
    node.pausedUntil = Infinity;
    node.migration = undefined;
    const hasSameSlots = slotsText(replica.file.table.get(node.file.id).slots) === slotsText(selfOf(node).slots);
    if (replica.source !== node || replica.offset < node.offset || !hasSameSlots) continue;
    promote(world, replica, 'the preStop hook');
    replica.file.open = new Map(node.file.open);
    return runBus(world);
  }
}

/** Is called until it returns true, with a little time in between. */
export function runPreStop(world, node) {
  const isFirst = !node.isStopping;
  Object.assign(node, { isStopping: true, isSynced: false });
  if (selfOf(node).slots.length > 0 && !node.isHeld) handOver(world, node);
  if (isFirst || !isMaster(node) || node.isHeld) return !isFirst;
  for (const replica of successorsOf(world, node))
    replica.isSynced = replica.source === node && replica.offset >= node.offset;
  notePosition(node);
  return true;
}
