import { type KubeObject, sameType } from '../kube/objects.ts';
import type { RelatedRule } from './definition.ts';

export function hasLabels({ metadata }: KubeObject, labels: Readonly<Record<string, string>>): boolean {
  return Object.entries(labels).every(([key, value]) => metadata.labels?.[key] === value);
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
