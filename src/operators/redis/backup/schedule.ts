// A cluster's schedule and retention. Its RedisBackups are not its children, since they must outlive it.
import {
  type AnyObject,
  type BuiltInEffect,
  compareText,
  type Condition,
  condition,
  createObject,
  deleteObject,
  emitEvent,
  findCondition,
  isTerminating,
  patchObject,
  type ResourceType,
  textAt,
  timestamp,
} from '../../../kit/index.ts';
import type { RedisCluster } from '../defaults.ts';
import { announced } from '../effects.ts';
import type { Input } from '../observations.ts';
import { timetableOf } from './cron.ts';
import { CLUSTER_LABEL, redisBackups, SCHEDULED_BY_LABEL, SCHEDULED_FOR_ANNOTATION } from './names.ts';
import { type BackupRecord, isFinished, recordOf } from './records.ts';
import type { BackupOptions, ScheduleStatus } from './schema.ts';

const FAILING = 'BackupsFailing';
const FAILED_KEPT = 3;
/** Lowering `keep` must not start hundreds of Jobs at once. */
const MAX_REMOVALS = 3;

export interface Schedule {
  readonly status: ScheduleStatus;
  readonly conditions: readonly Condition[];
  /** Only the last is not optional. */
  readonly effects: readonly BuiltInEffect[];
}

/** `hasData` is false until the cluster has had a master. */
export function scheduleOf(input: Input, options: BackupOptions, hasData: boolean): Schedule {
  const { parent, related } = input;
  const { uid } = parent.metadata;
  const all = related
    .list(redisBackups)
    .filter((backup) => textAt(backup, 'spec', 'cluster') === parent.metadata.name)
    .map(recordOf)
    .sort((a, b) => compareText(startOf(b), startOf(a)) || compareText(b.name, a.name));
  // Those of an earlier cluster of this name may be all that is left of its data.
  const scheduled = all.filter(({ object }) => object.metadata.labels?.[SCHEDULED_BY_LABEL] === uid);
  const present = ({ object }: BackupRecord): boolean => !isTerminating(object);
  const success = all.filter(present).find(({ status }) => status.phase === 'Completed' && status.clusterUid === uid);

  const { due, ...times } = timesOf(input, options, all);
  const isBusy = scheduled.filter(present).some((backup) => !isFinished(backup));
  const isWanted = due !== undefined && hasData && !isBusy && parent.spec.redis.replicas > 0;
  const failing = options.schedule === undefined ? [] : [failingCondition(scheduled)];
  return {
    status: { lastSuccess: success?.name, lastSuccessTime: success?.status.completionTime, ...times },
    conditions: failing,
    effects: [
      ...failing.flatMap((now) => failureEvent(now, parent)),
      ...retention(scheduled, options.keep),
      ...(isWanted ? [creation(parent, due)] : []),
    ],
  };
}

/** With no success yet, it counts from the oldest attempt that is kept, as the schedule may be newer than the cluster. */
export function backupDueTime({ parent, related }: Input, status: ScheduleStatus | undefined): string | undefined {
  const { schedule, timeZone } = parent.spec.backup ?? {};
  if (schedule === undefined) return undefined;
  if (status?.lastSuccessTime !== undefined) {
    const next = timetableOf(schedule, timeZone)?.next(new Date(status.lastSuccessTime));
    return next && timestamp(next);
  }
  const attempts = related
    .list(redisBackups)
    .filter(({ metadata }) => metadata.labels?.[SCHEDULED_BY_LABEL] === parent.metadata.uid)
    .flatMap(({ metadata }) => metadata.creationTimestamp ?? []);
  return attempts.sort(compareText)[0] ?? status?.nextScheduleTime;
}

const startOf = ({ object }: BackupRecord): string => object.metadata.creationTimestamp ?? '';

type Times = Pick<ScheduleStatus, 'lastScheduleTime' | 'nextScheduleTime'> & { readonly due?: Date };

/** Of the times that have been missed, only the latest is made up for. */
function timesOf({ parent, now }: Input, { schedule, timeZone }: BackupOptions, all: readonly BackupRecord[]): Times {
  const timetable = schedule === undefined ? undefined : timetableOf(schedule, timeZone);
  const created = Date.parse(parent.metadata.creationTimestamp ?? '');
  if (timetable === undefined || Number.isNaN(created)) return {};
  const taken = [
    parent.status?.backup?.lastScheduleTime,
    ...all.map(({ object }) => object.metadata.annotations?.[SCHEDULED_FOR_ANNOTATION]),
  ]
    .map((time) => Date.parse(time ?? ''))
    // One in the future, as from a wrong clock, would stop the schedule until then.
    .filter((time) => time > created && time <= now.getTime());
  const last = new Date(Math.max(created, ...taken));
  const next = timetable.next(last);
  return {
    lastScheduleTime: taken.length > 0 ? timestamp(last) : undefined,
    nextScheduleTime: next && timestamp(next),
    due: next !== undefined && next <= now ? laterOf(next, timetable.latest(now)) : undefined,
  };
}

/** Where the clocks change, the library's two directions can disagree. */
const laterOf = (next: Date, latest = next): Date => (latest > next ? latest : next);

/** Named after its time, so that a repeated sync makes no second one. */
function creation({ metadata: { name, uid } }: RedisCluster, due: Date): BuiltInEffect {
  const time = timestamp(due);
  return createObject(redisBackups as ResourceType<AnyObject>, {
    metadata: {
      name: `${name}-${time.slice(0, 16).replace(/[-:]/g, '').replace('T', '-')}`,
      labels: { [CLUSTER_LABEL]: name, [SCHEDULED_BY_LABEL]: uid },
      annotations: { [SCHEDULED_FOR_ANNOTATION]: time },
    },
    spec: { cluster: name },
  });
}

/** Only completed backups count towards `keep`, so no run of failures pushes out a good one. */
function retention(newestFirst: readonly BackupRecord[], keep = Infinity): BuiltInEffect[] {
  const present = newestFirst.filter(({ object }) => !isTerminating(object));
  const beyond = (phase: string, count: number): BackupRecord[] =>
    present.filter(({ status }) => status.phase === phase).slice(count);
  const underWay = newestFirst.filter((backup) => isTerminating(backup.object) && backup.reason !== 'RemovalFailed');
  return [...beyond('Completed', keep).reverse(), ...beyond('Failed', FAILED_KEPT)]
    .slice(0, Math.max(MAX_REMOVALS - underWay.length, 0))
    .map(({ object, name }) => {
      // The policy is set only now, so that deleting a namespace or the CRD removes no dump.
      const isMarked = textAt(object, 'spec', 'deletionPolicy') === 'Delete';
      if (isMarked)
        return announced({ ...deleteObject(redisBackups, object), optional: true }, 'Delete', `RedisBackup ${name}`);
      const patch = patchObject(redisBackups, object, { merge: { spec: { deletionPolicy: 'Delete' } } });
      return {
        ...patch,
        optional: true,
        announce: { failed: emitEvent('Warning', 'FailedPatch', `patch RedisBackup ${name}`) },
      };
    });
}

function failingCondition(newestFirst: readonly BackupRecord[]): Condition {
  const present = newestFirst.filter(({ object }) => !isTerminating(object));
  const hasNews = (backup: BackupRecord): boolean =>
    isFinished(backup) || !['Pending', 'Running'].includes(backup.reason);
  const latest = present.find(hasNews);
  if (latest !== undefined && latest.status.phase !== 'Completed') {
    const reason = latest.status.phase === 'Failed' ? 'BackupFailed' : 'BackupDelayed';
    return condition(FAILING, true, reason, `RedisBackup ${latest.name}: ${latest.message}`);
  }
  const stuck = newestFirst.find(({ reason }) => reason === 'RemovalFailed');
  if (stuck) return condition(FAILING, true, 'RetentionFailed', `RedisBackup ${stuck.name}: ${stuck.message}`);
  if (latest === undefined) return condition(FAILING, false, 'NoBackupYet', 'No scheduled backup has finished yet');
  return condition(FAILING, false, 'BackupCompleted', `RedisBackup ${latest.name} has completed`);
}

function failureEvent({ reason, message = '' }: Condition, { status }: RedisCluster): BuiltInEffect[] {
  const isNew = reason === 'BackupFailed' && findCondition(status?.conditions, FAILING)?.message !== message;
  return isNew ? [emitEvent('Warning', reason, message)] : [];
}
