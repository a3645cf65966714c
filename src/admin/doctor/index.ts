import type { AdminApi } from '../../cluster/admin-api.ts';
import { pathOf } from '../../cluster/client.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import { textAt } from '../../kit/base/json.ts';
import { operatorsIn, policiesIn, type Served } from '../../kit/contract/policy.ts';
import { deployments, type Pod, pods } from '../../kit/kube/resources.ts';
import { LABELS, PORTS, SERVICE_NAME } from '../../manifests/target.ts';
import { readCredentials } from '../credentials.ts';
import { readWebhooks } from '../policies.ts';
import { listControllers } from '../resources.ts';
import { type Check, type Diagnosis, type DoctorContext, failure } from './check.ts';
import { checkChildren } from './children.ts';
import { checkMetacontroller } from './metacontroller.ts';
import { checkPolicies } from './policies.ts';
import { checkControllers, checkCrds, checkPermissions, checkService, checkWebhooks } from './registration.ts';
import { checkAuthority, checkCertificate, checkToken } from './secrets.ts';

/** Causes come before their effects. */
const CHECKS: Readonly<Record<string, Check>> = {
  Metacontroller: checkMetacontroller,
  CRDs: checkCrds,
  Service: checkService,
  Permissions: checkPermissions,
  Certificate: checkCertificate,
  CA: checkAuthority,
  Token: checkToken,
  Webhooks: checkWebhooks,
  Policies: checkPolicies,
  Controllers: checkControllers,
  Children: checkChildren,
};

/** Policies alone need no Metacontroller, and no right in the cluster. */
const CHECKS_WITHOUT_KINDS = ['Service', 'Certificate', 'CA', 'Webhooks', 'Policies'];

/** Changes nothing. A check that cannot be made has failed, and does not stop the others. */
export async function examine(
  api: AdminApi,
  served: readonly Served[],
  namespace: string,
): Promise<(Diagnosis & { check: string })[]> {
  const context = await readContext(api, served, namespace);
  const diagnoses = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    if (context.operators.length === 0 && !CHECKS_WITHOUT_KINDS.includes(name)) continue;
    const found = [await Promise.resolve(check(context)).catch(unchecked)].flat();
    diagnoses.push(...found.map((diagnosis) => ({ check: name, ...diagnosis })));
  }
  return diagnoses;
}

function unchecked(error: unknown): Diagnosis {
  if (!(error instanceof KeelhookError)) throw error;
  return failure(`not checked: ${error.message}`, 'Try again as a cluster administrator');
}

async function readContext(api: AdminApi, served: readonly Served[], namespace: string): Promise<DoctorContext> {
  const controllers = (await listControllers(api)).filter(({ metadata }) =>
    metadata.name.startsWith(`${SERVICE_NAME}-`),
  );
  const deployment = await api.get(deployments, SERVICE_NAME, namespace);
  // The chart can name other Secrets.
  const secretNames = {
    tls: deployment?.spec?.template.spec?.volumes?.find(({ name }) => name === 'tls')?.secret?.secretName,
    token: textAt(controllers[0], 'spec', 'hooks', 'sync', 'webhook', 'authorization', 'secretRef', 'name'),
  };
  const running = (await api.list(pods, namespace, LABELS)).filter(
    ({ metadata, status }) => status?.podIP !== undefined && metadata.deletionTimestamp === undefined,
  );
  return {
    ...{ api, operators: operatorsIn(served), policies: policiesIn(served), namespace, now: new Date() },
    ...{ deployment, controllers },
    credentials: await readCredentials(api, namespace, secretNames),
    webhooks: await readWebhooks(api),
    replicas: await Promise.all(running.map((pod) => gaugesOf(api, pod))),
  };
}

async function gaugesOf(api: AdminApi, { metadata }: Pod): Promise<Map<string, number> | undefined> {
  const path = `${pathOf(pods, metadata.namespace, `${metadata.name}:${PORTS.operations}`)}/proxy/metrics`;
  const answer = await api.send({ method: 'GET', path }).catch(() => undefined);
  if (answer?.status !== 200) return undefined;
  return new Map([...answer.body.matchAll(/^(\w+) (\S+)$/gm)].map(([, name = '', value]) => [name, Number(value)]));
}
