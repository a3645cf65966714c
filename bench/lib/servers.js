// Starts each contestant the same way: alone on one core, with its log going to a file.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { NODE_OPTIONS } from '#dist/manifests/deployment.js';
import { MAIN } from '#support/cli.js';
import { freePorts } from '#support/processes.js';
import { startPeprCluster } from '../peers/pepr-cluster.js';
import { callOnce, post } from './load.js';

export const PEERS = join(import.meta.dirname, '..', 'peers');
export const [CLIENT_CORE, SERVER_CORE] = ['0', '1'];
const START_DEADLINE_MS = 30_000;

/** Certificates, a token and a place for logs, all gone when this process ends. */
export function createSite() {
  const directory = mkdtempSync(join(tmpdir(), 'keelhook-bench-'));
  process.once('exit', () => rmSync(directory, { recursive: true, force: true }));
  execFileSync(process.execPath, [MAIN, 'certs', `--cert-dir=${directory}`, '--host=127.0.0.1'], { stdio: 'ignore' });
  const token = randomBytes(24).toString('hex');
  writeFileSync(join(directory, 'token'), token);
  const read = (name) => readFileSync(join(directory, name));
  const tls = { cert: read('tls.crt'), key: read('tls.key') };
  return { directory, token, tls, ca: read('ca.crt'), caFile: join(directory, 'ca.crt') };
}

export const keelhook = {
  name: 'Keelhook',
  path: '/mutate',
  command: ({ directory }, [port, hookPort]) => ({
    argv: [
      ...[process.execPath, MAIN, 'serve', '--host=127.0.0.1', `--admission-port=${port}`, `--hook-port=${hookPort}`],
      ...['--ops-port=0', `--cert-dir=${directory}`, `--token-file=${join(directory, 'token')}`],
    ],
    env: { NODE_OPTIONS },
  }),
};

export const floor = {
  name: 'The baseline',
  path: '/mutate',
  command: ({ directory }, [port]) => ({ argv: [process.execPath, join(PEERS, 'floor.cjs'), port, directory] }),
};

export const controllerRuntime = {
  name: 'controller-runtime',
  path: '/mutate-prestooperator-k8s-io-v1alpha1-prestocluster',
  command: ({ directory }, [port]) => ({
    argv: [join(PEERS, 'controller-runtime', 'webhook'), `-port=${port}`, `-cert-dir=${directory}`],
  }),
};

const peprAt = (name, logLevel) => ({
  name,
  path: '/mutate/bench',
  async command(site, [port]) {
    const kubeconfig = join(site.directory, `kubeconfig-${port}`);
    await startPeprCluster(site, kubeconfig);
    const env = {
      PORT: port,
      KUBECONFIG: kubeconfig,
      LOG_LEVEL: logLevel,
      PEPR_API_PATH: 'bench',
      SSL_CERT_PATH: join(site.directory, 'tls.crt'),
      SSL_KEY_PATH: join(site.directory, 'tls.key'),
    };
    return { argv: [process.execPath, join(PEERS, 'pepr', 'module.cjs')], env };
  },
});

export const pepr = peprAt('Pepr', 'info');
/** By default Pepr logs six lines a call, which is not all that sets it apart. */
export const silentPepr = peprAt('Pepr, logging nothing', 'warn');

/** Returns once the server has answered `review`, with how long that took. */
export async function launch(site, { name, path, command }, review) {
  const ports = await freePorts(2);
  const { argv, env, cwd } = await command(site, ports);
  const logFile = join(site.directory, `${ports[0]}.log`);
  const log = openSync(logFile, 'w');
  const request = post(path, review);
  const began = performance.now();
  const child = spawn('taskset', ['--cpu-list', SERVER_CORE, ...argv], {
    cwd,
    env: { PATH: process.env.PATH, NODE_ENV: 'production', ...env },
    stdio: ['ignore', log, log],
  });
  const kill = () => child.kill('SIGKILL');
  process.prependOnceListener('exit', kill);
  const stop = () => (process.off('exit', kill), kill(), once(child, 'exit'));
  const server = { name, path, pid: child.pid, port: ports[0], hookPort: ports[1], ca: site.ca, stop };
  let firstAnswer;
  while (!(firstAnswer = await callOnce(server, request).catch(() => undefined))) {
    if (child.exitCode !== null || performance.now() - began > START_DEADLINE_MS) {
      throw new Error(`${name} did not start: ${readFileSync(logFile, 'utf8').slice(-2000)}`);
    }
    await sleep(1);
  }
  return { ...server, firstAnswer, startMilliseconds: performance.now() - began };
}
