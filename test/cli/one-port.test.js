// `serve --port` and `--plain-http`. What the routes answer there is in server/same-answers.test.js.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ANY_PORTS, keelhook, serve } from '#support/cli.js';
import { scratch } from '#support/paths.js';
import { eventually, freePorts, run } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { call } from '#support/service/https.js';

const cwd = scratch(t);
await keelhook(['certs'], { cwd });
const ca = readFileSync(join(cwd, 'certs', 'ca.crt'));
const BASE = ['--host=127.0.0.1', '--token-file=token'];
writeFileSync(join(cwd, 'token'), 'first\n');

async function started(t, args, options) {
  const server = await serve(args, { cwd, ...options });
  t.teardown(() => void server.signal('SIGKILL'));
  return Object.assign(server, { distinct: [...new Set(Object.values(server.ports))] });
}

t.test('--plain-http serves on PORT with no certificate, and takes a new token', async (t) => {
  const [port] = await freePorts(1);
  const empty = scratch(t);
  writeFileSync(join(empty, 'token'), 'first\n');
  const server = await started(t, [...BASE, '--plain-http'], { cwd: empty, env: { PORT: String(port) } });
  t.strictSame(server.distinct, [port]);
  const get = (path, token) =>
    fetch(`http://127.0.0.1:${port}${path}`, { headers: { authorization: `Bearer ${token}` } });
  const metrics = await (await get('/metrics', 'first')).text();
  t.match(metrics, 'keelhook_calls_total');
  t.notMatch(metrics, 'certificate_expiry', 'which at 0 would raise an alert');
  t.match(await (await get('/absent')).json(), { code: 'NotFound', message: /\/validate, \/sync/ });

  writeFileSync(join(empty, 'token'), 'second\n');
  await eventually('the new token', async () => (await get('/metrics', 'second')).ok);
  t.equal((await get('/metrics', 'first')).status, 401);
  server.signal('SIGTERM');
  t.ok(await eventually('readiness to fail', async () => (await get('/readyz')).status === 503));
});

t.test('--port has TLS, and takes a renewed certificate', async (t) => {
  const { distinct } = await started(t, [...BASE, '--port=0']);
  const ready = () =>
    call(`https://127.0.0.1:${distinct[0]}/readyz`, { ca, servername: 'new.example.com', agent: false });
  await t.rejects(ready(), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
  await keelhook(['certs', '--host=new.example.com'], { cwd });
  t.has(await eventually('the renewal', ready), { status: 200 });
});

t.test('which ports there are, and whether they have TLS', async (t) => {
  const [unused] = await freePorts(1);
  const PORT = String(unused);
  for (const [args, env, count, scheme] of [
    [['--plain-http', '--port=0'], { PORT: 'never read' }, 1, 'http'],
    [[], { PORT, KEELHOOK_PORT: '0', KEELHOOK_PLAIN_HTTP: 'true' }, 1, 'http'],
    [['--port=0'], { PORT, KEELHOOK_PLAIN_HTTP: 'false' }, 1, 'https'],
    [['--plain-http', ...ANY_PORTS], { PORT }, 3, 'http'],
    // The kubelet sets this beside a Service named keelhook.
    [ANY_PORTS, { PORT, KEELHOOK_PORT: 'tcp://127.0.0.1:8443' }, 3, 'https'],
  ]) {
    const { distinct, ports } = await started(t, [...BASE, ...args], { env });
    const url = `${scheme}://127.0.0.1:${ports.hooks}/sync/prestoclusters`;
    const { status } = await (scheme === 'http' ? fetch(url, { method: 'POST' }) : call(url, { method: 'POST', ca }));
    t.strictSame(
      [distinct.length, distinct.includes(unused), status],
      [count, false, 401],
      JSON.stringify([args, env]),
    );
  }
});

t.test('flags that cannot both hold are refused, and one with no effect is named', async (t) => {
  for (const [args, cause, env] of [
    [['--host=127.0.0.1', '--port=0', '--plain-http'], '--token-file is required'],
    [[...BASE, '--port=0', '--hook-port=0'], '--port serves every route'],
    [[...BASE, '--port=0'], '--port serves every route', { KEELHOOK_OPS_PORT: '0' }],
    [[...BASE, '--port=65536'], 'whole number from 0 to 65535'],
    [[...BASE, '--plain-http'], 'the variable PORT must be a whole number', { PORT: 'http' }],
    [[...BASE, '--port=0', '--admission-client-ca=certs/ca.crt'], 'needs a TLS port for admission alone'],
    [[...BASE, ...ANY_PORTS, '--plain-http', '--admission-client-ca=certs/ca.crt'], 'needs a TLS port'],
  ]) {
    t.match(await keelhook(['serve', ...args], { cwd, env, timeout: 60_000 }), { code: 2, stderr: cause }, cause);
  }
  const server = await started(t, [...BASE, '--port=0', '--plain-http', '--cert-dir=certs']);
  t.ok(await eventually('the warning', () => server.stderr.includes('--cert-dir has no effect')));
});

t.test('with --dev, the curl lines work on one port too', { skip: await lacks('curl') }, async (t) => {
  for (const flags of [[], ['--plain-http']]) {
    const empty = scratch(t);
    const server = await started(t, ['--dev', '--port=0', ...flags], { cwd: empty });
    await eventually('the banner', () => server.stdout.includes('/metrics'));
    const { stdout } = await run('sh', ['-c', server.stdout.match(/^ +curl .*/gm).join('\n')], { cwd: empty });
    t.match(stdout, /"name": "demo-worker".*"allowed":true.*keelhook_calls_total/s);
    t.equal(existsSync(join(empty, 'certs')), flags.length === 0);
  }
});
