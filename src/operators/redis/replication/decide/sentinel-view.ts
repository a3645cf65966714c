import type { Sentinel, Server } from '../../members.ts';

export function namedBy({ info }: Sentinel): string | undefined {
  return info?.monitoring?.master;
}

/** A silent sentinel counts against. */
export function majorityNames(sentinels: readonly Sentinel[], { address }: Server): boolean {
  return 2 * sentinels.filter((sentinel) => namedBy(sentinel) === address).length > sentinels.length;
}

/** If the server that they name instead were stopped, they would promote a second master. */
export function mayNameAnother(sentinels: readonly Sentinel[], { address }: Server): boolean {
  const isAnyBehind = sentinels.some((sentinel) => !sentinel.isLeaving && (namedBy(sentinel) ?? address) !== address);
  const unheard = sentinels.filter(({ isUp, info }) => isUp && info === undefined);
  return isAnyBehind || 2 * unheard.length > sentinels.length;
}

/**
 * The server that this sentinel would promote if told to fail over now: lowest priority, then highest offset, then
 * lowest run id. `undefined` when that is none of ours, or one that has restarted since the sentinel last looked.
 */
export function choiceOf<S extends Server>({ info }: Sentinel, servers: readonly S[]): S | undefined {
  const [first] = (info?.monitoring?.replicas ?? [])
    .filter(({ isUp, priority }) => isUp && priority > 0)
    .sort((a, b) => a.priority - b.priority || b.offset - a.offset || (a.runId < b.runId ? -1 : 1));
  return servers.find(({ address, info: actual }) => address === first?.address && actual?.runId === first.runId);
}

/** The sentinels that could replace `master` by themselves. */
export function capableSentinels(
  sentinels: readonly Sentinel[],
  master: Server,
  candidates: readonly Server[],
): Sentinel[] {
  if (!majorityNames(sentinels, master)) return [];
  return sentinels.filter(({ info }) => {
    if (info?.monitoring?.master !== master.address || !info.monitoring.hasQuorum) return false;
    return info.monitoring.replicas.some((known) => candidates.some(({ address }) => address === known.address));
  });
}

/** Most sentinels name this server, hear from it, and are not about to replace it. */
export function majorityHears(sentinels: readonly Sentinel[], { address }: Server, runId: string | undefined): boolean {
  const hearing = sentinels.filter(({ info }) => {
    const { master, masterRunId, silentSeconds = Infinity, isFailingOver } = info?.monitoring ?? {};
    // Another run id at that address is a stranger that has its IP.
    return master === address && masterRunId === runId && silentSeconds < 2 && isFailingOver === false;
  });
  return 2 * hearing.length > sentinels.length;
}

export function latestEpoch(sentinels: readonly Sentinel[]): number {
  return Math.max(0, ...sentinels.map(({ info }) => info?.monitoring?.epoch ?? 0));
}

/** The server that the sentinels have promoted since `epoch`. One sentinel's word is proof: an epoch follows a promotion. */
export function promotedSince(
  epoch: number,
  sentinels: readonly Sentinel[],
  servers: readonly Server[],
): Server | undefined {
  const latest = latestEpoch(sentinels);
  // The one that leads a failover has the new epoch before it names the new master.
  const named = sentinels
    .filter(({ info }) => latest > epoch && info?.monitoring?.epoch === latest && !info.monitoring.isFailingOver)
    .map(namedBy);
  return servers.find(({ address }) => named.includes(address));
}
