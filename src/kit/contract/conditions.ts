import type { Static } from '@sinclair/typebox';
import * as field from '../schema/field.ts';

const conditionField = field.block('One aspect of the current state.', {
  type: field.string('The aspect, such as Ready.'),
  status: field.choice('Whether it holds.', ['True', 'False', 'Unknown']),
  ...field.optional({
    reason: field.string('The cause, as one word for programs.'),
    message: field.string('The cause, for people.'),
    lastTransitionTime: field.string('When the status last changed, in RFC 3339 form.'),
  }),
});

export type Condition = Static<typeof conditionField>;

export const conditionsField = field.list('What holds now, and why.', conditionField);

/** It has no time: the kit adds that to every reply. */
export function condition(type: string, holds: boolean, reason: string, message: string): Condition {
  return { type, status: holds ? 'True' : 'False', reason, message };
}

export function findCondition<T extends { type: string }>(
  conditions: readonly T[] | undefined,
  type: string,
): T | undefined {
  return conditions?.find((candidate) => candidate.type === type);
}

/** Replaces the condition of the same type where it stands, or appends it. */
export function withCondition(conditions: readonly Condition[], changed: Condition): Condition[] {
  if (findCondition(conditions, changed.type) === undefined) return [...conditions, changed];
  return conditions.map((existing) => (existing.type === changed.type ? changed : existing));
}

/** A time moves only with its status. One that moved on each sync would cause the next sync, for ever. */
export function withTransitionTimes(
  conditions: readonly Condition[],
  previous: readonly Condition[],
  now: Date,
): Condition[] {
  return conditions.map((current) => {
    const before = findCondition(previous, current.type);
    const carried = before?.status === current.status ? before.lastTransitionTime : undefined;
    return { ...current, lastTransitionTime: carried ?? timestamp(now) };
  });
}

/** RFC 3339 in whole seconds, as Kubernetes writes times. */
export function timestamp(time: Date): string {
  return time.toISOString().replace(/\.\d+Z$/, 'Z');
}

/** The condition of this type, if it is True. */
export function trueCondition<T extends { type: string; status: string }>(
  status: { conditions?: readonly T[] } | undefined,
  type: string,
): T | undefined {
  return status?.conditions?.find((candidate) => candidate.type === type && candidate.status === 'True');
}

/** `undefined` for a time that is missing or unreadable. */
export function secondsSince(time: string | undefined, now: Date): number | undefined {
  const seconds = (now.getTime() - Date.parse(time ?? '')) / 1000;
  return Number.isNaN(seconds) ? undefined : seconds;
}
