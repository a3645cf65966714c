import { KeelhookError } from '../kit/base/errors.ts';
import { fromJson } from '../kit/base/exact-json.ts';
import { type JsonRecord, setOwn } from '../kit/base/json.ts';
import { MIB, SMALL_BODY_BYTES } from './body-reader.ts';
import type { Exchange } from './calls.ts';
import { heapGuard } from './heap.ts';
import { type Layout, layoutOf, PIECE_DEPTH } from './pieces.ts';

/** No object that the API server stores is anywhere near either. */
const ONE_OBJECT = { values: 200_000, bytes: 24 * MIB };
/** The most heap that parsing takes: for the text and its strings at two bytes a character, and for keys never seen. */
const HEAP_PER = { byte: 4, value: 300 };

export function bodyOf({ body }: Exchange): Buffer {
  if (body === undefined || body.length === 0) throw new KeelhookError('MalformedRequest', 'the body is empty');
  return body;
}

/** A large body is parsed an object at a time, each only if there is memory for it. */
export function parseJson(body: Buffer, maxValues: number): unknown {
  if (body.length <= SMALL_BODY_BYTES) return parse(body.toString(), (position) => position);
  const layout = layoutOf(body, { values: maxValues, inOnePiece: ONE_OBJECT.values });
  if (layout === undefined) {
    const [all, one] = [maxValues, ONE_OBJECT.values].map((count) => count.toLocaleString('en'));
    throw new KeelhookError('BodyTooLarge', `the body holds over ${all} values, or over ${one} in one object`);
  }
  const reserve = heapGuard();
  const read = (bytes: Buffer, values: number, locate: Locate): unknown => {
    if (bytes.length > ONE_OBJECT.bytes) {
      throw new KeelhookError('BodyTooLarge', `one object in the body is over ${ONE_OBJECT.bytes / MIB} MiB`);
    }
    reserve(HEAP_PER.byte * bytes.length + HEAP_PER.value * values);
    return parse(bytes.toString(), locate);
  };
  const frame = { root: read(frameOf(body, layout), layout.frameValues + layout.pieces.length, () => undefined) };
  const pieces = layout.pieces.map(({ start, end, values }) =>
    read(body.subarray(start, end), values, (position) => start + position),
  );
  fill(frame, 0, pieces);
  return frame.root;
}

/** From a position in the text that was parsed to one in the body, if that is known. */
type Locate = (position: number) => number | undefined;

function parse(text: string, locate: Locate): unknown {
  try {
    return fromJson(text);
  } catch (error) {
    // The parser's own message quotes the input.
    const [, digits] = / at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(String(error)) ?? [];
    const position = digits === undefined ? undefined : locate(Number(digits));
    const where = position === undefined ? '' : ` at position ${position}`;
    throw new KeelhookError('MalformedRequest', `the body is not valid JSON${where}`);
  }
}

/** The body with `[n]` in place of its nth piece. */
function frameOf(body: Buffer, { pieces }: Layout): Buffer {
  const size = pieces.reduce((sum, { start, end }, index) => sum + `[${index}]`.length - (end - start), body.length);
  const frame = Buffer.allocUnsafe(size);
  let [from, to] = [0, 0];
  for (const [index, { start, end }] of pieces.entries()) {
    to += body.copy(frame, to, from, start);
    to += frame.write(`[${index}]`, to);
    from = end;
  }
  body.copy(frame, to, from);
  return frame;
}

function fill(holder: JsonRecord, depth: number, pieces: readonly unknown[]): void {
  for (const key of Object.keys(holder)) {
    const item = holder[key];
    if (typeof item !== 'object' || item === null) continue;
    if (depth + 1 < PIECE_DEPTH) fill(item as JsonRecord, depth + 1, pieces);
    else setOwn(holder, key, pieces[(item as [number])[0]]);
  }
}
