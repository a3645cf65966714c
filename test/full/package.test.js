// The package as a user gets it, outside the checkout. The tutorial's own lines install it.
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { ANY_PORTS, keelhook } from '#support/cli.js';
import { EXAMPLES, ROOT, scratch } from '#support/paths.js';
import { eventually, mustRun, run, start } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { LAMBDA_EVENTS } from '#support/serverless/lambda-events.js';
import { blocks, files, followSession, saveFiles, shell } from '#support/tutorial.js';

const [SET_UP, TYPE_CHECK] = blocks('sh');
const PRESTO = join(EXAMPLES, 'presto-minimal.yaml');

const SOURCES = {
  async 'npm pack'(directory) {
    const [{ filename }] = JSON.parse(
      await mustRun('npm', ['pack', '--json', '--pack-destination', directory], { cwd: ROOT }),
    );
    return join(directory, filename);
  },
  /** A repository of the files as they are now, so that uncommitted work is tested too. */
  async 'a git URL'(directory) {
    const listing = await mustRun('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
      cwd: ROOT,
    });
    for (const file of listing.split('\0').filter((name) => name !== '' && existsSync(join(ROOT, name)))) {
      cpSync(join(ROOT, file), join(directory, file));
    }
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
    for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'Snapshot']]) {
      await mustRun('git', args, { cwd: directory });
    }
    return `git+${pathToFileURL(directory)}`;
  },
};

/** The same operator with one slip at a time. Types that had decayed to `any` would let each pass. */
const SLIPS = [
  ['spec.pages))', 'spec.page))'],
  ['matchLabels:', 'matchLabel:'],
  ['readyReplicas', 'readyCount'],
  ['replicas: 2, ', ''],
];

const TYPED_TEST = `
  import { applyManifest, properties, type Property, settle, type World } from 'keelhook/testing';
  import website from './typed.mjs';
  const site = { apiVersion: 'example.com/v1', kind: 'Website', metadata: { name: 'a' }, spec: { pages: {} } };
  export const world: World = await settle(website, await applyManifest(website, site));
  export const inline: World = await applyManifest(website, { apiVersion: 'a', kind: 'b', metadata: { name: 'c' }, spec: {} });
  export const suite: Property[] = properties(website, { examples: [site, { ...site, spec: {} }], hints: { replicas: [1] } });`;

/** Each line that ends in a comment must be refused. */
const TYPED_SERVER = `
  import Fastify from 'fastify';
  import { operators } from 'keelhook';
  import { createHandler, keelhookPlugin } from 'keelhook/server';
  const options = { operators, token: process.env.TOKEN, kubeconfig: process.env.FILE };
  const app = Fastify();
  await app.register(keelhookPlugin, { ...options, prefix: '/a', logger: app.log });
  await Fastify({ http2: true }).register(keelhookPlugin, options);
  export const answer: Response = await createHandler({ ...options, logger: console })(new Request('https://localhost'));
  app.register(keelhookPlugin, { operators, token: 1 }); // wrong
  app.register(keelhookPlugin, { operators: ['presto'] }); // wrong
  createHandler({ operators, tokens: [] }); // wrong`;

await t.test('keelhook/server, from the tarball', { skip: await lacks('npm') }, async (t) => {
  const cwd = scratch(t);
  const install = (...names) => mustRun('npm', ['install', '--no-audit', '--no-fund', ...names], { cwd });
  const typeErrors = async (source) => {
    writeFileSync(join(cwd, 'server.mts'), source);
    const flags = ['--strict', '--noEmit', '--module', 'nodenext', '--types', 'node', 'server.mts'];
    const { stdout } = await run(join(cwd, 'node_modules', '.bin', 'tsc'), flags, { cwd });
    return stdout.match(/^\S+?\(\d+|^error.*/gm) ?? [];
  };
  writeFileSync(join(cwd, 'package.json'), '{}');
  await install(await SOURCES['npm pack'](scratch(t)), 'typescript@6');
  t.strictSame(await typeErrors("export * from 'keelhook/server';"), [], 'its types need no fastify');

  await install('fastify@5', '@fastify/aws-lambda@6');
  const wrong = TYPED_SERVER.split('\n').flatMap((line, index) =>
    line.endsWith('// wrong') ? `server.mts(${index + 1}` : [],
  );
  t.strictSame(await typeErrors(TYPED_SERVER), wrong);

  cpSync(
    join(cwd, 'node_modules', 'keelhook', 'examples', 'serverless', 'lambda', 'index.mjs'),
    join(cwd, 'index.mjs'),
  );
  const request = { method: 'POST', url: '/sync/prestoclusters', headers: { authorization: 'Bearer a' } };
  const event = LAMBDA_EVENTS['a function URL']({ ...request, body: readFileSync(PRESTO) });
  const script = `
    const { handler } = await import('./index.mjs');
    console.error(JSON.parse((await handler(${JSON.stringify(event)}, {})).body).children.length);`;
  const env = { KEELHOOK_TOKEN: 'a', KEELHOOK_KUBECONFIG_TEXT: '{}' };
  const invoked = await run(process.execPath, ['--input-type=module', '--eval', script], { cwd, env });
  t.hasStrict(invoked, { code: 0, stderr: '6\n' }, 'the Lambda example answers, and its process ends');
});

for (const [source, prepare] of Object.entries(SOURCES)) {
  await t.test(`installed from ${source}`, { skip: await lacks('npm', 'git') }, async (t) => {
    const cwd = saveFiles(scratch(t));
    const installation = await shell(cwd, SET_UP, { KEELHOOK: await prepare(scratch(t)) });
    if (!t.equal(installation.code, 0, 'it installs', installation)) return;
    const installed = join(cwd, 'node_modules', '.bin', 'keelhook');

    await t.test('check and render say what they say in the checkout', async (t) => {
      for (const args of [
        ['check', EXAMPLES],
        ['render', PRESTO],
      ]) {
        t.strictSame(await run(installed, args, { cwd }), { ...(await keelhook(args)), code: 0 }, args[0]);
      }
    });

    await t.test("serve --dev answers for our kinds and the user's", async (t) => {
      const server = start(installed, ['serve', '--dev', '--operator=website.mjs', ...ANY_PORTS], { cwd });
      t.teardown(server.stop);
      const [url] = await eventually('the server', () => /http:\S+\/sync\//.exec(server.stdout));
      const sync = async (plural, body) => (await fetch(url + plural, { method: 'POST', body })).json();
      t.equal((await sync('prestoclusters', readFileSync(PRESTO))).children.length, 6);
      t.equal((await sync('websites', files['hello.yaml'])).children.length, 3);
      t.match(JSON.stringify(await sync('websites', files['broken.yaml'])), 'must include index.html');
    });

    await t.test("the tutorial's commands print what it says", (t) => followSession(t, cwd));

    await t.test("the tutorial's operator type-checks, as JavaScript and as TypeScript", async (t) => {
      writeFileSync(join(cwd, 'typed.mts'), files['website.mjs']);
      writeFileSync(join(cwd, 'typed.test.mts'), TYPED_TEST);
      t.has(await shell(cwd, TYPE_CHECK), { code: 0, stdout: '' });
      const slips = SLIPS.map(([right, wrong], index) => {
        writeFileSync(join(cwd, `slip${index}.mts`), files['website.mjs'].replace(right, wrong));
        return `slip${index}.mts`;
      });
      const { stdout } = await shell(cwd, `${TYPE_CHECK.trim()} typed.mts typed.test.mts ${slips.join(' ')}`);
      t.strictSame([...new Set(stdout.match(/^[^\s(]+/gm))], slips, 'and only the slips do not', { stdout });
    });
  });
}
