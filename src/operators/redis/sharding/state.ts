import { hasPendingChange } from '../../../kit/index.ts';
import type { Blueprint } from '../children/pod.ts';
import { outdatedMembers } from '../members.ts';
import type { Input } from '../observations.ts';
import type { ForcedMaster } from '../schema.ts';
import { type Access, accessOf } from '../shared/access.ts';
import type { Fleet } from '../shared/fleet.ts';
import type { SwitchoverStatus } from '../shared/operations-schema.ts';
import { shardSet } from './children.ts';
import { moveOverrides } from './durability.ts';
import { rule, type Ruling } from './election.ts';
import { hungServers } from './hung.ts';
import { knows, strangersIn } from './membership.ts';
import { type Moving, movingOf } from './moves.ts';
import type { Node, Server } from './nodes.ts';
import type { Entry } from './observations.ts';
import { forcedStatus, pendingForce, withRequestedSwitchover } from './requests.ts';
import { isDrained, isSettled, nextStep, type Rollout, sizeOf, type Step } from './rollout.ts';
import type { Shard } from './shards.ts';
import { countOf, SLOT_COUNT } from './slots.ts';
import { type Topology, topologyOf } from './topology.ts';

/** All that one sync knows and has decided, from which children, effects and status each follow. */
export interface State extends Rollout {
  readonly input: Input;
  readonly fleet: Fleet;
  readonly access: Access;
  readonly rulings: ReadonlyMap<Shard, Ruling>;
  /** The shards that stay for now. Any other is removed, and then forgotten. */
  readonly active: readonly Shard[];
  /** Their servers that are not ready, not replicating, or not known to all. */
  readonly unsettled: readonly Server[];
  readonly sizes: ReadonlyMap<Shard, number>;
  readonly strangers: readonly Entry[];
  readonly moving: Moving;
  readonly step: Step;
  readonly switchover: SwitchoverStatus | undefined;
  readonly forcedMaster: ForcedMaster | undefined;
}

export function stateOf(input: Input): State {
  const topology = topologyOf(input);
  const { shards } = topology;
  const fleet = {
    servers: shards.flatMap(({ members }) => members),
    serverSets: shards.flatMap(({ set }) => set ?? []),
    sentinels: [],
    sentinelSets: [],
  };
  const access = accessOf(input, fleet, moveOverrides(topology));
  const rulings = new Map(shards.map((shard) => [shard, rule(shard, topology, pendingForce(topology))]));
  const masters = new Map(
    [...rulings].flatMap(([shard, ruling]) => (ruling.outcome === 'serving' ? [[shard, ruling.master] as const] : [])),
  );
  const inUse = shards.filter(({ isWanted, mayHaveKeys }) => isWanted || mayHaveKeys);
  const outdated = outdatedIn(inUse, access.blueprint);
  const unsettled = unsettledIn(inUse, masters, outdated);
  const strangers = strangersIn(topology);
  const isHealthy = unsettled.length === 0 && isWhole(inUse, masters, topology);
  const mayBegin = outdated?.length === 0 && !access.tls.isChanging && strangers.length === 0;
  const moving = movingOf({ input, topology, masters, isHealthy, mayBegin });
  const rollout = {
    topology,
    masters,
    outdated,
    hung: hungServers(input, masters),
    isHealthy,
    isMoving: isBusy(moving, topology),
    linkPort: access.tls.linkPort,
  };
  return {
    ...{ ...rollout, input, fleet, access, rulings, unsettled, strangers, moving },
    active: shards.filter((shard) => !isDrained(shard, rollout)),
    sizes: new Map(shards.map((shard) => [shard, sizeOf(shard, rollout)])),
    ...withRequestedSwitchover(
      rollout,
      nextStep(moving.hasFailed ? { ...rollout, isMoving: false } : rollout),
      input.now,
    ),
    forcedMaster: forcedStatus(topology, rulings),
  };
}

/** Someone else's move counts too. */
function isBusy({ status, job }: Moving, { nodes }: Topology): boolean {
  return (
    status !== undefined ||
    job !== undefined ||
    nodes.some(({ info }) => info.migration.isActive || info.openSlots.length > 0)
  );
}

function outdatedIn(shards: readonly Shard[], blueprint: Blueprint): Server[] | undefined {
  const lists = shards.map((shard) => {
    const { set, index, size } = shard;
    return set === undefined || hasPendingChange(shardSet(blueprint, index, size, set), set)
      ? undefined
      : outdatedMembers(shard);
  });
  return lists.includes(undefined) ? undefined : lists.flatMap((list) => list ?? []);
}

function unsettledIn(
  shards: readonly Shard[],
  masters: ReadonlyMap<Shard, Node>,
  outdated: readonly Server[] = [],
): Server[] {
  const nodes = shards.flatMap((shard) => shard.nodes);
  const isKnown = (node: Node): boolean => nodes.every((other) => other === node || knows(other, node));
  return shards.flatMap((shard) => {
    const master = masters.get(shard);
    const fit: Server[] = master
      ? shard.nodes.filter((node) => isSettled(node, master, outdated) && isKnown(node))
      : [];
    return shard.members.filter((server) => !fit.includes(server));
  });
}

/** Every slot is with the master of its shard, and every shard has the servers that the spec asks for. */
function isWhole(shards: readonly Shard[], masters: ReadonlyMap<Shard, Node>, { shape }: Topology): boolean {
  const served = shards.reduce((sum, { claims: [owner] }) => sum + countOf(owner?.slots ?? []), 0);
  return (
    served === SLOT_COUNT &&
    shards.every((shard) => masters.has(shard) && (!shard.isWanted || shard.size >= shape.servers))
  );
}
