import type { PersistentVolume, PlanInput } from '../../kit/index.ts';
import type { Spec } from './defaults.ts';
import { type History, olderThan, type Tail, withRecorded } from './history.ts';
import type { Settings, Status } from './schema.ts';
import type { Acl } from './shared/acl.ts';
import type { NodeInfo } from './sharding/observations.ts';

/** What the agent beside a server has found. */
export interface Report {
  /** False for a second or so after the replication id has changed. */
  readonly isCurrent: boolean;
  /** Whether `min-replicas-to-write` is ours to set. */
  readonly isFenced: boolean;
  /** The permission to promote itself, as its mounted ConfigMap has it. */
  readonly alone: string | undefined;
  readonly isVolumeFull: boolean;
  /** For how long its link was silent before it went down. */
  readonly idledSeconds: number;
  /** What it last lost by copying a master. */
  readonly discarded: Tail | undefined;
}

/** How far a pod that started without the internal users has been given them. Any other pod `uses` them. */
export type Enrolment = 'none' | 'accepts' | 'uses';

/** What a server says of itself. */
export interface ServerInfo {
  /** Changes with each start. */
  readonly runId: string;
  /** Such as `valkey 9.1.0`. */
  readonly version?: string;
  readonly role: 'master' | 'slave';
  /** The address that a replica follows. `undefined` for a master, and for a server that is parked. */
  readonly follows: string | undefined;
  readonly followsPort?: number;
  readonly isLinkUp: boolean;
  /** How long a replica has not heard from its master. */
  readonly silentSeconds: number;
  /** Also until its agent has first reported. */
  readonly isLoading: boolean;
  readonly isFailingOver: boolean;
  /** Above 0 only on a replica that has caught up since it started, and is not known to have fallen behind. */
  readonly priority: number;
  readonly pingSeconds: number;
  readonly history: History;
  readonly keys: number;
  readonly connectedReplicas: number;
  /** The addresses of the replicas that have acknowledged in the last seconds. */
  readonly replicating: readonly string[];
  /** The error that a write to it would get, if it is a master. */
  readonly refusal: 'MISCONF' | 'NOREPLICAS' | 'OOM' | undefined;
  /** Whether it keeps a dump or a log at all. */
  readonly isPersistent: boolean;
  readonly isSaveFailing: boolean;
  /** `undefined` in a pod that has no agent. */
  readonly report: Report | undefined;
  readonly acl?: Acl;
  readonly enrolment: Enrolment;
}

/** A replica as one sentinel last saw it, which can be ten seconds ago. */
export interface KnownReplica {
  readonly address: string;
  readonly runId: string;
  readonly isUp: boolean;
  readonly priority: number;
  readonly offset: number;
}

export interface Monitoring {
  /** The address of the pod that it takes for the master. */
  readonly master: string;
  /** Sentinels adopt the master of the highest. It is 0 once we register one, and rises with each failover. */
  readonly epoch: number;
  /** Of whatever answers at that address. Empty until something has. */
  readonly masterRunId: string;
  /** How long it has had no good answer from the master. */
  readonly silentSeconds: number;
  readonly isMasterDown: boolean;
  readonly isFailingOver: boolean;
  readonly hasQuorum: boolean;
  /** The quorum and the tuning values, by their names in `SENTINEL SET`. */
  readonly options: Readonly<Record<string, number>>;
  readonly otherSentinels: number;
  readonly replicas: readonly KnownReplica[];
  /** It also knows replicas by the port that they had before TLS was turned on or off, and cannot reach them there. */
  readonly hasStrays?: boolean;
}

export interface SentinelInfo {
  /** `undefined` until a master is registered with it. */
  readonly monitoring: Monitoring | undefined;
  readonly acl?: Acl;
  readonly enrolment: Enrolment;
}

/** An answer, or why there was none. */
export type Answer<Info> = { readonly info: Info } | { readonly failure: string; readonly hasTimedOut?: boolean };

/** Keyed by pod name, and for volumes by claim name. */
export interface Observed {
  readonly servers: ReadonlyMap<string, Answer<ServerInfo>>;
  readonly sentinels: ReadonlyMap<string, Answer<SentinelInfo>>;
  /** In cluster mode, in place of those two. */
  readonly nodes?: ReadonlyMap<string, Answer<NodeInfo>>;
  readonly volumes: ReadonlyMap<string, PersistentVolume>;
}

export type Input = PlanInput<Spec, Status, Observed, Settings>;

/**
 * An id has the same ancestors wherever it is seen. A replica lists its own former ids until its agent has read the
 * master's, which the master may not live to tell. `recorded` is the line in the checkpoint.
 */
export function withSharedAncestors(
  answers: ReadonlyMap<string, Answer<ServerInfo>>,
  recorded: History | undefined,
): Map<string, Answer<ServerInfo>> {
  const infos = [...answers.values()].flatMap((answer) => ('info' in answer ? [answer.info] : []));
  const completed = (history: History): History => {
    const [parent] =
      infos.find((info) => info.role === 'master' && info.history.id === history.id)?.history.ancestors ?? [];
    const longest = [history, ...infos.map((info) => info.history)]
      .map((other) => olderThan(history.id, other))
      .filter((line) => parent === undefined || line[0]?.id === parent.id)
      .reduce((a, b) => (b.length > a.length ? b : a));
    return withRecorded({ ...history, ancestors: longest }, recorded);
  };
  return new Map(
    [...answers].map(([name, answer]) => [
      name,
      'info' in answer ? { info: { ...answer.info, history: completed(answer.info.history) } } : answer,
    ]),
  );
}
