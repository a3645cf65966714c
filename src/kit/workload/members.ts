// Requests come from caches and pod IPs get reused, so an address in a request may be a stranger's by now.
import { isIP } from 'node:net';
import type { LiveAccess, SyncInput } from '../contract/definition.ts';
import { controllerOf, type KubeObject, type OwnerReference, type ResourceType, sameType } from '../kube/objects.ts';
import { type Pod, pods, type StatefulSet } from '../kube/resources.ts';
import { hasEnded } from './pod-state.ts';

/** A pod as a plan saw it. Plain data, so that an effect can carry it. */
export interface PodTarget {
  readonly name: string;
  readonly uid: string;
  readonly ip: string;
}

/** Whose the pod must be. */
export interface Ownership {
  /** The kinds of controller between the pod and its last owner, nearest first. */
  readonly through: readonly ResourceType[];
  readonly ownerUid: string;
}

/** Answers why nothing may be sent to a pod, or `undefined` when it may. Fails when the API server does. */
export type PodCheck = (target: PodTarget) => Promise<string | undefined>;

/** `undefined` until the pod has an address. A host name is not one: it could lead anywhere. */
export function podTarget({ metadata: { name, uid }, status }: Pod): PodTarget | undefined {
  const ip = status?.podIP ?? '';
  return uid === undefined || isIP(ip) === 0 ? undefined : { name, uid, ip };
}

/** A call hands one input to `observe` and to each effect. */
const ownersByCall = new WeakMap<SyncInput, Map<string, Promise<KubeObject | undefined>>>();

/**
 * Checks pods against the API server, which needs `get` on pods and on each kind in `through`. A pod is read
 * each time, and its owners once a call. A terminating pod passes: it keeps its address until its containers have stopped.
 */
export function livePodCheck(input: SyncInput, live: LiveAccess, { through, ownerUid }: Ownership): PodCheck {
  const owners = ownersByCall.get(input) ?? new Map<string, Promise<KubeObject | undefined>>();
  ownersByCall.set(input, owners);
  const readOwner = (type: ResourceType, { name, uid }: OwnerReference): Promise<KubeObject | undefined> => {
    const read = owners.get(uid) ?? live.get(type, name);
    owners.set(uid, read);
    read.catch(() => owners.delete(uid));
    return read;
  };
  const isOwned = async (object: KubeObject, [type, ...rest]: readonly ResourceType[]): Promise<boolean> => {
    const reference = controllerOf(object);
    if (type === undefined) return reference?.uid === ownerUid;
    if (reference === undefined || !sameType(reference, type)) return false;
    const owner = await readOwner(type, reference);
    return owner?.metadata.uid === reference.uid && isOwned(owner, rest);
  };
  return async ({ name, uid, ip }) => {
    const pod = await live.get(pods, name);
    if (pod === undefined) return 'the pod no longer exists';
    if (pod.metadata.uid !== uid) return 'the pod has been replaced';
    // A finished pod still shows the address that it gave back.
    if (hasEnded(pod)) return 'the pod has stopped';
    if (podTarget(pod)?.ip !== ip) return "the pod's address has changed";
    return (await isOwned(pod, through)) ? undefined : 'the pod has another owner';
  };
}

/**
 * For checking many pods at once. Its `get` reads each type with one call, which needs `list` on that type, and finds
 * only objects with these labels.
 */
export function listedAccess(live: LiveAccess, labels: Readonly<Record<string, string>>): LiveAccess {
  const { list } = live;
  if (list === undefined) return live;
  const lists = new Map<ResourceType, Promise<KubeObject[]>>();
  return {
    ...live,
    async get<T extends KubeObject>(resource: ResourceType<T>, name: string): Promise<T | undefined> {
      const all = lists.get(resource) ?? list(resource, labels);
      lists.set(resource, all);
      return (await all).find(({ metadata }) => metadata.name === name) as T | undefined;
    },
  };
}

/** Anyone can put the labels on a pod, so only ownership counts. */
export function podsOwnedBy(statefulSet: StatefulSet | undefined, labelled: readonly Pod[]): Pod[] {
  const uid = statefulSet?.metadata.uid;
  return uid === undefined ? [] : labelled.filter((pod) => controllerOf(pod)?.uid === uid);
}

/** The number that ends `<prefix>-<number>`. */
export function ordinalIn(name: string, prefix: string): number | undefined {
  const rest = name.startsWith(`${prefix}-`) ? name.slice(prefix.length + 1) : '';
  return /^(?:0|[1-9]\d{0,5})$/.test(rest) ? Number(rest) : undefined;
}
