import { Composer, type CST, Lexer, type ParsedNode, Parser, type YAMLError } from 'yaml';
import { KeelhookError } from '../kit/base/errors.ts';

export const MAX_DEPTH = 100;
const MAX_ENTRIES = 50_000;

/** Makes the error for a problem at an offset of the text. */
export type SyntaxErrorAt = (offset: number, reason: string) => Error;

/** The root of each document, with every scalar still text. */
export function* parseRoots(text: string, errorAt: SyntaxErrorAt, maxTokens = Infinity): Iterable<ParsedNode | null> {
  let tokens = 0;
  const watch = ({ stack, offset }: Parser): void => {
    // The composer recurses, and V8 can abort the whole process when its stack runs out.
    if (stack.length > MAX_DEPTH) throw errorAt(offset, 'nested too deeply');
    const open = stack.at(-1);
    if (open !== undefined && 'items' in open && open.items.length > MAX_ENTRIES)
      throw errorAt(open.offset, `this list or map has over ${MAX_ENTRIES.toLocaleString('en-US')} entries`);
    if (++tokens > maxTokens)
      throw new KeelhookError('BodyTooLarge', `the manifest has over ${maxTokens} tokens; use keelhook render`);
  };
  for (const [start, end] of pieces(text)) {
    const composer = new Composer({ schema: 'failsafe', merge: false, uniqueKeys: false, logLevel: 'error' });
    for (const { errors, contents } of composer.compose(tokensOf(text.slice(start, end), start, watch))) {
      const error = errors.find(({ message }) => !isTolerated(message));
      if (error !== undefined) throw errorAt(error.pos[0], reasonOf(error, text));
      yield contents;
    }
  }
}

/** kubectl also takes JSON objects that follow one another, as jq writes them. To YAML they are one broken document. */
export function* pieces(text: string): Iterable<[start: number, end: number]> {
  let [start, depth, isInString] = [0, 0, false];
  const nextObject = /\s*\{/y;
  for (const { 0: mark, index } of /^\s*\{\s*"/.test(text) ? text.matchAll(/\\.|["{}]/g) : []) {
    if (mark === '"') isInString = !isInString;
    else if (!isInString && mark === '{') depth++;
    else if (!isInString && mark === '}' && --depth === 0) {
      nextObject.lastIndex = index + 1;
      if (!nextObject.test(text)) break;
      yield [start, index + 1];
      start = index + 1;
    }
  }
  yield [start, text.length];
}

function* tokensOf(text: string, start: number, watch: (parser: Parser) => void): Iterable<CST.Token> {
  const parser = new Parser();
  parser.offset = start;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    watch(parser);
  }
  yield* parser.end();
}

/** kubectl takes `"text"# comment`. */
function isTolerated(message: string): boolean {
  return message.startsWith('Comments must be separated');
}

export const UNRENDERED = 'this looks like a template; pipe the output of helm template instead';

/** The parser puts the offending text, which may be a password, at the end of these messages. */
function reasonOf({ code, message, pos: [at] }: YAMLError, text: string): string {
  if (code === 'BAD_DQ_ESCAPE') return 'invalid escape in a double-quoted string';
  const [line = ''] = text.slice(text.lastIndexOf('\n', at) + 1).split('\n', 1);
  if (/^(?:<{7}|={7}|>{7})/.test(line)) return 'this is a marker of a merge conflict';
  if (line.startsWith('```')) return 'this is a Markdown fence; remove it';
  if (line.includes('\u00a0')) return 'this line has a no-break space, as text from a web page does; use plain spaces';
  const reason = message.replace(/: .*/s, '');
  return /(?:^|\s)\{\{/.test(line) ? `${reason}; ${UNRENDERED}` : reason;
}
