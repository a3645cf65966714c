// The chart on three real kubelets, with one of each kind that runs pods. Pravega's images are placeholders.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { loadHazelcastImage } from '#support/hazelcast/image.js';
import { hazelcast } from '#support/hazelcast/index.js';
import { installHazelcast } from '#support/hazelcast/members.js';
import { CHART, helmIn, helmProgram, imageValues, loadMetacontroller } from '#support/lab/helm.js';
import { startEmptyLab } from '#support/lab/index.js';
import { leadingMetacontroller } from '#support/lab/metacontroller.js';
import { testOnNode } from '#support/lab/node.js';
import { podsWith } from '#support/lab/pods.js';
import { ROOT, scratch } from '#support/paths.js';
import { loadPravegaPlaceholders } from '#support/pravega/image.js';
import { alpha } from '#support/pravega/index.js';
import { CLAIM } from '#support/pravega/lab.js';
import { installPresto, loadPrestoImage } from '#support/presto/image.js';
import { etc, memoryLimit, prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { LiveRedis, loadRedisImage } from '#support/redis/lab.js';
import { POD_MONITORS, prometheus, scrape } from '#support/redis/prometheus.js';
import { installRedis, withRedis } from '#support/redis/server.js';
import { loadBuiltImage, nodejs } from '#support/service/image.js';

const { METACONTROLLER_BIN } = process.env;
const NODES = ['node-1', 'node-2', 'node-3'];
const SLOW = { seconds: 400, every: 2000 };

async function install() {
  if (!METACONTROLLER_BIN) return 'METACONTROLLER_BIN is not set, and the stand-in cannot run as a pod';
  for (const step of [
    installRedis,
    installHazelcast,
    installPresto,
    nodejs.install,
    helmProgram.install,
    prometheus.install,
  ]) {
    const reason = await step();
    if (reason) return reason;
  }
  return false;
}

/** All but Redis, with requests that fit on any two nodes. */
async function createOthers(t, { api }, node, namespace) {
  const role = { resources: { ...memoryLimit('2Gi').resources, requests: { cpu: '10m' } } };
  const workerConfig = etc({ 'config.properties': 'shutdown.grace-period=1s' }, role);
  const prestoImage = await loadPrestoImage(node, scratch(t));
  await api.create(
    prestoCluster({ image: prestoImage, workers: 1, coordinatorConfig: role, workerConfig }, { namespace }),
  );
  await api.create(hazelcast({ ...(await loadHazelcastImage(node, scratch(t))), clusterSize: 2 }, { namespace }));

  await loadPravegaPlaceholders(node, scratch(t), ['0.6.1']);
  const storage = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  await api.create({ ...CLAIM, metadata: { namespace, name: 'pravega-tier2' }, spec: storage });
  const image = (name) => ({ repository: `localhost/pravega/${name}`, pullPolicy: 'Never' });
  const resources = { requests: { cpu: '1m', memory: '8Mi' }, limits: { cpu: '1', memory: '4Gi' } };
  const pravega = { image: image('pravega'), controllerResources: resources, segmentStoreResources: resources };
  await api.create(
    alpha({ version: '0.6.1', bookkeeper: { image: image('bookkeeper'), resources }, pravega }, { namespace }),
  );
}

await testOnNode(t, 'three nodes, under the real Metacontroller', { install, workers: 3 }, async (t, node) => {
  const lab = await startEmptyLab(t, node.plane);
  const step = (name, action) => t.test(name, { skip: !t.passing() && 'an earlier step failed' }, action);
  await lab.mustKubectl(['apply', '-f', '-'], POD_MONITORS.foreignCrds);
  const values = {
    ...imageValues(await loadBuiltImage(node, scratch(t), ROOT, 'test')),
    metacontroller: await loadMetacontroller(t, node, METACONTROLLER_BIN),
    monitoring: { podMonitor: true },
  };
  const helm = helmIn(t, 'keelhook', lab.plane.kubeconfig);
  t.has(await helm(['install', 'keelhook', CHART, '--create-namespace', '--wait'], values), { code: 0 });
  const query = await scrape(t, lab, 'keelhook', 'keelhook');

  const spec = {
    redis: { replicas: 3, image: await loadRedisImage(node, scratch(t), '7.0') },
    sentinel: { replicas: 3 },
  };
  const redis = await LiveRedis.create(t, lab, { name: 'demo', spec, password: 'marker' });
  // For the dashboard: a certificate and a schedule, whose first backup is months away.
  const namespace = await lab.createNamespace();
  await lab.createSecret(namespace, 'tls', tlsData(issue(authority())));
  const backup = { schedule: `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`, claimName: 'dumps' };
  const { apiVersion, kind } = redis.parent;
  const secured = { redis: { image: spec.redis.image }, tls: { secretName: 'tls' }, backup };
  await lab.api.create({ apiVersion, kind, metadata: { namespace, name: 'secured' }, spec: secured });
  await createOthers(t, lab, node, namespace);

  const allReady = async () => {
    let items;
    const isReady = async () => {
      ({ items } = JSON.parse((await lab.admin('status', '-o', 'json')).stdout));
      return items.length === 5 && items.every(({ state }) => state === 'Ready');
    };
    await eventually('every resource to be Ready', isReady, { ...SLOW, every: 5000 }).catch((error) => {
      throw new Error(`${error.message}: ${JSON.stringify(items)}`);
    });
  };
  await allReady();
  t.comment((await lab.admin('status')).stdout);
  t.comment((await lab.admin('status', 'redis/demo', '-n', redis.namespace)).stdout);

  for (const name of NODES) {
    await step(`${name} is drained, and all comes back`, async (t) => {
      const started = performance.now();
      const drain = await lab.kubectl(['drain', name, '--delete-emptydir-data', '--timeout=400s']);
      const seconds = Math.round((performance.now() - started) / 1000);
      t.has(drain, { code: 0 }, `${drain.stdout.match(/ evicted$/gm)?.length} pods were evicted in ${seconds} s`);
      await lab.mustKubectl(['uncordon', name]);
      await redis.settled();
      await redis.verify(t);
    });
  }
  await step('every kind is Ready again', allReady);

  await step("the node of the master and of Metacontroller's leader is lost", async (t) => {
    // Drains leave pods crowded, and no failover can help if most sentinels go with the node.
    for (const component of ['sentinel', 'redis']) await spread(lab, redis, component);
    const { nodeName } = (await leadingMetacontroller(lab, 'keelhook')).spec;
    const successor = (await redis.pods()).find(({ spec }) => spec.nodeName === nodeName).metadata.name;
    t.has(await lab.admin('switchover', 'demo', successor, '-n', redis.namespace), { code: 0 });
    await redis.settled();
    await redis.moreKeys();
    const own = await podsWith(lab, 'keelhook', { 'app.kubernetes.io/name': 'keelhook' });
    t.comment(
      `${nodeName} also runs ${own.filter(({ spec }) => spec.nodeName === nodeName).length} of Keelhook's pods`,
    );

    redis.writer.takePause();
    await node.lose(nodeName);
    await redis.moreKeys();
    const pause = redis.writer.takePause();
    t.ok(pause < 60, `writes resumed after ${pause.toFixed(1)} s`);
    const keys = [...redis.writer.confirmed];
    const found = await withRedis(redis.target, (send) => send('MGET', ...keys));
    t.strictSame(
      keys.filter((key, index) => found[index] !== key),
      [],
      `none of ${keys.length} confirmed keys is missing`,
    );
    t.not((await redis.masterPod()).spec.nodeName, nodeName);
  });

  await step('every query of the dashboard has data', async (t) => {
    const { panels } = JSON.parse(readFileSync(join(CHART, 'monitoring', 'dashboard.json'), 'utf8'));
    const queries = panels.flatMap(({ targets = [] }) =>
      targets.map(({ expr }) => expr.replaceAll('$__rate_interval', '2m')),
    );
    const hasData = async (expr) => (await query(expr)).some(({ value }) => value[1] !== 'NaN');
    let empty;
    const isComplete = async () => {
      // A denial, and a call for a parent that is held.
      await lab.kubectl(
        ['apply', '--request-timeout=15s', '-f', '-'],
        prestoCluster({ workers: -1 }, { namespace, name: 'wrong' }),
      );
      await lab.admin('pause', 'pcs/p1', '-n', namespace, '--no-wait');
      const answers = await Promise.all(queries.map(hasData));
      return (empty = queries.filter((_, index) => !answers[index])).length === 0;
    };
    await eventually('the data', isComplete, { seconds: 200, every: 10_000 }).catch(({ message }) =>
      t.comment(message),
    );
    t.strictSame(empty, [], `${queries.length} queries`);
  });
});

/** Deletes each pod that shares a node with another of its component, until none does. */
async function spread(lab, redis, component) {
  for (let attempt = 0; attempt < 6; attempt++) {
    const pods = await redis.pods(component);
    const crowded = pods.find(
      (pod, index) => pods.findIndex(({ spec }) => spec.nodeName === pod.spec.nodeName) < index,
    );
    if (crowded === undefined) return;
    await lab.mustKubectl(['delete', 'pod', '-n', redis.namespace, crowded.metadata.name]);
    await lab.until(
      crowded,
      'its successor',
      ({ status }) => status.containerStatuses?.every(({ ready }) => ready),
      SLOW,
    );
    await redis.settled();
  }
  throw new Error(`the ${component} pods do not spread over the nodes`);
}
