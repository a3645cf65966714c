// The clients that write throughout a history. Each reconnects after any error.
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from './connection.js';
import { bit } from './ledger.js';
import { ADDRESSES } from './node/network.js';

const WAIT_MS = 150;

/** Writes through the master's Service. With `waits`, follows each write with WAIT. */
export class Client {
  /** When each of its writes was acknowledged. */
  times = [];
  /** The server that refused its last write, if one did. */
  refusedBy;
  isStopped = false;
  #connection;
  #lastOutcome;

  constructor(cluster, name, { waits, everyMs, timeoutMs }) {
    Object.assign(this, { cluster, name, waits, everyMs, timeoutMs });
  }

  start() {
    this.done = this.#run();
    return this;
  }

  /** The IP to dial. */
  target() {
    const { lab, namespace, name } = this.cluster;
    return lab.node.services.route(namespace, `${name}-redis`);
  }

  open(host, port) {
    return this.cluster.access.connect({ host, port, localAddress: ADDRESSES.clients }, { timeoutMs: this.timeoutMs });
  }

  port() {
    const { lab, namespace, name, access } = this.cluster;
    const port = access.clientsUseTls ? 6380 : 6379;
    const { ports } = lab.node.store.get('Service', namespace, `${name}-redis`).spec;
    if (!ports.some(({ targetPort }) => targetPort === port)) throw new Error(`the Service has no port ${port}`);
    return port;
  }

  reconnect() {
    this.#connection?.close();
  }

  onFailure() {}

  async #run() {
    while (!this.isStopped) {
      const ip = this.target();
      // A client that dials another cluster's pod would write there by its own fault.
      const server = this.cluster.servers.find(({ container }) => container.isRunning && container.pod.ip === ip);
      try {
        if (server === undefined) throw new Error(ip ? `no server of ours runs at ${ip}` : 'no address');
        this.#connection = this.open(ip, this.port());
        while (!this.isStopped) await this.#write(server);
      } catch (error) {
        this.refusedBy = error instanceof Refusal ? server : undefined;
        this.#report(`fails${server ? ` at ${server.name}` : ''}: ${error.message.slice(0, 60)}`);
        this.onFailure();
        await sleep(Math.min(this.everyMs, 100));
      }
      this.reconnect();
    }
  }

  async #write(server) {
    const { cluster } = this;
    const { ledger } = cluster;
    const { number, commands } = ledger.draft();
    const refusal = (await this.#connection.send(...commands)).find((reply) => reply instanceof Refusal);
    if (refusal) throw refusal;
    const write = { at: Date.now(), client: this.name, server, isWatched: server.isWatched, copies: 0 };
    ledger.acknowledge(number, write);
    server.took(bit(number));
    this.times.push(write.at);
    this.refusedBy = undefined;
    this.#report(`writes to ${server.name}`, ` from number ${number}`);
    const pause = sleep(this.everyMs);
    if (this.waits) {
      const needed = cluster.replicasToConfirm;
      write.copies = await this.#connection.call('WAIT', needed, WAIT_MS);
      if (write.copies >= Math.max(needed, cluster.replicasToConfirm)) ledger.confirmed |= bit(number);
    }
    await pause;
  }

  #report(outcome, detail = '') {
    if (outcome !== this.#lastOutcome && !this.isStopped)
      this.cluster.note('client', `${this.name} ${outcome}${detail}`);
    this.#lastOutcome = outcome;
  }

  wroteSince(time) {
    return this.times.at(-1) > time;
  }

  /** The longest time without an acknowledged write since `start`, in seconds. */
  longestPause(start) {
    const times = [
      this.times.findLast((time) => time <= start) ?? start,
      ...this.times.filter((time) => time > start),
      Date.now(),
    ];
    return times.slice(1).reduce((longest, time, index) => Math.max(longest, time - times[index]), 0) / 1000;
  }

  stop() {
    this.isStopped = true;
    return this.done;
  }
}

/** Writes wherever a sentinel says. It keeps asking, in place of a subscription to `+switch-master`. */
export class SentinelClient extends Client {
  #named;
  #port;
  #sentinel;

  start() {
    this.#follow();
    return super.start();
  }

  #resolve(host) {
    return /^[\d.]+$/.test(host) ? host : this.cluster.lab.node.services.resolve(`${host}.cluster.local`)[0];
  }

  target() {
    return this.#named && this.#resolve(this.#named);
  }

  port() {
    return this.#port;
  }

  /** Its sentinel may be the one that is cut off. */
  onFailure() {
    this.hasFailed = true;
  }

  async #follow() {
    while (!this.isStopped) {
      if (this.hasFailed) this.#sentinel?.close();
      this.hasFailed = false;
      await this.#ask().catch(() => this.#sentinel?.close());
      await sleep(this.everyMs * 3);
    }
    this.#sentinel?.close();
  }

  async #ask() {
    const { name, namespace } = this.cluster;
    const ip = this.#resolve(`${name}-sentinel-peer.${namespace}.svc`);
    if (ip === undefined) return this.#name(undefined);
    if (!this.#sentinel?.isOpen) this.#sentinel = this.open(ip, this.cluster.access.clientsUseTls ? 26380 : 26379);
    const address = await this.#sentinel.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', name);
    if (address) this.#name(address[0], Number(address[1]));
    else this.#sentinel.close();
  }

  #name(host, port) {
    if (host !== this.#named) this.reconnect();
    this.#named = host;
    this.#port = port;
  }
}
