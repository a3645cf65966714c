import { findCondition, trueCondition } from '../contract/conditions.ts';
import { isTerminating } from '../kube/objects.ts';
import type { Pod } from '../kube/resources.ts';

export function isPodReady({ status }: Pod): boolean {
  return trueCondition(status, 'Ready') !== undefined;
}

export function isServing(pod: Pod): boolean {
  return isPodReady(pod) && !isTerminating(pod);
}

type ContainerStatus = NonNullable<NonNullable<Pod['status']>['containerStatuses']>[number];

/** By name, since a pod can have sidecars. */
export function containerStatus(pod: Pod | undefined, name: string | undefined): ContainerStatus | undefined {
  return pod?.status?.containerStatuses?.find((status) => status.name === name);
}

/** Whether that container is ready, and another one keeps the pod from being so. */
export function isHeldBackBySidecar(pod: Pod, main: string): boolean {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const isAnyUnready = [...initContainerStatuses, ...containerStatuses].some(({ ready }) => !ready);
  return isAnyUnready && containerStatus(pod, main)?.ready === true;
}

export function hasEnded({ status }: Pod): boolean {
  return status?.phase === 'Failed' || status?.phase === 'Succeeded';
}

const STARTING = new Set(['ContainerCreating', 'PodInitializing']);

/** Why a pod does not run, if Kubernetes says. `hasFailed` is false for one that only waits for a node. */
export function whyStuck({ status = {} }: Pod): { reason?: string; message?: string; hasFailed?: boolean } {
  const { phase, initContainerStatuses = [], containerStatuses = [], conditions } = status;
  if (phase === 'Failed' || phase === 'Unknown') {
    return { reason: status.reason ?? phase, message: status.message, hasFailed: true };
  }
  const stuck = [...initContainerStatuses, ...containerStatuses]
    .map(({ state }) => state?.waiting)
    .find((waiting) => waiting?.reason !== undefined && !STARTING.has(waiting.reason));
  if (stuck !== undefined) return { ...stuck, hasFailed: true };
  const scheduled = findCondition(conditions, 'PodScheduled');
  return scheduled?.status === 'False' ? { reason: scheduled.reason, message: scheduled.message } : {};
}
