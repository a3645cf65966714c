// What a user's functions return, which in plain JavaScript no compiler has checked either.
import { KeelhookError } from '../base/errors.ts';
import type { Finding } from '../base/findings.ts';
import { isList, isRecord, type JsonRecord, valueAt } from '../base/json.ts';
import type { Plan } from './definition.ts';
import type { Operator } from './operator.ts';
import { warningOfStrayKeys } from './result-keys.ts';

type AnyDefinition = Operator['definition'];

/** The same definition, failing with the function's name where the kit would otherwise misread a result. */
export function withCheckedResults(unchecked: AnyDefinition): AnyDefinition {
  const definition = warningOfStrayKeys(unchecked);
  const wrong = (part: string, expected: string): KeelhookError =>
    new KeelhookError('InvalidPlan', `${definition.resource.kind}: ${part} must ${expected}`);
  const checkedPlan = <T extends Plan<JsonRecord>>(part: string, plan: T): T => {
    const expected = planProblem(plan);
    if (expected !== undefined) throw wrong(part, expected);
    return plan;
  };
  const finalize = definition.finalize?.bind(definition);
  const validate = definition.validate?.bind(definition);
  return {
    ...definition,
    withDefaults(object, context) {
      const defaulted = definition.withDefaults(object, context);
      if (isRecord(valueAt(defaulted, ['metadata'])) && isRecord(defaulted.spec)) return defaulted;
      throw wrong('withDefaults', 'return the whole object, with its metadata and spec');
    },
    plan: (input) => checkedPlan('plan', definition.plan(input)),
    ...(finalize && { finalize: (input) => checkedPlan('finalize', finalize(input)) }),
    ...(validate && {
      validate(object, context) {
        const findings = findingsIn(validate(object, context));
        if (findings !== undefined) return findings;
        throw wrong(
          'validate',
          'yield only problem(path, message) and warning(path, message), with a list as the path',
        );
      },
    }),
  };
}

/** What a `validate` returned or yielded; `undefined` if any of it is not a finding. */
export function findingsIn(returned: unknown): Finding[] | undefined {
  const result = returned ?? [];
  const findings = Symbol.iterator in Object(result) ? [...withReturned(result as Iterable<unknown>)] : [result];
  return findings.every(isFinding) ? findings : undefined;
}

/** A generator's `return problem(...)` would otherwise be lost, and the write allowed. */
function* withReturned(yielded: Iterable<unknown, unknown>): Iterable<unknown> {
  yield* [yield* yielded].flat().filter(isFinding);
}

function isFinding(value: unknown): value is Finding {
  if (!isRecord(value)) return false;
  return (
    ['error', 'warning'].includes(value.severity as string) && isList(value.path) && typeof value.message === 'string'
  );
}

function planProblem(plan: unknown): string | undefined {
  const children = valueAt(plan, ['children']);
  if (!isList(children)) return 'return { children, status }, with a list of all the children that should exist';
  const identity = [['apiVersion'], ['kind'], ['metadata', 'name']];
  const index = children.findIndex((child) => identity.some((path) => typeof valueAt(child, path) !== 'string'));
  return index < 0 ? undefined : `give children[${index}] an apiVersion, a kind and a metadata.name`;
}
