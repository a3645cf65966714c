import t from 'tap';
import { sync } from '#support/offline.js';
import { configHash, containerOf, etc, presto, prestoCluster } from '#support/presto/index.js';

async function render(spec) {
  const { child, children, status } = await sync(presto, prestoCluster(spec));
  const [coordinator, workers] = ['coordinator', 'worker'].map((role) => child('Deployment', `p1-${role}`));
  return { child, children, status, coordinator, workers, files: child('ConfigMap', 'p1-presto-configmap').data };
}
const podOf = (deployment) => deployment.spec.template.spec;
const volumeOf = (deployment, name) => podOf(deployment).volumes.find((volume) => volume.name === name);

t.test("names and selectors are the original operator's", async (t) => {
  const { children, child, coordinator, workers } = await render({});
  t.strictSame(children.map(({ kind, metadata }) => `${kind} ${metadata.name}`).sort(), [
    'ConfigMap p1-catalog-configmap',
    'ConfigMap p1-presto-configmap',
    'Deployment p1-coordinator',
    'Deployment p1-worker',
    'PodDisruptionBudget p1-worker',
    'Service p1',
  ]);
  for (const [deployment, app] of [
    [coordinator, 'presto-coordinator'],
    [workers, 'presto-worker'],
  ]) {
    t.strictSame(deployment.spec.selector, { matchLabels: { app, controller: 'p1' } });
    t.equal(containerOf(deployment).name, app);
  }
  t.strictSame(child('Service', 'p1').metadata.labels, { app: 'presto-coordinator-service', controller: 'p1' });
  t.strictSame(child('Service', 'p1').spec.selector, coordinator.spec.selector.matchLabels);
  t.strictSame(child('PodDisruptionBudget', 'p1-worker').spec, { maxUnavailable: 1, selector: workers.spec.selector });
  t.strictSame(coordinator.spec.strategy, { type: 'Recreate' });
  t.strictSame(workers.spec.strategy.rollingUpdate, { maxSurge: 1, maxUnavailable: 1 });
});

t.test('the layout follows the image, unless it is given', async (t) => {
  const isOfficial = async (spec) => containerOf((await render(spec)).workers).command !== undefined;
  for (const image of ['prestodb/presto', 'mirror:5000/prestodb/presto:1', 'prestodb/presto@sha256:ab'])
    t.ok(await isOfficial({ image }), image);
  for (const image of ['myprestodb/presto:1', 'prestodb/presto-native:1', 'presto'])
    t.notOk(await isOfficial({ image }), image);
  t.ok(await isOfficial({ image: 'mine:1', layout: 'prestodb' }));
  t.notOk(await isOfficial({ layout: 'legacy' }));
});

t.test('the legacy layout mounts single files, sorted, and adds nothing to them', async (t) => {
  const { workers, coordinator, files } = await render({
    image: 'vendor/presto:1',
    workerConfig: etc({ z: '1', a: '2' }),
    catalogConfig: { 'c.properties': 'connector.name=x' },
    coresite: { 'site.xml': '' },
  });
  t.strictSame(Object.keys(files), ['pre-stop.sh', 'worker.a', 'worker.z']);
  t.strictSame(containerOf(workers).volumeMounts.map(Object.values), [
    ['config', '/usr/lib/presto/etc/a', 'worker.a'],
    ['config', '/usr/lib/presto/etc/z', 'worker.z'],
    ['config', '/usr/lib/presto/etc/pre-stop.sh', 'pre-stop.sh'],
    ['catalog', '/usr/lib/presto/etc/catalog/c.properties', 'c.properties'],
    ['catalog', '/tmp/site.xml', 'site.xml'],
  ]);
  t.has(containerOf(workers), {
    imagePullPolicy: 'Always',
    lifecycle: { preStop: { exec: { command: ['/bin/sh', '/usr/lib/presto/etc/pre-stop.sh'] } } },
  });
  t.equal(containerOf(coordinator).lifecycle, undefined);
  t.equal(podOf(workers).securityContext.runAsUser, 1000);
});

t.test('the prestodb layout projects only catalogs into etc/catalog', async (t) => {
  const directory = async (spec) =>
    volumeOf((await render({ coresite: { 'site.xml': '' }, ...spec })).workers, 'catalog-dir');
  t.strictSame(await directory({}), { name: 'catalog-dir', emptyDir: {} });
  t.strictSame((await directory({ catalogSecrets: ['s'] })).projected.sources, [{ secret: { name: 's' } }]);
  t.strictSame((await directory({ catalogConfig: { a: '' } })).projected.sources, [
    { configMap: { name: 'p1-catalog-configmap', items: [{ key: 'a', path: 'a' }] } },
  ]);
});

t.test("the prestodb layout takes the other role's environment, and mounts the data directory", async (t) => {
  const { files, workers } = await render({
    workerConfig: etc({ 'node.properties': 'node.environment=blue\nnode.data-dir=/scratch/' }),
  });
  t.equal(files['coordinator.node.properties'], 'node.environment=blue\nnode.data-dir=/var/lib/presto/data\n');
  t.has(
    containerOf(workers).volumeMounts.find(({ name }) => name === 'data'),
    { mountPath: '/scratch' },
  );
  t.match(files.passwd, /^presto:x:1000:1000:/m);
  t.strictSame(containerOf(workers).command, ['/opt/presto-server/bin/launcher', 'run', '-Dnode.id=$(POD_NAME)']);
  t.equal(containerOf(workers).imagePullPolicy, undefined);
});

t.test('with HTTP turned off, everything uses HTTPS', async (t) => {
  const secure = (port) => etc({ 'config.properties': `http-server.http.enabled=false\n${port}` });
  const { files, workers, child, status } = await render({
    coordinatorConfig: secure(''),
    workerConfig: secure('http-server.https.port=9443'),
  });
  t.equal(child('Service', 'p1').spec.ports[0].port, 8443);
  t.equal(status.endpoint, 'https://p1.default.svc:8443');
  t.match(files['worker.config.properties'], 'discovery.uri=https://p1:8443');
  t.match(files['pre-stop.sh'], /--insecure[^]*https:\/\/localhost:9443\/v1\/info\/state/);
  t.strictSame(containerOf(workers).livenessProbe.httpGet, { path: '/v1/info', port: 9443, scheme: 'HTTPS' });
  t.match(containerOf(workers).readinessProbe.exec.command[2], 'https://localhost:9443/v1/info');
});

t.test("a worker's grace period is twice Presto's plus 300 s, unless it is given", async (t) => {
  const grace = async (value, rest) =>
    podOf(
      (await render({ workerConfig: etc({ 'config.properties': `shutdown.grace-period=${value}` }, rest) })).workers,
    ).terminationGracePeriodSeconds;
  t.strictSame(
    [await grace('1.5m'), await grace('${ENV:G}'), await grace('1s', { terminationGracePeriodSeconds: 9 })],
    [480, 540, 9],
  );
});

t.test('pod settings reach the right roles', async (t) => {
  const placement = { nodeSelector: { pool: 7 }, tolerations: [{ operator: 'Exists' }], affinity: { podAffinity: {} } };
  const { workers, coordinator } = await render({
    serviceAccountName: 'presto',
    imagePullSecrets: [{ name: 'registry' }],
    env: [{ name: 'A', value: '$(POD_NAME)' }],
    workerConfig: {
      ...placement,
      resources: { limits: { cpu: '1000m' } },
      annotations: { a: 'b', 'prestooperator.k8s.io/config-hash': 'mine' },
    },
  });
  for (const deployment of [workers, coordinator]) {
    t.has(podOf(deployment), {
      serviceAccountName: 'presto',
      imagePullSecrets: [{ name: 'registry' }],
      enableServiceLinks: false,
    });
    t.strictSame(
      containerOf(deployment).env.map(({ name }) => name),
      ['POD_NAME', 'A'],
    );
  }
  t.hasStrict(podOf(workers), { ...placement, nodeSelector: { pool: '7' } });
  t.strictSame(containerOf(workers).resources, { limits: { cpu: '1' } });
  t.equal(workers.spec.template.metadata.annotations.a, 'b');
  t.match(configHash(workers), /^[0-9a-f]{64}$/);
  t.equal(podOf(coordinator).nodeSelector, undefined);
});

t.test('the autoscaler targets the parent', async (t) => {
  const { child } = await render({
    autoscaling: { maxWorkers: 9 },
    workerConfig: { resources: { requests: { cpu: 1 } } },
  });
  t.strictSame(child('HorizontalPodAutoscaler', 'p1-worker').spec, {
    scaleTargetRef: { apiVersion: 'prestooperator.k8s.io/v1alpha1', kind: 'PrestoCluster', name: 'p1' },
    minReplicas: 1,
    maxReplicas: 9,
    metrics: [{ type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } } }],
    behavior: { scaleDown: { stabilizationWindowSeconds: 300 } },
  });
});

t.test('the Service follows HTTPS beside HTTP, and the pods need not', async (t) => {
  const withHttps = (more) =>
    render({ coordinatorConfig: etc({ 'config.properties': `http-server.https.enabled=true\n${more}` }) });
  const portsWith = async (more) =>
    (await withHttps(more)).child('Service', 'p1').spec.ports.map((p) => `${p.name} ${p.port}:${p.targetPort}`);
  t.strictSame(await portsWith(''), ['http 8080:8080', 'https 8443:8443']);
  t.strictSame(await portsWith('http-server.https.port=9443'), ['http 8080:8080', 'https 9443:9443']);
  t.strictSame(await portsWith('http-server.http.enabled=false'), ['http 8443:8443']);
  t.strictSame(await portsWith('http-server.https.port=8080'), ['http 8080:8080'], 'never one port twice');
  t.strictSame(containerOf((await withHttps('')).coordinator).ports, [{ name: 'http', containerPort: 8080 }]);
});
