// Which pods an edit, a rollback or a node drain stops, and what the status says meanwhile.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import {
  createOriginal,
  originalPravega,
  originalPravegaChildren,
  originalPravegaStatus,
} from '#support/lab/originals.js';
import { alpha, beta, conditionOf, pravega } from '#support/pravega/index.js';
import { CLAIM, createCluster, LabCluster } from '#support/pravega/lab.js';
import { eventually } from '#support/processes.js';

// As in Kubernetes 1.35.0 to 1.35.3. With it, a StatefulSet's own rolling update never replaces a broken pod.
process.env.KEELHOOK_TEST_GATES ??= 'MaxUnavailableStatefulSet=true';

const POD = { apiVersion: 'v1', kind: 'Pod' };
const [BOOKIES, STORES] = ['example-bookie', 'example-pravega-segmentstore'];
const EDITS = [
  [BOOKIES, { bookkeeper: { options: { flushInterval: '100' } } }],
  [STORES, { pravega: { debugLogging: true } }],
];

await t.test(`disruption of a PravegaCluster under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [pravega]);
  await lab.startDriver();
  const cluster = await createCluster(lab, alpha({ version: '0.7.0', pravega: { segmentStoreReplicas: 3 } }));
  await cluster.untilReady();
  const uidsOf = (set) =>
    Promise.all([0, 1, 2].map(async (n) => (await cluster.get(POD, `${set}-${n}`))?.metadata.uid));
  const untilSaid = (reason, text) =>
    cluster.runUntil(`${reason}: ${text}`, (status) => {
      const ready = conditionOf(status, 'Ready');
      return ready.reason === reason && ready.message.includes(text);
    });

  for (const [set, edit] of EDITS) {
    await t.test(`${set}: an edit stops no second pod while one is down`, async (t) => {
      const [broken, ...healthy] = await uidsOf(set);
      await cluster.setWaiting(`${set}-0`, 'CrashLoopBackOff');
      await untilSaid('PodFailed', `${set}-0: CrashLoopBackOff`);
      cluster.waitingReason = ({ metadata }) => metadata.name === `${set}-0` && 'CrashLoopBackOff';
      await cluster.edit(edit);
      await untilSaid('RolloutHalted', `2 pods left to replace, and waits for ${set}-0`);
      t.strictSame((await lab.writesWhileSettled(cluster.parent, 2)).writes, []);
      const [replaced, ...others] = await uidsOf(set);
      t.not(replaced, broken, 'the broken pod gets the edit');
      t.strictSame(others, healthy);

      cluster.waitingReason = () => undefined;
      await cluster.setWaiting(`${set}-0`);
      await cluster.untilReady();
      t.notOk(
        (await uidsOf(set)).some((uid) => healthy.includes(uid)),
        'the others follow once it is ready',
      );
    });
  }

  await t.test('taking back a bad image replaces the broken pod, and no other', async (t) => {
    const healthy = (await uidsOf(BOOKIES)).slice(0, 2);
    cluster.waitingReason = ({ spec }) => spec.containers[0].image.startsWith('typo') && 'ImagePullBackOff';
    await cluster.edit({ bookkeeper: { image: { repository: 'typo' } } });
    await untilSaid('RolloutHalted', `${BOOKIES}-2: ImagePullBackOff`);
    await cluster.edit({ bookkeeper: { image: { repository: null } } });
    await cluster.untilReady();
    t.strictSame((await uidsOf(BOOKIES)).slice(0, 2), healthy);
  });

  await t.test('so does the rollback of a failed upgrade', async (t) => {
    const healthy = (await uidsOf(BOOKIES)).slice(0, 2);
    cluster.waitingReason = ({ spec }) => spec.containers[0].image.endsWith(':0.7.9') && 'ImagePullBackOff';
    await cluster.edit({ version: '0.7.9' });
    await cluster.untilError('UpgradeFailed');
    await cluster.edit({ version: '0.7.0' });
    t.has(await cluster.untilReady(), { currentVersion: '0.7.0' });
    t.strictSame((await uidsOf(BOOKIES)).slice(0, 2), healthy);
  });

  await t.test('a controller that cannot start shows, though the old one serves', async (t) => {
    cluster.waitingReason = () => 'CrashLoopBackOff';
    await cluster.edit({ pravega: { controllerjvmOptions: ['-Da=b'] } });
    const status = await untilSaid('RolloutHalted', 'Deployment example-pravega-controller');
    t.match(conditionOf(status, 'Ready').message, 'CrashLoopBackOff');
    cluster.waitingReason = () => undefined;
    await cluster.edit({ pravega: { controllerjvmOptions: [] } });
    await cluster.untilReady();
  });

  await t.test('a cache PVC that the original gave to the parent goes with its segment store', async (t) => {
    const { apiVersion, kind, metadata } = cluster.parent;
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
    const caches = async () => (await cluster.list(CLAIM)).filter((claim) => claim.metadata.name.startsWith('cache-'));
    for (const claim of await caches()) await lab.api.patch(claim, { metadata: { ownerReferences } });
    await cluster.edit({ pravega: { segmentStoreReplicas: 1 } });
    await cluster.runUntil('one cache PVC', async () => (await caches()).length === 1);
    t.equal((await cluster.names(CLAIM)).length, 3 * 3 + 1);
  });

  await t.test('the default budgets let a node be drained', async (t) => {
    const modern = await createCluster(lab, beta());
    for (const own of [cluster, modern]) {
      await own.untilReady();
      for (const component of ['pravega-controller', 'pravega-segmentstore']) {
        const [{ metadata }] = await own.pods({ component });
        const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: metadata.name } };
        const path = `/api/v1/namespaces/${own.namespace}/pods/${metadata.name}/eviction`;
        // A budget's status lags behind its pods.
        const evict = async () => (await lab.kubectl(['create', '--raw', path, '-f', '-'], eviction)).code === 0;
        await t.resolves(eventually(`the eviction of ${metadata.name}`, evict));
      }
    }
  });

  await t.test('after an adoption, pods restart in the order of an upgrade', async (t) => {
    const manifestIn = (metadata) => originalPravega(true, metadata);
    await lab.driver.stop();
    const { parent } = await createOriginal(lab, manifestIn, originalPravegaChildren, originalPravegaStatus);
    const adopted = new LabCluster(lab, parent);
    await eventually('its pods', async () => {
      await adopted.startPods();
      return (await adopted.pods({})).filter(({ status }) => status.phase === 'Running').length === 6;
    });
    t.has(await lab.admin('adopt', '--apply'), { code: 0 });
    await lab.startDriver();
    const ours = async () =>
      (await adopted.pods({})).filter(({ metadata }) => metadata.annotations?.['pravega.pravega.io/config-hash']);
    for (const [component, count] of [
      ['bookie', 1],
      ['pravega-segmentstore', 4],
      ['pravega-controller', 6],
    ]) {
      const isNew = ({ status }) => status.phase !== 'Running';
      const isFirstUp = async () => (await ours()).some((pod) => pod.metadata.labels.component === component);
      await eventually(`a new ${component} pod`, async () => {
        for (const pod of (await ours()).filter(isNew)) {
          if (pod.metadata.labels.component !== component) await adopted.setWaiting(pod.metadata.name);
        }
        return isFirstUp();
      });
      await lab.writesWhileSettled(parent, 1);
      t.equal((await ours()).length, count, `nothing restarts while the first ${component} pod is not ready`);
    }
    await adopted.untilReady();
  });
});
