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
import type { Rollout, Situation } from './rollout/machine.ts';
import type { Condition, Status } from './schema.ts';
import { arePodsReady, type Group, podsOfStatefulSet } from './survey.ts';

/** What the bookies add to the picture. */
type Scaling = Pick<BookiePlan, 'failure' | 'note'>;

export function statusOf(situation: Situation, rollout: Rollout, scaling: Scaling): Status {
  const { topology, groups, now } = situation;
  const { status: stored } = topology.parent;
  const { currentVersion, targetVersion, versionHistory, rollingBack } = rollout;
  const hasRolledBack = rollingBack !== undefined || findCondition(stored?.conditions, ROLLING_BACK) !== undefined;
  const conditions = [
    flag('PodsReady', arePodsReady(groups) ? {} : undefined),
    flag(UPGRADING, rollout.upgrading),
    flag(ERROR, rollout.failure ?? scaling.failure),
    ...(hasRolledBack ? [flag(ROLLING_BACK, rollingBack)] : []),
    readiness(situation, rollout, scaling),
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

function readiness({ topology, groups }: Situation, rollout: Rollout, scaling: Scaling): Condition {
  const notReady = (reason: string, message: string): Condition => condition('Ready', false, reason, message);
  const failure = rollout.failure ?? scaling.failure;
  const { targetVersion = '', delay } = rollout;
  if (rollout.rollingBack) return notReady('RollingBack', `Returning to ${targetVersion}`);
  if (failure) return notReady(failure.reason, failure.message);
  if (rollout.upgrading) return notReady('Upgrading', `Moving to ${targetVersion}`);
  if (scaling.note) return notReady('ScalingBookies', scaling.note);
  const waiting = delay ? `. Version ${topology.spec.version} is not applied, as ${delay}` : '';
  const refusal = groups.map(podRefusal).find((found) => found !== undefined);
  if (refusal) return notReady('PodsNotCreated', refusal + waiting);
  const counts = groups.map(({ role, pods }) => `${role.component} ${pods.filter(isServing).length}/${role.replicas}`);
  const message = `Ready pods: ${counts.join(', ')}${waiting}`;
  if (!arePodsReady(groups)) return notReady('PodsNotReady', message);
  return delay ? notReady('VersionNotApplied', message) : condition('Ready', true, 'Available', message);
}

function podRefusal(group: Group): string | undefined {
  for (const workload of group.workloads) {
    const { kind, metadata, status } = workload;
    const refused = whyNoPods(workload);
    if (refused !== undefined) return refused;
    // A StatefulSet has no such condition.
    const hasTried = kind === 'StatefulSet' && status !== undefined && isStatusCurrent(workload);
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
