// What the checker knows of one run of a server or a sentinel, from asking it over a link that is never cut.
import { readFileSync } from 'node:fs';
import { Refusal } from './connection.js';
import { INDEX_PREFIX } from './ledger.js';
import { ADDRESSES } from './node/network.js';

const fieldsOf = (text) => Object.fromEntries(text.split('\r\n').map((line) => line.split(/:(.*)/, 2)));

export class Member {
  #connection;

  constructor(cluster, container) {
    Object.assign(this, { cluster, container, pod: container.pod, name: container.pod.name, ip: container.pod.ip });
    container.exited.then(() => this.#connection?.close());
  }

  get connection() {
    if (!this.container.isRunning) throw new Error(`${this.name} has exited`);
    const { access } = this.cluster;
    if (!this.#connection?.isOpen) this.#connection = access.connect(access.addressOf(this));
    return this.#connection;
  }

  reconnect() {
    this.#connection?.close();
  }

  async call(...command) {
    return this.connection.call(...command);
  }
}

export class Server extends Member {
  /** Its last INFO, and whether its keys have been read yet. */
  info = {};
  hasBeenRead = false;
  answeredAt = 0;
  #tookMeanwhile = 0n;
  #queue = Promise.resolve();

  constructor(cluster, container) {
    super(cluster, container);
    /** The writes in its memory. Until it can be asked, those of its volume. */
    this.holds = cluster.onVolume(this.pod.claim);
  }

  get isMaster() {
    return this.container.isRunning && this.info.role === 'master';
  }

  get isLoading() {
    return this.info.loading === '1';
  }

  get isReplicating() {
    return this.container.isRunning && this.info.master_link_status === 'up';
  }

  /** Keelhook runs, and can reach it. */
  get isWatched() {
    return this.cluster.lab.plane.isUp && !this.cluster.tenant.isCut(this.ip, ADDRESSES.keelhook);
  }

  took(write) {
    this.holds |= write;
    this.#tookMeanwhile |= write;
  }

  /** Whether the last order to follow a master came from Keelhook, as the server's own log says. */
  wasRedirectedByKeelhook() {
    const orders = [...readFileSync(this.container.log, 'latin1').matchAll(/REPLICAOF \S+ enabled.*? addr=([\d.]+):/g)];
    return orders.at(-1)?.[1] === ADDRESSES.keelhook;
  }

  /** It is a master again by itself, as its own log says. Nobody promoted it, so it counts as a deposed master. */
  hasGivenUpFailover() {
    const changes = readFileSync(this.container.log, 'latin1').match(/FAILOVER to \S+ aborted|MODE enabled/g);
    return changes?.at(-1).endsWith('aborted') === true;
  }

  /** Asks it anew. A server that does not answer keeps what was known of it. */
  sample() {
    this.#queue = this.#queue.then(() => this.#sample());
    return this.#queue;
  }

  async #sample() {
    if (!this.container.isRunning || this.container.isFrozen) return;
    const { ledger, checker } = this.cluster;
    const before = { info: this.info, holds: this.holds, hasBeenRead: this.hasBeenRead };
    this.#tookMeanwhile = 0n;
    const commands = [
      ['INFO', 'replication', 'persistence'],
      ['GET', ledger.index],
      ['KEYS', `${INDEX_PREFIX}*`],
    ];
    const [info, index, indexes] = await this.connection.send(...commands).catch(() => []);
    // It connected while the server had yet to get a password that it now has, or the reverse.
    if (info instanceof Refusal && info.message.startsWith('NOAUTH')) this.reconnect();
    if (typeof info !== 'string') return;
    Object.assign(this, { info: fieldsOf(info), answeredAt: Date.now() });
    const isReadable = !(index instanceof Refusal) && Array.isArray(indexes);
    if (isReadable) Object.assign(this, { holds: ledger.fromIndex(index) | this.#tookMeanwhile, hasBeenRead: true });
    checker.onSample(this, before, isReadable ? indexes : []);
  }

  describe() {
    const { role, master_host: host, master_link_status: link, slave_priority: priority, ...info } = this.info;
    const place =
      role === 'master'
        ? `master of ${info.connected_slaves}`
        : `replica of ${host}, link ${link}, priority ${priority}`;
    return [
      place,
      this.isLoading && 'loading',
      this.areSavesFailing && 'saves failing',
      `id ${info.master_replid?.slice(0, 8)}`,
    ]
      .filter(Boolean)
      .join(', ');
  }

  get areSavesFailing() {
    return this.info.rdb_last_bgsave_status === 'err' || this.info.aof_last_write_status === 'err';
  }
}
