// What spec.backup and spec.restore add to a RedisCluster's plan, whatever its mode.
import {
  type Condition,
  condition,
  type Effect,
  emitEvent,
  type EventEffect,
  hold,
  isTerminating,
  type KubeObject,
  listBriefly,
  type Permission,
  persistentVolumeClaims,
  type Plan,
  podDisruptionBudgets,
  type RelatedRule,
  sameType,
  type StatefulSet,
  statefulSets,
} from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import type { Input } from '../observations.ts';
import type { Status } from '../schema.ts';
import { CLUSTER_LABEL, redisBackups } from './names.ts';
import { hasHadMaster, isOver, lostClaims, restoreOf } from './restore.ts';
import { scheduleOf } from './schedule.ts';
import type { RestoreStatus } from './schema.ts';

export const BACKUP_PERMISSIONS: readonly Permission[] = [
  { resource: redisBackups, verbs: ['create', 'patch', 'delete'] },
  { resource: persistentVolumeClaims, verbs: ['create'] },
];

/** Metacontroller fails every sync that asks for a kind which it has not discovered, so only these clusters ask. */
export function relatedBackups(name: string, { backup, restore }: Spec): RelatedRule[] {
  return [
    ...(backup === undefined ? [] : [{ resource: redisBackups, labels: { [CLUSTER_LABEL]: name } }]),
    { resource: redisBackups, names: restore?.backup === undefined ? [] : [restore.backup] },
  ];
}

export function withBackups<Own extends Effect>(input: Input, plan: Plan<Status, Own>): Plan<Status, Own> {
  return withSchedule(input, withRestore(input, plan));
}

function withSchedule<Own extends Effect>(input: Input, plan: Plan<Status, Own>): Plan<Status, Own> {
  const { parent } = input;
  if (parent.spec.backup === undefined) return plan;
  const { status, conditions, effects } = scheduleOf(input, parent.spec.backup, hasHadMaster(parent.status));
  return {
    ...plan,
    status: { ...plan.status, backup: status, conditions: [...plan.status.conditions, ...conditions] },
    // Last, so that no failover waits for them.
    effects: [...(plan.effects ?? []), ...(isTerminating(parent) ? [] : effects)],
  };
}

const RESYNC_SECONDS = 5;
const SKIPPED: RestoreStatus = { phase: 'Skipped', message: 'Nothing is restored into a cluster that has had servers' };

function withRestore<Own extends Effect>(input: Input, plan: Plan<Status, Own>): Plan<Status, Own> {
  const { parent } = input;
  const stored = parent.status?.restore;
  const done = stored?.phase === 'Completed' ? stored : undefined;
  if (parent.spec.restore === undefined) return done ? { ...plan, status: { ...plan.status, restore: done } } : plan;
  const lost = lostClaims(input);
  if (done !== undefined && lost.length > 0) return withoutElection(input, plan, done, lost);
  if (isOver(input)) return { ...plan, status: { ...plan.status, restore: done ?? SKIPPED } };

  const { status, jobs, effects } = restoreOf(input, parent.spec.restore, plan.children.filter(isServerSet));
  const hasPods = (child: KubeObject): boolean =>
    [statefulSets, podDisruptionBudgets].some((type) => sameType(type, child));
  return {
    children: [...plan.children.filter((child) => !hasPods(child)), ...jobs],
    status: { ...plan.status, restore: status, conditions: restoring(plan.status.conditions, status) },
    effects: isTerminating(parent) ? [] : [...(plan.effects ?? []), ...effects, ...restoreEvents(status, stored)],
    resyncAfter: RESYNC_SECONDS,
    decision: `restore: ${status.phase} ${status.reason ?? ''}`.trim(),
  };
}

function isServerSet(child: KubeObject): child is StatefulSet {
  return sameType(child, statefulSets) && child.metadata.labels?.['app.kubernetes.io/component'] === 'redis';
}

function restoring(conditions: readonly Condition[], { phase, message }: RestoreStatus): Condition[] {
  const hasFailed = phase === 'Failed';
  const reason = hasFailed ? 'RestoreFailed' : 'Restoring';
  const text = message ?? 'The dumps are in place';
  return [
    condition('Ready', false, reason, hasFailed ? `No server starts, as the restore has failed. ${text}` : text),
    condition('Progressing', !hasFailed, reason, 'The servers start once the dumps are in place'),
    ...conditions.filter(({ type }) => !['Ready', 'Progressing', 'Degraded'].includes(type)),
  ];
}

function restoreEvents(
  { phase, reason, message = '', location = '' }: RestoreStatus,
  stored?: RestoreStatus,
): EventEffect[] {
  if (phase === 'Completed') return [emitEvent('Normal', 'Restored', `A server has loaded ${location}`)];
  return phase === 'Failed' && reason !== stored?.reason ? [emitEvent('Warning', 'RestoreFailed', message)] : [];
}

/** The servers stay parked, since an election would now choose an empty one. */
function withoutElection<Own extends Effect>(
  { parent, children }: Input,
  { status }: Plan<Status, Own>,
  restore: RestoreStatus,
  lost: readonly string[],
): Plan<Status, Own> {
  const message = `${listBriefly(lost)} was deleted with the dump on it. Delete this RedisCluster and its PVCs, and create it again`;
  const conditions = restoring(status.conditions, { phase: 'Failed', message });
  return {
    children: children.all().map(hold),
    status: { ...status, ...parent.status, restore, conditions },
    resyncAfter: RESYNC_SECONDS,
  };
}
