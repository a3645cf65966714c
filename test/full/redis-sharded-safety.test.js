import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { BUILDS } from '../torture/node/images.js';
import { lacksSandbox } from '../torture/sandbox.js';
import { SHARDED } from '../torture/sharded/named.js';
import { assertHistories } from '../torture/tap.js';

const skip = await lacksSandbox(Object.keys(BUILDS));

t.test(`the named histories of sharded clusters, under ${DRIVER}`, { skip }, async (t) => {
  const results = await assertHistories(t, ['--sharded', '--named', '--parallel', '8']);
  t.equal(results.length, SHARDED.filter(({ isOnRequest }) => !isOnRequest).length, 'all of them ran');
});
