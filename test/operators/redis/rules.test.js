import t from 'tap';
import { admit } from '#support/offline.js';
import { redis, redisCluster } from '#support/redis/index.js';

const GUARDED = { redis: { replicas: 2 }, sentinel: { replicas: 3 } };
const SECRET = { passwordSecret: { name: 's', key: 'k' } };
const judge = (spec, { name = 'demo', old } = {}) =>
  admit(redis, redisCluster(spec, { name }), { old: old && redisCluster(old, { name }) });

t.test('an empty spec gets its defaults', async (t) => {
  t.strictSame((await judge({})).object.spec, {
    mode: 'replica',
    pvReclaimPolicy: 'Retain',
    redis: { replicas: 1, image: 'docker.io/redis:7.4', imagePullPolicy: 'IfNotPresent', requests: { storage: '1Gi' } },
    sentinel: { replicas: 0 },
  });
  t.equal((await judge({ redis: { replicas: 0 } })).object.spec.redis.replicas, 0);
  t.equal(
    (await judge({}, { old: { redis: { requests: { storage: '5Gi' } } } })).object.spec.redis.requests.storage,
    '5Gi',
  );
});

t.test('denied', async (t) => {
  for (const [spec, expected, options] of [
    [{}, 'metadata.name: must be at most 45 characters', { name: 'a'.repeat(46) }],
    [GUARDED, 'at most 43 characters when there are sentinels', { name: 'a'.repeat(44), old: {} }],
    [{}, 'metadata.name: also names Services', { name: 'a.b' }],
    [{ mode: '' }, 'spec.mode: must be one of'],
    [{ pvReclaimPolicy: 'Keep' }, 'spec.pvReclaimPolicy: must be one of'],
    [{ redis: { replicas: -1 } }, 'spec.redis.replicas: must be 0 or more'],
    [{ redis: { requests: { storage: 0 } } }, 'spec.redis.requests.storage: must be above zero'],
    [{ redis: { limits: { storage: '9M' } } }, 'spec.redis.requests.storage: 1Gi is above the limit of 9M'],
    [{ redis: { limits: { memory: '1GB' } } }, 'spec.redis.limits.memory: must be a quantity'],
    [
      { sentinel: { requests: { cpu: 2 }, limits: { cpu: 1 } } },
      'spec.sentinel.requests.cpu: 2 is above the limit of 1',
    ],
    [
      { redis: { podSecurityContext: { seccompProfile: { type: 'Localhost' } } } },
      'localhostProfile: must name a profile',
    ],
    [{ ...SECRET, sentinel: { password: 'hunter2' } }, 'spec.sentinel.password: cannot be set together'],
    [{ sentinel: { password: 'hunter2\0' } }, 'cannot hold a NUL'],
    [{ redis: { storageClassName: 'fast' } }, 'spec.redis.storageClassName: cannot be changed', { old: {} }],
    [{ redis: { limits: { storage: '9Gi' } } }, 'spec.redis.limits.storage: cannot be changed', { old: {} }],
    [
      { redis: { requests: { storage: '1Gi' } } },
      'cannot be lowered from 2Gi',
      { old: { redis: { requests: { storage: '2Gi' } } } },
    ],
  ]) {
    const { problems, warnings } = await judge(spec, options);
    t.match(problems, { length: 1, 0: expected }, expected);
    t.notMatch([...problems, ...warnings].join(), 'hunter');
  }
});

t.test('admitted with a warning', async (t) => {
  for (const [spec, expected, options] of [
    [{ ...GUARDED, sentinel: { replicas: 1 } }, 'a single sentinel'],
    [{ ...GUARDED, sentinel: { replicas: 4 } }, '4 sentinels survive no more failures than 3'],
    [{ sentinel: { replicas: 3 } }, 'no sentinels are created'],
    [{ sentinel: { password: 'x' } }, 'prefer spec.passwordSecret'],
    [{ redis: { limits: { memory: '2Gi' } } }, 'storage: 1Gi cannot hold a dump of maxmemory (1536Mi)'],
    [{ pvReclaimPolicy: 'Recycle' }, 'Recycle is deprecated'],
    [{ pvReclaimPolicy: 'Delete' }, 'volumes set to Retain stay so'],
    [{ services: [{ name: 'primary' }] }, 'spec.services[0].name: has no effect; use master, slave or sentinel'],
    [{ services: [{ name: 'slave' }, { name: 'salve' }] }, 'spec.services[1].name: has no effect; an earlier entry'],
    [{ services: [{ name: 'master', type: 'Headless' }] }, 'means ClusterIP'],
    [{ redis: { image: 'redis' } }, 'latest or none'],
    [{ redis: { image: 'redis:6.2-alpine' } }, 'older than Redis 7'],
    [{ redis: { image: 'own/cache:7.2.9' } }, 'is a downgrade', { old: {} }],
  ]) {
    t.match(await judge(spec, options), { problems: { length: 0 }, warnings: [expected] }, expected);
  }
  t.strictSame(
    (await judge({ redis: { image: 'redis:7', requests: { storage: '2Gi' }, limits: { memory: '2Gi' } } }, { old: {} }))
      .warnings,
    [],
  );
});
