// Which servers have hung, and can be restarted without a loss. Redis 7.4 can hang after a late message about a failover.
import { containerStatus, secondsSince } from '../../../kit/index.ts';
import type { Input } from '../observations.ts';
import type { Node, Server } from './nodes.ts';
import type { Shard } from './shards.ts';

export const HUNG_SECONDS = 60;

/** Only in a shard whose master serves. In any other, a silent server may hold the only copy. */
export function hungServers(input: Input, masters: ReadonlyMap<Shard, Node>): Server[] {
  return [...masters].flatMap(([{ members }, master]) =>
    members.filter((server) => isStuck(server, input) && isLostTo(master, server)),
  );
}

/** One that is starting refuses connections, and one that is loading says so. On a lost node, `ready` stays true. */
function isStuck({ name, pod, hasTimedOut, isLeaving }: Server, { parent, now }: Input): boolean {
  const container = containerStatus(pod, 'redis');
  const member = parent.status?.redis?.members?.[name];
  if (hasTimedOut !== true || isLeaving || container?.ready !== false || member?.health !== false) return false;
  const times = [container.state?.running?.startedAt, member.lastTransitionTime];
  return times.every((time) => (secondsSince(time, now) ?? 0) >= HUNG_SECONDS);
}

/** A replica that drops much data for a new copy answers nobody meanwhile, but keeps its link to the master alive. */
function isLostTo({ info }: Node, { address }: Server): boolean {
  const entries = [...info.table.values()].filter(({ hostname }) => hostname === address);
  return !info.replicas.includes(address) && entries.every(({ isFailing, slots }) => isFailing && slots.length === 0);
}
