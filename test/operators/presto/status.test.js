import t from 'tap';
import { settle } from '#dist/model/settle.js';
import { stored, sync } from '#support/offline.js';
import { conditionOf, presto, prestoCluster } from '#support/presto/index.js';

const { children: created } = await settle(presto, { parent: stored(prestoCluster()), children: [], others: [] });

/** Syncs with both Deployments rolled out, but for the given changes to their status. */
function syncWith({ coordinator, worker, spec, status, pods = [] }) {
  const rolledOut = (replicas) => ({
    observedGeneration: 2,
    replicas,
    updatedReplicas: replicas,
    availableReplicas: replicas,
  });
  const statuses = {
    'p1-coordinator': { ...rolledOut(1), ...coordinator },
    'p1-worker': { ...rolledOut(2), ...worker },
  };
  const children = created
    .filter(({ kind }) => kind === 'Deployment')
    .map((child) => ({
      ...child,
      metadata: { ...child.metadata, generation: 2 },
      status: statuses[child.metadata.name],
    }));
  return sync(presto, { ...prestoCluster(spec), status }, { children, related: pods });
}
const reasons = async (state) =>
  (await syncWith(state)).status.conditions.map(({ type, status, reason }) => `${type}=${status} ${reason}`);

t.test('a running cluster', async (t) => {
  const { conditions, ...fields } = (await syncWith({ worker: { replicas: 3, updatedReplicas: 3 } })).status;
  t.strictSame(fields, {
    availableWorkers: 2,
    workers: 3,
    selector: 'app=presto-worker,controller=p1',
    endpoint: 'http://p1.default.svc:8080',
    observedGeneration: 1,
  });
  t.has(conditions, [
    { type: 'Ready', status: 'True' },
    { type: 'Progressing', status: 'False' },
  ]);
});

t.test('Ready needs the coordinator and every worker', async (t) => {
  t.equal((await reasons({ coordinator: { availableReplicas: undefined } }))[0], 'Ready=False CoordinatorUnavailable');
  t.equal((await reasons({ worker: { availableReplicas: 1 } }))[0], 'Ready=False WorkersUnavailable');
  t.equal((await reasons({ spec: { workers: 0 }, worker: { availableReplicas: 0 } }))[0], 'Ready=True Available');
  const conditions = [{ type: 'ReplicaFailure', status: 'True', message: 'exceeded quota' }];
  const { status } = await syncWith({ worker: { availableReplicas: 1, conditions } });
  t.has(conditionOf(status, 'Ready'), {
    reason: 'PodsNotCreated',
    message: 'Deployment p1-worker cannot create pods: exceeded quota',
  });
});

t.test('Progressing lasts from the sync that sends a change until no old pod is left', async (t) => {
  for (const state of [
    { spec: { image: 'prestodb/presto:0.294' } },
    { coordinator: { observedGeneration: 1 } },
    { worker: { updatedReplicas: 1 } },
  ]) {
    t.equal((await reasons(state))[1], 'Progressing=True RollingOut', JSON.stringify(state));
  }
  t.equal(conditionOf((await sync(presto, prestoCluster())).status, 'Progressing').reason, 'Creating');
});

t.test('an Event is planned only when the available workers change', async (t) => {
  const events = async (availableWorkers) =>
    (await syncWith({ status: { availableWorkers } })).effects.map(({ effect }) => effect);
  t.has(await events(1), [
    { severity: 'Normal', reason: 'WorkersChanged', message: 'Available workers changed from 1 to 2' },
  ]);
  t.strictSame(await events(2), []);
  t.strictSame((await sync(presto, prestoCluster())).effects, []);
});

t.test('availableWorkers is there even for a parent that was never planned', async (t) => {
  t.equal((await sync(presto, prestoCluster({ workers: 'two' }))).status.availableWorkers, 0);
});

t.test('a cluster looks again until it has seen every child, whose name an earlier cluster may hold', async (t) => {
  const resyncWith = async (children) => (await sync(presto, prestoCluster(), { children })).reply.resyncAfterSeconds;
  t.equal(await resyncWith(created.slice(1)), 10);
  t.equal(await resyncWith(created), undefined);
});

const pod = (role, status, metadata) =>
  stored(
    { apiVersion: 'v1', kind: 'Pod', status },
    { name: `p1-${role}-a`, labels: { app: `presto-${role}`, controller: 'p1' }, ...metadata },
  );
const waiting = (reason, message, lastState) => ({
  containerStatuses: [{ name: 'presto', state: { waiting: { reason, message } }, lastState }],
});
const NO_IMAGE = waiting('ImagePullBackOff', 'Back-off pulling image "presto:nope"');
const NO_NODE = {
  conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'Insufficient memory' }],
};

t.test('the pods of both roles are watched', async (t) => {
  const rules = presto.definition.related(stored(prestoCluster())).filter(({ resource }) => resource.kind === 'Pod');
  t.strictSame(
    rules.map(({ labels }) => labels),
    [pod('coordinator').metadata.labels, pod('worker').metadata.labels],
  );
});

t.test('but not more workers than a request has room for', async (t) => {
  const watched = (spec, status) =>
    presto.definition.related({ ...stored(prestoCluster(spec)), status }).filter(({ labels }) => labels).length;
  t.strictSame(
    [watched({ workers: 1000 }), watched({ workers: 1001 }), watched({ workers: 1 }, { workers: 5000 })],
    [2, 1, 1],
  );
});

t.test('a pod that cannot run shows on the parent, with the cause', async (t) => {
  const ready = async (state) => conditionOf((await syncWith(state)).status, 'Ready');
  t.has(await ready({ coordinator: { availableReplicas: 0 }, pods: [pod('coordinator', NO_IMAGE)] }), {
    status: 'False',
    reason: 'PodFailed',
    message: 'Pods cannot run: p1-coordinator-a: ImagePullBackOff (Back-off pulling image "presto:nope")',
  });
  const killed = { terminated: { exitCode: 137, reason: 'OOMKilled', message: 'a log line with hunter2' } };
  const worker = { availableReplicas: 1 };
  t.has(await ready({ worker, pods: [pod('worker', waiting('CrashLoopBackOff', 'back-off 40s', killed))] }), {
    reason: 'PodFailed',
    message: 'Pods cannot run: p1-worker-a: CrashLoopBackOff (last exit: OOMKilled, code 137)',
  });
  t.match(await ready({ worker, pods: [pod('worker', NO_NODE)] }), {
    reason: 'WorkersUnavailable',
    message: 'p1-worker-a: Unschedulable (Insufficient memory)',
  });
  for (const bygone of [
    pod('worker', { phase: 'Failed', reason: 'Evicted' }),
    pod('worker', NO_IMAGE, { deletionTimestamp: '2026-01-01T00:00:00Z' }),
    pod('worker', waiting('ContainerCreating')),
  ]) {
    t.has(await ready({ worker, pods: [bygone] }), {
      reason: 'WorkersUnavailable',
      message: '1 of 2 workers are available',
    });
  }
});

t.test('a halted rollout is not progressing, even while old pods serve', async (t) => {
  const midway = { replicas: 3, updatedReplicas: 1 };
  t.strictSame(await reasons({ worker: midway, pods: [pod('worker', NO_IMAGE)] }), [
    'Ready=True Available',
    'Progressing=False PodFailed',
    'Stalled=True PodFailed',
  ]);
  const refused = [{ type: 'ReplicaFailure', status: 'True', message: 'exceeded quota' }];
  t.equal((await reasons({ worker: { ...midway, conditions: refused } }))[1], 'Progressing=False PodsNotCreated');
  const conditions = [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }];
  const overdue = { worker: { ...midway, conditions }, pods: [pod('worker', NO_NODE)] };
  t.match(conditionOf((await syncWith(overdue)).status, 'Progressing'), {
    status: 'False',
    reason: 'ProgressDeadlineExceeded',
    message: /p1-worker .*p1-worker-a: Unschedulable/,
  });
  const mended = { ...overdue, spec: { image: 'prestodb/presto:0.294' }, pods: [pod('worker', NO_IMAGE)] };
  t.equal((await reasons(mended))[1], 'Progressing=True RollingOut', 'an edit starts afresh');
  const down = { availableReplicas: 0, conditions: refused };
  t.equal((await reasons({ ...mended, worker: down }))[0], 'Ready=False WorkersUnavailable');
});
