import { isNamespaceType } from '../admission/policy-scope.ts';
import { isBug, stackFrames } from '../kit/base/errors.ts';
import { fieldName, isProblem } from '../kit/base/findings.ts';
import { type JsonRecord, textAt } from '../kit/base/json.ts';
import { operatorsIn, policiesIn, type Served } from '../kit/contract/policy.ts';
import { admitOthers } from '../model/admit-others.ts';
import { labelsIn, type PolicySetting, userNamed } from '../model/admit-policies.ts';
import { type Admission, admitDocuments, type Judgement } from '../model/admit.ts';
import { decorationsOf } from '../model/decorations.ts';
import { describeFileFinding, type FileFinding, findingsInFile, findingsOnRest } from '../preview/file-findings.ts';
import { namespaceHints } from '../preview/namespace-hints.ts';
import { withPlansTried } from '../preview/plan-trial.ts';
import type { FileDocument, SourceDocument } from '../yaml/documents.ts';
import type { Unreadable } from '../yaml/source-text.ts';
import { readInputs } from './inputs.ts';
import { EXIT } from './output.ts';
import type { PolicyFlags } from './policy-flags.ts';

export interface Report {
  readonly documents: readonly FileDocument[];
  /** Of the parents: one for the kind that serves a document, and one for each of its decorators. */
  readonly admissions: readonly Admission<FileDocument>[];
  /** Those, and the documents that only policies know, in the order of the input. */
  readonly judgements: readonly (Judgement & { readonly document: FileDocument })[];
  readonly failures: readonly Unreadable[];
  /** One for each finding, in the form that editors and CI systems link. */
  readonly lines: readonly string[];
  readonly summary: string;
  /** The same for a program. */
  readonly json: JsonRecord & { readonly findings: readonly JsonFinding[] };
  readonly exitCode: number;
}

export interface JsonFinding {
  readonly file?: string;
  readonly line?: number;
  readonly column?: number;
  readonly severity: string;
  readonly code?: string;
  readonly reason?: string;
  readonly field?: string;
  readonly message: string;
}

export interface AdmitFlags extends PolicyFlags {
  readonly old?: string;
  readonly strict?: boolean;
  /** Judges each document's deletion, for which only policies have rules. */
  readonly delete?: boolean;
  readonly namespace?: string;
  /** Also denies a document whose first sync would fail. */
  readonly triesPlan?: boolean;
}

/** What `check` and `render` share. */
export async function admitFiles(
  served: readonly Served[],
  paths: readonly string[],
  flags: AdmitFlags = {},
): Promise<Report> {
  const { old = '', strict = false, namespace, triesPlan = false } = flags;
  const operators = operatorsIn(served);
  const { documents, failures: unread } = await readInputs(paths, { namespace });
  const earlier = await readInputs(old === '' ? [] : [old], { mayBeEmpty: true, namespace });
  const failures = [...unread, ...earlier.failures];
  const stored =
    earlier.documents.length === 0
      ? []
      : await (await import('../preview/diff/compare.ts')).asInCluster(operators, earlier.documents, documents);
  const setting = policySetting(served, flags, [...stored, ...documents]);
  const admitted = await admitDocuments(flags.delete ? [] : operators, documents, stored, 'apply', setting);
  const tried = (some: Admission<FileDocument>[]): Promise<Admission<FileDocument>[]> =>
    triesPlan ? withPlansTried(some, [...stored, ...documents]) : Promise.resolve(some);
  const admissions = await tried(admitted);
  const parents = new Set(admissions.map(({ document }) => document));
  const others = admitOthers(
    setting,
    documents.filter((document) => !parents.has(document)),
    stored,
    flags.delete,
  );
  const decorations = await tried(
    await decorationsOf(flags.delete ? [] : operators, documents, [...admissions, ...others]),
  );
  // The later of two for one document counts, and a decorator overrules admission only by failing.
  const failed = decorations.filter(({ defaulted }) => defaulted === undefined);
  const byDocument = new Map(
    [...decorations, ...admissions, ...others, ...failed].map((judgement) => [judgement.document, judgement]),
  );
  const judgements = documents.flatMap((document) => byDocument.get(document) ?? []);
  const findings = [
    ...admissions.flatMap(findingsInFile),
    ...[...others, ...decorations].flatMap(({ document, findings }) =>
      findings.map((found) => ({ ...found, position: document.position(found.path) })),
    ),
    ...findingsOnRest(operators, documents),
    ...namespaceHints(operators, earlier.documents, documents),
  ];

  const denied = judgements.filter(({ defaulted }) => defaulted === undefined).length;
  const counts = { allowed: judgements.length - denied, denied, unchecked: documents.length - judgements.length };
  const failing = strict ? findings.filter((found) => !isProblem(found)).length : 0;
  const summary = [
    `${counts.allowed} allowed, ${denied} denied`,
    ...count(counts.unchecked, 'document of another kind', 'documents of other kinds', 'not checked'),
    ...count(failures.length, 'input', 'inputs', 'unreadable'),
    ...count(failing, 'warning fails', 'warnings fail', '--strict'),
  ].join(', ');
  const exitCode = failures.length > 0 ? EXIT.unusable : denied + failing > 0 ? EXIT.denied : EXIT.ok;
  const json = { ...counts, unreadable: failures.length, findings: findingsAsJson(findings, failures) };
  return {
    documents,
    admissions: [...admissions, ...decorations],
    judgements,
    failures,
    lines: findings.map(describeFileFinding),
    summary,
    json,
    exitCode,
  };
}

/** The cluster as the flags describe it, with the namespaces that stand among the documents. */
function policySetting(
  served: readonly Served[],
  flags: PolicyFlags,
  documents: readonly SourceDocument[],
): PolicySetting {
  const namespaces = new Map(
    documents
      .filter(({ object }) => isNamespaceType(object))
      .map(({ object }) => [textAt(object, 'metadata', 'name'), labelsIn(object)]),
  );
  return {
    policies: policiesIn(served),
    operators: operatorsIn(served),
    user: userNamed(flags.as, flags.asGroup),
    namespace: flags.keelhookNamespace,
    metacontrollerNamespace: flags.metacontrollerNamespace,
    labelsOf: (name) => namespaces.get(name),
    // There is no log to say where the rule threw.
    onFailure: (error, findings) =>
      findings.map((found) => ({
        ...found,
        message: [found.message, ...(isBug(error) ? stackFrames(error).slice(0, 1) : [])].join(' '),
      })),
  };
}

export function findingsAsJson(findings: readonly FileFinding[], failures: readonly Unreadable[] = []): JsonFinding[] {
  return [
    ...failures.map(({ position, reason }) => ({
      ...position,
      severity: 'error',
      code: 'Unreadable',
      reason: 'Unreadable',
      message: reason,
    })),
    ...findings.map((found) => ({
      ...found.position,
      severity: found.severity,
      code: found.code,
      reason: isProblem(found) ? found.reason : undefined,
      field: fieldName(found.path),
      message: found.message,
    })),
  ];
}

export function count(amount: number, one: string, several: string, state: string): string[] {
  return amount === 0 ? [] : [`${amount} ${amount === 1 ? one : several} ${state}`];
}
