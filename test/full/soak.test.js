// Ten minutes of good calls, bad calls, silent peers and callers that vanish, at a modest rate.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import t from 'tap';
import { toJson } from '#dist/kit/base/exact-json.js';
import { basesOf, operators } from '#support/inputs/fields.js';
import { reviewOf } from '#support/offline.js';
import { prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { amongBadPeers, needsLinux, STUCK } from '#support/service/bad-peers.js';
import { MIB, TOKEN } from '#support/service/capped-service.js';

const SECONDS = Number(process.env.KEELHOOK_TEST_SOAK_SECONDS ?? 600);
const SYNC = '/sync/prestoclusters';
/** Over the 10,000 calls between the two readings, a leak of 400 bytes each would show. */
const MAX_HEAP_GROWTH_MIB = 4;
/** The allocator keeps what large bodies have used, by a varying amount. */
const MAX_RESIDENT_GROWTH_MIB = 32;

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

t.setTimeout((SECONDS + 180) * 1000);
t.test('memory stays flat and no socket leaks', { ...needsLinux, timeout: (SECONDS + 150) * 1000 }, async (t) => {
  const { service, ca, redis, member, callFor, calls } = await amongBadPeers(t, { reportsHeap: true });
  const socketsAtRest = service.sockets();
  const unexpected = [];
  let count = 0;
  const expecting = (status, call) => async () => {
    const [path, body] = call(count++);
    const answer = await service.post(path, body);
    if (answer.status !== status) unexpected.push(`${path}: ${answer.status} ${answer.text.slice(0, 200)}`);
  };
  const always = (status, call) => expecting(status, () => call);
  const vanishing = (sent, milliseconds) => async () => {
    const socket = connect({ host: '127.0.0.1', port: service.ports.hooks, ca }).on('error', () => {});
    await once(socket, 'secureConnect');
    socket.resume().write(sent);
    await sleep(milliseconds);
    socket.destroy();
  };
  const head = (length) =>
    `POST ${SYNC} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer ${TOKEN}\r\ncontent-length: ${length}\r\n\r\n`;

  const bases = operators.flatMap(basesOf);
  // A new name each time, so that anything that is kept for each parent would grow.
  const fresh = (index) => ({ ...bases[index % bases.length], metadata: { name: `n${index}` } });
  const syncs = bases.map((base, index) => callFor({ ...base, metadata: { name: `s${index}` } }));
  const stuck = callFor(prestoCluster({}, { name: STUCK }));
  const stuckText = toJson(stuck[1]);
  const healthy = toJson(callFor(prestoCluster())[1]);
  const everyMilliseconds = [
    [100, expecting(200, (index) => ['/mutate', reviewOf(fresh(index))])],
    [100, expecting(200, (index) => ['/validate', reviewOf(fresh(index))])],
    [140, expecting(200, (index) => syncs[index % syncs.length])],
    [500, expecting(400, (index) => [SYNC, healthy.slice(0, 1 + (index % 100))])],
    [500, expecting(404, (index) => [`/sync/n${index}`, '{}'])],
    [500, always(200, ['/mutate', reviewOf(prestoCluster({ workers: 'two' }))])],
    [2000, always(200, calls.redis())],
    [2000, always(200, await calls.hazelcast())],
    [2000, always(200, await calls.topic())],
    [2000, always(504, stuck)],
    [5000, always(200, [SYNC, Buffer.from(healthy.padEnd(4 * MIB))])],
    [10_000, always(413, ['/mutate', Buffer.alloc(8 * MIB)])],
    [2000, vanishing(head(stuckText.length) + stuckText, 300)],
    [3000, vanishing(head(MIB) + ' '.repeat(MIB / 4), 300)],
    [3000, vanishing(head(100), 12_000)],
  ];

  const running = new Set();
  const timers = everyMilliseconds.map(([interval, work]) =>
    setInterval(() => {
      const done = work().catch((error) => unexpected.push(`every ${interval} ms: ${error.message}`));
      running.add(done);
      done.then(() => running.delete(done));
    }, interval),
  );
  t.teardown(() => timers.forEach(clearInterval));
  const samples = [];
  while (samples.length < 30) {
    await sleep((SECONDS * 1000) / 30);
    samples.push({ heap: await service.liveHeapMiB(), resident: service.residentMiB(), sockets: service.sockets() });
  }
  timers.forEach(clearInterval);
  await Promise.all(running);

  t.comment(
    `${service.stderr.split('RequestTimeout').length - 1} requests timed out; about ${SECONDS / 3} were meant to`,
  );
  t.strictSame(unexpected.slice(0, 10), [], `${count} calls got their answers`);
  // The first fifth is for loading and compiling code.
  const [early, late] = [samples.slice(6, 12), samples.slice(-6)];
  for (const [name, most] of Object.entries({
    heap: MAX_HEAP_GROWTH_MIB,
    resident: MAX_RESIDENT_GROWTH_MIB,
    sockets: 100,
  })) {
    const [from, to] = [early, late].map((some) => median(some.map((sample) => sample[name])));
    t.ok(to - from < most, `${name}: from ${from.toFixed(1)} to ${to.toFixed(1)}`);
  }
  t.ok(service.peakMiB() < 512, `at its peak the process held ${Math.round(service.peakMiB())} MiB`);
  t.ok(redis.accepted > SECONDS / 4 && member.accepted > SECONDS / 4, 'the silent peers were dialled throughout');
  service.hangUp();
  await eventually(`the ${socketsAtRest} sockets of the start`, () => service.sockets() === socketsAtRest);
  t.strictSame([redis.open.size, member.open.size], [0, 0], `back at ${socketsAtRest} sockets`);
});
