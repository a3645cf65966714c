import { withDeadline } from '../kit/base/deadline.ts';
import { safeMessage } from '../kit/base/errors.ts';
import { liveAccess } from './live-access.ts';
import type { EffectContext } from './perform.ts';

const DEADLINE_MS = 4000;

export interface Observation {
  readonly observed?: unknown;
  readonly observeFailure?: string;
  readonly missedObservation?: boolean;
}

/** Runs a kind's `observe`. When that fails or is late, the plan goes ahead without it. */
export async function observe(context: EffectContext): Promise<Observation> {
  const { operator, input, cluster } = context;
  const { definition } = operator;
  if (cluster === undefined || definition.observe === undefined) return {};
  let missedObservation = false;
  const noteError = (error: unknown): void => {
    missedObservation = true;
    context.noteError?.(error);
  };
  try {
    const { namespace } = input.parent.metadata;
    const observed = await withDeadline(Math.min(DEADLINE_MS, context.timeLeft()), async (signal) =>
      definition.observe?.(input, liveAccess({ ...context, cluster, noteError }, namespace, signal)),
    );
    return { observed, missedObservation };
  } catch (error) {
    noteError(error);
    return { observeFailure: safeMessage(error), missedObservation };
  }
}
