// Receives bodies, so that neither one large body nor many at once can exhaust the memory.
import type { EventEmitter } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { KeelhookError } from '../kit/base/errors.ts';

export const MIB = 2 ** 20;
/** Up to this size a body needs no reservation, so ordinary calls never wait behind large ones. */
export const SMALL_BODY_BYTES = 64 * 1024;
const MAX_WAIT_MS = 5000;
/** For a TLS handshake, and then for the headers and body of a request. Both callers give up after as long. */
export const ARRIVAL_MS = 10_000;

export function arrivalTimeout(): KeelhookError {
  return new KeelhookError('RequestTimeout', `the request did not arrive within ${ARRIVAL_MS / 1000} s`);
}

export function brokenBody(): KeelhookError {
  return new KeelhookError('MalformedRequest', 'the body broke off before its end');
}

export interface BodySource {
  readonly stream: Readable;
  /** The Content-Length header, if it is about this stream. */
  readonly declared: string | undefined;
  /** The call has ended when one of these closes. */
  readonly carriers: readonly EventEmitter[];
}

/** A hook of the app around us may have put another stream in the request's place, such as one that inflates it. */
export function bodySource(stream: Readable, response: ServerResponse): BodySource {
  const { req } = response;
  const declared = stream === req ? req.headers['content-length'] : undefined;
  // A response that is queued behind another never closes, unless it gets its turn.
  return { stream, declared, carriers: [response, req.socket] };
}

type Done = (error: Error | null, body: Buffer) => void;

interface Reservation {
  readonly bytes: number;
  readonly granted: () => void;
}

/** A semaphore counted in bytes. */
class ByteBudget {
  #free: number;
  readonly #waiting = new Set<Reservation>();
  readonly #granted = new Set<Reservation>();

  constructor(bytes: number) {
    this.#free = bytes;
  }

  /** Returns a function that ends the reservation, granted or not. A second call does nothing. */
  reserve(reservation: Reservation): () => void {
    this.#waiting.add(reservation);
    this.#grant();
    return () => {
      this.#waiting.delete(reservation);
      if (this.#granted.delete(reservation)) this.#free += reservation.bytes;
      this.#grant();
    };
  }

  #grant(): void {
    for (const reservation of this.#waiting) {
      if (reservation.bytes > this.#free) continue;
      this.#free -= reservation.bytes;
      this.#waiting.delete(reservation);
      this.#granted.add(reservation);
      reservation.granted();
    }
  }
}

export class BodyReader {
  readonly #limit: number;
  readonly #budget: ByteBudget;
  readonly #isEmbedded: boolean;

  /**
   * `bytesAtOnce` is for all the large bodies whose calls are under way. Our own server ends a request that stalls or
   * breaks. `isEmbedded` in another, the reader must, or such a body would keep its reservation.
   */
  constructor(limit: number, bytesAtOnce: number, isEmbedded: boolean) {
    this.#isEmbedded = isEmbedded;
    this.#limit = limit;
    this.#budget = new ByteBudget(bytesAtOnce);
  }

  /** After a refusal the rest is read and dropped: a caller that is cut off while it sends never sees the answer. */
  receive(source: BodySource): Promise<Buffer> {
    const { declared } = source;
    const expected = declared !== undefined && /^\d+$/.test(declared) ? Number(declared) : this.#limit;
    return new Promise((resolve, reject) => {
      if (expected > this.#limit) reject(this.#tooLarge());
      else this.#collect(source, expected, (error, body) => (error === null ? resolve(body) : reject(error)));
    });
  }

  #collect({ stream: request, carriers }: BodySource, expected: number, done: Done): void {
    // Chunks are copied, not kept: a million chunks of one byte would otherwise fill the heap.
    let body = Buffer.allocUnsafe(Math.min(expected, SMALL_BODY_BYTES));
    let length = 0;
    let isFinished = false;
    const timer = this.#isEmbedded ? setTimeout(() => finish(arrivalTimeout()), ARRIVAL_MS) : undefined;
    const finish = (error: Error | null): void => {
      if (isFinished) return;
      isFinished = true;
      clearTimeout(timer);
      request.off('data', take).off('end', complete).resume();
      done(error, body.subarray(0, length));
    };
    const complete = (): void => finish(null);
    const take = (chunk: Buffer): void => {
      if (length + chunk.length > expected) {
        finish(this.#tooLarge());
        return;
      }
      if (length + chunk.length <= body.length) {
        length += chunk.copy(body, length);
        return;
      }
      request.pause().unshift(chunk);
      this.#whenReserved(expected, carriers, finish, () => {
        const larger = Buffer.allocUnsafe(expected);
        body.copy(larger, 0, 0, length);
        body = larger;
        request.resume();
      });
    };
    request.on('data', take).on('end', complete);
    if (this.#isEmbedded) request.on('error', () => finish(brokenBody()));
  }

  /** The bytes stay reserved until the call has ended, since what is parsed from a body lives that long. */
  #whenReserved(
    bytes: number,
    carriers: BodySource['carriers'],
    fail: (error: Error) => void,
    proceed: () => void,
  ): void {
    const end = (): void => {
      clearTimeout(timer);
      for (const carrier of carriers) carrier.off('close', end);
      release();
    };
    const timer = setTimeout(() => {
      end();
      fail(new KeelhookError('Overloaded', 'too many large bodies are being handled at once; try again'));
    }, MAX_WAIT_MS);
    const granted = (): void => {
      clearTimeout(timer);
      proceed();
    };
    const release = this.#budget.reserve({ bytes, granted });
    for (const carrier of carriers) carrier.once('close', end);
  }

  #tooLarge(): KeelhookError {
    return new KeelhookError('BodyTooLarge', `the body is over ${this.#limit / MIB} MiB`);
  }
}
