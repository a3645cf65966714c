// BookKeeper and Pravega from Maven Central, on the Java versions that their images have.
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { hostname, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { scratch } from '../paths.js';
import { eventually, mustRun, start } from '../processes.js';
import { condaEnvironment, lacks } from '../programs.js';
import { bookieFlags, bookieSettings } from './entry-point.js';
import { lacksPackage, lacksZooKeeper } from './zookeeper.js';

/** Set inside the namespaces, to the file that is mounted at /etc/hosts there. */
const HOSTS = 'PRAVEGA_TEST_HOSTS';
const LONGEST_MS = 1_100_000;

export const CLIENTS = join(import.meta.dirname, 'clients');

/** Maven artifacts (`group:name:version`) with their dependencies, and a JDK to run them on. */
export function javaProgram(name, javaVersion, artifacts, excludedGroups = []) {
  const jdk = condaEnvironment(`openjdk-${javaVersion}`, [`openjdk=${javaVersion}`]);
  const directory = join(dirname(jdk.prefix), name);
  const stamp = join(directory, '.installed');
  return {
    bin: jdk.bin,
    classpath: join(directory, 'lib', '*'),
    async install() {
      const reason = (await jdk.install()) || (await lacksPackage('maven', '/usr/bin/mvn'));
      if (reason || existsSync(stamp)) return reason;
      mkdirSync(directory, { recursive: true });
      writeFileSync(join(directory, 'pom.xml'), pomOf(artifacts, excludedGroups));
      await mustRun('mvn', ['-B', '-q', 'dependency:copy-dependencies', '-DoutputDirectory=lib'], { cwd: directory });
      writeFileSync(stamp, '');
      return false;
    },
  };
}

function pomOf(artifacts, excludedGroups) {
  const coordinates = (artifact) => {
    const [group, name, version] = artifact.split(':');
    return `<groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version>`;
  };
  const exclusions = excludedGroups.map(
    (group) => `<exclusion><groupId>${group}</groupId><artifactId>*</artifactId></exclusion>`,
  );
  const dependencies = artifacts
    .map(
      (artifact) => `<dependency>${coordinates(artifact)}<exclusions>${exclusions.join('')}</exclusions></dependency>`,
    )
    .join('');
  return `<project><modelVersion>4.0.0</modelVersion>${coordinates('test:test:1')}<dependencies>${dependencies}</dependencies></project>`;
}

export const bookKeeper = (version) =>
  javaProgram(`bookkeeper-${version}`, 8, [`org.apache.bookkeeper:bookkeeper-server:${version}`]);

/**
 * Installs the programs, then runs the calling file again in a network namespace that has only loopback, and `body`
 * there. These servers listen on every interface, and cannot be told otherwise.
 */
export async function isolatedTest(t, name, programs, body) {
  if (process.env[HOSTS]) return t.test('on loopback alone', { timeout: LONGEST_MS }, body);
  let skip = process.getuid() !== 0 && 'a network namespace needs root';
  skip ||= (await lacks('unshare', 'curl')) || (await lacksPackage('iproute2', '/bin/ip')) || (await lacksZooKeeper());
  for (const program of programs) skip ||= await program.install();
  const directory = mkdtempSync(join(tmpdir(), 'keelhook-'));
  process.once('exit', () => rmSync(directory, { recursive: true }));
  const hosts = join(directory, 'hosts');
  writeFileSync(hosts, `127.0.0.1 localhost ${hostname()}\n`);
  const prepare = `ip link set lo up && mount --bind "$${HOSTS}" /etc/hosts && exec "$@"`;
  const command = ['--net', '--mount', 'sh', '-c', prepare, 'sh', process.execPath, process.argv[1]];
  return t.spawn('unshare', command, { skip, timeout: LONGEST_MS, env: { ...process.env, [HOSTS]: hosts } }, name);
}

/** Makes a name resolve to loopback, until the returned function is called. */
export function addHost(name) {
  const [file, line] = [process.env[HOSTS], `127.0.0.1 ${name}\n`];
  appendFileSync(file, line);
  return () => writeFileSync(file, readFileSync(file, 'utf8').replace(line, ''));
}

export async function untilListening(server, port) {
  const probe = async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect');
    return socket.destroy();
  };
  await eventually(`port ${port}`, () => !server.isRunning() || probe(), { seconds: 180 });
  if (!server.isRunning()) throw new Error(`it exited: ${(server.stdout + server.stderr).slice(-3000)}`);
}

/** For `spec.bookkeeper.options`: these bookies listen on loopback, and share a disk that others fill. */
export const LOCAL_BOOKIE_OPTIONS = {
  allowLoopback: 'true',
  diskUsageThreshold: '0.999',
  diskUsageWarnThreshold: '0.998',
};

/**
 * Formats the metadata where the images put it. Returns a function that starts the bookie of an ordinal, with the
 * settings and flags that the image of `version` takes from the bookies' ConfigMap.
 */
export async function formatBookies(t, program, zookeeper, { data: env }, version) {
  const root = `/pravega/${env.PRAVEGA_CLUSTER_NAME}/bookkeeper`;
  await zookeeper.create(root);
  const configure = (host, port) => {
    const directory = scratch(t);
    const [file, journal, ledgers] = ['bookie.conf', 'journal', 'ledgers'].map((part) => join(directory, part));
    const settings = {
      ...{ zkServers: env.ZK_URL, zkLedgersRootPath: `${root}/ledgers`, ...bookieSettings(env, version) },
      ...{ advertisedAddress: host, bookiePort: port, journalDirectory: journal, ledgerDirectories: ledgers },
    };
    writeFileSync(
      file,
      Object.entries(settings)
        .map((entry) => entry.join('='))
        .join('\n'),
    );
    return { file, journal };
  };
  const java = (...args) => [program.bin('java'), [...bookieFlags(env, version), '-cp', program.classpath, ...args]];
  const shell = ['org.apache.bookkeeper.bookie.BookieShell', '-conf', configure('localhost', 3181).file];
  await mustRun(...java(...shell, 'metaformat', '-nonInteractive'));
  return async (ordinal) => {
    const [host, port] = [`bookie-${ordinal}.test`, 3181 + ordinal];
    const removeHost = addHost(host);
    const { file, journal } = configure(host, port);
    const server = start(...java('org.apache.bookkeeper.proto.BookieServer', '--conf', file));
    // As with a pod, the name goes when the bookie does.
    const stop = () => server.stop().then(removeHost);
    t.teardown(stop);
    await untilListening(server, port);
    await eventually('the bookie to register', async () =>
      (await zookeeper.tree()).includes(`${root}/ledgers/available/${host}:${port}`),
    );
    return { journal, stop };
  };
}
