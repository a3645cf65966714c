// The framing of Hazelcast's client protocol 2.x. Numbers are little-endian.

export interface Frame {
  readonly flags: number;
  readonly payload: Buffer;
}

export type Message = readonly [Frame, ...Frame[]];

export const FLAGS = {
  unfragmented: 0xc000,
  final: 0x2000,
  begin: 0x1000,
  end: 0x0800,
  null: 0x0400,
  event: 0x0200,
} as const;

const HEADER_BYTES = 6;
/** Far above the largest answer that we ask for, an error with its stack traces. */
export const MAX_MESSAGE_BYTES = 2 ** 20;
/** An empty frame costs six bytes on the wire, but an object in memory. */
export const MAX_FRAMES = 20_000;

/** Its message is our own text, and so is safe to show. */
export class ProtocolError extends Error {
  override readonly name = 'ProtocolError';
}

export function hasFlag({ flags }: Frame, flag: number): boolean {
  return (flags & flag) === flag;
}

export function marker(flags: number): Frame {
  return { flags, payload: Buffer.alloc(0) };
}

export function encodeMessage(frames: Message): Buffer {
  const parts = frames.flatMap(({ flags, payload }, index) => {
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeInt32LE(HEADER_BYTES + payload.length);
    header.writeUInt16LE(index === frames.length - 1 ? flags | FLAGS.final : flags, 4);
    return [header, payload];
  });
  return Buffer.concat(parts);
}

/** Turns bytes, cut anywhere, into messages. It never holds more than one message's worth. */
export class MessageReader {
  readonly #header = Buffer.alloc(HEADER_BYTES);
  /** What the next bytes go into: the header, or else the payload that it announced. */
  #target = this.#header;
  #filled = 0;
  #frames: Frame[] = [];
  #heldBytes = 0;

  /** What the unfinished message takes, with the room set aside for its last frame. */
  get heldBytes(): number {
    return this.#heldBytes;
  }

  *read(chunk: Buffer): Generator<Message> {
    let offset = 0;
    for (;;) {
      const copied = chunk.copy(this.#target, this.#filled, offset);
      offset += copied;
      this.#filled += copied;
      if (this.#filled < this.#target.length) return;
      this.#filled = 0;
      if (this.#target === this.#header) this.#beginPayload();
      else yield* this.#endFrame();
    }
  }

  #beginPayload(): void {
    const length = this.#header.readInt32LE();
    if (length < HEADER_BYTES) throw new ProtocolError('the answer has a frame of an impossible length');
    if (this.#heldBytes + length > MAX_MESSAGE_BYTES || this.#frames.length === MAX_FRAMES) {
      throw new ProtocolError('the answer is too large');
    }
    this.#heldBytes += length;
    this.#target = Buffer.alloc(length - HEADER_BYTES);
  }

  *#endFrame(): Generator<Message> {
    const frame = { flags: this.#header.readUInt16LE(4), payload: this.#target };
    this.#target = this.#header;
    if (this.#frames.length === 0 && !hasFlag(frame, FLAGS.unfragmented)) {
      throw new ProtocolError('the answer is in fragments, which are not supported');
    }
    this.#frames.push(frame);
    if (!hasFlag(frame, FLAGS.final)) return;
    const [first = frame, ...rest] = this.#frames;
    this.#frames = [];
    this.#heldBytes = 0;
    yield [first, ...rest];
  }
}
