import type { Phase } from '../admission/judge.ts';
import { policyPath } from '../admission/policy-review.ts';
import { exemptionConditions, namespaceSelectorOf } from '../admission/policy-scope.ts';
import type { JsonRecord } from '../kit/base/json.ts';
import type { Operation } from '../kit/contract/definition.ts';
import { installationOf, type Operator } from '../kit/contract/operator.ts';
import { operationsOf, operatorsIn, policiesIn, type Policy, type Served } from '../kit/contract/policy.ts';
import { type AnyObject, type ResourceType, splitApiVersion } from '../kit/kube/objects.ts';
import { PORTS, SERVICE_NAME, type Target, timeoutSeconds } from './target.ts';

interface Registration {
  readonly resource: ResourceType;
  readonly operations: readonly Operation[];
  readonly namespaces?: readonly string[];
  readonly condition?: { readonly name: string; readonly expression: string };
}

/** Finalizers, labels and an unchanged `kubectl apply` then work while the service is down. */
const SPEC_CHANGES = {
  name: 'spec-changes',
  expression:
    "request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || " +
    '(has(object.spec) && object.spec != oldObject.spec)',
};

/** Mutating webhooks run in name order, and another operator's must see an object before we default it. */
export const WEBHOOK_NAMES = { mutating: 'zz-keelhook', validating: 'keelhook' } as const;

const POLICY_SUFFIX = '.policy.keelhook';

/** Policies mutate last, so that they see a kind's objects with its defaults, as they see built-in ones. */
export function webhookConfigurations(served: readonly Served[], target: Target): AnyObject[] {
  const operators = operatorsIn(served);
  const configuration = (kind: string, name: string, phase: Phase, registrations: Registration[]): AnyObject => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name },
    webhooks: [
      ...registrations
        .filter(({ operations }) => operations.length > 0)
        .map((registration) => webhook(registration, `/${phase}`, target)),
      ...policiesIn(served).flatMap((policy) => policyWebhook(policy, phase, operators, target)),
    ],
  });
  return [
    configuration('MutatingWebhookConfiguration', WEBHOOK_NAMES.mutating, 'mutate', operators.map(mutation)),
    configuration(
      'ValidatingWebhookConfiguration',
      WEBHOOK_NAMES.validating,
      'validate',
      operators.flatMap(validations),
    ),
  ];
}

function mutation(operator: Operator): Registration {
  const { mutate, mutateMetadataUpdates } = installationOf(operator);
  const condition = mutateMetadataUpdates ? undefined : SPEC_CHANGES;
  return { resource: operator.type, operations: mutate, namespaces: operator.site.namespaces, condition };
}

function validations(operator: Operator): Registration[] {
  const { namespaces } = operator.site;
  const guards = (operator.definition.guards ?? []).map(({ resource, matchCondition }) => ({
    resource,
    operations: ['UPDATE' as const],
    namespaces,
    condition: { name: 'guarded', expression: matchCondition },
  }));
  return [
    { resource: operator.type, operations: installationOf(operator).validate, namespaces, condition: SPEC_CHANGES },
    ...guards,
  ];
}

/** Names one version: the API server converts the others to it. Subresources are left out, so status writes pass. */
function webhook(
  { resource, operations, namespaces, condition }: Registration,
  path: string,
  target: Target,
): JsonRecord {
  const { group, version } = splitApiVersion(resource.apiVersion);
  return {
    name: ['keelhook', resource.plural, group || 'core'].join('.'),
    ...callTo(path, target),
    rules: [
      {
        apiGroups: [group],
        apiVersions: [version],
        resources: [resource.plural],
        operations,
        scope: resource.clusterScoped ? 'Cluster' : 'Namespaced',
      },
    ],
    namespaceSelector: namespaces && {
      matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }],
    },
    matchConditions: condition && [condition],
  };
}

/** Any scope is matched, so that a type which its author did not mark as cluster-scoped cannot slip past. */
function policyWebhook(policy: Policy, phase: Phase, operators: readonly Operator[], target: Target): JsonRecord[] {
  const { name, match, failurePolicy = 'Fail' } = policy.definition;
  const operations = [...new Set(operationsOf(policy, phase))];
  if (operations.length === 0) return [];
  const placement = { ...target, operators };
  const rules = match.resources.map(({ apiVersion, plural }) => {
    const { group, version } = splitApiVersion(apiVersion);
    return { apiGroups: [group], apiVersions: [version], resources: [plural], operations, scope: '*' };
  });
  return [
    {
      name: name + POLICY_SUFFIX,
      ...callTo(policyPath(policy, phase), target),
      failurePolicy,
      rules,
      namespaceSelector: namespaceSelectorOf(policy, placement),
      objectSelector: match.objectSelector,
      matchConditions: exemptionConditions(policy, placement),
    },
  ];
}

/** The name of the policy that a webhook calls, if it calls one. */
export function policyOfWebhook(name: string): string | undefined {
  return name.endsWith(POLICY_SUFFIX) ? name.slice(0, -POLICY_SUFFIX.length) : undefined;
}

function callTo(path: string, target: Target): JsonRecord {
  const { admissionUrl, namespace, caBundle } = target;
  const service = { name: SERVICE_NAME, namespace, port: PORTS.admission, path };
  return {
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    matchPolicy: 'Equivalent',
    timeoutSeconds: timeoutSeconds(target, 10),
    clientConfig: {
      ...(admissionUrl === undefined ? { service } : { url: admissionUrl + path }),
      caBundle: caBundle && Buffer.from(caBundle).toString('base64'),
    },
  };
}
