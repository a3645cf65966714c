// A project's dev.sh on a bare control plane, all on loopback. Nothing of the checkout registers it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startDriver } from '../drivers/index.js';
import { parseObjects, upstream } from '../paths.js';
import { eventually, freePorts, start } from '../processes.js';
import { kubernetes } from '../programs.js';
import { pathIn } from '../project.js';
import { createAdminAccount, signIn } from './accounts.js';
import { startEmptyLab } from './index.js';

/** Runs `command` in the project, and returns the lab once it serves. `lab.env` is the developer's environment. */
export async function startDevLoop(t, cwd, [program, ...args]) {
  const lab = await startEmptyLab(t);
  const { plane, state } = lab;
  await lab.mustKubectl(['apply', '--server-side', '-f', upstream('metacontroller', 'metacontroller-crds-v1.yaml')]);
  await lab.awaitCrds();
  await createAdminAccount(plane, 'default', 'metacontroller');
  lab.driverAccount = await signIn(plane, 'default', 'metacontroller', join(state, 'metacontroller.kubeconfig'));
  lab.account = { username: 'system:serviceaccount:keelhook:keelhook' };

  const [port] = await freePorts(1);
  lab.env = {
    ...{ PATH: pathIn(cwd, kubernetes.bin('')), KUBECONFIG: plane.kubeconfig, KUBECACHEDIR: join(state, 'cache') },
    ...{ DEV_HOST: '127.0.0.1', DEV_PORT: String(port), KEELHOOK_HOST: '127.0.0.1' },
  };
  const service = start(program, args, { cwd, env: lab.env });
  service.logs = () => (service.stderr.match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
  lab.service = service;
  await eventually('the service', () => service.logs().length > 0 || !service.isRunning(), { seconds: 120 });
  if (!service.isRunning()) throw new Error(`it ended: ${service.stdout}${service.stderr}`);
  await lab.awaitCrds();

  const registered = parseObjects(readFileSync(join(cwd, 'certs', 'registration.yaml')));
  const controllers = registered.filter(({ kind }) => kind.endsWith('Controller'));
  if (controllers.length > 0) lab.driver = await startDriver(lab, controllers);
  return lab;
}
