// Fields that another field, or the image of this version, leaves without effect.
import { type Finding, isBelow, type Path, valueAt, warning } from '../../../kit/index.ts';
import { DNS_ANNOTATION } from '../children/services.ts';
import { VOLUME_OPTIONS } from '../children/volumes.ts';
import { BOOKIE_FLAGS, LATER_BOOKIE_FLAGS } from '../config/given.ts';
import { DEFAULT_SUFFIXES } from '../defaults.ts';
import { CONFIG_HASH_ANNOTATION, selectorOf, VERSION_ANNOTATION } from '../names.ts';
import { BETA_FIELDS } from '../schema.ts';
import { externalType, hasCache, type Topology, versionsInUse } from '../topology.ts';
import { envPath } from './pods.ts';
import { optionPath, pravegaPath } from './rule.ts';

/** What follows "has no effect", and the fields of which that is true if they are set. */
type Unused = readonly [cause: string, ...paths: Path[]];

const BETA_PATHS: readonly Path[] = [
  ['spec', 'reservedPortList'],
  ['spec', 'authentication', 'controllerTokenSecret'],
  ['spec', 'authentication', 'segmentStoreTokenSecret'],
  ...BETA_FIELDS.map((name) => pravegaPath(name)),
  ...Object.keys(VOLUME_OPTIONS).map(optionPath),
];

/** The entry point sets these after the options. */
const ADDRESS_OPTIONS = ['controller', 'pravegaservice', 'bookkeeper'].map((part) => `${part}.zk.connect.uri`);
const OLD_ADDRESS_OPTIONS = ['controller.zk.url', 'pravegaservice.zkURL', 'bookkeeper.zkAddress'];
const READ_BY_OLD_BOOKIES = ['AUTORECOVERY', 'useHostNameAsBookieID', 'CLUSTER_NAME'];

export function* unusedFields(topology: Topology): Iterable<Finding> {
  const { isAlpha, parent } = topology;
  const cause = isAlpha ? 'that runs its own bookies, as in v1alpha1' : 'with a bookkeeperUri';
  const ignored = isAlpha ? BETA_PATHS : [['spec', 'bookkeeper']];
  for (const path of ignored) {
    if (valueAt(parent, path) !== undefined) yield warning(path, `has no effect in a cluster ${cause}`, 'NoEffect');
  }
  const named = new Set(ignored.map(String));
  for (const [why, ...paths] of [access, secrets, overridden, byVersion].flatMap((find) => [...find(topology)])) {
    for (const path of paths) {
      const isNamed = path.some((_key, last) => named.has(String(path.slice(0, last + 1))));
      if (isNamed || !isSet(valueAt(parent, path))) continue;
      named.add(String(path));
      yield warning(path, `has no effect ${why}`, 'NoEffect');
    }
  }
}

/** The defaults store empty lists and maps. */
function isSet(value: unknown): boolean {
  return typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : Boolean(value);
}

function* access(topology: Topology): Iterable<Unused> {
  const { pravega, spec } = topology;
  const [address, policy] = [
    pravegaPath('segmentStoreLoadBalancerIP'),
    pravegaPath('segmentStoreExternalTrafficPolicy'),
  ];
  const reserved = ['spec', 'reservedPortList'];
  const type = externalType(topology, 'segmentStore');
  if (type === undefined) {
    const ofRoles = ['controller', 'segmentStore'].flatMap((role) => [
      `${role}ExtServiceType`,
      `${role}SvcAnnotations`,
    ]);
    yield ['while externalAccess is off', ...ofRoles.map((name) => pravegaPath(name)), address, policy, reserved];
    return;
  }
  if (!pravega.segmentStoreLoadBalancerIP) yield ['without segmentStoreLoadBalancerIP', reserved];
  if (type === 'NodePort') yield ['on the address of a NodePort Service', address];
  if (!/^(?:cluster|local)$/i.test(pravega.segmentStoreExternalTrafficPolicy ?? '')) {
    yield ['unless it is Cluster or Local', policy];
  }
  if (pravega.controllerExtServiceType && pravega.segmentStoreExtServiceType) {
    yield ['while both roles have an ExtServiceType', ['spec', 'externalAccess', 'type']];
  }
  if (spec.externalAccess.domainName?.trim()) {
    yield ['beside externalAccess.domainName', pravegaPath('segmentStoreSvcAnnotations', DNS_ANNOTATION)];
  }
}

function* secrets({ spec, pravega }: Topology): Iterable<Unused> {
  if (spec.authentication?.enabled !== true) {
    const paths = ['passwordAuthSecret', 'controllerTokenSecret'].map((name) => ['spec', 'authentication', name]);
    yield ['while authentication is off', ...paths];
  }
  if (!pravega.influxDBSecret?.secret?.trim()) yield ['without a secret', pravegaPath('influxDBSecret', 'mountPath')];
  if (!pravega.authImplementations?.authHandlers?.length) {
    yield ['without authHandlers', pravegaPath('authImplementations', 'mountPath')];
  }
}

function* overridden(topology: Topology): Iterable<Unused> {
  const { name, parent, pravega, bookkeeper, controllers, segmentStores } = topology;
  if (pravega.controllerjvmOptions?.length) yield ['beside controllerjvmOptions', pravegaPath('controllerJvmOptions')];
  for (const image of [pravegaPath('image'), ['spec', 'bookkeeper', 'image']]) {
    for (const key of ['repository', 'pullPolicy', 'tag']) {
      if (valueAt(parent, [...image, key])) yield [`beside image.${key}`, [...image, 'imageSpec', key]];
    }
  }
  for (const role of [controllers, segmentStores]) {
    const labels = Object.entries(selectorOf(name, role.component)).flatMap(([key, ours]) => {
      const path = [...role.pathOf('PodLabels'), key];
      return valueAt(parent, path) === ours ? [] : [path];
    });
    const annotations = [VERSION_ANNOTATION, CONFIG_HASH_ANNOTATION].map((key) => [
      ...role.pathOf('PodAnnotations'),
      key,
    ]);
    yield ['as Keelhook sets it', ...labels, ...annotations];
  }
  const recovery = bookkeeper.options?.autoRecoveryDaemonEnabled;
  if (
    recovery !== undefined &&
    recovery !== String(bookkeeper.autoRecovery) &&
    !isBelow(topology.spec.version, '0.5.0')
  ) {
    yield ['beside the option autoRecoveryDaemonEnabled', ['spec', 'bookkeeper', 'autoRecovery']];
  }
}

function* byVersion(topology: Topology): Iterable<Unused> {
  const { spec, pravega, storeField } = topology;
  const versions = versionsInUse(topology);
  const isBefore = (version: string): boolean => versions.every((used) => isBelow(used, version));
  const ecs = (...names: string[]): Path[] => names.map((name) => pravegaPath(storeField, 'ecs', name));
  if (isBefore('0.5.0')) {
    const flags = LATER_BOOKIE_FLAGS.map((name) => [...BOOKIE_FLAGS, name]);
    const options = Object.keys(topology.bookkeeper.options ?? {}).filter((key) => !READ_BY_OLD_BOOKIES.includes(key));
    yield ['before 0.5.0, whose bookies take only extraOpts', ...flags];
    if (options.length > 0) yield ['before 0.5.0, whose bookies do not read it', ['spec', 'bookkeeper', 'options']];
    yield ['on the address that a segment store gives to clients before 0.5.0', ['spec', 'externalAccess', 'enabled']];
  }
  if (isBefore('0.7.0')) {
    yield ['before 0.7.0', ...ecs('configUri', 'prefix')];
    const suffix = 'segmentStoreStsNameSuffix';
    if (pravega[suffix] !== DEFAULT_SUFFIXES[suffix]) yield ['before 0.7.0', pravegaPath(suffix)];
  }
  if (!versions.some((used) => isBelow(used, '0.7.0'))) yield ['from 0.7.0', ...ecs('uri', 'root', 'namespace')];
  if (!versions.some((used) => hasCache(topology, used))) yield ['from 0.7.0', pravegaPath('cacheVolumeClaimTemplate')];
  if (isBefore('0.10.0')) yield ['on the credentials before 0.10.0', pravegaPath('influxDBSecret', 'secret')];
  const addresses = isBelow(spec.version, '0.8.0') ? OLD_ADDRESS_OPTIONS : ADDRESS_OPTIONS;
  yield ['as the image sets it from its variables', ...(isBefore('0.5.0') ? [] : addresses.map(optionPath))];
}

/** A variable of the user's takes the place of the ConfigMap's. */
export function* replacedJavaOptions({ controllers, segmentStores, store, storeField }: Topology): Iterable<Finding> {
  const ofRoles = [controllers, segmentStores].flatMap((role) =>
    (role.env ?? []).flatMap(({ name, value }, index) =>
      name === 'JAVA_OPTS' && !value?.includes('$(JAVA_OPTS)') ? [[...envPath(role), index]] : [],
    ),
  );
  const ofStore =
    store.custom?.env?.JAVA_OPTS === undefined ? [] : [pravegaPath(storeField, 'custom', 'env', 'JAVA_OPTS')];
  for (const path of [...ofRoles, ...ofStore]) {
    yield warning(
      path,
      'replaces JAVA_OPTS, so the options and the JVM flags have no effect on these pods',
      'NoEffect',
    );
  }
}
