// Keys that the kit does not know in what a kind's functions return. A misspelt one fails tests and previews. The
// service only warns: a kind that has run with it so far must not stop being reconciled.
import { KeelhookError } from '../base/errors.ts';
import { isRecord } from '../base/json.ts';
import { closestName } from '../schema/suggest.ts';
import type { FinalPlan, RelatedRule } from './definition.ts';
import type { Operator } from './operator.ts';

type AnyDefinition = Operator['definition'];

/** `meant` is the missing key that it is like. One that is like none may be the kind's own, and loses nothing. */
type OnStray = (part: string, key: string, meant: string | undefined) => void;

const KEYS = Object.keys({
  children: true,
  status: true,
  effects: true,
  annotations: true,
  labels: true,
  resyncAfter: true,
  decision: true,
  finalized: true,
} satisfies Record<keyof FinalPlan, true>);

const RULE_KEYS = ['resource', 'namespace', 'allNamespaces', 'names', 'labels', 'all'];

/** Metacontroller's own names for parts of a reply. */
const REPLY_NAMES = new Map([
  ['attachments', 'children'],
  ['resyncAfterSeconds', 'resyncAfter'],
]);

export function warningOfStrayKeys(definition: AnyDefinition): AnyDefinition {
  const warned = new Set<string>();
  return watched(definition, (part, key, meant) => {
    const advice = meant === undefined ? '' : `; did you mean ${meant}?`;
    const warning = `${definition.resource.kind}: ${part} returns ${key}, which has no effect${advice}`;
    if (!warned.has(warning)) process.emitWarning(warning, 'KeelhookWarning');
    warned.add(warning);
  });
}

export function refusingMisspeltKeys(operator: Operator): Operator {
  const definition = watched(operator.definition, (part, key, meant) => {
    if (meant === undefined) return;
    throw new KeelhookError('InvalidPlan', `${operator.type.kind}: ${part} must return ${meant}, not ${key}`);
  });
  return { ...operator, definition };
}

function watched(definition: AnyDefinition, onStray: OnStray): AnyDefinition {
  const checked = <Result>(part: string, result: Result): Result => {
    const keys = isRecord(result) ? Object.keys(result) : [];
    for (const key of keys.filter((name) => !KEYS.includes(name))) {
      const missing = KEYS.filter((name) => !keys.includes(name) && (name !== 'finalized' || part === 'finalize'));
      onStray(part, key, closestName(REPLY_NAMES.get(key) ?? key, missing));
    }
    return result;
  };
  const checkedRule = (rule: RelatedRule): RelatedRule => {
    for (const key of Object.keys(rule).filter((name) => !RULE_KEYS.includes(name))) {
      onStray('related', key, closestName(key, RULE_KEYS));
    }
    if (!('names' in rule && 'labels' in rule)) return rule;
    // Metacontroller fails every sync with such a rule.
    throw new KeelhookError('InvalidPlan', `${definition.resource.kind}: a related rule takes either names or labels`);
  };
  const related = definition.related?.bind(definition);
  const [finalize, settle] = [definition.finalize?.bind(definition), definition.settle?.bind(definition)];
  return {
    ...definition,
    plan: (input) => checked('plan', definition.plan(input)),
    ...(related && { related: (parent) => (related(parent) as RelatedRule[] | undefined)?.map(checkedRule) ?? [] }),
    ...(finalize && { finalize: (input) => checked('finalize', finalize(input)) }),
    ...(settle && { settle: (...args) => checked('settle', settle(...args)) }),
  };
}
