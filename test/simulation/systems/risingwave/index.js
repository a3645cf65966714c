// Views that compete for the node groups of one RisingWave, which others write to as well.
import { sameJson } from '#dist/kit/base/json.js';
import { risingWaveScaleView } from '#dist/operators/risingwave/index.js';
import { split } from '#dist/operators/risingwave/split.js';
import { isTerminating, merged } from '../../api-server.js';
import { Call } from '../../call.js';
import { KEEPS_DATA } from '../../invariants.js';
import { create, edit, remove } from '../../user.js';

const { apiVersion, kind } = risingWaveScaleView.type;
const [guard] = risingWaveScaleView.definition.guards;
const ONE_LOCK = 'at most one lock a group';
const BYPASS = 'risingwave.risingwavelabs.com/bypass-validating-webhook';
const GROUPS = ['a', 'b', 'c'];
const NAMES = ['first', 'second', 'third'];
const SELECTIONS = [['a'], ['b'], ['c'], ['a', 'b'], ['b', 'c'], GROUPS];

const targetOf = ({ api }) => api.get('RisingWave', 'rw');
const locksOf = (target) => target?.status?.scaleViews ?? [];
const groupsOf = ({ spec }) => spec.components.compute.nodeGroups;
const countOf = (target, name) => groupsOf(target).find((group) => group.name === name).replicas;
const holds = ({ groupLocks }, name) => groupLocks.some((group) => group.name === name);
const lockOf = (target, view) => locksOf(target).find(({ uid }) => uid === view.metadata.uid);
const holderOf = ({ api }, { name, uid }) => api.latest({ kind, metadata: { name, uid } });
const withGroups = (nodeGroups) => ({ components: { compute: { nodeGroups } } });

function createTarget({ api }) {
  const spec = withGroups(GROUPS.map((name) => ({ name, replicas: 1 })));
  api.create({ apiVersion, kind: 'RisingWave', metadata: { name: 'rw' }, spec }, 'user');
}

function createView(world, name, groups) {
  const spec = { targetRef: { name: 'rw', component: 'compute' }, scalePolicy: groups.map((group) => ({ group })) };
  return create(world, { apiVersion, kind, metadata: { name }, spec });
}

function editView(world, dice) {
  const view = dice.pick(world.api.list(kind));
  if (view === undefined || dice.chance(0.7)) return edit(world, view, { replicas: dice.between(0, 9) });
  const scalePolicy = view.spec.scalePolicy.map(({ group }, index) => ({
    ...{ group, priority: dice.between(0, 1) },
    ...(index > 0 && dice.chance(0.5) && { maxReplicas: dice.between(0, 3) }),
  }));
  return edit(world, view, { scalePolicy });
}

/** Another count, and another order, which moves the paths that a patch names. */
function editTarget(world, dice) {
  const target = targetOf(world);
  const [name, replicas] = [dice.pick(GROUPS), dice.between(0, 4)];
  const groups = groupsOf(target).map((group) => (group.name === name ? { name, replicas } : group));
  const metadata = { annotations: { [BYPASS]: dice.chance(0.3) ? 'true' : null } };
  const edited = merged(target, { metadata, spec: withGroups(dice.chance(0.5) ? groups : groups.toReversed()) });
  if (system.refuses(edited, target)) return world.note('the guard refuses an edit');
  world.api.update(edited, 'user');
}

function checkLocks(world, before, after) {
  const shared = GROUPS.find((name) => locksOf(after).filter((lock) => holds(lock, name)).length > 1);
  if (shared) world.fail(ONE_LOCK, `two views hold the group ${shared}`);
  for (const lock of locksOf(before).filter(({ uid }) => !locksOf(after).some((kept) => kept.uid === uid))) {
    const holder = holderOf(world, lock);
    if (holder === undefined) world.note('a lock whose view is gone is freed');
    else if (!isTerminating(holder)) world.fail(ONE_LOCK, `the view ${lock.name} had its lock taken away`);
  }
}

function checkCounts(world, before, after, by) {
  for (const name of GROUPS.filter((group) => countOf(before, group) !== countOf(after, group))) {
    const locked = lockOf(before, by.parent)?.groupLocks.find((group) => group.name === name);
    if (locked && (locked.replicas ?? 0) === countOf(after, name)) world.note('a group is scaled');
    else world.fail(KEEPS_DATA, `${by} scaled the group ${name}, and not as its lock says`);
  }
}

function unmetFor(world, view) {
  const target = targetOf(world);
  const { targetRef, scalePolicy, replicas } = view.spec;
  const isLocked = view.status?.locked;
  if (targetRef.uid !== target.metadata.uid)
    return world.waitsFor('TargetGone', isLocked === false ? 'TargetGone' : 'locked');
  const isRival = (lock) => lock.uid !== view.metadata.uid && scalePolicy.some(({ group }) => holds(lock, group));
  if (locksOf(target).some((lock) => isRival(lock) && holderOf(world, lock))) {
    return world.waitsFor('LockHeld', isLocked === false ? 'LockHeld' : 'locked');
  }
  return world.reaches({
    'the lock': isLocked && lockOf(target, view)?.generation === view.metadata.generation,
    'the counts': split(scalePolicy, replicas).every((share) => countOf(target, share.name) === share.replicas),
    'the ready total': view.status?.replicas === replicas,
  });
}

export const system = {
  operators: [risingWaveScaleView],
  cachedKinds: [kind, 'RisingWave'],
  setups: [[['a', 'b']], [['a'], ['b', 'c']], [['a', 'b'], ['b', 'c'], GROUPS]],
  async create(world, selections) {
    createTarget(world);
    for (const [index, groups] of selections.entries()) await createView(world, NAMES[index], groups);
  },
  actions: {
    edit: { weight: 8, run: editView },
    createView: { weight: 7, run: (world, dice) => createView(world, dice.pick(NAMES), dice.pick(SELECTIONS)) },
    deleteView: { weight: 5, run: (world, dice) => remove(world, dice.pick(world.api.list(kind))) },
    stripFinalizer: {
      weight: 1,
      run({ api }, dice) {
        const view = dice.pick(api.list(kind).filter(isTerminating));
        if (view) api.update(merged(view, { metadata: { finalizers: [] } }), 'user');
      },
    },
    editTarget: { weight: 4, run: editTarget },
    recreateTarget: {
      weight: 1,
      run(world, dice) {
        if (dice.chance(0.6)) return;
        remove(world, targetOf(world));
        createTarget(world);
      },
    },
  },
  notes: [
    ...['a group is scaled', 'the guard refuses an edit', 'a lock whose view is gone is freed'],
    ...['it ends as the spec asks', 'it ends waiting: LockHeld', 'it ends waiting: TargetGone'],
  ],
  refuses: (object, old) => object.kind === 'RisingWave' && [...guard.validate(object, old)].length > 0,
  /** RisingWave's own operator, which reports the pods. */
  tick(world, isOnTime) {
    const target = targetOf(world);
    const groups = groupsOf(target).map(({ name, replicas }) => ({ name, running: replicas }));
    if (isOnTime())
      world.api.update(merged(target, { status: { componentReplicas: { compute: { groups } } } }), 'kubernetes');
  },
  written(world, { before, after, by }) {
    if (after.kind !== 'RisingWave' || !(by instanceof Call)) return;
    checkLocks(world, before, after);
    if (!sameJson(before.spec, after.spec)) checkCounts(world, before, after, by);
  },
  cleanUpLeft: (world, view) => lockOf(targetOf(world), view) && 'it still holds its lock',
  unmet: (world) =>
    world.api
      .list(kind)
      .map((view) => unmetFor(world, view))
      .find(Boolean),
};
