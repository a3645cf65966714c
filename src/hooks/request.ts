import { KeelhookError } from '../kit/base/errors.ts';
import { fieldName } from '../kit/base/findings.ts';
import { isRecord, type JsonRecord, type Path, textAt, valueAt } from '../kit/base/json.ts';
import { isParentType, type Operator } from '../kit/contract/operator.ts';
import { type ParentReading, readParent } from '../kit/contract/parent.ts';
import { crossesNamespaces, objectsSeenBy } from '../kit/contract/scope.ts';
import type { KubeObject, ObjectSet } from '../kit/kube/objects.ts';

export interface HookRequest {
  readonly reading: ParentReading;
  /** Exactly as stored, to tell whether the reply changes it. */
  readonly storedStatus: unknown;
  readonly children: ObjectSet;
  readonly related: ObjectSet;
}

/** Children, or related objects. Room for 2,000 pods with five PVCs each, and more. */
const MAX_OBJECTS = 20_000;

/** Reads a sync or finalize request. Guessing at a broken one could delete children, so it fails instead. */
export function parseHookRequest(operator: Operator, body: unknown): HookRequest {
  const [parentKey, childrenKey] = operator.isDecorator ? ['object', 'attachments'] : ['parent', 'children'];
  const reading = parseParent(operator, body, parentKey);
  const home = reading.metadata.namespace;
  const isInReach = ({ metadata: { namespace = home } }: KubeObject): boolean =>
    namespace === home || crossesNamespaces(operator);
  const seen = (key: string): ObjectSet => objectsSeenBy(operator, home, parseObjects(body, key).filter(isInReach));
  return {
    reading,
    storedStatus: valueAt(body, [parentKey, 'status']),
    children: seen(childrenKey),
    related: seen('related'),
  };
}

export function parseParent(operator: Operator, body: unknown, key: string): ParentReading {
  const parent = valueAt(body, [key]);
  if (!isRecord(parent)) throw malformed([key], 'must be an object');
  const { apiVersion, kind } = parent;
  if (typeof apiVersion !== 'string' || typeof kind !== 'string' || !isParentType(operator, apiVersion, kind)) {
    throw malformed([key], `must be a ${operator.type.kind} of ${operator.type.apiVersion}`);
  }
  if (operator.decorates && !operator.type.clusterScoped && textAt(parent, 'metadata', 'namespace') === undefined) {
    throw malformed(
      [key, 'metadata', 'namespace'],
      "is missing; if the kind has none, give its resourceType() 'Cluster'",
    );
  }
  const reading = readParent(operator, parent);
  if (textAt(reading.metadata, 'name') === undefined)
    throw malformed([key, 'metadata', 'name'], 'must be a valid name');
  return reading;
}

function parseObjects(body: unknown, key: string): KubeObject[] {
  const objects: KubeObject[] = [];
  for (const [type] of entriesAt(body, [key])) {
    for (const [name, object] of entriesAt(body, [key, type])) {
      if (!isRecord(object) || typeof valueAt(object, ['metadata', 'name']) !== 'string') {
        throw malformed([key, type, name], 'must be an object with metadata.name');
      }
      if (objects.push(typed(object, type)) > MAX_OBJECTS) {
        throw new KeelhookError('BodyTooLarge', `${key} holds over ${MAX_OBJECTS.toLocaleString('en')} objects`);
      }
    }
  }
  return objects;
}

function entriesAt(body: unknown, path: Path): [string, unknown][] {
  const value = valueAt(body, path) ?? {};
  if (!isRecord(value)) throw malformed(path, 'must be an object');
  return Object.entries(value);
}

/** `type` is Metacontroller's map key, such as `Deployment.apps/v1`. */
function typed(object: JsonRecord, type: string): KubeObject {
  const dot = type.indexOf('.');
  return { ...object, kind: type.slice(0, dot), apiVersion: type.slice(dot + 1) } as KubeObject;
}

function malformed(path: Path, cause: string): KeelhookError {
  return new KeelhookError('MalformedRequest', `not a hook request: ${fieldName(path)} ${cause}`);
}
