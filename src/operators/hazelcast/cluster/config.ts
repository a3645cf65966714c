import type { JsonRecord } from '../../../kit/index.ts';
import { PORTS } from '../names.ts';
import { partitionGroups } from './availability.ts';
import type { Hazelcast } from './defaults.ts';
import { exposureOf, headlessName } from './exposure.ts';

const OFF = { enabled: false };

const BASE_PROPERTIES = {
  'hazelcast.phone.home.enabled': 'false',
  // By default a member that is told to stop drops its partitions, and a scale-down stops several at once.
  'hazelcast.shutdownhook.policy': 'GRACEFUL',
};

/** Without it a member also announces its pod's address as its public one, which clients that ask for those then dial. */
const SMART_PROPERTIES = { 'hazelcast.discovery.public.ip.enabled': 'true' };

/** All of hazelcast.yaml but the data structures: the part that a member reads only when it starts. */
export function memberConfig({ metadata: { name, namespace }, spec }: Hazelcast): JsonRecord {
  const endpoint = (port: number): JsonRecord => ({ port: { port, 'port-count': 1 } });
  return {
    'cluster-name': spec.clusterName,
    properties: { ...BASE_PROPERTIES, ...(exposureOf(spec)?.members && SMART_PROPERTIES), ...spec.properties },
    jet: { enabled: spec.jet.enabled, 'resource-upload-enabled': spec.jet.resourceUploadEnabled },
    ...partitionGroups(spec),
    'advanced-network': {
      enabled: true,
      join: {
        // It would probe the metadata addresses of several clouds.
        'auto-detection': OFF,
        multicast: OFF,
        // Through DNS, so that members need no access to the API server.
        kubernetes: {
          enabled: true,
          'service-dns': `${headlessName(name, spec)}.${namespace}.svc`,
          'service-port': PORTS.member,
        },
      },
      'client-server-socket-endpoint-config': endpoint(PORTS.client),
      'member-server-socket-endpoint-config': endpoint(PORTS.member),
      'rest-server-socket-endpoint-config': {
        ...endpoint(PORTS.rest),
        'endpoint-groups': { HEALTH_CHECK: { enabled: true } },
      },
    },
  };
}
