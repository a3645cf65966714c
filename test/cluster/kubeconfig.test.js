// The real kubectl says which server and identity a kubeconfig means. The servers only record who asked.
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import t from 'tap';
import { keelhook, MAIN } from '#support/cli.js';
import { scratch } from '#support/paths.js';
import { eventually, mustRun, run, start } from '#support/processes.js';
import { kubernetes, lacks } from '#support/programs.js';

const skip = (await kubernetes.install()) || (await lacks('script'));
const PATH = `${join(kubernetes.prefix, 'bin')}:${process.env.PATH}`;
const ADOPT = ['adopt', '--operators=presto'];

const certs = scratch(t);
await mustRun(process.execPath, [MAIN, 'certs', '--cert-dir', certs]);
const [cert, key] = ['tls.crt', 'tls.key'].map((name) => readFileSync(join(certs, name)));

async function listen(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return server.address().port;
}

/** Two empty clusters, a proxy to the first, and a home for kubeconfigs. `answer` may take a request over. */
async function setUp(t, answer = () => false) {
  const home = scratch(t);
  const seen = [];
  const ports = {};
  for (const server of ['staging', 'production']) {
    const handle = (request, response) => {
      const { authorization, 'impersonate-user': as } = request.headers;
      const groups = request.headersDistinct['impersonate-group'];
      seen.push({ server, root: request.url.split('/api')[0], authorization, as, groups });
      if (!answer(response, seen.length)) response.writeHead(404).end();
    };
    ports[server] = await listen(t, createServer({ cert, key }, handle));
  }
  const proxy = createProxy().on('connect', (_request, client) => {
    const server = connect(ports.staging, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const socket of [client, server]) socket.on('error', () => {});
    client.pipe(server).pipe(client);
  });
  ports.proxy = await listen(t, proxy);

  const write = (name, text, mode = 0o600) => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text, { mode });
    return join(home, name);
  };
  const config = (file, server, { name = server, user = { token: `marker-${server}` }, cluster } = {}) => {
    const address = { server: `https://127.0.0.1:${ports[server]}`, 'certificate-authority': join(certs, 'ca.crt') };
    const content = {
      'current-context': name,
      clusters: [{ name, cluster: { ...address, ...cluster } }],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: name, user: name } }],
    };
    return write(file, JSON.stringify(content));
  };
  /** A kubeconfig whose plugin runs `script` and then gives a token with no expiry. */
  const withPlugin = (script, interactiveMode = 'Never') => {
    const apiVersion = 'client.authentication.k8s.io/v1';
    const credential = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token: 'marker-plugin' } });
    write('team/plugin', `#!/bin/sh\n${script}\necho '${credential}'\n`, 0o700);
    const exec = { apiVersion, command: './plugin', interactiveMode, provideClusterInfo: true };
    return config('team/config', 'staging', { user: { exec } });
  };
  const options = (env) => ({ cwd: home, env: { HOME: home, TMPDIR: home, PATH, ...env } });
  return { home, seen, ports, write, config, withPlugin, options };
}

const list = (...files) => ({ KUBECONFIG: files.join(':') });

const CASES = {
  'the default file': ({ config }) => config('.kube/config', 'staging') && {},
  'two files': ({ config }) => list(config('a', 'staging'), config('b', 'production')),
  'two files, and --context': ({ config }) => ({
    ...list(config('a', 'production'), config('b', 'staging')),
    flags: ['--context=staging'],
  }),
  '--kubeconfig beside KUBECONFIG': ({ config }) => ({
    ...list(config('a', 'production')),
    flags: [`--kubeconfig=${config('b', 'staging')}`],
  }),
  'a name repeated across files': ({ config }) =>
    list(config('a', 'staging'), config('b', 'production', { name: 'staging' })),
  'a missing file and an empty entry': ({ config }) => list('absent', '', config('a', 'staging')),
  'a relative tokenFile': ({ config, write }) =>
    write('team/token', 'marker-file\n') && list(config('team/config', 'staging', { user: { tokenFile: 'token' } })),
  'as and as-groups': ({ config }) =>
    list(config('a', 'staging', { user: { token: 'marker', as: 'on-call', 'as-groups': ['sre', 'dba'] } })),
  'a server with a path': ({ config, ports }) =>
    list(config('a', 'staging', { cluster: { server: `https://127.0.0.1:${ports.staging}/k8s/clusters/c1` } })),
  'a relative exec command': ({ withPlugin }) => list(withPlugin('')),
  'a plugin that needs KUBERNETES_EXEC_INFO': ({ withPlugin }) =>
    list(withPlugin('case $KUBERNETES_EXEC_INFO in *127.0.0.1*) ;; *) exit 1 ;; esac')),
  'a plugin that needs a terminal': ({ withPlugin }) => ({
    ...list(withPlugin('test -t 0 || exit 1', 'Always')),
    terminal: true,
  }),
  HTTPS_PROXY: ({ config, ports }) => ({
    ...list(config('a', 'staging', { cluster: { server: 'https://api.invalid', 'tls-server-name': 'localhost' } })),
    HTTPS_PROXY: `http://127.0.0.1:${ports.proxy}`,
    NO_PROXY: '',
  }),
};

for (const [name, arrange] of Object.entries(CASES)) {
  await t.test(`${name}: the same server and identity as kubectl`, { skip }, async (t) => {
    const lab = await setUp(t);
    const { flags = [], terminal, ...env } = arrange(lab);
    const runAs = async (...command) => {
      const [program, ...args] = terminal ? ['script', '-qec', command.join(' '), '/dev/null'] : [...command, ...flags];
      const result = await run(program, args, lab.options(env));
      return { ...result, callers: [...new Set(lab.seen.splice(0).map((caller) => JSON.stringify(caller)))] };
    };
    // Unlike `get --raw`, this keeps a server's path.
    const expected = await runAs('kubectl', 'api-versions');
    t.match(expected.callers, [/"server":"staging".*Bearer marker/]);
    const actual = await runAs(process.execPath, MAIN, ...ADOPT);
    t.strictSame(actual.callers, expected.callers);
    t.match(actual, { code: 0, [terminal ? 'stdout' : 'stderr']: /^Using the context staging \(https:/ });
    t.notMatch(actual.stdout + actual.stderr, 'marker');
  });
}

t.test('each command names the context before its first request', { skip }, async (t) => {
  const { config, options, ports, seen } = await setUp(t, () => true);
  const line = `Using the context staging (https://127.0.0.1:${ports.staging})\n`;
  for (const args of [['install'], ['adopt'], ['doctor']]) {
    const command = start(process.execPath, [MAIN, ...args], options(list(config('a', 'staging'))));
    await eventually('a request', () => seen.splice(0).length > 0);
    await command.stop();
    t.equal(command.stderr.slice(0, line.length), line, args.join(' '));
  }
});

t.test("a failing plugin's own words are shown", { skip }, async (t) => {
  const { withPlugin, options } = await setUp(t);
  const result = await keelhook(ADOPT, options(list(withPlugin('echo "Run sso login first" >&2; exit 3'))));
  t.match(result, { code: 2, stderr: /Run sso login first.*keelhook: .*getting credentials.*exit code 3/s });
});

t.test('a plugin that gives no expiry runs once', { skip }, async (t) => {
  const { withPlugin, options, home, seen } = await setUp(t);
  await keelhook(['doctor'], options(list(withPlugin('echo ran >> "$HOME/runs"'))));
  t.ok(seen.length > 5);
  t.equal(readFileSync(join(home, 'runs'), 'utf8'), 'ran\n');
});

t.test('a request that is refused with 429 is repeated, ten times at most', { skip }, async (t) => {
  for (const [refusals, expected] of [
    [10, { code: 0 }],
    [11, { code: 2, stderr: 'the API server answered 429' }],
  ]) {
    const refuse = (response, count) => count <= refusals && response.writeHead(429, { 'retry-after': '0' }).end();
    const { config, options } = await setUp(t, refuse);
    t.match(await keelhook(ADOPT, options(list(config('a', 'staging')))), expected, `${refusals} refusals`);
  }
});

t.test('a kubeconfig that cannot be used is refused with the cause, and no credential', { skip }, async (t) => {
  const { config, options, write } = await setUp(t);
  write('empty', '');
  write('broken', 'users: [{token: marker');
  config('a', 'staging');
  config('closed', 'staging', { cluster: { server: 'https://admin:marker@127.0.0.1:1' } });
  for (const [flags, cause] of [
    [['--kubeconfig=absent'], 'there is no kubeconfig at absent'],
    [['--kubeconfig=empty'], 'it has no current context; give --context'],
    [['--kubeconfig=broken'], /the kubeconfig cannot be loaded: .*"broken": yaml/],
    [['--kubeconfig=a', '--context=other'], /the kubeconfig cannot be loaded: .*context other/],
    [['--kubeconfig=closed'], /the API server cannot be reached: .*connection refused/],
  ]) {
    const result = await keelhook([...ADOPT, ...flags], options());
    t.match(result, { code: 2, stderr: cause });
    t.notMatch(result.stdout + result.stderr, 'marker');
  }
});

t.test('a command that is killed leaves no way into the cluster behind', { skip }, async (t) => {
  const { config, options, home, seen } = await setUp(t, () => true);
  const command = start(process.execPath, [MAIN, ...ADOPT], options(list(config('a', 'staging'))));
  await eventually('a request', () => seen.length > 0);
  const [directory] = readdirSync(home).filter((name) => name.startsWith('keelhook-'));
  command.signal('SIGKILL');
  // kubectl shares the command's standard error, so this also waits for it to end.
  await command.exited;
  t.ok(await eventually('the socket to go', () => !existsSync(join(home, directory))));
});

t.test('with no kubectl', async (t) => {
  const { config, options, home, seen } = await setUp(t);
  symlinkSync('/usr/bin/env', join(home, 'env'));
  const adopt = (...files) => keelhook(ADOPT, options({ ...list(...files), PATH: home }));

  t.match(await adopt(config('a', 'staging')), { code: 0, stderr: 'Using the context staging' }, 'one file works');
  t.has(seen.splice(0)[0], { server: 'staging', authorization: 'Bearer marker-staging' });

  const several = await adopt(config('a', 'staging'), config('b', 'production'));
  t.match(several, { code: 2, stderr: 'KUBECONFIG names several files. Install kubectl, or give --kubeconfig' });
  for (const field of ['tokenFile', 'as-groups']) {
    const result = await adopt(config('a', 'staging', { user: { token: 'marker', [field]: 'x' } }));
    t.match(result, { code: 2, stderr: `the kubeconfig's user has ${field}. Install kubectl` });
  }
  t.strictSame(seen, [], 'what only kubectl reads rightly reaches no server');
});
