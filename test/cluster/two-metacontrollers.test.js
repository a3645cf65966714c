// Two Metacontrollers share the kinds by label, with the flags that docs/operate/scale.md gives.
import t from 'tap';
import { presto } from '#dist/operators/presto/index.js';
import { redis } from '#dist/operators/redis/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';

const skip = process.env.METACONTROLLER_BIN ? await lacksControlPlane() : 'METACONTROLLER_BIN is not set';
const isCurrent = ({ metadata, status }) => status?.observedGeneration === metadata.generation;

await t.test('each Metacontroller syncs its own kinds, and only those', { skip }, async (t) => {
  const lab = await startLab(t, [presto, redis]);
  const namespace = await lab.createNamespace();
  const startFor = async (id, selector) => {
    lab.driverFlags = [
      ...['--leader-election', `--leader-election-namespace=${namespace}`, `--leader-election-id=${id}`],
      `--target-label-selector=${selector}`,
    ];
    await lab.startDriver();
    return lab.driver;
  };
  const create = ({ type: { apiVersion, kind } }, name) =>
    lab.api.create({ apiVersion, kind, metadata: { namespace, name }, spec: {} });
  const synced = (parent) => lab.until(parent, `${parent.metadata.name} to be synced`, isCurrent, { seconds: 60 });

  const ofRedis = await startFor('metacontroller-redis', 'keelhook/operator=redis');
  t.teardown(ofRedis.stop);
  const waiting = await create(presto, 'waiting');
  await synced(await create(redis, 'first'));
  t.strictSame(lab.syncsOf(waiting), [], 'the first leaves a PrestoCluster alone');

  await startFor('metacontroller', 'keelhook/operator!=redis');
  await synced(waiting);
  await synced(await create(redis, 'second'));

  await ofRedis.stop();
  const left = await create(redis, 'left');
  await synced(await create(presto, 'later'));
  t.strictSame(lab.syncsOf(left), [], 'the second leaves a RedisCluster alone');
});
