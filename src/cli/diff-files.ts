import { intendedOperator } from '../admission/review.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { decoratorsOf } from '../model/decorations.ts';
import type { ParentChange } from '../preview/diff/change.ts';
import { compare } from '../preview/diff/compare.ts';
import { describeChange } from '../preview/diff/text.ts';
import { describeFileFinding, findingsOnRest } from '../preview/file-findings.ts';
import { namespaceHints } from '../preview/namespace-hints.ts';
import type { FileDocument } from '../yaml/documents.ts';
import { count, findingsAsJson } from './admit-files.ts';
import { type Inputs, readInputs } from './inputs.ts';
import { EXIT, printJson, type ReportFormat } from './output.ts';

const ACTIONS = ['added', 'changed', 'removed', 'refused', 'unchanged'] as const;

export interface DiffFlags {
  readonly output: ReportFormat;
  readonly namespace?: string;
}

/** Prints what the edit would do, and returns the exit code. */
export async function diffFiles(
  operators: readonly Operator[],
  paths: { readonly old: string; readonly edited: string },
  { output, namespace }: DiffFlags,
): Promise<number> {
  const old = await readInputs([paths.old], { mayBeEmpty: true, namespace });
  const edited = await readInputs([paths.edited], {
    mayBeEmpty: old.documents.length + old.failures.length > 0,
    namespace,
  });
  return printDiff(operators, old, edited, output);
}

/** `around` stands on both sides, and is not itself compared. */
export async function printDiff(
  operators: readonly Operator[],
  old: Inputs,
  edited: Inputs,
  format: ReportFormat,
  around: readonly FileDocument[] = [],
): Promise<number> {
  const failures = [...old.failures, ...edited.failures];
  // The parents in a file that could not be read would look added or removed.
  const changes = failures.length > 0 ? [] : await compare(operators, old.documents, edited.documents, around);
  const findings = [
    ...findingsOnRest(operators, edited.documents),
    ...namespaceHints(operators, old.documents, edited.documents),
  ];
  const counts = ACTIONS.map(
    (action) => [action, changes.filter((change) => change.action === action).length] as const,
  );
  const shown = changes.filter(({ action, findings }) => action !== 'unchanged' || findings.length > 0);
  const others = edited.documents.filter(
    ({ object }) =>
      !intendedOperator(operators, object.apiVersion, object.kind) && decoratorsOf(operators, object).length === 0,
  );

  if (format === 'json') {
    const parents = shown.map((change) => ({ ...change, findings: findingsAsJson(change.findings) }));
    printJson({
      ...Object.fromEntries(counts),
      unreadable: failures.length,
      findings: findingsAsJson(findings, failures),
      parents,
    });
  } else if (failures.length > 0) {
    for (const { message } of failures) console.error(message);
  } else {
    for (const found of findings) console.error(describeFileFinding(found));
    const hasColour = process.stdout.isTTY && process.stdout.hasColors();
    const summary = [
      ...counts.flatMap(([action, amount]) => (amount > 0 || action === 'changed' ? [`${amount} ${action}`] : [])),
      ...count(others.length, 'document of another kind', 'documents of other kinds', 'not compared'),
    ];
    process.stdout.write(
      [...shown.map((change) => describeChange(change, hasColour)), `${summary.join(', ')}\n`].join('\n'),
    );
  }
  return failures.length > 0 ? EXIT.unusable : exitCodeOf(changes);
}

function exitCodeOf(changes: readonly ParentChange[]): number {
  if (changes.some(({ action }) => action === 'refused')) return EXIT.unusable;
  return changes.some(({ action }) => action !== 'unchanged') ? EXIT.changed : EXIT.ok;
}
