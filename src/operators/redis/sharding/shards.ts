import { statefulSets, type SyncInput } from '../../../kit/index.ts';
import { type Group, groupOf } from '../members.ts';
import type { Answer } from '../observations.ts';
import { placeIn, shardName } from './names.ts';
import type { Node } from './nodes.ts';
import type { NodeInfo } from './observations.ts';
import type { Claim } from './ownership.ts';
import type { Slots } from './slots.ts';

/** One shard as a sync sees it, whether or not it has a StatefulSet yet. */
export interface Shard extends Group<NodeInfo> {
  readonly index: number;
  readonly name: string;
  /** Whether the spec asks for it. */
  readonly isWanted: boolean;
  /** It has slots, or a move may have begun to give it some. */
  readonly mayHaveKeys: boolean;
  /** The members that answer. */
  readonly nodes: readonly Node[];
  /** Who has its slots, the latest first. There is a second only after a failover in the middle of a move. */
  readonly claims: readonly Claim[];
  /** Those of its claims, and those that it should claim because nobody does. */
  readonly slots: Slots;
}

export const NO_GROUP: Group<NodeInfo> = { set: undefined, size: 0, members: [] };

/** By shard, for those that have a StatefulSet. */
export function groupsOf(
  input: SyncInput,
  answers?: ReadonlyMap<string, Answer<NodeInfo>>,
): Map<number, Group<NodeInfo>> {
  const { name } = input.parent.metadata;
  const indexes = input.children
    .list(statefulSets)
    .flatMap(({ metadata }) => placeIn(`${metadata.name}-0`, name)?.shard ?? []);
  return new Map(
    indexes.sort((a, b) => a - b).map((index) => [index, groupOf(input, 'redis', answers, shardName(name, index))]),
  );
}
