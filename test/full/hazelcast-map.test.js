import { setTimeout as sleep } from 'node:timers/promises';
import { HazelcastJsonValue, Predicates } from 'hazelcast-client';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { APPLIED, structure } from '#support/hazelcast/index.js';
import { effectiveConfig, installHazelcast } from '#support/hazelcast/members.js';
import { runHazelcast } from '#support/hazelcast/pods.js';
import { testOnNode } from '#support/lab/node.js';
import { eventually } from '#support/processes.js';

const PARTITIONS = 271;
const TTL = 5;
const MAPS = {
  plain: {},
  expiring: { timeToLiveSeconds: TTL },
  idle: { maxIdleSeconds: TTL },
  edited: {},
  bounded: { eviction: { evictionPolicy: 'LRU', maxSizePolicy: 'PER_PARTITION', maxSize: 2 } },
  unbounded: { eviction: { evictionPolicy: 'LRU' } },
  indexed: { indexes: [{ type: 'SORTED', attributes: ['age'] }] },
  full: {
    ...{ backupCount: 2, asyncBackupCount: 1, inMemoryFormat: 'OBJECT', eventJournal: { capacity: 5000 } },
    nearCache: { name: 'close', timeToLiveSeconds: 30, eviction: { evictionPolicy: 'LFU', size: 500 } },
    indexes: [
      { name: 'pair', type: 'HASH', attributes: ['a', 'b'] },
      { type: 'BITMAP', attributes: ['c'], bitMapIndexOptions: { uniqueKey: 'id', uniqueKeyTransition: 'LONG' } },
    ],
  },
};
/** Members print their metrics, which alone show whether a query used an index. */
const properties = {
  'hazelcast.diagnostics.enabled': true,
  'hazelcast.diagnostics.stdout': 'STDOUT',
  'hazelcast.diagnostics.metrics.period.seconds': 5,
};
const keys = Array.from({ length: 3000 }, (_, key) => key);

await testOnNode(t, `Maps on real members, under ${DRIVER}`, { install: installHazelcast }, async (t, node) => {
  const cluster = await runHazelcast(t, node, { clusterSize: 1, properties });
  const { lab, namespace, parent, pods, logs, untilMembers, untilSuccess, define, withClient } = cluster;
  const mapNamed = (name) => structure('Map', {}, { namespace, name });
  const fill = (name) =>
    withClient(async (client) => {
      const map = await client.getMap(name);
      await map.clear();
      await map.setAll(keys.map((key) => [key, new HazelcastJsonValue(`{"age":${key % 100}}`)]));
    });
  const entriesLeft = (name) => withClient(async (client) => (await (await client.getMap(name)).getAll(keys)).length);
  const indexedQueries = async (pod, name) => {
    const pattern = new RegExp(`name=${name},[^\\]]*map\\.indexedQueryCount\\]=(\\d+)`, 'g');
    return Number([...(await logs(pod, '--since=20s')).matchAll(pattern)].at(-1)?.[1] ?? NaN);
  };

  /** The keys cover every partition, so each member shows how it treats its share. */
  const actAsDeclared = async (t, expiring) => {
    for (const name of [...expiring, 'plain', 'bounded', 'unbounded', 'indexed']) await fill(name);
    await sleep((TTL + 2) * 1000);
    for (const name of expiring) t.equal(await entriesLeft(name), 0, `${name} has expired`);
    for (const name of ['plain', 'unbounded']) t.equal(await entriesLeft(name), keys.length, `${name} keeps all`);
    const bounded = await entriesLeft('bounded');
    t.ok(bounded > PARTITIONS && bounded <= 2 * PARTITIONS, `bounded keeps ${bounded}: up to two in each partition`);
    for (const name of ['indexed', 'plain']) {
      const query = async (client) => (await client.getMap(name)).keySetWithPredicate(Predicates.lessThan('age', 10));
      t.equal((await withClient(query)).length, keys.length / 10);
    }
    for (const { metadata } of await pods()) {
      await eventually('its metrics', async () => (await indexedQueries(metadata.name, 'indexed')) > 0);
      t.equal(await indexedQueries(metadata.name, 'plain'), 0, `${metadata.name} used an index only for indexed`);
    }
  };

  await untilMembers(1);
  await fill('early');
  await Promise.all(Object.entries(MAPS).map(([name, spec]) => define('Map', spec, name)));

  await t.test('expiry, eviction and an index act on a running member', (t) => actAsDeclared(t, ['expiring', 'idle']));

  await t.test('an edit of the expiry reaches it with no restart, and one of the backups is denied', async (t) => {
    const before = await pods();
    await lab.api.patch(mapNamed('edited'), { spec: { timeToLiveSeconds: TTL } });
    await untilSuccess(mapNamed('edited'), ({ metadata }) =>
      metadata.annotations[APPLIED]?.includes(`Seconds":${TTL}`),
    );
    await fill('edited');
    await eventually('the entries to expire', async () => (await entriesLeft('edited')) === 0);
    t.strictSame((await pods())[0].status.containerStatuses, before[0].status.containerStatuses);
    await t.rejects(
      lab.api.patch(mapNamed('edited'), { spec: { backupCount: 2 } }),
      /spec\.backupCount.*cannot be updated/,
    );
  });

  await t.test('a map that was in use before its definition says what is not in effect', async (t) => {
    const early = await lab.api.create(
      structure('Map', { ...MAPS.indexed, backupCount: 0 }, { namespace, name: 'early' }),
    );
    const { status } = await lab.until(early, 'a verdict', (live) => live.status?.state === 'Persisting');
    t.match(status.message, 'act only once these members restart: hz-0 (backupCount, indexes)');
  });

  await t.test('all of it acts on a member that joins later', async (t) => {
    await lab.api.patch(parent, { spec: { clusterSize: 2 } });
    await untilMembers(2);
    await actAsDeclared(t, ['expiring', 'idle', 'edited']);
  });

  await t.test('what that member read from its file equals what is sent', async (t) => {
    const [, { status }] = await pods();
    t.has(await effectiveConfig({ host: status.podIP, port: 5701, clusterName: 'dev' }, 'map', 'full'), {
      ...{ 'backup-count': '2', 'async-backup-count': '1', 'unique-key': 'id', 'unique-key-transformation': 'LONG' },
      ...{ capacity: '5000', 'cache-local-entries': 'true' },
    });
    for (const name of ['plain', 'bounded', 'full']) await define('Map', { ...MAPS[name], name }, `${name}-twin`);
    const other = await lab.api.create(structure('Map', { name: 'full' }, { namespace, name: 'other' }));
    const refused = await lab.until(other, 'a refusal', (live) => live.status?.state === 'Failed');
    t.match(refused.status.message, /refused the Map: Cannot add/);
  });

  await t.test('once the first member has restarted, the early map has its settings too', async (t) => {
    await lab.api.delete((await pods())[0]);
    t.ok(await untilSuccess(mapNamed('early')));
    await untilMembers(2);
    await untilSuccess(mapNamed('edited'));
    await lab.api.delete(mapNamed('other'));
    const { writes, syncs } = await lab.writesWhileSettled(await lab.api.reread(mapNamed('edited')), 3);
    t.strictSame([writes, syncs > 0], [[], true], 'and then nothing is written');
  });
});
