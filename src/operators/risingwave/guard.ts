import { type Finding, type Guard, problem, quote, valueAt } from '../../kit/index.ts';
import { describeHolder } from './locks.ts';
import { API_GROUP } from './schema.ts';
import { findGroup, type GroupCount, type Lock, locksOn, nodeGroups, risingWaves } from './target.ts';

const BYPASS_ANNOTATION = `${API_GROUP}/bypass-validating-webhook`;
/** What Go's strconv.ParseBool takes for true. */
const BYPASS_VALUES: readonly unknown[] = ['true', 'True', 'TRUE', 't', 'T', '1'];

/** Keeps other writers off the counts of locked groups. */
export const lockGuard: Guard = {
  resource: risingWaves,
  // The bypass is here too, so that it works while this service is down.
  matchCondition: [
    'size(oldObject.?status.?scaleViews.orValue([])) > 0',
    'object.?spec.?components.orValue({}) != oldObject.?spec.?components.orValue({})',
    `!(object.metadata.?annotations[?"${BYPASS_ANNOTATION}"].orValue("") in ${JSON.stringify(BYPASS_VALUES)})`,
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
