// A user's definition may be plain JavaScript, so no compiler has checked it. Ours are checked by a test.
import { KeelhookError } from '../base/errors.ts';
import { type Problem, problem, summarize } from '../base/findings.ts';
import { hashOf } from '../base/hash.ts';
import { isList, isRecord, type JsonRecord, type Path, valueAt } from '../base/json.ts';
import { formats } from '../schema/formats.ts';
import { patternProblem } from '../schema/pattern.ts';
import { checkDeclarations, DECLARED, unownableChildren } from './declaration-check.ts';
import type { Behaviour } from './definition.ts';
import { defineOperator, MAX_ID_LENGTH, type Operator } from './operator.ts';
import { withCheckedResults } from './result-check.ts';

const FUNCTIONS: Record<keyof Behaviour<never, never, never, never, never, never>, 'required' | 'optional'> = {
  installation: 'optional',
  lookups: 'optional',
  withDefaults: 'optional',
  validate: 'optional',
  validateAdoption: 'optional',
  related: 'optional',
  validateRelated: 'optional',
  observe: 'optional',
  plan: 'required',
  finalize: 'optional',
  perform: 'optional',
  settle: 'optional',
  heldStatus: 'optional',
  gauges: 'optional',
  podRoles: 'optional',
};

/** Why no command loads this kind. */
export interface Checked {
  readonly malformation?: string;
}

/** Makes a kind from its definition. Throws only if it cannot, since a program may have a use for a malformed one. */
export const defineCheckedOperator: typeof defineOperator = (definition): Operator & Checked => {
  const problems = isRecord(definition)
    ? [...checkDefinition(definition)]
    : [problem([], 'it must be an object', 'WrongType')];
  return checked(() => defineOperator({ ...definition, ...ownId(definition) }), problems);
};

export function checked(define: () => Operator, problems: readonly Problem[]): Operator & Checked {
  if (problems.length === 0) {
    const operator = withReadersTried(define());
    for (const warning of unownableChildren(operator)) process.emitWarning(warning, 'KeelhookWarning');
    return { ...operator, definition: withCheckedResults(operator.definition) };
  }
  const malformation = `the definition is malformed: ${summarize(problems)}`;
  try {
    return { ...withReadersTried(define()), malformation };
  } catch {
    throw new KeelhookError('InvalidConfiguration', malformation);
  }
}

/** A reader first looks at its schema when it is used. A user must learn of a fault in it at once. */
function withReadersTried(operator: Operator): Operator {
  operator.readSpec({});
  operator.readStatus({});
  return operator;
}

/** The ids of built-in kinds that are bare plurals. It never grows: that would rename some user's controller. */
export const RESERVED_IDS: readonly string[] = [
  ...['hazelcasts', 'multimaps', 'queues', 'replicatedmaps', 'topics'],
  ...['pravegaclusters', 'prestoclusters', 'redisclusters', 'risingwavescaleviews'],
];

/** A kind that shares its plural with a built-in one is told apart by its group. */
function ownId({ id, resource: { plural, group } }: Pick<Operator['definition'], 'id' | 'resource'>): { id?: string } {
  if (id !== undefined || !RESERVED_IDS.includes(plural)) return {};
  const qualified = `${plural}.${group}`;
  return { id: qualified.length <= MAX_ID_LENGTH ? qualified : `${plural}-${hashOf(group).slice(0, 8)}` };
}

export function* checkDefinition(definition: JsonRecord): Iterable<Problem> {
  yield* checkDeclarations(definition);
  yield* checkParts(definition);
  const roots = [['schema', 'spec'], ['schema', 'status'], ...(definition.settings ? [['settings', 'schema']] : [])];
  for (const path of roots) {
    const root = valueAt(definition, path);
    if (isRecord(valueAt(root, ['properties']))) yield* checkField(root, path);
    else yield problem(path, 'must be a field.block(description, fields)');
  }
}

function* checkParts(definition: JsonRecord): Iterable<Problem> {
  for (const [name, need] of Object.entries(FUNCTIONS)) {
    const part = definition[name];
    if (need === 'optional' && part === undefined) continue;
    if (name === 'lookups' && isList(part)) yield* checkLookupRules(part);
    else if (typeof part !== 'function')
      yield problem([name], part === undefined ? 'is required' : 'must be a function', 'WrongType');
    else if (name !== 'observe' && name !== 'perform' && part.constructor.name.startsWith('Async')) {
      yield problem([name], 'must not be async; only observe and perform may wait');
    }
  }
  for (const name of Object.keys(definition).filter((key) => !DECLARED.includes(key))) {
    if (!Object.hasOwn(FUNCTIONS, name)) yield problem([name], 'is not a part of a definition', 'UnknownField');
  }
}

function* checkLookupRules(rules: readonly unknown[]): Iterable<Problem> {
  for (const [index, rule] of rules.entries()) {
    if (typeof valueAt(rule, ['resource', 'plural']) !== 'string')
      yield problem(['lookups', index, 'resource'], 'must be a resourceType()', 'WrongType');
    if (typeof valueAt(rule, ['names']) !== 'function')
      yield problem(['lookups', index, 'names'], 'must be a function', 'WrongType');
  }
}

const FIELD_TYPES = new Set<unknown>(['object', 'array', 'string', 'integer', 'number', 'boolean']);

function* checkField(node: unknown, path: Path): Iterable<Problem> {
  if (!isRecord(node) || !FIELD_TYPES.has(node.type)) {
    yield problem(path, 'must be made by calling one of field.*');
    return;
  }
  const message = fieldProblem(node) ?? limitProblem(node);
  if (message !== undefined) yield problem(path, message);
  for (const [name, inner] of Object.entries(isRecord(node.properties) ? node.properties : {})) {
    yield* checkField(inner, [...path, name]);
  }
  for (const key of ['items', 'additionalProperties']) {
    if (key in node) yield* checkField(node[key], [...path, '*']);
  }
}

function fieldProblem(node: JsonRecord): string | undefined {
  const { type, description, minimum, maximum } = node;
  if (typeof description !== 'string') return 'needs a description as its first argument';
  if (type === 'integer' && !(typeof minimum === 'number' && typeof maximum === 'number' && minimum <= maximum)) {
    return 'needs a minimum and then a maximum';
  }
  if ('enum' in node && !(Array.isArray(node.enum) && node.enum.length > 0)) return 'needs a list of choices';
  const format = node.format ?? valueAt(node, ['propertyNames', 'format']);
  if (format === undefined || (typeof format === 'string' && Object.hasOwn(formats, format))) return undefined;
  return `has the unknown format ${JSON.stringify(format)}; the formats are ${Object.keys(formats).join(', ')}`;
}

const LIMITS = [
  ['minimum', 'maximum', Number.isFinite, 'a number'],
  ['minLength', 'maxLength', isCount, 'a whole number of 0 or more'],
  ['minItems', 'maxItems', isCount, 'a whole number of 0 or more'],
] as const;

function isCount(value: unknown): boolean {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function limitProblem(node: JsonRecord): string | undefined {
  // An integer's bounds have a rule of their own.
  if (node.type === 'integer') return undefined;
  for (const [least, most, isValid, expected] of LIMITS) {
    const wrong = [least, most].find((key) => node[key] !== undefined && !isValid(node[key]));
    if (wrong !== undefined) return `needs ${expected} as its ${wrong}`;
    if (Number(node[least]) > Number(node[most])) return `has a ${least} above its ${most}`;
  }
  return node.pattern === undefined ? undefined : patternProblem(node.pattern);
}
