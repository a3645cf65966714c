// A policy may be plain JavaScript, and a slip in `match` would switch it off in silence. No schema is compiled for
// this check: a function that starts on demand would wait for the compiler.
import { type Problem, problem } from '../base/findings.ts';
import { isList, isRecord, type JsonRecord, listAt, type Path, textAt, valueAt } from '../base/json.ts';
import { withKnownScope } from '../kube/built-in-kinds.ts';
import { type ResourceType, splitApiVersion } from '../kube/objects.ts';
import { checkFormat } from '../schema/formats.ts';
import { closestName } from '../schema/suggest.ts';

type Check = (value: unknown, path: Path) => Iterable<Problem>;

/** Why a policy cannot match anything in these groups. */
const CLOSED_GROUPS = new Map([
  ['admissionregistration.k8s.io', 'the API server calls no webhook for it'],
  ['authentication.k8s.io', 'the cluster needs it to authenticate callers'],
  ['authorization.k8s.io', 'the cluster needs it to authorize callers'],
]);

function block(required: Record<string, Check>, optional: Record<string, Check> = {}): Check {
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

function list(check: Check, { mayBeEmpty = false } = {}): Check {
  return function* (value, path) {
    if (!isList(value)) yield problem(path, 'must be a list', 'WrongType');
    else if (value.length === 0 && !mayBeEmpty) yield problem(path, 'must not be empty', 'Required');
    else for (const [index, item] of value.entries()) yield* check(item, [...path, index]);
  };
}

function choice(...choices: string[]): Check {
  return (value, path) =>
    choices.includes(value as string) ? [] : [problem(path, `must be one of ${choices.join(', ')}`, 'NotSupported')];
}

function* rule(value: unknown, path: Path): Iterable<Problem> {
  if (typeof value !== 'function') yield problem(path, 'must be a function', 'WrongType');
  else if (value.constructor.name.startsWith('Async')) yield problem(path, 'must not be async');
}

function* resource(value: unknown, path: Path): Iterable<Problem> {
  const [apiVersion, kind, plural] = ['apiVersion', 'kind', 'plural'].map((key) => textAt(value, key));
  if (apiVersion === undefined || kind === undefined || plural === undefined) {
    yield problem(path, 'must be a type such as pods, or a resourceType(apiVersion, kind, plural)', 'WrongType');
    return;
  }
  const { group, version } = splitApiVersion(apiVersion);
  if (group !== '') yield* checkFormat(group, 'objectName', [...path, 'apiVersion'], 'must have a group of');
  yield* checkFormat(version, 'serviceName', [...path, 'apiVersion'], 'must have a version that is');
  if (/[*/]/.test(plural)) yield problem([...path, 'plural'], 'cannot be a wildcard or a subresource', 'NotSupported');
  else yield* checkFormat(plural, 'serviceName', [...path, 'plural']);
  const cause = CLOSED_GROUPS.get(group);
  if (cause !== undefined) yield problem(path, `cannot be ${kind}: ${cause}`, 'Forbidden');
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

const selector = block({}, { matchLabels: labels, matchExpressions: list(requirement, { mayBeEmpty: true }) });

const match = block(
  { resources: list(resource) },
  { operations: list(choice('CREATE', 'UPDATE', 'DELETE')), namespaceSelector: selector, objectSelector: selector },
);

const fields = block(
  { name: (value, path) => checkFormat(value, 'dnsLabel', path), match },
  { failurePolicy: choice('Fail', 'Ignore'), mutate: rule, validate: rule },
);

export function* checkPolicy(definition: unknown): Iterable<Problem> {
  const problems = [...fields(definition, [])];
  yield* problems;
  if (problems.length === 0) yield* [idleParts, idleDeletion].flatMap((check) => [...check(definition as JsonRecord)]);
}

/** Those that are well formed, and could never have an effect. */
function* idleParts(definition: JsonRecord): Iterable<Problem> {
  const { mutate, validate } = definition;
  if (mutate === undefined && validate === undefined)
    yield problem([], 'it needs mutate, validate or both', 'Required');
  if (typeof mutate === 'function' && mutate.constructor.name.startsWith('Generator')) {
    yield problem(['mutate'], 'must not be a generator; only validate yields');
  }
  const types = (listAt(definition, ['match', 'resources']) as ResourceType[]).map(withKnownScope);
  const hasNamespaces = types.some(({ clusterScoped, kind }) => clusterScoped !== true || kind === 'Namespace');
  if (!hasNamespaces && valueAt(definition, ['match', 'namespaceSelector']) !== undefined) {
    yield problem(['match', 'namespaceSelector'], 'has no effect on cluster-scoped kinds', 'Inconsistent');
  }
}

function* idleDeletion(definition: JsonRecord): Iterable<Problem> {
  const operations = listAt(definition, ['match', 'operations']);
  if (!operations.includes('DELETE') || definition.mutate === undefined) return;
  if (operations.every((operation) => operation === 'DELETE')) {
    yield problem(['mutate'], 'would never run: a deletion cannot be mutated', 'Inconsistent');
  } else if (definition.validate === undefined) {
    yield problem(['match', 'operations'], 'can only have DELETE with validate', 'Inconsistent');
  }
}
