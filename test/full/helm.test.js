// The real helm, with Keelhook and Metacontroller as pods, and a Redis cluster under a writer.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import t from 'tap';
import { assertNoApplyFails } from '#support/lab/applying.js';
import { CHART, helmIn, helmProgram, imageValues, loadMetacontroller, TAKE_OVER } from '#support/lab/helm.js';
import { startEmptyLab } from '#support/lab/index.js';
import { installMetacontroller } from '#support/lab/metacontroller.js';
import { testOnNode } from '#support/lab/node.js';
import { ROOT, scratch } from '#support/paths.js';
import { eventually, mustRun } from '#support/processes.js';
import { LiveRedis, loadRedisImage, SLOW } from '#support/redis/lab.js';
import { installRedis } from '#support/redis/server.js';
import { loadBuiltImage, nodejs } from '#support/service/image.js';
import { buildRelease, lacksRelease } from '../torture/release.js';

const RELEASE = 'c053ff2';
const { METACONTROLLER_BIN } = process.env;
const WAIT = ['--wait', '--timeout=4m'];

async function install() {
  if (!METACONTROLLER_BIN) return 'METACONTROLLER_BIN is not set, and the stand-in cannot run as a pod';
  const reason = (await lacksRelease(RELEASE)) || (await installRedis()) || (await nodejs.install());
  return reason || (await buildRelease(RELEASE), helmProgram.install());
}

/** A later chart, in which a CRD has changed. */
function nextChart(t) {
  const chart = scratch(t);
  cpSync(CHART, chart, { recursive: true });
  const crd = join(chart, 'generated', 'redisclusters.anywhy.github.io.yaml');
  writeFileSync(crd, readFileSync(crd, 'utf8').replace('A Redis master with its replicas', 'A later description'));
  return chart;
}

await testOnNode(t, 'the chart in pods, under the real Metacontroller', { install }, async (t, node) => {
  const lab = await startEmptyLab(t, node.plane);
  const { api } = lab;
  const release = await buildRelease(RELEASE);
  const oldImage = await loadBuiltImage(node, scratch(t), release, 'old');
  const values = {
    ...imageValues(await loadBuiltImage(node, scratch(t), ROOT, 'new')),
    operators: ['presto', 'redis'],
  };
  const metacontroller = await loadMetacontroller(t, node, METACONTROLLER_BIN);
  const applied = await lab.createNamespace();
  const run = helmIn(t, 'keelhook', lab.plane.kubeconfig);
  const helm = async (args, chosen) => {
    const { code, stderr } = await run(args, chosen);
    if (code !== 0) throw new Error(`helm ${args.join(' ')}: ${stderr}`);
  };
  const step = (name, action) => t.test(name, { skip: !t.passing() && 'an earlier step failed' }, action);
  const get = (...args) => lab.mustKubectl(['get', ...args]);
  const credentials = () =>
    get('-n', 'keelhook', 'secrets', '-l=app.kubernetes.io/name=keelhook', '-o=jsonpath={..data}');
  const holdings = () =>
    get('-n', redis.namespace, 'redis,pods,pvc,statefulsets', '-o=jsonpath={.items[*].metadata.uid}');
  const hasLaterCrd = async () =>
    (await get('crd/redisclusters.anywhy.github.io', '-o=json')).includes('A later description');
  const failedHookCalls = async (since) =>
    (await api.list({ apiVersion: 'v1', kind: 'Event' }))
      .filter(({ reason, lastTimestamp }) => reason === 'SyncError' && Date.parse(lastTimestamp) >= since)
      .map(({ message }) => message)
      .filter((message) => /hook/i.test(message) && !/\b429\b|too many requests/i.test(message));
  /** No admission or hook call may fail during `change`, and no key may be lost. */
  const undisturbed = async (t, change) => {
    const [since, before] = [Date.now(), await credentials()];
    await assertNoApplyFails(t, lab, applied, change, { pauseMs: 300 });
    t.strictSame(await failedHookCalls(since), []);
    t.ok((await credentials()) === before, 'the credentials are kept');
    await redis.verify(t);
  };
  const assertHealthy = async (t) => t.notMatch((await lab.admin('doctor')).stdout, /^(?!ok ).+/m);
  let redis;

  await step(`it takes over an installation that ${RELEASE} made`, async (t) => {
    const set = await installMetacontroller(lab, metacontroller.image, basename(METACONTROLLER_BIN));
    await lab.until(set, 'Metacontroller', ({ status }) => status.readyReplicas === 2);
    const flags = [`--image=${oldImage}`, '--operators=presto,redis'];
    await mustRun(process.execPath, [join(release, 'bundle/main.js'), 'install', ...flags], lab.optionsFor(lab.plane));
    const spec = { redis: { replicas: 2, image: await loadRedisImage(node, scratch(t), '7.0') } };
    redis = await LiveRedis.create(t.parent, lab, { name: 'demo', spec, password: 'marker' });
    await undisturbed(t, () => helm(['install', 'keelhook', CHART, ...TAKE_OVER, ...WAIT], values));
    await redis.settled(({ serverVersion }) => serverVersion);
    await redis.verify(t);
    await assertHealthy(t);
  });

  await step('uninstalling removes no CRD, pod or key', async (t) => {
    const before = await holdings();
    await helm(['uninstall', 'keelhook', ...WAIT]);
    t.equal(await get('deployments,compositecontrollers', '-A', '-o=name'), '');
    await redis.verify(t);
    t.equal(await holdings(), before);
  });

  await step('it brings a Metacontroller along, which takes up the cluster', async (t) => {
    const before = await holdings();
    await lab.mustKubectl(['delete', 'namespace/metacontroller', 'clusterrolebinding/metacontroller']);
    const crds = (await get('crds', '-o=name')).split('\n').filter((name) => name.endsWith('metacontroller.k8s.io'));
    await lab.mustKubectl(['delete', ...crds]);
    await helm(['install', 'keelhook', CHART, ...WAIT], Object.assign(values, { metacontroller }));
    t.match(await lab.admin('switchover', 'demo', '-n', redis.namespace, '--timeout=200'), { code: 0 });
    await redis.settled();
    await redis.verify(t);
    t.equal(await holdings(), before);
    await assertHealthy(t);
  });

  await step('an upgrade updates the CRDs and the pods, and a rollback takes both back', async (t) => {
    const before = await holdings();
    const limit = () => get('-n', 'keelhook', 'deployment/keelhook', '-o=jsonpath={..limits.memory}');
    const smaller = { ...values, resources: { limits: { memory: '256Mi' } } };
    await undisturbed(t, () => helm(['upgrade', 'keelhook', nextChart(t), ...WAIT], smaller));
    t.strictSame([await hasLaterCrd(), await limit()], [true, '256Mi']);
    await undisturbed(t, () => helm(['rollback', 'keelhook', ...WAIT]));
    t.strictSame([await hasLaterCrd(), await limit(), await holdings()], [false, '512Mi', before]);
  });

  await step('restart replaces both servers with no lost write, and report has the logs', async (t) => {
    const uids = async () => (await redis.pods()).map(({ metadata }) => metadata.uid);
    const before = await uids();
    t.match(await lab.admin('restart', 'redis/demo', '-n', redis.namespace), { code: 0, stdout: 'Restarted 2 pods' });
    t.notOk((await uids()).some((uid) => before.includes(uid)));
    await redis.verify(t);
    const { code, stdout } = await lab.admin('report', '-o', 'json');
    t.match(
      [
        code,
        JSON.parse(stdout)
          .service.pods.flatMap(({ log }) => log)
          .join(),
      ],
      [0, '"route":"sync"'],
    );
    t.notMatch(stdout, /marker|PRIVATE KEY/);
    t.comment((await lab.admin('status', 'redis/demo', '-n', redis.namespace)).stdout);
  });

  await step('uninstalling that removes Metacontroller, and still no CRD', async (t) => {
    const before = [await holdings(), await get('crds', '-o=name')];
    await helm(['uninstall', 'keelhook', ...WAIT]);
    await eventually('its pods to go', async () => (await get('-n', 'keelhook', 'pods', '-o=name')) === '', SLOW);
    await redis.verify(t);
    t.strictSame([await holdings(), await get('crds', '-o=name')], before);
  });
});
