// The real exporter, run from its rendered container beside a real server and a real sentinel.
import { once } from 'node:events';
import { createServer } from 'node:net';
import t from 'tap';
import { eventually, freePorts, start } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { exporter } from '#support/redis/exporter.js';
import { LoopbackCluster } from '#support/redis/loopback-cluster.js';
import { installRedis } from '#support/redis/server.js';

const skip = (await installRedis()) || (await exporter.install()) || (await lacks('openssl'));

/** Only paths and ports are changed. Resolves to a function that reads one of its pages. */
async function startExporter(t, cluster, pod) {
  const { containers, volumes } = pod.template.spec;
  const { env, volumeMounts } = containers.find(({ name }) => name === 'metrics');
  const local = (text) =>
    text
      .replace(/\/(?:etc|run)\/redis/g, (path) => pod.root + path)
      .replace(/localhost:2?6379/g, `127.0.0.1:${pod.port}`);
  for (const { name, mountPath } of volumeMounts) {
    const { secretName, items = [] } = volumes.find((volume) => volume.name === name).secret ?? {};
    for (const { key, path } of items) {
      pod.write(`${mountPath}/${path}`, local(atob(cluster.child('Secret', secretName).data[key])));
    }
  }
  const address = `127.0.0.1:${(await freePorts(1))[0]}`;
  const variables = Object.fromEntries(env.map(({ name, value }) => [name, local(value)]));
  const running = start(exporter.path, [], { env: { ...variables, REDIS_EXPORTER_WEB_LISTEN_ADDRESS: address } });
  t.teardown(running.stop);
  const get = async (path) => (await fetch(`http://${address}${path}`)).text();
  await eventually('the exporter', () => get('/health'));
  return Object.assign(get, { log: () => running.stdout + running.stderr });
}

const secrets = { login: { password: 'loginPassword' }, shop: { word: 'shopPassword' } };
const LOCKED = {
  tls: { secretName: 'tls', allowPlaintext: false, requireClientCertificate: true },
  users: [{ name: 'shop', passwordSecret: { name: 'shop', key: 'word' }, rules: '~* +@read' }],
  defaultUser: { enabled: false },
};

for (const [title, spec] of Object.entries({
  'with a password': { passwordSecret: { name: 'login', key: 'password' } },
  'with TLS only, client certificates, and no default user': LOCKED,
})) {
  t.test(title, { skip }, async (t) => {
    const cluster = await LoopbackCluster.create(t, {
      spec: { ...spec, metrics: { enabled: true } },
      secrets: { ...secrets, tls: tlsData(issue(authority())) },
    });
    const [server, sentinel] = await Promise.all(cluster.pods.map((pod) => startExporter(t, cluster, pod)));
    const page = await server('/metrics');
    for (const line of [/^redis_up 1$/m, /^redis_memory_used_bytes \d/m, /^redis_config_maxclients \d/m])
      t.match(page, line);
    t.match(await sentinel('/metrics'), /^redis_sentinel_masters 0$[^]*^redis_up 1$/m);
    t.notMatch(page + server.log() + sentinel.log(), /(?:login|shop|admin|replica|sentinel)Password/);

    let received = '';
    const other = createServer((socket) => {
      socket
        .on('error', () => {})
        .once('data', (data) => {
          received += data;
          socket.end();
        });
    });
    await once(other.listen(0, '127.0.0.1'), 'listening');
    t.teardown(() => other.close());
    const answer = await server(`/scrape?target=redis://127.0.0.1:${other.address().port}`);
    t.ok(received !== '' || !answer.includes('redis_up'), 'it has dialled our mock, or has no such page');
    t.notMatch(received, 'adminPassword', 'no other address is sent the password');
  });
}
