// The package as a user gets it, outside the checkout. The tutorial's own lines start the project.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { ANY_PORTS, keelhook } from '#support/cli.js';
import { EXAMPLES, ROOT, scratch } from '#support/paths.js';
import { eventually, mustRun, run, start } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { shell } from '#support/project.js';
import { buildImage, dockerStages } from '#support/service/image.js';
import { followPage, linesOf, SOURCE } from '#support/tutorial.js';
import { files, saveFiles } from '#support/website/index.js';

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
  ['in spec.pages', 'in spec.page'],
  ['image, volumeMounts,', 'image, volumeMount: volumeMounts,'],
  ['readyReplicas', 'readyCount'],
  ['replicas: 2, ', ''],
  ['status: { conditions: [', 'status: { conditions: [], condtions: ['],
  ['children: [\n', 'resyncAftr: 5, children: [\n'],
];

const needsNpm = { skip: await lacks('npm', 'git') };

/** Runs the tutorial's first lines with these arguments of `init`, and returns the project. */
async function newProject(t, source, name, flags = '') {
  const cwd = scratch(t);
  const lines = linesOf('npx').replace('init website', `init website ${flags}`).replaceAll('website', name);
  // Or npx would keep the package of an earlier run.
  const result = await shell(cwd, lines.replace('npx', `npx --cache "$PWD/cache"`), { KEELHOOK: source });
  if (result.code !== 0) throw new Error(`it does not install: ${result.stdout}`);
  return join(cwd, name);
}

async function passesUnedited(t, cwd, tests) {
  const check = await shell(cwd, 'npm run check');
  t.match(
    check,
    { code: 0, stdout: new RegExp(`pass ${tests}\\n.*1 allowed, 0 denied`, 's') },
    'tests and examples',
    check,
  );
  t.has(await shell(cwd, 'tsc --noEmit --strict'), { code: 0, stdout: '' }, 'strict tsc');
}

await t.test('a project from a git URL passes with nothing edited', needsNpm, async (t) => {
  await passesUnedited(t, await newProject(t, await SOURCES['a git URL'](scratch(t)), 'website'), 10);
});

await t.test('from the archive of npm pack', needsNpm, async (t) => {
  const archive = await SOURCES['npm pack'](scratch(t));
  const [cwd, policy] = [await newProject(t, archive, 'website'), await newProject(t, archive, 'teams', '--policy')];
  // A project must stand without it.
  rmSync(archive);
  const installed = join(cwd, 'node_modules', '.bin', 'keelhook');

  await t.test('a kind passes with nothing edited', (t) => passesUnedited(t, cwd, 10));
  await t.test('a policy passes with nothing edited', (t) => passesUnedited(t, policy, 3));

  await t.test('outside the project, the command is as in the checkout, and takes a lone file', async (t) => {
    const cwd = saveFiles(scratch(t));
    for (const args of [
      ['check', EXAMPLES],
      ['render', PRESTO],
    ]) {
      t.strictSame(await run(installed, args, { cwd }), { ...(await keelhook(args)), code: 0 }, args[0]);
    }
    const server = start(installed, ['serve', '--dev', '--operator=website.mjs', ...ANY_PORTS], { cwd });
    t.teardown(server.stop);
    const [url] = await eventually('the server', () => /http:\S+\/sync\//.exec(server.stdout));
    const sync = async (plural, body) => (await fetch(url + plural, { method: 'POST', body })).json();
    t.equal((await sync('prestoclusters', readFileSync(PRESTO))).children.length, 6);
    t.equal((await sync('websites', files['hello.yaml'])).children.length, 3);
  });

  await t.test("the Dockerfile's steps give a service with the project's kind alone", async (t) => {
    const stages = scratch(t);
    const reason = await buildImage(stages, cwd);
    if (reason) throw new Error(reason);
    const { WORKDIR, ENTRYPOINT } = Object.fromEntries(dockerStages(cwd).at(-1).steps);
    const root = join(stages, '1');
    const args = [join(root, JSON.parse(ENTRYPOINT)[1]), 'serve', '--dev', ...ANY_PORTS];
    const server = start(process.execPath, args, { cwd: join(root, WORKDIR) });
    t.teardown(server.stop);
    await eventually('the server', () => server.stdout.includes('/sync/') || !server.isRunning());
    t.match(server.stderr, '"kinds":["Website"]');
    t.notOk(existsSync(join(root, WORKDIR, 'node_modules', 'typescript')));
  });

  await t.test("the tutorial's commands print what it says", (t) => followPage(cwd, t));

  await t.test('the compiler refuses each slip, and takes a lone file of JavaScript', async (t) => {
    const source = readFileSync(join(cwd, SOURCE), 'utf8');
    mkdirSync(join(cwd, 'slips'));
    const slips = SLIPS.map(([right, wrong], index) => {
      writeFileSync(join(cwd, 'slips', `${index}.ts`), source.replace(right, wrong));
      return `slips/${index}.ts`;
    });
    const tsc = 'tsc --ignoreConfig --noEmit --strict --module nodenext --allowJs --checkJs';
    const { stdout } = await shell(cwd, `${tsc} ${SOURCE} ${saveFiles(join(cwd, 'slips'))}/website.mjs slips/*.ts`);
    t.strictSame([...new Set(stdout.match(/^[^\s(]+/gm))], slips, 'and only the slips fail', { stdout });
  });

  await t.test('the worked examples pass when they are copied in, and each is found', async (t) => {
    const copy = 'cp node_modules/keelhook/examples/parts/* src/operators';
    const result = await shell(policy, `${copy} && npm run check && keelhook manifests --only crds | grep -c '^kind:'`);
    t.match(result, { code: 0, stdout: /\n6\n$/ }, 'six kinds', result);
  });
});
