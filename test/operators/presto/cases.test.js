// Whole manifests, from admission to children.
import t from 'tap';
import { admit, sync } from '#support/offline.js';
import { needsUpstream, readObjects, upstream, yamlFilesIn } from '#support/paths.js';
import {
  conditionOf,
  configHash,
  containerOf,
  etc,
  memoryLimit,
  presto,
  prestoCluster,
} from '#support/presto/index.js';

const OFFICIAL = { image: 'prestodb/presto:0.293', workerConfig: memoryLimit('4Gi') };
const problemsOf = async (spec) => (await admit(presto, prestoCluster(spec))).problems;

t.test("the original operator's sample, unchanged", needsUpstream, async (t) => {
  const [sample] = yamlFilesIn(upstream('presto', 'samples')).flatMap(readObjects);
  const { object, warnings } = await admit(presto, sample);
  t.strictSame(warnings.map((warning) => warning.split(':')[0]).sort(), [
    'spec.catalogConfig.test1111',
    'spec.coordinatorConfig.etcConfig[jvm.config]',
    'spec.test',
    'spec.workerConfig.etcConfig[jvm.config]',
  ]);
  const { child } = await sync(presto, object);
  const workers = child('Deployment', 'presto-test-cluster-worker');
  const mountAt = (path) => containerOf(workers).volumeMounts.find(({ mountPath }) => mountPath === path);
  t.has(mountAt('/usr/lib/presto/etc/jvm.config'), { name: 'config', subPath: 'worker.jvm.config' });
  t.has(mountAt('/tmp/core-site.xml'), { name: 'catalog', subPath: 'core-site.xml' });
  t.equal(workers.spec.template.spec.terminationGracePeriodSeconds, 540);
  const { data } = child('ConfigMap', 'presto-test-cluster-presto-configmap');
  for (const role of ['coordinator', 'worker']) {
    for (const [file, text] of Object.entries(sample.spec[`${role}Config`].etcConfig))
      t.equal(data[`${role}.${file}`], text);
  }
  t.strictSame(child('ConfigMap', 'presto-test-cluster-catalog-configmap').data, {
    ...sample.spec.catalogConfig,
    ...sample.spec.coresite,
  });
});

t.test('the official image with only a memory limit', async (t) => {
  const { child } = await sync(presto, prestoCluster(OFFICIAL));
  const { data } = child('ConfigMap', 'p1-presto-configmap');
  const workers = child('Deployment', 'p1-worker');
  t.equal(workers.spec.replicas, 2);
  t.match(data['worker.jvm.config'], /^-Xmx2867M$/m);
  t.match(data['coordinator.jvm.config'], /^-Xmx1024M$/m);
  t.equal(
    data['worker.config.properties'],
    'coordinator=false\nhttp-server.http.port=8080\ndiscovery.uri=http://p1:8080\nshutdown.grace-period=30s\n',
  );
  t.strictSame(containerOf(workers).volumeMounts[0], { name: 'config', mountPath: '/opt/presto-server/etc' });
  t.equal(workers.spec.template.spec.terminationGracePeriodSeconds, 360);
});

t.test('a coordinator on port 9090', async (t) => {
  const coordinatorConfig = etc({ 'config.properties': 'http-server.http.port=9090' });
  const { child, status } = await sync(presto, prestoCluster({ ...OFFICIAL, coordinatorConfig }));
  const { data } = child('ConfigMap', 'p1-presto-configmap');
  t.strictSame(child('Service', 'p1').spec.ports, [{ name: 'http', protocol: 'TCP', port: 9090, targetPort: 9090 }]);
  t.match(data['worker.config.properties'], /^discovery.uri=http:\/\/p1:9090$/m);
  t.match(data['coordinator.config.properties'], /^discovery.uri=http:\/\/localhost:9090$/m);
  t.strictSame(containerOf(child('Deployment', 'p1-worker')).ports, [{ name: 'http', containerPort: 8080 }]);
  t.equal(containerOf(child('Deployment', 'p1-coordinator')).startupProbe.httpGet.port, 9090);
  t.equal(status.endpoint, 'http://p1.default.svc:9090');
});

t.test('an edit restarts only the roles that it concerns', async (t) => {
  const hashes = async (change) => {
    const { child } = await sync(presto, prestoCluster({ ...OFFICIAL, ...change }));
    return ['coordinator', 'worker'].map((role) => configHash(child('Deployment', `p1-${role}`)));
  };
  const before = await hashes({});
  const changed = async (change) => (await hashes(change)).map((hash, index) => hash !== before[index]);
  t.strictSame(await changed({ workers: 5 }), [false, false]);
  t.strictSame(await changed({ catalogConfig: {}, coresite: null }), [false, false]);
  t.strictSame(await changed({ workerConfig: etc({ 'jvm.config': '-Xmx2G' }, memoryLimit('4Gi')) }), [false, true]);
  t.strictSame(await changed({ catalogConfig: { 'a.properties': 'connector.name=tpch' } }), [true, true]);
  t.strictSame(await changed({ coresite: { 'core-site.xml': '' } }), [true, true]);
});

t.test('node.environment must be well formed, and the same in both roles', async (t) => {
  const environment = (name) => etc({ 'node.properties': `node.environment=${name}` });
  t.match(await problemsOf({ coordinatorConfig: environment('prod-eu') }), {
    length: 1,
    0: /^spec.coordinatorConfig.*not "prod-eu"/,
  });
  t.match(await problemsOf({ coordinatorConfig: environment('a'), workerConfig: environment('b') }), {
    length: 1,
    0: /is "b".*"a"/,
  });
});

t.test('query memory must not be above total memory', async (t) => {
  const withTotal = (total) => ({
    workerConfig: etc({
      'jvm.config': '-Xmx10G',
      'config.properties': `query.max-memory-per-node=4GB\nquery.max-total-memory-per-node=${total}`,
    }),
  });
  t.match(await problemsOf(withTotal('3GB')), [
    /query.max-memory-per-node \(4GB\) is above query.max-total-memory-per-node \(3GB\)/,
  ]);
  t.strictSame(await problemsOf(withTotal('6GB')), []);
});

t.test('a connector.name in a comment does not count', async (t) => {
  t.match(await problemsOf({ catalogConfig: { 'sales.properties': '# connector.name=mysql' } }), [
    /^spec.catalogConfig\[sales.properties\]: must set connector.name/,
  ]);
});

t.test('zero workers stay zero', async (t) => {
  const { child, status } = await sync(presto, (await admit(presto, prestoCluster({ workers: 0 }))).object);
  t.strictSame(
    [child('Deployment', 'p1-worker').spec.replicas, status.availableWorkers, conditionOf(status, 'Ready').status],
    [0, 0, 'False'],
  );
});
