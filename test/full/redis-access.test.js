// What operators/redis/access-servers.test.js checks on Redis 7.0, on the later servers.
import t from 'tap';
import { lacks } from '#support/programs.js';
import { testAccess } from '#support/redis/access-tests.js';
import { BUILDS } from '../torture/node/images.js';

for (const { image, conda } of Object.values(BUILDS).filter((build) => build.conda)) {
  const skip = (await conda.install()) || (await lacks('openssl'));
  await t.test(image, { skip }, async (t) => {
    t.jobs = 3;
    testAccess(t, {}, conda.bin(''));
  });
}
