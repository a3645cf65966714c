// An image that starts a member as the official one does, made from the jar and a JRE, since the lab can pull nothing.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { mustRun } from '../processes.js';
import { JAR, java, MAIN_CLASS, QUICK_START, VERSION } from './members.js';

const MODULES = 'java.se,jdk.management,jdk.unsupported,jdk.naming.dns,jdk.net';

const LAUNCHER = `#!/bin/sh
exec /opt/java/bin/java ${QUICK_START.join(' ')} $JAVA_OPTS -cp /opt/hazelcast.jar ${MAIN_CLASS}
`;

/** Returns the `repository` and `version` for a spec. */
export async function loadHazelcastImage(node, rootfs) {
  const copy = (from, to) => cpSync(from, join(rootfs, to), { dereference: true });
  const home = join(java.prefix, 'lib/jvm');
  const flags = ['-p', join(home, 'jmods'), '--add-modules', MODULES, '--output', join(rootfs, 'opt/java')];
  await mustRun(java.bin('jlink'), flags);
  const linked = await mustRun('ldd', [
    join(home, 'lib/server/libjvm.so'),
    join(home, 'lib/libnio.so'),
    join(home, 'bin/java'),
  ]);
  const libraries = [...linked.matchAll(/(\/\S+) \(0x/g)]
    .map(([, path]) => path)
    .filter((path) => !path.includes('/jvm/') || path.includes('..'));
  for (const path of [...libraries, join(java.prefix, 'lib/libz.so.1')]) {
    copy(path, path.startsWith(java.prefix) ? join('opt/java/lib', basename(path)) : path);
  }
  copy(JAR, 'opt/hazelcast.jar');
  mkdirSync(join(rootfs, 'usr/local/bin'), { recursive: true });
  writeFileSync(join(rootfs, 'usr/local/bin/hz'), LAUNCHER, { mode: 0o755 });
  const [repository, version] = (
    await node.loadImage(`hazelcast:${VERSION}`, rootfs, ['env'], { Cmd: ['hz', 'start'] })
  ).split(':');
  return { repository, version };
}
