// What runs now, as the request shows it.
import {
  deployments,
  hasEnded,
  hasLabels,
  isServing,
  type ObjectSet,
  ordinalIn,
  type Pod,
  pods,
  type ResourceType,
  statefulSets,
  type Workload,
} from '../../kit/index.ts';
import { type Component, CONFIG_HASH_ANNOTATION, CONTROLLER, selectorOf, VERSION_ANNOTATION } from './names.ts';
import { type Role, type Topology, workloadNames } from './topology.ts';

/** One component, as wanted and as seen. */
export interface Group {
  readonly role: Role;
  /** Two while the segment stores move between StatefulSets. */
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
  return related.list(pods).filter((pod) => hasLabels(pod, selectorOf(name, component)));
}

export function podsOfStatefulSet({ pods: all }: Group, name: string): Pod[] {
  return all.filter(({ metadata }) => ordinalIn(metadata.name, name) !== undefined);
}

export function arePodsReady(groups: readonly Group[]): boolean {
  return groups.every(({ role, pods: own }) => own.filter(isServing).length === role.replicas);
}

/** Made by the original operator. */
export function isInherited({ metadata }: Pod): boolean {
  return metadata.annotations?.[CONFIG_HASH_ANNOTATION] === undefined;
}

export function podVersion({ metadata }: Pod): string | undefined {
  return metadata.annotations?.[VERSION_ANNOTATION];
}

export function templateVersion({ spec }: Workload): string | undefined {
  return spec?.template.metadata?.annotations?.[VERSION_ANNOTATION];
}
