import { fieldName, isProblem } from '../kit/base/findings.ts';
import type { JsonRecord } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { type Admission, admitDocuments } from '../model/admit.ts';
import { describeFileFinding, type FileFinding, findingsInFile, findingsOnRest } from '../preview/file-findings.ts';
import { namespaceHints } from '../preview/namespace-hints.ts';
import { withPlansTried } from '../preview/plan-trial.ts';
import type { FileDocument } from '../yaml/documents.ts';
import type { Unreadable } from '../yaml/source-text.ts';
import { readInputs } from './inputs.ts';
import { EXIT } from './output.ts';

export interface Report {
  readonly documents: readonly FileDocument[];
  readonly admissions: readonly Admission<FileDocument>[];
  readonly failures: readonly Unreadable[];
  /** One for each finding, in the form that editors and CI systems link. */
  readonly lines: readonly string[];
  readonly summary: string;
  /** The same for a program. */
  readonly json: JsonRecord;
  readonly exitCode: number;
}

export interface AdmitFlags {
  readonly old?: string;
  readonly strict?: boolean;
  readonly namespace?: string;
  /** Also denies a document whose first sync would fail. */
  readonly triesPlan?: boolean;
}

/** What `check` and `render` share. */
export async function admitFiles(
  operators: readonly Operator[],
  paths: readonly string[],
  { old = '', strict = false, namespace, triesPlan = false }: AdmitFlags = {},
): Promise<Report> {
  const { documents, failures: unread } = await readInputs(paths, { namespace });
  const earlier = await readInputs(old === '' ? [] : [old], { mayBeEmpty: true, namespace });
  const failures = [...unread, ...earlier.failures];
  const stored =
    earlier.documents.length === 0
      ? []
      : await (await import('../preview/diff/compare.ts')).asInCluster(operators, earlier.documents, documents);
  const admitted = await admitDocuments(operators, documents, stored, 'apply');
  const admissions = triesPlan ? await withPlansTried(admitted, [...stored, ...documents]) : admitted;
  const findings = [
    ...admissions.flatMap(findingsInFile),
    ...findingsOnRest(operators, documents),
    ...namespaceHints(operators, earlier.documents, documents),
  ];

  const denied = admissions.filter(({ defaulted }) => defaulted === undefined).length;
  const counts = { allowed: admissions.length - denied, denied, unchecked: documents.length - admissions.length };
  const failing = strict ? findings.filter((found) => !isProblem(found)).length : 0;
  const summary = [
    `${counts.allowed} allowed, ${denied} denied`,
    ...count(counts.unchecked, 'document of another kind', 'documents of other kinds', 'not checked'),
    ...count(failures.length, 'input', 'inputs', 'unreadable'),
    ...count(failing, 'warning fails', 'warnings fail', '--strict'),
  ].join(', ');
  const exitCode = failures.length > 0 ? EXIT.unusable : denied + failing > 0 ? EXIT.denied : EXIT.ok;
  const json = { ...counts, unreadable: failures.length, findings: findingsAsJson(findings, failures) };
  return { documents, admissions, failures, lines: findings.map(describeFileFinding), summary, json, exitCode };
}

export function findingsAsJson(findings: readonly FileFinding[], failures: readonly Unreadable[] = []): JsonRecord[] {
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
