// The variables that the images' entry points read.
import { isBelow, sortedEntries } from '../../../kit/index.ts';
import { firstGiven } from '../defaults.ts';
import type { LongTermStore } from '../fields/schema.ts';
import { BOOKIE, BOOKIE_PORT, bookieServiceName, type Component, CONTROLLER, GRPC_PORT, REST_PORT } from '../names.ts';
import { ADMIN_PORT, SERVER_PORT } from '../options.ts';
import type { Role, Topology } from '../topology.ts';
import { flagsField } from './given.ts';
import { BOOKIE_GC_FLAGS, BOOKIE_GC_LOG_FLAGS, memoryFlags, mergeFlags, systemProperties } from './jvm.ts';
import { memoryOf } from './memory.ts';

export const STORE_DIRECTORY = '/mnt/tier2';

type Variables = Record<string, string | undefined>;

export function environmentOf(topology: Topology, component: Component, version: string): Record<string, string> {
  const build = component === BOOKIE ? bookie : component === CONTROLLER ? controller : segmentStore;
  const entries = Object.entries(build(topology, version));
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

function common({ name, spec }: Topology, javaOptions: readonly string[]): Variables {
  return {
    CLUSTER_NAME: name,
    ZK_URL: spec.zookeeperUri,
    AUTHORIZATION_ENABLED: String(spec.authentication?.enabled === true),
    JAVA_OPTS: [`-Dpravegaservice.clusterName=${name}`, ...javaOptions].join(' '),
  };
}

function flagsOf(topology: Topology, role: Role, version: string, alphaInitialHeap: string): string[] {
  const builtIn = topology.isAlpha ? [alphaInitialHeap, ...memoryFlags(version)] : [];
  const given = topology.pravega[flagsField(topology, role.component)];
  return mergeFlags([...builtIn, ...memoryOf(topology, role, version).flags], given);
}

function controller(topology: Topology, version: string): Variables {
  const { spec, pravega, isAlpha, options } = topology;
  const flags = flagsOf(topology, topology.controllers, version, '-Xms512m');
  return {
    ...common(topology, [...flags, ...systemProperties(options)]),
    'log.level': pravega.debugLogging === true && !isAlpha ? 'DEBUG' : undefined,
    REST_SERVER_PORT: String(REST_PORT),
    CONTROLLER_SERVER_PORT: String(GRPC_PORT),
    // The original's placeholders. Options override both.
    TOKEN_SIGNING_KEY: 'secret',
    TLS_ENABLED: 'false',
    WAIT_FOR: spec.zookeeperUri,
  };
}

function segmentStore(topology: Topology, version: string): Variables {
  const { name, spec, pravega, isAlpha, store, ports } = topology;
  const { namespace } = topology.parent.metadata;
  const flags = flagsOf(topology, topology.segmentStores, version, '-Xms1g');
  const listeners = { [SERVER_PORT]: String(ports.server), [ADMIN_PORT]: String(ports.admin) };
  const options = { ...topology.options, ...(!isAlpha && listeners) };
  const bookieAddress = (ordinal: number): string =>
    `${name}-bookie-${ordinal}.${bookieServiceName(name)}.${namespace}:${BOOKIE_PORT}`;
  return {
    ...common(topology, [...flags, ...systemProperties(options), ...systemProperties(store.custom?.options)]),
    'log.level': pravega.debugLogging === true ? 'DEBUG' : undefined,
    CONTROLLER_URL: `tcp://${topology.controllerService}.${namespace}:${GRPC_PORT}`,
    K8_EXTERNAL_ACCESS: spec.externalAccess.enabled === true ? 'true' : undefined,
    WAIT_FOR: isAlpha ? [0, 1, 2].map(bookieAddress).join(',') : spec.bookkeeperUri,
    ...longTermStore(store),
  };
}

function longTermStore({ filesystem, ecs, hdfs, custom }: LongTermStore): Variables {
  if (filesystem) return { TIER2_STORAGE: 'FILESYSTEM', NFS_MOUNT: STORE_DIRECTORY };
  if (ecs) {
    return {
      TIER2_STORAGE: 'EXTENDEDS3',
      EXTENDEDS3_BUCKET: ecs.bucket,
      EXTENDEDS3_CONFIGURI: ecs.configUri ?? '',
      EXTENDEDS3_PREFIX: ecs.prefix ?? '',
      EXTENDEDS3_URI: firstGiven(ecs.uri),
      EXTENDEDS3_ROOT: firstGiven(ecs.root),
      EXTENDEDS3_NAMESPACE: firstGiven(ecs.namespace),
    };
  }
  if (!hdfs) return custom?.env ?? {};
  const copies = hdfs.replicationFactor ? String(hdfs.replicationFactor) : undefined;
  return { TIER2_STORAGE: 'HDFS', HDFS_URL: hdfs.uri, HDFS_ROOT: hdfs.root ?? '', HDFS_REPLICATION: copies };
}

function bookie(topology: Topology, version: string): Variables {
  const { name, spec, bookkeeper, bookies } = topology;
  const { memoryOpts, gcOpts, gcLoggingOpts, extraOpts = [] } = bookkeeper.bookkeeperJVMOptions ?? {};
  const sizes = bookies ? memoryOf(topology, bookies, version).flags : [];
  // That image reads BK_AUTORECOVERY, and of the flags only BOOKIE_EXTRA_OPTS.
  const isOld = isBelow(version, '0.5.0');
  const memory = ['-Xms1g', '-XX:MaxDirectMemorySize=1g', ...memoryFlags(version), ...(isOld ? [] : sizes)];
  const recovery = {
    BK_AUTORECOVERY: 'true',
    BK_autoRecoveryDaemonEnabled: isOld ? undefined : 'true',
    BK_lostBookieRecoveryDelay: '60',
  };
  return {
    ZK_URL: spec.zookeeperUri,
    WAIT_FOR: spec.zookeeperUri,
    PRAVEGA_CLUSTER_NAME: name,
    BK_useHostNameAsBookieID: String(!isOld),
    ...(bookkeeper.autoRecovery === true && recovery),
    BOOKIE_MEM_OPTS: mergeFlags(memory, memoryOpts).join(' '),
    BOOKIE_GC_OPTS: mergeFlags(BOOKIE_GC_FLAGS, gcOpts).join(' '),
    BOOKIE_GC_LOGGING_OPTS: mergeFlags(BOOKIE_GC_LOG_FLAGS, gcLoggingOpts).join(' '),
    BOOKIE_EXTRA_OPTS: [...(isOld ? sizes : []), ...extraOpts].join(' '),
    ...Object.fromEntries(sortedEntries(bookkeeper.options).map(([key, value]) => [`BK_${key}`, value])),
  };
}
