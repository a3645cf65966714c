// The pods of a cluster as TLS, users and directives see them. Who is master, and of which shard, does not matter here.
import { hashOf, type PlanInput, type PodTemplate, type Secret, type StatefulSet } from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import type { Member } from '../members.ts';
import type { Status } from '../schema.ts';
import type { Refusal } from './access-schema.ts';
import type { Acl } from './acl.ts';

export type FleetInput = PlanInput<Spec, Status>;

export interface ProcessInfo {
  /** `undefined` for a pod of release 1, which is left alone until it is replaced. */
  readonly acl?: Acl;
  /** The rest only a server has. */
  readonly runId?: string;
  readonly role?: 'master' | 'slave';
  readonly followsPort?: number;
}

export type Process = Member<ProcessInfo>;
export type Reached = Process & { readonly info: { readonly acl: Acl } };

export interface Fleet {
  readonly servers: readonly Process[];
  readonly sentinels: readonly Process[];
  readonly serverSets: readonly StatefulSet[];
  readonly sentinelSets: readonly StatefulSet[];
}

/** What keeps the spec from being reached until someone acts. */
export interface Obstacle {
  readonly reason: 'SecretMissing' | 'CertificateInvalid' | 'ValueRefused';
  readonly message: string;
}

export const isRunning = ({ pod }: Process): boolean => pod?.status?.podIP !== undefined;
export const runningIn = ({ servers, sentinels }: Fleet): Process[] => [...servers, ...sentinels].filter(isRunning);

export function reached(members: readonly Process[]): Reached[] {
  return members.filter((member): member is Reached => member.info?.acl !== undefined);
}

/** With no server to ask, a preview shows every value as accepted. */
export function isPreview({ observed }: FleetInput, fleet: Fleet): boolean {
  return observed === undefined && runningIn(fleet).length === 0;
}

export function mounts(owner: Pick<PodTemplate, 'spec'> | undefined, secret: string): boolean {
  return owner?.spec?.volumes?.some((volume) => volume.secret?.secretName === secret) === true;
}

/** A Secret must outlast the last pod that could not restart without it. */
export function isMounted(fleet: Fleet, secret: string): boolean {
  const templates = [...fleet.serverSets, ...fleet.sentinelSets].map(({ spec }) => spec?.template);
  return [...runningIn(fleet).map(({ pod }) => pod), ...templates].some((owner) => mounts(owner, secret));
}

export function bytesIn(secret: Secret | undefined, key: string): Buffer | undefined {
  const value = secret?.data?.[key];
  return typeof value === 'string' ? Buffer.from(value, 'base64') : undefined;
}

export function encoded(files: Readonly<Record<string, string>>): Record<string, string> {
  return Object.fromEntries(Object.entries(files).map(([key, text]) => [key, Buffer.from(text).toString('base64')]));
}

export const idOf = (value: string): string => hashOf(value).slice(0, 12);

/** It ends with the server that made it, since the next may be of another version. */
export function refusalOf(field: string, value: string, { parent }: FleetInput, fleet: Fleet): Refusal | undefined {
  const isRemembered = ({ serverId }: Refusal): boolean =>
    fleet.servers.some(({ name, info }) => (info?.runId ?? parent.status?.redis?.members?.[name]?.id) === serverId);
  return parent.status?.refused?.find(
    (refusal) => refusal.field === field && refusal.valueId === idOf(value) && isRemembered(refusal),
  );
}
