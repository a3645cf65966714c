// Each controller in examples/ on a real API server. The test does the part of the kubelet.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { CONTROLLERS, loadController } from '#support/controllers.js';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { markReady } from '#support/lab/pods.js';
import { eventually } from '#support/processes.js';

const type = (kind, apiVersion = 'v1') => ({ apiVersion, kind });
const [POD, SERVICE, SECRET] = ['Pod', 'Service', 'Secret'].map((kind) => type(kind));
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();
const withImage = (image) => ({ spec: { template: { spec: { containers: [{ name: 'main', image }] } } } });
/** Long enough for a sync that must not happen to show. */
const pause = () => sleep(1500);

await t.test(`the example controllers under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const loaded = await Promise.all(CONTROLLERS.map(loadController));
  const examples = Object.fromEntries(CONTROLLERS.map((name, index) => [name, loaded[index]]));
  const lab = await startLab(
    t,
    loaded.map(({ operator }) => operator),
    { flags: loaded.map(({ flag }) => flag) },
  );
  const { api } = lab;
  await lab.startDriver();
  const create = (name, namespace, metadata) => {
    const { manifest } = examples[name];
    return api.create({ ...manifest, metadata: { ...manifest.metadata, namespace, ...metadata } });
  };
  const exactly = (kind, namespace, names) =>
    eventually(`${kind.kind} ${names.join(', ') || 'to go'}`, async () => {
      const objects = await api.list(kind, namespace);
      return namesOf(objects).join() === names.join() && objects;
    });
  const isQuiet = async (t, parent) => {
    const { writes, syncs } = await lab.writesWhileSettled(parent, 1);
    t.strictSame(writes, [], 'once settled, it writes nothing');
    t.ok(syncs > 0);
  };

  await t.test('catset', async (t) => {
    const namespace = await lab.createNamespace();
    const set = await create('catset', namespace);
    const names = ['web-0', 'web-1', 'web-2'];
    const images = async () => (await api.list(POD, namespace)).map(({ spec }) => spec.containers[0].image).join();
    const runs = (...wanted) => eventually(wanted.join(), async () => (await images()) === wanted.join());
    const old = 'nginx:1.27';

    await exactly(POD, namespace, ['web-0']);
    await pause();
    t.equal(await images(), old, 'the second pod waits for the first');
    for (const count of [1, 2, 3]) {
      await exactly(POD, namespace, names.slice(0, count));
      await markReady(lab, namespace);
    }
    await lab.until(set, 'three ready pods', ({ status }) => status.readyReplicas === 3);
    const [first] = await api.list(POD, namespace);
    t.ok(first.spec.tolerations.length > 1, 'the API server added tolerations, which recreates no pod');
    await isQuiet(t, set);

    await api.patch(set, withImage('broken'));
    await runs(old, old, 'broken');
    await pause();
    t.equal(await images(), `${old},${old},broken`, 'a pod that is not ready stops the rollout');
    await api.patch(set, withImage('new'));
    for (const step of [
      [old, old, 'new'],
      [old, 'new', 'new'],
      ['new', 'new', 'new'],
    ]) {
      await runs(...step);
      await markReady(lab, namespace);
    }

    const [, , last] = await api.list(POD, namespace);
    await api.patch(last, { metadata: { finalizers: ['example.com/slow'] } });
    await api.delete(set);
    await lab.until(last, 'the last pod to stop', ({ metadata }) => metadata.deletionTimestamp);
    await pause();
    t.strictSame(namesOf(await api.list(POD, namespace)), names, 'the others wait for the last to stop');
    await api.patch(last, { metadata: { finalizers: null } });
    await exactly(set, namespace, []);
    t.strictSame(await api.list(POD, namespace), []);
    t.strictSame(
      namesOf(await api.list(type('PersistentVolumeClaim'), namespace)),
      names.map((name) => `data-${name}`),
      'the data stays',
    );
  });

  await t.test('indexedjob', async (t) => {
    const namespace = await lab.createNamespace();
    const job = await create('indexedjob', namespace);
    const end = (pod, phase) => api.patch(pod, { status: { phase } }, '/status');
    const early = await exactly(POD, namespace, ['print-0', 'print-1']);
    await api.patch(job, withImage('new'));
    await lab.until(job, 'the edit', ({ status }) => status?.observedGeneration === 2);
    await Promise.all([end(early[0], 'Succeeded'), end(early[1], 'Failed')]);
    const all = await exactly(POD, namespace, ['print-0', 'print-1', 'print-2', 'print-3']);
    t.strictSame(
      all.map(
        ({
          spec: {
            containers: [{ image, env }],
          },
        }) => `${env[0].value} ${image}`,
      ),
      ['0 busybox:1.37', '1 busybox:1.37', '2 new', '3 new'],
      'an edit leaves the pods that have started',
    );
    await lab.until(job, 'the failure', ({ status }) => status.failed === 1);
    for (const pod of all.slice(2)) await end(pod, 'Succeeded');
    await api.delete(all[1]);
    await lab.until(all[1], 'its retry', ({ spec }) => spec.containers[0].image === 'new');
    await end(all[1], 'Succeeded');
    const { status } = await lab.until(job, 'the end', ({ status }) => status.succeeded === 4);
    t.match(status, { active: 0, failed: 0, conditions: [{ type: 'Complete', status: 'True' }] });
  });

  await t.test('bluegreen', async (t) => {
    const namespace = await lab.createNamespace();
    const deployment = await create('bluegreen', namespace);
    const replicaSets = () => api.list(type('ReplicaSet', 'apps/v1'), namespace);
    const selected = async () => Object.values((await api.get(SERVICE, namespace, 'shop')).spec.selector)[0];
    const available = (count) =>
      eventually(`${count} available pods`, async () => {
        await markReady(lab, namespace);
        return (await replicaSets()).some(({ status }) => status.availableReplicas === count);
      });
    await available(2);
    const blue = await selected();
    await api.patch(deployment, withImage('new'));
    const { status } = await lab.until(deployment, 'a second ReplicaSet', ({ status }) => status.next);
    const green = await eventually('its pods', async () => {
      const pods = (await api.list(POD, namespace)).filter(({ spec }) => spec.containers[0].image === 'new');
      return pods.length === 2 && pods;
    });
    await api.patch(
      green[0],
      { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } },
      '/status',
    );
    await pause();
    t.equal(await selected(), blue, 'one available pod of two moves no traffic');
    await markReady(lab, namespace);
    await exactly(type('ReplicaSet', 'apps/v1'), namespace, [status.next]);
    t.equal(await selected(), status.next);
  });

  await t.test('service-per-pod', async (t) => {
    const namespace = await lab.createNamespace();
    const annotate = (set, value) =>
      api.patch(set, { metadata: { annotations: { 'example.com/service-per-pod-ports': value } } });
    const plain = await create('service-per-pod', namespace, { name: 'plain', annotations: {} });
    const set = await create('service-per-pod', namespace);
    const [service] = await exactly(SERVICE, namespace, ['broker-0', 'broker-1']);
    t.match(service.spec, {
      selector: { 'statefulset.kubernetes.io/pod-name': 'broker-0' },
      ports: [{ port: 80, targetPort: 8080 }],
    });
    await api.patch(set, { spec: { replicas: 1 } });
    await exactly(SERVICE, namespace, ['broker-0']);
    await annotate(set, 'eighty');
    await lab.until(set, 'the problem', ({ metadata }) => metadata.annotations['example.com/service-per-pod-problem']);
    t.equal((await api.reread(service)).metadata.uid, service.metadata.uid, 'a typo deletes nothing');
    await annotate(set, null);
    const left = await lab.until(set, 'the finalizer to go', ({ metadata }) => !metadata.finalizers);
    t.strictSame([await api.list(SERVICE, namespace), left.metadata.annotations], [[], undefined]);
    t.equal(left.status.replicas, 1, "the status is still the StatefulSet controller's");
    t.strictSame(lab.syncsOf(plain), [], 'one that is not selected is never synced');
  });

  await t.test('secretpropagation', async (t) => {
    const { others } = examples.secretpropagation;
    const [teamA, , source] = others;
    for (const object of others) await api.create(object);
    const parent = await create('secretpropagation');
    const copies = (...wanted) =>
      eventually(wanted.join(), async () => {
        const found = (await api.list(SECRET)).filter(({ metadata }) => metadata.ownerReferences);
        return found.map(({ metadata, data }) => `${metadata.namespace} ${atob(data.key)}`).join() === wanted.join();
      });
    await copies('team-a example', 'team-b example');
    await isQuiet(t, parent);
    await api.patch(source, { stringData: { key: 'edited' } });
    await copies('team-a edited', 'team-b edited');
    await api.create({ ...teamA, metadata: { ...teamA.metadata, name: 'team-c' } });
    await api.patch(teamA, { metadata: { labels: { 'example.com/team': null } } });
    await copies('team-b edited', 'team-c edited');
    await api.delete(source);
    await lab.until(parent, 'the missing source', ({ status }) => status.conditions[0].reason === 'SourceMissing');
    await copies('team-b edited', 'team-c edited');
    await api.create({ ...source, type: 'example.com/other' });
    await copies('team-b example', 'team-c example');
    const wrong = {
      ...parent,
      metadata: { name: 'wrong' },
      spec: { ...parent.spec, source: { namespace: 'A', name: 'a' } },
    };
    await t.rejects(api.create(wrong), /spec.source.namespace/, 'admission is called for a cluster-scoped kind');
  });

  await t.test('crd-roles', async (t) => {
    const crd = await create('crd-roles');
    const read = () =>
      api.get(type('ClusterRole', 'rbac.authorization.k8s.io/v1'), undefined, 'gadgets.example.com:reader');
    t.match((await eventually('the role', read)).rules, [{ apiGroups: ['example.com'], resources: ['gadgets'] }]);
    await isQuiet(t, crd);
    await api.patch(crd, { metadata: { labels: null } });
    const { status } = await lab.until(crd, 'the finalizer to go', ({ metadata }) => !metadata.finalizers);
    t.strictSame([await read(), status.acceptedNames.kind], [undefined, 'Gadget']);
  });

  await t.test('a decorator on Ingress leaves every status as it was', async (t) => {
    const namespace = await lab.createNamespace();
    const status = { loadBalancer: { ingress: [{ hostname: 'balancer.example.com' }] } };
    const balanced = async (name) =>
      api.patch(await create('ingress-urls', namespace, { name }), { status }, '/status');
    await lab.driver.stop();
    const earlier = await balanced('earlier');
    await lab.startDriver();
    for (const ingress of [earlier, await balanced('later')]) {
      const child = { ...type('ConfigMap'), metadata: { namespace, name: `${ingress.metadata.name}-urls` } };
      await lab.until(child, 'the address', ({ data }) => data.address === 'balancer.example.com');
      const live = await api.reread(ingress);
      t.strictSame([live.status, live.metadata.labels], [status, { 'example.com/plain-http': 'true' }]);
    }
    t.strictSame(
      lab.writes().filter((write) => /ingresses\/.*\/status/.test(write)),
      [],
    );
    await isQuiet(t, earlier);
  });
});
