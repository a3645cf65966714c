import {
  child,
  disruptionBudget,
  type HorizontalPodAutoscaler,
  horizontalPodAutoscalers,
  type PodDisruptionBudget,
} from '../../../kit/index.ts';
import type { PrestoCluster } from '../defaults.ts';
import { clusterLabels, labelsOf, workloadName } from '../names.ts';
import type { Topology } from '../topology.ts';

/** Scales the parent, not the Deployment, so that the Deployment's replicas have one writer. */
export function autoscaler({
  apiVersion,
  kind,
  metadata: { name },
  spec,
}: PrestoCluster): HorizontalPodAutoscaler | undefined {
  if (spec.autoscaling === undefined) return undefined;
  const { minWorkers, maxWorkers, targetCPUUtilizationPercentage } = spec.autoscaling;
  const target = { type: 'Utilization', averageUtilization: targetCPUUtilizationPercentage };
  return child(horizontalPodAutoscalers, {
    metadata: { name: workloadName(name, 'worker'), labels: clusterLabels(name) },
    spec: {
      scaleTargetRef: { apiVersion, kind, name },
      minReplicas: minWorkers,
      maxReplicas: maxWorkers,
      metrics: [{ type: 'Resource', resource: { name: 'cpu', target } }],
      behavior: { scaleDown: { stabilizationWindowSeconds: 300 } },
    },
  });
}

export function workerBudget({ name }: Topology): PodDisruptionBudget {
  return disruptionBudget(
    { name: workloadName(name, 'worker'), labels: clusterLabels(name) },
    labelsOf(name, 'worker'),
  );
}
