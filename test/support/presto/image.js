// Images laid out like the official ones, made from conda-forge's Presto and Java, since the lab can pull nothing.
import { cpSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { mustRun } from '../processes.js';
import { condaEnvironment, lacks } from '../programs.js';

const server = condaEnvironment('presto-0.284', ['presto-server=0.284']);
/** The package brings Java 8, which has no --add-opens. The official images have 11 or 17. */
const java = condaEnvironment('openjdk-11', ['openjdk=11']);
export const PYTHON = '/usr/bin/python3';
const PLUGINS = ['tpch', 'password-authenticators', 'resource-group-managers'];

export async function installPresto() {
  return (await lacks(PYTHON, 'curl')) || (await server.install()) || java.install();
}

export async function loadPrestoImage(node, rootfs) {
  for (const part of ['bin', 'lib', ...PLUGINS.map((name) => `plugin/${name}`)]) {
    copyInto(rootfs, join(server.prefix, 'opt/presto-server', part), join('opt/presto-server', part));
  }
  addPython(rootfs);
  await addJava(rootfs, java);
  return node.loadImage('prestodb/presto:0.284', rootfs, [PYTHON, 'curl']);
}

export function copyInto(rootfs, from, to) {
  cpSync(from, join(rootfs, to), { recursive: true, dereference: true });
}

export function linkIn(rootfs, target, path) {
  mkdirSync(dirname(join(rootfs, path)), { recursive: true });
  symlinkSync(target, join(rootfs, path));
}

/** For a launcher that is a Python script. The program itself comes with `loadImage`. */
export function addPython(rootfs) {
  const library = join('lib', basename(realpathSync(PYTHON)));
  cpSync(join('/usr', library), join(rootfs, 'usr', library), { recursive: true });
  linkIn(rootfs, '/usr/local/bin/python3', 'usr/bin/python');
}

/** `jdk` is a conda environment. */
export async function addJava(rootfs, jdk) {
  const home = join(jdk.prefix, 'lib/jvm');
  for (const part of ['bin/java', 'conf', 'lib']) {
    const filter = (path) => !/(?:\.zip|\.sym|_nocoops\w*\.jsa)$/.test(path);
    cpSync(join(home, part), join(rootfs, 'opt/java', part), { recursive: true, dereference: true, filter });
  }
  linkIn(rootfs, '/opt/java/bin/java', 'usr/bin/java');
  linkIn(rootfs, '/bin/busybox', 'usr/bin/env');
  // The JVM finds the environment's libraries in its own lib directory, and the system's where they are now.
  const linked = await mustRun('ldd', [join(home, 'lib/server/libjvm.so'), jdk.bin('java')]);
  const libraries = [...linked.matchAll(/=> (\/\S+)/g)].map(([, path]) => path);
  // It loads librt by hand, and without it has no monotonic clock, which fails queries.
  const realTime = libraries.find((path) => basename(path) === 'libc.so.6').replace('libc.so.6', 'librt.so.1');
  for (const path of [...libraries, realTime, join(jdk.prefix, 'lib/libz.so.1')]) {
    copyInto(rootfs, path, path.startsWith(jdk.prefix) ? join('opt/java/lib', basename(path)) : path);
  }
}
