// TLS, passwords, rules, resource groups, forwarded headers, metrics and spill, on each real server.
import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { installPresto, loadPrestoImage } from '#support/presto/image.js';
import { conditionOf, etc, memoryLimit, prestoCluster } from '#support/presto/index.js';
import { addressOf, clientOf, podsOf, SERVICE, SLOW, startPrestoLab, untilReady } from '#support/presto/lab.js';
import { POD_MONITORS, prometheus, scrape } from '#support/presto/prometheus.js';
import { installTrino, loadTrinoImage, NEWEST, OLDEST } from '#support/presto/trino-image.js';
import { eventually, mustRun } from '#support/processes.js';
import { lacks } from '#support/programs.js';

const PRESTODB = '0.284';
const VERSIONS = process.env.KEELHOOK_TEST_PRESTO?.split(',') ?? [NEWEST, OLDEST, PRESTODB];
const COUNT = 'SELECT count(*) FROM tpch.tiny.nation';
const SORT = 'SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY comment) n FROM tpch.sf1.lineitem)';

const GROUPS = JSON.stringify({
  rootGroups: [{ name: 'people', softMemoryLimit: '100%', hardConcurrencyLimit: 5, maxQueued: 10 }],
  selectors: [{ group: 'people' }],
});
const rulesFor = (user) => JSON.stringify({ catalogs: [{ user, catalog: 'tpch|system', allow: 'read-only' }] });

/** In bcrypt, as htpasswd -B writes it. */
async function passwordFile(...users) {
  const script = String.raw`print "$_:", crypt("$_-password", '$2y$08$' . 'abcdefghijklmnopqrstuu'), "\n" for @ARGV`;
  return { 'password.db': await mustRun('perl', ['-e', script, ...users]) };
}

/** With a key in PKCS #1, as cert-manager writes it. */
async function certificate(t) {
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' });
  const file = join(scratch(t), 'key');
  writeFileSync(file, key);
  const subject = ['-subj', '/CN=p1.example.com', '-addext', 'subjectAltName=DNS:p1.example.com'];
  return { 'tls.key': key, 'tls.crt': await mustRun('openssl', ['req', '-x509', '-key', file, ...subject]) };
}

async function install() {
  const trino = VERSIONS.filter((version) => version !== PRESTODB);
  return (await lacks('perl')) || (await installTrino(...trino)) || (await installPresto()) || prometheus.install();
}

await testOnNode(t, `secured servers in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const { lab } = await startPrestoLab(t, node, POD_MONITORS);
  // Most of the time goes to waiting for the kubelet to bring files in.
  t.jobs = VERSIONS.length;
  await Promise.all(VERSIONS.map((version) => t.test(version, (t) => scenario(t, node, lab, version))));
});

async function scenario(t, node, lab, version) {
  const { api } = lab;
  const isTrino = version !== PRESTODB;
  const image = await (isTrino ? loadTrinoImage : loadPrestoImage)(node, scratch(t), version);
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  let pem = await certificate(t);
  const tlsSecret = await lab.createSecret(namespace, 'certificate', pem);
  const users = await lab.createSecret(namespace, 'users', await passwordFile('analyst', 'guest'));
  // So that the sort has to spill.
  const small = { 'jvm.config': '-Xmx600M\n-Djdk.attach.allowAttachSelf=true\n-Dfile.encoding=UTF-8' };
  const spillSoon = `${isTrino ? '' : 'experimental.'}memory-revoking-`;
  const spec = {
    image,
    workers: 1,
    coordinatorConfig: memoryLimit('2Gi'),
    workerConfig: etc(
      {
        ...small,
        'config.properties': `shutdown.grace-period=2s\n${spillSoon}threshold=0.05\n${spillSoon}target=0.01`,
      },
      memoryLimit('2Gi'),
    ),
    catalogConfig: { 'tpch.properties': 'connector.name=tpch' },
    tls: { secretName: 'certificate' },
    authentication: { passwordSecret: { name: 'users' } },
    accessControl: { rules: rulesFor('analyst'), refreshSeconds: 2 },
    resourceGroups: GROUPS,
    spill: { sizeLimit: '10Mi' },
    ...(isTrino && { forwardedHeaders: true, metrics: { enabled: true, podMonitor: { intervalSeconds: 5 } } }),
  };
  const parent = await api.create(prestoCluster(spec, { namespace }));
  const { status } = await untilReady(lab, parent);
  const [secure, plain] = [await addressOf(lab, parent, 'p1'), await addressOf(lab, parent, 'p1-discovery')];
  const as = (user, { password = `${user}-password`, ...options } = {}) =>
    clientOf(`https://${secure}:8443`, {
      ...{ user, auth: `${user}:${password}`, ca: pem['tls.crt'], servername: 'p1.example.com' },
      // The client dials the Service's IP, and follows the links that the server makes from this name.
      ...{ headers: { host: 'p1.example.com:8443' }, hostname: secure },
      ...options,
    });
  const answers = (user) => eventually(`an answer for ${user}`, () => as(user).query(COUNT), SLOW);
  const runs = async () =>
    (await podsOf(lab, parent)).map(({ metadata, status }) => [
      metadata.name,
      status.containerStatuses[0].restartCount,
    ]);

  await t.test('the right password is taken, over HTTPS alone', async (t) => {
    t.equal(status.endpoint, `https://p1.${namespace}.svc:8443`);
    t.equal(conditionOf(status, 'ConfigWarning'), undefined);
    t.strictSame(
      (await api.get(SERVICE, namespace, 'p1')).spec.ports.map(({ port }) => port),
      [8443],
    );
    t.strictSame(await answers('analyst'), [[25]]);
    await t.rejects(as('analyst', { password: 'wrong' }).query(COUNT), { message: /^401/ });
    await t.rejects(as('analyst', { auth: undefined }).query(COUNT), { message: /^401/ });
    const refused = { message: isTrino ? /^403/ : /cannot become user analyst/ };
    await t.rejects(clientOf(`http://${plain}:8080`, { user: 'analyst' }).query(COUNT), refused);
    await t.rejects(
      clientOf(`http://${plain}:8080`, { user: 'analyst', auth: 'analyst:analyst-password' }).query(COUNT),
      refused,
    );
  });

  await t.test('the rules and the resource groups apply', async (t) => {
    await t.rejects(as('guest').query(COUNT), { message: /Cannot access catalog tpch/ });
    await t.rejects(as('guest', { user: 'analyst' }).query(COUNT), {
      message: /cannot (impersonate|become) user analyst/,
    });
    const groups = "SELECT DISTINCT resource_group_id FROM system.runtime.queries WHERE state = 'FINISHED'";
    // PrestoDB sends an array as text.
    t.strictSame(String(await as('analyst').query(groups)).match(/\w+/g), ['people']);
  });

  await t.test('a query that spills past the limit fails, and its worker stays', async (t) => {
    const before = await runs();
    await t.rejects(as('analyst').query(SORT), { message: /spill limit of 9(?:\.00)?MB|spill limit of 9437184B/ });
    t.strictSame(await runs(), before);
  });

  if (isTrino) {
    await t.test('a proxy that ends TLS still has to pass on a password', async (t) => {
      const headers = { 'x-forwarded-proto': 'https', 'x-forwarded-host': 'proxy.example.com' };
      const post = (auth) =>
        clientOf(`http://${plain}:8080`, { user: 'analyst', auth, headers }).send('/v1/statement', 'POST', COUNT);
      t.match(await post('analyst:analyst-password'), { status: 200, body: '"nextUri":"https://proxy.example.com' });
      t.match(await post('analyst:wrong'), { status: 401 });
    });

    await t.test('Prometheus scrapes both roles, and its user can do nothing else', async (t) => {
      const ask = await scrape(t, lab, parent);
      const both = async () => {
        const series = await ask('count by (app) ({__name__=~"trino_memory_.*"})');
        return series.length === 2 && series.map(({ metric }) => metric.app).sort();
      };
      t.strictSame(await eventually('both roles', both, { seconds: 90, every: 1000 }), [
        'presto-coordinator',
        'presto-worker',
      ]);
      for (const { status } of await podsOf(lab, parent)) {
        const { send } = clientOf(`http://${status.podIP}:8080`, { user: 'keelhook-metrics' });
        t.equal((await send('/v1/info/state', 'PUT', '"SHUTTING_DOWN"')).status, 403);
      }
      t.equal((await as('analyst', { auth: undefined }).send('/metrics')).status, 401);
    });
  }

  await t.test('an added user and a new rule take effect with no restart', async (t) => {
    const before = await runs();
    await t.rejects(as('newcomer').query(COUNT), { message: /^401/ });
    await api.patch(users, { stringData: await passwordFile('analyst', 'newcomer') });
    await api.patch(parent, { spec: { accessControl: { rules: rulesFor('analyst|newcomer') } } });
    t.strictSame(await answers('newcomer'), [[25]]);
    await t.rejects(as('guest').query('SELECT 1'), { message: /^401/ }, 'and a removed one is refused');
    t.strictSame(await runs(), before);
  });

  await t.test(`a renewed certificate is served, ${isTrino ? 'with no' : 'after a'} restart`, async (t) => {
    const before = await runs();
    pem = await certificate(t);
    await t.rejects(as('analyst').query(COUNT), { code: 'DEPTH_ZERO_SELF_SIGNED_CERT' });
    await api.patch(tlsSecret, { stringData: pem });
    t.strictSame(await answers('analyst'), [[25]]);
    t.equal(String(await runs()) === String(before), isTrino);
  });

  await t.test('a worker still shuts down when asked', async (t) => {
    const [worker] = await podsOf(lab, parent, 'worker');
    await api.patch(parent, { spec: { workers: 0 } });
    const { send } = clientOf(`http://${worker.status.podIP}:8080`);
    t.ok(
      await eventually('the shutdown', async () => (await send('/v1/info/state')).body.trim() === '"SHUTTING_DOWN"'),
    );
  });

  await api.delete(parent);
}
