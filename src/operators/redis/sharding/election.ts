// Who is to be a shard's master. Redis Cluster elects by itself whenever it can; this decides where it cannot.
import { answers, namesOf } from '../members.ts';
import { hasClaimedItsKeys, isGoing, isOpenMaster, type Node, type Server } from './nodes.ts';
import { fitsIn } from './outsiders.ts';
import { hasData, isAhead, isSameData } from './position.ts';
import type { Shard } from './shards.ts';
import { isReplaced, type Topology } from './topology.ts';

export type Ruling =
  | { readonly outcome: 'serving' | 'elect'; readonly master: Node; readonly isForced?: boolean }
  | {
      readonly outcome: 'wait';
      readonly reason: 'WaitingForMembers' | 'FailingOver' | 'AmbiguousHistory';
      readonly why: string;
    };

/** How long after the node timeout Redis Cluster's own election is waited for. */
export const ELECTION_SECONDS = 5;

/** `forced` is the pod that the user has chosen, if any. */
export function rule(shard: Shard, topology: Topology, forced: string | undefined): Ruling {
  const serving = servingIn(shard, topology);
  if (serving !== undefined) return { outcome: 'serving', master: serving };
  const chosen = shard.nodes.find((node) => node.name === forced && !isGoing(node));
  if (chosen !== undefined) return { outcome: 'elect', master: chosen, isForced: true };
  return obstacleIn(shard, topology) ?? newest(shard, topology);
}

function servingIn({ nodes, claims: [owner], slots }: Shard, { outsiders }: Topology): Node | undefined {
  if (owner !== undefined) return owner.node && isOpenMaster(owner.node) ? owner.node : undefined;
  // With slots to claim, the data decides.
  const open = slots.length > 0 ? [] : nodes.filter((node) => isOpenMaster(node) && !outsiders.has(node));
  return open.find(({ info }) => info.openSlots.length > 0) ?? open.find(({ info }) => info.keys > 0) ?? open[0];
}

/** How many pods it takes to read every volume that a node of this shard is known to have. */
export function serversKnown({ index }: Shard, { absent }: Topology): number {
  return Math.max(-1, ...absent.flatMap(({ place }) => (place?.shard === index ? place.ordinal : []))) + 1;
}

function obstacleIn(shard: Shard, topology: Topology): Ruling | undefined {
  const [owner] = shard.claims;
  const synced = shard.nodes.filter((node) => node.info.isSynced && !isGoing(node) && !topology.outsiders.has(node));
  const wait = (why: string): Ruling => ({ outcome: 'wait', reason: 'WaitingForMembers', why });
  const confused = shard.nodes.find(({ info }) => info.hasTwoRoles);
  if (confused !== undefined) return wait(`${confused.name} must restart, as it is both a master and a replica`);
  if (owner?.place !== undefined && owner.node === undefined && !isReplaced(owner.place, shard)) {
    if (synced.some((node) => hasGivenUpOn(node, owner.id))) return undefined;
    if (synced.length > 0)
      return { outcome: 'wait', reason: 'FailingOver', why: `The master of ${shard.name} does not answer` };
    return wait(`The master of ${shard.name} does not answer, and no replica has caught up with it`);
  }
  // It has every write that all replicas confirmed. But a master with no slots would not hear that it was replaced.
  if (synced.length > 0 && owner !== undefined) return undefined;
  // A pod that is asked for again may bring the last copy, on the volume that it left behind.
  const wanted = shard.isWanted ? topology.shape.servers : 0;
  if (shard.size < Math.max(1, shard.mayHaveKeys ? Math.max(wanted, serversKnown(shard, topology)) : 0))
    return wait(`Waiting for the pods of ${shard.name}`);
  const awaited = shard.members.filter((member) =>
    answers(member) ? isGoing(member) : mayHaveData(member, shard, topology),
  );
  return awaited.length > 0 ? wait(`Waiting for ${namesOf(awaited)}`) : undefined;
}

function hasGivenUpOn({ info }: Node, master: string): boolean {
  return info.table.get(master)?.isFailing === true && info.silentSeconds >= info.nodeTimeoutSeconds + ELECTION_SECONDS;
}

/** A pod that has never started must not keep a master from coming back. */
function mayHaveData(
  { name, ordinal }: Server,
  { index, claims: [owner] }: Shard,
  { cluster, absent }: Topology,
): boolean {
  if (owner?.node?.info.position === undefined || cluster.status?.redis?.members?.[name]?.id !== undefined) return true;
  return absent.some(({ place, hostname }) => hostname === '' || (place?.shard === index && place.ordinal === ordinal));
}

function isMasterWithoutNodeFile(node: Node, shard: Shard, topology: Topology): boolean {
  const recorded = topology.cluster.status?.shards?.find(({ index }) => index === shard.index);
  return node.name === recorded?.master && hasClaimedItsKeys(node) && fitsIn(node, shard, topology);
}

function newest(shard: Shard, topology: Topology): Ruling {
  const {
    name,
    nodes,
    claims: [owner],
  } = shard;
  const { outsiders } = topology;
  const staying = nodes.filter((node) => !isGoing(node));
  const leading = staying.filter((node) => !staying.some((other) => isAhead(other.info, node.info)));
  // Memory is surer than a log, and the owner is the cluster's own latest choice.
  const preferred =
    leading.find((node) => node.info.isSynced && !outsiders.has(node)) ?? leading.find((node) => node === owner?.node);
  const first =
    leading.find((node) => !outsiders.has(node) && isOpenMaster(node)) ??
    // A position is noted once a second, so it may have writes that a replica which had left does not.
    leading.find((node) => isMasterWithoutNodeFile(node, shard, topology)) ??
    leading.find((node) => !outsiders.has(node)) ??
    leading[0];
  const master = preferred ?? (first && leading.every(({ info }) => isSameData(info, first.info)) ? first : undefined);
  if (master !== undefined) return { outcome: 'elect', master };
  const holders = namesOf(staying.filter(({ info }) => hasData(info)));
  return {
    outcome: 'wait',
    reason: 'AmbiguousHistory',
    why: `In ${name}, nothing shows whose data is newer: ${holders}`,
  };
}
