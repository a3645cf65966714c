// An image is this machine's libraries, one build of the server, and either Debian's tools or BusyBox.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { condaEnvironment } from '../../support/programs.js';
import { SERVER_BINARY } from '../../support/redis/server.js';

export const BUILDS = {
  '7.0': { image: 'redis:7.0' },
  7.4: { image: 'redis:7.4', conda: condaEnvironment('redis-7.4.7', ['redis-server=7.4.7']) },
  8.8: { image: 'redis:8.8', conda: condaEnvironment('redis-8.8.0', ['redis-server=8.8.0']) },
  valkey: { image: 'valkey/valkey:9.1', conda: condaEnvironment('valkey-9.1.0', ['valkey-server=9.1.0']) },
};

export const imageOf = (server, hasBusyBox) => `${BUILDS[server].image}${hasBusyBox ? '-alpine' : ''}`;

/** Empty, unless a fault makes this container load its data slowly. */
export const EXTRA_ARGUMENTS = '/etc/server-arguments';
const ENTRY_POINT = `#!/bin/sh\nread -r extra <${EXTRA_ARGUMENTS}\nexec "$@" $extra\n`;

export class Images {
  #mounts = new Map();

  constructor(directory) {
    this.directory = directory;
  }

  /** What to bind into a container of this image, as `[source, target]`. */
  mountsOf(image) {
    if (!this.#mounts.has(image)) this.#mounts.set(image, this.#build(image));
    return this.#mounts.get(image);
  }

  #build(image) {
    const build = Object.values(BUILDS).find((known) => known.image === image.replace(/-alpine$/, ''));
    if (build === undefined) throw new Error(`there is no image ${image}`);
    const [local, tools] = ['local', 'tools'].map((name) => join(this.directory, String(this.#mounts.size), name));
    for (const directory of [local, tools]) mkdirSync(directory, { recursive: true });
    writeFileSync(join(local, 'docker-entrypoint.sh'), ENTRY_POINT, { mode: 0o755 });
    if (build.conda) {
      const programs = readdirSync(build.conda.bin('')).filter((name) => /^(?:redis|valkey)-/.test(name));
      for (const name of programs) symlinkSync(`/opt/server/bin/${name}`, join(local, name));
    } else {
      copyFileSync(SERVER_BINARY, join(local, 'redis-server'));
      copyFileSync('/usr/bin/redis-cli', join(local, 'redis-cli'));
      for (const name of ['redis-check-rdb', 'redis-check-aof']) symlinkSync('redis-server', join(local, name));
    }
    const hasBusyBox = image.endsWith('-alpine');
    if (hasBusyBox) {
      copyFileSync('/bin/busybox', join(tools, 'busybox'));
      const applets = execFileSync('/bin/busybox', ['--list'], { encoding: 'utf8' }).trim().split('\n');
      for (const name of applets.filter((applet) => applet !== 'busybox')) symlinkSync('busybox', join(tools, name));
    }
    return [
      ...['/usr/lib', '/usr/lib64', '/etc/alternatives'].filter(existsSync).map((path) => [path, path]),
      [hasBusyBox ? tools : '/usr/bin', '/usr/bin'],
      [local, '/usr/local/bin'],
      ...(build.conda ? [[build.conda.prefix, '/opt/server']] : []),
    ];
  }
}
