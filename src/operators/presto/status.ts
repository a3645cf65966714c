import {
  condition,
  type Condition,
  type Deployment,
  describeFailedPods,
  describeReference,
  describeStuckPods,
  emitEvent,
  findCondition,
  type Pod,
  type Reference,
  selectorText,
  whyNoPods,
} from '../../kit/index.ts';
import { urlOf } from './config/listener.ts';
import type { PrestoCluster } from './defaults.ts';
import type { Observed } from './live/observe.ts';
import { labelsOf, nodeSecretName } from './names.ts';
import type { Status } from './schema.ts';
import type { Topology } from './topology.ts';

/** A Deployment as this sync returns it, and as the request shows it. */
export interface Rollout {
  readonly desired: Deployment;
  readonly observed: Deployment | undefined;
  /** Whether the Deployment is missing, or has yet to observe `desired`. */
  readonly isPending: boolean;
  readonly pods: readonly Pod[];
}

interface Cause {
  readonly reason: string;
  readonly message: string;
}

/** What one sync knows of the cluster. */
export interface Seen {
  readonly coordinator: Rollout;
  readonly workers: Rollout;
  readonly missing: readonly Reference[];
  readonly lacksSecrets: boolean;
  readonly answer: Observed | undefined;
}

export function statusOf(topology: Topology, seen: Seen): Status {
  const { coordinator, workers, answer } = seen;
  const { name, namespace } = topology.parent.metadata;
  const held = seen.missing.length > 0 ? topology.parent.status?.endpoint : undefined;
  return {
    availableWorkers: available(workers),
    ...(answer && 'activeWorkers' in answer && answer),
    workers: workers.observed?.status?.replicas ?? 0,
    selector: selectorText(labelsOf(name, 'worker')),
    // The Service keeps its port while the pods are held.
    endpoint: held ?? urlOf(topology.clientListener, `${name}.${namespace}.svc`),
    conditions: [referencesMissing(seen.missing) ?? readiness(topology, seen), progress([coordinator, workers])],
  };
}

const POLL_SECONDS = { waiting: 5, settled: 30 };

/** No object changes when a worker joins the coordinator, or drops out. */
export function resyncSeconds(topology: Topology, coordinator: Rollout, status: Status): number | undefined {
  if (!asksCoordinator(topology) || available(coordinator) === 0) return undefined;
  return status.activeWorkers === status.availableWorkers ? POLL_SECONDS.settled : POLL_SECONDS.waiting;
}

function asksCoordinator({ distribution: { server } }: Topology): boolean {
  return server !== undefined && server.guardsNodes && server.servesMetrics;
}

/** The original operator's only field is always there. */
export function heldStatus(stored: Partial<Status>): Partial<Status> {
  return { availableWorkers: 0, ...stored };
}

export function eventsFor({ status: before }: PrestoCluster, after: Status): ReturnType<typeof emitEvent>[] {
  const [from, to] = [before?.availableWorkers ?? 0, after.availableWorkers];
  return from === to ? [] : [emitEvent('Normal', 'WorkersChanged', `Available workers changed from ${from} to ${to}`)];
}

function available({ observed }: Rollout): number {
  return observed?.status?.availableReplicas ?? 0;
}

function referencesMissing(missing: readonly Reference[]): Condition | undefined {
  if (missing.length === 0) return undefined;
  const reason = missing.some(({ kind }) => kind === 'Secret') ? 'SecretMissing' : 'ConfigMapMissing';
  const names = [...new Set(missing.map(describeReference))].join(', ');
  return condition('Ready', false, reason, `Not found: ${names}. Running pods are left as they are`);
}

function readiness(topology: Topology, { coordinator, workers, lacksSecrets, answer }: Seen): Condition {
  if (lacksSecrets) {
    const message = `Waiting for Secret ${nodeSecretName(topology.name)}; if this lasts, another Secret has that name, or Keelhook has no access to the API server`;
    return condition('Ready', false, 'SharedSecretPending', message);
  }
  const wanted = topology.spec.workers;
  const count = `${available(workers)} of ${wanted} workers are available`;
  if (available(coordinator) > 0 && available(workers) >= wanted) {
    if (asksCoordinator(topology)) return activity(answer, wanted);
    return condition('Ready', true, 'Available', `The coordinator and ${count}`);
  }
  const failure = failureOf(coordinator) ?? failureOf(workers);
  if (failure !== undefined) return condition('Ready', false, failure.reason, failure.message);
  const state = withCauses(count, [...coordinator.pods, ...workers.pods]);
  if (available(coordinator) > 0) return condition('Ready', false, 'WorkersUnavailable', state);
  return condition('Ready', false, 'CoordinatorUnavailable', `The coordinator is not available; ${state}`);
}

function activity(answer: Observed | undefined, wanted: number): Condition {
  if (answer === undefined || 'failure' in answer) {
    const message = `The pods are available, but the coordinator did not say how many workers are active: ${answer?.failure ?? 'it was not asked'}`;
    return { type: 'Ready', status: 'Unknown', reason: 'CoordinatorNotAnswering', message };
  }
  const count = `The coordinator sees ${answer.activeWorkers} of ${wanted} workers as active`;
  return answer.activeWorkers >= wanted
    ? condition('Ready', true, 'Available', count)
    : condition('Ready', false, 'WorkersInactive', `${count}, though their pods are available`);
}

function withCauses(message: string, pods: readonly Pod[]): string {
  return [message, describeStuckPods(pods)].filter(Boolean).join('; ');
}

function progress(workloads: readonly Rollout[]): Condition {
  const names = (some: readonly Rollout[]): string => some.map(({ desired }) => desired.metadata.name).join(' and ');
  const absent = workloads.filter(({ observed }) => observed === undefined);
  if (absent.length > 0)
    return condition('Progressing', true, 'Creating', `Waiting to see Deployment ${names(absent)}`);
  const halt = workloads.map((rollout) => failureOf(rollout) ?? missedDeadline(rollout)).find(Boolean);
  if (halt !== undefined) return condition('Progressing', false, halt.reason, halt.message);
  const rolling = workloads.filter(isRollingOut);
  if (rolling.length > 0) return condition('Progressing', true, 'RollingOut', `Updating Deployment ${names(rolling)}`);
  return condition('Progressing', false, 'UpToDate', 'No old pods remain');
}

/** What the pods and the Deployment say is about the spec before, until it has observed the new one. */
function current({ observed, isPending }: Rollout): Deployment | undefined {
  return isPending ? undefined : observed;
}

function failureOf(rollout: Rollout): Cause | undefined {
  const observed = current(rollout);
  if (observed === undefined) return undefined;
  const refusal = whyNoPods(observed);
  if (refusal !== undefined) return { reason: 'PodsNotCreated', message: refusal };
  const message = describeFailedPods(rollout.pods);
  return message === undefined ? undefined : { reason: 'PodFailed', message };
}

function missedDeadline(rollout: Rollout): Cause | undefined {
  const { status, reason } = findCondition(current(rollout)?.status?.conditions, 'Progressing') ?? {};
  if (status !== 'False' || reason !== 'ProgressDeadlineExceeded') return undefined;
  const message = `The rollout of Deployment ${rollout.desired.metadata.name} has stopped`;
  return { reason, message: withCauses(message, rollout.pods) };
}

function isRollingOut({ observed, isPending }: Rollout): boolean {
  const { replicas = 0, updatedReplicas = 0 } = observed?.status ?? {};
  return isPending || updatedReplicas < replicas;
}
