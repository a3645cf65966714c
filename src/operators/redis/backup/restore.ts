// A new cluster gets its servers only once a Job has put a dump on the PVC of each shard's first one. So its pods are
// those of any other cluster, and nothing in them could ever restore again.
import {
  type BuiltInEffect,
  createObject,
  hashOf,
  holdIfPresent,
  isTerminating,
  type Job,
  jobs,
  listBriefly,
  ordinalIn,
  persistentVolumeClaims,
  secondsSince,
  type StatefulSet,
  statefulSets,
  timestamp,
} from '../../../kit/index.ts';
import { CLAIM_TEMPLATE } from '../names.ts';
import type { Input } from '../observations.ts';
import { asSentence, type Cause, type JobOutcome, outcomeOf, RETRY_SECONDS, unexplained } from './failures.ts';
import { restoreJob, withOverrides } from './jobs.ts';
import { jobName, redisBackups, restoreLabels } from './names.ts';
import { isFinished, recordOf } from './records.ts';
import type { Dump, RestoreOptions, RestoreStatus } from './schema.ts';
import { type Location, storageIn, urlOf } from './storage.ts';
import { locationOf } from './take.ts';

export interface Restore {
  readonly status: RestoreStatus;
  readonly jobs: readonly Job[];
  readonly effects: readonly BuiltInEffect[];
}

interface Origin {
  readonly location: Location;
  readonly dumps?: readonly Dump[];
}

const claimPrefix = ({ metadata }: StatefulSet): string => `${CLAIM_TEMPLATE}-${metadata.name}`;
const firstClaimOf = (set: StatefulSet): string => `${claimPrefix(set)}-0`;

/** Whether the servers may run. It goes by the stored status, so that no stale request can bring a Job back. */
export function isOver({ parent: { status }, children }: Input): boolean {
  return status?.restore?.phase === 'Completed' || hasHadMaster(status) || children.list(statefulSets).length > 0;
}

export function hasHadMaster(status: Input['parent']['status']): boolean {
  return status?.redis?.masters !== undefined;
}

/** Those that were given a dump, and went before any server was elected with it. */
export function lostClaims({ parent: { status }, related }: Input): string[] {
  if (hasHadMaster(status)) return [];
  return Object.entries(status?.restore?.claims ?? {})
    .filter(([name, uid]) => {
      const claim = related.get(persistentVolumeClaims, name);
      return claim === undefined || (claim.metadata.uid ?? '') !== uid || isTerminating(claim);
    })
    .map(([name]) => name);
}

/** `shards` are the StatefulSets of the servers, as they will be. */
export function restoreOf(input: Input, options: RestoreOptions, shards: readonly StatefulSet[]): Restore {
  const origin = originOf(input, options);
  if ('phase' in origin) return { status: origin, jobs: [], effects: [] };
  const location = urlOf(origin.location);
  const obstacle = obstacleIn(input, shards);
  if (obstacle !== undefined) return { status: { ...obstacle, location }, jobs: [], effects: [] };

  const { name: cluster, uid: clusterUid } = input.parent.metadata;
  const labels = restoreLabels(cluster);
  const wanted = shards.map((set, shard) => {
    const task = { cluster, shard, shards: shards.length, options, location: origin.location };
    const target = { claimName: firstClaimOf(set), clusterUid, sha256: origin.dumps?.[shard]?.sha256 };
    const job = restoreJob({ ...task, metadata: { name: '', labels }, server: set.spec?.template.spec }, target);
    // A Job cannot change, so a corrected spec gets another. The servers' annotations have a hash of their directives.
    const hash = hashOf([job, options, set.spec?.template.metadata?.annotations]);
    const name = jobName(cluster, `restore-${shard}-${hash.slice(0, 8)}`);
    return withOverrides({ ...job, metadata: { ...job.metadata, name } }, options);
  });
  const { status, kept } = follow(input, wanted, shards);
  return { status: { ...status, location }, jobs: kept, effects: shards.flatMap((set) => claimCreation(input, set)) };
}

function originOf({ related }: Input, options: RestoreOptions): Origin | RestoreStatus {
  const { backup: name = '', path } = options;
  const storage = storageIn(options);
  if (storage !== undefined && path !== undefined) return { location: { storage, path } };
  const object = related.get(redisBackups, name);
  if (object === undefined) {
    return { phase: 'Failed', reason: 'BackupNotFound', message: `There is no RedisBackup ${name} in this namespace` };
  }
  const backup = recordOf(object);
  const location = locationOf(backup.status);
  if (backup.status.phase === 'Completed' && location !== undefined) return { location, dumps: backup.status.dumps };
  return isFinished(backup)
    ? { phase: 'Failed', reason: 'BackupFailed', message: `RedisBackup ${name} has failed: ${backup.message}` }
    : { phase: 'Pending', reason: 'BackupNotCompleted', message: `Waiting for RedisBackup ${name}: ${backup.message}` };
}

/** The first PVC is the Job's to judge. Data on any other would win the election, or be overwritten. */
function obstacleIn({ related }: Input, shards: readonly StatefulSet[]): RestoreStatus | undefined {
  const claims = related
    .list(persistentVolumeClaims)
    .filter(({ metadata }) => shards.some((set) => ordinalIn(metadata.name, claimPrefix(set)) !== undefined));
  const list = (some: typeof claims): string => listBriefly(some.map(({ metadata }) => metadata.name));
  const others = claims.filter(
    (claim) => !isTerminating(claim) && !shards.map(firstClaimOf).includes(claim.metadata.name),
  );
  if (others.length > 0) {
    const message = `An earlier cluster's data may be on these PVCs: ${list(others)}. Delete them, or remove spec.restore to use that data`;
    return { phase: 'Failed', reason: 'VolumeInUse', message };
  }
  // This also takes the Job away, whose pod would keep the PVC from going.
  const leaving = claims.filter(isTerminating);
  if (leaving.length === 0) return undefined;
  return { phase: 'Pending', reason: 'VolumeTerminating', message: `Waiting for these PVCs to go: ${list(leaving)}` };
}

/** As the StatefulSet would make it. It is no child, so it stays when the cluster is deleted, as the others do. */
function claimCreation({ related }: Input, set: StatefulSet): BuiltInEffect[] {
  const name = firstClaimOf(set);
  if (related.get(persistentVolumeClaims, name) !== undefined) return [];
  const { metadata, spec } = set.spec?.volumeClaimTemplates?.[0] ?? {};
  const labels = { ...metadata?.labels, ...set.spec?.selector.matchLabels };
  return [createObject(persistentVolumeClaims, { metadata: { ...metadata, name, labels }, spec })];
}

function follow(
  { children, related, now }: Input,
  wanted: readonly Job[],
  shards: readonly StatefulSet[],
): { status: RestoreStatus; kept: Job[] } {
  const runs = wanted.map((job) => ({ job, outcome: outcomeOf(children.get(jobs, job.metadata.name), related) }));
  // Left out, a Job is deleted, and a later sync asks for it anew.
  const kept = runs
    .filter(({ outcome }) => outcome.state !== 'failed' || (secondsSince(outcome.time, now) ?? 0) < RETRY_SECONDS)
    .map(({ job }) => holdIfPresent(job, children));
  const claims = shards.flatMap((set) => related.get(persistentVolumeClaims, firstClaimOf(set)) ?? []);
  const isPlaced = claims.length > 0 && claims.length === runs.length;
  if (isPlaced && runs.every(({ outcome }) => outcome.state === 'complete')) {
    const uids = Object.fromEntries(claims.map(({ metadata: { name, uid = '' } }) => [name, uid]));
    return { status: { phase: 'Completed', completionTime: timestamp(now), claims: uids }, kept };
  }
  const [cause] = runs.flatMap(({ job, outcome }) => causeOf(job, outcome) ?? []);
  if (cause !== undefined) {
    const phase = cause.reason === 'PodPending' ? 'Pending' : 'Failed';
    return { status: { phase, reason: cause.reason, message: asSentence(cause.message) }, kept };
  }
  const names = listBriefly(wanted.map(({ metadata }) => metadata.name));
  return { status: { phase: 'Running', message: `Waiting for Job ${names}` }, kept };
}

function causeOf(job: Job, outcome: JobOutcome): Cause | undefined {
  if (outcome.state === 'failed') return outcome.cause ?? unexplained(job);
  return outcome.state === 'running' ? outcome.trouble : undefined;
}
