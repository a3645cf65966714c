import { Lexer } from 'yaml';
import { Unreadable } from './source-text.ts';
import { pieces } from './syntax.ts';

interface Limits {
  readonly bytes: number;
  /** A token takes about 300 bytes while its document is parsed, and 60 afterwards. */
  readonly documentTokens: number;
  readonly tokens: number;
}

const MIB = 2 ** 20;
const LIMITS: Limits = { bytes: 64 * MIB, documentTokens: 2_000_000, tokens: 8_000_000 };

/** How much a command reads from all files of one input. V8 aborts when its heap is full, so size is judged first. */
export class InputBudget {
  readonly #limits: Limits;
  #bytes = 0;
  #tokens = 0;

  constructor(limits = LIMITS) {
    this.#limits = limits;
  }

  get isSpent(): boolean {
    return this.#bytes > this.#limits.bytes || this.#tokens > this.#limits.tokens;
  }

  spendBytes(amount: number, file: string): void {
    this.#bytes += amount;
    if (this.isSpent) throw tooLarge(file, `the input is over ${this.#limits.bytes / MIB} MiB in all`);
  }

  /** The lexer keeps nothing, and is several times faster than the parser. */
  spendTokens(text: string, file: string): void {
    const { documentTokens, tokens } = this.#limits;
    for (const [start, end] of pieces(text)) {
      let inDocument = 0;
      for (const lexeme of new Lexer().lex(text.slice(start, end))) {
        inDocument = lexeme === '---' ? 0 : inDocument + 1;
        if (inDocument > documentTokens) throw tooLarge(file, `a document has ${overTokens(documentTokens)}`);
        if (++this.#tokens > tokens) throw tooLarge(file, `the input has ${overTokens(tokens)} in all`);
      }
    }
  }
}

function overTokens(limit: number): string {
  return `over ${limit.toLocaleString('en-US')} tokens`;
}

function tooLarge(file: string, cause: string): Unreadable {
  return new Unreadable({ file }, `${cause}; give it in parts, such as one namespace at a time`);
}
