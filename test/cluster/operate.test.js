// The commands for operating resources, on a real API server. The test plays the kubelet; redis-failover.test.js and
// redis-backup.test.js have those that need a server or a Job.
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { presto } from '#dist/operators/presto/index.js';
import { keelhook, MAIN } from '#support/cli.js';
import { DRIVER } from '#support/drivers/index.js';
import { accountWith } from '#support/lab/accounts.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { openCrd } from '#support/lab/metacontroller.js';
import { markReady, markWaiting, podsWith } from '#support/lab/pods.js';
import { scratch } from '#support/paths.js';
import { etc, prestoCluster } from '#support/presto/index.js';
import { eventually, run, start } from '#support/processes.js';
import { kubernetes } from '#support/programs.js';
import { redis, redisCluster } from '#support/redis/index.js';

const VENDORS = openCrd('hazelcast.com', 'v1alpha1', 'Hazelcast');

await t.test(`operating resources, under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [presto, redis], { foreignCrds: JSON.stringify(VENDORS) });
  const { api } = lab;
  await lab.startDriver();
  const [namespace, other] = [await lab.createNamespace(), await lab.createNamespace()];
  const here = (...args) => lab.admin(...args, '-n', namespace);
  const json = async (...args) => JSON.parse((await here(...args, '-o', 'json')).stdout);
  const untilState = (state) => eventually(state, async () => (await json('status', 'pcs/p1')).state === state);
  /** Reports pods as ready until `command` ends. */
  const withKubelet = async (command) => {
    let result;
    void command.then((ended) => (result = ended));
    return eventually('the command', () => markReady(lab, namespace).then(() => result));
  };
  const secretive = {
    env: [{ name: 'INNOCENT', value: 'marker-in-a-variable' }],
    workerConfig: etc({ 'config.properties': 'http-server.https.keystore.key=marker-in-a-file' }),
  };
  const manifest = prestoCluster({ workers: 1, ...secretive }, { namespace });
  await lab.mustKubectl(['apply', '-f', '-'], manifest);
  await api.create(redisCluster({ sentinel: { password: 'marker-of-redis' } }, { namespace: other }));

  await t.test('status lists the fleet, and says what each waits for', async (t) => {
    await untilState('Reconciling');
    const { stdout } = await lab.admin('status');
    t.match(
      stdout,
      /^NAMESPACE +KIND +NAME +STATE +AGE +MESSAGE\ntest-1 +PrestoCluster +p1 +Reconciling +\d+s +\w.*\ntest-2 +RedisCluster +demo /,
    );
    t.strictSame(
      (await json('status')).items.map(({ name }) => name),
      ['p1'],
      '-n narrows it',
    );
    t.equal((await here('status', 'redis')).stdout, 'There are no resources\n');
    t.match(await lab.admin('status', 'pcs/p1'), { code: 2, stderr: 'no PrestoCluster p1 in the namespace default' });
  });

  await t.test('it shows one with its pods and their cause, and follows it', async (t) => {
    const watching = start(
      process.execPath,
      [MAIN, 'status', 'pcs/p1', '-n', namespace, '-w', '-o', 'json'],
      lab.optionsFor(lab.plane),
    );
    t.teardown(watching.stop);
    const states = () =>
      [
        ...new Set(
          watching.stdout
            .split('\n')
            .slice(0, -1)
            .map((line) => JSON.parse(line).state),
        ),
      ].join();
    await eventually('the first view', states);
    const pod = await eventually('a worker', async () => (await podsWith(lab, namespace, { app: 'presto-worker' }))[0]);
    await markWaiting(lab, pod, { reason: 'ImagePullBackOff', message: 'no such \x1b[2Jtag' });
    await eventually('it to stall', () => states().endsWith('Stalled'));
    const { stdout } = await here('status', 'pcs/p1');
    t.match(stdout, /^PrestoCluster test-1\/p1: Stalled\n.*ImagePullBackOff \(no such {2}\[2Jtag\)\n/);
    t.match(stdout, /^p1-worker-\S+ +worker +ImagePullBackOff +0 /m);
    t.match(stdout, /^Deployment\/p1-worker +0\/1 +1\/1$/m);
    await api.delete(pod);
    await eventually('Ready', () => markReady(lab, namespace).then(() => states().endsWith('Ready')));
    t.equal(states(), 'Reconciling,Stalled,Ready');
  });

  await t.test('kubectl runs it as a plugin', async (t) => {
    const bin = scratch(t);
    symlinkSync(MAIN, join(bin, 'kubectl-keelhook'));
    const { env } = lab.optionsFor(lab.plane);
    const options = { env: { ...env, PATH: `${bin}:${env.PATH}` } };
    t.match(await run(kubernetes.bin('kubectl'), ['keelhook', 'status', 'pcs', '-A'], options), {
      code: 0,
      stdout: /p1 +Ready/,
    });
  });

  await t.test('pause and resume wait until Keelhook has seen them', async (t) => {
    const reason = async () =>
      (await api.reread(manifest)).status.conditions.find(({ type }) => type === 'Ready').reason;
    t.match(await here('pause', 'pcs/p1'), { code: 0, stdout: 'PrestoCluster p1 is Paused' });
    t.equal(await reason(), 'Paused');
    t.match(await here('restart', 'pcs/p1'), { code: 1, stderr: 'nothing was changed: PrestoCluster p1 is paused' });
    t.match(await here('resume', 'pcs/p1'), { code: 0, stdout: 'PrestoCluster p1 is Ready' });
    t.equal(await reason(), 'Available');
  });

  await t.test('restart replaces the pods of the roles that are asked for', async (t) => {
    const uidsOf = async (role) =>
      (await podsWith(lab, namespace, { app: `presto-${role}` })).map(({ metadata }) => metadata.uid);
    const [coordinators, [worker]] = [await uidsOf('coordinator'), await uidsOf('worker')];
    t.match(await here('restart', 'pcs/p1', '--role=master'), { code: 1, stderr: 'is not one of coordinator, worker' });
    t.match(await here('restart', 'pcs/p1', '--role=worker', '--timeout=1'), {
      code: 1,
      stderr: 'stopped waiting after 1 s',
    });
    t.match(await withKubelet(here('restart', 'pcs/p1', '--role=worker')), { code: 0, stdout: /Restarted 1 pod\n$/ });
    t.strictSame([await uidsOf('coordinator'), (await uidsOf('worker')).includes(worker)], [coordinators, false]);
    t.match(await withKubelet(here('restart', 'pcs/p1')), { code: 0, stdout: /Restarted 2 pods\n$/ });
    t.notSame(await uidsOf('coordinator'), coordinators);
  });

  await t.test('what cannot be done is refused before any write', async (t) => {
    const vendors = await api.create({
      apiVersion: 'hazelcast.com/v1alpha1',
      kind: 'Hazelcast',
      metadata: { namespace: other, name: 'hz' },
      spec: {},
    });
    await api.patch(vendors, { status: { phase: 'Running' } }, '/status');
    const before = lab.plane.writes().length;
    for (const [args, stderr] of [
      [['switchover', 'demo'], 'has no replica that is replicating'],
      [['switchover', 'demo', 'demo-redis-9'], 'demo-redis-9 is not a server of RedisCluster demo'],
      [['switchover', 'pcs/p1'], 'this is for a RedisCluster'],
      [['backup', 'redis/demo'], 'has nowhere to put a backup'],
      [['restart', 'redis/demo'], 'demo-redis has one pod'],
      [['pause', 'hz/hz'], 'Hazelcast hz is run by another operator'],
    ])
      t.match(await lab.admin(...args, '-n', other), { code: 1, stderr });
    t.notOk(
      lab.plane
        .writes()
        .slice(before)
        .some(({ user }) => user.username === 'admin'),
    );
    await api.delete(vendors);
  });

  const file = join(scratch(t), 'manifest.json');
  await t.test('diff --live compares with the cluster, and reads the Secrets that a resource names', async (t) => {
    const diff = (...objects) => {
      writeFileSync(file, objects.map((object) => JSON.stringify(object)).join('\n'));
      return here('diff', '--live', file);
    };
    const plain = { ...manifest, metadata: { name: 'p1' } };
    t.match(await diff(plain), { code: 0, stdout: '0 changed, 1 unchanged' });
    const edited = await diff({ ...plain, spec: { ...plain.spec, image: 'prestodb/presto:0.294' } });
    t.match(edited, { code: 1, stdout: /~ PrestoCluster test-1\/p1: changed.*Restarts.*p1-worker/s });
    t.match(await diff(prestoCluster({}, { name: 'new' })), { code: 1, stdout: /^(?![^]*p1)[^]*1 added/ });

    const secret = await lab.createSecret(other, 'login', { password: 'first' });
    const guarded = redisCluster(
      { redis: { replicas: 0 }, passwordSecret: { name: 'login', key: 'password' } },
      { name: 'guarded', namespace: other },
    );
    await lab.mustKubectl(['apply', '-f', '-'], guarded);
    const grown = await diff({ ...guarded, spec: { ...guarded.spec, redis: { replicas: 1 } } });
    t.match(grown, { code: 1, stdout: /^(?![^]*Secret login is not among)[^]*1 changed/ });
    const { apiVersion, kind } = secret;
    const same = { apiVersion, kind, metadata: { name: 'login', namespace: other }, stringData: { password: 'first' } };
    t.has(await diff(guarded, same), { code: 0 });
    writeFileSync(file, JSON.stringify(plain));
  });

  await t.test('diff --live finds who reads a ConfigMap, and goes by the installed settings', async (t) => {
    const own = join(scratch(t), 'own.json');
    const diff = (object) => (
      writeFileSync(own, JSON.stringify(object)),
      lab.admin('diff', '--live', own, '-n', other)
    );
    const config = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'demo-redis' },
      data: { 'config-file': 'databases 32' },
    };
    t.match(await diff(config), { code: 1, stdout: /RedisCluster test-2\/demo: changed.*Restarts.*demo-redis/s });

    const deleting = redisCluster({ pvReclaimPolicy: 'Delete' });
    const kept = 'unless Keelhook runs with';
    t.match(await diff(deleting), { stdout: kept, stderr: 'the installed settings are unknown' });
    const service = await lab.manifests('--only=service', '--set=redis.allowVolumeDeletion=true');
    await lab.mustKubectl(['apply', '-f', '-'], service);
    t.notMatch(JSON.stringify(await diff(deleting)), new RegExp(`${kept}|are unknown`));
    await lab.mustKubectl(['delete', '-f', '-'], service);
  });

  await t.test('report has each resource and no secret', async (t) => {
    await lab.admin('pause', 'redis/guarded', '-n', other);
    const conditions = [
      { type: 'ConfigWarning', status: 'True', message: 'cannot reach https://user:marker@example.com' },
      { type: 'EffectFailed', status: 'True', reason: 'ChildRefused', message: 'the policy dislikes marker' },
    ];
    await lab.setStatus(redisCluster({}, { name: 'guarded', namespace: other }), { conditions });
    const { code, stdout } = await lab.admin('report', '-o', 'json');
    t.match(stdout, 'cannot reach https://user:(hidden');
    const { versions, resources, doctor } = JSON.parse(stdout);
    t.equal(code, 0);
    t.match(versions.kubernetes, /^v1\./);
    t.match(doctor, [{ check: 'Metacontroller' }]);
    t.has(resources[0], { name: 'p1', state: 'Ready', spec: { workers: 1, env: [{ value: '(hidden)' }] } });
    t.has(resources[1], { name: 'demo', spec: { mode: 'replica', redis: { image: 'docker.io/redis:7.4' } } });
    t.notMatch(stdout, 'marker');
    t.notMatch(stdout, lab.token);
    t.match(await here('report', 'pcs/p1'), { code: 0, stdout: /^resources:\n +- kind: PrestoCluster/m });
  });

  await t.test('each command names the permission that it lacks', async (t) => {
    const [viewer, stranger] = [await accountWith(lab, namespace, 'view'), await accountWith(lab, other, 'view')];
    await lab.until(
      redisCluster({}, { namespace: other }),
      'its members',
      ({ status }) => status?.redis?.members?.['demo-redis-0'],
    );
    const inRole = (place, verb, resource) =>
      `a Role in the namespace ${place} with --verb=${verb} --resource=${resource}`;
    const [prestos, redises] = ['prestoclusters.prestooperator.k8s.io', 'redisclusters.anywhy.github.io'];
    for (const [account, args, remedy, code = 2] of [
      [viewer, ['status'], `a ClusterRole with --verb=list --resource=${prestos}, or give -n`],
      [stranger, ['status', 'pcs/p1', '-n', namespace], inRole(namespace, 'get', prestos)],
      [stranger, ['diff', '--live', file, '-n', namespace], inRole(namespace, 'get', prestos)],
      ...['pause', 'resume', 'restart'].map((name) => [
        viewer,
        [name, 'pcs/p1', '-n', namespace],
        inRole(namespace, 'patch', prestos),
      ]),
      [stranger, ['switchover', 'demo', 'demo-redis-0', '-n', other], inRole(other, 'patch', redises)],
      [
        stranger,
        ['backup', 'demo', '--claim=dumps', '-n', other],
        inRole(other, 'create', 'redisbackups.anywhy.github.io'),
      ],
      [viewer, ['report', '-n', namespace], inRole('keelhook', 'get', 'deployments.apps'), 1],
      ...['install', 'doctor', 'adopt'].map((name) => [viewer, [name], inRole('keelhook', 'get', 'deployments.apps')]),
    ])
      t.match(
        await keelhook(args, lab.optionsFor(account)),
        { code, stderr: `Ask an administrator for ${remedy}` },
        args.join(' '),
      );
    t.match(await keelhook(['status', '-n', namespace], lab.optionsFor(viewer)), { code: 0, stdout: /p1 +Ready/ });
  });
});
