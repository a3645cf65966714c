import { join } from 'node:path';
import { hasUpstream, readObjects, ROOT, upstream } from '../paths.js';
import { start } from '../processes.js';
import { StandIn } from './stand-in.js';

const BINARY = process.env.METACONTROLLER_BIN;

const [SETTINGS] = readObjects(join(ROOT, 'manifests', 'metacontroller', 'settings.yaml'));
/** A single process has nobody to elect. */
export const RECOMMENDED_FLAGS = SETTINGS.spec.template.spec.containers[0].args.filter(
  (flag) => !flag.startsWith('--leader-'),
);

/** For test names, so that the output says who judged. */
export const DRIVER = BINARY ? 'the real Metacontroller' : 'the stand-in';

/** Starts what calls our hooks. Returns `{ stop, log }`. */
export async function startDriver(lab, controllers) {
  if (BINARY && !hasUpstream) throw new Error("METACONTROLLER_BIN needs UPSTREAM_DIR, for Metacontroller's CRDs");
  // The stand-in does not need them, but the API server then checks our controller objects.
  if (hasUpstream) await register(lab, controllers);
  return BINARY ? startReal(lab) : StandIn.start(lab.driverAccount, controllers);
}

async function register(lab, items) {
  const { mustKubectl } = lab;
  await mustKubectl(['apply', '--server-side', '-f', upstream('metacontroller', 'metacontroller-crds-v1.yaml')]);
  await lab.awaitCrds();
  await mustKubectl(['apply', '--validate=strict', '-f', '-'], { apiVersion: 'v1', kind: 'List', items });
}

function startReal({ driverAccount, driverFlags = [] }) {
  const server = start(BINARY, [
    `--kubeconfig=${driverAccount.kubeconfig}`,
    // Both would otherwise listen on every interface.
    '--metrics-address=0',
    '--health-probe-bind-address=0',
    ...RECOMMENDED_FLAGS,
    '--discovery-interval=2s',
    ...driverFlags,
  ]);
  return { stop: server.stop, log: () => server.stderr };
}
