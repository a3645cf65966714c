// The real StatefulSet and disruption controllers. The test plays the kubelet, and one fake plays every member.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { fakeHealthCheck, fakeMember } from '#support/hazelcast/fake.js';
import { hazelcast, hazelcastKinds } from '#support/hazelcast/index.js';
import { ignore } from '#support/lab/api.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { markWaiting, podsWith } from '#support/lab/pods.js';
import { eventually } from '#support/processes.js';

const NAMES = ['hz-0', 'hz-1', 'hz-2'];

await t.test(`disruptions of a Hazelcast, under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const { port } = await fakeMember(t);
  const health = await fakeHealthCheck(t, { clusterSize: 3 });
  const settings = [`hazelcast.clientPort=${port}`, `hazelcast.healthPort=${health.port}`];
  const lab = await startLab(t, hazelcastKinds, { settings });
  const { api } = lab;
  await lab.startDriver();
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  const parent = await api.create(hazelcast({ clusterSize: 3 }, { namespace }));

  const ref = (apiVersion, kind, name) => ({ apiVersion, kind, metadata: { namespace, name } });
  const pod = (name) => ref('v1', 'Pod', name);
  const uidsOf = (names) => Promise.all(names.map(async (name) => (await api.reread(pod(name)))?.metadata.uid));
  const report = (name, isReady, { since = new Date(), conditions = [] } = {}) => {
    const ready = { type: 'Ready', status: isReady ? 'True' : 'False', lastTransitionTime: since.toISOString() };
    const running = isReady && { phase: 'Running', podIP: '127.0.0.1', podIPs: [{ ip: '127.0.0.1' }] };
    return api.patch(pod(name), { status: { ...running, conditions: [ready, ...conditions] } }, '/status');
  };
  const readyOf = ({ metadata, status }) =>
    status?.observedGeneration === metadata.generation ? status.conditions.find(({ type }) => type === 'Ready') : {};
  const untilReady = async (reason, message = '') => {
    const fits = (live) => readyOf(live).reason === reason && readyOf(live).message.includes(message);
    return (await lab.until(parent, `${reason} ${message}`, fits)).status;
  };
  const untilReplaced = async (name, [uid]) =>
    lab.until(pod(name), `a new ${name}`, (live) => live.metadata.uid !== uid);
  const isAtRest = async () => {
    const { spec, status } = await api.reread(ref('apps/v1', 'StatefulSet', 'hz'));
    return spec.updateStrategy.type === 'RollingUpdate' && status.currentRevision === status.updateRevision;
  };
  /** Starts each new pod after a while. Returns the pods that were down together, each time. */
  const runToEnd = async () => {
    const outages = [];
    const down = async () => {
      const up = (await podsWith(lab, namespace, {})).filter(({ status }) => status.phase === 'Running');
      return NAMES.filter((name) => !up.some(({ metadata }) => metadata.name === name));
    };
    await eventually('the rollout', async () => {
      if ((await down()).length === 0) return readyOf(await api.reread(parent)).reason === 'Running' && isAtRest();
      await sleep(1000);
      outages.push(await down());
      for (const name of outages.at(-1)) await report(name, true).catch(ignore(404));
      return false;
    });
    return outages.map(String).filter((names, index, all) => names !== all[index - 1]);
  };
  await eventually('three pods', async () => (await uidsOf(NAMES)).every(Boolean));
  await runToEnd();

  await t.test('a drain evicts one member, and must wait for the next', async (t) => {
    const evict = async (name) =>
      api.send('POST', `${await api.pathOf(pod(name))}/eviction`, ref('policy/v1', 'Eviction', name));
    const budget = ref('policy/v1', 'PodDisruptionBudget', 'hz');
    await lab.until(budget, 'the budget', ({ status }) => status.disruptionsAllowed === 1);
    await evict('hz-0');
    await t.rejects(evict('hz-1'), { status: 429 });
    t.strictSame(await runToEnd(), ['hz-0']);
    t.ok((await api.reread(pod('hz-0'))).spec.affinity.podAntiAffinity, 'its successor prefers a node of its own');
  });

  await t.test('an edit stops no second member while one is down, and then the others one by one', async (t) => {
    const [first, ...others] = await uidsOf(NAMES);
    await report('hz-0', false);
    await untilReady('MembersUnavailable');
    await api.patch(parent, { spec: { loggingLevel: 'DEBUG' } });
    await untilReplaced('hz-0', [first]);
    await untilReady('RollingOut', '2 members have yet to restart; waiting for hz-0');
    await sleep(3000);
    t.strictSame(await uidsOf(['hz-1', 'hz-2']), others);
    t.strictSame(await runToEnd(), ['hz-0', 'hz-2', 'hz-1']);
  });

  await t.test('a bad version halts at one member and says why, and undoing it replaces only that one', async (t) => {
    const before = await uidsOf(NAMES);
    health.answer.clusterSafe = false;
    await api.patch(parent, { spec: { version: '5.4.99' } });
    await untilReady('NotSafe', 'hz-0 says that partitions are moving');
    t.strictSame(await uidsOf(NAMES), before, 'but not before the cluster is safe');
    health.answer.clusterSafe = true;
    const broken = await untilReplaced('hz-2', before.slice(2));

    const noNode = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'Insufficient memory' };
    await report('hz-2', false, { since: new Date(Date.now() - 601_000), conditions: [noNode] });
    const overdue = await untilReady('ProgressDeadlineExceeded', 'hz-2: Unschedulable (Insufficient memory)');
    t.equal(overdue.phase, 'Failed');
    await markWaiting(lab, broken, { reason: 'CrashLoopBackOff' }, { terminated: { exitCode: 1, reason: 'Error' } });
    t.ok(await untilReady('PodFailed', 'hz-2: CrashLoopBackOff (last exit: Error, code 1)'));
    await markWaiting(lab, broken, { reason: 'ImagePullBackOff', message: 'no such tag' });
    t.equal((await untilReady('PodFailed', 'hz-2: ImagePullBackOff (no such tag)')).phase, 'Failed');

    await api.patch(parent, { spec: { version: '5.4.0' } });
    t.match((await untilReplaced('hz-2', [broken.metadata.uid])).spec.containers[0].image, /:5\.4\.0$/);
    await runToEnd();
    t.strictSame(await uidsOf(['hz-0', 'hz-1']), before.slice(0, 2));
  });

  await t.test('then nothing is written, and no sync has failed', async (t) => {
    const { writes, syncs } = await lab.writesWhileSettled(parent, 3);
    t.strictSame([writes, syncs > 0], [[], true]);
    const events = await api.list({ apiVersion: 'v1', kind: 'Event' }, namespace);
    t.strictSame(
      events.filter(({ reason }) => reason === 'SyncError').map(({ message }) => message),
      [],
    );
  });
});
