// Every write of a sharded cluster's clients. A set of writes is a BigInt with one bit for each.
import { bit } from '../ledger.js';

export class Ledger {
  /** `{ key, value, at, server }`, by number. */
  writes = [];
  acknowledged = 0n;
  /** WAIT has counted every replica of its shard. */
  confirmed = 0n;
  /** A fault has destroyed its last copy. */
  excused = 0n;

  constructor(id) {
    this.id = id;
  }

  /** With no key, it gets a new one. */
  next(key = `${this.id}:${this.writes.length}`) {
    const write = { number: this.writes.length, key, value: `<${this.id}w${this.writes.length}>`, at: Date.now() };
    this.writes.push(write);
    return write;
  }

  /** Of a value that one of these writes set. */
  numberOf(value) {
    return Number(new RegExp(`^<${this.id}w(\\d+)>$`).exec(value)?.[1] ?? NaN);
  }

  fromText(text) {
    const found = text.matchAll(new RegExp(`<${this.id}w(\\d+)>`, 'g'));
    return [...found].reduce((set, [, number]) => set | bit(Number(number)), 0n);
  }
}
