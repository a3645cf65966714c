import { toJson } from '../base/exact-json.ts';
import { type Finding, holdsParent, isProblem, problem, type Problem } from '../base/findings.ts';
import { isRecord, type JsonRecord, type Path, valueAt, withoutNulls } from '../base/json.ts';
import { lastAppliedBytes, MAX_CHILD_BYTES } from '../kube/last-applied.ts';
import { type KubeObject, type Metadata, ObjectSet, type Parent } from '../kube/objects.ts';
import { metadataField } from '../schema/metadata.ts';
import { asNode } from '../schema/node.ts';
import { compileReader } from '../schema/reader.ts';
import type { AdmissionContext } from './definition.ts';
import { childTypesOf, type Operator } from './operator.ts';

export type AnyParent = Parent<JsonRecord, JsonRecord>;

export interface ParentReading {
  /** Without its broken fields, and not defaulted. `undefined` when no valid spec would remain. */
  readonly parent: AnyParent | undefined;
  readonly metadata: AnyParent['metadata'];
  readonly status: JsonRecord | undefined;
  readonly problems: readonly Problem[];
  readonly unknownFields: readonly Path[];
  /** Those of the unknown fields for which the parent is held. */
  readonly unsupportedFields: readonly Path[];
}

const readMetadata = compileReader<Partial<Metadata>>(asNode(metadataField), ['metadata']);

export function readParent(operator: Operator, object: JsonRecord, namespace = 'default'): ParentReading {
  const { apiVersion, kind, clusterScoped } = operator.type;
  const completed = (given?: Partial<Metadata>): AnyParent['metadata'] => ({
    name: '',
    namespace,
    uid: '',
    ...given,
    ...(clusterScoped && { namespace: '' }),
  });
  // A broken status says nothing of the spec, and the next sync replaces it.
  const status = object.status === undefined ? undefined : operator.readStatus(object.status).value;
  if (operator.decorates !== undefined) {
    // Its schema and its rules are its owner's, so it is passed on whole. It may have no spec at all.
    const metadata = completed(isRecord(object.metadata) ? (withoutNulls(object.metadata) as Metadata) : {});
    const parent = { ...object, apiVersion, kind, metadata } as AnyParent;
    return { parent, metadata, status, problems: [], unknownFields: [], unsupportedFields: [] };
  }
  const written = readMetadata(withoutManagedFields(object.metadata ?? {}));
  const spec = operator.readSpec(object.spec ?? {});
  const metadata = completed(written.value);
  return {
    parent: spec.value && { apiVersion, kind, metadata, spec: spec.value, status },
    metadata,
    status,
    problems: [...written.problems, ...spec.problems],
    unknownFields: spec.unknownFields,
    unsupportedFields: operator.definition.holdsUnknownFields
      ? spec.unknownFields.filter((path) => !isEmpty(valueAt(object, path)))
      : [],
  };
}

/** The API server's own record grows with the spec, and is not the user's to shorten. */
function withoutManagedFields(metadata: unknown): unknown {
  return isRecord(metadata) && 'managedFields' in metadata ? { ...metadata, managedFields: undefined } : metadata;
}

/** Charts write `{}`, `[]` or `""` for a feature that is not in use. */
function isEmpty(value: unknown): boolean {
  return value === '' || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
}

function unchanged(operator: Operator, stored: AnyParent): AdmissionContext<AnyParent, JsonRecord> {
  const { definition, settings } = operator;
  const requestVersion = definition.resource.version;
  return { operation: 'UPDATE', old: stored, requestVersion, lookups: new ObjectSet(), settings };
}

/** A stored object may be older than the webhook, so nothing relies on its defaults being there. */
export function defaultStored(operator: Operator, stored: AnyParent): AnyParent {
  return operator.definition.withDefaults(stored, unchanged(operator, stored));
}

/** The rules that a stored, defaulted object breaks as it stands. */
export function standingProblems(operator: Operator, stored: AnyParent): Problem[] {
  return findingsOf(operator, stored, unchanged(operator, stored)).filter(isProblem);
}

/** What the kind's rules say of a defaulted object, and then the kit's own. */
export function findingsOf(
  operator: Operator,
  parent: AnyParent,
  context: AdmissionContext<AnyParent, JsonRecord>,
): Finding[] {
  const findings = [...(operator.definition.validate?.(parent, context) ?? [])];
  return findings.some(holdsParent) ? findings : [...findings, ...childSizeProblems(operator, parent)];
}

const SMALL_SPEC_LENGTH = 8 * 1024;
/** Each child comes back in the next request at over twice its size, and that must fit as well. */
const MAX_TOTAL_MIB = 16;

/** Unless a kind repeats one field for each item of another, such a spec fills no child, and none need be measured. */
export function isSmallSpec(spec: object): boolean {
  return toJson(spec).length < SMALL_SPEC_LENGTH;
}

/** `path` is the field that fills `child`. */
export function tooLarge(path: Path, child: KubeObject): Problem {
  const [size, limit] = [Math.ceil(lastAppliedBytes(child) / 1024), MAX_CHILD_BYTES / 1024];
  return problem(
    path,
    `makes ${child.kind} ${child.metadata.name} ${size} KiB as JSON; a child can be ${limit} KiB`,
    'TooLarge',
  );
}

/** Denies a spec whose first sync could never be answered or applied. `parent` is defaulted, and breaks no rule. */
function childSizeProblems(operator: Operator, parent: AnyParent): Problem[] {
  const { definition, settings } = operator;
  if (operator.decorates !== undefined || isSmallSpec(parent.spec) || childTypesOf(operator).length === 0) return [];
  const nothing = new ObjectSet();
  const input = { parent, children: nothing, related: nothing, observed: undefined, now: new Date(0), settings };
  let total = 0;
  for (const child of definition.plan(input).children) {
    const bytes = lastAppliedBytes(child);
    if (bytes > MAX_CHILD_BYTES) return [tooLarge(['spec'], child)];
    total += bytes;
    if (total > MAX_TOTAL_MIB * 2 ** 20) {
      return [problem(['spec'], `makes children of more than ${MAX_TOTAL_MIB} MiB in all`, 'TooLarge')];
    }
  }
  return [];
}
