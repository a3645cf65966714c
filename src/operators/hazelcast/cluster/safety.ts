// Whether a member may stop. A ready pod says only that its member has joined, not that all data has its backups.
import {
  containerStatus,
  isPodReady,
  isServing,
  isStatusCurrent,
  isTerminating,
  listBriefly,
  ordinalIn,
  type Pod,
  replicasOf,
  statefulSets,
} from '../../../kit/index.ts';
import { MEMBER_CONTAINER } from '../names.ts';
import { minorOf } from './defaults.ts';
import { type Input, memberPods } from './input.ts';

export function mayHoldData(pod: Pod): boolean {
  return isPodReady(pod) || containerStatus(pod, MEMBER_CONTAINER)?.state?.running !== undefined;
}

/** A member hands its data only to its own cluster. Members of different minor versions would wait for ever. */
export function isSplit({ observed }: Input): boolean {
  const members = observed?.visits.flatMap(({ member }) => member ?? []) ?? [];
  const distinct = (values: readonly unknown[]): number => new Set(values).size;
  return (
    distinct(members.map(({ clusterUuid }) => clusterUuid)) > 1 &&
    distinct(members.map(({ version }) => minorOf(version))) === 1
  );
}

/** Each member answers only for the partitions that it owns, so every ready one must say yes. */
export function whyUnsafe(input: Input): string | undefined {
  const { observed, hasObserveFailed } = input;
  // A preview asks nobody, and shows where an edit leads.
  if (observed === undefined) return hasObserveFailed ? 'the members could not be asked' : undefined;
  const running = memberPods(input).filter(mayHoldData);
  const clusterOf = (pod: Pod): string | undefined =>
    observed.visits.find((visit) => visit.pod === pod.metadata.name)?.member?.clusterUuid;
  const objections = running.filter(isServing).flatMap((pod) => {
    const { name } = pod.metadata;
    const { health, failure = 'it was not asked' } = observed.health.find((check) => check.pod === name) ?? {};
    if (health === undefined) return `${name} gave no answer on port ${input.settings.healthPort} (${failure})`;
    if (!health.isSafe) return `${name} says that partitions are moving or lack backups`;
    // Backups on a member that is gone count as sound until the others notice.
    const peers = running.filter((other) => clusterOf(other) === clusterOf(pod)).length;
    const isMiscounted = running.every(isServing) && health.clusterSize !== peers;
    return isMiscounted ? `${name} counts ${health.clusterSize} members, not ${peers}` : [];
  });
  return objections.length > 0 ? listBriefly(objections) : undefined;
}

export interface Sizing {
  readonly replicas: number;
  /** Why the next member is not removed yet. */
  readonly obstacle?: string;
}

/** A StatefulSet would stop all surplus pods at once, so it shrinks by one member at a time. */
export function nextSize(input: Input): Sizing {
  const { metadata, spec } = input.parent;
  const set = input.children.get(statefulSets, metadata.name);
  const wanted = spec.clusterSize;
  if (set === undefined || wanted === 0 || replicasOf(set) <= wanted) return { replicas: wanted };
  const current = replicasOf(set);
  if (!isStatusCurrent(set)) return { replicas: current, obstacle: 'the StatefulSet has yet to observe its spec' };
  const ordinalOf = (pod: Pod): number => ordinalIn(pod.metadata.name, metadata.name) ?? Infinity;
  const running = memberPods(input).filter(mayHoldData);
  const needed = Math.max(wanted, ...running.map((pod) => ordinalOf(pod) + 1).filter((count) => count <= current));
  // The pods above that have nothing to hand over. But the StatefulSet's status may know of one that is not in the cache.
  const isCacheBehind = (set.status?.readyReplicas ?? 0) > running.length;
  if (isCacheBehind) return { replicas: current, obstacle: 'the StatefulSet and its pods do not agree yet' };
  if (needed < current) return { replicas: needed };

  const isNext = (pod: Pod): boolean => ordinalOf(pod) === current - 1;
  const unsettled = running
    .filter((pod) => !isNext(pod) && (!isServing(pod) || ordinalOf(pod) >= current))
    .map((pod) => `${pod.metadata.name} is ${isTerminating(pod) || isPodReady(pod) ? 'stopping' : 'not ready'}`);
  const whyNot = (): string | undefined => {
    if (unsettled.length > 0) return listBriefly(unsettled);
    if (!running.some((pod) => ordinalOf(pod) < wanted)) return 'none of the members that stay is running';
    return isSplit(input) ? 'the members form separate clusters' : whyUnsafe(input);
  };
  const obstacle = whyNot();
  return { replicas: obstacle === undefined ? current - 1 : current, obstacle };
}
