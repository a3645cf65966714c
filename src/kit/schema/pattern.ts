// A field's pattern is JavaScript's. The API server reads a CRD's with Go's RE2, and refuses the CRD if it cannot.

/** Escapes and groups that RE2 lacks or reads otherwise, such as a lookahead or a backreference, and empty classes. */
const JAVASCRIPT_ONLY = /\\[0-9kucpPsS]|\(\?(?!:)|\[\^?\]|\[[^\]]*\\b/;
const MAX_REPEATS = 1000;

/** Whether a CRD can hold it. Any other pattern is left to the webhook, as formats are. */
export function suitsCrd(pattern: string): boolean {
  const plain = pattern.replace(/\\[\\([\]{]/g, '_');
  const counts = [...plain.matchAll(/\{(?:\d+,)?(\d+),?\}/g)].map(([, count]) => Math.max(Number(count), 1));
  // RE2 multiplies the counts of nested repeats.
  const repeats = plain.includes('){') ? counts.reduce((a, b) => a * b, 1) : Math.max(...counts);
  return !JAVASCRIPT_ONLY.test(plain) && repeats <= MAX_REPEATS;
}

/** The text of a pattern. A RegExp with a flag that the text would lose stays as it is, for the check to refuse. */
export function patternText(pattern: string | RegExp): string | RegExp {
  return pattern instanceof RegExp && /^u?$/.test(pattern.flags) ? pattern.source : pattern;
}

export function patternProblem(pattern: unknown): string | undefined {
  if (pattern instanceof RegExp) return `has a pattern with the flags ${pattern.flags}, which a schema cannot hold`;
  if (typeof pattern !== 'string') return 'needs a string or a RegExp as its pattern';
  try {
    new RegExp(pattern, 'u');
    return undefined;
  } catch (error) {
    return `has a pattern that cannot be read: ${(error as SyntaxError).message}`;
  }
}
