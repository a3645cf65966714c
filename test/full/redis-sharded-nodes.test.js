// KEELHOOK_TEST_REDIS=8.8 or valkey runs this on another server.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { eventually } from '#support/processes.js';
import { SLOW } from '#support/redis/lab.js';
import { install, LiveShards, SERVER, startShardLab } from '#support/redis/sharded-lab.js';

// Uneven, so that keeping to different nodes does not also keep to different zones.
const ZONES = { 'node-1': 'a', 'node-2': 'a', 'node-3': 'b' };

/** For each shard, how many different places its pods are in. */
async function placesOf(live, placeOf = (node) => node) {
  const places = [new Set(), new Set(), new Set()];
  for (const { metadata, spec } of await live.pods())
    places[metadata.labels['anywhy.github.io/shard']].add(placeOf(spec.nodeName));
  return places.map(({ size }) => size);
}

const title = `sharded ${SERVER} on three nodes, under ${DRIVER}`;
await testOnNode(t, title, { install, workers: 3 }, async (t, node) => {
  const { lab, image } = await startShardLab(t, node);
  for (const [name, zone] of Object.entries(ZONES))
    await lab.mustKubectl(['label', 'node', name, `topology.kubernetes.io/zone=${zone}`]);
  const live = await LiveShards.create(lab, await lab.createNamespace(), { redis: { image } });
  await live.settled();
  await live.keys.fill(30_000);
  // A lost node closes no connection, and by default ioredis waits for as long as TCP does.
  live.startClient(t, { socketTimeout: 5000 });
  const step = (name, action) => t.test(name, { skip: !t.passing() && 'an earlier step failed' }, action);

  await step('a master and its replica are in different zones', async (t) => {
    t.strictSame(await placesOf(live, (name) => ZONES[name]), [2, 2, 2]);
  });

  for (const name of Object.keys(ZONES)) {
    await step(`${name} is drained`, async (t) => {
      const pods = (await live.pods()).filter(({ spec }) => spec.nodeName === name);
      await live.afterRestart(pods, () => lab.mustKubectl(['drain', name, '--delete-emptydir-data', '--timeout=300s']));
      await lab.mustKubectl(['uncordon', name]);
      t.strictSame(await placesOf(live), [2, 2, 2], `${pods.length} pods have moved, and each shard is on two nodes`);
      await live.verify(t, 3, { isGentle: true });
    });
  }

  // The last drain has left two nodes for three masters.
  await step('the node of most masters is lost, so that Redis cannot elect', async (t) => {
    const nodesOfMasters = async () =>
      (await Promise.all([0, 1, 2].map((shard) => live.masterOf(shard)))).map(({ spec }) => spec.nodeName);
    const lost = (await nodesOfMasters()).sort()[1];
    const pods = (await live.pods()).filter(({ spec }) => spec.nodeName === lost);
    const started = Date.now();
    await node.lose(lost);
    const isServed = async () => {
      const { servedSlots, shards } = await live.status();
      const isElsewhere = ({ master }) => master && !pods.some(({ metadata }) => metadata.name === master);
      return servedSlots === 16_384 && shards.every(isElsewhere);
    };
    await eventually('every shard to have a master elsewhere', isServed, SLOW);
    t.comment(`every slot was served again after ${Math.round((Date.now() - started) / 1000)} s`);
    const before = live.client.acknowledged.length;
    await eventually('writes without the node', () => live.client.acknowledged.length > before + 200, SLOW);

    // As a cloud's controller does, after which Kubernetes removes its pods.
    await live.afterRestart(pods, () => lab.mustKubectl(['delete', 'node', lost]));
    t.strictSame(await placesOf(live), [2, 2, 2], 'each shard is on two nodes again');
    await live.verify(t, 3, { isGentle: false });
  });
});
