// What stands behind one resource: its workloads, their pods, and its Events.
import { compareText } from '../../kit/base/json.ts';
import type { Condition } from '../../kit/contract/conditions.ts';
import { childTypesOf } from '../../kit/contract/operator.ts';
import { CONTROLLER_LABEL } from '../../kit/kube/last-applied.ts';
import { type AnyObject, controllerOf, isTerminating, type ResourceType, sameType } from '../../kit/kube/objects.ts';
import { deployments, type Event, events, type Pod, pods, statefulSets } from '../../kit/kube/resources.ts';
import { isPodReady, whyStuck } from '../../kit/workload/pod-state.ts';
import { replicasOf, type Workload } from '../../kit/workload/rollout.ts';
import { conditionsOf, type ResourceRef, summarize, type Summary } from './resource.ts';

const MAX_EVENTS = 10;

export interface Rollout {
  readonly kind: string;
  readonly name: string;
  readonly replicas: number;
  readonly updated: number;
  readonly ready: number;
}

export interface Member {
  readonly name: string;
  readonly role: string;
  /** Ready, NotReady, Terminating, or why it cannot run. */
  readonly state: string;
  readonly restarts: number;
  readonly node?: string;
  readonly created?: string;
  /** How far a replica is behind its master, and how long ago it last acknowledged. */
  readonly lag?: { readonly bytes: number; readonly seconds: number };
}

export interface RecentEvent {
  readonly time?: string;
  readonly type?: string;
  readonly reason?: string;
  readonly source?: string;
  readonly message?: string;
}

export interface Details extends Summary {
  readonly conditions: readonly Condition[];
  readonly rollout: readonly Rollout[];
  readonly members: readonly Member[];
  readonly events: readonly RecentEvent[];
}

export interface PodGroup {
  /** None for pods that are children themselves. */
  readonly workload?: Workload;
  readonly pods: readonly Pod[];
}

export async function podGroupsOf({ api, operator, namespace }: ResourceRef, parent: AnyObject): Promise<PodGroup[]> {
  const own = { [CONTROLLER_LABEL]: parent.metadata.uid ?? '' };
  const isChild = (type: ResourceType): boolean => childTypesOf(operator).some((child) => sameType(child, type));
  const withPods = async (workload: Workload): Promise<PodGroup> => {
    const { metadata, spec } = workload;
    const selected = await api.list(
      pods,
      metadata.namespace,
      spec?.selector.matchLabels ?? spec?.template.metadata?.labels,
    );
    // A Job's pods can carry the same labels.
    return { workload, pods: selected.filter((pod) => controllerOf(pod)?.kind !== 'Job') };
  };
  const workloads = [statefulSets, deployments].filter(isChild).map((type) => api.list<Workload>(type, namespace, own));
  const groups = await Promise.all((await Promise.all(workloads)).flat().map(withPods));
  return isChild(pods) ? [...groups, { pods: await api.list(pods, namespace, own) }] : groups;
}

export async function detailsOf(ref: ResourceRef, parent: AnyObject): Promise<Details> {
  const [groups, all] = await Promise.all([
    podGroupsOf(ref, parent),
    ref.api.list(events, ref.namespace, {}, { 'involvedObject.uid': parent.metadata.uid ?? '' }),
  ]);
  return {
    ...summarize(parent),
    conditions: conditionsOf(parent),
    rollout: groups.flatMap(({ workload }) => (workload ? rolloutOf(workload) : [])),
    members: groups.flatMap((group) => group.pods.map((pod) => memberOf(pod, roleOf(ref, group)))),
    events: all
      // Each label of a pod brings one, and they would push out all that matters.
      .filter(({ reason }) => reason !== 'SuccessfulPatch')
      .map(recentEvent)
      .sort((a, b) => compareText(a.time ?? '', b.time ?? ''))
      .slice(-MAX_EVENTS),
  };
}

/** What is left of the workload's name without the resource's. */
export function roleOf({ name }: ResourceRef, { workload }: PodGroup): string {
  const own = workload?.metadata.name ?? name;
  return own === name ? 'member' : own.replace(`${name}-`, '');
}

function rolloutOf(workload: Workload): Rollout {
  const { updatedReplicas: updated = 0, readyReplicas: ready = 0 } = workload.status ?? {};
  return { kind: workload.kind, name: workload.metadata.name, replicas: replicasOf(workload), updated, ready };
}

export function memberOf(pod: Pod, role: string): Member {
  const { name, creationTimestamp: created } = pod.metadata;
  const running = isPodReady(pod) ? 'Ready' : (whyStuck(pod).reason ?? 'NotReady');
  const restarts = (pod.status?.containerStatuses ?? []).reduce((sum, { restartCount }) => sum + restartCount, 0);
  return {
    name,
    role,
    state: isTerminating(pod) ? 'Terminating' : running,
    restarts,
    node: pod.spec?.nodeName,
    created,
  };
}

function recentEvent({ lastTimestamp, metadata, type, reason, source, message }: Event): RecentEvent {
  return { time: lastTimestamp ?? metadata.creationTimestamp, type, reason, source: source?.component, message };
}
