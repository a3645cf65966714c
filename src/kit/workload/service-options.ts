// What users set on a Service that clients connect to.
import type { Static, TInteger } from '@sinclair/typebox';
import { type Finding, problem, warning } from '../base/findings.ts';
import { type Path, sortedEntries, valueAt } from '../base/json.ts';
import { isOversized, MAX_CHILD_BYTES } from '../kube/last-applied.ts';
import type { Service } from '../kube/resources.ts';
import * as field from '../schema/field.ts';
import { optionalBlock } from '../schema/shorthands.ts';

const POLICIES = ['Cluster', 'Local'] as const;

export const serviceOptionFields = {
  annotations: field.map('Annotations for the Service.', field.text('A value.'), 'annotationKey'),
  labels: field.map('Labels for the Service.', field.text('A value.', { format: 'labelValue' }), 'labelKey'),
  externalTrafficPolicy: field.choice("Local keeps clients' addresses. For NodePort and LoadBalancer.", POLICIES),
  internalTrafficPolicy: field.choice("Local leads only to pods on the client's own node.", POLICIES),
  loadBalancerSourceRanges: field.list(
    'The clients that a LoadBalancer admits; by default all.',
    field.string('A range of addresses.', { format: 'cidr' }),
  ),
  loadBalancerClass: field.string('Who provides the LoadBalancer. It cannot change while there is one.', {
    format: 'labelKey',
  }),
};

export function nodePortField(what: string): TInteger {
  return field.integer(`The node port ${what}, for NodePort and LoadBalancer. Default: any free one.`, 1, 65_535);
}

export type ServiceOptions = Static<ReturnType<typeof optionalBlock<typeof serviceOptionFields>>> & {
  /** Of the first port, unless `nodePorts` names that. */
  readonly nodePort?: number;
  /** By the name of the port. */
  readonly nodePorts?: Readonly<Record<string, number | undefined>>;
};

const EXTERNAL = ['NodePort', 'LoadBalancer'];

/** The API server refuses these on a Service of any other type. */
const NEEDED_TYPES = {
  externalTrafficPolicy: EXTERNAL,
  nodePort: EXTERNAL,
  nodePorts: EXTERNAL,
  loadBalancerSourceRanges: ['LoadBalancer'],
  loadBalancerClass: ['LoadBalancer'],
};

export function isExternal({ spec }: Service): boolean {
  return EXTERNAL.includes(spec?.type ?? '');
}

/** The options that this Service has no use for, each with why. */
function unusable({ spec }: Service): [keyof ServiceOptions, string][] {
  const byType = Object.entries(NEEDED_TYPES)
    .filter(([, types]) => !types.includes(spec?.type ?? ''))
    .map(([key, types]) => [key, `unless the Service is a ${types.join(' or ')}`]);
  const headless = spec?.clusterIP === 'None' ? [['internalTrafficPolicy', 'on a headless Service']] : [];
  return [...byType, ...headless] as [keyof ServiceOptions, string][];
}

function usable(service: Service, options: ServiceOptions): ServiceOptions {
  return { ...options, ...Object.fromEntries(unusable(service).map(([key]) => [key, undefined])) };
}

/** Without options, the Service itself. */
export function withServiceOptions(service: Service, given: ServiceOptions | undefined): Service {
  if (given === undefined) return service;
  const { metadata, spec } = service;
  const { labels, annotations, nodePort, nodePorts, ...options } = usable(service, given);
  return {
    ...service,
    metadata: {
      ...metadata,
      labels: { ...labels, ...metadata.labels },
      annotations: { ...annotations, ...metadata.annotations },
    },
    spec: {
      ...spec,
      ports: spec?.ports?.map((port, index) => ({
        ...port,
        nodePort: nodePorts?.[port.name ?? ''] ?? (index === 0 ? nodePort : undefined),
      })),
      externalTrafficPolicy: options.externalTrafficPolicy ?? spec?.externalTrafficPolicy,
      internalTrafficPolicy: options.internalTrafficPolicy,
      loadBalancerSourceRanges: options.loadBalancerSourceRanges,
      loadBalancerClass: options.loadBalancerClass,
    },
  };
}

/** A Service as its kind makes it, with the options that the spec has for it at `path`. */
export interface ClientService {
  readonly service: Service;
  readonly options: ServiceOptions | undefined;
  readonly path: Path;
  /** How many Services there are like it. Each has the node ports after those of the last. */
  readonly count?: number;
}

/** `old` holds the Services of the spec before an update. */
export function* checkClientServices(
  all: readonly ClientService[],
  old: readonly ClientService[] = [],
): Iterable<Finding> {
  const takenPorts: [first: number, last: number][] = [];
  for (const entry of all) {
    const { service, options = {}, path } = entry;
    for (const [key, why] of unusable(service)) {
      if (options[key] !== undefined) yield warning([...path, key], `has no effect ${why}`, 'NoEffect');
    }
    if (entry.options !== undefined) yield* checkMetadata(service, options, path);
    yield* checkNodePorts(entry, takenPorts);
    const before = old.find((other) => other.service.metadata.name === service.metadata.name);
    const staysBalanced = [entry, before].every((side) => side?.service.spec?.type === 'LoadBalancer');
    if (staysBalanced && options.loadBalancerClass !== before?.options?.loadBalancerClass) {
      const message = 'cannot be changed while the Service is a LoadBalancer; give it another type first';
      yield problem([...path, 'loadBalancerClass'], message, 'Immutable');
    }
  }
}

function* checkMetadata(service: Service, options: ServiceOptions, path: Path): Iterable<Finding> {
  for (const map of ['labels', 'annotations'] as const) {
    for (const [key, value] of sortedEntries(options[map])) {
      const at = [...path, map, key];
      if ((valueAt(service.metadata, [map, key]) ?? value) !== value)
        yield problem(at, 'is already set by Keelhook', 'Reserved');
      if (key === 'controller-uid' || key.startsWith('metacontroller.k8s.io/')) {
        yield problem(at, 'is reserved for Metacontroller', 'Reserved');
      }
    }
  }
  // Metacontroller keeps a copy of the Service among its annotations, beside these.
  const result = withServiceOptions(service, options);
  if (isOversized(result, Buffer.byteLength(JSON.stringify(result.metadata.annotations)))) {
    yield problem(path, `makes the annotations of the Service larger than ${MAX_CHILD_BYTES} bytes`, 'TooLarge');
  }
}

/** The API server's own range, unless its flags give another. */
const USUAL_NODE_PORTS = { first: 30_000, last: 32_767 };

/** Adds this Service's ports to `taken`. */
function* checkNodePorts(entry: ClientService, taken: [number, number][]): Iterable<Finding> {
  const { service, options = {}, path, count = 1 } = entry;
  const { nodePort, nodePorts } = usable(service, options);
  const names = new Set(service.spec?.ports?.map(({ name }) => name));
  const given = sortedEntries(nodePorts).map(([name, port]) => [['nodePorts', name], port, names.has(name)] as const);
  const isFirstFree = nodePorts?.[[...names][0] ?? ''] === undefined;
  for (const [key, first, exists] of [[['nodePort'], nodePort, isFirstFree] as const, ...given]) {
    if (first === undefined) continue;
    const [at, last] = [[...path, ...key], first + Math.max(count, 1) - 1];
    if (!exists) {
      yield warning(at, 'has no effect, as the Service has no such port', 'NoEffect');
      continue;
    }
    if (taken.some(([from, to]) => first <= to && from <= last)) {
      yield problem(at, 'gives two ports the same node port', 'Duplicate');
    } else if (last > 65_535) yield problem(at, 'would need ports above 65535', 'OutOfRange');
    else if (first < USUAL_NODE_PORTS.first || last > USUAL_NODE_PORTS.last) {
      yield warning(at, `most clusters allow only ${USUAL_NODE_PORTS.first} to ${USUAL_NODE_PORTS.last}`, 'Unchecked');
    }
    taken.push([first, last]);
  }
}
