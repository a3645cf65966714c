import { describeFinding } from '../kit/findings.ts';
import type { Operator } from '../kit/operator.ts';
import { type Admission, admitDocuments } from '../offline/admit.ts';
import type { SourceDocument } from '../offline/documents.ts';
import { EXIT } from './exit.ts';
import { readInputs } from './inputs.ts';

export interface Report {
  readonly documents: readonly SourceDocument[];
  readonly admissions: readonly Admission[];
  /** One for each finding, in the form that editors and CI systems link. */
  readonly lines: readonly string[];
  readonly summary: string;
  readonly exitCode: number;
}

/** What `check` and `render` share. Unreadable input is reported on standard error at once. */
export async function admitFiles(
  operators: readonly Operator[],
  paths: readonly string[],
  old?: string,
): Promise<Report> {
  const { documents, failures } = await readInputs(paths);
  const stored = old === undefined ? { documents: [], failures: [] } : await readInputs([old]);
  const unreadable = [...failures, ...stored.failures];
  for (const failure of unreadable) console.error(failure);

  const admissions = await admitDocuments(operators, documents, stored.documents);
  const lines = admissions.flatMap(({ document, findings }) =>
    findings.map((found) => `${document.locate(found.path)}: ${found.severity}: ${describeFinding(found)}`),
  );
  const denied = admissions.filter(({ defaulted }) => defaulted === undefined).length;
  const summary = [
    `${admissions.length - denied} allowed, ${denied} denied`,
    ...count(
      documents.length - admissions.length,
      'document of another kind',
      'documents of other kinds',
      'not checked',
    ),
    ...count(unreadable.length, 'input', 'inputs', 'unreadable'),
  ].join(', ');
  const exitCode = Math.max(denied > 0 ? EXIT.denied : EXIT.ok, unreadable.length > 0 ? EXIT.unusable : EXIT.ok);
  return { documents, admissions, lines, summary, exitCode };
}

function count(amount: number, one: string, several: string, state: string): string[] {
  return amount === 0 ? [] : [`${amount} ${amount === 1 ? one : several} ${state}`];
}
