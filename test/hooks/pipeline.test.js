import t from 'tap';
import { customize } from '#dist/hooks/customize.js';
import { readParent } from '#dist/kit/contract/parent.js';
import {
  condition,
  configMaps,
  deleteObject,
  emitEvent,
  KeelhookError,
  patchObject,
  problem,
  secrets,
} from '#dist/kit/index.js';
import { LAST_APPLIED } from '#dist/kit/kube/last-applied.js';
import { stored, sync } from '#support/offline.js';
import { configMap, defineWidget, recordingCluster, secret, widget } from '#support/widget.js';

const DELETED = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const PAUSED = { annotations: { 'keelhook/paused': 'true' } };
const planning = (plan, rest) => defineWidget({ plan: () => ({ children: [], status: {}, ...plan }), ...rest });
const label = patchObject(secrets, secret('s'), { merge: { metadata: { labels: { a: 'b' } } } });
const outcomes = ({ effects }) => effects.map(({ outcome }) => outcome);
const live = (refuse) => recordingCluster([stored(widget())], refuse);

t.test("a reply has only Metacontroller's keys, and children in the parent's namespace", async (t) => {
  const { reply } = await sync(planning({ children: [configMap('c')], resyncAfter: 2.5, finalized: true }), widget());
  t.strictSame(reply, {
    status: { conditions: [], observedGeneration: 1 },
    children: [configMap('c', { namespace: 'default' })],
    resyncAfterSeconds: 2.5,
  });
});

t.test('a decorator answers with attachments and annotations, and no observedGeneration', async (t) => {
  const operator = planning({ status: { note: 'n' }, annotations: { a: 'b', c: null } }, { controller: 'decorator' });
  t.strictSame((await sync(operator, widget())).reply, {
    status: { note: 'n', conditions: [] },
    attachments: [],
    annotations: { a: 'b', c: null },
  });
});

t.test('a faulty plan fails the whole call, before any effect', async (t) => {
  for (const [plan, fault] of [
    [{ children: [secret('s')] }, 'Secret s of v1 is not of a declared child kind'],
    [{ children: [configMap('c'), configMap('c')] }, 'ConfigMap c appears twice'],
    [{ children: [configMap('C')] }, 'has an invalid name'],
    [{ children: [configMap('c', { namespace: 'other' })] }, "outside the parent's namespace"],
    [{ children: [configMap('c', { resourceVersion: '1' })] }, 'return hold(child)'],
    [{ children: [{ ...configMap('c'), data: { a: '<'.repeat(50_000) } }] }, 'too large'],
    [{ status: { stray: 1 } }, 'status.stray: is not in the schema'],
    [{ status: { note: 1 } }, 'status.note: must be a string'],
    [{ annotations: { a: 'b' } }, 'only a decorator'],
    [{ effects: [label, deleteObject(configMaps, configMap('c'))] }, 'not among the declared permissions'],
    [{ effects: [label, { ...label, subresource: 'status' }] }, 'not among the declared permissions'],
    [{ effects: [label, { type: 'promote' }] }, 'has no perform function'],
  ]) {
    const cluster = live();
    await t.rejects(sync(planning({ effects: [label], ...plan }), widget(), { cluster }), {
      code: 'InvalidPlan',
      message: fault,
    });
    t.strictSame(cluster.writes(), []);
  }
});

t.test("a condition's time moves only when its status does", async (t) => {
  const before = {
    conditions: [{ type: 'Ready', status: 'True', reason: 'Old', lastTransitionTime: '2020-01-01T00:00:00Z' }],
  };
  const timeAfter = async (holds) => {
    const operator = planning({ status: { conditions: [condition('Ready', holds, 'New', 'why')] } });
    return (await sync(operator, widget({}, {}, before))).status.conditions[0].lastTransitionTime;
  };
  t.equal(await timeAfter(true), '2020-01-01T00:00:00Z');
  t.equal(await timeAfter(false), '2026-01-02T03:04:05Z');
});

t.test('a paused or unplannable parent keeps every child and performs nothing', async (t) => {
  const applied = configMap('kept', { namespace: 'default' });
  const children = [
    configMap('kept', {
      namespace: 'default',
      resourceVersion: '4',
      annotations: { [LAST_APPLIED]: JSON.stringify(applied) },
    }),
    configMap('adopted', { namespace: 'default', resourceVersion: '5' }),
  ];
  const validate = ({ spec }) => (spec.size === 2 ? [problem(['spec', 'size'], 'is even')] : []);
  for (const [parent, ready] of [
    [widget({}, PAUSED), { status: 'Unknown', reason: 'Paused', message: /keelhook\/paused/ }],
    [widget({ size: 'big' }), { status: 'False', reason: 'InvalidSpec', message: /spec.size: must be a whole number/ }],
    [widget({ size: 2 }), { status: 'False', reason: 'InvalidSpec', message: /spec.size: is even/ }],
    [widget([]), { status: 'False', reason: 'InvalidSpec', message: /spec: must be a map/ }],
  ]) {
    const cluster = live();
    const result = await sync(
      planning({ effects: [label] }, { validate }),
      { ...parent, status: { note: 'kept' } },
      { children, cluster },
    );
    t.strictSame(result.children, [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'adopted', namespace: 'default' } },
      applied,
    ]);
    t.match(result.status, { note: 'kept', conditions: [{ type: 'Ready', ...ready }] });
    t.strictSame(cluster.writes(), []);
  }
});

t.test('a stale request performs nothing', async (t) => {
  for (const current of [[], [stored(widget(), { resourceVersion: '8' })], [stored(widget(), { uid: 'another' })]]) {
    const cluster = recordingCluster(current);
    await t.rejects(sync(planning({ effects: [label] }), widget(), { cluster }), { code: 'StaleRequest' });
    await t.rejects(sync(planning({ status: { note: 'new' } }), widget(), { cluster }), { code: 'StaleRequest' });
    await t.rejects(sync(planning({}), widget({}, PAUSED), { cluster }), { code: 'StaleRequest' });
    t.strictSame(cluster.writes(), []);
  }
  await t.rejects(
    sync(planning({}), widget(), { cluster: live({ get: 500 }) }),
    { code: 'ClusterUnavailable' },
    'nor does an unchecked one',
  );
});

t.test('a reply that changes nothing costs no API call', async (t) => {
  const { status } = await sync(planning({}), widget());
  const cluster = live();
  await sync(planning({}), widget({}, {}, status), { cluster });
  t.strictSame(cluster.calls, []);
});

t.test("effects run in order, conditionally, in the parent's namespace", async (t) => {
  const cluster = live();
  const operations = patchObject(secrets, secret('s'), { operations: [{ op: 'remove', path: '/data' }] });
  const result = await sync(planning({ effects: [label, operations, deleteObject(secrets, secret('s'))] }), widget(), {
    cluster,
  });
  t.strictSame(outcomes(result), ['done', 'done', 'done']);
  t.has(cluster.writes(), [
    {
      verb: 'patch',
      namespace: 'default',
      body: { merge: { metadata: { labels: { a: 'b' }, resourceVersion: '3' } } },
    },
    {
      verb: 'patch',
      body: { operations: [{ op: 'replace', path: '/metadata/resourceVersion', value: '3' }, { op: 'remove' }] },
    },
    { verb: 'delete', namespace: 'default', name: 's', uid: 'uid-s' },
  ]);
});

t.test('an effect with nothing to be conditional on is not sent', async (t) => {
  const unobserved = { metadata: { name: 's' } };
  for (const effect of [deleteObject(secrets, unobserved), patchObject(secrets, unobserved, { merge: {} })]) {
    const cluster = live();
    t.strictSame(
      [outcomes(await sync(planning({ effects: [effect] }), widget(), { cluster })), cluster.writes()],
      [['failed'], []],
    );
  }
});

t.test('the first failure stops the rest, and shows in the status until it is over', async (t) => {
  const copyConditions = ({ parent }) => ({
    children: [configMap('c')],
    status: { conditions: parent.status?.conditions },
    effects: [label, deleteObject(secrets, secret('s'))],
  });
  const operator = defineWidget({ plan: copyConditions });
  const failed = await sync(operator, widget(), { cluster: live({ patch: 403 }) });
  t.strictSame([outcomes(failed), failed.children.length, failed.resyncAfterSeconds], [['failed', 'skipped'], 1, 10]);
  t.has(failed.status.conditions, [
    { type: 'EffectFailed', status: 'True', message: 'patch Secret s: the API server answered 403' },
  ]);
  t.equal(
    (await sync(operator, widget(), { cluster: live({ patch: 409 }) })).resyncAfterSeconds,
    1,
    'a conflict is retried sooner',
  );
  t.strictSame((await sync(operator, widget({}, {}, failed.status), { cluster: live() })).status.conditions, []);
});

t.test('only a kind that asks for it plans again after a conflict, and only once', async (t) => {
  const attempts = async (replansOnConflict, patch) =>
    outcomes(await sync(planning({ effects: [label] }, { replansOnConflict }), widget(), { cluster: live({ patch }) }));
  t.strictSame(await attempts(true, 409), ['failed', 'failed']);
  t.strictSame(await attempts(true, 403), ['failed']);
  t.strictSame(await attempts(undefined, 409), ['failed']);
});

t.test('an Event is named after its cause, and its failure stops nothing', async (t) => {
  const operator = planning({ effects: [emitEvent('Normal', 'Hello', 'there'), label] });
  const cluster = live();
  await sync(operator, widget(), { cluster });
  await sync(operator, widget(), { cluster, now: new Date(0) });
  const [first, , second] = cluster.writes();
  t.equal(first.name, second.name);
  t.has(first.body, { type: 'Normal', reason: 'Hello', involvedObject: { kind: 'Widget', uid: 'uid-1' } });
  t.strictSame(outcomes(await sync(operator, widget(), { cluster: live({ create: 409 }) })), ['done', 'done']);
  const refused = await sync(operator, widget(), { cluster: live({ create: 403 }) });
  t.strictSame([outcomes(refused), refused.status.conditions], [['failed', 'done'], []]);
});

t.test("observations reach the plan, and the results of a kind's own effects reach settle", async (t) => {
  const operator = defineWidget({
    observe: async (_input, { get }) => (await get(secrets, 's')).metadata.uid,
    plan: ({ observed }) => ({
      children: [],
      status: { note: `saw ${observed}` },
      effects: [{ type: 'greet', whom: 'you' }],
    }),
    perform: async ({ whom }) => `greeted ${whom}`,
    settle: ({ status }, [{ value, outcome }]) => ({ status: { note: `${status.note}, ${value ?? outcome}` } }),
  });
  const noteWith = async (cluster) => (await sync(operator, widget(), { cluster })).status.note;
  t.equal(await noteWith(recordingCluster([stored(widget()), secret('s')])), 'saw uid-s, greeted you');
  t.equal(await noteWith(live()), 'saw undefined, greeted you', 'a failed observation');
  t.equal(await noteWith(undefined), 'saw undefined, skipped', 'no cluster');
});

t.test("settle may replace the plan's children, which are guarded like any others", async (t) => {
  const syncWith = (children) => {
    const plan = { children: [configMap('planned')], effects: [{ type: 'draw' }], decision: 'to draw' };
    const own = {
      perform: async () => 'drawn',
      settle: ({ status }, [{ value }]) => ({ status, children: children(value) }),
    };
    return sync(planning(plan, own), widget(), { cluster: live() });
  };
  const { reply, decision } = await syncWith((name) => [configMap(name)]);
  t.strictSame([reply.children, decision], [[configMap('drawn', { namespace: 'default' })], 'to draw']);
  t.strictSame((await syncWith(() => undefined)).reply.children, [configMap('planned', { namespace: 'default' })]);
  await t.rejects(
    syncWith((name) => [configMap(name), configMap(name)]),
    /appears twice/,
  );
});

t.test('only our own error messages reach a status', async (t) => {
  const messageFor = async (error) => {
    const operator = planning({ effects: [{ type: 'login' }] }, { perform: () => Promise.reject(error) });
    return (await sync(operator, widget(), { cluster: live() })).status.conditions[0].message;
  };
  t.equal(await messageFor(new TypeError('bad password hunter2')), 'login: unexpected TypeError');
  t.equal(await messageFor(new KeelhookError('Internal', 'no route')), 'login: no route');
});

t.test('a peer that never answers is cut off at the deadline', async (t) => {
  let signal;
  const observe = (_input, access) => new Promise(() => ({ signal } = access));
  const { observeFailure, children } = await sync(defineWidget({ observe }), widget(), { cluster: live() });
  t.strictSame([observeFailure, signal.aborted, children.length], ['no answer before the deadline', true, 1]);
});

t.test('finalize', async (t) => {
  const finalize = () => ({ children: [], status: {}, effects: [deleteObject(secrets, secret('s'))], finalized: true });
  const operator = defineWidget({ finalize, validate: () => [problem(['spec'], 'breaks a rule')] });
  const outcome = async (parent, cluster) => {
    const { finalized } = await sync(operator, parent, { hook: 'finalize', cluster });
    return { finalized, writes: cluster?.writes().length };
  };
  t.strictSame(
    await outcome(widget({}, DELETED), live()),
    { finalized: true, writes: 1 },
    'cleans up although a rule is broken',
  );
  t.strictSame(
    await outcome(widget({}, DELETED), live({ delete: 500 })),
    { finalized: false, writes: 1 },
    'waits for its effects',
  );
  t.equal((await outcome(widget({}, DELETED))).finalized, false, 'also when there is no cluster');
  t.strictSame(
    await outcome(widget({}, { ...DELETED, ...PAUSED }), live()),
    { finalized: false, writes: 0 },
    'waits while paused',
  );
  const cluster = live();
  t.strictSame(
    await outcome(widget({ size: 'big' }, DELETED), cluster),
    { finalized: true, writes: 1 },
    'lets an unreadable parent go',
  );
  t.match(
    cluster.writes()[0],
    { verb: 'create', body: { type: 'Warning', reason: 'CleanUpSkipped', message: /remains.*spec\.size/ } },
    'and only says that its clean-up was skipped',
  );
  t.strictSame(
    await outcome(widget(), live()),
    { finalized: true, writes: 0 },
    'destroys nothing of a parent that nobody deleted',
  );
});

t.test('customize scopes each rule to the namespace, and leaves out those that would select everything', async (t) => {
  const related = ({ spec }) => [
    { resource: secrets, names: spec.target ? [spec.target, spec.target] : [] },
    { resource: configMaps, labels: spec.options ?? {} },
  ];
  const operator = defineWidget({ related });
  const rulesFor = (spec) => customize(operator, readParent(operator, stored(widget(spec)))).relatedResources;
  t.strictSame(rulesFor({ target: 's', options: { a: 1 }, size: 'broken' }), [
    { apiVersion: 'v1', resource: 'secrets', namespace: 'default', names: ['s'] },
    { apiVersion: 'v1', resource: 'configmaps', namespace: 'default', labelSelector: { matchLabels: { a: '1' } } },
  ]);
  for (const spec of [{}, 'broken']) t.strictSame(rulesFor(spec), []);
});

t.test('a related object from another namespace is not seen', async (t) => {
  const operator = defineWidget({
    plan: ({ related }) => ({ children: [], status: { note: String(related.all().length) } }),
  });
  const foreign = { ...secret('t'), metadata: { name: 't', namespace: 'other' } };
  t.equal((await sync(operator, widget(), { related: [secret('s'), foreign] })).status.note, '1');
});

t.test('a request with more children than the limit is refused', async (t) => {
  const operator = defineWidget();
  const children = Array.from({ length: 20_001 }, (_, index) => configMap(`c${index}`, { namespace: 'default' }));
  await t.rejects(sync(operator, widget(), { children }), { code: 'BodyTooLarge', message: /^children holds over/ });
});
