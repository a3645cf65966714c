import { relatedRules } from '../hooks/customize.ts';
import { toJson } from '../kit/base/exact-json.ts';
import { isRecord, type JsonRecord, withoutNulls } from '../kit/base/json.ts';
import type { RelatedRule } from '../kit/contract/definition.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { readParent } from '../kit/contract/parent.ts';
import { canonicalChild } from '../kit/kube/canonical-child.ts';
import { acrossNamespaces, hasLabels, type KubeObject, objectKey } from '../kit/kube/objects.ts';
import type { Manifest, SourceDocument } from '../yaml/documents.ts';

/** Stands in for the uid of a document that has none, so that output is the same on every run. */
export const PLACEHOLDER_UID = '00000000-0000-0000-0000-000000000000';

type Type = Pick<KubeObject, 'apiVersion' | 'kind'>;

/** A manifest as the cluster would hold it; `undefined` for one with no name. */
export function asStoredObject(object: Manifest): KubeObject | undefined {
  if (!isRecord(object.metadata) || typeof object.metadata.name !== 'string') return undefined;
  const metadata = { namespace: 'default', uid: PLACEHOLDER_UID, ...(withoutNulls(object.metadata) as object) };
  const placed = { ...object, metadata: { ...metadata, name: object.metadata.name } };
  if (placed.kind === 'Namespace') return withNameLabel(placed);
  // A stored Secret has no stringData.
  return placed.kind === 'Secret' ? canonicalChild(placed) : placed;
}

/** The API server gives every Namespace this label, by which selectors pick one. */
function withNameLabel({ metadata, ...rest }: KubeObject): KubeObject {
  return {
    ...rest,
    metadata: { ...metadata, labels: { ...metadata.labels, 'kubernetes.io/metadata.name': metadata.name } },
  };
}

/** The input documents, standing in for the contents of a cluster. Indexed, so that no look-up reads them all. */
export class InputObjects {
  readonly #shelves = new Map<string, Map<string, KubeObject>>();
  /** For each type, those in which it has objects. */
  readonly #namespaces = new Map<string, Set<string>>();

  /** Of two with one name, the later counts. */
  constructor(documents: Iterable<SourceDocument>) {
    for (const { object } of documents) this.add(object);
  }

  add(manifest: Manifest): void {
    const object = asStoredObject(manifest);
    if (object === undefined) return;
    const { name, namespace = '', labels = {} } = object.metadata;
    const type = objectKey(object, '');
    this.#namespaces.set(type, (this.#namespaces.get(type) ?? new Set<string>()).add(namespace));
    for (const label of [undefined, ...Object.entries(labels)]) {
      const key = shelfKey(namespace, object, label);
      this.#shelves.set(key, (this.#shelves.get(key) ?? new Map<string, KubeObject>()).set(name, object));
    }
  }

  /** The empty namespace finds a cluster-scoped object. A file does not say that it is one, so it was given a namespace. */
  get(namespace: string, type: Type, name: string): KubeObject | undefined {
    if (namespace !== '') return this.#shelves.get(shelfKey(namespace, type))?.get(name);
    return this.#matching({ resource: { ...type, plural: '', clusterScoped: true }, names: [name] })[0];
  }

  /** What Metacontroller would deliver for this parent, by those of its rules that are wanted. */
  relatedTo(
    operator: Operator,
    parent: JsonRecord,
    isWanted: (rule: RelatedRule) => boolean = () => true,
  ): KubeObject[] {
    const rules = relatedRules(operator, readParent(operator, parent)).filter(isWanted);
    return acrossNamespaces(rules.flatMap((rule) => this.#matching(rule))).all();
  }

  #matching(rule: RelatedRule): KubeObject[] {
    if (rule.namespace !== undefined) return this.#matchingIn(rule.namespace, rule);
    const namespaces = this.#namespaces.get(objectKey(rule.resource, '')) ?? [];
    const found = [...namespaces].flatMap((namespace) => this.#matchingIn(namespace, rule));
    if (rule.resource.clusterScoped !== true) return found;
    return found.map((object) => ({ ...object, metadata: { ...object.metadata, namespace: undefined } }));
  }

  #matchingIn(namespace: string, rule: RelatedRule): KubeObject[] {
    const shelf = (label?: [string, string]): ReadonlyMap<string, KubeObject> =>
      this.#shelves.get(shelfKey(namespace, rule.resource, label)) ?? new Map();
    const named = (names: Iterable<string>): KubeObject[] => [...names].flatMap((name) => shelf().get(name) ?? []);
    if ('names' in rule) return named(rule.names);
    if ('all' in rule) return [...shelf().values()];
    const [smallest] = Object.entries(rule.labels)
      .map(shelf)
      .sort((a, b) => a.size - b.size);
    return named(smallest?.keys() ?? []).filter((object) => hasLabels(object, rule.labels));
  }
}

function shelfKey(namespace: string, { apiVersion, kind }: Type, label?: [string, string]): string {
  return toJson([namespace, apiVersion, kind, label]);
}
