import { setTimeout as sleep } from 'node:timers/promises';
import { withRedis } from './server.js';

/** A client that writes numbered keys through one address until it is stopped, and reconnects after any error. */
export class Writer {
  /** The keys that every replica that was up, and at least one, has acknowledged. */
  confirmed = [];
  acknowledged = [];
  refusedSignIns = [];
  #next = 0;
  #lastWrite;
  #longestPause = 0;
  #isStopped = false;
  #loop;

  constructor(target) {
    this.#loop = this.#run(target);
  }

  async #run(target) {
    while (!this.#isStopped) {
      await withRedis(target, async (send) => {
        while (!this.#isStopped) await this.#write(send);
      }).catch(({ message }) => {
        if (/^(?:WRONGPASS|NOAUTH)/.test(message)) this.refusedSignIns.push(message);
        return sleep(50);
      });
    }
  }

  async #write(send) {
    const key = `key-${this.#next++}`;
    await send('SET', key, key);
    this.acknowledged.push(key);
    const now = performance.now();
    this.#longestPause = Math.max(this.#longestPause, now - (this.#lastWrite ?? now));
    this.#lastWrite = now;
    const needed = Math.max(1, (await send('INFO', 'replication')).match(/state=online/g)?.length ?? 0);
    if ((await send('WAIT', needed, 100)) >= needed) this.confirmed.push(key);
    await sleep(15);
  }

  /** The longest time between two accepted writes since the last call, in seconds. */
  takePause() {
    const seconds = this.#longestPause / 1000;
    this.#longestPause = 0;
    return seconds;
  }

  stop() {
    this.#isStopped = true;
    return this.#loop;
  }
}
