import { problem, summarize, type Warning } from '../kit/base/findings.ts';
import type { JsonRecord } from '../kit/base/json.ts';
import {
  type Condition,
  condition,
  findCondition,
  withCondition,
  withTransitionTimes,
} from '../kit/contract/conditions.ts';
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
import { type Progress, withKstatus } from './kstatus.ts';

const EFFECT_FAILED = 'EffectFailed';
const CONFIG_WARNING = 'ConfigWarning';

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
  const notReady = changeConditions(operator, status, (conditions) => withCondition(conditions, ready));
  return withProgress(operator, notReady, { held: hold });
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

/** Shows what `validateRelated` found. No webhook sees an edit of a related object, so nothing else can. */
export function withConfigWarnings(operator: Operator, status: JsonRecord, warnings: readonly Warning[]): JsonRecord {
  if (operator.definition.validateRelated === undefined) return status;
  return changeConditions(operator, status, (conditions) => [
    ...conditions.filter(({ type }) => type !== CONFIG_WARNING),
    ...warnings.slice(0, 1).map(({ code = 'Advice' }) => condition(CONFIG_WARNING, true, code, summarize(warnings))),
  ]);
}

/** One Event each time that the warnings change. */
export function configWarningEvents({ status }: ParentReading, warnings: readonly Warning[]): Effect[] {
  const message = summarize(warnings);
  const isNew = warnings.length > 0 && findCondition(conditionsOf(status), CONFIG_WARNING)?.message !== message;
  return isNew ? [emitEvent('Warning', CONFIG_WARNING, message)] : [];
}

export function withProgress(operator: Operator, status: JsonRecord, progress: Progress): JsonRecord {
  const { kstatus } = operator.definition;
  return kstatus ? changeConditions(operator, status, (own) => withKstatus(own, kstatus, progress)) : status;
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
