// That a new project installs, builds and passes its tests is in full/package.test.js.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { keelhook } from '#support/cli.js';
import { ROOT, scratch } from '#support/paths.js';
import { mustRun, run } from '#support/processes.js';
import { lacks } from '#support/programs.js';

const needsNpm = { skip: await lacks('npm', 'tar') };

t.test('a project gets its names everywhere, and its own copy of the package', needsNpm, async (t) => {
  const cwd = scratch(t);
  mkdirSync(join(cwd, 'http-proxy'));
  writeFileSync(join(cwd, 'http-proxy', 'LICENSE'), 'Mine');
  // As under `npm run --dry-run`, whose settings reach every npm below it.
  const result = await keelhook(['init', 'HTTPProxy', '--group=samples.test'], {
    cwd,
    env: { npm_config_dry_run: 'true' },
  });
  t.match(result, {
    code: 0,
    stdout: /^ {2}\.gitignore\n.*^ {2}src\/operators\/http-proxy\.test\.ts\n.*cd http-proxy\n/ms,
  });
  const read = (path) => readFileSync(join(cwd, 'http-proxy', path), 'utf8');
  const source = read('src/operators/http-proxy.ts');
  t.match(source, /name: 'http-proxy'.*group: 'samples.test'.*kind: 'HTTPProxy'.*plural: 'httpproxies'/s);
  t.match(read('examples/hello.yaml'), 'apiVersion: samples.test/v1\nkind: HTTPProxy\n');
  t.equal(read('LICENSE'), 'Mine');

  const [, archive] = /^file:(vendor\/.*)/.exec(JSON.parse(read('package.json')).dependencies.keelhook);
  const tar = (...args) => mustRun('tar', ['-zf', join(cwd, 'http-proxy', archive), ...args]);
  const listing = (await tar('-t')).split('\n');
  const wanted = [
    'bundle/main.js',
    'dist/index.d.ts',
    'templates/common/_gitignore',
    'docs/extend/tutorial.md',
    'LICENSE',
  ];
  t.strictSame(
    wanted.filter((path) => !listing.includes(`package/${path}`)),
    [],
  );
  t.equal(JSON.parse(await tar('-xO', 'package/package.json')).scripts, undefined);
});

t.test('nothing is written where any file is in the way', async (t) => {
  const cwd = scratch(t);
  mkdirSync(join(cwd, 'site'));
  writeFileSync(join(cwd, 'site', 'package.json'), 'Mine');
  symlinkSync('absent', join(cwd, 'site', 'Dockerfile'));
  const stderr = 'keelhook: init: site already has Dockerfile, package.json; nothing was written\n';
  t.strictSame(await keelhook(['init', 'site', '--policy'], { cwd }), { code: 2, stdout: '', stderr });
  t.strictSame(readdirSync(join(cwd, 'site')), ['Dockerfile', 'package.json']);
  writeFileSync(join(cwd, 'blog'), 'Mine');
  t.match(await keelhook(['init', 'blog'], { cwd }), { code: 2, stderr: 'cannot write to blog: ENOTDIR' });
});

t.test('a name that would not work is refused with the cause', async (t) => {
  const cwd = scratch(t);
  for (const [args, stderr] of [
    [['../site'], 'the name "../site" must be letters and digits'],
    [['my_site'], 'must be letters and digits'],
    [['keelhook'], 'the package on which the project depends'],
    [['no'], 'YAML would not read "kind: No" as text'],
    [['a'.repeat(34)], 'has more than 34 characters; give a shorter --plural'],
    [['site', '--plural=Sites'], '--plural must be a DNS-1035 label'],
    [['site', '--group=example'], '--group must be a domain'],
    [['site', '--policy', '--plural=sites'], 'cannot be used with'],
  ]) {
    t.match(await keelhook(['init', ...args], { cwd }), { code: 2, stderr }, args.join(' '));
  }
  t.strictSame(readdirSync(cwd), []);
});

t.test('without npm, or from the files of an image, it says so and writes nothing', async (t) => {
  const cwd = scratch(t);
  for (const name of ['bundle', 'package.json']) cpSync(join(ROOT, name), join(cwd, 'app', name), { recursive: true });
  const fromImage = await run(process.execPath, ['app/bundle/main.js', 'init', 'site'], { cwd });
  t.match(fromImage, { code: 2, stderr: 'holds only the service' });
  const line = [
    '-c',
    'PATH="$PWD/app" exec "$@"',
    'sh',
    process.execPath,
    join(ROOT, 'bundle/main.js'),
    'init',
    'site',
  ];
  t.match(await run('sh', line, { cwd }), { code: 2, stderr: 'npm could not pack this copy' });
  t.notOk(existsSync(join(cwd, 'site')));
});
