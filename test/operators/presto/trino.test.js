import { healthyCluster } from 'keelhook/testing';
import t from 'tap';
import { step } from '#dist/model/settle.js';
import { admit, NOW, stored, sync } from '#support/offline.js';
import { conditionOf, containerOf, etc, presto } from '#support/presto/index.js';
import {
  childOf,
  created,
  edited,
  filesOf,
  PRESTODB,
  restarted,
  settled,
  textsOf,
  TRINO,
  trinoCluster,
} from '#support/presto/trino.js';

const nodeSecret = (world) => textsOf(childOf(world, 'Secret', 'p1-presto-nodes'));
const paceOf = (world) => childOf(world, 'Deployment', 'p1-worker').spec.strategy.rollingUpdate;
const once = async (world) => (await step(presto, world, NOW, { standIns: {} })).world;
const withChild = (world, name, change) => ({
  ...world,
  children: world.children.flatMap((child) => (child.metadata.name === name ? (change(child) ?? []) : child)),
});
const [ONE_BY_ONE, TOGETHER] = [
  { maxSurge: 1, maxUnavailable: 1 },
  { maxSurge: 0, maxUnavailable: '100%' },
];

t.test('the layout is chosen, and stored, when the image is newly named', async (t) => {
  const layoutOf = async (spec, old) =>
    (await admit(presto, trinoCluster(spec), { old: old && stored(trinoCluster(old)) })).object.spec.layout;
  t.equal(await layoutOf({}), 'trino');
  t.equal(await layoutOf({ image: 'mirror.example.com:5000/trinodb/trino-core:476-arm64' }), 'trino');
  t.equal(await layoutOf({ image: 'nottrinodb/trino:476' }), undefined);
  t.equal(await layoutOf({ layout: 'legacy' }), 'legacy');
  t.equal(await layoutOf({}, { image: PRESTODB }), 'trino');
  t.equal(await layoutOf({ workers: 3 }, { layout: 'trino' }), 'trino', 'also after a replace that leaves it out');
  t.equal(
    await layoutOf({ image: 'trinodb/trino:476' }, { image: 'trinodb/trino:450' }),
    undefined,
    'a stored one stays',
  );
  const { object } = await admit(presto, { ...trinoCluster(), spec: { layout: 'trino' } });
  t.equal(object.spec.image, TRINO);
});

t.test("an object that was stored with Trino's image keeps the legacy layout", async (t) => {
  const [kept, legacy] = [await sync(presto, trinoCluster()), await sync(presto, trinoCluster({ layout: 'legacy' }))];
  t.strictSame(kept.children, legacy.children);
  t.strictSame(
    kept.children.filter(({ kind }) => kind === 'Secret'),
    [],
  );
  t.equal(kept.resyncAfterSeconds, legacy.resyncAfterSeconds);
});

t.test('the files have what Trino needs, and nothing of PrestoDB', async (t) => {
  const world = await created();
  const files = filesOf(world);
  t.notMatch(JSON.stringify(files), /discovery-server|add-opens|presto\/data/);
  t.equal(files.passwd, undefined, 'the image has an account');
  for (const role of ['coordinator', 'worker']) {
    t.match(files[`${role}.config.properties`], 'internal-communication.shared-secret=${ENV:KEELHOOK_SHARED_SECRET}\n');
  }
  const otherUid = await created({ workerConfig: { podOverrides: { spec: { securityContext: { runAsUser: 7 } } } } });
  t.match(filesOf(otherUid)['passwd-7'], ':7:7:');
});

t.test('the secrets are drawn once, and are only in their Secret', async (t) => {
  const [world, other] = [await created(), await created()];
  const { 'shared-secret': shared, 'shutdown-user': user, 'worker-rules.json': rules } = nodeSecret(world);
  t.match(shared, /^[\da-f]{128}$/);
  t.not(nodeSecret(other)['shared-secret'], shared, 'not even the same uid gives the same');
  t.not(nodeSecret(other)['shutdown-user'], user);
  t.strictSame(JSON.parse(rules), { system_information: [{ user, allow: ['write'] }] });
  const rest = JSON.stringify([world.parent, world.children.filter(({ kind }) => kind !== 'Secret')]);
  t.notOk(rest.includes(shared) || rest.includes(user));
  t.strictSame(nodeSecret(await settled(edited(world, { image: 'trinodb/trino:476', workers: 5 }))), nodeSecret(world));
});

t.test('no pod is made or replaced before the Secret has been seen', async (t) => {
  const world = await created();
  const first = await once({ ...world, children: [] });
  t.strictSame(
    first.children.map(({ kind }) => kind),
    ['Secret'],
  );
  t.match(conditionOf(first.parent.status, 'Ready'), { status: 'False', reason: 'SharedSecretPending' });

  for (const [label, change] of [
    ['deleted', () => undefined],
    ['edited to a guessable value', (secret) => ({ ...secret, data: { ...secret.data, 'shutdown-user': btoa('.*') } })],
  ]) {
    const remade = await once(withChild(world, 'p1-presto-nodes', change));
    t.equal(remade.children.length, world.children.length, `${label}: every child stays`);
    t.strictSame(restarted(world, remade), []);
    const next = await once(remade);
    t.strictSame(restarted(world, next), ['coordinator', 'worker']);
    t.strictSame(paceOf(next), TOGETHER);
  }
});

t.test('workers are replaced together for as long as a change of version rolls out', async (t) => {
  const world = await created();
  t.strictSame(paceOf(world), ONE_BY_ONE);
  t.strictSame(paceOf(await once(edited(world, { workerConfig: etc({ 'log.properties': '' }) }))), ONE_BY_ONE);
  const renamed = etc({ 'node.properties': 'node.environment=other' });
  t.strictSame(paceOf(await once(edited(world, { coordinatorConfig: renamed }))), TOGETHER);

  const moved = etc({ 'config.properties': 'http-server.http.port=8081' });
  t.strictSame(paceOf(await once(edited(world, { coordinatorConfig: moved }))), TOGETHER, 'the old address is gone');

  const begun = await once(edited(world, { image: 'trinodb/trino:476' }));
  t.strictSame(paceOf(begun), TOGETHER);
  const having = (status) =>
    withChild(begun, 'p1-worker', (child) => ({ ...child, status: { ...child.status, ...status } }));
  t.strictSame(paceOf(await once(having({ observedGeneration: 0 }))), TOGETHER, 'before the controller has seen it');
  t.strictSame(paceOf(await once(having({ updatedReplicas: 1 }))), TOGETHER, 'while an old pod is left');
  const done = await once(healthyCluster({ world: begun, writes: [], effects: [] }));
  t.strictSame([paceOf(done), restarted(begun, done)], [ONE_BY_ONE, []]);

  const prestodb = await created({ image: PRESTODB });
  t.strictSame(paceOf(await once(edited(prestodb, { image: 'prestodb/presto:0.294' }))), ONE_BY_ONE);
});

t.test('a cluster moves between the distributions', async (t) => {
  const prestodb = await created({ image: PRESTODB });
  const trino = await settled(edited(prestodb, { image: TRINO, layout: 'trino' }));
  t.equal(containerOf(childOf(trino, 'Deployment', 'p1-worker')).command[0], '/usr/lib/trino/bin/launcher');
  const back = await settled(edited(trino, { image: PRESTODB, layout: 'prestodb' }));
  t.strictSame([childOf(back, 'Secret', 'p1-presto-nodes'), restarted(prestodb, back)], [undefined, []]);
});

t.test("the user's own files restart nothing if Trino rereads them", async (t) => {
  const control = 'access-control.name=file\nsecurity.config-file=/etc/trino/file';
  for (const [files, expected, image = TRINO] of [
    [{ 'access-control.properties': `${control}\nsecurity.refresh-period=5s` }, []],
    [{ 'access-control.properties': control }, ['coordinator']],
    [{ 'password-authenticator.properties': 'file.password-file=etc/file' }, []],
    [{ 'group-provider.properties': 'file.group-file=etc/file' }, []],
    [{ 'group-provider.properties': 'file.group-file=etc/other' }, ['coordinator']],
    [{ 'password-authenticator.properties': 'file.password-file=etc/file' }, ['coordinator'], PRESTODB],
  ]) {
    const having = (file) => ({ image, coordinatorConfig: etc({ ...files, file }) });
    const before = await created(having('one'));
    const after = await settled(edited(before, having('two')));
    t.strictSame([filesOf(after)['coordinator.file'], restarted(before, after)], ['two', expected]);
  }
});
