import { problem, summarize } from '../kit/base/findings.ts';
import type { JsonRecord } from '../kit/base/json.ts';
import { type Condition, condition, withCondition, withTransitionTimes } from '../kit/contract/conditions.ts';
import type { Hold } from '../kit/contract/definition.ts';
import {
  describeEffect,
  type Effect,
  type EffectFailure,
  type EffectResult,
  emitEvent,
} from '../kit/contract/effects.ts';
import { hasConditions, type Operator } from '../kit/contract/operator.ts';
import type { ParentReading } from '../kit/contract/parent.ts';
import { invalidPlan } from './guard.ts';

const EFFECT_FAILED = 'EffectFailed';

function conditionsOf(status: JsonRecord | undefined): Condition[] {
  return (status?.conditions as Condition[] | undefined) ?? [];
}

function changeConditions(
  operator: Operator,
  status: JsonRecord,
  change: (conditions: Condition[]) => Condition[],
): JsonRecord {
  return hasConditions(operator) ? { ...status, conditions: change(conditionsOf(status)) } : status;
}

export function heldStatus(operator: Operator, stored: JsonRecord, hold: Hold): JsonRecord {
  // While paused, nobody looks at the pods.
  const ready: Condition = { type: 'Ready', status: hold.reason === 'Paused' ? 'Unknown' : 'False', ...hold };
  const status = operator.definition.heldStatus?.(stored, hold) ?? stored;
  return changeConditions(operator, status, (conditions) => withCondition(conditions, ready));
}

/** Adds the condition for an effect that failed, or removes one that a plan copied from the stored status. */
export function withEffectFailure(operator: Operator, status: JsonRecord, failure?: EffectResult): JsonRecord {
  return changeConditions(operator, status, (conditions) => {
    const others = conditions.filter(({ type }) => type !== EFFECT_FAILED);
    if (failure?.outcome !== 'failed') return others;
    const message = `${describeEffect(failure.effect)}: ${failure.cause}`;
    return [...others, condition(EFFECT_FAILED, true, failure.conflict ? 'Conflict' : 'Error', message)];
  });
}

/** A status with no conditions has no place for a failure. A conflict is routine, and is retried at once. */
export function failureEvents(operator: Operator, failure?: EffectFailure): Effect[] {
  if (failure === undefined || failure.conflict || hasConditions(operator)) return [];
  return [emitEvent('Warning', EFFECT_FAILED, `${describeEffect(failure.effect)}: ${failure.cause}`)];
}

/** The status exactly as it will be stored, so that comparing the two says whether a write follows. */
export function finishStatus(operator: Operator, planned: JsonRecord, reading: ParentReading, now: Date): JsonRecord {
  const timed = changeConditions(operator, planned, (conditions) =>
    withTransitionTimes(conditions, conditionsOf(reading.status), now),
  );
  const generation = operator.isDecorator ? {} : { observedGeneration: reading.metadata.generation };
  const { value, problems, unknownFields } = operator.readStatus({ ...timed, ...generation });
  const all = [...problems, ...unknownFields.map((path) => problem(path, 'is not in the schema', 'UnknownField'))];
  if (value === undefined || all.length > 0) throw invalidPlan(operator, summarize(all));
  return value;
}
