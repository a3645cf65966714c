import t from 'tap';
import { LAST_APPLIED } from '#dist/kit/kube/last-applied.js';
import { healthyCluster } from '#dist/model/controllers.js';
import { settle, step } from '#dist/model/settle.js';
import { hazelcast, operatorOf } from '#support/hazelcast/index.js';
import { NOW, stored, sync } from '#support/offline.js';

const operator = operatorOf('Hazelcast');
const EDIT = { loggingLevel: 'DEBUG' };

const setOf = ({ children }) => children.find(({ kind }) => kind === 'StatefulSet');
const affinityOf = (world) => setOf(world).spec.template.spec.affinity;
const edited = (world, spec) => ({ ...world, parent: { ...world.parent, spec: { ...world.parent.spec, ...spec } } });
const deletions = ({ effects }) => effects.filter(({ type }) => type === 'delete').map(({ name }) => name);
const running = (spec) =>
  settle(operator, { parent: stored(hazelcast(spec)), children: [], others: [] }, { react: healthyCluster });

/** Runs to the end, with the status of some pods kept as given. `stopped` has the pods that each sync deleted. */
async function run(start, statuses = {}, observed = undefined) {
  const withStatuses = (world) => ({
    ...world,
    others: world.others.map((pod) => ({ ...pod, status: statuses[pod.metadata.name] ?? pod.status })),
  });
  const stopped = [];
  const react = (synced) => {
    if (deletions(synced).length > 0) stopped.push(deletions(synced));
    return withStatuses(healthyCluster(synced));
  };
  const world = await settle(operator, withStatuses(start), { react, observed, from: NOW, secondsApart: 1 });
  return { world, stopped, ready: world.parent.status.conditions[0], phase: world.parent.status.phase };
}

const unreadyFor = (seconds) => ({
  phase: 'Running',
  conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: new Date(NOW - seconds * 1000).toISOString() }],
});

t.test('a drain may evict one member at a time, and a lone member has no budget', async (t) => {
  const { child } = await sync(operator, hazelcast({ clusterSize: 3 }));
  const { selector } = child('StatefulSet', 'hz').spec;
  t.strictSame(child('PodDisruptionBudget', 'hz')?.spec, { maxUnavailable: 1, selector });
  t.equal((await sync(operator, hazelcast({ clusterSize: 1 }))).child('PodDisruptionBudget', 'hz'), undefined);
});

t.test('members prefer different nodes, unless the spec places them', async (t) => {
  const world = await running();
  t.strictSame(affinityOf(world)?.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution, [
    {
      weight: 100,
      podAffinityTerm: { topologyKey: 'kubernetes.io/hostname', labelSelector: setOf(world).spec.selector },
    },
  ]);
  const affinity = { podAffinity: {} };
  t.strictSame(affinityOf(await running({ scheduling: { affinity } })), affinity);
});

t.test('members of the first release get that preference only with their next restart', async (t) => {
  const world = await running();
  const set = structuredClone(setOf(world));
  const applied = JSON.parse(set.metadata.annotations[LAST_APPLIED]);
  for (const { spec } of [set, applied]) {
    delete spec.template.spec.affinity;
    delete spec.updateStrategy;
  }
  set.metadata.annotations[LAST_APPLIED] = JSON.stringify(applied);
  const children = [...world.children.filter(({ kind }) => ['Secret', 'Service'].includes(kind)), set];
  const old = healthyCluster({ world: { ...world, children }, writes: [], effects: [] });

  for (const spec of [{}, { clusterSize: 4 }]) {
    const after = await run(edited(old, spec));
    t.strictSame([setOf(after.world).spec.template, after.stopped], [set.spec.template, []]);
  }
  t.ok(affinityOf((await run(edited(old, EDIT))).world)?.podAntiAffinity);
});

t.test('an edit stops the members one by one', async (t) => {
  const { world, stopped } = await run(edited(await running(), EDIT));
  t.strictSame(stopped, [['hz-2'], ['hz-1'], ['hz-0']]);
  t.strictSame(new Set(world.others.map(({ spec }) => spec.containers[0].env[1].value)), new Set(['DEBUG']));
});

t.test('an edit stops no second member while one is down', async (t) => {
  const start = await running();
  const { world, stopped, phase, ready } = await run(edited(start, EDIT), { 'hz-0': unreadyFor(5) });
  t.strictSame(stopped, [['hz-0']], 'only the member that is down gets the edit');
  const uids = ({ others }) =>
    others.filter(({ metadata }) => metadata.name !== 'hz-0').map(({ metadata }) => metadata.uid);
  t.strictSame(uids(world), uids(start));
  t.match([phase, ready], ['Pending', { reason: 'RollingOut', message: /2 members .* waiting for hz-0$/ }]);
  t.strictSame(deletions(await step(operator, world, NOW)), []);
});

t.test('a rollout that a member has held up for ten minutes has failed', async (t) => {
  const start = await running();
  const noNode = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'Insufficient memory' };
  const stuck = { phase: 'Pending', conditions: [...unreadyFor(600).conditions, noNode] };
  t.match(await run(edited(start, EDIT), { 'hz-2': stuck }), {
    phase: 'Failed',
    ready: { reason: 'ProgressDeadlineExceeded', message: 'hz-2: Unschedulable (Insufficient memory)' },
  });
  t.equal((await run(start, { 'hz-2': stuck })).ready.reason, 'MembersUnavailable', 'but not with no rollout');
});

t.test('a member that cannot start shows with the cause', async (t) => {
  const waiting = { reason: 'ImagePullBackOff', message: 'Back-off pulling image "hazelcast:5.4.99"' };
  const status = { phase: 'Pending', containerStatuses: [{ name: 'hazelcast', state: { waiting } }] };
  t.match(await run(edited(await running(), { version: '5.4.99' }), { 'hz-2': status }), {
    phase: 'Failed',
    ready: { reason: 'PodFailed', message: `hz-2: ImagePullBackOff (${waiting.message})` },
  });
});

t.test('a corrected spec is progressing at once, though the broken member is still there', async (t) => {
  const waiting = { reason: 'ImagePullBackOff' };
  const status = {
    ...unreadyFor(900),
    phase: 'Pending',
    containerStatuses: [{ name: 'hazelcast', state: { waiting } }],
  };
  const halted = await run(edited(await running(), { version: '5.4.99' }), { 'hz-2': status });
  let world = edited(halted.world, { version: '5.4.0' });
  const seen = [];
  for (let count = 0; count < 2; count++) {
    const synced = await step(operator, world, NOW);
    seen.push([synced.world.parent.status.conditions[0].reason, deletions(synced)]);
    world = healthyCluster(synced);
  }
  t.strictSame(seen, [
    ['RollingOut', []],
    ['RollingOut', ['hz-2']],
  ]);
});

t.test('a pod that Kubernetes has not created for ten minutes is a failure', async (t) => {
  const { world } = await run(await running());
  const set = setOf(world);
  const short = {
    ...world,
    children: world.children.map((child) =>
      child === set ? { ...set, status: { ...set.status, replicas: 2 } } : child,
    ),
    others: world.others.slice(0, 2),
  };
  const since = Date.parse(world.parent.status.conditions[0].lastTransitionTime);
  const after = async (seconds) => (await step(operator, short, new Date(since + seconds * 1000))).world.parent.status;
  t.match(await after(599), {
    phase: 'Pending',
    conditions: [{ reason: 'PodsNotCreated', message: 'has 2 of 3 pods' }],
  });
  t.match(await after(600), {
    phase: 'Failed',
    conditions: [{ reason: 'ProgressDeadlineExceeded', message: 'has 2 of 3 pods' }],
  });
});

t.test('no ready member is stopped while a restarted one has formed a cluster of its own', async (t) => {
  const alone = (version) => (world) => {
    const isNew = ({ spec }) => spec.containers[0].env[1].value === EDIT.loggingLevel;
    const answers = world.others.map((pod) => ({
      pod: pod.metadata.name,
      member: { uuid: pod.metadata.uid, clusterUuid: String(isNew(pod)), version: isNew(pod) ? version : '5.4.0' },
      health: { isSafe: true, clusterSize: world.others.filter((other) => isNew(other) === isNew(pod)).length },
    }));
    return { visits: answers, health: answers, nodes: [] };
  };
  const start = edited(await running(), EDIT);
  t.has(await run(start, {}, alone('5.4.1')), { stopped: { length: 1 }, ready: { reason: 'Split' } });
  t.equal((await run(start, {}, alone('5.5.0'))).stopped.length, 3, 'but other minor versions can never join');
});
