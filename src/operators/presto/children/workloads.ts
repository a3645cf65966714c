import {
  child,
  type ClientService,
  type Deployment,
  deployments,
  disruptionBudget,
  type HorizontalPodAutoscaler,
  horizontalPodAutoscalers,
  type PodDisruptionBudget,
  type Service,
  services,
  withServiceOptions,
} from '../../../kit/index.ts';
import { listenersOf } from '../config/listener.ts';
import { clusterLabels, labelsOf, workloadName } from '../names.ts';
import type { Role, Topology } from '../topology.ts';
import { podTemplate } from './pod.ts';

export function deployment(topology: Topology, role: Role, configHash: string): Deployment {
  const labels = labelsOf(topology.name, role.name);
  const rollout =
    role.name === 'worker'
      ? {
          replicas: topology.spec.workers,
          strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } },
        }
      : // A rolling update would put two coordinators behind one Service.
        { replicas: 1, strategy: { type: 'Recreate' } };
  return child(deployments, {
    metadata: { name: workloadName(topology.name, role.name), labels },
    spec: { ...rollout, selector: { matchLabels: labels }, template: podTemplate(topology, role, configHash) },
  });
}

export function service(topology: Topology): Service {
  return withServiceOptions(ownService(topology), topology.spec.service);
}

export function clientService(topology: Topology): ClientService {
  return { service: ownService(topology), options: topology.spec.service, path: ['spec', 'service'] };
}

function ownService({ name, spec, coordinator }: Topology): Service {
  const ports = new Set(listenersOf(coordinator.config).map(({ port }) => port));
  return child(services, {
    metadata: { name, labels: labelsOf(name, 'coordinator-service') },
    spec: {
      type: spec.serviceType,
      selector: labelsOf(name, 'coordinator'),
      // Ingresses refer to the first by name, so it is `http` even when only HTTPS is on.
      ports: [...ports].map((port, index) => ({
        name: index === 0 ? 'http' : 'https',
        protocol: 'TCP',
        port,
        targetPort: port,
      })),
    },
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
