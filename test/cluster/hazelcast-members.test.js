// Real members play the pods of a real StatefulSet: the test reports their addresses, as a kubelet would.
import { basename } from 'node:path';
import { Client } from 'hazelcast-client';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import {
  APPLIED,
  configOf,
  configText,
  hazelcast,
  hazelcastKinds,
  structure,
  VENDOR_FINALIZER,
} from '#support/hazelcast/index.js';
import { effectiveConfig, installHazelcast, localCluster, VERSION } from '#support/hazelcast/members.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { markReady, podsWith } from '#support/lab/pods.js';
import { needsUpstream, readObjects, upstream, yamlFilesIn } from '#support/paths.js';
import { eventually } from '#support/processes.js';

const HOSTS = ['127.0.0.1', '127.0.0.2'];
const AWKWARD_NAME = 'a: "b" #ü😀 <&>';

/** For each kind: its section, a spec without a default in it, and how a member then shows it. */
const CASES = {
  ReplicatedMap: [
    'replicatedmap',
    { inMemoryFormat: 'BINARY', asyncFillup: false },
    { 'in-memory-format': 'BINARY', 'async-fillup': 'false', 'batch-size': '100' },
  ],
  MultiMap: [
    'multimap',
    { backupCount: 2, asyncBackupCount: 3, binary: true, collectionType: 'LIST' },
    { 'backup-count': '2', 'async-backup-count': '3', binary: 'true', 'value-collection-type': 'LIST' },
  ],
  Queue: [
    'queue',
    { backupCount: 0, asyncBackupCount: 2, maxSize: 7, emptyQueueTTLSeconds: 90, priorityComparatorClassName: 'a.B' },
    {
      'backup-count': '0',
      'async-backup-count': '2',
      'max-size': '7',
      'empty-queue-ttl': '90',
      'priority-comparator-class-name': 'a.B',
    },
  ],
  Topic: [
    'topic',
    { multiThreadingEnabled: true },
    { 'global-ordering-enabled': 'false', 'multi-threading-enabled': 'true' },
  ],
};

const skip = (await lacksControlPlane()) || (await installHazelcast());

await t.test(`two members of Hazelcast ${VERSION}, under ${DRIVER}`, { skip }, async (t) => {
  const members = await localCluster(t, HOSTS);
  const startAll = async (rendered) => [await members.start(HOSTS[0], rendered), await members.start(HOSTS[1])];
  const [identities, lab] = await Promise.all([
    startAll(),
    startLab(t, hazelcastKinds, { settings: [`hazelcast.clientPort=${members.port}`] }),
  ]);
  const { api } = lab;
  await lab.startDriver();
  const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });

  const create = (kind, name, spec, metadata) => api.create(structure(kind, spec, { namespace, name, ...metadata }));
  const untilState = (object, state) => lab.until(object, state, ({ status }) => status?.state === state);
  const untilApplied = (object) =>
    lab.until(
      object,
      'Success',
      ({ status, metadata }) => status?.state === 'Success' && metadata.annotations?.[APPLIED],
    );
  const child = (apiVersion, kind) => api.get({ apiVersion, kind }, namespace, 'hz');
  const secret = () => child('v1', 'Secret');
  const configsOf = (section, name) =>
    Promise.all(HOSTS.map((host) => effectiveConfig(members.endpoint(host), section, name)));

  const early = await create('ReplicatedMap', 'early');
  t.match((await untilState(early, 'Failed')).status.message, 'There is no Hazelcast "hz"');
  const parent = await api.create(hazelcast({ clusterSize: 2, clusterName: members.clusterName }, { namespace }));
  const untilRunning = () => lab.until(parent, 'Running', ({ status }) => status?.phase === 'Running');

  await t.test('a map waits for its cluster, which runs once both members let us in', async (t) => {
    t.match((await untilState(early, 'Pending')).status.message, 'Hazelcast hz is not running');
    await eventually('two pods', async () => (await podsWith(lab, namespace, {})).length === 2);
    for (const [index, pod] of (await podsWith(lab, namespace, {})).entries()) {
      await api.patch(pod, { status: { podIP: HOSTS[index], podIPs: [{ ip: HOSTS[index] }] } }, '/status');
    }
    await markReady(lab, namespace);
    const { status } = await untilRunning();
    t.has(status, { clusterSize: 2, hazelcastClusterStatus: { readyMembers: '2/2' } });
    t.has(
      status.members,
      identities.map(({ uuid }, index) => ({ podName: `hz-${index}`, uid: uuid, version: VERSION, connected: true })),
    );
    const applied = await untilApplied(early);
    t.strictSame(applied.status, { state: 'Success' });
    const expected = '{"asyncFillup":true,"inMemoryFormat":"OBJECT","hazelcastResourceName":"hz"}';
    t.equal(applied.metadata.annotations[APPLIED], expected);
  });

  const sent = [];
  await t.test('each kind reaches Success, both members show its values, and no pod is replaced', async (t) => {
    for (const [kind, [, spec]] of Object.entries(CASES)) {
      sent.push(await create(kind, 'tuned', spec), await create(kind, 'plain', { name: AWKWARD_NAME }));
    }
    for (const object of sent) await untilApplied(object);
    for (const [kind, [section, , shown]] of Object.entries(CASES)) {
      t.has(await configsOf(section, 'tuned'), [shown, shown], kind);
    }
    t.equal((await child('apps/v1', 'StatefulSet')).metadata.generation, 1);
  });

  await t.test('the official client puts and gets through the map, and knows the members by our UUIDs', async (t) => {
    const client = await Client.newHazelcastClient({
      clusterName: members.clusterName,
      network: { clusterMembers: HOSTS.map((host) => `${host}:${members.port}`) },
      connectionStrategy: { connectionRetry: { clusterConnectTimeoutMillis: 60_000 } },
      properties: { 'hazelcast.logging.level': 'OFF' },
    });
    t.teardown(() => client.shutdown());
    const map = await client.getReplicatedMap('tuned');
    await map.put('key', 'value');
    t.equal(await eventually('the value', () => map.get('key')), 'value');
    t.strictSame(
      client
        .getCluster()
        .getMembers()
        .map(({ uuid }) => uuid.toString()),
      identities.map(({ uuid }) => uuid),
    );
  });

  await t.test('an applied spec cannot be changed, even together with its annotation', async (t) => {
    const change = { metadata: { annotations: { [APPLIED]: null } }, spec: { asyncFillup: false } };
    await t.rejects(api.patch(early, change), { status: 422, message: /spec: Forbidden: cannot be updated/ });
    await api.patch(early, { metadata: change.metadata });
    t.ok(await untilApplied(early), 'a lost annotation comes back');
  });

  await t.test("a conflicting definition fails with the member's reason, and can be corrected", async (t) => {
    const rival = await create('ReplicatedMap', 'rival', { name: 'tuned' });
    const { status } = await untilState(rival, 'Failed');
    t.match(status.message, /^Member hz-0 refused the ReplicatedMap: Cannot add a dynamic configuration .*tuned/);
    t.strictSame(status.memberStatuses, Object.fromEntries(identities.map(({ uuid }) => [uuid, 'Failed'])));
    t.has(await configsOf('replicatedmap', 'tuned'), [CASES.ReplicatedMap[2], CASES.ReplicatedMap[2]]);
    t.strictSame((await lab.writesWhileSettled(rival, 2)).writes, [], 'the reason is the same on every try');
    await api.patch(rival, { spec: { name: 'another' } });
    t.ok(await untilApplied(rival));
  });

  await t.test('settled parents cause no writes', async (t) => {
    for (const object of [parent, early]) {
      const { writes, syncs } = await lab.writesWhileSettled(object, 3);
      t.strictSame(writes, [], object.kind);
      t.ok(syncs > 0);
    }
  });

  await t.test('with one member down a map is Pending and names it, and then recovers unaided', async (t) => {
    await members.stop(HOSTS[1]);
    const waiting = await create('ReplicatedMap', 'waiting');
    const { status } = await untilState(waiting, 'Pending');
    t.match(status.message, 'hz-1: ECONNREFUSED');
    t.notMatch(status.message, 'hz-0');
    await members.start(HOSTS[1]);
    await untilApplied(waiting);
    const [, onJoiner] = await configsOf('multimap', 'tuned');
    t.has(onJoiner, CASES.MultiMap[2], 'a later joiner is handed the earlier definitions');
  });

  await t.test('a deleted definition leaves the Secret, but not the members', async (t) => {
    const doomed = await untilApplied(await create('Topic', 'doomed', {}, { finalizers: [VENDOR_FINALIZER] }));
    t.ok(configOf(await secret()).topic.doomed);
    await api.delete(doomed);
    await eventually('it to go, with the leftover finalizer', async () => (await api.reread(doomed)) === undefined);
    await eventually('its entry to go', async () => configOf(await secret()).topic.doomed === undefined);
    t.ok((await configsOf('topic', 'doomed')).every(Boolean));
  });

  await t.test('members restarted from our sections have the same config, and accept a second send', async (t) => {
    const everything = () => Promise.all(Object.values(CASES).map(([section]) => configsOf(section, 'tuned')));
    const before = await everything();
    await members.stopAll();
    const rendered = configText(await secret());
    for (const host of HOSTS) await members.start(host, rendered);
    t.strictSame(await everything(), before);
    t.strictSame(await configsOf('topic', 'doomed'), [undefined, undefined]);

    const copies = [];
    for (const { kind, metadata, spec } of sent) {
      copies.push(await create(kind, `${metadata.name}-again`, { name: metadata.name, ...spec }));
    }
    for (const copy of copies) t.ok(await untilApplied(copy), `${copy.kind} ${copy.spec.name}`);
    const rival = await create('ReplicatedMap', 'late-rival', { name: AWKWARD_NAME, asyncFillup: false });
    t.match((await untilState(rival, 'Failed')).status.message, /Cannot add a .*dynamic configuration/);
  });

  await t.test('deleting the Hazelcast deletes its data structures, and no others', async (t) => {
    const stranger = await create('Queue', 'stranger', { hazelcastResourceName: 'other' });
    await api.delete(parent);
    await eventually('the Hazelcast to go', async () => (await api.reread(parent)) === undefined);
    const left = await Promise.all(hazelcastKinds.map(({ type }) => api.list(type, namespace)));
    t.strictSame(
      left.flat().map(({ metadata }) => metadata.uid),
      [stranger.metadata.uid],
    );
  });

  await t.test("the vendor's samples", needsUpstream, async (t) => {
    const denied = [];
    for (const file of yamlFilesIn(upstream('hazelcast', 'samples'))) {
      const [sample] = readObjects(file);
      const manifest = { ...sample, metadata: { ...sample.metadata, namespace } };
      await api
        .create(manifest, '?dryRun=All&fieldValidation=Strict')
        .catch(({ status }) => denied.push([basename(file), status]));
    }
    t.strictSame(denied, [['_v1alpha1_hazelcast_invalid.yaml', 422]]);

    const apply = async (name, phase) => {
      const [file, own] = [
        upstream('hazelcast', 'samples', `_v1alpha1_hazelcast_${name}.yaml`),
        await lab.createNamespace(),
      ];
      const { stderr } = await lab.kubectl(['apply', '-n', own, '-f', file]);
      const reference = hazelcast({}, { namespace: own, name: 'hazelcast' });
      const { status } = await lab.until(reference, phase, (live) => live.status?.phase === phase);
      return { stderr, status, workloads: () => api.list({ apiVersion: 'apps/v1', kind: 'StatefulSet' }, own) };
    };
    const tls = await apply('tls', 'Failed');
    t.match(tls, { stderr: 'Warning: spec.tls: is not supported', status: { message: 'spec.tls' } });
    const bare = await apply('default', 'Pending');
    t.equal((await eventually('its StatefulSet', async () => (await bare.workloads())[0])).spec.replicas, 3);
    t.strictSame(await tls.workloads(), []);
  });
});
