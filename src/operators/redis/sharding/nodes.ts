import type { Answering, Member } from '../members.ts';
import type { NodeInfo } from './observations.ts';

/** A master pings each second. */
const MAX_SILENT_SECONDS = 4;

export type Server = Member<NodeInfo>;
export type Node = Answering<Server>;

export const isLone = ({ info }: Node): boolean => info.table.size === 1;
export const isOpenMaster = ({ info }: Node): boolean => info.role === 'master' && !info.isHeld;
export const isGoing = ({ info, isLeaving }: Node): boolean => isLeaving || info.isStopping;

/** A replica that has caught up with this master, and hears from it. */
export function isReplicating({ info }: Server, master: Node): boolean {
  if (info === undefined || info.isStopping || info.masterId !== master.info.id) return false;
  return info.isSynced && info.isLinkUp && info.silentSeconds <= MAX_SILENT_SECONDS;
}
