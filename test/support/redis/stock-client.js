// ioredis in cluster mode with its default retries, writing and reading until it is stopped.
import dns from 'node:dns';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster } from 'ioredis';
import { slotOf } from './slots.js';

const CLUSTER_DNS = '10.244.0.1';

/** The test's process is no pod, so it lacks the name server and the search list that a client would have. */
export function useClusterDns() {
  const resolver = new dns.Resolver({ timeout: 500, tries: 1 });
  resolver.setServers([CLUSTER_DNS]);
  const { lookup } = dns;
  dns.lookup = (name, ...rest) => {
    if (!name.endsWith('.svc')) return lookup(name, ...rest);
    return resolver.resolve4(`${name}.cluster.local`, (error, ips) =>
      error ? rest.at(-1)(error) : lookup(ips[0], ...rest),
    );
  };
}

export class StockClient {
  acknowledged = [];
  /** WAIT has counted a replica of the key's shard. */
  confirmed = [];
  /** Each call that failed, or that read a wrong value. */
  failures = [];
  #isStopped = false;
  #loops;
  #next = 0;
  #lastWrite;
  #longestPause = 0;

  /** `redisOptions` are those of ioredis, such as `password` and `tls`. */
  constructor(host, { port = 6379, ...redisOptions } = {}) {
    this.cluster = new Cluster([{ host, port }], { redisOptions, dnsLookup: dns.lookup });
    // It reports each broken connection, and then retries by itself.
    this.cluster.on('error', () => {});
    // It awaits no ASKING, whose failure would end the process. The command that follows fails too, and is counted.
    this.cluster.on('+node', (node) => (node.asking = () => node.call('ASKING').catch(() => {})));
    this.#loops = Promise.all([this.#run(), this.#run()]);
  }

  async #run() {
    while (!this.#isStopped) {
      await this.#step(`written-${this.#next++}`).catch(({ message }) => this.failures.push(message));
      await sleep(10);
    }
  }

  async #step(key) {
    const { cluster } = this;
    await cluster.set(key, key);
    this.acknowledged.push(key);
    const now = performance.now();
    this.#longestPause = Math.max(this.#longestPause, now - (this.#lastWrite ?? now));
    this.#lastWrite = now;
    const [address] = cluster.slots[slotOf(key)];
    const master = cluster.nodes('master').find(({ options }) => `${options.host}:${options.port}` === address);
    if ((await master?.wait(1, 100).catch(() => 0)) >= 1) this.confirmed.push(key);
    const earlier = this.confirmed[Math.floor(Math.random() * this.confirmed.length)];
    if (earlier !== undefined && (await cluster.get(earlier)) !== earlier) this.failures.push(`${earlier} is missing`);
  }

  /** The failures, and the longest time in seconds between two writes, since the last call. */
  take() {
    const taken = { failures: this.failures.splice(0), pause: this.#longestPause / 1000 };
    this.#longestPause = 0;
    return taken;
  }

  async stop() {
    this.#isStopped = true;
    // A call waits for as long as no server can be reached.
    await Promise.race([this.#loops, sleep(5000)]);
    this.cluster.disconnect();
  }
}
