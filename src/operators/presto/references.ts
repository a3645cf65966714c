import { type Deployment, envReferences, hold, lastApplied, type ObjectSet, type Reference } from '../../kit/index.ts';
import type { Spec } from './defaults.ts';
import { CONFIG_HASH_ANNOTATION } from './names.ts';

/** The Secrets and ConfigMaps that the pods of both roles read when they start. */
export function referencesOf({ catalogSecrets = [], env, envFrom }: Spec): Reference[] {
  return [...catalogSecrets.map((name): Reference => ({ kind: 'Secret', name })), ...envReferences(env, envFrom)];
}

/** `build` makes the Deployment for a given config hash. Only its number of replicas follows the spec. */
export function keepPods(desired: Deployment, children: ObjectSet, build: (hash: string) => Deployment): Deployment {
  const observed = children.get<Deployment>(desired, desired.metadata.name);
  if (observed === undefined) return desired;
  const observedHash = observed.spec?.template.metadata?.annotations?.[CONFIG_HASH_ANNOTATION];
  if (lastApplied(observed) === undefined && observedHash !== undefined) return build(observedHash);
  const held = hold(observed);
  return { ...held, spec: { ...held.spec, replicas: desired.spec?.replicas } } as Deployment;
}
