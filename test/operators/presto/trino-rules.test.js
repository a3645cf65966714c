import t from 'tap';
import { admit } from '#support/offline.js';
import { etc, memoryLimit, presto } from '#support/presto/index.js';
import { PRESTODB, SIGN_IN, SIGN_IN_SECRETS, trinoCluster } from '#support/presto/trino.js';

const files = (role, written) => ({ [`${role}Config`]: etc(written, memoryLimit('16Gi')) });
const worker = (text) => files('worker', { 'config.properties': text });
const coordinator = (text) => files('coordinator', { 'config.properties': text });
const release = (tag) => ({ image: `trinodb/trino:${tag}` });
const rules = (text) => ({ accessControl: { rules: text } });
const RETRIES = { 'config.properties': 'retry-policy=TASK', 'exchange-manager.properties': '' };
const GROUP = { name: 'a', hardConcurrencyLimit: 1, maxQueued: 1 };
const groups = (rootGroups, selectors = [{ group: 'a' }]) => ({
  resourceGroups: JSON.stringify({ rootGroups, selectors }),
});
const TYPE = 'http-server.authentication.type';
const { tls, authentication } = SIGN_IN;
const PROXIED = { authentication, forwardedHeaders: true };
const METRICS = { metrics: { enabled: true } };

const judge = (spec, metadata) => admit(presto, trinoCluster(spec, metadata), { others: SIGN_IN_SECRETS });

async function expectOnly(t, kind, cases) {
  for (const [spec, expected, metadata] of cases) {
    const { problems, warnings } = await judge(spec, metadata);
    const found = kind === 'problems' ? problems : [...problems, ...warnings];
    t.match(
      { count: found.length, denied: problems.length > 0, found },
      { count: 1, denied: kind === 'problems', found: [expected] },
      expected,
    );
  }
}

t.test('denied: what would stop the drain', (t) =>
  expectOnly(t, 'problems', [
    [
      files('worker', { 'access-control.properties': '' }),
      "remove this file: Keelhook writes it for the workers' graceful shutdown",
    ],
    [worker('access-control.config-files=/a'), 'remove access-control.config-files: it would break'],
    [files('worker', { 'node.properties': 'shutdown.grace-period=10m' }), 'the pod could end before its drain'],
    [files('worker', { 'jvm.config': '-Dshutdown.grace-period=10m' }), 'the pod could end before its drain'],
    [worker('management.user=admin'), 'remove management.user'],
    [worker(`${TYPE}=PASSWORD`), `remove ${TYPE}`],
    [worker('http-server.authentication.insecure.user-mapping.pattern=(.)'), 'user-mapping.pattern'],
    [worker('http-server.authentication.allow-insecure-over-http=false'), 'needs it to be true'],
    [files('worker', { 'jvm.config': '-Dmanagement.user=a' }), 'etcConfig[jvm.config]: remove management.user'],
    [files('worker', { 'node.properties': 'management.user=a' }), 'etcConfig[node.properties]: remove management.user'],
    [{ env: [{ name: 'KEELHOOK_SHUTDOWN_USER', value: 'a' }] }, 'KEELHOOK_SHUTDOWN_USER is already set'],
    [files('worker', { 'node.properties': 'node.data-dir=/var/keelhook' }), 'node.data-dir gets a volume'],
  ]),
);

t.test('denied: what would leave the server open', (t) =>
  expectOnly(t, 'problems', [
    [{ authentication }, 'spec.authentication: sign-in needs spec.tls'],
    [{ authentication, image: PRESTODB }, 'spec.authentication: sign-in needs spec.tls'],
    [coordinator(`${TYPE}=OAUTH2`), 'etcConfig[config.properties]: sign-in needs spec.tls'],
    [coordinator(`${TYPE}=OAUTH2\nhttp-server.process-forwarded=IGNORE`), 'sign-in needs spec.tls'],
    [{ ...SIGN_IN, ...coordinator(`${TYPE}=PASSWORD, Insecure`) }, 'lists insecure'],
    [{ ...SIGN_IN, ...coordinator('web-ui.authentication.type=FIXED') }, 'lets anyone into the web UI'],
    [{ ...SIGN_IN, ...coordinator(`${TYPE}=JWT`) }, 'must list PASSWORD'],
    [{ ...SIGN_IN, ...coordinator(`${TYPE}=`) }, 'must list PASSWORD'],
    [
      { ...SIGN_IN, ...coordinator('http-server.authentication.allow-insecure-over-http=${ENV:A}') },
      'lets anyone run queries',
    ],
    [
      { ...SIGN_IN, ...files('coordinator', { 'jvm.config': '-Dmanagement.user.https-enabled=true' }) },
      '[jvm.config]: management.user.https-enabled opens',
    ],
    [{ ...PROXIED, ...METRICS, serviceType: 'LoadBalancer' }, 'spec.serviceType: LoadBalancer would expose'],
    [{ ...PROXIED, image: PRESTODB, serviceType: 'NodePort' }, 'spec.serviceType: NodePort would expose'],
    [
      coordinator('internal-communication.shared-secret=hunter2'),
      /remove internal-communication.shared-secret(?!.*hunter2)/,
    ],
    [{ ...rules('{}'), ...coordinator('access-control.config-files=/a') }, 'it would break spec.accessControl'],
    [
      { ...SIGN_IN, image: PRESTODB, ...files('coordinator', { 'access-control.properties': '' }) },
      'writes it for spec.authentication',
    ],
  ]),
);

t.test('denied: what cannot work', (t) =>
  expectOnly(t, 'problems', [
    [{ image: PRESTODB, layout: 'trino' }, 'spec.layout: is trino, but the image is PrestoDB'],
    [{ image: 'vendor/presto:1', tls }, 'spec.tls: needs the prestodb or trino layout'],
    [{ image: PRESTODB, ...METRICS }, 'spec.metrics.enabled: needs the trino layout'],
    [{ image: 'prestodb/presto:0.287', forwardedHeaders: true }, 'needs PrestoDB 0.288 or later'],
    [{ tls }, 'metadata.name: with spec.tls, it also names the Service', { name: 'a'.repeat(54) }],
    [{ tls, ...coordinator('http-server.https.enabled=false') }, 'spec.tls needs it to be true'],
    [{ tls, ...coordinator('http-server.https.port=8080') }, 'cannot both use port 8080'],
    [{ spill: { sizeLimit: '100m' } }, 'spec.spill.sizeLimit: must be from 1Mi'],
    [{ spill: { sizeLimit: '1Gi' }, ...worker('max-spill-per-node=5GB') }, 'remove max-spill-per-node'],
    [
      { metrics: { enabled: true, podMonitor: { labels: { controller: 'a' } } } },
      'labels.controller: is set by Keelhook',
    ],
    [worker('query.max-memory-per-node=9GB'), 'plus memory.heap-headroom-per-node (3.36GB) is above the 11.2GB heap'],
    [worker('memory.heap-headroom-per-node=75%'), 'query.max-memory-per-node (3.36GB) plus'],
    [{ ...release(475), ...worker('query.max-memory-per-node=30%') }, 'a percentage needs Trino 476'],
    [rules('{"catalogs": [],}'), 'spec.accessControl.rules: must be a JSON object'],
    [rules('{"catalog": []}'), '"catalog" is not one of Trino\'s lists'],
    [{ image: PRESTODB, ...rules('{"tables": []}') }, '"tables" is not one of Presto\'s lists'],
    [rules('{"tables": {}}'), 'tables must be a list of objects'],
    [{ resourceGroups: '[]' }, 'spec.resourceGroups: must be a JSON object'],
    [groups([GROUP], []), 'must have rootGroups and selectors'],
    [
      groups([{ ...GROUP, subGroups: [{ name: 'b' }] }], [{ group: 'a.b' }]),
      '"a.b" needs maxQueued and hardConcurrencyLimit',
    ],
    [{ ...release(475), ...groups([GROUP]) }, '"a" needs softMemoryLimit'],
    [groups([GROUP], [{ group: 'b' }]), 'selectors[0] names the group "b", which is not defined'],
  ]),
);

t.test('admitted with a warning', (t) =>
  expectOnly(t, 'warnings', [
    [worker('query.max-total-memory-per-node=1GB'), 'do not have query.max-total-memory-per-node, and will not start'],
    [worker('experimental.spill-enabled=true'), 'and will not start; use spill-enabled'],
    [
      { ...release(450), ...worker('query.max-age=1h') },
      'Trino 476 and later do not have query.max-age, and this release may not start',
    ],
    [{ ...release(479), ...worker('task.statistics-cpu-timer-enabled=true') }, 'Trino 479 and later'],
    [
      { ...release(434), ...coordinator('protocol.spooling.enabled=true') },
      'Trino 434 does not have protocol.spooling.enabled yet',
    ],
    [{ ...release(476), ...worker('discovery-server.enabled=true') }, 'this worker will not start'],
    [release(474), 'graceful shutdown is broken in Trino 474'],
    [release(400), 'is older than Trino 434'],
    [{ layout: 'legacy' }, 'set layout: trino'],
    [
      { catalogConfig: { 'a.properties': 'connector.name=hive-hadoop2' } },
      'Trino knows the connector hive-hadoop2 as hive',
    ],
    [{ catalogConfig: { a: '' } }, 'so Trino loads no catalog'],
    [
      { ...files('coordinator', RETRIES), ...worker('retry-policy=TASK') },
      'spec.workerConfig.etcConfig: has no exchange-manager.properties',
    ],
    [
      { ...files('coordinator', RETRIES), ...files('worker', { 'exchange-manager.properties': '' }) },
      "lacks the coordinator's retry-policy=TASK",
    ],
    [groups([GROUP], [{ user: 'a', group: 'a' }]), 'a query that matches none of them fails'],
    [{ metrics: { podMonitor: { intervalSeconds: 5 } } }, 'has no effect unless enabled is true'],
    [{ metrics: { enabled: true, podMonitor: { intervalSeconds: 5 } } }, 'presto.podMonitors=true'],
    [
      { ...METRICS, ...files('coordinator', { 'access-control.properties': '' }) },
      'must let the user keelhook-metrics read',
    ],
    [{ tls, ...worker('discovery.uri=http://p1:8080') }, "is not this cluster's coordinator, p1-discovery:8080"],
    [{ ...SIGN_IN, image: PRESTODB }, 'the rest of their API needs no sign-in'],
  ]),
);

t.test('admitted in silence', async (t) => {
  for (const spec of [
    {},
    { ...SIGN_IN, ...METRICS, serviceType: 'LoadBalancer' },
    { ...PROXIED, serviceType: 'LoadBalancer' },
    { ...SIGN_IN, ...coordinator(`${TYPE}=oauth2,password\nhttp-server.https.enabled=TRUE`) },
    coordinator(`${TYPE}=insecure`),
    // Each of these would bring advice that is right only for PrestoDB.
    worker('spill-enabled=true\nspiller-spill-path=/tmp\nquery.max-memory-per-node=7GB'),
    files('worker', { 'jvm.config': '-server' }),
    worker('query.max-memory-per-node=70%'),
    { ...release(434), ...worker('experimental.spill-enabled=true') },
    { ...release(478), ...worker('task.statistics-cpu-timer-enabled=true') },
    { catalogSecrets: [] },
    groups([{ ...GROUP, subGroups: [{ ...GROUP, name: '${USER}' }] }], [{ group: 'a.${USER}' }]),
    { image: 'vendor/presto:1', forwardedHeaders: false, metrics: { enabled: false } },
  ]) {
    const { problems, warnings } = await judge(spec);
    t.strictSame([...problems, ...warnings], [], JSON.stringify(spec).slice(0, 100));
  }
});
