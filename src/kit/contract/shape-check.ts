// Checks of the plain data in a definition. They compile no schema, for which a function that starts on demand would wait.
import { type Problem, problem } from '../base/findings.ts';
import { isList, isRecord, listAt, type Path, textAt } from '../base/json.ts';
import { isBuiltIn } from '../kube/built-in-kinds.ts';
import { splitApiVersion } from '../kube/objects.ts';
import { checkFormat } from '../schema/formats.ts';
import { closestName } from '../schema/suggest.ts';

export type Check = (value: unknown, path: Path) => Iterable<Problem>;

export function block(required: Record<string, Check>, optional: Record<string, Check> = {}): Check {
  const checks = { ...required, ...optional };
  return function* (value, path) {
    if (!isRecord(value)) {
      yield problem(path, path.length === 0 ? 'it must be an object' : 'must be an object', 'WrongType');
      return;
    }
    for (const key of Object.keys(value).filter((name) => !Object.hasOwn(checks, name))) {
      const meant = closestName(key, Object.keys(checks));
      const advice =
        meant === undefined ? `the fields are ${Object.keys(checks).join(', ')}` : `did you mean ${meant}?`;
      yield problem([...path, key], `unknown field; ${advice}`, 'UnknownField');
    }
    for (const [key, check] of Object.entries(checks)) {
      if (value[key] !== undefined) yield* check(value[key], [...path, key]);
      else if (key in required) yield problem([...path, key], 'is required', 'Required');
    }
  };
}

export function list(check: Check, { mayBeEmpty = false } = {}): Check {
  return function* (value, path) {
    if (!isList(value)) yield problem(path, 'must be a list', 'WrongType');
    else if (value.length === 0 && !mayBeEmpty) yield problem(path, 'must not be empty', 'Required');
    else for (const [index, item] of value.entries()) yield* check(item, [...path, index]);
  };
}

export function choice(...choices: string[]): Check {
  return (value, path) =>
    choices.includes(value as string) ? [] : [problem(path, `must be one of ${choices.join(', ')}`, 'NotSupported')];
}

export function* resource(value: unknown, path: Path): Iterable<Problem> {
  const [apiVersion, kind, plural] = ['apiVersion', 'kind', 'plural'].map((key) => textAt(value, key));
  if (apiVersion === undefined || kind === undefined || plural === undefined) {
    yield problem(path, 'must be a type such as pods, or a resourceType(apiVersion, kind, plural)', 'WrongType');
    return;
  }
  const { group, version } = splitApiVersion(apiVersion);
  if (group !== '') yield* checkFormat(group, 'objectName', [...path, 'apiVersion'], 'must have a group of');
  yield* checkFormat(version, 'serviceName', [...path, 'apiVersion'], 'must have a version that is');
  if (/[*/]/.test(plural)) yield problem([...path, 'plural'], 'cannot be a wildcard or a subresource', 'NotSupported');
  else if (plural === kind.toLowerCase() && !plural.endsWith('s') && isBuiltIn({ apiVersion }))
    yield problem([...path, 'plural'], 'is the singular; kubectl api-resources lists the plurals', 'BadFormat');
  else yield* checkFormat(plural, 'serviceName', [...path, 'plural']);
}

const labelValue: Check = (value, path) => checkFormat(value, 'labelValue', path);

function* labels(value: unknown, path: Path): Iterable<Problem> {
  if (!isRecord(value)) yield problem(path, 'must be an object', 'WrongType');
  for (const [key, text] of Object.entries(isRecord(value) ? value : {})) {
    yield* checkFormat(key, 'labelKey', [...path, key], 'must have a key of');
    if (typeof text === 'string') yield* labelValue(text, [...path, key]);
    else yield problem([...path, key], 'must be a string', 'WrongType');
  }
}

const requirementFields = block(
  {
    key: (value, path) => checkFormat(value, 'labelKey', path),
    operator: choice('In', 'NotIn', 'Exists', 'DoesNotExist'),
  },
  { values: list(labelValue, { mayBeEmpty: true }) },
);

function* requirement(value: unknown, path: Path): Iterable<Problem> {
  const problems = [...requirementFields(value, path)];
  yield* problems;
  const operator = textAt(value, 'operator') ?? '';
  const needsValues = operator.endsWith('In');
  if (problems.length === 0 && needsValues !== listAt(value, ['values']).length > 0) {
    yield problem([...path, 'values'], `must ${needsValues ? 'not ' : ''}be empty for ${operator}`, 'Inconsistent');
  }
}

const matchExpressions = list(requirement, { mayBeEmpty: true });

export const selector = block({}, { matchLabels: labels, matchExpressions });

/** Metacontroller reads it as a selector of labels, so its values have the form of a label's. */
export const annotationSelector = block({}, { matchAnnotations: labels, matchExpressions });
