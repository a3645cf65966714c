import {
  child,
  type Deployment,
  deployments,
  disruptionBudget,
  type HorizontalPodAutoscaler,
  horizontalPodAutoscalers,
  isStatusCurrent,
  type PodDisruptionBudget,
} from '../../../kit/index.ts';
import { CLUSTER_HASH_ANNOTATION, clusterLabels, labelsOf, workloadName } from '../names.ts';
import type { Role, Topology } from '../topology.ts';
import { type Hashes, podTemplate } from './pod.ts';

const ONE_BY_ONE = { maxSurge: 1, maxUnavailable: 1 };
/** Unlike Recreate, this starts the new workers while the old ones wait out their grace period. */
const TOGETHER = { maxSurge: 0, maxUnavailable: '100%' };

/** The new coordinator cannot use the old workers, so there is nothing to gain from keeping them. */
function workerPace(hashes: Hashes, observed: Deployment | undefined): typeof ONE_BY_ONE | typeof TOGETHER {
  if (observed === undefined) return ONE_BY_ONE;
  const { spec, status: { replicas = 0, updatedReplicas = 0 } = {} } = observed;
  const isChanging =
    spec?.template.metadata?.annotations?.[CLUSTER_HASH_ANNOTATION] !== hashes[CLUSTER_HASH_ANNOTATION];
  const hasBegun = spec?.strategy?.rollingUpdate?.maxUnavailable === TOGETHER.maxUnavailable;
  return isChanging || (hasBegun && (!isStatusCurrent(observed) || updatedReplicas < replicas)) ? TOGETHER : ONE_BY_ONE;
}

export function deployment(topology: Topology, role: Role, hashes: Hashes, observed?: Deployment): Deployment {
  const labels = labelsOf(topology.name, role.name);
  const rollout =
    role.name === 'worker'
      ? {
          replicas: topology.spec.workers,
          strategy: { type: 'RollingUpdate', rollingUpdate: workerPace(hashes, observed) },
        }
      : // A rolling update would put two coordinators behind one Service.
        { replicas: 1, strategy: { type: 'Recreate' } };
  return child(deployments, {
    metadata: { name: workloadName(topology.name, role.name), labels },
    spec: { ...rollout, selector: { matchLabels: labels }, template: podTemplate(topology, role, hashes) },
  });
}

/** Scales the parent, not the Deployment, so that the Deployment's replicas have one writer. */
export function autoscaler({
  parent: { apiVersion, kind },
  name,
  spec,
}: Topology): HorizontalPodAutoscaler | undefined {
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
