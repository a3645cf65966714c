import type { RelatedRule } from '../kit/contract/definition.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { defaultStored, type ParentReading } from '../kit/contract/parent.ts';
import { crossesNamespaces, namespaceFor } from '../kit/contract/scope.ts';
import { hasLabels, type KubeObject, sameType } from '../kit/kube/objects.ts';
import { invalidPlan } from './guard.ts';

interface ResourceRule {
  readonly apiVersion: string;
  readonly resource: string;
  readonly namespace?: string;
  readonly names?: readonly string[];
  readonly labelSelector?: { readonly matchLabels: Readonly<Record<string, string>> };
}

export interface CustomizeReply {
  readonly relatedResources: readonly ResourceRule[];
}

/**
 * Each with its namespace, or with none where it is to search everywhere. Succeeds for an invalid spec too: a failure
 * here would block sync and finalize, which explain it.
 */
export function relatedRules(operator: Operator, { parent }: ParentReading): readonly RelatedRule[] {
  if (parent === undefined) return [];
  const rules = (operator.definition.related?.(defaultStored(operator, parent)) ?? []).filter(selectsSomething);
  return rules.map((rule) => ({ ...rule, namespace: namespaceOf(operator, parent.metadata.namespace, rule) }));
}

function namespaceOf(operator: Operator, home: string, rule: RelatedRule): string | undefined {
  if (rule.allNamespaces !== true) return namespaceFor(operator, home, rule) || undefined;
  if (rule.namespace === undefined && crossesNamespaces(operator, rule.resource)) return undefined;
  const cause = rule.namespace === undefined ? 'needs the type among otherNamespaces' : 'cannot go with a namespace';
  throw invalidPlan(operator, `allNamespaces for ${rule.resource.plural} ${cause}`);
}

/** To Metacontroller an empty filter means everything. */
function selectsSomething(rule: RelatedRule): boolean {
  if ('names' in rule) return rule.names.length > 0;
  return 'all' in rule || Object.keys(rule.labels).length > 0;
}

export function customize(operator: Operator, reading: ParentReading): CustomizeReply {
  const relatedResources = relatedRules(operator, reading).map((rule) => ({
    apiVersion: rule.resource.apiVersion,
    resource: rule.resource.plural,
    ...(rule.namespace !== undefined && { namespace: rule.namespace }),
    ...('names' in rule && { names: [...new Set(rule.names)].sort() }),
    ...('labels' in rule && { labelSelector: { matchLabels: rule.labels } }),
  }));
  return { relatedResources };
}

/** Picks what Metacontroller would deliver for these rules. With no `home`, the objects are all of one namespace. */
export function selectRelated(
  rules: readonly RelatedRule[],
  objects: readonly KubeObject[],
  home?: string,
): KubeObject[] {
  const isInPlace = ({ metadata }: KubeObject, { namespace }: RelatedRule): boolean =>
    home === undefined || namespace === undefined || namespace === (metadata.namespace ?? home);
  const matches = (object: KubeObject, rule: RelatedRule): boolean => {
    if (!sameType(object, rule.resource) || !isInPlace(object, rule)) return false;
    if ('names' in rule) return rule.names.includes(object.metadata.name);
    return 'all' in rule || hasLabels(object, rule.labels);
  };
  return objects.filter((object) => rules.some((rule) => matches(object, rule)));
}
