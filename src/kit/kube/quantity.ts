/** A Kubernetes resource quantity, held exactly. */
interface Quantity {
  /** Thousandths of a unit, rounded away from zero as the API server does for resources. */
  readonly milli: bigint;
  readonly format: 'binary' | 'decimal' | 'exponent';
}

const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const EXPONENT_OF_FIRST_SUFFIX = -9;
const SYNTAX = /^([+-]?)(\d{0,30})(?:\.(\d{0,30}))?([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$/;
/** Most quantities. Below 1,000 no larger suffix fits, so these are valid and canonical without any arithmetic. */
const PLAIN = /^[1-9]\d{0,2}(?:[mkMGT]|[KMGT]i)?$/;
const LARGEST_MILLI = (2n ** 63n - 1n) * 1000n;

function parse(text: string): Quantity | undefined {
  const [, sign, whole = '', fraction = '', suffix = ''] = SYNTAX.exec(text) ?? [];
  if (whole + fraction === '') return undefined;
  const { format, factor, exponent } = scaleOf(suffix);
  const milli = shiftRoundingUp(BigInt(whole + fraction) * factor, exponent + 3 - fraction.length);
  if (milli > LARGEST_MILLI) return undefined;
  return { milli: sign === '-' ? -milli : milli, format };
}

function scaleOf(suffix: string): { format: Quantity['format']; factor: bigint; exponent: number } {
  const decimal = DECIMAL_SUFFIXES.indexOf(suffix);
  if (decimal >= 0) return { format: 'decimal', factor: 1n, exponent: EXPONENT_OF_FIRST_SUFFIX + 3 * decimal };
  const binary = BINARY_SUFFIXES.indexOf(suffix);
  if (binary >= 0) return { format: 'binary', factor: 1024n ** BigInt(binary), exponent: 0 };
  return { format: 'exponent', factor: 1n, exponent: Number(suffix.slice(1)) };
}

function shiftRoundingUp(digits: bigint, places: number): bigint {
  const power = 10n ** BigInt(Math.abs(places));
  return places >= 0 ? digits * power : (digits + power - 1n) / power;
}

function parseChecked(text: string): Quantity {
  const quantity = parse(text);
  if (quantity === undefined) throw new RangeError('not a quantity');
  return quantity;
}

/** Divides by `base` for as long as that is exact. */
function factorOut(value: bigint, base: bigint): { mantissa: bigint; steps: number } {
  let mantissa = value;
  let steps = 0;
  for (; mantissa % base === 0n; steps++) mantissa /= base;
  return { mantissa, steps };
}

export function isQuantity(text: string): boolean {
  return PLAIN.test(text) || parse(text) !== undefined;
}

/** The spelling that the API server stores: `1000m` gives `1`, and `0.5Gi` gives `512Mi`. */
export function canonicalQuantity(text: string): string {
  if (PLAIN.test(text)) return text;
  const { milli, format } = parseChecked(text);
  if (milli === 0n) return '0';
  if (format === 'binary' && milli % (1024n * 1000n) === 0n) {
    const { mantissa, steps } = factorOut(milli / 1000n, 1024n);
    return `${mantissa}${BINARY_SUFFIXES[steps] ?? ''}`;
  }
  const { mantissa, steps } = factorOut(milli, 1000n);
  const exponent = 3 * steps - 3;
  if (format === 'exponent' && exponent !== 0) return `${mantissa}e${exponent}`;
  return `${mantissa}${DECIMAL_SUFFIXES[(exponent - EXPONENT_OF_FIRST_SUFFIX) / 3] ?? ''}`;
}

/** Exact, and negative when `a` is the smaller. */
export function compareQuantities(a: string, b: string): number {
  return Math.sign(Number(parseChecked(a).milli - parseChecked(b).milli));
}

/** In whole units (bytes, cores), for arithmetic that can bear rounding. */
export function quantityValue(text: string): number {
  const { milli } = parseChecked(text);
  return Number(milli / 1000n) + Number(milli % 1000n) / 1000;
}
