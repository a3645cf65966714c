// A sharded RedisCluster with real pods. KEELHOOK_TEST_REDIS=8.8 or valkey chooses another server than Redis 7.0.
import { startLab } from '../lab/index.js';
import { scratch } from '../paths.js';
import { eventually } from '../processes.js';
import { redis, redisCluster } from './index.js';
import { installServer, LiveRedis, loadServerImage, SLOW } from './lab.js';
import { withRedis } from './server.js';
import { slotOf } from './slots.js';
import { StockClient, useClusterDns } from './stock-client.js';

export const SERVER = process.env.KEELHOOK_TEST_REDIS ?? '7.0';
export const install = () => installServer(SERVER);

export async function startShardLab(t, node, { server = SERVER, ...options } = {}) {
  useClusterDns();
  const image = await loadServerImage(node, scratch(t), server);
  const lab = await startLab(t, [redis], { plane: node.plane, ...options });
  await lab.startDriver();
  return { lab, image };
}

/** Reads and fills the masters of any Redis Cluster. `connect(pod, use)` runs `use(send)` on one. */
export class Keys {
  filled = 0;

  constructor(pods, connect) {
    Object.assign(this, { pods, connect });
  }

  /** Each with its pod and its ranges of slots. */
  async masters() {
    const read = async (pod) => {
      const table = await this.connect(pod, (send) => send('CLUSTER', 'NODES'));
      const words = /^.* myself,master.*$/m.exec(table)?.[0].trim().split(' ').slice(8) ?? [];
      const ranges = words.filter((word) => /^\d/.test(word)).map((word) => word.split('-').map(Number));
      return ranges.length > 0 ? { pod, ranges: ranges.map(([first, last = first]) => [first, last]) } : [];
    };
    return (await Promise.all((await this.pods()).map(read))).flat();
  }

  async fill(count) {
    const keys = Array.from({ length: count }, (_, index) => `filled-${index}`);
    for (const { pod, ranges } of await this.masters()) {
      const own = keys.filter((key) => owns(ranges, key));
      await this.connect(pod, async (send) => {
        for (let start = 0; start < own.length; start += 5000)
          await Promise.all(own.slice(start, start + 5000).map((key) => send('SET', key, key)));
        await send('WAIT', 1, 2000);
      });
    }
    this.filled = count;
  }

  /** Compares what the masters have with the filled keys and `written`. A stray key is on a master without its slot. */
  async audit(written) {
    const [found, stray, counts] = [new Set(), [], []];
    for (const { pod, ranges } of await this.masters()) {
      counts.push(ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0));
      // KEYS and DBSIZE count the keys of other masters' slots too.
      for (const key of await this.connect(pod, (send) => send('KEYS', '*'))) {
        if (owns(ranges, key)) found.add(key);
        else stray.push(key);
      }
    }
    const expected = [...Array.from({ length: this.filled }, (_, index) => `filled-${index}`), ...written];
    return { expected: expected.length, lost: expected.filter((key) => !found.has(key)), stray, counts };
  }
}

function owns(ranges, key) {
  const slot = slotOf(key);
  return ranges.some(([first, last]) => first <= slot && slot <= last);
}

export class LiveShards extends LiveRedis {
  keys = new Keys(
    () => this.pods(),
    (pod, use) => this.connect(pod, use),
  );

  /** Three shards of two servers, unless `spec.redis` says otherwise. `login` is how a test signs in. It is not waited for. */
  static async create(lab, namespace, { name = 'demo', login, ...spec }) {
    const whole = { mode: 'cluster', ...spec, redis: { replicas: 6, replicationFactor: 1, ...spec.redis } };
    const parent = await lab.api.create(redisCluster(whole, { name, namespace }));
    return Object.assign(new LiveShards(), { lab, name, namespace, parent, login });
  }

  async pods() {
    return (await super.pods()).filter(({ metadata }) => metadata.name.startsWith(`${this.name}-shard-`));
  }

  connect({ status }, use) {
    return withRedis({ host: status.podIP, idleMs: 60_000, connectMs: 3000, ...this.login }, use);
  }

  ask(pod, ...command) {
    return this.connect(pod, (send) => send(...command));
  }

  startClient(t, options = this.login) {
    this.client = new StockClient(`${this.name}-redis.${this.namespace}.svc`, options);
    t.teardown(() => this.client.stop());
  }

  async masterOf(shard) {
    const { master } = (await this.status()).shards.find(({ index }) => index === shard);
    return this.lab.api.get({ apiVersion: 'v1', kind: 'Pod' }, this.namespace, master);
  }

  /** Waits until these pods have servers of another run, and all is well again. */
  async afterRestart(pods, harm) {
    const { members } = (await this.status()).redis;
    await harm();
    const names = pods.map(({ metadata }) => metadata.name);
    return this.settled(({ redis }) => names.every((name) => redis.members[name]?.id !== members[name].id));
  }

  /** Resolves to the move in the status, once a server says that it is in the middle of it. */
  duringMove() {
    const isUnderWay = async () => {
      const { move } = await this.status();
      if (move?.attemptTime === undefined) return false;
      const isMoving = await this.connect(await this.masterOf(move.to), async (send) => {
        const questions = [['NODES'], ['INFO'], ['GETSLOTMIGRATIONS']];
        const answers = await Promise.all(questions.map((words) => send('CLUSTER', ...words).catch(() => '')));
        return /-<-|active_tasks:1|,state,(?!success|failed|cancelled)/.test(answers.join());
      });
      return isMoving && move;
    };
    return eventually('slots to move', isUnderWay, { ...SLOW, every: 10 });
  }

  /** What must hold after every step. With `isGentle`, no write is lost and no call fails. */
  async verify(t, shards, { isGentle }) {
    const { client } = this;
    const wanted = client.confirmed.length + 50;
    await eventually('more writes', () => client.confirmed.length >= wanted);
    const { expected, lost, stray, counts } = await this.keys.audit([
      ...client[isGentle ? 'acknowledged' : 'confirmed'],
    ]);
    t.strictSame(lost.slice(0, 5), [], `none of ${expected} keys is lost`, { lost: lost.length });
    t.strictSame(stray.slice(0, 5), [], 'none is also on another master');
    const share = Math.floor(16_384 / shards);
    t.strictSame(
      counts.map((count) => Math.min(Math.abs(count - share), Math.abs(count - share - 1))),
      Array(shards).fill(0),
      `the slots are balanced: ${counts}`,
    );
    const { failures, pause } = client.take();
    if (isGentle) t.strictSame([...new Set(failures)], [], 'no call of the client has failed');
    t.comment(
      `the longest pause in writes was ${pause.toFixed(1)} s; ${failures.length} calls failed ${[...new Set(failures)].slice(0, 3)}`,
    );
  }
}
