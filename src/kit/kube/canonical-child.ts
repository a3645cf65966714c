// Metacontroller writes a child whenever the desired JSON differs from the stored one. So a child must be spelt
// exactly as the API server stores it, or every sync ends in a write.
import { isList, isRecord, type JsonRecord, listAt, replacedAt, setOwn, valueAt, withoutNulls } from '../base/json.ts';
import { isBuiltIn } from './built-in-kinds.ts';
import type { AnyObject, KubeObject } from './objects.ts';
import { canonicalQuantity, isQuantity } from './quantity.ts';

/** Maps of users' own keys, in which an empty string is a value like any other. */
const TEXT_MAPS = new Set([
  ...['annotations', 'binaryData', 'data', 'labels', 'matchLabels', 'nodeSelector', 'options', 'stringData'],
  'volumeAttributes',
]);
const QUANTITY_MAPS = new Set(['limits', 'requests', 'overhead']);
const QUANTITIES = new Set(['divisor', 'sizeLimit']);
/** Elsewhere an empty string is dropped. Here it means "no class", where absence means "the default class". */
const MEANINGFUL_WHEN_EMPTY = new Set(['storageClassName']);
/** Go types in which the zero value is not told from absence. Other booleans and numbers are pointers, and stay. */
const DROPPED_WHEN_ZERO = new Set([
  ...['hostIPC', 'hostNetwork', 'hostPID', 'paused', 'publishNotReadyAddresses', 'readOnly', 'stdin', 'stdinOnce'],
  ...['tty', 'failureThreshold', 'hostPort', 'initialDelaySeconds', 'minReadySeconds', 'nodePort', 'periodSeconds'],
  ...['successThreshold', 'timeoutSeconds'],
]);

/** A copy of a child as the API server would store it. A custom resource only loses its nulls. */
export function canonicalChild(child: KubeObject): KubeObject {
  if (!isBuiltIn(child)) return withoutNulls(child) as KubeObject;
  const copy = canonicalRecord(child as AnyObject);
  if (child.kind === 'Secret') encodeStringData(copy);
  return copy as AnyObject;
}

export function canonicalRecord(record: JsonRecord): JsonRecord {
  const copy: JsonRecord = {};
  for (const key in record) {
    const canonical = canonicalProperty(key, record[key]);
    if (canonical !== undefined) setOwn(copy, key, canonical);
  }
  // The server mirrors the name into this deprecated field, from which it would come back once removed.
  if (isList(copy.containers) && copy.serviceAccountName !== undefined) copy.serviceAccount = copy.serviceAccountName;
  return copy;
}

/** `undefined` for a property that the server would not store. */
function canonicalProperty(key: string, value: unknown): unknown {
  if (isList(value)) return canonicalList(key, value);
  if (!isRecord(value)) return canonicalScalar(key, value);
  if (TEXT_MAPS.has(key) || (key === 'selector' && isPlainSelector(value))) return mapOrNothing(value, (text) => text);
  if (QUANTITY_MAPS.has(key)) return mapOrNothing(value, asQuantity);
  return canonicalRecord(value);
}

/** A Service's selector is a map of labels. A workload's holds `matchLabels`, and means something even when empty. */
function isPlainSelector(selector: JsonRecord): boolean {
  return Object.values(selector).some((value) => typeof value === 'string');
}

function canonicalScalar(key: string, value: unknown): unknown {
  if (value === null || (value === '' && !MEANINGFUL_WHEN_EMPTY.has(key))) return undefined;
  if ((value === false || value === 0) && DROPPED_WHEN_ZERO.has(key)) return undefined;
  return QUANTITIES.has(key) ? asQuantity(value) : value;
}

function canonicalList(key: string, list: readonly unknown[]): unknown[] | undefined {
  const items = list
    .filter((item) => item !== null && item !== undefined)
    .map((item) => (isRecord(item) ? canonicalRecord(item) : item));
  if (items.length === 0) return undefined;
  return key === 'volumeClaimTemplates' ? items.filter(isRecord).map(withPvcDefaults) : items;
}

function mapOrNothing(map: JsonRecord, convert: (value: unknown) => unknown): JsonRecord | undefined {
  let copy: JsonRecord | undefined;
  for (const key in map) {
    const value = map[key];
    if (value !== null && value !== undefined) setOwn((copy ??= {}), key, convert(value));
  }
  return copy;
}

function asQuantity(value: unknown): unknown {
  const text = typeof value === 'number' ? String(value) : value;
  return typeof text === 'string' && isQuantity(text) ? canonicalQuantity(text) : value;
}

/** Metacontroller replaces this list whole, so it must already hold what the server would add. */
function withPvcDefaults(pvc: JsonRecord): JsonRecord {
  const spec = { volumeMode: 'Filesystem', ...(isRecord(pvc.spec) ? pvc.spec : {}) };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', ...pvc, spec, status: { phase: 'Pending' } };
}

/** Before 1.34 the server stores a null `creationTimestamp` in each PVC template. The observed child tells which it does. */
export function withStoredNulls(child: KubeObject, observed: KubeObject | undefined): KubeObject {
  const path = ['spec', 'volumeClaimTemplates'];
  if (valueAt(observed, [...path, 0, 'metadata', 'creationTimestamp']) !== null) return child;
  const templates = listAt(child, path).filter(isRecord);
  const stored = templates.map((pvc) => replacedAt(pvc, ['metadata', 'creationTimestamp'], null));
  return stored.length === 0 ? child : (replacedAt(child, path, stored) as KubeObject);
}

function encodeStringData(secret: JsonRecord): void {
  const { stringData, data } = secret;
  if (!isRecord(stringData)) return;
  const encoded = mapOrNothing(stringData, (text) => Buffer.from(String(text)).toString('base64'));
  secret.data = { ...(isRecord(data) ? data : {}), ...encoded };
  delete secret.stringData;
}
