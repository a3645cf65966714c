import {
  condition,
  emitEvent,
  findCondition,
  isPodReady,
  isServing,
  isStatusCurrent,
  replicasOf,
  whyNoPods,
} from '../../kit/index.ts';
import type { BookiePlan } from './bookies.ts';
import {
  ERROR,
  EVENT_REASONS,
  type Failure,
  flag,
  ROLLING_BACK,
  storedFailure,
  UPGRADING,
  withUpdateTimes,
} from './conditions.ts';
import { HALTED, POD_FAILED, ROLLING_OUT, withStuckPods, workloadCause } from './rollout/health.ts';
import type { Rollout, Situation } from './rollout/machine.ts';
import type { Placement } from './rollout/pacing.ts';
import type { Condition, Status } from './schema.ts';
import { arePodsReady, type Group, podsOfStatefulSet } from './survey.ts';

/** Stuck until someone acts. */
export const STALLED_REASONS = [
  ...Object.keys(EVENT_REASONS),
  HALTED,
  POD_FAILED,
  'PodsNotCreated',
  'VersionNotApplied',
];

/** What the bookies add to the picture. */
type Scaling = Pick<BookiePlan, 'failure' | 'note' | 'isDraining'>;

export function statusOf(
  situation: Situation,
  rollout: Rollout,
  scaling: Scaling,
  placements: readonly Placement[],
): Status {
  const { topology, groups, now } = situation;
  const { status: stored } = topology.parent;
  const { currentVersion, targetVersion, versionHistory, rollingBack } = rollout;
  const hasRolledBack = rollingBack !== undefined || findCondition(stored?.conditions, ROLLING_BACK) !== undefined;
  const conditions = [
    flag('PodsReady', arePodsReady(groups) ? {} : undefined),
    flag(UPGRADING, rollout.upgrading),
    flag(ERROR, rollout.failure ?? scaling.failure),
    ...(hasRolledBack ? [flag(ROLLING_BACK, rollingBack)] : []),
    versionChange(situation, rollout, scaling) ?? readiness(situation, rollout, scaling, placements),
  ];
  return {
    ...{ currentVersion, targetVersion, versionHistory },
    ...membership(groups),
    conditions: withUpdateTimes(conditions, stored, now),
  };
}

export function membership(groups: readonly Group[]): Status {
  const pods = groups.flatMap((group) => group.pods);
  const names = (ready: boolean): string[] =>
    pods.flatMap((pod) => (isPodReady(pod) === ready ? [pod.metadata.name] : [])).sort();
  return {
    replicas: groups.reduce((sum, { role }) => sum + role.replicas, 0),
    currentReplicas: pods.length,
    readyReplicas: names(true).length,
    members: { ready: names(true), unready: names(false) },
  };
}

function notReady(reason: string, ...sentences: (string | undefined)[]): Condition {
  return condition('Ready', false, reason, sentences.filter(Boolean).join('. '));
}

function versionChange({ groups }: Situation, rollout: Rollout, scaling: Scaling): Condition | undefined {
  const failure = rollout.failure ?? scaling.failure;
  const { targetVersion = '' } = rollout;
  if (rollout.rollingBack) return notReady('RollingBack', withStuckPods(`Returning to ${targetVersion}`, groups));
  if (failure) return notReady(failure.reason, failure.message);
  return rollout.upgrading && notReady('Upgrading', withStuckPods(`Moving to ${targetVersion}`, groups));
}

function readiness(
  { topology, groups, now }: Situation,
  { delay }: Rollout,
  scaling: Scaling,
  placements: readonly Placement[],
): Condition {
  const withStuck = (text: string): string => withStuckPods(text, groups);
  const waiting = delay && `Version ${topology.spec.version} is not applied, as ${delay}`;
  const cause = workloadCause(topology, placements, now);
  // A drain has no deadline, and a rollout waits for it.
  const isGrave = cause !== undefined && cause.reason !== ROLLING_OUT;
  if (isGrave) return notReady(cause.reason, cause.message, scaling.note, waiting);
  if (scaling.isDraining || (scaling.note && !cause)) return notReady('ScalingBookies', withStuck(scaling.note ?? ''));
  const refusal = groups.map(podRefusal).find((found) => found !== undefined);
  if (refusal) return notReady('PodsNotCreated', refusal, waiting);
  if (cause) return notReady(cause.reason, cause.message, scaling.note, waiting);
  const counts = groups.map(({ role, pods }) => `${role.component} ${pods.filter(isServing).length}/${role.replicas}`);
  const message = `Ready pods: ${counts.join(', ')}`;
  if (!arePodsReady(groups)) return notReady('PodsNotReady', withStuck(message), waiting);
  return waiting ? notReady('VersionNotApplied', message, waiting) : condition('Ready', true, 'Available', message);
}

function podRefusal(group: Group): string | undefined {
  for (const workload of group.workloads) {
    const { kind, metadata, status } = workload;
    const refused = whyNoPods(workload);
    if (refused !== undefined) return refused;
    // A StatefulSet has no such condition. It still counts a lone pod that has only just gone.
    const hasTried = kind === 'StatefulSet' && status !== undefined && !status.replicas && isStatusCurrent(workload);
    if (hasTried && replicasOf(workload) > 0 && podsOfStatefulSet(group, metadata.name).length === 0) {
      return `${kind} ${metadata.name} has created no pod; its Events say why`;
    }
  }
  return undefined;
}

export function eventsFor(stored: Status | undefined, failure: Failure | undefined): ReturnType<typeof emitEvent>[] {
  if (failure === undefined || storedFailure(stored, failure.reason) !== undefined) return [];
  return [emitEvent('Warning', EVENT_REASONS[failure.reason], failure.message)];
}

/** Time spent paused must not count against the step of an upgrade. */
export function heldStatus(stored: Status): Status {
  const isStep = ({ type, status }: Condition): boolean =>
    status === 'True' && [UPGRADING, ROLLING_BACK].includes(type);
  const conditions = stored.conditions?.map((found) =>
    isStep(found) ? { ...found, lastUpdateTime: undefined } : found,
  );
  return { ...stored, conditions };
}
