// Which node has which slots. The nodes' own tables decide that; the status only fills in where none of them can tell.
import type { RedisCluster } from '../defaults.ts';
import { peerServiceName } from '../names.ts';
import { type Place, placeIn } from './names.ts';
import { isOpenMaster, type Node } from './nodes.ts';
import type { Entry } from './observations.ts';
import {
  ALL_SLOTS,
  common,
  has,
  initialSlots,
  overlap,
  type Range,
  type Slots,
  slotsIn,
  union,
  without,
} from './slots.ts';

export interface Claim {
  readonly id: string;
  readonly epoch: number;
  /** Without those that a later epoch has taken. */
  readonly slots: Slots;
  /** The pod that has or had this id. `undefined` for a node that is not ours. */
  readonly place: Place | undefined;
  /** The node, if it answers. */
  readonly node: Node | undefined;
}

/** Of a pod of this cluster, by the hostname that it announces. */
export function placeOfHost(hostname: string, { metadata: { name, namespace } }: RedisCluster): Place | undefined {
  const suffix = `.${peerServiceName(name, 'redis')}.${namespace}.svc`;
  return hostname.endsWith(suffix) ? placeIn(hostname.slice(0, -suffix.length), name) : undefined;
}

const assignedIn = ({ info }: Node): Slots => union(...[...info.table.values()].map(({ slots }) => slots));

/** Nodes that know a common node belong together. */
function componentsOf(nodes: readonly Node[]): Node[][] {
  let components: { nodes: Node[]; ids: Set<string> }[] = [];
  for (const node of nodes) {
    const known = [...node.info.table.keys()];
    const [first = { nodes: [], ids: new Set<string>() }, ...rest] = components.filter(({ ids }) =>
      known.some((id) => ids.has(id)),
    );
    first.nodes.push(node, ...rest.flatMap((other) => other.nodes));
    for (const id of [...known, ...rest.flatMap(({ ids }) => [...ids])]) first.ids.add(id);
    components = [...components.filter((other) => other !== first && !rest.includes(other)), first];
  }
  return components.map((component) => component.nodes);
}

/**
 * Those that have never met the others, and have owners of their own for the same slots: from the volume of an earlier
 * cluster, or with keys and no node file. If they met, the higher epoch would win, and the other side delete its keys.
 */
export function outsidersAmong(nodes: readonly Node[]): Set<Node> {
  const components = componentsOf(nodes);
  if (components.length < 2) return new Set();
  const serving = (component: readonly Node[]): number =>
    component.filter((node) => isOpenMaster(node) && node.info.slots.length > 0).length;
  const outsiders: Node[] = [];
  let taken: Slots = [];
  for (const component of components.sort((a, b) => serving(b) - serving(a) || b.length - a.length)) {
    const assigned = union(...component.map(assignedIn));
    if (overlap(assigned, taken)) outsiders.push(...component);
    else taken = union(taken, assigned);
  }
  return new Set(outsiders);
}

/** By id, the nodes that some table lists and that do not answer, each as the best informed table has it. */
export function absentFrom(nodes: readonly Node[]): Map<string, Entry> {
  const answering = new Set(nodes.map(({ info }) => info.id));
  const absent = new Map<string, Entry>();
  const rank = ({ slots, epoch }: Entry): number => (slots.length > 0 ? epoch : -1);
  for (const { info } of nodes) {
    for (const entry of info.table.values()) {
      if (answering.has(entry.id)) continue;
      const other = absent.get(entry.id) ?? entry;
      const best = rank(entry) > rank(other) ? entry : other;
      absent.set(entry.id, {
        ...best,
        hostname: other.hostname || entry.hostname,
        isConnected: other.isConnected || entry.isConnected,
      });
    }
  }
  return absent;
}

/** A rolled-back table can give slots to a node that handed them over, and that most others have since forgotten. */
function handedOver({ status }: RedisCluster, nodes: readonly Node[], id: string, place: Place | undefined): Slots {
  const isForgotten = 2 * nodes.filter(({ info }) => info.table.has(id)).length < nodes.length;
  if (!isForgotten || place === undefined || status?.move?.to === place.shard) return [];
  return union(
    ...(status?.shards ?? []).filter(({ index }) => index !== place.shard).map(({ slots }) => slotsIn(slots)),
  );
}

/** The latest first. A node that answers speaks for itself. */
export function claimsOf(cluster: RedisCluster, nodes: readonly Node[], absent: ReadonlyMap<string, Entry>): Claim[] {
  const placeOf = ({ name }: Node): Place | undefined => placeIn(name, cluster.metadata.name);
  const own = nodes.map((node) => ({
    id: node.info.id,
    epoch: node.info.epoch,
    slots: node.info.slots,
    place: placeOf(node),
    node,
  }));
  const reported = [...absent.values()].map(({ id, epoch, slots, hostname }) => {
    // A node that was only heard of has no hostname yet.
    const replica = nodes.find(({ info }) => info.masterId === id);
    const shard =
      (replica && placeOf(replica)?.shard) ??
      cluster.status?.shards?.find((one) => overlap(slotsIn(one.slots), slots))?.index;
    const guess = shard === undefined ? undefined : { shard, ordinal: -1 };
    const place = hostname === '' ? guess : placeOfHost(hostname, cluster);
    return { id, epoch, slots: without(slots, handedOver(cluster, nodes, id, place)), place, node: undefined };
  });
  const isOpen = ({ node }: Claim): number => Number(node !== undefined && isOpenMaster(node));
  let taken: Slots = [];
  return [...own, ...reported]
    .filter(({ slots }) => slots.length > 0)
    .sort((a, b) => b.epoch - a.epoch || isOpen(b) - isOpen(a))
    .flatMap((claim) => {
      const slots = without(claim.slots, taken);
      taken = union(taken, slots);
      return slots.length > 0 ? [{ ...claim, slots }] : [];
    });
}

type Shares = readonly (readonly [shard: number, slots: Slots])[];

/** By shard, the slots that at least so many tables give to its nodes. */
function byVotes(cluster: RedisCluster, nodes: readonly Node[], slots: Slots, needed: number): Shares {
  const places = new Map(nodes.map(({ name, info }) => [info.id, placeIn(name, cluster.metadata.name)]));
  const votes = new Map<number, Slots[]>();
  for (const entry of nodes.flatMap(({ info }) => [...info.table.values()])) {
    const shard = (places.get(entry.id) ?? placeOfHost(entry.hostname, cluster))?.shard;
    const given = entry.slots.length > 0 ? common(entry.slots, slots) : [];
    if (shard !== undefined && given.length > 0) votes.set(shard, [...(votes.get(shard) ?? []), given]);
  }
  return [...votes].map(([shard, sets]) => {
    const starts = [...new Set(sets.flat().flatMap(([first, last]) => [first, last + 1]))].sort((a, b) => a - b);
    const pieces = starts.slice(0, -1).map((first, index): Range => [first, (starts[index + 1] ?? 0) - 1]);
    return [shard, union(pieces.filter(([first]) => sets.filter((set) => has(set, first)).length >= needed))];
  });
}

/** A restored master claims only the slots in which it has keys, so a gap between two of its slots is its own too. */
function enclosed(claims: readonly Claim[], slots: Slots): Shares {
  return claims.flatMap(({ place, slots: own }): Shares => {
    const [before, after] = [new Set(own.map(([, last]) => last + 1)), new Set(own.map(([first]) => first - 1))];
    return place ? [[place.shard, slots.filter(([first, last]) => before.has(first) && after.has(last))]] : [];
  });
}

/**
 * By shard, the slots that no node claims and that it should. One that has never had an owner is given out only among
 * `newShards`, which is 0 until all their pods answer.
 */
export function unclaimedByShard(
  cluster: RedisCluster,
  nodes: readonly Node[],
  claims: readonly Claim[],
  newShards: number,
): Map<number, Slots> {
  const { shards = [], move } = cluster.status ?? {};
  let left = without(ALL_SLOTS, union(...claims.map(({ slots }) => slots)));
  const sources: (() => Shares)[] = [
    () => byVotes(cluster, nodes, left, Math.floor(nodes.length / 2) + 1),
    // A source lets go of a slot only once its keys are on the target.
    () =>
      move &&
      nodes.some(({ name, info }) => placeIn(name, cluster.metadata.name)?.shard === move.from && info.slots.length > 0)
        ? [[move.to, slotsIn(move.slots)]]
        : [],
    () => shards.map(({ index, slots }) => [index, slotsIn(slots)]),
    () => byVotes(cluster, nodes, left, 1),
    () => (newShards > 0 ? enclosed(claims, left) : []),
    () => Array.from({ length: newShards }, (_, shard) => [shard, initialSlots(shard, newShards)]),
  ];
  const given = new Map<number, Slots>();
  for (const source of sources) {
    for (const [shard, slots] of left.length > 0 ? source() : []) {
      given.set(shard, union(given.get(shard) ?? [], common(slots, left)));
      left = without(left, slots);
    }
  }
  return given;
}
