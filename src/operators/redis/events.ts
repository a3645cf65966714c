import { emitEvent, type EventEffect, findCondition } from '../../kit/index.ts';
import type { Status } from './schema.ts';
import type { State } from './state.ts';

const WARNINGS = ['SplitBrain', 'DataConflict', 'WaitingForMembers'];

export function masterChange(from: string | undefined, to: string, reason: 'Failover' | 'Switchover'): EventEffect {
  if (from === undefined || from === to) return emitEvent('Normal', 'MasterElected', `${to} is the master`);
  return emitEvent('Normal', reason, `${to} replaced ${from} as the master`);
}

/** For what the status is about to show for the first time. Our own role changes announce themselves. */
export function eventsOf({ input, election, master, recordedName, servers }: State, status: Status): EventEffect[] {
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
