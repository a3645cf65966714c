// The recordings are of Metacontroller v4.17.2; test/cluster/merge.test.js makes them.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { threeWayMerge } from '#dist/model/apply.js';
import { RECORDED_MERGES } from '#support/paths.js';

t.test('the model merges as the real Metacontroller does', async (t) => {
  const recorded = readFileSync(RECORDED_MERGES, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  t.ok(recorded.length > 150, `${recorded.length} recordings`);
  const modelled = recorded.map((merge) => ({
    ...merge,
    merged: threeWayMerge(merge.live, merge.applied, merge.desired),
  }));
  t.strictSame(modelled, recorded);
});
