// What the API server refuses and what Metacontroller cannot merge, as the parent then shows it.
import t from 'tap';
import { operators } from '#dist/operators/index.js';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { podsWith } from '#support/lab/pods.js';
import { conditionOf } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';

const kinds = Object.fromEntries(operators.map((operator) => [operator.type.kind, operator]));
const pravega = (fields) => ({ version: '0.12.0', bookkeeperUri: 'bookies:3181', pravega: fields });
const container = (name, fields) => ({ name, image: 'registry.example.com/tool:1', ...fields });
const SPECS = { PrestoCluster: {}, PravegaCluster: pravega({}), RedisCluster: {}, Hazelcast: {} };
const SLOW = { seconds: 90 };

await t.test(`stalled parents under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(
    t,
    operators.filter(({ definition }) => definition.name !== 'risingwave'),
  );
  const { api } = lab;
  await lab.startDriver();

  const create = async (kind, spec, namespace) => {
    const metadata = { name: 'shop', namespace: namespace ?? (await lab.createNamespace()) };
    return api.create({ apiVersion: kinds[kind].type.apiVersion, kind, metadata, spec });
  };
  const createQuota = async (namespace, hard) => {
    const metadata = { namespace, name: 'small' };
    const quota = await api.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard } });
    return lab.until(quota, 'the quota', ({ status }) => status?.used, SLOW);
  };
  const untilStalled = async (parent, reason) => {
    const isIt = ({ status }) => status !== undefined && conditionOf(status, 'Stalled')?.reason === reason;
    const { status } = await lab.until(parent, `Stalled to be ${reason}`, isIt, SLOW);
    return {
      message: conditionOf(status, 'Stalled')?.message,
      isReconciling: Boolean(conditionOf(status, 'Reconciling')),
    };
  };
  const setsOf = ({ metadata }) => api.list({ apiVersion: 'apps/v1', kind: 'StatefulSet' }, metadata.namespace);

  await t.test('a Service that a quota refuses shows on each kind, until the quota goes', async (t) => {
    const scenario = async ([kind, spec]) => {
      const namespace = await lab.createNamespace();
      const quota = await createQuota(namespace, { services: '0' });
      const parent = await create(kind, spec, namespace);
      t.match(
        await untilStalled(parent, 'ChildRefused'),
        { message: /exceeded quota: small/, isReconciling: false },
        kind,
      );
      await api.delete(quota);
      t.equal((await untilStalled(parent, undefined)).isReconciling, true, `${kind} then waits for its pods`);
    };
    await Promise.all(Object.entries(SPECS).map(scenario));
  });

  await t.test(
    'a RedisCluster whose image cannot be pulled is stalled, and one with no replicas is at rest',
    async (t) => {
      const parent = await create('RedisCluster', {});
      const pod = await eventually('its pod', async () => (await podsWith(lab, parent.metadata.namespace, {}))[0]);
      const state = { waiting: { reason: 'ImagePullBackOff', message: 'no such image' } };
      const containerStatuses = [{ name: 'redis', image: 'x', imageID: '', ready: false, restartCount: 0, state }];
      await api.patch(pod, { status: { containerStatuses } }, '/status');
      t.match((await untilStalled(parent, 'PodFailed')).message, /shop-redis-0: ImagePullBackOff \(no such image\)/);
      await api.patch(parent, { spec: { redis: { replicas: 0 } } });
      const isAtRest = ({ status }) => !conditionOf(status, 'Stalled') && !conditionOf(status, 'Reconciling');
      await lab.until(parent, 'neither condition', isAtRest, SLOW);
      t.equal((await setsOf(parent))[0].spec.volumeClaimTemplates.length, 1);
      t.strictSame(
        (await lab.writesWhileSettled(parent, 3)).writes.filter((write) =>
          write.includes(`/${parent.metadata.namespace}/`),
        ),
        [],
      );
    },
  );

  await t.test('an init container is denied in front, and lands behind', async (t) => {
    const spec = (...names) => pravega({ segmentStoreInitContainers: names.map((name) => container(name)) });
    const parent = await create('PravegaCluster', spec('first'));
    const namesNow = async () => (await setsOf(parent))[0]?.spec.template.spec.initContainers.map(({ name }) => name);
    await eventually('its StatefulSet', namesNow);
    await t.rejects(api.patch(parent, { spec: spec('new', 'first') }), /would run in the order/);
    await api.patch(parent, { spec: spec('first', 'new') });
    await eventually('the new one', async () => (await namesNow()).includes('new'));
    t.strictSame((await namesNow()).slice(-2), ['first', 'new']);
  });

  await t.test(
    'one port on TCP and UDP is denied, and a parent that was stored with it says why it is stuck',
    async (t) => {
      const ports = ['TCP', 'UDP'].map((protocol) => ({ name: protocol.toLowerCase(), containerPort: 53, protocol }));
      const spec = pravega({ segmentStoreContainers: [container('dns', { ports })] });
      const namespace = await lab.createNamespace();
      await t.rejects(create('PravegaCluster', spec, namespace), /is the same as in item 0/);
      await lab.mustKubectl(['delete', 'validatingwebhookconfigurations', '--all']);
      const parent = await eventually('the webhook to go', () =>
        create('PravegaCluster', spec, namespace).catch(() => {}),
      );
      await eventually('its StatefulSet', async () => (await setsOf(parent))[0]);
      await api.patch(parent, { spec: { pravega: { segmentStoreReplicas: 3 } } });
      const isStalled = ({ metadata, status }) =>
        status.observedGeneration === metadata.generation && conditionOf(status, 'Stalled');
      const { message } = conditionOf((await lab.until(parent, 'Stalled', isStalled, SLOW)).status, 'Stalled');
      // Older API servers accept the merged template, and then refuse its pods.
      const isAccepted = (await setsOf(parent))[0].spec.replicas === 3;
      t.match(message, isAccepted ? /has created no pod/ : /is invalid: .*ports\[1\]\.name: Duplicate value/);
    },
  );
});
