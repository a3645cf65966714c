import { generateKeyPairSync } from 'node:crypto';
import t from 'tap';
import { withSettings } from '#dist/kit/contract/operator.js';
import { conditionOf, presto } from '#support/presto/index.js';
import {
  BCRYPT,
  childOf,
  created,
  edited,
  filesOf,
  pemOf,
  PRESTODB,
  restarted,
  settled,
  SIGN_IN,
  SIGN_IN_SECRETS,
  textsOf,
  TRINO,
} from '#support/presto/trino.js';
import { secret } from '#support/widget.js';

const BOTH = ['coordinator', 'worker'];
const METRICS = { metrics: { enabled: true } };
const rules = (lists) => ({ accessControl: { rules: JSON.stringify(lists) } });
const rulesOf = (world) => JSON.parse(filesOf(world)['coordinator.access-rules.json']);
const groups = (maxQueued) => ({
  resourceGroups: JSON.stringify({
    rootGroups: [{ name: 'a', softMemoryLimit: '1GB', hardConcurrencyLimit: 1, maxQueued }],
    selectors: [{ group: 'a' }],
  }),
});
const withSecret = (world, name, data) => ({
  ...world,
  others: [...world.others.filter(({ metadata }) => metadata.name !== name), ...(data ? [secret(name, data)] : [])],
});

for (const image of [TRINO, PRESTODB]) {
  t.test(`${image}: what each edit restarts`, async (t) => {
    const world = await created({ image, ...SIGN_IN, ...rules({}), ...groups(1) });
    const renewed = await settled(withSecret(world, 'certificate', pemOf('two')));
    t.match(
      textsOf(childOf(renewed, 'Secret', 'p1-presto-keystore'))['keystore.pem'],
      /key two\n-----BEGIN CERT.*\ncertificate two/,
    );
    t.strictSame(restarted(world, renewed), image === TRINO ? [] : ['coordinator']);
    t.strictSame(restarted(world, await settled(withSecret(world, 'users', { 'password.db': `b:${BCRYPT}` }))), []);
    const stricter = await settled(edited(world, rules({ catalogs: [] })));
    t.strictSame([rulesOf(stricter).catalogs, restarted(world, stricter)], [[], []]);
    for (const [spec, expected] of [
      [groups(2), ['coordinator']],
      [{ forwardedHeaders: true }, ['coordinator']],
      [{ forwardedHeaders: false, metrics: { enabled: false } }, []],
      [{ spill: { sizeLimit: '1Gi' } }, BOTH],
    ]) {
      t.strictSame(restarted(world, await settled(edited(world, spec))), expected, JSON.stringify(spec).slice(0, 40));
    }
  });

  t.test(`${image}: with TLS, only the workers' Service has the HTTP port`, async (t) => {
    const world = await created({
      image,
      ...SIGN_IN,
      serviceType: 'LoadBalancer',
      service: { nodePorts: { https: 30_443 } },
    });
    const shapeOf = ({ spec }) => [spec.type, ...spec.ports.map(({ name, port, nodePort }) => [name, port, nodePort])];
    t.strictSame(shapeOf(childOf(world, 'Service', 'p1')), ['LoadBalancer', ['https', 8443, 30_443]]);
    t.strictSame(shapeOf(childOf(world, 'Service', 'p1-discovery')), ['ClusterIP', ['http', 8080, undefined]]);
    t.match(filesOf(world)['worker.config.properties'], /discovery.uri=http:\/\/p1-discovery:8080/);
    t.notMatch(
      JSON.stringify(childOf(world, 'Deployment', 'p1-worker')),
      /keystore|users/,
      'workers get neither Secret',
    );
  });
}

t.test('a key is given to the server in PKCS #8', async (t) => {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const [written, expected] = ['sec1', 'pkcs8'].map((type) => privateKey.export({ type, format: 'pem' }));
  const world = await created(
    { tls: SIGN_IN.tls },
    { others: [secret('certificate', { ...pemOf(''), 'tls.key': written })] },
  );
  t.ok(textsOf(childOf(world, 'Secret', 'p1-presto-keystore'))['keystore.pem'].startsWith(expected));
});

t.test('while a Secret is missing, the pods keep all that they use', async (t) => {
  const world = await created(SIGN_IN);
  for (const [changed, message] of [
    [withSecret(world, 'certificate', { 'tls.crt': 'x' }), 'key tls.key of Secret certificate'],
    [withSecret(world, 'users'), 'key password.db of Secret users'],
    [edited(world, { tls: undefined, authentication: undefined, catalogSecrets: ['absent'] }), 'Secret absent'],
  ]) {
    const after = await settled(changed);
    t.match(conditionOf(after.parent.status, 'Ready'), { reason: 'SecretMissing', message });
    t.strictSame(after.children, world.children);
  }
});

t.test('rules are the text that was written, unless another field needs one more', async (t) => {
  const text = '{ "catalogs": [ ] }';
  t.equal(
    filesOf(await created({ ...SIGN_IN, accessControl: { rules: text } }))['coordinator.access-rules.json'],
    text,
  );
  const own = { user: '.*', allow: [] };
  t.strictSame(rulesOf(await created({ ...METRICS, ...rules({ system_information: [own] }) })), {
    system_information: [{ user: 'keelhook-metrics', allow: ['read'] }, own],
  });
  const ownName = [{ principal: '(.*)', principal_to_user: '$1', allow: true }];
  const prestodb = { image: PRESTODB, ...SIGN_IN };
  t.strictSame(rulesOf(await created(prestodb)), { catalogs: [{ allow: true }], principals: ownName });
  t.strictSame(rulesOf(await created({ ...prestodb, ...rules({ catalogs: [] }) })), {
    catalogs: [],
    principals: ownName,
  });
  t.strictSame(rulesOf(await created({ ...prestodb, ...rules({ principals: [] }) })), { principals: [] });
});

t.test('metrics open no more than they need', async (t) => {
  const hasManagementUser = (world) =>
    BOTH.filter((role) => filesOf(world)[`${role}.config.properties`].includes('management.user'));
  t.strictSame(hasManagementUser(await created(METRICS)), []);
  t.strictSame(hasManagementUser(await created(SIGN_IN)), []);
  t.strictSame(hasManagementUser(await created({ ...SIGN_IN, ...METRICS })), ['coordinator']);
  const before = await created();
  t.strictSame(restarted(before, await settled(edited(before, METRICS))), BOTH, 'workers read their rules once');
});

t.test('the PodMonitor needs the setting', async (t) => {
  const operator = withSettings(presto, { podMonitors: true });
  const monitorOf = async (metrics, options) => childOf(await created({ metrics }, options), 'PodMonitor', 'p1-presto');
  t.equal(await monitorOf({ enabled: true }), undefined);
  t.equal(await monitorOf({ enabled: false }, { operator }), undefined);
  t.equal(await monitorOf({ enabled: true, podMonitor: { enabled: false } }, { operator }), undefined);
  t.match(
    await monitorOf({ enabled: true, podMonitor: { labels: { team: 'a' }, intervalSeconds: 15 } }, { operator }),
    {
      metadata: { labels: { team: 'a' } },
      spec: { podMetricsEndpoints: [{ port: 'http', interval: '15s' }] },
    },
  );
});

t.test('a Secret that the server cannot use is named, and not quoted', async (t) => {
  const warningFor = async (...others) => {
    const kept = SIGN_IN_SECRETS.filter(({ metadata }) => metadata.name !== others[0]?.metadata.name);
    return conditionOf((await created(SIGN_IN, { others: [...kept, ...others] })).parent.status, 'ConfigWarning')
      ?.message;
  };
  t.equal(await warningFor(secret('users', { 'password.db': `a:${BCRYPT}\r\n\r\nb:1000:5b42:acac\r\n` })), undefined);
  const lines = [`a:${BCRYPT}`, 'b:hunter2', `c:${BCRYPT.replace('$10$', '$05$')}`];
  const message = await warningFor(secret('users', { 'password.db': lines.join('\n') }));
  t.match(message, 'spec.authentication.passwordSecret: line 2; 3 of password.db is not user:hash');
  t.notMatch(message, 'hunter2');
  t.match(await warningFor(secret('certificate', { ...pemOf(''), 'tls.key': 'binary' })), 'tls.key is not in PEM form');
});
