// How far one component has come towards a version.
import {
  type Deployment,
  describeStuckPods,
  findCondition,
  isRolledOut,
  isStatusCurrent,
  replicasOf,
  secondsSince,
} from '../../../kit/index.ts';
import { type Cause, type Failure, isSameCause } from '../conditions.ts';
import { BOOKIE, type Component, CONTROLLER, SEGMENT_STORE } from '../names.ts';
import type { Condition } from '../schema.ts';
import { type Group, podVersion, templateVersion } from '../survey.ts';
import type { Topology } from '../topology.ts';
import { progressMinutes, withStuckPods } from './health.ts';

export const STEP_REASONS: Readonly<Record<Component, string>> = {
  [BOOKIE]: 'Updating Bookkeeper',
  [SEGMENT_STORE]: 'Updating Segmentstore',
  [CONTROLLER]: 'Updating Controller',
};

const FATAL_WAITS = ['ImagePullBackOff', 'CrashLoopBackOff'];

/** An upgrade or a rollback under way. */
export interface Upgrade {
  readonly target: string;
  readonly isRollback: boolean;
  /** Its stored condition, which names the last step seen. */
  readonly condition: Condition;
  /** What a rollback follows. */
  readonly failure?: Failure;
}

export function hasStarted({ workloads }: Group, version: string): boolean {
  return workloads.some((workload) => templateVersion(workload) === version);
}

/** Whether nothing of another version is left, ready or not. */
export function isOnlyAt({ workloads, pods }: Group, version: string): boolean {
  return [...workloads.map(templateVersion), ...pods.map(podVersion)].every((found) => found === version);
}

export function isDone(group: Group, version: string): boolean {
  const { role, workloads, pods } = group;
  const [workload, second] = workloads;
  if (workload === undefined || second !== undefined || !isOnlyAt(group, version)) return false;
  // Surplus bookies stay until the versions are settled.
  const surplus = replicasOf(workload) - role.replicas;
  return (role.component === BOOKIE ? surplus >= 0 : surplus === 0) && isRolledOut(workload, pods);
}

export function progressOf({ role, pods }: Group, version: string): Cause {
  const updated = pods.filter((pod) => podVersion(pod) === version);
  return { reason: STEP_REASONS[role.component], message: String(updated.length) };
}

/** Why the component will not reach the target, or `undefined` while it still may. */
export function whyFailed(topology: Topology, group: Group, upgrade: Upgrade, now: Date): string | undefined {
  const { target, condition } = upgrade;
  const minutes = progressMinutes(topology);
  const isStalled =
    isSameCause(condition, progressOf(group, target)) &&
    (secondsSince(condition.lastUpdateTime, now) ?? 0) >= minutes * 60;
  const broken = hasStarted(group, target) ? brokenPod(group, target) : undefined;
  if (broken !== undefined) return broken;
  const withStuck = (cause: string): string => withStuckPods(cause, [group]);
  if (group.role.component !== CONTROLLER)
    return isStalled ? withStuck(`no progress for ${minutes} minutes`) : undefined;
  const deployment = group.workloads.find((workload) => templateVersion(workload) === target);
  const exceeded = deployment && deadlineExceeded(deployment);
  if (exceeded === undefined) return undefined;
  // A reverted Deployment still shows the upgrade's verdict, until a pod of it changes.
  const isLeftOver = upgrade.isRollback && Date.parse(exceeded.time) <= Date.parse(condition.lastTransitionTime ?? '');
  return isLeftOver && !isStalled ? undefined : withStuck('its Deployment reports ProgressDeadlineExceeded');
}

function brokenPod({ role, pods }: Group, version: string): string | undefined {
  for (const pod of pods.filter((candidate) => podVersion(candidate) === version)) {
    const main = pod.status?.containerStatuses?.find(({ name }) => name === role.component);
    const reason = main?.state?.waiting?.reason ?? '';
    if (FATAL_WAITS.includes(reason)) return describeStuckPods([pod]);
  }
  return undefined;
}

function deadlineExceeded(deployment: Deployment): { time: string } | undefined {
  const { status, reason, lastUpdateTime = '' } = findCondition(deployment.status?.conditions, 'Progressing') ?? {};
  const isExceeded = isStatusCurrent(deployment) && status === 'False' && reason === 'ProgressDeadlineExceeded';
  return isExceeded ? { time: lastUpdateTime } : undefined;
}
