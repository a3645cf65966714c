// The public API. Nothing else in the package is public.
export { type Condition, condition, conditionsField } from './kit/conditions.ts';
export type { AdmissionContext, Definition, Plan, PlanInput } from './kit/definition.ts';
export { deleteObject, emitEvent, patchObject } from './kit/effects.ts';
export { type Finding, problem, warning } from './kit/findings.ts';
export { hold } from './kit/last-applied.ts';
export { type KubeObject, type Parent, type ResourceType, resourceType } from './kit/objects.ts';
export { defineOperator, type Operator, withSettings } from './kit/operator.ts';
export * as field from './kit/schema/field.ts';
export { operators } from './operators/index.ts';
