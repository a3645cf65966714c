import type { Service } from '../../../../kit/index.ts';
import { labelsOf, NAMED_PORTS } from '../../names.ts';
import type { Hazelcast } from '../defaults.ts';
import { childMetadata } from './metadata.ts';

export function service(hazelcast: Hazelcast): Service {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: childMetadata(hazelcast),
    spec: {
      clusterIP: 'None',
      // A member is ready only after it has found the others.
      publishNotReadyAddresses: true,
      selector: labelsOf(hazelcast.metadata.name),
      ports: NAMED_PORTS.map(({ name, port }) => ({ name, protocol: 'TCP', port, targetPort: port })),
    },
  };
}
