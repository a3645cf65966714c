// Sets of hash slots, as ranges that are sorted and neither overlap nor touch.

export const SLOT_COUNT = 16_384;

export type Range = readonly [first: number, last: number];
export type Slots = readonly Range[];

export const ALL_SLOTS: Slots = [[0, SLOT_COUNT - 1]];

export function union(...sets: readonly Slots[]): Slots {
  const merged: [number, number][] = [];
  for (const [first, last] of sets.flat().sort((a, b) => a[0] - b[0])) {
    const previous = merged.at(-1);
    if (previous !== undefined && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else merged.push([first, last]);
  }
  return merged;
}

function complement(slots: Slots): Slots {
  const starts = [0, ...slots.map(([, last]) => last + 1)];
  return starts
    .map((first, index): Range => [first, (slots[index]?.[0] ?? SLOT_COUNT) - 1])
    .filter(([first, last]) => first <= last);
}

export const without = (slots: Slots, other: Slots): Slots => complement(union(complement(slots), other));
export const common = (a: Slots, b: Slots): Slots => without(a, complement(b));
export const overlap = (a: Slots, b: Slots): boolean => common(a, b).length > 0;
export const countOf = (slots: Slots): number => slots.reduce((sum, [first, last]) => sum + last - first + 1, 0);
export const has = (slots: Slots, slot: number): boolean =>
  slots.some(([first, last]) => first <= slot && slot <= last);

export function lowest(slots: Slots, count: number): Slots {
  const taken: Range[] = [];
  let left = count;
  for (const [first, last] of slots) {
    if (left > 0) taken.push([first, Math.min(last, first + left - 1)]);
    left -= last - first + 1;
  }
  return taken;
}

/** Such as `0-5460,9000`. */
export function slotsText(slots: Slots): string {
  return slots.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join();
}

/** Words that name no slots are skipped. */
export function parseSlots(words: readonly string[]): Slots {
  const ranges = words.flatMap((word): Range[] => {
    const [, first, last = first] = /^(\d{1,5})(?:-(\d{1,5}))?$/.exec(word) ?? [];
    return Number(first) <= Number(last) && Number(last) < SLOT_COUNT ? [[Number(first), Number(last)]] : [];
  });
  return union(ranges);
}

export const slotsIn = (text = ''): Slots => parseSlots(text.split(','));

/** What a shard of a new cluster gets. */
export function initialSlots(shard: number, shards: number): Slots {
  const start = (index: number): number => Math.round((index * SLOT_COUNT) / shards);
  return [[start(shard), start(shard + 1) - 1]];
}

/** By index, with 0 for one that is not listed. */
export function countsIn(shards: readonly { readonly index: number; readonly slotCount: number }[]): number[] {
  const length = Math.max(-1, ...shards.map(({ index }) => index)) + 1;
  return Array.from({ length }, (_, index) => shards.find((shard) => shard.index === index)?.slotCount ?? 0);
}

/** By shard, how many slots it has too many, or below 0 too few. The odd slots stay where they already are. */
export function surpluses(counts: readonly number[], shards: number): number[] {
  const all = Array.from({ length: Math.max(counts.length, shards) }, (_, shard) => counts[shard] ?? 0);
  const largestFirst = [...Array(shards).keys()].sort((a, b) => (all[b] ?? 0) - (all[a] ?? 0));
  const withOdd = new Set(largestFirst.slice(0, SLOT_COUNT % shards));
  const share = Math.floor(SLOT_COUNT / shards);
  return all.map((count, shard) => (shard < shards ? count - share - Number(withOdd.has(shard)) : count));
}

export function slotsToMove(counts: readonly number[], shards: number): number {
  return surpluses(counts, shards).reduce((sum, surplus) => sum + Math.max(0, surplus), 0);
}
