// What `kubectl apply` makes of a custom resource: a three-way JSON merge, in which lists are replaced whole.
import { parseOrNothing, toJson } from '../kit/base/exact-json.ts';
import { isRecord, type JsonRecord, setOwn, textAt, valueAt } from '../kit/base/json.ts';
import { KUBECTL_LAST_APPLIED } from '../kit/kube/last-applied.ts';

const ASSIGNED = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'];

/** Whether the object was read from a cluster, and is not a manifest as it was written. */
export function isFromCluster(object: JsonRecord): boolean {
  return valueAt(object, ['metadata', 'uid']) !== undefined;
}

/** Without the status, and without what the API server and kubectl have added. */
export function asWritten<T extends JsonRecord>(object: T): T {
  if (!isRecord(object.metadata)) return object;
  const metadata = without(object.metadata, ASSIGNED);
  if (isRecord(metadata.annotations)) {
    const annotations = without(metadata.annotations, [KUBECTL_LAST_APPLIED]);
    metadata.annotations = Object.keys(annotations).length > 0 ? annotations : undefined;
  }
  return { ...object, metadata, status: undefined };
}

/** With the annotation from which the next apply tells which fields to remove. */
export function rememberingApplied<T extends JsonRecord>(stored: T, manifest: JsonRecord): T {
  return withAnnotations(stored, { [KUBECTL_LAST_APPLIED]: toJson(asWritten(manifest)) });
}

export function lastAppliedManifest(stored: JsonRecord): JsonRecord | undefined {
  const applied = parseOrNothing(textAt(stored, 'metadata', 'annotations', KUBECTL_LAST_APPLIED));
  return isRecord(applied) ? applied : undefined;
}

/** The object that admission sees when a manifest is applied to a stored one. */
export function applyOnto<T extends JsonRecord>(
  stored: JsonRecord,
  manifest: T,
  applied = lastAppliedManifest(stored),
): T {
  // kubectl always sends annotations, so those that others have set outlive the manifest's last one.
  const desired = withAnnotations(asWritten(manifest), {});
  const namespace = valueAt(stored, ['metadata', 'namespace']);
  const merged = merge(stored, applied && asWritten(applied), { ...desired, status: stored.status });
  return {
    ...merged,
    metadata: isRecord(merged.metadata) ? { namespace, ...merged.metadata } : merged.metadata,
  } as JsonRecord as T;
}

/** RFC 7386. */
export function mergePatch(target: JsonRecord, patch: JsonRecord): JsonRecord {
  return merge(target, undefined, patch);
}

function merge(live: unknown, applied: unknown, desired: JsonRecord): JsonRecord {
  const removed = Object.keys(isRecord(applied) ? applied : {}).filter((key) => !Object.hasOwn(desired, key));
  const merged = without(isRecord(live) ? live : {}, removed);
  for (const [key, value] of Object.entries(desired)) {
    const before = valueAt(applied, [key]);
    if (isRecord(value)) setOwn(merged, key, merge(valueAt(merged, [key]), before, value));
    else if (value !== null && value !== undefined) setOwn(merged, key, value);
    // A null that was applied before is no change, so the default that replaced it stays.
    else if (value !== null || before !== null) Reflect.deleteProperty(merged, key);
  }
  return merged;
}

function withAnnotations<T extends JsonRecord>(object: T, added: JsonRecord): T {
  const { metadata } = object;
  if (!isRecord(metadata)) return object;
  const annotations = metadata.annotations ?? {};
  return isRecord(annotations)
    ? { ...object, metadata: { ...metadata, annotations: { ...annotations, ...added } } }
    : object;
}

function without(record: JsonRecord, keys: readonly string[]): JsonRecord {
  const unwanted = new Set(keys);
  return Object.fromEntries(Object.entries(record).filter(([key]) => !unwanted.has(key)));
}
