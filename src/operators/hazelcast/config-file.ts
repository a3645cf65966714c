// hazelcast.yaml: what a member can read back from it, and how it is written and read.
import { parse, stringify } from 'yaml';
import { type Finding, isRecord, type JsonRecord, type Path, problem, type Secret, valueAt } from '../../kit/index.ts';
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

/** All text is quoted, so that a name such as `true` or `a: b` stays a name. */
export function writeConfig(config: JsonRecord): string {
  return stringify(
    { hazelcast: config },
    {
      sortMapEntries: true,
      defaultStringType: 'QUOTE_DOUBLE',
      defaultKeyType: 'QUOTE_DOUBLE',
      doubleQuotedAsJSON: true,
      aliasDuplicateObjects: false,
      lineWidth: 0,
    },
  );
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
