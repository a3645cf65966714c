// The scripts of a new project that run until they are stopped.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { MAIN } from '#support/cli.js';
import { startDevLoop } from '#support/lab/dev-loop.js';
import { lacksControlPlane } from '#support/lab/index.js';
import { needsUpstream, readObjects, scratch } from '#support/paths.js';
import { eventually, mustRun, start } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { pathIn } from '#support/project.js';
import { SOURCE } from '#support/tutorial.js';

async function installedProject(t, name, ...flags) {
  const cwd = scratch(t);
  await mustRun(process.execPath, [MAIN, 'init', name, ...flags], { cwd });
  await mustRun('npm', ['install'], { cwd: join(cwd, name) });
  return join(cwd, name);
}

function edit(file, right, wrong) {
  writeFileSync(file, readFileSync(file, 'utf8').replace(right, wrong));
}

/** What a script gives to nodemon. Started without npm and its shell between, so that a signal ends all of it. */
function watcher(cwd, script) {
  const [, command] = /^nodemon --exec "(.*)"$/.exec(
    JSON.parse(readFileSync(join(cwd, 'package.json'))).scripts[script],
  );
  return [join(cwd, 'node_modules', '.bin', 'nodemon'), '--exec', command];
}

await t.test('in a new project', { skip: await lacks('npm') }, async (t) => {
  const cwd = await installedProject(t, 'website');

  await t.test('watch checks again after a change', async (t) => {
    const [program, ...args] = watcher(cwd, 'watch');
    const watch = start(program, args, { cwd, env: { PATH: pathIn(cwd) } });
    t.teardown(watch.stop);
    await eventually('the first check', () => watch.stdout.includes('clean exit'), { seconds: 120 });
    edit(join(cwd, 'examples', 'hello.yaml'), 'spec:', 'spec:\n  replicas: 21');
    t.ok(await eventually('the second', () => watch.stdout.includes('must be 20 or less'), { seconds: 120 }));
  });

  const needsCluster = { skip: needsUpstream.skip || (await lacksControlPlane()) };

  await t.test('dev serves a cluster, and a changed schema and default reach it', needsCluster, async (t) => {
    const { api } = await startDevLoop(t, cwd, watcher(cwd, 'dev'));
    const [site] = readObjects(join(cwd, 'examples', 'hello.yaml'));
    const replicasOf = async (replicas) => {
      const manifest = { ...site, metadata: { name: 'a', namespace: 'default' }, spec: { ...site.spec, replicas } };
      return (await api.create(manifest, '?dryRun=All')).spec.replicas;
    };
    t.equal(await eventually('the webhooks', () => replicasOf()), 2);
    await t.rejects(replicasOf(30), /20 or less/);
    edit(join(cwd, SOURCE), /0, 20(.*)replicas: 2/s, '0, 30$1replicas: 3');
    t.ok(await eventually('the change', async () => (await replicasOf()) === 3 && replicasOf(30), { seconds: 120 }));
  });

  await t.test("a policy's dev loop denies in a cluster", needsCluster, async (t) => {
    const policy = await installedProject(t, 'teams', '--policy');
    const { api } = await startDevLoop(t, policy, watcher(policy, 'dev'));
    const [namespace, deployment] = readObjects(join(policy, 'examples', 'hello.yaml'));
    await api.create(namespace);
    const create = (labels) =>
      api.create({ ...deployment, metadata: { ...deployment.metadata, labels } }, '?dryRun=All');
    const creator = async () =>
      (await create(deployment.metadata.labels)).metadata.annotations['example.com/created-by'];
    t.ok(await eventually('the mutation', creator));
    t.ok(
      await eventually('the denial', () =>
        create({}).then(
          () => false,
          ({ message }) => /is required/.test(message),
        ),
      ),
    );
  });
});
