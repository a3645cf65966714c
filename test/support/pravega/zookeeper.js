// Debian's ZooKeeper, on loopback.
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { scratch } from '../paths.js';
import { eventually, freePorts, mustRun, run, start } from '../processes.js';
import { lacks } from '../programs.js';

const BIN = '/usr/share/zookeeper/bin';

/** With this environment, `zkCli.sh` is found as in the official image. The flag makes a JVM start sooner. */
export const ZOOKEEPER_CLIENT = { PATH: `${BIN}:${process.env.PATH}`, CLIENT_JVMFLAGS: '-XX:TieredStopAtLevel=1' };

/** Installs a Debian package unless `file` exists. Returns why it cannot be had, or `false`. */
export async function lacksPackage(name, file) {
  if (existsSync(file)) return false;
  const reason = await lacks('apt-get');
  if (reason) return reason;
  if (process.getuid() !== 0) return lacks(file);
  const apt = (...args) =>
    mustRun('apt-get', ['-qq', '-o', 'DPkg::Lock::Timeout=120', ...args], {
      env: { DEBIAN_FRONTEND: 'noninteractive' },
    });
  await apt('update');
  await apt('install', '-y', '--no-install-recommends', name);
  return false;
}

/** The package `zookeeper` starts no service; `zookeeperd` would. */
export const lacksZooKeeper = () => lacksPackage('zookeeper', join(BIN, 'zkCli.sh'));

/** Its data survives `stop` and `start`. */
export async function startZooKeeper(t) {
  const [port] = await freePorts(1);
  const directory = scratch(t);
  const config = join(directory, 'zoo.cfg');
  // By default both the client port and the admin server listen on every interface.
  const settings = [`clientPort=${port}`, 'clientPortAddress=127.0.0.1', 'admin.enableServer=false'];
  writeFileSync(
    config,
    [...settings, `dataDir=${directory}`, 'tickTime=2000', 'forceSync=no', 'maxClientCnxns=0'].join('\n'),
  );
  const address = `127.0.0.1:${port}`;
  const shell = (commands) =>
    run('zkCli.sh', ['-waitforconnection', '-server', address], {
      env: ZOOKEEPER_CLIENT,
      input: `${commands.join('\n')}\n`,
    });
  let server;
  const zookeeper = {
    address,
    async start() {
      const main = 'org.apache.zookeeper.server.ZooKeeperServerMain';
      server = start('java', [
        '-Xmx256m',
        '-XX:TieredStopAtLevel=1',
        '-cp',
        '/usr/share/java/zookeeper.jar',
        main,
        config,
      ]);
      await eventually('ZooKeeper', () => isServing(port));
    },
    stop: () => server.stop(),
    /** Creates these znodes and their ancestors. */
    create: (...paths) => shell([...new Set(paths.flatMap(lineage))].map((path) => `create "${path}"`)),
    /** Every znode at and below /pravega, sorted. */
    async tree() {
      const { stdout } = await shell(['ls -R /']);
      const paths = stdout.split('\n').filter((line) => line.startsWith('/'));
      if (!paths.includes('/zookeeper')) throw new Error(`not a listing: ${stdout}`);
      return paths.filter((path) => path.startsWith('/pravega')).sort();
    },
  };
  await zookeeper.start();
  t.teardown(zookeeper.stop);
  return zookeeper;
}

/** A path's ancestors, and then itself. */
export function lineage(path) {
  const parts = path.split('/');
  return parts.slice(1).map((_, index) => parts.slice(0, index + 2).join('/'));
}

async function isServing(port) {
  const socket = connect(port, '127.0.0.1').setTimeout(2000, () => socket.destroy());
  await once(socket, 'connect');
  socket.write('srvr');
  return (await text(socket)).includes('Mode: standalone');
}
