// Reconciling and Stalled, by which kstatus and the tools built on it tell a rollout from a failure.
import { listBriefly } from '../kit/base/findings.ts';
import { type Condition, condition, findCondition } from '../kit/contract/conditions.ts';
import type { Hold, KstatusReasons } from '../kit/contract/definition.ts';

export const RECONCILING = 'Reconciling';
export const STALLED = 'Stalled';
export const CHILD_REFUSED = 'ChildRefused';

/** What the kit knows of a sync beyond the kind's own conditions. */
export interface Progress {
  readonly held?: Hold;
  /** The children that Metacontroller has yet to write or delete. */
  readonly pending?: readonly string[];
  /** Why the API server keeps refusing one of them. */
  readonly refusal?: string;
}

/** kstatus wants each of the two only while it is True, and never both. */
export function withKstatus(conditions: Condition[], reasons: KstatusReasons, progress: Progress): Condition[] {
  const own = conditions.filter(({ type }) => type !== RECONCILING && type !== STALLED);
  if (progress.held?.reason === 'Paused') return own;
  const stalled = whyStalled(own, reasons, progress);
  const cause = stalled ?? whyReconciling(own, reasons, progress);
  if (cause === undefined) return own;
  return [...own, condition(stalled ? STALLED : RECONCILING, true, cause.reason ?? 'Unknown', cause.message ?? '')];
}

type Cause = Pick<Condition, 'reason' | 'message'>;

function whyStalled(
  own: Condition[],
  { stalled, recovering = [] }: KstatusReasons,
  { held, refusal }: Progress,
): Cause | undefined {
  if (held !== undefined) return held;
  if (refusal !== undefined) return { reason: CHILD_REFUSED, message: refusal };
  if (recovering.includes(findCondition(own, 'Ready')?.reason ?? '')) return undefined;
  return own.find(({ reason = '' }) => stalled.includes(reason));
}

function whyReconciling(
  own: Condition[],
  { settled = [] }: KstatusReasons,
  { pending = [] }: Progress,
): Cause | undefined {
  const ready = findCondition(own, 'Ready');
  if (ready !== undefined && ready.status !== 'True' && !settled.includes(ready.reason ?? '')) return ready;
  const busy = own.find(({ type, status }) => (type === 'Progressing' || type === 'Degraded') && status === 'True');
  if (busy !== undefined || pending.length === 0) return busy;
  return {
    reason: 'ApplyingChildren',
    message: `Waiting for Metacontroller to apply ${listBriefly(pending)}; if this lasts, run keelhook doctor`,
  };
}
