import t from 'tap';
import { customize } from '#dist/hooks/customize.js';
import { readParent } from '#dist/kit/contract/parent.js';
import { createAuthority, issueServingCertificate } from '#dist/pki/certificates.js';
import { errorResponse, fakeMember, listen, uuidOf } from '#support/hazelcast/fake.js';
import { APPLIED, operatorOf, structure, VENDOR_FINALIZER } from '#support/hazelcast/index.js';
import { clusterOf, objectsOf, runningWorld } from '#support/hazelcast/world.js';
import { stored, sync } from '#support/offline.js';

const HOSTS = ['127.0.0.1', '127.0.0.2'];
const DEFAULT_TEXT = '{"asyncFillup":true,"inMemoryFormat":"OBJECT","hazelcastResourceName":"hz"}';
const BOTH_ACCEPTED = { [uuidOf(1)]: 'Success', [uuidOf(2)]: 'Success' };
const DELETING = { deletionTimestamp: '2026-01-01T00:00:00Z' };

const map = (status, spec, metadata) => ({ ...stored(structure('ReplicatedMap', spec, metadata)), status });
const base64 = (text) => Buffer.from(text).toString('base64');
const withConfig = (secret, text) => ({ ...secret, data: { 'hazelcast.yaml': base64(text) } });

/** Two fake members. `run` syncs with `world` as the cache, and `live` as the API server. */
async function setUp(t, { first, second, structures, mode = 'own', spec } = {}) {
  const one = await fakeMember(t, { member: 1, ...first });
  const two = second === 'down' || (await fakeMember(t, { member: 2, host: HOSTS[1], port: one.port, ...second }));
  const world = await runningWorld(HOSTS, { structures });
  Object.assign(world.parent.spec, spec);
  const run = async (parent, { cached = {}, live = cached, hook } = {}) => {
    const cluster = clusterOf([parent, ...objectsOf({ ...world, ...live })]);
    const operator = operatorOf(parent.kind, { mode, clientPort: one.port });
    const related = objectsOf({ ...world, ...cached });
    return { ...(await sync(operator, parent, { related, cluster, hook })), writes: cluster.writes };
  };
  return { one, two, world, run };
}

t.test('it goes through Persisting to Success, and each member is sent it once', async (t) => {
  const { one, two, run } = await setUp(t);
  const first = await run(map());
  t.has(first, { status: { state: 'Persisting', memberStatuses: BOTH_ACCEPTED }, resyncAfterSeconds: 1 });
  t.equal(first.annotations, undefined);
  const { secret } = await runningWorld(HOSTS, { structures: [map(first.status)] });
  const { reply } = await run(map(first.status), { cached: { secret } });
  t.strictSame(reply, { status: { state: 'Success' }, attachments: [], annotations: { [APPLIED]: DEFAULT_TEXT } });
  t.strictSame([one.requests, two.requests], [[0x1b0600], [0x1b0600]]);

  const connections = one.connections;
  t.strictSame((await run(map(reply.status))).reply, reply, 'the annotation is returned again');
  t.equal(one.connections, connections, 'without the network');
});

t.test('outside Persisting, a member marked Success is sent it again', async (t) => {
  const { one, run } = await setUp(t);
  await run(map({ state: 'Pending', memberStatuses: BOTH_ACCEPTED }));
  t.equal(one.requests.length, 1);
});

t.test('a copied annotation grants nothing, and a different one is a failure', async (t) => {
  const { one, run } = await setUp(t);
  const annotated = (text) => map(undefined, {}, { annotations: { [APPLIED]: text } });
  for (const text of [DEFAULT_TEXT.replace('OBJECT', 'BINARY'), '{', 'null']) {
    t.match((await run(annotated(text))).status, { state: 'Failed', message: /differs from the annotation/ });
  }
  t.equal(one.connections, 0);
  t.equal((await run(annotated('{ "hazelcastResourceName": "hz", "name": "" }'))).status.state, 'Persisting');
  t.equal(one.requests.length, 1);
});

t.test("the annotation is the vendor's, byte for byte", async (t) => {
  const { run } = await setUp(t);
  const textOf = async (kind, spec) =>
    (await run({ ...stored(structure(kind, spec)), status: { state: 'Success' } })).annotations[APPLIED];
  const backups = '"hazelcastResourceName":"hz","backupCount":1,"asyncBackupCount":0';
  t.equal(
    await textOf('MultiMap', { userCodeNamespace: 'n', name: '<&>' }),
    `{"name":"\\u003c\\u0026\\u003e",${backups},"userCodeNamespace":"n","binary":false,"collectionType":"SET"}`,
  );
  t.equal(
    await textOf('Queue', { name: '', priorityComparatorClassName: '' }),
    `{${backups},"maxSize":0,"emptyQueueTTLSeconds":-1}`,
  );
  t.equal(
    await textOf('Topic'),
    '{"globalOrderingEnabled":false,"multiThreadingEnabled":false,"hazelcastResourceName":"hz"}',
  );
});

t.test('nothing is sent without a running cluster that has members', async (t) => {
  const { one, world, run } = await setUp(t);
  const statusOf = async (cached, status) => (await run(map(status), { cached })).status;
  t.match(await statusOf({ parent: undefined }), { state: 'Failed', message: 'no Hazelcast "hz"' });
  const parent = { ...world.parent, status: { phase: 'Pending', message: 'hz-1 is down' } };
  t.strictSame(await statusOf({ parent }), { state: 'Pending', message: 'Hazelcast hz is not running: hz-1 is down' });
  const persisting = { state: 'Persisting', memberStatuses: BOTH_ACCEPTED };
  t.has(await statusOf({ parent }, persisting), persisting);
  const orphan = (object) => stored(object, { ownerReferences: [] });
  for (const cached of [
    { pods: [] },
    { pods: world.pods.map(orphan) },
    { pods: world.pods.map((pod) => stored(pod, DELETING)) },
    { pods: world.pods.map((pod) => ({ ...pod, status: { ...pod.status, conditions: [] } })) },
    { pods: world.pods.map((pod) => ({ ...pod, status: { ...pod.status, podIP: 'localhost' } })) },
    { statefulSet: orphan(world.statefulSet) },
  ]) {
    t.strictSame(await statusOf(cached), { state: 'Pending', message: 'Hazelcast hz has no ready member' });
  }
  t.equal(one.connections, 0);
});

t.test('a pod that is no longer what the cache showed is not dialled', async (t) => {
  const { two, world, run } = await setUp(t);
  const [kept, pod] = world.pods;
  const withStatus = (status) => ({ ...pod, status: { ...pod.status, ...status } });
  for (const [live, cause] of [
    [{ pods: [kept] }, 'no longer exists'],
    [{ pods: [kept, stored(pod, { uid: 'new' })] }, 'has been replaced'],
    [{ pods: [kept, withStatus({ podIP: '127.0.0.3' })] }, 'address has changed'],
    [{ pods: [kept, withStatus({ phase: 'Failed' })] }, 'has stopped'],
    [{ pods: [kept, stored(pod, { ownerReferences: [] })] }, 'has another owner'],
    [{ statefulSet: stored(world.statefulSet, { uid: 'new' }) }, 'has another owner'],
    [{ statefulSet: stored(world.statefulSet, { ownerReferences: [] }) }, 'has another owner'],
  ]) {
    t.match((await run(map(), { live })).status, { state: 'Pending', message: new RegExp(`hz-1: the pod.*${cause}`) });
  }
  t.equal(two.connections, 0);
});

t.test('a member that is down or silent is named, and the other is still served', async (t) => {
  const { one, run } = await setUp(t, { second: 'down' });
  const { status, resyncAfterSeconds } = await run(map());
  t.strictSame(status, {
    state: 'Pending',
    message: 'Not every member has the ReplicatedMap: hz-1: ECONNREFUSED',
    memberStatuses: { [uuidOf(1)]: 'Success', 'hz-1': 'Failed' },
  });
  t.equal(resyncAfterSeconds, 5);
  await listen(t, () => {}, { host: HOSTS[1], port: one.port });
  t.has((await run(map())).status, {
    ...status,
    message: status.message.replace('ECONNREFUSED', 'no answer before the deadline'),
  });
});

t.test(
  'a member that is down does not take a definition back out of Persisting, and so out of the Secret',
  async (t) => {
    const { run } = await setUp(t, { second: 'down' });
    t.has(await run(map({ state: 'Persisting', memberStatuses: BOTH_ACCEPTED })), {
      status: { state: 'Persisting', message: 'Not every member has the ReplicatedMap: hz-1: ECONNREFUSED' },
      resyncAfterSeconds: 5,
    });
  },
);

t.test('a refusal is Failed, and any other error Pending', async (t) => {
  const after = async (code) => {
    const { run } = await setUp(t, { second: { answer: (_type, id) => errorResponse(id, [code, 'Oops', 'why']) } });
    return run(stored(structure('Queue')));
  };
  const memberStatuses = { [uuidOf(1)]: 'Success', [uuidOf(2)]: 'Failed' };
  t.has(await after(32), {
    status: { state: 'Failed', message: 'Member hz-1 refused the Queue: why', memberStatuses },
    resyncAfterSeconds: 60,
  });
  t.has(await after(21), { status: { state: 'Pending', memberStatuses }, resyncAfterSeconds: 5 });
});

t.test('a user code namespace is kept from a member that could not restart with it', async (t) => {
  const { one, run } = await setUp(t, { first: { version: '5.3.8' } });
  t.match((await run(map(undefined, { userCodeNamespace: 'n' }))).status, { state: 'Failed', message: /5\.3\.8/ });
  t.strictSame(one.requests, []);
});

t.test('the Secret is compared by our keys, and never quoted', async (t) => {
  const { world, run } = await setUp(t);
  const statusWith = async (text) =>
    (await run(map(), { cached: { secret: text && withConfig(world.secret, text) } })).status;
  t.has(await statusWith(undefined), { state: 'Failed', message: 'Secret hz is missing' });
  t.has(await statusWith('hazelcast: [hunter2'), {
    state: 'Failed',
    message: 'Secret hz has no readable hazelcast.yaml',
  });
  const vendors = `hazelcast:
    replicatedmap:
      sample:
        in-memory-format: OBJECT
        async-fillup: true
        statistics-enabled: true
        merge-policy: { batch-size: 100, class-name: com.hazelcast.spi.merge.PutIfAbsentMergePolicy }
        user-code-namespace: ""
        something-newer: 1`;
  t.strictSame(await statusWith(vendors), { state: 'Success' });
  t.equal((await statusWith(vendors.replace('OBJECT', 'BINARY'))).state, 'Persisting');
  t.equal((await statusWith(vendors.replace('""', 'other'))).state, 'Persisting');
});

t.test("deletion sends nothing, and takes the vendor's finalizer only in own mode", async (t) => {
  const doomed = map({ state: 'Success' }, {}, { ...DELETING, finalizers: [VENDOR_FINALIZER, 'example.com/other'] });
  const own = await setUp(t);
  const result = await own.run(doomed, { hook: 'finalize' });
  t.has(result, { finalized: true, status: { state: 'Terminating' } });
  t.strictSame(result.writes[0].change.merge.metadata, { finalizers: ['example.com/other'], resourceVersion: '7' });
  t.equal(own.one.connections, 0);
  const beside = await (await setUp(t, { mode: 'vendor' })).run(doomed, { hook: 'finalize' });
  t.strictSame([beside.finalized, beside.writes, beside.status], [true, [], doomed.status]);
});

t.test('a pause keeps the state', async (t) => {
  const { run } = await setUp(t);
  const { status } = await run(map({ state: 'Success' }, {}, { annotations: { 'keelhook/paused': 'true' } }));
  t.match(status, { state: 'Success', message: 'keelhook/paused' });
});

t.test('a cluster name that no selector could hold relates to nothing', async (t) => {
  const operator = operatorOf('ReplicatedMap');
  const rulesOf = (name) => customize(operator, readParent(operator, map(undefined, { hazelcastResourceName: name })));
  t.strictSame([rulesOf('a b').relatedResources.length, rulesOf('hz').relatedResources.length], [0, 4]);
});

t.test("beside the vendor's controller, the status only moves forward", async (t) => {
  const { run } = await setUp(t, { mode: 'vendor' });
  const shared = (status) => map(status, {}, { finalizers: [VENDOR_FINALIZER] });
  const noCluster = { cached: { parent: undefined } };
  t.equal((await run(shared(), noCluster)).status.state, 'Failed');
  for (const state of ['Pending', 'Failed', 'Persisting', 'Success']) {
    const theirs = { state, message: 'theirs' };
    t.strictSame((await run(shared(theirs), noCluster)).status, theirs);
  }
  t.equal((await run(map({ state: 'Pending' }), noCluster)).status.state, 'Failed', 'unless the vendor is not there');
  t.equal((await run(shared({ state: 'Failed' }))).status.state, 'Persisting');
  const { secret } = await runningWorld(HOSTS, { structures: [map({ state: 'Persisting' })] });
  t.has(await run(shared({ state: 'Persisting' }), { cached: { secret } }), {
    status: { state: 'Success' },
    annotations: { [APPLIED]: DEFAULT_TEXT },
  });
});

t.test("a vendor's cluster with TLS", async (t) => {
  const now = new Date();
  const [authority, stranger] = [await createAuthority(now), await createAuthority(now)];
  const [ours, theirs] = await Promise.all(
    [authority, stranger].map((ca) => issueServingCertificate(ca, ['elsewhere.test'], 1, now)),
  );
  const statusWith = async ({ served = ours, files, mutualAuthentication = 'None', requestCert = false }) => {
    const presented = [];
    const tls = { cert: served.certificate, key: served.key, requestCert, rejectUnauthorized: false };
    const member = { tls, onConnect: (socket) => presented.push(socket.getPeerX509Certificate()?.toString().trim()) };
    const spec = { tls: { secretName: 'tls', mutualAuthentication } };
    const { run } = await setUp(t, { mode: 'vendor', first: member, second: member, spec });
    const data = Object.fromEntries(Object.entries(files).map(([key, text]) => [key, base64(text)]));
    const { status } = await run(map(), { live: { tls: { kind: 'Secret', metadata: { name: 'tls' }, data } } });
    return { ...status, presented };
  };
  const files = { 'tls.crt': ours.certificate, 'tls.key': ours.key };
  const anonymous = await statusWith({ files, requestCert: true });
  t.strictSame([anonymous.state, anonymous.presented], ['Persisting', [undefined, undefined]]);
  const mutual = await statusWith({ files, requestCert: true, mutualAuthentication: 'Required' });
  t.strictSame([mutual.state, mutual.presented[0]], ['Persisting', ours.certificate.trim()]);
  t.equal(
    (await statusWith({ served: theirs, files: { ...files, 'ca.crt': stranger.certificate } })).state,
    'Persisting',
  );
  t.match(await statusWith({ served: theirs, files }), {
    state: 'Pending',
    message: /hz-0: .*(?:VERIFY|SIGNATURE|CERT)/,
  });
  t.match(await statusWith({ files: {} }), { state: 'Pending', message: /key tls\.crt .*spec\.tls\.secretName/ });
});
