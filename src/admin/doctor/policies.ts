// Whether each policy is called for what its file says, and for nothing that would lock the cluster out.
import { exemptNamespaces, idlePolicies, NAME_LABEL } from '../../admission/policy-scope.ts';
import { sameJson, valueAt, withoutNulls } from '../../kit/base/json.ts';
import { matchesSelector } from '../../kit/kube/selectors.ts';
import { manifests } from '../../manifests/index.ts';
import { policyOfWebhook } from '../../manifests/webhooks.ts';
import { findMetacontroller } from '../metacontroller.ts';
import { mismatchedResources, otherPolicies, REBUILD_IMAGE, unservedPolicies } from '../policies.ts';
import type { Webhook, WebhookConfiguration } from '../resources.ts';
import { caution, type Diagnoses, type Diagnosis, type DoctorContext, failure, ok, REINSTALL, some } from './check.ts';

export async function checkPolicies(context: DoctorContext): Promise<Diagnoses> {
  const { api, policies, namespace, webhooks } = context;
  const others = otherPolicies(webhooks, policies);
  if (policies.length + others.length === 0) return [];
  // Without Metacontroller, no namespace needs sparing for it.
  const placement = { namespace, metacontrollerNamespace: (await findMetacontroller(api))?.namespace ?? namespace };
  const unserved = await unservedPolicies(api, policies, namespace);
  const problems = [
    ...lockOuts(webhooks, exemptNamespaces(placement)),
    ...unserved.map((name) => failure(`the pods do not serve the policy ${name}`, REBUILD_IMAGE)),
    ...outdated(context),
    ...idlePolicies(policies, placement).map((cause) =>
      caution(cause, 'Correct its namespaceSelector, or --namespaces'),
    ),
    ...(await mismatchedResources(api, policies)).map((cause) =>
      caution(cause, 'Correct its match, or install that kind'),
    ),
    ...others.map((name) =>
      caution(`the policy ${name} is registered, but was not checked`, 'Give its file with --operator'),
    ),
  ];
  return problems.length > 0
    ? problems
    : ok(`registered as defined: ${some(policies.map(({ definition }) => definition.name))}`);
}

function policyWebhooks(
  configurations: readonly WebhookConfiguration[],
): (Webhook & { key: string; policy: string })[] {
  return configurations.flatMap(({ kind, webhooks = [] }) =>
    webhooks.flatMap((webhook) => {
      const policy = policyOfWebhook(webhook.name);
      return policy === undefined ? [] : [{ ...webhook, policy, key: `${kind} ${webhook.name}` }];
    }),
  );
}

/** A kustomization can move Keelhook, and anyone can move Metacontroller, while the selectors stay as they were. */
function lockOuts(configurations: readonly WebhookConfiguration[], exempt: readonly string[]): Diagnosis[] {
  const messages = policyWebhooks(configurations).flatMap(({ policy, namespaceSelector }) => {
    const matchExpressions = namespaceSelector?.matchExpressions?.filter(({ key }) => key === NAME_LABEL);
    const exposed = exempt.filter((name) => matchesSelector({ [NAME_LABEL]: name }, { matchExpressions }));
    return exposed.length === 0 ? [] : [`the policy ${policy} does not exempt ${exposed.join(', ')}`];
  });
  const remedy =
    'Run "keelhook install", or make your manifests with the right --namespace and --metacontroller-namespace';
  return [...new Set(messages)].map((message) => failure(message, remedy));
}

function outdated({ operators, policies, namespace, webhooks }: DoctorContext): Diagnosis[] {
  const wanted = policyWebhooks(manifests([...operators, ...policies], { namespace }, ['webhooks']));
  const names = policyWebhooks(webhooks)
    .filter(({ policy }) => policies.some(({ definition }) => definition.name === policy))
    .filter((live) => !sameJson(reachOf(live), reachOf(wanted.find(({ key }) => key === live.key))))
    .map(({ policy }) => policy);
  return [...new Set(names)].map((name) => failure(`the webhook of the policy ${name} is out of date`, REINSTALL));
}

/** What decides which writes a webhook gets, but for the exempt namespaces, which come first. */
function reachOf(webhook: Webhook | undefined): unknown {
  const selectors = [webhook?.namespaceSelector, webhook?.objectSelector].map(
    ({ matchLabels = {}, matchExpressions = [] } = {}, index) => [
      matchLabels,
      matchExpressions.slice(index === 0 ? 1 : 0).map(({ key, operator, values = [] }) => [key, operator, values]),
    ],
  );
  return withoutNulls([
    selectors,
    ...['rules', 'failurePolicy', 'matchConditions'].map((key) => valueAt(webhook, [key])),
  ]);
}
