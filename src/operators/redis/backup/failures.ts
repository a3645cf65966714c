// What has become of a Job, from its conditions and what its pods' containers reported.
import {
  compareText,
  describeStuckPods,
  isOwnedBy,
  type Job,
  type ObjectSet,
  type Pod,
  pods,
  trueCondition,
  whyStuck,
} from '../../../kit/index.ts';

export interface Cause {
  readonly reason: string;
  readonly message: string;
}

/** The reasons that the scripts give. */
const MESSAGES = new Map(
  Object.entries({
    NoSource: "the Job found no single master that accepts Keelhook's user",
    DumpInterrupted: 'the server did not send a whole dump',
    ScratchFull: "the Job's volume has no room for the dump",
    OutOfMemory: 'a container ran out of memory; loading a dump takes as much as serving it',
    DumpTooNew: "the cluster's image cannot read the dump's format; use the server that wrote it, or a later one",
    DumpDamaged: 'the dump is truncated or damaged',
    DumpMissing: 'there is no such dump',
    ModuleMissing: "the dump has data of a module that the cluster's image does not load",
    TooFewDatabases: 'the dump has more databases than the directive databases allows',
    ShardsDiffer: 'the backup has another number of shards than the cluster',
    ServerFailed: 'the server that was to load the dump stopped',
    AccessDenied: 'the storage refuses the credentials, or they do not allow this',
    StorageFull: 'the storage that was written to is full',
    BucketMissing: 'there is no such bucket',
    CertificateRefused: "the endpoint's certificate is not trusted; see s3.caSecret",
    StorageUnreachable: 'the endpoint cannot be reached',
    ToolMissing: 'rclone does not start in the image that the spec names',
    TransferFailed: 'rclone failed',
    StoredCopyDiffers: 'the dump that was read back differs from the one that was written',
    VolumeInUse: "the PVC already holds a server's data; delete the PVC, or remove spec.restore to use that data",
    VolumeNotWritable: 'the PVC cannot be written',
  }),
);

export const JOB_FAILURES = [...MESSAGES.keys(), 'PodFailed', 'JobFailed'];

/** How long a failed Job stays, before it is made again. */
export const RETRY_SECONDS = 300;

export type Report = ReadonlyMap<string, string>;

export type JobOutcome =
  /** `trouble` is why a pod cannot start, or why the last one failed. */
  | { readonly state: 'running'; readonly trouble?: Cause }
  /** `report` is missing if the pod has been deleted, or is not yet seen to have ended. */
  | { readonly state: 'complete'; readonly time?: string; readonly report?: Report }
  /** `cause` is missing if no pod is left to tell it. */
  | { readonly state: 'failed'; readonly time?: string; readonly isTimedOut: boolean; readonly cause?: Cause };

export function outcomeOf(job: Job | undefined, related: ObjectSet): JobOutcome {
  if (job === undefined) return { state: 'running' };
  const newestFirst = related
    .list(pods)
    .filter((pod) => isOwnedBy(pod, job))
    .sort((a, b) => compareText(b.metadata.creationTimestamp ?? '', a.metadata.creationTimestamp ?? ''));
  const complete = trueCondition(job.status, 'Complete');
  if (complete !== undefined) {
    const reports = newestFirst.filter(({ status }) => status?.phase === 'Succeeded').flatMap(exitsOf);
    const report = reports.findLast((exit) => exit.report.size > 0)?.report;
    return { state: 'complete', time: complete.lastTransitionTime, report };
  }
  const [cause] = newestFirst.flatMap((pod) => causeIn(pod) ?? []);
  const failed = trueCondition(job.status, 'Failed');
  if (failed === undefined) return { state: 'running', trouble: cause };
  return { state: 'failed', time: failed.lastTransitionTime, isTimedOut: failed.reason === 'DeadlineExceeded', cause };
}

interface Exit {
  readonly container: string;
  readonly code: number;
  readonly isOutOfMemory: boolean;
  readonly report: Report;
}

function exitsOf({ status }: Pod): Exit[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].flatMap(({ name, state }) => {
    if (state?.terminated === undefined) return [];
    const { exitCode: code, reason, message = '' } = state.terminated;
    // It goes into a status, so only short and plain values count.
    const lines = [...message.matchAll(/^(\w+)=([-\w .:/]{1,100})$/gm)];
    const report = new Map(lines.map(([, key = '', value = '']) => [key, value]));
    return [{ container: name, code, isOutOfMemory: reason === 'OOMKilled', report }];
  });
}

function causeIn(pod: Pod): Cause | undefined {
  const exit = exitsOf(pod).find(({ code }) => code !== 0);
  // An eviction ends the containers too, and says more than they do.
  if (exit !== undefined && pod.status?.reason === undefined) return causeOfExit(pod, exit);
  const { reason, hasFailed } = whyStuck(pod);
  if (reason === undefined) return undefined;
  return { reason: hasFailed === true ? 'PodFailed' : 'PodPending', message: describeStuckPods([pod]) };
}

function causeOfExit({ metadata: { name, deletionTimestamp } }: Pod, exit: Exit): Cause | undefined {
  const reason = exit.isOutOfMemory ? 'OutOfMemory' : (exit.report.get('reason') ?? '');
  const [text, detail] = [MESSAGES.get(reason), exit.report.get('detail')];
  const log = `kubectl logs ${name} -c ${exit.container}`;
  if (text !== undefined)
    return { reason, message: `${text}${detail === undefined ? '' : ` (${detail})`}; see ${log}` };
  if (deletionTimestamp !== undefined) return undefined;
  return { reason: 'PodFailed', message: `a container ended with the exit code ${exit.code}; see ${log}` };
}

export function unexplained({ metadata }: Job): Cause {
  return { reason: 'JobFailed', message: `Job ${metadata.name} failed, and no pod of it says why` };
}

/** Leaves alone a message that starts with a name. */
export function asSentence(message: string): string {
  return message.replace(/^(?:the|there|a) /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}
