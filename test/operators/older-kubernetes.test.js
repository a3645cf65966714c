import t from 'tap';
import { hasPendingChange } from '#dist/kit/index.js';
import { planWrites } from '#dist/model/apply.js';
import { stored, sync } from '#support/offline.js';
import { redis, redisCluster } from '#support/redis/index.js';

/** Before 1.34, the API server adds this null to each PVC template that it is given. */
function asStoredBy133(set) {
  const copy = structuredClone(set);
  for (const { metadata } of copy.spec.volumeClaimTemplates) metadata.creationTimestamp = null;
  return copy;
}

t.test('a StatefulSet with PVC templates comes to rest', async (t) => {
  const parent = stored(redisCluster());
  const desiredBeside = async (children) =>
    (await sync(redis, parent, { children })).child('StatefulSet', 'demo-redis');
  const first = await desiredBeside([]);
  let live = asStoredBy133(planWrites(parent, [], [first])[0].object);
  t.equal(hasPendingChange(first, live), false);
  for (const { object } of planWrites(parent, [live], [await desiredBeside([live])])) live = asStoredBy133(object);
  t.strictSame(planWrites(parent, [live], [await desiredBeside([live])]), []);
  t.equal(hasPendingChange(first, live), false);
});
