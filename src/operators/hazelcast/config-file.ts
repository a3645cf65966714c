// hazelcast.yaml: what a member can read back from it, and how it is written and read.
import { parse } from 'yaml';
import {
  type Finding,
  isRecord,
  type JsonRecord,
  type Path,
  problem,
  type Secret,
  sortedEntries,
  valueAt,
} from '../../kit/index.ts';
import { CONFIG_FILE } from './names.ts';

/** A member's YAML reader refuses these, or takes them for line breaks. One of them would stop every restart. */
const UNREADABLE = /[\p{Cc}\p{Cs}\u2028\u2029\ufeff\ufffe\uffff]/u;

/** For text that must mean in the file just what it means on the wire. */
export function* checkLiteral(text: string | undefined, path: Path): Iterable<Finding> {
  yield* checkReadable(text, path);
  if (text?.includes('${'))
    yield problem(path, 'must not contain "${", which a member expands when it starts', 'UnsafeText');
}

export function* checkReadable(text: string | undefined, path: Path): Iterable<Finding> {
  if (text !== undefined && UNREADABLE.test(text))
    yield problem(path, 'must not contain control characters', 'UnsafeText');
}

/** YAML needs a `?` before a longer key. */
const MAX_IMPLICIT_KEY_LENGTH = 1024;

/**
 * All text is quoted, so that a name such as `true` or `a: b` stays a name. The `yaml` package writes the same bytes,
 * but takes a fifth of a sync to do so.
 */
export function writeConfig(config: JsonRecord): string {
  return `${linesOf({ hazelcast: config }).join('\n')}\n`;
}

/** A map or a list in block style. There are none for a scalar or an empty collection, which JSON can write. */
function linesOf(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => after('-', item));
  if (!isRecord(value)) return [];
  return sortedEntries(value).flatMap(([name, item]) => (item === undefined ? [] : entry(JSON.stringify(name), item)));
}

function entry(key: string, value: unknown): string[] {
  if (key.length > MAX_IMPLICIT_KEY_LENGTH) return [`? ${key}`, ...after(':', value)];
  const lines = linesOf(value);
  return lines.length === 0 ? [`${key}: ${JSON.stringify(value)}`] : [`${key}:`, ...lines.map(indent)];
}

function after(indicator: '-' | ':', value: unknown): string[] {
  const [first = JSON.stringify(value), ...rest] = linesOf(value);
  return [`${indicator} ${first}`, ...rest.map(indent)];
}

function indent(line: string): string {
  return `  ${line}`;
}

/** `undefined` when it is unreadable. The parser's own message is dropped, since it quotes the file. */
export function readConfig({ data }: Secret): JsonRecord | undefined {
  try {
    const text = Buffer.from(data?.[CONFIG_FILE] ?? '', 'base64').toString();
    const config = valueAt(parse(text, { logLevel: 'error' }), ['hazelcast']);
    return isRecord(config) ? config : undefined;
  } catch {
    return undefined;
  }
}
