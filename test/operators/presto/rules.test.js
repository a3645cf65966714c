import t from 'tap';
import { admit, sync } from '#support/offline.js';
import { containerOf, memoryLimit, presto, prestoCluster } from '#support/presto/index.js';

const LEGACY = { image: 'vendor/presto:1' };
const role = (etcConfig, rest) => ({ ...memoryLimit('16Gi'), etcConfig, ...rest });
const worker = (etcConfig, rest) => ({ workerConfig: role(etcConfig, rest) });
const workerConfig = (text, rest) => worker({ 'config.properties': text }, rest);
const jvm = (text) => `${text}\n-Djdk.attach.allowAttachSelf=true`;
const heap10G = (text) => worker({ 'jvm.config': jvm('-Xmx10G'), 'config.properties': text });
const catalog = (text) => ({ catalogConfig: { 'a.properties': `connector.name=x\n${text}` } });
const HTTPS = 'http-server.https.enabled=true';
const SIGN_IN = `${HTTPS}\nhttp-server.authentication.type=PASSWORD`;
const coordinatorConfig = (text) => ({ coordinatorConfig: role({ 'config.properties': text }) });
const cpu = { resources: { limits: { cpu: 1, memory: '1Gi' } } };

/** Each spec is otherwise clean, so that the expected finding is the only one. */
function judge(spec, metadata) {
  return admit(presto, prestoCluster({ coordinatorConfig: role(), workerConfig: role(), ...spec }, metadata));
}

t.test('denied', async (t) => {
  for (const [spec, expected, metadata] of [
    [{}, 'metadata.name: also names a Service', { name: 'a.b' }],
    [{}, 'metadata.name: also names a Service', { name: '1a' }],
    [{}, 'metadata.name: also names a Service', { name: 'a'.repeat(64) }],
    [{ workers: -1 }, 'spec.workers: must be 0 or more'],
    [{ workers: 2e9 }, 'spec.workers: must be 10000 or less'],
    [{ image: '' }, 'spec.image: must be an image reference'],
    [{ layout: 'other' }, 'spec.layout: must be one of prestodb, trino, legacy'],
    [{ serviceType: 'ExternalName' }, 'spec.serviceType: must be one of'],
    [{ imagePullPolicy: 'always' }, 'spec.imagePullPolicy: must be one of'],
    [
      { workerConfig: { resources: { requests: { memory: '2Gi' }, limits: { memory: '2G' } } } },
      'requests.memory: 2Gi is above the limit of 2G',
    ],
    [{ workerConfig: memoryLimit('8Mi') }, 'spec.workerConfig.resources: the memory leaves a heap of'],
    [{ ...LEGACY, catalogSecrets: ['a'] }, 'spec.catalogSecrets: needs the prestodb layout'],
    [{ catalogSecrets: ['a', 'a'] }, 'spec.catalogSecrets[1]: "a" is listed twice'],
    [{ env: [{ name: 'POD_NAME', value: 'x' }] }, 'spec.env[0].name: POD_NAME is already set'],
    [{ coresite: { 'a/b': '' } }, 'spec.coresite[a/b]: the key must be'],
    [{ coresite: { '.': '' } }, 'the key must be'],
    [worker({ '..data': '' }), 'the key must be'],
    [worker({ ['f'.repeat(247)]: '' }), 'the key must be at most 246 characters'],
    [worker({ catalog: '' }), 'spec.workerConfig.etcConfig.catalog: is a directory'],
    [worker({ 'pre-stop.sh': '' }), "Keelhook's own shutdown script"],
    [
      { ...catalog(''), coresite: { 'a.properties': 'other' } },
      'spec.coresite[a.properties]: is also in spec.catalogConfig',
    ],
    [
      {
        env: [
          { name: 'BIG', value: 'x'.repeat(2 ** 18) },
          { name: 'KEY', valueFrom: { secretKeyRef: { name: 'absent', key: 'k' } } },
        ],
      },
      'spec: makes Deployment p1-coordinator',
    ],
    [{ coresite: { big: 'x'.repeat(2 ** 20) } }, 'spec.coresite: makes ConfigMap p1-catalog-configmap 1025 KiB'],
    [worker({ big: '<'.repeat(50_000) }), 'spec.workerConfig.etcConfig: makes ConfigMap p1-presto-configmap'],
    [worker({}, { annotations: { big: 'x'.repeat(300_000) } }), 'spec: makes Deployment p1-worker'],
    [{ catalogConfig: { 'a.properties': 'connector.name=' } }, 'must set connector.name'],
    [
      { coordinatorConfig: role({ 'config.properties': 'coordinator = FALSE' }) },
      'coordinator must be true for the coordinator',
    ],
    [workerConfig('coordinator=false\ncoordinator:true'), 'coordinator must be false for the worker'],
    [{ ...LEGACY, ...workerConfig('a=b') }, 'must set coordinator=false'],
    [workerConfig('http-server.http.port=0'), 'http-server.http.port must be a port from 1 to 65535, not "0"'],
    [workerConfig('http-server.https.port=65536'), 'http-server.https.port must be a port'],
    [workerConfig('http-server.http.port=80; rm -rf /'), 'must be a port'],
    [workerConfig('query.max-memory-per-node=4Gi'), 'query.max-memory-per-node must be a size'],
    [workerConfig('query.max-total-memory-per-node=4'), 'query.max-total-memory-per-node must be a size'],
    [workerConfig('memory.heap-headroom-per-node=1gb'), 'memory.heap-headroom-per-node must be a size'],
    [workerConfig('shutdown.grace-period=30'), 'shutdown.grace-period must be a duration'],
    [workerConfig('shutdown.grace-period=99999d'), 'of at most 365d'],
    [worker({ 'jvm.config': jvm('-Xmx4GB') }), '-Xmx must be a size'],
    [
      heap10G('query.max-total-memory-per-node=7.1GB'),
      '(7.1GB) plus memory.heap-headroom-per-node (3GB) is above the 10GB heap',
    ],
    [heap10G('query.max-memory-per-node=8GB'), 'query.max-memory-per-node (8GB) plus'],
    [heap10G('memory.heap-headroom-per-node=9.5GB'), 'query.max-memory-per-node (1GB) plus'],
    [workerConfig('query.max-total-memory-per-node=8GB'), 'above the 11.2GB heap'],
    [
      worker({
        'jvm.config': jvm('-XX:MaxRAMPercentage=50'),
        'config.properties': 'query.max-total-memory-per-node=6GB',
      }),
      'above the 8GB heap',
    ],
    [worker({ 'node.properties': 'node.data-dir=data' }), 'must be an absolute path of its own'],
    [worker({ 'node.properties': 'node.data-dir=/opt/presto-server/' }), 'must be an absolute path of its own'],
    [
      { autoscaling: { minWorkers: 3, maxWorkers: 2 }, workerConfig: cpu },
      'spec.autoscaling.maxWorkers: 2 is below minWorkers (3)',
    ],
    [
      { autoscaling: { minWorkers: 0, maxWorkers: 2 }, workerConfig: cpu },
      'spec.autoscaling.minWorkers: must be 1 or more',
    ],
    [{ autoscaling: {}, workerConfig: cpu }, 'spec.autoscaling.maxWorkers: is required'],
    [{ autoscaling: { maxWorkers: 2 } }, 'spec.autoscaling: needs a CPU request or limit'],
    [worker({}, { terminationGracePeriodSeconds: 59 }), 'terminationGracePeriodSeconds: 59 is below 60'],
    [{ ...LEGACY, ...worker({}, { terminationGracePeriodSeconds: 239 }) }, '239 is below 240'],
  ]) {
    const { problems } = await judge(spec, metadata);
    t.match(problems, { length: 1, 0: expected }, expected);
  }
});

t.test('admitted with a warning', async (t) => {
  for (const [spec, expected] of [
    [worker({ 'jvm.config': jvm('-Xmx1G\n-Xmx14g') }), 'the 14GB heap is over 85% of the 16GB memory limit'],
    [heap10G('query.max-memory-per-node=4GB'), 'set query.max-total-memory-per-node: its default (8GB)'],
    [{ workerConfig: {} }, 'spec.workerConfig.resources: has no memory limit'],
    [worker({ 'node.properties': 'node.id=w' }), "node.id is overridden by each pod's name"],
    [{ ...LEGACY, ...worker({ 'node.properties': 'node.id=w' }) }, 'count as one node'],
    [workerConfig('discovery.uri=http://p10:8080'), "discovery.uri is not this cluster's coordinator, p1:8080"],
    [workerConfig('discovery.uri=http://p1'), 'discovery.uri is not'],
    [workerConfig('http-server.http.port=${ENV:PORT}'), 'is a reference, so probes and the Service assume 8080'],
    [{ catalogConfig: { readme: '' } }, 'spec.catalogConfig.readme: does not end in .properties'],
    [catalog('connection-password=hunter2'), '"connection-password" is plain text'],
    [catalog('hive.s3.aws-access-key=hunter2'), '"hive.s3.aws-access-key" is plain text'],
    [workerConfig('internal-communication.shared-secret=hunter2'), 'is plain text'],
    [catalog('connection-password=${hunter2}'), 'write ${ENV:NAME}'],
    [{ name: 'other' }, 'spec.name: has no effect'],
    [{ workers: 0 }, 'spec.workers: is 0'],
    [{ image: 'prestodb/presto' }, 'has the tag latest or none'],
    [{ image: 'host:5000/presto:latest' }, 'has the tag latest or none'],
    [{ image: 'docker.io/trinodb/trino:450', layout: 'legacy' }, 'Trino reads /etc/trino'],
    [workerConfig('spill-enabled=true'), 'experimental.spill-enabled'],
    [worker({ 'jvm.config': '-server' }), 'lacks -Djdk.attach.allowAttachSelf=true'],
    [worker({ 'node.properties': 'node.environment: a' }), "without '='"],
    [worker({}, { annotations: { 'prestooperator.k8s.io/config-hash': 'mine' } }), 'Keelhook sets this annotation'],
    [workerConfig(`${SIGN_IN}\nhttp-server.http.enabled=false`), 'stopped without finishing its tasks'],
    [coordinatorConfig(`${SIGN_IN}\nhttp-server.http.enabled=false`), 'the probes carry no credentials'],
    [workerConfig('http-server.http.enabled=false'), 'http-server.https.enabled is not true'],
    [coordinatorConfig(`${HTTPS}\nhttp-server.https.port=\${ENV:PORT}`), 'the Service assume 8443'],
    [workerConfig('task.info-note=a task.concurrency=4'), 'the value of "task.info-note" holds other properties'],
    [workerConfig('# tuning task.concurrency=4 task.max-drivers=9\n'), 'is one comment that holds properties'],
    [worker({ 'jvm.config': jvm('-Da=hunter2 -Xmx4G') }), 'line 1: the JVM takes the later options for part'],
    [workerConfig('http-server.https.keystore.key=hunter2'), 'is plain text'],
    [{ coordinatorConfig: role({ 'node.properties': 'node.id=c' }) }, "node.id is overridden by the pod's name"],
    [
      {
        workers: 0,
        autoscaling: { maxWorkers: 2 },
        workerConfig: cpu,
        ...coordinatorConfig('node-scheduler.include-coordinator=true'),
      },
      'spec.autoscaling: has no effect while spec.workers is 0',
    ],
    [worker({}, { nodeSelecter: {} }), 'spec.workerConfig.nodeSelecter: unknown field'],
  ]) {
    const { problems, warnings } = await judge(spec);
    t.match({ problems, warnings }, { problems: { length: 0 }, warnings: { length: 1, 0: expected } }, expected);
    t.notMatch(warnings.join(), 'hunter2');
  }
});

t.test('admitted in silence', async (t) => {
  for (const [what, spec] of Object.entries({
    'references where values are checked': worker({
      'config.properties': ['coordinator', 'query.max-total-memory-per-node', 'shutdown.grace-period', 'discovery.uri']
        .map((key) => `${key}=\${ENV:X}`)
        .join('\n'),
      'node.properties': 'node.environment=${ENV:X}\nnode.id=${ENV:POD_NAME}',
    }),
    'a password by reference': catalog('connection-password=${ENV:PASSWORD}'),
    'settings about passwords that are none': worker({
      'password-authenticator.properties': 'password-authenticator.name=file\nfile.password-file=/tmp/users',
      'config.properties': 'hive.s3.secret-provider=vault\nsecrets.enabled=true\nrequire-password=true',
    }),
    "LDAP's own placeholder, and its commas": worker({
      'password-authenticator.properties': 'ldap.user-bind-pattern=uid=${USER}, ou=people, dc=example',
    }),
    'sign-in on HTTPS, while our requests use HTTP': workerConfig(SIGN_IN),
    "the coordinator's HTTPS port": { ...coordinatorConfig(HTTPS), ...workerConfig('discovery.uri=https://p1:8443') },
    'an option of two words on two lines': worker({ 'jvm.config': jvm('--add-opens\njava.base/java.nio=ALL-UNNAMED') }),
    'an initial heap as large as ours': worker({ 'jvm.config': jvm('-Xms11468M') }),
    'pools that exactly fill the heap': heap10G('query.max-total-memory-per-node=7GB'),
    'a legacy image whose heap is unknown': {
      ...LEGACY,
      ...workerConfig('coordinator=false\nquery.max-total-memory-per-node=1TB'),
    },
    'a legacy image with its own files': LEGACY,
    'the same text in both maps': { ...catalog(''), coresite: catalog('').catalogConfig },
    "the Service's full name": workerConfig('discovery.uri=http://p1.default.svc.cluster.local:8080'),
    'no workers, where the coordinator takes tasks': {
      workers: 0,
      coordinatorConfig: role({ 'config.properties': 'node-scheduler.include-coordinator=true' }),
    },
    'an image pinned by digest': { image: 'prestodb/presto@sha256:abc' },
    "a coordinator's own pre-stop.sh": { coordinatorConfig: role({ 'pre-stop.sh': '' }) },
    'exactly twice the grace period': worker({}, { terminationGracePeriodSeconds: 60 }),
    'the longest file name': worker({ ['f'.repeat(246)]: '' }),
  })) {
    const { problems, warnings } = await judge(spec);
    t.strictSame([...problems, ...warnings], [], what);
  }
});

t.test('an update without workers keeps the old number, zero included', async (t) => {
  for (const workers of [0, 7]) {
    t.equal((await admit(presto, prestoCluster(), { old: prestoCluster({ workers }) })).object.spec.workers, workers);
  }
});

t.test('an update may leave an old violation in place, but not add one', async (t) => {
  const old = prestoCluster({ catalogConfig: { 'a.properties': '' } });
  t.strictSame((await admit(presto, prestoCluster({ ...old.spec, workers: 3 }), { old })).problems, []);
  const worse = prestoCluster({ catalogConfig: { 'a.properties': '', 'b.properties': '' } });
  t.match((await admit(presto, worse, { old })).problems, { length: 1, 0: 'b.properties' });
});

t.test('denied when written, but not held when stored', async (t) => {
  for (const [spec, expected] of [
    [worker({ 'jvm.config': jvm('# heap\n\n-Xms12G') }), 'line 3: -Xms12G is above the default -Xmx11468M'],
    [worker({ 'jvm.config': jvm('-Xms4G\r\n-Xmx2G') }), 'line 1: -Xms4G is above -Xmx2G'],
    [worker({ 'jvm.config': jvm('-Xms20G\n-Xmx20G') }), '-Xms20G must be below the memory limit of 16Gi'],
    [worker({ 'jvm.config': jvm('--add-opens java.base/java.nio=ALL-UNNAMED') }), 'reaches the JVM as one argument'],
    [{ ...LEGACY, ...worker({ 'jvm.config': '-server -Xmx4G' }) }, 'reaches the JVM as one argument'],
    [
      { catalogConfig: { 'a.properties': 'connector.name=mysql connection-password=hunter2\n' } },
      'spec.catalogConfig[a.properties]: the value of "connector.name" must be one word; in YAML, start a file with |',
    ],
    [workerConfig('coordinator=false task.concurrency=4'), 'the value of "coordinator" holds other properties'],
    [worker({ 'node.properties': 'node.data-dir=/data node.environment=a' }), '"node.data-dir" holds other properties'],
    [coordinatorConfig(`${HTTPS}\nhttp-server.https.port=8080`), 'HTTP and HTTPS cannot both use port 8080'],
  ]) {
    const { problems, warnings } = await judge(spec);
    t.match(problems, { length: 1, 0: expected }, expected);
    t.notMatch([...problems, ...warnings].join(), 'hunter2');
    t.equal((await sync(presto, prestoCluster(spec))).held, undefined);
  }
});

t.test('no message repeats what folding has added to a value', async (t) => {
  for (const [file, start] of [
    ['config.properties', 'http-server.http.port=8080'],
    ['config.properties', 'query.max-memory-per-node=1GB'],
    ['config.properties', 'shutdown.grace-period=1m'],
    ['node.properties', 'node.environment=a'],
    ['node.properties', 'node.data-dir=data'],
  ]) {
    const { problems } = await judge(worker({ [file]: `${start} shared-secret=hunter2` }));
    t.match(problems.join(), 'start a file with |', start);
    t.notMatch(problems.join(), 'hunter2');
  }
});

t.test('the default image names its registry, except where that would restart pods', async (t) => {
  const [short, full] = ['prestodb/presto:0.293', 'docker.io/prestodb/presto:0.293'];
  const imageAfter = async (old) => (await admit(presto, prestoCluster(), { old })).object.spec.image;
  t.equal(await imageAfter(), full);
  t.equal(await imageAfter(prestoCluster({ image: full })), full);
  t.equal(await imageAfter(prestoCluster({ image: short })), short);
  t.equal(await imageAfter(prestoCluster(LEGACY)), full);
  const { child } = await sync(presto, prestoCluster());
  t.equal(containerOf(child('Deployment', 'p1-worker')).image, short, 'stored without defaults');
});
