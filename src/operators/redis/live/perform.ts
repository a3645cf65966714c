import { setTimeout as sleep } from 'node:timers/promises';
import { type LiveAccess, type SyncInput, withDeadline } from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import type { RedisEffect, SentinelRef, ServerRef } from '../effects.ts';
import { groupOf, type Member } from '../members.ts';
import { type Component, PORTS } from '../names.ts';
import { passwordOf } from '../password.ts';
import type { Send } from './connection.ts';
import { readSentinel, readServer } from './replies.ts';
import { type Access, refusal, withMember } from './session.ts';

type Use = (send: Send) => Promise<unknown>;
type Handover = Extract<RedisEffect, { type: 'handover' }>;

const PORT = String(PORTS.redis);
/** So that one dead pod does not use up the time of the effects after it. */
const COMMAND_DEADLINE_MS = 2000;
const HANDOVER_MS = 5000;

export function perform(effect: RedisEffect, input: SyncInput<Spec>, live: LiveAccess): Promise<unknown> {
  if (effect.type === 'handover') return handOver(effect, { input, live, purpose: 'write' });
  return withDeadline(COMMAND_DEADLINE_MS, (own) => {
    const signal = AbortSignal.any([own, live.signal]);
    return command(effect, { input, live: { ...live, signal }, purpose: 'write' });
  });
}

function command(effect: Exclude<RedisEffect, Handover>, access: Access): Promise<unknown> {
  const cluster = access.input.parent.metadata.name;
  switch (effect.type) {
    case 'promote':
      return withServer(access, effect.server, (send) => send('REPLICAOF', 'NO', 'ONE'));
    case 'follow':
      return withServer(access, effect.master, () =>
        withServer(access, effect.server, (send) => follow(send, effect, access)),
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

/** Only while the master still is one: two servers that follow each other leave none. */
async function follow(
  send: Send,
  { server, master }: Extract<RedisEffect, { type: 'follow' }>,
  access: Access,
): Promise<void> {
  await send('REPLICAOF', memberNamed(access, 'redis', master.pod).address, PORT);
  if (server.role === 'master') await dropClients(send);
}

function dropClients(send: Send): Promise<unknown> {
  return send('CLIENT', 'KILL', 'TYPE', 'normal');
}

async function monitor(
  send: Send,
  { sentinel, master, options }: Extract<RedisEffect, { type: 'monitor' }>,
  { input }: Access,
): Promise<void> {
  const cluster = input.parent.metadata.name;
  if (sentinel.master !== master) {
    if (sentinel.master !== undefined) await send('SENTINEL', 'REMOVE', cluster);
    await send('SENTINEL', 'MONITOR', cluster, master, PORT, String(options.quorum));
  }
  const password = passwordOf(input)?.value;
  const credentials = password !== undefined && password.length > 0 ? ['auth-pass', password] : [];
  await send('SENTINEL', 'SET', cluster, ...credentials, ...Object.entries(options).flat().map(String));
}

/** Loses no write: the master takes none from before its successor has caught up until it is a replica itself. */
function handOver({ server, to, via }: Handover, access: Access): Promise<unknown> {
  const { input, live } = access;
  const target = memberNamed(access, 'redis', to.pod);
  const { address } = target;
  // On a new connection each time: Sentinel drops all clients of the server that it promotes.
  const isPromoted = (): Promise<boolean> =>
    withMember({ ...access, purpose: 'read' }, 'redis', target, readServer).then(
      ({ role }) => role === 'master',
      () => false,
    );
  const until = async (isDone: () => Promise<boolean>, signal: AbortSignal): Promise<void> => {
    while (!(await isDone())) await sleep(20, undefined, { signal });
  };
  const directly = async (master: Send): Promise<void> => {
    // By its announced name: the master does not know it by its IP.
    await master('FAILOVER', 'TO', address, PORT, 'TIMEOUT', String(HANDOVER_MS));
    await until(async () => !(await readServer(master)).isFailingOver, live.signal);
    if ((await readServer(master)).role === 'master') throw refusal(`${to.pod} did not catch up in time`);
  };
  const throughSentinel = async (master: Send, successor: Send, sentinel: Send): Promise<void> => {
    await master('CLIENT', 'PAUSE', String(HANDOVER_MS), 'WRITE');
    try {
      const { offset } = await readServer(master);
      // Sentinel must be left enough of the pause to promote in.
      await withDeadline(HANDOVER_MS / 4, (signal) =>
        until(async () => (await readServer(successor)).offset >= offset, signal),
      );
      await sentinel('SENTINEL', 'FAILOVER', input.parent.metadata.name);
    } catch (error) {
      await master('CLIENT', 'UNPAUSE');
      throw error;
    }
    await until(isPromoted, live.signal);
    await master('REPLICAOF', address, PORT);
    await master('CLIENT', 'UNPAUSE');
  };
  return withServer(access, server, (master) =>
    withServer(access, to, (successor) =>
      via === undefined
        ? directly(master)
        : withSentinel(access, via, (sentinel) => throughSentinel(master, successor, sentinel)),
    ),
  );
}

function memberNamed({ input }: Access, component: Component, name: string): Member {
  const member = groupOf(input, component).members.find((candidate) => candidate.name === name);
  if (member === undefined) throw refusal(`${name} is not a pod of this cluster`);
  return member;
}

/** A server that has restarted since it was observed may be empty, and one with a new role is no longer ours to move. */
function withServer(access: Access, ref: ServerRef, use: Use): Promise<unknown> {
  return withMember(access, 'redis', memberNamed(access, 'redis', ref.pod), async (send) => {
    const { runId, role, follows } = await readServer(send);
    if (runId !== ref.runId || role !== ref.role || follows !== ref.follows) throw changed(ref.pod);
    return use(send);
  });
}

function withSentinel(access: Access, ref: SentinelRef, use: Use): Promise<unknown> {
  return withMember(access, 'sentinel', memberNamed(access, 'sentinel', ref.pod), async (send) => {
    const { monitoring } = await readSentinel(send, access.input.parent.metadata.name);
    if (monitoring?.master !== ref.master || monitoring?.isFailingOver === true) throw changed(ref.pod);
    return use(send);
  });
}

function changed(pod: string): Error {
  return refusal(`${pod} has changed since it was observed`);
}
