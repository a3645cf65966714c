// Judges a sharded cluster by what its servers and volumes hold.
import { existsSync, readFileSync } from 'node:fs';
import { bit, sizeOf } from '../ledger.js';
import { shardOf } from './node.js';

const NODE_FILE_NOT_SAVED = "Fatal: can't update cluster config file";
const LOG_NOT_WRITTEN = "AOF write error when the AOF fsync policy is 'always'";
const NO_ROOM = 'No space left on device';
const KEY_OF_ANOTHER_CERTIFICATE = 'key values mismatch';

const hasLog = ({ path }) => existsSync(`${path}/appendonlydir/appendonly.aof.manifest`);
const time = (at) => new Date(at).toISOString().slice(11, 23);

export class Checker {
  constructor(cluster) {
    this.cluster = cluster;
  }

  tick() {
    for (const claim of this.cluster.tenant.claims.values()) claim.topUp();
  }

  onExit({ container: { cause, wasKilled, log }, pod, name }) {
    const endedWith = (line) => cause === undefined && readFileSync(log, 'latin1').includes(line);
    if (pod.claim.wasFilled && endedWith(NODE_FILE_NOT_SAVED))
      this.cluster.history.count('outcomes', 'a server ended, with no room for its node file');
    else if (pod.claim.wasFilled && endedWith(LOG_NOT_WRITTEN))
      this.cluster.history.count('outcomes', "a move's lone target ended, with no room for its log");
    else if (pod.claim.wasFilled && endedWith(NO_ROOM) && !endedWith('Ready to accept') && !hasLog(pod.claim))
      this.cluster.history.count('outcomes', 'a server with no data did not start, with no room for a new log');
    else if (endedWith(KEY_OF_ANOTHER_CERTIFICATE) && !endedWith('Server initialized'))
      this.cluster.history.count('outcomes', 'a server did not start, as its certificate was being renewed');
    else if (cause === undefined) this.cluster.broke(5, `${name} ended by itself`);
    else if (wasKilled && this.cluster.isFaultFree) this.cluster.broke(5, `${name} was killed by ${cause.text}`);
  }

  async idle() {}

  /** `held` was on this claim's volume. What no other volume of the shard that is in use has, a fault has destroyed. */
  excuse(held, why, claim) {
    const { cluster } = this;
    const [name] = [...cluster.tenant.claims].find(([, one]) => one === claim);
    const isInUse = (other) => Number(other.split('-').at(-1)) <= cluster.factor;
    const left = [...cluster.tenant.claims]
      .filter(([other, one]) => shardOf(other) === shardOf(name) && (one === claim || isInUse(other)))
      .reduce((set, [, one]) => set | cluster.onVolume(one), 0n);
    cluster.ledger.excused |= held & ~left;
    if (held & ~left) cluster.note('checker', `${why} destroyed the last copy of ${sizeOf(held & ~left)} writes`);
  }

  async judgeEnd() {
    const { cluster } = this;
    const all = new Map();
    for (const master of cluster.masters) {
      const contents = await master.contents();
      this.#judgeKeys(master, contents, all);
      for (const replica of cluster.servers.filter(({ shard, isMaster }) => shard === master.shard && !isMaster)) {
        const isSame = async () => {
          const copy = await replica.contents();
          return copy.size === contents.size && [...copy].every(([key, value]) => contents.get(key) === value);
        };
        if (!(await cluster.until(isSame, 10))) cluster.broke(4, `${replica.name} is no copy of ${master.name}`);
      }
    }
    this.#judgeWrites(all);
    await this.#judgeSlots();
  }

  #judgeKeys({ name }, contents, all) {
    const { cluster } = this;
    for (const [key, value] of contents) {
      if (!key.startsWith(`${cluster.ledger.id}:`)) cluster.broke(4, `${name} has ${key}, which is another cluster's`);
      else if (typeof value !== 'string') cluster.broke(2, `${name} has ${key}, but not its slot`);
      else all.set(key, value);
    }
  }

  #judgeWrites(all) {
    const { cluster } = this;
    const { ledger, isFaultFree } = cluster;
    const promised = (isFaultFree ? ledger.acknowledged : ledger.confirmed) & ~ledger.excused;
    // A later write that replaced it may itself have been destroyed.
    const destroyed = new Set(ledger.writes.filter(({ number }) => ledger.excused & bit(number)).map(({ key }) => key));
    const lost = ledger.writes.filter(
      ({ number, key }) => promised & bit(number) && !destroyed.has(key) && !(ledger.numberOf(all.get(key)) >= number),
    );
    if (lost.length === 0) return;
    const some = [lost[0], lost.at(-1)].map(({ key, server, at }) => `${key} on ${server} at ${time(at)}`);
    cluster.broke(isFaultFree ? 1 : 2, `${lost.length} promised writes are lost, from ${some.join(' to ')}`);
  }

  async #judgeSlots() {
    const { cluster } = this;
    const counts = [];
    for (const master of cluster.masters) {
      const lines = (await master.call('CLUSTER', 'NODES')).trim().split('\n');
      const foreign = lines.find((line) => /,db-shard-/.test(line) && !line.includes(`.${cluster.namespace}.svc`));
      if (foreign) cluster.broke(4, `${master.name} knows ${foreign}`);
      const ranges = lines
        .find((line) => line.includes('myself'))
        .split(' ')
        .slice(8);
      const sizes = ranges
        .map((range) => range.split('-').map(Number))
        .map(([first, last = first]) => last - first + 1);
      counts.push(sizes.reduce((sum, size) => sum + size, 0));
    }
    const isBalanced = Math.max(...counts) - Math.min(...counts) <= 1;
    if (!isBalanced || counts.reduce((sum, count) => sum + count) !== 16_384)
      cluster.broke(7, `the masters have ${counts.join(', ')} slots`);
    const reported = cluster.live.status.shards.map(({ slotCount }) => slotCount);
    if (reported.join() !== counts.join())
      cluster.broke(6, `the status has ${reported} slots, and the masters ${counts}`);
  }
}
