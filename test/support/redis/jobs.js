// Backups and restores without a control plane: the rendered Jobs run on loopback, with only paths and addresses changed.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { healthyCluster } from '#dist/model/controllers.js';
import { step } from '#dist/model/settle.js';
import { NOW, stored, sync } from '../offline.js';
import { scratch } from '../paths.js';
import { run } from '../processes.js';
import { installDebianPackages } from '../programs.js';
import { backupOf, endedJob, redisBackup, runningCluster } from './backups.js';
import { address, redis, redisCluster } from './index.js';
import { LoopbackPod } from './pod.js';
import { installS3Tools, S3_LOGIN, s3Tools } from './s3.js';
import { installRedis, SERVER_BINARY } from './server.js';

const BUSYBOX = '/bin/busybox';

export async function installJobPrograms() {
  return (await installRedis()) || (await installDebianPackages({ 'busybox-static': BUSYBOX })) || installS3Tools();
}

/** The programs of each image, by the names that it has for them. */
export const DEBIAN_REDIS = { 'redis-server': SERVER_BINARY, 'redis-cli': '/usr/bin/redis-cli' };

const script = (file, text) => writeFileSync(file, `#!/bin/sh\n${text}\n`, { mode: 0o755 });

/** One namespace, with a cluster `demo`. */
export class LoopbackJobs {
  /** Those of `demo`, in order. */
  servers = [];
  secrets = { 's3-login': { ...S3_LOGIN }, 'demo-redis-internal': { admin: 'adminPassword' } };
  /** What each container has printed. */
  log = '';
  /** Called with the pod's volumes after each container, by its name. */
  after = {};
  #uids = 0;

  /** `images` has the programs of each image of a server. */
  constructor(t, images = { 'redis:7.4': DEBIAN_REDIS }) {
    Object.assign(this, { t, images, root: scratch(t), claims: {} });
  }

  claim(name) {
    this.claims[name] ??= mkdtempSync(join(this.root, 'claim-'));
    return this.claims[name];
  }

  async newServer(image = Object.keys(this.images)[0]) {
    const pod = await LoopbackPod.create(this.t);
    for (const [name, file] of Object.entries(this.images[image])) {
      rmSync(pod.path(`bin/${name}`), { force: true });
      symlinkSync(file, pod.path(`bin/${name}`));
    }
    return pod;
  }

  /** The first is the master, and the others replicate from it. */
  async addServer({ image, directives = '' } = {}) {
    const [pod, [master]] = [await this.newServer(image), this.servers];
    await pod.start({ directives: `repl-diskless-sync-delay 0\n${directives}`, alone: master ? undefined : 'any' });
    if (master) await pod.as('admin', 'REPLICAOF', '127.0.0.1', String(master.port));
    await pod.until('its role', ({ role, isLinkUp }) => (master ? isLinkUp : role === 'master'));
    this.servers.push(pod);
    return pod;
  }

  /** Creates a RedisBackup of `demo`, which has this spec, and syncs it to its end. */
  async backUp(name, spec, { status, related } = {}) {
    const full = { ...spec, redis: { replicas: this.servers.length, ...spec.redis } };
    const { child, children } = await sync(redis, redisCluster(full), { related });
    const others = [...runningCluster(full, child('StatefulSet', 'demo-redis').spec.template, status), ...children];
    const parent = stored(backupOf({}, { name }), { uid: `backup-${++this.#uids}` });
    return (await this.#settle(redisBackup, { parent, children: [], others })).parent;
  }

  /** Resolves to its last status. Its cluster is gone. */
  async delete(backup, deletionPolicy) {
    const parent = stored(
      { ...backup, spec: { ...backup.spec, deletionPolicy } },
      { deletionTimestamp: NOW.toISOString() },
    );
    return (await this.#settle(redisBackup, { parent, children: [], others: [] })).parent.status;
  }

  /** Creates another `demo` with this spec, and syncs it until it has servers or has failed. `pod` has its first PVC. */
  async restore(spec, others = [], pod = undefined) {
    pod ??= await this.newServer(spec.redis?.image);
    this.claims['redis-demo-redis-0'] = pod.path('data');
    const parent = stored(redisCluster(spec), { uid: `cluster-${++this.#uids}` });
    const { parent: settled, children } = await this.#settle(redis, { parent, children: [], others });
    return { pod, status: settled.status, hasServers: children.some(({ kind }) => kind === 'StatefulSet') };
  }

  async #settle(operator, start) {
    let world = start;
    for (let count = 0; count < 6; count++) {
      const synced = await step(operator, world, NOW);
      const { others } = healthyCluster({ ...synced, world: { ...synced.world, children: [] } });
      world = { ...synced.world, others };
      for (const job of world.children.filter(({ kind, status }) => kind === 'Job' && !status)) {
        const [ended, pod] = endedJob(job, await this.#runPod(job.spec.template.spec, [...world.children, ...others]));
        const children = world.children.map((child) => (child === job ? ended : child));
        world = { ...world, children, others: [...world.others, pod] };
      }
    }
    return world;
  }

  async #runPod({ initContainers = [], containers, volumes }, objects) {
    const root = mkdtempSync(join(this.root, 'pod-'));
    const paths = Object.fromEntries(volumes.map((volume) => [volume.name, this.#volume(volume, root, objects)]));
    const exits = {};
    for (const container of [...initContainers, ...containers]) {
      exits[container.name] = await this.#runContainer(container, paths, join(root, `${container.name}.container`));
      if (exits[container.name].exitCode !== 0) break;
      await this.after[container.name]?.(paths);
    }
    return exits;
  }

  #volume({ name, persistentVolumeClaim, configMap, secret }, root, objects) {
    if (persistentVolumeClaim) return this.claim(persistentVolumeClaim.claimName);
    const directory = join(root, name);
    mkdirSync(directory);
    const isMap = ({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === configMap.name;
    const data = configMap ? objects.find(isMap).data : secret ? this.secrets[secret.secretName] : {};
    const items = secret?.items ?? Object.keys(data).map((key) => ({ key, path: key }));
    for (const { key, path } of items) writeFileSync(join(directory, path), data[key]);
    return directory;
  }

  async #runContainer({ image, command: [shell, ...args], env = [], volumeMounts }, paths, root) {
    const bin = this.#image(image, join(root, 'bin'));
    const messageFile = join(root, 'message');
    const mounted = new Map([
      ...volumeMounts.map(({ name, mountPath }) => [mountPath, paths[name]]),
      ['/dev/termination-log', messageFile],
    ]);
    const local = (text) =>
      text.replace(
        /(?<![\w/.])\/(?:data\b|(?:mnt|etc)\/[\w-]+|dev\/termination-log)/g,
        (path) => mounted.get(path) ?? join(root, 'unmounted'),
      );
    const variables = env.flatMap(({ name, value = '', valueFrom: { secretKeyRef: ref } = {} }) => {
      const text = ref ? this.secrets[ref.name][ref.key] : local(value);
      if (text === undefined && !ref.optional) throw new Error(`there is no key ${ref.key} in ${ref.name}`);
      return text === undefined ? [] : [[name, text]];
    });
    const { RCLONE_S3_ENDPOINT: endpoint = '', LOCATION: location = '' } = Object.fromEntries(variables);
    if (location.startsWith(':') && !/^https?:\/\/127\.0\.0\.1:/.test(endpoint))
      throw new Error('not a server of this test');
    const environment = ['-i', `PATH=${bin}`, `HOME=${root}`, ...variables.map((pair) => pair.join('='))];
    const { code, stdout, stderr } = await run('env', [
      ...environment,
      join(bin.split(':')[0], basename(shell)),
      ...args.map(local),
    ]);
    this.log += stdout + stderr;
    return { exitCode: code, message: existsSync(messageFile) ? readFileSync(messageFile, 'utf8') : undefined };
  }

  /** Returns its PATH. rclone's image is Alpine, and so is a server's with that word in its tag. */
  #image(image, bin) {
    mkdirSync(bin, { recursive: true });
    const isTool = image.includes('rclone');
    const isAlpine = isTool || image.endsWith('-alpine');
    const applets = isAlpine ? execFileSync(BUSYBOX, ['--list'], { encoding: 'utf8' }).trim().split('\n') : [];
    for (const name of applets) symlinkSync(BUSYBOX, join(bin, name));
    if (!isAlpine) symlinkSync('/bin/sh', join(bin, 'sh'));
    for (const [name, file] of Object.entries(isTool ? { rclone: s3Tools.bin('rclone') } : this.images[image])) {
      if (name.endsWith('-cli') || name === 'valkey-server') script(join(bin, name), this.#resolving(file));
      else symlinkSync(file, join(bin, name));
    }
    return isAlpine ? bin : `${bin}:${dirname(SERVER_BINARY)}:/bin`;
  }

  /** Stands in for DNS, so that no name is looked up. */
  #resolving(program) {
    const cases = this.servers.map(
      ({ port, isSecured }, ordinal) => `${address(ordinal)}) port=${port + Number(isSecured)} ;;`,
    );
    return `resolve() { case $1 in ${cases.join(' ')} *) exit 1 ;; esac; }
case $1:\${2:-} in
  -h:*) resolve "$2"; shift 4; set -- -h 127.0.0.1 -p "$port" "$@" ;;
  -:--replicaof) resolve "$3"; set -- - --replicaof 127.0.0.1 "$port" ;;
esac
exec ${program} "$@"`;
  }
}
