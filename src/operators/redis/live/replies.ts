import { USERS } from '../config/users.ts';
import type { Enrolment } from '../observations.ts';
import type { Send } from './connection.ts';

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

export async function readEnrolment(send: Send, usesThem: boolean): Promise<Enrolment> {
  if ((await send('ACL', 'GETUSER', USERS.sentinel)) === null) return 'none';
  return usesThem ? 'uses' : 'accepts';
}
