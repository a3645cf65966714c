import type { RelatedRule } from '../kit/contract/definition.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { defaultStored, type ParentReading } from '../kit/contract/parent.ts';
import { hasLabels, type KubeObject, sameType } from '../kit/kube/objects.ts';

interface ResourceRule {
  readonly apiVersion: string;
  readonly resource: string;
  readonly namespace: string;
  readonly names?: readonly string[];
  readonly labelSelector?: { readonly matchLabels: Readonly<Record<string, string>> };
}

export interface CustomizeReply {
  readonly relatedResources: readonly ResourceRule[];
}

/** Succeeds for an invalid spec too: a failure here would block sync and finalize, which explain it. */
export function relatedRules(operator: Operator, { parent }: ParentReading): readonly RelatedRule[] {
  if (parent === undefined) return [];
  return (operator.definition.related?.(defaultStored(operator, parent)) ?? []).filter(selectsSomething);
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
    // Without one, a rule would search every namespace.
    namespace: reading.metadata.namespace,
    ...('names' in rule && { names: [...new Set(rule.names)].sort() }),
    ...('labels' in rule && { labelSelector: { matchLabels: rule.labels } }),
  }));
  return { relatedResources };
}

/** Picks from the objects of one namespace what Metacontroller would deliver for these rules. */
export function selectRelated(rules: readonly RelatedRule[], objects: readonly KubeObject[]): KubeObject[] {
  const matches = (object: KubeObject, rule: RelatedRule): boolean => {
    if (!sameType(object, rule.resource)) return false;
    if ('names' in rule) return rule.names.includes(object.metadata.name);
    return 'all' in rule || hasLabels(object, rule.labels);
  };
  return objects.filter((object) => rules.some((rule) => matches(object, rule)));
}
