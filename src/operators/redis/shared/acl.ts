// The ACL of a running process. It also holds notes, as the key patterns of users that nobody can sign in as.

/** What the scripts have loaded of the TLS Secret. */
export const TLS_NOTE_USER = 'keelhook-tls';
/** The directives of the spec that the server has, from its file or since its start. */
export const CONFIG_NOTE_USER = 'keelhook-config';
/** Starts the key pattern of a selector that allows no command. It marks a user as ours, and ends in an id of its rules. */
export const RULES_MARK = '~keelhook-rules:';

/** By user, the words of its line in `ACL LIST`. */
export type Acl = ReadonlyMap<string, readonly string[]>;

export function parseAcl(lines: readonly string[]): Acl {
  return new Map(lines.map((line) => line.split(' ')).map(([, name = '', ...words]) => [name, words]));
}

export function hashesIn(words: readonly string[] = []): string[] {
  return words.filter((word) => /^#[\da-f]{64}$/.test(word));
}

export const markOf = (id: string): string => `(${RULES_MARK}${id})`;

export function rulesIdIn(words: readonly string[] = []): string | undefined {
  const mark = words.find((word) => word.startsWith(`(${RULES_MARK}`));
  return mark?.slice(RULES_MARK.length + 1).replace(')', '');
}

export function notesOf(acl: Acl | undefined, user: string): Map<string, string> {
  const notes = (acl?.get(user) ?? []).map((word) => /^~([^=]+)=(.+)$/.exec(word));
  return new Map(notes.flatMap((note) => (note ? [[note[1] ?? '', note[2] ?? ''] as const] : [])));
}
