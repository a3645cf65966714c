// What a member can learn only once its pod has a node: its external address, and its zone. Keelhook writes them into
// the pod's annotations and an init container waits for that, so that members need no access to the API server.
import {
  type Container,
  hasEnded,
  isTerminating,
  type PatchEffect,
  patchObject,
  type Pod,
  pods,
  services,
  type Volume,
} from '../../../kit/index.ts';
import { POD_ANNOTATIONS } from '../names.ts';
import { NO_ZONE } from './availability.ts';
import type { Spec } from './defaults.ts';
import { type Access, addressOf, exposureOf, type Found, nodeOf, type Route } from './exposure.ts';
import type { Input, Seen } from './input.ts';

const VOLUME = 'keelhook-assigned';
const DIRECTORY = '/etc/keelhook';
/** So that a large cluster's reads and writes fit in a call. Each patch brings the next sync. */
const PODS_PER_SYNC = 20;

interface Assignment {
  readonly key: 'address' | 'zone';
  readonly needsNode: boolean;
  readonly find: (pod: Pod, input: Input) => Found;
}

export function memberRoute({ children }: Seen, access: Access, pod: Pod): Route {
  const { name } = pod.metadata;
  return { access, name, service: children.get(services, name), pod };
}

function findZone(pod: Pod, { observed }: Input): Found {
  const node = nodeOf(pod, observed?.nodes ?? []);
  return typeof node === 'string' ? { lack: node } : { value: node.zone ?? NO_ZONE };
}

function assignmentsOf(spec: Spec, mode: string | undefined): Assignment[] {
  const access = exposureOf(spec)?.members;
  const address: Assignment | undefined = access && {
    key: 'address',
    needsNode: access.host === 'nodeAddress',
    find: (pod, input) => addressOf(memberRoute(input, access, pod), input.observed?.nodes ?? []),
  };
  const zone: Assignment = { key: 'zone', needsNode: true, find: findZone };
  return [...(address ? [address] : []), ...(mode === 'ZONE' ? [zone] : [])];
}

export function annotationField(key: keyof typeof POD_ANNOTATIONS): { fieldPath: string } {
  return { fieldPath: `metadata.annotations['${POD_ANNOTATIONS[key]}']` };
}

/** The member's variables are read when its own container starts, which is after this one has ended. */
export function waitForAssignments(
  spec: Spec,
  member: Container,
): { container: Container; volume: Volume } | undefined {
  const keys = assignmentsOf(spec, spec.highAvailabilityMode).map(({ key }) => key);
  if (keys.length === 0) return undefined;
  const { image, imagePullPolicy, resources, securityContext } = member;
  const waits = keys.map((key) => `while [ ! -s ${DIRECTORY}/${key} ]; do sleep 1; done`);
  // A container's first process ignores a signal that it does not trap, and would sit out the grace period.
  const command = ['/bin/sh', '-c', ["trap 'exit 1' TERM", ...waits].join('\n')];
  const volumeMounts = [{ name: VOLUME, mountPath: DIRECTORY }];
  return {
    container: { name: 'wait-for-keelhook', image, imagePullPolicy, command, resources, securityContext, volumeMounts },
    volume: {
      name: VOLUME,
      downwardAPI: { items: keys.map((key) => ({ path: key, fieldRef: annotationField(key) })) },
    },
  };
}

/** A pod that was made for another kind of access gets no address; the rollout replaces it. */
function waitingPods(spec: Spec, own: readonly Pod[]): { pod: Pod; lacking: Assignment[] }[] {
  const access = exposureOf(spec)?.members?.name;
  return own
    .filter((pod) => pod.spec?.nodeName !== undefined && !isTerminating(pod) && !hasEnded(pod))
    .map((pod) => {
      const { annotations = {} } = pod.metadata;
      // While a change of mode is held, pods come from the old template.
      const all = assignmentsOf(spec, annotations[POD_ANNOTATIONS.mode]);
      const isMeant = (key: string): boolean => key !== 'address' || annotations[POD_ANNOTATIONS.access] === access;
      return { pod, lacking: all.filter(({ key }) => isMeant(key) && !annotations[POD_ANNOTATIONS[key]]) };
    })
    .filter(({ lacking }) => lacking.length > 0)
    .slice(0, PODS_PER_SYNC);
}

export function nodesToRead(spec: Spec, own: readonly Pod[]): string[] {
  const waiting = waitingPods(spec, own).filter(({ lacking }) => lacking.some(({ needsNode }) => needsNode));
  const names = waiting.map(({ pod }) => pod.spec?.nodeName);
  // The discovery address has the node of the first member.
  if (exposureOf(spec)?.discovery.host === 'nodeAddress')
    names.push(own.map((pod) => pod.spec?.nodeName).find(Boolean));
  return [...new Set(names.filter((name) => name !== undefined))];
}

/** `waits` says, for each pod that cannot start yet, what it lacks. */
export function planAssignments(input: Input, own: readonly Pod[]): { effects: PatchEffect[]; waits: string[] } {
  const planned = waitingPods(input.parent.spec, own).map(({ pod, lacking }) => {
    const found = lacking.map(({ key, find }) => ({ key, ...find(pod, input) }));
    const annotations = Object.fromEntries(found.map(({ key, value }) => [POD_ANNOTATIONS[key], value]));
    return { pod, annotations, lack: found.find(({ lack }) => lack !== undefined)?.lack };
  });
  return {
    effects: planned
      .filter(({ lack }) => lack === undefined)
      .map(({ pod, annotations }) => patchObject(pods, pod, { merge: { metadata: { annotations } } })),
    waits: planned.flatMap(({ pod, lack }) => (lack === undefined ? [] : `${pod.metadata.name}: ${lack}`)),
  };
}
