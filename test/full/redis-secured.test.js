// With a real kubelet: its delays, its way of swapping a Secret's files, and Services that route by port.
import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { redis } from '#dist/operators/redis/index.js';
import { DRIVER } from '#support/drivers/index.js';
import { startLab } from '#support/lab/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { LiveRedis, loadRedisImage } from '#support/redis/lab.js';
import { installRedis, withRedis } from '#support/redis/server.js';

const [FIRST, SECOND, SHOP] = ['hunter2 "$(id)" é', 'hunter3\n>x', 'hunter4'];

await testOnNode(t, `Redis is secured while it runs, under ${DRIVER}`, { install: installRedis }, async (t, node) => {
  const image = await loadRedisImage(node, scratch(t), '7.0');
  const lab = await startLab(t, [redis], { plane: node.plane });
  await lab.startDriver();
  const live = await LiveRedis.create(t, lab, {
    name: 'demo',
    spec: { redis: { replicas: 2, image }, sentinel: { replicas: 3 } },
  });
  const { namespace, target, writer } = live;
  const issuer = authority();
  const logs = [];

  const update = (name, stringData) =>
    lab.api.patch({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name } }, { stringData });
  /** Kills Keelhook once it has begun on the edit. */
  const interrupted = async (edit) => {
    const before = JSON.stringify(await live.status());
    await edit();
    await lab.until(live.parent, 'the edit to begin', ({ status }) => JSON.stringify(status) !== before, { every: 20 });
    lab.service.signal('SIGKILL');
    await lab.service.exited;
    logs.push(lab.service.stderr);
    await lab.startService();
  };
  const allPods = async () => [...(await live.pods()), ...(await live.pods('sentinel'))];
  /** The different answers that the pods give to a PING. */
  const pingAll = async (options) => {
    const ping = ({ status, spec }) => {
      const [plain, secure] = spec.containers[0].ports.map(({ containerPort }) => containerPort);
      const own = { ...target, host: status.podIP, connectMs: 5000, ...options };
      const refusal = ({ message }) => /ECONNREFUSED/.exec(message)?.[0] ?? message;
      return withRedis({ ...own, port: own.tls ? secure : plain }, (send) => send('PING')).catch(refusal);
    };
    return [...new Set(await Promise.all((await allPods()).map(ping)))];
  };
  const runs = async () => [
    (await allPods()).map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].restartCount]),
    Object.values((await live.status()).redis.members).map(({ id }) => id),
  ];

  await t.test('a password, a user and TLS, each before the last is rolled out', async (t) => {
    await lab.createSecret(namespace, 'login', { default: FIRST, shop: SHOP });
    await lab.createSecret(namespace, 'tls', tlsData(issue(issuer)));
    Object.assign(target, { username: 'default', password: FIRST });
    await interrupted(() => live.edit({ passwordSecret: { name: 'login', key: 'default' } }));
    const shop = { name: 'shop', passwordSecret: { name: 'login', key: 'shop' }, rules: '~* +@all -@admin' };
    await interrupted(() => live.edit({ users: [shop] }));
    await interrupted(() => live.edit({ tls: { secretName: 'tls' } }));
    t.has((await live.settled((status) => status.tls.serving)).tls, { plaintext: true });
    await live.moreKeys();
    Object.assign(target, { port: 6380, connectMs: 2000, tls: { ca: issuer.cert, servername: 'redis' } });
    t.strictSame(await pingAll({ username: 'shop', password: SHOP }), ['PONG']);
  });

  await t.test('TLS only, a renewal, a rotation and a directive restart nothing', async (t) => {
    const before = await runs();
    await interrupted(() => live.edit({ tls: { allowPlaintext: false } }));
    await live.settled((status) => !status.tls.plaintext);
    t.strictSame(await pingAll({ tls: undefined }), ['ECONNREFUSED']);

    const renewed = issue(issuer, { days: 60 });
    await interrupted(() => update('tls', tlsData(renewed)));
    const expiry = new Date(new X509Certificate(renewed.cert).validTo).getTime();
    await live.settled((status) => Date.parse(status.tls.notAfter) === expiry);

    await interrupted(() => update('login', { default: SECOND }));
    await live.settled((status) => status.passwords.default.previous);
    for (const password of [FIRST, SECOND]) t.strictSame(await pingAll({ password }), ['PONG']);

    await interrupted(() => live.edit({ redis: { config: { 'maxmemory-policy': 'volatile-lru' } } }));
    await live.settled();
    t.strictSame(await withRedis(target, (send) => send('CONFIG', 'GET', 'maxmemory-policy')), [
      'maxmemory-policy',
      'volatile-lru',
    ]);
    t.strictSame(await runs(), before);
  });

  await t.test('a failover over TLS', async (t) => {
    const keys = [...writer.acknowledged];
    const valuesOf = (wanted) => withRedis(target, (send) => send('MGET', ...wanted));
    t.strictSame(await valuesOf(keys), keys, `none of ${keys.length} acknowledged writes is lost so far`);
    await live.afterMasterRestart((pod) => live.kill(pod));
    await live.moreKeys();
    const confirmed = [...writer.confirmed];
    t.strictSame(await valuesOf(confirmed), confirmed);
  });

  t.strictSame(writer.refusedSignIns, []);
  const objects = await Promise.all(
    ['ConfigMap', 'Event', 'Pod'].map((kind) => lab.api.list({ apiVersion: 'v1', kind }, namespace)),
  );
  t.notMatch(JSON.stringify([objects, await live.status(), logs, lab.service.stderr]), /hunter|PRIVATE KEY/);
});
