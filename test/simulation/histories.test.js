import t from 'tap';
import { passes } from './launch.js';

// Enough for every fault and state to occur.
const HISTORIES = { presto: 100, pravega: 200, redis: 300, hazelcast: 100, risingwave: 300 };

for (const [kind, histories] of Object.entries(HISTORIES)) t.test(kind, (t) => passes(t, kind, 1, histories));
