// Reads and changes the users and directives of one process. A value that it refuses is a result, not a failure.
import { ReplyError, type Send } from '../live/connection.ts';
import { readInfo } from '../live/replies.ts';
import type { Refusal } from './access-schema.ts';
import { type Acl, CONFIG_NOTE_USER, notesOf, parseAcl } from './acl.ts';
import { DIRECTIVES, isLive } from './directive-table.ts';
import { directiveField, type DirectivesEffect } from './directives.ts';
import { rulesField, type UsersEffect } from './users.ts';

const MAX_MESSAGE = 300;

export async function readAcl(send: Send): Promise<Acl> {
  const lines = await send('ACL', 'LIST');
  return parseAcl(Array.isArray(lines) ? lines.map(String) : []);
}

/** Resolves to why the server refuses its arguments. Any other error, such as BUSY, is thrown. */
async function attempt(command: Promise<unknown>): Promise<string | undefined> {
  try {
    await command;
    return undefined;
  } catch (error) {
    if (!(error instanceof ReplyError) || error.word !== 'ERR') throw error;
    // It goes into the status, and a server's reply is not ours to trust.
    return error.reply.replace(/^ERR |[\da-f]{64}|[^ -~]/g, '').slice(0, MAX_MESSAGE);
  }
}

const runIdIn = (info: ReadonlyMap<string, string>): string => (info.get('run_id') ?? '').slice(0, 40);

export async function setUsers(send: Send, { component, set, remove }: UsersEffect): Promise<Refusal[]> {
  const refusals: Refusal[] = [];
  for (const { name, words, id } of set) {
    const command = send('ACL', 'SETUSER', name, ...words);
    if (id === undefined || name === 'default' || component === 'sentinel') {
      await command;
      continue;
    }
    const message = await attempt(command);
    if (message !== undefined)
      refusals.push({ field: rulesField(name), valueId: id, serverId: runIdIn(await readInfo(send)), message });
  }
  if (remove.length > 0) await send('ACL', 'DELUSER', ...remove);
  return refusals;
}

export async function setDirectives(send: Send, { set, unset }: DirectivesEffect): Promise<Refusal[]> {
  const [info, acl] = await Promise.all([readInfo(send), readAcl(send)]);
  const notes = notesOf(acl, CONFIG_NOTE_USER);
  const refusals: Refusal[] = [];
  // If the call ends halfway, the next sync must take neither the old value nor the new one for granted.
  await writeNotes(send, new Map([...notes, ...[...set, ...unset].map(({ name }) => [name, 'changing'] as const)]));
  for (const { name, value } of unset) {
    const { builtIn, builtInOfValkey = builtIn } = DIRECTIVES.get(name) ?? {};
    const original = info.has('valkey_version') ? builtInOfValkey : builtIn;
    if (original !== undefined) await attempt(send('CONFIG', 'SET', name, value ?? original));
    notes.delete(name);
  }
  for (const { name, value, id } of set) {
    const message = await attempt(send('CONFIG', 'SET', name, value));
    // One that is rolled out anyway need only be known.
    if (message === undefined || (!isLive(name) && /can't set (?:immutable|protected)/.test(message)))
      notes.set(name, id);
    else refusals.push({ field: directiveField(name), valueId: id, serverId: runIdIn(info), message });
  }
  await writeNotes(send, notes);
  return refusals;
}

function writeNotes(send: Send, notes: ReadonlyMap<string, string>): Promise<unknown> {
  return send('ACL', 'SETUSER', CONFIG_NOTE_USER, 'reset', ...[...notes].map(([name, id]) => `~${name}=${id}`));
}
