// A policy may be plain JavaScript, and a slip in `match` would switch it off in silence.
import { type Problem, problem } from '../base/findings.ts';
import { type JsonRecord, listAt, type Path, textAt, valueAt } from '../base/json.ts';
import { withKnownScope } from '../kube/built-in-kinds.ts';
import { type ResourceType, splitApiVersion } from '../kube/objects.ts';
import { checkFormat } from '../schema/formats.ts';
import { block, choice, list, resource, selector } from './shape-check.ts';

/** Why a policy cannot match anything in these groups. */
const CLOSED_GROUPS = new Map([
  ['admissionregistration.k8s.io', 'the API server calls no webhook for it'],
  ['authentication.k8s.io', 'the cluster needs it to authenticate callers'],
  ['authorization.k8s.io', 'the cluster needs it to authorize callers'],
]);

function* rule(value: unknown, path: Path): Iterable<Problem> {
  if (typeof value !== 'function') yield problem(path, 'must be a function', 'WrongType');
  else if (value.constructor.name.startsWith('Async')) yield problem(path, 'must not be async');
}

function* openResource(value: unknown, path: Path): Iterable<Problem> {
  yield* resource(value, path);
  const cause = CLOSED_GROUPS.get(splitApiVersion(textAt(value, 'apiVersion') ?? '').group);
  if (cause !== undefined) yield problem(path, `cannot be ${textAt(value, 'kind') ?? 'that'}: ${cause}`, 'Forbidden');
}

const match = block(
  { resources: list(openResource) },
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
