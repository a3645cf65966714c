// What Kubernetes' own controllers would do on a cluster in which nothing fails. No program runs in a pod.
import { hashOf } from '../kit/base/hash.ts';
import { type JsonRecord, valueAt } from '../kit/base/json.ts';
import { type BuiltInEffect, type EventEffect, isBuiltIn } from '../kit/contract/effects.ts';
import { type AnyObject, type KubeObject, objectKey, sameType } from '../kit/kube/objects.ts';
import { jobs, pods } from '../kit/kube/resources.ts';
import { hasPodCounts } from '../kit/kube/readiness.ts';
import { mergePatch } from './kubectl-apply.ts';
import { patched } from './patches.ts';
import type { Step, World } from './settle.ts';
import { isWorkload, LONG_AGO, runWorkload } from './workloads.ts';

type Objects = Map<string, KubeObject>;

/**
 * For `settle`'s `react`. Built-in effects take place, workloads roll out to ready pods and bound PVCs, pods become
 * ready, Jobs complete, and what has lost its owner goes. A kind's own effects are not performed.
 */
export function healthyCluster({ world, writes, effects }: Pick<Step, 'world' | 'writes' | 'effects'>): World {
  const namespaces = new Map<string, Objects>();
  const objectsIn = (namespace = world.parent.metadata.namespace ?? 'default'): Objects => {
    const objects = namespaces.get(namespace) ?? new Map<string, KubeObject>();
    namespaces.set(namespace, objects);
    return objects;
  };
  const gone = new Set(writes.flatMap(({ verb, object }) => (verb === 'delete' ? (object.metadata.uid ?? []) : [])));
  for (const object of world.others)
    objectsIn(object.metadata.namespace).set(objectKey(object, object.metadata.name), object);
  for (const effect of effects.filter(isBuiltIn))
    if (effect.type !== 'event') perform(effect, objectsIn(effect.namespace));
  for (const objects of namespaces.values()) {
    for (const [key, object] of objects) if (isOrphaned(object, gone)) objects.delete(key);
  }
  const children = world.children
    .map((child) => withIdentity(child, world.parent))
    .map((child) => (isWorkload(child) ? runWorkload(child, objectsIn(child.metadata.namespace)) : withStatus(child)));
  return { ...world, children, others: [...namespaces.values()].flatMap((objects) => [...objects.values()]) };
}

/** Whether the garbage collector takes it once the objects with these uids are gone. */
export function isOrphaned({ metadata: { ownerReferences = [] } }: KubeObject, gone: ReadonlySet<string>): boolean {
  return ownerReferences.length > 0 && ownerReferences.every(({ uid }) => gone.has(uid));
}

function perform(effect: Exclude<BuiltInEffect, EventEffect>, objects: Objects): void {
  const key = objectKey(effect.resource, effect.name);
  const target = objects.get(key) as AnyObject | undefined;
  if (effect.type === 'create-object') objects.set(key, target ?? withIdentity(effect.object));
  else if (effect.type === 'delete' || target === undefined) objects.delete(key);
  else if ('merge' in effect.change) objects.set(key, mergePatch(target, effect.change.merge) as AnyObject);
  else objects.set(key, patched(target, effect.change.operations));
}

/** Controllers catch up at once, so the generation need never move. */
function withIdentity(child: KubeObject, parent = child): KubeObject {
  const { name, namespace, uid } = child.metadata;
  if (uid !== undefined) return child;
  const key = objectKey(child, namespace === parent.metadata.namespace ? name : `${namespace ?? ''}/${name}`);
  return { ...child, metadata: { ...child.metadata, uid: hashOf(key).slice(0, 32), generation: 1 } };
}

function withStatus(child: KubeObject): KubeObject | AnyObject {
  const having = (type: string): JsonRecord => ({
    conditions: [{ type, status: 'True', lastTransitionTime: LONG_AGO }],
  });
  if (sameType(child, jobs)) return { ...child, status: { succeeded: 1, ...having('Complete') } };
  if (sameType(child, pods))
    return { ...child, status: valueAt(child, ['status']) ?? { phase: 'Running', ...having('Ready') } };
  if (!hasPodCounts(child)) return child;
  const observedGeneration = child.metadata.generation;
  // A DaemonSet finds one node here.
  const onOneNode = { desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 1, numberAvailable: 1 };
  const replicas = valueAt(child, ['spec', 'replicas']) ?? 1;
  const counts =
    child.kind === 'DaemonSet' ? onOneNode : { replicas, readyReplicas: replicas, availableReplicas: replicas };
  return { ...child, status: { ...counts, observedGeneration } };
}
