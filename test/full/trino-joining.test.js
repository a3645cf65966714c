// Workers join by the shared secret, and Ready says whether they have.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { conditionOf, etc, memoryLimit, prestoCluster } from '#support/presto/index.js';
import { addressOf, clientOf, podsOf, SLOW, startPrestoLab, untilReady } from '#support/presto/lab.js';
import { installTrino, loadTrinoImage, NEWEST } from '#support/presto/trino-image.js';
import { eventually } from '#support/processes.js';

const GRACE = 'shutdown.grace-period=1s';

const names = (pods) => pods.map(({ metadata }) => metadata.name);

await testOnNode(
  t,
  `Trino's workers join, under ${DRIVER}`,
  { install: () => installTrino(NEWEST) },
  async (t, node) => {
    const { lab, namespace } = await startPrestoLab(t, node);
    const { api } = lab;
    const spec = {
      image: await loadTrinoImage(node, scratch(t), NEWEST),
      workers: 1,
      coordinatorConfig: memoryLimit('2Gi'),
      workerConfig: etc({ 'config.properties': GRACE }, memoryLimit('2Gi')),
      catalogConfig: { 'tpch.properties': 'connector.name=tpch' },
    };
    const parent = await api.create(prestoCluster(spec, { namespace }));
    await untilReady(lab, parent);
    const { query } = clientOf(`http://${await addressOf(lab, parent, 'p1')}:8080`);
    const nodeSecret = () => api.get({ apiVersion: 'v1', kind: 'Secret' }, namespace, 'p1-presto-nodes');
    const firstSecret = await nodeSecret();
    const change = (changed) => api.patch(parent, { spec: changed });

    await t.test('a deleted Secret is made again, and all pods follow', async (t) => {
      const old = names(await podsOf(lab, parent));
      await api.delete(firstSecret);
      const areNew = async () => names(await podsOf(lab, parent)).filter((name) => !old.includes(name)).length === 2;
      await eventually('new pods', areNew, SLOW);
      await untilReady(lab, parent);
      t.not((await nodeSecret()).data['shared-secret'], firstSecret.data['shared-secret']);
      t.strictSame(await query('SELECT count(*) FROM tpch.tiny.lineitem'), [[60175]]);
    });

    await t.test('a worker that passes its probes and cannot join is not Ready', async (t) => {
      await change({ workerConfig: etc({ 'config.properties': `${GRACE}\ndiscovery.uri=http://localhost:8080` }) });
      const isInactive = ({ status }) =>
        conditionOf(status, 'Ready').reason === 'WorkersInactive' &&
        conditionOf(status, 'Progressing').reason === 'UpToDate';
      const { status } = await lab.until(parent, 'WorkersInactive', isInactive, SLOW);
      t.match(status, { availableWorkers: 1, activeWorkers: 0 });
      t.strictSame((await lab.writesWhileSettled(parent, 12)).writes, [], 'asking again writes nothing');
      t.equal(conditionOf((await api.reread(parent)).status, 'Ready').reason, 'WorkersInactive', 'and it stays so');
    });

    await t.test('no generated secret is in the log of Keelhook or of a server', async (t) => {
      const logs = await lab.mustKubectl(['logs', '-n', namespace, '-l', 'controller=p1', '--tail=-1']);
      t.match(logs, 'SERVER STARTED');
      const { data } = await nodeSecret();
      for (const key of ['shared-secret', 'shutdown-user']) {
        const forms = [data[key], Buffer.from(data[key], 'base64').toString()];
        t.notOk(
          forms.some((form) => (logs + lab.service.stderr + lab.service.stdout).includes(form)),
          key,
        );
      }
    });
  },
);
