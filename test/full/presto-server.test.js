import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { startLab } from '#support/lab/index.js';
import { testOnNode } from '#support/lab/node.js';
import { podsWith } from '#support/lab/pods.js';
import { scratch } from '#support/paths.js';
import { installPresto, loadPrestoImage } from '#support/presto/image.js';
import { etc, memoryLimit, presto, prestoCluster } from '#support/presto/index.js';
import { clientOf, SLOW, untilReady } from '#support/presto/lab.js';
import { eventually, start } from '#support/processes.js';
import { kubernetes } from '#support/programs.js';

await testOnNode(t, `a real Presto in real pods, under ${DRIVER}`, { install: installPresto }, async (t, node) => {
  const image = await loadPrestoImage(node, scratch(t));
  const lab = await startLab(t, [presto], { plane: node.plane });
  const { api } = lab;
  await lab.startDriver();
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  await lab.createSecret(namespace, 'catalogs', { 'private.properties': 'connector.name=tpch' });
  await lab.createSecret(namespace, 'settings', { password: 'from a Secret' });
  const spec = {
    image,
    workers: 1,
    coordinatorConfig: etc({ 'config.properties': 'http-server.http.port=9090' }, memoryLimit('2Gi')),
    workerConfig: etc({ 'config.properties': 'shutdown.grace-period=5s' }, memoryLimit('2Gi')),
    catalogConfig: { 'tpch.properties': 'connector.name=tpch' },
    catalogSecrets: ['catalogs'],
    coresite: { 'core-site.xml': '<configuration/>' },
    env: [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'settings', key: 'password' } } }],
  };
  const parent = await api.create(prestoCluster(spec, { namespace }));

  await untilReady(lab, parent);
  const service = await api.get({ apiVersion: 'v1', kind: 'Service' }, namespace, 'p1');
  const { query } = clientOf(`http://${service.spec.clusterIP}:9090`);
  const [worker] = await podsWith(lab, namespace, { app: 'presto-worker' });
  const inWorker = (...command) => lab.mustKubectl(['exec', '-n', namespace, worker.metadata.name, '--', ...command]);

  await t.test('the worker joins under its pod name, and answers a tpch query', async (t) => {
    const active = "SELECT node_id FROM system.runtime.nodes WHERE NOT coordinator AND state = 'active'";
    const workers = await eventually('the worker to join', async () => (await query(active))[0], SLOW);
    t.strictSame(workers, [worker.metadata.name]);
    const count = () => query('SELECT count(*) FROM tpch.tiny.lineitem');
    t.strictSame(await eventually('an answer', count, SLOW), [[60175]]);
  });

  await t.test('catalogs come from the spec and from a Secret', async (t) => {
    t.strictSame((await query('SHOW CATALOGS')).flat(), ['private', 'system', 'tpch']);
  });

  await t.test('the pod has a user name, its variables and the coresite files', async (t) => {
    t.equal(await inWorker('sh', '-c', 'echo "$PASSWORD"'), 'from a Secret\n');
    t.equal(await inWorker('id', '-un'), 'presto\n');
    t.equal(await inWorker('cat', '/tmp/core-site.xml'), '<configuration/>');
  });

  await t.test('a worker that is scaled away finishes its query, and exits by itself', async (t) => {
    const logs = start(kubernetes.bin('kubectl'), [
      '--kubeconfig',
      lab.driverAccount.kubeconfig,
      'logs',
      '-f',
      '-n',
      namespace,
      worker.metadata.name,
    ]);
    t.teardown(logs.stop);
    const states = new Set();
    let scaling;
    const rows = await query('SELECT count(DISTINCT shipmode), count(*) FROM tpch.sf10.lineitem', async (stats) => {
      if (stats.runningSplits > 0) scaling ??= lab.mustKubectl(['scale', 'pcs/p1', '-n', namespace, '--replicas=0']);
      states.add(await (await fetch(`http://${worker.status.podIP}:8080/v1/info/state`)).json());
    });
    t.strictSame([...states], ['ACTIVE', 'SHUTTING_DOWN'], 'the shutdown began during the query');
    t.strictSame(rows, [[7, 59_986_052]]);

    await eventually('the pod to go', async () => (await api.reread(worker)) === undefined, SLOW);
    await logs.exited;
    // After a SIGTERM it would be the JVM's shutdown hook that stops it, not this thread.
    t.ok(/Shutdown requested[^]*lifecycle-stopper.*Life cycle stopping/.test(logs.stdout), 'Presto stopped itself');
    t.ok(await lab.until(parent, 'no workers', ({ status }) => status.workers === 0));
  });
});
