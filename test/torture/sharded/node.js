// What the checker knows of one run of a server in cluster mode, from asking it over a link that is never cut.
import { Refusal } from '../connection.js';
import { Member } from '../server.js';

/** Of a pod or a claim. */
export const shardOf = (name) => Number(name.split('-').at(-2));

export class Node extends Member {
  info = {};

  get shard() {
    return shardOf(this.name);
  }

  get isMaster() {
    return this.container.isRunning && this.info.role === 'master';
  }

  get isReplicating() {
    return this.container.isRunning && this.info.master_link_status === 'up';
  }

  async sample() {
    if (!this.container.isRunning || this.container.isFrozen) return;
    const [info] = await this.connection.send(['INFO', 'replication', 'persistence']).catch(() => []);
    if (info instanceof Refusal && info.message.startsWith('NOAUTH')) this.reconnect();
    if (typeof info !== 'string') return;
    const before = this.describe();
    this.info = Object.fromEntries(info.split('\r\n').map((line) => line.split(/:(.*)/, 2)));
    if (this.describe() !== before) this.cluster.note('server', `${this.name}: ${this.describe()}`);
  }

  describe() {
    const { role, master_host: host, master_link_status: link, slave_priority: priority } = this.info;
    const place = role === 'master' ? 'master' : `replica of ${host}, link ${link}, priority ${priority}`;
    return `${place}${this.info.min_slaves_good_slaves === undefined ? '' : ', held'}`;
  }

  /** By key, all that it has, whichever slots it serves. */
  async contents() {
    const keys = await this.call('KEYS', '*');
    const [, ...values] = await this.connection.send(['READONLY'], ...keys.map((key) => ['GET', key]));
    return new Map(keys.map((key, index) => [key, values[index]]));
  }
}
