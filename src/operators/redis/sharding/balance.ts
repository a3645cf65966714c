// Which slots should move next, and whether their keys would fit.
import type { Node } from './nodes.ts';
import type { Shard } from './shards.ts';
import { countOf, countsIn, lowest, type Slots, surpluses } from './slots.ts';

/** The most slots in one move: what a failure can undo, and what an edit that is taken back still waits for. */
const MAX_SLOTS = 2048;

const countsOf = (shards: readonly Shard[]): number[] =>
  countsIn(shards.map(({ index, slots }) => ({ index, slotCount: countOf(slots) })));

/** From the highest shard that has too many, to the lowest that has too few. */
export function nextMove(shards: readonly Shard[], wanted: number): { to: number; slots: Slots } | undefined {
  const excess = surpluses(countsOf(shards), wanted);
  const [from, to] = [excess.findLastIndex((count) => count > 0), excess.findIndex((count) => count < 0)];
  const source = shards.find(({ index }) => index === from);
  if (source === undefined || to < 0) return undefined;
  return { to, slots: lowest(source.slots, Math.min(MAX_SLOTS, excess[from] ?? 0, -(excess[to] ?? 0))) };
}

const mebibytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)}Mi`;

/** Why the shards that stay cannot take the keys of those that leave. It assumes that keys are spread evenly over slots. */
export function whyNoRoom(masters: ReadonlyMap<Shard, Node>, wanted: number): string | undefined {
  const all = [...masters];
  const leaving = all.filter(([{ isWanted, slots }]) => !isWanted && slots.length > 0);
  const bytes = leaving.reduce((sum, [, { info }]) => sum + (info.keys > 0 ? info.memory.data : 0), 0);
  if (bytes === 0) return undefined;
  const excess = surpluses(countsOf(all.map(([shard]) => shard)), wanted);
  const total = excess.reduce((sum, count) => sum + Math.max(0, -count), 0);
  for (const [{ index, name }, { info }] of all) {
    const { used, max } = info.memory;
    const added = (bytes * Math.max(0, -(excess[index] ?? 0))) / total;
    if (added === 0 || max === 0 || used + added <= max) continue;
    const need = `${name} uses ${mebibytes(used)} and would get ${mebibytes(added)} more, but its maxmemory is ${mebibytes(max)}`;
    return `No slot is moved, as the ${mebibytes(bytes)} of the leaving shards would not fit: ${need}. Raise the memory, delete keys, or keep more shards`;
  }
  return undefined;
}
