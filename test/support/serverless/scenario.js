// Keelhook with no process of its own, set up as docs/operate/serverless.md says.
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { newToken } from '#dist/pki/tokens.js';
import { MAIN } from '../cli.js';
import { startDriver } from '../drivers/index.js';
import { createAdminAccount, signIn } from '../lab/accounts.js';
import { startEmptyLab } from '../lab/index.js';
import { markReady } from '../lab/pods.js';
import { scratch } from '../paths.js';
import { conditionOf, presto, prestoCluster } from '../presto/index.js';
import { eventually, mustRun } from '../processes.js';
import { kubernetes } from '../programs.js';
import { SERVERLESS } from './examples.js';
import { Platform } from './platform.js';

/**
 * `programFor(lab, secrets)` gives the process that the platform starts. Without `hasOwnCa` nothing names the
 * platform's CA, and the callers find it among the system's.
 */
export async function scaleFromZero(t, { programFor, hasOwnCa, prefix, idleSeconds, quietSeconds }) {
  const certs = scratch(t);
  await mustRun(process.execPath, [MAIN, 'certs', '--cert-dir', certs]);
  if (!hasOwnCa) process.env.SSL_CERT_FILE = join(certs, 'ca.crt');
  const tls = { cert: readFileSync(join(certs, 'tls.crt')), key: readFileSync(join(certs, 'tls.key')) };
  const platform = await Platform.start({ tls, prefix, idleSeconds });
  t.teardown(() => platform.stop());
  const lab = await startEmptyLab(t);
  const flags = [`--url=${platform.url}/`, ...(hasOwnCa ? [`--ca-file=${join(certs, 'ca.crt')}`] : [])];
  await register(lab, flags, async (secrets) => (platform.program = await programFor(lab, secrets)));

  const { api } = lab;
  const namespace = await lab.createNamespace();
  const manifest = prestoCluster({ workers: 2 }, { namespace });
  const workers = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name: 'p1-worker' } };
  const untilZero = () => eventually('the process to stop', () => platform.isAtZero, { seconds: 90 });
  const untilReady = (count) =>
    eventually(`${count} ready workers`, async () => {
      await markReady(lab, namespace);
      const { metadata, status } = await api.reread(manifest);
      const isCurrent = status?.observedGeneration === metadata.generation;
      return isCurrent && status.availableWorkers === count && conditionOf(status, 'Ready').status === 'True';
    });

  await eventually('the webhooks to be called', async () => {
    await api.create(manifest, '?dryRun=All');
    return platform.calls.some(({ path }) => path.endsWith('/validate'));
  });

  await t.test('a PrestoCluster is created from zero, and settles', async (t) => {
    await untilZero();
    const started = platform.processes.length;
    const stored = await api.create(manifest);
    t.equal(platform.processes.length, started + 1, 'admission started a process');
    t.ok(Object.keys(stored.spec).length > 1, 'which added the defaults');
    await untilReady(2);
    const children = await Promise.all(presto.definition.children.map((type) => api.list(type, namespace)));
    t.equal(children.flat().filter(({ metadata }) => metadata.ownerReferences).length, 6);
  });

  await t.test(`the process goes to zero, and gets no call for ${quietSeconds} s`, async (t) => {
    // A sync that saw a child missing asked for one more, ten seconds later.
    await eventually('the last retry', async () => {
      const before = platform.calls.length;
      await sleep(11_000);
      return platform.calls.length === before && platform.isAtZero;
    });
    const before = platform.calls.length;
    await sleep(quietSeconds * 1000);
    t.strictSame(platform.calls.slice(before), []);
    t.ok(platform.isAtZero);
  });

  await t.test('an edit wakes it', async (t) => {
    const started = platform.processes.length;
    await api.patch(manifest, { spec: { workers: 3 } });
    t.equal(platform.processes.length, started + 1);
    await untilReady(3);
    t.equal((await api.reread(workers)).spec.replicas, 3);
  });

  await t.test('a change that no webhook sees wakes it too', async (t) => {
    await untilZero();
    const { uid } = (await api.reread(workers)).metadata;
    await lab.mustKubectl(['delete', 'deployment/p1-worker', '-n', namespace]);
    t.ok(await lab.until(workers, 'the child to be made again', ({ metadata }) => metadata.uid !== uid));
  });

  await t.test('a wrong edit is denied with its cause', async (t) => {
    await t.rejects(
      api.patch(manifest, { spec: { catalogConfig: { 'a.properties': 'x=y' } } }),
      /denied.*connector\.name/,
    );
  });

  await t.test('every call was answered and logged, and its effects were performed', async (t) => {
    await untilZero();
    t.strictSame(
      platform.calls.filter(({ status }) => status !== 200 && status !== 429),
      [],
    );
    t.equal(platform.logs().length, platform.calls.length);
    const events = await api.list({ apiVersion: 'v1', kind: 'Event' }, namespace);
    t.ok(events.some(({ reason, source }) => reason === 'WorkersChanged' && source.component === 'keelhook'));
    t.notOk(events.some(({ reason, message }) => reason === 'SyncError' && /hook/i.test(message)));
  });
}

async function register(lab, flags, deploy) {
  const { plane, state, mustKubectl } = lab;
  const printed = await mustRun(process.execPath, [MAIN, 'manifests', '--operators=presto', '-o', 'json', ...flags]);
  const { items } = JSON.parse(printed);
  const controllers = items.filter(({ apiVersion }) => apiVersion.startsWith('metacontroller.'));
  const rest = items.filter((item) => !controllers.includes(item));
  await mustKubectl(['apply', '--server-side', '-f', '-'], { apiVersion: 'v1', kind: 'List', items: rest });
  await lab.awaitCrds();

  const token = newToken();
  await lab.createSecret('keelhook', 'keelhook-token', { token });
  const PATH = dirname(kubernetes.bin('kubectl')) + delimiter + process.env.PATH;
  const env = { PATH, KUBECONFIG: plane.kubeconfig, KUBECACHEDIR: join(state, 'kubectl') };
  const kubeconfig = await mustRun('sh', [join(SERVERLESS, 'kubeconfig.sh')], { env });
  await deploy({ 'keelhook-token': token, 'keelhook-kubeconfig': kubeconfig });

  await createAdminAccount(plane, 'default', 'metacontroller');
  lab.driverAccount = await signIn(plane, 'default', 'metacontroller', join(state, 'metacontroller.kubeconfig'));
  lab.driver = await startDriver(lab, controllers);
}
