// Which writes reach a policy. The webhooks hand these facts to the API server, and offline commands apply them here.
import { DEFAULT_NAMESPACE, METACONTROLLER_NAMESPACE, SERVICE_NAME } from '../kit/contract/install-config.ts';
import { controllerName, installationOf, type Operator } from '../kit/contract/operator.ts';
import type { Policy, UserInfo } from '../kit/contract/policy.ts';
import { type ResourceType, splitApiVersion } from '../kit/kube/objects.ts';
import { type LabelSelector, matchesSelector, type SelectorRequirement } from '../kit/kube/selectors.ts';

/** What the exemptions depend on. */
export interface Placement {
  /** Where Keelhook is installed. */
  readonly namespace?: string;
  readonly metacontrollerNamespace?: string;
  /** The kinds that are installed beside the policies. */
  readonly operators?: readonly Operator[];
}

/** The API server gives each namespace this label, with its name. */
export const NAME_LABEL = 'kubernetes.io/metadata.name';

/** It keeps the Service `default/kubernetes`, and does not start if its roles or priority classes are refused. */
const API_SERVER = 'system:apiserver';

/** Without their writes no node joins or stays ready, and Keelhook's pods would have nowhere to run. */
const SYSTEM_USERS = ['system:kube-controller-manager', 'system:kube-scheduler'];
const SYSTEM_GROUPS = ['system:nodes', 'system:bootstrappers', 'system:serviceaccounts:kube-system'];

/** `kube-node-lease` holds the nodes' heartbeats. */
export function exemptNamespaces(placement: Placement): string[] {
  const { namespace = DEFAULT_NAMESPACE, metacontrollerNamespace = METACONTROLLER_NAMESPACE } = placement;
  return [...new Set(['kube-system', 'kube-node-lease', namespace, metacontrollerNamespace])].sort();
}

/** The policy's own, narrowed by the exemptions and by `--namespaces`. */
export function namespaceSelectorOf({ definition, site }: Policy, placement: Placement): LabelSelector {
  const { matchLabels, matchExpressions = [] } = definition.match.namespaceSelector ?? {};
  return {
    matchLabels,
    matchExpressions: [
      { key: NAME_LABEL, operator: 'NotIn', values: exemptNamespaces(placement) },
      ...(site.namespaces ? [{ key: NAME_LABEL, operator: 'In', values: site.namespaces } as const] : []),
      ...matchExpressions,
    ],
  };
}

/** The same selector as one list. */
export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): SelectorRequirement[] {
  const equalities = Object.entries(matchLabels).map(
    ([key, value]) => ({ key, operator: 'In', values: [value] }) as const,
  );
  return [...equalities, ...matchExpressions];
}

/** A warning for each policy that is limited to some namespaces by name, and is left with none of them. */
export function idlePolicies(policies: readonly Policy[], placement: Placement): string[] {
  return policies.flatMap((policy) => {
    const { name, match } = policy.definition;
    const matchExpressions = requirementsOf(namespaceSelectorOf(policy, placement)).filter(
      ({ key }) => key === NAME_LABEL,
    );
    const listed = matchExpressions.find(({ operator }) => operator === 'In')?.values;
    if (listed === undefined || match.resources.every(isOutsideNamespaces)) return [];
    if (listed.some((namespace) => matchesSelector({ [NAME_LABEL]: namespace }, { matchExpressions }))) return [];
    return [`the policy ${name} applies in no namespace: each that it could is exempt, or not in --namespaces`];
  });
}

export function isNamespaceType({ apiVersion, kind }: Pick<ResourceType, 'apiVersion' | 'kind'>): boolean {
  return apiVersion === 'v1' && kind === 'Namespace';
}

/** No namespace selector applies to such a type. For a Namespace, the API server reads its own labels. */
export function isOutsideNamespaces(type: ResourceType): boolean {
  return type.clusterScoped === true && !isNamespaceType(type);
}

/** The installation's own objects of a cluster-scoped type. By whole name, since anyone can copy a label or a prefix. */
function ownNames(type: ResourceType, { operators = [] }: Placement): string[] {
  const having = (part: 'crd' | 'controller'): Operator[] => operators.filter((kind) => installationOf(kind)[part]);
  const roles = (...suffixes: string[]): string[] =>
    operators.length > 0 ? suffixes.map((end) => SERVICE_NAME + end) : [];
  switch (resourceName(type)) {
    case 'customresourcedefinitions.apiextensions.k8s.io':
      return having('crd').map((operator) => resourceName(operator.type));
    case 'compositecontrollers.metacontroller.k8s.io':
    case 'decoratorcontrollers.metacontroller.k8s.io':
      return having('controller').map(controllerName);
    case 'clusterroles.rbac.authorization.k8s.io':
      return roles('', '-volumes', '-cluster', '-view', '-edit');
    case 'clusterrolebindings.rbac.authorization.k8s.io':
      return roles('', '-volumes', '-cluster');
    default:
      return [];
  }
}

function resourceName({ plural, apiVersion }: ResourceType): string {
  return `${plural}.${splitApiVersion(apiVersion).group}`;
}

/** The exemptions that no selector can express. `exemptionConditions` says the same in CEL. */
export function isExempt(type: ResourceType, name: string, user: UserInfo, placement: Placement): boolean {
  if (user.username === API_SERVER) return true;
  if (!isOutsideNamespaces(type)) return false;
  const isSystem = SYSTEM_USERS.includes(user.username) || user.groups.some((group) => SYSTEM_GROUPS.includes(group));
  return isSystem || ownNames(type, placement).includes(name);
}

/** A webhook's `matchConditions`. A request leaves out its empty fields, so each is tested with `has`. */
export function exemptionConditions(policy: Policy, placement: Placement): { name: string; expression: string }[] {
  const list = (texts: readonly string[]): string => `[${texts.map((text) => `'${text}'`).join(', ')}]`;
  const isOf = (types: readonly ResourceType[]): string =>
    `request.resource.resource + '.' + request.resource.group in ${list(types.map(resourceName))}`;
  const isUser = (names: readonly string[]): string =>
    `has(request.userInfo.username) && request.userInfo.username in ${list(names)}`;
  const inGroup = `has(request.userInfo.groups) && request.userInfo.groups.exists(g, g in ${list(SYSTEM_GROUPS)})`;

  const outside = policy.definition.match.resources.filter(isOutsideNamespaces);
  const own = outside.flatMap((type) => {
    const names = ownNames(type, placement);
    return names.length === 0 ? [] : [`${isOf([type])} && has(request.name) && request.name in ${list(names)}`];
  });
  const exempt = {
    'not-the-api-server': isUser([API_SERVER]),
    'not-the-system': outside.length === 0 ? '' : `${isOf(outside)} && (${isUser(SYSTEM_USERS)} || ${inGroup})`,
    'not-the-installation': own.join(' || '),
  };
  return Object.entries(exempt).flatMap(([name, test]) => (test === '' ? [] : [{ name, expression: `!(${test})` }]));
}
