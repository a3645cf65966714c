// One container of a RedisCluster on loopback: the rendered scripts and a real server, with only paths and the port changed.
import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { REDIS_PROTOCOL } from '#dist/operators/redis/live/connection.js';
import { readServer } from '#dist/operators/redis/live/server-replies.js';
import { sync } from '../offline.js';
import { scratch } from '../paths.js';
import { eventually, run } from '../processes.js';
import { redis, redisCluster } from './index.js';
import { SERVER_BINARY, withRedis } from './server.js';

const LOOPBACK_ONLY = '#!/bin/sh\ncase $* in *" -h 127."*) exec /usr/bin/timeout "$@" ;; esac\nexit 1\n';

/** TLS takes the port after the plain one. They are below those that the kernel gives to outgoing connections. */
function freePortPair() {
  return eventually('two free ports in a row', async () => {
    const port = 2 * randomInt(5000, 13_000);
    for (const candidate of [port, port + 1]) {
      const server = createServer().listen(candidate, '127.0.0.1');
      await once(server, 'listening');
      await once(server.close(), 'close');
    }
    return port;
  });
}

async function render(directives) {
  const data = { 'config-file': `bind 127.0.0.1\n${directives}` };
  const related = [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'demo-redis', namespace: 'default' }, data },
  ];
  return (await sync(redis, redisCluster({ redis: { replicas: 2 }, sentinel: { replicas: 3 } }), { related })).child;
}

export class LoopbackPod {
  #child;

  static async create(t, { component = 'redis', password, build } = {}) {
    const pod = new LoopbackPod();
    const port = await freePortPair();
    Object.assign(pod, { root: scratch(t), port, component, password });
    // The last teardown runs first, so this comes before the directory is removed.
    t.teardown(() => pod.kill());
    for (const directory of ['bin', 'data', 'run/redis', 'run/redis-socket'])
      mkdirSync(pod.path(directory), { recursive: true });
    const programs = build ? readdirSync(build).filter((name) => /^(?:redis|valkey)-/.test(name)) : [];
    for (const name of programs) symlinkSync(join(build, name), pod.path(`bin/${name}`));
    if (!build) symlinkSync(SERVER_BINARY, pod.path('bin/redis-server'));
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
    // By renaming, since a shell may be in the middle of reading the old file.
    writeFileSync(this.path('draft'), text);
    renameSync(this.path('draft'), this.path(name));
  }

  read(name) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8') : undefined;
  }

  /** What the kubelet mounts. `child(kind, name)` finds an object. */
  refresh(child) {
    for (const [name, text] of Object.entries(child('ConfigMap', 'demo-redis-conf').data)) {
      const local = text
        .replace(/\/(?:etc\/redis|run\/redis|data\b)/g, (path) => this.root + path)
        .replace(/\b2?63(79|80)\b/g, (_port, end) => this.port + Number(end) - 79);
      this.write(`etc/redis/${name}`, name === 'sentinel.conf' ? `${local}bind 127.0.0.1\n` : local);
    }
    const { volumes, containers } = this.template.spec;
    for (const { name, secret } of volumes.filter(({ name }) => ['acl', 'tls', 'password'].includes(name))) {
      const { mountPath } = containers[0].volumeMounts.find((mount) => mount.name === name);
      for (const [key, data] of Object.entries(child('Secret', secret.secretName)?.data ?? {}))
        this.write(`${mountPath}/${key}`, Buffer.from(data, 'base64'));
    }
  }

  /** `directives` go into the user's ConfigMap, unless `child` finds the children. With `alone`, it may promote itself. */
  async start({ directives = '', alone, child } = {}) {
    child ??= await render(directives);
    this.template = child('StatefulSet', `demo-${this.component}`).spec.template;
    for (const name of ['acl', 'tls']) rmSync(this.path(`etc/redis-${name}`), { recursive: true, force: true });
    this.refresh(child);
    const isSecured = this.template.spec.volumes.some(({ name }) => name === 'tls');
    const read = (name) => this.read(`etc/redis-tls/${name}`);
    Object.assign(this, { isSecured, tls: { cert: read('tls.crt'), key: read('tls.key'), ca: read('ca.crt') } });
    rmSync(this.path('etc/redis/alone'), { force: true });
    if (alone !== undefined) this.write('etc/redis/alone', alone);
    const [{ env }] = this.template.spec.containers;
    this.env = {
      ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
      ...{
        POD_NAME: `demo-${this.component}-0`,
        POD_IP: '127.0.0.1',
        NAMESPACE: 'default',
        PATH: `${this.path('bin')}:/usr/bin:/bin`,
      },
    };
    const output = openSync(this.path('output'), 'w');
    // In a process group of its own, which stands in for the container.
    this.#child = spawn('/bin/sh', [this.path('etc/redis/run.sh')], {
      env: this.env,
      detached: true,
      stdio: ['ignore', output, output],
    });
    closeSync(output);
    this.exited = once(this.#child, 'exit');
    const isUp = async () => (this.component === 'redis' ? !(await this.info()).isLoading : this.as('admin', 'PING'));
    await eventually('the process to start', isUp).catch((error) => {
      throw new Error(`${error.message}\n${this.read('output')}`);
    });
  }

  /** As one of the internal users. */
  as(account, ...command) {
    return this.#signedIn(account, (send) => send(...command));
  }

  asKeelhook(use) {
    return this.#signedIn('admin', use);
  }

  #signedIn(account, use) {
    const endpoint = this.isSecured ? { port: this.port + 1, tls: this.tls } : { port: this.port };
    return REDIS_PROTOCOL.open({ host: '127.0.0.1', ...endpoint }, AbortSignal.timeout(5000), async (send) => {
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
