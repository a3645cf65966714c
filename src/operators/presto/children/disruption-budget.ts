import type { PodDisruptionBudget } from '../../../kit/index.ts';
import { clusterLabels, labelsOf, workloadName } from '../names.ts';
import type { Topology } from '../topology.ts';

export function disruptionBudget({ name }: Topology): PodDisruptionBudget {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: workloadName(name, 'worker'), labels: clusterLabels(name) },
    spec: { maxUnavailable: 1, selector: { matchLabels: labelsOf(name, 'worker') } },
  };
}
