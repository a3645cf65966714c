import type { Change } from '../kube/cluster.ts';
import { child, type KubeObject, type ResourceType } from '../kube/objects.ts';

/** A write that a plan asks for, as plain data. It may be repeated, or overlap with itself. */
export interface Effect {
  readonly type: string;
  /** When it fails, the later effects still run and the parent's status does not show it. */
  readonly optional?: boolean;
  /** Events to emit once it is done, or has failed for another cause than a conflict. That cause is appended. */
  readonly announce?: { readonly done?: EventEffect; readonly failed?: EventEffect };
}

export interface EventEffect extends Effect {
  readonly type: 'event';
  readonly severity: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

interface TargetedEffect extends Effect {
  readonly resource: ResourceType;
  readonly name: string;
  /** It counts only where the kind may leave its parent's namespace. */
  readonly namespace?: string;
}

export interface PatchEffect extends TargetedEffect {
  readonly type: 'patch';
  readonly subresource?: 'status';
  readonly resourceVersion: string;
  readonly change: Change;
}

export interface DeleteEffect extends TargetedEffect {
  readonly type: 'delete';
  readonly uid: string;
}

/** Not `create`, which a kind may already use for an effect of its own. */
export interface CreateEffect extends TargetedEffect {
  readonly type: 'create-object';
  readonly object: KubeObject;
}

export type BuiltInEffect = EventEffect | CreateEffect | PatchEffect | DeleteEffect;

export type EffectResult<Own extends Effect = Effect> = { readonly effect: BuiltInEffect | Own } & (
  | { readonly outcome: 'done'; readonly value?: unknown }
  /** `conflict`: the target changed since it was observed. */
  | { readonly outcome: 'failed'; readonly cause: string; readonly conflict: boolean }
  /** An earlier effect failed, or there is no cluster. */
  | { readonly outcome: 'skipped' }
);

export type EffectFailure = Extract<EffectResult, { outcome: 'failed' }>;

/** The failure that stopped the later effects. */
export function failureIn(results: readonly EffectResult[]): EffectFailure | undefined {
  return results.find(
    (result): result is EffectFailure => result.outcome === 'failed' && result.effect.optional !== true,
  );
}

export function isBuiltIn(effect: Effect): effect is BuiltInEffect {
  return ['event', 'create-object', 'patch', 'delete'].includes(effect.type);
}

/** An Event on the parent; plan one only when the status changes. Optional, as a closing namespace refuses Events. */
export function emitEvent(severity: EventEffect['severity'], reason: string, message: string): EventEffect {
  return { type: 'event', optional: true, severity, reason, message };
}

/** Not a child: nothing updates or deletes it later. It counts as done if the name is taken. */
export function createObject<T extends KubeObject>(
  resource: ResourceType<T>,
  fields: Omit<NoInfer<T>, 'apiVersion' | 'kind'>,
): CreateEffect {
  const object = child(resource, fields);
  return { type: 'create-object', resource, ...placeOf(object), object };
}

/** Fails with a conflict unless the object is still exactly as observed. */
export function patchObject(
  resource: ResourceType,
  object: KubeObject,
  change: Change,
  subresource?: 'status',
): PatchEffect {
  const { resourceVersion = '' } = object.metadata;
  return { type: 'patch', resource, subresource, ...placeOf(object), resourceVersion, change };
}

/** Spares a newer object of the same name. */
export function deleteObject(resource: ResourceType, object: KubeObject): DeleteEffect {
  return { type: 'delete', resource, ...placeOf(object), uid: object.metadata.uid ?? '' };
}

function placeOf({ metadata: { name, namespace } }: KubeObject): Pick<TargetedEffect, 'name' | 'namespace'> {
  return namespace === undefined ? { name } : { name, namespace };
}

/** Leaves out what the effect writes, which may be a secret. */
export function describeEffect(effect: Effect): string {
  if (!isBuiltIn(effect)) return effect.type;
  return effect.type === 'event' ? `event ${effect.reason}` : `${effect.type} ${effect.resource.kind} ${effect.name}`;
}
