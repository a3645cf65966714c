import t from 'tap';
import { LAST_APPLIED } from '#dist/kit/kube/last-applied.js';
import { paceRollout } from '#dist/kit/workload/pacing.js';

const now = new Date('2030-01-01T00:10:00Z');
const AT_REST = { type: 'RollingUpdate', rollingUpdate: { partition: 3 } };
const ROLLING = { type: 'OnDelete' };

const setOf = (image, updateStrategy) => ({
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  metadata: { name: 'db' },
  spec: { replicas: 3, template: { spec: { containers: [{ name: 'db', image }] } }, updateStrategy },
});

/** `text` is a revision and a state, such as `old crashing`. */
function podOf(text, ordinal) {
  const [revision, state = 'ready'] = text.split(' ');
  const lastTransitionTime = state === 'hung' ? '2030-01-01T00:05:00Z' : '2030-01-01T00:05:01Z';
  const isReady = ['ready', 'stopping', 'foreign'].includes(state);
  return {
    metadata: {
      name: `db-${ordinal}`,
      uid: `uid-${ordinal}`,
      labels: { 'controller-revision-hash': revision },
      ownerReferences: [{ uid: state === 'foreign' ? 'other' : 'set', controller: true }],
      deletionTimestamp: state === 'stopping' ? lastTransitionTime : undefined,
    },
    status: {
      conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False', lastTransitionTime }],
      containerStatuses: [
        { name: 'a-sidecar', state: { running: {} } },
        { name: 'db', state: state === 'crashing' ? { waiting: {} } : { running: {} } },
      ],
    },
  };
}

/** By default the StatefulSet is on its way from `old` to `new`. A dash is a pod that does not exist. */
function pace(texts, { strategy = ROLLING, applied = setOf('new', strategy), status, ...options } = {}) {
  const pods = texts.flatMap((text, ordinal) => (text === '-' ? [] : podOf(text, ordinal)));
  const annotations = applied ? { [LAST_APPLIED]: JSON.stringify(applied) } : {};
  const observed = {
    ...setOf('new', strategy),
    metadata: { name: 'db', uid: 'set', generation: 2, annotations },
    status: {
      ...{ observedGeneration: 2, currentRevision: 'old', updateRevision: 'new', readyReplicas: 3 },
      updatedReplicas: texts.filter((text) => text.startsWith('new')).length,
      ...status,
    },
  };
  const { statefulSet, effects, ...rest } = paceRollout(setOf('new'), { observed, pods, now, ...options });
  return { strategy: statefulSet.spec.updateStrategy, deleted: effects.map(({ name }) => name), ...rest };
}

for (const [title, pods, deleted, waitingFor] of [
  ['the highest pod goes first', ['old', 'old', 'old'], ['db-2'], []],
  ['the next goes when it is back', ['old', 'old', 'new'], ['db-1'], []],
  ['none goes while one stops', ['old', 'old', 'old stopping'], [], ['db-2']],
  ['none goes while one is missing', ['-', 'old', 'old'], [], ['db-0']],
  ["none goes while one is a stranger's", ['old foreign', 'old', 'old'], [], ['db-0']],
  ['none goes while a lower one is down', ['new crashing', 'old', 'old'], [], ['db-0']],
  ['none goes during a scale-in', ['old', 'old', 'old', 'old'], [], ['db-3']],
  ['a broken pod goes before the healthy ones above it', ['old crashing', 'old', 'old'], ['db-0'], ['db-0']],
  ['so does the only unready pod', ['old', 'old unready', 'old'], ['db-1'], ['db-1']],
  ['a broken pod goes while another is down', ['new crashing', 'old', 'old crashing'], ['db-2'], ['db-0', 'db-2']],
  [
    'of several that run, only those unready for long go',
    ['old unready', 'old hung', 'old'],
    ['db-1'],
    ['db-0', 'db-1'],
  ],
]) {
  t.test(title, async (t) => {
    const paced = pace(pods);
    t.strictSame([paced.strategy, paced.deleted, paced.waitingFor], [ROLLING, deleted, waitingFor]);
  });
}

const ALL_OLD = ['old', 'old', 'old'];
const ONE_BROKEN = ['old', 'old', 'old crashing'];

t.test('a new StatefulSet is at rest', async (t) => {
  const { statefulSet } = paceRollout(setOf('new'), { observed: undefined, pods: [], now });
  t.strictSame(statefulSet, setOf('new', AT_REST));
});

t.test('no pod is deleted until it would return with the wanted template', async (t) => {
  t.hasStrict(pace(ONE_BROKEN, { strategy: AT_REST }), { strategy: ROLLING, outdated: 3 });
  for (const state of [
    { strategy: AT_REST },
    { applied: setOf('older', ROLLING) },
    { applied: null },
    { status: { observedGeneration: 1 } },
  ]) {
    t.strictSame(pace(ONE_BROKEN, state).deleted, [], JSON.stringify(state));
  }
});

t.test("the server's default strategy is applied first, so that Metacontroller can remove it", async (t) => {
  const strategy = { type: 'RollingUpdate', rollingUpdate: { partition: 0 } };
  t.strictSame(pace(ALL_OLD, { strategy, applied: setOf('new') }).strategy, AT_REST);
});

t.test('it comes to rest only when every pod is new and ready', async (t) => {
  t.strictSame(pace(['new', 'new', 'new']), { strategy: AT_REST, deleted: [], outdated: 0, waitingFor: [] });
  t.strictSame(pace(['-', 'new', 'new']).strategy, ROLLING);
  t.strictSame(pace(['-', '-', '-'], { strategy: AT_REST }).strategy, ROLLING);
  t.strictSame(pace(['-', 'new', 'new'], { strategy: AT_REST, status: { currentRevision: 'new' } }).strategy, AT_REST);
});

t.test('a rollback replaces the broken pod', async (t) => {
  t.strictSame(pace(['new', 'new', 'bad crashing'], { status: { currentRevision: 'new' } }).deleted, ['db-2']);
});

t.test('a ready pod stays if the status or the kind says that none can be spared', async (t) => {
  t.strictSame(pace(ALL_OLD, { status: { readyReplicas: 2 } }).deleted, []);
  t.strictSame(pace(ALL_OLD, { keepsReadyPods: true }).deleted, []);
  t.strictSame(pace(ONE_BROKEN, { keepsReadyPods: true }).deleted, ['db-2']);
});

t.test('a frozen rollout brings lost pods back as they were, but never at a forgotten revision', async (t) => {
  const frozen = pace(['old crashing', 'old', 'new crashing'], { isFrozen: true });
  t.strictSame([frozen.strategy, frozen.deleted], [AT_REST, []]);
  t.strictSame(pace(ALL_OLD, { isFrozen: true, status: { currentRevision: 'ancient' } }).strategy, ROLLING);
});
