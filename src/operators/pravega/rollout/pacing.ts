// Which pods may restart now. A Deployment paces itself.
import {
  type Pacing,
  paceRollout,
  sameType,
  type StatefulSet,
  statefulSets,
  type Workload,
} from '../../../kit/index.ts';
import type { Order } from '../children/workloads.ts';
import type { Group } from '../survey.ts';

/** One workload of this sync. */
export interface Placement extends Omit<Pacing, 'statefulSet'> {
  readonly group: Group;
  readonly desired: Workload;
  readonly observed: Workload | undefined;
}

export function place(group: Group, order: Order, desired: Workload, keepsReadyPods: boolean, now: Date): Placement {
  const observed = group.workloads.find(({ metadata }) => metadata.name === order.name);
  if (!isStatefulSet(desired)) return { group, desired, observed, effects: [], outdated: 0, waitingFor: [] };
  const { statefulSet, ...pacing } = paceRollout(desired, {
    observed: observed as StatefulSet | undefined,
    ...{ pods: group.pods, now, keepsReadyPods, isFrozen: order.isFrozen },
  });
  return { group, desired: statefulSet, observed, ...pacing };
}

export function isStatefulSet(workload: Workload): workload is StatefulSet {
  return sameType(workload, statefulSets);
}

/** From before the first pod stops until the last is ready again. */
export function isReplacingPods({ desired }: Placement): boolean {
  return isStatefulSet(desired) && desired.spec?.updateStrategy?.type === 'OnDelete';
}
