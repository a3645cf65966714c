// Policies as the API server calls them: selectors, exemptions, each mutation in turn, and then every validation.
import type { Phase } from '../admission/judge.ts';
import { runRule } from '../admission/policy-rules.ts';
import {
  isExempt,
  isNamespaceType,
  isOutsideNamespaces,
  NAME_LABEL,
  namespaceSelectorOf,
  type Placement,
  requirementsOf,
} from '../admission/policy-scope.ts';
import { type Finding, isProblem, warning } from '../kit/base/findings.ts';
import { isRecord, type JsonRecord, textAt, valueAt } from '../kit/base/json.ts';
import { operationsOf, type Policy, policiesIn, type PolicyContext, type UserInfo } from '../kit/contract/policy.ts';
import { type ResourceType, splitApiVersion } from '../kit/kube/objects.ts';
import { matchesSelector } from '../kit/kube/selectors.ts';
import type { Manifest } from '../yaml/documents.ts';

type Labels = Readonly<Record<string, string>>;

/** The cluster around the policies. */
export interface PolicySetting extends Placement {
  readonly policies: readonly Policy[];
  readonly user: UserInfo;
  readonly dryRun?: boolean;
  /** `undefined` for a namespace of which only the name is known. */
  readonly labelsOf: (namespace: string) => Labels | undefined;
  /** What becomes of the verdict of a rule that threw. */
  readonly onFailure: (error: unknown, findings: readonly Finding[]) => readonly Finding[];
}

/** On DELETE, `object` and `old` are both what is stored. */
export interface OfflineWrite extends Pick<PolicyContext<JsonRecord>, 'operation' | 'old'> {
  readonly object: Manifest;
}

export interface PolicyOutcome {
  readonly object: Manifest;
  readonly findings: readonly Finding[];
  /** The policies that were called. */
  readonly matched: readonly string[];
}

/** Somebody who has signed in, and whom no policy knows. */
export function userNamed(username = 'user', groups: readonly string[] = []): UserInfo {
  const namespace = /^system:serviceaccount:([^:]+):[^:]+$/.exec(username)?.[1];
  const implied = namespace === undefined ? [] : ['system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  return { username, groups: [...new Set([...groups, ...implied, 'system:authenticated'])], extra: {} };
}

/** The type under which one of the policies matches this kind; in this version, if any does. */
export function matchedType(policies: readonly Policy[], { apiVersion, kind }: Manifest): ResourceType | undefined {
  const { group } = splitApiVersion(apiVersion);
  const types = policies
    .flatMap(({ definition }) => definition.match.resources)
    .filter((type) => type.kind === kind && splitApiVersion(type.apiVersion).group === group);
  return types.find((type) => type.apiVersion === apiVersion) ?? types[0];
}

/** One phase of admission. The first denial ends the mutations, but every validation has its say. */
export function runPolicies(setting: PolicySetting | undefined, phase: Phase, write: OfflineWrite): PolicyOutcome {
  if (setting === undefined) return { object: write.object, findings: [], matched: [] };
  const { policies, user, dryRun = false, onFailure } = setting;
  const [findings, matched]: [Finding[], string[]] = [[], []];
  let { object } = write;
  for (const policy of policiesIn(policies)) {
    const type = matchedType([policy], object);
    if (type === undefined || !operationsOf(policy, phase).includes(write.operation)) continue;
    const current = { ...write, object: placed(object, type), old: write.old && placed(write.old, type) };
    const { isCalled, doubts } = selection(setting, policy, type, current);
    findings.push(...doubts);
    if (!isCalled) continue;
    const verdict = runRule(policy, phase, { ...current, user, dryRun });
    matched.push(policy.definition.name);
    findings.push(
      ...(verdict.failure
        ? onFailure(verdict.failure.error, verdict.findings)
        : verdict.findings.map((found) => signed(found, policy))),
    );
    object = verdict.object as Manifest;
    if (phase === 'mutate' && verdict.findings.some(isProblem)) break;
  }
  return { object, findings, matched };
}

/** Both phases have the same doubts about a selector. */
export function distinct(...outcomes: PolicyOutcome[]): Finding[] {
  const all = outcomes.flatMap(({ findings }) => findings);
  return [...new Map(all.map((found) => [JSON.stringify(found), found])).values()];
}

function signed(found: Finding, { definition }: Policy): Finding {
  return { ...found, message: `${found.message} (policy ${definition.name})` };
}

/** With the namespace that the API server fills in or drops, and the label that it gives a Namespace. */
export function placed<T extends JsonRecord>(object: T, type: ResourceType): T {
  const written = isRecord(object.metadata) ? object.metadata : {};
  const { namespace: given, ...metadata } = written;
  if (type.clusterScoped !== true) {
    const namespace = typeof given === 'string' && given !== '' ? given : 'default';
    return { ...object, metadata: { ...written, namespace } };
  }
  const name = isNamespaceType(type) ? textAt(metadata, 'name') : undefined;
  return { ...object, metadata: { ...metadata, ...(name && { labels: { ...labelsIn(object), [NAME_LABEL]: name } }) } };
}

export function labelsIn(object: unknown): Labels {
  const labels = valueAt(object, ['metadata', 'labels']);
  return isRecord(labels) ? (labels as Labels) : {};
}

interface Selection {
  readonly isCalled: boolean;
  /** Where only a cluster could know for sure. */
  readonly doubts: readonly Finding[];
}

const PASSED_OVER: Selection = { isCalled: false, doubts: [] };

function selection(setting: PolicySetting, policy: Policy, type: ResourceType, write: OfflineWrite): Selection {
  const { name, match } = policy.definition;
  const { object, old } = write;
  const isSelected = [object, old].some((side) => side && matchesSelector(labelsIn(side), match.objectSelector));
  if (!isSelected || isExempt(type, textAt(object, 'metadata', 'name') ?? '', setting.user, setting))
    return PASSED_OVER;
  const found = isOutsideNamespaces(type) ? { isCalled: true, doubts: [] } : byNamespace(setting, policy, object);
  if (!found.isCalled || type.apiVersion === object.apiVersion) return found;
  const message = `is not checked by the policy ${name}: only the API server can convert it to ${type.apiVersion}`;
  return { isCalled: false, doubts: [warning(['apiVersion'], message, 'Unchecked')] };
}

function byNamespace(setting: PolicySetting, policy: Policy, object: Manifest): Selection {
  const selector = namespaceSelectorOf(policy, setting);
  if (isNamespaceType(object)) return { isCalled: matchesSelector(labelsIn(object), selector), doubts: [] };
  const namespace = textAt(object, 'metadata', 'namespace') ?? '';
  const known = setting.labelsOf(namespace);
  const labels = { ...known, [NAME_LABEL]: namespace };
  const isCalled = matchesSelector(labels, selector);
  const requirements = requirementsOf(selector);
  const onName = requirements.filter(({ key }) => key === NAME_LABEL);
  const dependsOnLabels = onName.length < requirements.length && matchesSelector(labels, { matchExpressions: onName });
  if (known !== undefined || !dependsOnLabels) return { isCalled, doubts: [] };
  const message =
    `the policy ${policy.definition.name} goes by the labels of the Namespace ${namespace}, ` +
    'which is not in the input, and is taken to have none';
  return { isCalled, doubts: [warning(['metadata', 'namespace'], message, 'Unchecked')] };
}
