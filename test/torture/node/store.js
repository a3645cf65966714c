// What the API server holds, by watch, so that nothing in the runner has to poll it.
import { EventEmitter, setMaxListeners } from 'node:events';

export const REDIS_CLUSTER = { apiVersion: 'anywhy.github.io/v1alpha1', kind: 'RedisCluster' };
const CORE_KINDS = ['Pod', 'Service', 'ConfigMap', 'Secret', 'PersistentVolumeClaim', 'Event'];

/** Emits each kind's name with `(object, isGone)`. */
export class Store extends EventEmitter {
  #objects = new Map();
  #abort = new AbortController();

  async start(api) {
    setMaxListeners(0, this.#abort.signal);
    for (const type of [REDIS_CLUSTER, ...CORE_KINDS.map((kind) => ({ apiVersion: 'v1', kind }))]) {
      let cache = new Map();
      const onChange = (object, event) =>
        object ? this.#record(type.kind, object, event === 'DELETED') : this.#replace(type.kind, cache);
      cache = await api.mirror(type, this.#abort.signal, onChange);
      onChange();
    }
  }

  stop() {
    this.#abort.abort();
  }

  #record(kind, object, isGone) {
    const { namespace, name } = object.metadata;
    const key = `${kind}/${namespace}`;
    if (!this.#objects.has(key)) this.#objects.set(key, new Map());
    if (isGone) this.#objects.get(key).delete(name);
    else this.#objects.get(key).set(name, object);
    this.emit(kind, object, isGone);
  }

  #replace(kind, cache) {
    const known = [...this.#objects]
      .filter(([key]) => key.startsWith(`${kind}/`))
      .flatMap(([, all]) => [...all.values()]);
    for (const object of known.filter(({ metadata }) => !cache.has(metadata.uid))) this.#record(kind, object, true);
    for (const object of cache.values()) {
      const { namespace, name, resourceVersion } = object.metadata;
      if (this.get(kind, namespace, name)?.metadata.resourceVersion !== resourceVersion)
        this.#record(kind, object, false);
    }
  }

  get(kind, namespace, name) {
    return this.#objects.get(`${kind}/${namespace}`)?.get(name);
  }

  list(kind, namespace) {
    return [...(this.#objects.get(`${kind}/${namespace}`)?.values() ?? [])];
  }
}
