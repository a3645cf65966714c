// Servers boot parked, so one that is a master was made one on purpose. It may have been replaced since.
import { majorityHears } from '../decide/sentinel-view.ts';
import { descendsFrom } from '../../history.ts';
import { type Answering, answers, isMaster, type Server } from '../../members.ts';
import { newestOf, winnerOf } from './contest.ts';
import { cannotTell, choose, isCurrent, type Ruling, type Situation } from './situation.ts';

/** The server that was the master when anyone last knew. */
export function lastMaster({ servers, recorded, appointed }: Situation): Server | undefined {
  const known = appointed ?? recorded;
  return servers.find(({ address }) => address === known?.info?.follows) ?? known;
}

/** That we cannot connect is no evidence, while a replica or most sentinels hear from it. */
export function isHeardFrom(master: Server, situation: Situation, withinSeconds: number): boolean {
  const isHeardBy = ({ info }: Server): boolean =>
    info?.follows === master.address && info.isLinkUp && info.silentSeconds < withinSeconds;
  return (
    situation.servers.some(isHeardBy) || majorityHears(situation.sentinels, master, situation.sightingsOf(master).runId)
  );
}

export function runningMaster(situation: Situation): Ruling | undefined {
  const { servers, recorded } = situation;
  const masters = servers.filter(isMaster).filter((server) => server === recorded || isCurrent(server, situation));
  if (masters.length === 0) return undefined;
  const master = newestOf(masters, situation);
  if (master === undefined) return cannotTell(masters, situation);
  if (mayBeReplaced(master, situation)) return undefined;

  const rivals = servers.filter(answers).filter((server) => isRival(server, master, situation));
  const undecided = rivals.filter((rival) => winnerOf(master, rival, situation) === undefined);
  if (undecided.length > 0) return cannotTell([master, ...undecided], situation);
  if (rivals.some((rival) => winnerOf(master, rival, situation) === rival)) return undefined;
  return choose(
    master,
    masters.length > 1 ? 'its history is the newest among the masters' : 'no server has a newer history',
  );
}

/** It is no master now, but holds what a later one took. */
function isRival(server: Answering<Server>, master: Answering<Server>, { appointed }: Situation): boolean {
  const { role, isLoading, history, follows, isLinkUp } = server.info;
  if (role === 'master' || isLoading || history.id === master.info.history.id) return false;
  // The master's id can change between its answer and this replica's.
  if (follows === master.address && isLinkUp) return false;
  return descendsFrom(history, master.info.history) || (server === appointed && server.info.keys > 0);
}

/** The last master known is another server, whose data we cannot see. */
function mayBeReplaced(master: Answering<Server>, situation: Situation): boolean {
  const { recorded, checkpoint } = situation;
  const last = lastMaster(situation);
  if (last === undefined || last === master || (answers(last) && !last.info.isLoading)) return false;
  const hasLeft = last.pod === undefined || last.isLeaving;
  if (master === recorded || master.info.history.id === checkpoint?.id) return true;
  // It is a successor. One of the recorded master stands, unless that master is seen to carry on.
  return !hasLeft && (last !== recorded || checkpoint === undefined || isHeardFrom(last, situation, 3));
}
