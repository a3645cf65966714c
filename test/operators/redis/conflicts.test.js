import t from 'tap';
import { checkpointAt, master, parked, planOf, podName, replicaOf, restarted, silent } from '#support/redis/index.js';

const FOREIGN = restarted('X', 7000);
const SPARED = { moves: [], conflicts: [podName(1)] };
const COPIES = { moves: ['follow 1 0'], conflicts: undefined };

function outcomeOf(state) {
  const { moves, status } = planOf({ recorded: 0, ...state });
  return { moves, conflicts: status.redis.conflictingMembers };
}

t.test('a server with data that the master never had stays parked', async (t) => {
  const later = (from) => master({ id: 'B', from, offset: 9000 });
  t.strictSame(outcomeOf({ servers: [master({ offset: 9000 }), FOREIGN] }), SPARED, 'of another history');
  t.strictSame(
    outcomeOf({ servers: [later('A:500'), restarted('A', 501)] }),
    SPARED,
    'beyond the dump that the master started from',
  );
  t.strictSame(
    outcomeOf({ servers: [later('A:500'), restarted('C', 400, { from: 'A:300+' })] }),
    SPARED,
    'or beside it',
  );
  for (const [when, servers] of Object.entries({
    'it is silent': [master(), silent()],
    'it is loading': [master(), parked({ isLoading: true })],
    'scaling in has removed it': [master()],
  })) {
    t.strictSame(outcomeOf({ conflicts: [1], servers }), SPARED, `also once ${when}`);
  }
  t.match(
    planOf({ recorded: 0, servers: [master(), FOREIGN] }).event('DataConflict'),
    /demo-redis-1\. To decide, .*force-master/,
  );
});

t.test('one whose data the master has copies it, with no Event', async (t) => {
  for (const server of [parked(), restarted('A', 500), restarted('B', 700, { from: 'A:500' })]) {
    const servers = [master({ id: 'C', from: 'B:700+,A:500' }), server];
    t.strictSame(outcomeOf({ conflicts: [1], servers }), COPIES);
    t.equal(planOf({ recorded: 0, servers }).event('WritesDiscarded'), undefined);
  }
  const unnoted = master({ id: 'B', from: 'A:0+', report: { isCurrent: false } });
  t.strictSame(
    outcomeOf({ servers: [unnoted, restarted('A', 500)] }).moves,
    [],
    "once the master's agent has noted its history",
  );
});

t.test('a replica that has copied a master, but not read its ancestors, has those in the checkpoint', async (t) => {
  const seen = planOf({ recorded: 0, servers: [master({ id: 'B', from: 'A:900+' }), parked({ id: 'boot' })] });
  t.strictSame(seen.status.redis.checkpoint.ancestors, ['A:900+']);
  const servers = [master({ id: 'C', offset: 1100, from: 'B:1100+,boot:0+' }), restarted('A', 200)];
  const { status } = planOf({ status: seen.status, servers });
  t.strictSame(status.redis.checkpoint.ancestors, ['B:1100+', 'A:900+', 'boot:0+']);
  t.strictSame(outcomeOf({ status, servers }), COPIES);
  t.strictSame(planOf({ status, servers }).status.redis.checkpoint, status.redis.checkpoint, 'and it keeps them');
});

t.test("the ids that a replica had before it was overwritten are not taken for the master's", async (t) => {
  const line = { id: 'B', from: 'A:900+' };
  const servers = [master(line), FOREIGN, replicaOf(0, { ...line, from: 'X:6000+,W:10+' })];
  t.strictSame(outcomeOf({ servers }), SPARED);
});

t.test('a successor that has written nothing is no conflict', async (t) => {
  const servers = [master({ id: 'B', from: 'A:914' }), restarted('C', 900, { from: 'A:900+' })];
  t.strictSame(outcomeOf({ servers }), COPIES);
});

t.test("a deposed master's tail is discarded, with one Event that has the offsets", async (t) => {
  const successor = master({ id: 'B', from: 'A:900+' });
  const state = { recorded: 0, servers: [successor, restarted('A', 1234)] };
  const first = planOf(state);
  t.strictSame(first.moves, COPIES.moves);
  t.match(first.event('WritesDiscarded'), /^demo-redis-1 .* after offset 900 of history A, up to offset 1234/);
  const rejoined = [successor, replicaOf(0, { id: 'B', report: { discarded: { id: 'A', offset: 900, end: 1200 } } })];
  t.equal(planOf({ ...state, servers: rejoined, status: first.status }).event('WritesDiscarded'), undefined);
  t.match(planOf({ ...state, servers: rejoined }).event('WritesDiscarded'), '1200', 'also if it rejoined without us');
});

t.test('a log that no agent has watched is overwritten only if its server was seen in this cluster', async (t) => {
  const unwatched = restarted('boot', 0, { log: { earlier: 0, role: 'unknown' } });
  t.strictSame(outcomeOf({ servers: [master(), unwatched] }), SPARED);
  const { status } = planOf({ recorded: 0, servers: [master(), replicaOf(0)] });
  t.strictSame(outcomeOf({ status, servers: [master(), unwatched] }), COPIES);
  t.strictSame(outcomeOf({ status, servers: [master(), restarted('boot', 0)] }), SPARED, 'and never a dump');
});

t.test('a name in the status that is no pod of the cluster is dropped', async (t) => {
  const status = { redis: { masters: [podName(0)], conflictingMembers: ['other', podName(999)] } };
  t.equal(outcomeOf({ status, servers: [master()] }).conflicts, undefined);
});

const forcing = (pod, state) =>
  planOf({ recorded: 0, annotations: { 'anywhy.github.io/force-master': pod }, ...state });

t.test('force-master decides wherever there is a choice', async (t) => {
  const movesOf = (ordinal, ...servers) => forcing(podName(ordinal), { servers }).moves;
  t.strictSame(movesOf(2, parked(), silent(), parked()), ['promote 2'], 'a wait');
  t.strictSame(movesOf(0, FOREIGN, restarted('A', 9000)), ['promote 0'], 'a start');
  t.strictSame(movesOf(0, silent(), restarted('A', 9000)), [], 'for which it waits until that pod answers');
  t.strictSame(movesOf(1, master(), FOREIGN), ['promote 1'], 'a conflict, for the parked server');
  t.strictSame(movesOf(0, master(), FOREIGN), ['follow 1 0'], 'or for the master');
  const stopped = forcing(podName(0), { spec: { redis: { replicas: 0 } } });
  t.equal(stopped.status.redis.forcedMaster, undefined, 'it keeps while the cluster is stopped');
});

t.test('the servers that it overrules are overwritten, also later and without the annotation', async (t) => {
  const { status } = forcing(podName(1), { servers: [master(), FOREIGN] });
  const next = planOf({ status, selected: 1, servers: [master(), master({ id: 'Y', from: 'X:7000' })] });
  t.strictSame([next.moves, next.status.redis.conflictingMembers], [['follow 0 1'], undefined]);
  t.match(next.event('WritesDiscarded'), 'history A');
  const done = planOf({
    status: next.status,
    selected: 1,
    servers: [replicaOf(1, { id: 'Y' }), master({ id: 'Y', from: 'X:7000' })],
  });
  t.equal(done.status.redis.forcedMaster, undefined);
});

t.test('an overruled server that has copied the master can replace it, though no sync saw it replicate', async (t) => {
  const forcedMaster = { outcome: 'Applied', overruled: [podName(1)] };
  const servers = [restarted('A', 200), replicaOf(0, { isLinkUp: false })];
  t.strictSame(planOf({ recorded: 0, forcedMaster, servers }).moves, ['promote 1']);
});

t.test('an overruled server does not hide the volumes that scaling in has left', async (t) => {
  const forcedMaster = { outcome: 'Applied', overruled: [podName(1)] };
  const checkpoint = checkpointAt('B', 900, { servers: 2 });
  const { size, moves } = planOf({
    recorded: 0,
    claims: 3,
    checkpoint,
    forcedMaster,
    servers: [restarted('A', 1), FOREIGN],
  });
  t.strictSame([size, moves], [3, []]);
});

t.test('an overruled server may have copied the master unseen, so its data counts after a crash', async (t) => {
  const checkpoint = checkpointAt('B', 900, { servers: 2 });
  const state = { recorded: 0, checkpoint, forcedMaster: { outcome: 'Applied', overruled: [podName(1)] } };
  t.strictSame(planOf({ ...state, servers: [restarted('B', 100), restarted('B', 500)] }).moves, ['promote 1']);
  t.strictSame(planOf({ ...state, servers: [restarted('B', 100), silent()] }).moves, [], 'and it is waited for');
});

t.test('force-master is reported when it has no effect, and does not act later', async (t) => {
  const healthy = {
    servers: [master(), replicaOf(0)],
    checkpoint: checkpointAt('A', 100, { servers: 2, replicas: [1] }),
  };
  const { moves, event, status } = forcing(podName(0), healthy);
  t.strictSame([moves, status.redis.forcedMaster.outcome], [[], 'Ignored']);
  t.match(event('ForceMasterIgnored'), 'demo-redis-0 is the master');
  t.equal(forcing(podName(0), { ...healthy, status }).event('ForceMasterIgnored'), undefined);
  t.strictSame(forcing(podName(0), { status, servers: [parked(), replicaOf(0)] }).moves, ['promote 1']);
  for (const name of ['other-redis-0', podName(7)]) {
    t.match(forcing(name, { servers: [parked(), silent()] }).event('ForceMasterIgnored'), 'no such server', name);
  }
});

t.test('the Event for a tail comes before any effect that could fail and skip it', async (t) => {
  const line = { id: 'B', from: 'A:900+' };
  const servers = [master(line, { isTerminating: true }), replicaOf(0, line), restarted('A', 1234)];
  t.strictSame(planOf({ recorded: 0, servers }).effects.slice(0, 2), ['event WritesDiscarded', 'handover 0 1']);
});
