import { createHash } from 'node:crypto';
import type { InternalPasswords } from '../children/internal-passwords.ts';
import { USERS } from '../config/users.ts';
import type { Enrolment } from '../observations.ts';
import type { Send } from './connection.ts';

/** For a pod of release 1: the passwords that it should be enrolled with, once there are any. */
export interface LegacyPod {
  readonly passwords: InternalPasswords | undefined;
}

export type Fields = ReadonlyMap<string, string>;

/** A reply that is a flat list of names and values. */
export function fieldsOf(reply: unknown): Fields {
  const items = Array.isArray(reply) ? reply.map(String) : [];
  return new Map(items.flatMap((name, index) => (index % 2 === 0 ? [[name, items[index + 1] ?? ''] as const] : [])));
}

export async function readInfo(send: Send): Promise<Fields> {
  const lines = String(await send('INFO')).matchAll(/^([^#:\r\n]+):(.*)$/gm);
  return new Map([...lines].map(([, name = '', value = '']) => [name, value]));
}

export const numberIn = (fields: Fields, name: string): number => Number(fields.get(name)) || 0;

/** `inUse` is the password that it signs in with. The Secret may have been drawn anew since it was enrolled. */
export async function readEnrolment(
  send: Send,
  passwords: InternalPasswords | undefined,
  inUse: string | undefined,
): Promise<Enrolment> {
  const hashes = fieldsOf(await send('ACL', 'GETUSER', USERS.sentinel)).get('passwords') ?? '';
  if (passwords === undefined || !hashes.includes(createHash('sha256').update(passwords.sentinel).digest('hex')))
    return 'none';
  return inUse === passwords.replica || inUse === passwords.sentinel ? 'uses' : 'accepts';
}
