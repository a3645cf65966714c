// The kind RedisBackup, and the fields that backups add to a RedisCluster.
import {
  conditionsField,
  countField,
  field,
  optionalBlock,
  podOverridesField,
  type Static,
} from '../../../kit/index.ts';

export const DEFAULTS = {
  image: 'docker.io/rclone/rclone:1.73.3',
  timeoutSeconds: 3600,
  timeZone: 'UTC',
  deletionPolicy: 'Retain',
} as const;

/** Each is an object that every sync of its cluster is sent. */
const MAX_KEPT = 500;

const objectName = (description: string) => field.string(description, { format: 'objectName' });
const largeCount = (description: string) => field.integer(description, 0, Number.MAX_SAFE_INTEGER);

const s3 = field.block('A bucket of S3, or of a service with its API.', {
  bucket: field.string('Its name. It must exist.'),
  credentialsSecret: objectName(
    'A Secret in this namespace with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.',
  ),
  ...field.optional({
    prefix: field.string('The folder in the bucket that paths start from.'),
    endpoint: field.string("The service's URL, such as https://s3.example.com. Default: Amazon's, for the region."),
    region: field.string("The bucket's region. Required without an endpoint."),
    forcePathStyle: field.boolean(
      "Whether the bucket goes in the URL's path, and not in its host. Default: true with an endpoint.",
    ),
    caSecret: field.block("The CA of the endpoint's certificate, if it is a private one.", {
      name: objectName('A Secret in this namespace.'),
      key: field.string('Its key, such as ca.crt.', { format: 'fileName' }),
    }),
  }),
});

const storageFields = field.optional({
  s3,
  claimName: objectName('A PVC in this namespace, in place of s3.'),
});

const jobFields = field.optional({
  image: field.string(`An image with rclone and sh, which moves the dumps. Default: ${DEFAULTS.image}.`, {
    format: 'image',
  }),
  podOverrides: podOverridesField('each new Job', false),
});

export const backupField = optionalBlock('Where backups go, and when they are taken.', {
  schedule: field.string('When, as the five fields of cron or such as @daily. Default: only when you ask.'),
  timeZone: field.string(`The schedule's zone, such as Europe/Paris. Default: ${DEFAULTS.timeZone}.`),
  keep: field.integer(
    'How many completed backups of the schedule stay. Older ones go, with their dumps. Default: all.',
    1,
    MAX_KEPT,
  ),
  timeoutSeconds: field.integer(
    `How long a backup may wait for a master, and how long it may then run. Default: ${DEFAULTS.timeoutSeconds}.`,
    10,
    7 * 86_400,
  ),
  ...storageFields,
  ...jobFields,
});

export const restoreField = optionalBlock('The data that a new cluster starts with. It is restored once.', {
  backup: objectName('A RedisBackup in this namespace. Or else give path, with s3 or claimName.'),
  path: field.string("A backup's status.path, or any file whose name ends in .rdb."),
  ...storageFields,
  ...jobFields,
});

export const backupStatusField = optionalBlock('The backups of this cluster. Only with spec.backup.', {
  lastSuccess: field.string('The newest RedisBackup that has completed.'),
  lastSuccessTime: field.string('When it completed.'),
  lastScheduleTime: field.string('The last time for which the schedule made a RedisBackup.'),
  nextScheduleTime: field.string('The next such time. It is in the past while that backup has to wait.'),
});

export const restoreStatusField = field.block('What became of spec.restore.', {
  phase: field.choice('Skipped if the cluster already had servers.', [
    'Pending',
    'Running',
    'Failed',
    'Completed',
    'Skipped',
  ]),
  ...field.optional({
    reason: field.string('Why it waits or has failed, as one word for programs.'),
    message: field.string('The same, for people.'),
    location: field.string('Where the data comes from.'),
    completionTime: field.string('When the dumps were in place.'),
    claims: field.map('The PVCs that were given a dump, by name.', field.string('Its uid.')),
  }),
});

const spec = field.block('The backup that is wanted. Only deletionPolicy can change.', {
  cluster: field.string(
    'The RedisCluster in this namespace. Its spec.backup says where the dumps go, unless this does.',
    {
      format: 'serviceName',
    },
  ),
  ...storageFields,
  ...field.optional({
    deletionPolicy: field.choice(
      `What happens to the dumps when this object is deleted. Default: ${DEFAULTS.deletionPolicy}.`,
      ['Retain', 'Delete'],
    ),
  }),
});

const dump = field.block('The dump of one shard.', {
  file: field.string('Its name, under the path.'),
  source: field.string('The pod that it came from.'),
  size: largeCount('Its size in bytes.'),
  sha256: field.string('Its checksum, which the stored copy was read back and found to have.'),
  keys: largeCount('How many keys a server had after loading it.'),
  serverVersion: field.string('The server that wrote it, such as redis 7.4.1.'),
});

const status = field.block('The backup as it was last seen.', {
  phase: field.choice('Completed and Failed are final.', ['Pending', 'Running', 'Completed', 'Failed']),
  ...field.optional({
    clusterUid: field.string('The uid of the cluster that it is of.'),
    storage: field.block('Where it is kept.', storageFields),
    path: field.string('Its folder there, as spec.restore.path takes it.'),
    location: field.string('The two together, as a URL.'),
    shards: countField('How many dumps it has when it is complete.'),
    slotLayout: field.string('In cluster mode, an id of which shard had which slots.'),
    startTime: field.string('When it started.'),
    completionTime: field.string('When it completed or failed.'),
    size: largeCount('The bytes of all its dumps.'),
    keys: largeCount('The keys of all its dumps.'),
    serverVersion: field.string('The server that wrote the first dump.'),
    dumps: field.list('One dump for each shard.', dump),
    removalTime: field.string('When the Job that removes the dumps was asked for, while none is seen.'),
  }),
  conditions: conditionsField,
});

export const schema = { spec, status };

export type S3 = Static<typeof s3>;
export type BackupOptions = Static<typeof backupField>;
export type RestoreOptions = Static<typeof restoreField>;
export type JobOptions = Pick<BackupOptions, keyof typeof jobFields>;
export type Storage = Pick<BackupOptions, keyof typeof storageFields>;
export type ScheduleStatus = Static<typeof backupStatusField>;
export type RestoreStatus = Static<typeof restoreStatusField>;
export type BackupSpec = Static<typeof spec>;
export type BackupStatus = Static<typeof status>;
export type Dump = Static<typeof dump>;
