import { KeelhookError } from '../base/errors.ts';
import { type Finding, summarize } from '../base/findings.ts';
import { compareText, valueAt } from '../base/json.ts';
import { withKnownScope } from '../kube/built-in-kinds.ts';
import type { AnyObject, KubeObject, ResourceType } from '../kube/objects.ts';
import type { LabelSelector } from '../kube/selectors.ts';
import type { InstallConfig } from './install-config.ts';
import type { Operator } from './operator.ts';
import { checkPolicy } from './policy-check.ts';

export type PolicyOperation = 'CREATE' | 'UPDATE' | 'DELETE';

/** Who asks, as the API server authenticated them. */
export interface UserInfo {
  readonly username: string;
  readonly uid?: string;
  readonly groups: readonly string[];
  readonly extra: Readonly<Record<string, readonly string[]>>;
}

export interface PolicyContext<T = KubeObject> {
  readonly operation: PolicyOperation;
  /** What is stored now. There is none on CREATE. */
  readonly old?: T;
  readonly user: UserInfo;
  readonly dryRun: boolean;
}

export interface PolicyMatch<Resource extends ResourceType = ResourceType> {
  readonly resources: readonly Resource[];
  /** CREATE and UPDATE, unless given. */
  readonly operations?: readonly PolicyOperation[];
  readonly namespaceSelector?: LabelSelector;
  /** Holds if the new object or the old one has the labels. */
  readonly objectSelector?: LabelSelector;
}

type Matched<Resource> = Resource extends ResourceType<infer T> ? T : never;

export interface PolicyDefinition<Resource extends ResourceType = ResourceType> {
  /** What `--operators` selects, and what a denial names. */
  readonly name: string;
  readonly match: PolicyMatch<Resource>;
  /** What becomes of a write when the service cannot be reached, or a rule throws. `Fail` denies it, and is the default. */
  readonly failurePolicy?: 'Fail' | 'Ignore';
  /** Edits the object, which is its own copy, or returns another. With `generateName`, the name is still empty. */
  // eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- A function that only edits has no `return`.
  mutate?(object: Matched<Resource>, context: PolicyContext<Matched<Resource>>): Matched<Resource> | void;
  /** Sees the object after every mutation. On DELETE, it is the one that would go. */
  validate?(object: Matched<Resource>, context: PolicyContext<Matched<Resource>>): Iterable<Finding>;
}

/** A checked definition with its own types forgotten. */
export interface Policy {
  readonly isPolicy: true;
  readonly definition: PolicyDefinition<ResourceType<AnyObject>>;
  readonly site: InstallConfig;
}

/** What a file can export, and an installation can serve. */
export type Served = Operator | Policy;

/** Makes a policy from its definition. Throws on a malformed one, and lists its errors. */
export function definePolicy<Resource extends ResourceType>(definition: PolicyDefinition<Resource>): Policy {
  const problems = [...checkPolicy(definition)];
  if (problems.length > 0) {
    const name = valueAt(definition, ['name']);
    const subject = typeof name === 'string' && name !== '' ? `the policy ${name}` : 'the policy';
    throw new KeelhookError('InvalidConfiguration', `${subject} is malformed: ${summarize(problems)}`);
  }
  const match = { ...definition.match, resources: definition.match.resources.map(withKnownScope) };
  // Sound because a rule is only given objects of the types that it matches.
  return { isPolicy: true, definition: { ...definition, match } as unknown as Policy['definition'], site: {} };
}

export function isPolicy(value: unknown): value is Policy {
  return valueAt(value, ['isPolicy']) === true;
}

export function operatorsIn(served: readonly Served[]): Operator[] {
  return served.filter((item): item is Operator => !isPolicy(item));
}

/** By name, which is the order in which they mutate. */
export function policiesIn(served: readonly Served[]): Policy[] {
  return served.filter(isPolicy).sort((a, b) => compareText(a.definition.name, b.definition.name));
}

/** Those for which one of its two rules is called. A deletion has nothing to mutate. */
export function operationsOf({ definition }: Policy, rule: 'mutate' | 'validate'): PolicyOperation[] {
  const { operations = ['CREATE', 'UPDATE'] } = definition.match;
  if (definition[rule] === undefined) return [];
  return operations.filter((operation) => rule === 'validate' || operation !== 'DELETE');
}
