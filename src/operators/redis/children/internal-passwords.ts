// A plan cannot draw random numbers. It asks for them with an effect, and `settle` puts them into this Secret.
import { type Secret, secrets, type SyncInput } from '../../../kit/index.ts';
import { type Account, ACCOUNTS } from '../config/users.ts';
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

export function usersSecret(cluster: string, passwords: InternalPasswords | undefined): Secret {
  const metadata = { name: usersSecretName(cluster), labels: labelsOf(cluster, 'redis') };
  const data = passwords && passwordsFrom((account) => Buffer.from(passwords[account]).toString('base64'));
  return { apiVersion: 'v1', kind: 'Secret', metadata, data };
}
