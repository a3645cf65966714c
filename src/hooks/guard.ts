// What every plan must pass. A problem fails the whole call, which leaves children and status as they are.
import { KeelhookError } from '../kit/base/errors.ts';
import { type CreateEffect, type Effect, isBuiltIn } from '../kit/contract/effects.ts';
import { childTypeOf, type Operator } from '../kit/contract/operator.ts';
import { scopeProblem, targetOf } from '../kit/contract/scope.ts';
import { canonicalChild } from '../kit/kube/canonical-child.ts';
import { isOversized } from '../kit/kube/last-applied.ts';
import { type KubeObject, objectKey, type ResourceType, sameType } from '../kit/kube/objects.ts';
import { isNameFor } from '../kit/schema/formats.ts';
import { isTenantsVolume } from './live-access.ts';

export function invalidPlan({ type }: Operator, cause: string): KeelhookError {
  return new KeelhookError('InvalidPlan', `the plan for this ${type.kind} was refused: ${cause}`);
}

/** `home` is the parent's namespace. */
export function guardChildren(operator: Operator, planned: readonly KubeObject[], home: string): KubeObject[] {
  const seen = new Set<string>();
  return planned.map((child) => {
    const type = childTypeOf(operator, child);
    const { name, namespace = home } = child.metadata;
    const key = `${objectKey(child, name)} ${namespace}`;
    const cause = seen.has(key)
      ? 'appears twice'
      : (childProblem(type, child) ?? placeProblem(operator, type, child, home));
    if (cause !== undefined) throw invalidPlan(operator, `${child.kind} ${name} ${cause}`);
    seen.add(key);
    return canonicalChild({ ...child, metadata: { ...child.metadata, namespace: namespace || undefined } });
  });
}

function childProblem(type: ResourceType | undefined, child: KubeObject): string | undefined {
  const { metadata } = child;
  if (type === undefined) return `of ${child.apiVersion} is not of a declared child kind`;
  if (!isNameFor(type, metadata.name)) return 'has an invalid name';
  if (metadata.resourceVersion !== undefined) return 'is an observed object; return hold(child) instead';
  if (isOversized(child)) return "is too large for Metacontroller's annotation";
  return undefined;
}

/** Kubernetes deletes an object whose owner is in another namespace. */
function placeProblem(
  operator: Operator,
  resource: ResourceType | undefined,
  child: KubeObject,
  home: string,
): string | undefined {
  const { namespace = home } = child.metadata;
  if (resource === undefined || home !== '')
    return namespace === home ? undefined : "is outside the parent's namespace";
  if (resource.clusterScoped === true && namespace !== '') return 'is cluster-scoped, and so can have no namespace';
  return scopeProblem(operator, home, { resource, namespace });
}

export function guardEffects(operator: Operator, effects: readonly Effect[], namespace: string): void {
  for (const effect of effects) {
    const cause = effectProblem(operator, effect, namespace);
    if (cause !== undefined) throw invalidPlan(operator, `its ${effect.type} effect ${cause}`);
  }
}

function effectProblem(operator: Operator, effect: Effect, home: string): string | undefined {
  const { definition } = operator;
  if (!isBuiltIn(effect)) return definition.perform === undefined ? 'has no perform function' : undefined;
  if (effect.type === 'event') return undefined;
  const cause =
    effect.type === 'create-object'
      ? creationProblem(operator, effect, home)
      : scopeProblem(operator, home, targetOf(operator, effect));
  if (cause !== undefined) return cause;
  const verb = effect.type === 'create-object' ? 'create' : effect.type;
  const subresource = effect.type === 'patch' ? effect.subresource : undefined;
  const isPermitted = definition.permissions?.some(
    (permission) =>
      sameType(permission.resource, effect.resource) &&
      permission.subresource === subresource &&
      permission.verbs.includes(verb),
  );
  return isPermitted === true ? undefined : `on ${effect.resource.plural} is not among the declared permissions`;
}

function creationProblem(
  operator: Operator,
  { resource, name, object }: CreateEffect,
  home: string,
): string | undefined {
  if (isTenantsVolume(resource, home)) return "is outside the parent's namespace";
  if (!isNameFor(resource, name)) return 'has an invalid name';
  return scopeProblem(operator, home, { resource, namespace: object.metadata.namespace });
}
