// Who holds which groups, and the conditional writes that change it.
import { type KubeObject, type PatchEffect, patchObject, quote } from '../../kit/index.ts';
import type { View } from './schema.ts';
import { findGroup, type GroupCount, type Lock, locksOn, risingWaves } from './target.ts';

export function ownLock(target: KubeObject, { metadata }: View): Lock | undefined {
  return locksOn(target).find(({ name, uid }) => name === metadata.name && uid === metadata.uid);
}

/** The lock of another view on this group. An entry of the same name is this view's, or that of one it replaces. */
export function rivalLock(target: KubeObject, { metadata, spec }: View, group: string): Lock | undefined {
  return locksOn(target).find(
    ({ name, component, groups }) =>
      name !== metadata.name && component === spec.targetRef.component && findGroup(groups, group) !== undefined,
  );
}

export function describeHolder({ name }: Lock): string {
  return `RisingWaveScaleView ${quote(name)}`;
}

export function writeLock(target: KubeObject, { metadata, spec }: View, groups: readonly GroupCount[]): PatchEffect {
  const { name, uid, generation } = metadata;
  // RisingWave's operator leaves a zero out, and both must write the same entry.
  const groupLocks = groups.map((group) => (group.replicas === 0 ? { name: group.name } : group));
  const ours = { name, uid, component: spec.targetRef.component, generation, groupLocks };
  const locks = locksOn(target);
  const entries = locks.map((lock) => (lock.name === name ? ours : lock.entry));
  return writeEntries(target, locks.some((lock) => lock.name === name) ? entries : [...entries, ours]);
}

export function removeLock(target: KubeObject, { name }: Lock): PatchEffect {
  const kept = locksOn(target).filter((lock) => lock.name !== name);
  return writeEntries(
    target,
    kept.map(({ entry }) => entry),
  );
}

/** The patch replaces the whole list. Its resourceVersion is all that makes a lock exclusive. */
function writeEntries(target: KubeObject, entries: readonly unknown[]): PatchEffect {
  const scaleViews = entries.length > 0 ? entries : null;
  return patchObject(risingWaves, target, { merge: { status: { scaleViews } } }, 'status');
}
