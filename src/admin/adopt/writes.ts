// The writes of an adoption. They change only metadata.
import { toJson } from '../../kit/base/exact-json.ts';
import { replacedAt, valueAt } from '../../kit/base/json.ts';
import { templatePath } from '../../kit/contract/install-config.ts';
import { childTypesOf, type Operator } from '../../kit/contract/operator.ts';
import type { Change } from '../../kit/kube/cluster.ts';
import { CONTROLLER_LABEL, LAST_APPLIED, lastApplied } from '../../kit/kube/last-applied.ts';
import { type KubeObject, type ResourceType, sameType } from '../../kit/kube/objects.ts';
import { secrets } from '../../kit/kube/resources.ts';
import { type Inheritance, isFromEarlierParent } from '../inheritance.ts';

/** Metacontroller removes only what it has applied. It is told that it applied these fields, so that it replaces them. */
export type ReplacedFields = ReadonlyMap<KubeObject, readonly string[]>;

export interface Write {
  readonly type: ResourceType;
  readonly object: KubeObject;
  readonly change: Change;
}

export function childType(operator: Operator, child: KubeObject): ResourceType {
  return childTypesOf(operator).find((type) => sameType(type, child)) as ResourceType;
}

/** What Metacontroller is to remember having applied, where that must change. */
export function annotationsFor(parent: KubeObject, child: KubeObject, fields: ReplacedFields): Record<string, string> {
  // A held child is returned as it was last applied, and Metacontroller fails a reply with another parent's label.
  const applied = isFromEarlierParent(parent, child)
    ? replacedAt(lastApplied(child), ['metadata', 'labels', CONTROLLER_LABEL], parent.metadata.uid)
    : fields
        .get(child)
        ?.map((field) => field.split('.'))
        .reduce<unknown>((part, path) => replacedAt(part, path, valueAt(child, path)), {});
  return applied === undefined ? {} : { [LAST_APPLIED]: toJson(applied) };
}

export function labelWrites({ operator, world: { parent }, unadopted }: Inheritance, fields: ReplacedFields): Write[] {
  const labels = { [CONTROLLER_LABEL]: parent.metadata.uid };
  return [...new Set([...unadopted, ...fields.keys()])]
    .sort((a, b) => rank(a) - rank(b))
    .map((object) => {
      // A uid cannot change, so the patch fails on another object of the same name.
      const metadata = { uid: object.metadata.uid, labels, annotations: annotationsFor(parent, object, fields) };
      return { type: childType(operator, object), object, change: { merge: { metadata } } };
    });
}

/** A sync may come between two writes. It plans workloads from the passwords it sees, and the rest from what runs. */
function rank(child: KubeObject): number {
  if (sameType(child, secrets)) return 0;
  return valueAt(child, templatePath(child)) === undefined ? 2 : 1;
}

export function finalizerWrites({ operator, world: { parent } }: Inheritance, unwanted: readonly string[]): Write[] {
  const { finalizers = [] } = parent.metadata;
  const operations = finalizers
    .flatMap((value, index) => (unwanted.includes(value) ? [{ path: `/metadata/finalizers/${index}`, value }] : []))
    .reverse()
    .flatMap(({ path, value }) => [{ op: 'test', path, value } as const, { op: 'remove', path } as const]);
  const type = { ...operator.type, apiVersion: parent.apiVersion };
  return operations.length === 0 ? [] : [{ type, object: parent, change: { operations } }];
}
