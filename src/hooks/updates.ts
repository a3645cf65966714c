// Update strategies. Metacontroller's own would not do: its Recreate also deletes a child that the API server or a
// webhook has amended, again and again, and its rolling methods stall for a namespaced parent.
import { valueAt } from '../kit/base/json.ts';
import { type Condition, trueCondition } from '../kit/contract/conditions.ts';
import type { ChildType } from '../kit/contract/definition.ts';
import { childTypesOf, type Operator } from '../kit/contract/operator.ts';
import { hold, isAsLastApplied, lastApplied } from '../kit/kube/last-applied.ts';
import { isTerminating, type KubeObject, type ObjectSet, sameType } from '../kit/kube/objects.ts';
import { isWorkloadReady } from '../kit/kube/readiness.ts';

/** What Metacontroller is told. To have a child recreated, the kit leaves it out of one reply. */
export function updateMethod({ update = 'InPlace' }: ChildType): 'InPlace' | 'OnDelete' {
  return update === 'InPlace' || update === 'RollingInPlace' ? 'InPlace' : 'OnDelete';
}

/** A planned child, and the one that stands in its place. */
interface Slot {
  readonly planned: KubeObject;
  readonly live: KubeObject | undefined;
}

/** The children to reply with, so that each kind of them changes as its strategy says. */
export function withUpdateStrategies(operator: Operator, planned: KubeObject[], observed: ObjectSet): KubeObject[] {
  const replacements = new Map<KubeObject, KubeObject[]>();
  for (const type of childTypesOf(operator).filter(({ update = 'InPlace' }) => update !== 'InPlace')) {
    const slots = planned
      .filter((child) => sameType(child, type))
      .map((child) => ({ planned: child, live: observed.find(child) }));
    const outdated = slots.filter(isOutdated);
    const due = new Set(dueNow(type, slots, outdated));
    for (const slot of outdated) {
      if (!due.has(slot)) replacements.set(slot.planned, [hold(slot.live ?? slot.planned)]);
      else if (updateMethod(type) === 'OnDelete') replacements.set(slot.planned, []);
    }
  }
  return replacements.size === 0 ? planned : planned.flatMap((child) => replacements.get(child) ?? [child]);
}

/** With no record of what was applied, nothing shows that a child differs, and so it is not deleted. */
function isOutdated({ planned, live }: Slot): boolean {
  return (
    live !== undefined && !isTerminating(live) && lastApplied(live) !== undefined && !isAsLastApplied(planned, live)
  );
}

function dueNow(type: ChildType, slots: readonly Slot[], outdated: readonly Slot[]): readonly Slot[] {
  if (type.update === 'OnDelete') return [];
  if (type.update === 'Recreate') return outdated;
  const waiting = new Set(outdated);
  const down = slots.filter(({ live }) => live === undefined || !isReady(type, live));
  if (down.some((slot) => !waiting.has(slot))) return [];
  // One that is down already goes first, so that a bad change can be taken back.
  return (down.length > 0 ? down : outdated).slice(0, 1);
}

function isReady({ readyCondition }: ChildType, child: KubeObject): boolean {
  const status = (valueAt(child, ['status']) ?? {}) as { observedGeneration?: number; conditions?: Condition[] };
  if (isTerminating(child) || (status.observedGeneration ?? Infinity) < (child.metadata.generation ?? 0)) return false;
  const byCounts = readyCondition === undefined ? isWorkloadReady(child) : undefined;
  return byCounts ?? trueCondition(status, readyCondition ?? 'Ready') !== undefined;
}
