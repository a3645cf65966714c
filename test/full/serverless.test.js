import { join } from 'node:path';
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane } from '#support/lab/index.js';
import { parseObjects } from '#support/paths.js';
import { containerProcess, SERVERLESS } from '#support/serverless/examples.js';
import { scaleFromZero } from '#support/serverless/scenario.js';

/** The Cloud Run form of the Service, since this process is no pod, and so needs a kubeconfig. */
async function programFor(lab, secrets) {
  const [service] = parseObjects(await lab.mustKubectl(['kustomize', join(SERVERLESS, 'cloud-run')]));
  return containerProcess(service, secrets, join(lab.state, 'container'));
}

await t.test(
  `the Knative example, with its own CA and a path, under ${DRIVER}`,
  { skip: await lacksControlPlane() },
  (t) => scaleFromZero(t, { programFor, hasOwnCa: true, prefix: '/hooks/keelhook', idleSeconds: 3, quietSeconds: 300 }),
);
