// Which pods may restart now.
import {
  isSpecPending,
  type Pacing,
  paceRollout,
  sameType,
  type StatefulSet,
  statefulSets,
  type Workload,
} from '../../../kit/index.ts';
import type { Order } from '../children/workloads.ts';
import { isInherited, type Group } from '../survey.ts';

/** One workload of this sync. */
export interface Placement extends Omit<Pacing, 'statefulSet'> {
  readonly group: Group;
  readonly desired: Workload;
  readonly observed: Workload | undefined;
  /** Whether `observed` has yet to observe `desired`. */
  readonly isPending: boolean;
}

export function place(group: Group, order: Order, desired: Workload, keepsReadyPods: boolean, now: Date): Placement {
  const observed = group.workloads.find(({ metadata }) => metadata.name === order.name);
  const placed = (workload: Workload, pacing: Omit<Pacing, 'statefulSet'>): Placement => {
    const isPending = observed !== undefined && isSpecPending(workload, observed);
    return { group, desired: workload, observed, isPending, ...pacing };
  };
  if (!isStatefulSet(desired)) {
    // A Deployment paces itself, and is kept waiting only for the restart that follows an adoption.
    const isPaused = keepsReadyPods && !order.isHeld && group.pods.length > 0 && group.pods.every(isInherited);
    const spec = isPaused ? desired.spec && { ...desired.spec, paused: true } : desired.spec;
    return placed({ ...desired, spec }, { effects: [], outdated: 0, waitingFor: [] });
  }
  const { statefulSet, ...pacing } = paceRollout(desired, {
    observed: observed as StatefulSet | undefined,
    ...{ pods: group.pods, now, keepsReadyPods, isFrozen: order.isFrozen },
  });
  return placed(statefulSet, pacing);
}

export function isStatefulSet(workload: Workload): workload is StatefulSet {
  return sameType(workload, statefulSets);
}

/** From before the first pod stops until the last is ready again. */
export function isReplacingPods({ desired }: Placement): boolean {
  return isStatefulSet(desired) && desired.spec?.updateStrategy?.type === 'OnDelete';
}

/** Also while its controller has yet to say which pods are outdated. */
export function isUnsettled(placement: Placement): boolean {
  return placement.isPending || isReplacingPods(placement) || placement.group.pods.some(isInherited);
}
