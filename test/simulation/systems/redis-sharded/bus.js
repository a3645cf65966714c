// The cluster bus: pings, gossip, the rule that the higher epoch wins a slot, and Redis Cluster's own election.
import { common, countOf, union, without } from '#dist/operators/redis/sharding/slots.js';
import {
  assign,
  dropLink,
  follow,
  hostnameOf,
  isMaster,
  nodeAt,
  nodesOf,
  promote,
  reaches,
  selfOf,
  setData,
  TIMEOUT_MS,
  writesIn,
} from './node.js';

const MAX_PASSES = 6;

export const isFailing = (world, node, id) => world.now - node.lostAt.get(id) > TIMEOUT_MS;

const isSame = (a, b) =>
  a === b ||
  (a.length === b.length && a.every(([first, last], index) => first === b[index][0] && last === b[index][1]));

/** `node` hears that `id` has these slots at this epoch. Returns whether that changed anything. */
function hearClaim(world, node, id, slots, epoch) {
  const { table } = node.file;
  if (isSame(table.get(id).slots, slots)) return false;
  const firmer = [...table].filter(
    ([other, entry]) => entry.slots.length > 0 && (other === id || entry.epoch >= epoch),
  );
  const importing = [...node.file.open].filter(([, { direction }]) => direction === '<').map(([slot]) => [slot, slot]);
  const won = without(slots, union(importing, ...firmer.map(([, entry]) => entry.slots)));
  if (won.length === 0) return false;
  const master = isMaster(node) ? selfOf(node) : table.get(selfOf(node).masterId);
  const lost = common(master?.slots ?? [], won);
  assign(node, id, won);
  if (lost.length > 0 && master.slots.length === 0 && countOf(lost) === countOf(slots)) follow(world, node, id);
  else if (lost.length > 0 && isMaster(node)) setData(world, node, node.data & ~writesIn(world, lost));
  return true;
}

function hearRole(world, node, sender) {
  const { file } = node;
  const [known, { masterId, epoch, slots }] = [file.table.get(sender.file.id), selfOf(sender)];
  let isChanged = known.masterId !== masterId || !known.hostname || file.currentEpoch < sender.file.currentEpoch;
  Object.assign(known, { masterId, hostname: hostnameOf(sender.name), epoch: Math.max(known.epoch, epoch) });
  file.currentEpoch = Math.max(file.currentEpoch, sender.file.currentEpoch);
  if (masterId !== undefined) known.slots = [];
  if (masterId !== undefined) return isChanged;
  isChanged = hearClaim(world, node, sender.file.id, slots, epoch) || isChanged;
  isChanged = correct(world, node, sender) || isChanged;
  if (!isMaster(node) || !isMaster(sender) || epoch !== selfOf(node).epoch || sender.file.id <= file.id)
    return isChanged;
  selfOf(node).epoch = ++file.currentEpoch;
  return true;
}

/** An UPDATE message tells a sender who has taken its slots. */
function correct(world, node, sender) {
  const { slots, epoch } = selfOf(sender);
  if (isSame(node.file.table.get(sender.file.id).slots, slots)) return false;
  const [id, owner] =
    [...node.file.table].find(([, entry]) => entry.epoch > epoch && common(entry.slots, slots).length > 0) ?? [];
  const known = id === sender.file.id ? undefined : sender.file.table.get(id);
  if (known === undefined || known.epoch >= owner.epoch) return false;
  Object.assign(known, { epoch: owner.epoch, masterId: undefined });
  hearClaim(world, sender, id, owner.slots, owner.epoch);
  return true;
}

function hearGossip(world, node, sender) {
  let isChanged = false;
  for (const [id, { ip }] of sender.file.table) {
    const known = node.file.table.get(id);
    if (!ip || known?.ip === ip || id === node.file.id || node.bannedUntil.get(id) > world.now) continue;
    // As in Redis 7.0, a replica goes on dialling the old address of a master whose new one it only hears of.
    if (known === undefined) node.file.table.set(id, { ip, epoch: 0, slots: [] });
    else if (isFailing(world, node, id) && !sender.lostAt.has(id)) known.ip = ip;
    else continue;
    isChanged = true;
  }
  return isChanged;
}

/** A ping, or the end of a handshake, shows where the other node is. */
function noteAddress(world, node, other) {
  const known = node.file.table.get(other.file.id);
  if (known.ip === other.ip) return false;
  known.ip = other.ip;
  if (selfOf(node).masterId === other.file.id) {
    dropLink(world, node);
    node.followsIp = other.ip;
  }
  return true;
}

function ping(world, node, id, entry) {
  const other = entry.ip && nodeAt(world, entry.ip);
  const isHeard = other && reaches(world, node, other);
  if (!isHeard || other.file.id !== id) {
    if (!node.lostAt.has(id)) node.lostAt.set(id, world.now);
    if (isHeard) entry.ip = '';
    return Boolean(isHeard);
  }
  node.lostAt.delete(id);
  const isMoved = other.file.table.has(node.file.id) && noteAddress(world, other, node);
  return [isMoved, hearRole(world, node, other), hearGossip(world, node, other)].includes(true);
}

export function meet(world, node, ip) {
  const other = nodeAt(world, ip);
  if (other === undefined || other === node || !reaches(world, node, other)) return;
  for (const [a, b] of [
    [node, other],
    [other, node],
  ]) {
    if (!a.file.table.has(b.file.id)) a.file.table.set(b.file.id, { epoch: 0, slots: [] });
    noteAddress(world, a, b);
  }
  world.state.isBusBusy = true;
}

/** Runs until the tables stop changing, and only after something has happened. */
export function runBus(world) {
  const { state } = world;
  for (let pass = 0; state.isBusBusy && pass < MAX_PASSES; pass++) {
    state.isBusBusy = false;
    for (const node of nodesOf(world)) if (!node.isFrozen) pingAll(world, node);
  }
}

function pingAll(world, node) {
  for (const [id, entry] of node.file.table) {
    if (id !== node.file.id && ping(world, node, id, entry)) world.state.isBusBusy = true;
  }
}

const ownersIn = ({ file }) => [...file.table].filter(([, { slots }]) => slots.length > 0);

/** Whether it reaches most masters. Otherwise it answers clients with CLUSTERDOWN. */
export function isClusterOk(world, node) {
  const owners = ownersIn(node);
  return 2 * owners.filter(([id]) => !isFailing(world, node, id)).length > owners.length;
}

/** A master refuses its vote to a replica that would claim a slot which has since moved. */
export function winsElection(world, node, { isForced = false } = {}) {
  const { masterId } = selfOf(node);
  const { slots, epoch } = node.file.table.get(masterId);
  const owners = ownersIn(node);
  const voters = owners
    .map(([id, { ip }]) => nodesOf(world).find((other) => other.ip === ip && other.file.id === id))
    .filter((voter) => voter && reaches(world, node, voter) && isMaster(voter) && voter.file.table.has(node.file.id))
    .filter((voter) => isForced || isFailing(world, voter, masterId))
    .filter(
      (voter) =>
        !ownersIn(voter).some(
          ([id, owner]) => id !== masterId && owner.epoch > epoch && common(owner.slots, slots).length > 0,
        ),
    );
  return slots.length > 0 && 2 * voters.length > owners.length;
}

export function runElections(world) {
  const candidates = nodesOf(world).filter((node) => node.isSynced && !node.isFrozen && node.lostAt.size > 0);
  for (const node of candidates.sort((a, b) => b.offset - a.offset)) {
    if (isMaster(node) || !isFailing(world, node, selfOf(node).masterId) || !winsElection(world, node)) continue;
    promote(world, node, 'Redis Cluster');
    runBus(world);
  }
}
