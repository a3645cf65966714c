import { once } from 'node:events';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import t from 'tap';
import { ANY_PORTS, serve } from '#support/cli.js';
import { EXAMPLES, readObjects, ROOT, scratch } from '#support/paths.js';
import { eventually, run, start } from '#support/processes.js';
import { call } from '#support/service/https.js';

/** What the image holds: no node_modules, and no dist. */
function shipped(t) {
  const directory = scratch(t);
  for (const name of ['bundle', 'package.json']) cpSync(join(ROOT, name), join(directory, name), { recursive: true });
  return directory;
}

const node = (cwd, ...args) => run(process.execPath, args, { cwd });

t.test('our own kinds need no ajv, and get what the unbundled code gives', async (t) => {
  const directory = shipped(t);
  rmSync(join(directory, 'bundle', 'on-demand', 'ajv-dist-ajv.cjs'));
  const broken = join(directory, 'broken.yaml');
  const spec = { worker: { count: 'many', cpuLimit: '-1' }, coordinator: [] };
  const { apiVersion, kind } = (await import('keelhook')).operators[0].type;
  writeFileSync(broken, JSON.stringify({ apiVersion, kind, metadata: { name: 'No' }, spec }));
  for (const [code, ...args] of [
    [0, 'check', EXAMPLES],
    [0, 'render', '--defaults', EXAMPLES],
    [1, 'check', broken],
  ]) {
    const bundled = await node(directory, 'bundle/main.js', ...args);
    t.equal(bundled.code, code, args.join(' '));
    t.strictSame(bundled, await node(directory, join(ROOT, 'dist', 'cli', 'main.js'), ...args));
  }

  const server = start(process.execPath, ['bundle/main.js', 'serve', '--dev', ...ANY_PORTS], { cwd: directory });
  t.teardown(server.stop);
  const [url] = await eventually('the server', () => /http:\S+\/sync\/\w+/.exec(server.stdout));
  const answer = await fetch(url, { method: 'POST', body: readFileSync(join(EXAMPLES, 'presto-minimal.yaml')) });
  t.equal(answer.status, 200);
});

t.test("a user's schema may have more of JSON Schema, and its faults are found at once", async (t) => {
  const script = `
    import { defineOperator, field, operators } from 'keelhook';
    const withSize = (size) => defineOperator({
      ...operators[0].definition,
      schema: { spec: field.block('Spec.', { size }), status: field.block('Status.', {}) },
    });
    console.log(withSize(field.integer('Size.', 1, 3)).readSpec({ size: 4 }).problems[0].message);
    const unique = field.list('Sizes.', field.boolean('One.'), { uniqueItems: true });
    console.log(withSize(unique).readSpec({ size: [true, true] }).problems[0].message);
    withSize(field.string('Size.', { format: 'colour' }));`;
  const { stdout, stderr } = await node(shipped(t), '--input-type=module', '--eval', script);
  t.match(stdout, /^must be 3 or less\nmust not have duplicate items/);
  t.match(stderr, 'unknown format "colour"');
});

/** Runs the command, and says what became of the code cache and of the heap. */
async function started(directory, ...args) {
  const report = `process.on('exit', () => console.error(JSON.stringify({
    cached: Object.values(require('./bundle/loader.cjs').cacheUse()),
    heap: require('node:v8').getHeapStatistics().heap_size_limit,
  })));`;
  writeFileSync(join(directory, 'report.cjs'), report);
  const command = ['bundle/main.js', 'check', join(EXAMPLES, 'presto-minimal.yaml')];
  const { stdout, stderr } = await node(directory, '--require=./report.cjs', ...args, ...command);
  const { cached, heap } = JSON.parse(stderr);
  return { stdout, cached: [...new Set(cached)], heap };
}

t.test('the code cache is used wherever the bundle is put, with any size of heap, and the size holds', async (t) => {
  const directory = shipped(t);
  const flags = ['--max-old-space-size=200', '--max-semi-space-size=4'];
  const { stdout } = await node(directory, ...flags, '--print', 'v8.getHeapStatistics().heap_size_limit');
  t.strictSame(await started(directory, ...flags), {
    stdout: '1 allowed, 0 denied\n',
    cached: [true],
    heap: Number(stdout),
  });
});

t.test('a code cache that V8 refuses, or none, changes no answer, and one can be made again', async (t) => {
  const directory = shipped(t);
  const uncached = { stdout: '1 allowed, 0 denied\n', cached: [false] };
  t.hasStrict(await started(directory, '--no-opt'), uncached);
  rmSync(join(directory, 'bundle', 'code-cache'), { recursive: true });
  t.hasStrict(await started(directory), uncached);
  t.equal((await node(directory, 'bundle/make-code-cache.cjs')).code, 0);
  t.strictSame((await started(directory)).cached, [true]);
});

t.test('every part that is loaded late can be loaded, with its named exports', async (t) => {
  const script = `
    import { readdirSync } from 'node:fs';
    import loader from './bundle/loader.cjs';
    for (const folder of ['chunks', 'on-demand']) {
      for (const file of readdirSync('bundle/' + folder)) {
        console.log(Object.keys(loader.load(folder + '/' + file)).join('\\n'));
      }
    }`;
  const { code, stdout, stderr } = await node(shipped(t), '--input-type=module', '--eval', script);
  t.equal(code, 0, stderr);
  for (const name of ['RedisClient', 'openConnection']) t.ok(stdout.split('\n').includes(name), name);
});

t.test('the licences of bundled packages are kept', async (t) => {
  const notices = readFileSync(join(ROOT, 'bundle', 'THIRD-PARTY-LICENSES.txt'), 'utf8');
  for (const name of ['prom-client', 'ajv', 'commander', '@kubernetes/client-node']) {
    t.ok(notices.includes(readFileSync(join(ROOT, 'node_modules', name, 'LICENSE'), 'utf8').trim()), name);
  }
});

t.test("a kubeconfig's credential helper works, although its libraries load late", async (t) => {
  const directory = shipped(t);
  const file = (name) => join(directory, 'certs', name);
  await node(directory, 'bundle/main.js', 'certs');
  const tls = { cert: readFileSync(file('tls.crt')), key: readFileSync(file('tls.key')) };
  const presented = [];
  const api = createServer(tls, ({ headers }, response) => {
    presented.push(headers.authorization);
    response.writeHead(404).end('{}');
  });
  await once(api.listen(0, '127.0.0.1').unref(), 'listening');

  const cluster = { server: `https://127.0.0.1:${api.address().port}`, 'certificate-authority': file('ca.crt') };
  const config = { 'cmd-path': 'echo', 'cmd-args': `'{"t":"helped"}'`, 'token-key': '{.t}', 'expiry-key': '{.t}' };
  const kubeconfig = {
    clusters: [{ name: 'mock', cluster }],
    users: [{ name: 'mock', user: { 'auth-provider': { name: 'gcp', config: { ...config, expiry: '2000-01-01' } } } }],
    contexts: [{ name: 'mock', context: { cluster: 'mock', user: 'mock' } }],
    'current-context': 'mock',
  };
  writeFileSync(file('kubeconfig'), JSON.stringify(kubeconfig));
  writeFileSync(file('token'), 'token');
  const flags = ['--host=127.0.0.1', '--drain-seconds=0', '--token-file=certs/token', '--kubeconfig=certs/kubeconfig'];
  const server = await serve([...flags, ...ANY_PORTS], { cwd: directory });
  t.teardown(server.stop);

  const [parent] = readObjects(join(EXAMPLES, 'presto-minimal.yaml'));
  const { status } = await call(`https://127.0.0.1:${server.ports.hooks}/sync/prestoclusters`, {
    method: 'POST',
    ca: readFileSync(file('ca.crt')),
    headers: { authorization: 'Bearer token' },
    body: { parent },
  });
  t.strictSame({ status, presented }, { status: 429, presented: ['Bearer helped'] });
});
