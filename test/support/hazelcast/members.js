// Real Hazelcast members as local processes, which reach nothing but each other.
import { randomUUID } from 'node:crypto';
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { withSession } from '#dist/operators/hazelcast/protocol/connection.js';
import { scratch } from '../paths.js';
import { eventually, freePorts, mustRun, start } from '../processes.js';
import { condaEnvironment, lacks } from '../programs.js';

export const VERSION = process.env.KEELHOOK_TEST_HAZELCAST ?? '5.4.0';
export const java = condaEnvironment('hazelcast', ['openjdk=17']);
export const JAR = join(java.prefix, `hazelcast-${VERSION}.jar`);
export const MAIN_CLASS = 'com.hazelcast.core.server.HazelcastMemberStarter';
/** Starts in half the time on a small machine. */
export const QUICK_START = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xmx256m'];

const GET_MEMBER_CONFIG = { type: 0x200500, fixed: [], variable: [] };
const SECTIONS = ['replicatedmap', 'multimap', 'queue', 'topic', 'map'];

/** Returns why no member can run here, or `false` once one can. */
export async function installHazelcast() {
  // The machine's own Maven, because it knows the machine's mirror.
  const reason = (await lacks('mvn')) || (await java.install());
  if (reason || existsSync(JAR)) return reason;
  const download = join(java.prefix, `download-${process.pid}`);
  const flags = [`-Dartifact=com.hazelcast:hazelcast:${VERSION}`, `-DoutputDirectory=${download}`];
  await mustRun('mvn', ['-q', '-B', 'dependency:copy', ...flags], { cwd: java.prefix });
  renameSync(join(download, `hazelcast-${VERSION}.jar`), JAR);
  return false;
}

export function visit(endpoint, work = ({ member }) => member) {
  return withSession(endpoint, AbortSignal.timeout(20_000), work);
}

/** The member's own view of one definition, as `{ element or attribute: text }`; `undefined` when it has none. */
export async function effectiveConfig(endpoint, section, name) {
  const [, { payload }] = await visit(endpoint, ({ ask }) => ask(GET_MEMBER_CONFIG));
  const [, body] = new RegExp(`<${section} name="${name}">([^]*?)</${section}>`).exec(payload.toString()) ?? [];
  const values = [/<([\w-]+)[^<>]*>([^<>]*)<\/\1>/g, / ([\w-]+)="([^"]*)"/g].flatMap((pattern) => [
    ...(body ?? '').matchAll(pattern),
  ]);
  return body && Object.fromEntries(values.map(([, key, text]) => [key, text]));
}

/** Members on one port of several loopback addresses, as pods would be. They stop when `t` ends. */
export async function localCluster(t, hosts) {
  const [port] = await freePorts(1);
  const [clusterName, directory, running] = [randomUUID(), scratch(t), new Map()];
  const endpoint = (host) => ({ host, port, clusterName });

  /** Takes only the data structures from `rendered`, the text of a hazelcast.yaml. */
  const configFor = (host, rendered) => {
    const document = parseDocument(rendered);
    const root = document.get('hazelcast');
    root.items = root.items.filter(({ key }) => SECTIONS.includes(key.value));
    const off = { enabled: false };
    const members = { enabled: true, 'member-list': hosts.map((other) => `${other}:${port}`) };
    root.set('cluster-name', clusterName);
    root.set('properties', {
      'hazelcast.phone.home.enabled': 'false',
      'hazelcast.socket.bind.any': 'false',
      'hazelcast.wait.seconds.before.join': '0',
      // No interface lists 127.0.0.2, so a member would not pick it.
      'hazelcast.local.localAddress': host,
    });
    root.set('network', {
      port: { port, 'auto-increment': false },
      interfaces: { enabled: true, interfaces: [host] },
      join: { 'auto-detection': off, multicast: { ...off }, 'tcp-ip': members },
    });
    return document.toString({ lineWidth: 0 });
  };

  const cluster = {
    port,
    clusterName,
    endpoint,
    /** Returns the member's identity, once it has joined. */
    async start(host, rendered = 'hazelcast: {}') {
      const file = join(directory, `${host}.yaml`);
      writeFileSync(file, configFor(host, rendered));
      const overrides = Object.keys(process.env).filter((name) => name.startsWith('HZ_'));
      const env = Object.fromEntries(overrides.map((name) => [name, undefined]));
      const args = [...QUICK_START, `-Dhazelcast.config=${file}`, '-cp', JAR, MAIN_CLASS];
      const server = start(java.bin('java'), args, { env, cwd: directory });
      running.set(host, server);
      const isOver = () => !server.isRunning() || server.stderr.includes('is STARTED');
      await eventually(`the member on ${host}`, isOver, { seconds: 180 });
      if (!server.isRunning()) throw new Error(`the member on ${host} stopped: ${server.stderr.slice(-3000)}`);
      return visit(endpoint(host));
    },
    async stop(host) {
      await running.get(host).stop();
      running.delete(host);
    },
    stopAll: () => Promise.all([...running.keys()].map(cluster.stop)),
  };
  t.teardown(cluster.stopAll);
  return cluster;
}
