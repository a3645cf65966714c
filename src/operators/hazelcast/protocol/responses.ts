import { FLAGS, type Frame, hasFlag, type Message, ProtocolError } from './frames.ts';

export interface MemberIdentity {
  readonly uuid: string;
  readonly clusterUuid: string;
  readonly version: string;
}

export const ERROR_TYPE = 0;
/** Illegal argument, invalid configuration, unsupported operation and access denied. */
const PERMANENT_CODES = new Set([23, 32, 61, 64]);
const MAX_REASON_LENGTH = 2000;
const MAX_NAME_LENGTH = 200;

const AUTHENTICATION_ERRORS: Readonly<Record<number, string>> = {
  1: 'the member has another cluster name, or wants credentials',
  2: 'the member uses another serialization version',
  3: 'the member does not allow this client',
};

/** An answer that asking again will not change. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}

function bytesAt(frame: Frame | undefined, offset: number, length: number): Buffer {
  if (frame !== undefined && frame.payload.length >= offset + length) {
    return frame.payload.subarray(offset, offset + length);
  }
  throw new ProtocolError('the answer is too short');
}

export function headerOf([first]: Message): { type: number; correlationId: bigint } {
  const bytes = bytesAt(first, 0, 12);
  return { type: bytes.readInt32LE(), correlationId: bytes.readBigInt64LE(4) };
}

function uuidAt(frame: Frame, offset: number): string {
  const bytes = bytesAt(frame, offset, 17);
  if (bytes[0] !== 0) throw new ProtocolError('the answer lacks a UUID');
  const digits = Buffer.from(bytes.subarray(1)).swap64().toString('hex');
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** On one line and bounded, as it goes into a status. */
function textOf([frame]: readonly Frame[] = [], longest: number): string {
  return (frame?.payload.toString('utf8', 0, longest) ?? '').replace(/\p{Cc}+/gu, ' ');
}

/** Splits frames into values: each is one frame, or the contents of a list or structure. */
function valuesOf(frames: readonly Frame[]): Frame[][] {
  const values: Frame[][] = [];
  let [depth, start] = [0, 0];
  for (const [index, frame] of frames.entries()) {
    if (hasFlag(frame, FLAGS.begin)) depth++;
    else if (hasFlag(frame, FLAGS.end)) depth--;
    if (depth !== 0) continue;
    values.push(index === start ? [frame] : frames.slice(start + 1, index));
    start = index + 1;
  }
  return values;
}

export function readAuthentication([first, ...rest]: Message): MemberIdentity {
  const status = bytesAt(first, 13, 1).readUInt8();
  if (status !== 0) throw new ProtocolError(AUTHENTICATION_ERRORS[status] ?? `authentication gave status ${status}`);
  const [, version] = valuesOf(rest);
  return { uuid: uuidAt(first, 14), clusterUuid: uuidAt(first, 36), version: textOf(version, MAX_NAME_LENGTH) };
}

export interface OpenMap {
  readonly format: number;
  readonly backupCount: number;
  readonly asyncBackupCount: number;
  /** Members before 5.1 do not tell. */
  readonly indexCount?: number;
}

export function readOpenMap([first, ...rest]: Message): OpenMap {
  const intAt = (offset: number): number => bytesAt(first, offset, 4).readInt32LE();
  const [, indexes] = valuesOf(rest);
  const indexCount = indexes && valuesOf(indexes).length;
  return { format: intAt(13), backupCount: intAt(17), asyncBackupCount: intAt(21), indexCount };
}

export function readError([, ...rest]: Message): Error {
  const [list = []] = valuesOf(rest);
  const causes = valuesOf(list)
    .map(valuesOf)
    .map(([fixed, className, text]) => ({
      code: bytesAt(fixed?.[0], 0, 4).readInt32LE(),
      className: textOf(className, MAX_NAME_LENGTH),
      text: textOf(text, MAX_REASON_LENGTH),
    }));
  const permanent = causes.find(({ code }) => PERMANENT_CODES.has(code));
  if (permanent !== undefined) return new Refusal(permanent.text || permanent.className);
  // Their texts hold call ids and times, and a status that changed with each try would cause the next at once.
  return new ProtocolError(`the member answered with ${causes[0]?.className ?? 'an error'}`);
}
