import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
} from 'yaml';
import { KeelhookError } from '../kit/errors.ts';
import { isList, isRecord, type JsonRecord, type Path } from '../kit/json.ts';
import { kubectlScalars } from './scalars.ts';

/** One Kubernetes object from a file, not yet checked beyond having a type. */
export interface SourceDocument {
  readonly object: JsonRecord & { readonly apiVersion: string; readonly kind: string };
  /** `file:line:column` of a field, or of the nearest block around it that is written down. */
  readonly locate: (path: Path) => string;
}

/** Reads YAML or JSON as kubectl does. Fails with the position and the cause, but never quotes the input. */
export function readDocuments(bytes: Uint8Array, source: string): SourceDocument[] {
  const lineCounter = new LineCounter();
  const position = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${source}:${line}:${col}`;
  };
  const composer = new Composer({
    schema: 'failsafe',
    customTags: kubectlScalars,
    merge: true,
    uniqueKeys: false,
    logLevel: 'error',
  });
  const documents = [...composer.compose(tokensOf(decode(bytes, source), lineCounter, position))];
  return documents.flatMap((document) => {
    const [error] = document.errors;
    if (error !== undefined) throw unreadable(position(error.pos[0]), syntaxCause(error));
    const locate = (path: Path): string => position(offsetOf(document, path));
    return objectsIn(plainValue(document, locate([])), locate);
  });
}

const DEEPEST_NESTING = 100;

/** The composer recurses, and V8 can abort the whole process when its stack runs out. So depth is limited before it. */
function* tokensOf(text: string, lines: LineCounter, position: (offset: number) => string): Iterable<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > DEEPEST_NESTING) throw unreadable(position(parser.offset), 'nested too deeply');
  }
  yield* parser.end();
}

function decode(bytes: Uint8Array, source: string): string {
  const marks: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };
  const encoding = marks[Buffer.from(bytes.subarray(0, 2)).toString('hex')] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    throw unreadable(source, `is not valid ${encoding.toUpperCase()}; save it as UTF-8`);
  }
}

/** The parser puts the offending text, which may be a password, at the end of these messages. */
function syntaxCause({ code, message }: { code: string; message: string }): string {
  if (code === 'BAD_DQ_ESCAPE') return 'invalid escape in a double-quoted string';
  return message.replace(/: .*/s, '');
}

function plainValue(document: Document, where: string): unknown {
  try {
    const value: unknown = document.toJS();
    // An alias can make a value contain itself.
    JSON.stringify(value);
    return value;
  } catch {
    throw unreadable(where, 'has an alias or merge key that is undefined, circular or expands too far');
  }
}

function objectsIn(value: unknown, locate: SourceDocument['locate']): SourceDocument[] {
  if (value === null || value === undefined) return [];
  if (!isRecord(value))
    throw unreadable(locate([]), 'not a Kubernetes object: expected a map with apiVersion and kind');
  const { apiVersion, kind, items } = value;
  if (typeof kind !== 'string') throw unreadable(locate(['kind']), 'not a Kubernetes object: kind is missing');
  if (kind.endsWith('List') && isList(items)) {
    return items.flatMap((item, index) => objectsIn(item, (path) => locate(['items', index, ...path])));
  }
  if (typeof apiVersion !== 'string') {
    throw unreadable(locate(['apiVersion']), 'not a Kubernetes object: apiVersion is missing');
  }
  return [{ object: { ...value, apiVersion, kind }, locate }];
}

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    const step = stepInto(isAlias(node) ? node.resolve(document) : node, key);
    if (!isNode(step?.marker)) break;
    offset = step.marker.range?.[0] ?? offset;
    node = step.value;
  }
  return offset;
}

/** A map's entry is marked by its key, so that a position is on the line that names the field. */
function stepInto(node: unknown, key: Path[number]): { marker: unknown; value: unknown } | undefined {
  if (isSeq(node)) return { marker: node.items[Number(key)], value: node.items[Number(key)] };
  if (!isMap(node)) return undefined;
  const pair = node.items.findLast((item) => isScalar(item.key) && String(item.key.value) === key);
  return pair && { marker: pair.key, value: pair.value };
}

function unreadable(where: string, cause: string): KeelhookError {
  return new KeelhookError('MalformedRequest', `${where}: ${cause}`);
}
