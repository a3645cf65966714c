import type { Metadata } from './objects.ts';

/** As Kubernetes writes one. Every part must hold, so an empty selector matches everything. */
export interface LabelSelector {
  readonly matchLabels?: Readonly<Record<string, string>>;
  readonly matchExpressions?: readonly SelectorRequirement[];
}

export interface SelectorRequirement {
  readonly key: string;
  readonly operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  readonly values?: readonly string[];
}

export function matchesSelector(
  labels: Readonly<Record<string, string>> | undefined,
  { matchLabels = {}, matchExpressions = [] }: LabelSelector = {},
): boolean {
  const present = new Map(Object.entries(labels ?? {}));
  const holds = ({ key, operator, values = [] }: SelectorRequirement): boolean => {
    const value = present.get(key);
    if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
    return (value !== undefined && values.includes(value)) === (operator === 'In');
  };
  return (
    Object.entries(matchLabels).every(([key, value]) => present.get(key) === value) && matchExpressions.every(holds)
  );
}

/** Picks objects by their labels and their annotations. */
export interface Selectors {
  readonly labelSelector?: LabelSelector;
  readonly annotationSelector?: {
    readonly matchAnnotations?: Readonly<Record<string, string>>;
    readonly matchExpressions?: readonly SelectorRequirement[];
  };
}

export function isSelected(
  { labels, annotations }: Partial<Metadata>,
  { labelSelector, annotationSelector: { matchAnnotations, matchExpressions } = {} }: Selectors = {},
): boolean {
  return (
    matchesSelector(labels, labelSelector) &&
    matchesSelector(annotations, { matchLabels: matchAnnotations, matchExpressions })
  );
}
