// TLS, users and directives on a real server and a real sentinel, run from the rendered children.
import { X509Certificate } from 'node:crypto';
import { DIRECTIVES, isLive } from '#dist/operators/redis/shared/directive-table.js';
import { Connection } from '../../torture/connection.js';
import { eventually } from '../processes.js';
import { authority, issue, tlsData } from './certificates.js';
import { LoopbackCluster } from './loopback-cluster.js';

const ODD_PASSWORD = '"$(id)\né >x\n';
const LOGIN = { name: 'login', key: 'password' };
const shop = (rules = '~shop:* +@read +@write') => ({
  name: 'shop',
  passwordSecret: { name: 'shop', key: 'word' },
  rules,
});

/** The reply to the last command, or the message of its error. */
async function reply(pod, commands, tls) {
  const options = { tls: tls && { ...tls }, timeoutMs: 10_000 };
  const connection = new Connection({ host: '127.0.0.1', port: pod.port + (tls ? 1 : 0) }, options);
  const bytes = commands.map((words) => words.map((word) => Buffer.from(String(word)).toString('latin1')));
  const last = (await connection.send(...bytes).catch((error) => [error])).at(-1);
  connection.close();
  return last instanceof Error ? (last.code ?? last.message) : last;
}

/** Whether the server and the sentinel each admit it. */
const admit = ({ pods }, ...login) =>
  Promise.all(pods.map(async (pod) => (await reply(pod, [['AUTH', ...login]])) === 'OK'));
const [BOTH, NEITHER] = [
  [true, true],
  [false, false],
];
const templatesOf = (cluster) => JSON.stringify(cluster.pods.map((pod) => cluster.templateOf(pod)));
const later = (cluster, seconds) => (cluster.now = new Date(cluster.now.getTime() + seconds * 1000));

async function passwords(t, build) {
  const cluster = await LoopbackCluster.create(t, { build, secrets: { login: { password: 'first' } } });
  await cluster.server.as('admin', 'ACL', 'SETUSER', 'default', '>by-hand');
  await cluster.settle();
  t.match(await reply(cluster.server, [['PING']]), /^NOAUTH/, 'one that was set by hand is left alone');
  await cluster.server.as('admin', 'ACL', 'SETUSER', 'default', 'nopass');
  await cluster.edit({ passwordSecret: LOGIN });
  t.strictSame(await admit(cluster, 'first'), BOTH, 'it is added before any pod is replaced');
  t.match(await reply(cluster.server, [['PING']]), /^NOAUTH/);
  const templates = templatesOf(cluster);

  const inAnHour = new Date(cluster.now.getTime() + 3600_000).toISOString().replace('.000', '');
  cluster.setSecret('login', { password: ODD_PASSWORD });
  await cluster.settle();
  t.strictSame([await admit(cluster, 'first'), await admit(cluster, ODD_PASSWORD)], [BOTH, BOTH]);
  t.strictSame(
    cluster.events.filter((event) => event.startsWith('Password')),
    [`PasswordRotated: The user default has a new password; the old one works until ${inAnHour}`],
  );
  t.equal(templatesOf(cluster), templates, 'no pod restarts');
  t.match(
    await reply(cluster.server, [
      ['AUTH', 'first'],
      ['REPLICAOF', 'NO', 'ONE'],
    ]),
    /^NOPERM/,
    'it keeps its rules',
  );

  later(cluster, 3599);
  await cluster.replacePods();
  await cluster.settle();
  t.strictSame(await admit(cluster, 'first'), BOTH, 'the old one outlasts a restart of every pod');
  later(cluster, 1);
  await cluster.settle();
  t.strictSame([await admit(cluster, 'first'), await admit(cluster, ODD_PASSWORD)], [NEITHER, BOTH]);
  t.equal(cluster.child('Secret', 'demo-redis-internal-acl'), undefined);

  await cluster.server.as('admin', 'ACL', 'SETUSER', 'default', '>first');
  await cluster.settle();
  t.strictSame(await admit(cluster, 'first'), NEITHER, 'a pod that missed its end does not bring it back');

  cluster.setSecret('login', { password: '' });
  await cluster.settle();
  t.match(await reply(cluster.server, [['PING']]), /^NOAUTH/, 'an emptied Secret opens nothing');
  t.match(cluster.condition('Degraded'), { reason: 'SecretMissing' });

  await cluster.edit({ passwordSecret: undefined });
  t.equal(await reply(cluster.server, [['PING']]), 'PONG');
}

async function users(t, build) {
  const spec = { users: [shop()], defaultUser: { enabled: false } };
  const directives = 'user legacy on >walnut ~* +ping';
  const cluster = await LoopbackCluster.create(t, { build, spec, directives, secrets: { shop: { word: 'first' } } });
  const { server, sentinel } = cluster;
  const asShop = (pod, ...command) => reply(pod, [['AUTH', 'shop', 'first'], command]);
  const check = async (when) => {
    t.equal(await asShop(server, 'GET', 'shop:a'), null, when);
    t.match(await asShop(server, 'GET', 'other'), /^NOPERM/);
    t.strictSame(await asShop(sentinel, 'SENTINEL', 'MASTERS'), []);
    t.match(await asShop(sentinel, 'SENTINEL', 'RESET', '*'), /^NOPERM/);
    for (const pod of cluster.pods) t.match(await reply(pod, [['PING']]), /^NOAUTH/);
    t.equal(await reply(server, [['AUTH', 'legacy', 'walnut'], ['PING']]), 'PONG');
  };
  await check('once it is set');
  t.notMatch(
    JSON.stringify([cluster.child('ConfigMap', 'demo-redis-conf'), cluster.status]),
    /walnut|user (?:legacy|shop)/,
  );

  cluster.setSecret('shop', { word: 'second' });
  await cluster.edit({ users: [shop('~* +get +no-such-command')] });
  t.match(cluster.condition('Degraded'), {
    reason: 'ValueRefused',
    message: /^spec.users\[shop\].rules is refused: .*no-such-command/,
  });
  await cluster.replacePods();
  await check('from the start, with the rules that were accepted');
  t.strictSame(await admit(cluster, 'shop', 'second'), BOTH, 'the password rotates all the same');

  cluster.setSecret('shop', {});
  await cluster.edit({ users: [shop('~* +get')] });
  t.equal(await asShop(server, 'GET', 'other'), null, 'without its Secret, it keeps its passwords');
  t.match(cluster.condition('Degraded'), { reason: 'SecretMissing', message: 'key word of Secret shop' });

  await cluster.edit({ users: [], defaultUser: {} });
  t.strictSame(await admit(cluster, 'shop', 'second'), NEITHER);
  t.equal(await reply(server, [['PING']]), 'PONG');
  t.match(await reply(server, [['PUBLISH', '__sentinel__:hello', 'x']]), /^NOPERM/, 'default gets its limits back');
}

async function serialOf(pod, ca) {
  const connection = new Connection({ host: '127.0.0.1', port: pod.port + 1 }, { tls: { ca } });
  await connection.send(['PING']);
  const { serialNumber } = connection;
  connection.close();
  return serialNumber;
}

async function tls(t, build) {
  const [first, second] = [authority(), authority()];
  const spec = { tls: { secretName: 'tls', allowPlaintext: true }, users: [shop()] };
  const secrets = { tls: tlsData(issue(first)), shop: { word: 'first' } };
  const cluster = await LoopbackCluster.create(t, { build, spec, secrets });
  const { server, sentinel, pods } = cluster;
  const pings = (options) => Promise.all(pods.map((pod) => reply(pod, [['PING']], options)));
  t.strictSame([await pings(), await pings({ ca: first.cert })].flat(), ['PONG', 'PONG', 'PONG', 'PONG']);
  const [templates, { runId }] = [templatesOf(cluster), await server.info()];
  await sentinel.as('admin', 'SENTINEL', 'MONITOR', 'demo', '127.0.0.2', String(sentinel.port), '2');
  const open = new Connection({ host: '127.0.0.1', port: server.port });
  await open.call('PING');

  await cluster.edit({ tls: { secretName: 'tls', allowPlaintext: false } });
  t.strictSame(await pings(), ['ECONNREFUSED', 'ECONNREFUSED']);
  t.notOk(open.isOpen, 'plain clients are dropped');
  t.has(cluster.status.tls, { serving: true, replication: true, plaintext: false });
  const named = () =>
    reply(
      sentinel,
      [
        ['AUTH', 'shop', 'first'],
        ['SENTINEL', 'GET-MASTER-ADDR-BY-NAME', 'demo'],
      ],
      { ca: first.cert + second.cert },
    );
  t.strictSame(await named(), ['127.0.0.2', String(sentinel.port + 1)], 'the sentinel names the TLS port');

  const renewed = issue(second);
  cluster.setSecret('tls', tlsData({ ...renewed, key: second.key }));
  await cluster.settle();
  t.match(cluster.condition('Degraded'), { reason: 'CertificateInvalid', message: 'tls.key is not the key' });
  t.strictSame(await pings({ ca: first.cert }), ['PONG', 'PONG']);

  cluster.setSecret('tls', tlsData(renewed));
  await cluster.settle();
  for (const pod of pods) t.equal(await serialOf(pod, second.cert), new X509Certificate(renewed.cert).serialNumber);
  t.equal(server.read('etc/redis-tls/ca.crt'), second.cert, 'the old authority is no longer trusted');

  await cluster.edit({ tls: { ...cluster.spec.tls, requireClientCertificate: true } });
  t.notMatch((await pings({ ca: second.cert })).join(), 'PONG');
  t.strictSame(await pings(issue(second)), ['PONG', 'PONG']);
  t.strictSame([templatesOf(cluster), (await server.info()).runId], [templates, runId], 'nothing restarted');
  t.strictSame(await Promise.all(pods.map((pod) => pod.script('probe.sh', 'ready'))), [0, 0]);
  t.strictSame([await server.stop(), await sentinel.stop()], [0, 0]);
}

async function directives(t, build) {
  const cluster = await LoopbackCluster.create(t, { build, directives: 'hz 15' });
  const { server } = cluster;
  const valuesOf = (...names) =>
    Promise.all(names.map(async (name) => (await server.as('admin', 'CONFIG', 'GET', name))[1]));
  const all = () =>
    valuesOf('hz', 'maxmemory', 'save', 'lazyfree-lazy-expire', 'notify-keyspace-events', 'client-output-buffer-limit');
  const [before, templates] = [await all(), templatesOf(cluster)];
  const config = {
    ...{ hz: 30, maxmemory: '1gb', save: '7 8', 'lazyfree-lazy-expire': before[3] === 'no' },
    ...{ 'notify-keyspace-events': '$E', 'client-output-buffer-limit': 'pubsub 1mb 1kb 5' },
  };
  await cluster.edit({ redis: { config } });
  const set = await all();
  t.match(set, ['30', '1073741824', /^7 8$/, before[3] === 'no' ? 'yes' : 'no', '$E', /pubsub 1048576 1024 5$/]);
  t.equal(templatesOf(cluster), templates, 'no pod restarts');

  await cluster.edit({ redis: { config: { ...config, 'maxmemory-samples': 0, 'no-such-directive': 1, hz: 31 } } });
  t.match(cluster.condition('Degraded'), {
    reason: 'ValueRefused',
    message:
      /config\[maxmemory-samples\] is refused: .*between 1 and.*config\[no-such-directive\] is refused: Unknown option/,
  });
  t.equal(templatesOf(cluster), templates, 'and none for a refused one');
  await cluster.replacePods();
  t.strictSame(await all(), set.with(0, '31'), 'it starts with the accepted values');

  await cluster.edit({ redis: {} });
  t.strictSame(await all(), before, 'a removed directive goes back to what it would have been');

  await cluster.edit({ redis: { config: { databases: 4, 'syslog-ident': 'a "b" \\ #c' } } });
  t.not(templatesOf(cluster), templates);
  await cluster.replacePods();
  t.strictSame(await valuesOf('databases', 'syslog-ident'), ['4', 'a "b" \\ #c']);
}

async function removedWhileStarting(t, build, hasAclFile) {
  const cluster = await LoopbackCluster.create(t, { build, spec: { redis: { config: { hz: 30 } } } });
  const { server } = cluster;
  const hz = async () => (await server.as('admin', 'CONFIG', 'GET', 'hz'))[1];
  if (hasAclFile) {
    // As an editor may save it, with no newline at the end.
    server.write('data/users.acl', 'user default on nopass +ping');
    cluster.setDirectives('aclfile users.acl');
    await cluster.settle();
  }
  const stale = cluster.children;
  await server.kill();
  cluster.spec = {};
  await cluster.sync();
  const child = (kind, name) => stale.find((found) => found.kind === kind && found.metadata.name === name);
  await server.start({ child, alone: 'any' });
  t.equal(await hz(), '30', 'the kubelet still had the old file');
  await cluster.settle();
  t.equal(await hz(), '10');
}

async function table(t, build) {
  const { server } = await LoopbackCluster.create(t, { build, directives: 'save 3600 1 300 100 60 10000' });
  const isValkey = (await server.as('admin', 'INFO', 'server')).includes('valkey_version');
  const [wrong, unknown] = [[], []];
  await server.asKeelhook(async (send) => {
    for (const [name, { rule, builtIn, builtInOfValkey = builtIn }] of DIRECTIVES) {
      const [, value] = await send('CONFIG', 'GET', name);
      if (value === undefined) (isLive(name) || name === 'rdb-version-check' ? unknown : wrong).push(name);
      else if (!rule.pattern.test(value)) wrong.push(name);
      else if (isLive(name) && value !== (isValkey ? builtInOfValkey : builtIn)) wrong.push(name);
      else if (isLive(name)) await send('CONFIG', 'SET', name, value);
    }
  });
  t.strictSame(wrong, []);
  t.ok(unknown.length < 10, `of other versions: ${unknown.join(', ')}`);
}

async function aclFile(t, build) {
  const cluster = await LoopbackCluster.create(t, {
    build,
    spec: { users: [shop()] },
    secrets: { shop: { word: 'first' } },
  });
  const { server } = cluster;
  server.write('data/users.acl', 'user own on >walnut +ping\nuser default on >mine +ping\n');
  cluster.setDirectives('aclfile users.acl');
  await cluster.settle();
  await cluster.replacePods();
  await server.as('admin', 'ACL', 'SAVE');
  await cluster.replacePods();
  await cluster.settle();
  for (const login of [['own', 'walnut'], ['mine'], ['shop', 'first']])
    t.equal(await eventually('a reply', () => reply(server, [['AUTH', ...login]])), 'OK', login[0]);
}

/** `build` is the directory of a server's programs; without it, Debian's. */
export function testAccess(t, options, build) {
  t.test('a password is added, rotated and removed', options, (t) => passwords(t, build));
  t.test('users are set, kept over a restart, and removed', options, (t) => users(t, build));
  t.test('the plain port closes, and certificates are loaded', options, (t) => tls(t, build));
  t.test('directives are set, refused and removed', options, (t) => directives(t, build));
  for (const [title, hasAclFile] of [
    ['a directive is removed while a server starts', false],
    ["the same, with the user's ACL file", true],
  ])
    t.test(title, options, (t) => removedWhileStarting(t, build, hasAclFile));
  t.test("the table of directives has this server's defaults", options, (t) => table(t, build));
  t.test("the users of the spec join those of the user's ACL file", options, (t) => aclFile(t, build));
}
