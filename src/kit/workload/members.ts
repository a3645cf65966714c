// Requests come from caches and pod IPs get reused, so an address in a request may be a stranger's by now.
import { isIP } from 'node:net';
import type { LiveAccess } from '../contract/definition.ts';
import { type KubeObject, type OwnerReference, type ResourceType, sameType } from '../kube/objects.ts';
import { type Pod, pods } from '../kube/resources.ts';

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

export function controllerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller === true);
}

export function isPodReady({ status }: Pod): boolean {
  return status?.conditions?.some((found) => found.type === 'Ready' && found.status === 'True') ?? false;
}

/** `undefined` until the pod has an address. A host name is not one: it could lead anywhere. */
export function podTarget({ metadata: { name, uid }, status }: Pod): PodTarget | undefined {
  const ip = status?.podIP ?? '';
  return uid === undefined || isIP(ip) === 0 ? undefined : { name, uid, ip };
}

/**
 * Checks pods against the API server, which needs `get` on pods and on each kind in `through`. Owners are read once,
 * so make a new one for each call. A terminating pod passes: it keeps its address until its containers have stopped.
 */
export function livePodCheck(live: LiveAccess, { through, ownerUid }: Ownership): PodCheck {
  const owners = new Map<string, Promise<KubeObject | undefined>>();
  const readOwner = (type: ResourceType, { name, uid }: OwnerReference): Promise<KubeObject | undefined> => {
    const read = owners.get(uid) ?? live.get(type, name);
    owners.set(uid, read);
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
    if (pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed') return 'the pod has stopped';
    if (podTarget(pod)?.ip !== ip) return "the pod's address has changed";
    return (await isOwned(pod, through)) ? undefined : 'the pod has another owner';
  };
}
