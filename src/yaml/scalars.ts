// Plain scalars as kubectl reads them: YAML 1.1's booleans and octals, without its times and base 60.

/** An integer that a double cannot hold is a bigint. */
export type ScalarValue = string | number | bigint | boolean | null;

const spellings = (words: string, value: ScalarValue): [string, ScalarValue][] =>
  words.split(' ').map((word) => [word, value]);

const WORDS = new Map([
  ...spellings(' ~ null Null NULL', null),
  ...spellings('y Y yes Yes YES true True TRUE on On ON', true),
  ...spellings('n N no No NO false False FALSE off Off OFF', false),
  ...spellings('.inf .Inf .INF +.inf +.Inf +.INF', Infinity),
  ...spellings('-.inf -.Inf -.INF', -Infinity),
  ...spellings('.nan .NaN .NAN', NaN),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
/** A number this long is beyond a float, and a bigint of it would be slow. */
const MAX_NUMBER_LENGTH = 1100;

export function readPlain(text: string): ScalarValue {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (text.length > MAX_NUMBER_LENGTH || !/^(?:[-+\d]|\.\d)/.test(text)) return text;
  const digits = text.replaceAll('_', '');
  const value = readInteger(digits) ?? (FLOAT.test(digits) ? Number(digits) : NaN);
  return Number.isFinite(Number(value)) ? value : text;
}

function readInteger(text: string): number | bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const value = BigInt(digits.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}
