// Across shards: which nodes should know each other, and which should be forgotten.
import { answers } from '../members.ts';
import { type NodeEffect, onNodes } from './effects.ts';
import { isGoing, type Node } from './nodes.ts';
import type { Entry } from './observations.ts';
import type { Shard } from './shards.ts';
import { slotsText } from './slots.ts';
import { isReplaced, type Topology } from './topology.ts';

/** In one sync. Gossip does the rest, or the next sync does. */
const MAX_MEETINGS = 48;

export function knows({ info }: Node, other: Node): boolean {
  const entry = info.table.get(other.info.id);
  return entry?.ip === other.pod.status?.podIP && entry?.busPort === other.info.busPort;
}

/** Whether it sends clients to this master for exactly the slots that the master has. */
export function agreesOn(node: Node, master: Node): boolean {
  const entry = node.info.table.get(master.info.id);
  return (
    knows(node, master) &&
    entry?.isMaster === true &&
    entry.hostname !== '' &&
    slotsText(entry.slots) === slotsText(master.info.slots)
  );
}

/** `shards` are those that stay, each with its master first. Those meetings come first that gossip cannot replace. */
export function meetings(shards: readonly (readonly Node[])[]): NodeEffect[] {
  const all = shards.flat().filter((node) => !isGoing(node));
  const [anchor] = all;
  const essential = shards.flatMap(([master, ...replicas]) =>
    master && anchor ? [[master, anchor] as const, ...replicas.map((replica) => [replica, master] as const)] : [],
  );
  const effects: NodeEffect[] = [];
  const met = new Set<string>();
  const meet = (a: Node, b: Node): void => {
    if (a === b || effects.length >= MAX_MEETINGS || knows(a, b) || isGoing(a) || isGoing(b)) return;
    const pair = [a.name, b.name].sort().join();
    if (!met.has(pair)) effects.push(onNodes({ type: 'meet' }, [a, b]));
    met.add(pair);
  };
  for (const [a, b] of essential) meet(a, b);
  for (const a of all) for (const b of all) meet(a, b);
  return effects;
}

/** Nodes of another cluster that ours are talking to, or that have slots. */
export function strangersIn({ absent, claims }: Topology): Entry[] {
  const owners = new Set(claims.filter(({ place }) => place === undefined).map(({ id }) => id));
  return absent.filter(
    ({ id, place, hostname, isConnected, isFailing }) =>
      owners.has(id) || (place === undefined && hostname !== '' && isConnected && !isFailing),
  );
}

/** Only those with no slots, whose pod has another id or is no longer asked for. `isServed` says if a shard has a master. */
export function forgettings(topology: Topology, isServed: (shard: Shard) => boolean): NodeEffect[] {
  const { absent, claims, shards, nodes } = topology;
  const isComplete = shards.every(({ members, size }) => size > 0 && members.every(answers));
  const gone = absent.filter(({ id, place, isConnected, isFailing }) => {
    if (claims.some((claim) => claim.id === id)) return false;
    // A link to a dead IP counts as connected while it is being dialled.
    if (place === undefined) return isComplete && (!isConnected || isFailing);
    const shard = shards.find(({ index }) => index === place.shard);
    if (shard === undefined || isReplaced(place, shard)) return true;
    return isServed(shard) && !shard.members.some(({ ordinal }) => ordinal === place.ordinal);
  });
  return nodes.flatMap((node) => {
    // A replica cannot forget its master.
    const ids = gone.map(({ id }) => id).filter((id) => node.info.table.has(id) && id !== node.info.masterId);
    return ids.length > 0 && !isGoing(node) ? [onNodes({ type: 'forgetNodes', ids }, [node])] : [];
  });
}
