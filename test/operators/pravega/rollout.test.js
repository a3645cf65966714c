import t from 'tap';
import { alpha, beta, containerOf, versionOfTemplate } from '#support/pravega/index.js';
import { brokenAt, World } from '#support/pravega/world.js';

const [STORE, CONTROLLER] = ['pravega-segmentstore', 'pravega-controller'];
const [OLD_SET, NEW_SET] = ['example-pravega-segmentstore', 'example-pravega-segment-store'];

const controllerOf = (world) => world.get('Deployment', 'example-pravega-controller');
const controllerPodOf = (world) =>
  world.list('Pod').findLast(({ metadata }) => metadata.labels.component === CONTROLLER);

/** Runs to rest, and returns the steps that a condition named on the way. */
async function stepsOf(world, type) {
  const reasons = new Set();
  await world.run(() => {
    reasons.add(world.condition(type)?.reason);
    return world.condition(type)?.status !== 'True';
  });
  await world.run();
  return [...reasons].filter(Boolean);
}

async function failedUpgrade(manifest, component, version) {
  const world = await World.running(manifest);
  world.waitingReason = brokenAt(component, version);
  await world.edit({ version });
  await world.run();
  return world;
}

t.test('a first version can be corrected until it has run', async (t) => {
  const world = await World.created(beta({ version: '0.11.9' }));
  world.waitingReason = brokenAt(STORE, '0.11.9');
  await world.run();
  t.strictSame([world.status.currentVersion, world.status.versionHistory], ['0.11.9', []]);
  t.strictSame(await world.edit({ version: '0.11.0' }), []);
  await world.run();
  t.strictSame(world.status.versionHistory, ['0.11.0']);
});

t.test('a spare controller does not hide a dead segment store, and the upgrade waits', async (t) => {
  const world = await World.running(beta({ version: '0.10.0' }));
  const spare = controllerPodOf(world);
  world.add({ ...spare, metadata: { ...spare.metadata, name: 'spare', ownerReferences: undefined } });
  world.setWaiting(`${NEW_SET}-0`, 'CrashLoopBackOff');
  await world.edit({ version: '0.11.0' });
  await world.run();
  t.has(world.status, { replicas: 2, readyReplicas: 2, members: { unready: [`${NEW_SET}-0`] } });
  t.strictSame(
    ['PodsReady', 'Upgrading'].map((type) => world.condition(type).status),
    ['False', 'False'],
  );
  t.match(world.condition('Ready').message, 'Version 0.11.0 is not applied, as not all pods are ready');
  t.equal(versionOfTemplate(world.get('StatefulSet', NEW_SET)), '0.10.0');
});

t.test('an upgrade goes forwards, and a rollback backwards', async (t) => {
  const world = await World.running(alpha({ version: '0.6.1' }));
  world.waitingReason = brokenAt(CONTROLLER, '0.6.2', 'CrashLoopBackOff');
  await world.edit({ version: '0.6.2' });
  const steps = ['Updating Bookkeeper', 'Updating Segmentstore', 'Updating Controller'];
  t.strictSame(await stepsOf(world, 'Upgrading'), steps);
  t.has(world.condition('Error'), { status: 'True', reason: 'UpgradeFailed' });
  await world.edit({ version: '0.6.1' });
  await world.sync();
  t.has(world.status, { targetVersion: '0.6.1' });
  t.equal(world.condition('Error').status, 'True');
  t.match(await world.edit({ version: '0.6.2' }), ['cannot change during a rollback']);
  t.strictSame(await stepsOf(world, 'RollbackInProgress'), steps.toReversed());
  t.strictSame(Object.keys(world.condition('Error')), ['type', 'status', 'lastUpdateTime', 'lastTransitionTime']);
  t.strictSame(
    world.events.map(({ reason, type }) => [type, reason]),
    [['Warning', 'UPGRADE_ERROR']],
  );
});

t.test('a lone v1beta1 segment store rolls back before the controller', async (t) => {
  const world = await failedUpgrade(beta({ version: '0.10.0' }), CONTROLLER, '0.11.0');
  await world.edit({ version: '0.10.0' });
  t.strictSame(await stepsOf(world, 'RollbackInProgress'), ['Updating Segmentstore', 'Updating Controller']);
});

t.test('a rollback reaches a broken bookie although it made the segment store unready', async (t) => {
  const world = await failedUpgrade(alpha({ version: '0.6.1' }), 'bookie', '0.6.2');
  t.equal(world.get('StatefulSet', 'example-bookie').spec.updateStrategy.rollingUpdate.partition, 3);
  world.setWaiting(`${OLD_SET}-0`, 'CrashLoopBackOff');
  await world.edit({ version: '0.6.1' });
  t.strictSame(await stepsOf(world, 'RollbackInProgress'), ['Updating Bookkeeper']);
  t.equal(world.condition('Error').status, 'False');
});

t.test('what is edited together with the version waits for its turn', async (t) => {
  const world = await World.running(beta({ version: '0.10.0' }));
  const before = structuredClone([controllerOf(world).spec, world.get('ConfigMap', 'example-pravega-controller').data]);
  world.waitingReason = brokenAt(STORE, '0.11.0');
  await world.edit({ version: '0.11.0', pravega: { image: { repository: 'typo/pravega' }, options: { a: 'b' } } });
  await world.run();
  t.equal(containerOf(world.get('StatefulSet', NEW_SET)).image, 'typo/pravega:0.11.0');
  t.strictSame([controllerOf(world).spec, world.get('ConfigMap', 'example-pravega-controller').data], before);
});

t.test('a step fails after rollbacktimeout without progress; a pause does not count', async (t) => {
  const world = await World.running(beta({ version: '0.10.0', pravega: { rollbacktimeout: 3 } }));
  world.waitingReason = brokenAt(STORE, '0.11.0', 'ContainerCreating');
  await world.edit({ version: '0.11.0' });
  await world.run();
  world.parent.metadata.annotations = { 'keelhook/paused': 'true' };
  await world.sync();
  world.wait(3600);
  world.parent.metadata.annotations = {};
  await world.run();
  world.wait(178);
  t.equal((await world.run()).resyncAfterSeconds, 30);
  t.has(world.condition('Upgrading'), { status: 'True', reason: 'Updating Segmentstore', message: '1' });
  world.wait(2);
  await world.run();
  t.match(
    world.condition('Error').message,
    'pravega-segmentstore pods did not reach 0.11.0: no progress for 3 minutes',
  );
});

t.test("only the main container's trouble fails an upgrade", async (t) => {
  const world = await World.running(beta({ version: '0.10.0' }));
  world.waitingReason = brokenAt(STORE, '0.11.0', 'ContainerCreating');
  await world.edit({ version: '0.11.0' });
  await world.run();
  const { status } = world.get('Pod', `${NEW_SET}-0`);
  for (const containerStatuses of [
    undefined,
    [{ name: 'sidecar', state: { waiting: { reason: 'CrashLoopBackOff' } } }],
  ]) {
    Object.assign(status, { containerStatuses });
    await world.sync();
    t.equal(world.condition('Upgrading').status, 'True');
  }
});

t.test("a Deployment's deadline fails the upgrade, but not the rollback after it", async (t) => {
  const world = await World.running(beta({ version: '0.10.0' }));
  world.waitingReason = brokenAt(CONTROLLER, '0.11.0', 'ContainerCreating');
  await world.edit({ version: '0.11.0' });
  await world.run();
  const verdict = { type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' };
  controllerOf(world).status.conditions = [{ ...verdict, lastUpdateTime: world.now.toISOString() }];
  await world.run();
  t.match(world.condition('Error').message, 'ProgressDeadlineExceeded');
  world.wait(60);
  world.waitingReason = brokenAt(CONTROLLER, '0.10.0', 'ContainerCreating');
  await world.edit({ version: '0.10.0' });
  await world.run();
  t.has(world.condition('RollbackInProgress'), { status: 'True', reason: 'Updating Controller' });
  world.wait(601);
  await world.run();
  t.equal(world.condition('Error').reason, 'RollbackFailed');
});

for (const [way, version] of [
  ['a new version', '0.11.1'],
  ['pods that recover', '0.10.0'],
]) {
  t.test(`a failed rollback is ended by ${way}`, async (t) => {
    const world = await failedUpgrade(beta({ version: '0.10.0' }), STORE, '0.11.0');
    world.waitingReason = brokenAt(STORE, '0.10.0', 'CrashLoopBackOff');
    await world.edit({ version: '0.10.0' });
    await world.run();
    t.equal(world.condition('Error').reason, 'RollbackFailed');
    t.equal(world.events.at(-1).reason, 'ROLLBACK_ERROR');
    if (version === '0.10.0') world.setWaiting(`${NEW_SET}-0`);
    await world.edit({ version });
    await world.run();
    t.strictSame([world.status.currentVersion, world.condition('Ready').status], [version, 'True']);
  });
}

t.test('a rollback that fails half way goes on once its pods are repaired', async (t) => {
  const world = await failedUpgrade(beta({ version: '0.10.0' }), CONTROLLER, '0.11.0');
  world.waitingReason = brokenAt(CONTROLLER, '0.10.0', 'CrashLoopBackOff');
  await world.edit({ version: '0.10.0', pravega: { segmentStoreReplicas: 2 } });
  await world.run();
  t.equal(world.condition('Error').reason, 'RollbackFailed');
  t.equal(versionOfTemplate(world.get('StatefulSet', NEW_SET)), '0.11.0', 'the segment stores have not had their turn');
  world.setWaiting(controllerPodOf(world).metadata.name);
  await world.run();
  t.equal(versionOfTemplate(world.get('StatefulSet', NEW_SET)), '0.10.0');
  t.strictSame([world.condition('Error').status, world.condition('Ready').status], ['False', 'True']);
});

t.test('across 0.7.0, segment stores move two at a time', async (t) => {
  const world = await World.running(beta({ version: '0.6.1', pravega: { segmentStoreReplicas: 5 } }));
  await world.edit({ version: '0.7.0' });
  const splits = new Set();
  await world.run(() => {
    splits.add([OLD_SET, NEW_SET].map((name) => world.get('StatefulSet', name)?.spec.replicas ?? '-').join(' '));
    return world.status.currentVersion === '0.7.0';
  });
  t.strictSame([...splits], ['5 -', '5 0', '3 2', '1 4', '0 5', '- 5']);
  t.strictSame(world.names('PersistentVolumeClaim'), []);
});

t.test('a failed crossing leaves the controller alone, and rolls back to the old set only', async (t) => {
  const world = await failedUpgrade(beta({ version: '0.6.1' }), STORE, '0.7.0.xyz');
  t.strictSame([world.condition('Error').reason, world.status.currentVersion], ['UpgradeFailed', '0.6.1']);
  t.equal(controllerOf(world).metadata.generation, 1);
  await world.edit({ version: '0.6.1' });
  await world.run();
  t.strictSame(
    [
      world.condition('Error').status,
      world.status.targetVersion,
      world.status.versionHistory,
      world.names('StatefulSet'),
    ],
    ['False', undefined, ['0.6.1'], [OLD_SET]],
  );
});

t.test('Ready says when pods cannot be created', async (t) => {
  const world = await World.running(beta());
  controllerOf(world).status.conditions = [{ type: 'ReplicaFailure', status: 'True', message: 'exceeded quota' }];
  await world.sync();
  t.match(world.condition('Ready'), { reason: 'PodsNotCreated', message: 'exceeded quota' });
  world.list('Pod').forEach(world.remove);
  world.get('StatefulSet', NEW_SET).status.replicas = 0;
  await world.sync();
  t.match(world.condition('Ready').message, `StatefulSet ${NEW_SET} has created no pod`);
});
