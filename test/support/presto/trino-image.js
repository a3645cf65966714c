// Images laid out like trinodb/trino, from conda-forge and Maven Central.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mustRun } from '../processes.js';
import { CACHE, condaEnvironment, lacks } from '../programs.js';
import { addJava, addPython, copyInto, PYTHON } from './image.js';

/** The last release whose server is on Maven Central. Of later ones it has only the libraries. */
const LAST_PACKAGED = '476';
const PLUGINS = ['tpch', 'password-authenticators', 'resource-group-managers', 'exchange-filesystem'];

const packaged = condaEnvironment('trino-434', ['trino-server=434']);
const java25 = condaEnvironment('openjdk-25', ['openjdk=25']);

const RELEASES = {
  434: { java: packaged, home: join(packaged.prefix, 'opt/trino-server'), needsPython: true },
  476: { java: java25, home: join(CACHE, 'trino-476'), make: unpack },
  483: { java: java25, home: join(CACHE, 'trino-483'), make: assemble },
};

export const [OLDEST, NEWEST] = ['434', '483'];

/** Returns why a release cannot be had, or `false` once each is there. */
export async function installTrino(...versions) {
  for (const version of versions) {
    const { java, home, make } = RELEASES[version];
    const reason = (await lacks(PYTHON, 'curl', 'bash', 'mvn', 'openssl')) || (await java.install());
    if (reason) return reason;
    if (make === undefined || existsSync(join(home, '.installed'))) continue;
    rmSync(home, { recursive: true, force: true });
    mkdirSync(home, { recursive: true });
    await make(home, version);
    writeFileSync(join(home, '.installed'), '');
  }
  return false;
}

const LAUNCHER = 'io.airlift:launcher:318:tar.gz:bin';
const PLUGIN_CLASSES = {
  tpch: 'io.trino.plugin.tpch.TpchPlugin',
  'exchange-filesystem': 'io.trino.plugin.exchange.filesystem.FileSystemExchangePlugin',
};

const maven = (cwd, ...args) => mustRun('mvn', ['-q', '-B', ...args], { cwd });

async function extract(home, artifact, ...flags) {
  await maven(home, 'dependency:copy', `-Dartifact=${artifact}`, '-DoutputDirectory=download');
  const [archive] = readdirSync(join(home, 'download'));
  await mustRun('tar', ['-xf', join('download', archive), ...flags], { cwd: home });
  rmSync(join(home, 'download'), { recursive: true });
}

async function unpack(home, version) {
  await extract(home, `io.trino:trino-server-core:${version}:tar.gz`, '--strip-components=1');
  await fetchPlugin(home, 'tpch', version);
}

/** The release's own engine, launcher and connector, with the sign-in and queueing plugins of the last package. */
async function assemble(home, version) {
  await installTrino(LAST_PACKAGED);
  for (const part of ['bin/launcher', 'plugin/password-authenticators', 'plugin/resource-group-managers']) {
    copyInto(home, join(RELEASES[LAST_PACKAGED].home, part), part);
  }
  await extract(home, LAUNCHER, 'bin/linux-amd64', 'bin/linux-arm64');
  await mustRun('chmod', ['-R', 'a+rx', 'bin'], { cwd: home });
  await fetchJars(home, 'trino-main', version, 'lib');
  for (const name of Object.keys(PLUGIN_CLASSES)) await fetchPlugin(home, name, version);

  // Only the packaging has a main class.
  const java = (program, ...args) => mustRun(java25.bin(program), args, { cwd: home });
  const start = `new io.trino.server.Server().start("${version}");`;
  writeFileSync(join(home, 'Main.java'), `public class Main { public static void main(String[] a) { ${start} } }`);
  await java('javac', '-proc:none', '-cp', 'lib/*', 'Main.java');
  await java('jar', '-cf', 'lib/main.jar', 'Main.class');
  writeFileSync(join(home, 'bin/launcher.properties'), 'main-class=Main\nprocess-name=trino-server\n');
}

/** A plugin's jar lacks the file that names its class, which the packaging adds. */
async function fetchPlugin(home, name, version) {
  await fetchJars(home, `trino-${name}`, version, `plugin/${name}`);
  mkdirSync(join(home, 'META-INF/services'), { recursive: true });
  writeFileSync(join(home, 'META-INF/services/io.trino.spi.Plugin'), PLUGIN_CLASSES[name]);
  await mustRun(java25.bin('jar'), ['-cf', `plugin/${name}/services.jar`, 'META-INF/services'], { cwd: home });
}

/** An artifact and what it needs at run time, in the versions that the release chose. */
async function fetchJars(home, artifact, version, directory) {
  const named = (name) => `<groupId>io.trino</groupId><artifactId>${name}</artifactId><version>${version}</version>`;
  const versions = `<dependency>${named('trino-root')}<type>pom</type><scope>import</scope></dependency>`;
  writeFileSync(
    join(home, 'pom.xml'),
    `<project><modelVersion>4.0.0</modelVersion>${named('test')}
      <dependencyManagement><dependencies>${versions}</dependencies></dependencyManagement>
      <dependencies><dependency>${named(artifact)}</dependency></dependencies></project>`,
  );
  const flags = [`-DoutputDirectory=${directory}`, '-DincludeScope=runtime', '-Dmdep.prependGroupId'];
  await maven(home, 'dependency:copy-dependencies', ...flags);
}

export async function loadTrinoImage(node, rootfs, version) {
  const { java, home, needsPython } = RELEASES[version];
  for (const part of ['bin', 'lib', ...PLUGINS.map((name) => `plugin/${name}`)]) {
    copyInto(rootfs, join(home, part), join('usr/lib/trino', part));
  }
  if (needsPython) addPython(rootfs);
  await addJava(rootfs, java);
  mkdirSync(join(rootfs, 'etc'), { recursive: true });
  writeFileSync(join(rootfs, 'etc/passwd'), 'root:x:0:0::/:/bin/sh\ntrino:x:1000:1000::/home/trino:/bin/sh\n');
  return node.loadImage(`trinodb/trino:${version}`, rootfs, ['curl', needsPython ? PYTHON : 'bash']);
}

/** Those that the release's server takes, read from its jars. */
export async function propertiesOf(version) {
  const classPath = join(RELEASES[version].home, 'lib', '*');
  const listed = await mustRun(RELEASES[version].java.bin('java'), [
    '-cp',
    classPath,
    join(import.meta.dirname, 'ListProperties.java'),
  ]);
  return listed.trim().split('\n');
}
