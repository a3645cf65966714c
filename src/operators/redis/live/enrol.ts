import { PING_RULES, REPLICA_RULES, STEER_RULES, USERS, WATCH_RULES } from '../config/users.ts';
import type { InternalPasswords } from '../children/internal-passwords.ts';
import type { RedisEffect } from '../effects.ts';
import type { Send } from './connection.ts';
import { readSentinel } from './sentinel-replies.ts';
import { readServer } from './server-replies.ts';
import { type Access, requirePasswords, withMember } from './session.ts';
import { dropClients, memberNamed } from './targets.ts';

type Enrol = Extract<RedisEffect, { type: 'enrol' }>;

/** In each step, what `observe` looks for is written last. */
export function enrol({ component, pod, to }: Enrol, access: Access): Promise<unknown> {
  const passwords = requirePasswords(access.input);
  return withMember(access, component, memberNamed(access, component, pod), (send) => {
    if (to === 'accepts') return addUsers(send, component === 'redis', passwords);
    return component === 'redis' ? signInAsReplica(send, passwords) : signInAsSentinel(send, passwords, access);
  });
}

async function addUsers(send: Send, isServer: boolean, passwords: InternalPasswords): Promise<void> {
  const add = (account: keyof InternalPasswords, rules: string): Promise<unknown> =>
    send('ACL', 'SETUSER', USERS[account], 'on', `>${passwords[account]}`, ...rules.split(' '));
  await add('admin', '+@all');
  if (isServer) await add('replica', REPLICA_RULES);
  await add('sentinel', isServer ? `${WATCH_RULES} ${PING_RULES} ${STEER_RULES}` : '&* +@all');
  // A sentinel signs in only when it connects. A parked server has no other clients to disturb.
  const info = isServer ? await readServer(send) : undefined;
  if (info === undefined || (info.role === 'slave' && info.follows === undefined)) await dropClients(send);
}

function signInAsReplica(send: Send, { replica }: InternalPasswords): Promise<unknown> {
  const replication = ['repl-backlog-ttl', '0', 'repl-ping-replica-period', '1'];
  return send('CONFIG', 'SET', ...replication, 'masterauth', replica, 'masteruser', USERS.replica);
}

async function signInAsSentinel(send: Send, { sentinel }: InternalPasswords, { input }: Access): Promise<void> {
  const cluster = input.parent.metadata.name;
  if ((await readSentinel(send, cluster)).monitoring !== undefined) {
    await send('SENTINEL', 'SET', cluster, 'auth-user', USERS.sentinel, 'auth-pass', sentinel);
  }
  await send('SENTINEL', 'CONFIG', 'SET', 'sentinel-user', USERS.sentinel);
  await send('SENTINEL', 'CONFIG', 'SET', 'sentinel-pass', sentinel);
}
