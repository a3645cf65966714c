import { child, type Deployment, deployments, type Service, services } from '../../../kit/index.ts';
import { labelsOf, workloadName } from '../names.ts';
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

export function service({ name, spec, coordinator }: Topology): Service {
  const { port } = coordinator.listener;
  return child(services, {
    metadata: { name, labels: labelsOf(name, 'coordinator-service') },
    spec: {
      type: spec.serviceType,
      selector: labelsOf(name, 'coordinator'),
      ports: [{ name: 'http', protocol: 'TCP', port, targetPort: port }],
    },
  });
}
