import { relatedRules } from '../hooks/customize.ts';
import { runHook } from '../hooks/pipeline.ts';
import { childrenOf } from '../hooks/reply.ts';
import { KeelhookError } from '../kit/errors.ts';
import { type JsonRecord, sameJson } from '../kit/json.ts';
import { type KubeObject, objectKey, ObjectSet } from '../kit/objects.ts';
import type { Operator } from '../kit/operator.ts';
import { readParent } from '../kit/parent.ts';
import { selectRelated } from '../kit/related.ts';
import { planWrites, withControllerLabel, type Write } from './apply.ts';

/** One namespace, in memory. Nothing runs in it: no pod starts, and no effect is performed. */
export interface World {
  readonly parent: KubeObject & JsonRecord;
  readonly children: readonly KubeObject[];
  /** Objects that the parent may ask for as related. */
  readonly others: readonly KubeObject[];
}

export interface Step {
  readonly world: World;
  readonly writes: readonly Write[];
  readonly isStatusChanged: boolean;
}

const MOST_STEPS = 20;
const STEP_MS = 60_000;

/** One sync, applied. */
export async function step(operator: Operator, world: World, now: Date): Promise<Step> {
  const { parent, children, others } = world;
  const reading = readParent(operator, parent);
  const related = new ObjectSet(selectRelated(relatedRules(operator, reading), others));
  const request = { reading, storedStatus: parent.status, children: new ObjectSet(children), related };
  const { reply } = await runHook({ operator, hook: 'sync', request, now });
  const desired = childrenOf(reply).map((child) => (operator.isDecorator ? child : withControllerLabel(parent, child)));
  const writes = planWrites(parent, children, desired);
  return {
    world: { parent: { ...parent, status: reply.status }, children: afterWrites(children, writes), others },
    writes,
    isStatusChanged: !sameJson(reply.status, parent.status),
  };
}

/** Syncs until one changes nothing. The clock moves between syncs, so that a time leaking into a reply shows. */
export async function settle(operator: Operator, start: World, from = new Date(0)): Promise<World> {
  let world = start;
  for (let count = 0; count < MOST_STEPS; count++) {
    const next = await step(operator, world, new Date(from.getTime() + count * STEP_MS));
    if (next.writes.length === 0 && !next.isStatusChanged) return world;
    world = next.world;
  }
  throw new KeelhookError('InvalidPlan', `${operator.type.kind} still causes writes after ${MOST_STEPS} syncs`);
}

function afterWrites(children: readonly KubeObject[], writes: readonly Write[]): KubeObject[] {
  const keyOf = (child: KubeObject): string => objectKey(child, child.metadata.name);
  const byKey = new Map(children.map((child) => [keyOf(child), child]));
  for (const { verb, object } of writes) {
    if (verb === 'delete') byKey.delete(keyOf(object));
    else byKey.set(keyOf(object), object);
  }
  return new ObjectSet(byKey.values()).all();
}
