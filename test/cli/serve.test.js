import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import t from 'tap';
import { ANY_PORTS, keelhook, serve } from '#support/cli.js';
import { hookBody, reviewOf } from '#support/offline.js';
import { scratch } from '#support/paths.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { eventually, run } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { call } from '#support/service/https.js';

const cwd = scratch(t);
await keelhook(['certs'], { cwd });
writeFileSync(join(cwd, 'token'), 'first\r\nsecond\r\n');
const ca = readFileSync(join(cwd, 'certs', 'ca.crt'));
const SECURE = [...ANY_PORTS, '--host=127.0.0.1', '--token-file=token'];
const SYNC_BODY = hookBody(presto, { ...prestoCluster(), status: { availableWorkers: 1 } });

async function started(t, args, options) {
  const server = await serve(args, { cwd, ...options });
  t.teardown(() => void server.signal('SIGKILL'));
  return server;
}

const syncWith = ({ ports }, token) =>
  call(`https://127.0.0.1:${ports.hooks}/sync/prestoclusters`, {
    method: 'POST',
    ca,
    body: SYNC_BODY,
    headers: { authorization: `Bearer ${token}` },
  });

/** A port that counts its connections and drops them, and a kubeconfig that names it. */
async function fakeApiServer(t) {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => void server.close());
  const fake = { connections: 0, port: server.address().port, kubeconfig: join(scratch(t), 'config') };
  server.on('connection', () => fake.connections++);
  const config = {
    'current-context': 'c',
    clusters: [{ name: 'c', cluster: { server: `https://127.0.0.1:${fake.port}` } }],
    users: [{ name: 'u', user: { token: 'hunter2' } }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
  };
  writeFileSync(fake.kubeconfig, JSON.stringify(config));
  return fake;
}

t.test('--dev makes certificates, and the curl lines that it prints work', { skip: await lacks('curl') }, async (t) => {
  const empty = scratch(t);
  const server = await started(t, ['--dev', ...ANY_PORTS], { cwd: empty });
  t.equal(server.logs()[0].host, '127.0.0.1');
  await eventually('the banner', () => server.stdout.includes('/metrics'));
  const answers = [];
  for (const line of server.stdout.match(/^ +curl .*/gm))
    answers.push((await run('sh', ['-c', line], { cwd: empty })).stdout);
  t.match(answers, ['"name": "demo-worker"', '"allowed":true', 'keelhook_calls_total']);
  t.equal(await server.stop(), 0);
});

t.test('--dev dials no cluster, whatever the environment offers, and logs effects instead', async (t) => {
  const fake = await fakeApiServer(t);
  const env = {
    KUBECONFIG: fake.kubeconfig,
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: String(fake.port),
  };
  const server = await started(t, ['--dev', ...ANY_PORTS], { env });
  const response = await fetch(`http://127.0.0.1:${server.ports.hooks}/sync/prestoclusters`, {
    method: 'POST',
    body: JSON.stringify(SYNC_BODY),
  });
  t.equal((await response.json()).children.length, 6);
  t.strictSame(await eventually('the log line', () => server.logs()[1]?.effects), ['event WorkersChanged: skipped']);
  t.equal(fake.connections, 0);
});

t.test('with --kubeconfig, a sync that cannot be checked against the cluster fails', async (t) => {
  const fake = await fakeApiServer(t);
  const server = await started(t, [...SECURE, `--kubeconfig=${fake.kubeconfig}`]);
  t.equal(fake.connections, 0, 'nothing is dialled at start');
  t.match(await syncWith(server, 'first'), { status: 503, text: 'the API server cannot be reached' });
  t.equal(fake.connections, 1);
  t.notMatch(server.stderr, 'hunter2');
});

t.test('hooks need TLS and a token; each flag has a variable', async (t) => {
  const ports = { KEELHOOK_ADMISSION_PORT: '0', KEELHOOK_HOOK_PORT: '0', KEELHOOK_OPS_PORT: '0' };
  const server = await started(t, [], {
    env: { ...ports, KEELHOOK_HOST: '127.0.0.1', KEELHOOK_TOKEN_FILE: 'token', KEELHOOK_DEV: 'false' },
  });
  const statuses = await Promise.all(
    ['first', 'second', 'third'].map(async (token) => (await syncWith(server, token)).status),
  );
  t.strictSame(statuses, [200, 200, 401]);
  t.equal((await syncWith(server, 'first')).headers['keep-alive'], 'timeout=120');
  await t.rejects(
    fetch(`http://127.0.0.1:${server.ports.hooks}/sync/prestoclusters`, { method: 'POST' }),
    { cause: { code: 'UND_ERR_SOCKET' } },
    'plain HTTP is hung up on',
  );
});

t.test('garbage and broken connections do not end the process', async (t) => {
  const server = await started(t, ['--dev', ...ANY_PORTS]);
  const cutShort = 'POST /sync/prestoclusters HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{"parent"';
  for (const port of Object.values(server.ports)) {
    for (const bytes of ['\x16\x03\x01garbage', cutShort, 'GET /%zz HTTP/1.1\r\nHost: a\r\n\r\n']) {
      await once(
        connect(port, '127.0.0.1')
          .on('error', () => {})
          .resume()
          .end(bytes),
        'close',
      ).catch(() => {});
    }
  }
  t.equal((await fetch(`http://127.0.0.1:${server.ports.operations}/healthz`)).status, 200);
  t.equal(await server.stop(), 0);
});

t.test('after SIGTERM it fails readiness, answers on a kept connection, and exits', async (t) => {
  const server = await started(t, [...SECURE, '--drain-seconds=600']);
  const agent = new Agent({ ca, keepAlive: true });
  t.teardown(() => agent.destroy());
  const mutate = () =>
    call(`https://127.0.0.1:${server.ports.admission}/mutate`, {
      method: 'POST',
      agent,
      body: reviewOf(prestoCluster()),
    });
  await mutate();
  server.signal('SIGTERM');
  await eventually(
    'readiness to fail',
    async () => (await fetch(`http://127.0.0.1:${server.ports.operations}/readyz`)).status === 503,
  );
  t.has(await mutate(), { status: 200, headers: { connection: 'close' } });
  server.signal('SIGINT');
  t.equal(await server.exited, 0);
});

t.test('it refuses to start when it could not serve safely', async (t) => {
  cpSync(join(cwd, 'certs'), join(cwd, 'mismatched'), { recursive: true });
  cpSync(join(cwd, 'certs', 'ca.key'), join(cwd, 'mismatched', 'tls.key'));
  writeFileSync(join(cwd, 'blank'), '\n');
  const { port } = await fakeApiServer(t);
  for (const [args, cause] of [
    [['--host=127.0.0.1'], '--token-file is required'],
    [[...SECURE, '--token-file=blank'], 'the token file blank is empty'],
    [[...SECURE, '--cert-dir=absent'], 'cannot read the certificate absent/tls.crt'],
    [[...SECURE, '--cert-dir=mismatched'], 'not a usable pair'],
    [[...SECURE, '--kubeconfig=absent'], 'cannot read the kubeconfig absent'],
    [[...SECURE, `--hook-port=${port}`], `cannot listen for hooks on 127.0.0.1:${port}: the port is in use`],
    [[...SECURE, '--ops-port=http'], 'whole number from 0 to 65535'],
    [['--dev', '--host=0.0.0.0'], '--host must be loopback'],
    [['--dev', '--kubeconfig=token'], '--dev uses no token and no cluster'],
  ]) {
    t.match(
      await keelhook(['serve', ...ANY_PORTS, ...args], { cwd, timeout: 60_000 }),
      { code: 2, stderr: cause },
      cause,
    );
  }
});
