// What a user's functions return, which in plain JavaScript no compiler has checked either.
import { KeelhookError } from '../base/errors.ts';
import type { Finding } from '../base/findings.ts';
import { isList, isRecord, type JsonRecord, valueAt } from '../base/json.ts';
import { closestName } from '../schema/suggest.ts';
import type { FinalPlan, Plan } from './definition.ts';
import type { Operator } from './operator.ts';

type AnyDefinition = Operator['definition'];

const PLAN_KEYS = Object.keys({
  children: true,
  status: true,
  effects: true,
  annotations: true,
  labels: true,
  resyncAfter: true,
  decision: true,
  finalized: true,
} satisfies Record<keyof FinalPlan, true>);

/** Metacontroller's own names for parts of a reply. */
const REPLY_NAMES = new Map([
  ['attachments', 'children'],
  ['resyncAfterSeconds', 'resyncAfter'],
]);

/** The same definition, failing with the function's name where the kit would otherwise misread a result. */
export function withCheckedResults(definition: AnyDefinition): AnyDefinition {
  const wrong = (part: string, expected: string): KeelhookError =>
    new KeelhookError('InvalidPlan', `${definition.resource.kind}: ${part} must ${expected}`);
  const warned = new Set<string>();
  /** A key that is like none of a plan's is only warned of: it may be the kind's own, and nothing is lost with it. */
  const checkKeys = (part: string, result: object): void => {
    const missing = PLAN_KEYS.filter((key) => !(key in result) && (key !== 'finalized' || part === 'finalize'));
    for (const key of Object.keys(result).filter((name) => !PLAN_KEYS.includes(name))) {
      const meant = REPLY_NAMES.get(key) ?? closestName(key, missing);
      if (meant !== undefined && missing.includes(meant)) throw wrong(part, `return ${meant}, not ${key}`);
      const warning = `${definition.resource.kind}: ${part} returns ${key}, which has no effect`;
      if (!warned.has(warning)) process.emitWarning(warning, 'KeelhookWarning');
      warned.add(warning);
    }
  };
  const checkedPlan = <T extends Plan<JsonRecord>>(part: string, plan: T): T => {
    if (isRecord(plan)) checkKeys(part, plan);
    const expected = planProblem(plan);
    if (expected !== undefined) throw wrong(part, expected);
    return plan;
  };
  const finalize = definition.finalize?.bind(definition);
  const settle = definition.settle?.bind(definition);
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
    ...(settle && {
      settle(...args) {
        const outcome = settle(...args);
        if (isRecord(outcome)) checkKeys('settle', outcome);
        return outcome;
      },
    }),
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
  const findings = Symbol.iterator in Object(result) ? [...(result as Iterable<unknown>)] : [result];
  return findings.every(isFinding) ? findings : undefined;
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
