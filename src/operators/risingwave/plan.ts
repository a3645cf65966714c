import {
  type EffectResult,
  emitEvent,
  type FinalPlan,
  type KubeObject,
  type Outcome,
  type PatchEffect,
  patchObject,
  type Plan,
  type PlanInput,
  quote,
  sameJson,
} from '../../kit/index.ts';
import { describeHolder, removeLock, writeLock } from './locks.ts';
import { cachedTarget, type Observed } from './observe.ts';
import type { Spec, Status, View } from './schema.ts';
import { reportShortfalls } from './shortfalls.ts';
import { split } from './split.ts';
import { nextStep, statusAt, type Step } from './step.ts';
import { currentTotal, type NodeGroup, risingWaves } from './target.ts';

type Input = PlanInput<Spec, Status, Observed>;
type Work = Pick<Plan<Status, never>, 'effects' | 'resyncAfter'>;

const RESYNC_SECONDS = { staleView: 1, blocked: 10 };

export function plan(input: Input): Plan<Status, never> {
  const step = stepOf(input);
  const work = workFor(step, input);
  const isLocked = step.action === 'scale' || step.action === 'rest';
  const { events = [], annotations } = isLocked ? reportShortfalls(input.parent, step.target) : {};
  const effects = [...events, ...(work.effects ?? [])];
  return { children: [], status: statusAt(input.parent, step), ...work, effects, annotations };
}

/** Only a live read shows that there is no lock: the cache may lack one that was taken a moment ago. */
export function finalize(input: Input): FinalPlan<Status, never> {
  const planned = plan(input);
  if (input.observed !== undefined || stepOf(input).action === 'release') return { ...planned, finalized: true };
  const cause = `Deletion waits until the RisingWave ${quote(input.parent.spec.targetRef.name)} can be read`;
  const effects = [emitEvent('Warning', 'TargetUnreadable', cause)];
  return { ...planned, effects, resyncAfter: RESYNC_SECONDS.blocked, finalized: false };
}

export function settle(outcome: Outcome<Status>, [write]: readonly EffectResult[], input: Input): Outcome<Status> {
  const { action } = stepOf(input);
  if (write?.outcome !== 'done' || (action !== 'lock' && action !== 'release')) return outcome;
  return { ...outcome, status: { ...outcome.status, locked: action === 'lock' } };
}

/** Acting on the cache is safe too, since every write carries the resourceVersion that it was planned from. */
function stepOf(input: Input): Step {
  return nextStep(input.parent, input.observed === undefined ? cachedTarget(input) : input.observed.target);
}

function workFor(step: Step, { parent, observed }: Input): Work {
  switch (step.action) {
    case 'orphaned':
      return sameJson(statusAt(parent, step), parent.status) ? {} : reportOrphaned(parent);
    case 'wait': {
      if (observed?.isHolderGone === true) return { effects: [removeLock(step.target, step.lock)] };
      const cause = `The group ${quote(step.group)} is locked by ${describeHolder(step.lock)}`;
      return { effects: [emitEvent('Warning', 'LockHeld', cause)], resyncAfter: RESYNC_SECONDS.blocked };
    }
    case 'lock':
      return lockSplit(parent, step.target);
    case 'catchUp':
      return { resyncAfter: RESYNC_SECONDS.staleView };
    case 'scale':
      return { effects: [writeCounts(step.target, step.groups)] };
    case 'release':
      return { effects: [removeLock(step.target, step.lock)] };
    case 'rest':
      return {};
  }
}

function reportOrphaned({ spec, metadata }: View): Work {
  if (metadata.deletionTimestamp !== undefined) return {};
  const cause = `No RisingWave ${quote(spec.targetRef.name)} has the uid in spec.targetRef; create the view again`;
  return { effects: [emitEvent('Warning', 'TargetGone', cause)] };
}

function lockSplit(view: View, target: KubeObject): Work {
  const { scalePolicy = [], replicas: total = currentTotal(target, view.spec) } = view.spec;
  return { effects: [writeLock(target, view, split(scalePolicy, total))] };
}

/** One patch, since a guard refuses half a move. It touches only the counts, and `add` also sets an absent one. */
function writeCounts(target: KubeObject, groups: readonly NodeGroup[]): PatchEffect {
  const operations = groups.map(({ path, replicas }) => ({
    op: 'add' as const,
    path: `/${path.join('/')}`,
    value: replicas,
  }));
  return patchObject(risingWaves, target, { operations });
}
