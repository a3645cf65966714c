// The difference between two worlds, object by object.
import { sameJson, withoutNulls, withSortedKeys } from '../../kit/base/json.ts';
import { lastApplied } from '../../kit/kube/last-applied.ts';
import { type KubeObject, ObjectSet, sameType } from '../../kit/kube/objects.ts';
import { persistentVolumeClaims, pods } from '../../kit/kube/resources.ts';
import { podsOwnedBy } from '../../kit/workload/members.ts';
import { replicasOf } from '../../kit/workload/rollout.ts';
import { around } from '../../model/apply.ts';
import { asWritten } from '../../model/kubectl-apply.ts';
import type { World } from '../../model/settle.ts';
import { isWorkload, MAX_PODS, pvcNames, type Workload } from '../../model/workloads.ts';
import type { Consequences, ObjectChange } from './change.ts';
import { Mask } from './mask.ts';

type Side = Pick<World, 'children' | 'others'>;

export function changesBetween(
  parent: KubeObject,
  role: ObjectChange['role'],
  earlier: readonly KubeObject[],
  later: readonly KubeObject[],
): ObjectChange[] {
  const [before, after] = [around(parent, earlier), around(parent, later)];
  return around(parent, [...earlier, ...later])
    .all()
    .flatMap((object) => {
      const {
        apiVersion,
        kind,
        metadata: { name, namespace },
      } = object;
      const place = namespace === undefined || namespace === parent.metadata.namespace ? {} : { namespace };
      const [old, edited] = [before, after].map((side) => essence(side.find(object)));
      if (sameJson(old, edited)) return [];
      const action = old === undefined ? 'added' : edited === undefined ? 'removed' : 'changed';
      const mask = new Mask();
      return [{ action, role, apiVersion, kind, ...place, name, before: mask.apply(old), after: mask.apply(edited) }];
    });
}

/** What someone asked for, without all that Kubernetes, kubectl and Metacontroller add. */
function essence(object: KubeObject | undefined): unknown {
  if (object === undefined) return undefined;
  const { metadata, ...rest } = asWritten({ ...(lastApplied(object) ?? object) });
  const labels = Object.entries(metadata.labels ?? {}).filter(([key]) => key !== 'controller-uid');
  const { name, annotations } = metadata;
  const shown = { name, annotations, labels: labels.length > 0 ? Object.fromEntries(labels) : undefined };
  return withSortedKeys(withoutNulls({ ...rest, metadata: shown }));
}

/** What effects have done. Pods come and go, and PVCs that do are listed by themselves. */
export function targetChanges(before: World, after: Side): ObjectChange[] {
  const [earlier, later] = [around(before.parent, before.others), around(before.parent, after.others)];
  const isTarget = (object: KubeObject): boolean =>
    sameType(object, persistentVolumeClaims)
      ? [earlier, later].every((side) => side.find(object) !== undefined)
      : !sameType(object, pods);
  return changesBetween(before.parent, 'target', before.others.filter(isTarget), after.others.filter(isTarget));
}

export function pvcChanges(before: Side, after: Side): Consequences['claims'] {
  const [earlier, later] = [pvcsIn(before), pvcsIn(after)];
  const [wasUsed, isUsed] = [pvcsInUse(before), pvcsInUse(after)];
  return {
    created: [...later].filter((name) => !earlier.has(name)),
    deleted: [...earlier].filter((name) => !later.has(name)),
    kept: [...later].filter((name) => wasUsed.has(name) && !isUsed.has(name)),
  };
}

function pvcsIn({ children, others }: Side): Set<string> {
  return new Set(
    new ObjectSet([...children, ...others]).list(persistentVolumeClaims).map(({ metadata }) => metadata.name),
  );
}

function pvcsInUse({ children, others }: Side): Set<string> {
  const running = new ObjectSet(others).list(pods);
  const usedBy = (workload: Workload): string[] =>
    podsOwnedBy(workload, running).flatMap(({ metadata }) => pvcNames(workload, metadata.name));
  return new Set(children.filter(isWorkload).flatMap(usedBy));
}

export function sizeNotes(...sides: Side[]): string[] {
  const isLarge = sides.some(({ children }) => children.filter(isWorkload).some((one) => replicasOf(one) > MAX_PODS));
  return isLarge ? [`Only the first ${MAX_PODS} pods of a workload, and their PVCs, are followed.`] : [];
}
