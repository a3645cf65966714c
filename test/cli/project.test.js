import { mkdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { keelhook } from '#support/cli.js';
import { ROOT, scratch } from '#support/paths.js';
import { files } from '#support/website/index.js';

const kind = (name) => files['website.mjs'].replaceAll('Website', name).replaceAll('website', name.toLowerCase());
const POLICY = `import { configMaps, definePolicy } from 'keelhook';
  export default definePolicy({ name: 'tidy', match: { resources: [configMaps] }, validate: () => [] });`;
const THROWS = 'throw new Error("loaded")';

function project(t, section, more = {}) {
  const cwd = scratch(t);
  const all = {
    'package.json': JSON.stringify({ type: 'module', keelhook: section }),
    'dist/website.js': kind('Website'),
    'examples/hello.yaml': files['hello.yaml'],
    ...more,
  };
  for (const [path, text] of Object.entries(all)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  return cwd;
}

async function installed(cwd, ...flags) {
  const { stdout, stderr } = await keelhook(['manifests', '-o', 'json', ...flags], { cwd });
  if (stderr !== '') throw new Error(stderr);
  const { items } = JSON.parse(stdout);
  const of = (wanted) => items.filter(({ kind }) => wanted.test(kind));
  return {
    kinds: of(/^CustomResourceDefinition$/).map(({ spec }) => spec.names.kind),
    resources: [...new Set(of(/Role$/).flatMap(({ rules }) => rules.flatMap(({ resources }) => resources)))].sort(),
    webhooks: of(/^Validating/).flatMap(({ webhooks }) => webhooks.flatMap(({ rules }) => rules[0].resources)),
  };
}

t.test('a project installs each module of its directory, and nothing of the built-in kinds', async (t) => {
  const skipped = Object.fromEntries(
    ['a.test.js', 'a.d.ts', 'a.js.map', 'lib/a.js'].map((name) => [`dist/${name}`, THROWS]),
  );
  // A name that is a built-in operator's is free here.
  const cwd = project(
    t,
    { operators: ['dist'] },
    { ...skipped, 'dist/redis.mjs': kind('Redis'), 'dist/tidy.js': POLICY },
  );
  const { kinds, resources, webhooks } = await installed(cwd);
  t.strictSame(
    [kinds, webhooks.sort()],
    [
      ['Redis', 'Website'],
      ['configmaps', 'rediss', 'websites'],
    ],
  );
  t.strictSame(
    resources.filter((name) => !/^(?:rediss|websites)\b/.test(name)),
    ['events'],
  );
});

t.test('it is found from a directory below, but not from another package there', async (t) => {
  const broken = files['hello.yaml'].replace('index.html', 'about.html');
  const cwd = project(
    t,
    { operators: ['dist/website.js'] },
    { 'examples/hello.yaml': broken, 'web/package.json': '{' },
  );
  const check = (at) => keelhook(['check', '../examples'], { cwd: join(cwd, at) });
  t.match(await check('dist'), { code: 1, stdout: 'must include index.html' });
  t.match(await check('web'), { code: 0, stdout: '1 document of another kind not checked' });
});

t.test('builtIn and --operator add to it', async (t) => {
  const cwd = project(t, { operators: ['dist'], builtIn: ['presto'] }, { 'blog.mjs': kind('Blog') });
  const { kinds } = await installed(cwd, '--operator=blog.mjs', '--operator=./dist/website.js');
  t.strictSame(kinds, ['PrestoCluster', 'Website', 'Blog']);
});

t.test('a project that cannot be loaded fails the command, and says why', async (t) => {
  for (const [section, more, stderr] of [
    [{ operators: ['build'] }, {}, 'package.json: keelhook.operators[0]: build does not exist; has the project been'],
    [{ operators: ['dist', 'examples'] }, {}, 'keelhook.operators[1]: examples holds no module'],
    [{ operator: ['dist'] }, {}, 'keelhook.operator: unknown field; keelhook.operators: is required'],
    [{ operators: 'dist' }, {}, 'keelhook.operators: must be a list'],
    [{ operators: ['dist'], builtIn: ['reddis'] }, {}, 'keelhook.builtIn[0]: must be one of presto, '],
    [{}, { 'package.json': '{ "keelhook": { "operators": ["dist"], } }' }, 'package.json: it is not valid JSON'],
    [{ operators: ['dist'] }, { 'dist/util.js': 'export const a = 1;' }, 'keelhook: dist/util.js: it has no default'],
  ]) {
    t.match(await keelhook(['check', 'examples'], { cwd: project(t, section, more) }), { code: 2, stderr }, stderr);
  }
});

t.test('help, the version and certs need no build', async (t) => {
  const cwd = project(t, { operators: ['build'] });
  for (const args of [['--help'], ['--version'], ['check', '-h'], ['certs']]) {
    t.has(await keelhook(args, { cwd }), { code: 0, stderr: '' }, args.join(' '));
  }
});

t.test('a source that is newer than the build is warned of', async (t) => {
  const cwd = project(t, { operators: ['dist'], source: 'src' }, { 'src/lib/a.ts': '' });
  const checkWith = async (seconds) => {
    utimesSync(join(cwd, 'src/lib/a.ts'), new Date(), Date.now() / 1000 + seconds);
    return (await keelhook(['check', 'examples'], { cwd })).stderr;
  };
  t.equal(await checkWith(-60), '');
  t.equal(await checkWith(60), 'keelhook: warning: src/lib/a.ts has changed since the build\n');
});

t.test("install needs the project's image", async (t) => {
  const result = await keelhook(['install', '--kubeconfig=absent'], { cwd: project(t, { operators: ['dist'] }) });
  t.match(result, { code: 2, stderr: 'in a project, install needs --image' });
});

t.test('a project gets the running package, whichever copy it has or a library brings', async (t) => {
  const OTHER = 'throw new Error("another version");';
  const packageJson = (...names) =>
    JSON.stringify({
      type: 'module',
      keelhook: { operators: ['dist'] },
      dependencies: Object.fromEntries(names.map((name) => [name, '*'])),
    });
  const library = {
    'package.json': packageJson('keelhook', 'library'),
    'dist/website.js': "export { default } from 'library/kind.mjs';",
    'node_modules/library/kind.mjs': kind('Website'),
    'node_modules/library/node_modules/keelhook/index.js': OTHER,
  };
  for (const [name, isInstalled, more] of [
    ['this copy', true, { 'node_modules/.keep': '' }],
    ['no copy', false, {}],
    ['another copy', false, { 'node_modules/keelhook/index.js': OTHER }],
    ["a library's copy", true, library],
  ]) {
    const cwd = project(t, undefined, { 'package.json': packageJson('keelhook'), ...more });
    if (isInstalled) symlinkSync(ROOT, join(cwd, 'node_modules', 'keelhook'));
    t.has(await keelhook(['check', 'examples'], { cwd }), { code: 0, stdout: '1 allowed, 0 denied\n' }, name);
  }
});
