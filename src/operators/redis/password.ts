import { secrets, type SyncInput, valueAt } from '../../kit/index.ts';
import { userConfigOf } from './config/user-config.ts';
import type { Spec } from './defaults.ts';
import { authSecretName, PASSWORD_KEY } from './names.ts';

export interface Password {
  /** Where pods read it. */
  readonly ref: { readonly name: string; readonly key: string };
  /** Whether that Secret is our child, and not the user's. */
  readonly isOurs: boolean;
  /** `undefined` while the user's Secret is missing. */
  readonly value: Buffer | undefined;
}

export function passwordOf({ parent, children, related }: SyncInput<Spec>): Password | undefined {
  const { passwordSecret, sentinel } = parent.spec;
  const decode = (data: unknown): Buffer | undefined =>
    typeof data === 'string' ? Buffer.from(data, 'base64') : undefined;
  if (passwordSecret !== undefined) {
    const value = decode(valueAt(related.get(secrets, passwordSecret.name), ['data', passwordSecret.key]));
    return { ref: passwordSecret, isOurs: false, value };
  }
  const ref = { name: authSecretName(parent.metadata.name), key: PASSWORD_KEY };
  // Running pods keep the password that they started with, even if it has since left the user's ConfigMap.
  const kept = decode(children.get(secrets, ref.name)?.data?.[ref.key]);
  const value = sentinel.password
    ? Buffer.from(sentinel.password)
    : (kept ?? userConfigOf(parent.metadata.name, related).password);
  return value && { ref, isOurs: true, value };
}
