import t from 'tap';
import { admit, stored, sync } from '#support/offline.js';
import { redis, redisCluster } from '#support/redis/index.js';

const configMap = (data) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'demo-redis', namespace: 'default' },
  data,
});
const LIMITED = { redis: { limits: { memory: '1Gi' } } };
const WITH_PASSWORD = { passwordSecret: { name: 'auth', key: 'password' } };

async function warningsFor(data, spec = {}) {
  const { warnings, problems } = await admit(redis, { ...redisCluster(), spec }, { others: [configMap(data)] });
  return [...problems, ...warnings];
}

for (const [line, expected, spec] of [
  ['rename-command FLUSHALL ""', /rename-command is dropped, so the command still works/],
  ['cluster-enabled yes', /cluster-enabled is dropped/],
  ['SLAVEOF other 6379', /slaveof is dropped/],
  ['masterauth hunter2', /masterauth is dropped/],
  ['requirepass hunter2', /requirepass is dropped/, WITH_PASSWORD],
  ['port 7000', /port is overridden by port 6379/],
  ['repl-ping-slave-period 10', /repl-ping-slave-period is overridden/],
  ['min-replicas-max-lag 30', /min-replicas-max-lag is overridden/],
  ['bind 127.0.0.1 -::1', /bind .* locks out Keelhook/],
  ['tls-replication yes', /stops replication/],
  ['include /data/more.conf', /cannot be checked/],
  ['user keelhook on >hunter2', /a name that Keelhook's own users have/],
  ['user default off', /user default is off/],
  ['user default on nopass ~* +@all', /admits anyone/],
  ['user default on >hunter2 ~* +@all', /replaces the spec's password/, WITH_PASSWORD],
  ['replica-read-only no', /lets replicas take writes/],
  ['dbfilename dump', /does not end in \.rdb/],
  ['maxmemory 1gb', /memory limit of 1Gi/, LIMITED],
  ['maxmemory 0', /memory limit of 1Gi/, LIMITED],
  ['maxmemory 2g', /more than a volume of 1Gi can hold/],
  ['maxmemory 512Mi', /a unit such as mb or gb/],
  ['timeout 30 requirepass hunter2', /several directives/],
]) {
  t.test(`warns of ${line}`, async (t) => {
    const warnings = await warningsFor({ 'config-file': `# mine\r\n\r\n${line}\r\n` }, spec);
    t.equal(warnings.length, 1);
    t.match(warnings[0], /^ConfigMap demo-redis, config-file line 3: /);
    t.match(warnings[0], expected);
    t.notMatch(warnings[0], /hunter2/);
  });
}

t.test('lines that have their effect bring no warning', async (t) => {
  const lines = [
    ...['port 6379', 'logfile ""', 'dir "/data"', 'cluster-enabled no', 'bind * -::*', 'maxmemory 1000m', 'save 60 1'],
    ...['requirepass a save', 'user default on >x ~* +@all', 'min-replicas-to-write 1', 'min-replicas-max-lag 30'],
  ];
  const sentinel = 'port 26379\nsentinel down-after-milliseconds any 3000';
  t.strictSame(await warningsFor({ 'config-file': lines.join('\n'), 'sentinel-config-file': sentinel }, LIMITED), []);
});

t.test('other keys and sentinel lines have no effect', async (t) => {
  const warnings = await warningsFor({
    'redis.conf': 'a b',
    'sentinel-config-file': 'sentinel auth-pass m hunter2\nhunter',
  });
  t.match(warnings, [
    /key "redis.conf" has no effect/,
    /line 1: sentinel auth-pass has no effect/,
    /line 2: the line has/,
  ]);
  t.notMatch(warnings.join(), /hunter/);
});

t.test('in a cluster they are a condition, and one Event', async (t) => {
  const parent = stored((await admit(redis, redisCluster())).object);
  const related = [configMap({ 'config-file': 'rename-command FLUSHALL ""\nport 7000' })];
  const shown = ({ status, effects }) => [
    status.conditions.find(({ type }) => type === 'ConfigWarning')?.message,
    effects.filter(({ effect }) => effect.reason === 'ConfigWarning').length,
  ];
  const first = await sync(redis, parent, { related });
  const [message, events] = shown(first);
  t.match(message, /line 1: rename-command is dropped.*line 2: port is overridden/);
  t.equal(events, 1);
  const warned = { ...parent, status: first.status };
  t.strictSame(shown(await sync(redis, warned, { related })), [message, 0]);
  t.strictSame(shown(await sync(redis, warned)), [undefined, 0]);
});

t.test("the user's save points replace the default ones", async (t) => {
  const parent = (await admit(redis, redisCluster())).object;
  const { children } = await sync(redis, parent, { related: [configMap({ 'config-file': 'save 3000 7' })] });
  const conf = children.find(({ kind }) => kind === 'ConfigMap').data['redis.conf'];
  t.strictSame(conf.match(/^save .*/gm), ['save 3000 7']);
});

t.test('the default image names its registry, except for a cluster that runs the short name', async (t) => {
  const manifest = { ...redisCluster(), spec: {} };
  const imageAfter = async (old) => (await admit(redis, manifest, { old })).object.spec.redis.image;
  t.equal(await imageAfter(), 'docker.io/redis:7.4');
  t.equal(await imageAfter(stored({ ...manifest, spec: { redis: { image: 'redis:7.4' } } })), 'redis:7.4');
  t.equal(await imageAfter(stored(manifest)), 'redis:7.4');
});
