import type { JsonRecord } from '../kit/base/json.ts';
import type { Operation } from '../kit/contract/definition.ts';
import { installationOf, type Operator } from '../kit/contract/operator.ts';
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

export function webhookConfigurations(operators: readonly Operator[], target: Target): AnyObject[] {
  const configuration = (kind: string, name: string, path: string, registrations: Registration[]): AnyObject => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name },
    webhooks: registrations
      .filter(({ operations }) => operations.length > 0)
      .map((registration) => webhook(registration, path, target)),
  });
  return [
    configuration('MutatingWebhookConfiguration', WEBHOOK_NAMES.mutating, '/mutate', operators.map(mutation)),
    configuration(
      'ValidatingWebhookConfiguration',
      WEBHOOK_NAMES.validating,
      '/validate',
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
  const { admissionUrl, namespace, caBundle } = target;
  const service = { name: SERVICE_NAME, namespace, port: PORTS.admission, path };
  return {
    name: ['keelhook', resource.plural, group || 'core'].join('.'),
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    matchPolicy: 'Equivalent',
    timeoutSeconds: timeoutSeconds(target, 10),
    clientConfig: {
      ...(admissionUrl === undefined ? { service } : { url: admissionUrl + path }),
      caBundle: caBundle && Buffer.from(caBundle).toString('base64'),
    },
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
