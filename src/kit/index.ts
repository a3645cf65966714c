// What a kind's code may use.
export { isSmallSpec, tooLarge } from './contract/parent.ts';
export {
  condition,
  type Condition,
  conditionsField,
  findCondition,
  secondsSince,
  timestamp,
  trueCondition,
} from './contract/conditions.ts';
export { withDeadline } from './base/deadline.ts';
export { connect } from './contract/connect.ts';
export type * from './contract/definition.ts';
export {
  type BuiltInEffect,
  createObject,
  type DeleteEffect,
  deleteObject,
  type Effect,
  type EffectResult,
  emitEvent,
  type EventEffect,
  type PatchEffect,
  patchObject,
} from './contract/effects.ts';
export { withoutPasswd } from './contract/platform-ids.ts';
export { parseOrNothing } from './base/exact-json.ts';
export { isBug, KeelhookError, safeMessage } from './base/errors.ts';
export {
  admissionProblem,
  type Finding,
  holdsParent,
  isProblem,
  listBriefly,
  problem,
  quote,
  warning,
} from './base/findings.ts';
export { hashOf } from './base/hash.ts';
export { isBelow, isFloatingImage, minorSeries, parseImage } from './kube/image.ts';
export * from './base/json.ts';
export {
  hasPendingChange,
  hold,
  holdIfPresent,
  isOversized,
  MAX_CHILD_BYTES,
  lastApplied,
} from './kube/last-applied.ts';
export * from './kube/objects.ts';
export { cacheable, defineOperator, type Operator } from './contract/operator.ts';
export * from './pod/affinity.ts';
export * from './pod/env-rules.ts';
export * from './pod/fields.ts';
export * from './pod/jvm.ts';
export * from './pod/options.ts';
export * from './pod/overrides/index.ts';
export * from './pod/references.ts';
export * from './pod/rules.ts';
export * from './pod/security.ts';
export { checkPodValues } from './pod/value-rules.ts';
export { compareQuantities, quantityValue } from './kube/quantity.ts';
export * from './kube/resources.ts';
export * as field from './schema/field.ts';
export { checkFormat, formats } from './schema/formats.ts';
export { asNode } from './schema/node.ts';
export { compileReader } from './schema/reader.ts';
export * from './schema/shorthands.ts';
export * from './workload/builders.ts';
export * from './workload/members.ts';
export * from './workload/pacing.ts';
export * from './workload/pod-state.ts';
export * from './workload/rollout.ts';
export * from './workload/service-options.ts';
export * from './workload/stuck-pods.ts';
export type { Static, TObject, TProperties } from '@sinclair/typebox';
