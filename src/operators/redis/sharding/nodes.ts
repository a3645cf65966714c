import type { Answering, Member } from '../members.ts';
import type { NodeInfo } from './observations.ts';
import type { Slots } from './slots.ts';

/** A master pings each second. */
const MAX_SILENT_SECONDS = 4;

export type Server = Member<NodeInfo>;
export type Node = Answering<Server>;

export const isLone = ({ info }: Node): boolean => info.table.size === 1;
/** A server that starts with no node file takes the slots in which it has keys. */
export const hasClaimedItsKeys = (node: Node): boolean =>
  isLone(node) && node.info.epoch === 0 && node.info.slots.length > 0;
export const isOpenMaster = ({ info }: Node): boolean => info.role === 'master' && !info.isHeld && !info.hasTwoRoles;
export const isGoing = ({ info, isLeaving }: Node): boolean => isLeaving || info.isStopping;

/** The slots that it has, or that it would take over. */
export function claimedBy({ info: { role, slots, table, masterId = '' } }: Node): Slots {
  return role === 'master' ? slots : (table.get(masterId)?.slots ?? []);
}

/** A replica that has caught up with this master, and hears from it. */
export function isReplicating({ info }: Server, master: Node): boolean {
  if (info === undefined || info.isStopping || info.masterId !== master.info.id) return false;
  return info.isSynced && info.isLinkUp && info.silentSeconds <= MAX_SILENT_SECONDS;
}
