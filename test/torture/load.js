// On an overloaded machine probes time out and sentinels go into TILT mode, and histories fail for that alone.
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { NICENESS } from './node/container.js';

const BUSY_MS = 80;
const OVERLOADED_MS = 400;
const MAX_WAIT_MS = 20_000;

/** Measures how long a pod would take to run a trivial command. Emits `note` while that is too long. */
export class Load extends EventEmitter {
  #delays = [0];
  #queue = Promise.resolve();

  constructor(shell) {
    super().setMaxListeners(0);
    this.#measure(shell);
  }

  get #delay() {
    return this.#delays.reduce((sum, delay) => sum + delay) / this.#delays.length;
  }

  async #measure(shell) {
    for (let turn = 0; ; turn++) {
      const start = performance.now();
      await shell.run(`nice -n${NICENESS} redis-cli --version`);
      this.#delays = [...this.#delays.slice(-7), performance.now() - start];
      if (turn % 10 === 0 && this.#delay > OVERLOADED_MS)
        this.emit('note', `the machine is overloaded: starting redis-cli takes ${Math.round(this.#delay)} ms`);
      await sleep(500);
    }
  }

  /** Lets one history start each second, and fewer while the machine is busy. */
  admit() {
    const turn = this.#queue.then(async () => {
      const deadline = Date.now() + MAX_WAIT_MS;
      while (this.#delay > BUSY_MS && Date.now() < deadline) await sleep(250);
    });
    this.#queue = turn.then(() => sleep(1000));
    return turn;
  }
}
