// The rendered scripts, with a real shell and a real server. What takes several pods is in the fault histories.
import { once } from 'node:events';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { describePoint, isUntraced, lossFrom, reaches } from '#dist/operators/redis/history.js';
import { eventually } from '#support/processes.js';
import { LoopbackPod } from '#support/redis/pod.js';
import { installRedis, SERVER_BINARY, withRedis } from '#support/redis/server.js';

const options = { skip: process.platform === 'linux' ? await installRedis() : 'needs Linux' };
t.jobs = 4;

const isServing = ({ role, report }) => role === 'master' && report.isCurrent;
const hasLog = async (pod) =>
  /aof_enabled:1.*aof_rewrite_in_progress:0.*aof_rewrite_scheduled:0/s.test(await pod.ask('INFO'));

/** Starts it as a lone master, and waits until its agent has stored its history. */
async function serve(pod, directives) {
  await pod.start({ directives, alone: 'any' });
  const isStored = (info) => isServing(info) && pod.read('data/keelhook-history')?.startsWith(info.history.id);
  return pod.until('it to serve', isStored);
}

t.test('a server boots parked, whatever an earlier run left, with any password', options, async (t) => {
  const pod = await LoopbackPod.create(t, { password: '"$(id)\né\n' });
  pod.write('run/redis/redis.conf', 'replicaof old-master 6379\n');
  await pod.start();
  t.has(await pod.info(), { role: 'slave', follows: undefined, priority: 0, keys: 0 });
  await t.rejects(pod.ask('SET', 'a', 1), /READONLY/);
  await t.rejects(
    withRedis({ host: '127.0.0.1', port: pod.port }, (send) => send('PING')),
    /NOAUTH/,
  );
  await t.rejects(pod.as('sentinel', 'PING'), /NOPERM/, 'to Sentinel it is down');
  await t.rejects(pod.as('sentinel', 'SLAVEOF', 'NO', 'ONE'), /NOPERM/);
  await t.rejects(pod.as('replica', 'PING'), /WRONGPASS/, 'it admits no replica');
  t.equal(await pod.script('probe.sh', 'ready'), 1);
});

t.test("without a password, another cluster's sentinel can neither steer it nor meet ours", options, async (t) => {
  const [server, sentinel] = [await LoopbackPod.create(t), await LoopbackPod.create(t, { component: 'sentinel' })];
  await Promise.all([serve(server), sentinel.start()]);
  for (const command of [
    'SLAVEOF 127.0.0.1 1',
    'REPLICAOF 127.0.0.1 1',
    'PUBLISH __sentinel__:hello x',
    'SUBSCRIBE __sentinel__:hello',
  ]) {
    await t.rejects(server.ask(...command.split(' ')), /NOPERM/, command);
  }
  for (const channel of ['', 'news', '_', '__keyspace@0__:a', '__sentinel__:hell', '__sentinel__:hello2']) {
    t.equal(await server.ask('PUBLISH', channel, 'x'), 0, `the channel "${channel}" is free`);
  }
  t.strictSame(await server.ask('PSUBSCRIBE', 'a*'), ['psubscribe', 'a*', 1]);
  t.equal(await server.as('sentinel', 'PING'), 'PONG');
  await t.rejects(server.as('sentinel', 'SLAVEOF', '127.0.0.1', '1'), /NOPERM/, 'nor may our own demote a master');

  await t.rejects(sentinel.ask('PUBLISH', '__sentinel__:hello', 'x'), /NOPERM/);
  await t.rejects(sentinel.ask('SENTINEL', 'IS-MASTER-DOWN-BY-ADDR', '127.0.0.1', 1, 0, '*'), /NOPERM/);
  t.strictSame(await sentinel.ask('SENTINEL', 'MASTERS'), []);
  t.strictSame([await sentinel.script('probe.sh', 'live'), await sentinel.script('probe.sh', 'ready')], [0, 1]);
});

t.test(
  'a dump keeps its place in the history over restarts, though the server never had a replica',
  options,
  async (t) => {
    const pod = await LoopbackPod.create(t);
    await serve(pod);
    await pod.ask('SET', 'a', 1);
    const { history: first } = await pod.info();
    t.ok(first.offset > 0, 'it counts its offset');
    t.equal(await pod.stop(), 0);
    copyFileSync(pod.path('data/dump.rdb'), pod.path('first.rdb'));

    await serve(pod);
    await pod.ask('SET', 'b', 1);
    await pod.stop();
    await pod.start();
    const { history: second, keys } = await pod.info();
    t.strictSame([keys, second.id === first.id, reaches(second, first)], [2, false, true]);
    t.strictSame(
      [lossFrom(first, second), lossFrom({ ...first, offset: first.offset + 1 }, second)],
      ['nothing', 'data'],
    );
    await pod.kill();

    copyFileSync(pod.path('first.rdb'), pod.path('data/dump.rdb'));
    await pod.start({ alone: describePoint(second) });
    t.has(await pod.info(), { role: 'slave', history: first }, 'with an older dump, it does not promote itself');
    pod.write('etc/redis/alone', describePoint(first));
    await pod.until('it to promote itself', isServing);
    t.equal(await pod.ask('SET', 'c', 1), 'OK');
  },
);

t.test('a log keeps its place too, after a crash', options, async (t) => {
  const [pod, directives] = [await LoopbackPod.create(t), 'appendonly yes'];
  await serve(pod, directives);
  await pod.ask('SET', 'a', 1);
  const { history } = await pod.info();
  await eventually('the offset to be stored', () =>
    pod.read('data/keelhook-history').includes(` ${describePoint(history)}:`),
  );
  await pod.kill();
  await pod.start({ directives });
  t.has(await pod.info(), { keys: 1, history: { ...history, log: { role: 'master' } } });
  await pod.kill();

  for (const name of ['appendonlydir', 'dump.rdb']) rmSync(pod.path(`data/${name}`), { recursive: true, force: true });
  await pod.start({ directives });
  t.ok(isUntraced((await pod.info()).history), 'but not once it is gone');
});

/** Accepts a partial resynchronisation, and holds its backlog of one PING back until `release` is called. */
async function slowMaster(t, port, { id, offset }) {
  const ping = '*1\r\n$4\r\nPING\r\n';
  const info = `role:master\r\nmaster_replid:${id.padEnd(40, '0')}\r\nmaster_repl_offset:${offset + ping.length}\r\n`;
  const sockets = new Set();
  let link;
  const server = createServer((socket) => {
    sockets.add(socket.on('error', () => {}));
    socket.on('data', (bytes) => {
      for (const command of String(bytes)
        .split(/\*\d+\r\n/)
        .slice(1)) {
        if (socket === link) return;
        if (/\bpsync\b/i.test(command)) link = socket;
        if (socket === link) socket.write('+CONTINUE\r\n');
        else if (/whoami/i.test(command)) socket.write('+keelhook\r\n');
        else socket.write(/\binfo\b/i.test(command) ? `$${info.length}\r\n${info}\r\n` : '+OK\r\n');
      }
    });
  }).listen(port, '127.0.0.2');
  await once(server, 'listening');
  t.teardown(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { release: () => link.write(ping) };
}

t.test('a replica is promotable only once it has its backlog, not as soon as its link is up', options, async (t) => {
  const pod = await LoopbackPod.create(t);
  await serve(pod);
  await pod.ask('SET', 'a', 1);
  await pod.stop();
  await pod.start();
  const master = await slowMaster(t, pod.port, (await pod.info()).history);
  await pod.as('admin', 'REPLICAOF', '127.0.0.2', String(pod.port));
  await pod.until('the link', (info) => info.isLinkUp);
  await sleep(3000);
  t.has(await pod.info(), { isLinkUp: true, priority: 0 });
  master.release();
  t.ok(await pod.until('it to be promotable', (info) => info.priority > 0));
});

t.test('appendonly can be turned on and off, also across a crash', options, async (t) => {
  const pod = await LoopbackPod.create(t);
  await serve(pod);
  await pod.ask('SET', 'a', 1);
  await pod.stop();

  await serve(pod, 'appendonly yes');
  await eventually(
    'the log',
    async () => (await hasLog(pod)) && !pod.read('data/keelhook-history').split('\n')[0].endsWith('-'),
  );
  await pod.ask('SET', 'b', 1);
  await pod.kill();

  t.equal((await serve(pod)).keys, 2, 'the log is read once more');
  await eventually('the log to end', () => pod.read('data/keelhook-history').split('\n')[0].endsWith(' -'));
  await pod.ask('SET', 'c', 1);
  await pod.stop();
  t.equal((await serve(pod, 'appendonly yes')).keys, 3, 'and not after it was turned off');
});

t.test(
  'a server that cannot save says so, stays up when told to stop, and stops once it has saved',
  options,
  async (t) => {
    const pod = await LoopbackPod.create(t);
    await serve(pod);
    await pod.ask('SET', 'a', 1);
    await eventually('its first dump', () => pod.read('data/dump.rdb'));
    rmSync(pod.path('data/dump.rdb'));
    mkdirSync(pod.path('data/dump.rdb'));
    await eventually('a save to start', () => pod.ask('BGSAVE'));
    t.has(await pod.until('the failure', (info) => info.isSaveFailing), { refusal: 'MISCONF' });
    await t.rejects(pod.ask('SET', 'b', 1), /MISCONF/);

    const stopped = pod.stop();
    await eventually('it to refuse to stop', async () =>
      /cmdstat_client\|pause/.test(await pod.as('admin', 'INFO', 'commandstats')),
    );
    t.equal(await Promise.race([stopped, new Promise((resolve) => setTimeout(resolve, 3000, 'running'))]), 'running');
    rmSync(pod.path('data/dump.rdb'), { recursive: true });
    t.equal(await stopped, 0);
    t.equal((await serve(pod)).keys, 1);
  },
);

t.test('a master that nobody vouches for refuses writes, and one at maxmemory says so', options, async (t) => {
  const pod = await LoopbackPod.create(t);
  await pod.start();
  await pod.as('admin', 'REPLICAOF', 'NO', 'ONE');
  t.has(await pod.until('its report', isServing), { refusal: 'NOREPLICAS' });
  await t.rejects(pod.ask('SET', 'a', 1), /NOREPLICAS/);
  await pod.as('admin', 'CONFIG', 'SET', 'min-replicas-to-write', '0', 'maxmemory', '1');
  t.has(await pod.info(), { refusal: 'OOM' });
  await t.rejects(pod.ask('SET', 'a', 1), /OOM/);
});

t.test("the user's own users work beside the internal ones", options, async (t) => {
  const [inline, inFile] = [await LoopbackPod.create(t), await LoopbackPod.create(t)];
  const shop = 'user shop on >walnut ~* +@all';
  const asShop = ({ port }) =>
    withRedis({ host: '127.0.0.1', port }, (send) => send('HELLO', 2, 'AUTH', 'shop', 'walnut'));
  await serve(inline, `USER "default" off\n${shop}`);
  await t.rejects(inline.ask('PING'), /NOAUTH/);
  t.match(await asShop(inline), ['server']);

  inFile.write('data/users.acl', shop);
  await serve(inFile, 'aclfile "users.acl"');
  await inFile.ask('ACL', 'SAVE');
  await inFile.stop();
  await serve(inFile, 'aclfile "users.acl"');
  t.match(await asShop(inFile), ['server']);
});

t.test("a lone server's backlog takes next to no memory", options, async (t) => {
  const pod = await LoopbackPod.create(t);
  const size = async () => (await pod.ask('CONFIG', 'GET', 'repl-backlog-size'))[1];
  await serve(pod, 'repl-backlog-size 2mb');
  t.equal(await size(), '16384');
  rmSync(pod.path('etc/redis/alone'));
  await pod.until('it to see the key go', ({ report }) => report.alone === undefined);
  t.equal(await size(), '2097152');
});

t.test('a running server takes on new internal passwords', options, async (t) => {
  const pod = await LoopbackPod.create(t);
  const { runId } = await serve(pod);
  for (const user of ['replica', 'sentinel', 'admin']) pod.write(`etc/redis-users/${user}`, `${user}Later`);
  t.has(await pod.until('the new password', isServing), { runId });
  t.strictSame(await pod.as('admin', 'CONFIG', 'GET', 'masterauth'), ['masterauth', 'replicaLater']);
  t.strictSame([await pod.as('replica', 'PING'), await pod.as('sentinel', 'PING')], ['PONG', 'PONG']);
});

const asRoot = { skip: options.skip || (process.getuid() !== 0 && 'needs root') };

/** Like Redis 8's on a volume with other files, it gives up root and repairs no ownership. Like Valkey's, it goes by the name. */
function addEntryPoint(pod, name) {
  const dropRoot = 'setpriv --reuid redis --regid redis --clear-groups';
  pod.write('bin/docker-entrypoint.sh', `#!/bin/sh\n[ "$1" != ${name} ] || exec ${dropRoot} "$@"\nexec "$@"\n`);
  for (const path of ['', 'bin/docker-entrypoint.sh']) chmodSync(pod.path(path), 0o755);
}

async function uidOf(pod) {
  const [, pid] = /process_id:(\d+)/.exec(await pod.as('admin', 'INFO', 'server'));
  return Number(/^Uid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
}

t.test('a server that starts as root gives that up, and can save', asRoot, async (t) => {
  const pod = await LoopbackPod.create(t);
  addEntryPoint(pod, 'redis-server');
  await serve(pod);
  t.not(await uidOf(pod), 0);
  // The agent saves too after a promotion, and the server refuses a second save meanwhile.
  t.equal(await eventually('a save', () => pod.ask('SAVE'), { seconds: 20 }), 'OK');
});

t.test('so does a sentinel, which must write its configuration', asRoot, async (t) => {
  const pod = await LoopbackPod.create(t, { component: 'sentinel' });
  addEntryPoint(pod, 'redis-server');
  await pod.start();
  t.not(await uidOf(pod), 0);
  t.equal(await pod.as('admin', 'SENTINEL', 'FLUSHCONFIG'), 'OK');
});

t.test("and Valkey, whose image has Redis's names too", asRoot, async (t) => {
  const pod = await LoopbackPod.create(t);
  symlinkSync(SERVER_BINARY, pod.path('bin/valkey-server'));
  addEntryPoint(pod, 'valkey-server');
  await pod.start();
  t.not(await uidOf(pod), 0);
});

t.test("the user's save points replace the default ones, and add up among themselves", options, async (t) => {
  const pod = await LoopbackPod.create(t);
  await pod.start({ directives: 'save 7200 5\nSAVE 60 9' });
  t.strictSame(await pod.as('admin', 'CONFIG', 'GET', 'save'), ['save', '7200 5 60 9']);
});
