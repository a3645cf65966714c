// What only a cluster can show of the worked examples, and of the limits that a schema can set.
import t from 'tap';
import { configMaps, deployments, field, jobs, persistentVolumeClaims } from '#dist/index.js';
import { customResourceDefinition } from '#dist/manifests/crd.js';
import { DRIVER } from '#support/drivers/index.js';
import { exampleFile, importExample } from '#support/examples.js';
import { BREACHES, defineGauge, gauge, PATTERNS } from '#support/gauge.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { eventually } from '#support/processes.js';

const FILES = ['related', 'lookups', 'observe', 'finalize', 'guards', 'settings'].map((part) => `parts/${part}.ts`);

await t.test(`the worked examples under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const modules = await Promise.all(FILES.map(importExample));
  const flags = FILES.map((file) => `--operator=${exampleFile(file)}`);
  const lab = await startLab(
    t,
    modules.map((module) => module.default),
    { flags, settings: ['portal.domain=example.org'] },
  );
  const { api } = lab;
  await lab.startDriver();
  const namespace = await lab.createNamespace();
  const create = (kind, name, spec) =>
    api.create({ apiVersion: 'example.com/v1', kind, metadata: { name, namespace }, spec });
  const createConfig = (name, data) =>
    api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data });
  const childOf = (type, name) => eventually(`${type.kind} ${name}`, () => api.get(type, namespace, name));

  await t.test('related: a change of the ConfigMap wakes the parent, and its loss deletes nothing', async (t) => {
    const config = await createConfig('mail', { LEVEL: 'info' });
    const worker = await create('Worker', 'mailer', { image: 'mailer:1', config: 'mail' });
    const first = await childOf(deployments, 'mailer');
    await api.patch(config, { data: { LEVEL: 'debug' } });
    const hashOf = ({ spec }) => spec.template.metadata.annotations['example.com/config'];
    const changed = await lab.until(first, 'the new hash', (live) => hashOf(live) !== hashOf(first));
    await api.delete(await api.get(configMaps, namespace, 'mail'));
    await lab.until(worker, 'the status', ({ status }) => status.conditions[0].reason === 'NotFound');
    t.strictSame((await api.reread(first)).spec, changed.spec);
  });

  await t.test('lookups: admission reads the limit with the generated RBAC', async (t) => {
    await createConfig('pool-limits', { maxSize: '5' });
    await t.rejects(create('Pool', 'large', { size: 6 }), /must be 5 or less/);
    t.ok(await lab.until(await create('Pool', 'small', { size: 5 }), 'its sync', ({ status }) => status?.size === 5));
  });

  // No pod runs here, so none gets an address. The example's own test dials a server.
  await t.test('observe: what it returns is in the status', async (t) => {
    const shop = await create('Api', 'shop', { image: 'shop:1' });
    t.ok(await lab.until(shop, 'its status', ({ status }) => status?.message === 'the pod has no address'));
  });

  await t.test('finalize: the parent and its PVC stay until the Job is complete', async (t) => {
    const notes = await create('Notebook', 'notes', { archive: 'attic' });
    const claim = await childOf(persistentVolumeClaims, 'notes');
    await api.delete(notes);
    const job = await childOf(jobs, 'notes-archive');
    await lab.until(notes, 'its phase', ({ status }) => status.phase === 'Archiving');
    t.equal((await api.reread(claim)).metadata.deletionTimestamp, undefined);
    const pods = () => api.list({ apiVersion: 'v1', kind: 'Pod' }, namespace);
    const isOfJob = ({ metadata }) => metadata.ownerReferences[0].uid === job.metadata.uid;
    await api.patch(
      await eventually('its pod', async () => (await pods()).find(isOfJob)),
      { status: { phase: 'Succeeded' } },
      '/status',
    );
    t.ok(await eventually('the notebook to go', async () => (await api.reread(notes)) === undefined));
  });

  await t.test("guards: a resize by hand is denied, and the plan's own passes", async (t) => {
    const storageClass = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', provisioner: 'example.com/none' };
    const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
    const manifest = { ...storageClass, metadata: { name: 'growing', annotations }, allowVolumeExpansion: true };
    await lab.mustKubectl(['apply', '-f', '-'], manifest);
    const volume = await create('Volume', 'data', { size: '1Gi' });
    const claim = await childOf(persistentVolumeClaims, 'data');
    // Only a bound PVC can grow.
    await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'disk' } },
      spec: {
        ...{ storageClassName: 'growing', capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'] },
        ...{ claimRef: { namespace, name: 'data' }, csi: { driver: 'example.com', volumeHandle: 'disk' } },
      },
    });
    await lab.until(claim, 'its binding', ({ status }) => status.phase === 'Bound');
    await t.rejects(api.patch(claim, { spec: { resources: { requests: { storage: '3Gi' } } } }), /edit its spec.size/);
    await api.patch(volume, { spec: { size: '2Gi' } });
    t.ok(await lab.until(claim, 'its growth', ({ spec }) => spec.resources.requests.storage === '2Gi'));
  });

  await t.test('settings: the domain brings an Ingress', async (t) => {
    await create('Portal', 'shop', { service: 'web' });
    const ingress = await childOf(modules.at(-1).ingresses, 'shop');
    t.equal(ingress.spec.rules[0].host, `shop.${namespace}.example.org`);
  });

  await t.test('with no webhook, the API server holds the limits of a schema, and takes its patterns', async (t) => {
    const patterned = PATTERNS.map(([pattern], index) => [`id${index}`, field.string('An id.', { pattern })]);
    await lab.mustKubectl(['apply', '-f', '-'], customResourceDefinition(defineGauge(Object.fromEntries(patterned))));
    await lab.awaitCrds();
    const write = (changes) => api.create(gauge(changes), '?dryRun=All');
    const texts = Object.fromEntries(PATTERNS.map(([, text], index) => [`id${index}`, text]));
    t.strictSame((await eventually('the kind', () => write(texts))).spec, gauge(texts).spec);
    for (const [changes] of BREACHES) await t.rejects(write(changes), new RegExp(`spec\\.${Object.keys(changes)[0]}`));
    for (const [index, [pattern]] of [...PATTERNS.entries()].filter(([, [, , isInCrd]]) => isInCrd)) {
      await t.rejects(write({ [`id${index}`]: '!!' }), /should match/, pattern);
    }
  });
});
