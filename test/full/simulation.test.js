import t from 'tap';
import { passes } from '../simulation/launch.js';

// Past the seeds that `npm run simulate` covers by default.
const SEED = Number(process.env.KEELHOOK_TEST_SEED ?? 10_001);

for (const kind of ['presto', 'pravega', 'redis', 'redis-sharded', 'hazelcast', 'risingwave']) {
  t.test(kind, (t) => passes(t, kind, SEED, 2000));
}
