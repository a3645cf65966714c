import { type AdmissionContext, isBelow, type Parent, type Resources } from '../../kit/index.ts';
import { type PvcTemplate, DEFAULTS, type Image, type LongTermStore, type Probes } from './fields/schema.ts';
import { isVersion } from './names.ts';
import { ACK_QUORUM, DEFAULT_QUORUM, ENSEMBLE, WRITE_QUORUM } from './options.ts';
import type { BookkeeperSpec, PravegaSpec, Status, WrittenSpec } from './schema.ts';

export type Spec = WrittenSpec & Required<Pick<WrittenSpec, 'version' | 'zookeeperUri' | 'externalAccess' | 'pravega'>>;
export type PravegaCluster = Parent<Spec, Status>;

type Written = Parent<WrittenSpec, Status>;

const ORIGINAL_FINALIZER = 'cleanUpZookeeper';
const OUR_FINALIZER = 'metacontroller.io/compositecontroller-keelhook-pravegaclusters';

const DEFAULT_BOOKIES = [0, 1, 2]
  .map((ordinal) => `bookkeeper-bookie-${ordinal}.bookkeeper-bookie-headless.default.svc.cluster.local:3181`)
  .join(',');

export const DEFAULT_SUFFIXES = {
  controllerSvcNameSuffix: 'pravega-controller',
  segmentStoreStsNameSuffix: 'pravega-segment-store',
  segmentStoreHeadlessSvcNameSuffix: 'pravega-segmentstore-headless',
} as const;

export const DEFAULT_CACHE = pvcOf('20Gi');
const SMALL: Resources = { requests: { cpu: '250m', memory: '512Mi' }, limits: { cpu: '500m', memory: '1Gi' } };
const LARGE: Resources = { requests: { cpu: '500m', memory: '1Gi' }, limits: { cpu: '1', memory: '2Gi' } };

/** Hooks see only the stored API version, so the content tells a v1alpha1 cluster from a v1beta1 one. */
export function managesBookies({ bookkeeper, bookkeeperUri }: WrittenSpec): boolean {
  return bookkeeper !== undefined && !bookkeeperUri;
}

export function withDefaults(cluster: Written, { old, requestVersion }: AdmissionContext<Written>): PravegaCluster {
  const { spec } = cluster;
  const isAlpha = old
    ? managesBookies(old.spec)
    : managesBookies(spec) || (requestVersion === 'v1alpha1' && !spec.bookkeeperUri);
  const version = versionOf(spec, old?.spec, isAlpha);
  const pravega = pravegaDefaults(spec.pravega ?? {}, isAlpha, old?.spec);
  const { enabled = false } = spec.externalAccess ?? {};
  return {
    ...cluster,
    metadata: withoutOriginalFinalizer(cluster.metadata),
    spec: {
      ...spec,
      version,
      externalAccess: enabled ? { ...spec.externalAccess } : { enabled },
      tls: spec.tls ?? { static: {} },
      authentication: { enabled: false, ...spec.authentication },
      ...(isAlpha ? alphaDefaults(spec, pravega, old?.spec) : betaDefaults(spec, pravega, version, old?.spec)),
    },
  };
}

/** Nobody is left to remove it, so it would keep the object for ever. */
function withoutOriginalFinalizer(metadata: Written['metadata']): Written['metadata'] {
  if (metadata.finalizers?.includes(OUR_FINALIZER) !== true) return metadata;
  return { ...metadata, finalizers: metadata.finalizers.filter((name) => name !== ORIGINAL_FINALIZER) };
}

/** The original's types could not tell empty text from none. */
export function firstGiven(...texts: (string | undefined)[]): string | undefined {
  return texts.find((text) => text !== undefined && text !== '');
}

export function tagOf(image: Image | undefined): string | undefined {
  return firstGiven(image?.tag, image?.imageSpec?.tag);
}

function versionOf(spec: WrittenSpec, old: WrittenSpec | undefined, isAlpha: boolean): string {
  const written = tagOf(spec.pravega?.image);
  const tag = isAlpha || isVersion(written ?? '') ? written : undefined;
  const version = firstGiven(spec.version, ...(isAlpha ? [tag, old?.version] : [old?.version, tag]));
  if (version === undefined) return isAlpha ? '0.4.0' : '0.11.0';
  const followsTag = version === old?.version && version === tagOf(old.pravega?.image);
  return followsTag ? (tag ?? version) : version;
}

function pravegaDefaults(pravega: PravegaSpec, isAlpha: boolean, old?: WrittenSpec): PravegaSpec {
  const store = isAlpha ? 'tier2' : 'longtermStorage';
  const hasStore = [pravega.tier2, pravega.longtermStorage].some((given) => backEndsOf(given, isAlpha).length > 0);
  const filesystem = { persistentVolumeClaim: { claimName: DEFAULTS.storePvc } };
  return {
    debugLogging: false,
    options: {},
    controllerjvmOptions: [],
    segmentStoreJVMOptions: [],
    controllerResources: SMALL,
    segmentStoreResources: LARGE,
    controllerSvcAnnotations: {},
    segmentStoreSvcAnnotations: {},
    ...pravega,
    image: imageDefaults(pravega.image, defaultRepository('pravega', old)),
    controllerReplicas: atLeast(isAlpha ? 1 : 0, pravega.controllerReplicas ?? DEFAULTS.replicas),
    segmentStoreReplicas: atLeast(DEFAULTS.replicas, pravega.segmentStoreReplicas),
    ...(hasStore ? {} : { [store]: { ...pravega[store], filesystem } }),
  };
}

/** In order of precedence. */
export function backEndsOf(store: LongTermStore | undefined, isAlpha: boolean): (keyof LongTermStore)[] {
  const kinds = ['filesystem', 'ecs', 'hdfs', ...(isAlpha ? [] : ['custom' as const])] as const;
  return kinds.filter((kind) => store?.[kind] !== undefined);
}

type Flavoured = Pick<Spec, 'zookeeperUri' | 'pravega' | 'bookkeeper' | 'bookkeeperUri'>;

function alphaDefaults(spec: WrittenSpec, pravega: PravegaSpec, old?: WrittenSpec): Flavoured {
  return {
    zookeeperUri: firstGiven(spec.zookeeperUri) ?? 'zk-client:2181',
    bookkeeper: bookkeeperDefaults(spec.bookkeeper ?? {}, old),
    pravega: { cacheVolumeClaimTemplate: DEFAULT_CACHE, ...pravega },
  };
}

function bookkeeperDefaults(bookkeeper: BookkeeperSpec, old?: WrittenSpec): BookkeeperSpec {
  const template = pvcOf(DEFAULTS.bookies.storage);
  const templates = ['ledger', 'journal', 'index'].map((name) => [`${name}VolumeClaimTemplate`, template] as const);
  const noFlags = { memoryOpts: [], gcOpts: [], gcLoggingOpts: [], extraOpts: [] };
  return {
    autoRecovery: DEFAULTS.bookies.autoRecovery,
    resources: LARGE,
    options: {},
    ...bookkeeper,
    image: imageDefaults(bookkeeper.image, defaultRepository('bookkeeper', old)),
    replicas: atLeast(DEFAULTS.bookies.fewest, bookkeeper.replicas),
    storage: { ...Object.fromEntries(templates), ...bookkeeper.storage },
    bookkeeperJVMOptions: { ...noFlags, ...bookkeeper.bookkeeperJVMOptions },
  };
}

function betaDefaults(spec: WrittenSpec, pravega: PravegaSpec, version: string, old?: WrittenSpec): Flavoured {
  const { options = {}, segmentStoreSecret = {}, influxDBSecret = {}, rollbacktimeout = 0 } = pravega;
  const filled = (given: object, defaults: Readonly<Record<string, string>>): Record<string, string> =>
    Object.fromEntries(Object.entries(defaults).filter(([key]) => !Reflect.get(given, key)));
  const quorums = [ENSEMBLE, WRITE_QUORUM, ACK_QUORUM].map(([, key]) => [key, DEFAULT_QUORUM] as const);
  const influxPath = influxDBSecret.secret ? filled(influxDBSecret, { mountPath: '/etc/influxdb-secret-volume' }) : {};
  return {
    zookeeperUri: firstGiven(spec.zookeeperUri) ?? 'zookeeper-client:2181',
    bookkeeperUri: firstGiven(spec.bookkeeperUri, old?.bookkeeperUri) ?? DEFAULT_BOOKIES,
    pravega: {
      ...(isBelow(version, '0.7.0') && { cacheVolumeClaimTemplate: DEFAULT_CACHE }),
      controllerPodLabels: {},
      segmentStorePodLabels: {},
      controllerPodAnnotations: {},
      segmentStorePodAnnotations: {},
      ...pravega,
      ...filled(pravega, DEFAULT_SUFFIXES),
      options: { ...options, ...filled(options, Object.fromEntries(quorums)) },
      maxUnavailableControllerReplicas: atLeast(DEFAULTS.maxUnavailable, pravega.maxUnavailableControllerReplicas),
      maxUnavailableSegmentStoreReplicas: atLeast(DEFAULTS.maxUnavailable, pravega.maxUnavailableSegmentStoreReplicas),
      rollbacktimeout: rollbacktimeout < 1 ? DEFAULTS.rollbackMinutes : rollbacktimeout,
      controllerProbes: { ...probesOf([20, 10, 3, 3, 60], [60, 15, 4, 1, 5]), ...pravega.controllerProbes },
      segmentStoreProbes: { ...probesOf([10, 10, 30, 1, 5], [300, 15, 4, 1, 5]), ...pravega.segmentStoreProbes },
      segmentStoreSecret:
        segmentStoreSecret.secret || !segmentStoreSecret.mountPath
          ? segmentStoreSecret
          : { secret: segmentStoreSecret.secret },
      influxDBSecret: { ...influxDBSecret, ...influxPath },
    },
  };
}

/** The original's default names no registry. Naming it now would restart the pods that have it. */
function defaultRepository(part: 'pravega' | 'bookkeeper', old: WrittenSpec | undefined): string {
  const unqualified = `pravega/${part}`;
  const { repository, imageSpec } = old?.[part]?.image ?? {};
  const runsUnqualified =
    old !== undefined && firstGiven(repository, imageSpec?.repository, unqualified) === unqualified;
  return runsUnqualified ? unqualified : DEFAULTS.repository[part];
}

/** A default beside `imageSpec` would hide what the user wrote in it. */
function imageDefaults(image: Image = {}, repository: string): Image {
  const { pullPolicy } = DEFAULTS;
  const lacks = (key: 'repository' | 'pullPolicy'): boolean => !firstGiven(image[key], image.imageSpec?.[key]);
  return { ...image, ...(lacks('repository') && { repository }), ...(lacks('pullPolicy') && { pullPolicy }) };
}

/** Each list holds delay, period, failures, successes and timeout. */
function probesOf(readiness: readonly number[], liveness: readonly number[]): Probes {
  const keys = ['initialDelaySeconds', 'periodSeconds', 'failureThreshold', 'successThreshold', 'timeoutSeconds'];
  const probe = (numbers: readonly number[]): object => Object.fromEntries(keys.map((key, at) => [key, numbers[at]]));
  return { readinessProbe: probe(readiness), livenessProbe: probe(liveness) };
}

function pvcOf(storage: string): PvcTemplate {
  return { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } };
}

function atLeast(least: number, given = least): number {
  return Math.max(least, given);
}
