// One container of a RedisCluster on loopback: the rendered scripts and a real server, with only paths and the port changed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { REDIS_PROTOCOL } from '#dist/operators/redis/live/connection.js';
import { readServer } from '#dist/operators/redis/live/server-replies.js';
import { sync } from '../offline.js';
import { scratch } from '../paths.js';
import { eventually, freePorts, run } from '../processes.js';
import { redis, redisCluster } from './index.js';
import { SERVER_BINARY, withRedis } from './server.js';

const LOOPBACK_ONLY = '#!/bin/sh\ncase $* in *" -h 127."*) exec /usr/bin/timeout "$@" ;; esac\nexit 1\n';

export class LoopbackPod {
  #child;

  static async create(t, { component = 'redis', password } = {}) {
    const pod = new LoopbackPod();
    // Before the directory is removed.
    t.teardown(() => pod.kill());
    const [port] = await freePorts(1);
    Object.assign(pod, { root: scratch(t), port, component, password });
    for (const directory of ['bin', 'data', 'run/redis']) mkdirSync(pod.path(directory), { recursive: true });
    symlinkSync(SERVER_BINARY, pod.path('bin/redis-server'));
    // Every call to a peer goes through it, and the names of pods must not be looked up outside a cluster.
    writeFileSync(pod.path('bin/timeout'), LOOPBACK_ONLY, { mode: 0o755 });
    for (const user of ['admin', 'replica', 'sentinel']) pod.write(`etc/redis-users/${user}`, `${user}Password`);
    if (password !== undefined) pod.write('etc/redis-password/password', password);
    return pod;
  }

  path(name) {
    return join(this.root, name);
  }

  write(name, text) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text);
  }

  read(name) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8') : undefined;
  }

  /** `directives` go into the user's ConfigMap, and `alone` is the permission to promote itself. */
  async start({ directives = '', alone } = {}) {
    const data = { 'config-file': `bind 127.0.0.1\n${directives}` };
    const related = [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'demo-redis', namespace: 'default' }, data },
    ];
    const { child } = await sync(redis, redisCluster({ redis: { replicas: 2 }, sentinel: { replicas: 3 } }), {
      related,
    });
    for (const [name, text] of Object.entries(child('ConfigMap', 'demo-redis-conf').data)) {
      const local = text
        .replace(/\/(?:etc\/redis|run\/redis|data\b)/g, (path) => this.root + path)
        .replace(/\b2?6379\b/g, this.port);
      this.write(`etc/redis/${name}`, name === 'sentinel.conf' ? `${local}bind 127.0.0.1\n` : local);
    }
    rmSync(this.path('etc/redis/alone'), { force: true });
    if (alone !== undefined) this.write('etc/redis/alone', alone);
    const [{ env }] = child('StatefulSet', `demo-${this.component}`).spec.template.spec.containers;
    this.env = {
      ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
      ...{ POD_NAME: `demo-${this.component}-0`, NAMESPACE: 'default', PATH: `${this.path('bin')}:/usr/bin:/bin` },
    };
    // In a process group of its own, which stands in for the container.
    this.#child = spawn('/bin/sh', [this.path('etc/redis/run.sh')], { env: this.env, detached: true, stdio: 'ignore' });
    this.exited = once(this.#child, 'exit');
    const isUp = async () => (this.component === 'redis' ? !(await this.info()).isLoading : this.as('admin', 'PING'));
    await eventually('the process to start', isUp);
  }

  /** As one of the internal users. */
  as(account, ...command) {
    return this.#signedIn(account, (send) => send(...command));
  }

  #signedIn(account, use) {
    return REDIS_PROTOCOL.open({ host: '127.0.0.1', port: this.port }, AbortSignal.timeout(5000), async (send) => {
      await send(
        'AUTH',
        account === 'admin' ? 'keelhook' : `keelhook-${account}`,
        this.read(`etc/redis-users/${account}`),
      );
      return use(send);
    });
  }

  /** As a client. */
  ask(...command) {
    return withRedis({ host: '127.0.0.1', port: this.port, password: this.password }, (send) => send(...command));
  }

  /** What Keelhook observes. */
  info() {
    return this.#signedIn('admin', readServer);
  }

  until(what, test) {
    return eventually(what, async () => {
      const info = await this.info();
      return (await test(info)) && info;
    });
  }

  async script(name, ...args) {
    return (await run('/bin/sh', [this.path(`etc/redis/${name}`), ...args], { env: this.env })).code;
  }

  /** As the kubelet does. Resolves to the exit code. */
  async stop() {
    await this.script('pre-stop.sh');
    this.#child.kill('SIGTERM');
    const [code] = await this.exited;
    await this.kill();
    return code;
  }

  async kill() {
    const child = this.#child;
    this.#child = undefined;
    try {
      if (child !== undefined) process.kill(-child.pid, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
    await this.exited;
  }
}
