// A switchover loses no write: the master takes none from before its successor has caught up until it is a replica itself.
import { setTimeout as sleep } from 'node:timers/promises';
import { withDeadline } from '../../../kit/index.ts';
import type { RedisEffect, SentinelRef, ServerRef } from '../effects.ts';
import { SWITCHOVER_PAUSE_MS } from '../scripts/pre-stop.ts';
import { linkPortOf } from '../shared/tls.ts';
import { ReplyError, type Send } from './connection.ts';
import { readSentinel } from './sentinel-replies.ts';
import { readServer } from './server-replies.ts';
import { type Access, refusal, withMember } from './session.ts';
import { memberNamed, withSentinel, withServer } from './targets.ts';

type Switchover = Extract<RedisEffect, { type: 'handover' }>;

const CATCH_UP_MS = 2000;

/** Resolves to the name of the new master. */
export function switchOver(effect: Switchover, access: Access): Promise<string> {
  const { server, to, via } = effect;
  return withServer(access, server, (master) =>
    via === undefined ? directly(master, to, access) : throughSentinel(master, via, effect, access),
  );
}

async function until<T>(find: () => Promise<T | false>, signal: AbortSignal): Promise<T> {
  for (;;) {
    const found = await find();
    if (found !== false) return found;
    await sleep(20, undefined, { signal });
  }
}

async function directly(master: Send, to: ServerRef, access: Access): Promise<string> {
  // By its announced name, and the port of its link's kind: the master does not know it by any other.
  const { address } = memberNamed(access, 'redis', to.pod);
  await withServer(access, to, (_send, { priority, followsPort }) => {
    if (priority === 0) throw refusal(`${to.pod} can no longer be promoted`);
    return master('FAILOVER', 'TO', address, String(followsPort), 'TIMEOUT', String(CATCH_UP_MS));
  });
  const { role } = await until(async () => {
    const info = await readServer(master);
    return !info.isFailingOver && info;
  }, access.live.signal);
  if (role === 'master') throw refusal(`${to.pod} did not catch up in time`);
  return to.pod;
}

async function throughSentinel(
  master: Send,
  via: SentinelRef,
  { to, others }: Switchover,
  access: Access,
): Promise<string> {
  const candidates = [to, ...others];
  await withSentinel(access, via, async (sentinel) => {
    // The pause may also be that of another call, or of the preStop hook, whose failover has begun meanwhile.
    const isUnmoved = async (): Promise<boolean> => {
      const { monitoring } = await readSentinel(sentinel, access.input.parent.metadata.name);
      return monitoring?.isFailingOver !== true && monitoring?.master === via.master;
    };
    const giveUp = async (): Promise<void> => {
      const isMaster = (await readServer(master)).role === 'master';
      if (!isMaster || ((await isUnmoved()) && (await findPromoted(master, candidates, access)) === false))
        await resume(master);
    };
    // A ping after the promotion would put the master ahead of its successor, and cost it a full copy.
    await master('CONFIG', 'SET', 'repl-ping-replica-period', '3600');
    await master('CLIENT', 'PAUSE', String(SWITCHOVER_PAUSE_MS), 'WRITE');
    try {
      await awaitCatchUp((await readServer(master)).history.offset, candidates, access);
      // Sentinel would replace whichever server is the master by now, and only this one is paused.
      const isStill = (await isUnmoved()) && (await readServer(master)).role === 'master';
      if (!isStill) throw refusal('another switchover has begun');
    } catch (error) {
      await giveUp();
      throw error;
    }
    await sentinel('SENTINEL', 'FAILOVER', access.input.parent.metadata.name).catch(async (error: unknown) => {
      // After anything but a clear refusal, a replica may yet be promoted.
      if (error instanceof ReplyError && error.word !== 'INPROG') await giveUp();
      throw error;
    });
  });
  const promoted = await until(() => findPromoted(master, candidates, access), access.live.signal);
  await master('REPLICAOF', memberNamed(access, 'redis', promoted).address, String(linkPortOf(access.input)));
  await resume(master);
  return promoted;
}

function awaitCatchUp(offset: number, replicas: readonly ServerRef[], access: Access): Promise<unknown> {
  return withDeadline(CATCH_UP_MS, async (signal) => {
    const live = { ...access.live, signal };
    const hasIt = async (send: Send): Promise<boolean> => (await readServer(send)).history.offset >= offset;
    const waits = replicas.map((replica) =>
      withServer({ ...access, live }, replica, (send) => until(() => hasIt(send), signal)),
    );
    await Promise.all(waits);
  });
}

async function resume(master: Send): Promise<void> {
  await master('CLIENT', 'UNPAUSE');
  await master('CONFIG', 'SET', 'repl-ping-replica-period', '1');
}

/** On a new connection: Sentinel drops all clients of the server that it promotes. */
async function findPromoted(master: Send, candidates: readonly ServerRef[], access: Access): Promise<string | false> {
  const { role, replicating } = await readServer(master);
  for (const { pod } of candidates) {
    const member = memberNamed(access, 'redis', pod);
    if (role === 'master' && replicating.includes(member.address)) continue;
    const info = await withMember(access, 'redis', member, readServer).catch(() => undefined);
    if (info?.role === 'master') return pod;
  }
  return false;
}
