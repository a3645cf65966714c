import { trueCondition } from '../contract/conditions.ts';
import { hasPendingChange } from '../kube/last-applied.ts';
import type { Deployment, Pod, StatefulSet } from '../kube/resources.ts';
import { isServing } from './pod-state.ts';

export type Workload = Deployment | StatefulSet;

export function replicasOf({ spec }: Workload): number {
  return spec?.replicas ?? 1;
}

export function isStatusCurrent({ metadata, status }: Workload): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

/** Whether the workload's controller has nothing left to do, and `own`, its pods, bear that out. */
export function isRolledOut(workload: Workload, own: readonly Pod[]): boolean {
  const { updatedReplicas = 0, readyReplicas = 0 } = workload.status ?? {};
  const counts = [updatedReplicas, readyReplicas, own.length, own.filter(isServing).length];
  return isStatusCurrent(workload) && counts.every((count) => count === replicasOf(workload));
}

/** Whether Metacontroller has yet to write `desired`, or the workload's controller has yet to observe it. */
export function isSpecPending(desired: Workload, observed: Workload): boolean {
  return hasPendingChange(desired, observed) || !isStatusCurrent(observed);
}

/** A quota, a Pod Security level or a missing service account shows only here, as there is no pod to describe. */
export function whyNoPods({ kind, metadata, status }: Workload): string | undefined {
  const failure = trueCondition(status, 'ReplicaFailure');
  return failure && `${kind} ${metadata.name} cannot create pods: ${failure.message ?? 'no reason given'}`;
}
