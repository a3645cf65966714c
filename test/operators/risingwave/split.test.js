import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { split } from '#dist/operators/risingwave/split.js';
import { SEED } from '#support/inputs/arbitraries.js';

const group = (name, priority, maxReplicas) => ({ group: name, priority, maxReplicas });
const counts = (policy, total) => split(policy, total).map(({ replicas }) => replicas);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

t.test('known splits', async (t) => {
  const tiers = [group('a', 10, 3), group('b', 5, 2), group('c', 1)];
  for (const [name, policy, total, expected] of [
    ['one group', [group('')], 10, [10]],
    ['an odd replica goes to the first name', [group('a'), group('b')], 9, [5, 4]],
    ['a cap passes the rest on', [group('a'), group('b', 0, 2)], 9, [7, 2]],
    ['priorities fill in turn', tiers, 9, [3, 2, 4]],
    ['and empty in reverse', tiers, 4, [3, 1, 0]],
    ['an uncapped group starves those below', [group('a', 10), group('b', 5, 2), group('c', 1)], 9, [9, 0, 0]],
    ['peers share evenly', [group('a', 5, 3), group('b', 5, 2), group('c', 1)], 4, [2, 2, 0]],
    ['a capped group is served before an uncapped one', [group('a'), group('z', 0, 5000)], 3, [1, 2]],
    ['no priority is priority 0', [group('a', 0), group('b')], 2, [1, 1]],
    ['the empty name is first', [group('a'), group('')], 1, [0, 1]],
    ['digits are not numbers', [group('n9'), group('n10')], 1, [0, 1]],
    ['names compare as UTF-8', [group('😀'), group('\uff5e')], 1, [0, 1]],
    ['0 is a cap', [group('a', 10, 0), group('b')], 3, [0, 3]],
    ['a negative cap is 0', [group('a', 10, -4), group('b')], 3, [0, 3]],
    ['caps hold when the total is too large', [group('a', 0, 1), group('b', 0, 2)], 9, [1, 2]],
    ['zero', tiers, 0, [0, 0, 0]],
    ['the largest total', [group('a'), group('b')], 2 ** 31 - 1, [2 ** 30, 2 ** 30 - 1]],
    ['no groups', [], 3, []],
  ])
    t.strictSame(counts(policy, total), expected, name);
});

const absentOr = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const policies = fc.uniqueArray(
  fc.record({
    group: fc.stringMatching(/^[a-c0-2]{0,2}$/),
    priority: absentOr(fc.constantFrom(0, 1, 2, 10)),
    maxReplicas: absentOr(fc.nat(12)),
  }),
  { selector: (entry) => entry.group, minLength: 1, maxLength: 7 },
);
const totals = fc.oneof({ arbitrary: fc.nat(60), weight: 9 }, { arbitrary: fc.nat(2 ** 31 - 1), weight: 1 });
const capOf = ({ maxReplicas }) => maxReplicas ?? Infinity;

const property = (name, predicate) =>
  t.test(name, async (t) =>
    t.doesNotThrow(() => fc.assert(fc.property(policies, totals, fc.gen(), predicate), { seed: SEED, numRuns: 2000 })),
  );

property('sums to the total, or to all that the caps hold', (policy, total) => {
  assert.equal(sum(counts(policy, total)), Math.min(total, sum(policy.map(capOf))));
});

property('gives each group a whole number within its cap', (policy, total) =>
  counts(policy, total).every((count, index) => Number.isInteger(count) && count >= 0 && count <= capOf(policy[index])),
);

property("ignores the manifest's order", (policy, total, draw) => {
  const shuffled = draw(fc.shuffledSubarray, policy, { minLength: policy.length });
  const byName = (entries) => new Map(split(entries, total).map(({ name, replicas }) => [name, replicas]));
  assert.deepEqual(byName(shuffled), byName(policy));
});

property('never lowers a group when the total rises', (policy, total, draw) => {
  const before = counts(policy, total);
  return [1, draw(fc.nat, 40)].every((rise) => counts(policy, total + rise).every((count, at) => count >= before[at]));
});

property('a group with room has no lower priority in use, and no peer two ahead', (policy, total) => {
  const shares = counts(policy, total).map((count, at) => ({ count, priority: policy[at].priority ?? 0 }));
  for (const open of shares.filter(({ count }, at) => count < capOf(policy[at]))) {
    assert.ok(shares.every(({ priority, count }) => priority >= open.priority || count === 0));
    assert.ok(shares.every(({ priority, count }) => priority !== open.priority || count <= open.count + 1));
  }
});
