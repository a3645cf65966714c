// The Deployment and StatefulSet controllers, with no time passing. Both number their pods.
import { hashOf } from '../kit/base/hash.ts';
import { valueAt } from '../kit/base/json.ts';
import { child, type KubeObject, objectKey, type OwnerReference, sameType } from '../kit/kube/objects.ts';
import {
  deployments,
  persistentVolumeClaims,
  type Pod,
  pods,
  type StatefulSet,
  statefulSets,
} from '../kit/kube/resources.ts';
import { replicasOf } from '../kit/workload/rollout.ts';

/** A Deployment is read as a StatefulSet that uses none of a StatefulSet's own fields. */
export type Workload = StatefulSet;
type Objects = Map<string, KubeObject>;

/** A larger workload reports all of its pods as ready, but only this many exist. */
export const MAX_PODS = 1000;
export const LONG_AGO = '1970-01-01T00:00:00Z';
const REVISION_LABEL = 'controller-revision-hash';

export function isWorkload(object: KubeObject): object is Workload {
  return sameType(object, statefulSets) || sameType(object, deployments);
}

/** Brings the workload's pods and PVCs among `objects` to its spec, and returns it with its status. */
export function runWorkload(workload: Workload, objects: Objects): Workload {
  const replicas = replicasOf(workload);
  const revision = hashOf(workload.spec?.template ?? {}).slice(0, 10);
  const firstRolled = firstOrdinalRolled(workload);
  const count = Math.min(replicas, MAX_PODS);
  let updatedReplicas = replicas;
  for (let ordinal = 0; ordinal < count; ordinal++) {
    const name = `${workload.metadata.name}-${ordinal}`;
    const running = objects.get(objectKey(pods, name));
    if (running === undefined) provide(workload, name, objects);
    if (running?.metadata.labels?.[REVISION_LABEL] === revision) continue;
    if (running !== undefined && ordinal < firstRolled) updatedReplicas--;
    else objects.set(objectKey(pods, name), readyPod(workload, name, revision));
  }
  for (let ordinal = count; ; ordinal++) {
    if (!retire(workload, `${workload.metadata.name}-${ordinal}`, objects)) break;
  }
  const counts = { replicas, readyReplicas: replicas, availableReplicas: replicas, updatedReplicas };
  return {
    ...workload,
    status: { ...counts, observedGeneration: workload.metadata.generation, updateRevision: revision },
  };
}

function firstOrdinalRolled({ spec }: Workload): number {
  const { type, rollingUpdate } = spec?.updateStrategy ?? {};
  const isPaused = valueAt(spec, ['paused']) === true;
  return type === 'OnDelete' || isPaused ? Infinity : (rollingUpdate?.partition ?? 0);
}

function ownedBy({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject): OwnerReference[] {
  return [{ apiVersion, kind, name, uid, controller: true }];
}

function readyPod(workload: Workload, name: string, revision: string): Pod {
  const { metadata = {}, spec } = workload.spec?.template ?? {};
  const labels = { ...metadata.labels, [REVISION_LABEL]: revision };
  const { namespace } = workload.metadata;
  return child(pods, {
    metadata: {
      name,
      namespace,
      uid: `pod-${name}-${revision}`,
      labels,
      annotations: metadata.annotations,
      ownerReferences: ownedBy(workload),
    },
    spec,
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: LONG_AGO }] },
  });
}

function provide(workload: Workload, pod: string, objects: Objects): void {
  const { selector, volumeClaimTemplates = [], persistentVolumeClaimRetentionPolicy: policy } = workload.spec ?? {};
  for (const { metadata = {}, spec } of volumeClaimTemplates) {
    const name = `${metadata.name ?? ''}-${pod}`;
    const pvc = child(persistentVolumeClaims, {
      metadata: {
        name,
        namespace: workload.metadata.namespace,
        uid: `pvc-${name}`,
        labels: { ...metadata.labels, ...selector?.matchLabels },
        ownerReferences: policy?.whenDeleted === 'Delete' ? ownedBy(workload) : metadata.ownerReferences,
      },
      spec,
      status: { phase: 'Bound', capacity: spec?.resources?.requests },
    });
    if (!objects.has(objectKey(pvc, name))) objects.set(objectKey(pvc, name), pvc);
  }
}

/** Returns whether there was such a pod. */
function retire(workload: Workload, pod: string, objects: Objects): boolean {
  if (!objects.delete(objectKey(pods, pod))) return false;
  const isDeleted = workload.spec?.persistentVolumeClaimRetentionPolicy?.whenScaled === 'Delete';
  for (const name of isDeleted ? pvcNames(workload, pod) : []) objects.delete(objectKey(persistentVolumeClaims, name));
  return true;
}

export function pvcNames({ spec }: Workload, pod: string): string[] {
  return (spec?.volumeClaimTemplates ?? []).map(({ metadata }) => `${metadata?.name ?? ''}-${pod}`);
}
