import { type ClientService, type KubeObject, type Service, withServiceOptions } from '../../../kit/index.ts';
import { type RedisCluster, wantedSentinels } from '../defaults.ts';
import {
  type Component,
  labelsOf,
  masterServiceName,
  peerServiceName,
  POD_NAME_LABEL,
  PORTS,
  replicaServiceName,
  ROLE_LABEL,
} from '../names.ts';
import { type TlsPorts, withTlsPorts } from '../shared/tls.ts';

type Role = 'master' | 'slave' | 'sentinel';

/** The original operator's spelling, which users' manifests and port references have copied. */
const SALVE = 'salve';
const NO_POD = 'none';

export function serviceRole(name: string | undefined): Role | undefined {
  if (name === 'master' || name === 'sentinel') return name;
  return name === 'slave' || name === SALVE ? 'slave' : undefined;
}

export function servicesOf(
  cluster: RedisCluster,
  master: string | undefined,
  hasSentinels: boolean,
  tls: TlsPorts,
): Service[] {
  const options = new Map(clientServices(cluster).map((entry) => [entry.service.metadata.name, entry.options]));
  const own = ownServices(cluster, master, hasSentinels);
  return own.map((service) => withServiceOptions(withTlsPorts(service, tls), options.get(service.metadata.name)));
}

/** Those that have an entry in `spec.services`, with the ports that they have once the spec is reached. */
export function clientServices(cluster: RedisCluster): ClientService[] {
  const { metadata, spec } = cluster;
  const roles = new Map<string, Role>([
    [masterServiceName(metadata.name), 'master'],
    [replicaServiceName(metadata.name), 'slave'],
    [peerServiceName(metadata.name, 'sentinel'), 'sentinel'],
  ]);
  const stage = spec.tls?.allowPlaintext === true ? 'listening' : 'only';
  const tls = { isWanted: spec.tls !== undefined, setup: { stage } } as const;
  return ownServices(cluster, undefined, wantedSentinels(spec) > 0).flatMap((service) => {
    const role = roles.get(service.metadata.name);
    const index = role && spec.services?.findIndex((entry) => serviceRole(entry.name) === role);
    if (index === undefined || index < 0) return [];
    return [
      { service: withTlsPorts(service, tls), options: spec.services?.[index], path: ['spec', 'services', index] },
    ];
  });
}

function ownServices(cluster: RedisCluster, master: string | undefined, hasSentinels: boolean): Service[] {
  const { name } = cluster.metadata;
  const service = (serviceName: string, component: Component, portName: string, own: Service['spec']): Service => {
    const labels = labelsOf(name, component, cluster.spec.mode);
    const ports = [{ name: portName, protocol: 'TCP', port: PORTS[component], targetPort: PORTS[component] }];
    const spec = { ...own, ports, selector: { ...labels, ...own?.selector } };
    return { apiVersion: 'v1', kind: 'Service', metadata: { name: serviceName, labels }, spec };
  };
  // By name and not by role label, so that it can never cover two pods.
  const selector = { [POD_NAME_LABEL]: master ?? NO_POD };
  // Servers find each other by these names, and must before they can be ready.
  const peers = { clusterIP: 'None', publishNotReadyAddresses: true };
  if (cluster.spec.mode === 'cluster') {
    // A cluster client asks any server, and is told where the slots are.
    const entry = service(masterServiceName(name), 'redis', 'master', { type: typeOf(cluster, 'master') });
    return [entry, service(peerServiceName(name, 'redis'), 'redis', 'redis', peers)];
  }
  const replicas = { type: typeOf(cluster, 'slave'), selector: { [ROLE_LABEL]: 'slave' } };
  return [
    service(masterServiceName(name), 'redis', 'master', { type: typeOf(cluster, 'master'), selector }),
    service(`${name}-redis-master-peer`, 'redis', 'master-peer', { clusterIP: 'None', selector }),
    service(peerServiceName(name, 'redis'), 'redis', 'redis', peers),
    ...(cluster.spec.redis.replicas > 1 ? [service(replicaServiceName(name), 'redis', SALVE, replicas)] : []),
    ...(hasSentinels ? [service(peerServiceName(name, 'sentinel'), 'sentinel', 'peer', peers)] : []),
  ];
}

/** The same children, with the Services that select the master moved to `master`. */
export function withMasterSelected(children: readonly KubeObject[], master: string | undefined): KubeObject[] {
  return children.map((child) => {
    const { spec } = child as Service;
    if (child.kind !== 'Service' || spec?.selector?.[POD_NAME_LABEL] === undefined) return child;
    return { ...child, spec: { ...spec, selector: { ...spec.selector, [POD_NAME_LABEL]: master ?? NO_POD } } };
  });
}

function typeOf({ spec }: RedisCluster, role: Role): string {
  const type = spec.services?.find((entry) => serviceRole(entry.name) === role)?.type;
  return type === 'NodePort' || type === 'LoadBalancer' ? type : 'ClusterIP';
}
