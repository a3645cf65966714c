import {
  type AdmissionContext,
  checkPodValues,
  checkAffinity,
  checkPodSecurityContext,
  checkResources,
  checkTolerations,
  compareQuantities,
  type Finding,
  formats,
  isBelow,
  isFloatingImage,
  parseImage,
  type Path,
  problem,
  quantityValue,
  sameJson,
  valueAt,
  warning,
} from '../../kit/index.ts';
import { checkBackups } from './backup/rules.ts';
import { containerResources } from './children/pod.ts';
import { maxmemoryOf } from './config/files.ts';
import { type RedisCluster, type Spec, wantedSentinels } from './defaults.ts';
import { checkOverrides, checkServices } from './overrides.ts';
import type { Settings } from './schema.ts';
import { checkAccess } from './shared/access-rules.ts';
import { checkImageChange } from './shared/dump-formats.ts';
import { checkMetrics } from './shared/metrics.ts';
import { checkSharding } from './sharding/rules.ts';

export function* validate(
  cluster: RedisCluster,
  { old, settings }: AdmissionContext<RedisCluster, Settings>,
): Iterable<Finding> {
  const { spec } = cluster;
  yield* name(cluster);
  yield* checkPodValues(spec, old?.spec);
  for (const rule of [sizes, roomForDump, placement, securityContext, password, sentinels, unusedFields, image])
    yield* rule(spec);
  if (spec.mode === 'cluster') yield* checkSharding(spec, old);
  yield* checkAccess(cluster, old?.spec);
  yield* reclaimPolicy(spec, settings);
  yield* checkOverrides(cluster, settings);
  yield* checkServices(cluster, old);
  yield* checkBackups(cluster, old);
  yield* checkMetrics(spec, settings);
  if (old === undefined) return;
  for (const rule of [immutableFields, shrinking]) yield* rule(spec, old.spec);
  yield* checkImageChange(cluster, old);
}

function* name({ metadata, spec }: RedisCluster): Iterable<Finding> {
  const path = ['metadata', 'name'];
  // A Service's name may have 63 characters, and a StatefulSet's only 52 if it is to create pods.
  const [longest, when] =
    spec.mode === 'cluster'
      ? [43, ' in cluster mode']
      : wantedSentinels(spec) > 0
        ? [43, ' when there are sentinels']
        : [45, ''];
  if (metadata.name.length > longest) yield problem(path, `must be at most ${longest} characters${when}`, 'TooLarge');
  else if (!formats.serviceName.test(metadata.name)) {
    yield problem(path, `also names Services, so it must be ${formats.serviceName.expected}`, 'BadFormat');
  }
}

function* sizes(spec: Spec): Iterable<Finding> {
  for (const component of ['redis', 'sentinel'] as const) {
    yield* checkResources(containerResources(spec[component]), ['spec', component]);
  }
  const { requests, limits } = spec.redis;
  const path = ['spec', 'redis', 'requests', 'storage'];
  if (compareQuantities(requests.storage, '0') === 0) yield problem(path, 'must be above zero', 'OutOfRange');
  if (limits?.storage !== undefined && compareQuantities(requests.storage, limits.storage) > 0) {
    yield problem(path, `${requests.storage} is above the limit of ${limits.storage}`, 'Inconsistent');
  }
}

function* roomForDump(spec: Spec): Iterable<Finding> {
  const [{ storage }, maxmemory] = [spec.redis.requests, maxmemoryOf(spec)];
  if (quantityValue(storage) === 0 || quantityValue(storage) >= maxmemory) return;
  const mebibytes = Math.ceil(maxmemory / 2 ** 20);
  yield warning(
    ['spec', 'redis', 'requests', 'storage'],
    `${storage} cannot hold a dump of maxmemory (${mebibytes}Mi), and writes fail when saves do; ` +
      `${2 * mebibytes}Mi has room for a new dump beside the old one`,
    'DataRisk',
  );
}

function* placement({ redis }: Spec): Iterable<Finding> {
  yield* checkTolerations(redis.tolerations, ['spec', 'redis', 'tolerations']);
  yield* checkAffinity(redis.affinity, ['spec', 'redis', 'affinity']);
}

function* securityContext({ redis }: Spec): Iterable<Finding> {
  const path = ['spec', 'redis', 'podSecurityContext'];
  yield* checkPodSecurityContext(redis.podSecurityContext, path);
  if (redis.hostNetwork === true && redis.podSecurityContext?.sysctls?.some((sysctl) => /^net[./]/.test(sysctl.name))) {
    yield problem([...path, 'sysctls'], 'cannot hold net.* settings with hostNetwork', 'Forbidden');
  }
}

function* password({ sentinel, passwordSecret }: Spec): Iterable<Finding> {
  const path = ['spec', 'sentinel', 'password'];
  if (!sentinel.password) return;
  if (passwordSecret !== undefined) yield problem(path, 'cannot be set together with spec.passwordSecret', 'Forbidden');
  else if (sentinel.password.includes('\0'))
    yield problem(path, 'cannot hold a NUL, as pods get it in a variable', 'UnsafeText');
  else
    yield warning(
      path,
      'can be read by anyone who can read this resource; prefer spec.passwordSecret',
      'ExposedSecret',
    );
}

function* sentinels(spec: Spec): Iterable<Finding> {
  const path = ['spec', 'sentinel', 'replicas'];
  const count = spec.sentinel.replicas;
  if (count === 0) return;
  if (spec.mode === 'cluster')
    yield warning(path, 'has no effect in cluster mode, which needs no sentinels', 'NoEffect');
  else if (wantedSentinels(spec) === 0)
    yield warning(path, 'no sentinels are created with fewer than two servers', 'NoEffect');
  else if (count === 1)
    yield warning(path, 'a single sentinel cannot survive its own failure; use 3', 'AvailabilityRisk');
  else if (count % 2 === 0)
    yield warning(path, `${count} sentinels survive no more failures than ${count - 1}`, 'AvailabilityRisk');
}

function* unusedFields(spec: Spec): Iterable<Finding> {
  if (spec.mode === 'replica' && spec.redis.replicationFactor !== undefined)
    yield warning(['spec', 'redis', 'replicationFactor'], 'has no effect in replica mode; use replicas', 'NoEffect');
  for (const block of ['requests', 'limits'] as const) {
    const amounts = spec.sentinel[block] ?? {};
    const path = ['spec', 'sentinel', block];
    if (spec.sentinel.replicas === 0 && Object.keys(amounts).length > 0)
      yield warning(path, 'has no effect while spec.sentinel.replicas is 0', 'NoEffect');
    else if (amounts.storage !== undefined)
      yield warning([...path, 'storage'], 'has no effect, as sentinels have no volume', 'NoEffect');
  }
}

function* reclaimPolicy({ pvReclaimPolicy }: Spec, { allowVolumeDeletion }: Settings): Iterable<Finding> {
  const path = ['spec', 'pvReclaimPolicy'];
  if (pvReclaimPolicy === 'Recycle')
    yield warning(path, 'Recycle is deprecated, and most kinds of volume lack it', 'Deprecated');
  if (pvReclaimPolicy !== 'Retain' && !allowVolumeDeletion) {
    yield warning(
      path,
      'volumes set to Retain stay so, unless Keelhook runs with redis.allowVolumeDeletion=true',
      'NoEffect',
    );
  }
}

function* image({ redis }: Spec): Iterable<Finding> {
  const path = ['spec', 'redis', 'image'];
  if (isFloatingImage(redis.image))
    yield warning(path, 'has the tag latest or none, so a restart can change the version', 'FloatingImage');
  if (isBelow(parseImage(redis.image).tag ?? '', '7'))
    yield warning(path, 'looks older than Redis 7, and such a server does not start', 'MayNotStart');
}

const IMMUTABLE: readonly [Path, string][] = [
  [['mode'], 'cannot be changed'],
  [['redis', 'storageClassName'], 'cannot be changed, as PVCs keep their class'],
  [['redis', 'limits', 'storage'], 'cannot be changed, as PVCs keep their limit'],
];

function* immutableFields(spec: Spec, old: Spec): Iterable<Finding> {
  for (const [path, message] of IMMUTABLE) {
    const [now, before] = [spec, old].map((either) => valueAt(either, path) ?? '');
    if (!sameJson(now, before)) yield problem(['spec', ...path], message, 'Immutable');
  }
}

function* shrinking({ redis }: Spec, old: Spec): Iterable<Finding> {
  const before = old.redis.requests.storage;
  if (compareQuantities(redis.requests.storage, before) < 0) {
    yield problem(
      ['spec', 'redis', 'requests', 'storage'],
      `cannot be lowered from ${before}: volumes only grow`,
      'Immutable',
    );
  }
}
