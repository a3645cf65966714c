import { type Finding, type Guard, problem, quote, valueAt } from '../../kit/index.ts';
import { describeHolder } from './locks.ts';
import { API_GROUP } from './schema.ts';
import { findGroup, type GroupCount, type Lock, locksOn, nodeGroups, risingWaves } from './target.ts';

const BYPASS_ANNOTATION = `${API_GROUP}/bypass-validating-webhook`;
/** What Go's strconv.ParseBool takes for true. */
const BYPASS_VALUES: readonly unknown[] = ['true', 'True', 'TRUE', 't', 'T', '1'];

/** The API server bounds an expression's cost, and this one's grows with the square of the groups. */
const MAX_GROUPS_IN_CEL = 50;

/** `checkLock` in CEL, so that what it would allow needs no call: RisingWave's operator scales while we are down. */
const MAY_BREAK_A_LOCK = ((): string => {
  const groupsOf = (object: string): string =>
    `${object}.?spec.?components[?lock.?component.orValue("")].?nodeGroups.orValue([])`;
  const [before, after] = [groupsOf('oldObject'), groupsOf('object')];
  const isHeld = (group: string): string => `${group}.?name.orValue("") == held.?name.orValue("")`;
  const count = (group: string): string => `${group}.?replicas.orValue(0)`;
  const anyHeld = (test: string): string => `lock.?groupLocks.orValue([]).exists(held, ${test})`;

  const isLarge = `size(${before}) > ${MAX_GROUPS_IN_CEL} || size(${after}) > ${MAX_GROUPS_IN_CEL}`;
  const isRemoved = anyHeld(`${before}.exists(was, ${isHeld('was')}) && !${after}.exists(now, ${isHeld('now')})`);
  const isAsBefore = `${before}.exists(was, ${isHeld('was')} && ${count('was')} == ${count('now')})`;
  const isChanged = anyHeld(`${after}.exists(now, ${isHeld('now')} && !${isAsBefore})`);
  const isOffLock = anyHeld(`${after}.exists(now, ${isHeld('now')} && ${count('now')} != ${count('held')})`);
  return `oldObject.?status.?scaleViews.orValue([]).exists(lock, ${isLarge} || ${isRemoved} || (${isChanged} && ${isOffLock}))`;
})();

/** Keeps other writers off the counts of locked groups. */
export const lockGuard: Guard = {
  resource: risingWaves,
  // The bypass is here too, so that it works while this service is down.
  matchCondition: [
    'object.?spec.?components.orValue({}) != oldObject.?spec.?components.orValue({})',
    `!(object.metadata.?annotations[?"${BYPASS_ANNOTATION}"].orValue("") in ${JSON.stringify(BYPASS_VALUES)})`,
    MAY_BREAK_A_LOCK,
  ].join(' && '),
  validate(object, old) {
    if (BYPASS_VALUES.includes(valueAt(object, ['metadata', 'annotations', BYPASS_ANNOTATION]))) return [];
    return locksOn(old).flatMap((lock) => [...checkLock(lock, object, old)]);
  },
};

function* checkLock(lock: Lock, object: unknown, old: unknown): Iterable<Finding> {
  const isLocked = ({ name }: GroupCount): boolean => findGroup(lock.groups, name) !== undefined;
  const before = nodeGroups(old, lock.component).filter(isLocked);
  const after = nodeGroups(object, lock.component).filter(isLocked);
  const holder = describeHolder(lock);

  for (const { name, path } of before.filter((group) => findGroup(after, group.name) === undefined)) {
    yield problem(path, `group is locked (delete): ${holder} holds ${quote(name)}; delete the view first`, 'Forbidden');
  }

  // Who writes does not matter: the view's own write passes because it brings every group to its locked count.
  if (after.every(({ name, replicas }) => replicas === countIn(before, name))) return;
  for (const { name, replicas, path } of after) {
    const locked = countIn(lock.groups, name);
    if (replicas === locked) continue;
    const cause = `${holder} holds ${quote(name)} at ${locked}; scale the view instead`;
    yield problem(path, `group is locked (update): ${cause}`, 'Forbidden');
  }
}

function countIn(groups: readonly GroupCount[], name: string): number {
  return findGroup(groups, name)?.replicas ?? 0;
}
