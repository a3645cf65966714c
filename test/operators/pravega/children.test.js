import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import t from 'tap';
import { healthCommand, scopesCommand } from '#dist/operators/pravega/config/scripts.js';
import { admit, sync } from '#support/offline.js';
import { scratch } from '#support/paths.js';
import { alpha, beta, containerOf, pravega } from '#support/pravega/index.js';
import { World } from '#support/pravega/world.js';
import { mustRun, run } from '#support/processes.js';
import { lacks } from '#support/programs.js';

const [CONTROLLER, STORES, NEW_SET] = ['controller', 'segmentstore', 'segment-store'].map(
  (name) => `example-pravega-${name}`,
);

async function render(manifest) {
  const { object, problems } = await admit(pravega, manifest);
  if (!object) throw new Error(problems.join('; '));
  const reply = await sync(pravega, object);
  return { ...reply, spec: object.spec, data: (name) => reply.child('ConfigMap', name).data };
}

const namesOf = (items) => items.map(({ name }) => name);
const portsOf = (service) => service.spec.ports.map(({ port }) => port);

t.test('an empty v1alpha1 spec', async (t) => {
  const { spec, status, child, children, data } = await render(alpha());
  t.has(spec, { version: '0.4.0', zookeeperUri: 'zk-client:2181', bookkeeper: { replicas: 3 } });
  t.equal(status.replicas, 5);
  t.strictSame(children.map(({ kind, metadata }) => `${kind} ${metadata.name}`).sort(), [
    ...['example-bookie', CONTROLLER, STORES].map((name) => `ConfigMap ${name}`),
    `Deployment ${CONTROLLER}`,
    ...['example-bookie', CONTROLLER, 'example-segmentstore'].map((name) => `PodDisruptionBudget ${name}`),
    ...['example-bookie-headless', CONTROLLER, `${STORES}-headless`].map((name) => `Service ${name}`),
    ...['example-bookie', STORES].map((name) => `StatefulSet ${name}`),
  ]);
  t.equal(data(STORES).CONTROLLER_URL, 'tcp://example-pravega-controller.default:9090');
  t.equal(data('example-bookie').BK_useHostNameAsBookieID, 'false');
  const bookies = child('StatefulSet', 'example-bookie').spec;
  t.strictSame(namesOf(bookies.volumeClaimTemplates.map(({ metadata }) => metadata)), ['journal', 'ledger', 'index']);
  t.has(bookies.volumeClaimTemplates[0].metadata.ownerReferences, [{ kind: 'PravegaCluster', uid: 'uid-1' }]);
  t.strictSame(bookies.persistentVolumeClaimRetentionPolicy, { whenDeleted: 'Retain', whenScaled: 'Retain' });
});

t.test('an empty v1beta1 spec, and one from before 0.7.0', async (t) => {
  const { spec, status, child } = await render(beta());
  t.has(spec, { version: '0.11.0', zookeeperUri: 'zookeeper-client:2181' });
  t.equal(status.replicas, 2);
  t.equal(child('StatefulSet', NEW_SET).spec.volumeClaimTemplates, undefined);
  t.strictSame(portsOf(child('Service', `${STORES}-headless`)), [12345, 9999]);
  const old = (await render(beta({ version: '0.6.0' }))).child('StatefulSet', STORES);
  t.has(old.spec.volumeClaimTemplates, [
    { metadata: { name: 'cache' }, spec: { resources: { requests: { storage: '20Gi' } } } },
  ]);
});

t.test('JVM flags replace their like in place', async (t) => {
  const bookkeeperJVMOptions = {
    memoryOpts: ['-Xms1500m', '-XX:MaxDirectMemorySize=2g'],
    gcOpts: ['-XX:MaxGCPauseMillis=20', '-XX:-UseG1GC'],
  };
  const controllerJvmOptions = ['-XX:HeapDumpPath=/a=b', '-Xmx768m'];
  const { data } = await render(
    alpha({ version: '0.5.0', bookkeeper: { bookkeeperJVMOptions }, pravega: { controllerJvmOptions } }),
  );
  const [memory, gc] = ['BOOKIE_MEM_OPTS', 'BOOKIE_GC_OPTS'].map((key) => data('example-bookie')[key].split(' '));
  t.strictSame([memory.length, memory.slice(0, 2)], [10, ['-Xms1500m', '-XX:MaxDirectMemorySize=2g']]);
  t.strictSame([gc.length, gc.slice(0, 2)], [10, ['-XX:-UseG1GC', '-XX:MaxGCPauseMillis=20']]);
  t.match(data(CONTROLLER).JAVA_OPTS, /HeapDumpPath=\/a=b -XX:\+Unlock.* -Xmx768m$/);
});

t.test('options survive the eval of a start script', async (t) => {
  const value = `it's "$(echo x)"; \`y\` \\ *`;
  const { JAVA_OPTS } = (await render(alpha({ pravega: { options: { b: value, a: 'x=y' } } }))).data(CONTROLLER);
  const words = await mustRun('sh', ['-c', `eval "set -- $JAVA_OPTS"; printf '%s\\n' "$@"`], { env: { JAVA_OPTS } });
  t.strictSame(words.split('\n').slice(-3, -1), ['-Da=x=y', `-Db=${value}`]);
});

t.test("a segment store's requests follow its limits, and are not stored", async (t) => {
  const limits = { cpu: '2', memory: '4Gi' };
  const { spec, child } = await render(beta({ pravega: { segmentStoreResources: { limits } } }));
  t.strictSame(containerOf(child('StatefulSet', NEW_SET)).resources, { limits, requests: limits });
  t.strictSame(spec.pravega.segmentStoreResources, { limits });
});

t.test('external access', async (t) => {
  const exposed = (enabled, domainName) =>
    alpha({ externalAccess: { enabled, domainName }, pravega: { segmentStoreReplicas: 3 } });
  for (const domain of ['pravega.com.', ' pravega.com']) {
    const { child } = await render(exposed(true, domain));
    for (const name of [0, 1, 2].map((ordinal) => `${STORES}-${ordinal}`)) {
      t.has(child('Service', name), {
        metadata: { annotations: { 'external-dns.alpha.kubernetes.io/hostname': `${name}.pravega.com.` } },
        spec: {
          type: 'LoadBalancer',
          externalTrafficPolicy: 'Local',
          selector: { 'statefulset.kubernetes.io/pod-name': name },
        },
      });
    }
    const controller = child('Service', CONTROLLER);
    t.strictSame([controller.spec.type, controller.metadata.annotations], ['LoadBalancer', undefined]);
  }
  const { spec, child } = await render(exposed(false, 'pravega.com'));
  t.strictSame([spec.externalAccess, child('Service', `${STORES}-0`)], [{ enabled: false }, undefined]);
});

t.test('on a shared address, ports count upwards past the reserved ones', async (t) => {
  const fields = {
    segmentStoreReplicas: 3,
    segmentStoreLoadBalancerIP: '192.0.2.1',
    segmentStoreExternalTrafficPolicy: 'CLUSTER',
  };
  const { child } = await render(
    beta({
      version: '0.13.0',
      externalAccess: { enabled: true },
      reservedPortList: [12347, 9999, 12346],
      pravega: fields,
    }),
  );
  const services = [0, 1, 2].map((ordinal) => child('Service', `${NEW_SET}-${ordinal}`));
  t.strictSame(services.map(portsOf), [
    [12345, 10000],
    [12348, 10001],
    [12349, 10002],
  ]);
  t.has(services[2].spec, {
    loadBalancerIP: '192.0.2.1',
    externalTrafficPolicy: 'Cluster',
    ports: [{ targetPort: 12345 }, { targetPort: 9999 }],
  });
});

t.test('a surplus Service stays until its pod is gone, and a new Service type restarts the pods', async (t) => {
  const world = await World.running(beta({ externalAccess: { enabled: true }, pravega: { segmentStoreReplicas: 2 } }));
  await world.edit({ pravega: { segmentStoreReplicas: 1 } });
  t.ok((await world.sync()).child('Service', `${NEW_SET}-1`));
  t.notOk((await world.run()).child('Service', `${NEW_SET}-1`));
  const { uid } = world.get('Pod', `${NEW_SET}-0`).metadata;
  await world.edit({ externalAccess: { type: 'NodePort' } });
  await world.run();
  t.not(world.get('Pod', `${NEW_SET}-0`).metadata.uid, uid);
});

t.test('volumes from options come first', async (t) => {
  const options = {
    emptyDirVolumeMounts: 'heap-dump=/tmp/dumpfile/heap,logs=/opt/pravega/logs',
    configMapVolumeMounts: 'prvg-logback:logback.xml=/opt/pravega/conf/logback.xml,prvg-logback:b=/b',
  };
  const { child } = await render(beta({ pravega: { options } }));
  for (const workload of [child('Deployment', CONTROLLER), child('StatefulSet', NEW_SET)]) {
    t.strictSame(containerOf(workload).volumeMounts.slice(0, 3), [
      { name: 'heap-dump', mountPath: '/tmp/dumpfile/heap' },
      { name: 'logs', mountPath: '/opt/pravega/logs' },
      { name: 'prvg-logback', mountPath: '/opt/pravega/conf/logback.xml', subPath: 'logback.xml' },
    ]);
    t.equal(namesOf(workload.spec.template.spec.volumes).filter((name) => name === 'prvg-logback').length, 1);
  }
});

t.test('the long-term stores, under either spelling', async (t) => {
  const cases = [
    [
      { filesystem: { persistentVolumeClaim: { claimName: 'c' } } },
      { TIER2_STORAGE: 'FILESYSTEM', NFS_MOUNT: '/mnt/tier2' },
    ],
    [
      { ecs: { uri: 'u', configUri: 'c', root: 'r', bucket: 'b', credentials: 'keys' } },
      { TIER2_STORAGE: 'EXTENDEDS3', EXTENDEDS3_URI: 'u', EXTENDEDS3_ROOT: 'r', EXTENDEDS3_BUCKET: 'b' },
    ],
    [
      { hdfs: { uri: 'u', root: 'r', replicationFactor: 2 } },
      { TIER2_STORAGE: 'HDFS', HDFS_URL: 'u', HDFS_ROOT: 'r', HDFS_REPLICATION: '2' },
    ],
  ];
  for (const [store, expected] of cases) {
    for (const manifest of [alpha({ pravega: { longtermStorage: store } }), beta({ pravega: { tier2: store } })]) {
      t.has((await render(manifest)).data(STORES), expected);
    }
  }
  const { data } = await render(
    beta({ pravega: { longtermStorage: { custom: { env: { TIER2_STORAGE: 'S3' }, options: { a: 1 } } } } }),
  );
  t.match(data(STORES), { TIER2_STORAGE: 'S3', JAVA_OPTS: / -Da=1$/ });
});

t.test("Secrets reach the right pods, and users' labels stay out of selectors", async (t) => {
  const { child } = await render(
    beta({
      version: '0.9.0',
      tls: { static: { controllerSecret: 'a', segmentStoreSecret: 'b', caBundle: 'c' } },
      authentication: {
        enabled: true,
        passwordAuthSecret: 'd',
        controllerTokenSecret: 'e',
        segmentStoreTokenSecret: 'f',
      },
      pravega: {
        influxDBSecret: { secret: 'g' },
        segmentStoreSecret: { secret: ' h ' },
        segmentStoreEnvVars: 'i',
        longtermStorage: { ecs: { configUri: 'u', bucket: 'b', credentials: 'j' } },
        segmentStorePodLabels: { team: 'data', app: 'mine' },
        segmentStorePodAnnotations: { 'pravega.version': 'mine' },
      },
    }),
  );
  const [controller, stores] = [child('Deployment', CONTROLLER), child('StatefulSet', NEW_SET)];
  const secretsOf = ({ spec }) => spec.template.spec.volumes.map(({ secret }) => secret.secretName).join('');
  t.strictSame([controller, stores].map(secretsOf), ['adeg', 'bcfg']);
  t.strictSame(containerOf(stores).envFrom.slice(1), [
    { configMapRef: { name: 'i' } },
    { secretRef: { name: 'h' } },
    { prefix: 'EXTENDEDS3_', secretRef: { name: 'j' } },
  ]);
  const selector = { app: 'pravega-cluster', pravega_cluster: 'example', component: 'pravega-segmentstore' };
  t.strictSame(stores.spec.selector.matchLabels, selector);
  t.has(stores.spec.template.metadata, {
    labels: { ...selector, team: 'data' },
    annotations: { 'pravega.version': '0.9.0' },
  });
});

t.test("a plug-in's source is a glob, and nothing more", async (t) => {
  const [from, to] = [join(scratch(t), 'a b; exit 3'), scratch(t)];
  mkdirSync(from);
  for (const name of ['one.jar', 'two.jar', 'other']) writeFileSync(join(from, name), '');
  const authImplementations = { mountPath: to, authHandlers: [{ image: 'plugin:1', source: `${from}/*.jar` }] };
  const { child } = await render(beta({ pravega: { authImplementations } }));
  const [program, ...args] = child('Deployment', CONTROLLER).spec.template.spec.initContainers[0].command;
  await mustRun(program, args);
  t.strictSame(readdirSync(to), ['one.jar', 'two.jar']);
});

t.test('probes judge the answer, not the mere fact of one', { skip: await lacks('curl') }, async (t) => {
  let answer;
  const server = createServer((_request, response) => response.writeHead(answer.status).end(answer.body)).listen(
    0,
    '127.0.0.1',
  );
  t.teardown(() => server.close());
  await once(server, 'listening');
  const { port } = server.address();
  const cases = [
    [healthCommand(port, 'readiness'), 200, 'true', 0],
    [healthCommand(port, 'readiness'), 200, 'false', 1],
    [scopesCommand(port, false), 200, '{"scopes":[{"scopeName":"_system"}]}', 0],
    [scopesCommand(port, false), 200, '{"scopes":[]}', 1],
    [scopesCommand(port, true), 401, '', 0],
    [scopesCommand(port, true), 500, '401', 1],
  ];
  for (const [[program, ...args], status, body, code] of cases) {
    answer = { status, body };
    t.equal((await run(program, args)).code, code, `${status} ${body}`);
  }
});
