import {
  deleteObject,
  type FinalPlan,
  findCondition,
  formats,
  hold,
  isOversized,
  isTerminating,
  listBriefly,
  type Plan,
  pods,
  type RelatedRule,
  statefulSets,
} from '../../../kit/index.ts';
import { labelsOf } from '../names.ts';
import { structureKinds } from '../structures/kinds.ts';
import { structureSections, structuresOf } from '../structures/persisted.ts';
import { planAssignments } from './assignments.ts';
import { whyModeIsFixed } from './availability.ts';
import { budgets, secret } from './children.ts';
import type { Hazelcast } from './defaults.ts';
import { type Input, memberPods } from './input.ts';
import { planRollout, remainingPods } from './rollout.ts';
import type { Status } from './schema.ts';
import { headlessService, planServices } from './services.ts';
import { statusOf, whyNotRunning } from './status.ts';

const RESYNC_SECONDS = { unsettled: 10, unsafe: 3, finalizing: 2 };

export function related({ metadata: { name } }: Hazelcast): RelatedRule[] {
  const structures = structureKinds.map(({ type }) => ({ resource: type, all: true as const }));
  return formats.labelValue.test(name) ? [...structures, { resource: pods, labels: labelsOf(name) }] : structures;
}

export function plan(input: Input): Plan<Status, never> {
  const { parent } = input;
  const failed = (reason: string, message: string): Plan<Status, never> => ({
    children: input.children.all().map(hold),
    // A pod that is lost meanwhile must still be able to start.
    effects: planAssignments(input, memberPods(input)).effects,
    status: statusOf(input, { phase: 'Failed', reason, message }),
    resyncAfter: RESYNC_SECONDS.unsettled,
  });
  const conflict = whyModeIsFixed(parent, input.children.get(statefulSets, parent.metadata.name), memberPods(input));
  if (conflict !== undefined) return failed('ModeChanged', conflict);
  const rollout = planRollout(input);
  const { replicas } = rollout.sizing;
  const config = secret(parent, structureSections(parent.metadata.name, input.related));
  const children = [config, ...planServices(input, replicas), rollout.statefulSet, ...budgets(parent, replicas)];
  const oversized = children.find((child) => isOversized(child));
  if (oversized !== undefined) {
    return failed(
      'TooLarge',
      `Nothing is changed, because the ${oversized.kind} would be too large for Metacontroller`,
    );
  }
  const assignments = planAssignments(input, remainingPods(input, rollout));
  // A budget of the user's may have our name. The members run all the same, and data structures wait for that.
  const needed = [config, headlessService(parent), rollout.statefulSet];
  const cause = whyNotRunning(input, needed, rollout, assignments.waits);
  const status = statusOf(input, cause);
  const isUnexposed = findCondition(status.conditions, 'Exposed')?.status === 'False';
  const unsettled = cause !== undefined || isUnexposed ? RESYNC_SECONDS.unsettled : undefined;
  return {
    children,
    effects: [...rollout.effects, ...assignments.effects],
    status,
    // No event tells when the partitions have come to rest.
    resyncAfter: (rollout.obstacle ?? rollout.sizing.obstacle) === undefined ? unsettled : RESYNC_SECONDS.unsafe,
  };
}

/** The data structures go first, as with the vendor's operator. The members stay until they have. */
export function finalize(input: Input): FinalPlan<Status, never> {
  const answer = (message: string, finalized: boolean): FinalPlan<Status, never> => ({
    children: input.children.all().map(hold),
    status: statusOf(input, { phase: 'Terminating', reason: 'Terminating', message }),
    finalized,
    resyncAfter: finalized ? undefined : RESYNC_SECONDS.finalizing,
  });
  // The garbage collector removes its finalizer once it has done its work, which may be before this is called.
  if (input.parent.metadata.finalizers?.includes('orphan') || input.observed?.isOrphaned) {
    return answer('The members are kept, and so are their data structures', true);
  }
  const remaining = structureKinds.flatMap((kind) =>
    structuresOf(input.parent.metadata.name, kind, input.related).map((object) => ({ type: kind.type, object })),
  );
  if (remaining.length === 0) return answer('Being deleted', true);
  if (input.hasObserveFailed) return answer('The StatefulSet could not be read, to tell whether it is kept', false);
  const names = remaining.map(({ object }) => `${object.kind} ${object.metadata.name}`);
  return {
    ...answer(`Waiting for these to be deleted: ${listBriefly(names)}`, false),
    effects: remaining
      .filter(({ object }) => !isTerminating(object))
      .map(({ type, object }) => deleteObject(type, object)),
  };
}
