// With the master known: what each sentinel needs so that it watches that one.
import type { Tuning } from '../config/user-config.ts';
import { type RedisEffect, sentinelRef } from '../effects.ts';
import { type Answering, answers, type Group, type Server } from '../members.ts';
import type { SentinelInfo } from '../observations.ts';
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
  return members
    .filter(answers)
    .filter(({ isLeaving, info: { monitoring } }) => {
      if (isLeaving || monitoring === undefined) return !isLeaving;
      if (monitoring.master !== master.address) return !willHear(monitoring.epoch) || monitoring.isMasterDown;
      // It may lack the password. Setting that drops its connections, so it first gets time to connect.
      const isLockedOut = monitoring.isMasterDown && monitoring.masterRunId !== master.info.runId;
      return isLockedOut || Object.entries(options).some(([key, value]) => monitoring.options[key] !== value);
    })
    .map((sentinel) => ({
      type: 'monitor',
      optional: true,
      sentinel: sentinelRef(sentinel),
      master: master.address,
      options,
    }));
}

const SECONDS_BETWEEN_RESETS = 30;

/** Sentinels never forget a pod, and dead peers count against a majority. One is blind for a while after a reset. */
export function forgetEffects(
  { members, size }: Group<SentinelInfo>,
  master: Answering<Server>,
  secondsSinceReset: number,
): RedisEffect[] {
  if (secondsSinceReset < SECONDS_BETWEEN_RESETS) return [];
  if (!members.every((sentinel) => sentinel.isReady && !sentinel.isLeaving && namedBy(sentinel) === master.address))
    return [];
  const crowded = members.find(({ info }) => {
    const { otherSentinels = 0, replicas = [] } = info?.monitoring ?? {};
    return otherSentinels >= size || replicas.some(({ address }) => !master.info.replicating.includes(address));
  });
  return crowded === undefined ? [] : [{ type: 'forget', optional: true, sentinel: sentinelRef(crowded) }];
}

/** One at a time, so that the quorum can follow. */
export function nextSentinelCount({ members, size }: Group<SentinelInfo>, wanted: number): number {
  if (size === 0 || wanted === 0 || wanted === size) return wanted;
  if (members.some(({ isLeaving }) => isLeaving)) return size;
  if (wanted < size) return size - 1;
  return members.every(({ isReady }) => isReady) ? size + 1 : size;
}
