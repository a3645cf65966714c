// Whose data is newer. An append-only log keeps no offset, so the agent notes one beside it each second.

export interface Position {
  /** Its replication id, and then those that it descends from. */
  readonly ids: readonly string[];
  /** Its data goes at least this far. */
  readonly offset: number;
}

interface Data {
  readonly position: Position | undefined;
  readonly keys: number;
}

/** Data with no position, such as a restored dump, is ahead only of no data. */
export function isAhead(a: Data, b: Data): boolean {
  if (b.position === undefined) return a.position !== undefined || (a.keys > 0 && b.keys === 0);
  if (a.position === undefined) return false;
  const [[own = '', ...ancestors], [other = '', ...othersAncestors]] = [a.position.ids, b.position.ids];
  if (own === other) return a.position.offset > b.position.offset;
  return ancestors.includes(other) && !othersAncestors.includes(own);
}

export const hasData = ({ position, keys }: Data): boolean => position !== undefined || keys > 0;

export function isSameData(a: Data, b: Data): boolean {
  if (a.position === undefined || b.position === undefined) return !hasData(a) && !hasData(b);
  return a.position.ids[0] === b.position.ids[0] && a.position.offset === b.position.offset;
}
