import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { operators } from 'keelhook';
import t from 'tap';
import { ANY_PORTS, keelhook, serve } from '#support/cli.js';
import { EXAMPLES, scratch } from '#support/paths.js';
import { files, saveFiles } from '#support/website/index.js';

const WEBSITE = files['website.mjs'];
const renamed = (kind) => WEBSITE.replaceAll('Website', kind).replaceAll('website', kind.toLowerCase());

// It has no node_modules: a lone file must be enough.
const cwd = saveFiles(scratch(t));
const save = (name, text) => writeFileSync(join(cwd, name), text);
save('blog.mjs', renamed('Blog'));

async function crdsWith(args, env) {
  const { stdout, stderr } = await keelhook([...args, '--only=crds', '-o', 'json'], { cwd, env });
  if (stderr !== '') throw new Error(stderr);
  const kinds = JSON.parse(stdout).items.map(({ spec }) => spec.names.kind);
  return kinds.filter((kind) => /Website|Blog/.test(kind));
}

t.test('files come from the flag, wherever it stands, or else from the variable', async (t) => {
  const both = ['Website', 'Blog'];
  save('both.mjs', "import a from './website.mjs'; import b from './blog.mjs'; export default [a, b];");
  t.strictSame(await crdsWith(['--operator', 'website.mjs', 'manifests', '--operator=blog.mjs']), both);
  t.strictSame(await crdsWith(['manifests'], { KEELHOOK_OPERATOR: 'website.mjs, blog.mjs' }), both);
  t.strictSame(await crdsWith(['manifests', '--operator=both.mjs', '--operator=./blog.mjs']), both);
  t.strictSame(await crdsWith(['manifests', '--operator=blog.mjs'], { KEELHOOK_OPERATOR: 'absent.mjs' }), ['Blog']);
  t.strictSame(await crdsWith(['manifests', '--operator=both.mjs', '--operators=blog']), ['Blog']);
  t.strictSame(await crdsWith(['manifests'], { KEELHOOK_OPERATOR: '' }), []);
});

t.test('every command takes it', async (t) => {
  const { stdout } = await keelhook(['--help']);
  const commands = stdout.match(/(?<=^ {2})[a-z]+(?= \[options\])/gm);
  t.ok(commands.length >= 5);
  for (const command of commands) {
    t.match((await keelhook([command, '--help'])).stdout, '--operator <file>', command);
  }
});

t.test('check refuses a misspelt key in a plan', async (t) => {
  save('typo.mjs', WEBSITE.replace('status: { conditions: [', 'effect: [], $&'));
  const result = await keelhook(['check', '--operator=typo.mjs', 'hello.yaml'], { cwd });
  t.match(result, { code: 1, stdout: 'plan must return effects, not effect' });
});

t.test('the built-in kinds stay', async (t) => {
  const args = ['check', '--operator=website.mjs', 'hello.yaml', join(EXAMPLES, 'presto-minimal.yaml')];
  t.has(await keelhook(args, { cwd }), { code: 0, stdout: '2 allowed, 0 denied\n' });
});

t.test('the file gets the running package, and not a copy beside it', async (t) => {
  const directory = saveFiles(scratch(t));
  mkdirSync(join(directory, 'node_modules', 'keelhook'), { recursive: true });
  writeFileSync(join(directory, 'node_modules', 'keelhook', 'index.js'), 'throw new Error("another version");');
  t.has(await keelhook(['check', '--operator=website.mjs', 'hello.yaml'], { cwd: directory }), { code: 0 });
});

t.test('serve answers for it, and shows only the messages that are meant to be shown', async (t) => {
  const faults = `if (name === 'told') throw new KeelhookError('InvalidPlan', 'no such theme');
    if (name === 'untold') throw new Error('hunter2');
    const labels`;
  save('faulty.mjs', `import { KeelhookError } from 'keelhook';\n${WEBSITE.replace('const labels', faults)}`);
  const server = await serve(['--dev', ...ANY_PORTS], { cwd, env: { KEELHOOK_OPERATOR: 'faulty.mjs' } });
  t.teardown(server.stop);
  const sync = async (name) => {
    const body = files['hello.yaml'].replace('name: hello', `name: ${name}`);
    return (await fetch(`http://127.0.0.1:${server.ports.hooks}/sync/websites`, { method: 'POST', body })).text();
  };
  t.equal(JSON.parse(await sync('hello')).children.length, 3);
  t.match(await sync('told'), 'no such theme');
  const untold = await sync('untold');
  await server.stop();
  t.notMatch(untold + server.stderr, 'hunter2');
  t.match(server.stderr, 'faulty.mjs', 'the log says where it was thrown');
});

t.test('a file that cannot be used is refused with the cause', async (t) => {
  mkdirSync(join(cwd, 'common'));
  save('common/package.json', '{"type": "commonjs"}');
  const taken = 'is taken by RedisCluster of \\S+, which Keelhook defines';
  const inRedisGroup = WEBSITE.replace(
    "'example.com'",
    `'${operators.find(({ id }) => id === 'redisclusters').definition.resource.group}'`,
  );
  for (const [file, text, cause] of [
    ['absent.mjs', undefined, 'no such file'],
    ['common', undefined, 'it is not a file'],
    ['presto', undefined, 'it takes a file; --operators selects'],
    ['hello.yaml', undefined, 'it must be a JavaScript or TypeScript module'],
    ['common/a.js', WEBSITE, 'it was read as CommonJS; name it .mjs'],
    ['syntax.mjs', 'export default {', 'SyntaxError: .*\n.*"node --check syntax.mjs" shows where'],
    ['throws.mjs', '\nundefined.a;', 'TypeError: .*\n.*throws.mjs:2:'],
    ['import.mjs', "import { nope } from 'keelhook';", "SyntaxError: .* export named 'nope'\n$"],
    ['named.mjs', WEBSITE.replace('export default', 'export const site ='), 'it has no .*"export default site"'],
    ['number.mjs', 'export default 1;', 'its default export must be what defineOperator'],
    ['bare.mjs', WEBSITE.replace('default defineOperator', 'default '), '.* wrap it in defineOperator'],
    ['planless.mjs', WEBSITE.replace('  plan(', '  plans('), 'the definition is malformed: plan: is required'],
    ['kind.mjs', inRedisGroup.replace("'Website'", "'RedisCluster'"), `the kind RedisCluster ${taken}`],
    ['plural.mjs', inRedisGroup.replace("'websites'", "'redisclusters'"), `the plural redisclusters ${taken}`],
    ['name.mjs', WEBSITE.replace("'website'", "'redis'"), 'the name redis is taken by a built-in operator'],
    [
      'id.mjs',
      renamed('Blog').replace("'example.com'", "'example.org'"),
      'the id blogs is taken by Blog .* an id of its own',
    ],
    ['twin.mjs', renamed('Blog'), 'the kind Blog is taken by Blog of example.com/v1, which blog.mjs defines'],
  ]) {
    if (text !== undefined) save(file, text);
    const result = await keelhook(['check', '--operator=blog.mjs', '--operator', file, 'hello.yaml'], { cwd });
    t.strictSame([result.code, result.stdout], [2, ''], file);
    t.match(result.stderr, new RegExp(`^keelhook: --operator ${file}: ${cause}`, 'm'));
  }
  t.match(await keelhook(['check', 'hello.yaml', '--operator'], { cwd }), { code: 2, stderr: /argument missing/ });
});

t.test('TypeScript loads where Node.js can strip types, and is explained where it cannot', async (t) => {
  save('typed.mts', WEBSITE.replace('const labels', 'const labels: Record<string, string>'));
  t.match(
    await keelhook(['check', '--operator=typed.mts', 'hello.yaml'], { cwd }),
    process.features.typescript
      ? { code: 0, stdout: '1 allowed' }
      : { code: 2, stderr: /cannot strip TypeScript's types; use Node.js 22.18 or later, or compile it/ },
  );
});
