// The real Deployment controller, with pods that the test reports as a kubelet and a scheduler would.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { markReady, markWaiting, podsWith } from '#support/lab/pods.js';
import { conditionOf, etc, presto, prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';

await t.test(`rollouts of a PrestoCluster, under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [presto]);
  const { api } = lab;
  await lab.startDriver();
  const namespace = await lab.createNamespace();
  const parent = await api.create(prestoCluster({}, { namespace }));

  const has = ({ metadata, status }, type, reason) =>
    status?.observedGeneration === metadata.generation && conditionOf(status, type).reason === reason;
  const untilCondition = async (type, reason) =>
    conditionOf((await lab.until(parent, reason, (live) => has(live, type, reason))).status, type);
  const newPod = (role) =>
    eventually(`a new ${role}`, async () =>
      (await podsWith(lab, namespace, { app: `presto-${role}` })).find(({ status }) => status.phase === 'Pending'),
    );
  const runToEnd = () =>
    eventually('the rollout', async () => {
      await markReady(lab, namespace);
      const live = await api.reread(parent);
      return has(live, 'Ready', 'Available') && has(live, 'Progressing', 'UpToDate');
    });
  /** The broken pods must go before the test starts any. */
  const undo = async (spec, broken) => {
    await api.patch(parent, { spec });
    await eventually('the broken pod to go', async () => (await api.reread(broken)) === undefined);
    return runToEnd();
  };
  await runToEnd();

  await t.test('an image that cannot be pulled', async (t) => {
    await api.patch(parent, { spec: { image: 'prestodb/presto:absent' } });
    const pod = await newPod('coordinator');
    t.equal((await untilCondition('Progressing', 'RollingOut')).status, 'True');
    await markWaiting(lab, pod, { reason: 'ImagePullBackOff', message: 'no such tag' });
    const cause = { status: 'False', message: `${pod.metadata.name}: ImagePullBackOff (no such tag)` };
    for (const type of ['Ready', 'Progressing']) t.match(await untilCondition(type, 'PodFailed'), cause);
    t.ok(await undo({ image: null }, pod));
  });

  await t.test('a worker that keeps crashing', async (t) => {
    await api.patch(parent, { spec: { workerConfig: etc({ 'config.properties': 'no.such=property' }) } });
    const pod = await newPod('worker');
    await markWaiting(lab, pod, { reason: 'CrashLoopBackOff' }, { terminated: { exitCode: 100, reason: 'Error' } });
    t.match(
      (await untilCondition('Progressing', 'PodFailed')).message,
      'CrashLoopBackOff (last exit: Error, code 100)',
    );
    t.ok(await undo({ workerConfig: null }, pod));
  });

  await t.test('a rollout that finds no node', async (t) => {
    const workers = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name: 'p1-worker' } };
    await api.patch(workers, { spec: { progressDeadlineSeconds: 3 } });
    await api.patch(parent, { spec: { workerConfig: { nodeSelector: { pool: 'absent' } } } });
    const pod = await newPod('worker');
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no node matches' }];
    await api.patch(pod, { status: { conditions } }, '/status');
    t.match(await untilCondition('Progressing', 'ProgressDeadlineExceeded'), {
      status: 'False',
      message: /Deployment p1-worker has stopped; .*Unschedulable \(no node matches\)/,
    });
    t.ok(await undo({ workerConfig: null }, pod));
  });

  await t.test('the Service follows HTTPS as it is turned on beside HTTP, and left alone', async (t) => {
    const service = { apiVersion: 'v1', kind: 'Service', metadata: { namespace, name: 'p1' } };
    for (const [more, ports] of [
      ['', 'http 8080,https 8443'],
      ['http-server.http.enabled=false', 'http 8443'],
      ['', 'http 8080,https 8443'],
    ]) {
      const coordinatorConfig = etc({ 'config.properties': `http-server.https.enabled=true\n${more}` });
      await api.patch(parent, { spec: { coordinatorConfig } });
      const fits = ({ spec }) => String(spec.ports.map(({ name, port }) => `${name} ${port}`).sort()) === ports;
      t.ok(await lab.until(service, ports, fits));
    }
    await runToEnd();
    const { writes, syncs } = await lab.writesWhileSettled(parent, 3);
    t.strictSame([writes, syncs > 0], [[], true], 'and then nothing is written');
  });
});
