import { isTerminating, type KubeObject, type LiveAccess, sameJson, type SyncInput } from '../../kit/index.ts';
import { type Spec, type Status, views } from './schema.ts';
import { nextStep, statusAt } from './step.ts';
import { type Lock, risingWaves } from './target.ts';

type Input = SyncInput<Spec, Status>;

export interface Observed {
  readonly target: KubeObject | undefined;
  /** The lock in this view's way belongs to a view that no longer exists. */
  readonly isHolderGone: boolean;
}

export function cachedTarget({ parent, related }: Input): KubeObject | undefined {
  return related.get(risingWaves, parent.spec.targetRef.name);
}

/** The cache may lag behind our own last write, so it is believed only when it says that nothing is to be done. */
export async function observe(input: Input, live: LiveAccess): Promise<Observed> {
  if (isAtRest(input)) return { target: cachedTarget(input), isHolderGone: false };
  const target = await live.get(risingWaves, input.parent.spec.targetRef.name);
  const step = nextStep(input.parent, target);
  return { target, isHolderGone: step.action === 'wait' && (await isHolderGone(step.lock, input, live)) };
}

function isAtRest(input: Input): boolean {
  const { parent } = input;
  const step = nextStep(parent, cachedTarget(input));
  const isIdle = step.action === 'rest' || step.action === 'orphaned';
  return isIdle && !isTerminating(parent) && sameJson(statusAt(parent, step), parent.status);
}

/** A holder that the cache lacks may just be new. One that it wrongly shows will wake us when it goes. */
async function isHolderGone({ name, uid }: Lock, { related }: Input, live: LiveAccess): Promise<boolean> {
  if (related.get(views, name)?.metadata.uid === uid) return false;
  return (await live.get(views, name))?.metadata.uid !== uid;
}
