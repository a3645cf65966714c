import type { PodDisruptionBudget } from '../../../kit/index.ts';
import { type Component, labelsOf, setName } from '../names.ts';

/** A lone pod has none: it would only get in the way of a drain. */
export function budgetOf(cluster: string, component: Component, pods: number): PodDisruptionBudget[] {
  if (pods < 2) return [];
  const labels = labelsOf(cluster, component);
  const spec = { maxUnavailable: 1, selector: { matchLabels: labels } };
  return [
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: setName(cluster, component), labels },
      spec,
    },
  ];
}
