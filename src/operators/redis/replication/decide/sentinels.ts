// With the master known: what each sentinel needs so that it watches that one.
import type { Tuning } from '../../config/user-config.ts';
import { type RedisEffect, sentinelRef } from '../../effects.ts';
import { type Answering, answers, type Group, type Server } from '../../members.ts';
import type { Monitoring, SentinelInfo } from '../../observations.ts';
import { namedBy } from './sentinel-view.ts';

export function monitorEffects(
  { members, size }: Group<SentinelInfo>,
  master: Answering<Server>,
  tuning: Tuning,
): RedisEffect[] {
  const options = { quorum: Math.floor(size / 2) + 1, ...tuning };
  // A later epoch spreads among sentinels within seconds, and registering again would make one forget its peers.
  const willHear = (epoch: number): boolean =>
    members.some(({ info }) => info?.monitoring?.master === master.address && info.monitoring.epoch > epoch);
  // It would go on taking a server that was parked for down until its next INFO, and could replace it meanwhile.
  const isAfresh = (monitoring?: Monitoring): boolean =>
    master.info.role !== 'master' && monitoring?.isMasterDown === true;
  return members
    .filter(answers)
    .filter(({ isLeaving, info: { monitoring } }) => {
      if (isLeaving || monitoring === undefined) return !isLeaving;
      if (monitoring.master !== master.address) return !willHear(monitoring.epoch) || monitoring.isMasterDown;
      // It may lack the password. Setting that drops its connections, so it first gets time to connect.
      const isLockedOut = monitoring.isMasterDown && monitoring.masterRunId !== master.info.runId;
      return (
        isAfresh(monitoring) ||
        isLockedOut ||
        Object.entries(options).some(([key, value]) => monitoring.options[key] !== value)
      );
    })
    .map((sentinel) => ({
      type: 'monitor',
      optional: true,
      sentinel: sentinelRef(sentinel),
      master: master.address,
      options,
      isAfresh: isAfresh(sentinel.info.monitoring),
    }));
}

const SECONDS_BETWEEN_RESETS = 30;

/** One sentinel at a time, as each is blind for a while after a reset. */
export function forgetEffects(
  { members }: Group<SentinelInfo>,
  master: Answering<Server>,
  secondsSinceReset: number,
  needsReset: (monitoring: Monitoring) => boolean,
): RedisEffect[] {
  if (secondsSinceReset < SECONDS_BETWEEN_RESETS) return [];
  if (!members.every((sentinel) => sentinel.isReady && !sentinel.isLeaving && namedBy(sentinel) === master.address))
    return [];
  const chosen = members.find(({ info }) => info?.monitoring !== undefined && needsReset(info.monitoring));
  return chosen === undefined ? [] : [{ type: 'forget', optional: true, sentinel: sentinelRef(chosen) }];
}

/** Sentinels never forget a pod, and dead peers count against a majority. */
export function isCrowded(
  { otherSentinels, replicas, hasStrays }: Monitoring,
  size: number,
  master: Answering<Server>,
): boolean {
  if (hasStrays === true) return true;
  return otherSentinels >= size || replicas.some(({ address }) => !master.info.replicating.includes(address));
}

/** It has reached a stranger at a server's former IP, and looks a name up again only when the connection breaks. */
export function isMistaken({ master, masterRunId, replicas }: Monitoring, servers: readonly Server[]): boolean {
  return [{ address: master, runId: masterRunId }, ...replicas].some(({ address, runId }) =>
    servers.some((server) => server.address === address && runId !== '' && runId !== server.info?.runId),
  );
}

/** One at a time, so that the quorum can follow. */
export function nextSentinelCount({ members, size }: Group<SentinelInfo>, wanted: number): number {
  if (size === 0 || wanted === 0 || wanted === size) return wanted;
  if (members.some(({ isLeaving }) => isLeaving)) return size;
  if (wanted < size) return size - 1;
  return members.every(({ isReady }) => isReady) ? size + 1 : size;
}
