import { withDeadline } from '../kit/base/deadline.ts';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import { hashOf } from '../kit/base/hash.ts';
import { isRecord, type JsonRecord } from '../kit/base/json.ts';
import { timestamp } from '../kit/contract/conditions.ts';
import type { StandIns, SyncInput } from '../kit/contract/definition.ts';
import {
  type CreateEffect,
  createObject,
  type Effect,
  type EffectResult,
  type EventEffect,
  isBuiltIn,
  type PatchEffect,
} from '../kit/contract/effects.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { eventNamespace, namespaceFor, targetOf } from '../kit/contract/scope.ts';
import { type Change, type Cluster, hasApiStatus, ignoring } from '../kit/kube/cluster.ts';
import { events } from '../kit/kube/resources.ts';
import { formats } from '../kit/schema/formats.ts';
import { ensureBoundHere, isTenantsVolume, liveAccess } from './live-access.ts';

export interface EffectContext {
  readonly operator: Operator;
  readonly input: SyncInput<JsonRecord, JsonRecord, JsonRecord>;
  readonly cluster?: Cluster;
  /** Milliseconds until the call must be answered. */
  readonly timeLeft: () => number;
  readonly standIns?: StandIns;
  readonly noteError?: (error: unknown) => void;
}

/** Runs the effects in order until one that is not optional fails. Never throws: a failure is a result. */
export async function performEffects(effects: readonly Effect[], context: EffectContext): Promise<EffectResult[]> {
  const results: EffectResult[] = [];
  let { cluster } = context;
  for (const effect of effects) {
    const result: EffectResult = cluster ? await attempt(effect, context, cluster) : { effect, outcome: 'skipped' };
    const announcement = announcementOf(result);
    if (cluster && announcement) await attempt(announcement, context, cluster);
    if (result.outcome === 'failed' && effect.optional !== true) cluster = undefined;
    results.push(result);
  }
  return results;
}

function announcementOf(result: EffectResult): EventEffect | undefined {
  const { done, failed } = result.effect.announce ?? {};
  if (result.outcome === 'done') return done;
  if (result.outcome !== 'failed' || result.conflict || failed === undefined) return undefined;
  return { ...failed, message: `${failed.message}: ${result.cause}` };
}

async function attempt(effect: Effect, context: EffectContext, cluster: Cluster): Promise<EffectResult> {
  try {
    const value = await withDeadline(context.timeLeft(), (signal) => perform(effect, context, cluster, signal));
    return { effect, outcome: 'done', value };
  } catch (error) {
    context.noteError?.(error);
    return { effect, outcome: 'failed', cause: safeMessage(error), conflict: hasApiStatus(error, 409) };
  }
}

async function perform(
  effect: Effect,
  context: EffectContext,
  cluster: Cluster,
  signal: AbortSignal,
): Promise<unknown> {
  const { operator, input } = context;
  const home = input.parent.metadata.namespace;
  const live = liveAccess({ ...context, cluster }, home, signal);
  if (!isBuiltIn(effect)) return operator.definition.perform?.(effect, input, live);
  if (effect.type === 'event') return perform(asCreation(effect, input), context, cluster, signal);
  if (isTenantsVolume(effect.resource, home)) await ensureBoundHere(effect.name, live);
  const namespace = namespaceFor(operator, home, targetOf(operator, effect));
  switch (effect.type) {
    case 'create-object': {
      const { resource, name, object } = effect;
      const placed = { ...object, metadata: { ...object.metadata, namespace: namespace || undefined } };
      return cluster.create({ resource, namespace, name }, placed, signal).catch(ignoring(409));
    }
    case 'patch': {
      const { resource, subresource, name } = effect;
      return cluster.patch({ resource, subresource, namespace, name }, conditional(effect), signal);
    }
    case 'delete': {
      const ref = { resource: effect.resource, namespace, name: effect.name, uid: precondition(effect.uid) };
      // A conflict means another uid, so the observed object is gone either way.
      return cluster.delete(ref, signal).catch(ignoring(404, 409));
    }
  }
}

/** The API server would take an empty precondition for none. */
function precondition(value: string): string {
  if (value === '') throw new KeelhookError('InvalidPlan', 'the target was not observed in the cluster');
  return value;
}

function conditional({ change, resourceVersion }: PatchEffect): Change {
  const value = precondition(resourceVersion);
  if ('operations' in change) {
    return { operations: [{ op: 'replace', path: '/metadata/resourceVersion', value }, ...change.operations] };
  }
  const { metadata } = change.merge;
  return { merge: { ...change.merge, metadata: { ...(isRecord(metadata) ? metadata : {}), resourceVersion: value } } };
}

/** Named after the state that caused it, so that a repeated call adds no second Event. */
function asCreation({ severity, reason, message }: EventEffect, { parent, now }: EffectContext['input']): CreateEffect {
  const { name, namespace, uid, resourceVersion } = parent.metadata;
  const prefix = formats.objectName.test(name) ? name.slice(0, 200).replace(/[-.]+$/, '') : parent.kind.toLowerCase();
  return createObject(events, {
    metadata: {
      name: `${prefix}.${hashOf([uid, resourceVersion, reason, message]).slice(0, 16)}`,
      namespace: eventNamespace(parent.metadata),
    },
    involvedObject: { apiVersion: parent.apiVersion, kind: parent.kind, name, namespace, uid, resourceVersion },
    type: severity,
    reason,
    message,
    source: { component: 'keelhook' },
    firstTimestamp: timestamp(now),
    lastTimestamp: timestamp(now),
    count: 1,
  });
}
