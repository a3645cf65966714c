import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { describeFinding } from '#dist/kit/base/findings.js';
import { corrupted, SEED } from '#support/inputs/arbitraries.js';
import { BYPASS, lockEntry, risingWave, risingWaveScaleView, storedRisingWave } from '#support/risingwave/index.js';

const [guard] = risingWaveScaleView.definition.guards;

function judge(scaleViews, before, after, metadata) {
  const old = storedRisingWave({ frontend: before }, { scaleViews });
  return guard.validate(risingWave({ frontend: after }, metadata), old).map(describeFinding);
}

/** Such as `0 update`: the index of each refused group, and why. */
const refusals = (...args) => judge(...args).map((line) => /\[(\d)\].*?\((\w+)\)/.exec(line).slice(1).join(' '));

t.test('a locked group keeps its count, or takes the locked one', async (t) => {
  for (const [name, locked, before, after, expected] of [
    ['another count', { '': 0 }, { '': 1 }, { '': 2 }, ['0 update']],
    ['the locked count', { '': 0 }, { '': 1 }, { '': 0 }, []],
    ['no count is 0', { '': 0 }, { '': 1 }, { '': undefined }, []],
    ['the old count', { '': 0 }, { '': 1 }, { '': 1 }, []],
    ['removal', { '': 0 }, { '': 1 }, {}, ['0 delete']],
    ['renaming', { b: 1 }, { a: 1, b: 1 }, { a: 1, c: 1 }, ['1 delete']],
    ['the whole move', { a: 2, b: 3 }, { a: 1, b: 1 }, { a: 2, b: 3 }, []],
    ['half a move', { a: 2, b: 3 }, { a: 1, b: 1 }, { a: 2, b: 1 }, ['1 update']],
    ['a free group, while a move is due', { a: 1, b: 3 }, { a: 1, b: 1, c: 1 }, { a: 1, b: 1, c: 9 }, []],
    ['reordering', { a: 1, b: 2 }, { a: 1, b: 2 }, { b: 2, a: 1 }, []],
    ['an edit while a locked group is missing', { a: 2, gone: 1 }, { a: 1, c: 1 }, { a: 1, c: 2 }, []],
    ['a move while one is missing', { a: 2, gone: 1 }, { a: 1 }, { a: 2 }, []],
    ['it returns at 0', { gone: 2 }, {}, { gone: 0 }, []],
    ['it returns at the locked count', { gone: 2 }, {}, { gone: 2 }, []],
    ['it returns at another', { gone: 2 }, {}, { gone: 1 }, ['0 update']],
  ])
    t.strictSame(refusals([lockEntry('view', locked)], before, after), expected, name);
});

t.test('each lock is judged alone', async (t) => {
  const locks = [lockEntry('one', { a: 2 }), lockEntry('two', { b: 2 })];
  t.strictSame(judge(locks, { a: 1, b: 1 }, { a: 2, b: 1 }), []);
  t.strictSame(judge(locks, { a: 1, b: 1 }, { a: 2, b: 5 }), [
    'spec.components.frontend.nodeGroups[1].replicas: group is locked (update): ' +
      'RisingWaveScaleView "two" holds "b" at 2; scale the view instead',
  ]);
  t.strictSame(judge([lockEntry('view', { '': 1 }, { component: 'compactor' })], { '': 1 }, { '': 2 }), []);
});

t.test('the bypass annotation counts only when true', async (t) => {
  const annotated = (value) =>
    refusals([lockEntry('view', { '': 1 })], { '': 1 }, { '': 2 }, { annotations: { [BYPASS]: value } });
  for (const value of ['true', 'True', 'TRUE', 't', 'T', '1']) t.strictSame(annotated(value), [], value);
  for (const value of ['false', 'yes', 'tRUE', '']) t.strictSame(annotated(value), ['0 update'], value);
});

t.test('no RisingWave makes the guard throw, or refuse an update that changes nothing', async (t) => {
  const targets = corrupted(
    fc.constant(storedRisingWave({ frontend: { a: 1, b: 2 } }, { scaleViews: [lockEntry('view', { a: 3, b: 2 })] })),
  );
  const property = fc.property(targets, targets, (object, old) => {
    assert.ok(Array.isArray(guard.validate(object, old)));
    assert.deepEqual(guard.validate(old, old), []);
  });
  t.doesNotThrow(() => fc.assert(property, { seed: SEED, numRuns: 1000 }));
  const repeated = storedRisingWave({ frontend: { a: 1 } }, { scaleViews: [lockEntry('view', { a: 1 })] });
  const old = structuredClone(repeated);
  repeated.spec.components.frontend.nodeGroups.push({ name: 'a', replicas: 5 });
  t.match(guard.validate(repeated, old).map(describeFinding), [/nodeGroups\[1\].*\(update\)/], 'a second "a"');
});
