import jsonPatch from 'fast-json-patch';
import { type FetchLookups, mutate, provisionalName, type Submission, validate } from '../admission/judge.ts';
import { intendedOperator, notServed } from '../admission/review.ts';
import { type Finding, isProblem, problem } from '../kit/findings.ts';
import { isRecord, type JsonRecord, valueAt } from '../kit/json.ts';
import { type KubeObject, ObjectSet, splitApiVersion } from '../kit/objects.ts';
import { findOperator, type Operator } from '../kit/operator.ts';
import type { SourceDocument } from './documents.ts';
import { Neighbours } from './neighbours.ts';

export interface Admission {
  readonly operator: Operator;
  readonly document: SourceDocument;
  readonly findings: readonly Finding[];
  /** The object as the API server would store it, less what it assigns; `undefined` when it is denied. */
  readonly defaulted?: KubeObject & JsonRecord;
}

const TOP_LEVEL_FIELDS = new Set(['apiVersion', 'kind', 'metadata', 'spec', 'status']);

/**
 * Admits each document of a served kind as the two webhooks would, one after the other. Documents of other kinds
 * answer lookups. One that also stands among `stored` is judged as an update of that.
 */
export async function admitDocuments(
  operators: readonly Operator[],
  documents: readonly SourceDocument[],
  stored: readonly SourceDocument[] = [],
): Promise<Admission[]> {
  const neighbours = new Neighbours([...stored, ...documents]);
  const fetch: FetchLookups = (_lookups, namespace) => Promise.resolve(new ObjectSet(neighbours.in(namespace)));
  const storedByIdentity = new Map(stored.map(({ object }) => [identityOf(object), object]));
  const admissions: Admission[] = [];
  for (const document of documents) {
    const { apiVersion, kind } = document.object;
    const operator = intendedOperator(operators, apiVersion, kind);
    if (operator === undefined) continue;
    const outcome = findOperator([operator], apiVersion, kind)
      ? await admit(operator, document.object, storedByIdentity.get(identityOf(document.object)), fetch)
      : { findings: [notServed(operators, apiVersion, kind)] };
    admissions.push({ operator, document, ...outcome });
  }
  return admissions;
}

function identityOf(object: SourceDocument['object']): string {
  const [namespace, name] = ['namespace', 'name'].map((key) => valueAt(object, ['metadata', key]));
  return JSON.stringify([splitApiVersion(object.apiVersion).group, object.kind, namespace ?? 'default', name]);
}

async function admit(
  operator: Operator,
  written: SourceDocument['object'],
  stored: SourceDocument['object'] | undefined,
  fetch: FetchLookups,
): Promise<Pick<Admission, 'findings' | 'defaulted'>> {
  const old = stored && (await asStored(operator, stored, fetch));
  const submission = submissionOf(written, old);
  const strays = Object.keys(written)
    .filter((key) => !TOP_LEVEL_FIELDS.has(key))
    .map((key) => problem([key], 'unknown field; only metadata and spec belong at this level'));
  const mutation = await mutate(operator, submission, fetch);
  if (mutation.findings.some(isProblem)) return { findings: [...strays, ...mutation.findings] };
  const defaulted = completed(patched(submission.object, mutation.patch));
  const validation = await validate(operator, { ...submission, object: defaulted }, fetch);
  const findings = [...strays, ...mutation.findings, ...validation.findings];
  return findings.some(isProblem) ? { findings } : { findings, defaulted };
}

/** The API server discards a status that arrives with a write to the object itself. */
function submissionOf(written: SourceDocument['object'], old?: JsonRecord): Submission {
  const object = { ...written, status: old?.status };
  const requestVersion = splitApiVersion(written.apiVersion).version;
  return { operation: old === undefined ? 'CREATE' : 'UPDATE', object, old, requestVersion };
}

/** The old file may be the manifest as it was written, and not the object as it was stored. */
async function asStored(operator: Operator, old: SourceDocument['object'], fetch: FetchLookups): Promise<JsonRecord> {
  if (valueAt(old, ['metadata', 'uid']) !== undefined) return old;
  const { patch } = await mutate(operator, submissionOf(old), fetch);
  return patched(old, patch);
}

function patched(object: JsonRecord, patch: readonly unknown[] = []): JsonRecord {
  // The copy also separates the values that YAML aliases share.
  return jsonPatch.applyPatch(object, patch as jsonPatch.Operation[], false, false).newDocument;
}

function completed(object: JsonRecord): KubeObject & JsonRecord {
  const metadata = isRecord(object.metadata) ? object.metadata : {};
  const { generateName } = metadata;
  const name = metadata.name ?? (typeof generateName === 'string' ? provisionalName(generateName) : undefined);
  return { ...object, metadata: { ...metadata, name, namespace: metadata.namespace ?? 'default' } } as KubeObject &
    JsonRecord;
}
