import {
  type AdmissionContext,
  checkFormat,
  type Finding,
  type KubeObject,
  type Path,
  problem,
  quote,
  sameJson,
  valueAt,
} from '../../kit/index.ts';
import { describeHolder, rivalLock } from './locks.ts';
import { groupNames, type Spec, type View } from './schema.ts';
import { findGroup, nodeGroups, risingWaves } from './target.ts';

/** A rule and not the schema's maximum, so that a view beyond it still gives up its lock when it is deleted. */
const MAX_REPLICAS = 100_000;
const TARGET = ['spec', 'targetRef'];
const UID = [...TARGET, 'uid'];
const POLICY = ['spec', 'scalePolicy'];
const IMMUTABLE: readonly Path[] = [[...TARGET, 'name'], [...TARGET, 'component'], UID, ['spec', 'labelSelector']];

export function* validate(view: View, context: AdmissionContext<View>): Iterable<Finding> {
  const { old } = context;
  // Also for a stored view: scaling passes no webhook, and the total would be written into the RisingWave.
  if ((view.spec.replicas ?? 0) > MAX_REPLICAS)
    yield problem(['spec', 'replicas'], `must be ${MAX_REPLICAS} or less`, 'OutOfRange');
  // Clusters hold views that no webhook has seen. Sync copes with them, where a problem here would freeze them.
  if (sameJson(view.spec, old?.spec)) return;
  if (!sameJson(view.spec.scalePolicy, old?.spec.scalePolicy)) yield* checkPolicy(view.spec);
  if (view.spec.targetRef.name === '') yield problem([...TARGET, 'name'], 'must not be empty', 'Required');
  else if (context.operation === 'CREATE') yield* checkCreation(view, context);
  else yield* checkUpdate(view, old);
}

function* checkPolicy({ scalePolicy = [] }: Spec): Iterable<Finding> {
  const seen = new Set<string>();
  for (const [index, { group, maxReplicas = 0 }] of scalePolicy.entries()) {
    if (seen.has(group)) yield problem([...POLICY, index], `repeats the group ${quote(group)}`, 'Duplicate');
    if (maxReplicas < 0) yield problem([...POLICY, index, 'maxReplicas'], 'must be 0 or more', 'OutOfRange');
    seen.add(group);
  }
  if (scalePolicy.length > 0 && scalePolicy.every(({ maxReplicas }) => maxReplicas !== undefined)) {
    yield problem(POLICY, 'needs a group without maxReplicas, because scaling can ask for any total', 'Inconsistent');
  }
}

function* checkCreation(view: View, { lookups, submitted = view }: AdmissionContext<View>): Iterable<Finding> {
  const { name, component, uid } = view.spec.targetRef;
  const target = lookups.get(risingWaves, name);
  if (target === undefined) {
    const where = `no RisingWave ${quote(name)} is in the namespace ${view.metadata.namespace}`;
    yield problem(TARGET, `target risingwave not found: ${where}`, 'NotFound');
    return;
  }
  if (uid !== target.metadata.uid) yield problem(UID, `is not the uid of the RisingWave ${quote(name)}; leave it out`);
  if (!valueAt(submitted, UID)) {
    yield problem(UID, "was set by no webhook; enable RisingWave's own, or risingwave.mutateCreate", 'Required');
  }
  if (groupNames(view.spec).length === 0) {
    yield problem(POLICY, `needs a group, but the RisingWave has no ${component} node groups`, 'Required');
  }
  yield* checkSelectable([...TARGET, 'name'], name);
  yield* checkGroups(view, target);
}

function* checkGroups(view: View, target: KubeObject): Iterable<Finding> {
  const { targetRef, scalePolicy = [] } = view.spec;
  const existing = nodeGroups(target, targetRef.component);
  for (const [index, { group, maxReplicas = Infinity }] of scalePolicy.entries()) {
    const path = [...POLICY, index];
    const subject = `the ${targetRef.component} group ${quote(group)}`;
    const replicas = findGroup(existing, group)?.replicas;
    if (replicas === undefined) yield problem(path, `${subject} is not in the RisingWave`, 'NotFound');
    else if (replicas > maxReplicas)
      yield problem(path, `${subject} has ${replicas} now, more than its maxReplicas`, 'Inconsistent');
    const rival = rivalLock(target, view, group);
    if (rival !== undefined) yield problem(path, `${subject} is locked by ${describeHolder(rival)}`, 'Conflict');
    yield* checkSelectable([...path, 'group'], group);
  }
}

function checkSelectable(path: Path, name: string): Iterable<Finding> {
  return checkFormat(name, 'labelValue', path, 'selects pods by label, so it must be');
}

/** Never reads the target, which may be gone. */
function* checkUpdate(view: View, old: View | undefined): Iterable<Finding> {
  const advice = 'delete the view and create it again';
  const groups = new Set(groupNames(view.spec));
  if (!view.spec.targetRef.uid) yield problem(UID, `was not set at creation; ${advice}`, 'Required');
  if (groups.size === 0) yield problem(POLICY, `has no group; ${advice}`, 'Required');
  if (old === undefined) return;
  for (const path of IMMUTABLE) {
    if (valueAt(view, path) !== valueAt(old, path)) yield problem(path, `cannot be changed; ${advice}`, 'Immutable');
  }
  if (!sameJson([...groups].sort(), groupNames(old.spec).sort())) {
    yield problem(POLICY, `cannot gain or lose a group; ${advice}`, 'Immutable');
  }
}
