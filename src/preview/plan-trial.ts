import { isBug, KeelhookError, safeMessage, stackFrames } from '../kit/base/errors.ts';
import { problem } from '../kit/base/findings.ts';
import type { Admission } from '../model/admit.ts';
import { InputObjects } from '../model/input-objects.ts';
import { firstSync } from '../model/settle.ts';
import type { FileDocument, SourceDocument } from '../yaml/documents.ts';

/** Denies each parent whose first sync fails. A cluster would store it, and give it neither children nor a status. */
export async function withPlansTried<Document extends SourceDocument>(
  admissions: readonly Admission<Document>[],
  documents: readonly SourceDocument[],
): Promise<Admission<Document>[]> {
  const inputs = new InputObjects(documents);
  const tried: Admission<Document>[] = [];
  for (const admission of admissions) {
    const { operator, defaulted, findings } = admission;
    try {
      if (defaulted !== undefined) await firstSync(operator, defaulted, inputs, new Date());
      tried.push(admission);
    } catch (error) {
      const cause = [safeMessage(error), ...(isBug(error) ? stackFrames(error).slice(0, 1) : [])].join(' ');
      const by = operator.decorates ? ` of ${operator.definition.name}` : '';
      const failure = problem([], `admission allows this, but every sync${by} would fail: ${cause}`, 'PlanFailed');
      tried.push({ ...admission, defaulted: undefined, findings: [...findings, failure] });
    }
  }
  return tried;
}

/** Among many parents, an error in a kind's plan must say which one met it. */
export function failingAt(document: FileDocument): (error: unknown) => never {
  return (error) => {
    throw error instanceof KeelhookError
      ? new KeelhookError(error.code, `${document.locate([])}: ${error.message}`)
      : error;
  };
}
