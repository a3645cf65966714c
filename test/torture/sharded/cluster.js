// One RedisCluster in cluster mode, with its clients.
import { Cluster } from '../cluster.js';
import { Checker } from './checker.js';
import { ClusterClient } from './client.js';
import { Ledger } from './ledger.js';
import { Node, shardOf } from './node.js';
import { recoverAndJudge } from './recovery.js';

/** So that most moves have keys to move. */
const FIRST_KEYS = 2000;

/** Its `setup` has `shards` and `factor` in place of `replicas` and `sentinels`. */
export class ShardedCluster extends Cluster {
  judges(id) {
    this.ledger = new Ledger(id);
    return { checker: new Checker(this), Server: Node };
  }

  get shape() {
    const { shards, factor } = this.setup;
    return { mode: 'cluster', redis: { replicas: shards * (factor + 1), replicationFactor: factor } };
  }

  async startClients(pace) {
    const waiting = new ClusterClient(this, 'waiting', pace);
    await waiting.fill(this.setup.keys ?? FIRST_KEYS);
    this.clients = { waiting, plain: new ClusterClient(this, 'plain', { ...pace, waits: false }) };
    for (const client of Object.values(this.clients)) client.start();
    await this.write(10);
  }

  get factor() {
    return this.live.spec.redis.replicationFactor;
  }

  get shardCount() {
    return this.live.spec.redis.replicas / (this.factor + 1);
  }

  get isSettled() {
    const { metadata, spec, status } = this.live ?? {};
    if (status === undefined || status.observedGeneration !== metadata.generation) return false;
    const conditions = ['Ready', 'Progressing', 'Degraded'].map((type) => this.condition(type).status);
    return (
      conditions.join() === 'True,False,False' &&
      this.tenant.pods.every((pod) => pod.isReady && !pod.isEnding) &&
      this.masters.length === this.shardCount &&
      this.servers.filter(({ isReplicating }) => isReplicating).length === spec.redis.replicas - this.shardCount
    );
  }

  get isMoving() {
    const { move } = this.live.status;
    const hasJob = this.tenant.pods.some(({ runsOnce, container }) => runsOnce && container?.isRunning);
    return move?.attemptTime !== undefined && (move.method === 'Atomic' || hasJob);
  }

  get masters() {
    return this.servers.filter(({ isMaster }) => isMaster);
  }

  get master() {
    return this.masters[0];
  }

  /** `which` is a number, `source` or `target` for those of the move that is under way, `masters` or `all`. */
  shard(which) {
    const { move } = this.live.status;
    const indexes = [...new Set(this.servers.map(({ shard }) => shard))];
    const index = { source: move?.from, target: move?.to }[which] ?? indexes[(Number(which) || 0) % indexes.length];
    const chosen = { all: this.servers, masters: this.masters }[which];
    const servers = chosen ?? this.servers.filter(({ shard }) => shard === index);
    const master = servers.find(({ isMaster }) => isMaster);
    return { servers, master, sentinels: [], replicas: servers.filter((server) => server !== master) };
  }

  replicasToConfirmIn(shard) {
    const pods = this.tenant.pods.filter(({ isServer, name }) => isServer && shardOf(name) === shard);
    return Math.max(this.factor, pods.length - 1);
  }

  reshape(shards, factor = this.factor) {
    return this.edit({ redis: { replicas: shards * (factor + 1), replicationFactor: factor } });
  }

  recoverAndJudge() {
    return recoverAndJudge(this);
  }
}
