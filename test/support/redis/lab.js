// A RedisCluster with real pods and a client that never stops writing, and the faults that tests inflict on it.
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { redis } from '#dist/operators/redis/index.js';
import { BUILDS } from '../../torture/node/images.js';
import { podsWith, signalProgram } from '../lab/pods.js';
import { conditionOf } from '../presto/index.js';
import { eventually } from '../processes.js';
import { installRedis, SERVER_BINARY, withRedis } from './server.js';
import { Writer } from './writer.js';

export const SLOW = { seconds: 240, every: 250 };
const KEYS_A_STEP = 100;

export function loadRedisImage(node, rootfs, tag) {
  mkdirSync(join(rootfs, 'usr/local/bin'), { recursive: true });
  copyFileSync(SERVER_BINARY, join(rootfs, 'usr/local/bin/redis-server'));
  return node.loadImage(`redis:${tag}`, rootfs, ['redis-cli', SERVER_BINARY]);
}

/** `server` is a key of `BUILDS`. Returns why it cannot be had, or `false`. */
export const installServer = async (server) => (await installRedis()) || (BUILDS[server].conda?.install() ?? false);

export function loadServerImage(node, rootfs, server, image = BUILDS[server].image) {
  const { conda } = BUILDS[server];
  if (conda === undefined) return loadRedisImage(node, rootfs, server);
  const [product, lib] = [server === 'valkey' ? 'valkey' : 'redis', join(rootfs, 'usr/local/lib')];
  mkdirSync(lib, { recursive: true });
  for (const name of ['libssl.so.3', 'libcrypto.so.3']) copyFileSync(join(conda.prefix, 'lib', name), join(lib, name));
  return node.loadImage(image, rootfs, [conda.bin(`${product}-server`), conda.bin(`${product}-cli`)]);
}

export class LiveRedis {
  /** Creates it in a namespace of its own, and starts writing once it is settled. */
  static async create(t, lab, { name, spec, password, config }) {
    const namespace = await lab.createNamespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
    if (password) await lab.createSecret(namespace, 'auth', { password });
    const passwordSecret = password && { name: 'auth', key: 'password' };
    if (config)
      await lab.api.create({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { namespace, name: `${name}-redis` },
        data: config,
      });
    const { apiVersion, kind } = redis.type;
    const parent = await lab.api.create({
      apiVersion,
      kind,
      metadata: { namespace, name },
      spec: { ...spec, passwordSecret },
    });
    const live = Object.assign(new LiveRedis(), { lab, name, namespace, password, parent });
    await live.settled();
    const service = await lab.api.get({ apiVersion: 'v1', kind: 'Service' }, namespace, `${name}-redis`);
    live.target = { host: service.spec.clusterIP, password };
    live.writer = new Writer(live.target);
    t.teardown(() => live.writer.stop());
    return live;
  }

  pods(component = 'redis') {
    return podsWith(this.lab, this.namespace, { 'app.kubernetes.io/component': component });
  }

  async status() {
    return (await this.lab.api.reread(this.parent)).status;
  }

  async masterPod() {
    return this.lab.api.get({ apiVersion: 'v1', kind: 'Pod' }, this.namespace, (await this.status()).redis.masters[0]);
  }

  ask(pod, ...command) {
    return withRedis({ host: pod.status.podIP, password: this.password }, (send) => send(...command));
  }

  askSentinel({ status }, ...command) {
    return withRedis({ host: status.podIP, port: 26379, password: this.password }, (send) =>
      send('SENTINEL', ...command),
    );
  }

  edit(spec) {
    return this.lab.api.patch(this.parent, { spec });
  }

  /** Waits for the latest spec to be reached with every pod in step, and for `also(status)`. */
  async settled(also = () => true) {
    const isSettled = ({ metadata, status }) =>
      status?.observedGeneration === metadata.generation &&
      ['Ready', 'Progressing', 'Degraded'].map((type) => conditionOf(status, type).status).join() ===
        'True,False,False' &&
      also(status);
    return (await this.lab.until(this.parent, `${this.name} to settle`, isSettled, SLOW)).status;
  }

  /** Does `harm` to the master's pod, and waits until that pod runs a new server and all is well again. */
  async afterMasterRestart(harm) {
    const [pod, before] = [await this.masterPod(), await this.status()];
    const { name } = pod.metadata;
    await harm(pod);
    return this.settled((status) => status.redis.members[name].id !== before.redis.members[name].id);
  }

  kill(pod) {
    signalProgram(pod, /valkey/.test(pod.spec.containers[0].image) ? 'valkey-server' : 'redis-server', 'SIGKILL');
  }

  exec(pod, script) {
    return this.lab.mustKubectl(['exec', '-n', this.namespace, pod.metadata.name, '--', 'sh', '-c', script]);
  }

  async moreKeys() {
    const wanted = this.writer.confirmed.length + KEYS_A_STEP;
    await eventually(`${KEYS_A_STEP} more keys in ${this.name}`, () => this.writer.confirmed.length >= wanted, SLOW);
  }

  /** What must hold after every step. Also reports the longest pause in writes during it. */
  async verify(t) {
    await this.moreKeys();
    const keys = [...this.writer.confirmed];
    const values = await withRedis(this.target, (send) => send('MGET', ...keys));
    t.strictSame(
      keys.filter((key, index) => values[index] !== key),
      [],
      `${this.name}: none of ${keys.length} confirmed keys is missing`,
    );
    const writable = [];
    for (const pod of await this.pods()) {
      if (await this.ask(pod, 'SET', 'probe', 1).catch(() => false)) writable.push(pod.metadata.name);
    }
    t.strictSame(writable, (await this.status()).redis.masters, `${this.name}: exactly one pod takes writes`);
    t.comment(`${this.name}: the longest pause in writes was ${this.writer.takePause().toFixed(1)} s`);
  }
}
