import { configMaps, secrets, type SyncInput } from '../../kit/index.ts';
import { userConfigOf } from './config/user-config.ts';
import type { Spec } from './defaults.ts';
import { authSecretName, PASSWORD_KEY, userConfigName } from './names.ts';
import type { Status } from './schema.ts';
import { bytesIn } from './shared/fleet.ts';

/** That of the user `default`. */
export interface Password {
  /** Where pods read it. */
  readonly ref: { readonly name: string; readonly key: string };
  /** Whether that Secret is our child, and not the user's. */
  readonly isOurs: boolean;
  /** `undefined` while the user's Secret is missing. */
  readonly value: Buffer | undefined;
  readonly source: NonNullable<Status['passwordSource']>;
}

export function passwordOf({ parent, children, related }: SyncInput<Spec, Status>): Password | undefined {
  const { metadata, spec, status } = parent;
  const { passwordSecret, sentinel } = spec;
  if (passwordSecret !== undefined) {
    const value = bytesIn(related.get(secrets, passwordSecret.name), passwordSecret.key);
    return { ref: passwordSecret, isOurs: false, value, source: 'Spec' };
  }
  const ref = { name: authSecretName(metadata.name), key: PASSWORD_KEY };
  if (sentinel.password) return { ref, isOurs: true, value: Buffer.from(sentinel.password), source: 'Spec' };
  const written = userConfigOf(metadata.name, related).password;
  const kept = bytesIn(children.get(secrets, ref.name), ref.key);
  // Only an edit that was seen ends a password: not a ConfigMap that is gone, nor a line that earlier releases ignored.
  const hasFile = related.get(configMaps, userConfigName(metadata.name))?.data?.['config-file'] !== undefined;
  const source = status?.passwordSource ?? 'Kept';
  const isEdit = source === 'Spec' || source === 'None' || (source === 'ConfigMap' && hasFile);
  if (kept !== undefined && !isEdit && written?.equals(kept) !== true)
    return { ref, isOurs: true, value: kept, source: 'Kept' };
  return written && { ref, isOurs: true, value: written, source: 'ConfigMap' };
}
