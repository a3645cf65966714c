// What each server would lose by copying the master.
import { isUntraced, lossFrom, type Tail } from '../../history.ts';
import { type Answering, answers, isHealthy, type Server } from '../../members.ts';

export interface Losses {
  /** The servers to leave as they are: they hold data that the master never had, and it may be the only copy. */
  readonly conflicts: readonly string[];
  /** The writes that servers are about to lose, by pod name. */
  readonly tails: ReadonlyMap<string, Tail>;
}

export interface Known {
  /** The conflicts in the stored status. One lasts until its server answers. */
  readonly conflicts: readonly string[];
  /** The servers that the user has chosen to overwrite. */
  readonly overruled: readonly string[];
  /** The servers that have answered in an earlier sync. */
  readonly members: readonly string[];
}

export function lossesOf(servers: readonly Server[], master: Answering<Server> | undefined, known: Known): Losses {
  const readable = servers.filter(answers).filter(({ info }) => !info.isLoading);
  // A promoted server's history is known only once its agent has noted it.
  if (master === undefined || !hasKnownHistory(master)) {
    return { conflicts: known.conflicts.filter((name) => name !== master?.name), tails: new Map() };
  }
  const losses = readable.map((server) => [server.name, lossOf(server, master, known)] as const);
  const unread = known.conflicts.filter((name) => !readable.some((server) => server.name === name));
  const found = losses.filter(([, loss]) => loss === 'data').map(([name]) => name);
  return {
    conflicts: [...unread, ...found].filter((name) => !known.overruled.includes(name)).sort(),
    tails: new Map(losses.flatMap(([name, loss]) => (typeof loss === 'string' ? [] : [[name, loss]]))),
  };
}

export function hasKnownHistory({ info }: Answering<Server>): boolean {
  return info.role === 'master' && info.report?.isCurrent !== false;
}

function lossOf(server: Answering<Server>, master: Answering<Server>, known: Known): ReturnType<typeof lossFrom> {
  const { name, info } = server;
  if (isHealthy(server, master) || info.keys === 0) return 'nothing';
  const loss = lossFrom(info.history, master.info.history);
  if (loss !== 'data') return loss;
  if (known.overruled.includes(name)) return { id: info.history.id, offset: 0, end: info.history.offset };
  if (known.conflicts.includes(name)) return 'data';
  // Without an agent, a server forgets its history: all of it with a log, and all but one id while it runs.
  const hasForgotten =
    (info.history.log?.role === 'unknown' && isUntraced(info.history)) ||
    (info.follows !== undefined && (info.report === undefined || master.info.report === undefined));
  return hasForgotten && known.members.includes(name) && master.info.keys > 0 ? 'nothing' : 'data';
}
