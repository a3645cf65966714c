import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import {
  createOriginal,
  originalPravega,
  originalPravegaChildren,
  originalPravegaStatus,
  originalPresto,
  originalPrestoChildren,
} from '#support/lab/originals.js';
import { markReady } from '#support/lab/pods.js';
import { pravega } from '#support/pravega/index.js';
import { CLAIM } from '#support/pravega/lab.js';
import { conditionOf, presto } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';

const LAST_APPLIED = 'metacontroller.k8s.io/last-applied-configuration';

await t.test(`adopt, under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [presto, pravega]);
  const { api } = lab;
  const adopt = (...flags) => lab.admin('adopt', ...flags);
  const createPresto = () => createOriginal(lab, originalPresto, originalPrestoChildren);
  const createPravega = (hasBookies, childrenOf = originalPravegaChildren) =>
    createOriginal(lab, (metadata) => originalPravega(hasBookies, metadata), childrenOf, originalPravegaStatus);
  const planOf = ({ stdout }, { parent, namespace }) =>
    stdout.split('\n\n').find((block) => block.startsWith(`${parent.kind} ${namespace}/`));
  const uids = (objects) => objects.map((object) => object?.metadata.uid).sort();
  const reread = (objects) => Promise.all(objects.map((object) => api.reread(object)));
  const untilTakenOver = async ({ parent, children, namespace }) => {
    const isOurs = ({ metadata, spec }) =>
      metadata.annotations?.[LAST_APPLIED]?.includes('"kind"') &&
      metadata.ownerReferences?.[0].uid === parent.metadata.uid &&
      (!spec?.template ||
        Object.keys(spec.template.metadata.annotations ?? {}).some((key) => key.endsWith('/config-hash')));
    for (const child of children) await lab.until(child, `${child.kind} ${child.metadata.name} to be ours`, isOurs);
    await eventually(
      'Ready',
      async () => {
        await markReady(lab, namespace);
        return conditionOf((await api.reread(parent)).status, 'Ready')?.status === 'True';
      },
      { seconds: 120 },
    );
  };

  const clusters = { presto: await createPresto(), alpha: await createPravega(true), beta: await createPravega(false) };
  const claims = await eventually('the claims', async () => {
    await markReady(lab, clusters.alpha.namespace);
    const found = await api.list(CLAIM, clusters.alpha.namespace);
    return found.length === 11 && found;
  });

  await t.test('it shows its plan, and changes nothing', async (t) => {
    const shown = await adopt();
    t.match(shown, { code: 0, stdout: '3 to adopt, 0 blocked. Nothing was changed' });
    for (const line of [
      'label    ConfigMap p1-catalog-configmap',
      'replace  spec.strategy.rollingUpdate of Deployment p1-coordinator',
      'replace  spec.ports of Service p1',
      'restart  Deployment p1-worker (2 pods)',
      'create   PodDisruptionBudget p1-worker',
      'delete   nothing',
    ]) {
      t.match(planOf(shown, clusters.presto), line);
    }
    for (const line of [
      'remove   the finalizer cleanUpZookeeper',
      'restart  StatefulSet example-bookie (3 pods)',
      /change {3}StatefulSet example-bookie\n( {13}.*\n)* {13}volumes\[heap-dump\]: added/,
      'delete   nothing',
    ]) {
      t.match(planOf(shown, clusters.alpha), line);
    }
    t.notMatch(shown.stdout, 'dnsPolicy', "the API server's defaults are no change");
    const all = await reread(Object.values(clusters).flatMap(({ children }) => children));
    t.notOk(all.some(({ metadata }) => metadata.labels?.['controller-uid']));
    t.strictSame((await api.reread(clusters.alpha.parent)).metadata.finalizers, ['cleanUpZookeeper']);
  });

  await t.test('with --apply no object is re-created and no claim is lost', async (t) => {
    t.match(await adopt('--apply'), { code: 0, stdout: '3 adopted, 0 blocked' });
    t.notOk((await api.reread(clusters.alpha.parent)).metadata.finalizers);
    t.match(await adopt('--apply'), { code: 0, stdout: 'Nothing to adopt' });
    await lab.startDriver();
    for (const [name, cluster] of Object.entries(clusters)) {
      await untilTakenOver(cluster);
      t.strictSame(uids(await reread(cluster.children)), uids(cluster.children), name);
    }
    const kept = await api.list(CLAIM, clusters.alpha.namespace);
    t.strictSame(uids(kept.filter(({ metadata }) => !metadata.deletionTimestamp)), uids(claims));
    const [, , service, coordinator] = await reread(clusters.presto.children);
    t.strictSame(
      [service.spec.clusterIP, service.spec.ports.map(({ port }) => port)],
      [clusters.presto.children[2].spec.clusterIP, [9090]],
    );
    t.strictSame(coordinator.spec.strategy, { type: 'Recreate' });
    const { writes, syncs } = await lab.writesWhileSettled(clusters.presto.parent, 2);
    t.strictSame([writes, syncs > 0], [[], true], 'and then they rest');
  });

  await t.test('children that Metacontroller has already disowned are found by name', async (t) => {
    const paused = (metadata) => originalPresto({ ...metadata, annotations: { 'keelhook/paused': 'true' } });
    const late = await createOriginal(lab, paused, originalPrestoChildren);
    await api.patch(late.parent, { metadata: { annotations: null } });
    for (const child of late.children)
      await lab.until(child, 'it to be disowned', ({ metadata }) => !metadata.ownerReferences);
    t.match(await lab.admin('doctor'), {
      code: 1,
      stdout: /Children: PrestoCluster .* has unadopted children.*\n.*keelhook adopt/,
    });
    t.match(await adopt('--apply'), { code: 0, stdout: 'label    Deployment p1-worker (it has no owner)' });
    await untilTakenOver(late);
    t.strictSame(uids(await reread(late.children)), uids(late.children));
    t.match(await lab.admin('doctor'), { stdout: /ok +Children/ });
  });

  await t.test('children that were labelled by hand get the updates that were refused', async (t) => {
    const labelled = (parent) =>
      originalPrestoChildren(parent).map((child) => {
        const labels = { ...child.metadata.labels, 'controller-uid': parent.metadata.uid };
        return { ...child, metadata: { ...child.metadata, labels } };
      });
    await lab.driver.stop();
    const cluster = await createOriginal(lab, originalPresto, labelled);
    t.match(await adopt('--apply'), {
      code: 0,
      stdout: 'replace  spec.strategy.rollingUpdate of Deployment p1-coordinator',
    });
    await lab.startDriver();
    await untilTakenOver(cluster);
  });

  await t.test('a cluster that would lose a StatefulSet is blocked, and the others go ahead', async (t) => {
    await lab.driver.stop();
    const renamed = (parent) =>
      originalPravegaChildren(parent).map((child) =>
        child.kind === 'StatefulSet' ? { ...child, metadata: { ...child.metadata, name: 'example-stores' } } : child,
      );
    const [odd, plain] = [await createPravega(false, renamed), await createPresto()];
    const result = await adopt('--apply');
    t.match(result, { code: 1, stdout: '1 adopted, 1 blocked' });
    t.match(planOf(result, odd), /delete {3}StatefulSet example-stores\n {2}blocked {2}.*would be deleted/);
    const isLabelled = ({ metadata }) => metadata.labels?.['controller-uid'] !== undefined;
    t.strictSame(
      [(await reread(odd.children)).some(isLabelled), (await reread(plain.children)).every(isLabelled)],
      [false, true],
    );
  });
});
