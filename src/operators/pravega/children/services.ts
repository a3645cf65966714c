import {
  type ClientService,
  isBelow,
  lastApplied,
  ObjectSet,
  type Service,
  type ServiceOptions,
  services,
  withServiceOptions,
} from '../../../kit/index.ts';
import { firstGiven } from '../defaults.ts';
import { MAX_REPLICAS } from '../fields/schema.ts';
import { BOOKIE, BOOKIE_PORT, bookieServiceName, CONTROLLER, GRPC_PORT, REST_PORT, selectorOf } from '../names.ts';
import { externalType, type Role, type Topology } from '../topology.ts';

export const DNS_ANNOTATION = 'external-dns.alpha.kubernetes.io/hostname';

type ServiceSpec = NonNullable<Service['spec']>;
type Port = NonNullable<ServiceSpec['ports']>[number];

/** The one Service in front of all of a component's pods. */
export function sharedService(topology: Topology, role: Role): Service {
  const { controllerService, segmentStoreService } = topology.pravega;
  const isHeadlessForClients = role === topology.segmentStores && externalType(topology, 'segmentStore') === undefined;
  const options = role === topology.controllers ? controllerService : undefined;
  return withServiceOptions(ownService(topology, role), isHeadlessForClients ? segmentStoreService : options);
}

/** The first segment store's Service stands for those of all. */
export function clientServices(topology: Topology): ClientService[] {
  const { spec, pravega, controllers, segmentStores } = topology;
  const first = { statefulSet: 'pod', count: 1, version: spec.version };
  const [ofPod = ownService(topology, segmentStores)] = ownPodServices(topology, first, new ObjectSet());
  return [
    {
      service: ownService(topology, controllers),
      options: pravega.controllerService,
      path: controllers.pathOf('Service'),
    },
    {
      service: ofPod,
      options: pravega.segmentStoreService,
      path: segmentStores.pathOf('Service'),
      count: segmentStores.replicas,
    },
  ];
}

function ownService(topology: Topology, role: Role): Service {
  const { name, pravega } = topology;
  const selector = selectorOf(name, role.component);
  if (role.component === CONTROLLER) {
    const type = externalType(topology, 'controller');
    const spec = { type: type ?? 'ClusterIP', selector, ports: [port('rest', REST_PORT), port('grpc', GRPC_PORT)] };
    return service(topology.controllerService, role, spec, type ? pravega.controllerSvcAnnotations : undefined);
  }
  const headless = { clusterIP: 'None', selector };
  if (role.component === BOOKIE) {
    return service(bookieServiceName(name), role, { ...headless, ports: [port('bookie', BOOKIE_PORT)] });
  }
  return service(topology.segmentStoreService, role, { ...headless, ports: segmentStorePorts(topology) });
}

export interface ExposedPods {
  readonly statefulSet: string;
  readonly count: number;
  /** The oldest that one of them may start at. */
  readonly version: string;
}

/** With external access, one Service for each of a StatefulSet's first `count` pods, named like the pod. */
export function podServices(topology: Topology, exposed: ExposedPods, children: ObjectSet): Service[] {
  const options = topology.pravega.segmentStoreService;
  return ownPodServices(topology, exposed, children).map((own, ordinal) =>
    withServiceOptions(own, options && ofOrdinal(options, ordinal)),
  );
}

function ofOrdinal(options: ServiceOptions, ordinal: number): ServiceOptions {
  const moved = Object.entries(options.nodePorts ?? {}).map(
    ([name, first]) => [name, first && first + ordinal] as const,
  );
  return { ...options, nodePorts: Object.fromEntries(moved) };
}

function ownPodServices(topology: Topology, exposed: ExposedPods, children: ObjectSet): Service[] {
  const { statefulSet, count, version } = exposed;
  const { pravega, segmentStores } = topology;
  const type = externalType(topology, 'segmentStore');
  if (type === undefined) return [];
  const isClusterWide = pravega.segmentStoreExternalTrafficPolicy?.toLowerCase() === 'cluster';
  const sharedAddress = firstGiven(pravega.segmentStoreLoadBalancerIP);
  // The count may be that of a StatefulSet which somebody scaled by hand.
  return Array.from({ length: Math.min(count, MAX_REPLICAS) }, (_, ordinal) => {
    const name = `${statefulSet}-${ordinal}`;
    const ports = externalPorts(topology, ordinal, version);
    const observed = children.get(services, name);
    const spec = {
      type,
      selector: { 'statefulset.kubernetes.io/pod-name': name },
      ports: inheritedPorts(ports, observed) ?? keepingServerFirst(ports, observed),
      externalTrafficPolicy: isClusterWide ? 'Cluster' : 'Local',
      loadBalancerIP: sharedAddress,
    };
    const domain = domainOf(topology);
    const hostname = domain ? { [DNS_ANNOTATION]: `${name}.${domain}.` } : undefined;
    return service(name, segmentStores, spec, { ...pravega.segmentStoreSvcAnnotations, ...hostname });
  });
}

/** A segment store reads its own Service once, to learn the address that it gives to clients. */
export function advertisedSettings(topology: Topology): unknown[] {
  const type = externalType(topology, 'segmentStore');
  if (type === undefined) return [];
  const address = firstGiven(topology.pravega.segmentStoreLoadBalancerIP);
  const nodePort = type === 'NodePort' ? topology.pravega.segmentStoreService?.nodePorts?.server : undefined;
  const reserved = topology.spec.reservedPortList ?? [];
  return [type, domainOf(topology), ...(address ? [address, reserved] : []), ...(nodePort ? [nodePort] : [])];
}

function segmentStorePorts({ ports }: Topology): Port[] {
  return [port('server', ports.server), ...(ports.admin === undefined ? [] : [port('cli', ports.admin)])];
}

export function externalPorts(topology: Topology, ordinal: number, version: string): Port[] {
  // An older image puts all of its Service's ports into one Java option, and exits if there are two.
  const ports = segmentStorePorts(topology).slice(0, isBelow(version, '0.13.0') ? 1 : undefined);
  if (!topology.pravega.segmentStoreLoadBalancerIP) return ports;
  return ports.map((own) => ({ ...own, port: freePort(topology.spec.reservedPortList ?? [], own.port, ordinal) }));
}

/** Metacontroller removes only what it has applied, so a surplus port of the original's is applied once. */
function inheritedPorts(wanted: readonly Port[], observed: Service | undefined): Port[] | undefined {
  const ports = observed === undefined || lastApplied(observed) !== undefined ? [] : (observed.spec?.ports ?? []);
  return ports.length > wanted.length ? ports.map((own) => ({ ...own, nodePort: undefined })) : undefined;
}

/** A list is asked about for every pod, and may name most of the ports that there are. */
const sortedLists = new WeakMap<readonly number[], readonly number[]>();

/** Counts `skipped` free ports up from `first`, and returns the next. */
function freePort(reserved: readonly number[], first: number, skipped: number): number {
  const sorted = sortedLists.get(reserved) ?? [...new Set(reserved)].sort((a, b) => a - b);
  sortedLists.set(reserved, sorted);
  let found = first + skipped;
  for (const taken of sorted) {
    if (taken > found) break;
    if (taken >= first) found++;
  }
  return found;
}

/**
 * The image advertises the first port. Metacontroller puts a changed port last, behind an unchanged one, so the
 * others leave for one sync.
 */
function keepingServerFirst(ports: Port[], observed: Service | undefined): Port[] {
  const first = observed?.spec?.ports?.[0];
  return first === undefined || first.port === ports[0]?.port ? ports : ports.slice(0, 1);
}

function domainOf({ spec }: Topology): string {
  return (spec.externalAccess.domainName ?? '').trim().replace(/(?<!\.)\.+$/, '');
}

function port(name: string, number: number, targetPort = number): Port {
  return { name, port: number, targetPort, protocol: 'TCP' };
}

function service(name: string, { labels }: Role, spec: ServiceSpec, annotations?: Record<string, string>): Service {
  return { apiVersion: 'v1', kind: 'Service', metadata: { name, labels, annotations }, spec };
}
