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

/** A target has no namespace: it is always in the parent's, or is a volume bound to a PVC there. */
export interface PatchEffect extends Effect {
  readonly type: 'patch';
  readonly resource: ResourceType;
  readonly subresource?: 'status';
  readonly name: string;
  readonly resourceVersion: string;
  readonly change: Change;
}

export interface DeleteEffect extends Effect {
  readonly type: 'delete';
  readonly resource: ResourceType;
  readonly name: string;
  readonly uid: string;
}

/** Not `create`, which a kind may already use for an effect of its own. */
export interface CreateEffect extends Effect {
  readonly type: 'create-object';
  readonly resource: ResourceType;
  readonly name: string;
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
  return { type: 'create-object', resource, name: object.metadata.name, object };
}

/** Fails with a conflict unless the object is still exactly as observed. */
export function patchObject(
  resource: ResourceType,
  { metadata }: KubeObject,
  change: Change,
  subresource?: 'status',
): PatchEffect {
  const { name, resourceVersion = '' } = metadata;
  return { type: 'patch', resource, subresource, name, resourceVersion, change };
}

/** Spares a newer object of the same name. */
export function deleteObject(resource: ResourceType, { metadata }: KubeObject): DeleteEffect {
  return { type: 'delete', resource, name: metadata.name, uid: metadata.uid ?? '' };
}

/** Leaves out what the effect writes, which may be a secret. */
export function describeEffect(effect: Effect): string {
  if (!isBuiltIn(effect)) return effect.type;
  return effect.type === 'event' ? `event ${effect.reason}` : `${effect.type} ${effect.resource.kind} ${effect.name}`;
}
