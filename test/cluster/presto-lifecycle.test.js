import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { markReady, podsWith } from '#support/lab/pods.js';
import { hookBody } from '#support/offline.js';
import { examplesOf, needsUpstream, readObjects, upstream, yamlFilesIn } from '#support/paths.js';
import { conditionOf, configHash, containerOf, etc, presto, prestoCluster } from '#support/presto/index.js';
import { BCRYPT, pemOf } from '#support/presto/trino.js';
import { eventually } from '#support/processes.js';
import { call } from '#support/service/https.js';

const MARKER = 'hunter2-marker';
const RESTRICTED = { 'pod-security.kubernetes.io/enforce': 'restricted' };

await t.test(`PrestoCluster under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [presto]);
  const { api, mustKubectl } = lab;
  await lab.startDriver();

  const create = async (manifest, namespace) => {
    const metadata = { ...manifest.metadata, namespace: namespace ?? (await lab.createNamespace(RESTRICTED)) };
    return api.create({ ...manifest, metadata });
  };
  const childrenOf = async ({ metadata }) => {
    const lists = await Promise.all(presto.definition.children.map((type) => api.list(type, metadata.namespace)));
    return lists.flat().filter((child) => child.metadata.ownerReferences?.[0].uid === metadata.uid);
  };
  const namesOf = async (parent) =>
    (await childrenOf(parent)).map(({ kind, metadata }) => `${kind} ${metadata.name}`).sort();
  const ref = (parent, apiVersion, kind, suffix) => ({
    apiVersion,
    kind,
    metadata: { namespace: parent.metadata.namespace, name: parent.metadata.name + suffix },
  });
  const deploymentOf = (parent, role) => ref(parent, 'apps/v1', 'Deployment', `-${role}`);
  const hashesOf = (parent) =>
    Promise.all(
      ['coordinator', 'worker'].map(async (role) => configHash(await api.reread(deploymentOf(parent, role)))),
    );
  const eventsOf = async (parent, reason) =>
    (await api.list({ apiVersion: 'v1', kind: 'Event' }, parent.metadata.namespace)).filter(
      (event) => event.reason === reason,
    );
  const untilReason = (parent, reason) =>
    lab.until(parent, reason, ({ status }) => conditionOf(status, 'Ready')?.reason === reason);
  /** Lets every pod start, until the latest spec is rolled out. */
  const untilRolledOut = async (parent) => {
    // No server runs here, so Trino's coordinator cannot confirm its workers.
    const isDone = ({ metadata, spec, status }) =>
      status?.observedGeneration === metadata.generation &&
      conditionOf(status, 'Ready').status === (spec.layout === 'trino' ? 'Unknown' : 'True') &&
      conditionOf(status, 'Progressing').status === 'False';
    await eventually('the rollout', async () => {
      await markReady(lab, parent.metadata.namespace);
      return isDone(await api.reread(parent));
    });
    return api.reread(parent);
  };

  const parent = await create(
    prestoCluster({
      serviceAccountName: 'default',
      env: [{ name: 'EMPTY', value: '' }],
      workerConfig: {
        resources: { requests: { cpu: '1000m' }, limits: { memory: '4096Mi' } },
        tolerations: [{ key: '', operator: 'Exists', effect: '' }],
      },
      catalogConfig: { 'tpch.properties': 'connector.name=tpch' },
    }),
  );
  const { namespace } = parent.metadata;

  await t.test('children appear, and their pods pass Pod Security restricted', async (t) => {
    await eventually('six children', async () => (await childrenOf(parent)).length === 6);
    t.strictSame(await namesOf(parent), [
      'ConfigMap p1-catalog-configmap',
      'ConfigMap p1-presto-configmap',
      'Deployment p1-coordinator',
      'Deployment p1-worker',
      'PodDisruptionBudget p1-worker',
      'Service p1',
    ]);
    t.ok(
      await eventually('three pods', async () => (await podsWith(lab, namespace, { controller: 'p1' })).length === 3),
    );
  });

  await t.test('status follows the pods, with an Event for the workers', async (t) => {
    t.has((await untilReason(parent, 'CoordinatorUnavailable')).status, { availableWorkers: 0 });
    await markReady(lab, namespace, { app: 'presto-coordinator' });
    await untilReason(parent, 'WorkersUnavailable');
    const { status } = await untilRolledOut(parent);
    t.has(status, { availableWorkers: 2, workers: 2, endpoint: `http://p1.${namespace}.svc:8080` });
    t.match(await mustKubectl(['get', 'pcs', '-n', namespace]), /NAME +WORKERS +AVAILABLE +READY +AGE\np1 +2 +2 +True/);
    t.match(
      await mustKubectl(['describe', 'pcs/p1', '-n', namespace]),
      /Normal +WorkersChanged .* changed from \d to 2/,
    );
  });

  await t.test('kubectl scale reaches the workers and restarts nothing', async (t) => {
    const before = (await podsWith(lab, namespace, {})).map(({ metadata }) => metadata.uid);
    await mustKubectl(['scale', 'pcs/p1', '-n', namespace, '--replicas=3']);
    await untilRolledOut(parent);
    const after = (await podsWith(lab, namespace, {})).map(({ metadata }) => metadata.uid);
    t.strictSame([after.length, before.filter((uid) => !after.includes(uid))], [4, []]);
    const scale = await api.send('GET', `${await api.pathOf(parent)}/scale`);
    t.strictSame(scale.status, { replicas: 3, selector: 'app=presto-worker,controller=p1' });
  });

  await t.test('an edit reaches every child that it concerns', async (t) => {
    const coordinatorConfig = etc({ 'config.properties': 'http-server.http.port=9090' });
    const change = {
      image: 'prestodb/presto:0.294',
      serviceType: 'NodePort',
      serviceAccountName: null,
      coordinatorConfig,
    };
    await api.patch(parent, { spec: change });
    await untilRolledOut(parent);
    const { spec } = await api.reread(ref(parent, 'v1', 'Service', ''));
    t.match([spec.type, spec.ports.length, spec.ports[0]], ['NodePort', 1, { port: 9090, targetPort: 9090 }]);
    const { data } = await api.reread(ref(parent, 'v1', 'ConfigMap', '-presto-configmap'));
    t.match(data['worker.config.properties'], 'discovery.uri=http://p1:9090');
    for (const role of ['coordinator', 'worker']) {
      const deployment = await api.reread(deploymentOf(parent, role));
      t.equal(containerOf(deployment).image, 'prestodb/presto:0.294');
      t.equal(deployment.spec.template.spec.serviceAccountName, undefined, 'a removed field is gone');
    }
    await api.patch(parent, { spec: { serviceType: 'ClusterIP' } });
    await untilRolledOut(parent);
    t.equal((await api.reread(ref(parent, 'v1', 'Service', ''))).spec.type, 'ClusterIP');
  });

  await t.test('a deleted child returns, and a hand edit is undone', async (t) => {
    const service = await api.reread(ref(parent, 'v1', 'Service', ''));
    await api.delete(service);
    t.ok(await lab.until(service, 'a new Service', ({ metadata }) => metadata.uid !== service.metadata.uid));
    const budget = await api.patch(ref(parent, 'policy/v1', 'PodDisruptionBudget', '-worker'), {
      spec: { maxUnavailable: 5 },
    });
    t.ok(await lab.until(budget, 'the budget', ({ spec }) => spec.maxUnavailable === 1));
  });

  await t.test('autoscaling adds an autoscaler that can read the parent, and takes it away again', async (t) => {
    await api.patch(parent, { spec: { autoscaling: { minWorkers: 4, maxWorkers: 6 } } });
    t.ok(await lab.until(parent, 'the autoscaler to act', ({ spec }) => spec.workers === 4));
    t.equal((await untilRolledOut(parent)).status.availableWorkers, 4);
    await api.patch(parent, { spec: { autoscaling: null } });
    t.ok(await eventually('it to go', async () => (await childrenOf(parent)).length === 6));
  });

  await t.test('a paused parent changes nothing until it is resumed', async (t) => {
    const versions = async () => (await childrenOf(parent)).map(({ metadata }) => [metadata.uid, metadata.generation]);
    await untilRolledOut(parent);
    const before = await versions();
    await mustKubectl(['annotate', 'pcs/p1', '-n', namespace, 'keelhook/paused=true']);
    await untilReason(parent, 'Paused');
    const writes = lab.writes().length;
    const { metadata } = await api.patch(parent, { spec: { workers: 1, catalogConfig: null } });
    await lab.until(parent, 'a sync', ({ status }) => status.observedGeneration === metadata.generation);
    t.strictSame(await versions(), before);
    t.strictSame(
      lab
        .writes()
        .slice(writes)
        .filter((write) => !write.includes('/prestoclusters/p1/status')),
      [],
    );
    await mustKubectl(['annotate', 'pcs/p1', '-n', namespace, 'keelhook/paused-']);
    t.ok(await lab.until(deploymentOf(parent, 'worker'), 'one worker', ({ spec }) => spec.replicas === 1));
  });

  await t.test('a replayed request gets 429, and repeats no Event', async (t) => {
    const current = await untilRolledOut(parent);
    const post = (object, token = lab.token) =>
      call(`https://127.0.0.1:${lab.ports[1]}/sync/prestoclusters`, {
        method: 'POST',
        ca: lab.ca,
        headers: { authorization: `Bearer ${token}` },
        body: hookBody(presto, object),
      });
    const events = (await eventsOf(parent, 'WorkersChanged')).length;
    const stale = await post({ ...current, metadata: parent.metadata });
    t.strictSame([stale.status, stale.headers['retry-after']], [429, '1']);
    t.equal((await post({ ...current, metadata: { ...current.metadata, name: 'absent' } })).status, 429);
    t.equal((await post(current, 'wrong')).status, 401);
    t.equal((await eventsOf(parent, 'WorkersChanged')).length, events);
    t.strictSame([(await post(current)).status, (await post(current)).status], [200, 200]);
    t.equal((await eventsOf(parent, 'WorkersChanged')).length, events + 1, 'a current one, sent twice, makes one');
  });

  await t.test('Secrets: a change restarts both roles, and a loss restarts neither', async (t) => {
    const env = [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }];
    const secured = await create(prestoCluster({ env }));
    await untilReason(secured, 'SecretMissing');
    const secret = await lab.createSecret(secured.metadata.namespace, 'db', { password: 'first' });
    await untilRolledOut(secured);
    const first = await hashesOf(secured);
    await api.patch(secret, { stringData: { password: MARKER } });
    await eventually('new hashes', async () => (await hashesOf(secured)).every((hash, index) => hash !== first[index]));
    await untilRolledOut(secured);
    const templates = async () => (await childrenOf(secured)).map((child) => child.spec?.template ?? child.data);
    const before = await templates();

    await api.delete(secret);
    await untilReason(secured, 'SecretMissing');
    await api.patch(secured, { spec: { image: 'prestodb/presto:0.294', workers: 1, coresite: { 'a.xml': '<a/>' } } });
    await lab.until(deploymentOf(secured, 'worker'), 'scaling to go on', ({ spec }) => spec.replicas === 1);
    t.strictSame(await templates(), before);

    const visible = JSON.stringify([await childrenOf(secured), await api.reread(secured), lab.service.stderr]);
    for (const form of [MARKER, Buffer.from(MARKER).toString('base64')]) t.notMatch(visible, form);
  });

  await t.test('Ready says when pods cannot be created', async (t) => {
    const { status } = await untilReason(
      await create(prestoCluster({ serviceAccountName: 'absent' })),
      'PodsNotCreated',
    );
    t.match(conditionOf(status, 'Ready').message, /cannot create pods: .*serviceaccount "absent" not found/);
  });

  await t.test('children that the original operator made are taken over once labelled', async (t) => {
    const inherited = await create(prestoCluster({}, { annotations: { 'keelhook/paused': 'true' } }));
    const labels = { app: 'presto-worker', controller: 'p1' };
    const { metadata } = deploymentOf(inherited, 'worker');
    const original = await api.create({
      ...deploymentOf(inherited, 'worker'),
      metadata: { ...metadata, labels: { ...labels, 'controller-uid': inherited.metadata.uid } },
      spec: {
        replicas: 1,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: 'presto-worker', image: 'vendor/presto:1' }] } },
      },
    });
    const isHeld = (live) => live.metadata.annotations?.['metacontroller.k8s.io/last-applied-configuration'];
    t.strictSame((await lab.until(original, 'adoption', isHeld)).spec, original.spec, 'held as it was while paused');
    await api.patch(inherited, { metadata: { annotations: null } });
    const updated = await lab.until(original, 'the update', ({ spec }) => spec.replicas === 2);
    t.equal(updated.metadata.uid, original.metadata.uid);
  });

  const settled = [parent];
  const addSettled = async (t, manifests) => {
    const shared = await lab.createNamespace(RESTRICTED);
    await lab.createSecret(shared, 'orders-db', { password: MARKER });
    await lab.createSecret(shared, 'lake-catalog', { 'lake.properties': 'connector.name=tpch' });
    await lab.createSecret(shared, 'exchange-login', { AWS_SECRET_ACCESS_KEY: MARKER });
    await lab.createSecret(shared, 'warehouse-tls', pemOf(MARKER));
    await lab.createSecret(shared, 'warehouse-users', { 'password.db': `admin:${BCRYPT}` });
    for (const manifest of manifests) {
      const created = await untilRolledOut(await create(manifest, shared));
      t.equal(created.status.availableWorkers, created.spec.workers, manifest.metadata.name);
      settled.push(created);
    }
  };
  await t.test('our examples become ready', (t) => addSettled(t, examplesOf(presto)));
  await t.test("the original operator's samples become ready", needsUpstream, (t) =>
    addSettled(t, yamlFilesIn(upstream('presto', 'samples')).flatMap(readObjects)),
  );

  await t.test('no sync has failed so far', async (t) => {
    const events = await api.list({ apiVersion: 'v1', kind: 'Event' });
    t.strictSame(
      events.filter(({ reason }) => reason === 'SyncError').map(({ message }) => message),
      [],
    );
  });

  await t.test('settled parents cause no write in 30 s, nor when the service restarts', async (t) => {
    await lab.service.stop();
    await lab.startService();
    for (const { writes, syncs } of await Promise.all(settled.map((each) => lab.writesWhileSettled(each, 30)))) {
      t.strictSame(writes, []);
      t.ok(syncs >= 15, `${syncs} syncs`);
    }
    t.ok(lab.writes().length > 0, 'the audit log does record the writes of the driver');
  });

  await t.test('deleting the parent removes its children', async (t) => {
    await mustKubectl(['delete', 'pcs/p1', '-n', namespace]);
    await eventually('the children to go', async () => (await childrenOf(parent)).length === 0, { seconds: 120 });
    await sleep(2000);
    t.strictSame(await namesOf(parent), []);
  });
});
