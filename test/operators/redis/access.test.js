// What is admitted, rendered and decided for TLS, users and directives. Real servers are in access-servers.test.js.
import t from 'tap';
import { setDirectives } from '#dist/operators/redis/shared/access-commands.js';
import { CONFIG_NOTE_USER } from '#dist/operators/redis/shared/acl.js';
import { faultOf } from '#dist/operators/redis/shared/certificates.js';
import { jobClient } from '#dist/operators/redis/shared/client.js';
import { directiveChanges } from '#dist/operators/redis/shared/directives.js';
import { idOf } from '#dist/operators/redis/shared/fleet.js';
import { changesOf } from '#support/diff.js';
import { admit, sync } from '#support/offline.js';
import { lacks } from '#support/programs.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { INTERNAL_PASSWORDS, inputOf, master, redis, redisCluster, replicaOf, silent } from '#support/redis/index.js';
import { secretOf, userConfigOf } from '#support/redis/loopback-cluster.js';

const needsOpenssl = { skip: await lacks('openssl') };
const LOGIN = { name: 'login', key: 'password' };
const TLS = { secretName: 'tls' };
const user = (fields) => ({ name: 'shop', passwordSecret: LOGIN, rules: '~* +get', ...fields });
const withUser = (fields) => ({ passwordSecret: LOGIN, users: [user(fields)] });
const withConfig = (config) => ({ redis: { config } });
const judge = (spec, old, others) => admit(redis, redisCluster(spec), { old: old && redisCluster(old), others });

t.test('denied', async (t) => {
  for (const [spec, expected] of [
    [withUser({ name: 'default' }), 'spec.users[0].name: cannot be default'],
    [withUser({ name: 'keelhook-replica' }), 'spec.users[0].name: cannot start with keelhook'],
    [withUser({ name: 'a b' }), 'spec.users[0].name: must be at most 128 letters'],
    [{ users: [user(), user()] }, 'spec.users[1].name: is the name of an earlier user'],
    ...['>hunter2', '#hunter2', 'nopass', 'off', 'reset', 'clearselectors'].map((word) => [
      withUser({ rules: `+get ${word}` }),
      'spec.users[0].rules: word 2 is no permission',
    ]),
    [withUser({ rules: '+get ~"a' }), 'without quotes'],
    [withUser({ rules: '(+get ~a' }), '( and ) do not match'],
    [{ tls: { secretName: 'demo-redis-internal-tls' } }, "spec.tls.secretName: is the name of one of Keelhook's own"],
    [
      withConfig({ requirepass: 'hunter2' }),
      'spec.redis.config.requirepass: cannot be set here: use spec.passwordSecret',
    ],
    [withConfig({ 'tls-key-file-pass': 'hunter2' }), 'cannot be set here: use spec.tls'],
    [withConfig({ slaveof: 'a 1' }), 'Keelhook sets up replication'],
    [withConfig({ 'repl-ping-slave-period': 5 }), 'the pod depends on it'],
    [withConfig({ dbfilename: 'new.rdb' }), 'would start without the data'],
    [withConfig({ 'min-slaves-to-write': 1 }), 'must be spelt min-replicas-to-write'],
    [withConfig({ PORT: 1 }), 'must be named in lower case'],
    [withConfig({ 'syslog-ident': 'a\nrequirepass hunter2' }), 'must be one line'],
    [withConfig({ 'maxmemory-policy': 'lru' }), 'spec.redis.config[maxmemory-policy]: must be one of noeviction'],
    [withConfig({ maxmemory: '1Gi' }), 'with a unit such as mb'],
    [withConfig({ 'rdb-version-check': 'relaxed' }), 'Redis does not start with it'],
    [withConfig({ databases: 0 }), 'from 1 to'],
    [withConfig({ save: '60' }), 'pairs of seconds and changes'],
  ]) {
    const { problems, warnings } = await judge(spec);
    t.match(problems, { length: 1, 0: expected }, expected);
    t.notMatch([...problems, ...warnings].join(), 'hunter');
  }
});

t.test('admitted with a warning', async (t) => {
  for (const [spec, expected, old] of [
    [{ users: [user()] }, 'spec.users: keep nobody out'],
    [withUser({ rules: '~*' }), 'allow no command'],
    [{ defaultUser: { enabled: false } }, 'locks out every client'],
    [{ ...withUser(), defaultUser: { enabled: false } }, 'password admits nobody'],
    [{ passwordSecret: LOGIN }, 'is required of every new connection at once', {}],
    [{}, 'spec.passwordSecret: is removed', { passwordSecret: LOGIN }],
    [{ tls: TLS }, 'keeps the plain ports open', {}],
    [{ tls: { ...TLS, allowPlaintext: false } }, 'clients without TLS are cut off', {}],
    [withConfig({ 'maxmemory-polcy': 'allkeys-lru' }), 'is not known to Keelhook'],
    [withConfig({ 'replica-read-only': false }), 'lets replicas take writes'],
    [withConfig({ maxmemory: '2gb' }), 'is more than a volume of 1Gi'],
  ]) {
    t.match(await judge(spec, old), { problems: { length: 0 }, warnings: { length: 1, 0: expected } }, expected);
  }
  for (const [spec, line, field] of [
    [withConfig({ hz: 20 }), 'hz 30', 'redis.config'],
    [withUser(), 'user shop on nopass', 'users'],
    [{ tls: TLS }, 'tls-port 7000', 'tls'],
  ]) {
    const { status } = await sync(redis, redisCluster(spec), { related: [userConfigOf(line)] });
    t.match(status.conditions.find(({ type }) => type === 'ConfigWarning').message, `is overridden by spec.${field}`);
  }
});

t.test('the plain port stays open until the user closes it, unless the cluster is new', async (t) => {
  const isOpen = async (tls, old) => (await judge({ tls }, old)).object.spec.tls.allowPlaintext;
  const [open, closed] = [true, false].map((allowPlaintext) => ({ tls: { ...TLS, allowPlaintext } }));
  t.strictSame(
    [
      await isOpen(TLS),
      await isOpen(TLS, {}),
      await isOpen(TLS, open),
      await isOpen(TLS, closed),
      await isOpen(closed.tls, open),
    ],
    [false, true, true, false, false],
  );
});

t.test('diff says which edits restart the servers', async (t) => {
  const restarts = async (old, next) =>
    (await changesOf(redisCluster(old), redisCluster(next)))[0].restarts.map(({ name }) => name);
  t.strictSame(await restarts({}, withConfig({ 'maxmemory-policy': 'allkeys-lru' })), []);
  t.strictSame(await restarts(withConfig({ hz: 20 }), {}), []);
  t.strictSame(await restarts({ sentinel: { password: 'a' } }, { sentinel: { password: 'b' } }), []);
  t.strictSame(await restarts(withUser(), withUser({ rules: '~* +set' })), []);
  t.strictSame(
    await restarts({ tls: { ...TLS, allowPlaintext: true } }, { tls: { secretName: 'other', allowPlaintext: false } }),
    [],
  );
  for (const spec of [withConfig({ databases: 4 }), withConfig({ appendonly: true }), { tls: TLS }, withUser()])
    t.strictSame(await restarts({}, spec), ['demo-redis']);
});

t.test('the scripts for TLS and users are those that were released, since a change restarts pods', async (t) => {
  const { child } = await sync(redis, redisCluster({ ...withUser(), tls: TLS }));
  const { annotations } = child('StatefulSet', 'demo-redis').spec.template.metadata;
  t.equal(
    annotations['anywhy.github.io/config-hash'],
    'b567396ace5238bc3f293b2a5833ffa0adf7689b423ab6e78aa4ee4f34f8b5c2',
  );
});

/** Syncs of a master and a replica. Each sees the children and the status of the one before. */
class Syncs {
  children = [];
  now = new Date(Date.now() + 600_000);

  /** `pods` are the templates that the two run, by default the last one rendered. `notes` is what their scripts have loaded. */
  next(spec, { related = [], pods, notes = [], ports = [], servers } = {}) {
    const acl = (ordinal) => new Map([['keelhook-tls', notes[ordinal] ? [`~digest=${notes[ordinal]}`] : []]]);
    const own = this.children.filter(({ kind }) => kind === 'Secret' || kind === 'ConfigMap');
    const input = inputOf({
      ...{ spec, related, recorded: 0, status: this.status, children: [INTERNAL_PASSWORDS, ...own] },
      servers: servers ?? [master({ acl: acl(0) }), replicaOf(0, { acl: acl(1), followsPort: ports[1] ?? 6379 })],
    });
    const template = this.template ?? { spec: { containers: [] } };
    input.children.get({ apiVersion: 'apps/v1', kind: 'StatefulSet' }, 'demo-redis').spec.template = template;
    input.related
      .list({ apiVersion: 'v1', kind: 'Pod' })
      .forEach((pod, ordinal) => (pod.spec = (pods?.[ordinal] ?? template).spec));
    return Object.assign(this, redis.definition.plan({ ...input, now: this.now }));
  }

  child = (kind, name) => this.children.find((found) => found.kind === kind && found.metadata.name === name);
  reason = (type) => this.status.conditions.find((condition) => condition.type === type).reason;
  file = (name, key) => this.child('Secret', name)?.data?.[key] && atob(this.child('Secret', name).data[key]);
  tls = (key) => this.file('demo-redis-internal-tls', key);

  get template() {
    return this.child('StatefulSet', 'demo-redis')?.spec.template;
  }

  get volumes() {
    return this.template.spec.volumes.map(({ name }) => name).slice(3);
  }

  get ports() {
    return this.child('Service', 'demo-redis').spec.ports.map(({ port }) => port);
  }

  /** What the pods are asked to load. */
  get digest() {
    return this.effects
      .map(({ change }) => change?.merge.metadata.annotations?.['anywhy.github.io/refresh-tls'])
      .find(Boolean);
  }

  /** Lets both pods load the present copy. */
  loaded(spec, options) {
    const before = this.next(spec, { ...options, notes: [] }).digest;
    return this.next(spec, { ...options, notes: [before, before] });
  }
}

t.test('TLS is turned on, and off, one step at a time', needsOpenssl, async (t) => {
  const related = [secretOf('tls', tlsData(issue(authority())))];
  const spec = { tls: { ...TLS, allowPlaintext: false } };
  const syncs = new Syncs().next({});
  const plain = syncs.template;
  const stage = () => syncs.tls('stage')?.trim();

  syncs.next(spec);
  t.strictSame([syncs.template, syncs.reason('Degraded')], [plain, 'SecretMissing'], 'not without a certificate');
  syncs.next(spec, { related });
  t.strictSame([stage(), syncs.ports, syncs.status.tls.serving], ['listening', [6379, 6380], false]);
  syncs.loaded(spec, { related, pods: [plain] });
  t.equal(stage(), 'listening', 'not while a pod lacks it');
  syncs.next(spec, { related, notes: [syncs.next(spec, { related }).digest] });
  t.equal(stage(), 'listening', 'nor while one has not loaded it');
  syncs.loaded(spec, { related });
  t.equal(stage(), 'linked');
  t.notOk(syncs.next(spec, { related }).effects.some(({ type }) => type === 'follow'));
  syncs.loaded(spec, { related });
  t.match(
    syncs.effects.filter(({ type }) => type === 'follow'),
    { length: 1, 0: { server: { pod: 'demo-redis-1' } } },
  );
  t.strictSame(
    [stage(), syncs.reason('Progressing')],
    ['linked', 'Configuring'],
    'the port stays open for the replica',
  );
  const linked = { related, ports: [undefined, 6380] };
  syncs.loaded(spec, linked);
  t.strictSame([stage(), syncs.ports, syncs.status.tls.plaintext], ['only', [6380], true]);
  syncs.loaded(spec, linked);
  t.has(syncs.status.tls, { serving: true, replication: true, plaintext: false });
  t.has(jobClient({ metadata: { name: 'demo' }, status: syncs.status }, 'replica'), { port: 6380 });

  const secured = syncs.template;
  const gone = { ports: linked.ports };
  t.equal(syncs.loaded({}, gone).tls('stage'), 'linked\n');
  t.equal(syncs.loaded({}, gone).tls('stage'), 'listening\n');
  t.strictSame(syncs.loaded({}, gone).template, secured, 'the pods keep it while a replica uses it');
  t.strictSame(syncs.loaded({}).template, plain);
  syncs.next({}, { pods: [secured] });
  t.ok(stage() && syncs.child('ConfigMap', 'demo-redis-conf').data['tls.sh'], 'an old pod can still restart');
  t.strictSame(syncs.next({}).children, new Syncs().next({}).children);
});

t.test('a new certificate', needsOpenssl, async (t) => {
  const issuer = authority();
  const spec = { tls: { ...TLS, allowPlaintext: true }, sentinel: { replicas: 3 } };
  const holding = (certificate) => ({ related: [secretOf('tls', tlsData(certificate))] });
  const from = (certificate) => new Syncs().next(spec, holding(certificate));
  const copyOf = ({ tls }) => [tls('tls.crt'), tls('ca.crt')];
  const [old, renewed, foreign] = [issue(issuer), issue(issuer), issue(authority(), { days: 90 })];

  const syncs = from(old).next(spec, { ...holding(renewed), servers: [master(), silent()] });
  t.strictSame(copyOf(syncs), [renewed.cert, issuer.cert], 'a renewal waits for no pod');

  const both = `${issuer.cert}\n${foreign.ca}`;
  t.strictSame(copyOf(syncs.next(spec, holding(foreign))), [renewed.cert, both], 'a new authority is trusted first');
  t.strictSame(copyOf(syncs.next(spec, holding(foreign))), [renewed.cert, both]);
  t.strictSame(copyOf(syncs.loaded(spec, holding(foreign))), [foreign.cert, both]);
  t.strictSame(copyOf(syncs.loaded(spec, holding(foreign))), [foreign.cert, foreign.ca]);

  const late = Object.assign(from(old), { now: new Date(Date.now() + 40 * 86_400_000) });
  t.equal(late.next(spec, holding(old)).reason('Degraded'), 'CertificateInvalid');
  t.strictSame(copyOf(late.next(spec, holding(foreign))), [foreign.cert, foreign.ca], 'an expired one goes at once');
  const own = issue();
  t.strictSame(copyOf(from(issue()).next(spec, holding(own))), [own.cert, own.cert], 'so does one that signs itself');
});

t.test('what is wrong with a certificate', needsOpenssl, async (t) => {
  const root = authority('root');
  const intermediate = authority('intermediate', root);
  const [good, below, forServers] = [issue(root), issue(intermediate), issue(root, { usages: 'serverAuth' })];
  const now = new Date(Date.now() + 1000);
  t.equal(faultOf({ ...below, cert: below.cert + intermediate.cert, ca: root.cert }, true, now), undefined);
  t.equal(faultOf(forServers, false, now), undefined);
  for (const [credentials, expected] of [
    [{ ...good, cert: 'text' }, 'tls.crt holds no certificate'],
    [{ ...good, ca: good.ca.replace(/\n.{20}/, '\n') }, 'ca.crt holds no certificate'],
    [{ ...good, key: root.key }, 'tls.key is not the key'],
    [{ ...good, ca: authority('root').cert }, 'does not lead to a valid root'],
    [below, 'does not lead to a valid root'],
    [forServers, 'lacks the usage "client auth"'],
  ])
    t.match(faultOf(credentials, true, now), expected, expected);
});

t.test("a password in the user's ConfigMap", async (t) => {
  const lines = (text) => ({ related: [userConfigOf(text)] });
  const password = (syncs) =>
    syncs.volumes.includes('password') ? syncs.file('demo-redis-auth', 'password') : undefined;
  const syncs = new Syncs().next({}, lines('hz 20'));
  const open = syncs.template;
  t.equal(password(syncs.next({}, lines('hz 20\nrequirepass plum'))), 'plum', 'is added');
  t.equal(password(syncs.next({}, lines('hz 20\nrequirepass pear'))), 'pear', 'is changed');
  t.strictSame(syncs.next({}, lines('hz 20')).template, open, 'is removed');
  t.ok(syncs.child('Secret', 'demo-redis-auth'), 'its Secret stays for the old pods');
  t.notOk(syncs.next({}, lines('hz 20')).child('Secret', 'demo-redis-auth'));

  t.equal(password(syncs.next({}, lines('requirepass plum')).next({})), 'plum', 'outlasts the ConfigMap');
  delete syncs.status.passwordSource;
  t.equal(password(syncs.next({}, lines('hz 20')).next({}, lines('hz 20'))), 'plum', 'and an edit before the upgrade');
});

t.test('a misspelt Secret', async (t) => {
  const [wrong, related] = [
    { passwordSecret: { ...LOGIN, name: 'lgoin' } },
    [secretOf('login', { password: 'quince' })],
  ];
  t.strictSame((await judge({ passwordSecret: LOGIN }, wrong)).problems, [], 'can be corrected');
  const syncs = new Syncs().next({ passwordSecret: LOGIN }, { related });
  const { template } = syncs;
  syncs.next(wrong, { related });
  t.strictSame(
    [syncs.template, syncs.reason('Ready'), syncs.reason('Degraded')],
    [template, 'Available', 'SecretMissing'],
  );
});

t.test('a user line with a password leaves the ConfigMap once no pod starts from it', async (t) => {
  const related = [userConfigOf('user shop on >walnut +get\nuser guest on nopass +ping')];
  const config = (syncs) => syncs.child('ConfigMap', 'demo-redis-conf').data['redis.conf'];
  const syncs = new Syncs().next({});
  const old = syncs.template;
  t.notMatch(config(new Syncs().next({}).next({}, { related })), 'walnut', 'a new one never gets there');
  syncs.child('ConfigMap', 'demo-redis-conf').data['redis.conf'] += 'user shop on >walnut +get\n';
  t.match(config(syncs.next({}, { related }).next({}, { related, pods: [old] })), 'walnut');
  t.notMatch(config(syncs.next({}, { related })), 'walnut');
  t.match(
    [config(syncs), syncs.file('demo-redis-internal-acl', 'redis')],
    ['user guest on nopass', 'user shop on >walnut'],
  );
});

t.test('Valkey gets the directive that it needs to start, though Redis still runs', async (t) => {
  const spec = { redis: { image: 'valkey/valkey:9.1', config: { 'rdb-version-check': 'relaxed' } } };
  t.match(
    new Syncs().next({}).next(spec).child('ConfigMap', 'demo-redis-conf').data['redis.conf'],
    'rdb-version-check relaxed',
  );
});

t.test('a directive is tried on one replica first', async (t) => {
  const { effects, child } = new Syncs().next({}).next(withConfig({ hz: 20 }));
  t.strictSame(
    effects.filter(({ type }) => type === 'setDirectives').map(({ pod }) => pod),
    ['demo-redis-1'],
  );
  t.notMatch(child('ConfigMap', 'demo-redis-conf').data['redis.conf'], 'hz');
});

t.test("one pod's override of a directive wins for a time, and then the spec or the file does again", async (t) => {
  const changes = (config, noted, overrides) => {
    const info = { role: 'master', acl: new Map([[CONFIG_NOTE_USER, [`~appendfsync=${idOf(noted)}`]]]) };
    const [input, fleet] = [{ parent: { spec: withConfig(config) } }, { servers: [{ name: 'one', info }] }];
    const [{ set = [], unset = [] } = {}] = directiveChanges(
      input,
      fleet,
      new Map(),
      'appendfsync no',
      overrides,
    ).effects;
    return [...set, ...unset].map(({ value }) => value);
  };
  const always = new Map([['one', new Map([['appendfsync', 'always']])]]);
  t.strictSame(changes({ appendfsync: 'everysec' }, 'everysec', always), ['always']);
  t.strictSame(changes({ appendfsync: 'everysec' }, 'always', always), []);
  t.strictSame(changes({}, 'always', always), []);
  t.strictSame(changes({ appendfsync: 'everysec' }, 'always'), ['everysec']);
  t.strictSame(changes({}, 'always'), ['no']);
});

t.test('a call that ends just after CONFIG SET leaves a note that claims neither value', async (t) => {
  for (const [before, effect] of [
    [[], { set: [{ name: 'appendfsync', value: 'always', id: idOf('always') }], unset: [] }],
    [[`~appendfsync=${idOf('always')}`], { set: [], unset: [{ name: 'appendfsync' }] }],
  ]) {
    let notes = before;
    const send = async (command, verb, ...words) => {
      if (command === 'CONFIG') throw new Error('the connection was lost');
      if (verb === 'SETUSER') notes = words.slice(2);
      return verb === 'LIST' ? [`user ${CONFIG_NOTE_USER} ${notes.join(' ')}`] : '';
    };
    await t.rejects(setDirectives(send, effect), /lost/);
    t.strictSame(notes, ['~appendfsync=changing']);
  }
});
