import { type FetchLookups, mutate, provisionalName, type Submission, validate } from '../admission/judge.ts';
import { intendedOperator, notServed } from '../admission/review.ts';
import { toJson } from '../kit/base/exact-json.ts';
import { type Finding, isProblem, problem, warning } from '../kit/base/findings.ts';
import { isRecord, type JsonRecord, type Path, valueAt } from '../kit/base/json.ts';
import { findOperator, type Operator } from '../kit/contract/operator.ts';
import { readParent } from '../kit/contract/parent.ts';
import { objectsSeenBy } from '../kit/contract/scope.ts';
import { type AnyObject, type KubeObject, splitApiVersion } from '../kit/kube/objects.ts';
import { metadataField } from '../kit/schema/metadata.ts';
import { closestName } from '../kit/schema/suggest.ts';
import type { Manifest, SourceDocument } from '../yaml/documents.ts';
import { distinct, type PolicySetting, runPolicies } from './admit-policies.ts';
import { InputObjects } from './input-objects.ts';
import { applyOnto, isFromCluster, lastAppliedManifest } from './kubectl-apply.ts';
import { differences, patched } from './patches.ts';
import { metadataProblems } from './server-metadata.ts';

export interface Judgement {
  readonly findings: readonly Finding[];
  /** The object as the API server would store it, less what it assigns; `undefined` when it is denied. */
  readonly defaulted?: AnyObject;
  /** The object as the first policy saw it. */
  readonly beforePolicies?: JsonRecord;
}

export interface Admission<Document extends SourceDocument = SourceDocument> extends Judgement {
  readonly operator: Operator;
  readonly document: Document;
}

/** The kubectl command by which a document updates a stored object. */
export type Update = 'replace' | 'apply';

const TOP_LEVEL_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];
const METADATA_FIELDS = [
  ...Object.keys(metadataField.properties),
  'selfLink',
  'deletionGracePeriodSeconds',
  'managedFields',
];

/**
 * Admits each document of a served kind as the two webhooks would, one after the other. Documents of other kinds
 * answer lookups. One that also stands among `stored` is judged as an update of that.
 */
export async function admitDocuments<Document extends SourceDocument>(
  operators: readonly Operator[],
  documents: readonly Document[],
  stored: readonly SourceDocument[] = [],
  update: Update = 'replace',
  policies?: PolicySetting,
): Promise<Admission<Document>[]> {
  const inputs = new InputObjects([...stored, ...documents]);
  const storedByIdentity = byIdentity(stored);
  const admissions: Admission<Document>[] = [];
  for (const document of documents) {
    const { apiVersion, kind } = document.object;
    const operator = intendedOperator(operators, apiVersion, kind);
    if (operator === undefined) continue;
    const given = storedByIdentity.get(identityOf(document.object))?.object;
    const old = given && (isFromCluster(given) ? given : await withDefaults(operator, given, inputs));
    admissions.push({
      operator,
      document,
      ...(await admitOne(operator, document.object, inputs, old, update, policies)),
    });
  }
  return admissions;
}

export function identityOf(object: Manifest | KubeObject): string {
  const [namespace, name, prefix] = ['namespace', 'name', 'generateName'].map((key) =>
    valueAt(object, ['metadata', key]),
  );
  return toJson([splitApiVersion(object.apiVersion).group, object.kind, namespace ?? 'default', name ?? [prefix]]);
}

/** Of two with one name, the later counts. */
export function byIdentity<Document extends SourceDocument>(documents: readonly Document[]): Map<string, Document> {
  return new Map(documents.map((document) => [identityOf(document.object), document]));
}

export async function admitOne(
  operator: Operator,
  written: Manifest,
  inputs: InputObjects,
  old?: JsonRecord,
  update: Update = 'apply',
  policies?: PolicySetting,
): Promise<Judgement> {
  const { apiVersion, kind } = written;
  if (operator.decorates !== undefined) {
    return { findings: [], defaulted: completed(operator, old ? applyOnto(old, written) : written) };
  }
  if (!findOperator([operator], apiVersion, kind)) return { findings: [notServed([operator], apiVersion, kind)] };
  const judge = (object: Manifest): Promise<Judgement> => admit(operator, object, old, inputs, policies);
  if (old === undefined || update === 'replace') return judge(written);
  const applied = await judge(applyOnto(old, written));
  if (lastAppliedManifest(old) !== undefined) return applied;
  return { ...applied, findings: [...applied.findings, ...keptFields(applied, await judge(written))] };
}

/** Those that the manifest leaves out, and that only replacing the object would remove. */
function keptFields({ defaulted: applied }: Judgement, { defaulted: replaced }: Judgement): Finding[] {
  if (applied === undefined || replaced === undefined) return [];
  const message = 'keeps its old value: with no last-applied annotation, kubectl apply removes nothing; set it to null';
  return differences({ spec: applied.spec }, { spec: replaced.spec }).map((path) => warning(path, message, 'Kept'));
}

function lookupsIn(inputs: InputObjects): FetchLookups {
  return (lookups) =>
    Promise.resolve(lookups.flatMap(({ resource, namespace, name }) => inputs.get(namespace, resource, name) ?? []));
}

async function admit(
  operator: Operator,
  written: Manifest,
  old: JsonRecord | undefined,
  inputs: InputObjects,
  policies?: PolicySetting,
): Promise<Judgement> {
  const fetch = lookupsIn(inputs);
  const submission = submissionOf(written, old);
  const strays = [
    ...strayFields(written, [], TOP_LEVEL_FIELDS, '; only metadata and spec belong at this level'),
    ...strayFields(written.metadata, ['metadata'], METADATA_FIELDS),
    ...metadataProblems(written.metadata),
  ];
  const mutation = await mutate(operator, submission, fetch);
  if (mutation.findings.some(isProblem)) return { findings: [...strays, ...mutation.findings] };
  const beforePolicies = patched(submission.object, mutation.patch) as Manifest;
  const amended = runPolicies(policies, 'mutate', { ...submission, object: beforePolicies });
  if (amended.findings.some(isProblem)) return { findings: [...strays, ...mutation.findings, ...amended.findings] };
  const defaulted = completed(operator, amended.object);
  const policed = runPolicies(policies, 'validate', { ...submission, object: defaulted });
  const validation = await validate(operator, { ...submission, object: defaulted }, fetch);
  const findings = [...strays, ...mutation.findings, ...validation.findings, ...distinct(amended, policed)];
  if (findings.some(isProblem)) return { findings };
  return { findings: [...findings, ...relatedWarnings(operator, defaulted, inputs)], defaulted, beforePolicies };
}

function relatedWarnings(operator: Operator, defaulted: AnyObject, inputs: InputObjects): Finding[] {
  const { definition } = operator;
  if (definition.validateRelated === undefined) return [];
  const { parent } = readParent(operator, defaulted);
  // Reading every object of a kind for each parent would take quadratic time.
  const related = inputs.relatedTo(operator, defaulted, (rule) => !('all' in rule));
  if (parent === undefined) return [];
  return [...definition.validateRelated(parent, objectsSeenBy(operator, parent.metadata.namespace, related))];
}

/** kubectl has the API server refuse these. */
function strayFields(block: unknown, path: Path, known: readonly string[], advice = ''): Finding[] {
  return Object.keys(isRecord(block) ? block : {})
    .filter((key) => !known.includes(key))
    .map((key) => {
      const meant = closestName(key, known);
      return problem(
        [...path, key],
        `unknown field${meant === undefined ? advice : `; did you mean ${meant}?`}`,
        'UnknownField',
      );
    });
}

/** The API server discards a status that arrives with a write to the object itself. */
function submissionOf(written: Manifest, old?: JsonRecord): Submission {
  const object = { ...written, status: old?.status };
  const requestVersion = splitApiVersion(written.apiVersion).version;
  return { operation: old === undefined ? 'CREATE' : 'UPDATE', object, old, requestVersion };
}

/** A manifest as its creation would have stored it, had no rule objected. It keeps a status that it has. */
export async function withDefaults(operator: Operator, manifest: Manifest, inputs: InputObjects): Promise<AnyObject> {
  if (operator.decorates !== undefined) return completed(operator, manifest);
  const { patch } = await mutate(operator, submissionOf(manifest), lookupsIn(inputs));
  return completed(operator, patched(manifest, patch));
}

function completed({ type }: Operator, object: JsonRecord): AnyObject {
  const metadata = isRecord(object.metadata) ? object.metadata : {};
  const { generateName } = metadata;
  const name = metadata.name ?? (typeof generateName === 'string' ? provisionalName(generateName) : undefined);
  const namespace = type.clusterScoped ? undefined : (metadata.namespace ?? 'default');
  return { ...object, metadata: { ...metadata, name, namespace } } as AnyObject;
}
