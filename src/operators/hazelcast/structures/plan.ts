import {
  controllerOf,
  type FinalPlan,
  formats,
  isTerminating,
  type KubeObject,
  type ObjectSet,
  patchObject,
  type Plan,
  pods,
  podsOwnedBy,
  type PodTarget,
  quote,
  type RelatedRule,
  secrets,
  statefulSets,
  textAt,
} from '../../../kit/index.ts';
import { readyTargets } from '../members.ts';
import { APPLIED_ANNOTATION, hazelcasts, labelsOf, VENDOR_FINALIZER } from '../names.ts';
import { appliedSpec, hasApplied, sameSpec, type StructureKind } from './kind.ts';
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
  if (differsFromApplied(kind, parent)) {
    const message = `The spec differs from the annotation ${APPLIED_ANNOTATION}, and a ${kind.kind} cannot be changed`;
    return answer({ state: 'Failed', message });
  }
  if (parent.status?.state === 'Success') return answer({ state: 'Success' });
  if (textAt(hazelcast, 'status', 'phase') !== 'Running') {
    const cause = textAt(hazelcast, 'status', 'message');
    return answer(waiting(parent, `Hazelcast ${cluster} is not running${cause === undefined ? '' : `: ${cause}`}`));
  }
  const targets = targetsOf(hazelcast, input.related);
  if (targets.length === 0) {
    return answer({ state: 'Pending', message: `Hazelcast ${cluster} has no ready member` }, RESYNC_SECONDS.retry);
  }
  const effects = [sendEffect(hazelcast, targets, acceptedMembers(parent))];
  return { ...answer(waiting(parent, 'Not yet sent to the members')), effects };
}

function differsFromApplied(kind: StructureKind, parent: Structure): boolean {
  const applied = appliedSpec(kind, parent);
  return hasApplied(parent) && (applied === undefined || !sameSpec(kind, applied, parent.spec));
}

function targetsOf({ metadata: { name, uid } }: KubeObject, objects: ObjectSet): PodTarget[] {
  const statefulSet = objects.get(statefulSets, name);
  if (statefulSet === undefined || uid === undefined || controllerOf(statefulSet)?.uid !== uid) return [];
  return readyTargets(podsOwnedBy(statefulSet, objects.list(pods)));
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
