import t from 'tap';
import { launch, passes } from './launch.js';

// Enough for every fault and state to occur.
const HISTORIES = { presto: 100, pravega: 200, redis: 300, 'redis-sharded': 150, hazelcast: 100, risingwave: 300 };

for (const [kind, histories] of Object.entries(HISTORIES)) t.test(kind, (t) => passes(t, kind, 1, histories));

t.test('a deleted master whose successor has been deleted too leaves no replica to promote', async (t) => {
  t.match(await launch('--kind', 'redis', '--seed', 71639, '--histories', 1), {
    code: 0,
    stdout: '1 histories passed',
  });
});

t.test('a failed rollback ends once all pods run, though some bookies have yet to leave', async (t) => {
  t.match(await launch('--kind', 'pravega', '--seed', 11597, '--histories', 1), {
    code: 0,
    stdout: '1 histories passed',
  });
});
