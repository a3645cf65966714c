// The force-master annotation. It acts once: one that was left in place must not decide the next failure too.
import { descendsFrom, isOnLine, reaches } from '../../history.ts';
import { answers, isAvailable, isHealthy, isMaster, type Server } from '../../members.ts';
import type { ForcedMaster } from '../../schema.ts';
import type { Election } from './index.ts';
import { choose, type Situation, waitFor } from './situation.ts';

export interface Force {
  /** The annotation's value, and that pod's ordinal if it could be one of ours. */
  readonly pod: string | undefined;
  readonly ordinal: number | undefined;
  readonly stored: ForcedMaster | undefined;
  readonly isStopped: boolean;
}

export interface Forced {
  readonly election: Election;
  readonly forcedMaster: ForcedMaster | undefined;
  /** Why the annotation has just been found to have no effect. */
  readonly ignoredBecause?: string;
}

/** The servers that the user has overruled take no part, so long as the data that was chosen is still there. */
export function withoutOverruled(situation: Situation, overruled: readonly string[]): Situation {
  const { servers, checkpoint, appointed } = situation;
  const chosen = servers.find((server) => server === situation.recorded && !overruled.includes(server.name));
  const rest = servers.filter((server) => !overruled.includes(server.name) || mayHaveCopied(server, chosen, situation));
  const isChosenLost = rest.every(
    (server) =>
      isAvailable(server) && !(checkpoint && isOnLine(server.info.history, checkpoint)) && server.info.keys === 0,
  );
  if (isChosenLost) return situation;
  const standing = rest.find((server) => server === appointed && (answers(server) || !overruled.includes(server.name)));
  return { ...situation, servers: rest, appointed: standing };
}

/** No sync may have seen it replicate. Just after the promotion, the checkpoint is still from before the user's choice. */
function mayHaveCopied({ info }: Server, chosen: Server | undefined, { checkpoint }: Situation): boolean {
  if (checkpoint === undefined) return false;
  if (chosen !== undefined && isMaster(chosen) && descendsFrom(chosen.info.history, checkpoint)) return false;
  if (info === undefined || info.isLoading) return true;
  return reaches(info.history, checkpoint) || reaches(checkpoint, info.history);
}

export function withForce(natural: Election, situation: Situation, hasConflicts: boolean, force: Force): Forced {
  const { pod, ordinal, stored } = force;
  const { servers, volumes } = situation;
  const lasting = { election: natural, forcedMaster: stillOverruled(stored, pod, natural, servers) };
  if (pod === undefined || pod === stored?.pod || force.isStopped || servers.length === 0) return lasting;
  const ignored = (ignoredBecause: string): Forced => ({
    election: natural,
    forcedMaster: { pod, outcome: 'Ignored', overruled: lasting.forcedMaster?.overruled },
    ignoredBecause,
  });
  if (ordinal === undefined || ordinal >= Math.max(servers.length, volumes)) return ignored('there is no such server');
  if (natural.outcome === 'confirmed' && !hasConflicts && servers.filter(isMaster).length === 1) {
    return ignored(`${natural.master.name} is the master, and no server holds other data`);
  }

  const rule = 'force-master';
  const named = servers.find(({ name }) => name === pod);
  if (named === undefined || !isAvailable(named)) {
    if (natural.outcome === 'confirmed') return lasting;
    return { ...lasting, election: { ...waitFor(named ? [named] : [], ordinal + 1), rule } };
  }
  const overruled = servers.filter((server) => server !== named).map(({ name }) => name);
  return {
    election: { ...choose(named, 'the annotation names it'), rule },
    forcedMaster: { pod, outcome: 'Applied', overruled },
  };
}

/** A server stays overruled until it has copied the master, also once the annotation is gone. */
function stillOverruled(
  stored: ForcedMaster | undefined,
  pod: string | undefined,
  election: Election,
  servers: readonly Server[],
): ForcedMaster | undefined {
  const master = 'master' in election ? election.master : undefined;
  const overruled = (stored?.overruled ?? []).filter((name) => {
    const server = servers.find((candidate) => candidate.name === name);
    return server !== undefined && !(answers(server) && isHealthy(server, master));
  });
  const spent = pod === stored?.pod ? pod : undefined;
  if (stored === undefined || (spent === undefined && overruled.length === 0)) return undefined;
  return { pod: spent, outcome: stored.outcome, overruled };
}
