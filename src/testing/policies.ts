import { describeFinding, isProblem } from '../kit/base/findings.ts';
import { KeelhookError } from '../kit/base/errors.ts';
import { isPolicy, type Policy, type PolicyOperation, type UserInfo } from '../kit/contract/policy.ts';
import type { KubeObject } from '../kit/kube/objects.ts';
import { admitByPolicies } from '../model/admit-others.ts';
import { type PolicySetting, userNamed } from '../model/admit-policies.ts';

/** A name may be left to `generateName`. */
type Written = Omit<KubeObject, 'metadata'> & { metadata: Partial<KubeObject['metadata']> };

export interface AdmitOptions<T = KubeObject> {
  /** By default UPDATE if there is an `old`, and otherwise CREATE. */
  readonly operation?: PolicyOperation;
  readonly old?: T;
  readonly user?: Partial<UserInfo>;
  readonly dryRun?: boolean;
  /** The labels of the object's namespace. */
  readonly namespaceLabels?: Readonly<Record<string, string>>;
  /** Where the two are installed, if not in `keelhook` and `metacontroller`. */
  readonly keelhookNamespace?: string;
  readonly metacontrollerNamespace?: string;
}

export interface Admitted<T = KubeObject> {
  readonly allowed: boolean;
  /** After every mutation. */
  readonly object: T;
  /** Each as `field: message (policy NAME)`. */
  readonly problems: string[];
  readonly warnings: string[];
  /** The names of the policies that were called. */
  readonly matched: readonly string[];
}

/** What the API server would make of one write, with these policies installed. Throws what a rule throws. */
export function admit<T extends Written>(
  policies: Policy | readonly Policy[],
  object: T,
  options: AdmitOptions<NoInfer<T>> = {},
): Admitted<T> {
  const { old, operation = old === undefined ? 'CREATE' : 'UPDATE' } = options;
  if ((operation === 'UPDATE') !== (old !== undefined)) {
    throw new KeelhookError('InvalidConfiguration', 'admit: an UPDATE needs `old`, and no other operation takes it');
  }
  const write = { operation, object, old: operation === 'DELETE' ? object : old };
  const { findings, matched, object: mutated } = admitByPolicies(settingOf([policies].flat(), options), write);
  const problems = findings.filter(isProblem).map(describeFinding);
  const warnings = findings.filter((found) => !isProblem(found)).map(describeFinding);
  return { allowed: problems.length === 0, object: mutated as T, problems, warnings, matched };
}

function settingOf(policies: readonly Policy[], options: AdmitOptions<unknown>): PolicySetting {
  const { user, dryRun, namespaceLabels = {}, keelhookNamespace, metacontrollerNamespace } = options;
  if (policies.length === 0 || !policies.every(isPolicy)) {
    throw new KeelhookError('InvalidConfiguration', 'admit: give what definePolicy() returns, or a list of such');
  }
  return {
    policies,
    user: { ...userNamed(user?.username, user?.groups), uid: user?.uid, extra: user?.extra ?? {} },
    dryRun,
    namespace: keelhookNamespace,
    metacontrollerNamespace,
    labelsOf: () => namespaceLabels,
    onFailure(error) {
      throw error;
    },
  };
}
