// The original made the parent the controller of each cache PVC, and a StatefulSet's retention policy spares those.
import {
  type DeleteEffect,
  deleteObject,
  isOwnedBy,
  isTerminating,
  type ObjectSet,
  ordinalIn,
  persistentVolumeClaims,
  replicasOf,
} from '../../kit/index.ts';
import { CACHE_PVC, componentName, SEGMENT_STORE } from './names.ts';
import type { Placement } from './rollout/pacing.ts';
import { isInherited } from './survey.ts';
import type { Topology } from './topology.ts';

/** Deletes the inherited cache PVCs of segment stores that have left. */
export function releaseCaches(
  topology: Topology,
  placements: readonly Placement[],
  related: ObjectSet,
): DeleteEffect[] {
  const group = placements.find((placement) => placement.group.role.component === SEGMENT_STORE)?.group;
  // Adoption itself deletes no PVC, so this waits for the first pod of ours.
  if (group === undefined || group.pods.every(isInherited)) return [];
  const set = componentName(topology.name, SEGMENT_STORE);
  const workloads = [...placements.map(({ desired }) => desired), ...group.workloads];
  const count = Math.max(0, ...workloads.filter(({ metadata }) => metadata.name === set).map(replicasOf));
  const running = new Set(group.pods.map(({ metadata }) => `${CACHE_PVC}-${metadata.name}`));
  return related
    .list(persistentVolumeClaims)
    .filter(({ metadata: { name } }) => (ordinalIn(name, `${CACHE_PVC}-${set}`) ?? -1) >= count && !running.has(name))
    .filter((pvc) => isOwnedBy(pvc, topology.parent) && !isTerminating(pvc))
    .map((pvc) => deleteObject(persistentVolumeClaims, pvc));
}
