// KEELHOOK_TEST_REDIS=8.8 or valkey runs this on another server.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { eventually } from '#support/processes.js';
import { SLOW } from '#support/redis/lab.js';
import { install, LiveShards, SERVER, startShardLab } from '#support/redis/sharded-lab.js';

/** The node gives out the address after the last one that it gave out. */
function giveOutNext(ip) {
  const data = join(process.env.LAB_NODE_STATE, 'data/0/lib/cni/networks');
  const previous = ip.replace(/\d+$/, (host) => host - 1);
  for (const network of readdirSync(data)) writeFileSync(join(data, network, 'last_reserved_ip.0'), previous);
}

await testOnNode(t, `faults of sharded ${SERVER} in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const { lab, image } = await startShardLab(t, node);
  const { api } = lab;
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  const live = await LiveShards.create(lab, namespace, { redis: { image } });
  await live.settled();
  await live.keys.fill(300_000);
  live.startClient(t);
  const step = (name, action) => t.test(name, { skip: !t.passing() && 'an earlier step failed' }, action);

  await step('slots go on moving after Keelhook has been stopped, and go back when the edit is reverted', async (t) => {
    await live.edit({ redis: { replicas: 8 } });
    await live.duringMove();
    await lab.service.stop();
    const before = live.client.acknowledged.length;
    await eventually('writes without Keelhook', () => live.client.acknowledged.length > before + 200);
    await lab.startService();
    await eventually('a later move', async () => (await live.duringMove()).from !== 2, SLOW);
    await live.edit({ redis: { replicas: 6 } });
    await live.settled();
    await live.verify(t, 3, { isGentle: true });
  });

  await step('the source of a move is killed, and then the target', async (t) => {
    await live.edit({ redis: { replicas: 8 } });
    for (const end of ['from', 'to']) {
      const pod = await live.masterOf((await live.duringMove())[end]);
      live.kill(pod);
      const hasRestarted = ({ status }) =>
        status.containerStatuses[0].restartCount > pod.status.containerStatuses[0].restartCount;
      await lab.until(pod, 'it to restart', hasRestarted, SLOW);
    }
    await live.settled();
    await live.verify(t, 4, { isGentle: false });
  });

  for (const [shard, what, files] of [
    [0, 'its data', 'appendonlydir *.rdb'],
    [1, 'its whole volume', '*'],
  ]) {
    await step(`a master that returns at once without ${what} empties no replica`, async (t) => {
      const pod = await live.masterOf(shard);
      await live.afterRestart([pod], async () => {
        // Stopped first, so that it writes no file again.
        await live.exec(pod, `cd /data && kill -STOP $(pidof redis-server valkey-server) && rm -rf ${files}`);
        live.kill(pod);
      });
      t.not((await live.masterOf(shard)).metadata.name, pod.metadata.name);
      await live.verify(t, 4, { isGentle: false });
    });
  }

  await step('all pods restart with new IPs', async (t) => {
    const pods = await live.pods();
    await live.afterRestart(pods, () => Promise.all(pods.map((pod) => api.delete(pod))));
    const before = new Set(pods.map(({ status }) => status.podIP));
    t.strictSame(
      (await live.pods()).filter(({ status }) => before.has(status.podIP)),
      [],
    );
    await live.verify(t, 4, { isGentle: false });
  });

  await step("a node of another cluster that gets a master's IP is never joined", async (t) => {
    const other = await LiveShards.create(lab, await lab.createNamespace(), {
      redis: { image, replicas: 3, replicationFactor: 0 },
    });
    await other.settled();
    const [ours, [theirs]] = [await live.masterOf(2), await other.pods()];
    const metadata = { namespace, name: 'no-new-pod' };
    const quota = await api.create({
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata,
      spec: { hard: { pods: '0' } },
    });
    await lab.until(quota, 'the quota to count', ({ status }) => status?.used);
    await api.delete(ours);
    await eventually('the IP to be free', async () => !(await api.reread(ours)), SLOW);
    giveOutNext(ours.status.podIP);
    await other.afterRestart([theirs], () => api.delete(theirs));
    t.equal((await other.pods())[0].status.podIP, ours.status.podIP, 'it has the IP');
    const hasNoticed = async () => /,fail/.test(await live.ask(await live.masterOf(0), 'CLUSTER', 'NODES'));
    await eventually('our nodes to have dialled that IP for the node timeout', hasNoticed, SLOW);
    await api.delete(quota);
    await live.settled();
    for (const [cluster, size] of [
      [live, 8],
      [other, 3],
    ]) {
      for (const pod of await cluster.pods()) {
        const table = (await cluster.ask(pod, 'CLUSTER', 'NODES')).trim().split('\n');
        t.equal(table.length, size, 'it lists only its own cluster', { table });
      }
    }
    t.equal(await other.ask((await other.pods())[0], 'DBSIZE'), 0);
    await live.verify(t, 4, { isGentle: false });
  });
});
