import type { KubeObject } from '../../kit/index.ts';
import { ownLock, rivalLock } from './locks.ts';
import { groupNames, type Status, type View } from './schema.ts';
import { findGroup, type Lock, type NodeGroup, nodeGroups, readyTotal } from './target.ts';

/** What one sync is to do. It makes at most one write, which then wakes the next. */
export type Step =
  | { readonly action: 'orphaned' }
  | ({ readonly target: KubeObject } & (
      | { readonly action: 'lock' | 'catchUp' | 'rest' }
      | { readonly action: 'release'; readonly lock: Lock }
      | { readonly action: 'wait'; readonly lock: Lock; readonly group: string }
      | { readonly action: 'scale'; readonly groups: readonly NodeGroup[] }
    ));

export function nextStep(view: View, target: KubeObject | undefined): Step {
  const { generation = 0, deletionTimestamp } = view.metadata;
  const { uid } = view.spec.targetRef;
  if (target === undefined || uid === undefined || target.metadata.uid !== uid) return { action: 'orphaned' };
  const lock = ownLock(target, view);
  if (deletionTimestamp !== undefined) return lock ? { action: 'release', target, lock } : { action: 'rest', target };
  if (lock === undefined || lock.generation < generation) return acquire(view, target, lock);
  return lock.generation > generation ? { action: 'catchUp', target } : enforce(target, lock);
}

/** A holder is checked too, for groups that it gained while no webhook forbade that. */
function acquire(view: View, target: KubeObject, own: Lock | undefined): Step {
  const held = own?.component === view.spec.targetRef.component ? own.groups : [];
  for (const group of groupNames(view.spec).filter((name) => findGroup(held, name) === undefined)) {
    const lock = rivalLock(target, view, group);
    if (lock !== undefined) return { action: 'wait', target, lock, group };
  }
  return { action: 'lock', target };
}

/** The counts come from the lock and not from a new split: they are the only ones that a guard lets through. */
function enforce(target: KubeObject, lock: Lock): Step {
  const pairs = nodeGroups(target, lock.component).flatMap((current) => {
    const locked = findGroup(lock.groups, current.name);
    return locked === undefined ? [] : [{ current, locked }];
  });
  if (pairs.every(({ current, locked }) => current.replicas === locked.replicas)) return { action: 'rest', target };
  return { action: 'scale', target, groups: pairs.map(({ current, locked }) => ({ ...current, ...locked })) };
}

/** The status before the step is taken. */
export function statusAt(view: View, step: Step): Status {
  if (step.action === 'orphaned') return { replicas: 0, locked: false };
  return { replicas: readyTotal(step.target, view.spec), locked: ownLock(step.target, view) !== undefined };
}
