import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { conditionOf, etc, memoryLimit, prestoCluster } from '#support/presto/index.js';
import { addressOf, clientOf, podsOf, SLOW, startPrestoLab, untilReady } from '#support/presto/lab.js';
import { installTrino, loadTrinoImage, NEWEST, OLDEST } from '#support/presto/trino-image.js';
import { eventually } from '#support/processes.js';

const [FIRST, SECOND] = process.env.KEELHOOK_TEST_TRINO?.split(',') ?? [OLDEST, NEWEST];
const GRACE = 'shutdown.grace-period=8s';
/** Query 6 of TPC-H, and its published answer at scale 1. */
const REVENUE = `SELECT round(sum(extendedprice * discount), 2) FROM tpch.sf1.lineitem
  WHERE year(shipdate) = 1994 AND discount BETWEEN 0.05 AND 0.07 AND quantity < 24`;
/** Long enough to outlast the grace period. */
const LONG_QUERY = 'SELECT count(DISTINCT shipmode), count(*) FROM tpch.sf10.lineitem';
const LONG_ANSWER = [[7, 59_986_052]];
const ACTIVE = "SELECT node_id, node_version FROM system.runtime.nodes WHERE NOT coordinator AND state = 'active'";

const names = (pods) => pods.map(({ metadata }) => metadata.name).sort();
const install = () => installTrino(FIRST, SECOND);

await testOnNode(t, `real Trino ${FIRST} and ${SECOND} in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const images = [await loadTrinoImage(node, scratch(t), FIRST), await loadTrinoImage(node, scratch(t), SECOND)];
  const { lab, namespace } = await startPrestoLab(t, node);
  const { api } = lab;
  const spec = {
    image: images[0],
    coordinatorConfig: memoryLimit('2Gi'),
    workerConfig: etc({ 'config.properties': GRACE }, memoryLimit('2Gi')),
    catalogConfig: { 'tpch.properties': 'connector.name=tpch' },
  };
  const parent = await api.create(prestoCluster(spec, { namespace }));
  await untilReady(lab, parent);
  const { query } = clientOf(`http://${await addressOf(lab, parent, 'p1')}:8080`);
  const workers = () => podsOf(lab, parent, 'worker');
  const askWorker = ({ status }, options) => clientOf(`http://${status.podIP}:8080`, options).send;
  const nodeSecret = () => api.get({ apiVersion: 'v1', kind: 'Secret' }, namespace, 'p1-presto-nodes');
  const firstSecret = await nodeSecret();
  const change = (changed) => api.patch(parent, { spec: changed });

  async function checkRelease(version) {
    await t.test(`${version}: once Ready, both workers are active and answer a TPC-H query`, async (t) => {
      const { status } = await untilReady(lab, parent);
      t.equal(status.activeWorkers, 2);
      const active = (await query(ACTIVE)).map(([name, release]) => [name, release.slice(0, 3)]);
      t.strictSame(
        active.sort(),
        names(await workers()).map((name) => [name, version]),
      );
      t.strictSame(await query(REVENUE), [[123_141_078.23]]);
    });

    await t.test(`${version}: a user whom the Secret does not name cannot stop a worker`, async (t) => {
      const send = askWorker((await workers())[0], { user: 'admin' });
      t.equal((await send('/v1/info/state', 'PUT', '"SHUTTING_DOWN"')).status, 403);
    });

    await t.test(
      `${version}: a worker that is scaled away during a query drains, and the result is right`,
      async (t) => {
        const before = await workers();
        let scaling, draining;
        const rows = await query(LONG_QUERY, async ({ nodes, runningSplits, state }) => {
          if (nodes < 2 || runningSplits === 0 || state !== 'RUNNING' || draining) return;
          scaling ??= lab.mustKubectl(['scale', 'pcs/p1', '-n', namespace, '--replicas=1']);
          for (const pod of before) {
            if ((await askWorker(pod)('/v1/info/state')).body.trim() === '"SHUTTING_DOWN"') draining = pod;
          }
        });
        t.ok(draining, 'the shutdown began while both workers had tasks');
        t.strictSame(rows, LONG_ANSWER);
        await eventually('the pod to go', async () => (await api.reread(draining)) === undefined, SLOW);
        t.ok(await lab.until(parent, 'one worker', ({ status }) => status.activeWorkers === 1, SLOW));
      },
    );
  }

  await checkRelease(FIRST);

  await t.test('a change of version stops every old worker before a new one is ready', async (t) => {
    await change({ workers: 3 });
    await untilReady(lab, parent);
    await change({ image: images[1] });
    const isOld = (pod) => pod.spec.containers[0].image === images[0];
    const noneOld = async () => {
      const pods = await workers();
      return !pods.some(isOld) && pods;
    };
    const successors = await eventually('the old workers to be stopped', noneOld, { ...SLOW, every: 200 });
    t.strictSame(
      successors.filter(({ status }) => conditionOf(status, 'Ready')?.status === 'True'),
      [],
    );
    await change({ workers: 2 });
    await untilReady(lab, parent);
    const paceOf = async () =>
      (await api.get({ apiVersion: 'apps/v1', kind: 'Deployment' }, namespace, 'p1-worker')).spec.strategy
        .rollingUpdate;
    t.ok(await eventually('later edits to go one by one', async () => (await paceOf()).maxUnavailable === 1));
    t.strictSame((await nodeSecret()).data, firstSecret.data, 'the shared secret stays');
  });

  await checkRelease(SECOND);
});
