import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { admit, stored, sync } from '#support/offline.js';
import { needsUpstream, readObjects, upstream, yamlFilesIn } from '#support/paths.js';
import { alpha, beta, conditionOf, containerOf, pravega, versionOfTemplate } from '#support/pravega/index.js';
import { CLAIM, createCluster, DEPLOYMENT, JOB, STATEFUL_SET } from '#support/pravega/lab.js';
import { eventually } from '#support/processes.js';

const SERVICE = { apiVersion: 'v1', kind: 'Service' };
const [BOOKIES, STORES, CONTROLLER] = ['bookie', 'pravega-segmentstore', 'pravega-controller'].map(
  (name) => `example-${name}`,
);

await t.test(`PravegaCluster under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [pravega]);
  const { api, kubectl, mustKubectl } = lab;

  for (const mode of ['--server-side=false', '--server-side=true']) {
    await t.test(`${mode}: the original's samples are admitted unchanged, twice`, needsUpstream, async (t) => {
      for (const file of yamlFilesIn(upstream('pravega'))) {
        const namespace = await lab.createNamespace();
        const apply = () => kubectl(['apply', mode, '-n', namespace, '-f', file]);
        t.has(await apply(), { code: 0 }, file);
        const [first] = await api.list(pravega.type, namespace);
        t.has(await apply(), { code: 0 });
        const parent = await api.reread(first);
        t.strictSame(parent.spec, first.spec);
        const written = readObjects(file).find(({ kind }) => kind === 'PravegaCluster');
        t.equal('bookkeeperUri' in parent.spec, written.apiVersion.endsWith('v1beta1'));
        const { children } = await sync(pravega, parent);
        t.ok(children.length >= 8);
        for (const child of children) await api.create(child, '?dryRun=All&fieldValidation=Strict');
        await api.delete(parent);
      }
    });
  }

  await t.test('kubectl shows the field and cause of each denial', async (t) => {
    const { code, stderr } = await kubectl(
      ['apply', '-f', '-'],
      beta({ version: 'latest', pravega: { tier2: { hdfs: {} } } }),
    );
    t.equal(code, 1);
    t.match(stderr, 'spec.version: must be an image tag that starts with three numbers');
    t.match(stderr, 'spec.pravega.tier2.hdfs.uri: is required');
  });

  await lab.startDriver();
  const restartService = async () => {
    await lab.service.stop();
    await lab.startService();
  };
  const manifest = alpha({ version: '0.6.1', externalAccess: { enabled: true } }, { finalizers: ['cleanUpZookeeper'] });
  const cluster = await createCluster(lab, manifest);
  const workloads = () =>
    Promise.all([
      cluster.get(STATEFUL_SET, BOOKIES),
      cluster.get(STATEFUL_SET, STORES),
      cluster.get(DEPLOYMENT, CONTROLLER),
    ]);
  const versions = async () => (await workloads()).map(versionOfTemplate);
  const claimsOf = async (pod) => (await cluster.names(CLAIM)).filter((name) => name.endsWith(pod));

  await t.test('it comes up, and our finalizer replaces the original one', async (t) => {
    t.has(await cluster.untilReady(), { currentVersion: '0.6.1', versionHistory: ['0.6.1'], readyReplicas: 5 });
    t.strictSame((await api.reread(cluster.parent)).metadata.finalizers, [
      'metacontroller.io/compositecontroller-keelhook-pravegaclusters',
    ]);
    t.match(
      await mustKubectl(['get', 'pk', '-n', cluster.namespace]),
      /NAME +VERSION +DESIRED VERSION +DESIRED MEMBERS +READY MEMBERS +AGE\nexample +0.6.1 +0.6.1 +5 +5/,
    );
  });

  await t.test('segment stores scale, and their Services and cache claims follow', async (t) => {
    await cluster.edit({ bookkeeper: { replicas: 5 }, pravega: { segmentStoreReplicas: 3, controllerReplicas: 2 } });
    t.has(await cluster.untilReady(), { readyReplicas: 10 });
    t.ok(await cluster.get(SERVICE, `${STORES}-2`));
    t.equal((await claimsOf(`${STORES}-2`)).length, 1);
    await cluster.edit({ pravega: { segmentStoreReplicas: 2, controllerReplicas: 1 } });
    // A pod that is stopping still counts as ready.
    await cluster.runUntil('eight ready pods', ({ readyReplicas }) => readyReplicas === 8);
    t.has(await cluster.untilReady(), { readyReplicas: 8 });
    await eventually('the Service to go', async () => !(await cluster.get(SERVICE, `${STORES}-2`)));
    await eventually('the claim to go', async () => (await claimsOf(`${STORES}-2`)).length === 0);
    t.equal((await cluster.names(CLAIM)).length, 5 * 3 + 2);
  });

  await t.test('bookies leave one at a time, and only a drained one loses its claims', async (t) => {
    await cluster.edit({ bookkeeper: { replicas: 3 } });
    const first = await cluster.nextJobPod('bookie-drain');
    t.match(first.job.metadata.name, /^example-bookie-drain-4-\w{8}$/);
    const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
    const copy = { ...first.pod, metadata: { namespace, name: 'copy' } };
    await t.resolves(api.create(copy, '?dryRun=All'), 'the pod passes Pod Security restricted');
    await restartService();
    t.equal((await cluster.pods({ component: 'bookie' })).length, 4);
    t.equal((await claimsOf(`${BOOKIES}-4`)).length, 3);
    await cluster.endPod(first.pod, 0);

    const second = await cluster.nextJobPod('bookie-drain');
    t.match(second.job.metadata.name, 'example-bookie-drain-3-');
    t.strictSame(await claimsOf(`${BOOKIES}-4`), []);
    await api.patch(second.job, { spec: { activeDeadlineSeconds: 1 } });
    await cluster.untilError('DecommissionFailed');
    t.equal((await claimsOf(`${BOOKIES}-3`)).length, 3);

    await api.delete(second.job);
    await cluster.endPod((await cluster.nextJobPod('bookie-drain')).pod, 0);
    await cluster.untilReady();
    t.equal((await cluster.names(CLAIM)).length, 3 * 3 + 2);
    t.strictSame(await cluster.names(JOB), []);
  });

  await t.test('an upgrade moves bookies, segment stores and controller in turn, across restarts', async (t) => {
    await cluster.edit({ version: '0.6.2' });
    const steps = [
      ['Updating Bookkeeper', 'bookie', ['0.6.2', '0.6.1', '0.6.1']],
      ['Updating Segmentstore', 'pravega-segmentstore', ['0.6.2', '0.6.2', '0.6.1']],
      ['Updating Controller', 'pravega-controller', ['0.6.2', '0.6.2', '0.6.2']],
    ];
    let previous = 'none';
    for (const [reason, component, expected] of steps) {
      const isWaiting = (status) =>
        conditionOf(status, 'Upgrading').reason === reason && conditionOf(status, 'Upgrading').message === '1';
      await cluster.runUntil(reason, isWaiting, { component: previous });
      await restartService();
      await t.rejects(cluster.edit({ version: '0.7.0' }), /cannot change during an upgrade/);
      t.strictSame(await versions(), expected, reason);
      previous = component;
    }
    const status = await cluster.untilReady();
    t.strictSame(
      [status.currentVersion, status.targetVersion, status.versionHistory],
      ['0.6.2', undefined, ['0.6.1', '0.6.2']],
    );
  });

  await t.test('a bad image fails the upgrade, and the old version rolls it back', async (t) => {
    const [, , controller] = await workloads();
    const claims = (await cluster.list(CLAIM)).map(({ metadata }) => metadata.uid);
    cluster.waitingReason = ({ spec }) =>
      spec.containers[0].image === 'docker.io/pravega/pravega:0.7.0' && 'ImagePullBackOff';
    await cluster.edit({ version: '0.7.0' });
    const failed = await cluster.untilError('UpgradeFailed');
    t.match(conditionOf(failed, 'Error').message, `${STORES}-1: ImagePullBackOff`);
    t.equal(failed.currentVersion, '0.6.2');
    await restartService();
    t.strictSame(await versions(), ['0.7.0', '0.7.0', '0.6.2']);
    t.equal((await cluster.events('UPGRADE_ERROR')).length, 1);
    await t.rejects(cluster.edit({ version: '0.7.1' }), /can only return to 0.6.2/);

    await cluster.edit({ version: '0.6.2' });
    t.has(await cluster.untilReady(), { currentVersion: '0.6.2', versionHistory: ['0.6.1', '0.6.2'] });
    t.strictSame(
      [...new Set((await cluster.pods({})).map(({ metadata }) => metadata.annotations['pravega.version']))],
      ['0.6.2'],
    );
    t.equal((await workloads())[2].metadata.generation, controller.metadata.generation, 'the controller was untouched');
    t.strictSame(
      (await cluster.list(CLAIM)).map(({ metadata }) => metadata.uid),
      claims,
    );
  });

  const modern = await createCluster(
    lab,
    beta({ version: '0.6.1', externalAccess: { enabled: true }, pravega: { segmentStoreReplicas: 3 } }),
  );

  await t.test('v1beta1 crosses 0.7.0: back after a failure, then forwards', async (t) => {
    await modern.untilReady();
    modern.waitingReason = ({ spec }) => spec.containers[0].image.endsWith('.xyz') && 'ImagePullBackOff';
    await modern.edit({ version: '0.7.0.xyz' });
    await modern.untilError('UpgradeFailed');
    t.equal(versionOfTemplate(await modern.get(DEPLOYMENT, CONTROLLER)), '0.6.1');
    await modern.edit({ version: '0.6.1' });
    t.strictSame((await modern.untilReady()).versionHistory, ['0.6.1']);
    t.strictSame(await modern.names(STATEFUL_SET), [STORES]);

    await modern.edit({ version: '0.7.0' });
    t.has(await modern.untilReady(), { currentVersion: '0.7.0' });
    t.strictSame(await modern.names(STATEFUL_SET), ['example-pravega-segment-store']);
    await eventually('the cache claims to go', async () => (await modern.names(CLAIM)).length === 0);
    t.strictSame(
      (await modern.names(SERVICE)).filter((name) => /\d$/.test(name)),
      [0, 1, 2].map((n) => `example-pravega-segment-store-${n}`),
    );
  });

  await t.test("a new server port stays the first of a pod's Service", async (t) => {
    await modern.edit({ version: '0.13.0' });
    await modern.untilReady();
    await modern.edit({ pravega: { options: { 'pravegaservice.service.listener.port': '443' } } });
    const ports = async () =>
      (await modern.get(SERVICE, 'example-pravega-segment-store-0')).spec.ports.map(({ port }) => port);
    await modern.runUntil('both ports', async () => (await ports()).length === 2 && (await ports()).includes(443));
    t.strictSame(await ports(), [443, 9999]);
    await modern.runUntil(
      'new pods',
      async () =>
        (await modern.pods({ component: 'pravega-segmentstore' })).filter(
          ({ spec, status }) => spec.containers[0].ports[0].containerPort === 443 && status.phase === 'Running',
        ).length === 3,
    );
    await modern.untilReady();
  });

  await t.test('an inherited set keeps its immutable fields and swapped mounts, and gets our probes', async (t) => {
    const paused = await createCluster(
      lab,
      alpha({ version: '0.6.1' }, { annotations: { 'keelhook/paused': 'true' } }),
    );
    const rendered = await sync(pravega, stored((await admit(pravega, alpha({ version: '0.6.1' }))).object));
    const set = rendered.child('StatefulSet', BOOKIES);
    Object.assign(set.metadata, {
      namespace: paused.namespace,
      labels: { 'controller-uid': paused.parent.metadata.uid },
    });
    Object.assign(set.spec, {
      serviceName: 'old',
      podManagementPolicy: 'OrderedReady',
      updateStrategy: { type: 'OnDelete' },
    });
    for (const claim of set.spec.volumeClaimTemplates) claim.metadata = { name: claim.metadata.name };
    const volumeMounts = [
      { name: 'ledger', mountPath: '/bk/journal' },
      { name: 'journal', mountPath: '/bk/ledgers' },
    ];
    Object.assign(containerOf(set), { volumeMounts, livenessProbe: { exec: { command: ['netstat'] } } });
    await api.create(set);
    await api.patch(paused.parent, { metadata: { annotations: null } });
    await paused.untilReady();
    const live = await lab.until(set, 'our probe', (found) => containerOf(found).livenessProbe.tcpSocket);
    t.has(live.spec, { serviceName: 'old', podManagementPolicy: 'OrderedReady' });
    t.strictSame(containerOf(live).volumeMounts.slice(0, 2), volumeMounts);
    await api.patch(paused.parent, { metadata: { annotations: { 'keelhook/paused': 'true' } } });
  });

  await t.test('a settled cluster causes no writes', async (t) => {
    for (const { parent } of [cluster, modern]) {
      const { writes, syncs } = await lab.writesWhileSettled(parent, 3);
      t.strictSame(writes, []);
      t.ok(syncs > 0);
    }
  });
});
