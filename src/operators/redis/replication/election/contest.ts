// Whose data is newer.
import { majorityNames, namedBy } from '../decide/sentinel-view.ts';
import { ancestorOf, descendsFrom, reaches } from '../../history.ts';
import { type Answering, answers, type Sentinel, type Server } from '../../members.ts';
import { isCurrent, type Situation } from './situation.ts';

type Holder = Answering<Server>;

/** The one that beats every other, if there is one. */
export function newestOf(holders: readonly Holder[], situation: Situation): Holder | undefined {
  const ofEachLine = [...new Set(holders.map(({ info }) => info.history.id))].flatMap(
    (id) =>
      furthestOf(
        holders.filter(({ info }) => info.history.id === id),
        situation,
      ) ?? [],
  );
  return ofEachLine.find((a) => ofEachLine.every((b) => a === b || winnerOf(a, b, situation) === a));
}

/** Among servers with one replication id. Age never decides, and the ordinal only breaks a tie. */
export function furthestOf(holders: readonly Holder[], { recorded, checkpoint }: Situation): Holder | undefined {
  const [first] = ranked(holders, [
    ({ info }) => info.role === 'master',
    ({ info }) => info.history.offset,
    ({ info }) => info.priority > 0,
    (server) => server === recorded,
    ({ ordinal }) => -ordinal,
  ]);
  // Agents note offsets at different moments. A master's log has all that it sent, unless its volume is an old copy.
  const source = holders.find(({ info }) => info.history.log?.role === 'master');
  if (source === undefined || first === undefined) return first;
  const [own, other] = [source.info.history, first.info.history];
  // A later master went on from this point, so all that was confirmed on this line is before it.
  const fork = checkpoint && ancestorOf(checkpoint, own.id);
  if (fork !== undefined && reaches(other, fork) && !reaches(own, fork)) return first;
  return (other.log?.earlier ?? Infinity) <= own.offset ? source : first;
}

type Score = (server: Holder) => number | boolean;

function ranked(holders: readonly Holder[], scores: readonly Score[]): Holder[] {
  return holders.toSorted((a, b) => compare(b, a, scores));
}

function compare(a: Holder, b: Holder, scores: readonly Score[]): number {
  return scores.map((score) => Number(score(a)) - Number(score(b))).find((order) => order !== 0) ?? 0;
}

/** Between two replication ids. `undefined` when nothing tells. */
export function winnerOf(a: Holder, b: Holder, situation: Situation): Holder | undefined {
  if (descendsFrom(a.info.history, b.info.history)) return successorOrNot(a, b, situation);
  if (descendsFrom(b.info.history, a.info.history)) return successorOrNot(b, a, situation);
  const { recorded, appointed, sentinels } = situation;
  const hasOwnWrites = (server: Holder): boolean => !addsNothing(server, server === a ? b : a);
  const order = compare(a, b, [
    (server) => isCurrent(server, situation),
    (server) => server.info.role === 'master' || hasOwnWrites(server),
    ({ info }) => info.role === 'master' && info.replicating.length > 0,
    (server) => server === appointed && majorityNames(sentinels, server),
    (server) => server === recorded && server.info.role === 'master',
    (server) => server === appointed,
    hasOwnWrites,
    (server) => addsNothing(a, b) && -server.ordinal,
  ]);
  if (order === 0) return undefined;
  return order > 0 ? a : b;
}

/** It has taken a new id, and written nothing that the other lacks. */
function addsNothing({ info: { history } }: Holder, other: Holder): boolean {
  const [parent] = history.ancestors;
  return parent?.offset === history.offset && reaches(other.info.history, parent);
}

/**
 * A successor wins, unless its promotion came to nothing: Sentinel can promote a replica, lose sight of it, and stay
 * with the old master, which then takes writes for as long as the other is away.
 */
function successorOrNot(successor: Holder, former: Holder, situation: Situation): Holder | undefined {
  const { appointed, sentinels } = situation;
  const { history, role } = former.info;
  const fork = ancestorOf(successor.info.history, history.id);
  const hasGoneOn = fork?.isOpen === true && history.offset > Math.max(fork.offset, successor.info.history.offset);
  const isAppointed = successor.info.history.id === appointed?.info?.history.id;
  if (!hasGoneOn || hasGivenWay(former, situation) || isAppointed || majorityNames(sentinels, successor))
    return successor;
  if (successor.info.role !== 'master' && addsNothing(successor, former)) return former;
  return role === 'master' && (majorityNames(sentinels, former) || isAbandoned(successor, fork.offset, sentinels))
    ? former
    : undefined;
}

/** The status no longer names it, or it has stopped taking writes for want of replicas, or follows another. */
function hasGivenWay(former: Holder, { recorded, checkpoint }: Situation): boolean {
  const { history, refusal, role, follows } = former.info;
  if (former !== recorded || (checkpoint?.id ?? history.id) !== history.id) return true;
  return role === 'master' ? refusal === 'NOREPLICAS' : follows !== undefined;
}

/** Sentinels that have restarted name nobody until a master is chosen, so waiting for their word would never end. */
function isAbandoned({ address, info }: Holder, forkOffset: number, sentinels: readonly Sentinel[]): boolean {
  if (sentinels.length === 0) return true;
  const isForgotten = sentinels.every((sentinel) => answers(sentinel) && namedBy(sentinel) !== address);
  return isForgotten && info.history.offset === forkOffset;
}
