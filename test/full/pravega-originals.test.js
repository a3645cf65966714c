// Every cluster that the original operator was recorded making, on a real API server.
import t from 'tap';
import { lastApplied } from '#dist/kit/kube/last-applied.js';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { loadRecording, recordingsIn } from '#support/lab/recordings.js';
import { needsOriginals } from '#support/paths.js';
import { conditionOf, pravega, versionOfTemplate } from '#support/pravega/index.js';
import { CLAIM, LabCluster } from '#support/pravega/lab.js';
import { eventually } from '#support/processes.js';

const SLOW = { seconds: 300, every: 500 };
const CONFIG_HASH = 'pravega.pravega.io/config-hash';
const skip = needsOriginals.skip || (await lacksControlPlane());

/** The blocked ones, each with the edit that `adopt` asks for. */
const REMEDIES = {
  'a-edited': {
    pravega: {
      options: { 'pravegaservice.containerCount': '4' },
      tier2: { filesystem: { persistentVolumeClaim: { claimName: 'pravega-tier2' } } },
    },
  },
  'b-failed': { version: '0.10.0' },
};

await t.test(`the original's PravegaClusters, under ${DRIVER}`, { skip }, async (t) => {
  const lab = await startLab(t, [pravega]);
  const { api } = lab;
  // Keelhook is installed after the adoption, so admission has seen neither the clusters nor the remedies.
  const webhooks = 'mutatingwebhookconfigurations,validatingwebhookconfigurations';
  const registered = JSON.parse(await lab.mustKubectl(['get', webhooks, '-o', 'json'])).items;
  for (const configuration of registered) await api.delete(configuration);

  const clusters = new Map();
  for (const [name, recording] of recordingsIn('pravega-0.4.5', 'pravega-master')) {
    const { parent, objects } = await loadRecording(lab, recording);
    const waitingReason = ({ spec }) => (spec.containers[0].image.endsWith('-bad') ? 'ImagePullBackOff' : undefined);
    clusters.set(name, Object.assign(new LabCluster(lab, parent), { objects, waitingReason }));
  }
  const untilAll = (what, test) => {
    const waiting = new Set(clusters.values());
    const probe = async () => {
      for (const cluster of waiting) {
        await cluster.startPods();
        if (await test(cluster, await api.reread(cluster.parent))) waiting.delete(cluster);
      }
      return waiting.size === 0;
    };
    return eventually(what, probe, SLOW).catch(async ({ message }) => {
      const left = await Promise.all(
        [...waiting].map(async (one) => [one.namespace, (await api.reread(one.parent)).status]),
      );
      throw new Error(`${message}: ${JSON.stringify(left)}`);
    });
  };
  const workloadsOf = ({ objects }) => objects.filter(({ spec }) => spec?.template);
  await untilAll("the original's pods", async (cluster) => {
    const pods = await cluster.pods({});
    const wanted = workloadsOf(cluster).reduce((sum, { spec }) => sum + spec.replicas, 0);
    return pods.length === wanted || pods.some(cluster.waitingReason);
  });

  await t.test('two are blocked, and left as they are', async (t) => {
    const { code, stdout } = await lab.admin('adopt', '--apply');
    const blocked = stdout.split('\n\n').filter((block) => block.includes('\n  blocked '));
    t.match([code, stdout], [1, `${clusters.size - 2} adopted, 2 blocked`]);
    t.match(blocked, [
      /a-edited\/.*containerCount\]: has "8".*claimName: has/s,
      /b-failed\/.*upgrade to .* has failed/s,
    ]);
    for (const name of Object.keys(REMEDIES)) {
      const objects = await Promise.all(clusters.get(name).objects.map((object) => api.reread(object)));
      t.notMatch(JSON.stringify(objects), 'controller-uid', name);
      await clusters.get(name).edit(REMEDIES[name]);
    }
    t.match(await lab.admin('adopt', '--apply'), { code: 0, stdout: '2 adopted, 0 blocked' }, 'until they are mended');
  });

  await t.test('each becomes Ready with pods of ours, and keeps its objects', async (t) => {
    for (const { metadata, ...rest } of registered) await api.create({ ...rest, metadata: { name: metadata.name } });
    await lab.startDriver();
    await untilAll('Ready', async (cluster, { status }) => {
      const isOurs = ({ metadata }) => metadata.annotations[CONFIG_HASH] !== undefined;
      return conditionOf(status, 'Ready')?.status === 'True' && (await cluster.pods({})).every(isOurs);
    });
    for (const [name, cluster] of clusters) {
      const live = await Promise.all(cluster.objects.map((object) => api.reread(object)));
      const isKept = ({ metadata }, at) =>
        live[at]?.metadata.uid === metadata.uid && !live[at].metadata.deletionTimestamp;
      const gone = cluster.objects.filter((object, at) => !isKept(object, at)).map(({ kind }) => kind);
      // The original left its pods' Services behind when external access was turned off.
      t.strictSame(gone, name === 'b-edited' ? ['Service', 'Service', 'Service'] : [], name);
      t.equal((await cluster.list(CLAIM)).filter(({ metadata }) => metadata.deletionTimestamp).length, 0);
      const entries = ({ data, spec }) => data ?? spec.ports?.map(({ port }) => port).sort();
      const children = live.filter((object) => ['Service', 'ConfigMap'].includes(object?.kind));
      t.strictSame(children.map(entries), children.map(lastApplied).map(entries), 'no stray port or variable');
    }
    const rolledBack = await Promise.all(workloadsOf(clusters.get('b-failed')).map((object) => api.reread(object)));
    t.strictSame(rolledBack.map(versionOfTemplate), ['0.10.0', '0.10.0']);
  });

  await t.test('and then none is written to', async (t) => {
    const parents = [...clusters.values()].map(({ parent }) => parent);
    await lab.writesWhileSettled(parents[0], 0);
    const [writes, syncs] = [lab.writes().length, parents.map((parent) => lab.syncsOf(parent).length)];
    for (const parent of parents)
      await api.patch(parent, { metadata: { annotations: { 'example.com/touched': '1' } } });
    await eventually('a sync of each', () => parents.every((parent, at) => lab.syncsOf(parent).length > syncs[at]));
    await lab.writesWhileSettled(parents[0], 2);
    t.strictSame(lab.writes().slice(writes), []);
  });
});
