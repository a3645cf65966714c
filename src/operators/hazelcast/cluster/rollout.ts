// When members restart. Their data is in memory only, so none restarts without need, and never two at once.
import {
  findCondition,
  hasPendingChange,
  isPodReady,
  isTerminating,
  lastApplied,
  paceRollout,
  type Pacing,
  type Pod,
  secondsSince,
  type StatefulSet,
  statefulSets,
} from '../../../kit/index.ts';
import { defaultAffinity, statefulSet } from './children.ts';
import { type Input, memberPods } from './input.ts';
import { isSplit, mayHoldData, nextSize, type Sizing, whyUnsafe } from './safety.ts';
import { canDiscover } from './services.ts';

/** As for a Deployment. */
export const PROGRESS_DEADLINE_MINUTES = 10;

export interface Rollout extends Pacing {
  readonly sizing: Sizing;
  /** Why the pod that is next to be replaced stays. */
  readonly obstacle?: string;
}

export function planRollout(input: Input): Rollout {
  const { parent, children, now } = input;
  const observed = children.get(statefulSets, parent.metadata.name);
  const sizing = nextSize(input);
  // The first release gave no default affinity, and a preference is not worth a restart.
  const asBefore = statefulSet(parent, sizing.replicas);
  const isKept = observed !== undefined && runsTemplateOf(asBefore, observed);
  const desired = isKept ? asBefore : statefulSet(parent, sizing.replicas, defaultAffinity(parent));
  const own = memberPods(input);
  // Surplus members go first, since restarting them would move their data twice.
  const keepsReadyPods = isSplit(input) || sizing.replicas > parent.spec.clusterSize;
  const pacing = paceRollout(desired, { observed, pods: own, now, keepsReadyPods });
  const holders = new Set(own.filter(mayHoldData).map(({ metadata }) => metadata.name));
  const harmless = pacing.effects.filter(({ name }) => !holders.has(name));
  if (harmless.length === pacing.effects.length) return { ...pacing, sizing };
  const obstacle = canDiscover(input) ? whyUnsafe(input) : 'the headless Service does not exist yet';
  return { ...pacing, sizing, obstacle, effects: obstacle === undefined ? pacing.effects : harmless };
}

function runsTemplateOf({ spec }: StatefulSet, observed: StatefulSet): boolean {
  const applied = lastApplied(observed);
  if (applied?.spec === undefined || spec === undefined) return observed.spec?.template.spec?.affinity === undefined;
  const changed: StatefulSet = { ...applied, spec: { ...applied.spec, template: spec.template } };
  return !hasPendingChange(changed, observed);
}

/** Without those that are stopping, or that this sync replaces: what is wrong with them is over. */
export function remainingPods(input: Input, { effects }: Pacing): Pod[] {
  const replaced = new Set(effects.map(({ name }) => name));
  return memberPods(input).filter((pod) => !isTerminating(pod) && !replaced.has(pod.metadata.name));
}

/** The pods that have kept a rollout from finishing for too long. */
export function overduePods(input: Input, pacing: Pacing, { status }: StatefulSet): Pod[] {
  const { updateRevision, currentRevision = updateRevision } = status ?? {};
  if (pacing.outdated === 0 && currentRevision === updateRevision) return [];
  return remainingPods(input, pacing).filter((pod) => !isPodReady(pod) && isOverdue(lastChangeOf(pod), input.now));
}

/** A missing pod has no time of its own. So this asks whether the parent and the other pods have stood still. */
export function hasStoodStill(input: Input): boolean {
  const ready = findCondition(input.parent.status?.conditions, 'Ready');
  const times = [ready?.lastTransitionTime, ...memberPods(input).map(lastChangeOf)];
  return ready?.status === 'False' && times.every((time) => isOverdue(time, input.now));
}

function lastChangeOf({ metadata, status }: Pod): string | undefined {
  return findCondition(status?.conditions, 'Ready')?.lastTransitionTime ?? metadata.creationTimestamp;
}

function isOverdue(since: string | undefined, now: Date): boolean {
  return (secondsSince(since, now) ?? 0) >= PROGRESS_DEADLINE_MINUTES * 60;
}
