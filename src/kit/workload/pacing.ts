// Rolls out a StatefulSet one pod at a time. Its own rolling update does not do for `Parallel`: that looks at no lower
// ordinal and no budget, and with the gate MaxUnavailableStatefulSet it never replaces a broken pod. Nor does a
// partition alone, which cannot reach a broken pod without releasing the healthy ones above it.
import { findCondition, secondsSince } from '../contract/conditions.ts';
import { type DeleteEffect, deleteObject } from '../contract/effects.ts';
import { lastApplied } from '../kube/last-applied.ts';
import { isTerminating } from '../kube/objects.ts';
import { type Pod, pods, type StatefulSet } from '../kube/resources.ts';
import { ordinalIn, podsOwnedBy } from './members.ts';
import { containerStatus, isPodReady, isServing } from './pod-state.ts';
import { isRolledOut, isSpecPending, replicasOf } from './rollout.ts';

/** Pods that run can all turn unready for a moment, as when something that they depend on restarts. */
const UNREADY_SECONDS = 300;

export interface PacingInput {
  /** The StatefulSet as the request shows it. */
  readonly observed: StatefulSet | undefined;
  /** May hold the pods of other workloads too. */
  readonly pods: readonly Pod[];
  readonly now: Date;
  /** Only broken pods are replaced. For a system that cannot spare a member, though all of its pods are ready. */
  readonly keepsReadyPods?: boolean;
  /** The template is known to be bad: no pod is replaced, and one that is lost returns as it was. */
  readonly isFrozen?: boolean;
}

export interface Pacing {
  /** The child to return. */
  readonly statefulSet: StatefulSet;
  /** They need `delete` on pods. */
  readonly effects: readonly DeleteEffect[];
  /** How many pods have yet to be replaced. */
  readonly outdated: number;
  /** The pods that keep the next one from being stopped, also those that do not exist. */
  readonly waitingFor: readonly string[];
}

/**
 * Sets the update strategy of `desired`, and picks the pods to delete. A ready pod is stopped only while all are ready;
 * a broken one is replaced whatever the others do. Sync again within minutes while any pod is outdated.
 */
export function paceRollout(desired: StatefulSet, input: PacingInput): Pacing {
  const { observed, now, keepsReadyPods, isFrozen } = input;
  if (observed === undefined) return { statefulSet: atRest(desired), effects: [], outdated: 0, waitingFor: [] };
  const own = podsOwnedBy(observed, input.pods);
  const outdated = outdatedPods(observed, own);
  const down = podsDown(observed, own);
  const reply = (statefulSet: StatefulSet, doomed: readonly Pod[] = []): Pacing => ({
    statefulSet,
    effects: doomed.map((pod) => deleteObject(pods, pod)),
    outdated: outdated.length,
    waitingFor: outdated.length > 0 ? down : [],
  });

  // A pod that was deleted now would return with a template that is no longer wanted.
  const isRolling = observed.spec?.updateStrategy?.type === 'OnDelete';
  const unchanged = isRolling ? rolling(desired) : atRest(desired);
  if (lastApplied(observed) === undefined || isSpecPending(unchanged, observed)) return reply(unchanged);

  // An inherited OnDelete StatefulSet can still call a revision current that no pod has run for years.
  if (isFrozen) return reply(runsCurrentRevision(observed, own) ? atRest(desired) : unchanged);
  if (outdated.length === 0 && !isUnfinished(observed, own)) return reply(atRest(desired));
  if (!isRolling) return reply(rolling(desired));

  // The status comes from another cache than the pods, and either may be the first to know of a loss.
  const canSpareOne = down.length === 0 && countsAllReady(observed) && !keepsReadyPods;
  const broken = outdated.filter((pod) => isBroken(pod, observed, down.length === 1, now));
  return reply(unchanged, canSpareOne ? outdated.slice(0, 1) : broken);
}

function runsCurrentRevision({ status }: StatefulSet, own: readonly Pod[]): boolean {
  return own.some((pod) => revisionOf(pod) === status?.currentRevision);
}

function isUnfinished(set: StatefulSet, own: readonly Pod[]): boolean {
  const { currentRevision, updateRevision } = set.status ?? {};
  return (currentRevision ?? updateRevision) !== updateRevision && !isRolledOut(set, own);
}

function countsAllReady(set: StatefulSet): boolean {
  return set.status?.readyReplicas === replicasOf(set);
}

/** An edit stops no pod, and a lost pod returns with the last template that all pods ran. */
function atRest(desired: StatefulSet): StatefulSet {
  return withStrategy(desired, { type: 'RollingUpdate', rollingUpdate: { partition: replicasOf(desired) } });
}

/** Any pod that is deleted returns with the new template. */
function rolling(desired: StatefulSet): StatefulSet {
  return withStrategy(desired, { type: 'OnDelete' });
}

function withStrategy(
  set: StatefulSet,
  updateStrategy: NonNullable<StatefulSet['spec']>['updateStrategy'],
): StatefulSet {
  return { ...set, spec: set.spec && { ...set.spec, updateStrategy } };
}

function revisionOf({ metadata }: Pod): string | undefined {
  return metadata.labels?.['controller-revision-hash'];
}

/** The highest ordinal first, so that a request from a stale cache picks the pod that has just been deleted. */
function outdatedPods(set: StatefulSet, own: readonly Pod[]): Pod[] {
  const wanted = set.status?.updateRevision;
  const ordinalOf = ({ metadata }: Pod): number => ordinalIn(metadata.name, set.metadata.name) ?? Infinity;
  return own
    .filter((pod) => wanted !== undefined && revisionOf(pod) !== wanted && ordinalOf(pod) < replicasOf(set))
    .sort((a, b) => ordinalOf(b) - ordinalOf(a));
}

/** A pod beyond the count is about to stop. Of the missing pods only the first few are named: the count may be huge. */
function podsDown(set: StatefulSet, own: readonly Pod[]): string[] {
  const length = Math.min(replicasOf(set), own.length + 2);
  const expected = new Set(Array.from({ length }, (_, ordinal) => `${set.metadata.name}-${ordinal}`));
  const isWanted = (name: string): boolean => (ordinalIn(name, set.metadata.name) ?? Infinity) < replicasOf(set);
  const serving = new Set(own.filter(isServing).map(({ metadata }) => metadata.name));
  const names = new Set([...expected, ...own.map(({ metadata }) => metadata.name)]);
  return [...names].filter((name) => !serving.has(name) || !isWanted(name));
}

function isBroken(pod: Pod, set: StatefulSet, isOnlyOneDown: boolean, now: Date): boolean {
  if (isPodReady(pod) || isTerminating(pod)) return false;
  const main = containerStatus(pod, set.spec?.template.spec?.containers[0]?.name);
  if (isOnlyOneDown || main?.state?.running === undefined) return true;
  return (
    (secondsSince(findCondition(pod.status?.conditions, 'Ready')?.lastTransitionTime, now) ?? 0) >= UNREADY_SECONDS
  );
}
