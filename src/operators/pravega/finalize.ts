// Deletion: the pods go, then the znodes, and only then the finalizer.
import {
  condition,
  configMaps,
  emitEvent,
  type FinalPlan,
  hold,
  isOwnedBy,
  isTerminating,
  type Job,
  jobs,
  type KubeObject,
  type LiveAccess,
  type ObjectSet,
  type PlanInput,
  type ResourceType,
  secondsSince,
  services,
  type SyncInput,
  timestamp,
  trueCondition,
  withDeadline,
  type Workload,
} from '../../kit/index.ts';
import { CLEANUP, cleanupJob } from './children/jobs.ts';
import { ERROR, type Failure, flag, storedFailure, withUpdateTimes } from './conditions.ts';
import { CLEANUP_FAILURES } from './config/scripts.ts';
import type { Spec } from './defaults.ts';
import { znodeOf } from './names.ts';
import type { Settings, Status } from './schema.ts';
import { eventsFor, membership } from './status.ts';
import { type Group, podsOf, survey, workloadType } from './survey.ts';
import { type Topology, topologyOf, workloadNames } from './topology.ts';

const SKIP_ANNOTATION = 'keelhook/skip-zookeeper-cleanup';
const RETRY_SECONDS = 15;
const RESYNC_SECONDS = 5;
const JOB_TIMEOUT_SECONDS = 600;
/** Shorter than the kit's own deadline, after which a failure would look like a preview. */
const READ_DEADLINE_MS = 3000;

/** The workloads as the API server has them now. */
export type LiveWorkloads = readonly Workload[] | 'unreadable';

type Input = PlanInput<Spec, Status, LiveWorkloads, Settings>;

interface DeletionStep {
  readonly message: string;
  readonly children: readonly KubeObject[];
  readonly failure?: Failure;
  readonly cleanupRequestTime?: string;
  readonly finalized?: boolean;
  readonly isAbandoned?: boolean;
}

/** After `--cascade=orphan`, a cache can still show as ours the workloads that the user has just kept. */
export async function readWorkloads({ parent }: SyncInput<Spec, Status>, live: LiveAccess): Promise<LiveWorkloads> {
  if (!isTerminating(parent)) return [];
  const reads = Promise.all(workloadRefs(topologyOf(parent)).map(({ type, name }) => live.get(type, name)));
  return withDeadline(READ_DEADLINE_MS, () => reads).then(
    (found) => found.filter((workload) => workload !== undefined),
    () => 'unreadable',
  );
}

export function finalize(input: Input): FinalPlan<Status, never> {
  const { parent, children, related, now } = input;
  const { status: stored = {} } = parent;
  const topology = topologyOf(parent);
  const groups = survey(topology, children, related);
  const step = nextStep(topology, groups, input);
  const { message, cleanupRequestTime, finalized = false } = step;
  const failure = finalized ? undefined : (step.failure ?? storedFailure(stored, 'ZookeeperCleanupFailed'));
  const changed = [flag('PodsReady', undefined), flag(ERROR, failure), condition('Ready', false, 'Deleting', message)];
  const others = (stored.conditions ?? []).filter(({ type }) => changed.every((ours) => ours.type !== type));
  const conditions = [...others, ...withUpdateTimes(changed, stored, now)];
  return {
    children: step.children,
    status: { ...stored, ...membership(groups), cleanupRequestTime, conditions },
    effects: step.isAbandoned ? [emitEvent('Warning', 'ZKMETA_CLEANUP_ERROR', message)] : eventsFor(stored, failure),
    resyncAfter: finalized ? undefined : RESYNC_SECONDS,
    finalized,
  };
}

function nextStep(topology: Topology, groups: readonly Group[], input: Input): DeletionStep {
  const { parent, children, observed, settings } = input;
  const { annotations = {}, finalizers = [] } = parent.metadata;
  const everything = children.all().map(hold);
  const keptBecause = (cause: string): DeletionStep => ({
    message: `The znodes under ${znodeOf(topology.name)} are kept: ${cause}`,
    children: everything,
    finalized: true,
  });
  if (!settings.zookeeperCleanup || annotations[SKIP_ANNOTATION] === 'true') return keptBecause('clean-up is off');
  if (finalizers.includes('orphan') || hasOrphans(topology, input)) return keptBecause('the workloads are kept');
  if (observed === 'unreadable') return { message: 'The workloads could not be read', children: everything };

  // Pods that are shutting down still use their Services.
  const supporting = [...children.list(services), ...children.list(configMaps)].map(hold);
  const isRunning =
    groups.some(({ workloads, pods }) => workloads.length + pods.length > 0) || Boolean(observed?.length);
  // Metacontroller creates no Job until a foreground deletion has ended.
  if (isRunning || finalizers.includes('foregroundDeletion')) {
    return { message: 'Waiting for the pods to go', children: supporting };
  }
  return cleanUp(topology, input);
}

function workloadRefs(topology: Topology): { type: ResourceType<Workload>; name: string }[] {
  return topology.roles.flatMap(({ component }) =>
    workloadNames(topology, component).map((name) => ({ type: workloadType(component), name })),
  );
}

function hasOrphans(topology: Topology, { parent, related, observed = [] }: Input): boolean {
  const cached = workloadRefs(topology).flatMap(({ type, name }) => related.get(type, name) ?? []);
  return [...cached, ...(observed === 'unreadable' ? [] : observed)].some(
    (workload) => !isOwnedBy(workload, parent) && !isTerminating(workload),
  );
}

function cleanUp(topology: Topology, { parent, children, related, settings, now }: Input): DeletionStep {
  const znode = znodeOf(topology.name);
  const desired = cleanupJob(topology, settings.zookeeperImage);
  const job = children.get(jobs, desired.metadata.name);
  const message = `Job ${desired.metadata.name} is removing the znodes under ${znode}`;
  if (job === undefined) {
    const { cleanupRequestTime = timestamp(now) } = parent.status ?? {};
    const isOverdue = (secondsSince(cleanupRequestTime, now) ?? 0) >= JOB_TIMEOUT_SECONDS;
    if (!isOverdue) return { message, children: [desired], cleanupRequestTime };
    // A namespace that is being deleted refuses the Job, and would wait for us for ever.
    const regret = `Job ${desired.metadata.name} could not be created. Remove the znodes under ${znode} yourself`;
    return { message: regret, children: [], cleanupRequestTime, finalized: true, isAbandoned: true };
  }
  if (trueCondition(job.status, 'Complete'))
    return { message: 'The znodes are removed', children: [hold(job)], finalized: true };
  const failed = trueCondition(job.status, 'Failed');
  if (failed === undefined) return { message, children: [hold(job)] };
  const cause =
    exitCause(topology, job, related) ?? `Job ${job.metadata.name} failed (${failed.reason ?? 'no reason'})`;
  const advice = `This is retried; the annotation ${SKIP_ANNOTATION}: "true" skips it`;
  return {
    message,
    // Left out, the Job is deleted, and a later sync asks for it anew.
    children: (secondsSince(failed.lastTransitionTime, now) ?? Infinity) < RETRY_SECONDS ? [hold(job)] : [],
    failure: { reason: 'ZookeeperCleanupFailed', message: `The znodes under ${znode} remain: ${cause}. ${advice}` },
  };
}

function exitCause(topology: Topology, job: Job, related: ObjectSet): string | undefined {
  return podsOf(topology, CLEANUP, related)
    .filter((pod) => isOwnedBy(pod, job))
    .map(({ status }) => CLEANUP_FAILURES[status?.containerStatuses?.[0]?.state?.terminated?.exitCode ?? 0])
    .find((cause) => cause !== undefined);
}
