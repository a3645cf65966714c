// How Metacontroller's default strategy brings children to a hook's reply.
import { isList, isRecord, type JsonRecord, sameJson, setOwn, sortedJson, valueAt } from '../kit/base/json.ts';
import { LAST_APPLIED, lastApplied } from '../kit/kube/last-applied.ts';
import { mergeKeyOf } from '../kit/kube/merge-keys.ts';
import { type KubeObject, ObjectSet, sameType, withAnnotations } from '../kit/kube/objects.ts';

export interface Write {
  readonly verb: 'create' | 'update' | 'delete';
  readonly object: KubeObject;
}

/** What was applied before and is no longer desired goes; what is desired wins; the rest of `live` stays. */
export function threeWayMerge(live: unknown, applied: unknown, desired: unknown): unknown {
  // The live value decides the type: a desired value of another type counts as empty.
  if (isRecord(live)) return mergeRecords(live, isRecord(applied) ? applied : {}, isRecord(desired) ? desired : {});
  if (isList(live)) return mergeLists(live, isList(applied) ? applied : [], isList(desired) ? desired : null);
  return desired;
}

function mergeRecords(live: JsonRecord, applied: JsonRecord, desired: JsonRecord): JsonRecord {
  const isDropped = (key: string): boolean => Object.hasOwn(applied, key) && !Object.hasOwn(desired, key);
  const merged = Object.fromEntries(Object.entries(live).filter(([key]) => !isDropped(key)));
  for (const [key, value] of Object.entries(desired)) {
    setOwn(merged, key, threeWayMerge(valueAt(live, [key]), valueAt(applied, [key]), value));
  }
  return merged;
}

/** Items keep their live order, and new ones go last. Those with one key all become the last of them. */
function mergeLists(live: unknown[], applied: unknown[], desired: unknown[] | null): unknown[] | null {
  const key = mergeKeyOf([...live, ...applied, ...(desired ?? [])]);
  if (key === undefined) return desired;
  const keysOf = (list: unknown[]): string[] => list.map((item) => String(valueAt(item, [key])));
  const byKey = (list: unknown[]): JsonRecord => Object.fromEntries(keysOf(list).map((id, at) => [id, list[at]]));
  const merged = mergeRecords(byKey(live), byKey(applied), byKey(desired ?? []));
  const kept = keysOf(live).filter((id) => Object.hasOwn(merged, id));
  return [...kept, ...new Set(keysOf(desired ?? []).filter((id) => !kept.includes(id)))].map((id) => merged[id]);
}

/** The writes that follow a reply, deletions first. A settled parent has none. `onDelete` are the kinds never updated. */
export function planWrites(
  parent: KubeObject,
  observed: readonly KubeObject[],
  desired: readonly KubeObject[],
  onDelete: readonly Pick<KubeObject, 'apiVersion' | 'kind'>[] = [],
): Write[] {
  const [existing, wanted] = [around(parent, observed), around(parent, desired)];
  const deletions = observed
    .filter((child) => wanted.find(child) === undefined && !child.metadata.deletionTimestamp)
    .map((object): Write => ({ verb: 'delete', object }));
  const changes = wanted.all().flatMap((child): Write[] => {
    const live = existing.find(child);
    if (live === undefined) return [{ verb: 'create', object: created(parent, child) }];
    if (onDelete.some((type) => sameType(type, child))) return [];
    const object = updated(live, child);
    return sameJson(object, live) || live.metadata.deletionTimestamp ? [] : [{ verb: 'update', object }];
  });
  return [...deletions, ...changes];
}

/** Objects in any namespace, among which one that names none is beside the parent. */
export function around({ metadata }: KubeObject, objects: Iterable<KubeObject>): ObjectSet {
  return new ObjectSet(objects, metadata.namespace ?? 'default');
}

/** A child's name, after its namespace if that is not the parent's. */
export function nameFrom(parent: KubeObject, { metadata: { name, namespace } }: KubeObject): string {
  return namespace === undefined || namespace === parent.metadata.namespace ? name : `${namespace}/${name}`;
}

/** What a composite with `generateSelector` adds to each desired child before applying it. */
export function withControllerLabel(parent: KubeObject, child: KubeObject): KubeObject {
  const labels = { 'controller-uid': parent.metadata.uid ?? '', ...child.metadata.labels };
  return { ...child, metadata: { ...child.metadata, labels } };
}

function created({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject, desired: KubeObject): KubeObject {
  const child = remembering(desired, desired);
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
  return { ...child, metadata: { ...child.metadata, ownerReferences } };
}

function updated(live: KubeObject, desired: KubeObject): KubeObject {
  const merged = threeWayMerge(live, lastApplied(live), desired) as KubeObject;
  return remembering({ ...merged, status: valueAt(live, ['status']) } as KubeObject, desired);
}

function remembering(child: KubeObject, desired: KubeObject): KubeObject {
  return withAnnotations(child, { [LAST_APPLIED]: sortedJson(desired) });
}
