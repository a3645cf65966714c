import type { AdminApi } from '../cluster/admin-api.ts';
import { pathOf } from '../cluster/client.ts';
import { parseOrNothing } from '../kit/base/exact-json.ts';
import { textAt, valueAt } from '../kit/base/json.ts';
import { installationOf, type Operator } from '../kit/contract/operator.ts';
import { services } from '../kit/kube/resources.ts';
import { PORTS, SERVICE_NAME } from '../manifests/target.ts';

/** Why the API server cannot call our admission, or nothing if it can. Stores nothing. */
export async function whyAdmissionIsUnreachable(
  api: AdminApi,
  operators: readonly Operator[],
  namespace: string,
): Promise<string | undefined> {
  const operator = operators.find((kind) => installationOf(kind).crd && installationOf(kind).mutate.includes('CREATE'));
  if (operator === undefined) return whyPortIsUnreachable(api, namespace);
  const { type, site } = operator;
  // Only a denial proves that a webhook was called, and mutation comes before any other check that could deny this.
  const body = { apiVersion: type.apiVersion, kind: type.kind, metadata: { name: 'keelhook-probe' }, spec: 'probe' };
  const path = `${pathOf(type, type.clusterScoped ? undefined : (site.namespaces?.[0] ?? namespace))}?dryRun=All`;
  const { status, body: text } = await api.send({ method: 'POST', path, body });
  const answer = parseOrNothing(text);
  const cause = valueAt(answer, ['details', 'causes', 0]);
  // The CRD's own check gives the reason FieldValueTypeInvalid.
  if (valueAt(cause, ['reason']) === 'FieldValueInvalid' && valueAt(cause, ['field']) === 'spec') return undefined;
  // A webhook that cannot be called is an internal error, whose cause names it.
  if (status === 500) return messageOf(cause ?? answer);
  return `a trial ${type.kind} did not reach the webhook: ${messageOf(answer)}`;
}

/** When no write is sure to reach a webhook, the API server's proxy at least shows that its port answers. */
async function whyPortIsUnreachable(api: AdminApi, namespace: string): Promise<string | undefined> {
  const path = admissionProxyPath(namespace, '/');
  const answer = parseOrNothing((await api.send({ method: 'GET', path })).body);
  // Our codes are words, and the API server's are numbers.
  if (valueAt(answer, ['code']) === 'NotFound') return undefined;
  return `the API server cannot reach the Service: ${messageOf(answer)}`;
}

/** Where the API server passes a call on to a route of the admission port. */
export function admissionProxyPath(namespace: string, route: string): string {
  return `${pathOf(services, namespace, `https:${SERVICE_NAME}:${PORTS.admission}`)}/proxy${route}`;
}

function messageOf(answer: unknown): string {
  return textAt(answer, 'message') ?? 'no cause was given';
}
