// The one step towards the wanted pods: replace one, switch over, or change the count by one.
import { containerStatus } from '../../../../kit/index.ts';
import { type Answering, answers, type Group, isMaster, isParked, isSettled, type Server } from '../../members.ts';
import type { ServerInfo } from '../../observations.ts';

export interface Step {
  /** How many pods the set should ask for. */
  readonly size: number;
  readonly replace?: Server;
  /** The master should switch over to one of these. */
  readonly successors?: readonly Answering<Server>[];
  /** The master is not stopped as the spec asks, because it cannot save. */
  readonly unsaved?: Server;
}

export interface Rollout {
  readonly group: Group<ServerInfo>;
  readonly wanted: number;
  /** The confirmed master, once the sentinels know of it. */
  readonly master: Answering<Server> | undefined;
  /** Enough pods for the master, or for every volume that an election must see. 0 if there has never been any data. */
  readonly minSize: number;
  /** `undefined` until the StatefulSet has taken in its latest template. */
  readonly outdated: readonly Server[] | undefined;
}

export function nextStep(rollout: Rollout): Step {
  const { group, wanted, minSize, master, outdated } = rollout;
  if (wanted === 0) return unlessUnsaved(rollout, { size: 0 });
  // Any of those volumes may hold the newest data, so their pods return even if they are beyond the wanted count.
  if (group.size === 0) return { size: Math.max(wanted, minSize) };
  const size = Math.max(group.size, minSize);
  if (outdated === undefined || size !== group.size) return { size };

  const broken = outdated.findLast((server) => isBroken(server, rollout));
  if (broken !== undefined) return { size, replace: broken };
  if (canDropUnhealthyLast(rollout)) return { size: size - 1 };
  if (master === undefined || !group.members.every((server) => isFit(server, master, outdated))) return { size };
  if (outdated.length === 0) return scale(group, master, wanted);
  const step = { size, ...upgrade(group.members, master, outdated, wanted) };
  return step.replace === master ? unlessUnsaved(rollout, step) : step;
}

/** A broken sidecar keeps its pod unready. In an outdated pod, it must not hold up the rollout that corrects it. */
function isFit(server: Server, master: Server, outdated: readonly Server[]): boolean {
  return isSettled(server, master, outdated.includes(server) ? server.isUp : server.isReady);
}

/** Stopping the last copy of data that cannot be saved would lose it. */
function unlessUnsaved({ group: { members, size } }: Rollout, step: Step): Step {
  const cannotSave = ({ info }: Server): boolean =>
    info !== undefined && info.isPersistent && (info.isSaveFailing || info.report?.isVolumeFull === true);
  const unsaved = members.find((server) => isMaster(server) && !server.isLeaving && cannotSave(server));
  return unsaved === undefined ? step : { size, unsaved };
}

/** It serves nobody and holds nothing that is not on its volume, so a corrected spec need not wait for it. */
function isBroken(server: Server, { master, minSize }: Rollout): boolean {
  if (server === master || server.isUp || server.isLeaving) return false;
  if (master !== undefined) return !answers(server) || (server.info.role === 'slave' && server.info.priority === 0);
  if (answers(server)) return isParked(server) && server.info.isLoading;
  // With no master, one that runs and does not answer may hold the only copy.
  return minSize === 0 || containerStatus(server.pod, 'redis')?.state?.running === undefined;
}

/** Lets the user take back pods that never started. With no master, only if there has never been one. */
function canDropUnhealthyLast({ group: { members, size }, wanted, master, minSize }: Rollout): boolean {
  const last = members.at(-1);
  if (Math.max(wanted, minSize) >= size || last?.ordinal !== size - 1) return false;
  return master === undefined ? minSize === 0 && !answers(last) : !isMaster(last) && !isSettled(last, master);
}

/** Replicas first, highest ordinal first. The master is replaced only once it has become a replica. */
function upgrade(
  members: readonly Server[],
  master: Server,
  outdated: readonly Server[],
  wanted: number,
): Omit<Step, 'size'> {
  const replica = outdated.findLast((server) => server !== master);
  if (replica !== undefined || members.length === 1) return { replace: replica ?? master };
  const others = members.filter(answers).filter((server) => server !== master);
  const surviving = others.filter(({ ordinal }) => ordinal < wanted);
  return { successors: surviving.length > 0 ? surviving : others };
}

function scale({ members, size }: Group<ServerInfo>, master: Server, wanted: number): Step {
  if (master.ordinal >= wanted)
    return { size, successors: members.filter(answers).filter(({ ordinal }) => ordinal < wanted) };
  return { size: size + Math.sign(wanted - size) };
}
