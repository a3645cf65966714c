// What the status has in cluster mode.
import { field, type Static } from '../../../kit/index.ts';
import { SLOT_COUNT } from './slots.ts';

const count = (description: string) => field.integer(description, 0, SLOT_COUNT);
const index = (description: string) => field.integer(description, 0, 99);

const shard = field.block('One shard, which is one StatefulSet.', {
  index: index('The number that ends its name.'),
  slots: field.string('Its hash slots, such as 0-5460,9000. They stay while it does not answer.'),
  slotCount: count('How many those are.'),
  ...field.optional({ master: field.string("Its master's pod. It stays while none is known.") }),
});

const move = field.block('The slots that are moving now.', {
  from: index('The shard that had them.'),
  to: index('The shard that gets them.'),
  slots: field.string('Which they are.'),
  method: field.choice('Atomic where the servers can move slots by themselves.', ['Atomic', 'Job']),
  ...field.optional({ attemptTime: field.string('When the last attempt began.') }),
});

export const shardingStatusFields = {
  shards: field.list('In cluster mode, the shards.', shard, { maxItems: 100 }),
  servedSlots: count(`How many of the ${SLOT_COUNT} slots have a master that serves them.`),
  slotsToMove: count('How many slots have yet to move until the shards of the spec are balanced.'),
  move,
};

export type ShardStatus = Static<typeof shard>;
export type MoveStatus = Static<typeof move>;
