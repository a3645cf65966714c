import t from 'tap';
import { departingPod, watchRestarts } from '#dist/admin/install/restarts.js';
import { waitAtMost } from '#dist/admin/waiting.js';

const NOW = new Date('2026-01-02T03:04:05Z');

const apiWith = (objects) => ({ list: async ({ plural }) => structuredClone(objects[plural] ?? []) });
const controller = (name, generation) => ({ metadata: { name, uid: name, generation } });
const started = (uid, name, count) => ({ metadata: { uid }, involvedObject: { uid: name }, count });

t.test('a replaced pod is waited for, but not beyond its grace period', async (t) => {
  const obstacle = (deletionTimestamp) =>
    departingPod(apiWith({ pods: [{ metadata: { name: 'old', deletionTimestamp } }] }), 'keelhook', NOW);
  t.equal(await obstacle(undefined), undefined);
  t.equal(await obstacle('2026-01-02T03:04:30Z'), 'pod old has not ended');
  t.equal(await obstacle('2026-01-02T03:04:00Z'), undefined);
});

t.test('a changed controller is pending until an Event is added or counted again', async (t) => {
  const objects = {
    compositecontrollers: [controller('counted', 1), controller('unchanged', 1)],
    decoratorcontrollers: [controller('expired', 1)],
    events: [started('e1', 'counted', 1), started('e2', 'expired', 4)],
  };
  const pending = await watchRestarts(apiWith(objects));
  objects.compositecontrollers = [controller('counted', 2), controller('unchanged', 1), controller('new', 1)];
  objects.decoratorcontrollers = [controller('expired', 2)];
  t.strictSame(await pending(), ['counted', 'expired']);
  objects.events = [started('e1', 'counted', 2)];
  t.strictSame(await pending(), ['expired']);
  objects.events.push(started('e3', 'expired', 1));
  t.strictSame(await pending(), []);
});

t.test('a report that never comes ends the wait, and is named', async (t) => {
  const answers = ['slow', undefined];
  t.strictSame(await waitAtMost(60, async () => answers.shift()), undefined);
  t.strictSame(await waitAtMost(0, async () => 'silent'), 'silent');
});
