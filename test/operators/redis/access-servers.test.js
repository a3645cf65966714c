import t from 'tap';
import { lacks } from '#support/programs.js';
import { testAccess } from '#support/redis/access-tests.js';
import { installRedis } from '#support/redis/server.js';

t.jobs = 4;
testAccess(t, {
  skip: process.platform === 'linux' ? (await installRedis()) || (await lacks('openssl')) : 'needs Linux',
});
