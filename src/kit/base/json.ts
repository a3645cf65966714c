import { toJson } from './exact-json.ts';

/** A position inside a JSON document: object keys and list indexes, outermost first. */
export type Path = readonly (string | number)[];

export type JsonRecord = Record<string, unknown>;

export function isRecord(value: unknown): value is JsonRecord {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isList(value: unknown): value is unknown[] {
  return Array.isArray(value);
}

/** Follows own properties only, so a key such as `constructor` never finds a built-in. */
export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const key of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as JsonRecord)[key];
  }
  return value;
}

/** `undefined` for empty text too, which Go does not tell from none. */
export function textAt(root: unknown, ...path: Path): string | undefined {
  const value = valueAt(root, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** Empty where there is no list. */
export function listAt(root: unknown, path: Path): unknown[] {
  const value = valueAt(root, path);
  return isList(value) ? value : [];
}

/** A copy with another value in one place. */
export function replacedAt(root: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const inner = replacedAt(valueAt(root, [key]), rest, value);
  return isList(root) ? root.with(Number(key), inner) : { ...(root as JsonRecord), [key]: inner };
}

/** Plain assignment would treat `__proto__`, a legal ConfigMap key, as the prototype. */
export function setOwn(target: JsonRecord, key: string, value: unknown): void {
  if (key === '__proto__') {
    Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    target[key] = value;
  }
}

/** A deep copy without the properties and items that are `null` or `undefined`. */
export function withoutNulls(value: unknown): unknown {
  if (isList(value)) return value.filter((item) => item !== null && item !== undefined).map(withoutNulls);
  if (!isRecord(value)) return value;
  const copy: JsonRecord = {};
  for (const key in value) {
    const item = value[key];
    if (item !== null && item !== undefined) setOwn(copy, key, withoutNulls(item));
  }
  return copy;
}

/** Whether both would be the same once serialised: key order and `undefined` properties do not count. */
export function sameJson(left: unknown, right: unknown): boolean {
  // No recursion: unchecked input can nest deeper than the stack.
  const pending = [left, right];
  while (pending.length > 0) {
    const b = pending.pop();
    const a = pending.pop();
    if (a !== b && !pairUp(a, b, pending)) return false;
  }
  return true;
}

/** Adds the members of two lists or two records to `pairs`, side by side. False if their shapes differ. */
function pairUp(a: unknown, b: unknown, pairs: unknown[]): boolean {
  if (isList(a) && isList(b)) {
    a.forEach((item, index) => pairs.push(item, b[index]));
    return a.length === b.length;
  }
  if (!isRecord(a) || !isRecord(b)) return false;
  let unmatched = 0;
  for (const key in b) if (b[key] !== undefined) unmatched++;
  for (const key in a) {
    if (a[key] === undefined) continue;
    if (!Object.hasOwn(b, key)) return false;
    pairs.push(a[key], b[key]);
    unmatched--;
  }
  return unmatched === 0;
}

/** Orders by code unit, so that the result is the same in every locale. */
export function compareText(a: string, b: string): number {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

export function sortedEntries<T>(record: Readonly<Record<string, T>> | undefined): [string, T][] {
  return Object.entries(record ?? {}).sort(([a], [b]) => compareText(a, b));
}

export function sortedKeys(record: Readonly<JsonRecord> | undefined): string[] {
  return Object.keys(record ?? {}).sort();
}

/** Splits an RFC 6901 pointer, with numbers wherever `root` holds a list. */
export function pathOfPointer(root: unknown, pointer: string): Path {
  const path: (string | number)[] = [];
  let value = root;
  for (const token of pointer.split('/').slice(1)) {
    const key = isList(value) ? Number(token) : token.replaceAll('~1', '/').replaceAll('~0', '~');
    path.push(key);
    value = valueAt(value, [key]);
  }
  return path;
}

export function isWithin(path: Path, ancestor: Path): boolean {
  return ancestor.every((key, index) => path[index] === key);
}

/** The same text for the same value, whatever the order of its keys. */
export function sortedJson(value: unknown): string {
  return toJson(withSortedKeys(value));
}

export function withSortedKeys(value: unknown): unknown {
  if (isList(value)) return value.map(withSortedKeys);
  if (!isRecord(value)) return value;
  if (typeof value.toJSON === 'function') return withSortedKeys((value as { toJSON(): unknown }).toJSON());
  const copy: JsonRecord = {};
  for (const key of sortedKeys(value)) setOwn(copy, key, withSortedKeys(value[key]));
  return copy;
}
