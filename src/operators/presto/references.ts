// The user's Secrets and ConfigMaps, by what an edit of each does to the pods.
import { envReferences, type Reference } from '../../kit/index.ts';
import { TLS_KEYS } from './children/secrets.ts';
import type { Spec } from './defaults.ts';
import { DEFAULT_PASSWORD_KEY } from './schema.ts';

/** Those that the pods of both roles read when they start. */
export function startReferences({ catalogSecrets = [], env, envFrom }: Spec): Reference[] {
  return [...catalogSecrets.map((name): Reference => ({ kind: 'Secret', name })), ...envReferences(env, envFrom)];
}

export function certificateReferences({ tls }: Spec): Reference[] {
  return tls === undefined ? [] : TLS_KEYS.map((key) => ({ kind: 'Secret', name: tls.secretName, key }));
}

export function passwordReferences({ authentication }: Spec): Required<Pick<Reference, 'kind' | 'name' | 'key'>>[] {
  if (authentication === undefined) return [];
  const { name, key = DEFAULT_PASSWORD_KEY } = authentication.passwordSecret;
  return [{ kind: 'Secret', name, key }];
}

export function referencesOf(spec: Spec): Reference[] {
  return [...startReferences(spec), ...certificateReferences(spec), ...passwordReferences(spec)];
}
