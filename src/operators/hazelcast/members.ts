// Which pods are a cluster's members, and one short visit to each.
import {
  connect,
  isServing,
  type LiveAccess,
  livePodCheck,
  type Permission,
  type Pod,
  pods,
  podTarget,
  type PodTarget,
  safeMessage,
  statefulSets,
  type SyncInput,
  withDeadline,
} from '../../kit/index.ts';
import { type Endpoint, HAZELCAST_PROTOCOL, type Session } from './protocol/connection.ts';
import { ProtocolError } from './protocol/frames.ts';
import { type Health, HEALTH_PROTOCOL } from './protocol/health.ts';
import { type MemberIdentity, Refusal } from './protocol/responses.ts';

export interface Visit<Result = never> {
  readonly pod: string;
  /** Set once the member has let us in. */
  readonly member?: MemberIdentity;
  readonly result?: Result;
  readonly failure?: string;
  /** Whether the failure is the member's last word. */
  readonly isRefusal?: boolean;
}

export interface HealthCheck {
  readonly pod: string;
  readonly health?: Health;
  readonly failure?: string;
}

export interface Round {
  readonly hazelcastUid: string;
  readonly targets: readonly PodTarget[];
  readonly deadlineMs: number;
}

export const VISIT_PERMISSIONS: readonly Permission[] = [
  { resource: pods, verbs: ['get'] },
  { resource: statefulSets, verbs: ['get'] },
];

export function readyTargets(owned: readonly Pod[]): PodTarget[] {
  return owned.filter(isServing).flatMap((pod) => podTarget(pod) ?? []);
}

/** Visits all at once. Never throws: a member's failure is a result. */
export function visitMembers<Result = never>(
  { endpoint, ...round }: Round & { readonly endpoint: Omit<Endpoint, 'host'> },
  input: SyncInput,
  live: LiveAccess,
  work?: (session: Session) => Promise<Result>,
): Promise<Visit<Result>[]> {
  const visit = async (target: PodTarget): Promise<Visit<Result>> => {
    let member: MemberIdentity | undefined;
    const { value, failure, isRefusal } = await reach(round, target, input, live, (timed) =>
      connect(timed, HAZELCAST_PROTOCOL, { ...endpoint, host: target.ip }, async (session) => {
        member = session.member;
        return work?.(session);
      }),
    );
    return { pod: target.name, member, result: value, failure, isRefusal: isRefusal && member !== undefined };
  };
  return Promise.all(round.targets.map(visit));
}

/** Likewise. */
export function checkHealth(round: Round, port: number, input: SyncInput, live: LiveAccess): Promise<HealthCheck[]> {
  const check = async (target: PodTarget): Promise<HealthCheck> => {
    const { value, failure } = await reach(round, target, input, live, (timed) =>
      connect(timed, HEALTH_PROTOCOL, { host: target.ip, port }, (health) => Promise.resolve(health)),
    );
    return { pod: target.name, health: value, failure };
  };
  return Promise.all(round.targets.map(check));
}

async function reach<T>(
  { hazelcastUid, deadlineMs }: Round,
  target: PodTarget,
  input: SyncInput,
  live: LiveAccess,
  dial: (timed: LiveAccess) => Promise<T>,
): Promise<{ value?: T; failure?: string; isRefusal?: boolean }> {
  const whyNotOurs = livePodCheck(input, live, { through: [statefulSets], ownerUid: hazelcastUid });
  try {
    return await withDeadline(deadlineMs, async (signal) => {
      const failure = await whyNotOurs(target);
      return failure === undefined ? { value: await dial({ ...live, signal }) } : { failure };
    });
  } catch (error) {
    const isRefusal = error instanceof Refusal;
    const isOfMember = isRefusal || error instanceof ProtocolError;
    if (!isOfMember) live.noteError?.(error);
    return { failure: isOfMember ? error.message : safeMessage(error), isRefusal };
  }
}
