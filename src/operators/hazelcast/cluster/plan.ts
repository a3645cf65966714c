import {
  deleteObject,
  type FinalPlan,
  formats,
  hold,
  isOversized,
  isTerminating,
  listBriefly,
  type Plan,
  pods,
  type RelatedRule,
  withServiceOptions,
} from '../../../kit/index.ts';
import { labelsOf } from '../names.ts';
import { structureKinds } from '../structures/kinds.ts';
import { structureSections, structuresOf } from '../structures/persisted.ts';
import { budgets, clientServices, secret, service } from './children.ts';
import type { Hazelcast } from './defaults.ts';
import type { Input } from './observe.ts';
import { planRollout } from './rollout.ts';
import type { Status } from './schema.ts';
import { statusOf, whyNotRunning } from './status.ts';

const RESYNC_SECONDS = { unsettled: 10, finalizing: 2 };

export function related({ metadata: { name } }: Hazelcast): RelatedRule[] {
  const structures = structureKinds.map(({ type }) => ({ resource: type, all: true as const }));
  return formats.labelValue.test(name) ? [...structures, { resource: pods, labels: labelsOf(name) }] : structures;
}

export function plan(input: Input): Plan<Status, never> {
  const { parent } = input;
  const rollout = planRollout(input);
  const config = secret(parent, structureSections(parent.metadata.name, input.related));
  const needed = [config, service(parent), rollout.statefulSet];
  const forClients = clientServices(parent).map((entry) => withServiceOptions(entry.service, entry.options));
  const children = [...needed, ...forClients, ...budgets(parent)];
  const oversized = children.find((child) => isOversized(child));
  if (oversized !== undefined) {
    const message = `Nothing is changed, because the ${oversized.kind} would be too large for Metacontroller`;
    const status = statusOf(input, { phase: 'Failed', reason: 'TooLarge', message });
    return { children: input.children.all().map(hold), status };
  }
  // A budget of the user's may have our name. The members run all the same, and data structures wait for that.
  const cause = whyNotRunning(input, needed, rollout);
  return {
    children,
    effects: rollout.effects,
    status: statusOf(input, cause),
    resyncAfter: cause && RESYNC_SECONDS.unsettled,
  };
}

/** The data structures go first, as with the vendor's operator. The members stay until they have. */
export function finalize(input: Input): FinalPlan<Status, never> {
  const remaining = structureKinds.flatMap((kind) =>
    structuresOf(input.parent.metadata.name, kind, input.related).map((object) => ({ type: kind.type, object })),
  );
  const names = remaining.map(({ object }) => `${object.kind} ${object.metadata.name}`);
  const message = names.length === 0 ? 'Being deleted' : `Waiting for these to be deleted: ${listBriefly(names)}`;
  return {
    children: input.children.all().map(hold),
    status: statusOf(input, { phase: 'Terminating', reason: 'Terminating', message }),
    effects: remaining
      .filter(({ object }) => !isTerminating(object))
      .map(({ type, object }) => deleteObject(type, object)),
    finalized: remaining.length === 0,
    resyncAfter: remaining.length === 0 ? undefined : RESYNC_SECONDS.finalizing,
  };
}
