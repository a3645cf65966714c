import { compareText } from '../kit/base/json.ts';
import { installationOf, type Operator } from '../kit/contract/operator.ts';
import { type ResourceType, splitApiVersion } from '../kit/kube/objects.ts';
import { events, type PolicyRule } from '../kit/kube/resources.ts';

/** One verb on one resource. */
export interface Grant {
  readonly resource: ResourceType;
  readonly subresource?: string;
  readonly verb: string;
}

/** All that the service asks of the API server for these kinds, as they are set up. */
export function grantsFor(operators: readonly Operator[]): Grant[] {
  const grants = operators.flatMap(grantsOf);
  return [...new Map(grants.map((grant) => [`${grant.verb} ${nameOf(grant)}`, grant])).values()];
}

function grantsOf(operator: Operator): Grant[] {
  const { controller, mutate, validate, reads = [] } = installationOf(operator);
  const { permissions = [], kstatus } = operator.definition;
  const declared = [
    ...permissions.flatMap(({ resource, subresource, verbs }) =>
      verbs.map((verb) => ({ resource, subresource, verb })),
    ),
    ...reads.map((resource) => ({ resource, verb: 'get' })),
  ];
  const onEvents = ['create', ...(kstatus ? ['list'] : [])].map((verb) => ({ resource: events, verb }));
  if (controller) return [{ resource: operator.type, verb: 'get' }, ...onEvents, ...declared];
  const looksUp = operator.definition.lookups !== undefined && mutate.length + validate.length > 0;
  return looksUp ? declared.filter(({ verb }) => verb === 'get') : [];
}

/** As kubectl spells it, such as `statefulsets.apps` or `pods/status`. */
export function nameOf({ resource, subresource }: Grant): string {
  const { group } = splitApiVersion(resource.apiVersion);
  return [resource.plural, group && `.${group}`, subresource && `/${subresource}`].join('');
}

/** One rule for each resource. */
export function rulesOf(grants: readonly Grant[]): PolicyRule[] {
  const rules = new Map<string, PolicyRule>();
  for (const grant of grants) {
    const { resource, subresource, verb } = grant;
    rules.set(nameOf(grant), {
      apiGroups: [splitApiVersion(resource.apiVersion).group],
      resources: [subresource === undefined ? resource.plural : `${resource.plural}/${subresource}`],
      verbs: [...(rules.get(nameOf(grant))?.verbs ?? []), verb].sort(),
    });
  }
  return [...rules].sort(([a], [b]) => compareText(a, b)).map(([, rule]) => rule);
}
