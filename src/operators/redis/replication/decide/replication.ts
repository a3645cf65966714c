// With the master known: what each server needs so that it replicates from it, and can replace it.
import { patchObject, pods } from '../../../../kit/index.ts';
import { announced, type AnyEffect, type RedisEffect, serverRef } from '../../effects.ts';
import type { Situation } from '../election/situation.ts';
import { type Answering, answers, isHealthy, isPromotable, type Server } from '../../members.ts';
import { ROLE_LABEL } from '../../names.ts';
import { NORMAL_PRIORITY } from '../../scripts/agent.ts';
import { isUncontested } from './checkpoint.ts';

/** Sentinel prefers the lowest priority above 0. The others stay eligible, should this one fail meanwhile. */
const PREFERRED_PRIORITY = 1;

export function configure(server: Answering<Server>, key: string, value: number): RedisEffect {
  return { type: 'configure', optional: true, server: serverRef(server), key, value: String(value) };
}

export function followEffects(servers: readonly Server[], master: Answering<Server>): RedisEffect[] {
  // It may be promoted only by the effect before these.
  const asMaster = { ...serverRef(master), role: 'master' as const, follows: undefined };
  const isLinkedToOldProcess = (server: Answering<Server>): boolean =>
    server.info.isLinkUp && !isHealthy(server, master) && server.info.history.id !== master.info.history.id;
  return servers
    .filter(answers)
    .filter(
      (server) => server !== master && !server.info.isLoading && (!server.isLeaving || server.info.role === 'master'),
    )
    .filter((server) => server.info.follows !== master.address || isLinkedToOldProcess(server))
    .map((server) => ({ type: 'follow', optional: true, server: serverRef(server), master: asMaster }));
}

/** Moves one replica to the TLS port, or back. The others go on acknowledging, so the master takes writes throughout. */
export function relinkEffects(servers: readonly Server[], master: Answering<Server>, port?: number): RedisEffect[] {
  const replicas = servers
    .filter(answers)
    .filter(({ info, isLeaving }) => info.follows === master.address && !isLeaving);
  const misplaced = replicas.filter(({ info }) => port !== undefined && (info.followsPort ?? port) !== port);
  const next = misplaced.find(({ info }) => !info.isLinkUp) ?? misplaced[0];
  return next ? [{ type: 'follow', optional: true, server: serverRef(next), master: serverRef(master) }] : [];
}

/** `preferred` is the server that Sentinel should choose in a switchover. */
export function priorityEffects(
  servers: readonly Server[],
  master: Answering<Server>,
  preferred?: Server,
): RedisEffect[] {
  const wantedBy = (server: Answering<Server>): number => {
    const { priority, report, follows } = server.info;
    // Its agent raises it from 0, once it has also let Sentinel steer it.
    if (isHealthy(server, master)) {
      if (priority === 0 && report !== undefined) return 0;
      return server === preferred ? PREFERRED_PRIORITY : NORMAL_PRIORITY;
    }
    // Nobody falls behind a master that takes no writes, and one that follows the last master may still be chained.
    const isChained = follows !== master.address && server.info.isLinkUp;
    return master.info.refusal !== undefined || master.info.replicating.includes(server.address) || isChained
      ? priority
      : 0;
  };
  return servers
    .filter(answers)
    .filter((server) => server.info.role === 'slave' && !server.isLeaving && wantedBy(server) !== server.info.priority)
    .map((server) => configure(server, 'replica-priority', wantedBy(server)));
}

/** A master without replicas writes again only once the stored status says that none of them is to be promoted. */
export function masterEffects(master: Answering<Server>, situation: Situation): RedisEffect[] {
  const { refusal, report, history, pingSeconds, enrolment } = master.info;
  const { checkpoint } = situation;
  const isRecordedAlone = checkpoint?.id === history.id && checkpoint.replicas.length === 0;
  const mayWrite =
    refusal === 'NOREPLICAS' && report?.isFenced === true && isRecordedAlone && isUncontested(master, situation);
  return [
    ...(mayWrite ? [configure(master, 'min-replicas-to-write', 0)] : []),
    // A switchover that was cut short leaves it raised.
    ...(pingSeconds !== 1 && enrolment === 'uses' ? [configure(master, 'repl-ping-replica-period', 1)] : []),
  ];
}

export function successorsOf(master: Answering<Server>, servers: readonly Server[]): Answering<Server>[] {
  return servers.filter(isPromotable).filter((server) => isHealthy(server, master));
}

/** A former master loses its clients along with its label. Only once the Service has left it, or they would return. */
export function labelEffects(servers: readonly Server[], master: Server): AnyEffect[] {
  return servers.filter(answers).flatMap((server) => {
    const [current, wanted] = [server.pod.metadata.labels?.[ROLE_LABEL], server === master ? 'master' : 'slave'];
    if (current === wanted || server.isLeaving) return [];
    const patch = patchObject(pods, server.pod, { merge: { metadata: { labels: { [ROLE_LABEL]: wanted } } } });
    const disconnect: RedisEffect[] =
      current === 'master' ? [{ type: 'disconnect', optional: true, server: serverRef(server) }] : [];
    return [
      ...disconnect,
      announced({ ...patch, optional: true }, 'Patch', `Pod ${server.name} with the role ${wanted}`),
    ];
  });
}
