import type { AdminApi } from '../cluster/admin-api.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { Reference } from '../kit/contract/scope.ts';
import { CONTROLLER_LABEL } from '../kit/kube/last-applied.ts';
import {
  type AnyObject,
  joinApiVersion,
  type KubeObject,
  type ResourceType,
  splitApiVersion,
} from '../kit/kube/objects.ts';

/** Parents and the objects around them. Lists each kind once for each namespace, however many parents share it. */
export class Inventory {
  readonly #api: AdminApi;
  readonly #lists = new Map<string, Promise<KubeObject[]>>();

  constructor(api: AdminApi) {
    this.#api = api;
  }

  /** Another operator's CRD may serve only one of our versions. */
  async parentsOf({ type, versions }: Operator): Promise<AnyObject[]> {
    const { group } = splitApiVersion(type.apiVersion);
    for (const version of versions) {
      const parents = await this.#api.list({ ...type, apiVersion: joinApiVersion(group, version) });
      if (parents.length > 0) return parents as AnyObject[];
    }
    return [];
  }

  beside({ metadata: { namespace } }: KubeObject, types: readonly ResourceType[]): Promise<KubeObject[]> {
    return this.within(types.map((resource) => ({ resource, namespace })));
  }

  /** With no namespace, in all of them. */
  async within(places: readonly Reference[]): Promise<KubeObject[]> {
    const lists = places.map(({ resource: type, namespace }) => {
      const key = [namespace, type.apiVersion, type.plural].join(' ');
      const list = this.#lists.get(key) ?? this.#api.list(type, namespace);
      this.#lists.set(key, list);
      return list;
    });
    return (await Promise.all([...new Set(lists)])).flat();
  }
}

/** Metacontroller sees only the children that carry their parent's uid in this label, and disowns the others. */
export function isLabelledFor(parent: KubeObject, child: KubeObject): boolean {
  return child.metadata.labels?.[CONTROLLER_LABEL] === parent.metadata.uid;
}
