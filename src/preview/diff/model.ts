// Runs a parent to its end state on a cluster in which nothing fails.
import { PAUSED_ANNOTATION } from '../../hooks/holding.ts';
import { describeFinding, isProblem } from '../../kit/base/findings.ts';
import { listAt } from '../../kit/base/json.ts';
import { type Condition, findCondition } from '../../kit/contract/conditions.ts';
import { childTypesOf, type Operator } from '../../kit/contract/operator.ts';
import { acrossNamespaces, type KubeObject, sameType, withAnnotations } from '../../kit/kube/objects.ts';
import { pods } from '../../kit/kube/resources.ts';
import { replicasOf } from '../../kit/workload/rollout.ts';
import { admitOne, withDefaults } from '../../model/admit.ts';
import { nameFrom } from '../../model/apply.ts';
import { healthyCluster } from '../../model/controllers.ts';
import { isFromCluster, rememberingApplied } from '../../model/kubectl-apply.ts';
import { asStoredParent } from '../../model/manifest.ts';
import { firstStatus, settle, step, type World } from '../../model/settle.ts';
import { type Exchanges, withStrategies } from '../../model/strategies.ts';
import { isWorkload, MAX_PODS } from '../../model/workloads.ts';
import type { Manifest } from '../../yaml/documents.ts';
import type { DiffContext } from './context.ts';
import type { Timeline } from './timeline.ts';

export interface Outcome {
  readonly world: World;
  readonly notes: readonly string[];
}

export interface Running extends Outcome {
  /** The parent that admission is to judge an edit against. */
  readonly stored: World['parent'];
}

/** Enough for a kind that takes several syncs over each pod of the largest workload. */
const MAX_SYNCS = 10 * MAX_PODS;
const EDIT_TIME = new Date('2000-01-01T00:00:00Z');

export function run(operator: Operator, world: World, timeline?: Timeline): Promise<World> {
  return settle(operator, world, {
    from: timeline && EDIT_TIME,
    // Pods are ready at once here, so no wait of a kind's should run out.
    secondsApart: 1,
    mostSyncs: MAX_SYNCS,
    react(step) {
      timeline?.record(step.writes);
      return healthyCluster(step);
    },
  });
}

/** The cluster in which an old document has been running for some time. */
export async function running(operator: Operator, old: Manifest, context: DiffContext): Promise<Running> {
  const { parent, notes } = await asStored(operator, old, context);
  // It had its children before it was paused.
  const unpaused = parent.metadata.annotations?.[PAUSED_ANNOTATION]
    ? withAnnotations(parent, { [PAUSED_ANNOTATION]: 'false' })
    : parent;
  const metadata = { ...unpaused.metadata, deletionTimestamp: undefined };
  const fresh = { ...parent, metadata, status: firstStatus(operator, parent) };
  const start = { parent: fresh, children: [], others: context.before.relatedTo(operator, fresh) };
  const world = await run(operator, {
    ...start,
    others: [...start.others, ...(await context.standIns(operator, start))],
  });
  const ready = readiness(parent);
  const isAstray = ready !== undefined && ready.status !== 'True';
  return {
    world,
    stored: {
      ...(operator.decorates && unpaused === parent ? world.parent : parent),
      status: parent.status ?? world.parent.status,
    },
    notes: isAstray
      ? [...notes, 'The old object is not Ready. This is the change from the state that its spec asks for.']
      : notes,
  };
}

async function asStored(
  operator: Operator,
  old: Manifest,
  { before }: DiffContext,
): Promise<{ parent: World['parent']; notes: string[] }> {
  const created = await withDefaults(operator, old, before);
  if (isFromCluster(old)) return { parent: { ...created, ...old }, notes: [] };
  const problem = (await admitOne(operator, old, before)).findings.find(isProblem);
  // Creation may overrule a value that the next apply then sets.
  const { defaulted = created } = await admitOne(operator, old, before, rememberingApplied(created, old));
  return {
    parent: { ...asStoredParent(operator, rememberingApplied(defaulted, old)), status: old.status },
    notes: problem ? [`The old manifest could not be created as it stands: ${describeFinding(problem)}`] : [],
  };
}

const NEEDS_LIVE_SYSTEM =
  'Keelhook gets here only as it sees the running system answer. A preview observes nothing, so this is the state that it works towards.';

export async function endState(operator: Operator, start: World, timeline: Timeline): Promise<Outcome> {
  const world = await run(operator, start, timeline);
  if (operator.decorates !== undefined) return { world, notes: [] };
  const ready = readiness(world.parent);
  if (ready?.status === 'True') return { world, notes: [] };
  const notes = ready ? [`It does not become Ready: ${ready.message ?? ready.reason ?? ''}`] : [];
  const goal = await unobservedGoal(operator, world);
  if (goal === undefined) return { world, notes };
  // No answer of the running system would end that.
  const isStalled = operator.definition.kstatus?.stalled.includes(ready?.reason ?? '') === true;
  return { world: await run(operator, skipTo(goal, world), timeline), notes: isStalled ? notes : [NEEDS_LIVE_SYSTEM] };
}

/** What creating the parent gives, for a kind that is never Ready without asking the system that it runs. */
async function unobservedGoal(operator: Operator, world: World): Promise<World | undefined> {
  const { definition } = operator;
  if (definition.observe === undefined && definition.perform === undefined) return undefined;
  const others = world.others.filter(({ metadata }) => metadata.ownerReferences === undefined);
  const goal = await run(operator, { parent: { ...world.parent, status: undefined }, children: [], others });
  const isHeld = goal.children.length === 0 && (definition.children ?? []).length > 0;
  return isHeld || readiness(goal.parent)?.status === 'True' ? undefined : goal;
}

/** Takes the steps that wait for an observation: each workload gets its final size, and pods of its current template. */
function skipTo(goal: World, world: World): World {
  const wanted = acrossNamespaces(goal.children);
  const resized = (child: KubeObject): KubeObject => {
    const final = wanted.find(child);
    if (!isWorkload(child) || final === undefined || !isWorkload(final)) return child;
    return { ...child, spec: { ...child.spec, replicas: replicasOf(final) } } as KubeObject;
  };
  const nothing = { writes: [], effects: [] };
  const scaled = healthyCluster({ ...nothing, world: { ...world, children: world.children.map(resized) } });
  return healthyCluster({
    ...nothing,
    world: { ...scaled, others: scaled.others.filter((other) => !sameType(other, pods)) },
  });
}

/** The children that would still be written, were some update strategies exchanged. */
export async function heldBack(operator: Operator, world: World, exchanges: Exchanges): Promise<string[]> {
  if (childTypesOf(operator).every(({ update = 'InPlace' }) => !(update in exchanges))) return [];
  const { writes } = await step(withStrategies(operator, exchanges), world, EDIT_TIME);
  return writes.map(({ object }) => `${object.kind} ${nameFrom(world.parent, object)}`);
}

export function terminating({ parent, ...rest }: World): World {
  return {
    ...rest,
    parent: { ...parent, metadata: { ...parent.metadata, deletionTimestamp: EDIT_TIME.toISOString() } },
  };
}

function readiness(parent: World['parent']): Condition | undefined {
  return findCondition(listAt(parent, ['status', 'conditions']).filter(Boolean) as Condition[], 'Ready');
}
