import { findCondition, timestamp, trueCondition } from '../../kit/index.ts';
import type { Condition, Status } from './schema.ts';

export const UPGRADING = 'Upgrading';
export const ROLLING_BACK = 'RollbackInProgress';
export const ERROR = 'Error';

/** The reasons of the Error condition, each with that of its Event. */
export const EVENT_REASONS = {
  UpgradeFailed: 'UPGRADE_ERROR',
  RollbackFailed: 'ROLLBACK_ERROR',
  DecommissionFailed: 'DECOMMISSION_ERROR',
  ZookeeperCleanupFailed: 'ZKMETA_CLEANUP_ERROR',
} as const;

export type Cause = Pick<Condition, 'reason' | 'message'>;

export interface Failure {
  readonly reason: keyof typeof EVENT_REASONS;
  readonly message: string;
}

/** The stored failure, if it has one of these reasons. */
export function storedFailure(status: Status | undefined, ...reasons: Failure['reason'][]): Failure | undefined {
  const error = trueCondition(status, ERROR);
  const reason = reasons.find((candidate) => candidate === error?.reason);
  return reason && { reason, message: error?.message ?? '' };
}

/** True with a cause, False without. */
export function flag(type: string, cause: Cause | undefined): Condition {
  return { type, status: cause ? 'True' : 'False', reason: cause?.reason, message: cause?.message };
}

export function isSameCause(a: Cause, b: Cause): boolean {
  return a.reason === b.reason && a.message === b.message;
}

/** The kit sets the transition times; this one also moves with the reason and the message. */
export function withUpdateTimes(conditions: readonly Condition[], stored: Status | undefined, now: Date): Condition[] {
  return conditions.map((current) => {
    const before = findCondition(stored?.conditions, current.type);
    const isUnchanged = before?.status === current.status && isSameCause(before, current);
    return {
      ...current,
      lastUpdateTime: isUnchanged && before.lastUpdateTime ? before.lastUpdateTime : timestamp(now),
    };
  });
}
