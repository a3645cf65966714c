// The public API, with `testing/index.ts`. Nothing else in the package is public.
export { type Condition, condition, conditionsField } from './kit/contract/conditions.ts';
export { connect } from './kit/contract/connect.ts';
export {
  type Decorated,
  type DecoratorDefinition,
  type DecoratorInput,
  type DecoratorTypes,
  defineDecorator,
} from './kit/contract/decorator.ts';
export { defineCheckedOperator as defineOperator } from './kit/contract/definition-check.ts';
export type { AdmissionContext, ChildType, LiveAccess, Plan, PlanInput, Protocol } from './kit/contract/definition.ts';
export type { Definition, OwnKindTypes } from './kit/contract/inference.ts';
export { createObject, deleteObject, type Effect, emitEvent, patchObject } from './kit/contract/effects.ts';
export { KeelhookError } from './kit/base/errors.ts';
export { admissionProblem, type Finding, problem, warning } from './kit/base/findings.ts';
export { hold } from './kit/kube/last-applied.ts';
export {
  child,
  type KubeObject,
  type ObjectOf,
  ObjectSet,
  type Parent,
  type ResourceType,
  resourceType,
} from './kit/kube/objects.ts';
export { cacheable, type Operator, type TypedOperator, withSettings } from './kit/contract/operator.ts';
export {
  definePolicy,
  type Policy,
  type PolicyContext,
  type PolicyDefinition,
  type UserInfo,
} from './kit/contract/policy.ts';
export { restrictedContainer, restrictedPod } from './kit/pod/security.ts';
export { configMaps, deployments, jobs, pods, secrets, services, statefulSets } from './kit/kube/resources.ts';
export * from './kit/public.ts';
export * as field from './kit/schema/field.ts';
export { operators } from './operators/index.ts';
export type { Static } from '@sinclair/typebox';
