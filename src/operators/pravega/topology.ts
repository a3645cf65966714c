// A defaulted spec, read once: the other spellings resolved, and the fields that have no effect left out.
import {
  type Container,
  type Env,
  isBelow,
  type Path,
  type PodOptions,
  type PodOverrides,
  type Resources,
} from '../../kit/index.ts';
import {
  backEndsOf,
  DEFAULT_SUFFIXES,
  firstGiven,
  managesBookies,
  type PravegaCluster,
  type Spec,
} from './defaults.ts';
import { DEFAULTS, type Image, type LongTermStore, type Probes } from './fields/schema.ts';
import { BOOKIE, type Component, componentName, CONTROLLER, SEGMENT_STORE, selectorOf } from './names.ts';
import { ADMIN_PORT, DEFAULT_PORTS, findOption, type Options, SERVER_PORT } from './options.ts';
import { BETA_FIELDS, type BookkeeperSpec, type PravegaSpec } from './schema.ts';

/** The pods of one component. */
export interface Role extends PodOptions {
  readonly component: Component;
  /** Where the spec holds one of this role's fields, given its name without the role, such as `Resources`. */
  readonly pathOf: (field: string) => Path;
  readonly replicas: number;
  readonly repository: string;
  readonly pullPolicy: string | undefined;
  readonly resources: Resources;
  readonly serviceAccountName: string | undefined;
  /** The user's and ours. */
  readonly labels: Record<string, string>;
  readonly annotations?: Record<string, string>;
  readonly securityContext?: PravegaSpec['controllerSecurityContext'];
  readonly initContainers?: Container[];
  readonly probes?: Probes;
  readonly env?: Env;
  readonly overrides?: PodOverrides;
}

export interface Topology {
  readonly parent: PravegaCluster;
  readonly name: string;
  readonly spec: Spec;
  /** The behaviour of v1alpha1, where the bookies are ours. */
  readonly isAlpha: boolean;
  readonly pravega: PravegaSpec;
  readonly bookkeeper: BookkeeperSpec;
  readonly options: Options;
  /** Holds only the back end in use. */
  readonly store: LongTermStore;
  readonly storeField: 'tier2' | 'longtermStorage';
  readonly ports: { readonly server: number; readonly admin?: number };
  readonly controllerService: string;
  readonly segmentStoreService: string;
  readonly bookies: Role | undefined;
  readonly segmentStores: Role;
  readonly controllers: Role;
  /** In the order of an upgrade. */
  readonly roles: readonly Role[];
}

export function topologyOf(parent: PravegaCluster): Topology {
  const { spec } = parent;
  const { name } = parent.metadata;
  const isAlpha = managesBookies(spec);
  const pravega: PravegaSpec = isAlpha
    ? Object.fromEntries(Object.entries(spec.pravega).filter(([key]) => !BETA_FIELDS.includes(key)))
    : spec.pravega;
  const { options = {} } = pravega;
  const bookkeeper = (isAlpha ? spec.bookkeeper : undefined) ?? {};
  const suffixes = { ...DEFAULT_SUFFIXES, ...pravega };
  const port = (key: keyof typeof DEFAULT_PORTS): number =>
    Number(findOption(options, isAlpha ? [] : [key])?.value ?? DEFAULT_PORTS[key]);
  const bookies = isAlpha ? bookieRole(name, bookkeeper) : undefined;
  const segmentStores = pravegaRole(name, pravega, 'segmentStore', isAlpha);
  const controllers = pravegaRole(name, pravega, 'controller', isAlpha);
  return {
    ...{ parent, name, spec, isAlpha, pravega, bookkeeper, options, bookies, segmentStores, controllers },
    ...storeOf(pravega, isAlpha),
    ports: { server: port(SERVER_PORT), admin: isAlpha ? undefined : port(ADMIN_PORT) },
    controllerService: `${name}-${suffixes.controllerSvcNameSuffix}`,
    segmentStoreService: `${name}-${suffixes.segmentStoreHeadlessSvcNameSuffix}`,
    roles: [...(bookies ? [bookies] : []), segmentStores, controllers],
  };
}

function storeOf(pravega: PravegaSpec, isAlpha: boolean): Pick<Topology, 'store' | 'storeField'> {
  const [own, other] = isAlpha ? (['tier2', 'longtermStorage'] as const) : (['longtermStorage', 'tier2'] as const);
  const storeField = backEndsOf(pravega[own], isAlpha).length > 0 ? own : other;
  const [kind = 'filesystem'] = backEndsOf(pravega[storeField], isAlpha);
  return { storeField, store: { [kind]: pravega[storeField]?.[kind] } };
}

function imageOf(image: Image = {}): Pick<Role, 'repository' | 'pullPolicy'> {
  return {
    repository: firstGiven(image.repository, image.imageSpec?.repository) ?? '',
    pullPolicy: firstGiven(image.pullPolicy, image.imageSpec?.pullPolicy),
  };
}

function bookieRole(name: string, bookkeeper: BookkeeperSpec): Role {
  const { image, replicas = 0, resources = {}, serviceAccountName } = bookkeeper;
  return {
    ...{ component: BOOKIE, replicas, resources, ...imageOf(image) },
    pathOf: (field) => ['spec', 'bookkeeper', field.charAt(0).toLowerCase() + field.slice(1)],
    serviceAccountName: firstGiven(serviceAccountName),
    labels: selectorOf(name, BOOKIE),
    overrides: bookkeeper.podOverrides,
  };
}

function pravegaRole(name: string, pravega: PravegaSpec, role: 'controller' | 'segmentStore', isAlpha: boolean): Role {
  const isController = role === 'controller';
  const component = isController ? CONTROLLER : SEGMENT_STORE;
  const resources = pravega[`${role}Resources`] ?? {};
  return {
    component,
    pathOf: (field) => ['spec', 'pravega', role + field],
    replicas: pravega[`${role}Replicas`] ?? 0,
    ...imageOf(pravega.image),
    resources: isController || isAlpha ? resources : withRequestsFromLimits(resources),
    serviceAccountName: firstGiven(pravega[`${role}ServiceAccountName`]),
    labels: { ...pravega[`${role}PodLabels`], ...selectorOf(name, component) },
    annotations: pravega[`${role}PodAnnotations`],
    affinity: pravega[`${role}PodAffinity`],
    tolerations: pravega[`${role}PodTolerations`],
    securityContext: pravega[`${role}SecurityContext`],
    initContainers: pravega[`${role}InitContainers`],
    probes: pravega[`${role}Probes`],
    env: isController ? pravega.controllerEnvVars : pravega.segmentStoreContainerEnv,
    overrides: pravega[`${role}PodOverrides`],
  };
}

function withRequestsFromLimits(resources: Resources): Resources {
  const inherited = Object.entries(resources.limits ?? {}).filter(([name]) => name === 'cpu' || name === 'memory');
  return { ...resources, requests: { ...Object.fromEntries(inherited), ...resources.requests } };
}

/** Pods start at the running version until an upgrade has reached them, and again after a rollback. */
export function versionsInUse({ spec, parent: { status } }: Topology): string[] {
  const running = status?.versionHistory?.at(-1);
  return running === undefined || running === spec.version ? [spec.version] : [spec.version, running];
}

export function hasCache({ isAlpha }: Topology, version: string): boolean {
  return isAlpha || isBelow(version, '0.7.0');
}

/** PVC templates are immutable, so the segment stores that have no cache PVC got a StatefulSet of another name. */
export function workloadName(topology: Topology, component: Component, version: string): string {
  if (component !== SEGMENT_STORE || hasCache(topology, version)) return componentName(topology.name, component);
  return `${topology.name}-${topology.pravega.segmentStoreStsNameSuffix ?? ''}`;
}

/** Every name that the component's workload can have. */
export function workloadNames(topology: Topology, component: Component): string[] {
  return [...new Set(['0.6.0', '0.7.0'].map((version) => workloadName(topology, component, version)))];
}

/** `undefined` while external access is off. */
export function externalType({ spec, pravega }: Topology, role: 'controller' | 'segmentStore'): string | undefined {
  if (spec.externalAccess.enabled !== true) return undefined;
  return firstGiven(pravega[`${role}ExtServiceType`], spec.externalAccess.type) ?? DEFAULTS.serviceType;
}
