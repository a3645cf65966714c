// One run of a pod's container: its command as PID 1 of new PID, mount and UTS namespaces.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { EXTRA_ARGUMENTS } from './images.js';
import { ADDRESSES } from './network.js';
import { quote } from './shell.js';

/** Servers and probes must starve neither the runner's DNS nor the sentinels, which go into TILT mode after 2 s. */
export const NICENESS = 15;

const DEVICES = ['/dev/null', '/dev/random', '/dev/urandom', '/dev/zero'];
const TERMINATION_LOG = '/dev/termination-log';

/** `undefined` when the process has ended meanwhile. */
function unlessGone(action) {
  try {
    return action();
  } catch (error) {
    if (!['ENOENT', 'ESRCH', 'EACCES'].includes(error.code)) throw error;
  }
}

export class Container {
  isRunning = true;
  startedAt = new Date();
  /** Why it is ending, once someone has told it to: `{ text, isFault }`. */
  cause;
  #freezes = 0;

  /** `mounts` are `[source, target]`. */
  constructor(pod, { root, log, mounts, env, extraArguments }) {
    const [spec] = pod.object.spec.containers;
    const { runAsUser = 0, runAsGroup = 0 } = { ...pod.object.spec.securityContext, ...spec.securityContext };
    Object.assign(this, { pod, spec, root, log, user: runAsUser, group: runAsGroup });
    this.variables = Object.entries(env)
      .map(([name, value]) => quote(`${name}=${value}`))
      .join(' ');
    this.#writeRoot(mounts, extraArguments);
    const expanded = (word) => word.replaceAll('$$', () => '$');
    const command = [...spec.command, ...(spec.args ?? [])].map(expanded).map(quote).join(' ');
    const script = [
      'exec 2>&1',
      // /proc is still the sandbox's, so this is the number by which the runner knows the process.
      'read -r pid rest </proc/self/stat',
      `echo ${pod.name} >/proc/sys/kernel/hostname`,
      `mount --no-mtab --all --fstab ${root}/fstab`,
      `exec env -i ${this.variables} /usr/bin/unshare --root=${root} --wd=/ --setuid=${this.user} --setgid=${this.group} \
        /bin/sh -c 'echo "$0" >&3; exec "$@" 3>&-' "$pid" ${command}`,
    ].join('\n');
    const output = openSync(log, 'a');
    chmodSync(log, 0o666);
    const namespaces = [`--net=${pod.link.path}`, 'unshare', '--mount', '--pid', '--uts', '--fork'];
    const child = spawn('nice', [`-n${pod.isServer ? NICENESS : 0}`, 'nsenter', ...namespaces, 'sh', '-ec', script], {
      stdio: ['ignore', output, 'ignore', 'pipe'],
      env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' },
    });
    closeSync(output);
    this.exited = once(child, 'exit').then(([code]) => {
      this.isRunning = false;
      this.finishedAt = new Date();
      this.exitCode = this.wasKilled ? 137 : (code ?? 137);
      this.message = unlessGone(() => readFileSync(join(root, TERMINATION_LOG), 'utf8')) || undefined;
    });
    const announced = once(createInterface({ input: child.stdio[3] }), 'line').then(
      ([pid]) => (this.pid = Number(pid)),
    );
    this.started = Promise.race([announced, this.exited]);
  }

  #writeRoot(mounts, extraArguments) {
    const { root, pod } = this;
    const all = [...mounts, ...DEVICES.map((path) => [path, path])];
    for (const path of ['/dev/shm', '/etc', '/proc', '/tmp', ...mounts.map(([, target]) => target)])
      mkdirSync(join(root, path), { recursive: true });
    for (const path of [...DEVICES, TERMINATION_LOG]) writeFileSync(join(root, path), '');
    chmodSync(join(root, TERMINATION_LOG), 0o666);
    chmodSync(join(root, 'dev/shm'), 0o1777);
    for (const [number, name] of ['stdin', 'stdout', 'stderr'].entries())
      symlinkSync(`/proc/self/fd/${number}`, join(root, 'dev', name));
    if (!this.spec.securityContext?.readOnlyRootFilesystem) chmodSync(join(root, 'tmp'), 0o1777);
    for (const name of ['bin', 'lib', 'lib64']) symlinkSync(`usr/${name}`, join(root, name));
    const { namespace } = pod.object.metadata;
    const files = {
      '/fstab': [
        ...all.map(([source, target]) => `${source} ${root}${target} none bind`),
        `proc ${root}/proc proc defaults`,
      ],
      '/etc/nsswitch.conf': ['hosts: files dns'],
      '/etc/hosts': [
        '127.0.0.1 localhost',
        `${pod.ip} ${pod.name}.${pod.object.spec.subdomain}.${namespace}.svc.cluster.local ${pod.name}`,
      ],
      // A kubelet's search list, with the likeliest domain first and no IPv6, to spare the runner five queries in six.
      '/etc/resolv.conf': [
        `nameserver ${ADDRESSES.dns}`,
        `search cluster.local ${namespace}.svc.cluster.local svc.cluster.local`,
        'options ndots:5 no-aaaa',
      ],
      [EXTRA_ARGUMENTS]: [extraArguments],
    };
    for (const [path, lines] of Object.entries(files)) writeFileSync(join(root, path), `${lines.join('\n')}\n`);
  }

  /** Runs a probe or hook inside. Returns whether it succeeded in time. */
  async exec(command, seconds, output = '/dev/null') {
    if (!this.isRunning) return false;
    const enter = `/usr/bin/nice -n${NICENESS} /usr/bin/nsenter -t ${this.pid} -m -n -p -u -r -w -S ${this.user} -G ${this.group}`;
    const words = command.map(quote).join(' ');
    const script = `export ${this.variables}; exec /usr/bin/timeout -s KILL ${seconds} ${enter} ${words} >>${quote(output)} 2>&1`;
    return (await this.pod.node.shell.run(script)).code === 0;
  }

  terminate() {
    if (this.isRunning) unlessGone(() => process.kill(this.pid, 'SIGTERM'));
  }

  /** When PID 1 dies, the kernel kills the rest. */
  async kill(cause) {
    await this.started;
    if (this.isRunning && !this.wasKilled) {
      Object.assign(this, { cause, wasKilled: true });
      unlessGone(() => process.kill(this.pid, 'SIGKILL'));
    }
    await this.exited;
  }

  /** The ids of its processes, or only of the server's. */
  processes({ onlyServer = false, link = 'pid' } = {}) {
    const namespaceOf = (pid) => unlessGone(() => readlinkSync(`/proc/${pid}/ns/${link}`));
    const own = this.isRunning ? namespaceOf(this.pid) : undefined;
    if (own === undefined) return [];
    const isServer = (pid) =>
      /^(?:redis|valkey)-server/.test(unlessGone(() => readFileSync(`/proc/${pid}/comm`, 'utf8')));
    return readdirSync('/proc').filter(
      (pid) => /^\d+$/.test(pid) && namespaceOf(pid) === own && (!onlyServer || isServer(pid)),
    );
  }

  /** Returns how many processes there were. */
  signal(name, { onlyServer = false } = {}) {
    // For a probe or hook that stops, nsenter stops too. It is outside, so it is found by the namespace of its children.
    const pids = this.processes({ onlyServer, link: name === 'SIGCONT' ? 'pid_for_children' : 'pid' });
    for (const pid of pids) unlessGone(() => process.kill(Number(pid), name));
    return pids.length;
  }

  get isFrozen() {
    return this.#freezes > 0;
  }

  /** Returns the function that thaws it. */
  freeze(options) {
    this.#freezes++;
    // Twice, for a child that was forked during the first pass.
    this.signal('SIGSTOP', options);
    this.signal('SIGSTOP', options);
    return () => --this.#freezes === 0 && this.signal('SIGCONT');
  }
}
