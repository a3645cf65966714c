// spec.exposeExternally: the Services that lead into the cluster, and the addresses at which clients find them.
import { isIPv6 } from 'node:net';
import { type Finding, type Pod, problem, type Service, warning } from '../../../kit/index.ts';
import { PORTS } from '../names.ts';
import type { Spec } from './defaults.ts';
import type { NodeFacts } from './input.ts';
import { EXPOSURE_DEFAULTS } from './schema.ts';

/** A way to reach a pod through a Service. */
export interface Access {
  readonly serviceType: 'NodePort' | 'LoadBalancer';
  /** Where the host in the address comes from. */
  readonly host: 'nodeAddress' | 'nodeName' | 'ingress';
}

const ACCESS = {
  NodePortExternalIP: { serviceType: 'NodePort', host: 'nodeAddress' },
  NodePortNodeName: { serviceType: 'NodePort', host: 'nodeName' },
  LoadBalancer: { serviceType: 'LoadBalancer', host: 'ingress' },
} as const satisfies Record<string, Access>;

export interface Exposure {
  readonly discovery: Access;
  /** Only for Smart. */
  readonly members?: Access & { readonly name: string };
}

/** An empty block asks for nothing: charts write one for a feature that is not in use. */
export function exposureOf({ exposeExternally: given = {} }: Spec): Exposure | undefined {
  if (Object.keys(given).length === 0) return undefined;
  const { type, discoveryServiceType, memberAccess: name } = { ...EXPOSURE_DEFAULTS, ...given };
  const members = type === 'Smart' ? { ...ACCESS[name], name } : undefined;
  const overNodes = members?.serviceType === 'NodePort' ? members : ACCESS.NodePortExternalIP;
  return { discovery: discoveryServiceType === 'NodePort' ? overNodes : ACCESS.LoadBalancer, members };
}

/** The Service through which members find each other. It must be headless, which an exposed one cannot be. */
export function headlessName(name: string, spec: Spec): string {
  return exposureOf(spec) === undefined ? name : `${name}-members`;
}

/** A value that a pod or a status needs, or why there is none yet. */
export type Found =
  { readonly value: string; readonly lack?: never } | { readonly value?: never; readonly lack: string };

export function nodeOf({ spec }: Pod, nodes: readonly NodeFacts[]): NodeFacts | string {
  const facts = nodes.find(({ name }) => name === spec?.nodeName);
  if (facts === undefined) return spec?.nodeName === undefined ? 'no node is assigned' : 'the node was not read yet';
  return facts.failure === undefined ? facts : `node ${facts.name} could not be read: ${facts.failure}`;
}

export interface Route {
  readonly access: Access;
  readonly name: string;
  readonly service: Service | undefined;
  /** For a node port, the pod whose node is meant. */
  readonly pod: Pod | undefined;
}

/** As `host:port`. */
export function addressOf(route: Route, nodes: readonly NodeFacts[]): Found {
  const { access, name, service } = route;
  const port = portOf(route);
  if (port === undefined) return { lack: `there is no ${access.serviceType} Service ${name} of this cluster yet` };
  const host = access.host === 'ingress' ? ingressOf(name, service) : nodeHostOf(route, nodes);
  return host.value === undefined ? host : { value: `${isIPv6(host.value) ? `[${host.value}]` : host.value}:${port}` };
}

export function portOf({ access: { serviceType }, service }: Route): number | undefined {
  if (service?.spec?.type !== serviceType) return undefined;
  return serviceType === 'NodePort' ? service.spec.ports?.[0]?.nodePort : PORTS.client;
}

function ingressOf(name: string, service: Service | undefined): Found {
  const [{ ip, hostname } = {}] = service?.status?.loadBalancer?.ingress ?? [];
  const value = ip ?? hostname;
  return value === undefined ? { lack: `the load balancer of Service ${name} has no address yet` } : { value };
}

function nodeHostOf({ access, pod }: Route, nodes: readonly NodeFacts[]): Found {
  if (pod?.spec?.nodeName === undefined) return { lack: 'no member has a node' };
  if (access.host === 'nodeName') return { value: pod.spec.nodeName };
  const node = nodeOf(pod, nodes);
  if (typeof node === 'string') return { lack: node };
  return node.address === undefined ? { lack: `node ${node.name} has no IP address` } : { value: node.address };
}

export function* checkExposure(spec: Spec): Iterable<Finding> {
  const path = ['spec', 'exposeExternally'];
  if (spec.exposeExternally === undefined) return;
  if (exposureOf(spec) === undefined) {
    yield warning(path, 'has no effect while it is empty; set its type', 'NoEffect');
    return;
  }
  if (spec.exposeExternally.type === 'Unisocket' && spec.exposeExternally.memberAccess !== undefined) {
    yield problem([...path, 'memberAccess'], 'cannot be set when the type is Unisocket', 'Inconsistent');
  }
  yield warning(path, 'opens Hazelcast, which asks for no password, to clients outside the cluster', 'OpenAccess');
}
