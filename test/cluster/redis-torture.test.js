// A few random fault histories on real servers. `npm run torture` runs any number.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksSandbox } from '../torture/sandbox.js';
import { assertHistories } from '../torture/tap.js';

const skip = await lacksSandbox(['7.0']);

t.test(`random histories break no promise, under ${DRIVER}`, { skip }, async (t) => {
  // None of these seeds stops the control plane, which would make the others wait.
  const results = await assertHistories(t, ['--seed', '3', '--histories', '5', '--servers', '7.0']);
  const faults = new Set(results.flatMap(({ counts }) => Object.keys(counts.faults)));
  t.ok(faults.size >= 6, `many kinds of fault took effect: ${[...faults].join(', ')}`);
});

t.test(`a sharded cluster survives an emptied master and new IPs, under ${DRIVER}`, { skip }, async (t) => {
  const results = await assertHistories(t, ['--sharded', '--named', 'without-data-7.0', 'new-ips-7.0']);
  t.equal(results.length, 2);
});
