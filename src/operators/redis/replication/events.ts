import { emitEvent, type EventEffect, findCondition } from '../../../kit/index.ts';
import { FORCE_MASTER_ANNOTATION } from '../names.ts';
import type { Status } from '../schema.ts';
import { switchoverEvents } from '../shared/switchover-request.ts';
import type { State } from './state.ts';
import { discardedBy } from './status.ts';

const WARNINGS = [
  'SplitBrain',
  'DataConflict',
  'WaitingForMembers',
  'AmbiguousHistory',
  'VolumeFull',
  'SavesFailing',
  'UnsavedData',
  'CertificateInvalid',
  'ValueRefused',
];

export function masterChange(from: string | undefined, to: string, reason: 'Failover' | 'Switchover'): EventEffect {
  if (from === undefined || from === to) return emitEvent('Normal', 'MasterElected', `${to} is the master`);
  return emitEvent('Normal', reason, `${to} replaced ${from} as the master`);
}

/** For what the status is about to show for the first time. Our own role changes announce themselves. */
export function eventsOf(state: State, status: Status): EventEffect[] {
  return [
    ...conditionEvents(state, status),
    ...forceEvents(state),
    ...switchoverEvents(state.input.parent, status.switchover),
    ...state.access.events,
  ];
}

/** The status notes each tail at once, so its Event must come before any effect whose failure would skip it. */
export function discardEvents(state: State, { redis: { members } }: Status): EventEffect[] {
  const stored = state.input.parent.status?.redis?.members;
  return state.servers.members.flatMap((server) => {
    const { name } = server;
    const tail = discardedBy(server, state);
    if (tail === undefined || members?.[name]?.discarded === stored?.[name]?.discarded) return [];
    const extent = tail.end > tail.offset ? `up to offset ${tail.end} or a little more` : 'if it has any';
    const message = `${name} loses the writes that the master never had: those after offset ${tail.offset} of history ${tail.id}, ${extent}`;
    return [emitEvent('Warning', 'WritesDiscarded', message)];
  });
}

function forceEvents({ election, master, ignoredBecause }: State): EventEffect[] {
  if (ignoredBecause !== undefined) {
    const message = `${FORCE_MASTER_ANNOTATION} has no effect, as ${ignoredBecause}. Remove it before you use it again`;
    return [emitEvent('Warning', 'ForceMasterIgnored', message)];
  }
  if (election.rule !== 'force-master' || master === undefined) return [];
  return [
    emitEvent(
      'Warning',
      'MasterForced',
      `${master.name} is the master by ${FORCE_MASTER_ANNOTATION}, and the others will copy it`,
    ),
  ];
}

function conditionEvents({ input, election, master, recordedName, servers }: State, status: Status): EventEffect[] {
  const stored = input.parent.status?.conditions;
  const warnings = status.conditions
    .filter(({ type, reason = '' }) => WARNINGS.includes(reason) && findCondition(stored, type)?.reason !== reason)
    // Every new cluster waits for its pods.
    .filter(({ reason }) => reason !== 'WaitingForMembers' || recordedName !== undefined)
    .map(({ reason = '', message = '' }) => emitEvent('Warning', reason, message));
  if (election.outcome === 'promote' || master === undefined || master.name === recordedName) return warnings;
  const wasOrderly = servers.members.some(({ name, isLeaving }) => name === recordedName && isLeaving);
  return [masterChange(recordedName, master.name, wasOrderly ? 'Switchover' : 'Failover'), ...warnings];
}
