// What a plan can ask of servers and sentinels. None holds a password, but one holds hashes of some.
import { type BuiltInEffect, type Effect, emitEvent } from '../../kit/index.ts';
import type { Answering, Sentinel, Server } from './members.ts';
import type { Component } from './names.ts';
import type { Enrolment, ServerInfo } from './observations.ts';
import type { AccessEffect } from './shared/access.ts';
import type { NodeEffect } from './sharding/effects.ts';

/** A server as it was observed. It gets no command once it has restarted or changed its role. */
export interface ServerRef extends Pick<ServerInfo, 'runId' | 'role' | 'follows'> {
  readonly pod: string;
  /** A master's replication id, which shows that it has been demoted and promoted again. */
  readonly id?: string;
}

/** A sentinel as it was observed. It gets no command once it names another master, or has begun a failover. */
export interface SentinelRef {
  readonly pod: string;
  readonly master: string | undefined;
}

export type RedisEffect = Effect &
  (
    | { readonly type: 'makePasswords' }
    | AccessEffect
    | NodeEffect
    | { readonly type: 'enrol'; readonly component: Component; readonly pod: string; readonly to: Enrolment }
    | { readonly type: 'promote'; readonly server: ServerRef }
    | { readonly type: 'follow'; readonly server: ServerRef; readonly master: ServerRef }
    | { readonly type: 'configure'; readonly server: ServerRef; readonly key: string; readonly value: string }
    | { readonly type: 'disconnect'; readonly server: ServerRef }
    | {
        /** A switchover. The name is a label of a metric, so it stays. */
        readonly type: 'handover';
        readonly server: ServerRef;
        readonly to: ServerRef;
        /** The other replicas that Sentinel might choose after all. */
        readonly others: readonly ServerRef[];
        readonly via?: SentinelRef;
      }
    | { readonly type: 'failover' | 'forget'; readonly sentinel: SentinelRef }
    | {
        readonly type: 'monitor';
        readonly sentinel: SentinelRef;
        readonly master: string;
        readonly options: Readonly<Record<string, number>>;
        /** It forgets what it knows, even if it already names this master. */
        readonly isAfresh: boolean;
      }
  );

export type AnyEffect = BuiltInEffect | RedisEffect;

export function serverRef({ name, info: { runId, role, follows, history } }: Answering<Server>): ServerRef {
  return { pod: name, runId, role, follows, id: role === 'master' ? history.id : undefined };
}

export function sentinelRef({ name, info }: Sentinel): SentinelRef {
  return { pod: name, master: info?.monitoring?.master };
}

/** The original operator's Events for a write to a pod, claim or volume. */
export function announced<T extends Effect>(effect: T, verb: 'Patch' | 'Delete', what: string): T {
  const message = `${verb.toLowerCase()} ${what}`;
  const announce = {
    done: emitEvent('Normal', `Successful${verb}`, message),
    failed: emitEvent('Warning', `Failed${verb}`, message),
  };
  return { ...effect, announce };
}
