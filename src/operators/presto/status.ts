import {
  condition,
  type Condition,
  type Deployment,
  describeFailedPods,
  describeReference,
  describeStuckPods,
  emitEvent,
  findCondition,
  isSpecPending,
  type Pod,
  type Reference,
  selectorText,
  whyNoPods,
} from '../../kit/index.ts';
import { urlOf } from './config/listener.ts';
import type { PrestoCluster } from './defaults.ts';
import { labelsOf } from './names.ts';
import type { Status } from './schema.ts';
import type { Topology } from './topology.ts';

/** A Deployment as this sync returns it, and as the request shows it. */
export interface Rollout {
  readonly desired: Deployment;
  readonly observed: Deployment | undefined;
  readonly pods: readonly Pod[];
}

export function statusOf(
  topology: Topology,
  coordinator: Rollout,
  workers: Rollout,
  missing: readonly Reference[],
): Status {
  const { name, namespace } = topology.parent.metadata;
  return {
    availableWorkers: available(workers),
    workers: workers.observed?.status?.replicas ?? 0,
    selector: selectorText(labelsOf(name, 'worker')),
    endpoint: urlOf(topology.coordinator.listener, `${name}.${namespace}.svc`),
    conditions: [
      referencesMissing(missing) ?? readiness(coordinator, workers, topology.spec.workers),
      progress([coordinator, workers]),
    ],
  };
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

function readiness(coordinator: Rollout, workers: Rollout, wanted: number): Condition {
  const count = `${available(workers)} of ${wanted} workers are available`;
  if (available(coordinator) > 0 && available(workers) >= wanted) {
    return condition('Ready', true, 'Available', `The coordinator and ${count}`);
  }
  const refusal = [coordinator, workers].map(({ observed }) => observed && whyNoPods(observed)).find(Boolean);
  if (refusal !== undefined) return condition('Ready', false, 'PodsNotCreated', refusal);
  const pods = [...coordinator.pods, ...workers.pods];
  const failure = describeFailedPods(pods);
  if (failure !== undefined) return condition('Ready', false, 'PodFailed', failure);
  const state = withCauses(count, pods);
  if (available(coordinator) > 0) return condition('Ready', false, 'WorkersUnavailable', state);
  return condition('Ready', false, 'CoordinatorUnavailable', `The coordinator is not available; ${state}`);
}

function withCauses(message: string, pods: readonly Pod[]): string {
  return [message, describeStuckPods(pods)].filter(Boolean).join('; ');
}

function progress(workloads: readonly Rollout[]): Condition {
  const names = (some: readonly Rollout[]): string => some.map(({ desired }) => desired.metadata.name).join(' and ');
  const absent = workloads.filter(({ observed }) => observed === undefined);
  if (absent.length > 0)
    return condition('Progressing', true, 'Creating', `Waiting to see Deployment ${names(absent)}`);
  const halt = workloads.map(whyHalted).find(Boolean);
  if (halt !== undefined) return halt;
  const rolling = workloads.filter(isRollingOut);
  if (rolling.length > 0) return condition('Progressing', true, 'RollingOut', `Updating Deployment ${names(rolling)}`);
  return condition('Progressing', false, 'UpToDate', 'No old pods remain');
}

/** What the pods and the Deployment say is about the spec before, until it has observed the new one. */
function whyHalted({ desired, observed, pods }: Rollout): Condition | undefined {
  if (observed === undefined || isSpecPending(desired, observed)) return undefined;
  const halted = (reason: string, message: string): Condition => condition('Progressing', false, reason, message);
  const refusal = whyNoPods(observed);
  if (refusal !== undefined) return halted('PodsNotCreated', refusal);
  const failure = describeFailedPods(pods);
  if (failure !== undefined) return halted('PodFailed', failure);
  const { status, reason } = findCondition(observed.status?.conditions, 'Progressing') ?? {};
  if (status !== 'False' || reason !== 'ProgressDeadlineExceeded') return undefined;
  return halted(reason, withCauses(`The rollout of Deployment ${observed.metadata.name} has stopped`, pods));
}

function isRollingOut({ desired, observed }: Rollout): boolean {
  if (observed === undefined || isSpecPending(desired, observed)) return true;
  const { replicas = 0, updatedReplicas = 0 } = observed.status ?? {};
  return updatedReplicas < replicas;
}
