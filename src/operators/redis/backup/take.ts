// A RedisBackup from Pending to Completed or Failed. Each step is stored before the next one relies on it.
import {
  condition,
  emitEvent,
  findCondition,
  hold,
  type Job,
  jobs,
  type Parent,
  type Plan,
  type PlanInput,
  secondsSince,
  timestamp,
  isProblem,
  trueCondition,
} from '../../../kit/index.ts';
import { asSentence, type Cause, type JobOutcome, outcomeOf, type Report, unexplained } from './failures.ts';
import { dumpJob, withOverrides } from './jobs.ts';
import { backupLabels, dumpName, jobName, suffixOf } from './names.ts';
import { type BackupSpec, type BackupStatus, DEFAULTS, type Dump } from './schema.ts';
import { type Source, sourceOf } from './source.ts';
import { checkStorage, type Location, storageIn, urlOf } from './storage.ts';

export type Backup = Parent<BackupSpec, BackupStatus>;
export type BackupInput = PlanInput<BackupSpec, BackupStatus>;
type BackupPlan = Plan<BackupStatus, never>;

export const RESYNC_SECONDS = 10;
/** A pod's end can reach Metacontroller's cache after its Job's. */
const REPORT_SECONDS = 60;

export function plan(input: BackupInput): BackupPlan {
  const { parent, children, related } = input;
  const stored = parent.status ?? {};
  if (stored.phase === 'Completed' || stored.phase === 'Failed') {
    // A Job that has failed stays for its logs.
    const kept = children.list(jobs).filter(({ status }) => trueCondition(status, 'Failed'));
    return {
      children: kept.map(hold),
      status: { ...stored, phase: stored.phase, conditions: finalConditions(stored) },
    };
  }
  const source = sourceOf(parent.spec.cluster, related);
  const location = locationOf(stored);
  return location === undefined ? begin(input, source) : follow(input, source, location);
}

export function locationOf({ storage, path }: Partial<BackupStatus>): Location | undefined {
  const given = storageIn(storage);
  return given === undefined || path === undefined ? undefined : { storage: given, path };
}

/** A pause replaces the condition Ready, so the cause of a failure has one of its own. */
function finalConditions({ phase, location = '', conditions }: Partial<BackupStatus>): BackupStatus['conditions'] {
  if (phase === 'Completed') {
    return [condition('Ready', true, 'Completed', `A server has loaded it, and it is stored in ${location}`)];
  }
  const { reason = 'JobFailed', message = '' } = findCondition(conditions, 'Failed') ?? {};
  return [condition('Ready', false, reason, message), condition('Failed', true, reason, message)];
}

function begin(input: BackupInput, source: Source | undefined): BackupPlan {
  const { parent, now } = input;
  const { name, namespace, creationTimestamp } = parent.metadata;
  const { cluster } = parent.spec;
  const waitFor = (reason: string, message: string): BackupPlan =>
    isOverdue(input, source, creationTimestamp)
      ? fail(input, { reason: 'TimedOut', message: `It never started. ${message}` })
      : unfinished(input, 'Pending', { reason, message });
  if (source === undefined) return waitFor('ClusterNotFound', `There is no RedisCluster ${cluster} in this namespace`);
  const storage = storageIn(parent.spec) ?? storageIn(source.options);
  if (storage === undefined || [...checkStorage(storage, [])].some(isProblem)) {
    return waitFor('NoStorage', `Neither this nor spec.backup of RedisCluster ${cluster} has a valid s3 or claimName`);
  }
  if (source.shards.length === 0) return waitFor('NoMaster', `RedisCluster ${cluster} has no healthy master`);
  if (source.layout === undefined) return waitFor('SlotsMoving', `RedisCluster ${cluster} is moving slots`);

  const path = `${namespace}/${cluster}/${name.slice(0, 200)}-${suffixOf(parent)}`;
  const { status, ...rest } = unfinished(input, 'Running', { reason: 'Running', message: 'The Job is starting' });
  const facts = { storage, path, location: urlOf({ storage, path }), shards: source.shards.length };
  const origin = { clusterUid: source.uid, slotLayout: source.layout || undefined };
  return { ...rest, status: { ...status, ...facts, ...origin, startTime: timestamp(now) } };
}

const timeoutOf = (source: Source | undefined): number => source?.options?.timeoutSeconds ?? DEFAULTS.timeoutSeconds;

function isOverdue({ now }: BackupInput, source: Source | undefined, since: string | undefined): boolean {
  return (secondsSince(since, now) ?? 0) > timeoutOf(source);
}

/** More shards than a cluster can have. Users can write the status. */
const MAX_SHARDS = 100;

function follow(input: BackupInput, source: Source | undefined, location: Location): BackupPlan {
  const { parent, children, related } = input;
  const { shards = 1, startTime, slotLayout, clusterUid } = parent.status ?? {};
  if (slotLayout !== undefined && source !== undefined && source.uid === clusterUid && source.layout !== slotLayout) {
    const message = 'Slots moved while it was taken, so a key could be in no dump or in two';
    return fail(input, { reason: 'SlotsMoved', message });
  }
  const names = Array.from({ length: Math.min(shards, MAX_SHARDS) }, (_, shard) =>
    jobName(parent.metadata.name, `${suffixOf(parent)}-${shard}`),
  );
  const existing = names.map((name) => children.get(jobs, name));
  const outcomes = existing.map((job) => outcomeOf(job, related));
  const reports = outcomes.flatMap((outcome) => (outcome.state === 'complete' ? (outcome.report ?? []) : []));
  if (reports.length === shards) return complete(input, reports.map(dumpOf));
  const [failure] = existing.flatMap((job, shard) => (job && failureOf(input, job, outcomes[shard])) ?? []);
  if (failure !== undefined) return fail(input, failure);
  if (existing.includes(undefined) && isOverdue(input, source, startTime)) {
    return fail(input, { reason: 'TimedOut', message: 'Its Job could not be made in time' });
  }

  const planned = names.flatMap((name, shard) => {
    const job = existing[shard];
    return job === undefined ? (newJob(parent, source, location, name, shard) ?? []) : hold(job);
  });
  const progress =
    planned.length < shards
      ? { reason: 'NoMaster', message: `RedisCluster ${parent.spec.cluster} has lost its master, or has been deleted` }
      : progressOf(names, outcomes);
  return { ...unfinished(input, 'Running', progress), children: planned };
}

function newJob(
  backup: Backup,
  source: Source | undefined,
  location: Location,
  name: string,
  shard: number,
): Job | undefined {
  const { clusterUid, shards = 1 } = backup.status ?? {};
  const from = source?.shards[shard];
  if (from === undefined || source?.shards.length !== shards || source.uid !== clusterUid) return undefined;
  const metadata = { name, labels: backupLabels(backup) };
  const task = { metadata, location, options: source.options ?? {}, server: from.master.spec, shard, shards };
  const job = dumpJob(
    { ...task, cluster: backup.spec.cluster, timeoutSeconds: timeoutOf(source) },
    from.addresses,
    source.client,
  );
  return withOverrides(job, task.options);
}

const STILL_TRYING = 'Still trying, but ';

function progressOf(names: readonly string[], outcomes: readonly JobOutcome[]): Cause {
  const [trouble] = outcomes.flatMap((outcome) => (outcome.state === 'running' ? (outcome.trouble ?? []) : []));
  if (trouble !== undefined) return { reason: 'Retrying', message: STILL_TRYING + trouble.message };
  return { reason: 'Running', message: `Waiting for Job ${names[outcomes.findIndex(isUnreported)] ?? ''}` };
}

const isUnreported = (outcome: JobOutcome): boolean => outcome.state !== 'complete' || outcome.report === undefined;

function failureOf({ parent, now }: BackupInput, job: Job, outcome: JobOutcome | undefined): Cause | undefined {
  if (outcome === undefined || outcome.state === 'running') return undefined;
  const isLate = (secondsSince(outcome.time, now) ?? Infinity) > REPORT_SECONDS;
  if (outcome.state === 'complete') {
    const message = `The pod of Job ${job.metadata.name} was deleted before its report was read`;
    return outcome.report === undefined && isLate ? { reason: 'ReportLost', message } : undefined;
  }
  if (!outcome.isTimedOut) return outcome.cause ?? (isLate ? unexplained(job) : undefined);
  // The deadline deletes the pod, so only the status still knows what was wrong with it.
  const { message = '' } = findCondition(parent.status?.conditions, 'Ready') ?? {};
  const trouble = message.startsWith(STILL_TRYING) ? `: ${message.slice(STILL_TRYING.length)}` : '';
  return { reason: 'TimedOut', message: `It took longer than spec.backup.timeoutSeconds allows${trouble}` };
}

function dumpOf(report: Report, shard: number): Dump {
  const text = (name: string): string => report.get(name) ?? '';
  const count = (name: string): number => (/^\d{1,14}$/.test(text(name)) ? Number(text(name)) : 0);
  const [size, keys] = [count('size'), count('keys')];
  const file = `${dumpName(shard)}.rdb`;
  return { file, source: text('source'), size, sha256: text('sha256'), keys, serverVersion: text('server') };
}

function unfinished({ parent }: BackupInput, phase: BackupStatus['phase'], { reason, message }: Cause): BackupPlan {
  const status = { ...parent.status, phase, conditions: [condition('Ready', false, reason, message)] };
  return { children: [], status, resyncAfter: RESYNC_SECONDS };
}

function complete(input: BackupInput, dumps: readonly Dump[]): BackupPlan {
  const total = (key: 'size' | 'keys'): number => dumps.reduce((sum, dump) => sum + dump[key], 0);
  const facts = { size: total('size'), keys: total('keys'), serverVersion: dumps[0]?.serverVersion, dumps: [...dumps] };
  const message = `${facts.keys} keys in ${facts.size} bytes are stored in ${input.parent.status?.location ?? ''}`;
  return { ...finish(input, { ...facts, phase: 'Completed' }), effects: [emitEvent('Normal', 'Completed', message)] };
}

function fail(input: BackupInput, { reason, message }: Cause): BackupPlan {
  const sentence = asSentence(message);
  const conditions = [condition('Failed', true, reason, sentence)];
  return { ...finish(input, { phase: 'Failed', conditions }), effects: [emitEvent('Warning', reason, sentence)] };
}

/** The Jobs stay until the outcome is stored, since without them a stale request would take the backup again. */
function finish(input: BackupInput, outcome: Partial<BackupStatus> & Pick<BackupStatus, 'phase'>): BackupPlan {
  const status = { ...input.parent.status, ...outcome, completionTime: timestamp(input.now) };
  return { children: input.children.all().map(hold), status: { ...status, conditions: finalConditions(status) } };
}
