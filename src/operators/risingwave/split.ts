import type { GroupPolicy } from './schema.ts';
import type { GroupCount } from './target.ts';

/**
 * Divides a total among the groups, and returns them in the policy's order. What the caps cannot hold is left over.
 * RisingWave's own controller may run beside us, so this must match its result replica for replica.
 */
export function split(policy: readonly GroupPolicy[], total: number): GroupCount[] {
  const shares = new Map<GroupPolicy, number>();
  let left = total;
  for (const peers of byPriority(policy)) {
    // Tightest cap first, so that what a group cannot take is spread over those that can.
    for (const [served, entry] of peers.sort(byCapThenName).entries()) {
      const share = Math.min(capOf(entry), Math.ceil(left / (peers.length - served)));
      shares.set(entry, share);
      left -= share;
    }
  }
  return policy.map((entry) => ({ name: entry.group, replicas: shares.get(entry) ?? 0 }));
}

/** Highest first. */
function byPriority(policy: readonly GroupPolicy[]): GroupPolicy[][] {
  const levels = [...new Set(policy.map(({ priority = 0 }) => priority))].sort((a, b) => b - a);
  return levels.map((level) => policy.filter(({ priority = 0 }) => priority === level));
}

function capOf({ maxReplicas = Number.MAX_SAFE_INTEGER }: GroupPolicy): number {
  return Math.max(maxReplicas, 0);
}

function byCapThenName(a: GroupPolicy, b: GroupPolicy): number {
  return capOf(a) - capOf(b) || Buffer.compare(Buffer.from(a.group), Buffer.from(b.group));
}
