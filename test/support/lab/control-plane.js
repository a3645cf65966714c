import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePorts, mustRun, run } from '../processes.js';
import { kubernetes, lacks } from '../programs.js';
import { Api } from './api.js';

const SCRIPT = join(import.meta.dirname, 'control-plane.sh');

/** Why no control plane can run here, or `false`. Installs one if it can. */
export async function lacksControlPlane() {
  return (await lacks('bash', 'curl', 'openssl', 'setsid')) || kubernetes.install();
}

/** What the lab's scripts need in their environment. */
export function scriptEnvironment(state) {
  const policy = join(import.meta.dirname, 'audit-policy.yaml');
  const gates = process.env.KEELHOOK_TEST_GATES ? `--feature-gates=${process.env.KEELHOOK_TEST_GATES}` : '';
  return {
    KUBE_ENV: kubernetes.prefix,
    APISERVER_ARGS: `--audit-policy-file=${policy} --audit-log-path=${join(state, 'audit.log')} ${gates}`,
    MANAGER_ARGS: gates,
  };
}

/** Runs a script's clean-up once: when the returned function is called, or else when this process ends. */
export function cleanUpWith(script, args, env) {
  const cleanUp = () => {
    process.off('exit', cleanUp);
    spawnSync('bash', [script, ...args], { env: { ...process.env, ...env } });
  };
  process.once('exit', cleanUp);
  return cleanUp;
}

/** Real etcd, API server and controller manager on loopback. With no node, pods stay Pending. */
export async function startControlPlane(state) {
  const env = scriptEnvironment(state);
  const cleanUp = cleanUpWith(SCRIPT, ['stop', state], env);
  const ports = await freePorts(3);
  await mustRun('bash', [SCRIPT, 'start', state, ...ports.map(String)], { env });
  return connect(state, cleanUp);
}

/** The admin's ways into the control plane that runs in `state`. */
export function connect(state, cleanUp) {
  const read = (name) => readFileSync(join(state, name), 'utf8');
  const access = { server: /server: "(.*?)"/.exec(read('kubeconfig'))[1], ca: read('ca.crt') };
  const api = new Api({ ...access, token: read('tokens.csv').split(',')[0] });
  const flags = ['--kubeconfig', join(state, 'kubeconfig'), '--cache-dir', join(state, 'kubectl')];
  const kubectlBy = (runner) => (args, input) =>
    runner(kubernetes.bin('kubectl'), [...flags, ...args], {
      input: typeof input === 'object' ? JSON.stringify(input) : input,
    });
  return {
    access,
    api,
    kubeconfig: join(state, 'kubeconfig'),
    /** Returns `{ code, stdout, stderr }`. `input` is text, or an object to send as JSON. */
    kubectl: kubectlBy(run),
    mustKubectl: kubectlBy(mustRun),
    /** Every write that the API server has been sent, whether or not it changed anything. */
    writes: () =>
      read('audit.log')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    stop() {
      api.close();
      cleanUp?.();
    },
  };
}
