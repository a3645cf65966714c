import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api } from '../api.js';
import { freePorts, mustRun, run } from '../processes.js';
import { kubernetes, lacks } from '../programs.js';

const SCRIPT = join(import.meta.dirname, 'control-plane.sh');

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] }, { level: 'None' }],
};

/** Why no control plane can run here, or `false`. Installs one if it can. */
export async function lacksControlPlane() {
  return (await lacks('bash', 'curl', 'openssl', 'setsid')) || kubernetes.install();
}

/** Real etcd, API server and controller manager on loopback. With no node, pods stay Pending. */
export async function startControlPlane(state) {
  const [policy, auditLog, kubeconfig] = ['audit.json', 'audit.log', 'kubeconfig'].map((name) => join(state, name));
  writeFileSync(policy, JSON.stringify(AUDIT_POLICY));
  const env = {
    KUBE_ENV: kubernetes.prefix,
    APISERVER_ARGS: `--audit-policy-file=${policy} --audit-log-path=${auditLog}`,
  };
  const stopProcesses = () => spawnSync('bash', [SCRIPT, 'stop', state], { env: { ...process.env, ...env } });
  process.once('exit', stopProcesses);
  const ports = await freePorts(3);
  await mustRun('bash', [SCRIPT, 'start', state, ...ports.map(String)], { env });

  const access = { server: `https://127.0.0.1:${ports[0]}`, ca: readFileSync(join(state, 'ca.crt'), 'utf8') };
  const api = new Api({ ...access, token: readFileSync(join(state, 'tokens.csv'), 'utf8').split(',')[0] });
  const kubectlArgs = (args) => ['--kubeconfig', kubeconfig, '--cache-dir', join(state, 'kubectl'), ...args];
  const asInput = (input) => (typeof input === 'object' ? JSON.stringify(input) : input);
  return {
    access,
    api,
    /** Returns `{ code, stdout, stderr }`. `input` is text, or an object to send as JSON. */
    kubectl: (args, input) => run(kubernetes.bin('kubectl'), kubectlArgs(args), { input: asInput(input) }),
    mustKubectl: (args, input) => mustRun(kubernetes.bin('kubectl'), kubectlArgs(args), { input: asInput(input) }),
    /** Every write that the API server has been sent, whether or not it changed anything. */
    writes: () =>
      readFileSync(auditLog, 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    stop() {
      api.close();
      process.off('exit', stopProcesses);
      stopProcesses();
    },
  };
}
