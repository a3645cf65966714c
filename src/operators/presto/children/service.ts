import type { Service } from '../../../kit/index.ts';
import { labelsOf } from '../names.ts';
import type { Topology } from '../topology.ts';

export function service({ name, spec, coordinator }: Topology): Service {
  const { port } = coordinator.listener;
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, labels: labelsOf(name, 'coordinator-service') },
    spec: {
      type: spec.serviceType,
      selector: labelsOf(name, 'coordinator'),
      ports: [{ name: 'http', protocol: 'TCP', port, targetPort: port }],
    },
  };
}
