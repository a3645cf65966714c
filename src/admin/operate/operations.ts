// What can be asked of a resource of any kind.
import { PAUSED_ANNOTATION } from '../../hooks/holding.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import { type JsonRecord, type Path, textAt, valueAt } from '../../kit/base/json.ts';
import { findCondition } from '../../kit/contract/conditions.ts';
import { hasConditions } from '../../kit/contract/operator.ts';
import { defaultStored, readParent } from '../../kit/contract/parent.ts';
import type { AnyObject } from '../../kit/kube/objects.ts';
import { isServing } from '../../kit/workload/pod-state.ts';
import { replicasOf } from '../../kit/workload/rollout.ts';
import { mergePatch } from '../../model/kubectl-apply.ts';
import { podGroupsOf, roleOf } from './details.ts';
import type { Progress, Started } from './follow.ts';
import { conditionsOf, isPaused, read, type ResourceRef, summarize } from './resource.ts';

/** The one that `kubectl rollout restart` sets, which tools already know to pass over. */
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

export function titleOf({ operator, name }: ResourceRef): string {
  return `${operator.type.kind} ${name}`;
}

export function refuse(cause: string): KeelhookError {
  return new KeelhookError('Denied', `nothing was changed: ${cause}`);
}

/** Another operator may run the kind, as Hazelcast's does in vendor mode. Its status lacks what each of our syncs sets. */
async function readOurs(ref: ResourceRef): Promise<AnyObject> {
  const parent = await read(ref);
  const isOthers =
    Object.keys(parent.status ?? {}).length > 0 && valueAt(parent, ['status', 'observedGeneration']) === undefined;
  if (isOthers && !ref.operator.isDecorator) throw refuse(`${titleOf(ref)} is run by another operator`);
  return parent;
}

/** A request to a paused resource would be carried out whenever someone resumes it. */
export async function readUnpaused(ref: ResourceRef): Promise<AnyObject> {
  const parent = await readOurs(ref);
  if (isPaused(parent)) throw refuse(`${titleOf(ref)} is paused. Run "keelhook resume" first`);
  return parent;
}

export async function setPaused(ref: ResourceRef, isWanted: boolean): Promise<Started> {
  const { api, operator } = ref;
  const annotations = { [PAUSED_ANNOTATION]: isWanted ? 'true' : null };
  await api.patch(operator.type, await (isWanted ? readOurs : read)(ref), { merge: { metadata: { annotations } } });
  const progress = async (): Promise<Progress> => {
    const parent = await read(ref);
    const isHeld = findCondition(conditionsOf(parent), 'Ready')?.reason === 'Paused';
    // Without conditions, a kind has no place to confirm it.
    if (isHeld !== isWanted && hasConditions(operator)) return { waiting: 'Waiting for the next sync' };
    const { state, message } = summarize(parent);
    return { done: `${titleOf(ref)} is ${state}${message && `: ${message}`}` };
  };
  return { announcement: `${isWanted ? 'Pausing' : 'Resuming'} ${titleOf(ref)}`, progress };
}

export interface RestartChoices {
  readonly role?: readonly string[];
  readonly force?: boolean;
}

/** Changes the pod templates, so that the kind replaces the pods in its own safe order. */
export async function restart(ref: ResourceRef, { role: only = [], force }: RestartChoices): Promise<Started> {
  const parent = await readUnpaused(ref);
  const roles = rolesOf(ref, parent, only);
  if (force !== true) await ensureNoLoneCopy(ref, parent, roles);
  const stamp = new Date().toISOString();
  const nested = ([key, ...rest]: Path): unknown =>
    key === undefined ? { metadata: { annotations: { [RESTARTED_AT]: stamp } } } : { [key]: nested(rest) };
  const merge = roles.reduce<JsonRecord>((patch, [, path]) => mergePatch(patch, nested(path) as JsonRecord), {});
  await ref.api.patch(ref.operator.type, parent, { merge });
  const names = roles.map(([role]) => role).join(' and ');
  return { announcement: `Restarting the ${names} pods of ${titleOf(ref)}`, progress: () => restarted(ref, stamp) };
}

function rolesOf(ref: ResourceRef, stored: AnyObject, only: readonly string[]): [string, Path][] {
  const { operator } = ref;
  const { parent } = readParent(operator, stored);
  if (parent === undefined) throw refuse(`the spec of ${titleOf(ref)} is invalid; "keelhook status" says why`);
  const roles = Object.entries(operator.definition.podRoles?.(defaultStored(operator, parent)) ?? {}).filter(
    (role): role is [string, Path] => role[1] !== undefined,
  );
  if (roles.length === 0) throw refuse(`${titleOf(ref)} has no pods to restart`);
  const names = roles.map(([role]) => role);
  const unknown = only.find((role) => !names.includes(role));
  if (unknown !== undefined) throw refuse(`--role ${unknown} is not one of ${names.join(', ')}`);
  return roles.filter(([role]) => only.length === 0 || only.includes(role));
}

async function ensureNoLoneCopy(ref: ResourceRef, parent: AnyObject, roles: readonly [string, Path][]): Promise<void> {
  for (const group of await podGroupsOf(ref, parent)) {
    const { workload } = group;
    if (workload?.kind !== 'StatefulSet' || replicasOf(workload) !== 1) continue;
    const component = workload.metadata.labels?.['app.kubernetes.io/component'];
    if (!roles.some(([role]) => role === component || roleOf(ref, group).endsWith(role))) continue;
    const cost = 'it serves nothing meanwhile, and loses what is only in its memory';
    throw refuse(`${workload.metadata.name} has one pod, so ${cost}. Give --force to restart it anyway`);
  }
}

async function restarted(ref: ResourceRef, stamp: string): Promise<Progress> {
  const parent = await read(ref);
  // A later restart has a later time, and does the work of this one too.
  const isNew = (pod: unknown): boolean => (textAt(pod, 'metadata', 'annotations', RESTARTED_AT) ?? '') >= stamp;
  const groups = (await podGroupsOf(ref, parent)).filter(({ workload }) => isNew(workload?.spec?.template));
  const wanted = groups.reduce((sum, { workload }) => sum + (workload ? replicasOf(workload) : 0), 0);
  const all = groups.flatMap(({ pods }) => pods);
  const fresh = all.filter((pod) => isNew(pod) && isServing(pod)).length;
  const { state, message } = summarize(parent);
  const isOver = groups.length > 0 && fresh === wanted && all.every(isNew);
  if (isOver && state === 'Ready') return { done: `Restarted ${fresh} ${fresh === 1 ? 'pod' : 'pods'}` };
  return { waiting: [groups.length > 0 && `${fresh} of ${wanted} restarted`, message].filter(Boolean).join('. ') };
}
