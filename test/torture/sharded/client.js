// A cluster client that writes and reads throughout a history. It follows redirections, and knows nothing else.
import { setTimeout as sleep } from 'node:timers/promises';
import { slotOf } from '../../support/redis/slots.js';
import { Refusal } from '../connection.js';
import { bit } from '../ledger.js';
import { ADDRESSES } from '../node/network.js';

const WAIT_MS = 150;
const MAX_REDIRECTIONS = 5;

export class ClusterClient {
  /** When each of its writes was acknowledged. */
  times = [];
  isStopped = false;
  /** By server. */
  #connections = new Map();
  /** By slot, the server that last took a command. */
  #owners = new Map();
  /** Only it writes these, and no write to one is still under way. */
  #own = [];
  #lastError;

  /** With `waits`, it follows each write with WAIT. */
  constructor(cluster, name, { waits, everyMs, timeoutMs }) {
    Object.assign(this, { cluster, name, waits, everyMs, timeoutMs });
  }

  start() {
    this.done = this.#run().catch((error) => this.cluster.history.crashed(error));
  }

  async stop() {
    this.isStopped = true;
    await this.done;
    for (const connection of this.#connections.values()) connection.close();
  }

  #connectionTo(server) {
    const { access } = this.cluster;
    if (!this.#connections.get(server)?.isOpen) {
      const address = { host: server.ip, port: access.clientsUseTls ? 6380 : 6379, localAddress: ADDRESSES.clients };
      this.#connections.set(server, access.connect(address, { timeoutMs: this.timeoutMs }));
    }
    return this.#connections.get(server);
  }

  #anyReady() {
    const ready = this.cluster.servers.filter(({ pod }) => pod.isReady && !pod.isEnding);
    return ready[Math.floor(Math.random() * ready.length)];
  }

  /** Resolves to the server that answered, and its reply. */
  async #send(command) {
    const slot = slotOf(command[1]);
    const known = this.#owners.get(slot);
    let [server, asking] = [known?.container.isRunning ? known : this.#anyReady(), []];
    this.#owners.delete(slot);
    for (let hop = 0; server !== undefined && hop < MAX_REDIRECTIONS; hop++) {
      const connection = this.#connectionTo(server);
      const reply = (await connection.send(...asking, command)).at(-1);
      if (!(reply instanceof Refusal)) {
        if (asking.length === 0) this.#owners.set(slot, server);
        return { server, connection, reply };
      }
      const [, kind, pod] = /^(MOVED|ASK) \d+ ([^.:]+)/.exec(reply.message) ?? [];
      if (reply.message.startsWith('NOAUTH')) connection.close();
      if (kind === undefined) throw new Error(`${server.name}: ${reply.message.slice(0, 60)}`);
      server = this.cluster.servers.find(({ name }) => name === pod);
      asking = kind === 'ASK' ? [['ASKING']] : [];
    }
    throw new Error(server ? 'too many redirections' : 'no server to ask');
  }

  async #write(key) {
    const { ledger } = this.cluster;
    const write = ledger.next(key);
    const { server, connection } = await this.#send(['SET', write.key, write.value]);
    Object.assign(write, { server: server.name, at: Date.now() });
    ledger.acknowledged |= bit(write.number);
    this.times.push(write.at);
    this.#own.push(write);
    const needed = this.cluster.replicasToConfirmIn(server.shard);
    if (this.waits && (await connection.call('WAIT', needed, WAIT_MS)) >= needed) ledger.confirmed |= bit(write.number);
  }

  async #read(write) {
    const { server, reply } = await this.#send(['GET', write.key]);
    if (reply !== write.value && this.cluster.isFaultFree)
      this.cluster.broke(1, `${server.name} answered ${reply} for ${write.key}, which is ${write.value}`);
  }

  async #step(turn) {
    const index = Math.floor(Math.random() * this.#own.length);
    if (this.#own.length === 0) return this.#write();
    await this.#write(turn % 4 === 0 ? this.#own.splice(index, 1)[0].key : undefined);
    return this.#read(this.#own[index]);
  }

  async #run() {
    for (let turn = 0; !this.isStopped; turn++) {
      const error = await this.#step(turn).then(
        () => undefined,
        ({ message }) => message,
      );
      if (error !== undefined && error !== this.#lastError) this.cluster.note('client', `${this.name}: ${error}`);
      this.#lastError = error ?? this.#lastError;
      await sleep(this.everyMs);
    }
  }

  /** Writes so many keys at once, and has them confirmed. */
  async fill(count) {
    const { ledger, masters, factor, history } = this.cluster;
    const writes = Array.from({ length: count }, () => ledger.next());
    for (const master of masters) {
      const connection = this.cluster.access.connect(this.cluster.access.addressOf(master), { timeoutMs: 30_000 });
      const replies = await connection.send(...writes.map(({ key, value }) => ['SET', key, value]));
      history.assert((await connection.call('WAIT', factor, 20_000)) >= factor, 'the first keys are confirmed');
      connection.close();
      for (const write of writes.filter((_write, index) => replies[index] === 'OK')) {
        write.server = master.name;
        ledger.acknowledged |= bit(write.number);
        ledger.confirmed |= bit(write.number);
        this.#own.push(write);
      }
    }
    history.assert(this.#own.length === count, 'one master takes each of the first keys');
  }
}
