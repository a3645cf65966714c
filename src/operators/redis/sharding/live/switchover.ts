// A plain CLUSTER FAILOVER needs votes, which masters refuse for twice the node timeout after the last one. So the
// pause and the wait are ours, and the replica then takes over without any.
import { setTimeout as sleep } from 'node:timers/promises';
import { refusal } from '../../live/session.ts';
import type { NodeInfo } from '../observations.ts';
import { slotsText } from '../slots.ts';
import { readNode } from './replies.ts';
import { sendTogether, type Session } from './sessions.ts';

/** Longer than a hook call, so that no takeover can arrive after writes have resumed. */
const PAUSE_MS = 15_000;
const POLL_MS = 20;
const MAX_POLLS = 75;

async function until({ send }: Session, test: (info: NodeInfo) => boolean, signal: AbortSignal): Promise<boolean> {
  for (let polls = 0; polls < MAX_POLLS; polls++) {
    if (test(await readNode(send))) return true;
    await sleep(POLL_MS, undefined, { signal });
  }
  return false;
}

/** With an older list of slots or an older epoch, its claim would take another shard's slots, or lose. */
function canSucceed(replica: NodeInfo, master: NodeInfo): boolean {
  const hasCaughtUp = replica.replicationId === master.replicationId && replica.offset >= master.offset;
  const hasSameSlots = slotsText(replica.table.get(master.id)?.slots ?? []) === slotsText(master.slots);
  const isFit = replica.isSynced && !replica.isStopping && replica.masterId === master.id;
  return isFit && hasCaughtUp && hasSameSlots && replica.currentEpoch >= master.epoch;
}

export async function switchOver(master: Session, replica: Session, signal: AbortSignal): Promise<void> {
  await master.send('CLIENT', 'PAUSE', String(PAUSE_MS), 'WRITE');
  const paused = await readNode(master.send);
  const isReady =
    paused.role === 'master' &&
    !paused.isStopping &&
    (await until(replica, (info) => canSucceed(info, paused), signal).catch(() => false));
  if (!isReady) {
    // The preStop hook relies on a pause of its own.
    if (!(await readNode(master.send)).isStopping) await master.send('CLIENT', 'UNPAUSE');
    throw refusal('the replica did not catch up');
  }
  // A replica of Redis 7 is not told of slots that are half moved.
  const marks = paused.openSlots.map(({ slot, direction, peerId }) => ['CLUSTER', 'SETSLOT', slot, direction, peerId]);
  await sendTogether(replica.send, [['CLUSTER', 'FAILOVER', 'TAKEOVER'], ...marks]);
  // Otherwise writes stay paused, and the agent resumes them once the old master has heard.
  if (await until(master, ({ role }) => role === 'slave', signal)) await master.send('CLIENT', 'UNPAUSE');
}
