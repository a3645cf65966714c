// An image laid out like prestodb/presto, made from conda-forge's Presto, since the lab can pull nothing.
import { cpSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { mustRun } from '../processes.js';
import { condaEnvironment, lacks } from '../programs.js';

const server = condaEnvironment('presto-0.284', ['presto-server=0.284']);
/** The package brings Java 8, which has no --add-opens. The official images have 11 or 17. */
const java = condaEnvironment('openjdk-11', ['openjdk=11']);
const PYTHON = '/usr/bin/python3';

export async function installPresto() {
  return (await lacks(PYTHON, 'curl')) || (await server.install()) || java.install();
}

export async function loadPrestoImage(node, rootfs) {
  const copy = (from, to) => cpSync(from, join(rootfs, to), { recursive: true, dereference: true });
  const link = (target, path) => {
    mkdirSync(dirname(join(rootfs, path)), { recursive: true });
    symlinkSync(target, join(rootfs, path));
  };
  for (const part of ['bin', 'lib', 'plugin/tpch']) {
    copy(join(server.prefix, 'opt/presto-server', part), join('opt/presto-server', part));
  }
  // The launcher is a Python script.
  const library = join('lib', basename(realpathSync(PYTHON)));
  cpSync(join('/usr', library), join(rootfs, 'usr', library), { recursive: true });
  link('/usr/local/bin/python3', 'usr/bin/python');
  link('/bin/busybox', 'usr/bin/env');

  const modules = join(java.prefix, 'lib/jvm/jmods');
  await mustRun(java.bin('jlink'), [
    '-p',
    modules,
    '--add-modules',
    'ALL-MODULE-PATH',
    '--output',
    join(rootfs, 'opt/java'),
  ]);
  link('/opt/java/bin/java', 'usr/bin/java');
  // The JVM finds the environment's libraries in its own lib directory, and the system's where they are now.
  const linked = await mustRun('ldd', [join(java.prefix, 'lib/jvm/lib/server/libjvm.so'), java.bin('java')]);
  const libraries = [...linked.matchAll(/=> (\/\S+)/g)].map(([, path]) => path);
  // It loads librt by hand, and without it has no monotonic clock, which fails queries.
  const realTime = libraries.find((path) => basename(path) === 'libc.so.6').replace('libc.so.6', 'librt.so.1');
  for (const path of [...libraries, realTime, join(java.prefix, 'lib/libz.so.1')]) {
    copy(path, path.startsWith(java.prefix) ? join('opt/java/lib', basename(path)) : path);
  }
  return node.loadImage('prestodb/presto:0.284', rootfs, [PYTHON, 'curl']);
}
