// A RedisBackup's phases and its deletion, with the Jobs' outcomes set by the test.
import t from 'tap';
import { step } from '#dist/model/settle.js';
import { admit, NOW, stored, sync } from '#support/offline.js';
import { conditionOf } from '#support/presto/index.js';
import { backupOf, BUCKET, endedJob, jobWithPod, redisBackup, runningCluster } from '#support/redis/backups.js';
import { address, redis, redisCluster, secondsAgo } from '#support/redis/index.js';

const SPEC = {
  redis: { replicas: 3, limits: { memory: '2Gi' }, nodeSelector: { disk: 'ssd' } },
  backup: { s3: BUCKET },
};
const { template } = (await sync(redis, redisCluster(SPEC))).child('StatefulSet', 'demo-redis').spec;
const CLUSTER = runningCluster(SPEC, template);
const REPORT = 'shards=1\nsource=demo-redis-1\nserver=redis 7.4.1\nkeys=7\nsize=5000000000\nsha256=abc\n';
const DONE = { rclone: { exitCode: 0, message: REPORT } };
const DENIED = { rclone: { exitCode: 1, message: 'reason=AccessDenied\ndetail=Forbidden\n' } };

const later = (seconds) => new Date(NOW.getTime() + seconds * 1000);

async function next(world, seconds = 0) {
  const { world: after, effects } = await step(redisBackup, world, later(seconds));
  const { status } = after.parent;
  const { reason, message } = conditionOf(status, 'Ready');
  const events = effects.map((effect) => effect.reason);
  return { ...after, status, state: `${status.phase} ${reason}`, message, events };
}

const created = (others = CLUSTER, spec = {}) => ({
  parent: stored(backupOf(spec), { creationTimestamp: secondsAgo(0) }),
  children: [],
  others,
});
const started = async (...args) => next(await next(created(...args)));
const withJob = (world, [job, ...pods]) => ({ ...world, children: [job], others: [...world.others, ...pods] });
const ended = (world, exits) => withJob(world, endedJob(world.children[0], exits));
const envOf = ({ env }) =>
  Object.fromEntries(env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom.secretKeyRef.name]));

t.test('the place is stored before a Job writes there, and the outcome before the Job goes', async (t) => {
  const first = await next(created());
  t.strictSame([first.state, first.children], ['Running Running', []]);
  t.match(first.status.location, /^s3:\/\/dumps\/default\/demo\/nightly-[\da-f]{8}$/);
  const moved = runningCluster({ ...SPEC, backup: { claimName: 'other' } }, template);
  const running = await next({ ...first, others: moved });
  t.equal(envOf(running.children[0].spec.template.spec.containers[0]).LOCATION, `:s3:dumps/${first.status.path}`);

  const done = await next(ended(running, DONE));
  t.strictSame([done.state, done.events, done.children.length], ['Completed Completed', ['Completed'], 1]);
  t.hasStrict(done.status, { size: 5e9, keys: 7, serverVersion: 'redis 7.4.1', clusterUid: 'cluster-1' });
  const alone = await next(await next({ ...done, others: [] }), 1e7);
  t.strictSame([alone.status, alone.children, alone.events], [done.status, [], []], 'it outlives its cluster');
});

t.test('a backup of the same name never writes over an earlier one', async (t) => {
  const again = { ...created(), parent: stored(backupOf(), { uid: 'another' }) };
  t.not((await next(again)).status.path, (await next(created())).status.path);
});

t.test('its Job', async (t) => {
  const podOf = async (...args) => (await started(...args)).children[0].spec.template;
  const { metadata, spec } = await podOf();
  const [[dump, load], [upload]] = [spec.initContainers, spec.containers];
  t.hasStrict(spec, { securityContext: template.spec.securityContext, nodeSelector: { disk: 'ssd' } });
  t.equal(spec.affinity, undefined, "it is not kept off the servers' nodes");
  t.equal(metadata.labels['app.kubernetes.io/name'], 'redis-backup');
  t.strictSame(load.resources, template.spec.containers[0].resources);
  t.strictSame(
    [dump, load, upload].map((container) => JSON.stringify(container).match(/s3-login|demo-redis-internal/g)?.[0]),
    ['demo-redis-internal', undefined, 's3-login'],
  );
  t.has(envOf(upload), { RCLONE_S3_ENDPOINT: BUCKET.endpoint, RCLONE_S3_ENV_AUTH: 'false' });

  const amazon = await podOf(CLUSTER, {
    s3: { ...BUCKET, endpoint: undefined, region: 'eu-west-1', prefix: '/a//b/' },
  });
  t.match(envOf(amazon.spec.containers[0]), {
    RCLONE_S3_ENDPOINT: 'https://s3.eu-west-1.amazonaws.com',
    RCLONE_S3_FORCE_PATH_STYLE: 'false',
    LOCATION: ':s3:dumps/a/b/default/demo/',
  });

  const upgrading = structuredClone(CLUSTER);
  upgrading[3].spec = { ...template.spec, containers: [{ name: 'redis', image: 'redis:8' }] };
  t.equal(envOf((await podOf(upgrading)).spec.initContainers[0]).SERVERS, `${address(0)} ${address(1)}`);

  const tls = { serving: true, replication: true, plaintext: false };
  t.match(envOf((await podOf(runningCluster(SPEC, template, { tls }))).spec.initContainers[0]).LOGIN, /6380.*--tls/);

  const long = { ...created(), parent: stored(backupOf({}, { name: `a.${'b'.repeat(49)}-${'c'.repeat(200)}` })) };
  const [job] = (await next(await next(long))).children;
  for (const text of [job.metadata.name, ...Object.values(job.metadata.labels)]) t.match(text, /^[\w-]{1,63}$/);
});

t.test('podOverrides reach its Job, and the Job that removes it', async (t) => {
  const podOverrides = {
    metadata: { labels: { egress: 's3' } },
    spec: {
      initContainers: [{ name: 'load', resources: { limits: { memory: '8Gi' } } }],
      containers: [
        { name: 'rclone', env: [{ name: 'RCLONE_BWLIMIT', value: '10M' }], resources: { limits: { memory: '1Gi' } } },
      ],
      volumes: [{ name: 'work', emptyDir: { sizeLimit: '9Gi' } }],
    },
  };
  const specWith = (overrides) => ({ ...SPEC, backup: { s3: BUCKET, podOverrides: overrides } });
  const findings = async (overrides) => {
    const { problems, warnings } = await admit(redis, redisCluster(specWith(overrides)));
    return [...problems, ...warnings].filter((text) => text.includes('podOverrides'));
  };
  t.strictSame(await findings(podOverrides), []);
  const shared = { name: 'work', persistentVolumeClaim: { claimName: 'scratch' } };
  t.match(await findings({ spec: { volumes: [shared] } }), ['must be an emptyDir or an ephemeral volume']);
  t.match(await findings({ spec: { restartPolicy: 'Always' } }), ['spec.restartPolicy: must be Never']);
  t.match(await findings({ spec: { initContainers: [{ name: 'load', command: ['true'] }] } }), ['cannot be changed']);
  t.match(await findings({ spec: { containers: [{ name: 'logs', image: 'logs:1' }] } }), [
    'must end for the Job to end',
  ]);

  const running = await started(runningCluster(specWith(podOverrides), template));
  const { metadata, spec } = running.children[0].spec.template;
  t.equal(metadata.labels.egress, 's3');
  t.strictSame(
    spec.initContainers.map(({ name, resources }) => `${name} ${resources.limits.memory}`),
    ['dump 512Mi', 'load 8Gi'],
  );
  t.strictSame(
    spec.volumes.filter(({ name }) => name === 'work'),
    podOverrides.spec.volumes,
  );
  const { parent } = running;
  const deleted = stored(
    { ...parent, spec: { ...parent.spec, deletionPolicy: 'Delete' } },
    { deletionTimestamp: secondsAgo(0) },
  );
  const [removal] = (await sync(redisBackup, deleted, { hook: 'finalize', related: running.others })).children;
  const pod = removal.spec.template.spec;
  t.strictSame([pod.initContainers, envOf(pod.containers[0]).RCLONE_BWLIMIT], [undefined, '10M']);
});

t.test('each shard has a Job, and all must succeed', async (t) => {
  const names = ['demo-shard-0-0', 'demo-shard-1-0'];
  const members = Object.fromEntries(names.map((name) => [name, { name, health: true, lastTransitionTime: '' }]));
  const pods = names.map((name) => stored(CLUSTER[1], { name }));
  const running = await started([{ ...CLUSTER[0], status: { redis: { masters: names, members } } }, ...pods]);
  const outcome = (...exits) => {
    const pairs = running.children.map((job, shard) => (exits[shard] ? endedJob(job, exits[shard]) : [job]));
    return next({ ...running, children: pairs.map(([job]) => job), others: pairs.flatMap(([, pod]) => pod ?? []) });
  };
  t.equal((await outcome(DONE)).state, 'Running Running');
  t.equal((await outcome(DONE, DENIED)).state, 'Failed AccessDenied');
  t.hasStrict((await outcome(DONE, DONE)).status, {
    keys: 14,
    dumps: [{ file: 'dump-0.rdb' }, { file: 'dump-1.rdb' }],
  });
});

t.test('it waits for what is missing, but not for ever', async (t) => {
  for (const [reason, others] of [
    ['ClusterNotFound', []],
    ['NoStorage', runningCluster({}, template)],
    ['NoStorage', runningCluster({ backup: { s3: { ...BUCKET, prefix: '..' } } }, template)],
    ['NoMaster', CLUSTER.slice(0, 1)],
  ]) {
    const waiting = await next(created(others));
    t.equal(waiting.state, `Pending ${reason}`);
    t.has(await next(waiting, 3601), { state: 'Failed TimedOut', message: `It never started. ${waiting.message}` });
    t.equal((await next({ ...waiting, others: CLUSTER }, 3601)).state, 'Running Running');
  }
  const replaced = { ...(await next(created())), others: [stored(CLUSTER[0], { uid: 'new' }), ...CLUSTER.slice(1)] };
  const stuck = await next(replaced);
  t.strictSame([stuck.state, stuck.children], ['Running NoMaster', []], 'another cluster of the name is not backed up');
  t.equal((await next(stuck, 3601)).state, 'Failed TimedOut');
});

t.test('failures', async (t) => {
  const running = await started();
  const failed = await next(ended(running, DENIED));
  t.strictSame([failed.state, failed.events], ['Failed AccessDenied', ['AccessDenied']]);
  t.equal(conditionOf(failed.status, 'Stalled').status, 'True');
  const paused = await next({
    ...failed,
    parent: stored(failed.parent, { annotations: { 'keelhook/paused': 'true' } }),
  });
  const resumed = await next({ ...paused, parent: stored(paused.parent, { annotations: {} }) });
  t.strictSame([resumed.message, resumed.children.length], [failed.message, 1], 'the cause and the Job stay');

  const stateAfter = async (exits) => (await next(ended(running, exits))).state;
  t.equal(await stateAfter({ load: { exitCode: 137, reason: 'OOMKilled' } }), 'Failed OutOfMemory');
  const foreign = await next(ended(running, { rclone: { exitCode: 2, message: 'reason=marker\ndetail=marker' } }));
  t.equal(foreign.state, 'Failed PodFailed');
  t.notMatch(JSON.stringify(foreign.status), 'marker', "an unknown report's text is not shown");

  const podless = { ...running, children: endedJob(running.children[0], DONE).slice(0, 1) };
  t.equal((await next(podless, 5)).state, 'Running Running');
  t.equal((await next(podless, 61)).state, 'Failed ReportLost');

  const waiting = { reason: 'CreateContainerConfigError', message: 'secret "s3-login" not found' };
  const [job, pod] = jobWithPod(running.children[0], { phase: 'Pending', containerStatuses: [{ state: { waiting } }] });
  const stuck = await next(withJob(running, [job, pod]));
  t.match(stuck, { state: 'Running Retrying', message: waiting.message });
  const conditions = [{ type: 'Failed', status: 'True', reason: 'DeadlineExceeded' }];
  const overdue = await next({ ...stuck, children: [{ ...job, status: { conditions } }], others: CLUSTER });
  t.match(overdue, { state: 'Failed TimedOut', message: waiting.message });
});

t.test('deletion', async (t) => {
  const running = await started();
  const [done, failed] = [await next(await next(ended(running, DONE))), await next(ended(running, DENIED))];
  const finalize = async ({ parent, children, others }, deletionPolicy = 'Delete', seconds = 0) => {
    const deleted = stored(
      { ...parent, spec: { ...parent.spec, deletionPolicy } },
      { deletionTimestamp: secondsAgo(0) },
    );
    const reply = await sync(redisBackup, deleted, {
      hook: 'finalize',
      children,
      related: others,
      now: later(seconds),
    });
    const events = reply.effects.map(({ effect }) => effect.reason);
    return { ...reply, parent: { ...parent, status: reply.status }, others, events };
  };
  t.equal((await finalize(done, 'Retain')).finalized, true);
  t.equal((await finalize(await next(created([])))).finalized, true, 'one that never started');

  const writing = withJob(running, jobWithPod(running.children[0], { phase: 'Running' }));
  t.strictSame((await finalize(writing)).children, [], 'its own Job goes first');
  t.strictSame((await finalize({ ...writing, children: [] })).children, [], 'and its pod');

  const removing = await finalize(done);
  t.strictSame([removing.finalized, removing.children.length], [false, 1]);
  t.equal((await finalize(ended(removing, { rclone: { exitCode: 0 } }))).finalized, true);
  const refused = await finalize({ ...removing, children: [] }, 'Delete', 121);
  t.strictSame(refused.events, ['DumpsKept'], 'a Job that cannot be made does not block a namespace');

  const denied = ended(removing, { rclone: DENIED.rclone });
  const stuck = await finalize(denied);
  t.strictSame([stuck.finalized, conditionOf(stuck.status, 'Ready').reason], [false, 'RemovalFailed']);
  const dropped = await finalize({ ...denied, parent: stuck.parent }, 'Delete', 301);
  t.strictSame(dropped.children, []);
  t.equal((await finalize(dropped, 'Delete', 302)).children.length, 1, 'it is tried again');
  t.equal((await finalize(denied, 'Retain')).finalized, true);
  t.strictSame(
    (await finalize({ ...denied, parent: failed.parent })).events,
    ['DumpsKept'],
    'a failed backup gives up',
  );
});

t.test('admission', async (t) => {
  const { object } = await admit(redisBackup, backupOf());
  t.hasStrict(object, {
    spec: { deletionPolicy: 'Retain' },
    metadata: { labels: { 'anywhy.github.io/cluster': 'demo' } },
  });
  const edited = async (spec) => (await admit(redisBackup, backupOf(spec), { old: object })).problems;
  t.strictSame(await edited({ deletionPolicy: 'Delete' }), []);
  t.strictSame(await edited({ cluster: 'other' }), ['spec.cluster: cannot be changed; create another RedisBackup']);
  for (const [fields, problem] of [
    [{ bucket: 'dumps/redis' }, "spec.s3.bucket: must be a bucket's name alone"],
    [{ prefix: 'a/../b' }, 'spec.s3.prefix: must be at most'],
    [{ prefix: '$(HOME)' }, 'spec.s3.prefix: must be at most'],
    [{ endpoint: 's3.example.com' }, 'spec.s3.endpoint: must be a URL'],
    [{ endpoint: 'https://id:marker@s3.example.com' }, 'spec.s3.endpoint: must be a URL'],
    [{ endpoint: undefined }, 'spec.s3.endpoint: is required'],
    [{ region: 'example.com/' }, 'spec.s3.region: must be a name'],
    [{ credentialsSecret: undefined }, 'spec.s3.credentialsSecret: is required'],
  ]) {
    const { problems } = await admit(redisBackup, backupOf({ s3: { ...BUCKET, ...fields } }));
    t.match(problems, [problem]);
    t.notMatch(problems.join(), 'marker');
  }
  t.match((await admit(redisBackup, backupOf({ s3: BUCKET, claimName: 'dumps' }))).problems, [
    'cannot be set together',
  ]);
  const plain = await admit(redisBackup, backupOf({ s3: { ...BUCKET, endpoint: 'http://minio:9000' } }));
  t.match(plain.warnings, ['does not use TLS']);
});
