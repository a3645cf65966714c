// KEELHOOK_TEST_REDIS=8.8 or valkey runs this on another server.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { testOnNode } from '#support/lab/node.js';
import { install, LiveShards, SERVER, startShardLab } from '#support/redis/sharded-lab.js';

await testOnNode(t, `resharding of ${SERVER} in real pods, under ${DRIVER}`, { install }, async (t, node) => {
  const { lab, image } = await startShardLab(t, node);
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
  const login = { password: 'marker-of-redis' };
  await lab.createSecret(namespace, 'auth', login);
  const live = await LiveShards.create(lab, namespace, {
    login,
    redis: { image },
    passwordSecret: { name: 'auth', key: 'password' },
  });
  const step = (name, action) => t.test(name, { skip: !t.passing() && 'an earlier step failed' }, action);

  await step('three shards get a third of the slots each', async (t) => {
    const { shards, servedSlots } = await live.settled();
    t.strictSame(
      shards.map(({ slots }) => slots),
      ['0-5460', '5461-10922', '10923-16383'],
    );
    t.equal(servedSlots, 16_384);
    await live.keys.fill(1_000_000);
    live.startClient(t.parent);
  });

  for (const shards of [5, 3]) {
    await step(`a million keys move to ${shards} shards`, async (t) => {
      const started = Date.now();
      await live.edit({ redis: { replicas: 2 * shards } });
      t.equal((await live.duringMove()).method, SERVER.startsWith('7') ? 'Job' : 'Atomic');
      await live.settled();
      t.comment(`it took ${Math.round((Date.now() - started) / 1000)} s`);
      await live.verify(t, shards, { isGentle: true });
    });
  }

  await step('at rest, nothing is written, and no password has been logged', async (t) => {
    t.strictSame((await lab.writesWhileSettled(live.parent, 3)).writes, []);
    t.notMatch(lab.service.stderr, login.password);
  });
});
