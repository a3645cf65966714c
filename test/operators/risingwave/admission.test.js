import t from 'tap';
import { clusterLookups } from '#dist/admission/lookups.js';
import { parseReview } from '#dist/admission/request.js';
import { review } from '#dist/admission/review.js';
import { admit, reviewOf } from '#support/offline.js';
import { lockEntry, policyOf, risingWaveScaleView, scaleView, storedRisingWave } from '#support/risingwave/index.js';
import { storedView } from '#support/risingwave/memory.js';
import { recordingCluster } from '#support/widget.js';

const SIMPLE = storedRisingWave();
const MIXED = storedRisingWave({ frontend: { spot: 3, '': 2, idle: undefined }, compute: { '': 1 } });

const create = (spec, target = SIMPLE) => admit(risingWaveScaleView, scaleView(spec), { others: [target] });
const call = async (phase, cluster, object, old) => {
  const reviewer = { operators: [risingWaveScaleView], fetchLookups: clusterLookups(cluster) };
  return (await review(phase, parseReview(reviewOf(object, { old })), reviewer)).response;
};
const only = (t, { problems }, expected) => t.match([problems.length, ...problems], [expected.length, ...expected]);

t.test('creation binds a view to its target', async (t) => {
  const { object, warnings } = await create();
  t.strictSame(object.spec, {
    targetRef: { name: 'rw', component: 'frontend', uid: 'U' },
    scalePolicy: [{ group: '' }],
    replicas: 1,
    labelSelector: 'risingwave/name=rw,risingwave/component=frontend,risingwave/group in ()',
  });
  t.strictSame(warnings, []);
  t.strictSame((await create({ targetRef: { uid: 'U' } })).object.spec, object.spec, 'the right uid may be given');

  const all = (await create({ scalePolicy: [] }, MIXED)).object.spec;
  t.strictSame([all.scalePolicy, all.replicas], [policyOf('spot', '', 'idle'), 5], "in the target's order");
  const some = (await create({ scalePolicy: policyOf('', 'idle') }, MIXED)).object.spec;
  t.match([some.labelSelector, some.replicas], [/group in \(,idle\)$/, 2]);

  const nameless = storedRisingWave();
  nameless.spec.components.frontend.nodeGroups = [{}];
  t.has((await create({}, nameless)).object.spec, { scalePolicy: [{ group: '' }], replicas: 0 });
});

t.test('a given total or selector is replaced, with a warning', async (t) => {
  const { object, warnings } = await create({ replicas: 0, labelSelector: 'a=b' });
  t.equal(object.spec.replicas, 1);
  t.strictSame(warnings.sort(), [
    'spec.labelSelector: the given value was replaced',
    'spec.replicas: the given value was replaced with 1',
  ]);
  t.strictSame((await create({ replicas: 1 })).warnings, []);
});

t.test('creation is denied, by field and cause', async (t) => {
  for (const [spec, ...expected] of [
    [{ targetRef: { name: 'other' } }, 'spec.targetRef: target risingwave not found'],
    [{ targetRef: { name: '' } }, 'spec.targetRef.name: must not be empty'],
    [{ targetRef: { name: undefined } }, 'spec.targetRef.name: is required'],
    [{ targetRef: { component: 'standalone' } }, 'spec.targetRef.component: must be one of meta, frontend'],
    [{ targetRef: { component: 'compute' } }, 'spec.scalePolicy: needs a group, but the RisingWave has no compute'],
    [{ targetRef: { uid: '123' } }, 'spec.targetRef.uid: is not the uid of the RisingWave "rw"'],
    [{ scalePolicy: policyOf('not-found') }, 'spec.scalePolicy[0]: the frontend group "not-found" is not in'],
    [{ scalePolicy: policyOf('', '') }, 'spec.scalePolicy[1]: repeats the group ""'],
    [{ scalePolicy: [{ group: '', maxReplicas: 1 }] }, 'spec.scalePolicy: needs a group without maxReplicas'],
    [{ scalePolicy: [{ group: '', maxReplicas: 0 }] }, 'without maxReplicas', '[0]: the frontend group "" has 1 now'],
    [{ scalePolicy: [{ group: '', priority: 11 }] }, 'spec.scalePolicy[0].priority: must be 10 or less'],
    [{ scalePolicy: [{}] }, 'spec.scalePolicy[0].group: is required'],
    [{ replicas: -1 }, 'spec.replicas: must be 0 or more'],
  ])
    only(t, await create(spec), expected);
  const scalePolicy = [{ group: 'spot', maxReplicas: 2 }, { group: 'gone' }, { group: 'idle', maxReplicas: -1 }];
  only(t, await create({ scalePolicy }, MIXED), ['[2].maxReplicas: must be 0 or more', '[0]: ', '[1]: ', '[2]: ']);
  only(t, await admit(risingWaveScaleView, { ...scaleView(), spec: undefined }), ['spec.targetRef: is required']);
});

t.test('a name cannot change what the selector means', async (t) => {
  only(t, await create({}, storedRisingWave({ frontend: { 'a),b in (c': 1 } })), ['[0].group: selects pods by label']);
  const name = 'n'.repeat(64);
  const long = { ...SIMPLE, metadata: { ...SIMPLE.metadata, name } };
  only(t, await create({ targetRef: { name } }, long), ['spec.targetRef.name: selects pods by label']);
});

t.test('a locked group is refused with 409, naming its holder', async (t) => {
  const cluster = recordingCluster([{ ...MIXED, status: { scaleViews: [lockEntry('first', { '': 2 })] } }]);
  const { allowed, status } = await call('validate', cluster, storedView('second'));
  t.has([allowed, status.code], [false, 409]);
  t.equal(status.message, 'spec.scalePolicy[0]: the frontend group "" is locked by RisingWaveScaleView "first"');
  for (const [name, view] of Object.entries({
    'another component': storedView('second', { targetRef: { component: 'compute' } }),
    'another group': storedView('second', { scalePolicy: policyOf('spot') }),
    "the holder's successor": storedView('first', {}, { uid: 'newer' }),
  }))
    t.ok((await call('validate', cluster, view)).allowed, name);
});

t.test('a view that no mutation completed is not stored', async (t) => {
  const { status } = await call('validate', recordingCluster([SIMPLE]), scaleView());
  t.match(status.message, /^spec.targetRef.uid: was set by no webhook/);
});

t.test('a failed read denies with its own cause', async (t) => {
  for (const phase of ['mutate', 'validate']) {
    const { status } = await call(phase, recordingCluster([SIMPLE], { get: 403 }), scaleView());
    t.match(status.message, 'reading RisingWave rw failed: the API server answered 403');
  }
});

t.test('updates', async (t) => {
  const old = storedView('view', { replicas: 7, labelSelector: 'a=b', scalePolicy: policyOf('', 'spot') });
  const update = (spec, from = old) => admit(risingWaveScaleView, scaleView({ ...from.spec, ...spec }), { old: from });
  const retarget = (change) => ({ targetRef: { ...old.spec.targetRef, ...change } });

  for (const spec of [{}, { scalePolicy: [], labelSelector: '', targetRef: { uid: '' } }]) {
    const { object } = await admit(risingWaveScaleView, scaleView(spec), { old });
    t.strictSame(object.spec, old.spec, 'the first manifest keeps what it lacks');
  }
  const scalePolicy = [{ group: 'spot', priority: 3, maxReplicas: 0 }, { group: '' }];
  t.has((await update({ replicas: 0, scalePolicy })).object.spec, { replicas: 0, scalePolicy });

  for (const [spec, expected] of [
    [retarget({ name: 'other' }), 'spec.targetRef.name: cannot be changed'],
    [retarget({ component: 'meta' }), 'spec.targetRef.component: cannot be changed'],
    [retarget({ uid: 'V' }), 'spec.targetRef.uid: cannot be changed'],
    [{ labelSelector: 'c=d' }, 'spec.labelSelector: cannot be changed'],
    [{ scalePolicy: policyOf('') }, 'spec.scalePolicy: cannot gain or lose a group'],
    [{ scalePolicy: policyOf('', 'other') }, 'spec.scalePolicy: cannot gain or lose a group'],
    [{ scalePolicy: scalePolicy.map((entry) => ({ ...entry, maxReplicas: 1 })) }, 'without maxReplicas'],
    [{ scalePolicy: [{ group: '', maxReplicas: -1 }, { group: 'spot' }] }, '[0].maxReplicas: must be 0 or more'],
  ])
    only(t, await update(spec), [expected]);

  const capped = storedView('view', { scalePolicy: [{ group: '', maxReplicas: -1 }] });
  t.strictSame((await update({ replicas: 2 }, capped)).problems, [], 'caps are judged only when the policy changes');
  const bare = storedView('view', { targetRef: { uid: undefined }, scalePolicy: undefined });
  only(t, await update({ replicas: 2 }, bare), ['uid: was not set at creation', 'spec.scalePolicy: has no group']);
  t.strictSame((await update({}, bare)).problems, [], 'an untouched spec passes, however broken');

  const cluster = recordingCluster([]);
  for (const phase of ['mutate', 'validate'])
    t.ok((await call(phase, cluster, { ...old, spec: { ...old.spec, replicas: 1 } }, old)).allowed);
  t.strictSame(cluster.calls, [], 'the target is not read');
});
