import {
  condition,
  describeFailedPods,
  describeStuckPods,
  type Hold,
  isPodReady,
  isSpecPending,
  isTerminating,
  isServing,
  type KubeObject,
  listBriefly,
  type Pacing,
  type Pod,
  selectorText,
  type StatefulSet,
  statefulSets,
  whyStuck,
} from '../../../kit/index.ts';
import { labelsOf, MEMBER_CONTAINER, POD_ANNOTATIONS } from '../names.ts';
import { spreadCondition } from './availability.ts';
import { type Input, memberPods } from './input.ts';
import { hasStoodStill, overduePods, PROGRESS_DEADLINE_MINUTES, remainingPods, type Rollout } from './rollout.ts';
import { isSplit } from './safety.ts';
import type { MemberStatus, Status } from './schema.ts';
import { externalStatus } from './services.ts';

/** Why a cluster is not running. */
export interface NotRunning {
  readonly phase: 'Pending' | 'Failed' | 'Terminating';
  readonly reason: string;
  readonly message: string;
}

export function statusOf(input: Input, cause: NotRunning | undefined): Status {
  const { parent, children } = input;
  const { name } = parent.metadata;
  const members = membersOf(input);
  const readyMembers = `${members.filter(({ connected }) => connected).length}/${parent.spec.clusterSize}`;
  const { reason, message } = cause ?? { reason: 'Running', message: `${readyMembers} members form one cluster` };
  const external = externalStatus(input);
  const spread = spreadCondition(parent.spec, memberPods(input).filter(isServing));
  return {
    phase: cause?.phase ?? 'Running',
    message: cause?.message,
    members: members.length > 0 ? members : undefined,
    externalAddresses: external.addresses,
    hazelcastClusterStatus: { readyMembers },
    clusterSize: children.get(statefulSets, name)?.status?.replicas ?? 0,
    selector: selectorText(labelsOf(name)),
    conditions: [condition('Ready', cause === undefined, reason, message), external.condition, spread].filter(
      (found) => found !== undefined,
    ),
  };
}

export function heldStatus(stored: Status, { reason, message }: Hold): Status {
  return { ...stored, phase: reason === 'Paused' ? stored.phase : 'Failed', message };
}

function membersOf(input: Input): MemberStatus[] {
  const visits = new Map(input.observed?.visits.map((visit) => [visit.pod, visit]));
  return memberPods(input).map((pod) => {
    const { member, failure } = visits.get(pod.metadata.name) ?? {};
    const { reason, message } = whyStuck(pod);
    return {
      podName: pod.metadata.name,
      ip: pod.status?.podIP,
      externalAddress: pod.metadata.annotations?.[POD_ANNOTATIONS.address],
      connected: member !== undefined,
      uid: member?.uuid,
      version: member?.version,
      restartCount: pod.status?.containerStatuses?.find(({ name }) => name === MEMBER_CONTAINER)?.restartCount ?? 0,
      reason,
      message: member === undefined ? (failure ?? message ?? whyUnvisited(pod)) : undefined,
    };
  });
}

function whyUnvisited(pod: Pod): string {
  if (isTerminating(pod)) return 'the pod is stopping';
  return isPodReady(pod) ? 'the member was not asked' : 'the pod is not ready';
}

/** `planned` are the children that the members need, and `waits` what their pods still lack. */
export function whyNotRunning(
  input: Input,
  planned: readonly KubeObject[],
  pacing: Rollout,
  waits: readonly string[],
): NotRunning | undefined {
  const { name } = input.parent.metadata;
  const observed = input.children.get(statefulSets, name);
  const unseen = planned
    .filter((child) => input.children.find(child) === undefined)
    .map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  // Metacontroller says nothing when the name is taken.
  if (observed === undefined || unseen.length > 0) {
    const message = `Waiting to see ${unseen.join(', ')}; if this lasts, another object has that name`;
    return pending('Creating', message);
  }
  // Until then the pods tell of the spec before, which this one may have corrected.
  if (isSpecPending(pacing.statefulSet, observed)) {
    return pending(
      'RollingOut',
      `Waiting for StatefulSet ${name} to observe the new spec; its events show any refusal`,
    );
  }
  return (
    brokenPods(input, pacing, observed) ??
    missingPods(input, observed) ??
    (waits.length > 0 ? pending('WaitingForAddress', `Pods cannot start yet: ${listBriefly(waits)}`) : undefined) ??
    removals(input, pacing) ??
    restarts(input, pacing) ??
    membership(input, observed)
  );
}

function pending(reason: string, message: string): NotRunning {
  return { phase: 'Pending', reason, message };
}

function halted(cause: string): NotRunning {
  const message = `No progress for ${PROGRESS_DEADLINE_MINUTES} minutes: ${cause}`;
  return { phase: 'Failed', reason: 'ProgressDeadlineExceeded', message };
}

function brokenPods(input: Input, pacing: Pacing, observed: StatefulSet): NotRunning | undefined {
  const message = describeFailedPods(remainingPods(input, pacing));
  if (message !== undefined) return { phase: 'Failed', reason: 'PodFailed', message };
  const overdue = overduePods(input, pacing, observed);
  if (overdue.length === 0) return undefined;
  return halted(
    describeStuckPods(overdue) || listBriefly(overdue.map(({ metadata }) => `${metadata.name} is not ready`)),
  );
}

function missingPods(input: Input, { metadata, status }: StatefulSet): NotRunning | undefined {
  const [replicas, wanted] = [status?.replicas ?? 0, input.parent.spec.clusterSize];
  if (replicas >= wanted) return undefined;
  const message = `StatefulSet ${metadata.name} has ${replicas} of ${wanted} pods; its events show any refusal`;
  // With no status, its controller has not yet tried.
  return status !== undefined && hasStoodStill(input) ? halted(message) : pending('PodsNotCreated', message);
}

function removals({ parent }: Input, { sizing: { replicas, obstacle } }: Rollout): NotRunning | undefined {
  if (obstacle === undefined) return undefined;
  return pending('ScalingDown', `Going from ${replicas} members to ${parent.spec.clusterSize} waits: ${obstacle}`);
}

function restarts(input: Input, { outdated, waitingFor, obstacle }: Rollout): NotRunning | undefined {
  if (outdated === 0) return undefined;
  const left = `${outdated} ${outdated === 1 ? 'member has' : 'members have'} yet to restart`;
  if (isSplit(input)) return pending('Split', `${left}; waiting for the members to form one cluster`);
  if (obstacle !== undefined) return pending('NotSafe', `${left}; none may stop yet: ${obstacle}`);
  return pending('RollingOut', waitingFor.length > 0 ? `${left}; waiting for ${listBriefly(waitingFor)}` : left);
}

function membership(input: Input, { metadata, status }: StatefulSet): NotRunning | undefined {
  const members = membersOf(input);
  const absent = members.filter(({ connected }) => !connected);
  if (absent.length > 0) {
    const causes = absent.map(({ podName = '', message = '' }) => `${podName}: ${message}`);
    return pending('MembersUnavailable', `Not every member is connected: ${listBriefly(causes)}`);
  }
  const counts = [members.length, status?.updatedReplicas ?? 0, status?.readyReplicas ?? 0];
  if (counts.some((count) => count !== input.parent.spec.clusterSize)) {
    return pending('RollingOut', `Updating StatefulSet ${metadata.name}`);
  }
  const clusters = new Set(input.observed?.visits.map(({ member }) => member?.clusterUuid));
  return clusters.size > 1 ? pending('Split', `The members form ${clusters.size} separate clusters`) : undefined;
}
