// No running server is known to have every confirmed write. The one that is missing may, so all must answer.
import { isOnLine, isUntraced, reaches } from '../../history.ts';
import { type Answering, isAvailable, type Server } from '../../members.ts';
import { newestOf } from './contest.ts';
import { cannotTell, choose, type Ruling, type Situation, waitFor } from './situation.ts';

export function coldStart(situation: Situation): Ruling {
  const { servers, checkpoint, size, volumes } = situation;
  const needs = Math.min(checkpoint?.servers ?? volumes, volumes);
  const all = servers.filter(isAvailable);
  if (all.length === 0 || all.length < servers.length || size < needs) return waitFor(servers, needs);

  const ruling = bestOf(all, situation);
  const isComplete =
    'master' in ruling && ruling.master && checkpoint && reaches(ruling.master.info.history, checkpoint);
  // The volumes that scaling in left behind hold nothing beyond the checkpoint, but may hold more than this.
  return isComplete === true || size >= volumes ? ruling : waitFor(servers, volumes);
}

function bestOf(all: readonly Answering<Server>[], situation: Situation): Ruling {
  const { recorded, checkpoint } = situation;
  const current = all.filter(({ info }) => checkpoint !== undefined && isOnLine(info.history, checkpoint));
  const withKeys = all.filter(({ info }) => info.keys > 0);
  // Sentinel may have gone on from an older id than the checkpoint's.
  const appointed = withKeys.filter((server) => server === situation.appointed && !isUntraced(server.info.history));
  const holders = current.length > 0 ? [...new Set([...current, ...appointed])] : withKeys;
  const last = all.find((server) => server === recorded);
  const [anyone] = last === undefined ? all : [last];
  if (holders.length === 0 && anyone !== undefined) return choose(anyone, 'no server has any data');

  const newest = newestOf(holders, situation);
  if (newest !== undefined) return choose(newest, 'every server has answered, and its history is the newest');
  // Data that no agent has watched cannot be traced. What the others hold is left parked, not overwritten.
  if (last !== undefined && holders.includes(last) && (checkpoint === undefined || isUntraced(last.info.history))) {
    return choose(last, 'it was the last master, and the histories do not compare');
  }
  return cannotTell(holders, situation);
}
