// Turns the state of a rollout into the workloads that one component should have.
import { isServing, replicasOf, type Workload } from '../../../kit/index.ts';
import type { Order } from '../children/workloads.ts';
import { type Group, podsOfStatefulSet, templateVersion } from '../survey.ts';
import { type Topology, workloadName } from '../topology.ts';
import type { Rollout } from './machine.ts';

const PODS_PER_MOVE = 2;

export function versionFor({ role }: Group, { moving, currentVersion, targetVersion }: Rollout): string {
  return moving.includes(role.component) ? (targetVersion ?? currentVersion) : currentVersion;
}

export function ordersFor(topology: Topology, group: Group, rollout: Rollout, replicas: number): Order[] {
  const { role, workloads } = group;
  if (!rollout.moving.includes(role.component) && workloads.length > 0) {
    return workloads.map((seen) => held(group, seen, rollout, workloads.length > 1 ? replicasOf(seen) : replicas));
  }
  const version = versionFor(group, rollout);
  const order = { role, name: workloadName(topology, role.component, version), version, replicas };
  const leaving = workloads.find(({ metadata }) => metadata.name !== order.name);
  const hasEverRun = rollout.versionHistory.length > 0;
  return leaving !== undefined && hasEverRun ? moveToNewStatefulSet(group, order, leaving, rollout) : [order];
}

function held({ role }: Group, seen: Workload, { failure, currentVersion }: Rollout, replicas: number): Order {
  const version = templateVersion(seen) ?? currentVersion;
  const isFrozen = failure !== undefined && version !== currentVersion;
  return { role, name: seen.metadata.name, version, replicas, isHeld: true, isFrozen };
}

/** Across 0.7.0 the segment stores move to another StatefulSet, a few at a time. The old StatefulSet goes last. */
function moveToNewStatefulSet(group: Group, order: Order, leaving: Workload, rollout: Rollout): Order[] {
  const growing = group.workloads.find(({ metadata }) => metadata.name === order.name);
  const isFull = (workload: Workload): boolean =>
    podsOfStatefulSet(group, workload.metadata.name).filter(isServing).length === replicasOf(workload);
  const stay = (replicas: number): Order => held(group, leaving, rollout, replicas);
  if (growing === undefined) return [{ ...order, replicas: 0 }, stay(replicasOf(leaving))];
  if (replicasOf(growing) >= order.replicas && isFull(growing)) return [order];
  // In a rollback, the StatefulSet that is left is the broken one.
  const mayMove = isFull(growing) && (rollout.rollingBack !== undefined || isFull(leaving));
  const replicas = Math.min(order.replicas, replicasOf(growing) + (mayMove ? PODS_PER_MOVE : 0));
  return [{ ...order, replicas }, stay(Math.min(replicasOf(leaving), order.replicas - replicas))];
}
