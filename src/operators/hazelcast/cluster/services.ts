import {
  child,
  type ClientService,
  type Condition,
  condition,
  hold,
  isTerminating,
  listBriefly,
  type Pod,
  type Service,
  services,
  withServiceOptions,
} from '../../../kit/index.ts';
import { labelsOf, NAMED_PORTS, POD_ANNOTATIONS, PORTS } from '../names.ts';
import { memberRoute } from './assignments.ts';
import { childMetadata } from './children.ts';
import type { Hazelcast } from './defaults.ts';
import { type Access, addressOf, exposureOf, type Found, headlessName, portOf, type Route } from './exposure.ts';
import { type Input, memberPods } from './input.ts';

const CLIENT_PORT = { name: 'hazelcast', protocol: 'TCP', port: PORTS.client, targetPort: PORTS.client };
const ENDPOINT_TYPE_LABEL = 'hazelcast.com/hazelcast-service-endpoint-type';

export function headlessService(
  hazelcast: Hazelcast,
  name = headlessName(hazelcast.metadata.name, hazelcast.spec),
): Service {
  return child(services, {
    metadata: { ...childMetadata(hazelcast), name },
    spec: {
      clusterIP: 'None',
      // A member is ready only after it has found the others.
      publishNotReadyAddresses: true,
      selector: labelsOf(hazelcast.metadata.name),
      ports: NAMED_PORTS.map(({ name, port }) => ({ name, protocol: 'TCP', port, targetPort: port })),
    },
  });
}

/** A Service of its own, as the members' is headless and leads to unready pods too. */
export function clientServices(hazelcast: Hazelcast): ClientService[] {
  const { metadata, spec } = hazelcast;
  if (spec.service === undefined) return [];
  const own = child(services, {
    metadata: { ...childMetadata(hazelcast), name: `${metadata.name}-client` },
    spec: { type: spec.service.type ?? 'ClusterIP', selector: labelsOf(metadata.name), ports: [CLIENT_PORT] },
  });
  return [{ service: own, options: spec.service, path: ['spec', 'service'] }];
}

/** Only the clients' port: whoever reaches the members' could join the cluster. */
function discoveryService(hazelcast: Hazelcast, { serviceType }: Access): Service {
  const metadata = childMetadata(hazelcast);
  return child(services, {
    metadata: { ...metadata, labels: { ...metadata.labels, [ENDPOINT_TYPE_LABEL]: 'discovery' } },
    spec: { type: serviceType, selector: labelsOf(metadata.name), ports: [CLIENT_PORT] },
  });
}

function memberService(hazelcast: Hazelcast, { serviceType }: Access, pod: string): Service {
  const metadata = childMetadata(hazelcast);
  const labels = { ...metadata.labels, [ENDPOINT_TYPE_LABEL]: 'member', 'hazelcast.com/service-per-pod': 'true' };
  return child(services, {
    metadata: { ...metadata, name: pod, labels },
    spec: {
      type: serviceType,
      // A member owns partitions before it is ready, and until it has stopped.
      publishNotReadyAddresses: true,
      selector: { ...labelsOf(metadata.name), 'statefulset.kubernetes.io/pod-name': pod },
      ports: [CLIENT_PORT],
    },
  });
}

const isHeadless = ({ spec }: Service): boolean => spec?.clusterIP === 'None';

/** Whether a member that starts now can find the others. */
export function canDiscover({ parent: { metadata, spec }, children }: Input): boolean {
  const service = children.get(services, headlessName(metadata.name, spec));
  return service !== undefined && isHeadless(service);
}

/** A Service stays for as long as a pod relies on it. */
export function planServices(input: Input, replicas: number): Service[] {
  const { parent, children } = input;
  const { name } = parent.metadata;
  const own = memberPods(input);
  const { discovery, members } = exposureOf(parent.spec) ?? {};
  const lookedUpBy = ({ metadata }: Pod): string =>
    metadata.annotations?.[POD_ANNOTATIONS.exposed] === undefined ? name : `${name}-members`;
  const headless = new Set([headlessName(name, parent.spec), ...own.map(lookedUpBy)]);
  const ordinals = Array.from({ length: replicas }, (_, ordinal) => `${name}-${ordinal}`);
  const podNames = new Set([...ordinals, ...own.map(({ metadata }) => metadata.name)]);
  // Clients inside Kubernetes use those addresses too.
  const stillAdvertised = own
    .filter(({ metadata }) => metadata.annotations?.[POD_ANNOTATIONS.address] !== undefined)
    .filter(({ metadata }) => members === undefined || metadata.annotations?.[POD_ANNOTATIONS.access] !== members.name)
    .flatMap(({ metadata }) => children.get(services, metadata.name) ?? []);
  for (const { metadata } of stillAdvertised) podNames.delete(metadata.name);
  const wanted = [
    ...[...headless].map((each) => headlessService(parent, each)),
    ...(discovery && !headless.has(name) ? [discoveryService(parent, discovery)] : []),
    ...(members ? [...podNames].map((pod) => memberService(parent, members, pod)) : []),
    ...stillAdvertised.map(hold),
  ];
  // A Service cannot gain or lose its cluster IP. Left out, it is deleted, and the next sync creates it again.
  const mustGo = (service: Service): boolean => {
    const observed = children.find(service);
    const isExposed = observed?.metadata.labels?.[ENDPOINT_TYPE_LABEL] === 'discovery';
    return observed !== undefined && (isHeadless(service) ? isExposed && !isHeadless(observed) : isHeadless(observed));
  };
  const forClients = clientServices(parent).map(({ service, options }) => withServiceOptions(service, options));
  return [...wanted.filter((service) => !mustGo(service)), ...forClients];
}

/** The discovery address comes first. The members' are those that they give to clients. */
export function externalStatus(input: Input): { addresses?: string; condition?: Condition } {
  const { parent, children, observed } = input;
  const { name } = parent.metadata;
  const exposure = exposureOf(parent.spec);
  if (exposure === undefined) return {};
  const own = memberPods(input);
  const pod = own.find(({ spec }) => spec?.nodeName !== undefined);
  const discovery = { access: exposure.discovery, name, service: children.get(services, name), pod };
  const { members } = exposure;
  const staying = own.filter((each) => !isTerminating(each));
  const found = [
    addressOf(discovery, observed?.nodes ?? []),
    ...(members ? staying.map((each) => advertised(memberRoute(input, members, each))) : []),
  ];
  const lacks = found.flatMap(({ lack }) => lack ?? []);
  const addresses = found.flatMap(({ value }) => value ?? []).join(',') || undefined;
  return {
    addresses,
    condition:
      lacks.length === 0
        ? condition('Exposed', true, 'Exposed', 'Every Service has an address')
        : condition('Exposed', false, 'AddressMissing', listBriefly(lacks)),
  };
}

/** A member keeps the address that it started with, also when its Service is made anew. */
function advertised(route: Route): Found {
  const value = route.pod?.metadata.annotations?.[POD_ANNOTATIONS.address];
  if (value === undefined) return { lack: `${route.name} has no external address yet` };
  const isCurrent =
    route.access.host === 'ingress' ? addressOf(route, []).value === value : value.endsWith(`:${portOf(route) ?? ''}`);
  return isCurrent
    ? { value }
    : { lack: `${route.name} gives clients ${value} until it is replaced, which is not its Service's address` };
}
