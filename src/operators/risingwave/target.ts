// Reads a RisingWave. It is another operator's object, and offline nothing has checked it, so any part may be missing.
import { listAt, type Path, resourceType, textAt, valueAt } from '../../kit/index.ts';
import { API_GROUP, API_VERSION, groupNames, MAX_COUNT, type Spec } from './schema.ts';

export const risingWaves = resourceType(`${API_GROUP}/${API_VERSION}`, 'RisingWave', 'risingwaves');

export interface GroupCount {
  readonly name: string;
  readonly replicas: number;
}

export interface NodeGroup extends GroupCount {
  /** Where its count stands in the RisingWave. */
  readonly path: Path;
}

/** An entry of `status.scaleViews`. Name, uid and generation are those of the view that holds it. */
export interface Lock {
  readonly name: string;
  readonly uid: string;
  readonly component: string;
  readonly generation: number;
  readonly groups: readonly GroupCount[];
  /** As stored, with any fields that we do not know, to be written back. */
  readonly entry: unknown;
}

export function nodeGroups(target: unknown, component: string): NodeGroup[] {
  const path = ['spec', 'components', component, 'nodeGroups'];
  return listAt(target, path).map((group, index) => ({ ...groupCount(group), path: [...path, index, 'replicas'] }));
}

export function locksOn(target: unknown): Lock[] {
  return listAt(target, ['status', 'scaleViews']).map((entry) => ({
    name: textAt(entry, 'name') ?? '',
    uid: textAt(entry, 'uid') ?? '',
    component: textAt(entry, 'component') ?? '',
    generation: countOf(entry, 'generation'),
    groups: listAt(entry, ['groupLocks']).map(groupCount),
    entry,
  }));
}

/** The replicas that the RisingWave's spec now gives to a view's groups. */
export function currentTotal(target: unknown, spec: Spec): number {
  return totalOf(nodeGroups(target, spec.targetRef.component), spec);
}

export function readyTotal(target: unknown, spec: Spec): number {
  const reported = listAt(target, ['status', 'componentReplicas', spec.targetRef.component, 'groups']);
  const ready = reported.map((group) => ({ name: textAt(group, 'name') ?? '', replicas: countOf(group, 'running') }));
  return totalOf(ready, spec);
}

export function findGroup<Group extends GroupCount>(groups: readonly Group[], name: string): Group | undefined {
  return groups.find((group) => group.name === name);
}

function totalOf(groups: readonly GroupCount[], spec: Spec): number {
  const total = groupNames(spec).reduce((sum, name) => sum + Math.max(findGroup(groups, name)?.replicas ?? 0, 0), 0);
  return Math.min(total, MAX_COUNT);
}

function groupCount(group: unknown): GroupCount {
  return { name: textAt(group, 'name') ?? '', replicas: countOf(group, 'replicas') };
}

function countOf(record: unknown, key: string): number {
  const value = valueAt(record, [key]);
  return typeof value === 'number' && Number.isInteger(value) ? value : 0;
}
