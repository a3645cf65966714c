// Each step runs on two clusters at once, one with sentinels and one without.
import t from 'tap';
import { redis } from '#dist/operators/redis/index.js';
import { DRIVER } from '#support/drivers/index.js';
import { startLab } from '#support/lab/index.js';
import { testOnNode } from '#support/lab/node.js';
import { scratch } from '#support/paths.js';
import { conditionOf } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { LiveRedis, loadRedisImage, SLOW } from '#support/redis/lab.js';
import { installRedis } from '#support/redis/server.js';

await testOnNode(t, `Redis faults in real pods, under ${DRIVER}`, { install: installRedis }, async (t, node) => {
  const [image, nextImage] = [
    await loadRedisImage(node, scratch(t), '7.0'),
    await loadRedisImage(node, scratch(t), '7.0-next'),
  ];
  const lab = await startLab(t, [redis], { plane: node.plane, settings: ['redis.allowVolumeDeletion=true'] });
  const { api } = lab;
  await lab.startDriver();
  const servers = { replicas: 3, image };
  const clusters = await Promise.all([
    LiveRedis.create(t, lab, { name: 'plain', spec: { redis: servers } }),
    LiveRedis.create(t, lab, {
      name: 'guarded',
      spec: { redis: servers, sentinel: { replicas: 3 } },
      password: 'a "secret"',
    }),
  ]);
  const [plain, guarded] = clusters;

  const onBoth = (action) => Promise.all(clusters.map(action));
  const step = (name, action) =>
    t.test(name, { skip: !t.passing() && 'an earlier step failed' }, (t) =>
      onBoth(async (live) => {
        await action(live, t);
        await live.verify(t);
      }),
    );
  const uidsOf = async (live) => (await live.pods()).map(({ metadata }) => metadata.uid);

  await step('they become ready', async (live, t) => {
    t.equal((await live.status()).sentinel.subscribed, live === guarded);
  });

  await step("the master's pod is deleted", (live) => live.afterMasterRestart((pod) => api.delete(pod)));

  await step("the master's process is killed, and returns with an old snapshot", (live) =>
    live.afterMasterRestart(async (pod) => {
      await live.ask(pod, 'SAVE');
      await live.moreKeys();
      live.kill(pod);
    }),
  );

  await step('the master returns with an empty volume', (live) =>
    live.afterMasterRestart(async (pod) => {
      await live.exec(pod, 'rm -rf /data/*');
      live.kill(pod);
    }),
  );

  await t.test(
    'Keelhook is stopped during a failover, and started again',
    { skip: !t.passing() && 'an earlier step failed' },
    async (t) => {
      const before = await onBoth((live) => live.status());
      const masters = await onBoth((live) => live.masterPod());
      await lab.service.stop();
      await onBoth((live) => live.moreKeys());
      t.pass('while it is down, running pods keep serving');
      await lab.startService();

      clusters.forEach((live, index) => live.kill(masters[index]));
      lab.service.signal('SIGKILL');
      const roles = async (live) =>
        Promise.all(
          (await live.pods()).map((pod) =>
            live.ask(pod, 'ROLE').then(
              ([role]) => role,
              () => 'silent',
            ),
          ),
        );
      t.ok(
        await eventually('Sentinel to fail over alone', async () => (await roles(guarded)).includes('master'), SLOW),
      );
      t.notOk((await roles(plain)).includes('master'), 'without sentinels, the restarted master waits');
      await lab.startService();
      await onBoth(async (live, index) => {
        const { name } = masters[index].metadata;
        await live.settled((status) => status.redis.members[name].id !== before[index].redis.members[name].id);
        await live.verify(t);
      });
    },
  );

  await t.test(
    'sentinels that name a replica, and have no later epoch to hear of, are told',
    { skip: !t.passing() && 'an earlier step failed' },
    async (t) => {
      const { name: master } = (await guarded.masterPod()).metadata;
      const { name: replica } = (await guarded.pods()).find(({ metadata }) => metadata.name !== master).metadata;
      const addressOf = (pod) => `${pod}.guarded-redis-peer.${guarded.namespace}.svc`;
      const sentinels = await guarded.pods('sentinel');
      const tell = (pod, command, ...words) => guarded.askSentinel(pod, command, 'guarded', ...words);
      await lab.service.stop();
      for (const pod of sentinels) await tell(pod, 'REMOVE');
      for (const [index, pod] of sentinels.entries()) {
        await tell(pod, 'MONITOR', addressOf(index === 0 ? master : replica), 6379, 2);
        // So that none is mended merely because it takes its master for down.
        await tell(pod, 'SET', 'auth-pass', guarded.password, 'down-after-milliseconds', 3_600_000);
      }
      await lab.startService();
      const namesMaster = async (pod) => (await tell(pod, 'GET-MASTER-ADDR-BY-NAME'))[0] === addressOf(master);
      await eventually('all to name the master', async () =>
        (await Promise.all(sentinels.map(namesMaster))).every(Boolean),
      );
      t.strictSame((await guarded.settled()).redis.masters, [master]);
      await guarded.verify(t);
    },
  );

  await step('3 servers become 5, and no pod restarts', async (live, t) => {
    const before = await uidsOf(live);
    await live.edit({ redis: { replicas: 5 } });
    await live.settled();
    t.strictSame((await uidsOf(live)).slice(0, 3), before);
  });

  await step('the user makes the highest ordinal the master', async (live) => {
    const name = `${live.name}-redis-4`;
    await live.ask(
      await live.masterPod(),
      'FAILOVER',
      'TO',
      `${name}.${live.name}-redis-peer.${live.namespace}.svc`,
      6379,
    );
    await live.settled((status) => status.redis.masters[0] === name);
  });

  await step('5 servers become 2', async (live, t) => {
    await live.edit({ redis: { replicas: 2 } });
    t.match((await live.settled()).redis.masters, [/-redis-[01]$/]);
  });

  await step('the image changes', async (live, t) => {
    await live.edit({ redis: { image: nextImage } });
    await live.settled();
    const pods = [...(await live.pods()), ...(await live.pods('sentinel'))];
    t.strictSame(new Set(pods.map(({ spec }) => spec.containers[0].image)), new Set([nextImage]));
  });

  await t.test('each handover ran to its end, and never left two masters', async (t) => {
    const effects = lab.service.logs().flatMap((line) => line.effects ?? []);
    t.strictSame(
      effects.filter((effect) => /^handover|SplitBrain/.test(effect)),
      Array(4).fill('handover: done'),
    );
  });

  await step('a bad image halts at the first replica, and its correction recovers', async (live, t) => {
    const [master, sentinels] = [await live.masterPod(), await live.pods('sentinel')];
    await live.edit({ redis: { image: 'localhost/redis:absent' } });
    const isStuck = ({ status }) => /ImagePull/.test(status.containerStatuses?.[0].state.waiting?.reason);
    await eventually('the pull to fail', async () => (await live.pods()).some(isStuck), SLOW);
    const syncs = lab.syncsOf(live.parent).length;
    await eventually('some more syncs', () => lab.syncsOf(live.parent).length > syncs + 3, SLOW);
    t.has(conditionOf(await live.status(), 'Ready'), { status: 'True' });
    await live.edit({ redis: { image: nextImage } });
    await live.settled();
    const uids = (pods) => pods.map(({ metadata }) => metadata.uid);
    t.strictSame(
      uids([await live.masterPod(), ...(await live.pods('sentinel'))]),
      uids([master, ...sentinels]),
      'nothing else restarted',
    );
  });

  await step('all pods are deleted at once', async (live) => {
    const { members } = (await live.status()).redis;
    await Promise.all([...(await live.pods()), ...(await live.pods('sentinel'))].map((pod) => api.delete(pod)));
    await live.settled((status) =>
      Object.values(status.redis.members).every(({ name, id }) => id !== members[name].id),
    );
  });

  await step('the append-only log is turned on', async (live, t) => {
    const { members } = (await live.status()).redis;
    const metadata = { namespace: live.namespace, name: `${live.name}-redis` };
    await api.create({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata,
      data: { 'config-file': 'appendonly yes\nslaveof elsewhere 6379' },
    });
    await live.settled((status) =>
      Object.values(status.redis.members).every(({ name, id }) => id !== members[name].id),
    );
    for (const pod of await live.pods()) t.match(await live.ask(pod, 'INFO', 'persistence'), 'aof_enabled:1');
  });

  await step('it is stopped with 0 replicas, and started again', async (live) => {
    await live.edit({ redis: { replicas: 0 } });
    await lab.until(live.parent, 'no members', ({ status }) => Object.keys(status.redis.members).length === 0, SLOW);
    await live.edit({ redis: { replicas: 2 } });
    await live.settled();
  });

  await t.test('settled clusters cause no writes', { skip: !t.passing() && 'an earlier step failed' }, async (t) => {
    const sentinels = await guarded.pods('sentinel');
    const peersOf = (pod) => guarded.askSentinel(pod, 'SENTINELS', 'guarded');
    await eventually(
      'the sentinels to meet',
      async () => (await Promise.all(sentinels.map(peersOf))).every(({ length }) => length === 2),
      SLOW,
    );
    const isStill = ({ replicas, availableReplicas } = {}) => replicas === availableReplicas;
    await onBoth((live) => live.settled((status) => isStill(status.sentinel.statefulset)));
    for (const { writes, syncs } of await onBoth((live) => lab.writesWhileSettled(live.parent, 30))) {
      t.strictSame(writes, []);
      t.ok(syncs >= 15, `${syncs} syncs`);
    }
  });

  await t.test('the log holds nothing but its own lines', async (t) => {
    t.notMatch(lab.service.stderr, /^[^{\n]/m);
  });

  await t.test(
    'deleting the parent leaves the claims, and each volume has the policy that was asked for',
    async (t) => {
      await guarded.edit({ pvReclaimPolicy: 'Delete' });
      await onBoth(async (live) => {
        const policies = async () =>
          (await api.list({ apiVersion: 'v1', kind: 'PersistentVolume' }))
            .filter(({ metadata }) => metadata.labels?.['app.kubernetes.io/instance'] === live.name)
            .map(({ spec }) => spec.persistentVolumeReclaimPolicy);
        const expected = Array(5).fill(live === guarded ? 'Delete' : 'Retain');
        await eventually('the policies', async () => (await policies()).join() === expected.join());
        await api.delete(live.parent);
        await eventually(
          'the pods to go',
          async () => (await api.list({ apiVersion: 'v1', kind: 'Pod' }, live.namespace)).length === 0,
          SLOW,
        );
        const claims = await api.list({ apiVersion: 'v1', kind: 'PersistentVolumeClaim' }, live.namespace);
        t.strictSame(
          claims.map(({ metadata }) => [metadata.name, metadata.deletionTimestamp]),
          [0, 1, 2, 3, 4].map((ordinal) => [`redis-${live.name}-redis-${ordinal}`, undefined]),
        );
        t.strictSame(await policies(), expected);
      });
    },
  );
});
