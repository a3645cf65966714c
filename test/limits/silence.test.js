import t from 'tap';
import { reviewOf } from '#support/offline.js';
import { presto, prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { scaleView } from '#support/risingwave/index.js';
import { amongBadPeers, needsLinux, STUCK } from '#support/service/bad-peers.js';

const EACH = 10;

t.test('a peer that never answers ends each call at its deadline, and holds no other up', needsLinux, async (t) => {
  const { service, api, redis, member, callFor, calls } = await amongBadPeers(t);
  const healthy = callFor(prestoCluster());
  t.equal((await service.post(...healthy)).status, 200);

  const late = /no answer before the deadline/;
  const expected = [
    [calls.redis(), 200, late],
    [await calls.hazelcast(), 200, late],
    [await calls.topic(), 200, late],
    [calls.stuckView(), 200, /"locked":false/],
    [callFor(prestoCluster({}, { name: STUCK })), 504, late],
    [['/mutate', reviewOf(scaleView({ targetRef: { name: STUCK } }))], 200, /"allowed":false.*before the deadline/],
  ];
  let answered = 0;
  const waiting = expected.map(([call]) =>
    Promise.all(Array.from({ length: EACH }, () => service.post(...call).finally(() => answered++))),
  );
  await eventually(
    'the peers to be asked',
    () => redis.accepted > 0 && member.accepted > 0 && api.unanswered.size > 0,
    { every: 10 },
  );
  t.equal((await service.post(...healthy)).status, 200);
  t.equal((await service.post('/validate', reviewOf(prestoCluster()))).status, 200);
  t.ok(answered < 4 * EACH, `another ${presto.type.kind} was answered while ${6 * EACH - answered} calls waited`);

  for (const [index, [[path], status, text]] of expected.entries()) {
    const answers = await waiting[index];
    t.strictSame([...new Set(answers.map((answer) => answer.status))], [status], path);
    t.match(answers[0].text, text, path);
  }
  const slowest = Math.max(...[...service.stderr.matchAll(/"ms":([\d.]+)/g)].map(([, ms]) => Number(ms)));
  t.ok(slowest < 10_000, `the slowest call took ${slowest} ms of the 10 s that callers wait`);
  await eventually(
    'every connection to be given up',
    () => redis.open.size + member.open.size + api.unanswered.size === 0,
    { seconds: 5 },
  );
});
