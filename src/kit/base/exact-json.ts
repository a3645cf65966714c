// Kubernetes holds integers of 64 bits, and JSON.parse rounds those beyond 2^53. Here they are `bigint`s instead.
import { randomUUID } from 'node:crypto';

/** Heads the string that stands in for an integer on its way through JSON's own functions. No input can know it. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');
/** With the digits written out and not counted, V8 skips ahead, and scans four times as fast. */
const MAY_HOLD_LONG_INTEGER = new RegExp(`[\\s:,[-]${'\\d'.repeat(16)}`);

/** `JSON.parse`, which also rounds no 64-bit integer. */
export function fromJson(text: string): unknown {
  if (!MAY_HOLD_LONG_INTEGER.test(text)) return JSON.parse(text);
  // Fails on invalid text, which a mark could turn into valid text: a number for a key, say.
  JSON.parse(text);
  return unmark(JSON.parse(markLongIntegers(text)));
}

/** `undefined` for text that is missing, or is not JSON. */
export function parseOrNothing(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : fromJson(text);
  } catch {
    return undefined;
  }
}

/** `JSON.stringify`, which also writes a `bigint`. */
export function toJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    const marking = (_key: string, item: unknown): unknown => (typeof item === 'bigint' ? `${MARK}${item}` : item);
    return JSON.stringify(value, marking, indent).replace(MARKED, '$1');
  }
}

/** A number where that is exact, or where the API server itself would keep only a float. */
export function exactInteger(integer: bigint): number | bigint {
  const rounded = Number(integer);
  return Number.isSafeInteger(rounded) || BigInt.asIntN(64, integer) !== integer ? rounded : integer;
}

/** `text` is valid JSON. */
function markLongIntegers(text: string): string {
  let marked = '';
  let copied = 0;
  let isInString = false;
  for (const { 0: token, index } of text.matchAll(/\\.|"|(?<![\d.eE+-])-?\d{16,19}(?![\d.eE])/g)) {
    if (token === '"') isInString = !isInString;
    else if (!isInString && typeof exactInteger(BigInt(token)) === 'bigint') {
      marked += `${text.slice(copied, index)}"${MARK}${token}"`;
      copied = index + token.length;
    }
  }
  return marked + text.slice(copied);
}

/** No reviver: that would recurse, and input can nest deeper than the stack. */
function unmark(value: unknown): unknown {
  const root: Record<string, unknown> = { value };
  const pending = [root];
  for (let holder = pending.pop(); holder !== undefined; holder = pending.pop()) {
    for (const [key, item] of Object.entries(holder)) {
      if (typeof item === 'string' && item.startsWith(MARK)) holder[key] = BigInt(item.slice(MARK.length));
      else if (typeof item === 'object' && item !== null) pending.push(item as typeof root);
    }
  }
  return root.value;
}
