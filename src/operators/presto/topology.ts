import { posix } from 'node:path';
import { type Finding, type Path, valueAt, withPodOverrides } from '../../kit/index.ts';
import { type Feature, featuresOf } from './config/features.ts';
import { completeFiles, CONFIG_FILE, type Files, GRACE_PROPERTY, NODE_FILE } from './config/files.ts';
import { type Listener, listenerFor, listenerOf } from './config/listener.ts';
import { literal, parseProperties, type Properties } from './config/properties.ts';
import { prestoSeconds } from './config/units.ts';
import type { PrestoCluster, Spec } from './defaults.ts';
import { type Distribution, releaseOf, type Server } from './distributions/distribution.ts';
import { distributionOf } from './distributions/index.ts';
import { containerName, discoveryServiceName, PRESTO_UID, type RoleName } from './names.ts';

/** One role as its pods will see it. */
export interface Role {
  readonly name: RoleName;
  /** Where `spec` stands in the parent. */
  readonly path: Path;
  /** Where its config.properties stands, which most rules are about. */
  readonly configPath: Path;
  readonly spec: Spec['coordinatorConfig'];
  readonly features: readonly Feature[];
  readonly files: Files;
  readonly config: Properties;
  readonly node: Properties;
  readonly listener: Listener;
  /** `undefined` when the overrides leave it to the platform. */
  readonly uid: number | undefined;
}

/** All that follows from a spec, worked out once for the rules and the children alike. */
export interface Topology {
  readonly parent: PrestoCluster;
  readonly name: string;
  readonly spec: Spec;
  readonly distribution: Distribution;
  /** `Infinity` when the image's tag does not say. */
  readonly release: number;
  /** The Service through which workers reach the coordinator. */
  readonly discoveryHost: string;
  readonly clientListener: Listener;
  readonly coordinator: Role;
  readonly worker: Role;
}

/** A sync asks twice about one object: for the rules, and for the plan. */
const known = new WeakMap<PrestoCluster, Topology>();

/** Accepts any spec that fits the schema: a value that the rules will deny counts as unset. */
export function topologyOf(cluster: PrestoCluster): Topology {
  const topology = known.get(cluster) ?? workOut(cluster);
  known.set(cluster, topology);
  return topology;
}

function workOut(parent: PrestoCluster): Topology {
  const { spec } = parent;
  const { name } = parent.metadata;
  const distribution = distributionOf(spec);
  const { server } = distribution;
  const discoveryHost = spec.tls === undefined ? name : discoveryServiceName(name);
  const written = (role: RoleName): Files => spec[`${role}Config`].etcConfig ?? {};
  const configs = {
    coordinator: parseProperties(written('coordinator')[CONFIG_FILE]),
    worker: parseProperties(written('worker')[CONFIG_FILE]),
  };
  const coordinator = listenerOf(configs.coordinator);
  const role = (own: RoleName, other: RoleName): Role => {
    const roleSpec = spec[`${own}Config`];
    const environment = parseProperties(written(other)[NODE_FILE]).get('node.environment');
    const features = server ? featuresOf({ name, spec, server, role: own, written: configs[own] }) : [];
    const around = { features, service: discoveryHost, coordinator, environment, resources: roleSpec.resources };
    const files = server ? completeFiles(own, written(own), { ...around, server }) : written(own);
    const [config, node] = [parseProperties(files[CONFIG_FILE]), parseProperties(files[NODE_FILE])];
    const path = ['spec', `${own}Config`];
    const uid = uidOf(own, roleSpec);
    const configPath = filePath({ path }, CONFIG_FILE);
    return {
      name: own,
      path,
      configPath,
      spec: roleSpec,
      features,
      files,
      config,
      node,
      listener: listenerOf(config),
      uid,
    };
  };
  const roles = { coordinator: role('coordinator', 'worker'), worker: role('worker', 'coordinator') };
  const clientListener = spec.tls === undefined ? coordinator : listenerFor(configs.coordinator, 'https');
  const release = releaseOf(spec.image, distribution);
  return { parent, name, spec, distribution, release, discoveryHost, clientListener, ...roles };
}

const UID = ['securityContext', 'runAsUser'];

function uidOf(role: RoleName, { podOverrides }: Role['spec']): number | undefined {
  const own = { securityContext: { runAsUser: PRESTO_UID }, containers: [{ name: containerName(role) }] };
  const { spec } = withPodOverrides({ spec: own }, podOverrides);
  return (valueAt(spec, ['containers', 0, ...UID]) ?? valueAt(spec, UID)) as number | undefined;
}

export function filePath(role: Pick<Role, 'path'>, file: string): Path {
  return [...role.path, 'etcConfig', file];
}

export function dataDirectory(role: Role, server: Server): string {
  return posix.normalize(literal(role.node, 'node.data-dir') ?? server.dataDirectory).replace(/(?<=.)\/$/, '');
}

const PRESTO_DEFAULT_GRACE = '2m';

/** A leaving worker waits this long, finishes its tasks, then waits as long again. `undefined` when unreadable. */
export function shutdownGraceSeconds({ config }: Role): number | undefined {
  return prestoSeconds(config.get(GRACE_PROPERTY) ?? PRESTO_DEFAULT_GRACE);
}

export type Rule = (topology: Topology) => Iterable<Finding>;

export function forEachRole(rule: (role: Role, topology: Topology) => Iterable<Finding>): Rule {
  return (topology) => [...rule(topology.coordinator, topology), ...rule(topology.worker, topology)];
}
