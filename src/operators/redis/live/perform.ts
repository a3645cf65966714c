import { randomBytes } from 'node:crypto';
import { type LiveAccess, type SyncInput, withDeadline } from '../../../kit/index.ts';
import { passwordsFrom } from '../children/internal-passwords.ts';
import { USERS } from '../config/users.ts';
import type { Spec } from '../defaults.ts';
import type { RedisEffect } from '../effects.ts';
import type { ServerInfo } from '../observations.ts';
import type { Status } from '../schema.ts';
import { setDirectives, setUsers } from '../shared/access-commands.ts';
import { linkPortOf } from '../shared/tls.ts';
import { isNodeEffect, type NodeEffect } from '../sharding/effects.ts';
import { performOnNodes } from '../sharding/live/perform.ts';
import type { Send } from './connection.ts';
import { enrol } from './enrol.ts';
import { type Access, requirePasswords, withMember } from './session.ts';
import { switchOver } from './switchover.ts';
import { dropClients, memberNamed, withSentinel, withServer } from './targets.ts';

/** So that one dead pod does not use up the time of the effects after it. */
const COMMAND_DEADLINE_MS = 2000;

export function perform(effect: RedisEffect, input: SyncInput<Spec, Status>, live: LiveAccess): Promise<unknown> {
  if (isNodeEffect(effect)) return performOnNodes(effect, { input, live });
  if (effect.type === 'handover') return switchOver(effect, { input, live });
  return withDeadline(COMMAND_DEADLINE_MS, (own) =>
    command(effect, { input, live: { ...live, signal: AbortSignal.any([own, live.signal]) } }),
  );
}

async function command(
  effect: Exclude<RedisEffect, { type: 'handover' } | NodeEffect>,
  access: Access,
): Promise<unknown> {
  const cluster = access.input.parent.metadata.name;
  switch (effect.type) {
    case 'makePasswords':
      return passwordsFrom(() => randomBytes(32).toString('hex'));
    case 'enrol':
      return enrol(effect, access);
    case 'setUsers':
      return withMember(access, effect.component, memberNamed(access, effect.component, effect.pod), (send) =>
        setUsers(send, effect),
      );
    case 'setDirectives':
      return withMember(access, 'redis', memberNamed(access, 'redis', effect.pod), (send) =>
        setDirectives(send, effect),
      );
    case 'promote':
      return withServer(access, effect.server, promote);
    case 'follow':
      // Only while the master still is one: two servers that follow each other leave none.
      return withServer(access, effect.master, () =>
        withServer(access, effect.server, (send, info) => follow(send, info, effect, access)),
      );
    case 'configure':
      return withServer(access, effect.server, (send) => send('CONFIG', 'SET', effect.key, effect.value));
    case 'disconnect':
      return withServer(access, effect.server, dropClients);
    case 'failover':
      return withSentinel(access, effect.sentinel, (send) => send('SENTINEL', 'FAILOVER', cluster));
    case 'forget':
      return withSentinel(access, effect.sentinel, (send) => send('SENTINEL', 'RESET', cluster));
    case 'monitor':
      return withSentinel(access, effect.sentinel, (send) => monitor(send, effect, access));
  }
}

/** It has no replica yet, so it must not wait for one. Its agent undoes that once one acknowledges. */
async function promote(send: Send, { report }: ServerInfo): Promise<void> {
  await send('REPLICAOF', 'NO', 'ONE');
  if (report?.isFenced === true) await send('CONFIG', 'SET', 'min-replicas-to-write', '0');
}

async function follow(
  send: Send,
  { followsPort }: ServerInfo,
  { server, master }: Extract<RedisEffect, { type: 'follow' }>,
  access: Access,
): Promise<void> {
  const { address } = memberNamed(access, 'redis', master.pod);
  const port = linkPortOf(access.input);
  // With the same address, REPLICAOF would keep a link to a process that is gone.
  if (server.follows === address && followsPort === port) await send('CLIENT', 'KILL', 'TYPE', 'master');
  await send('REPLICAOF', address, String(port));
  if (server.role !== 'master') return;
  await send('CONFIG', 'SET', 'replica-priority', '0');
  // A switchover that was cut short leaves its pause behind, which would also hold up replication.
  await send('CLIENT', 'UNPAUSE');
  await dropClients(send);
}

async function monitor(
  send: Send,
  { sentinel, master, options, isAfresh }: Extract<RedisEffect, { type: 'monitor' }>,
  { input }: Access,
): Promise<void> {
  const cluster = input.parent.metadata.name;
  const login = ['auth-user', USERS.sentinel, 'auth-pass', requirePasswords(input).sentinel];
  if (sentinel.master !== master || isAfresh) {
    if (sentinel.master !== undefined) await send('SENTINEL', 'REMOVE', cluster);
    await send('SENTINEL', 'MONITOR', cluster, master, String(linkPortOf(input)), String(options.quorum));
  }
  await send('SENTINEL', 'SET', cluster, ...login, ...Object.entries(options).flat().map(String));
}
