// What the user asks for by annotation. Each acts once.
import { FORCE_MASTER_ANNOTATION } from '../names.ts';
import type { ForcedMaster } from '../schema.ts';
import { type Candidate, type SwitchoverRequest, switchoverRequestOf } from '../shared/switchover-request.ts';
import type { Ruling } from './election.ts';
import { placeIn } from './names.ts';
import type { Rollout, Step } from './rollout.ts';
import type { Shard } from './shards.ts';
import type { Topology } from './topology.ts';

/** As long as a pod's name can be. */
const MAX_FORCED_NAME = 63;

const forcedName = ({ cluster }: Topology): string | undefined =>
  cluster.metadata.annotations?.[FORCE_MASTER_ANNOTATION]?.trim().slice(0, MAX_FORCED_NAME) || undefined;

/** The pod in force-master, until the status says what became of it. */
export function pendingForce(topology: Topology): string | undefined {
  const pod = forcedName(topology);
  return topology.cluster.status?.redis?.forcedMaster?.pod === pod ? undefined : pod;
}

/** It counts as applied once the pod serves, so that a failed attempt is made again. */
export function forcedStatus(topology: Topology, rulings: ReadonlyMap<Shard, Ruling>): ForcedMaster | undefined {
  const pod = pendingForce(topology);
  if (pod === undefined)
    return forcedName(topology) === undefined ? undefined : topology.cluster.status?.redis?.forcedMaster;
  const place = placeIn(pod, topology.cluster.metadata.name);
  const shard = topology.shards.find(({ index }) => index === place?.shard);
  const ruling = shard && rulings.get(shard);
  if (ruling !== undefined && ruling.outcome !== 'serving') return undefined;
  return { pod, outcome: ruling?.master.name === pod ? 'Applied' : 'Ignored' };
}

/** A switchover that was asked for waits until the rollout has no step of its own. */
export function withRequestedSwitchover(
  rollout: Rollout,
  step: Step,
  now: Date,
): { step: Step; switchover: SwitchoverRequest['status'] } {
  const { topology, masters, outdated, isHealthy, isMoving } = rollout;
  const { cluster, shards, shape } = topology;
  const shardOf = (pod: string): Shard | undefined =>
    shards.find(({ index }) => index === placeIn(pod, cluster.metadata.name)?.shard);
  const candidateFor = (pod: string): Candidate => {
    const shard = shardOf(pod);
    if (shard?.isWanted !== true || (placeIn(pod, cluster.metadata.name)?.ordinal ?? 0) >= shape.servers)
      return { is: 'unknown' };
    if (masters.get(shard)?.name === pod) return { is: 'master' };
    if (outdated?.length !== 0 || isMoving || step.switchover || shard.slots.length === 0)
      return { is: 'replica', waitingFor: 'the rollout or the move of slots to end' };
    return { is: 'replica', waitingFor: isHealthy ? undefined : 'every server to be replicating' };
  };
  const { status, successor = '' } = switchoverRequestOf(cluster, now, candidateFor);
  const shard = shardOf(successor);
  const [from, to] = [shard && masters.get(shard), shard?.nodes.find(({ name }) => name === successor)];
  return { step: from && to ? { switchover: { from, to } } : step, switchover: status };
}
