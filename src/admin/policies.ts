// What `install` and `doctor` ask a cluster about policies.
import { policyPath } from '../admission/policy-review.ts';
import type { AdminApi } from '../cluster/admin-api.ts';
import { refusal } from '../cluster/client.ts';
import { parseOrNothing } from '../kit/base/exact-json.ts';
import { listAt, valueAt } from '../kit/base/json.ts';
import type { Policy } from '../kit/contract/policy.ts';
import type { ResourceType } from '../kit/kube/objects.ts';
import { policyOfWebhook, WEBHOOK_NAMES } from '../manifests/webhooks.ts';
import { admissionProxyPath } from './probe.ts';
import { WEBHOOK_TYPES, type WebhookConfiguration } from './resources.ts';

export const REBUILD_IMAGE = 'Build the file into the image, with KEELHOOK_OPERATOR naming it';

export async function readWebhooks(api: AdminApi): Promise<WebhookConfiguration[]> {
  const names: readonly string[] = Object.values(WEBHOOK_NAMES);
  const all = await Promise.all(WEBHOOK_TYPES.map((type) => api.list(type)));
  return all.flat().filter(({ metadata }) => names.includes(metadata.name));
}

/** The names of the policies that have a webhook, but are not among these. */
export function otherPolicies(configurations: readonly WebhookConfiguration[], policies: readonly Policy[]): string[] {
  const registered = configurations.flatMap(({ webhooks = [] }) =>
    webhooks.flatMap(({ name }) => policyOfWebhook(name) ?? []),
  );
  return [...new Set(registered)].filter((name) => policies.every(({ definition }) => definition.name !== name)).sort();
}

/** Those of which the running service says that it has no such route. Their webhooks would fail every write. */
export async function unservedPolicies(
  api: AdminApi,
  policies: readonly Policy[],
  namespace: string,
): Promise<string[]> {
  const unserved: string[] = [];
  for (const policy of policies) {
    const path = admissionProxyPath(namespace, policyPath(policy, 'validate'));
    const { body } = await api.send({ method: 'POST', path, body: {} });
    if (valueAt(parseOrNothing(body), ['code']) === 'NotFound') unserved.push(policy.definition.name);
  }
  return unserved;
}

/** The API server accepts a webhook for any resource, and then never calls it. */
export async function mismatchedResources(api: AdminApi, policies: readonly Policy[]): Promise<string[]> {
  const causes: string[] = [];
  for (const { definition } of policies) {
    for (const type of definition.match.resources) {
      const cause = mismatch(type, await discover(api, type.apiVersion));
      if (cause !== undefined)
        causes.push(`the policy ${definition.name} matches ${type.plural} of ${type.apiVersion}, ${cause}`);
    }
  }
  return causes;
}

interface ApiResource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

async function discover(api: AdminApi, apiVersion: string): Promise<ApiResource[]> {
  const path = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
  const { status, body } = await api.send({ method: 'GET', path });
  if (status !== 200 && status !== 404) throw refusal(status, body, `cannot list the kinds of ${apiVersion}: `);
  return listAt(parseOrNothing(body), ['resources']) as ApiResource[];
}

function mismatch({ kind, plural, clusterScoped }: ResourceType, served: readonly ApiResource[]): string | undefined {
  const found = served.find(({ name }) => name === plural);
  if (found === undefined) {
    const meant = served.find((other) => other.kind === kind && !other.name.includes('/'));
    return `which this cluster does not serve${meant === undefined ? '' : `; the plural of ${kind} is ${meant.name}`}`;
  }
  if (found.kind !== kind) return `whose kind is ${found.kind}, not ${kind}`;
  if (found.namespaced !== (clusterScoped === true)) return undefined;
  return `which are ${found.namespaced ? 'namespaced' : "cluster-scoped, and need 'Cluster' in their resourceType()"}`;
}
