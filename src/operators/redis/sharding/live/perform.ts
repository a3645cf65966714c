import { withDeadline } from '../../../../kit/index.ts';
import { fieldsOf } from '../../live/replies.ts';
import { type Access, refusal, requirePasswords } from '../../live/session.ts';
import { hashRule } from '../../shared/rotation.ts';
import { linkPortOf } from '../../shared/tls.ts';
import type { NodeEffect } from '../effects.ts';
import { replicaUser } from '../names.ts';
import type { NodeInfo } from '../observations.ts';
import { HOLD, NOT_PROMOTABLE } from '../scripts/library.ts';
import { common, type Slots, union, without } from '../slots.ts';
import { readNode } from './replies.ts';
import { sendTogether, type Session, withNodes } from './sessions.ts';
import { switchOver } from './switchover.ts';

/** So that one dead pod does not use up the time of the effects after it. */
const DEADLINE_MS = 2500;

const configSet = (settings: string): string[] => ['CONFIG', 'SET', ...settings.split(' ')];
const ALLOW_WRITES = configSet('min-replicas-to-write 0');

export function performOnNodes(effect: NodeEffect, { input, live }: Access): Promise<unknown> {
  const run = (signal: AbortSignal): Promise<unknown> => {
    const access = { input, live: { ...live, signal } };
    return withNodes(access, effect.nodes, ([first, second = first]) =>
      first && second ? command(effect, first, second, access) : Promise.resolve(),
    );
  };
  // A switchover that is cut short leaves writes paused.
  if (effect.type === 'switchOver') return run(live.signal);
  return withDeadline(DEADLINE_MS, (own) => run(AbortSignal.any([own, live.signal])));
}

function command(effect: NodeEffect, node: Session, other: Session, access: Access): Promise<unknown> {
  const { send } = node;
  switch (effect.type) {
    case 'lead':
      return lead(node, effect.slots, effect.epoch);
    case 'meet':
      return send('CLUSTER', 'MEET', other.ip, String(linkPortOf(access.input)), String(other.info.busPort));
    case 'replicate':
      return sendTogether(send, [...emptying(node), ['CLUSTER', 'REPLICATE', other.info.id]]);
    case 'switchOver':
      return switchOver(node, other, access.live.signal);
    case 'copyFunctions':
      return copyFunctions(node, other);
    case 'moveSlots':
      return moveSlots(node, other, effect.slots, access);
    case 'forgetNodes':
      return sendTogether(
        send,
        effect.ids.filter((id) => node.info.table.has(id)).map((id) => ['CLUSTER', 'FORGET', id]),
      );
    case 'unassignSlots':
      return send('CLUSTER', 'DELSLOTSRANGE', ...effect.slots.flat().map(String));
    case 'closeSlots':
      return sendTogether(
        send,
        effect.slots.map((slot) => ['CLUSTER', 'SETSLOT', slot, 'STABLE']),
      );
    case 'nameOwner':
      return sendTogether(
        send,
        effect.slots.map((slot) => ['CLUSTER', 'SETSLOT', slot, 'NODE', other.info.id]),
      );
    case 'resetNode':
      return sendTogether(send, [...emptying(node), ...holding(node), ['CLUSTER', 'RESET', 'HARD']]);
    case 'bar':
      return send(...configSet(NOT_PROMOTABLE));
    case 'cancelMove':
      return send('CLUSTER', 'MIGRATION', 'CANCEL', 'ALL');
  }
}

function holding({ shard }: Session): string[][] {
  return [['ACL', 'SETUSER', replicaUser(shard), 'off'], configSet(`${HOLD} ${NOT_PROMOTABLE}`)];
}

/** Redis neither resets nor attaches a master that has keys. Its replicas are cut off first, or they would be emptied too. */
function emptying(node: Session): string[][] {
  if (node.info.role !== 'master') return [];
  const flush = [['CLIENT', 'KILL', 'TYPE', 'replica'], ALLOW_WRITES, ['FLUSHALL', 'ASYNC']];
  return [...(node.info.keys > 0 ? flush : []), ...holding(node)];
}

/** Once promoted, Valkey deletes its keys in any slot that its table gives to another node. */
function takeover({ table, masterId }: NodeInfo, slots: Slots): (string | number)[][] {
  const others = [...table.values()].filter(({ id }) => id !== masterId);
  const stale = common(slots, union(...others.map((entry) => entry.slots)));
  return [
    ...(stale.length > 0 ? [['CLUSTER', 'DELSLOTSRANGE', ...stale.flat()]] : []),
    ['CLUSTER', 'FAILOVER', 'TAKEOVER'],
  ];
}

async function lead({ send, shard, info: before }: Session, slots: Slots, epoch: number): Promise<void> {
  if (before.role === 'slave') await sendTogether(send, takeover(before, slots));
  const info = before.role === 'slave' ? await readNode(send) : before;
  if (info.role !== 'master') throw refusal('it did not become a master');
  const missing = without(slots, info.slots);
  const taken = common(missing, union(...[...info.table.values()].map((entry) => entry.slots)));
  const isFirstEpoch = info.table.size === 1 && info.epoch === 0;
  // The epoch comes first: a claim with an older one would be overruled, and its keys deleted.
  const claim = [
    ...(isFirstEpoch ? [['CLUSTER', 'SET-CONFIG-EPOCH', epoch]] : slots.length > 0 ? [['CLUSTER', 'BUMPEPOCH']] : []),
    ...(taken.length > 0 ? [['CLUSTER', 'DELSLOTSRANGE', ...taken.flat()]] : []),
    ...(missing.length > 0 ? [['CLUSTER', 'ADDSLOTSRANGE', ...missing.flat()]] : []),
  ];
  await sendTogether(send, claim);
  await sendTogether(send, [['ACL', 'SETUSER', replicaUser(shard), 'on'], ALLOW_WRITES]);
}

/** Functions belong to no slot, so a new shard would have none. */
async function copyFunctions(source: Session, target: Session): Promise<void> {
  const libraries = await source.send('FUNCTION', 'LIST', 'WITHCODE');
  for (const library of Array.isArray(libraries) ? libraries : [])
    await target.send('FUNCTION', 'LOAD', 'REPLACE', fieldsOf(library).get('library_code') ?? '');
}

async function moveSlots(source: Session, target: Session, slots: Slots, { input }: Access): Promise<unknown> {
  if (target.info.slots.length === 0) await copyFunctions(source, target);
  const ranges = slots.flat().map(String);
  if (source.info.migration.command === 'MIGRATION') return target.send('CLUSTER', 'MIGRATION', 'IMPORT', ...ranges);
  // The source signs in as it would to its own master. That user may write here, but never replicate.
  const rules = ['on', hashRule(requirePasswords(input).replica), '~*', '&*', '+@all', '-psync', '-sync'];
  await target.send('ACL', 'SETUSER', replicaUser(source.shard), ...rules);
  return source.send('CLUSTER', 'MIGRATESLOTS', 'SLOTSRANGE', ...ranges, 'NODE', target.info.id);
}
