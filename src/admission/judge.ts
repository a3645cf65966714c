import jsonPatch from 'fast-json-patch';
import { safeMessage } from '../kit/base/errors.ts';
import { toJson } from '../kit/base/exact-json.ts';
import { type Finding, isProblem, problem, type Problem, warning } from '../kit/base/findings.ts';
import { isRecord, isWithin, type JsonRecord, pathOfPointer, sameJson, valueAt } from '../kit/base/json.ts';
import type { AdmissionContext, Lookup, Operation } from '../kit/contract/definition.ts';
import type { Operator } from '../kit/contract/operator.ts';
import {
  type AnyParent,
  defaultStored,
  findingsOf,
  type ParentReading,
  readParent,
  standingProblems,
} from '../kit/contract/parent.ts';
import { namespaceFor, objectsSeenBy } from '../kit/contract/scope.ts';
import type { PatchOperation } from '../kit/kube/cluster.ts';
import type { KubeObject } from '../kit/kube/objects.ts';
import { didYouMean } from '../kit/schema/suggest.ts';

export type Phase = 'mutate' | 'validate';

/** A write that awaits admission, as the API server or a file presents it. */
export interface Submission {
  readonly operation: Operation;
  readonly object: JsonRecord;
  readonly old?: JsonRecord;
  readonly requestVersion: string;
  readonly namespace?: string;
}

/** Leaves out the objects that do not exist, and fails on any other error. */
export type FetchLookups = (lookups: readonly Required<Lookup>[]) => Promise<readonly KubeObject[]>;

export interface Verdict {
  /** Any problem among them denies the write. */
  readonly findings: readonly Finding[];
  readonly patch?: readonly PatchOperation[];
}

interface ReviewContext {
  readonly operator: Operator;
  readonly submission: Submission;
  readonly current: ParentReading;
  readonly old: ParentReading | undefined;
  /** No mutation follows. */
  readonly isFinal?: boolean;
}

/** An answer holds no more warnings than this. */
const MAX_SUGGESTIONS = 100;

/** Defaults a write, as a patch of single leaves: all that the kind does not know stays byte for byte. */
export async function mutate(operator: Operator, submission: Submission, fetch: FetchLookups): Promise<Verdict> {
  const examined = open(operator, submission);
  const { parent, problems } = examined.current;
  // The CRD's own check comes next, and would end the write before the rules had their say.
  if (parent === undefined || problems.length > 0) {
    const verdict = await judge(examined, fetch);
    return verdict.findings.some(isProblem) ? verdict : { findings: [] };
  }
  const context = await contextFor(examined, parent, fetch);
  if ('severity' in context) return { findings: [context] };
  const defaulted = operator.definition.withDefaults(parent, context);
  const spec = isRecord(submission.object.spec) ? { spec: parent.spec } : {};
  const before = { metadata: parent.metadata, ...spec };
  const patch = patchBetween(before, { metadata: defaulted.metadata, spec: defaulted.spec });
  const findings = patch.flatMap((operation) => overruled(before, operation));
  // A file may have no metadata for a label to go into.
  const needsMetadata =
    !isRecord(submission.object.metadata) && patch.some(({ path }) => path.startsWith('/metadata/'));
  return { findings, patch: needsMetadata ? [{ op: 'add', path: '/metadata', value: {} }, ...patch] : patch };
}

function patchBetween(before: JsonRecord, after: JsonRecord): PatchOperation[] {
  try {
    return jsonPatch.compare(before, after) as PatchOperation[];
  } catch {
    // The library cannot copy a block that holds a bigint, so it gets rounded ones, and the values come from `after`.
    const rounded = (side: JsonRecord): object => JSON.parse(toJson(side)) as object;
    return (jsonPatch.compare(rounded(before), rounded(after)) as PatchOperation[]).map((step) =>
      step.op === 'remove' ? step : { ...step, value: valueAt(after, pathOfPointer(after, step.path)) },
    );
  }
}

export function validate(operator: Operator, submission: Submission, fetch: FetchLookups): Promise<Verdict> {
  return judge({ ...open(operator, submission), isFinal: true }, fetch);
}

function open(operator: Operator, submission: Submission): ReviewContext {
  const read = (object: JsonRecord): ParentReading => readParent(operator, object, submission.namespace);
  return { operator, submission, current: read(submission.object), old: submission.old && read(submission.old) };
}

async function judge(examined: ReviewContext, fetch: FetchLookups): Promise<Verdict> {
  // Removing a finalizer is an update, and refusing it would leave the object undeletable.
  if (isTerminating(examined)) return { findings: [] };
  const { current } = examined;
  const schemaFindings = [
    ...missingName(examined),
    ...current.problems.map((found) => (wasAlreadyBroken(examined, found) ? forgiven(found) : found)),
  ];
  const ruleFindings = current.parent === undefined ? [] : await applyRules(examined, named(current.parent), fetch);
  // A rule that trips over a field left out for breaking the schema says nothing new.
  const independent = outside(schemaFindings, ruleFindings);
  const unsupported = new Set(current.unsupportedFields);
  const unknown = current.unknownFields.map((path, index) => {
    const suggestion = index < MAX_SUGGESTIONS ? didYouMean(examined.operator.specSchema, path) : '';
    return unsupported.has(path)
      ? warning(
          path,
          `is not supported; nothing is created or changed while it is set${suggestion}`,
          'UnsupportedField',
        )
      : warning(path, `unknown field; it is kept, but has no effect${suggestion}`, 'UnknownField');
  });
  return { findings: [...schemaFindings, ...independent, ...unknown] };
}

function outside(broken: readonly Finding[], findings: Finding[]): Finding[] {
  if (broken.length === 0) return findings;
  // There may be tens of thousands, and few of them near a finding.
  const keys = new Set(findings.flatMap(({ path }) => path));
  const near = broken.filter(({ path }) => path.every((key) => keys.has(key)));
  const fields = new Set(near.map(({ path }) => JSON.stringify(path)));
  return findings.filter(({ path }) => !path.some((_key, last) => fields.has(JSON.stringify(path.slice(0, last + 1)))));
}

async function applyRules(examined: ReviewContext, parent: AnyParent, fetch: FetchLookups): Promise<Finding[]> {
  const { operator } = examined;
  const context = await contextFor(examined, parent, fetch);
  if ('severity' in context) return [context];
  const object = operator.definition.withDefaults(parent, context);
  const old = context.old && defaultStored(operator, context.old);
  if (old !== undefined && sameJson(object.spec, old.spec)) return [];
  const submitted = examined.isFinal === true ? parent : undefined;
  const findings = findingsOf(operator, object, { ...context, old, submitted });
  if (old === undefined || !findings.some(isProblem)) return findings;
  const standing = new Set(standingProblems(operator, old).map(identityOf));
  const isUnchanged = ({ path }: Finding): boolean => sameJson(valueAt(object, path), valueAt(old, path));
  return findings.map((found) =>
    isProblem(found) && standing.has(identityOf(found)) && isUnchanged(found) ? forgiven(found) : found,
  );
}

function identityOf({ code, path }: Finding): string {
  return JSON.stringify([code, path]);
}

async function contextFor(
  examined: ReviewContext,
  parent: AnyParent,
  fetch: FetchLookups,
): Promise<AdmissionContext<AnyParent, JsonRecord> | Problem> {
  const { operator, submission } = examined;
  const { operation, requestVersion } = submission;
  const old = examined.old?.parent;
  const isMetadataOnly = isTerminating(examined) || sameJson(parent.spec, old?.spec);
  const wanted = isMetadataOnly ? [] : (operator.definition.lookups?.(parent, operation) ?? []);
  try {
    const home = parent.metadata.namespace;
    const placed = wanted.map((lookup) => ({ ...lookup, namespace: namespaceFor(operator, home, lookup) }));
    const lookups = objectsSeenBy(operator, home, placed.length === 0 ? [] : await fetch(placed));
    return { operation, old, requestVersion, lookups, settings: operator.settings };
  } catch (error) {
    const names = wanted.map(({ resource, name }) => `${resource.kind} ${name}`).join(', ');
    return problem(
      ['spec'],
      `cannot be checked, because reading ${names} failed: ${safeMessage(error)}`,
      'LookupFailed',
    );
  }
}

function isTerminating({ old, current }: ReviewContext): boolean {
  return old !== undefined && (old.metadata.deletionTimestamp ?? current.metadata.deletionTimestamp) !== undefined;
}

function wasAlreadyBroken({ old, submission }: ReviewContext, found: Problem): boolean {
  if (old === undefined) return false;
  const { path } = found;
  if (!sameJson(valueAt(submission.object, path), valueAt(submission.old, path))) return false;
  // A field that is absent from both objects was only missing before if its block was there.
  return found.reason !== 'Required' || isRecord(valueAt(submission.old, path.slice(0, -1)));
}

function forgiven({ path, message, admissionOnly }: Problem): Finding {
  const consequence = admissionOnly ? '' : '; no change takes effect until this is fixed';
  return warning(path, `${message} (as before${consequence})`, 'StillInvalid');
}

function missingName({ current: { metadata, problems } }: ReviewContext): Problem[] {
  const path = ['metadata', 'name'];
  const isExplained = problems.some((found) => isWithin(path, found.path));
  return metadata.name !== '' || metadata.generateName || isExplained ? [] : [problem(path, 'is required', 'Required')];
}

const GENERATED_SUFFIX = 'xxxxx';
const MAX_GENERATED_NAME_LENGTH = 63;

/** Before the API server has completed a `generateName`, the rules see a name of the same shape and length. */
export function provisionalName(generateName: string): string {
  return generateName.slice(0, MAX_GENERATED_NAME_LENGTH - GENERATED_SUFFIX.length) + GENERATED_SUFFIX;
}

function named(parent: AnyParent): AnyParent {
  const { name, generateName } = parent.metadata;
  if (name !== '' || generateName === undefined) return parent;
  return { ...parent, metadata: { ...parent.metadata, name: provisionalName(generateName) } };
}

/** Nothing that the user wrote changes in silence. */
function overruled(before: JsonRecord, { op, path, value }: PatchOperation): Finding[] {
  if (op === 'add' || !path.startsWith('/spec/')) return [];
  const field = pathOfPointer(before, path);
  if (op === 'remove') return [warning(field, 'has no effect here, and was removed', 'NoEffect')];
  const shown = typeof value === 'number' || typeof value === 'boolean' ? ` with ${value}` : '';
  return [warning(field, `the given value was replaced${shown}`, 'Replaced')];
}
