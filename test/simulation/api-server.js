// One namespace of an API server. Objects are never changed in place, so a cache or a snapshot can share them.
import jsonPatch from 'fast-json-patch';
import { isRecord, sameJson } from '#dist/kit/base/json.js';
import { ApiError } from '#dist/kit/kube/cluster.js';

const FIXED_IN_A_SET = ['selector', 'serviceName', 'podManagementPolicy', 'volumeClaimTemplates'];

export const refusal = (status) => new ApiError(status, `the API server answered ${status}`);
export const isTerminating = ({ metadata }) => metadata.deletionTimestamp !== undefined;
export const isOwnedBy = ({ metadata }, owner) => metadata.ownerReferences?.[0]?.uid === owner.metadata.uid;
export const nameOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;

/** A JSON merge patch. */
export function merged(base, change) {
  if (!isRecord(change)) return change;
  const result = isRecord(base) ? { ...base } : {};
  for (const [key, value] of Object.entries(change)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  }
  return result;
}

/** Each write names its author in `by`: a hook call, `'user'` or `'kubernetes'`. */
export class ApiServer {
  version = 0;
  #kinds = new Map();
  #world;

  constructor(world, from) {
    this.#world = world;
    if (from === undefined) return;
    this.version = from.version;
    for (const [kind, objects] of from.#kinds) this.#kinds.set(kind, new Map(objects));
  }

  #of(kind) {
    if (!this.#kinds.has(kind)) this.#kinds.set(kind, new Map());
    return this.#kinds.get(kind);
  }

  get(kind, name) {
    return this.#kinds.get(kind)?.get(name);
  }

  list(kind) {
    return [...(this.#kinds.get(kind)?.values() ?? [])];
  }

  all() {
    const all = [];
    for (const objects of this.#kinds.values()) all.push(...objects.values());
    return all;
  }

  /** The same object as it is now, and not a later one of its name. */
  latest({ kind, metadata }) {
    const found = this.get(kind, metadata.name);
    return found?.metadata.uid === metadata.uid ? found : undefined;
  }

  create(object, by) {
    if (this.get(object.kind, object.metadata.name)) throw refusal(409);
    const assigned = { uid: `uid-${this.version + 1}`, generation: 1, creationTimestamp: this.#world.timestamp };
    return this.#store(
      undefined,
      { ...object, metadata: { ...object.metadata, namespace: 'default', ...assigned } },
      by,
    );
  }

  /** Stores an object as it is given, with its own uid and resourceVersion. */
  seed(object) {
    this.version = Math.max(this.version, Number(object.metadata.resourceVersion));
    this.#of(object.kind).set(object.metadata.name, object);
  }

  /** Conditional on the resourceVersion that `object` carries. */
  update(object, by) {
    const { kind, metadata, spec } = object;
    const before = this.get(kind, metadata.name);
    if (before === undefined) throw refusal(404);
    if (metadata.resourceVersion !== before.metadata.resourceVersion) throw refusal(409);
    if (sameJson(object, before)) return before;
    if (sameJson(spec, before.spec)) return this.#store(before, { ...object, spec: before.spec }, by);
    if (kind === 'StatefulSet' && FIXED_IN_A_SET.some((key) => !sameJson(spec[key], before.spec[key]))) {
      throw refusal(422);
    }
    if (this.#world.system.refuses?.(object, before)) throw refusal(422);
    return this.#store(before, { ...object, metadata: { ...metadata, generation: metadata.generation + 1 } }, by);
  }

  patch(kind, name, change, by) {
    const before = this.get(kind, name);
    if (before === undefined) throw refusal(404);
    if (change.merge) return this.update(merged(before, change.merge), by);
    let patched;
    try {
      patched = jsonPatch.applyPatch(before, change.operations, true, false).newDocument;
    } catch {
      throw refusal(422);
    }
    return this.update(patched, by);
  }

  /** Without a `uid`, it takes whatever has the name. A pod stays until its kubelet has stopped it. */
  delete({ kind, metadata: { name, uid } }, by, addedFinalizers = []) {
    const before = this.get(kind, name);
    if (before === undefined) throw refusal(404);
    if (uid && uid !== before.metadata.uid) throw refusal(409);
    if (isTerminating(before)) return;
    const { generation, finalizers = [] } = before.metadata;
    const deletion = { deletionTimestamp: this.#world.timestamp, finalizers: [...finalizers, ...addedFinalizers] };
    this.#store(before, { ...before, metadata: { ...before.metadata, ...deletion, generation: generation + 1 } }, by);
  }

  removeFinalizer(object, finalizer, by) {
    const finalizers = object.metadata.finalizers.filter((name) => name !== finalizer);
    return this.update({ ...object, metadata: { ...object.metadata, finalizers } }, by);
  }

  #store(before, object, by) {
    const after = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.version) } };
    const isGone = isTerminating(after) && after.metadata.finalizers.length === 0;
    if (isGone) this.#of(after.kind).delete(after.metadata.name);
    else this.#of(after.kind).set(after.metadata.name, after);
    this.#world.written({ before, after, by, isGone, isDeletion: isTerminating(after) && !isTerminating(before) });
    return after;
  }
}
