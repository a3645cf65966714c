import { join } from 'node:path';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane } from '#support/lab/index.js';
import { EXAMPLES, needsUpstream, upstream } from '#support/paths.js';
import { eventually } from '#support/processes.js';
import {
  BYPASS,
  countsOf,
  CRD_SOURCE,
  labOptions,
  lockEntry,
  risingWave,
  scaleView,
} from '#support/risingwave/index.js';
import { refusalOf, startViewLab } from '#support/risingwave/lab.js';

const TIERS = [{ group: 'steady', priority: 1, maxReplicas: 2 }, { group: 'spot' }];

await t.test(`views under ${DRIVER}, with ${CRD_SOURCE}`, { skip: await lacksControlPlane() }, async (t) => {
  const steps = await startViewLab(t, labOptions());
  const { lab, api, createTarget, createView, kubectl, setCount, holders } = steps;
  const { untilCounts, untilLocked, untilGone, untilEvent } = steps;
  await lab.startDriver();

  const scale = (view, replicas) => kubectl(view, ['scale', `rwsv/${view.metadata.name}`, `--replicas=${replicas}`]);
  const applyFile = async (file, targetName, viewName) => {
    const namespace = await lab.createNamespace();
    const [target, view] = [
      risingWave(undefined, { namespace, name: targetName }),
      scaleView({}, { namespace, name: viewName }),
    ];
    return { target, view, ...(await kubectl(view, ['apply', '-f', file])) };
  };

  await t.test("RisingWave's samples", needsUpstream, async (t) => {
    const file = upstream('risingwave', 'samples', 'sv-example-frontend.yaml');
    const { target, view, code, stderr } = await applyFile(file, 'sv-example', 'sv-example-frontend');
    t.strictSame([code, stderr], [0, '']);
    await untilLocked(view);
    await scale(view, 3);
    await untilCounts(target, { '': 3 });
    t.match(await setCount(target, 0, 4), { status: 422, message: 'group is locked (update)' });
    t.equal((await kubectl(view, ['delete', 'rwsv', view.metadata.name])).code, 0);
    t.equal(await setCount(target, 0, 4), undefined);

    const broken = await applyFile(upstream('risingwave', 'samples', 'sv-spot-compactor.yaml'));
    t.match(broken, { code: 1, stderr: 'spec.targetRef: target risingwave not found' });
  });

  await t.test('a scaled RisingWave takes a server-side apply without the counts', needsUpstream, async (t) => {
    const namespace = await lab.createNamespace();
    const withCount = (count) => risingWave({ frontend: { '': count } }, { namespace });
    const apply = (count, ...flags) => lab.kubectl(['apply', '-f', '-', ...flags], withCount(count));
    await apply(1, '--server-side');
    await scale(await createView(withCount(1)), 3);
    await untilCounts(withCount(1), { '': 3 });
    t.equal((await apply(undefined, '--server-side')).code, 0);
    t.match(await apply(undefined), { code: 1, stderr: 'group is locked' }, 'a client-side one replaces the list');
    t.strictSame(countsOf(await api.reread(withCount(1))), { '': 3 });
  });

  await t.test("the manual's first commands", async (t) => {
    const { target, view } = await applyFile(join(EXAMPLES, 'risingwave-spot.yaml'), 'orders', 'orders-compactors');
    t.equal((await kubectl(view, ['wait', 'rwsv/orders-compactors', '--for=jsonpath={.status.locked}=true'])).code, 0);
    await scale(view, 5);
    await untilCounts(target, { steady: 2, spot: 3 }, 'compactor');
  });

  const target = await createTarget({ frontend: { free: 1, spot: 2, steady: undefined } });
  const view = await createView(target, { scalePolicy: TIERS });

  await t.test('creation keeps the total, and kubectl scale moves the groups', async (t) => {
    await untilCounts(target, { steady: 2, spot: 0 });
    for (const [total, steady, spot] of [
      [7, 2, 5],
      [0, 0, 0],
      [3, 2, 1],
    ]) {
      t.equal((await scale(view, total)).code, 0);
      t.strictSame(countsOf(await untilCounts(target, { steady, spot })), { free: 1, steady, spot });
    }
    const { uid } = view.metadata;
    const expected = lockEntry('view', { steady: 2, spot: 1 }, { uid, generation: 4 });
    t.strictSame((await api.reread(target)).status.scaleViews, [expected]);
    t.equal((await refusalOf(api.patch(view, { spec: { replicas: -1 } }, '/scale'))).status, 422);
  });

  await t.test('ready pods reach the status, the columns and the scale subresource', async (t) => {
    const none = { running: 0, target: 0 };
    const groups = ['free', 'steady', 'spot'].map((name) => ({ name, running: 1, target: 1 }));
    const frontend = { running: 3, target: 4, groups };
    const componentReplicas = { meta: none, compute: none, compactor: none, standalone: none, frontend };
    await api.patch(target, { status: { componentReplicas } }, '/status');
    await lab.until(view, 'two ready pods', ({ status }) => status.replicas === 2);
    t.match((await kubectl(view, ['get', 'rwsv'])).stdout, /view +rw +frontend +2 +3 +true/);
    t.has(await api.send('GET', `${await api.pathOf(view)}/scale`), {
      spec: { replicas: 3 },
      status: { replicas: 2, selector: view.spec.labelSelector },
    });
  });

  await t.test('a settled view causes no writes', async (t) => {
    const { writes, syncs } = await lab.writesWhileSettled(view, 3);
    t.strictSame(writes, []);
    t.ok(syncs > 0, `${syncs} syncs`);
  });

  await t.test('replacing the view with its manifest changes nothing', async (t) => {
    const { spec, metadata } = await api.reread(view);
    t.has(await kubectl(view, ['replace', '-f', '-'], scaleView()), { code: 0, stderr: '' });
    const replaced = await lab.until(view, 'its finalizer', (live) => live.metadata.finalizers?.length === 1);
    t.strictSame([replaced.spec, replaced.metadata.generation], [spec, metadata.generation]);
    t.match(await refusalOf(api.patch(view, { spec: { targetRef: { component: 'meta' } } })), { status: 422 });
  });

  await t.test('a locked group refuses other writers, and nothing else does', async (t) => {
    t.match(await setCount(target, 1, 9), { status: 422, message: 'nodeGroups[1].replicas: group is locked (update)' });
    const removal = { spec: { components: { frontend: { nodeGroups: [{ name: 'steady', replicas: 2 }] } } } };
    t.match(await refusalOf(api.patch(target, removal)), { status: 422, message: 'group is locked (delete)' });
    t.match(await refusalOf(createView(target, {}, 'second')), { status: 409, message: /spot.* is locked by .*view/ });
    t.equal(await setCount(target, 0, 5), undefined);

    await api.patch(target, { metadata: { annotations: { [BYPASS]: 'True' } } });
    t.equal(await setCount(target, 1, 9), undefined, 'the bypass lets an edit in');
    t.has(countsOf(await untilCounts(target, { spot: 1 })), { free: 5 }, 'and the view undoes it');
    await api.patch(target, { metadata: { annotations: null } });
  });

  await t.test('a refused write is an Event, and does not outlast its cause', async (t) => {
    const apiVersion = 'admissionregistration.k8s.io/v1';
    const [group, version] = target.apiVersion.split('/');
    const rule = { apiGroups: [group], apiVersions: [version], resources: ['risingwaves'], operations: ['UPDATE'] };
    const metadata = { name: 'small-frontends' };
    const validations = [{ expression: 'object.spec.components.frontend.nodeGroups.all(g, g.replicas < 20)' }];
    const spec = { matchConstraints: { resourceRules: [rule] }, validations };
    await api.create({ apiVersion, kind: 'ValidatingAdmissionPolicy', metadata, spec });
    const binding = await api.create({
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    });
    await eventually('the policy', () => setCount(target, 0, 20));
    await setCount(target, 0, 1);

    await scale(view, 30);
    t.match(await untilEvent(view, 'EffectFailed'), { type: 'Warning', message: 'small-frontends' });
    t.ok((await api.reread(view)).status.locked);
    await scale(view, 4);
    await untilCounts(target, { steady: 2, spot: 2 });
    await api.delete(binding);
  });

  await t.test('deleting the view frees the groups at their last counts', async (t) => {
    await api.delete(view);
    await untilGone(view);
    t.strictSame([await holders(target), countsOf(await api.reread(target)).spot], [[], 2]);
    t.equal(await setCount(target, 1, 9), undefined);
  });

  await t.test('a view leaves a re-created target alone, and can be deleted without one', async (t) => {
    const first = await createTarget();
    const orphan = await untilLocked(await createView(first));
    await api.delete(first);
    await untilEvent(orphan, 'TargetGone');
    await lab.until(orphan, 'no lock', ({ status }) => !status.locked);
    const second = await api.create(risingWave({ frontend: { '': 6 } }, { namespace: first.metadata.namespace }));
    await scale(orphan, 2);
    await api.delete(orphan);
    await untilGone(orphan);
    t.equal((await api.reread(second)).metadata.resourceVersion, second.metadata.resourceVersion);
  });

  await t.test("an autoscaler drives the example, and the selector finds its groups' pods", async (t) => {
    const file = join(EXAMPLES, 'risingwave-autoscaled.yaml');
    const { target, view, code, stderr } = await applyFile(file, 'clicks', 'clicks-frontends');
    t.strictSame([code, stderr], [0, '']);
    // With no metrics here, only its bounds can move an autoscaler.
    await kubectl(view, ['patch', 'hpa/clicks-frontends', '-p', '{"spec":{"minReplicas":5}}']);
    await untilCounts(target, { east: 3, west: 2 });
    t.equal(
      (await kubectl(view, ['apply', '-f', '-'], scaleView({ targetRef: { name: 'clicks' } }, view.metadata))).code,
      0,
    );
    t.equal((await api.reread(view)).spec.replicas, 5, 'applying the view again keeps its total');

    const plain = await createTarget({ frontend: { '': 1, spot: 1, free: 1 } });
    const { spec } = await createView(plain, { scalePolicy: [{ group: '' }, { group: 'spot' }] });
    for (const group of ['', 'spot', 'free']) {
      const labels = { 'risingwave/name': 'rw', 'risingwave/component': 'frontend', 'risingwave/group': group };
      const metadata = { namespace: plain.metadata.namespace, name: group || 'plain', labels };
      await api.create({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [{ name: 'a', image: 'a' }] } });
    }
    const { stdout } = await kubectl(plain, ['get', 'pods', '-o', 'name', '-l', spec.labelSelector]);
    t.equal(stdout, 'pod/plain\npod/spot\n');
  });

  await t.test('no sync failed', async (t) => {
    const events = await api.list({ apiVersion: 'v1', kind: 'Event' });
    t.strictSame(
      events.filter(({ reason }) => reason === 'SyncError').map(({ message }) => message),
      [],
    );
  });
});
