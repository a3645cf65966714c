import { parseOrNothing, toJson } from '../base/exact-json.ts';
import { hashOf } from '../base/hash.ts';
import { isList, isRecord, type JsonRecord, sameJson, valueAt } from '../base/json.ts';
import { canonicalChild, withStoredNulls } from './canonical-child.ts';
import type { KubeObject, ObjectSet } from './objects.ts';

/** Where Metacontroller keeps, on each child, what a hook last returned for it. */
export const LAST_APPLIED = 'metacontroller.k8s.io/last-applied-configuration';

/** Where `kubectl apply` keeps the manifest as it was written. */
export const KUBECTL_LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** An object's annotations may total 256 KiB. This leaves room for the keys, and for Metacontroller's label. */
export const MAX_CHILD_BYTES = 255 * 1024;

/** On a pod template that was changed by the installation's choices: the hash of the template as it was planned. */
export const PLANNED_TEMPLATE = 'keelhook/planned-template';

const parsed = new WeakMap<KubeObject, KubeObject | undefined>();

/** Always the same object for one child, which is how the kit recognises what a plan holds. Do not change it. */
export function lastApplied<T extends KubeObject>(child: T): T | undefined {
  if (!parsed.has(child)) parsed.set(child, parseLastApplied(child));
  return parsed.get(child) as T | undefined;
}

function parseLastApplied(child: KubeObject): KubeObject | undefined {
  const applied = parseOrNothing(child.metadata.annotations?.[LAST_APPLIED]);
  if (!isRecord(applied)) return undefined;
  // Anyone who can edit the child can edit the annotation, and another name would get the child deleted.
  const { apiVersion, kind, metadata } = identityOf(child);
  const appliedMetadata = isRecord(applied.metadata) ? applied.metadata : {};
  return { ...applied, apiVersion, kind, metadata: { ...appliedMetadata, ...metadata } };
}

/**
 * What to return for an existing child so that it stays as it is. Echoing the observed object would not do:
 * its resourceVersion would be applied too, and change with every write.
 */
export function hold<T extends KubeObject>(child: T): T {
  return lastApplied(child) ?? (identityOf(child) as T);
}

/** Holds the child that stands in the place of `desired`, if there is one. */
export function holdIfPresent<T extends KubeObject>(desired: T, children: ObjectSet): T {
  const observed = children.find(desired);
  return observed === undefined ? desired : hold(observed);
}

function identityOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
}

/** Whether returning `desired` will change the spec that Metacontroller last gave to `observed`. */
export function hasPendingChange(desired: KubeObject, observed: KubeObject): boolean {
  const applied = lastApplied(observed);
  if (applied === undefined) return false;
  const spelt = [withStoredNulls(canonicalChild(desired), observed), withStoredNulls(applied, observed)];
  const [wanted, given] = spelt.map((child) => valueAt(child, ['spec']));
  const isSourced = plannedHash(wanted) !== undefined || plannedHash(given) !== undefined;
  return isSourced ? !sameJson(asPlanned(wanted), asPlanned(given)) : !sameJson(wanted, given);
}

/** Metacontroller adds a label to what a composite returns, and an annotation to what a decorator does. */
export const CONTROLLER_LABEL = 'controller-uid';
const DECORATOR_ANNOTATION = 'metacontroller.k8s.io/decorator-controller';

/** Whether `desired`, in its canonical form, is what a hook last returned for `observed`. */
export function isAsLastApplied(desired: KubeObject, observed: KubeObject): boolean {
  const applied = lastApplied(observed);
  return applied !== undefined && sameJson(withoutOwnerMarks(desired), withoutOwnerMarks(applied));
}

function withoutOwnerMarks({ metadata, ...rest }: KubeObject): JsonRecord {
  const labels = { ...metadata.labels, [CONTROLLER_LABEL]: '' };
  const annotations = { ...metadata.annotations, [DECORATOR_ANNOTATION]: '' };
  return { ...rest, metadata: { ...metadata, labels, annotations } };
}

function plannedHash(spec: unknown): unknown {
  return valueAt(spec, ['template', 'metadata', 'annotations', PLANNED_TEMPLATE]);
}

/** Comparable whether or not the installation's choices have been applied. */
function asPlanned(spec: unknown): unknown {
  if (!isRecord(spec) || spec.template === undefined) return spec;
  return { ...spec, template: plannedHash(spec) ?? hashOf(spec.template) };
}

/** The size of a child's last-applied annotation, in which Go spends six bytes on each of a few characters. */
export function lastAppliedBytes(child: KubeObject): number {
  const json = toJson(child);
  const count = (pattern: RegExp): number => json.match(pattern)?.length ?? 0;
  return Buffer.byteLength(json) + 5 * count(/[<>&]/g) + 3 * count(/[\u2028\u2029]/g);
}

/** Whether its last-applied annotation would not fit. Only a child that might not is measured exactly. */
export function isOversized(child: KubeObject, otherAnnotationBytes = 0): boolean {
  const room = MAX_CHILD_BYTES - otherAnnotationBytes;
  return maxBytes(child) > room && lastAppliedBytes(child) > room;
}

const MAX_BYTES_PER = { character: 6, number: 25, punctuation: 4 };

/** Never below the size as JSON, and far cheaper to find. */
function maxBytes(value: unknown): number {
  const { character, number, punctuation } = MAX_BYTES_PER;
  if (typeof value === 'string') return character * value.length + punctuation;
  if (typeof value !== 'object' || value === null) return number + punctuation;
  let bytes = punctuation;
  if (isList(value)) for (const item of value) bytes += maxBytes(item);
  else for (const key in value) bytes += maxBytes(key) + maxBytes((value as JsonRecord)[key]);
  return bytes;
}
