// The record of a cluster's writes. Write N sets a key of its own and bit N of an index, so that one GET tells all that
// a server holds. A set of writes is a BigInt with those bits.
import { randomBytes } from 'node:crypto';

export const bit = (number) => 1n << BigInt(number);
export const union = (sets) => sets.reduce((all, set) => all | set, 0n);
export const numbersIn = (set) =>
  [...set.toString(2)].reverse().flatMap((digit, number) => (digit === '1' ? [number] : []));
export const sizeOf = (set) => numbersIn(set).length;

export const INDEX_PREFIX = 'index:';
/** It does not compress, so that snapshots and logs grow. */
const VALUE = randomBytes(75).toString('base64');

export class Ledger {
  acknowledged = 0n;
  /** By WAIT, on every replica. */
  confirmed = 0n;
  /** Their last copy was destroyed by a fault, or given up by the user. */
  excused = 0n;
  /** Given up by the user, so that a server which holds them may be overwritten. */
  abandoned = 0n;
  /** By number: `{ at, client, server, isWatched, copies }` for each that was acknowledged. */
  writes = [];
  #next = 0;

  constructor(id) {
    this.id = id;
    this.index = `${INDEX_PREFIX}${id}`;
  }

  /** The next write's number and commands. Redis counts the bits of a byte from the other end. */
  draft() {
    const number = this.#next++;
    return {
      number,
      commands: [
        ['SET', `${this.id}:${number};`, VALUE],
        ['SETBIT', this.index, number ^ 7, 1],
      ],
    };
  }

  acknowledge(number, write) {
    this.writes[number] = write;
    this.acknowledged |= bit(number);
  }

  abandon(set) {
    this.excused |= set;
    this.abandoned |= set;
  }

  fromIndex(bytes) {
    return BigInt(
      `0x0${Buffer.from(bytes ?? '', 'latin1')
        .reverse()
        .toString('hex')}`,
    );
  }

  /** The keys in any text. They are too short for a snapshot to compress them. */
  fromText(text) {
    const bytes = Buffer.alloc((this.#next >> 3) + 1);
    for (const [, number] of text.matchAll(new RegExp(`${this.id}:(\\d+);`, 'g')))
      bytes[number >> 3] |= 1 << (number & 7);
    return this.fromIndex(bytes.toString('latin1'));
  }

  /** For messages. The writes must have been acknowledged. */
  describe(set) {
    const numbers = numbersIn(set);
    const writes = numbers.map((number) => this.writes[number]);
    const time = ({ at }) => new Date(at).toISOString().slice(11, 23);
    const servers = [...new Set(writes.map(({ server }) => server.name))].join(', ');
    const range = `${numbers[0]} to ${numbers.at(-1)}, from ${time(writes[0])} to ${time(writes.at(-1))}`;
    return `${numbers.length} writes (${sizeOf(set & this.confirmed)} confirmed; numbers ${range}; taken by ${servers})`;
  }
}
