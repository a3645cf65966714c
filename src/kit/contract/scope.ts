// Where a kind may look and write. A namespaced parent keeps to its own namespace unless its kind declares otherwise.
import { KeelhookError } from '../base/errors.ts';
import { quote } from '../base/findings.ts';
import { type KubeObject, ObjectSet, type ResourceType, sameType } from '../kube/objects.ts';
import { formats } from '../schema/formats.ts';
import type { Operator } from './operator.ts';

/** An object that a kind names, with the namespace that it gives, if any. */
export interface Reference {
  readonly resource: ResourceType;
  readonly namespace?: string;
}

/** Whether the kind may reach objects of this type in any namespace; or, with no type, objects of some type. */
export function crossesNamespaces({ type, definition }: Operator, resource?: ResourceType): boolean {
  const { otherNamespaces = [] } = definition;
  return type.clusterScoped === true || otherNamespaces.some((other) => !resource || sameType(other, resource));
}

/** Why these kinds cannot be served in some namespaces alone. */
export function whyUnlimited(operators: readonly Operator[]): string | undefined {
  const name = operators.find((operator) => crossesNamespaces(operator))?.definition.name;
  return name && `${name} works across namespaces, so it cannot be limited to some`;
}

/** Why a parent in `home` cannot have this reference. */
export function scopeProblem(
  operator: Operator,
  home: string,
  { resource, namespace = home }: Reference,
): string | undefined {
  if (resource.clusterScoped === true) return undefined;
  if (namespace === '') return "needs a namespace; or, if its kind has none, 'Cluster' in its resourceType()";
  if (namespace === home) return undefined;
  if (!crossesNamespaces(operator, resource)) return "is outside the parent's namespace, and not among otherNamespaces";
  return formats.dnsLabel.test(namespace) ? undefined : `has the invalid namespace ${quote(namespace)}`;
}

/** The namespace to which a reference leads; empty for a cluster-scoped object. Throws if the kind may not go there. */
export function namespaceFor(operator: Operator, home: string, reference: Reference): string {
  const { resource, namespace = home } = reference;
  const cause = scopeProblem(operator, home, reference);
  if (cause !== undefined) throw new KeelhookError('InvalidPlan', `${operator.type.kind}: a ${resource.kind} ${cause}`);
  return resource.clusterScoped === true ? '' : namespace;
}

/** A kind that keeps to one namespace has observed the target of its effect there, whatever the object says. */
export function targetOf(operator: Operator, { resource, namespace }: Reference): Reference {
  return crossesNamespaces(operator, resource) ? { resource, namespace } : { resource };
}

/** Objects as the functions of a parent in `home` see them. */
export function objectsSeenBy(operator: Operator, home: string, objects: Iterable<KubeObject>): ObjectSet {
  return new ObjectSet(objects, crossesNamespaces(operator) ? home : undefined);
}

/** Kubernetes keeps the Events about a cluster-scoped object in `default`. */
export function eventNamespace({ namespace }: { readonly namespace: string }): string {
  return namespace || 'default';
}
