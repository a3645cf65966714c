import {
  isHeldBackBySidecar,
  isPodReady,
  isStatusCurrent,
  ordinalIn,
  type Pod,
  pods,
  podsOwnedBy,
  type StatefulSet,
  statefulSets,
  type SyncInput,
} from '../../kit/index.ts';
import { type Component, peerServiceName, setName } from './names.ts';
import type { Answer, SentinelInfo, ServerInfo } from './observations.ts';
import { MAX_PODS } from './schema.ts';
import { MAX_LAG_SECONDS } from './scripts/library.ts';

/** One place in a StatefulSet, whether or not a pod fills it. */
export interface Member<Info = unknown> {
  readonly name: string;
  readonly ordinal: number;
  /** The DNS name that it announces. */
  readonly address: string;
  readonly pod: Pod | undefined;
  readonly isReady: boolean;
  /** Ready, or so but for a sidecar. Kubernetes then vouches that the process is at work. */
  readonly isUp: boolean;
  /** Being deleted, or about to be. */
  readonly isLeaving: boolean;
  /** `undefined` when it is silent. */
  readonly info: Info | undefined;
  readonly failure: string | undefined;
  /** It neither answered nor refused. */
  readonly hasTimedOut?: boolean;
}

export type Server = Member<ServerInfo>;
export type Sentinel = Member<SentinelInfo>;
export type Answering<M extends Member> = M & { readonly info: NonNullable<M['info']>; readonly pod: Pod };

/** A StatefulSet and its pods, in order. */
export interface Group<Info> {
  readonly set: StatefulSet | undefined;
  /** How many pods the set now asks for. */
  readonly size: number;
  readonly members: readonly Member<Info>[];
}

/** `prefix` is the name of the StatefulSet. */
export function groupOf<Info>(
  input: SyncInput,
  component: Component,
  answers?: ReadonlyMap<string, Answer<Info>>,
  prefix = setName(input.parent.metadata.name, component),
): Group<Info> {
  const { name: cluster, namespace } = input.parent.metadata;
  const set = input.children.get(statefulSets, prefix);
  const size = Math.min(set?.spec?.replicas ?? 0, MAX_PODS);
  const byOrdinal = new Map(
    podsOwnedBy(set, input.related.list(pods)).map((pod) => [ordinalIn(pod.metadata.name, prefix), pod]),
  );
  const ordinals = new Set([
    ...Array(size).keys(),
    ...[...byOrdinal.keys()].filter((ordinal) => ordinal !== undefined),
  ]);
  const members = [...ordinals]
    .sort((a, b) => a - b)
    .map((ordinal): Member<Info> => {
      const [name, pod] = [`${prefix}-${ordinal}`, byOrdinal.get(ordinal)];
      const answer = (pod && answers?.get(name)) ?? {};
      return {
        name,
        ordinal,
        address: `${name}.${peerServiceName(cluster, component)}.${namespace}.svc`,
        pod,
        isReady: pod !== undefined && isPodReady(pod),
        isUp: pod !== undefined && (isPodReady(pod) || isHeldBackBySidecar(pod, component)),
        isLeaving: ordinal >= size || pod?.metadata.deletionTimestamp !== undefined,
        ...{ info: undefined, failure: undefined, ...answer },
      };
    });
  return { set, size, members };
}

export function outdatedMembers<Info>({ set, members }: Group<Info>): Member<Info>[] | undefined {
  if (set === undefined || !isStatusCurrent(set)) return undefined;
  const revision = set.status?.updateRevision;
  return members.filter(
    ({ pod }) => pod !== undefined && pod.metadata.labels?.['controller-revision-hash'] !== revision,
  );
}

export function answers<M extends Member>(member: M): member is Answering<M> {
  return member.info !== undefined;
}

export function isMaster(server: Server): server is Answering<Server> {
  return server.info?.role === 'master';
}

export function isParked({ info }: Server): boolean {
  return info?.role === 'slave' && info.follows === undefined;
}

/** It has loaded its data, and is staying. */
export function isAvailable(server: Server): server is Answering<Server> {
  return answers(server) && !server.info.isLoading && !server.isLeaving;
}

/** A replica that has caught up since it started, and so holds every write that all replicas confirmed. */
export function isPromotable(server: Server): server is Answering<Server> {
  return isAvailable(server) && server.info.role === 'slave' && server.info.priority > 0;
}

/** The master itself, or a replica that hears from it. */
export function isHealthy(server: Server, master: Server | undefined): boolean {
  const { info } = server;
  if (info === undefined || info.isLoading || master === undefined) return false;
  if (server.name === master.name) return info.role === 'master';
  return info.follows === master.address && info.isLinkUp && info.silentSeconds <= MAX_LAG_SECONDS + info.pingSeconds;
}

/** Healthy for long enough that Kubernetes and its agent have both noticed. */
export function isSettled(server: Server, master: Server, isReady = server.isReady): boolean {
  const isFit = server === master ? isAvailable(server) : isPromotable(server);
  return isFit && isHealthy(server, master) && isReady;
}

export function namesOf(members: readonly Member[]): string {
  return members.map(({ name }) => name).join(', ');
}
