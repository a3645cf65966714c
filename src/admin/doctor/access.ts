import { splitApiVersion } from '../../kit/kube/objects.ts';
import { type Grant, grantsFor, nameOf } from '../../manifests/permissions.ts';
import { SERVICE_NAME } from '../../manifests/target.ts';
import { accessReviews } from '../resources.ts';
import { type Diagnoses, type DoctorContext, failure, ok, REINSTALL, some } from './check.ts';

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
