import t from 'tap';
import { childTypesOf } from '#dist/kit/contract/operator.js';
import { redis } from '#dist/operators/redis/index.js';
import { DRIVER } from '#support/drivers/index.js';
import { hazelcast, hazelcastKinds, operatorOf } from '#support/hazelcast/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { markReady } from '#support/lab/pods.js';
import { asNew } from '#support/lab/recordings.js';
import { examplesOf } from '#support/paths.js';
import { alpha, beta, pravega } from '#support/pravega/index.js';
import { CLAIM } from '#support/pravega/lab.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';

const SLOW = { seconds: 120, every: 500 };
const sessions = examplesOf(redis).find(({ metadata }) => metadata.name === 'sessions');

const passwordsIn = (objects) => objects.find(({ metadata }) => metadata.name === 'sessions-redis-internal')?.data;

/** Each with an edit, and the text that it puts into a child. */
const CASES = [
  [redis, sessions, { redis: { limits: { memory: '700Mi' } } }, '700Mi'],
  [operatorOf('Hazelcast'), hazelcast({ clusterSize: 2 }), { resources: { limits: { memory: '700Mi' } } }, '700Mi'],
  [presto, prestoCluster({ workers: 1 }), { image: 'example.com/presto:2' }, 'example.com/presto:2'],
  [pravega, alpha(), { pravega: { options: { 'a.b': 'c' } } }, '-Da.b=c'],
  [pravega, beta(), { pravega: { options: { 'a.b': 'c' } } }, '-Da.b=c'],
];

await t.test(`a parent that is created again, under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [presto, redis, pravega, ...hazelcastKinds]);
  const { api } = lab;
  await lab.startDriver();

  const listAll = async (types, namespace) =>
    (await Promise.all(types.map((type) => api.list(type, namespace)))).flat();
  const childrenOf = async (operator, { metadata: { namespace, uid } }) =>
    (await listAll(childTypesOf(operator), namespace)).filter(
      ({ metadata }) => metadata.ownerReferences?.[0].uid === uid,
    );
  const uids = (objects) =>
    objects.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.uid);
  const create = (manifest, namespace) => api.create({ ...manifest, metadata: { ...manifest.metadata, namespace } });
  const untilQuiet = (namespaces) =>
    eventually(
      'writes to stop',
      async () => {
        const before = lab.writes().length;
        for (const namespace of namespaces) await markReady(lab, namespace);
        await new Promise((resolve) => setTimeout(resolve, 2000));
        return lab.writes().length === before;
      },
      SLOW,
    );

  const first = [];
  for (const [, manifest] of CASES) first.push(await create(manifest, await lab.createNamespace()));
  for (const parent of first) await lab.until(parent, 'a status', ({ status }) => status, SLOW);
  await untilQuiet(first.map(({ metadata }) => metadata.namespace));

  /** Each gives a namespace that holds the children, and no parent. */
  const ways = {
    async 'a restore'(parent, children) {
      const namespace = await lab.createNamespace();
      for (const { metadata, ...rest } of children.map(asNew)) {
        // A PVC template that names the old parent would have its PVCs collected; a restore brings the PVCs first.
        for (const claim of rest.kind === 'StatefulSet' ? await api.list(CLAIM, parent.metadata.namespace) : []) {
          const { name, labels } = claim.metadata;
          if (name.includes(metadata.name))
            await api.create({ ...asNew(claim), metadata: { name, labels, namespace } });
        }
        await api.create({ ...rest, metadata: { ...metadata, namespace, ownerReferences: undefined } });
      }
      return namespace;
    },
    async '--cascade=orphan'(parent) {
      await api.delete(parent, { propagationPolicy: 'Orphan' });
      await eventually(`the ${parent.kind} to go`, async () => !(await api.reread(parent)), SLOW);
      return parent.metadata.namespace;
    },
  };

  for (const [way, leaveChildren] of Object.entries(ways)) {
    await t.test(`after ${way}`, async (t) => {
      const clusters = [];
      for (const [index, [operator, manifest, edit, trace]] of CASES.entries()) {
        const earlier = await childrenOf(operator, first[index]);
        const namespace = await leaveChildren(first[index], earlier);
        const children = await Promise.all(earlier.map((child) => api.get(child, namespace, child.metadata.name)));
        const claims = await api.list(CLAIM, namespace);
        const parent = await create(manifest, namespace);
        await lab.until(parent, 'a status', ({ status }) => status, SLOW);
        clusters.push({ operator, parent, namespace, children, claims, edit, trace });
      }
      const { stdout } = await lab.admin('doctor');
      t.equal(stdout.match(/has unadopted children.*\n.*Run "keelhook adopt"/g)?.length, CASES.length);
      t.match(await lab.admin('adopt', '--apply'), { code: 0, stdout: `${CASES.length} adopted, 0 blocked` });
      t.match(await lab.admin('doctor'), { stdout: /ok +Children/ });

      for (const { operator, parent, namespace, children, claims, edit, trace } of clusters) {
        const name = `${parent.kind} of ${parent.apiVersion}`;
        const regained = await eventually(`${name} to own its children`, async () => {
          const owned = await childrenOf(operator, parent);
          return owned.length >= children.length && owned;
        });
        t.strictSame(uids(regained).sort(), uids(children).sort(), `${name} has the same children`);

        // A held child is returned as it was applied, with the label that it had then.
        const paused = await api.patch(parent, { metadata: { annotations: { 'keelhook/paused': 'true' } } });
        await lab.until(paused, 'the pause', ({ status }) => JSON.stringify(status).includes('Paused'));
        await api.patch(parent, { metadata: { annotations: null }, spec: edit });
        await eventually(`the edit of ${name}`, async () =>
          JSON.stringify(await childrenOf(operator, parent)).includes(trace),
        );
        t.strictSame(passwordsIn(await childrenOf(operator, parent)), passwordsIn(children), 'the same passwords');
        t.strictSame(uids(await api.list(CLAIM, namespace)), uids(claims), 'and the same PVCs');
      }
      await untilQuiet(clusters.map(({ namespace }) => namespace));
    });
  }
});
