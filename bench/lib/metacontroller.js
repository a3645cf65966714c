import { RECOMMENDED_FLAGS } from '#support/drivers/index.js';
import { upstream } from '#support/paths.js';
import { eventually, freePorts, start } from '#support/processes.js';

/** As the lab's driver, but with its metrics on. Returns once it is ready to sync. */
export async function startMetacontroller(lab, flags) {
  await lab.mustKubectl(['apply', '--server-side', '-f', upstream('metacontroller', 'metacontroller-crds-v1.yaml')]);
  await lab.awaitCrds();
  const controllers = await lab.manifests('--only=controllers', `--hook-url=https://127.0.0.1:${lab.ports[1]}`);
  await lab.mustKubectl(['apply', '-f', '-'], controllers);

  const [port] = await freePorts(1);
  const { pid, stop } = start(process.env.METACONTROLLER_BIN, [
    `--kubeconfig=${lab.driverAccount.kubeconfig}`,
    `--metrics-address=127.0.0.1:${port}`,
    '--health-probe-bind-address=0',
    ...RECOMMENDED_FLAGS,
    ...flags,
  ]);
  const total = async (pattern) => {
    const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    return [...metrics.matchAll(pattern)].reduce((sum, [, value]) => sum + Number(value), 0);
  };
  await eventually('its controller', () => total(/^controller_runtime_reconcile_total\{.*"success"\} (\S+)$/gm));
  const requestsSoFar = () => total(/^rest_client_requests_total\{.*\} (\S+)$/gm);
  const atStart = await requestsSoFar();
  return { pid, stop, apiRequests: async () => (await requestsSoFar()) - atStart };
}
