// What every plan must pass. A problem fails the whole call, which leaves children and status as they are.
import { KeelhookError } from '../kit/base/errors.ts';
import { type Effect, isBuiltIn } from '../kit/contract/effects.ts';
import { childTypesOf, type Operator } from '../kit/contract/operator.ts';
import { canonicalChild } from '../kit/kube/canonical-child.ts';
import { isOversized } from '../kit/kube/last-applied.ts';
import { type KubeObject, objectKey, sameType } from '../kit/kube/objects.ts';
import { formats } from '../kit/schema/formats.ts';

export function invalidPlan({ type }: Operator, cause: string): KeelhookError {
  return new KeelhookError('InvalidPlan', `the plan for this ${type.kind} was refused: ${cause}`);
}

export function guardChildren(operator: Operator, planned: readonly KubeObject[], namespace: string): KubeObject[] {
  const seen = new Set<string>();
  return planned.map((child) => {
    const key = objectKey(child, child.metadata.name);
    const cause = seen.has(key) ? 'appears twice' : childProblem(operator, child, namespace);
    if (cause !== undefined) throw invalidPlan(operator, `${child.kind} ${child.metadata.name} ${cause}`);
    seen.add(key);
    return canonicalChild({ ...child, metadata: { ...child.metadata, namespace } });
  });
}

function childProblem(operator: Operator, child: KubeObject, namespace: string): string | undefined {
  const { metadata } = child;
  if (!childTypesOf(operator).some((type) => sameType(type, child))) {
    return `of ${child.apiVersion} is not of a declared child kind`;
  }
  if (!formats.objectName.test(metadata.name)) return 'has an invalid name';
  if ((metadata.namespace ?? namespace) !== namespace) return "is outside the parent's namespace";
  if (metadata.resourceVersion !== undefined) return 'is an observed object; return hold(child) instead';
  if (isOversized(child)) return "is too large for Metacontroller's annotation";
  return undefined;
}

export function guardEffects(operator: Operator, effects: readonly Effect[], namespace: string): void {
  for (const effect of effects) {
    const cause = effectProblem(operator, effect, namespace);
    if (cause !== undefined) throw invalidPlan(operator, `its ${effect.type} effect ${cause}`);
  }
}

function effectProblem({ definition }: Operator, effect: Effect, namespace: string): string | undefined {
  if (!isBuiltIn(effect)) return definition.perform === undefined ? 'has no perform function' : undefined;
  if (effect.type === 'event') return undefined;
  if (effect.type === 'create-object') {
    const isOutside =
      effect.resource.clusterScoped === true || (effect.object.metadata.namespace ?? namespace) !== namespace;
    if (isOutside) return "is outside the parent's namespace";
    if (!formats.objectName.test(effect.name)) return 'has an invalid name';
  }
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
