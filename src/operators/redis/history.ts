// Where a server's data comes from. Offsets compare only along one line of descent.
import { ID_LENGTH } from './scripts/library.ts';

const POINT = new RegExp(`^(\\w{1,${ID_LENGTH}}):(\\d{1,19})(\\+|:\\d{1,19})?$`);

export interface Point {
  /** The start of a replication id. */
  readonly id: string;
  readonly offset: number;
}

/** An earlier replication id, and the offset at which the line left it. */
export interface Ancestor extends Point {
  /** The line went on from a running server, so nothing beyond that offset was confirmed by every replica. */
  readonly isOpen: boolean;
}

export interface History extends Point {
  /** Newest first. */
  readonly ancestors: readonly Ancestor[];
  /**
   * For a server that started from its append-only log, and has had no role since. Its offset is then the last that its
   * agent noted, and the log may hold a little more. `earlier` was noted some seconds before that. A log that had
   * `failed` can lack writes that its server sent to others.
   */
  readonly log?: { readonly earlier: number; readonly role: 'master' | 'slave' | 'failed' | 'unknown' };
}

/** The writes of one history from after `offset`. They reach at least `end`. */
export interface Tail extends Point {
  readonly end: number;
}

export function ancestorOf({ ancestors }: History, id: string): Ancestor | undefined {
  return ancestors.find((ancestor) => ancestor.id === id);
}

export function descendsFrom(history: History, { id }: Point): boolean {
  return history.id !== id && ancestorOf(history, id) !== undefined;
}

/** It has that id, or had it once. */
export function isOnLine(history: History, point: Point): boolean {
  return history.id === point.id || descendsFrom(history, point);
}

export function reaches(history: History, point: Point): boolean {
  const last = history.id === point.id ? history : ancestorOf(history, point.id);
  return last !== undefined && last.offset >= point.offset;
}

/** Nothing says where its data is from: a dump that has no replication id, or a log that no agent has watched. */
export function isUntraced({ offset, ancestors }: History): boolean {
  return offset === 0 && ancestors.length === 0;
}

/**
 * What a server would lose by copying a running master: nothing, a tail that was never fully confirmed, or data that
 * may have been.
 */
export function lossFrom(own: History, master: History): 'nothing' | Tail | 'data' {
  if (own.id === master.id) return 'nothing';
  const tail = ({ id, offset }: Point): Tail => ({ id, offset, end: own.offset });
  // The master has outlasted this successor; see contest.ts.
  const fork = ancestorOf(own, master.id);
  if (fork !== undefined) return tail(fork);
  const [shared] = [own, ...own.ancestors].flatMap(({ id }) => ancestorOf(master, id) ?? []);
  if (shared === undefined) return 'data';
  const mayHoldMore = own.log?.role === 'master' || own.log?.role === 'failed';
  if (shared.id === own.id && own.offset <= shared.offset) return mayHoldMore ? tail(shared) : 'nothing';
  const [parent] = own.ancestors;
  const isUnwritten = parent?.offset === own.offset && reaches(master, parent);
  return shared.isOpen || isUnwritten ? tail(shared) : 'data';
}

export function describePoint({ id, offset }: Point): string {
  return `${id}:${offset}`;
}

/** As the agent writes it. */
export function describeAncestor(ancestor: Ancestor): string {
  return `${describePoint(ancestor)}${ancestor.isOpen ? '+' : ''}`;
}

/** Reads `ID:OFFSET`, `ID:OFFSET+` and `ID:OFFSET:END`. */
export function pointIn(text = ''): (Ancestor & Tail) | undefined {
  const [, id, offset, rest = ''] = POINT.exec(text) ?? [];
  return id === undefined
    ? undefined
    : { id, offset: Number(offset), isOpen: rest === '+', end: Number(rest.slice(1)) };
}

export function olderThan(id: string, history: History): readonly Ancestor[] {
  if (history.id === id) return history.ancestors;
  const index = history.ancestors.findIndex((ancestor) => ancestor.id === id);
  return index < 0 ? [] : history.ancestors.slice(index + 1);
}

export function withRecorded(history: History, recorded: History | undefined): History {
  if (recorded === undefined || !isOnLine(history, recorded)) return history;
  const older = olderThan(recorded.id, history);
  const newer = history.ancestors.slice(0, history.ancestors.length - older.length);
  const unrecorded = older.filter(({ id }) => ancestorOf(recorded, id) === undefined);
  return { ...history, ancestors: [...newer, ...recorded.ancestors, ...unrecorded] };
}
