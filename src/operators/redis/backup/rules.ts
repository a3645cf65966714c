// The rules for spec.backup and spec.restore of a RedisCluster.
import {
  checkPodOverrides,
  type Finding,
  isFloatingImage,
  type Job,
  listAt,
  problem,
  sameJson,
  textAt,
  valueAt,
  warning,
} from '../../../kit/index.ts';
import { containerResources } from '../children/pod.ts';
import type { RedisCluster } from '../defaults.ts';
import { jobClient } from '../shared/client.ts';
import { timetableOf } from './cron.ts';
import { DEFAULT_POD, dumpJob, restoreJob } from './jobs.ts';
import { backupLabels, restoreLabels } from './names.ts';
import type { BackupOptions, RestoreOptions } from './schema.ts';
import { checkPath, checkStorage, storageIn } from './storage.ts';

const BACKUP = ['spec', 'backup'];
const RESTORE = ['spec', 'restore'];

export function* checkBackups(cluster: RedisCluster, old: RedisCluster | undefined): Iterable<Finding> {
  const { backup, restore } = cluster.spec;
  if (backup !== undefined) {
    yield* checkStorage(backup, BACKUP);
    yield* checkSchedule(backup);
    yield* checkJob(cluster, 'backup');
  }
  if (restore !== undefined) {
    yield* checkStorage(restore, RESTORE);
    yield* checkOrigin(restore);
    yield* checkJob(cluster, 'restore');
  }
  if (old !== undefined) yield* checkRestoreEdit(restore, old);
}

function* checkSchedule(backup: BackupOptions): Iterable<Finding> {
  const { schedule, timeZone, keep } = backup;
  if (schedule === undefined) {
    for (const key of ['timeZone', 'keep'] as const) {
      if (backup[key] !== undefined) yield warning([...BACKUP, key], 'has no effect without a schedule', 'NoEffect');
    }
    return;
  }
  if (timetableOf(schedule) === undefined) {
    const message = "must be five fields of cron that name a time, such as '0 3 * * *', or a word such as @daily";
    yield problem([...BACKUP, 'schedule'], message, 'BadFormat');
  }
  if (timeZone === '' || timetableOf('@daily', timeZone) === undefined) {
    yield problem([...BACKUP, 'timeZone'], 'must be the name of a time zone, such as Europe/Paris', 'BadFormat');
  }
  if (storageIn(backup) === undefined) {
    yield problem([...BACKUP, 's3'], 'is required for a schedule, or else claimName', 'Required');
  }
  if (keep === undefined) yield warning([...BACKUP, 'keep'], 'is not set, so no backup is ever removed', 'Advice');
}

function* checkJob(cluster: RedisCluster, key: 'backup' | 'restore'): Iterable<Finding> {
  const { image, podOverrides } = cluster.spec[key] ?? {};
  if (image !== undefined && isFloatingImage(image)) {
    yield warning(
      ['spec', key, 'image'],
      'has the tag latest or none, so each Job can get another version',
      'FloatingImage',
    );
  }
  if (podOverrides === undefined) return;
  const path = ['spec', key, 'podOverrides'];
  const template = sampleJob(cluster, key).spec?.template ?? {};
  if ((textAt(podOverrides, 'spec', 'restartPolicy') ?? 'Never') !== 'Never') {
    yield problem([...path, 'spec', 'restartPolicy'], 'must be Never', 'NotSupported');
  } else yield* checkPodOverrides(cluster, path, () => template, {});
  for (const [index, volume] of listAt(podOverrides, ['spec', 'volumes']).entries()) {
    const isOwn = ['emptyDir', 'ephemeral'].some((source) => valueAt(volume, [source]) !== undefined);
    if (textAt(volume, 'name') !== 'work' || isOwn) continue;
    const message = "must be an emptyDir or an ephemeral volume, or one Job could take another's dump for its own";
    yield problem([...path, 'spec', 'volumes', index], message, 'Forbidden');
  }
  for (const [index, container] of listAt(podOverrides, ['spec', 'containers']).entries()) {
    if (template.spec?.containers.some(({ name }) => name === textAt(container, 'name')) === true) continue;
    const message = 'must end for the Job to end; a sidecar goes in initContainers, with restartPolicy Always';
    yield warning([...path, 'spec', 'containers', index], message, 'AvailabilityRisk');
  }
}

/** As far as admission can know it. */
function sampleJob(cluster: RedisCluster, key: 'backup' | 'restore'): Job {
  const { metadata, spec } = cluster;
  const options = spec[key] ?? {};
  const redis = { name: 'redis', image: spec.redis.image, resources: containerResources(spec.redis) };
  const task = {
    ...{ cluster: metadata.name, shard: 0, shards: 1, options, server: { ...DEFAULT_POD, containers: [redis] } },
    metadata: { name: key, labels: key === 'backup' ? backupLabels(cluster) : restoreLabels(metadata.name) },
    location: { storage: storageIn(options) ?? { claimName: key }, path: key },
  };
  if (key === 'restore') return restoreJob(task, { claimName: key, clusterUid: key, sha256: key });
  const status = { tls: { serving: spec.tls !== undefined } };
  return dumpJob(task, [key], jobClient({ metadata, status }, 'admin'));
}

function* checkOrigin(restore: RestoreOptions): Iterable<Finding> {
  const { backup, path } = restore;
  if (backup !== undefined) {
    for (const key of (['s3', 'claimName', 'path'] as const).filter((other) => restore[other] !== undefined)) {
      yield problem(
        [...RESTORE, key],
        'cannot be set together with backup, which says where its dumps are',
        'Forbidden',
      );
    }
  } else if (storageIn(restore) === undefined) {
    yield problem([...RESTORE, 'backup'], 'is required, or else path with s3 or claimName', 'Required');
  } else if (path === undefined || !/[^/]/.test(path)) {
    yield problem([...RESTORE, 'path'], "is required: a backup's status.path, or a file that ends in .rdb", 'Required');
  } else yield* checkPath(path, [...RESTORE, 'path']);
}

/** What decides the data. Credentials and endpoints change over the years, and a manifest may follow them. */
const originIn = ({ backup, path }: RestoreOptions = {}): unknown => ({ backup, path });

function* checkRestoreEdit(restore: RestoreOptions | undefined, { spec, status }: RedisCluster): Iterable<Finding> {
  const isOpen = spec.restore !== undefined && !['Completed', 'Skipped'].includes(status?.restore?.phase ?? '');
  if (restore === undefined) {
    const message = 'is removed before it has completed, so the cluster starts with what its PVCs hold, or empty';
    if (isOpen) yield warning(RESTORE, message, 'DataRisk');
  } else if (!isOpen && !sameJson(originIn(restore), originIn(spec.restore))) {
    yield problem(RESTORE, 'only fills a new cluster; create another RedisCluster with it', 'Immutable');
  }
}
