import { valueAt } from '../base/json.ts';
import type { KubeObject } from './objects.ts';

/** For each kind of `apps/v1`: the field with the number of pods that it wants, and those that must reach it. */
const COUNTS = new Map([
  ['Deployment', ['spec.replicas', 'replicas', 'updatedReplicas', 'availableReplicas']],
  ['StatefulSet', ['spec.replicas', 'replicas', 'updatedReplicas', 'availableReplicas']],
  ['ReplicaSet', ['spec.replicas', 'replicas', 'availableReplicas']],
  ['DaemonSet', ['status.desiredNumberScheduled', 'updatedNumberScheduled', 'numberAvailable']],
]);

export function hasPodCounts({ apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>): boolean {
  return apiVersion === 'apps/v1' && COUNTS.has(kind);
}

/** Whether all of a workload's pods are current and available, by its own status. `undefined` for any other object. */
export function isWorkloadReady(object: KubeObject): boolean | undefined {
  if (!hasPodCounts(object)) return undefined;
  const [wanted = '', ...counts] = COUNTS.get(object.kind) ?? [];
  const size = valueAt(object, wanted.split('.')) ?? 1;
  return counts.every((count) => (valueAt(object, ['status', count]) ?? 0) === size);
}
