import { relatedRules, selectRelated } from '../hooks/customize.ts';
import { isDueToFinalize } from '../hooks/holding.ts';
import { type HookResult, runHook } from '../hooks/pipeline.ts';
import { childrenOf } from '../hooks/reply.ts';
import type { HookRequest } from '../hooks/request.ts';
import { updateMethod } from '../hooks/updates.ts';
import { KeelhookError } from '../kit/base/errors.ts';
import { fieldName } from '../kit/base/findings.ts';
import { type JsonRecord, sameJson, withoutNulls } from '../kit/base/json.ts';
import type { Hold, Outcome, StandIns } from '../kit/contract/definition.ts';
import type { Effect } from '../kit/contract/effects.ts';
import { childTypesOf, type Operator } from '../kit/contract/operator.ts';
import { defaultStored, readParent } from '../kit/contract/parent.ts';
import { refusingMisspeltKeys } from '../kit/contract/result-keys.ts';
import { crossesNamespaces, objectsSeenBy } from '../kit/contract/scope.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import { lastApplied } from '../kit/kube/last-applied.ts';
import { type AnyObject, type KubeObject, ObjectSet } from '../kit/kube/objects.ts';
import { isSelected } from '../kit/kube/selectors.ts';
import { around, nameFrom, planWrites, withControllerLabel, type Write } from './apply.ts';
import { immutableField, RefusedUpdate } from './immutable.ts';
import { type InputObjects, PLACEHOLDER_UID } from './input-objects.ts';
import { differences } from './patches.ts';

/** A parent and the objects around it, in memory. */
export interface World {
  readonly parent: AnyObject;
  readonly children: readonly KubeObject[];
  /** Objects that the parent may ask for as related. */
  readonly others: readonly KubeObject[];
}

export interface Step {
  /** After the sync's writes. */
  readonly world: World;
  readonly writes: readonly Write[];
  /** Of the parent's status, or of the annotations that a decorator gives it. */
  readonly isStatusChanged: boolean;
  /** As planned. The built-in ones are left to `react`. */
  readonly effects: readonly Effect[];
  readonly held?: Hold;
  /** Only after a call of `finalize`: whether it lets the parent go. */
  readonly finalized?: boolean;
}

/** Without either, a kind observes nothing and performs nothing. */
export interface Observation {
  /** Takes the place of the kind's `observe`. */
  readonly observed?: (world: World) => unknown;
  /** With these, `observe` and `perform` run: they read the world's objects, and `connect` to the stand-ins. */
  readonly standIns?: StandIns;
}

export interface SettleOptions extends Observation {
  /** The time of the first sync. */
  readonly from?: Date;
  /** How far the clock moves between syncs. 60 by default. */
  readonly secondsApart?: number;
  /** What the rest of the cluster does after each sync. By default nothing: no pod starts, and no effect is performed. */
  readonly react?: (step: Step) => World;
  /** More syncs than this count as a hot loop. 20 by default. */
  readonly mostSyncs?: number;
}

/** What Metacontroller would send. */
export function requestIn(operator: Operator, { parent, children, others }: World): HookRequest {
  const reading = readParent(operator, parent);
  const { namespace } = reading.metadata;
  const home = crossesNamespaces(operator) ? namespace : undefined;
  const related = new ObjectSet(
    selectRelated(relatedRules(refusingMisspeltKeys(operator), reading), [...others, ...children], home),
    home,
  );
  return { reading, storedStatus: parent.status, children: new ObjectSet(children, home), related };
}

/** One sync, applied; for a parent that is being deleted, one call of `finalize`. */
export async function step(
  operator: Operator,
  world: World,
  now: Date,
  { observed, standIns }: Observation = {},
): Promise<Step> {
  const { parent, children, others } = world;
  const isFinalizing = isDueToFinalize(operator, parent.metadata);
  const isIgnored = !isFinalizing && !isSelected(parent.metadata, operator.decorates);
  if (isIgnored) return { world, writes: [], isStatusChanged: false, effects: [] };
  const bugs: unknown[] = [];
  const { reply, effects, held } = await runHook({
    operator: refusingMisspeltKeys(operator),
    hook: isFinalizing ? 'finalize' : 'sync',
    request: requestIn(operator, world),
    now,
    standIns,
    observed: observed?.(world),
    cluster: standIns && readOnly(operator, world),
    onBug: (_part, error) => bugs.push(error),
  });
  if (bugs.length > 0) throw bugs[0];
  const desired = childrenOf(reply).map((child) => (operator.isDecorator ? child : withControllerLabel(parent, child)));
  const writes = planWrites(
    parent,
    children,
    desired,
    childTypesOf(operator).filter((type) => updateMethod(type) === 'OnDelete'),
  );
  const decorated = withChanged('labels', withChanged('annotations', parent, reply.annotations), reply.labels);
  const written = reply.status === undefined ? decorated : { ...decorated, status: reply.status };
  return {
    world: { parent: written, children: afterWrites(world, writes), others },
    writes,
    isStatusChanged: !sameJson(written, parent),
    effects: effects.map(({ effect }) => effect),
    held,
    ...(isFinalizing && { finalized: reply.finalized }),
  };
}

/**
 * Syncs until one changes nothing. Fails on a hot loop, a default that is not idempotent, a child of an undeclared kind,
 * and an update that the API server would refuse. The clock moves between syncs, so that a time leaking into a reply shows.
 */
export function settle(operator: Operator, start: World, options: SettleOptions = {}): Promise<World> {
  return syncUntilSettled(operator, start, options, ensureAccepted);
}

/** For a caller that has a real API server to judge each write. */
export async function syncUntilSettled(
  operator: Operator,
  start: World,
  options: SettleOptions,
  check?: typeof ensureAccepted,
): Promise<World> {
  const { from = new Date(0), secondsApart = 60, react, mostSyncs = 20 } = options;
  ensureIdempotentDefaults(operator, start.parent);
  let world = start;
  for (let count = 1; ; count++) {
    const synced = await step(operator, world, new Date(from.getTime() + (count - 1) * secondsApart * 1000), options);
    check?.(operator, world, synced.writes);
    const next: World = react?.(synced) ?? synced.world;
    if (synced.writes.length === 0 && sameJson(next, world)) return world;
    if (count >= mostSyncs) {
      const cause = `still causes writes after ${mostSyncs} syncs: ${restlessPart(world, synced)}`;
      throw new KeelhookError('InvalidPlan', `${operator.type.kind} ${cause}`);
    }
    world = next;
  }
}

function ensureAccepted({ type }: Operator, { parent, children }: World, writes: readonly Write[]): void {
  const updates = writes.filter(({ verb }) => verb === 'update');
  const existing = around(parent, updates.length === 0 ? [] : children);
  for (const { object } of updates) {
    const field = immutableField(existing.find(object) ?? object, object);
    if (field !== undefined) throw new RefusedUpdate(type.kind, `${object.kind} ${nameFrom(parent, object)}`, field);
  }
}

function readOnly(operator: Operator, { parent, children, others }: World): Cluster {
  const objects = objectsSeenBy(operator, parent.metadata.namespace ?? 'default', [...others, ...children, parent]);
  const leaveToReact = (): Promise<void> => Promise.resolve();
  return {
    get: ({ resource, name, namespace }) => Promise.resolve(objects.get(resource, name, namespace)),
    create: leaveToReact,
    patch: leaveToReact,
    delete: leaveToReact,
  };
}

function ensureIdempotentDefaults(operator: Operator, stored: JsonRecord): void {
  const { parent } = readParent(operator, stored);
  if (parent === undefined) return;
  const once = defaultStored(operator, parent);
  const field = firstDifference(structuredClone(once), defaultStored(operator, once));
  if (field === undefined) return;
  const cause = `withDefaults is not idempotent: a second call changes ${field}`;
  throw new KeelhookError('InvalidPlan', `${operator.type.kind}: ${cause}`);
}

/** Names the field and never its value, which may be a secret. */
function restlessPart(before: World, { world, writes: [write] }: Step): string {
  if (write === undefined) return `${firstDifference(before.parent, world.parent) ?? 'another object'} keeps changing`;
  const { verb, object } = write;
  const child = `${object.kind} ${object.metadata.name}`;
  const live = around(before.parent, before.children).find(object);
  if (verb !== 'update' || live === undefined) return `${child} is ${verb}d again`;
  const field = firstDifference(lastApplied(live) ?? {}, lastApplied(object) ?? {});
  return field === undefined ? `${child} is written again` : `${field} of ${child} keeps changing`;
}

function firstDifference(before: object, after: object): string | undefined {
  const [path] = differences(before, after);
  return path && fieldName(path);
}

function withChanged(part: 'labels' | 'annotations', parent: AnyObject, changes: Outcome['annotations']): AnyObject {
  if (changes === undefined) return parent;
  const given = Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined));
  const kept = withoutNulls({ ...parent.metadata[part], ...given }) as Record<string, string>;
  return { ...parent, metadata: { ...parent.metadata, [part]: Object.keys(kept).length > 0 ? kept : undefined } };
}

function afterWrites({ parent, children }: World, writes: readonly Write[]): KubeObject[] {
  const deleted = new Set(writes.flatMap(({ verb, object }) => (verb === 'delete' ? [object] : [])));
  return around(parent, [...children, ...writes.map(({ object }) => object)])
    .all()
    .filter((child) => !deleted.has(child));
}

/** A new parent has none, but that of a decorated object is another controller's, and the plan may read it. */
export function firstStatus({ decorates }: Operator, parent: AnyObject): unknown {
  return decorates && parent.status;
}

/** What the first sync after creating an admitted object would answer. Observes nothing, and performs nothing. */
export function firstSync(
  operator: Operator,
  admitted: AnyObject,
  inputs: InputObjects,
  now: Date,
): Promise<HookResult> {
  const uid = admitted.metadata.uid ?? PLACEHOLDER_UID;
  const metadata = { ...admitted.metadata, uid, generation: 1, deletionTimestamp: undefined };
  const parent = { ...admitted, metadata, status: firstStatus(operator, admitted) };
  const request = requestIn(operator, { parent, children: [], others: inputs.relatedTo(operator, parent) });
  return runHook({ operator: refusingMisspeltKeys(operator), hook: 'sync', request, now });
}
