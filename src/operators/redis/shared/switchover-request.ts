// The switchover-to annotation. It acts once and soon: one that was left in place must not move the master weeks later.
import { emitEvent, type EventEffect, type Parent, quote, secondsSince, timestamp } from '../../../kit/index.ts';
import { SWITCHOVER_ANNOTATION } from '../names.ts';
import type { SwitchoverStatus } from './operations-schema.ts';

const MAX_WAIT_MINUTES = 10;
/** A pod's name, and as much again. */
const MAX_REQUEST_LENGTH = 128;

type Cluster = Parent<unknown, { switchover?: SwitchoverStatus }>;

/** How a mode sees the pod that a request names. */
export type Candidate =
  | { readonly is: 'master' }
  | { readonly is: 'unknown' }
  | { readonly is: 'replica'; /** What must happen before it can take over. */ readonly waitingFor?: string };

export interface SwitchoverRequest {
  readonly status: SwitchoverStatus | undefined;
  /** The pod to switch over to in this sync. */
  readonly successor?: string;
}

/** What follows an `@` only makes the request a new one. */
const podIn = (request: string): string => request.replace(/@.*/s, '');

export function switchoverRequestOf(
  { metadata, status }: Cluster,
  now: Date,
  candidateFor: (pod: string) => Candidate,
): SwitchoverRequest {
  const request = metadata.annotations?.[SWITCHOVER_ANNOTATION]?.trim().slice(0, MAX_REQUEST_LENGTH);
  if (!request) return { status: undefined };
  const stored = status?.switchover?.request === request ? status.switchover : undefined;
  if (stored !== undefined && stored.phase !== 'Pending') return { status: stored };
  const seen = { request, requestTime: stored?.requestTime ?? timestamp(now) };
  return advance(seen, candidateFor(podIn(request)), now);
}

function advance(
  seen: Pick<SwitchoverStatus, 'request' | 'requestTime'>,
  candidate: Candidate,
  now: Date,
): SwitchoverRequest {
  const pod = podIn(seen.request);
  const failed = (message: string): SwitchoverRequest => ({ status: { ...seen, phase: 'Failed', message } });
  if (candidate.is === 'master') return { status: { ...seen, phase: 'Completed' } };
  if (candidate.is === 'unknown') return failed(`${quote(pod)} is not one of the servers that the spec asks for`);
  const awaited = candidate.waitingFor ?? `${pod} to take over`;
  if ((secondsSince(seen.requestTime, now) ?? Infinity) >= MAX_WAIT_MINUTES * 60) {
    return failed(`Gave up after ${MAX_WAIT_MINUTES} minutes of waiting for ${awaited}`);
  }
  const successor = candidate.waitingFor === undefined ? pod : undefined;
  return { status: { ...seen, phase: 'Pending', message: `Waiting for ${awaited}` }, successor };
}

/** A switchover that takes place announces itself. */
export function switchoverEvents({ status }: Cluster, next: SwitchoverStatus | undefined): EventEffect[] {
  const stored = status?.switchover;
  if (next?.phase !== 'Failed' || (stored?.request === next.request && stored.phase === 'Failed')) return [];
  return [emitEvent('Warning', 'SwitchoverFailed', `${SWITCHOVER_ANNOTATION}: ${next.message ?? ''}`)];
}
