import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane } from '#support/lab/index.js';
import { eventually } from '#support/processes.js';
import { BYPASS, OWN_CRDS, policyOf, scaleView } from '#support/risingwave/index.js';
import { refusalOf, startViewLab } from '#support/risingwave/lab.js';

await t.test(`Keelhook's CRD for the view, under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const steps = await startViewLab(t, OWN_CRDS);
  const { lab, api, createTarget, createView, kubectl, setCount, untilCounts, untilLocked, untilGone } = steps;
  await lab.startDriver();

  const target = await createTarget({ frontend: { a: 1, b: 1, free: 1 }, compute: { '': 1 } });
  const view = await createView(target, { scalePolicy: policyOf('a', 'b') });
  const { namespace } = target.metadata;
  const tryCreating = (spec) => refusalOf(api.create(scaleView(spec, { namespace, name: 'new' }), '?dryRun=All'));
  const onCompute = { targetRef: { component: 'compute' } };

  await t.test('scales and locks', async (t) => {
    await untilLocked(view);
    t.equal((await kubectl(view, ['scale', 'rwsv/view', '--replicas=5'])).code, 0);
    await untilCounts(target, { a: 3, b: 2 });
    t.match((await kubectl(view, ['get', 'streaming'])).stdout, /view +rw +frontend +0 +5 +true/);
    t.match(await setCount(target, 0, 1), { status: 422 });
    t.match(await tryCreating({ scalePolicy: policyOf('free', 'free') }), { message: 'Duplicate value' });
  });

  await t.test("without its CREATE mutation, a view must come completed, as by RisingWave's webhook", async (t) => {
    const register = async (...flags) => {
      const address = [`--admission-url=https://127.0.0.1:${lab.ports[0]}`, `--ca-file=${lab.state}/certs/ca.crt`];
      await lab.mustKubectl(['apply', '-f', '-'], await lab.manifests('--only=webhooks', ...address, ...flags));
    };
    await register('--set=risingwave.mutateCreate=false');
    t.match(await eventually('a denial', () => tryCreating(onCompute)), { message: 'was set by no webhook' });
    const targetRef = { component: 'compute', uid: target.metadata.uid };
    const completed = await createView(target, { targetRef, replicas: 2, scalePolicy: policyOf('') }, 'completed');
    await untilCounts(target, { '': 2 }, 'compute');
    await api.delete(completed);
    await untilGone(completed);
    await register();
    await eventually('mutation', async () => !(await tryCreating(onCompute)));
  });

  await t.test('while the service is down, only edits that break a lock are refused', async (t) => {
    await lab.driver.stop();
    lab.driver = undefined;
    await lab.service.stop();
    t.equal(await setCount(await createTarget(), 0, 2), undefined, 'one with no lock');
    t.equal(await setCount(target, 2, 2), undefined, 'a free group');
    t.match(await setCount(target, 0, 1), { status: 500, message: 'failed calling webhook' });

    // As RisingWave's operator scales: the lock first, then all of its counts.
    const { scaleViews } = (await api.reread(target)).status;
    const groupLocks = [{ name: 'a', replicas: 4 }, { name: 'b' }];
    const moved = scaleViews.map((lock) => (lock.name === 'view' ? { ...lock, groupLocks } : lock));
    await api.patch(target, { status: { scaleViews: moved } }, '/status');
    const withGroups = (...nodeGroups) =>
      refusalOf(api.patch(target, { spec: { components: { frontend: { nodeGroups } } } }));
    const [a, free] = [groupLocks[0], { name: 'free', replicas: 2 }];
    t.match(await withGroups(a, { name: 'b', replicas: 2 }, free), { status: 500 }, 'half a move');
    t.match(await withGroups(a, free), { status: 500 }, 'a locked group removed');
    t.equal(await withGroups(a, { name: 'b' }, free), undefined, 'the whole move');

    t.equal(await refusalOf(api.patch(target, { spec: { image: 'risingwavelabs/risingwave:v3.0.4' } })), undefined);
    await api.patch(target, { metadata: { annotations: { [BYPASS]: '1' } } });
    t.equal(await setCount(target, 0, 1), undefined, 'the bypass works');
  });

  // The API server gives up at the webhook's timeout, and would then report only a failed call.
  await t.test('a service that cannot reach the API server denies in time, with that cause', async (t) => {
    const sockets = [];
    const silent = createServer((socket) => sockets.push(socket.on('error', () => {}))).listen(0, '127.0.0.1');
    await once(silent, 'listening');
    const config = JSON.parse(readFileSync(lab.account.kubeconfig, 'utf8'));
    config.clusters[0].cluster.server = `https://127.0.0.1:${silent.address().port}`;
    lab.account = { ...lab.account, kubeconfig: join(lab.state, 'unreachable.kubeconfig') };
    writeFileSync(lab.account.kubeconfig, JSON.stringify(config), { mode: 0o600 });
    await lab.startService();

    const cause = 'reading RisingWave rw failed: ';
    t.match(await tryCreating(onCompute), { status: 422, message: `${cause}no answer before the deadline` });
    for (const socket of sockets) socket.destroy();
    await once(silent.close(), 'close');
    t.match(await tryCreating(onCompute), { status: 422, message: `${cause}the API server cannot be reached` });
    t.equal(await refusalOf(api.patch(view, { spec: { replicas: 6 } })), undefined, 'updates need no read');
  });
});
