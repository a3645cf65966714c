// Deleting a RedisBackup. Its dumps stay, unless its policy says otherwise.
import {
  condition,
  emitEvent,
  type FinalPlan,
  findCondition,
  hasEnded,
  hasLabels,
  hold,
  type Job,
  jobs,
  pods,
  secondsSince,
  timestamp,
} from '../../../kit/index.ts';
import { outcomeOf, RETRY_SECONDS, unexplained } from './failures.ts';
import { removalJob, withOverrides } from './jobs.ts';
import { backupLabels, jobName, suffixOf } from './names.ts';
import type { BackupStatus } from './schema.ts';
import { sourceOf } from './source.ts';
import { urlOf } from './storage.ts';
import { type BackupInput, locationOf, RESYNC_SECONDS } from './take.ts';

type Removal = FinalPlan<BackupStatus, never>;

const JOB_SECONDS = 600;
/** A namespace that is being deleted refuses the Job, and would wait for us for ever. */
const CREATION_SECONDS = 120;

export function finalize(input: BackupInput): Removal {
  const { parent, children, related, now } = input;
  const location = locationOf(parent.status ?? {});
  if (location === undefined || parent.spec.deletionPolicy !== 'Delete') return done(input);
  const metadata = { name: jobName(parent.metadata.name, `${suffixOf(parent)}-remove`), labels: backupLabels(parent) };
  const job = children.get(jobs, metadata.name);
  if (job !== undefined) return follow(input, job, urlOf(location));

  const isWriting = related.list(pods).some((pod) => hasLabels(pod, metadata.labels) && !hasEnded(pod));
  if (isWriting || children.list(jobs).length > 0) return waiting(input, [], 'Deleting', 'Waiting for its Job to stop');
  const { removalTime = timestamp(now) } = parent.status ?? {};
  if ((secondsSince(removalTime, now) ?? 0) > CREATION_SECONDS) {
    return abandon(input, `${urlOf(location)} remains, as Job ${metadata.name} could not be made`);
  }
  const { options = {}, server } = sourceOf(parent.spec.cluster, related) ?? {};
  const wanted = removalJob({ metadata, location, options, server: server?.spec, timeoutSeconds: JOB_SECONDS });
  const removal = waiting(input, [withOverrides(wanted, options)], 'Deleting', `Removing ${urlOf(location)}`);
  return { ...removal, status: { ...removal.status, removalTime } };
}

function follow(input: BackupInput, job: Job, url: string): Removal {
  const outcome = outcomeOf(job, input.related);
  if (outcome.state === 'complete') return done(input);
  const failing = (cause: string, kept: Job[]): Removal => {
    const message = `${url} remains: ${cause}. This is retried; set spec.deletionPolicy to Retain to give up`;
    return waiting(input, kept, 'RemovalFailed', message);
  };
  if (outcome.state === 'running') {
    const { trouble } = outcome;
    return trouble ? failing(trouble.message, [hold(job)]) : waiting(input, [hold(job)], 'Deleting', `Removing ${url}`);
  }
  const { message } = outcome.cause ?? unexplained(job);
  // What made the backup fail is likely to last, and it has probably stored nothing.
  if (input.parent.status?.phase !== 'Completed')
    return abandon(input, `Part of a dump may remain in ${url}: ${message}`);
  return failing(message, (secondsSince(outcome.time, input.now) ?? Infinity) < RETRY_SECONDS ? [hold(job)] : []);
}

function waiting({ parent }: BackupInput, children: Job[], reason: string, message: string): Removal {
  const stored = parent.status ?? {};
  const failure = findCondition(stored.conditions, 'Failed');
  const conditions = [condition('Ready', false, reason, message), ...(failure ? [failure] : [])];
  const status = { ...stored, phase: stored.phase ?? 'Pending', removalTime: undefined, conditions };
  return { children, status, resyncAfter: RESYNC_SECONDS, finalized: false };
}

function done(input: BackupInput): Removal {
  return {
    ...waiting(input, [], 'Deleting', 'Nothing more is to be removed'),
    resyncAfter: undefined,
    finalized: true,
  };
}

function abandon(input: BackupInput, message: string): Removal {
  return { ...done(input), effects: [emitEvent('Warning', 'DumpsKept', message)] };
}
