// Whether the parts of an installation are there and running.
import { sameJson, withoutNulls } from '../../kit/base/json.ts';
import { installationOf, type Operator } from '../../kit/contract/operator.ts';
import { type AnyObject, splitApiVersion } from '../../kit/kube/objects.ts';
import { customResourceDefinition } from '../../manifests/crd.ts';
import { manifests } from '../../manifests/index.ts';
import { type Grant, grantsFor, nameOf } from '../../manifests/permissions.ts';
import { SERVICE_NAME } from '../../manifests/target.ts';
import { ADD_CHILD_CRD, isOurCrd, missingChildCrds } from '../preflight.ts';
import { whyAdmissionIsUnreachable } from '../probe.ts';
import { accessReviews, type Crd, crds, describe, isEstablished, type WebhookConfiguration } from '../resources.ts';
import { whyPodsAreStuck } from '../waiting.ts';
import { caution, type Diagnoses, type Diagnosis, type DoctorContext, failure, ok, REINSTALL, some } from './check.ts';

export async function checkCrds({ api, operators }: DoctorContext): Promise<Diagnoses> {
  const served = operators.filter((operator) => installationOf(operator).crd || installationOf(operator).controller);
  const problems: Diagnosis[] = [];
  for (const operator of served) {
    const wanted = customResourceDefinition(operator);
    const problem = crdProblem(operator, wanted, await api.get(crds, wanted.metadata.name));
    if (problem !== undefined) problems.push(problem);
  }
  problems.push(...(await missingChildCrds(api, operators)).map((cause) => failure(cause, ADD_CHILD_CRD)));
  return problems.length > 0 ? problems : ok(`${served.length} are established`);
}

function crdProblem(operator: Operator, { metadata: { name }, spec }: AnyObject, live?: Crd): Diagnosis | undefined {
  if (!installationOf(operator).crd) {
    const remedy = `Install the operator that owns it, or leave ${operator.definition.name} out of --operators`;
    return live === undefined ? caution(`${name} is not installed, so its controller is idle`, remedy) : undefined;
  }
  if (live === undefined) return failure(`${name} is missing`, REINSTALL);
  if (!isOurCrd(live, operator))
    return failure(`${name} is another operator's`, 'Stop that one, then run "keelhook install --replace-crds"');
  if (!isEstablished(live)) {
    return failure(`${name} is not established`, `See why: kubectl describe crd ${name}`);
  }
  const isCurrent = sameJson(live.spec.versions, (withoutNulls(spec) as Crd['spec']).versions);
  return isCurrent
    ? undefined
    : caution(`${name} is from another release than this command`, `If that is not meant: ${REINSTALL}`);
}

export async function checkService({ api, deployment, namespace }: DoctorContext): Promise<Diagnoses> {
  if (deployment === undefined) {
    return failure(
      `there is no Deployment ${namespace}/${SERVICE_NAME}`,
      'Run "keelhook install", or give the right --namespace',
    );
  }
  const [available, wanted] = [deployment.status?.availableReplicas ?? 0, deployment.spec?.replicas ?? 1];
  const state = `${available} of ${wanted} pods are available`;
  if (wanted === 0)
    return failure('it is scaled to zero', `kubectl -n ${namespace} scale deployment/${SERVICE_NAME} --replicas=2`);
  if (available >= wanted) return ok(state);
  const remedy = `See why: kubectl -n ${namespace} describe pods`;
  return (available === 0 ? failure : caution)(state + (await whyPodsAreStuck(api, deployment)), remedy);
}

export function checkControllers({ operators, namespace, controllers }: DoctorContext): Diagnoses {
  const wanted = manifests(operators, { namespace }, ['controllers']).map(describe);
  const missing = wanted.filter((name) => !controllers.map(describe).includes(name));
  return missing.length > 0 ? failure(`missing: ${some(missing)}`, REINSTALL) : ok(`${wanted.length} are registered`);
}

export async function checkWebhooks(context: DoctorContext): Promise<Diagnoses> {
  const { api, operators, policies, namespace, webhooks } = context;
  const namesIn = (configurations: readonly WebhookConfiguration[]): string[] =>
    configurations.flatMap(({ kind, webhooks: own = [] }) => own.map(({ name }) => `${name} in the ${kind}`));
  const registered = namesIn(webhooks);
  const missing = namesIn(manifests([...operators, ...policies], { namespace }, ['webhooks'])).filter(
    (name) => !registered.includes(name),
  );
  if (missing.length > 0) return failure(`missing: ${some(missing)}`, REINSTALL);
  const cause = await whyAdmissionIsUnreachable(api, operators, namespace);
  const remedy =
    'Fix any other failure first. Then make sure that no firewall keeps the control plane from port 8443 of the pods';
  return cause === undefined ? ok('the API server reaches them') : failure(cause, remedy);
}

/** Asks the API server, and so is right whichever role grants a permission. */
export async function checkPermissions(context: DoctorContext): Promise<Diagnoses> {
  const grants = grantsFor(context.operators);
  const missing: string[] = [];
  for (const grant of grants) {
    const places = grant.resource.clusterScoped === true ? undefined : context.operators[0]?.site.namespaces;
    for (const place of places ?? [undefined]) {
      if (await isAllowed(context, grant, place)) continue;
      missing.push(`${grant.verb} ${nameOf(grant)}${place === undefined ? '' : ` in ${place}`}`);
    }
  }
  if (missing.length > 0) return failure(`missing permission: ${some(missing)}`, REINSTALL);
  return ok(`the service account has all ${grants.length} that it needs`);
}

async function isAllowed(
  { api, namespace }: DoctorContext,
  { resource, subresource, verb }: Grant,
  place?: string,
): Promise<boolean> {
  const { group } = splitApiVersion(resource.apiVersion);
  const spec = {
    user: `system:serviceaccount:${namespace}:${SERVICE_NAME}`,
    groups: ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${namespace}`],
    resourceAttributes: { group, resource: resource.plural, subresource, verb, namespace: place },
  };
  const { status } = await api.create<{ status: { allowed: boolean } }>(accessReviews, { spec });
  return status.allowed;
}
