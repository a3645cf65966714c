// A plan cannot draw random numbers. It asks for them with an effect, and `settle` puts them into this Secret.
import { type Secret, secrets, type SyncInput } from '../../../kit/index.ts';
import { type Account, ACCOUNTS } from '../config/users.ts';
import type { RedisCluster } from '../defaults.ts';
import { labelsOf, usersSecretName } from '../names.ts';

export type InternalPasswords = Readonly<Record<Account, string>>;

export function passwordsFrom(valueFor: (account: Account) => string): InternalPasswords {
  return { admin: valueFor('admin'), replica: valueFor('replica'), sentinel: valueFor('sentinel') };
}

/** Scripts put them into commands as they are, so anything but plain letters and digits counts as missing. */
export function internalPasswordsOf({ parent, children }: SyncInput): InternalPasswords | undefined {
  const data = children.get(secrets, usersSecretName(parent.metadata.name))?.data ?? {};
  const passwords = passwordsFrom((account) => Buffer.from(data[account] ?? '', 'base64').toString());
  return ACCOUNTS.every((account) => /^[\da-z]+$/i.test(passwords[account])) ? passwords : undefined;
}

export function passwordEffects(input: SyncInput): { type: 'makePasswords' }[] {
  return internalPasswordsOf(input) === undefined ? [{ type: 'makePasswords' }] : [];
}

export function usersSecret(
  { metadata: { name }, spec }: RedisCluster,
  passwords: InternalPasswords | undefined,
): Secret {
  const metadata = { name: usersSecretName(name), labels: labelsOf(name, 'redis', spec.mode) };
  const data = passwords && passwordsFrom((account) => Buffer.from(passwords[account]).toString('base64'));
  return { apiVersion: 'v1', kind: 'Secret', metadata, data };
}
