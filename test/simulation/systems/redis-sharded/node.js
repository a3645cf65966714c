// One server in cluster mode: its node file, its data, and the changes of role that Redis makes to them.
import { union, without } from '#dist/operators/redis/sharding/slots.js';

export const TIMEOUT_MS = 15_000;
export const KEELHOOK = 'keelhook';

/** Clients write only to these. A set of writes is a BigInt, and `state.masks` has those of each. */
export const USED_SLOTS = [3, 1200, 2900, 4500, 5470, 6700, 8300, 10_000, 10_930, 12_200, 13_800, 16_000];

export const nodesOf = ({ state }) => [...state.nodes.values()];
export const shardOf = (name) => Number(name.split('-').at(-2));
export const hostnameOf = (name) => `${name}.demo-redis-peer.default.svc`;
export const newId = ({ state }) => String(++state.ids).padStart(12, '0').padEnd(40, 'a');
export const selfOf = ({ file }) => file.table.get(file.id);
export const isMaster = (node) => selfOf(node).masterId === undefined;
export const nodeAt = (world, ip) => nodesOf(world).find((node) => node.ip === ip);

export function reaches({ state: { cuts } }, a, b) {
  if (a.isFrozen || b.isFrozen) return false;
  return cuts.size === 0 || !(cuts.has(`${a.name} ${b.name}`) || cuts.has(`${b.name} ${a.name}`));
}

export function writesIn({ state }, slots) {
  return USED_SLOTS.reduce(
    (set, slot, index) =>
      slots.some(([first, last]) => first <= slot && slot <= last) ? set | state.masks[index] : set,
    0n,
  );
}

export function blankFile(world) {
  const id = newId(world);
  return { id, currentEpoch: 0, table: new Map([[id, { epoch: 0, slots: [] }]]), open: new Map() };
}

/** The log is written before each reply, so the volume has whatever the server has. */
export function setData(world, node, data) {
  node.data = node.disk.data = data;
  node.offset++;
  for (const replica of node.replicas) {
    if (reaches(world, node, replica)) copy(replica, node);
  }
}

export function copy(replica, { data, offset, replicationId }) {
  Object.assign(replica, { data, offset, replicationId });
  replica.disk.data = data;
}

export function dropLink(world, node) {
  if (node.source === undefined) return;
  node.source.replicas.delete(node);
  Object.assign(node, { source: undefined, heardAt: node.heardAt ?? world.now });
}

export function assign({ file }, id, slots) {
  for (const [other, entry] of file.table) {
    if (other === id) entry.slots = union(entry.slots, slots);
    else if (entry.slots.length > 0) entry.slots = without(entry.slots, slots);
  }
}

export function follow(world, node, id) {
  dropLink(world, node);
  Object.assign(selfOf(node), { masterId: id, slots: [] });
  Object.assign(node, { followsIp: node.file.table.get(id).ip, migration: undefined });
  node.file.open.clear();
  for (const replica of [...node.replicas]) dropLink(world, replica);
  world.state.isBusBusy = true;
}

/** Returns whether it changed. */
export function bumpEpoch(node) {
  const { file } = node;
  const highest = Math.max(file.currentEpoch, ...[...file.table.values()].map(({ epoch }) => epoch));
  if (selfOf(node).epoch > 0 && selfOf(node).epoch === highest) return false;
  selfOf(node).epoch = ++file.currentEpoch;
  return true;
}

/** On promotion, Valkey takes the unassigned slots in which it has keys, and deletes its keys in those of others. */
function settleKeysOutsideSlots(world, node) {
  const assigned = union(...[...node.file.table.values()].map(({ slots }) => slots));
  const withKeys = USED_SLOTS.map((slot) => [slot, slot]).filter((range) => node.data & writesIn(world, [range]));
  assign(node, node.file.id, without(withKeys, assigned));
  node.data = node.disk.data = node.data & writesIn(world, selfOf(node).slots);
}

export function promote(world, node, who) {
  const { file } = node;
  const slots = file.table.get(selfOf(node).masterId)?.slots ?? [];
  dropLink(world, node);
  bumpEpoch(node);
  selfOf(node).masterId = undefined;
  assign(node, file.id, slots);
  if (node.canMigrate) settleKeysOutsideSlots(world, node);
  Object.assign(node, { previousId: node.replicationId, replicationId: newId(world), followsIp: undefined });
  world.state.isBusBusy = true;
  world.note(`${who} promotes a replica`);
  world.log(`${node.name} is a master`);
}
