// Clusters of the last release are taken over under writers: each pod restarts once, and no acknowledged write is lost.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { BUILDS } from '../torture/node/images.js';
import { buildRelease, lacksRelease } from '../torture/release.js';
import { lacksSandbox } from '../torture/sandbox.js';
import { assertHistories } from '../torture/tap.js';
import { UPGRADES } from '../torture/upgrades.js';

const RELEASE = 'c053ff2';
const skip = (await lacksRelease(RELEASE)) || (await lacksSandbox(Object.keys(BUILDS)));

t.test(`the clusters of ${RELEASE} are upgraded, under ${DRIVER}`, { skip }, async (t) => {
  const results = await assertHistories(t, ['--upgrade-from', await buildRelease(RELEASE)]);
  t.equal(results.length, UPGRADES.length, 'all of them ran');
});
