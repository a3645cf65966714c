// Clusters as the original operator really left them.
import { basename } from 'node:path';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { createOriginal } from '#support/lab/originals.js';
import { markReady } from '#support/lab/pods.js';
import { sync } from '#support/offline.js';
import { needsOriginals, originals, readObjects, yamlFilesIn } from '#support/paths.js';
import { conditionOf, containerOf, presto } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';

const skip = needsOriginals.skip || (await lacksControlPlane());

/** Without what the API server assigns. */
function asNew({ status: _status, metadata: { name, labels, annotations, ownerReferences }, ...rest }, namespace, uid) {
  const owners = ownerReferences?.map((owner) => ({ ...owner, uid }));
  const spec = rest.kind === 'Service' ? { ...rest.spec, clusterIP: undefined, clusterIPs: undefined } : rest.spec;
  return { ...rest, spec, metadata: { name, namespace, labels, annotations, ownerReferences: owners } };
}

/** What decides which files Presto reads. */
function filesOf(child) {
  if (child.kind !== 'Deployment') return child.data ?? {};
  const { image, volumeMounts = [] } = containerOf(child);
  return [image, volumeMounts.map(({ name, subPath, mountPath }) => `${name}/${subPath} at ${mountPath}`).sort()];
}

await t.test(`the original operator's clusters, under ${DRIVER}`, { skip }, async (t) => {
  const lab = await startLab(t, [presto]);
  const { api } = lab;
  const clusters = new Map();
  for (const file of yamlFilesIn(originals('presto'))) {
    const [parent, ...children] = readObjects(file);
    const childrenOf = ({ metadata }) => children.map((child) => asNew(child, metadata.namespace, metadata.uid));
    clusters.set(basename(file), await createOriginal(lab, ({ namespace }) => asNew(parent, namespace), childrenOf));
  }
  t.ok(clusters.size > 0);
  t.match(await lab.admin('adopt', '--apply'), { code: 0, stdout: `${clusters.size} adopted, 0 blocked` });
  await lab.startDriver();

  for (const [name, { parent, children, namespace }] of clusters) {
    await t.test(name, async (t) => {
      await eventually('the rollout', async () => {
        await markReady(lab, namespace);
        const { status } = await api.reread(parent);
        const sets = await api.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet' }, namespace);
        const isRolledOut = conditionOf(status, 'Progressing')?.reason === 'UpToDate' && sets.length > 3;
        return isRolledOut && conditionOf(status, 'Ready').status === 'True';
      });
      const { writes, syncs } = await lab.writesWhileSettled(parent, 2);
      t.strictSame([writes, syncs > 0], [[], true], 'nothing is written at rest');

      const { child: asCreated } = await sync(presto, await api.reread(parent));
      for (const { kind, metadata } of children) {
        const live = await api.get(asCreated(kind, metadata.name), namespace, metadata.name);
        t.equal(live.metadata.uid, metadata.uid, `${kind} ${metadata.name} is kept`);
        t.strictSame(
          filesOf(live),
          filesOf(asCreated(kind, metadata.name)),
          'with the files of the spec, and no others',
        );
      }
      const sets = await api.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet' }, namespace);
      t.equal(sets.length, 4, 'each role restarted once');
    });
  }
});
