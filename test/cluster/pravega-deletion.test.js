// The clean-up Job's own command and variables, run on this machine against a real ZooKeeper.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { alpha, beta, commandOf, conditionOf, pravega } from '#support/pravega/index.js';
import { CLAIM, createCluster, JOB, STATEFUL_SET } from '#support/pravega/lab.js';
import { lacksZooKeeper, lineage, startZooKeeper, ZOOKEEPER_CLIENT } from '#support/pravega/zookeeper.js';
import { eventually, freePorts, run } from '#support/processes.js';

const skip = (await lacksControlPlane()) || (await lacksZooKeeper());

await t.test(`deleting a PravegaCluster under ${DRIVER}`, { skip }, async (t) => {
  const [lab, zookeeper] = await Promise.all([startLab(t, [pravega]), startZooKeeper(t)]);
  const { api, mustKubectl } = lab;
  await lab.startDriver();

  const running = async (flavour, name, zookeeperUri = zookeeper.address) => {
    const cluster = await createCluster(lab, flavour({ zookeeperUri }, { name }));
    await cluster.untilReady();
    return cluster;
  };
  const runJob = async (cluster) => {
    const { pod, job } = await cluster.nextJobPod('zk-cleanup');
    const { code } = await run(...commandOf(job, ZOOKEEPER_CLIENT));
    await cluster.endPod(pod, code);
    return code;
  };
  const under = async (name) => (await zookeeper.tree()).filter((path) => path.startsWith(`/pravega/${name}`));

  await t.test('v1beta1: the pods go first, and the bookkeeper subtree stays', async (t) => {
    const [closedPort] = await freePorts(1);
    const cluster = await running(beta, 'two', `127.0.0.1:${closedPort},${zookeeper.address}`);
    const spared = ['/pravega/two/bookkeeper/ledgers/00', '/pravega/two2/store'];
    await zookeeper.create(
      ...spared,
      '/pravega/two/a/b/c/d/e',
      '/pravega/two/bookkeeper2',
      '/pravega/two/odd * $(name)',
    );
    const [slow] = await cluster.pods({ component: 'pravega-segmentstore' });
    await api.patch(slow, { metadata: { finalizers: ['example.com/slow'] } });
    await api.patch(
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: cluster.namespace } },
      { metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } } },
    );

    await api.delete(cluster.parent);
    await eventually('the set to go', async () => (await cluster.names(STATEFUL_SET)).length === 0);
    const { status } = await lab.until(cluster.parent, 'one pod', (live) => live.status.currentReplicas === 1);
    t.equal(conditionOf(status, 'Ready').message, 'Waiting for the pods to go');
    t.strictSame(await cluster.names(JOB), []);

    await api.patch(slow, { metadata: { finalizers: null } });
    t.equal(await runJob(cluster), 0);
    await cluster.untilGone();
    t.strictSame(
      await under('two'),
      spared.flatMap((path) => lineage(path).slice(1)),
    );
  });

  await t.test(
    'v1alpha1: while ZooKeeper is down the finalizer stays, and afterwards the whole tree goes',
    async (t) => {
      const cluster = await running(alpha, 'one');
      await zookeeper.create('/pravega/one/a/b/c/d/e', '/pravega/one/bookkeeper/ledgers', '/pravega/one-more/a');
      await zookeeper.stop();
      await api.delete(cluster.parent);
      t.not(await runJob(cluster), 0);
      const { status, metadata } = await lab.until(cluster.parent, 'the cause', (live) =>
        conditionOf(live.status, 'Error').message?.includes('ZooKeeper did not answer'),
      );
      t.has(conditionOf(status, 'Error'), { status: 'True', reason: 'ZookeeperCleanupFailed' });
      t.equal(metadata.finalizers.length, 1);
      t.ok((await cluster.events('ZKMETA_CLEANUP_ERROR')).length > 0);
      t.equal((await cluster.names(CLAIM)).filter((name) => name.includes('bookie')).length, 9);

      await zookeeper.start();
      t.equal(await runJob(cluster), 0);
      await cluster.untilGone();
      t.strictSame(await under('one'), ['/pravega/one-more', '/pravega/one-more/a']);
      await eventually('the claims to go', async () => (await cluster.names(CLAIM)).length === 0);
    },
  );

  await t.test('a foreground deletion cleans up too, and a missing znode is no failure', async (t) => {
    const cluster = await running(beta, 'none');
    await api.delete(cluster.parent, { propagationPolicy: 'Foreground' });
    t.equal(await runJob(cluster), 0);
    await cluster.untilGone();
  });

  await t.test('--cascade=orphan keeps the znodes, the pods and the claims', async (t) => {
    const cluster = await running(alpha, 'kept');
    await zookeeper.create('/pravega/kept/a');
    await mustKubectl(['delete', 'pk/kept', '-n', cluster.namespace, '--cascade=orphan', '--timeout=90s']);
    t.strictSame(
      lab.writes().filter((write) => write.includes(`/${cluster.namespace}/jobs`)),
      [],
    );
    t.strictSame(await under('kept'), ['/pravega/kept', '/pravega/kept/a']);
    t.equal((await cluster.pods({})).length, 5);
    t.equal((await cluster.list(CLAIM)).filter(({ metadata }) => !metadata.deletionTimestamp).length, 10);
  });
});
