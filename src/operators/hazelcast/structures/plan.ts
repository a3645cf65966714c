import {
  controllerOf,
  type FinalPlan,
  formats,
  isServing,
  isTerminating,
  type KubeObject,
  type ObjectSet,
  patchObject,
  type Plan,
  type Pod,
  pods,
  podsOwnedBy,
  quote,
  type RelatedRule,
  secrets,
  statefulSets,
  textAt,
} from '../../../kit/index.ts';
import { readyTargets } from '../members.ts';
import { APPLIED_ANNOTATION, hazelcasts, labelsOf, VENDOR_FINALIZER } from '../names.ts';
import { hasNewEdit, membersHash, wasEdited } from './edits.ts';
import { appliedSpec, frozenChanges, hasApplied, type StructureKind } from './kind.ts';
import type { Status, Structure } from './schema.ts';
import { type SendEffect, sendEffect } from './send.ts';
import { type Input, outcomeOf, RESYNC_SECONDS, waiting } from './status.ts';

export function related({ spec: { hazelcastResourceName: name } }: Structure): RelatedRule[] {
  // A selector with an invalid value would fail every pass, and the object could not even be deleted.
  if (!formats.serviceName.test(name)) return [];
  const named = [hazelcasts, secrets, statefulSets].map((resource) => ({ resource, names: [name] }));
  return [...named, { resource: pods, labels: labelsOf(name) }];
}

export function plan(kind: StructureKind, input: Input): Plan<Status, SendEffect> {
  const { parent } = input;
  const cluster = parent.spec.hazelcastResourceName;
  const answer = (status: Status, resyncAfter?: number): Plan<Status, SendEffect> => ({
    children: [],
    ...outcomeOf(kind, input, { status, resyncAfter }),
  });
  if (isTerminating(parent)) return answer({ state: 'Terminating' });
  const hazelcast = input.related.get(hazelcasts, cluster);
  if (hazelcast === undefined) {
    return answer({ state: 'Failed', message: `There is no Hazelcast ${quote(cluster)} in this namespace` });
  }
  const obstacle = whyUnsendable(kind, parent);
  if (obstacle !== undefined) return answer({ state: 'Failed', message: obstacle });
  const isRunning = textAt(hazelcast, 'status', 'phase') === 'Running';
  const members = readyMembers(hazelcast, input.related);
  if (isDone(kind, parent, isRunning ? members : [])) {
    return answer({ state: 'Success', membersHash: parent.status?.membersHash });
  }
  if (!isRunning) {
    const cause = textAt(hazelcast, 'status', 'message');
    return answer(waiting(parent, `Hazelcast ${cluster} is not running${cause === undefined ? '' : `: ${cause}`}`));
  }
  const targets = readyTargets(members);
  if (targets.length === 0) {
    const message = `Hazelcast ${cluster} has no ready member`;
    return answer(kind.editing ? waiting(parent, message) : { state: 'Pending', message }, RESYNC_SECONDS.retry);
  }
  const edit = wasEdited(kind, parent) ? { membersHash: membersHash(members) } : undefined;
  const effects = [{ ...sendEffect(hazelcast, targets, acceptedMembers(parent)), edit }];
  return { ...answer(waiting(parent, 'Not yet sent to the members')), effects };
}

/** `members` are those that could be sent something now. */
function isDone(kind: StructureKind, parent: Structure, members: readonly Pod[]): boolean {
  const { state, edited, membersHash: sentTo } = parent.status ?? {};
  const isResendDue = edited === true && members.length > 0 && sentTo !== membersHash(members);
  return state === 'Success' && !hasNewEdit(kind, parent) && !isResendDue;
}

function whyUnsendable(kind: StructureKind, parent: Structure): string | undefined {
  const unsupported = kind.enterpriseFields?.(parent.spec).map((path) => path.join('.')) ?? [];
  if (unsupported.length > 0) return `Not supported, as it needs Hazelcast Enterprise: ${unsupported.join(', ')}`;
  if (!hasApplied(parent)) return undefined;
  const applied = appliedSpec(kind, parent);
  const changed = applied && frozenChanges(kind, applied, parent.spec);
  if (changed?.length === 0) return undefined;
  const what = kind.editing && changed ? changed.join(', ') : `a ${kind.kind}`;
  return `The spec differs from the annotation ${APPLIED_ANNOTATION}, and ${what} cannot be changed`;
}

function readyMembers({ metadata: { name, uid } }: KubeObject, objects: ObjectSet): Pod[] {
  const statefulSet = objects.get(statefulSets, name);
  if (statefulSet === undefined || uid === undefined || controllerOf(statefulSet)?.uid !== uid) return [];
  return podsOwnedBy(statefulSet, objects.list(pods)).filter(isServing);
}

/** Only while Persisting is the spec frozen. In any other state a member may have accepted an earlier one. */
function acceptedMembers({ status }: Structure): string[] {
  const answers = status?.state === 'Persisting' ? Object.entries(status.memberStatuses ?? {}) : [];
  return answers.filter(([, answer]) => answer === 'Success').map(([uuid]) => uuid);
}

/** Nothing is sent, since a member cannot forget a definition. The Hazelcast drops it from its Secret. */
export function finalize(kind: StructureKind, input: Input): FinalPlan<Status, SendEffect> {
  const { parent, settings } = input;
  const { finalizers = [] } = parent.metadata;
  const isLeftOver = settings.mode === 'own' && finalizers.includes(VENDOR_FINALIZER);
  const merge = { metadata: { finalizers: finalizers.filter((name) => name !== VENDOR_FINALIZER) } };
  return {
    children: [],
    ...outcomeOf(kind, input, { status: { state: 'Terminating' } }),
    effects: isLeftOver ? [patchObject(kind.type, parent, { merge })] : [],
    finalized: true,
  };
}
