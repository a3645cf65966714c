import { LineCounter } from 'yaml';
import { KeelhookError } from '../kit/base/errors.ts';
import type { Path } from '../kit/base/json.ts';

export interface Source {
  /** Of the key in a map, so that a position is on the line that names the field. */
  readonly offset: number;
  /** The text of a scalar that was read as a number or boolean. */
  readonly typed?: string;
  /** The text of a key that was read as another. */
  readonly typedKey?: string;
  readonly entries?: ReadonlyMap<Path[number], Source>;
}

/** A key whose earlier value is lost. */
export interface Repeat {
  readonly path: Path;
  readonly offset: number;
  readonly earlierOffset: number;
  readonly isMerged: boolean;
}

export interface Position {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

/** As editors and CI systems link it. */
export function describePosition({ file, line, column }: Partial<Position>): string {
  return [file, line, column].filter((part) => part !== undefined).join(':');
}

/** An input that gives no objects. The reason never quotes it, as it may hold a password. */
export class Unreadable extends KeelhookError {
  readonly position: Partial<Position>;
  readonly reason: string;

  constructor(position: Partial<Position>, reason: string) {
    super('MalformedRequest', `${describePosition(position)}: ${reason}`);
    this.position = position;
    this.reason = reason;
  }
}

/** Turns offsets into positions, without keeping the text. */
export function positionsIn(text: string, file: string): (offset: number) => Position {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return (offset) => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
}

/** UTF-8 or UTF-16, with any line ends. */
export function decode(bytes: Uint8Array, file: string): string {
  const encoding = encodingOf(bytes);
  try {
    return tidy(new TextDecoder(encoding, { fatal: true }).decode(bytes));
  } catch {
    const text = tidy(new TextDecoder(encoding).decode(bytes));
    const position = positionsIn(text, file)(text.indexOf('\ufffd'));
    throw new Unreadable(position, `is not valid ${encoding.toUpperCase()}; save the file as UTF-8`);
  }
}

/** With no byte order mark, UTF-16 shows by the zero byte in its first character. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || first === 0 ? 'utf-16be' : 'utf-8';
}

/** Files that were joined keep their byte order marks. */
function tidy(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/(?<=^---\n)\ufeff|^\ufeff(?=---)/gm, '');
}
