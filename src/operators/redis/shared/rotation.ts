// Which passwords a user has now. The status remembers replaced ones by an id that only the holder of the internal
// passwords could match with a guess. Their hashes are found again on the servers, or in the Secret of the ACL.
import { createHmac, hash } from 'node:crypto';
import { secondsSince, timestamp } from '../../../kit/index.ts';
import type { UserPasswords } from './access-schema.ts';

/** Each replaced password costs every pod a line and every sync a comparison. The oldest ends first. */
const MAX_PREVIOUS = 10;

export interface Rotation {
  /** `undefined` while its Secret is missing. */
  readonly password: Buffer | undefined;
  readonly stored: UserPasswords | undefined;
  /** The hashes that the user has anywhere, in the form of ACL rules. */
  readonly known: readonly string[];
  readonly idKey: string;
  readonly graceSeconds: number;
  readonly now: Date;
}

export const hashRule = (password: Buffer | string): string => `#${hash('sha256', password)}`;

/** `hashes` is empty if the present password is not known. */
export function rotate({ password, stored, known, idKey, graceSeconds, now }: Rotation): {
  hashes: string[];
  status: UserPasswords | undefined;
} {
  const idOf = (rule: string): string => createHmac('sha256', idKey).update(rule).digest('hex').slice(0, 12);
  const hashWith = (id: string | undefined): string | undefined => known.find((rule) => idOf(rule) === id);
  const present = password === undefined ? hashWith(stored?.current) : hashRule(password);
  if (present === undefined) return { hashes: [], status: stored };
  const current = idOf(present);
  // With no record, clients may be using whatever the servers have. With one, a pod that was away revives nothing.
  const replaced = stored?.current === undefined ? [...new Set(known.map(idOf))] : [stored.current];
  const validUntil = timestamp(new Date(now.getTime() + graceSeconds * 1000));
  const previous = [...(stored?.previous ?? []), ...replaced.map((id) => ({ id, validUntil }))]
    .filter((entry) => entry.id !== current)
    // A grace period that was shortened also ends those that have begun.
    .map((entry) => (entry.validUntil > validUntil ? { ...entry, validUntil } : entry))
    .filter((entry) => (secondsSince(entry.validUntil, now) ?? 0) < 0)
    .slice(-MAX_PREVIOUS);
  return {
    hashes: [present, ...previous.flatMap(({ id }) => hashWith(id) ?? [])],
    status: { current, previous: previous.length > 0 ? previous : undefined },
  };
}
