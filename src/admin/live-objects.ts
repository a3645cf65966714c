// What a cluster holds of some manifests, for `diff --live`.
import type { AdminApi } from '../cluster/admin-api.ts';
import { relatedRules } from '../hooks/customize.ts';
import { textAt } from '../kit/base/json.ts';
import type { Lookup } from '../kit/contract/definition.ts';
import { findOperator, type Operator } from '../kit/contract/operator.ts';
import { readParent } from '../kit/contract/parent.ts';
import { hasApiStatus } from '../kit/kube/cluster.ts';
import { type KubeObject, sameType } from '../kit/kube/objects.ts';
import { configMaps, secrets } from '../kit/kube/resources.ts';
import { isNameFor } from '../kit/schema/formats.ts';
import { identityOf } from '../model/admit.ts';
import type { Manifest } from '../yaml/documents.ts';

export interface LiveObjects {
  /** Those that the manifests would replace. */
  readonly replaced: readonly KubeObject[];
  /** Those that their kinds read by name, and that stay as they are. */
  readonly around: readonly KubeObject[];
  /** The resources that no manifest names, but that read a Secret or ConfigMap among them. */
  readonly readers: readonly Manifest[];
  /** Why something was left out. */
  readonly unread: readonly string[];
}

export async function liveObjects(
  api: AdminApi,
  operators: readonly Operator[],
  manifests: readonly Manifest[],
): Promise<LiveObjects> {
  const found = new Map<string, KubeObject | undefined>();
  const unread: string[] = [];
  const fetch = async ({ resource, namespace, name }: Lookup): Promise<KubeObject | undefined> => {
    const place = resource.clusterScoped ? undefined : namespace;
    const key = identityOf({ ...resource, metadata: { namespace: place, name } });
    if (found.has(key) || !isNameFor(resource, name)) return found.get(key);
    const reading = api.get(resource, name, place);
    // Many who may edit a resource may not read its Secrets.
    const object = await (sameType(resource, secrets) ? reading.catch(notingRefusal(unread)) : reading);
    found.set(key, object);
    return object;
  };
  const given = new Set(manifests.map(identityOf));
  const readers = await readersOf(api, operators, manifests, unread);
  for (const manifest of [...manifests, ...readers]) {
    const [namespace, name = ''] = ['namespace', 'name'].map((key) => textAt(manifest, 'metadata', key));
    for (const operator of operatorsOf(operators, manifest)) {
      const live = await fetch({ resource: { ...operator.type, apiVersion: manifest.apiVersion }, namespace, name });
      const sides = live ? [manifest, { ...live }] : [manifest];
      for (const lookup of sides.flatMap((side) => inputsOf(operator, side))) await fetch(lookup);
    }
  }
  const objects = [...found.values()].filter((object) => object !== undefined);
  const isGiven = (object: KubeObject): boolean =>
    given.has(identityOf(object)) ||
    // A manifest of a cluster-scoped kind has been given a namespace.
    (object.metadata.namespace === undefined &&
      manifests.some((one) => sameType(one, object) && textAt(one, 'metadata', 'name') === object.metadata.name));
  return { replaced: objects.filter(isGiven), around: objects.filter((object) => !isGiven(object)), readers, unread };
}

async function readersOf(
  api: AdminApi,
  operators: readonly Operator[],
  manifests: readonly Manifest[],
  unread: string[],
): Promise<Manifest[]> {
  const given = new Set(manifests.map(identityOf));
  const inputs = manifests.filter((manifest) => [secrets, configMaps].some((type) => sameType(type, manifest)));
  const readsOne = (operator: Operator, parent: Manifest): boolean =>
    inputsOf(operator, parent).some(({ resource, namespace, name }) =>
      inputs.some((input) => identityOf(input) === identityOf({ ...resource, metadata: { namespace, name } })),
    );
  const namespaces = [...new Set(inputs.map((input) => textAt(input, 'metadata', 'namespace')))];
  const readers: Manifest[] = [];
  for (const operator of operators.filter(({ definition }) => definition.related !== undefined)) {
    for (const namespace of operator.type.clusterScoped ? namespaces.slice(0, 1).map(() => undefined) : namespaces) {
      const parents = await api.list(operator.type, namespace).catch(notingRefusal(unread));
      const others = (parents ?? [])
        .map((parent) => ({ ...parent }))
        .filter((parent) => !given.has(identityOf(parent)));
      readers.push(...others.filter((parent) => readsOne(operator, parent)));
    }
  }
  return readers;
}

function notingRefusal(unread: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasApiStatus(error, 403)) throw error;
    unread.push((error as Error).message);
  };
}

function operatorsOf(operators: readonly Operator[], manifest: Manifest): Operator[] {
  const own = findOperator(operators, manifest.apiVersion, manifest.kind);
  return operators.filter((operator) => operator === own || (operator.decorates && sameType(operator.type, manifest)));
}

function inputsOf(operator: Operator, object: Manifest): Lookup[] {
  const reading = readParent(operator, object);
  const { namespace } = reading.metadata;
  const related = relatedRules(operator, reading).flatMap((rule) =>
    'names' in rule && (rule.namespace !== undefined || rule.resource.clusterScoped)
      ? rule.names.map((name) => ({ resource: rule.resource, namespace: rule.namespace, name }))
      : [],
  );
  const lookups = (reading.parent && operator.definition.lookups?.(reading.parent, 'UPDATE')) ?? [];
  return [...related, ...lookups.map((lookup) => ({ ...lookup, namespace: lookup.namespace ?? namespace }))];
}
