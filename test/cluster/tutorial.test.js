// The tutorial's project, served by its own dev loop from outside the checkout, on a real API server.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { configMaps, deployments, services } from '#dist/index.js';
import { DRIVER } from '#support/drivers/index.js';
import { startDevLoop } from '#support/lab/dev-loop.js';
import { lacksControlPlane } from '#support/lab/index.js';
import { markReady } from '#support/lab/pods.js';
import { needsUpstream, readObjects } from '#support/paths.js';
import { eventually, mustRun } from '#support/processes.js';
import { lacks } from '#support/programs.js';
import { linkedProject, shell } from '#support/project.js';
import { followPage, linesOf } from '#support/tutorial.js';

const skip = needsUpstream.skip || (await lacks('npm')) || (await lacksControlPlane());

await t.test(`the tutorial's operator under ${DRIVER}`, { skip }, async (t) => {
  const directory = await linkedProject(t, 'website');
  await followPage(directory);
  await mustRun('npm', ['run', 'build'], { cwd: directory });
  // That `npm run dev` runs this again after a change is in full/project-scripts.test.js.
  const lab = await startDevLoop(t, directory, ['sh', 'dev.sh']);
  const { api, kubectl, mustKubectl } = lab;
  await mustKubectl(['label', 'namespace', 'default', 'pod-security.kubernetes.io/enforce=restricted']);
  const [hello] = readObjects(join(directory, 'site.yaml'));
  const site = { ...hello, metadata: { name: 'hello', namespace: 'default' } };
  await eventually('the webhooks', async () => (await api.create(site, '?dryRun=All')).spec.replicas);
  const children = () =>
    Promise.all([configMaps, deployments, services].map((type) => api.get(type, 'default', 'hello')));
  const follow = (start, variables) => shell(directory, linesOf(start), { ...lab.env, ...variables });

  await t.test("the page's kubectl lines work: the CRD, and children whose pods are admitted", async (t) => {
    let result;
    void follow('kubectl').then((ended) => (result = ended));
    await eventually('kubectl', async () => (await markReady(lab, 'default'), result), { seconds: 150 });
    t.match(result, { code: 0, stdout: /hello created.*condition met.*The pages, by file name/s });
    const [configMap, deployment, service] = await children();
    t.strictSame([configMap.data, deployment.spec.replicas], [hello.spec.pages, 2]);
    t.strictSame(service.spec.selector, deployment.spec.template.metadata.labels);
  });

  await t.test('the default is stored, and the schema and the rules deny', async (t) => {
    t.equal((await api.reread(site)).spec.replicas, 2);
    const { code, stderr } = await kubectl(['apply', '-f', '-'], readFileSync(join(directory, 'broken.yaml'), 'utf8'));
    t.equal(code, 1);
    for (const cause of ['must be 20 or less', 'must include index.html']) t.match(stderr, cause);
    await t.rejects(api.create({ ...site, metadata: { name: 'a.b', namespace: 'default' } }), /must suit a Service/);
  });

  await t.test('an edit reaches the children, and then nothing is written', async (t) => {
    await api.patch(site, { spec: { replicas: 3, pages: { 'about.html': 'About' } } });
    const edited = await lab.until(
      site,
      'the edit',
      ({ status }) => status.conditions[0].message === '2 of 3 are ready',
    );
    const [configMap, deployment] = await children();
    t.strictSame([Object.keys(configMap.data), deployment.spec.replicas], [['about.html', 'index.html'], 3]);
    const { writes, syncs } = await lab.writesWhileSettled(edited, 3);
    t.strictSame(writes, []);
    t.ok(syncs > 0);
  });

  await t.test(
    "the generated RBAC lets the service read sites and little else, and a namespace's editors write them",
    async (t) => {
      const can = async (user, ...action) => (await kubectl(['auth', 'can-i', `--as=${user}`, ...action])).code === 0;
      const { username } = lab.account;
      t.ok(await can(username, 'get', 'websites'));
      t.notOk((await can(username, 'update', 'websites')) || (await can(username, 'get', 'secrets')));
      t.notOk(await can('editor', 'create', 'websites'));
      await mustKubectl(['create', 'rolebinding', 'editor', '--clusterrole=edit', '--user=editor']);
      t.ok(await eventually('the aggregated role', () => can('editor', 'create', 'websites')));
    },
  );

  await t.test('deleting the site deletes its children', async (t) => {
    await api.delete(site);
    const areGone = async () => (await children()).every((child) => child === undefined);
    t.ok(await eventually('the garbage collector', areGone, { seconds: 90 }));
  });

  await t.test("deleting the registration leaves no webhook and no CRD of the project's", async (t) => {
    await mustKubectl(['delete', '-f', join(directory, 'certs', 'registration.yaml')]);
    const left = await mustKubectl([
      'get',
      'crds,mutatingwebhookconfigurations,validatingwebhookconfigurations',
      '-o',
      'name',
    ]);
    t.notMatch(left, /keelhook|websites/);
  });

  // Last, since it points the cluster at pods that never run here. No Website is written after it.
  await t.test("the page's install line registers the project's kind alone", async (t) => {
    const result = await follow('keelhook install', { IMAGE: 'example.com/sites:1' });
    t.equal(result.code, 0, 'it succeeds', result);
    const kinds = 'deployments,compositecontrollers,validatingwebhookconfigurations';
    const installed = await mustKubectl(['get', kinds, '--namespace=keelhook', '-o', 'yaml']);
    for (const part of [
      'image: example.com/sites:1',
      '.svc:9443/sync/websites',
      'name: keelhook.websites.example.com',
    ]) {
      t.ok(installed.includes(part), part);
    }
    const crds = (await mustKubectl(['get', 'crds', '-o', 'name'])).match(/(?<=\/).*/g);
    t.strictSame(
      crds.filter((name) => !name.endsWith('metacontroller.k8s.io')),
      ['websites.example.com'],
    );
    t.match(await shell(directory, 'sh dev.sh', lab.env), { code: 1, stdout: 'Keelhook is installed in this cluster' });
  });
});
