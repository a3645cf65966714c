// What an election goes by, and what it can come to.
import { describePoint, type History, isOnLine } from '../../history.ts';
import { type Answering, answers, isAvailable, namesOf, type Sentinel, type Server } from '../../members.ts';

/** The checkpoint in the stored status. */
export interface Checkpoint extends History {
  readonly servers: number;
  readonly replicas: readonly string[];
  readonly sentinelEpoch: number;
}

/** What Keelhook and the kubelet have seen of a server, for when it does not answer. */
export interface Sightings {
  readonly runId: string | undefined;
  readonly unhealthySeconds: number;
  readonly notReadySeconds: number | undefined;
}

export interface Situation {
  readonly servers: readonly Server[];
  readonly sentinels: readonly Sentinel[];
  /** The master in the stored status. */
  readonly recorded: Server | undefined;
  /** The server that the sentinels have promoted since the checkpoint. */
  readonly appointed: Server | undefined;
  readonly checkpoint: Checkpoint | undefined;
  /** How many servers there are, those that take no part included, and how many it takes to read every volume. */
  readonly size: number;
  readonly volumes: number;
  sightingsOf(server: Server): Sightings;
}

export type Verdict =
  | { readonly outcome: 'confirmed' | 'promote'; readonly master: Answering<Server> }
  /** Another party is choosing. `via` is a sentinel to tell to start, and `master` the one it has already promoted. */
  | { readonly outcome: 'failover'; readonly via?: Sentinel; readonly master?: Answering<Server> }
  /** `needs` is how many servers must run before there can be a decision. */
  | { readonly outcome: 'wait'; readonly reason: 'WaitingForMembers' | 'AmbiguousHistory'; readonly needs?: number };

export type Ruling = Verdict & { readonly why: string };

export function choose(master: Answering<Server>, why: string): Ruling {
  return { outcome: master.info.role === 'master' ? 'confirmed' : 'promote', master, why };
}

export function waitFor(servers: readonly Server[], needs?: number): Ruling {
  const absent = servers
    .filter((server) => !isAvailable(server))
    .map((server) => `${server.name} (${absence(server)})`);
  const all = needs ? `${needs} servers, as any of their volumes may hold the newest data` : 'the servers';
  const why = absent.length > 0 ? absent.join(', ') : all;
  return { outcome: 'wait', reason: 'WaitingForMembers', needs, why: `Waiting for ${why}` };
}

function absence({ pod, info, isLeaving, failure }: Server): string {
  if (pod === undefined) return 'no pod';
  if (isLeaving) return 'stopping';
  return info === undefined ? (failure ?? 'not running') : 'loading';
}

export function cannotTell(servers: readonly Server[], { sentinels }: Situation): Ruling {
  const names = servers.map(({ name }) => name).join(' and ');
  const silent = sentinels.filter((sentinel) => !answers(sentinel));
  const naming = sentinels.filter(({ info }) => info?.monitoring !== undefined);
  if (silent.length > 0 && 2 * naming.length <= sentinels.length) {
    const why = `${names} hold different data. Waiting for ${namesOf(silent)}, which may know whose is newer`;
    return { outcome: 'wait', reason: 'WaitingForMembers', why };
  }
  return {
    outcome: 'wait',
    reason: 'AmbiguousHistory',
    why: `${names} hold different data, and nothing shows whose is newer`,
  };
}

/** Its data is that of the last master known, or goes on from it. */
export function isCurrent(server: Answering<Server>, { checkpoint, appointed }: Situation): boolean {
  return checkpoint === undefined || server === appointed || isOnLine(server.info.history, checkpoint);
}

/** For the log. */
export function describeServer(server: Server): string {
  if (!answers(server) || server.info.isLoading) return `${server.name} ${absence(server)}`;
  const { role, follows, history, keys, priority, isLinkUp, silentSeconds } = server.info;
  const replica =
    follows === undefined
      ? 'parked'
      : `replica (link ${isLinkUp ? 'up' : 'down'}, silent ${silentSeconds} s, priority ${priority})`;
  const [parent] = history.ancestors;
  const origin = parent === undefined ? '' : ` from ${describePoint(parent)}`;
  return `${server.name} ${role === 'master' ? 'master' : replica} at ${describePoint(history)}${origin} with ${keys} keys`;
}
