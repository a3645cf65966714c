import t from 'tap';
import { condition } from '#dist/kit/index.js';
import { planWrites } from '#dist/model/apply.js';
import { NOW, stored, sync } from '#support/offline.js';
import { configMap, defineWidget, recordingCluster, widget } from '#support/widget.js';

const READY = condition('Ready', true, 'Available', 'Up');
const later = (seconds) => new Date(NOW.getTime() + seconds * 1000);

function widgetWith(conditions) {
  return defineWidget({
    kstatus: { stalled: ['Broken'], settled: ['Stopped'], recovering: ['Mending'] },
    plan: ({ parent }) => ({
      children: parent.spec.size === 0 ? [] : [{ ...configMap('w'), data: { size: String(parent.spec.size) } }],
      status: { conditions },
    }),
  });
}

const verdictOf = ({ status }) =>
  status.conditions
    .filter(({ type }) => ['Reconciling', 'Stalled'].includes(type))
    .map(({ type, status, reason }) => `${type}=${status} ${reason}`);

const operator = widgetWith([READY]);
const parent = stored(widget({ size: 1 }));
const children = planWrites(parent, [], (await sync(operator, parent)).children).map(({ object }) => object);

t.test("the two conditions follow from the kind's own", async (t) => {
  for (const [conditions, expected] of [
    [[READY], []],
    [[condition('Ready', false, 'Stopped', '')], []],
    [[condition('Ready', false, 'Starting', '')], ['Reconciling=True Starting']],
    [[READY, condition('Progressing', true, 'RollingOut', '')], ['Reconciling=True RollingOut']],
    [[READY, condition('Degraded', true, 'Lagging', '')], ['Reconciling=True Lagging']],
    [
      [condition('Ready', false, 'Starting', ''), condition('Progressing', false, 'Broken', '')],
      ['Stalled=True Broken'],
    ],
    [[condition('Ready', false, 'Mending', ''), condition('Error', true, 'Broken', '')], ['Reconciling=True Mending']],
    [[READY, condition('Stalled', true, 'Copied', '')], []],
  ]) {
    t.strictSame(verdictOf(await sync(widgetWith(conditions), parent, { children })), expected);
  }
});

t.test('a held parent is stalled, a paused one is not, and a kind that does not ask gets neither', async (t) => {
  const held = await sync(operator, widget({ size: 99 }), { children });
  t.strictSame(verdictOf(held), ['Stalled=True InvalidSpec']);
  const paused = widget({}, { annotations: { 'keelhook/paused': 'true' } }, held.status);
  t.strictSame(verdictOf(await sync(operator, paused, { children })), []);
  const plain = defineWidget({ plan: () => ({ children: [configMap('w')], status: { conditions: [READY] } }) });
  t.strictSame(verdictOf(await sync(plain, parent)), []);
});

t.test('a child that has yet to be created, updated or deleted keeps it reconciling', async (t) => {
  for (const [size, observed] of [
    [1, []],
    [2, children],
    [0, children],
  ]) {
    const reply = await sync(operator, widget({ size }), { children: observed });
    t.strictSame(verdictOf(reply), ['Reconciling=True ApplyingChildren']);
    t.match(reply.status.conditions.at(-1).message, /apply ConfigMap w;/);
    t.equal(reply.resyncAfterSeconds, 10);
  }
});

t.test('a refused child', async (t) => {
  const edited = stored(widget({ size: 2 }));
  const waiting = { ...edited, status: (await sync(operator, edited, { children })).status };
  const syncError = (cause, first = 0, last = 18) => ({
    message: `Sync error: can't reconcile children for Widget default/w: ${cause}`,
    firstTimestamp: later(first).toISOString(),
    lastTimestamp: later(last).toISOString(),
  });
  const syncAt = (seconds, object, events) => {
    const syncErrors = async () => events ?? Promise.reject(new Error('forbidden'));
    return sync(operator, object, {
      children,
      now: later(seconds),
      cluster: { ...recordingCluster([object]), syncErrors },
    });
  };
  const QUOTA = 'configmaps "w" is forbidden: exceeded quota: small';
  const APPLYING = ['Reconciling=True ApplyingChildren'];

  const refused = await syncAt(20, waiting, [syncError('older', 0, 5), syncError(QUOTA)]);
  t.strictSame(verdictOf(refused), ['Stalled=True ChildRefused']);
  t.equal(refused.status.conditions.at(-1).message, `The API server refuses a change to a child: ${QUOTA}`);

  t.strictSame(
    verdictOf(await syncAt(20, waiting, [syncError(QUOTA, 17)])),
    APPLYING,
    'not for an error that just began',
  );
  t.strictSame(verdictOf(await syncAt(90, waiting, [syncError(QUOTA)])), APPLYING, 'nor for one that has ended');
  t.strictSame(verdictOf(await syncAt(20, waiting, [{ ...syncError(''), message: 'hook failed' }])), APPLYING);
  t.strictSame(verdictOf(await syncAt(20, waiting, undefined)), APPLYING, 'unreadable Events fail no sync');

  const stalled = { ...edited, status: refused.status };
  t.strictSame((await syncAt(4000, stalled, [])).status, refused.status, 'it outlasts the Event');
  t.strictSame(verdictOf(await syncAt(25, stored(stalled, { generation: 2 }), [syncError(QUOTA)])), APPLYING);
  t.strictSame(verdictOf(await syncAt(25, { ...stalled, spec: { size: 1 } }, [syncError(QUOTA)])), []);

  for (const value of [
    '"hunter2"',
    '"a\\": hunter2"',
    'core.Env{Value:"hunter2", Raw:[]byte{0x68}}',
    '{"a":["hunter2"]}',
  ]) {
    const cause = `ConfigMap "w" is invalid: data: Invalid value: ${value}: field is immutable`;
    const { message } = (await syncAt(20, waiting, [syncError(cause)])).status.conditions.at(-1);
    t.match(message, /ConfigMap "w" is invalid: data: Invalid value: .*: field is immutable$/);
    t.notMatch(message, /hunter2|0x68/);
  }
});
