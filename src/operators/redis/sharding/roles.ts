// Within one shard: makes the elected node the master, and the others its replicas.
import { emitEvent, type EventEffect } from '../../../kit/index.ts';
import { FORCE_MASTER_ANNOTATION } from '../names.ts';
import { type NodeEffect, onNodes } from './effects.ts';
import { ELECTION_SECONDS, type Ruling } from './election.ts';
import { knows } from './membership.ts';
import { claimedBy, isGoing, isLone, type Node } from './nodes.ts';
import { emptyOutsiders, makeRoomFor } from './outsiders.ts';
import type { Claim } from './ownership.ts';
import { hasData } from './position.ts';
import type { Shard } from './shards.ts';
import { overlap, type Slots, union, without } from './slots.ts';
import { isReplaced, type Topology } from './topology.ts';

export function roleEffects(shard: Shard, ruling: Ruling, topology: Topology): NodeEffect[] {
  if (ruling.outcome === 'wait') return emptyOutsiders(shard, topology);
  const { master } = ruling;
  if (topology.outsiders.has(master)) return makeRoomFor(master, shard, topology);
  if (isInOtherShard(master, shard, topology)) return returnTo(shard, master);
  const leading = lead(master, shard, topology, ruling);
  if (ruling.outcome === 'elect' || isGoing(master)) return leading;
  const others = shard.nodes.filter((node) => node !== master && !isGoing(node) && !node.info.hasTwoRoles);
  return [...leading, ...others.flatMap((node) => follow(node, master, shard, topology))];
}

/** A node that loses its last slots can follow the master that has them. To take over from there would take them back. */
function isInOtherShard({ info }: Node, shard: Shard, { claims }: Topology): boolean {
  return claims.some(({ id, place }) => id === info.masterId && place !== undefined && place.shard !== shard.index);
}

/** A held master admits no replica, so the node keeps its data. */
function returnTo(shard: Shard, node: Node): NodeEffect[] {
  const held = shard.nodes.find(
    (other) => other.info.role === 'master' && other.info.isHeld && node.info.table.get(other.info.id)?.isMaster,
  );
  return held && knows(node, held) ? [onNodes({ type: 'replicate' }, [node, held])] : [];
}

/** Whether a second claim in a shard has keys behind it, which are then moved to the master like any others. */
export function isBacked({ node, place }: Claim, shard: Shard): boolean {
  return node === undefined ? place === undefined || !isReplaced(place, shard) : hasData(node.info);
}

function lead(
  master: Node,
  shard: Shard,
  topology: Topology,
  ruling: Exclude<Ruling, { outcome: 'wait' }>,
): NodeEffect[] {
  const [owner, ...earlier] = shard.claims;
  const kept = earlier.filter((claim) => claim.node !== master && isBacked(claim, shard));
  const wanted = without(shard.slots, union(...kept.map(({ slots }) => slots)));
  const slots = owner?.node === master ? without(wanted, owner.slots) : wanted;
  if (ruling.outcome === 'serving' && slots.length === 0) return [];
  if (slots.length > 0 && !isInformed(master, wanted, topology)) return [];
  // A slot can seem to have no owner only because its source and its target were asked at different moments.
  // The target may have had no slot until then, so every master is read again.
  const witnesses =
    slots.length > 0 && !isLone(master) ? topology.nodes.filter(({ info }) => info.role === 'master') : [];
  // Tables remember a higher epoch than a master has whose volume was rolled back.
  const epochs = [
    ...topology.claims.map((claim) => claim.epoch),
    ...topology.nodes.map(({ info }) => info.currentEpoch),
  ];
  const epoch = Math.max(0, ...epochs) + 1 + shard.index;
  const announce =
    ruling.outcome === 'elect' ? { done: electionEvent(master, shard, topology, ruling.isForced === true) } : undefined;
  return [onNodes({ type: 'lead', slots, epoch }, [master, ...shard.nodes, ...witnesses], announce)];
}

/** A new epoch wins everywhere, so it must be above all others, and must not come with a stale list of slots. */
function isInformed(master: Node, own: Slots, { claims }: Topology): boolean {
  const { epoch, currentEpoch } = master.info;
  if (overlap(without(claimedBy(master), own), union(...claims.map((claim) => claim.slots)))) return false;
  const rivals = claims.filter((claim) => claim.node !== master && overlap(claim.slots, own));
  return (isLone(master) && epoch === 0) || rivals.every((claim) => claim.epoch <= currentEpoch);
}

function electionEvent({ name, info }: Node, shard: Shard, { cluster }: Topology, isForced: boolean): EventEffect {
  const recorded = cluster.status?.shards?.find(({ index }) => index === shard.index);
  if (isForced)
    return emitEvent(
      'Warning',
      'MasterForced',
      `${name} is a master by ${FORCE_MASTER_ANNOTATION}, and the others of its shard will copy it`,
    );
  if (!hasData(info) && recorded?.master !== undefined && recorded.slotCount > 0)
    return emitEvent(
      'Warning',
      'ShardEmptied',
      `No volume of ${shard.name} has its data, so ${name} serves its slots empty`,
    );
  return emitEvent('Normal', 'MasterElected', `${name} is the master of ${shard.name}`);
}

function follow(node: Node, master: Node, shard: Shard, topology: Topology): NodeEffect[] {
  const { info } = node;
  if (topology.outsiders.has(node)) return [onNodes({ type: 'resetNode' }, [node, master])];
  if (info.slots.length > 0) {
    // Unless it still has some, the cluster bus is about to tell it that they are gone.
    const claim = shard.claims.find((one) => one.node === node);
    const isToBeEmptied = claim !== undefined && isBacked(claim, shard) && info.isHeld;
    return isToBeEmptied ? [onNodes({ type: 'lead', slots: [], epoch: 0 }, [node, master])] : [];
  }
  const known = info.table.get(master.info.id);
  const ip = master.pod.status?.podIP;
  if (known?.isMaster !== true || known.ip !== ip) return [];
  // Redis 7 keeps the old address of a master whose new one it has only heard of.
  if (info.masterId !== master.info.id || info.followsIp !== ip)
    return [onNodes({ type: 'replicate' }, [node, master])];
  // The master has gone on without it for longer than an election takes.
  const isBehind =
    info.isSynced && master.info.isClusterOk && info.silentSeconds > info.nodeTimeoutSeconds + ELECTION_SECONDS;
  return isBehind ? [onNodes({ type: 'bar' }, [node, master])] : [];
}
