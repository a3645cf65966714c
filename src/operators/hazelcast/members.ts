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
import { type MemberIdentity, Refusal } from './protocol/responses.ts';

export interface Visit {
  readonly pod: string;
  /** Set once the member has let us in. */
  readonly member?: MemberIdentity;
  readonly failure?: string;
  /** Whether the failure is the member's last word. */
  readonly isRefusal?: boolean;
}

export interface Round {
  readonly hazelcastUid: string;
  readonly targets: readonly PodTarget[];
  readonly endpoint: Omit<Endpoint, 'host'>;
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
export function visitMembers(
  { hazelcastUid, targets, endpoint, deadlineMs }: Round,
  input: SyncInput,
  live: LiveAccess,
  work?: (session: Session) => Promise<void>,
): Promise<Visit[]> {
  const whyNotOurs = livePodCheck(input, live, { through: [statefulSets], ownerUid: hazelcastUid });
  const visit = async (target: PodTarget): Promise<Visit> => {
    let member: MemberIdentity | undefined;
    try {
      const failure = await withDeadline(deadlineMs, async (signal) => {
        const refusedBecause = await whyNotOurs(target);
        if (refusedBecause !== undefined) return refusedBecause;
        await connect({ ...live, signal }, HAZELCAST_PROTOCOL, { ...endpoint, host: target.ip }, async (session) => {
          member = session.member;
          await work?.(session);
        });
        return undefined;
      });
      return { pod: target.name, member, failure };
    } catch (error) {
      const isRefusal = error instanceof Refusal;
      const isOfMember = isRefusal || error instanceof ProtocolError;
      if (!isOfMember) live.noteError?.(error);
      const failure = isOfMember ? error.message : safeMessage(error);
      return { pod: target.name, member, failure, isRefusal: isRefusal && member !== undefined };
    }
  };
  return Promise.all(targets.map(visit));
}
