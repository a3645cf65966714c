// What the kit assumes about the API server, checked against a real one for every kind.
import fc from 'fast-check';
import t from 'tap';
import { lazyCluster } from '#dist/cluster/client.js';
import { performEffects } from '#dist/hooks/perform.js';
import { deleteObject, patchObject } from '#dist/kit/contract/effects.js';
import { sameJson } from '#dist/kit/base/json.js';
import { canonicalChild, withStoredNulls } from '#dist/kit/kube/canonical-child.js';
import { ObjectSet } from '#dist/kit/kube/objects.js';
import { canonicalQuantity, isQuantity } from '#dist/kit/kube/quantity.js';
import { configMaps } from '#dist/kit/kube/resources.js';
import { planWrites } from '#dist/model/apply.js';
import { operators } from '#dist/operators/index.js';
import { quantities, SEED } from '#support/inputs/arbitraries.js';
import { generatorFor } from '#support/inputs/generators.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { admit, NOW, stored, sync } from '#support/offline.js';
import { parseObjects } from '#support/paths.js';

/** An older API server drops these from a pod. */
const RECENT_FIELDS = /[mM]atchLabelKeys|supplementalGroupsPolicy|seLinuxChangePolicy|volumeAttributesClassName/;

await t.test('the kit on a real API server', { skip: await lacksControlPlane() }, async (t) => {
  const generators = await Promise.all(operators.map(generatorFor));
  const lab = await startLab(t, operators, {
    settings: generators.flatMap(({ lab }) => lab.settings ?? []),
    foreignCrds: generators.flatMap(({ lab }) => lab.foreignCrds ?? []).join('\n---\n'),
  });
  const { api } = lab;
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/warn': 'restricted' });

  /** Creates the children as a dry run, and returns the writes that the next sync would then cause. */
  const writesAfterCreating = async (parent, children) => {
    const live = [];
    for (const { object } of planWrites(parent, [], children))
      live.push(await api.create(object, '?dryRun=All&fieldValidation=Strict'));
    // Before 1.34, the second sync takes on the server's spelling of PVC templates.
    const respelt = children.map((child) =>
      withStoredNulls(child, new ObjectSet(live).get(child, child.metadata.name)),
    );
    if (!sameJson(respelt, children)) return writesAfterCreating(parent, respelt);
    return planWrites(parent, live, children).map(({ object }) => ({
      stored: live.find(({ metadata }) => metadata.uid === object.metadata.uid),
      merged: object,
    }));
  };

  for (const [index, operator] of operators.entries()) {
    await t.test(`${operator.type.kind}: offline admission agrees, and children are stored as rendered`, async (t) => {
      const others = [];
      for (const other of generators[index].others)
        others.push(await api.create({ ...other, metadata: { ...other.metadata, namespace, uid: undefined } }));
      let admitted = 0;
      for (const generated of fc.sample(generators[index].manifests, { seed: SEED, numRuns: 300 })) {
        const manifest = { ...generated, metadata: { ...generated.metadata, namespace } };
        const offline = await admit(operator, manifest, { others });
        const answer = await api.create(manifest, '?dryRun=All').catch((error) => error);
        if (answer instanceof Error !== (offline.object === undefined))
          t.fail('they disagree', { manifest, offline, answer });
        if (offline.object === undefined) continue;
        if (process.env.KEELHOOK_TEST_KUBERNETES && RECENT_FIELDS.test(JSON.stringify(manifest))) continue;
        admitted++;
        const { children } = await sync(operator, answer);
        const rendered = await sync(operator, stored(offline.object, { uid: answer.metadata.uid }));
        t.strictSame(
          [children, await writesAfterCreating(answer, children)],
          [rendered.children, []],
          'an admitted spec',
        );
      }
      t.ok(admitted >= 30, `${admitted} were admitted`);
    });
  }

  await t.test('a canonical quantity is the same amount, and is stored as it is spelt', async (t) => {
    const written = fc.sample(quantities, { seed: SEED, numRuns: 1000 }).filter(isQuantity);
    const store = async (amounts) => {
      const hard = Object.fromEntries(amounts.map((amount, index) => [`requests.hugepages-${index}`, amount]));
      const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { namespace, name: 'q' }, spec: { hard } };
      const { spec } = await api.create(quota, '?dryRun=All');
      return Object.keys(hard).map((name) => spec.hard[name]);
    };
    const ours = written.map(canonicalQuantity);
    t.strictSame(await store(ours), ours);
    const spelling = (amount) => canonicalQuantity(amount.replace(/^(\d+)$/, '$1.0'));
    t.strictSame((await store(written)).map(spelling), ours);
  });

  await t.test('a StatefulSet with claim templates and a Secret cause no second write', async (t) => {
    const labels = { app: 'db' };
    const container = {
      name: 'db',
      image: 'db:1',
      args: [],
      resources: { limits: { cpu: 0.5 }, requests: {} },
      volumeMounts: [{ name: 'data', mountPath: '/data', readOnly: false, subPath: '' }],
      readinessProbe: { tcpSocket: { port: 1 }, initialDelaySeconds: 0 },
    };
    const claim = {
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], storageClassName: '', resources: { requests: { storage: '1024Mi' } } },
    };
    const spec = {
      serviceName: 'db',
      minReadySeconds: 0,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels, annotations: {} },
        spec: { hostNetwork: false, affinity: null, containers: [container] },
      },
      volumeClaimTemplates: [claim],
    };
    const raw = [
      { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { namespace, name: 'db' }, spec },
      {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { namespace, name: 'db' },
        stringData: { password: 'x', empty: '' },
      },
    ];
    const parent = stored({ apiVersion: 'example.com/v1', kind: 'Db', metadata: { name: 'db' } });
    t.equal((await writesAfterCreating(parent, raw)).length, 2, 'as written, both would');
    t.strictSame(await writesAfterCreating(parent, raw.map(canonicalChild)), []);
  });

  await t.test('patches and deletions apply only to the object that was observed', async (t) => {
    const cluster = lazyCluster(lab.driverAccount.kubeconfig);
    const input = { parent: stored({ metadata: { namespace, name: 'parent' } }), now: NOW };
    const context = { operator: operators[0], input, cluster, timeLeft: () => 9000 };
    const perform = async (effect) => (await performEffects([effect], context))[0];
    const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'target' }, data: { a: '1' } };
    const first = await api.create(manifest);
    const merge = { merge: { data: { a: '2' } } };
    const operations = { operations: [{ op: 'add', path: '/data/a', value: '3' }] };

    t.has(await perform(patchObject(configMaps, first, merge)), { outcome: 'done' });
    for (const change of [merge, operations])
      t.has(await perform(patchObject(configMaps, first, change)), { outcome: 'failed', conflict: true });
    t.has(await perform(patchObject(configMaps, await api.reread(first), operations)), { outcome: 'done' });
    t.equal((await api.reread(first)).data.a, '3');

    const refused = await perform(
      patchObject(configMaps, await api.reread(first), { merge: { metadata: { labels: { a: 'top secret!' } } } }),
    );
    t.equal(refused.cause, 'the API server answered 422: metadata.labels is invalid');

    await api.delete(first);
    const second = await api.create(manifest);
    t.has(await perform(deleteObject(configMaps, first)), { outcome: 'done' });
    t.ok(await api.reread(second), 'a newer object of that name is spared');
    t.has(await perform(deleteObject(configMaps, second)), { outcome: 'done' });
    t.equal(await api.reread(second), undefined);
  });

  await t.test('YAML scalars are read as kubectl reads them', async (t) => {
    const scalars = [
      ...['y', 'Y', 'yes', 'On', 'oN', 'n', 'OFF', 'True', 'tRUE', '~', 'Null', '0755', '089', '0o17', '0x1F', '-0x1f'],
      ...[
        '0b101',
        '1_000',
        '+12',
        '-0',
        '1e3',
        '1E+3',
        '0.10',
        '.5',
        '5.',
        '1.2.3',
        '12:30',
        '2026-01-02',
        '1e999',
        '_1',
        '0x',
        '=',
      ],
    ];
    const text = `apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\nspec:\n${scalars.map((scalar) => `  - ${scalar}\n`).join('')}`;
    const theirs = await lab.mustKubectl(['annotate', '--local', '-f', '-', 'a=b', '-o', 'json'], text);
    t.equal(JSON.stringify(parseObjects(text)[0].spec), JSON.stringify(JSON.parse(theirs).spec));
  });
});
