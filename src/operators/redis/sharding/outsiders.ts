// Lets in a node that has owners of its own for the cluster's slots, with its data if that is its shard's newest.
import { type NodeEffect, onNodes } from './effects.ts';
import { claimedBy, isLone, type Node } from './nodes.ts';
import { BATCH } from './scripts/move.ts';
import type { Shard } from './shards.ts';
import { common, lowest, overlap, type Slots, slotsIn, union, without } from './slots.ts';
import type { Topology } from './topology.ts';

export function emptyOutsiders({ nodes }: Shard, { outsiders }: Topology): NodeEffect[] {
  return nodes
    .filter((node) => outsiders.has(node) && node.info.keys === 0)
    .map((node) => onNodes({ type: 'resetNode' }, [node]));
}

/** The source's slots, of which a Job may have left keys in this shard. */
function halfMovedTo(shard: Shard, { cluster }: Topology): Slots {
  const move = cluster.status?.move;
  const isBegun = move?.method === 'Job' && move.to === shard.index && move.attemptTime !== undefined;
  return isBegun ? lowest(without(slotsIn(move.slots), shard.slots), BATCH) : [];
}

/** Whether an outsider's own slots are those of this shard. If not, its data is from another layout. */
export function fitsIn(node: Node, shard: Shard, topology: Topology): boolean {
  const claimed = without(claimedBy(node), halfMovedTo(shard, topology));
  return topology.shards.every((other) => other === shard || !overlap(claimed, other.slots));
}

/** It has the shard's newest data, but no node file or one that names no node of ours. Both sides forget their owners. */
export function makeRoomFor(master: Node, shard: Shard, topology: Topology): NodeEffect[] {
  const { keys, role, table, id, slots } = master.info;
  if (keys === 0) return emptyOutsiders(shard, topology);
  if (!fitsIn(master, shard, topology)) return [];
  if (role === 'slave') return [onNodes({ type: 'lead', slots: [], epoch: 0 }, [master])];
  if (!isLone(master))
    return [onNodes({ type: 'forgetNodes', ids: [...table.keys()].filter((other) => other !== id) }, [master])];
  // It keeps their keys, and the next Job brings it the rest.
  const halfMoved = common(slots, halfMovedTo(shard, topology));
  if (halfMoved.length > 0) return [onNodes({ type: 'unassignSlots', slots: halfMoved }, [master])];
  const attached = shard.nodes.filter(
    (node) => node !== master && (node.info.role === 'slave' || node.info.slots.length > 0),
  );
  if (attached.length > 0) return attached.map((node) => onNodes({ type: 'resetNode' }, [node, master]));
  const ids = shard.claims.map((claim) => claim.id);
  return topology.nodes.flatMap((node) =>
    ids.some((owner) => node.info.table.has(owner))
      ? [onNodes({ type: 'forgetNodes', ids }, [node])]
      : forgetFormerOwners(node, slots),
  );
}

/** A table that missed a move gives its slots to the source until it hears from the target, which is now an outsider. */
function forgetFormerOwners(node: Node, slots: Slots): NodeEffect[] {
  const others = [...node.info.table.values()].filter(({ id }) => id !== node.info.id);
  const stale = common(slots, union(...others.map((entry) => entry.slots)));
  return stale.length > 0 ? [onNodes({ type: 'unassignSlots', slots: stale }, [node])] : [];
}
