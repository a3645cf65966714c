// The names and labels, most of them the vendor's. Selectors are immutable, so none of these may change.
import { resourceType } from '../../kit/index.ts';

export const OPERATOR_NAME = 'hazelcast';
export const API = { group: 'hazelcast.com', version: 'v1alpha1' } as const;
export const API_VERSION = `${API.group}/${API.version}`;

export const hazelcasts = resourceType(API_VERSION, 'Hazelcast', 'hazelcasts');
export const nodes = resourceType('v1', 'Node', 'nodes', 'Cluster');

export const APPLIED_ANNOTATION = 'hazelcast.com/last-successful-spec';
export const CHECKSUM_ANNOTATION = 'hazelcast.com/current-hazelcast-config-forcing-restart-checksum';
export const VENDOR_FINALIZER = 'hazelcast.com/finalizer';
export const ZONE_LABEL = 'topology.kubernetes.io/zone';

/** The first three are in the template. Keelhook writes the others into each pod. */
export const POD_ANNOTATIONS = {
  exposed: 'keelhook/exposed',
  access: 'hazelcast.com/expose-externally-member-access',
  mode: 'keelhook/high-availability-mode',
  address: 'keelhook/external-address',
  zone: 'keelhook/zone',
} as const;

export const DEFAULT_CLUSTER_NAME = 'dev';
export const MEMBER_CONTAINER = 'hazelcast';
export const CONFIG_DIRECTORY = '/data/hazelcast';
export const CONFIG_FILE = 'hazelcast.yaml';

export const PORTS = { client: 5701, member: 5702, rest: 8081 } as const;
export const NAMED_PORTS = [
  { name: 'hazelcast', port: PORTS.client },
  { name: 'member-port', port: PORTS.member },
  { name: 'rest-port', port: PORTS.rest },
] as const;

export function labelsOf(cluster: string): Record<string, string> {
  return {
    'app.kubernetes.io/name': 'hazelcast',
    'app.kubernetes.io/instance': cluster,
    'app.kubernetes.io/managed-by': 'hazelcast-platform-operator',
  };
}
