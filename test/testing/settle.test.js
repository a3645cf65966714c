import t from 'tap';
import { threeWayMerge } from '#dist/testing/apply.js';
import { settle } from '#dist/testing/settle.js';
import { stored } from '#support/offline.js';
import { configMap, defineWidget, widget } from '#support/widget.js';

const world = (children = []) => ({ parent: stored(widget()), children, others: [] });

t.test("a merge removes only what was applied before, and keeps others' fields", async (t) => {
  t.strictSame(threeWayMerge({ ours: 1, gone: 1, theirs: 1 }, { ours: 1, gone: 1 }, { ours: 2 }), {
    ours: 2,
    theirs: 1,
  });
});

t.test('keyed lists keep their live order; others are replaced', async (t) => {
  const ports = (...numbers) => numbers.map((port) => ({ port }));
  t.strictSame(threeWayMerge(ports(9, 5, 7), ports(9, 5), ports(1, 9)), ports(9, 7, 1));
  t.strictSame(threeWayMerge(['a', 'b'], ['a'], ['c']), ['c']);
});

t.test('settling creates what is wanted and deletes the rest', async (t) => {
  const { children } = await settle(defineWidget(), world([configMap('surplus', { namespace: 'default' })]));
  t.strictSame(
    children.map(({ metadata }) => [metadata.name, metadata.labels]),
    [['w', { 'controller-uid': 'uid-1' }]],
  );
});

t.test('a clock in a status or a child is caught as a hot loop', async (t) => {
  const inStatus = ({ now }) => ({ children: [], status: { note: now.toISOString() } });
  const inChild = ({ now }) => ({ children: [{ ...configMap('c'), data: { at: now.toISOString() } }], status: {} });
  for (const plan of [inStatus, inChild])
    await t.rejects(settle(defineWidget({ plan }), world()), /still causes writes/);
});
