// Calls the hooks from caches that may lag, and applies their replies.
import { relatedRules, selectRelated } from '#dist/hooks/customize.js';
import { childrenOf } from '#dist/hooks/reply.js';
import { sameJson } from '#dist/kit/base/json.js';
import { readParent } from '#dist/kit/contract/parent.js';
import { hasApiStatus } from '#dist/kit/kube/cluster.js';
import { ObjectSet } from '#dist/kit/kube/objects.js';
import { planWrites, withControllerLabel } from '#dist/model/apply.js';
import { isOwnedBy, isTerminating, merged, nameOf } from './api-server.js';
import { Call } from './call.js';

export const FINALIZER = 'metacontroller.io/keelhook';
const ROUTINE_ERRORS = ['StaleRequest', 'ClusterUnavailable', 'DeadlineExceeded'];
const CALL_DEADLINE_MS = 9000;
const RETRY_SECONDS = 1;

export const hasFinalizer = ({ metadata }) => metadata.finalizers?.includes(FINALIZER) === true;
const isCascading = ({ metadata }) => metadata.finalizers.some((name) => name !== FINALIZER);

const readings = new WeakMap();
/** By a child's annotations, which every write of ours replaces: the desired object that is known to change nothing. */
const satisfied = new WeakMap();

function readingOf(operator, parent) {
  if (!readings.has(parent)) {
    const reading = readParent(operator, parent);
    readings.set(parent, { reading, rules: relatedRules(operator, reading) });
  }
  return readings.get(parent);
}

function writesFor(parent, observed, desired) {
  const unchanged = new Set();
  const checked = new Map();
  for (const child of desired) {
    const live = observed.find(({ kind, metadata }) => kind === child.kind && metadata.name === child.metadata.name);
    if (live === undefined || isTerminating(live)) continue;
    if (sameJson(satisfied.get(live.metadata.annotations), child)) unchanged.add(live).add(child);
    else checked.set(nameOf(live), [live, child]);
  }
  const isOpen = (child) => !unchanged.has(child);
  const writes = planWrites(parent, observed.filter(isOpen), desired.filter(isOpen));
  for (const { object } of writes) checked.delete(nameOf(object));
  for (const [live, child] of checked.values()) satisfied.set(live.metadata.annotations, child);
  return writes;
}

/** Whether the write went through. Losing a race is routine, and the winner's change brings the next sync. */
function attempt(write) {
  try {
    write();
    return true;
  } catch (error) {
    if (hasApiStatus(error, 404, 409, 422)) return false;
    throw error;
  }
}

export class Metacontroller {
  /** Calls that have stalled. */
  pending = [];
  /** The latest requests, for a repeat. */
  sights = [];
  /** By kind: what its cache shows while it lags. A cache never goes back. */
  #frozen = new Map();
  /** By parent uid: what the last call saw, and when the next is due whatever happens. */
  #queue = new Map();
  #world;

  constructor(world, from) {
    this.#world = world;
    for (const [uid, entry] of from ? from.#queue : []) this.#queue.set(uid, { ...entry });
  }

  lag(kind, steps) {
    const objects = this.#cached(kind);
    this.#frozen.set(kind, { objects, until: this.#world.steps + steps });
  }

  catchUp(steps = Infinity) {
    for (const [kind, { until }] of this.#frozen) if (until < steps) this.#frozen.delete(kind);
  }

  #cached(kind) {
    return this.#frozen.get(kind)?.objects ?? this.#world.api.list(kind);
  }

  #sightOf(operator, parent) {
    const { rules } = readingOf(operator, parent);
    const { children: types = [], finalize } = operator.definition;
    const children = types.flatMap(({ kind }) => this.#cached(kind).filter((child) => isOwnedBy(child, parent)));
    const related = rules.flatMap((rule) => selectRelated([rule], this.#cached(rule.resource.kind)));
    const hook = finalize && isTerminating(parent) ? 'finalize' : 'sync';
    return { operator, hook, parent, children, related, seen: [parent, ...children, ...related] };
  }

  everyParent() {
    return this.#world.system.operators.flatMap((operator) =>
      this.#cached(operator.type.kind).map((parent) => this.#sightOf(operator, parent)),
    );
  }

  /** Only a change or a timer brings a sync, so a kind that forgets to ask for one stays stuck here too. */
  isDue({ parent, seen }) {
    const entry = this.#queue.get(parent.metadata.uid);
    if (entry === undefined || entry.dueAt <= this.#world.now) return true;
    return seen.length !== entry.seen.length || seen.some((object, index) => object !== entry.seen[index]);
  }

  /** Returns how many were due. */
  async syncDue() {
    let count = 0;
    for (const operator of this.#world.system.operators) {
      for (const parent of this.#cached(operator.type.kind)) {
        const sight = this.#sightOf(operator, parent);
        if (!this.isDue(sight)) continue;
        count++;
        await this.sync(sight);
      }
    }
    return count;
  }

  async sync(cached, faults) {
    const world = this.#world;
    const parent = this.#withFinalizer(cached);
    const { operator, children, related, seen } = cached;
    const { reading } = readingOf(operator, parent);
    const sets = { children: new ObjectSet(children), related: new ObjectSet(related) };
    const sight = { ...cached, parent, request: { reading, storedStatus: parent.status, ...sets } };
    const { uid } = parent.metadata;
    const { dueAt = 0 } = this.#queue.get(uid) ?? {};
    this.#queue.set(uid, { seen, dueAt: dueAt > world.now ? dueAt : Infinity });
    this.#wakeIn(parent, operator.definition.resyncPeriodSeconds);
    // A parent has one worker, so a second call means that the first one's connection was lost.
    for (const call of this.pending.filter((other) => other.parent.metadata.uid === uid)) {
      call.isAbandoned = true;
      world.note('calls overlap');
    }
    this.sights = [sight, ...this.sights.slice(0, 3)];
    this.#noteStaleness(sight);
    await this.proceed(new Call(world, sight, faults));
  }

  /** A duplicate that arrives late. */
  async repeat(sight, faults) {
    this.#world.note('a call is repeated');
    await this.proceed(Object.assign(new Call(this.#world, sight, faults), { isAbandoned: true }));
  }

  #withFinalizer({ operator, parent }) {
    const { api } = this.#world;
    if (!operator.definition.finalize || hasFinalizer(parent) || isTerminating(parent)) return parent;
    const live = api.latest(parent);
    if (live === undefined || isTerminating(live)) return parent;
    // The update's answer is newer than the cache, which must not later go back behind it.
    this.#frozen.delete(parent.kind);
    return api.update(merged(live, { metadata: { finalizers: [FINALIZER] } }), 'kubernetes');
  }

  #noteStaleness({ operator, parent, children, related }) {
    if (this.#frozen.size === 0) return;
    const { api } = this.#world;
    const isStale = (object) => api.get(object.kind, object.metadata.name) !== object;
    if (isStale(parent)) this.#world.note(`a stale ${operator.type.kind}`);
    if (children.some(isStale)) this.#world.note('a stale child');
    if (related.some(isStale)) this.#world.note('a stale related object');
  }

  #wakeIn({ metadata }, seconds = Infinity) {
    const entry = this.#queue.get(metadata.uid);
    entry.dueAt = Math.min(entry.dueAt, this.#world.now + seconds * 1000);
  }

  /** No call outlives its deadline. Without `time`, all end. */
  async finishCalls(time = Infinity) {
    for (const call of this.pending) if (call.startedAt + CALL_DEADLINE_MS <= time) await this.proceed(call);
  }

  async proceed(call) {
    const world = this.#world;
    world.log(this.pending.includes(call) ? `${call} goes on` : String(call));
    this.pending = this.pending.filter((other) => other !== call);
    const outcome = await call.proceed();
    if (outcome === undefined) return void this.pending.push(call);
    const { reply, error } = outcome;
    if (error && !ROUTINE_ERRORS.includes(error.code)) world.fail('no hook fails by itself', error.stack);
    if (error) world.log(`no reply: ${error.message}`);
    if (call.isAbandoned) return;
    this.#wakeIn(call.parent, error ? RETRY_SECONDS : reply.resyncAfterSeconds);
    if (reply) this.#apply(call, reply);
  }

  #apply(call, reply) {
    const write = (change) => {
      const isLost = call.faults?.dice.chance(0.5) && call.strikes('a reply is applied in part');
      if (isLost) this.#wakeIn(call.parent, RETRY_SECONDS);
      return !isLost && attempt(change);
    };
    if (call.operator.isDecorator) this.#applyToTarget(call, reply, write);
    else this.#applyToComposite(call, reply, write);
  }

  /** Each write carries the cached resourceVersion. */
  #applyToTarget(call, { status, annotations, finalized }, write) {
    const { api } = this.#world;
    let { parent } = call;
    if (!write(() => (parent = api.update({ ...parent, status }, call)))) return;
    const finalizers = finalized ? [] : undefined;
    if (annotations || finalized)
      write(() => api.update(merged(parent, { metadata: { annotations, finalizers } }), call));
  }

  /** The status goes last, and over whatever is there. */
  #applyToComposite(call, reply, write) {
    const { api } = this.#world;
    const { parent, children } = call;
    const live = () => api.latest(parent);
    if (reply.finalized && live() && hasFinalizer(live())) write(() => api.removeFinalizer(live(), FINALIZER, call));
    if (!isTerminating(parent) || (hasFinalizer(parent) && !reply.finalized && !isCascading(parent))) {
      const desired = childrenOf(reply).map((child) => withControllerLabel(parent, child));
      for (const { verb, object } of writesFor(parent, children, desired)) {
        // Its watch event brings a sync, even if the child is deleted again before that.
        if (write(() => api[verb](object, call)) && verb === 'create') this.#wakeIn(parent, 0);
      }
    }
    if (live()) write(() => api.update({ ...live(), status: reply.status }, call));
  }
}
