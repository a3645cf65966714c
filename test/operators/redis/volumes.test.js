import t from 'tap';
import { performEffects } from '#dist/hooks/perform.js';
import { settle } from '#dist/model/settle.js';
import { readVolumes } from '#dist/operators/redis/live/volumes.js';
import { stored } from '#support/offline.js';
import { KEPT_FROM_ARGO, master, planOf, redis, redisCluster } from '#support/redis/index.js';

const ANNOTATIONS = { 'anywhy.github.io/pod-name': 'demo-redis-7', ...KEPT_FROM_ARGO };
const LABELS = { 'app.kubernetes.io/instance': 'older', 'app.kubernetes.io/namespace': 'default' };

function claim({ name = 'redis-demo-redis-7', phase = 'Bound', annotations = ANNOTATIONS } = {}) {
  const metadata = {
    name,
    namespace: 'default',
    uid: 'claim',
    resourceVersion: '1',
    annotations,
    labels: { 'app.kubernetes.io/instance': 'older' },
  };
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata,
    spec: { volumeName: 'pv', resources: { requests: { storage: '1Gi' } } },
    status: { phase },
  };
}

function volume(
  policy,
  { uid = 'claim', namespace = 'default', metadata = { labels: LABELS, annotations: ANNOTATIONS } } = {},
) {
  const spec = { persistentVolumeReclaimPolicy: policy, claimRef: { namespace, name: 'redis-demo-redis-7', uid } };
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: 'pv', resourceVersion: '1', ...metadata },
    spec,
  };
}

function planWith({ pvc = claim(), pv, ...rest }) {
  return planOf({
    recorded: 0,
    servers: [master()],
    related: [pvc],
    volumes: pv && [[pvc.metadata.name, pv]],
    ...rest,
  });
}
const patchesOf = (state) => JSON.parse(JSON.stringify(planWith(state).plan.effects.map(({ change }) => change.merge)));

t.test('a claim left over from scaling in, and its volume, are marked and given the policy', async (t) => {
  t.strictSame(patchesOf({ pvc: claim({ annotations: {} }), pv: volume('Delete', { metadata: {} }) }), [
    { metadata: { annotations: ANNOTATIONS } },
    { metadata: { labels: LABELS, annotations: ANNOTATIONS }, spec: { persistentVolumeReclaimPolicy: 'Retain' } },
  ]);
  t.strictSame(patchesOf({ pv: volume('Retain') }), []);
});

t.test("the user's own options for Argo CD stay", async (t) => {
  const key = 'argocd.argoproj.io/sync-options';
  const withOptions = (options) => ({ pvc: claim({ annotations: { ...ANNOTATIONS, [key]: options } }) });
  t.strictSame(patchesOf(withOptions('Replace=true, Prune=confirm')), [
    { metadata: { annotations: { [key]: 'Replace=true, Prune=confirm,Delete=false' } } },
  ]);
  t.strictSame(patchesOf(withOptions('Delete=confirm,Prune=confirm')), []);
});

t.test("what is unbound, or not this cluster's, is left alone", async (t) => {
  t.strictSame(patchesOf({ pvc: claim({ phase: 'Pending', annotations: {} }) }), []);
  t.strictSame(patchesOf({ pvc: claim({ name: 'redis-demo-redis-1-redis-0', annotations: {} }) }), []);
  t.strictSame(patchesOf({ pv: volume('Delete', { uid: 'another' }) }), []);
});

t.test('Retain is given up only with the install setting', async (t) => {
  const state = { spec: { pvReclaimPolicy: 'Delete' }, pv: volume('Retain') };
  t.strictSame(patchesOf(state), []);
  t.has(patchesOf({ ...state, settings: { allowVolumeDeletion: true } }), [
    { spec: { persistentVolumeReclaimPolicy: 'Delete' } },
  ]);
});

t.test('a larger size goes to the claims, and the template stays', async (t) => {
  const spec = { redis: { requests: { storage: '2Gi' } } };
  t.strictSame(patchesOf({ spec }), [{ spec: { resources: { requests: { storage: '2Gi' } } } }]);
  const before = await settle(redis, { parent: stored(redisCluster()), children: [], others: [] });
  const { children } = await settle(redis, { ...before, parent: stored(redisCluster(spec)) });
  t.equal(
    children.find(({ kind }) => kind === 'StatefulSet').spec.volumeClaimTemplates[0].spec.resources.requests.storage,
    '1Gi',
  );
});

t.test('the kit patches a volume only while it is bound to that claim, and announces the result', async (t) => {
  const { plan, input } = planWith({ pv: volume('Delete') });
  const writesWith = async (live) => {
    const writes = [];
    const cluster = {
      get: async ({ resource }) => (resource.kind === 'PersistentVolume' ? live : claim()),
      patch: async ({ name }) => void writes.push(name),
      create: async (_ref, { reason }) => void writes.push(reason),
    };
    await performEffects(plan.effects, { operator: redis, input, cluster, timeLeft: () => 9000 });
    return writes;
  };
  t.strictSame(await writesWith(volume('Delete')), ['pv', 'SuccessfulPatch']);
  for (const other of [{ uid: 'another' }, { namespace: 'another' }])
    t.strictSame(await writesWith(volume('Delete', other)), ['FailedPatch']);
});

t.test('at rest each volume is read once a minute, and all are read after an edit', async (t) => {
  const names = [0, 1, 2].map((ordinal) => `redis-demo-redis-${ordinal}`);
  const { input } = planOf({ recorded: 0, servers: [master()], related: names.map((name) => claim({ name })) });
  const conditions = Object.entries({ Ready: 'True', Progressing: 'False', Degraded: 'False' });
  const readAt = async (seconds, observedGeneration) => {
    const status = { observedGeneration, conditions: conditions.map(([type, status]) => ({ type, status })) };
    const parent = { ...input.parent, metadata: { ...input.parent.metadata, generation: 2 }, status };
    const live = { get: async () => volume('Retain') };
    return [...(await readVolumes({ ...input, parent, now: new Date(seconds * 1000) }, live)).keys()];
  };
  t.strictSame((await Promise.all([0, 10, 20, 30, 40, 50].map((seconds) => readAt(seconds, 2)))).flat(), names);
  t.strictSame(await readAt(50, 1), names);
});
