// Why pods do not run, or a rollout has not ended, as the cause of the Ready condition.
import {
  describeFailedPods,
  describeStuckPods,
  findCondition,
  isTerminating,
  listBriefly,
  type Pod,
  replicasOf,
  sameJson,
  secondsSince,
} from '../../../kit/index.ts';
import type { Cause } from '../conditions.ts';
import { DEFAULTS } from '../fields/schema.ts';
import { CONFIG_HASH_ANNOTATION } from '../names.ts';
import { type Group, podsOfStatefulSet } from '../survey.ts';
import type { Topology } from '../topology.ts';
import { isReplacingPods, isStatefulSet, type Placement } from './pacing.ts';

export const ROLLING_OUT = 'RollingOut';
export const HALTED = 'RolloutHalted';
export const POD_FAILED = 'PodFailed';

export function withStuckPods(text: string, groups: readonly Group[]): string {
  const stuck = describeStuckPods(groups.flatMap(({ pods }) => pods).filter((pod) => !isTerminating(pod)));
  return stuck ? `${text}; ${stuck}` : text;
}

export function progressMinutes({ pravega }: Topology): number {
  return pravega.rollbacktimeout ?? DEFAULTS.rollbackMinutes;
}

/** The gravest of the workloads' causes; of equal ones, that which the others wait for. */
export function workloadCause(
  topology: Topology,
  placements: readonly Placement[],
  now: Date,
): Required<Cause> | undefined {
  const causes = placements.flatMap((placement) => causeOf(placement) ?? []);
  const cause = causes.find(({ reason }) => reason !== ROLLING_OUT) ?? causes[0];
  if (cause?.reason !== ROLLING_OUT) return cause;
  const groups = [...new Set(placements.map(({ group }) => group))];
  const minutes = progressMinutes(topology);
  const halted = `${cause.message}: no progress for ${minutes} minutes`;
  const stored = findCondition(topology.parent.status?.conditions, 'Ready');
  const isOld = stored?.reason === ROLLING_OUT && (secondsSince(stored.lastUpdateTime, now) ?? 0) >= minutes * 60;
  // The message tells the progress, so a rollout stays halted until that changes.
  const isOverdue = stored?.message?.startsWith(isOld ? cause.message : halted);
  return {
    reason: isOverdue ? HALTED : ROLLING_OUT,
    message: withStuckPods(isOverdue ? halted : cause.message, groups),
  };
}

function causeOf(placement: Placement): Required<Cause> | undefined {
  const { group, desired, observed } = placement;
  if (observed === undefined) return undefined;
  const name = `${desired.kind} ${desired.metadata.name}`;
  // Until then, a failure may be the one that this spec mends.
  if (placement.isPending) return { reason: ROLLING_OUT, message: `${name} has yet to observe its spec` };
  const own = isStatefulSet(desired) ? podsOfStatefulSet(group, desired.metadata.name) : group.pods;
  const failures = describeFailedPods(own.filter((pod) => !isTerminating(pod) && !isBeingReplaced(pod, placement)));
  const progress = progressOf(placement);
  if (progress === undefined) return failures ? { reason: POD_FAILED, message: failures } : undefined;
  const message = `${name} ${progress}`;
  return failures ? { reason: HALTED, message: `${message}. ${failures}` } : { reason: ROLLING_OUT, message };
}

/** `undefined` unless pods are being replaced. */
function progressOf(placement: Placement): string | undefined {
  const { desired, observed, outdated, waitingFor } = placement;
  const { replicas = 0, updatedReplicas = 0, readyReplicas = 0 } = observed?.status ?? {};
  const left = isStatefulSet(desired) ? outdated : replicas - updatedReplicas;
  if (left <= 0 && !isReplacingPods(placement)) return undefined;
  const waiting =
    waitingFor.length > 0
      ? `waits for ${listBriefly(waitingFor, 3)}`
      : `${readyReplicas} of ${replicasOf(desired)} ready`;
  return `has ${left} ${left === 1 ? 'pod' : 'pods'} left to replace, and ${waiting}`;
}

function isBeingReplaced(pod: Pod, placement: Placement): boolean {
  const { desired, observed } = placement;
  const { metadata, spec } = pod;
  if (observed === undefined || progressOf(placement) === undefined) return false;
  if (isStatefulSet(desired) && isStatefulSet(observed)) {
    return metadata.labels?.['controller-revision-hash'] !== observed.status?.updateRevision;
  }
  // A Deployment does not say which revision is current, and keeps a broken old pod until a new one is ready.
  const gist = (of: NonNullable<typeof observed.spec>['template']): unknown[] => {
    const [main] = of.spec?.containers ?? [];
    return [of.metadata?.annotations?.[CONFIG_HASH_ANNOTATION], main?.image, main?.resources?.limits?.memory];
  };
  return !sameJson(gist({ metadata, spec }), gist(observed.spec?.template ?? {}));
}
