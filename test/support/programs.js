import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { mustRun, run } from './processes.js';

export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'keelhook');

/** Why a test must be skipped for want of a program, or `false`. In CI nothing may be missing. */
export async function lacks(...programs) {
  for (const program of programs) {
    if ((await run('sh', ['-c', 'command -v "$1"', 'sh', program])).code === 0) continue;
    if (process.env.CI) throw new Error(`${program} is not installed`);
    return `${program} is not installed`;
  }
  return false;
}

/** Installs the Debian packages whose file is missing; `files` maps each name to one. Returns why it cannot, or `false`. */
export async function installDebianPackages(files) {
  const missing = Object.keys(files).filter((name) => !existsSync(files[name]));
  if (missing.length === 0) return false;
  if (process.getuid() !== 0 && !process.env.CI) return `${missing.join(', ')} is not installed`;
  const reason = await lacks('apt-get');
  if (reason) return reason;
  const env = { DEBIAN_FRONTEND: 'noninteractive' };
  const apt = (...args) => mustRun('apt-get', ['-qq', '-o', 'DPkg::Lock::Timeout=120', ...args], { env });
  await apt('update');
  await apt('install', '-y', '--no-install-recommends', ...missing);
  return false;
}

/** A directory of programs from conda-forge, installed on first use. */
export function condaEnvironment(name, packages) {
  const prefix = join(CACHE, name);
  const stamp = join(prefix, '.installed');
  return {
    prefix,
    bin: (program) => join(prefix, 'bin', program),
    /** Returns why it cannot be had, or `false` once it is there. */
    async install() {
      if (existsSync(stamp) && readFileSync(stamp, 'utf8') === packages.join()) return false;
      const reason = await lacks('micromamba');
      if (reason) return reason;
      rmSync(prefix, { recursive: true, force: true });
      await mustRun('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', ...packages]);
      writeFileSync(stamp, packages.join());
      return false;
    },
  };
}

const KUBERNETES_VERSION = process.env.KEELHOOK_TEST_KUBERNETES ?? '1.34.3';

export const kubernetes = condaEnvironment(`kubernetes-${KUBERNETES_VERSION}`, [
  `kubernetes-server=${KUBERNETES_VERSION}`,
  `kubernetes-client=${KUBERNETES_VERSION}`,
  'etcd=3.4.16',
  'coredns=1.8.4',
]);

/** One program of a Debian package, unpacked on first use. Installing the package would start it as a service. */
export function debianProgram(name, program = name) {
  const prefix = join(CACHE, name);
  const path = join(prefix, 'usr/bin', program);
  return {
    path,
    /** Returns why it cannot be had, or `false` once it is there. */
    async install() {
      if (existsSync(path)) return false;
      const reason = await lacks('apt-get', 'dpkg-deb');
      if (reason) return reason;
      mkdirSync(prefix, { recursive: true });
      if (process.getuid() === 0) await mustRun('apt-get', ['-qq', '-o', 'DPkg::Lock::Timeout=120', 'update']);
      await mustRun('sh', ['-c', 'apt-get -qq download "$1" && dpkg-deb -x "$1"_*.deb .', 'sh', name], { cwd: prefix });
      return false;
    },
  };
}
