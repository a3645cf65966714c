// What reaches the process at a pod's IP, which here is a server that records its commands.
import { once } from 'node:events';
import { createServer } from 'node:net';
import t from 'tap';
import { liveAccess } from '#dist/hooks/live-access.js';
import { MAX_PODS } from '#dist/operators/redis/schema.js';
import { address, inputOf, parked, redis } from '#support/redis/index.js';
import { recordingCluster } from '#support/widget.js';

const { observe, perform } = redis.definition;
const PROMOTE = { type: 'promote', server: { pod: 'demo-redis-0', runId: 'run-0', role: 'slave', follows: undefined } };
const bulk = (text) => `$${Buffer.byteLength(text)}\r\n${text}\r\n`;

/** Redis's port is fixed, so each server takes a loopback address of its own. Only Linux has those ready. */
const options = { skip: process.platform !== 'linux' && 'needs all of 127.0.0.0/8' };
let hosts = 0;

async function playRedis(
  t,
  { announces = address(0), runId = 'run-0', isMute = false, password = 'adminPassword', isKeptOpen = false } = {},
) {
  const commands = [];
  const answer = ([name, , key]) => {
    if (name === 'INFO')
      return bulk(
        `run_id:${runId}\r\nrole:slave\r\nmaster_port:0\r\nloading:0\r\ndb0:keys=2,expires=0\r\ndb3:keys=1\r\n`,
      );
    if (name === 'CONFIG') return `*2\r\n${bulk(key)}${bulk(key === 'replica-priority' ? '0' : announces)}`;
    if (name === 'ACL') return '$-1\r\n';
    return name === 'AUTH' && key !== password ? `-WRONGPASS ${key}\r\n` : '+OK\r\n';
  };
  const sockets = [];
  const ip = `127.77.${process.pid % 250}.${++hosts}`;
  const server = createServer((socket) => {
    sockets.push(socket);
    socket.on('error', () => {});
    socket.on('data', (bytes) => {
      for (const text of bytes
        .toString()
        .split(/\*\d+\r\n/)
        .slice(1)) {
        const command = text.split('\r\n').filter((_line, index) => index % 2 === 1);
        commands.push(command[0]);
        if (!isMute) socket.write(answer(command));
      }
    });
  }).listen(6379, ip);
  await once(server, 'listening');
  const hangUp = () => sockets.forEach((socket) => socket.destroy());
  t.teardown(() => {
    if (isKeptOpen) hangUp();
    return once(server.close(), 'close');
  });
  return { ip, commands, hangUp };
}

function accessTo({ ip }, { changePod = (pod) => pod } = {}) {
  const input = inputOf({ servers: [parked({}, { ip })] });
  const cluster = recordingCluster([...input.children.all(), ...input.related.all().map(changePod)]);
  return [input, liveAccess({ operator: redis, cluster }, 'default', new AbortController().signal)];
}
const answerOf = async (access) => (await observe(...access)).servers.get('demo-redis-0');

t.test('the observed server gets its command', options, async (t) => {
  const server = await playRedis(t);
  t.has(await answerOf(accessTo(server)), { info: { runId: 'run-0', role: 'slave', keys: 3, priority: 0 } });
  await perform(PROMOTE, ...accessTo(server));
  t.equal(server.commands.at(-1), 'REPLICAOF');
});

t.test("another cluster's server that has taken over the IP is silent, and gets no write", options, async (t) => {
  const server = await playRedis(t, { announces: 'demo-redis-0.demo-redis-peer.other.svc' });
  t.strictSame(await answerOf(accessTo(server)), { failure: 'another server has its IP' });
  await t.rejects(perform(PROMOTE, ...accessTo(server)), /another server has its IP/);
  t.strictSame(server.commands, ['AUTH', 'CONFIG', 'AUTH', 'CONFIG']);
});

t.test('a server that has restarted since it was observed is not promoted', options, async (t) => {
  const server = await playRedis(t, { runId: 'later' });
  await t.rejects(perform(PROMOTE, ...accessTo(server)), /has changed since it was observed/);
  t.notOk(server.commands.includes('REPLICAOF'));
});

t.test('nor does a server get a command once it has another replication id than was observed', options, async (t) => {
  const server = await playRedis(t);
  const effect = { ...PROMOTE, server: { ...PROMOTE.server, id: 'earlier' } };
  await t.rejects(perform(effect, ...accessTo(server)), /has changed since it was observed/);
  t.notOk(server.commands.includes('REPLICAOF'));
});

t.test('no password goes to an IP that the live pod no longer has', options, async (t) => {
  const server = await playRedis(t);
  const changePod = (pod) => ({ ...pod, status: { podIP: '192.0.2.9' } });
  t.match(await answerOf(accessTo(server, { changePod })), {
    failure: 'address has changed',
  });
  t.strictSame(server.commands, []);
});

t.test("a server's error is reported by its first word alone", options, async (t) => {
  const server = await playRedis(t, { password: 'other' });
  t.strictSame(await answerOf(accessTo(server)), {
    failure: 'AUTH was answered with WRONGPASS',
  });
});

t.test('a server that never answers is silent, and its connection is closed', options, async (t) => {
  t.strictSame(await answerOf(accessTo(await playRedis(t, { isMute: true }))), {
    failure: 'no answer before the deadline',
  });
});

t.test('the largest cluster is observed whole', options, async (t) => {
  const played = await Promise.all(
    Array.from({ length: MAX_PODS }, (_, ordinal) => playRedis(t, { announces: address(ordinal) })),
  );
  const input = inputOf({ servers: played.map(({ ip }) => parked({}, { ip })) });
  const { servers } = await observe(
    input,
    liveAccess(
      { operator: redis, cluster: recordingCluster([...input.children.all(), ...input.related.all()]) },
      'default',
      new AbortController().signal,
    ),
  );
  t.equal([...servers.values()].filter(({ info }) => info !== undefined).length, MAX_PODS);
});

const CONDITIONS_AT_REST = [
  { type: 'Ready', status: 'True' },
  { type: 'Progressing', status: 'False' },
  { type: 'Degraded', status: 'False' },
];

/** Syncs once. Returns the answer, how often it signed in, and how many objects it read. */
async function costOfSync(
  server,
  { conditions = CONDITIONS_AT_REST, keepsConnections = true, podUid, after = 0 } = {},
) {
  const input = inputOf({ servers: [parked({}, { ip: server.ip })] });
  Object.assign(input.parent.status, { conditions, observedGeneration: input.parent.metadata.generation });
  input.now = new Date(input.now.getTime() + after * 1000);
  if (podUid) input.related.all().find(({ kind }) => kind === 'Pod').metadata.uid = podUid;
  const cluster = { ...recordingCluster([...input.children.all(), ...input.related.all()]), keepsConnections };
  server.commands.length = 0;
  const live = liveAccess({ operator: redis, cluster }, 'default', new AbortController().signal);
  const { info } = await answerOf([input, live]);
  const logins = server.commands.filter((name) => name === 'AUTH').length;
  return { runId: info?.runId, logins, reads: cluster.calls.length };
}
const CHECKED = { runId: 'run-0', logins: 1, reads: 2 };
const KEPT = { runId: 'run-0', logins: 0, reads: 0 };

t.test('at rest, the next sync asks over the same connection, and reads no object', options, async (t) => {
  const server = await playRedis(t, { isKeptOpen: true });
  t.strictSame([await costOfSync(server), await costOfSync(server), await costOfSync(server)], [CHECKED, KEPT, KEPT]);
});

for (const [when, change] of Object.entries({
  'the cluster is not at rest': { conditions: CONDITIONS_AT_REST.slice(0, 2) },
  'Keelhook runs as a function': { keepsConnections: false },
  'another pod has the name and the IP': { podUid: 'later' },
})) {
  t.test(`the pod is checked again when ${when}`, options, async (t) => {
    const server = await playRedis(t, { isKeptOpen: true });
    await costOfSync(server);
    t.strictSame(await costOfSync(server, change), CHECKED);
  });
}

t.test('a server that has closed a kept connection is checked again, and is not silent', options, async (t) => {
  const server = await playRedis(t, { isKeptOpen: true });
  await costOfSync(server);
  server.hangUp();
  t.strictSame([await costOfSync(server), await costOfSync(server)], [CHECKED, KEPT]);
});

t.test('a kept connection ends after five minutes', options, async (t) => {
  const server = await playRedis(t, { isKeptOpen: true });
  await costOfSync(server);
  t.strictSame([await costOfSync(server, { after: 299 }), await costOfSync(server, { after: 300 })], [KEPT, CHECKED]);
});
