// With a real kubelet: its delays, its way of swapping a Secret's files, and Services that route by port.
// The servers go through it side by side, so each also meets the others' kills of Keelhook.
import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { redis } from '#dist/operators/redis/index.js';
import { DRIVER } from '#support/drivers/index.js';
import { startLab } from '#support/lab/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { installServer, LiveRedis, loadServerImage } from '#support/redis/lab.js';
import { installMonitoring, loadExporterImage, monitor, POD_MONITORS } from '#support/redis/prometheus.js';
import { withRedis } from '#support/redis/server.js';

const SERVERS = process.env.KEELHOOK_TEST_REDIS?.split(',') ?? ['7.0', '8.8', 'valkey'];
const [FIRST, SECOND, SHOP] = ['hunter2 "$(id)" é', 'hunter3\n>x', 'hunter4'];

async function install() {
  for (const server of SERVERS) {
    const reason = await installServer(server);
    if (reason) return reason;
  }
  return installMonitoring();
}

const allPods = async (live) => [...(await live.pods()), ...(await live.pods('sentinel'))];

/** The different answers that the pods give to a PING. */
async function pingAll(live, options) {
  const ping = ({ status, spec }) => {
    const [plain, secure] = spec.containers[0].ports.map(({ containerPort }) => containerPort);
    const own = { ...live.target, host: status.podIP, connectMs: 5000, ...options };
    const refusal = ({ message }) => /ECONNREFUSED/.exec(message)?.[0] ?? message;
    return withRedis({ ...own, port: own.tls ? secure : plain }, (send) => send('PING')).catch(refusal);
  };
  return [...new Set(await Promise.all((await allPods(live)).map(ping)))];
}

/** Changes when a pod, a container or a server restarts. */
async function runsOf(live) {
  const containersOf = ({ status }) => status.containerStatuses.map(({ containerID }) => containerID);
  const { members } = (await live.status()).redis;
  return [(await allPods(live)).flatMap(containersOf), Object.values(members).map(({ id }) => id)];
}

async function missingKeys({ target }, written) {
  const keys = [...written];
  const values = await withRedis(target, (send) => send('MGET', ...keys));
  return keys.filter((key, index) => values[index] !== key);
}

async function secure(t, live, interrupted) {
  const { lab, namespace, target, writer } = live;
  const issuer = authority();
  const edit = (spec) => interrupted(live, () => live.edit(spec));
  const update = (name, stringData) =>
    interrupted(live, () =>
      lab.api.patch({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name } }, { stringData }),
    );

  await lab.createSecret(namespace, 'login', { default: FIRST, shop: SHOP });
  await lab.createSecret(namespace, 'tls', tlsData(issue(issuer)));
  Object.assign(target, { username: 'default', password: FIRST });
  // Each comes before the last is rolled out.
  await edit({ passwordSecret: { name: 'login', key: 'default' } });
  await edit({ users: [{ name: 'shop', passwordSecret: { name: 'login', key: 'shop' }, rules: '~* +@all -@admin' }] });
  await edit({ tls: { secretName: 'tls' } });
  t.has((await live.settled((status) => status.tls.serving)).tls, { plaintext: true }, 'both ports are open');
  await live.moreKeys();
  Object.assign(target, { port: 6380, connectMs: 2000, tls: { ca: issuer.cert, servername: 'redis' } });
  t.strictSame(await pingAll(live, { username: 'shop', password: SHOP }), ['PONG'], 'the user signs in over TLS');

  const before = await runsOf(live);
  await edit({ tls: { allowPlaintext: false } });
  await live.settled((status) => !status.tls.plaintext);
  t.strictSame(await pingAll(live, { tls: undefined }), ['ECONNREFUSED'], 'the plain ports are closed');

  const renewed = issue(issuer, { days: 60 });
  await update('tls', tlsData(renewed));
  const expiry = new Date(new X509Certificate(renewed.cert).validTo).getTime();
  await live.settled((status) => Date.parse(status.tls.notAfter) === expiry);

  await update('login', { default: SECOND });
  await live.settled((status) => status.passwords.default.previous);
  for (const password of [FIRST, SECOND])
    t.strictSame(await pingAll(live, { password }), ['PONG'], 'the old and the new password work');

  await edit({ redis: { config: { 'maxmemory-policy': 'volatile-lru' } } });
  const [master] = (await live.settled()).redis.masters;
  t.strictSame(await runsOf(live), before, 'TLS only, the renewal, the rotation and the directive restart nothing');

  const expectPods = await monitor(t, live);
  const servers = ['demo-redis-0', 'demo-redis-1'];
  await expectPods('redis_up == 1', [...servers, ...[0, 1, 2].map((ordinal) => `demo-sentinel-${ordinal}`)]);
  await expectPods('redis_instance_info{maxmemory_policy="volatile-lru"}', servers);

  const successor = servers.find((name) => name !== master);
  const annotations = { 'anywhy.github.io/switchover-to': successor };
  await interrupted(live, () => lab.api.patch(live.parent, { metadata: { annotations } }));
  await live.settled(({ switchover }) => switchover?.phase === 'Completed');
  await expectPods('redis_instance_info{role="master"}', [successor]);
  await live.moreKeys();
  t.strictSame(await missingKeys(live, writer.acknowledged), [], `${writer.acknowledged.length} writes are all there`);

  await live.afterMasterRestart((pod) => live.kill(pod));
  await live.moreKeys();
  t.strictSame(await missingKeys(live, writer.confirmed), [], 'a failover over TLS loses no confirmed write');
  t.strictSame(writer.refusedSignIns, [], 'no sign-in was refused');
  await writer.stop();
}

await testOnNode(t, `Redis is secured while it runs, under ${DRIVER}`, { install }, async (t, node) => {
  const metrics = { enabled: true, image: await loadExporterImage(t, node), podMonitor: { intervalSeconds: 2 } };
  const lab = await startLab(t, [redis], { plane: node.plane, ...POD_MONITORS });
  await lab.startDriver();
  const logs = [];

  /** Kills Keelhook once it has begun on the edit. One at a time, as there is one process. */
  let lastKill = Promise.resolve();
  const interrupted = (live, edit) =>
    (lastKill = lastKill.then(async () => {
      const before = JSON.stringify(await live.status());
      await edit();
      await lab.until(live.parent, 'it to begin', ({ status }) => JSON.stringify(status) !== before, { every: 20 });
      lab.service.signal('SIGKILL');
      await lab.service.exited;
      logs.push(lab.service.stderr);
      await lab.startService();
    }));

  const clusters = await Promise.all(
    SERVERS.map(async (server) => {
      const image = await loadServerImage(node, scratch(t), server);
      const spec = { redis: { replicas: 2, image }, sentinel: { replicas: 3 }, metrics };
      return LiveRedis.create(t, lab, { name: 'demo', spec });
    }),
  );
  t.jobs = SERVERS.length;
  await Promise.all(clusters.map((live, index) => t.test(SERVERS[index], (t) => secure(t, live, interrupted))));

  const shown = await lab.mustKubectl(['get', '-A', 'redis,pods,events,configmaps', '-o', 'json']);
  t.notMatch([shown, ...logs, lab.service.stderr].join(), /hunter|PRIVATE KEY/, 'no password or key is shown');
});
