// Keelhook and Metacontroller both run as pods, installed as the manual says.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import t from 'tap';
import { issueServingCertificate } from '#dist/pki/certificates.js';
import { loadHazelcastImage } from '#support/hazelcast/image.js';
import { hazelcast, structure } from '#support/hazelcast/index.js';
import { effectiveConfig, installHazelcast } from '#support/hazelcast/members.js';
import { assertNoApplyFails } from '#support/lab/applying.js';
import { startEmptyLab } from '#support/lab/index.js';
import { installMetacontroller, leadingMetacontroller, openCrd } from '#support/lab/metacontroller.js';
import { testOnNode } from '#support/lab/node.js';
import { podsWith, signalProgram } from '#support/lab/pods.js';
import { ROOT, scratch } from '#support/paths.js';
import { loadPravegaPlaceholders } from '#support/pravega/image.js';
import { alpha } from '#support/pravega/index.js';
import { CLAIM, DEPLOYMENT, STATEFUL_SET } from '#support/pravega/lab.js';
import { installPresto, loadPrestoImage } from '#support/presto/image.js';
import { conditionOf, etc, memoryLimit, prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { LiveRedis, loadRedisImage } from '#support/redis/lab.js';
import { installRedis } from '#support/redis/server.js';
import { countsOf, holdersOf, risingWave, scaleView } from '#support/risingwave/index.js';
import { buildImage, loadKeelhookImage } from '#support/service/image.js';

const SLOW = { seconds: 400, every: 1000 };
const RESTRICTED = { 'pod-security.kubernetes.io/enforce': 'restricted' };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const { METACONTROLLER_BIN } = process.env;

async function install() {
  if (!METACONTROLLER_BIN) return 'METACONTROLLER_BIN is not set, and the stand-in cannot run as a pod';
  // Inherited by the run inside the cluster's network.
  process.env.LAB_IMAGE = scratch(t);
  return (
    (await installRedis()) || (await installHazelcast()) || (await installPresto()) || buildImage(process.env.LAB_IMAGE)
  );
}

await testOnNode(t, 'Keelhook in pods, under the real Metacontroller', { install }, async (t, node) => {
  const lab = await startEmptyLab(t, node.plane);
  const { api } = lab;
  const image = await loadKeelhookImage(node, process.env.LAB_IMAGE);
  const views = await lab.createNamespace();
  const pravega = alpha({}, { namespace: await lab.createNamespace() });
  let target, redis, held;
  const replicas = () => podsWith(lab, 'keelhook', {});
  const inKeelhook = (...args) => lab.mustKubectl(['-n', 'keelhook', ...args]);
  const rollout = () => inKeelhook('rollout', 'status', 'deployment/keelhook', '--timeout=200s');
  const isReady = ({ metadata, status }) =>
    status?.observedGeneration === metadata.generation && conditionOf(status, 'Ready')?.status === 'True';
  const mustSucceed = async (...args) => {
    const { code, stdout, stderr } = await lab.admin(...args);
    if (code !== 0) throw new Error(`keelhook ${args.join(' ')} exited with ${code}: ${stdout}${stderr}`);
    return stdout;
  };

  await t.test('one command installs it, and doctor finds nothing', async (t) => {
    await api.create(openCrd('risingwave.risingwavelabs.com', 'v1alpha1', 'RisingWave'));
    const set = await installMetacontroller(
      lab,
      await node.loadImage('metacontroller:v4.17.2', scratch(t), [METACONTROLLER_BIN]),
      basename(METACONTROLLER_BIN),
    );
    await lab.until(set, 'Metacontroller', ({ status }) => status.readyReplicas === 2);
    t.match(
      await mustSucceed('install', `--image=${image}`, '--registry-prefix=localhost', '--set=risingwave.crd=true'),
      'is ready',
    );
    t.notMatch(await mustSucceed('doctor'), /^(?!ok ).+/m);
    t.equal((await replicas()).length, 2);
  });

  await t.test('Presto comes up, and scales', async (t) => {
    const role = etc({ 'config.properties': 'shutdown.grace-period=1s' }, memoryLimit('2Gi'));
    const spec = {
      image: await loadPrestoImage(node, scratch(t)),
      workers: 0,
      coordinatorConfig: memoryLimit('2Gi'),
      workerConfig: role,
    };
    const parent = await api.create(prestoCluster(spec, { namespace: await lab.createNamespace(RESTRICTED) }));
    await lab.mustKubectl(['scale', '-n', parent.metadata.namespace, 'pcs/p1', '--replicas=1']);
    t.equal((await lab.until(parent, 'Ready', isReady, SLOW)).status.availableWorkers, 1);
    await api.delete(parent, { propagationPolicy: 'Foreground' });
  });

  await t.test('a Hazelcast member gets a ReplicatedMap, which goes with its cluster', async (t) => {
    const namespace = await lab.createNamespace(RESTRICTED);
    const parent = await api.create(
      hazelcast({ ...(await loadHazelcastImage(node, scratch(t))), clusterSize: 1 }, { namespace }),
    );
    await lab.until(parent, 'Running', ({ status }) => status?.phase === 'Running', SLOW);
    const map = await api.create(structure('ReplicatedMap', { inMemoryFormat: 'BINARY' }, { namespace }));
    await lab.until(map, 'Success', ({ status }) => status?.state === 'Success');
    const [{ status }] = await podsWith(lab, namespace, {});
    const member = { host: status.podIP, port: 5701, clusterName: 'dev' };
    t.has(await effectiveConfig(member, 'replicatedmap', 'sample'), { 'in-memory-format': 'BINARY' });
    await api.delete(parent);
    t.ok(await eventually('both to go', async () => !(await api.reread(parent)) && !(await api.reread(map))));
  });

  const untilCount = (count) => lab.until(target, `${count} frontends`, (live) => countsOf(live)[''] === count, SLOW);
  await t.test('a RisingWaveScaleView locks and scales its target', async (t) => {
    target = await api.create(risingWave(undefined, { namespace: views }));
    const view = await api.create(scaleView({}, { namespace: views }));
    await lab.until(view, 'its lock', ({ status }) => status?.locked);
    await api.patch(view, { spec: { replicas: 3 } });
    await untilCount(3);
    await t.rejects(api.patch(target, { spec: risingWave().spec }), /group is locked/);
  });

  await t.test('Pravega, on placeholder images from under the registry prefix, is upgraded', async (t) => {
    await loadPravegaPlaceholders(node, scratch(t), ['0.6.1', '0.6.2']);
    const { namespace } = pravega.metadata;
    const storage = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    await api.create({ ...CLAIM, metadata: { namespace, name: 'pravega-tier2' }, spec: storage });
    const [image, resources] = [
      { pullPolicy: 'Never' },
      { requests: { cpu: '1m', memory: '8Mi' }, limits: { cpu: '1', memory: '4Gi' } },
    ];
    pravega.spec = {
      version: '0.6.1',
      bookkeeper: { image, resources },
      pravega: { image, controllerResources: resources, segmentStoreResources: resources },
    };
    await api.create(pravega);
    await lab.until(pravega, 'Ready', isReady, SLOW);
    await api.patch(pravega, { spec: { version: '0.6.2' } });
    await lab.until(pravega, '0.6.2', (live) => live.status.currentVersion === '0.6.2' && isReady(live), SLOW);
    const images = (await podsWith(lab, namespace, {})).map(({ spec }) => spec.containers[0].image);
    t.strictSame([...new Set(images)].sort(), [
      'localhost/pravega/bookkeeper:0.6.2',
      'localhost/pravega/pravega:0.6.2',
    ]);
  });

  await t.test("Redis loses no key when its master's pod is deleted", async (t) => {
    const spec = { redis: { replicas: 2, image: await loadRedisImage(node, scratch(t), '7.0') } };
    redis = await LiveRedis.create(t, lab, { name: 'demo', spec, password: 'marker' });
    await redis.afterMasterRestart((pod) => api.delete(pod));
    await redis.verify(t);
  });

  await t.test('it did all that under its own ServiceAccount, and was refused nothing', async (t) => {
    const own = lab.plane.writes().filter(({ user }) => user.username === 'system:serviceaccount:keelhook:keelhook');
    const resources = new Set(own.map(({ objectRef }) => objectRef.resource));
    for (const resource of ['events', 'pods', 'persistentvolumes', 'risingwaves', 'replicatedmaps'])
      t.ok(resources.has(resource), resource);
    t.notMatch(await inKeelhook('logs', '-l', 'app.kubernetes.io/name=keelhook', '--tail=-1'), 'answered 403');
  });

  const whileApplying = (t, disturb) => assertNoApplyFails(t, lab, views, disturb);
  const podUids = async () => (await replicas()).map(({ metadata }) => metadata.uid).sort();
  const syncErrors = async () => {
    const events = await api.list({ apiVersion: 'v1', kind: 'Event' });
    return events
      .filter(({ reason, message }) => reason === 'SyncError' && /401|x509/.test(message))
      .map(({ message }) => message);
  };

  await t.test('a rolling restart fails no apply', async (t) => {
    const before = await podUids();
    await whileApplying(t, () => inKeelhook('rollout', 'restart', 'deployment/keelhook').then(rollout));
    t.notOk((await podUids()).some((uid) => before.includes(uid)));
  });

  await t.test('a certificate swap fails no apply, and restarts no pod', async (t) => {
    const before = await podUids();
    const { data } = await api.get(SECRET, 'keelhook', 'keelhook-ca');
    const authority = { certificate: atob(data['tls.crt']), key: atob(data['tls.key']) };
    const { certificate, key } = await issueServingCertificate(authority, ['keelhook.keelhook.svc'], 400, new Date());
    const served = ({ status }, port) =>
      new Promise((resolve, reject) => {
        const socket = connect({
          host: status.podIP,
          port,
          ca: authority.certificate,
          servername: 'keelhook.keelhook.svc',
        });
        socket
          .on('error', reject)
          .on('secureConnect', () => resolve(socket.getPeerX509Certificate().toString(), socket.end()));
      });
    await whileApplying(t, async () => {
      await api.patch(await api.get(SECRET, 'keelhook', 'keelhook-tls'), {
        stringData: { 'tls.crt': certificate, 'tls.key': key },
      });
      for (const pod of await replicas()) {
        for (const port of [8443, 9443])
          await eventually('the new certificate', async () => (await served(pod, port)) === certificate, SLOW);
      }
    });
    t.strictSame(await podUids(), before);
  });

  await t.test('rotating the CA and the token fails no apply and no hook call', async (t) => {
    await whileApplying(t, async () =>
      t.notMatch(await mustSucceed('install', '--rotate-ca', '--rotate-token'), 'Warning'),
    );
    await api.patch(scaleView({}, { namespace: views }), { spec: { replicas: 4 } });
    await untilCount(4);
    t.strictSame(await syncErrors(), []);
    t.match(await mustSucceed('doctor'), 'the last hook call had a right token');
  });

  await t.test('the second Metacontroller takes over from one that hangs', async (t) => {
    const leader = await leadingMetacontroller(lab);
    const signal = (name) => signalProgram(leader, basename(METACONTROLLER_BIN), name);
    const namespace = await lab.createNamespace();
    signal('SIGSTOP');
    try {
      const metadata = { namespace, name: 'later' };
      const spec = { redis: { replicas: 0 } };
      const parent = await api.create({
        apiVersion: 'anywhy.github.io/v1alpha1',
        kind: 'RedisCluster',
        metadata,
        spec,
      });
      await lab.until(parent, 'a sync', ({ status }) => status?.observedGeneration === 1, { seconds: 120 });
      t.not((await leadingMetacontroller(lab)).metadata.name, leader.metadata.name);
      await api.delete(parent);
    } finally {
      signal('SIGKILL');
    }
    const isBack = ({
      status: {
        containerStatuses: [{ restartCount, ready }],
      },
    }) => restartCount > 0 && ready;
    await lab.until(leader, 'the first to stand by', isBack);
  });

  await t.test('a rotation waits for the old pods, and for a slow Metacontroller', async (t) => {
    const drivers = await podsWith(lab, 'metacontroller', {});
    const signal = (name) => drivers.forEach((driver) => signalProgram(driver, basename(METACONTROLLER_BIN), name));
    const hookUrl = () =>
      lab.mustKubectl(['get', 'compositecontroller/keelhook-prestoclusters', '-o=jsonpath={..sync.webhook.url}']);
    const [oldUrl, oldPods, { data }] = [
      await hookUrl(),
      await podUids(),
      await api.get(SECRET, 'keelhook', 'keelhook-token'),
    ];
    signal('SIGSTOP');
    const rotation = lab.admin('install', '--rotate-token');
    try {
      await eventually('the controllers to change', async () => (await hookUrl()) !== oldUrl, { seconds: 200 });
      const pods = await api.list({ apiVersion: 'v1', kind: 'Pod' }, 'keelhook');
      t.notOk(
        pods.some(({ metadata }) => oldPods.includes(metadata.uid)),
        'every pod knows the new token',
      );
      await sleep(10_000);
      t.equal(
        (await api.get(SECRET, 'keelhook', 'keelhook-token')).data.previous,
        data.token,
        'the old one still works',
      );
    } finally {
      signal('SIGCONT');
    }
    const { code, stdout } = await rotation;
    t.equal(code, 0);
    t.notMatch(stdout, 'Warning');
    t.strictSame(await syncErrors(), []);
  });

  await t.test('doctor sees a wrong token and a wrong CA take effect, and install mends both', async (t) => {
    const before = await api.get(SECRET, 'keelhook', 'keelhook-token');
    await lab.createSecret('keelhook', 'other-token', { token: 'other' });
    const volumes = (secretName) => ({
      spec: { template: { spec: { volumes: [{ name: 'token', secret: { secretName } }] } } },
    });
    await inKeelhook('patch', 'deployment/keelhook', '-p', JSON.stringify(volumes('other-token'))).then(rollout);
    t.ok(
      await eventually(
        'doctor to see it',
        async () => (await lab.admin('doctor')).stdout.includes('the last hook call had a wrong token'),
        SLOW,
      ),
    );
    const patch = [{ op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: btoa(lab.plane.access.ca) }];
    await lab.mustKubectl([
      'patch',
      'mutatingwebhookconfiguration',
      'zz-keelhook',
      '--type=json',
      '-p',
      JSON.stringify(patch),
    ]);
    t.match(await lab.admin('doctor'), { code: 1, stdout: /failed +CA: wrong CA.*failed +Webhooks: .*x509/s });
    await mustSucceed('install');
    t.ok(await eventually('doctor to pass', async () => (await lab.admin('doctor')).code === 0, SLOW));
    t.strictSame((await api.reread(before)).data, before.data);
  });

  const types = [
    STATEFUL_SET,
    DEPLOYMENT,
    CLAIM,
    SECRET,
    ...['Service', 'ConfigMap', 'Pod'].map((kind) => ({ apiVersion: 'v1', kind })),
  ];
  const holdings = async () => {
    const lists = [redis.namespace, pravega.metadata.namespace].flatMap((namespace) =>
      types.map((type) => api.list(type, namespace)),
    );
    return (await Promise.all(lists))
      .flat()
      .map(({ kind, metadata: { name, uid, generation, deletionTimestamp }, spec, data }) => ({
        kind,
        name,
        uid,
        generation,
        deletionTimestamp,
        spec,
        data,
      }));
  };

  await t.test(
    'scaled to zero, it changes nothing, blocks only edits of its kinds, and comes back unaided',
    async (t) => {
      const view = scaleView({ replicas: 4 }, { namespace: views });
      const paused = prestoCluster(
        {},
        { namespace: views, name: 'unchanged', annotations: { 'keelhook/paused': 'true' } },
      );
      const apply = (manifest) => lab.kubectl(['apply', '-f', '-'], manifest);
      const manifests = [paused, { ...pravega, spec: { ...pravega.spec, version: '0.6.2' } }, view];
      for (const manifest of manifests) await lab.mustKubectl(['apply', '-f', '-'], manifest);
      held = await holdings();
      await inKeelhook('scale', 'deployment/keelhook', '--replicas=0');
      await eventually(
        'its pods to go',
        async () => (await api.list({ apiVersion: 'v1', kind: 'Pod' }, 'keelhook')).length === 0,
      );

      for (const manifest of manifests) t.match(await apply(manifest), { code: 0 }, `an unchanged ${manifest.kind}`);
      t.match(await apply({ ...paused, spec: { workers: 9 } }), { code: 1, stderr: 'failed calling webhook' });
      t.match(await apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: views, name: 'other' } }), {
        code: 0,
      });
      t.match(await lab.admin('doctor'), { code: 1, stdout: 'Service: it is scaled to zero' });
      await lab.mustKubectl(['scale', '-n', views, 'rwsv/view', '--replicas=5']);
      await sleep(15_000);
      t.strictSame(await holdings(), held);
      t.equal(countsOf(await api.reread(target))[''], 4);

      await inKeelhook('scale', 'deployment/keelhook', '--replicas=2');
      t.ok(await untilCount(5));
    },
  );

  await t.test('removing all but the CRDs and installing again loses no parent or claim', async (t) => {
    const parents = async () =>
      (await Promise.all([redis.parent, pravega].map((parent) => api.reread(parent)))).map(({ metadata, spec }) => [
        metadata.uid,
        spec,
      ]);
    const before = await parents();
    await lab.mustKubectl(['delete', '-f', '-'], await mustSucceed('manifests', '--no-crds'));
    t.notOk(await api.get(SECRET, 'keelhook', 'keelhook-ca'));
    await mustSucceed('install', `--image=${image}`, '--registry-prefix=localhost', '--set=risingwave.crd=true');
    await api.patch(scaleView({}, { namespace: views }), { spec: { replicas: 6 } });
    await untilCount(6);
    await eventually(
      'Redis and Pravega to be synced',
      async () => {
        const log = await inKeelhook('logs', '-l', 'app.kubernetes.io/name=keelhook', '--tail=-1');
        const synced = log
          .split('\n')
          .filter((line) => line.includes('"route":"sync"') && line.includes('"status":200'));
        return before.every(([uid]) => synced.some((line) => line.includes(uid)));
      },
      SLOW,
    );
    await sleep(2000);
    t.strictSame([await parents(), await holdings()], [before, held]);
  });

  await t.test("the manual's complete removal leaves no stuck finalizer, and no lock", async (t) => {
    // There is no ZooKeeper here.
    await api.patch(pravega, { metadata: { annotations: { 'keelhook/skip-zookeeper-cleanup': 'true' } } });
    const commands = readFileSync(join(ROOT, 'docs', 'start', 'install.md'), 'utf8').match(/^kubectl delete -A .*/gm);
    t.equal(commands.length, 2);
    for (const command of commands) await lab.mustKubectl([...command.split(' ').slice(1), '--timeout=200s']);
    t.strictSame(holdersOf(await api.reread(target)), []);
    await lab.mustKubectl(
      ['delete', '--ignore-not-found', '--timeout=200s', '-f', '-'],
      await mustSucceed('manifests'),
    );
    t.notMatch(
      await lab.mustKubectl(['get', 'crds,namespaces,clusterroles', '-o', 'name']),
      /keelhook|presto|pravega|redis|hazelcast/,
    );
    t.equal((await api.list(CLAIM, redis.namespace)).length, 2, "Redis's claims stay");
  });
});
