import { holdsParent, problem, type Problem, summarize } from '../kit/base/findings.ts';
import type { Hold } from '../kit/contract/definition.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { type AnyParent, defaultStored, type ParentReading, standingProblems } from '../kit/contract/parent.ts';
import type { Metadata } from '../kit/kube/objects.ts';
import { isSelected } from '../kit/kube/selectors.ts';

export const PAUSED_ANNOTATION = 'keelhook/paused';

export type HookName = 'sync' | 'finalize';

/** The defaulted parent to plan for, or else why nothing may be planned. */
export function admitStored(
  operator: Operator,
  hook: HookName,
  reading: ParentReading,
  isKnownValid = false,
): AnyParent | Hold {
  if (reading.metadata.annotations?.[PAUSED_ANNOTATION] === 'true') {
    return { reason: 'Paused', message: `Nothing is changed while the annotation ${PAUSED_ANNOTATION} is "true"` };
  }
  if (reading.parent === undefined || reading.problems.length > 0) return heldFor('InvalidSpec', reading.problems);
  const unsupported = reading.unsupportedFields.map((path) => problem(path, 'is not supported', 'UnsupportedField'));
  if (hook === 'sync' && unsupported.length > 0) return heldFor('UnsupportedFields', unsupported);
  const parent = defaultStored(operator, reading.parent);
  // A broken rule is no reason to skip a clean-up.
  const problems = hook === 'sync' && !isKnownValid ? standingProblems(operator, parent).filter(holdsParent) : [];
  return problems.length === 0 ? parent : heldFor('InvalidSpec', problems);
}

/** To take a decorator's label or annotation off an object is to ask for its clean-up. */
export function isDueToFinalize({ definition, decorates }: Operator, metadata: Partial<Metadata>): boolean {
  const isLeaving = metadata.deletionTimestamp !== undefined || !isSelected(metadata, decorates);
  return definition.finalize !== undefined && isLeaving;
}

function heldFor(reason: Hold['reason'], problems: readonly Problem[]): Hold {
  return { reason, message: `Nothing is changed until this is fixed: ${summarize(problems)}` };
}
