// Upgrades and rollbacks. All state is in the status and the children, so any replica can take the next step.
import { isBelow, isRolledOut, isServing, trueCondition, type Workload } from '../../../kit/index.ts';
import { type Cause, type Failure, ROLLING_BACK, storedFailure, UPGRADING } from '../conditions.ts';
import { type Component, isVersion, SEGMENT_STORE } from '../names.ts';
import { arePodsReady, type Group, podsOfStatefulSet, podVersion, templateVersion } from '../survey.ts';
import type { Topology } from '../topology.ts';
import { hasStarted, isDone, isOnlyAt, progressOf, STEP_REASONS, type Upgrade, whyFailed } from './step.ts';

export interface Rollout {
  readonly currentVersion: string;
  readonly targetVersion?: string;
  readonly versionHistory: string[];
  readonly upgrading?: Cause;
  readonly rollingBack?: Cause;
  readonly failure?: Failure;
  /** The components to render, at the target if there is one. The others keep their pods and configuration. */
  readonly moving: readonly Component[];
  /** Why `spec.version` is not acted on yet. */
  readonly delay?: string;
}

export interface Situation {
  readonly topology: Topology;
  readonly groups: readonly Group[];
  readonly areBookiesLeaving: boolean;
  readonly now: Date;
}

type Versions = Pick<Rollout, 'currentVersion' | 'versionHistory'>;

export function advance(situation: Situation): Rollout {
  const { spec, status = {} } = situation.topology.parent;
  const { currentVersion = '', targetVersion: target = '', versionHistory = [] } = status;
  if (!isVersion(currentVersion) || versionHistory.length === 0) return firstVersion(situation, spec.version);
  const versions = { currentVersion, versionHistory };
  const failure = storedFailure(status, 'UpgradeFailed', 'RollbackFailed');
  const condition = trueCondition(status, ROLLING_BACK) ?? trueCondition(status, UPGRADING);
  if (condition !== undefined && isVersion(target)) {
    const isRollback = condition.type === ROLLING_BACK;
    return continueUpgrade(situation, versions, { target, condition, isRollback, failure });
  }
  return failure === undefined ? idle(situation, versions) : afterFailure(situation, versions, failure);
}

/** Until a version has run, a mistyped one can be corrected freely. */
function firstVersion({ groups }: Situation, version: string): Rollout {
  const hasRun = arePodsReady(groups) && runsOnly(groups, version);
  return { currentVersion: version, versionHistory: hasRun ? [version] : [], moving: componentsOf(groups) };
}

function idle({ topology, groups, areBookiesLeaving }: Situation, versions: Versions): Rollout {
  const { version } = topology.spec;
  const staying = { ...versions, moving: componentsOf(groups) };
  if (version === versions.currentVersion) return staying;
  // Admission refuses this, but can miss an upgrade that starts in the same instant.
  if (isBelow(version, versions.currentVersion)) return { ...staying, delay: 'it would be a downgrade' };
  if (areBookiesLeaving) return { ...staying, delay: 'bookies are leaving' };
  return arePodsReady(groups) ? startUpgrade(versions, version) : { ...staying, delay: 'not all pods are ready' };
}

/** Nothing moves yet: children are written before the status, and must never be ahead of it. */
function startUpgrade(versions: Versions, targetVersion: string): Rollout {
  return { ...versions, targetVersion, upgrading: {}, moving: [] };
}

function afterFailure({ topology, groups }: Situation, versions: Versions, failure: Failure): Rollout {
  const { version } = topology.spec;
  const failed = { ...versions, failure, moving: [] };
  if (failure.reason === 'UpgradeFailed') {
    return version === versions.versionHistory.at(-1) ? { ...failed, targetVersion: version, rollingBack: {} } : failed;
  }
  if (version !== versions.currentVersion) return startUpgrade(versions, version);
  if ((arePodsReady(groups) || hasOnlySurplus(groups)) && runsOnly(groups, version)) return { ...versions, moving: [] };
  return canResume(groups, version) ? { ...versions, targetVersion: version, rollingBack: {}, moving: [] } : failed;
}

/** No bookie leaves while a failure stands, so waiting for a lowered count would never end. */
function hasOnlySurplus(groups: readonly Group[]): boolean {
  return groups.every(({ role, pods }) => pods.length >= role.replicas && pods.every(isServing));
}

/** All that has been rolled back runs again. The rest is held at the bad version, and no user can move it. */
function canResume(groups: readonly Group[], version: string): boolean {
  const isBack = (workload: Workload): boolean => templateVersion(workload) === version;
  const isRepaired = (group: Group): boolean =>
    group.workloads.filter(isBack).every((workload) => {
      const pods = group.workloads.length > 1 ? podsOfStatefulSet(group, workload.metadata.name) : group.pods;
      return isRolledOut(workload, pods);
    });
  return groups.every(isRepaired) && groups.some(({ workloads }) => !workloads.every(isBack));
}

function continueUpgrade(situation: Situation, versions: Versions, upgrade: Upgrade): Rollout {
  const { topology, now } = situation;
  const { target, isRollback, failure } = upgrade;
  const route = isRollback ? wayBack(situation) : situation.groups;
  const group = route.find((candidate) => needsWork(candidate, upgrade));
  if (group === undefined) {
    const { versionHistory: history } = versions;
    const versionHistory = isRollback || history.at(-1) === target ? history : [...history, target];
    return { currentVersion: target, versionHistory, moving: componentsOf(route) };
  }
  const cause = whyFailed(topology, group, upgrade, now);
  if (cause !== undefined) {
    const message = `The ${group.role.component} pods did not reach ${target}: ${cause}`;
    return { ...versions, failure: { reason: isRollback ? 'RollbackFailed' : 'UpgradeFailed', message }, moving: [] };
  }
  const reached = route.filter((other, index) => index <= route.indexOf(group) || hasStarted(other, target));
  const progress = progressOf(group, target);
  const state = isRollback ? { rollingBack: progress, failure } : { upgrading: progress };
  return { ...versions, ...state, targetVersion: target, moving: componentsOf(reached) };
}

/** A rollback does not wait for what the upgrade never touched, which may be unready because of what it broke. */
function needsWork(group: Group, { target, isRollback, condition }: Upgrade): boolean {
  const isUnderWay = condition.reason === STEP_REASONS[group.role.component];
  if (isRollback && !isUnderWay && isOnlyAt(group, target)) return false;
  return !isDone(group, target);
}

/** A controller cannot become ready while the only segment store is broken. */
function wayBack({ topology, groups }: Situation): readonly Group[] {
  const [first] = groups;
  const isLoneSegmentStore = first?.role.component === SEGMENT_STORE && topology.segmentStores.replicas === 1;
  return isLoneSegmentStore ? groups : groups.toReversed();
}

function runsOnly(groups: readonly Group[], version: string): boolean {
  return groups.every(({ pods }) => pods.every((pod) => (podVersion(pod) ?? version) === version));
}

function componentsOf(groups: readonly Group[]): Component[] {
  return groups.map(({ role }) => role.component);
}
