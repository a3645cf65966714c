// The runner works in network, mount and PID namespaces of its own: nothing gets out, and nothing is left behind.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { lacksControlPlane } from '../support/lab/control-plane.js';
import { installDebianPackages, lacks } from '../support/programs.js';
import { installRedis } from '../support/redis/server.js';
import { BUILDS } from './node/images.js';

const MARK = 'TORTURE_SANDBOX';
const PACKAGES = {
  nftables: '/usr/sbin/nft',
  iproute2: '/bin/ip',
  'busybox-static': '/bin/busybox',
  strace: '/usr/bin/strace',
};

/** The runner's scratch space, on a tmpfs that only the sandbox sees. */
export const STATE = '/run/torture';

export const isInSandbox = process.env[MARK] === '1' && process.ppid === 1;

/** Why the runner cannot work here with these builds of the server, or `false`. Installs what it can. */
export async function lacksSandbox(servers) {
  if (process.getuid?.() !== 0) {
    if (process.env.CI) throw new Error('the fault histories need root');
    return 'the fault histories need root';
  }
  let reason =
    (await lacks('unshare', 'nsenter', 'setpriv')) || (await installDebianPackages(PACKAGES)) || (await installRedis());
  for (const server of servers) reason ||= await BUILDS[server].conda?.install();
  return reason || lacksControlPlane();
}

/** Runs this same command inside the sandbox, and returns its exit code. */
export async function runInSandbox() {
  const namespaces = ['--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
  // The shell stays as PID 1, to reap the control plane's orphans.
  const init = `mount -t tmpfs -o mode=755 tmpfs /run && mkdir ${STATE} && "$@"; exit $?`;
  const child = spawn(
    'setpriv',
    ['--pdeathsig=KILL', 'unshare', ...namespaces, 'bash', '-c', init, 'init', ...process.argv],
    {
      // In a session of its own, or the kernel would thaw frozen servers when the calling shell ends.
      detached: true,
      stdio: ['ignore', 'inherit', 'inherit'],
      env: { ...process.env, [MARK]: '1', PATH: `${process.env.PATH}:/usr/sbin:/sbin` },
    },
  );
  const [code] = await once(child, 'exit');
  return code ?? 1;
}
