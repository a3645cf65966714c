import { envReferences, type Reference } from '../../kit/index.ts';
import type { Spec } from './defaults.ts';

/** The Secrets and ConfigMaps that the pods of both roles read when they start. */
export function referencesOf({ catalogSecrets = [], env, envFrom }: Spec): Reference[] {
  return [...catalogSecrets.map((name): Reference => ({ kind: 'Secret', name })), ...envReferences(env, envFrom)];
}
