// The master is gone, and a replica that kept up with it is still running.
import { capableSentinels, choiceOf } from '../decide/sentinel-view.ts';
import { type Answering, answers, isAvailable, isPromotable, type Server } from '../../members.ts';
import { TRUST_SERVICE_SECONDS } from '../../scripts/agent.ts';
import { newestOf } from './contest.ts';
import { isHeardFrom, lastMaster } from './running-master.ts';
import { choose, isCurrent, type Ruling, type Situation, waitFor } from './situation.ts';

/** How long its replicas must not have heard from a silent master. It has refused writes for most of that time. */
const GRACE_SECONDS = 12;
/** Sentinel can split its vote, or refuse every replica. It gets this long to act. */
const SENTINEL_SECONDS = 22;
/** How late Kubernetes can be in saying that the pod of a lost node is not Ready. */
const LOST_NODE_SECONDS = 60;

/** It was not replicating at the checkpoint, and has received nothing since. */
export function isKnownBehind({ name, info: { history } }: Answering<Server>, { checkpoint }: Situation): boolean {
  return history.id === checkpoint?.id && !checkpoint.replicas.includes(name) && history.offset <= checkpoint.offset;
}

/** Its link broke long before any sign that the master had failed, so the master may have gone on while nobody watched. */
function wasCutOffEarlier({ info }: Answering<Server>, master: Server, situation: Situation): boolean {
  const { unhealthySeconds, notReadySeconds = -Infinity } = situation.sightingsOf(master);
  const seconds = info.silentSeconds + (info.isLinkUp ? 0 : (info.report?.idledSeconds ?? 0));
  return seconds > Math.max(unhealthySeconds + TRUST_SERVICE_SECONDS, notReadySeconds + LOST_NODE_SECONDS);
}

export function replicaTakesOver(situation: Situation): Ruling | undefined {
  const { servers, checkpoint } = situation;
  const last = lastMaster(situation);
  if (last === undefined) return undefined;
  // If that is a successor whose data we cannot see, only a replica that has followed it will do.
  const superseded = last === situation.recorded || last.info?.isLoading === false ? undefined : checkpoint?.id;
  const candidates = servers
    .filter(isPromotable)
    // A master that stops waits only for its own replicas, so one that is back may hold writes that a chained one lacks.
    .filter(({ info }) => info.follows === last.address || last.info?.isLoading !== true)
    .filter((server) => isCurrent(server, situation) && !isKnownBehind(server, situation))
    .filter((server) => server.info.history.id !== superseded && !wasCutOffEarlier(server, last, situation));
  if (candidates.length === 0) return undefined;

  const silentSeconds = Math.min(...candidates.map(({ info }) => info.silentSeconds));
  if (mayHaveMaster(last, candidates, silentSeconds, situation)) return waitFor(servers);
  const holders = servers.filter(isAvailable).filter((server) => isCurrent(server, situation));
  const best = newestOf(holders, situation);
  if (best === undefined) return undefined;
  const isBeyondCandidates = candidates.every(({ info }) => info.history.id !== best.info.history.id);
  // A later master has been lost too, and these replicas never followed it.
  if (isBeyondCandidates) return undefined;
  const bySentinel = silentSeconds < SENTINEL_SECONDS ? leaveToSentinel(last, candidates, situation) : undefined;
  return bySentinel ?? choose(best, `${last.name} is gone, and no server is further on than this one`);
}

function mayHaveMaster(
  last: Server,
  candidates: readonly Answering<Server>[],
  silentSeconds: number,
  situation: Situation,
): boolean {
  const { servers, checkpoint } = situation;
  // A replica that we cannot ask may still hear from the master, or be the one that has given these a new id.
  const isUnasked = servers.some(
    (server) => server !== last && server.isUp && !answers(server) && checkpoint?.replicas.includes(server.name),
  );
  // The silence of a replica that follows another server says nothing of this one.
  const isUnwatched = last.isUp && candidates.every(({ info }) => info.follows !== last.address);
  return answers(last)
    ? isUnasked && candidates.some(({ info }) => info.history.id !== checkpoint?.id)
    : isUnasked || isUnwatched || silentSeconds < GRACE_SECONDS || isHeardFrom(last, situation, GRACE_SECONDS);
}

/** Two parties that promote at once could choose two masters. */
function leaveToSentinel(
  last: Server,
  candidates: readonly Answering<Server>[],
  { sentinels }: Situation,
): Ruling | undefined {
  const capable = capableSentinels(sentinels, last, candidates);
  const unasked = sentinels.filter((sentinel) => sentinel.isUp && !answers(sentinel));
  if (capable.length === 0 && 2 * unasked.length <= sentinels.length) return undefined;
  const furthest = Math.max(...candidates.map(({ info }) => info.history.offset));
  const via = capable.find((sentinel) => choiceOf(sentinel, candidates)?.info.history.offset === furthest);
  return { outcome: 'failover', via, why: `${last.name} is gone, and the sentinels can replace it` };
}
