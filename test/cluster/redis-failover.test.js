import t from 'tap';
import { redis } from '#dist/operators/redis/index.js';
import { keelhook } from '#support/cli.js';
import { DRIVER } from '#support/drivers/index.js';
import { accountWith } from '#support/lab/accounts.js';
import { startLab } from '#support/lab/index.js';
import { testOnNode } from '#support/lab/node.js';
import { needsUpstream, scratch, upstream, yamlFilesIn } from '#support/paths.js';
import { LiveRedis, loadRedisImage } from '#support/redis/lab.js';
import { installRedis } from '#support/redis/server.js';

const PASSWORD = 'hunter2 "$(id)" `x` \\ \'é\n;';

await testOnNode(t, `Redis in real pods, under ${DRIVER}`, { install: installRedis }, async (t, node) => {
  const image = await loadRedisImage(node, scratch(t), '7.0');
  const lab = await startLab(t, [redis], { plane: node.plane });
  await lab.startDriver();

  await t.test("the original operator's samples are admitted unchanged", needsUpstream, async (t) => {
    for (const file of yamlFilesIn(upstream('redis', 'samples'))) {
      for (const mode of ['--server-side=false', '--server-side=true']) {
        t.has(await lab.kubectl(['apply', mode, '--dry-run=server', '-f', file]), { code: 0 }, mode);
      }
    }
  });

  /** To the last replica, which no other switchover would choose. */
  async function switchOver(t, live) {
    const { masters, members } = (await live.status()).redis;
    const pod = Object.keys(members).findLast((name) => name !== masters[0]);
    const result = await lab.admin('switchover', '-n', live.namespace, `redis/${live.name}`, pod);
    t.match(result, {
      code: 0,
      stdout: new RegExp(`^Switching over from ${masters[0]} .*\\n${pod} is the master\\n$`, 's'),
    });
    const { redis: after } = await live.settled(({ switchover }) => switchover?.phase === 'Completed');
    t.strictSame(after.masters, [pod], 'a switchover reaches the named pod');
    await live.verify(t);
  }

  await t.test('three servers and three sentinels lose no confirmed key when the master is killed', async (t) => {
    const spec = { redis: { replicas: 3, image }, sentinel: { replicas: 3 } };
    const live = await LiveRedis.create(t, lab, { name: 'demo', spec, password: PASSWORD });
    await live.verify(t);
    const [before] = (await live.status()).redis.masters;
    const after = await live.afterMasterRestart((pod) => live.kill(pod));
    t.not(after.redis.masters[0], before);
    await live.verify(t);

    const events = await lab.api.list({ apiVersion: 'v1', kind: 'Event' }, live.namespace);
    for (const reason of ['MasterElected', 'Failover'])
      t.ok(
        events.some((event) => event.reason === reason),
        reason,
      );
    t.notMatch(JSON.stringify([events, after, lab.service.stderr]), 'hunter2');
    await switchOver(t, live);

    const status = ['status', '-n', live.namespace, 'redis/demo'];
    const { members } = JSON.parse((await lab.admin(...status, '-o', 'json')).stdout);
    t.strictSame(members.map(({ role, lag }) => `${role}${lag?.bytes >= 0 ? ' with its lag' : ''}`).sort(), [
      ...['master', 'replica with its lag', 'replica with its lag'],
      ...['sentinel', 'sentinel', 'sentinel'],
    ]);
    const viewer = await accountWith(lab, live.namespace, 'view');
    t.match(await keelhook(status, lab.optionsFor(viewer)), {
      code: 0,
      stdout: /The lag is unknown: .*Ask an administrator for a Role .* --resource=pods\/exec/,
    });
  });

  await t.test('a cluster that is created again keeps its pods, its master and its keys', async (t) => {
    const live = await LiveRedis.create(t, lab, { name: 'again', spec: { redis: { replicas: 2, image } } });
    const state = async () => [
      (await live.status()).redis.masters,
      (await live.pods()).map(({ metadata }) => metadata.uid),
    ];
    const before = await state();
    const { apiVersion, kind, metadata, spec } = live.parent;
    await lab.mustKubectl(['delete', kind, metadata.name, '-n', live.namespace, '--cascade=orphan', '--timeout=90s']);
    live.parent = await lab.api.create({
      apiVersion,
      kind,
      metadata: { name: live.name, namespace: live.namespace },
      spec,
    });
    await lab.until(live.parent, 'a status', ({ status }) => status);
    t.match(await lab.admin('adopt', '--apply'), { code: 0, stdout: '1 adopted' });
    await live.settled();
    await live.verify(t);
    t.strictSame(await state(), before);

    await t.test('it switches over, and takes kubectl scale', async (t) => {
      await switchOver(t, live);
      t.match((await live.status()).serverVersion, /^redis 7\.0\.\d+$/);
      await lab.mustKubectl(['scale', '-n', live.namespace, 'redis/again', '--replicas=1']);
      await live.settled(({ replicas }) => replicas === 1);
      const { spec: scale, status } = await lab.api.send('GET', `${await lab.api.pathOf(live.parent)}/scale`);
      const selected = await lab.mustKubectl([
        'get',
        'pods',
        '-n',
        live.namespace,
        '-l',
        status.selector,
        '-o',
        'name',
      ]);
      t.strictSame([scale.replicas, status.replicas, selected.trim()], [1, 1, 'pod/again-redis-0']);
    });
  });
});
