// What Kubernetes' own controllers would do on a cluster in which nothing fails. No program runs in a pod.
import { hashOf } from '../kit/base/hash.ts';
import { type Effect, isBuiltIn } from '../kit/contract/effects.ts';
import { type AnyObject, type KubeObject, objectKey, sameType } from '../kit/kube/objects.ts';
import { jobs } from '../kit/kube/resources.ts';
import { mergePatch } from './kubectl-apply.ts';
import { patched } from './patches.ts';
import type { Step, World } from './settle.ts';
import { isWorkload, LONG_AGO, runWorkload } from './workloads.ts';

/**
 * For `settle`'s `react`. Built-in effects take place, workloads roll out to ready pods and bound PVCs, Jobs
 * complete, and what has lost its owner goes. A kind's own effects are not performed.
 */
export function healthyCluster({ world, writes, effects }: Pick<Step, 'world' | 'writes' | 'effects'>): World {
  const others = new Map(world.others.map((object) => [objectKey(object, object.metadata.name), object]));
  for (const effect of effects) perform(effect, others);
  const gone = new Set(writes.flatMap(({ verb, object }) => (verb === 'delete' ? (object.metadata.uid ?? []) : [])));
  for (const [key, object] of others) if (isOrphaned(object, gone)) others.delete(key);
  const children = world.children.map(withIdentity).map((child) => {
    if (isWorkload(child)) return runWorkload(child, others);
    return sameType(child, jobs) ? completed(child) : child;
  });
  return { ...world, children, others: [...others.values()] };
}

/** Whether the garbage collector takes it once the objects with these uids are gone. */
export function isOrphaned({ metadata: { ownerReferences = [] } }: KubeObject, gone: ReadonlySet<string>): boolean {
  return ownerReferences.length > 0 && ownerReferences.every(({ uid }) => gone.has(uid));
}

function perform(effect: Effect, objects: Map<string, KubeObject>): void {
  if (!isBuiltIn(effect) || effect.type === 'event') return;
  const key = objectKey(effect.resource, effect.name);
  const target = objects.get(key) as AnyObject | undefined;
  if (effect.type === 'create-object') objects.set(key, target ?? withIdentity(effect.object));
  else if (effect.type === 'delete' || target === undefined) objects.delete(key);
  else if ('merge' in effect.change) objects.set(key, mergePatch(target, effect.change.merge) as AnyObject);
  else objects.set(key, patched(target, effect.change.operations));
}

/** Controllers catch up at once, so the generation need never move. */
function withIdentity(child: KubeObject): KubeObject {
  const { name, uid } = child.metadata;
  if (uid !== undefined) return child;
  return { ...child, metadata: { ...child.metadata, uid: hashOf(objectKey(child, name)).slice(0, 32), generation: 1 } };
}

function completed(job: KubeObject): AnyObject {
  const conditions = [{ type: 'Complete', status: 'True', lastTransitionTime: LONG_AGO }];
  return { ...job, status: { succeeded: 1, conditions } };
}
