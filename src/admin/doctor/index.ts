import type { AdminApi } from '../../cluster/admin-api.ts';
import { pathOf } from '../../cluster/client.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { deployments, type Pod, pods } from '../../kit/kube/resources.ts';
import { LABELS, PORTS, SERVICE_NAME } from '../../manifests/target.ts';
import { WEBHOOK_NAMES } from '../../manifests/webhooks.ts';
import { readCredentials } from '../credentials.ts';
import { listControllers, WEBHOOK_TYPES } from '../resources.ts';
import { type Check, type Diagnosis, type DoctorContext, failure } from './check.ts';
import { checkChildren } from './children.ts';
import {
  checkControllers,
  checkCrds,
  checkMetacontroller,
  checkPermissions,
  checkService,
  checkWebhooks,
} from './registration.ts';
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
  Controllers: checkControllers,
  Children: checkChildren,
};

/** Changes nothing. A check that cannot be made has failed, and does not stop the others. */
export async function examine(
  api: AdminApi,
  operators: readonly Operator[],
  namespace: string,
): Promise<(Diagnosis & { check: string })[]> {
  const context = await readContext(api, operators, namespace);
  const diagnoses = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    const found = [await Promise.resolve(check(context)).catch(unchecked)].flat();
    diagnoses.push(...found.map((diagnosis) => ({ check: name, ...diagnosis })));
  }
  return diagnoses;
}

function unchecked(error: unknown): Diagnosis {
  if (!(error instanceof KeelhookError)) throw error;
  return failure(`not checked: ${error.message}`, 'Try again as a cluster administrator');
}

async function readContext(api: AdminApi, operators: readonly Operator[], namespace: string): Promise<DoctorContext> {
  const names: readonly string[] = Object.values(WEBHOOK_NAMES);
  const webhooks = await Promise.all(WEBHOOK_TYPES.map((type) => api.list(type)));
  const controllers = await listControllers(api);
  const running = (await api.list(pods, namespace, LABELS)).filter(
    ({ metadata, status }) => status?.podIP !== undefined && metadata.deletionTimestamp === undefined,
  );
  return {
    ...{ api, operators, namespace, now: new Date() },
    deployment: await api.get(deployments, SERVICE_NAME, namespace),
    credentials: await readCredentials(api, namespace),
    webhooks: webhooks.flat().filter(({ metadata }) => names.includes(metadata.name)),
    controllers: controllers.filter(({ metadata }) => metadata.name.startsWith(`${SERVICE_NAME}-`)),
    replicas: await Promise.all(running.map((pod) => gaugesOf(api, pod))),
  };
}

async function gaugesOf(api: AdminApi, { metadata }: Pod): Promise<Map<string, number> | undefined> {
  const path = `${pathOf(pods, metadata.namespace, `${metadata.name}:${PORTS.operations}`)}/proxy/metrics`;
  const answer = await api.send({ method: 'GET', path }).catch(() => undefined);
  if (answer?.status !== 200) return undefined;
  return new Map([...answer.body.matchAll(/^(\w+) (\S+)$/gm)].map(([, name = '', value]) => [name, Number(value)]));
}
