import { valueAt } from '../base/json.ts';
import type { RelatedRule } from '../contract/definition.ts';
import type { ObjectSet } from '../kube/objects.ts';
import { configMaps, secrets } from '../kube/resources.ts';
import type { Env, EnvFrom } from './fields.ts';

/** A Secret or ConfigMap, or one key of it, that a pod reads when it starts. */
export interface Reference {
  readonly kind: 'Secret' | 'ConfigMap';
  readonly name: string;
  readonly key?: string;
  readonly optional?: boolean;
}

export function envReferences(env: Env = [], envFrom: EnvFrom = []): Reference[] {
  const sources = [
    ...env.map(({ valueFrom }) => [valueFrom?.secretKeyRef, valueFrom?.configMapKeyRef]),
    ...envFrom.map(({ secretRef, configMapRef }) => [secretRef, configMapRef]),
  ];
  return sources.flatMap(([secret, configMap]): Reference[] => [
    ...(secret === undefined ? [] : [{ kind: 'Secret' as const, ...secret }]),
    ...(configMap === undefined ? [] : [{ kind: 'ConfigMap' as const, ...configMap }]),
  ]);
}

export function referenceRules(references: readonly Reference[]): RelatedRule[] {
  return [secrets, configMaps].map((resource) => ({
    resource,
    names: references.filter(({ kind }) => kind === resource.kind).map(({ name }) => name),
  }));
}

/** The data that a reference yields, or `undefined` when it is missing. For hashing only: it may be secret. */
export function referencedData({ kind, name, key }: Reference, related: ObjectSet): unknown {
  const object = kind === 'Secret' ? related.get(secrets, name) : related.get(configMaps, name);
  if (object === undefined) return undefined;
  return key === undefined ? (object.data ?? {}) : valueAt(object.data, [key]);
}

/** Those without which a pod cannot start. */
export function missingReferences(references: readonly Reference[], related: ObjectSet): Reference[] {
  return references.filter((ref) => ref.optional !== true && referencedData(ref, related) === undefined);
}

export function describeReference({ kind, name, key }: Reference): string {
  return key === undefined ? `${kind} ${name}` : `key ${key} of ${kind} ${name}`;
}
