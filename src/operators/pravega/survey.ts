// What runs now, as the request shows it.
import {
  type Deployment,
  deployments,
  findCondition,
  type KubeObject,
  type ObjectSet,
  type Pod,
  pods,
  type ResourceType,
  type StatefulSet,
  statefulSets,
} from '../../kit/index.ts';
import { type Component, CONTROLLER, selectorOf, VERSION_ANNOTATION } from './names.ts';
import { type Role, type Topology, workloadNames } from './topology.ts';

export type Workload = Deployment | StatefulSet;

/** One component, as wanted and as seen. */
export interface Group {
  readonly role: Role;
  /** Two while the segment stores move between sets. */
  readonly workloads: readonly Workload[];
  readonly pods: readonly Pod[];
}

export function survey(topology: Topology, children: ObjectSet, related: ObjectSet): Group[] {
  return topology.roles.map((role) => {
    const { component } = role;
    const names = workloadNames(topology, component);
    return {
      role,
      workloads: names.flatMap((name) => children.get(workloadType(component), name) ?? []),
      // A Deployment leaves its evicted pods lying about.
      pods: podsOf(topology, component, related).filter((pod) => component !== CONTROLLER || !hasEnded(pod)),
    };
  });
}

export function workloadType(component: Component): ResourceType<Workload> {
  return component === CONTROLLER ? deployments : statefulSets;
}

export function podsOf({ name }: Topology, component: string, related: ObjectSet): Pod[] {
  const selector = Object.entries(selectorOf(name, component));
  return related
    .list(pods)
    .filter(({ metadata }) => selector.every(([key, value]) => metadata.labels?.[key] === value));
}

export function podsOfSet({ pods: all }: Group, set: string): Pod[] {
  return all.filter(({ metadata }) => metadata.name.replace(/-\d+$/, '') === set);
}

export function hasEnded({ status }: Pod): boolean {
  return status?.phase === 'Failed' || status?.phase === 'Succeeded';
}

export function isTerminating({ metadata }: KubeObject): boolean {
  return metadata.deletionTimestamp !== undefined;
}

export function isReady(pod: Pod): boolean {
  return findCondition(pod.status?.conditions, 'Ready')?.status === 'True';
}

export function countServing(some: readonly Pod[]): number {
  return some.filter((pod) => isReady(pod) && !isTerminating(pod)).length;
}

export function arePodsReady(groups: readonly Group[]): boolean {
  return groups.every(({ role, pods: own }) => countServing(own) === role.replicas);
}

export function podVersion({ metadata }: Pod): string | undefined {
  return metadata.annotations?.[VERSION_ANNOTATION];
}

export function templateVersion({ spec }: Workload): string | undefined {
  return spec?.template.metadata?.annotations?.[VERSION_ANNOTATION];
}

export function replicasOf({ spec }: Workload): number {
  return spec?.replicas ?? 1;
}

export function isStatusCurrent({ metadata, status }: Workload): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

/** Whether the workload's controller has nothing left to do, and `own`, its pods, bear that out. */
export function isRolledOut(workload: Workload, own: readonly Pod[]): boolean {
  const { updatedReplicas = 0, readyReplicas = 0 } = workload.status ?? {};
  const counts = [updatedReplicas, readyReplicas, own.length, countServing(own)];
  return isStatusCurrent(workload) && counts.every((count) => count === replicasOf(workload));
}
