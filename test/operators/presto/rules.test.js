import t from 'tap';
import { admit } from '#support/offline.js';
import { memoryLimit, presto, prestoCluster } from '#support/presto/index.js';

const LEGACY = { image: 'vendor/presto:1' };
const role = (etcConfig, rest) => ({ ...memoryLimit('16Gi'), etcConfig, ...rest });
const worker = (etcConfig, rest) => ({ workerConfig: role(etcConfig, rest) });
const workerConfig = (text, rest) => worker({ 'config.properties': text }, rest);
const jvm = (text) => `${text}\n-Djdk.attach.allowAttachSelf=true`;
const heap10G = (text) => worker({ 'jvm.config': jvm('-Xmx10G'), 'config.properties': text });
const catalog = (text) => ({ catalogConfig: { 'a.properties': `connector.name=x\n${text}` } });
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
    [{ layout: 'trino' }, 'spec.layout: must be one of prestodb, legacy'],
    [{ serviceType: 'ExternalName' }, 'spec.serviceType: must be one of'],
    [{ imagePullPolicy: 'always' }, 'spec.imagePullPolicy: must be one of'],
    [
      { workerConfig: { resources: { requests: { memory: '2Gi' }, limits: { memory: '2G' } } } },
      'requests.memory: 2Gi is above the limit of 2G',
    ],
    [{ workerConfig: memoryLimit('512m') }, 'spec.workerConfig.resources: the memory leaves a heap of 0B'],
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
    [{ image: 'docker.io/trinodb/trino:450' }, 'Trino reads /etc/trino'],
    [workerConfig('spill-enabled=true'), 'experimental.spill-enabled'],
    [worker({ 'jvm.config': '-server' }), 'lacks -Djdk.attach.allowAttachSelf=true'],
    [worker({ 'node.properties': 'node.environment: a' }), "without '='"],
    [worker({}, { annotations: { 'prestooperator.k8s.io/config-hash': 'mine' } }), 'Keelhook sets this annotation'],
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
