// The steps towards the wanted pods: the size of each shard, and one pod to replace or one master to move.
import { containerStatus } from '../../../kit/index.ts';
import { answers } from '../members.ts';
import { serversKnown } from './election.ts';
import { isGoing, isReplicating, type Node, type Server } from './nodes.ts';
import type { Shard } from './shards.ts';
import { countOf, SLOT_COUNT } from './slots.ts';
import type { Topology } from './topology.ts';

export interface Rollout {
  readonly topology: Topology;
  /** Of the shards that have one that serves. */
  readonly masters: ReadonlyMap<Shard, Node>;
  /** `undefined` until every StatefulSet has observed its latest template. */
  readonly outdated: readonly Server[] | undefined;
  readonly hung: readonly Server[];
  readonly isHealthy: boolean;
  readonly isMoving: boolean;
  /** The port that replicas should use, once that is certain. */
  readonly linkPort: number | undefined;
}

export interface Step {
  readonly replace?: Server;
  readonly switchover?: { readonly from: Node; readonly to: Node };
  /** A master that is not stopped as the spec asks, because it cannot save. */
  readonly unsaved?: Node;
}

const cannotSave = ({ info }: Node): boolean => info.isSaveFailing || info.isVolumeFull;

/** The master itself, or a replica of it. A broken sidecar in an outdated pod must not hold up its own correction. */
export function isSettled(server: Server, master: Node, outdated: readonly Server[] = []): boolean {
  const isReady = outdated.includes(server) ? server.isUp : server.isReady;
  return answers(server) && !isGoing(server) && isReady && (server === master || isReplicating(server, master));
}

/**
 * The spec has no place for it, it has handed over all that it had, and no node sends clients to it. Its nodes are not
 * reset: they would then answer a client that still has the old list of slots with CLUSTERDOWN, and not with MOVED.
 */
export function isDrained(shard: Shard, { topology: { shape, shards, nodes }, isMoving }: Rollout): boolean {
  if (shard.isWanted || shape.shards === 0 || shard.slots.length > 0 || isMoving) return false;
  const assigned = shards.reduce((sum, { slots }) => sum + countOf(slots), 0);
  const isNamed = ({ info: { id } }: Node): boolean => nodes.some(({ info }) => info.table.get(id)?.slots.length);
  const isEmpty = ({ info }: Node): boolean => info.role === 'slave' || info.keys === 0;
  return [0, SLOT_COUNT].includes(assigned) && shard.nodes.every((node) => isEmpty(node) && !isNamed(node));
}

/** How many pods its StatefulSet should ask for. */
export function sizeOf(shard: Shard, rollout: Rollout): number {
  const { topology, masters } = rollout;
  const { shards, servers } = topology.shape;
  if (shards === 0) return [...masters.values()].some(cannotSave) ? shard.size : 0;
  const master = masters.get(shard);
  // Any of those volumes may hold the newest data, so their pods return even if they are beyond the wanted count.
  const needed = master === undefined && shard.mayHaveKeys ? serversKnown(shard, topology) : 0;
  const size = Math.max(shard.size, needed, shard.isWanted ? servers : 1);
  return size > servers && size === shard.size && mayShrink(shard, rollout) ? servers : size;
}

function mayShrink(shard: Shard, { topology: { shape }, masters, isMoving }: Rollout): boolean {
  const master = masters.get(shard);
  const [staying, dropped] = [shard.members.slice(0, shape.servers), shard.members.slice(shape.servers)];
  if (master === undefined) return !shard.mayHaveKeys && !dropped.some(answers);
  if (isMoving || shard.slots.length === 0) return !isMoving;
  if (!staying.includes(master)) return false;
  return (
    staying.every((server) => isSettled(server, master)) || !dropped.some((server) => isReplicating(server, master))
  );
}

export function nextStep(rollout: Rollout): Step {
  const { topology, masters, outdated, isHealthy, isMoving } = rollout;
  if (topology.shape.shards === 0) return { unsaved: [...masters.values()].find(cannotSave) };
  if (outdated === undefined) return {};
  for (const shard of topology.shards) {
    const replace = shard.members.findLast(
      (server) => outdated.includes(server) && isSpare(server, shard, masters.get(shard)),
    );
    if (replace !== undefined) return { replace };
  }
  const broken = onOldPort(rollout) ?? withTwoRoles(rollout) ?? rollout.hung[0];
  if (broken !== undefined) return { replace: broken };
  if (!isHealthy || isMoving) return {};
  const steps = [...masters].map(([shard, master]) => stepIn(shard, master, outdated, topology.shape.servers));
  return steps.find((step) => step !== undefined) ?? {};
}

/** After TLS is turned on or off, a replica keeps its master's old port, and Valkey has no command that changes it. */
function onOldPort({ masters, linkPort, isHealthy, isMoving }: Rollout): Node | undefined {
  const replicas = [...masters].flatMap(([{ nodes }, master]) =>
    nodes.filter(({ info }) => info.masterId === master.info.id),
  );
  return replicas
    .filter((node) => !isGoing(node) && node.info.followsPort !== (linkPort ?? node.info.followsPort))
    .find(({ info }) => !info.isLinkUp || (isHealthy && !isMoving));
}

/** One that cannot save may have the only copy, unless its shard has a master. */
function withTwoRoles({ topology, masters }: Rollout): Node | undefined {
  const restartable = topology.shards.flatMap((shard) =>
    shard.nodes.filter((node) => masters.has(shard) || !cannotSave(node)),
  );
  return restartable.find((node) => node.info.hasTwoRoles && !isGoing(node));
}

/** It could not take over and holds nothing that is not on its volume, so a rollout need not wait for it. */
function isSpare(server: Server, { mayHaveKeys }: Shard, master: Node | undefined): boolean {
  if (server === master || server.isLeaving) return false;
  if (answers(server)) return master !== undefined && !server.info.isSynced && server.info.slots.length === 0;
  if (server.isUp) return false;
  // With no master, one that runs and does not answer may hold the only copy.
  return master !== undefined || !mayHaveKeys || containerStatus(server.pod, 'redis')?.state?.running === undefined;
}

/** Replicas first, highest ordinal first. The master is replaced only once it has become a replica. */
function stepIn({ nodes, slots }: Shard, master: Node, outdated: readonly Server[], wanted: number): Step | undefined {
  const replica = nodes.findLast((node) => node !== master && outdated.includes(node));
  if (replica !== undefined) return { replace: replica };
  if (!outdated.includes(master) && master.ordinal < wanted) return undefined;
  // A replica takes over only by taking slots.
  if (slots.length === 0) return outdated.includes(master) ? { replace: master } : undefined;
  const to = nodes.find((node) => node !== master);
  if (to !== undefined) return { switchover: { from: master, to } };
  return cannotSave(master) ? { unsaved: master } : { replace: master };
}
