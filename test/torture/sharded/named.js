// The histories of sharded clusters that are written out. Each is then judged as a random one is.
import { wait } from '../moves.js';
import { EDITS } from './named-edits.js';
import { FAULTS } from './named-faults.js';

/** Returns how long Keelhook took over each sync at rest, in milliseconds. */
const FIFTY_SHARDS = {
  name: 'fifty-shards',
  setup: { shards: 50, factor: 1, server: 'valkey', keys: 200 },
  isOnRequest: true,
  async play(cluster) {
    const times = [];
    const onLine = (line) =>
      line.includes(cluster.uid) && line.includes('50 shards serve') && times.push(JSON.parse(line).ms);
    await wait(10);
    cluster.lab.plane.on('log', onLine);
    await cluster.expect('nine syncs', () => times.length >= 9, 150);
    cluster.lab.plane.off('log', onLine);
    await cluster.recoverAndJudge();
    return times.sort((a, b) => a - b);
  },
};

export const SHARDED = [...EDITS, ...FAULTS, FIFTY_SHARDS];
