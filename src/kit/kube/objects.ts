// Types only: the client library itself is slow to load, and only cluster/ may do that.
import type { V1ObjectMeta, V1OwnerReference } from '@kubernetes/client-node/dist/gen/models/all.js';
import { compareText, type JsonRecord } from '../base/json.ts';

/** The client's models as they are on the wire, where a time is a string and `_from` is `from`. */
export type Wire<T> = T extends Date
  ? string
  : T extends readonly (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [Key in keyof T as WireKey<Key>]: Wire<T[Key]> }
      : T;

type WireKey<Key> = Key extends `_${infer Word extends 'continue' | 'default' | 'enum' | 'from' | 'int'}` ? Word : Key;

export type OwnerReference = Wire<V1OwnerReference>;

export interface Metadata extends Wire<V1ObjectMeta> {
  name: string;
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

/** An object of one of the client's models, such as `V1Ingress`, in which every field is optional. */
export type ObjectOf<Model> = KubeObject & Omit<Wire<Model>, keyof KubeObject>;

/** With whatever else it holds. */
export type AnyObject = KubeObject & JsonRecord;

/** A custom resource of one of our kinds. At creation, defaults see an empty `uid`, and perhaps an empty `name`. */
export interface Parent<Spec = unknown, Status = unknown> extends KubeObject {
  /** The namespace of a cluster-scoped parent is empty. */
  metadata: Metadata & { namespace: string; uid: string };
  spec: Spec;
  /** Users can write it, and a request can carry an old one. */
  status?: Partial<Status>;
}

export type Scope = 'Namespaced' | 'Cluster';

/** Names an API resource, and carries the type of its objects. */
export interface ResourceType<T extends KubeObject = KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly clusterScoped?: true;
  /** For the compiler only; never set. */
  readonly objectType?: T;
}

type TypeNames = [apiVersion: string, kind: string, plural: string, scope?: Scope];

/** The type argument is a type of one's own, or a model of `@kubernetes/client-node`. */
export function resourceType<T extends KubeObject = KubeObject>(...names: TypeNames): ResourceType<T>;
export function resourceType<Model extends { metadata?: V1ObjectMeta }>(
  ...names: TypeNames
): ResourceType<ObjectOf<Model>>;
export function resourceType(...[apiVersion, kind, plural, scope]: TypeNames): ResourceType {
  return { apiVersion, kind, plural, ...(scope === 'Cluster' && { clusterScoped: true }) };
}

/** For Kubernetes' and Metacontroller's own kinds, whose plurals are regular. */
export function builtInType<T extends KubeObject = KubeObject>(apiVersion: string, kind: string): ResourceType<T> {
  return resourceType(apiVersion, kind, `${kind.toLowerCase().replace(/y$/, 'ie')}s`);
}

type Typed = Pick<KubeObject, 'apiVersion' | 'kind'>;

export function sameType(a: Typed, b: Typed): boolean {
  return a.kind === b.kind && a.apiVersion === b.apiVersion;
}

/** The core group is the empty string. */
export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function joinApiVersion(group: string, version: string): string {
  return group === '' ? version : `${group}/${version}`;
}

/** Equalities as the API server and a scale subresource spell them: `a=b,c=d`. */
export function selectorText(values: Readonly<Record<string, string>>): string {
  return Object.entries(values)
    .map((pair) => pair.join('='))
    .join();
}

/** Identifies an object within its namespace. */
export function objectKey({ apiVersion, kind }: Typed, name: string): string {
  return `${kind}.${apiVersion} ${name}`;
}

/** The objects that a function may see. Lists are sorted by name and then namespace, so plans are deterministic. */
export class ObjectSet {
  readonly #objects = new Map<string, KubeObject>();
  readonly #home: string | undefined;

  /** `home` is the namespace of an object or a look-up that names none. Without it, all are of one namespace. */
  constructor(objects: Iterable<KubeObject> = [], home?: string) {
    this.#home = home;
    for (const object of objects) {
      this.#objects.set(this.#keyOf(object, object.metadata.name, object.metadata.namespace), object);
    }
  }

  #keyOf(type: Typed, name: string, namespace = ''): string {
    const isElsewhere = this.#home !== undefined && namespace !== '' && namespace !== this.#home;
    return isElsewhere ? `${objectKey(type, name)} ${namespace}` : objectKey(type, name);
  }

  /** In the parent's namespace, unless another is given. */
  get<T extends KubeObject>(
    type: Typed & { readonly objectType?: T },
    name: string,
    namespace?: string,
  ): T | undefined {
    return this.#objects.get(this.#keyOf(type, name, namespace)) as T | undefined;
  }

  /** The object that has the type, name and namespace of this one. */
  find<T extends KubeObject>(object: T): T | undefined {
    return this.get<T>(object, object.metadata.name, object.metadata.namespace);
  }

  list<T extends KubeObject>(type: ResourceType<T>): T[] {
    return [...this.#objects.values()]
      .filter((object): object is T => sameType(object, type))
      .sort(
        ({ metadata: a }, { metadata: b }) =>
          compareText(a.name, b.name) || compareText(a.namespace ?? '', b.namespace ?? ''),
      );
  }

  all(): KubeObject[] {
    return [...this.#objects].sort(([a], [b]) => compareText(a, b)).map(([, object]) => object);
  }
}

/** A set that tells namespaces apart, for objects that all name theirs or are cluster-scoped. */
export function acrossNamespaces(objects: Iterable<KubeObject>): ObjectSet {
  return new ObjectSet(objects, 'default');
}

/** An object of this type. Unlike a bare literal in a list of children, its fields are checked by the compiler. */
export function child<T extends KubeObject>(
  { apiVersion, kind }: ResourceType<T>,
  fields: Omit<NoInfer<T>, 'apiVersion' | 'kind'>,
): T {
  return { apiVersion, kind, ...fields } as T;
}

export function withAnnotations<T extends KubeObject>(object: T, added: Readonly<Record<string, string>>): T {
  return { ...object, metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...added } } };
}

export function hasLabels({ metadata }: KubeObject, labels: Readonly<Record<string, string>>): boolean {
  return Object.entries(labels).every(([key, value]) => metadata.labels?.[key] === value);
}

export function controllerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller === true);
}

export function isTerminating({ metadata }: KubeObject): boolean {
  return metadata.deletionTimestamp !== undefined;
}

export function isOwnedBy({ metadata }: KubeObject, owner: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}
