// The named histories of test/torture/named.js, on real servers. KEELHOOK_TEST_CHECKOUT selects another build.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { NAMED } from '../torture/named.js';
import { BUILDS } from '../torture/node/images.js';
import { lacksSandbox } from '../torture/sandbox.js';
import { assertHistories } from '../torture/tap.js';

const skip = await lacksSandbox(Object.keys(BUILDS));

t.test(`the histories that once lost data or stopped writes, under ${DRIVER}`, { skip }, async (t) => {
  t.equal((await assertHistories(t, ['--named'])).length, NAMED.length, 'all of them ran');
});
