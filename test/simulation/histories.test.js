import t from 'tap';
import { launch, passes } from './launch.js';

// Enough for every fault and state to occur.
const HISTORIES = { presto: 100, pravega: 200, redis: 300, 'redis-sharded': 150, hazelcast: 100, risingwave: 300 };

for (const [kind, histories] of Object.entries(HISTORIES)) t.test(kind, (t) => passes(t, kind, 1, histories));

const RARE = {
  'a deleted master whose successor has been deleted too leaves no replica to promote': ['redis', 71639],
  'a failed rollback ends once all pods run, though some bookies have yet to leave': ['pravega', 11597],
  "a new shard's epoch is above the one that a rolled-back master had": ['redis-sharded', 66628],
  "a move's target returns with no node file, and one table has missed the move": ['redis-sharded', 67465],
  "a Job's target returns with no node file, and keys of a half-moved slot": ['redis-sharded', 93733],
  "the node with a shard's newest data follows another shard's master": ['redis-sharded', 98306],
  'a server with old keys and no node file stays apart until its shard has a master': ['redis-sharded', 98667],
  'a master with no node file is at the position of a replica that had left': ['redis-sharded', 43687],
  'a rolled-back table gives slots to a shard that has handed them over': ['redis-sharded', 94160],
};

for (const [name, [kind, seed]] of Object.entries(RARE)) {
  t.test(name, async (t) => {
    t.match(await launch('--kind', kind, '--seed', seed, '--histories', 1), { code: 0, stdout: '1 histories passed' });
  });
}
