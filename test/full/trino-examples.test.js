// The examples as they are written, with only this lab's image and addresses put in.
import { join } from 'node:path';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { signalProgram } from '#support/lab/pods.js';
import { EXAMPLES, readObjects, scratch } from '#support/paths.js';
import { addressOf, clientOf, podsOf, SLOW, startPrestoLab, untilReady } from '#support/presto/lab.js';
import { POD_MONITORS, prometheus, scrape } from '#support/presto/prometheus.js';
import { installTrino, loadTrinoImage, NEWEST } from '#support/presto/trino-image.js';
import { eventually } from '#support/processes.js';
import { installS3Tools, S3_LOGIN, S3Server } from '#support/redis/s3.js';

/** The node's own address, inside the lab's network namespace. */
const NODE_IP = '10.244.0.1';

const install = async () => (await installTrino(NEWEST)) || (await installS3Tools()) || prometheus.install();

await testOnNode(t, `Trino's examples in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const image = await loadTrinoImage(node, scratch(t), NEWEST);
  const { lab } = await startPrestoLab(t, node, POD_MONITORS);
  const { api } = lab;

  async function run(t, { metadata, spec, ...type }) {
    t.match(spec.image, new RegExp(`:${NEWEST}$`));
    const parent = await api.create({
      ...type,
      metadata: { ...metadata, namespace: 'default' },
      spec: { ...spec, image },
    });
    t.teardown(async () => {
      await api.delete(parent);
      await lab.mustKubectl([
        'delete',
        'pods',
        '-l',
        `controller=${metadata.name}`,
        '--grace-period=1',
        '--wait=false',
      ]);
    });
    await untilReady(lab, parent);
    return { parent, ...clientOf(`http://${await addressOf(lab, parent, metadata.name)}:8080`) };
  }

  await t.test('fault-tolerant execution: a query outlives a killed worker', async (t) => {
    const s3 = await S3Server.start(t, { host: NODE_IP });
    await s3.createBucket('trino-exchange');
    await lab.createSecret('default', 'exchange-login', S3_LOGIN);
    const [example] = readObjects(join(EXAMPLES, 'trino-fault-tolerant.yaml'));
    for (const { etcConfig } of [example.spec.coordinatorConfig, example.spec.workerConfig]) {
      etcConfig['exchange-manager.properties'] += `exchange.s3.endpoint=${s3.endpoint}\n`;
    }
    const { parent, query } = await run(t, example);
    const [victim] = await podsOf(lab, parent, 'worker');
    let isKilled = false;
    let last;
    const rows = await query('SELECT count(DISTINCT shipmode), count(*) FROM tpch.sf2.lineitem', (stats) => {
      last = stats;
      if (isKilled || stats.runningSplits === 0 || stats.nodes < 2) return;
      signalProgram(victim, 'trino-server', 'SIGKILL');
      isKilled = true;
    });
    t.strictSame(rows, [[7, 11_997_996]]);
    const failedTasks = (stage) => stage.failedTasks + stage.subStages.reduce((sum, sub) => sum + failedTasks(sub), 0);
    t.ok(failedTasks(last.rootStage) > 0, 'tasks were lost with the worker');
  });

  await t.test("KEDA: the trigger's query counts the queue, and its target scales", async (t) => {
    const [example, { spec: scaled }] = readObjects(join(EXAMPLES, 'trino-keda.yaml'));
    const { parent, send } = await run(t, example);
    const ask = await scrape(t, lab, parent);
    const reads = (count) => async () => (await ask(scaled.triggers[0].metadata.query))[0].value[1] === String(count);
    t.ok(await eventually('an empty queue', reads(0), SLOW));

    // Nobody reads their rows, so they keep running at no cost.
    for (let count = 0; count < 13; count++) {
      const { body } = await send('/v1/statement', 'POST', 'SELECT * FROM tpch.tiny.nation');
      await send(JSON.parse(body).nextUri);
    }
    t.ok(await eventually('three queries beyond the limit of ten', reads(3), SLOW));

    const { apiVersion, kind, name } = scaled.scaleTargetRef;
    await api.patch(await api.get({ apiVersion, kind }, 'default', name), { spec: { replicas: 1 } }, '/scale');
    t.ok(await lab.until(parent, 'one active worker', ({ status }) => status.activeWorkers === 1, SLOW));
  });
});
