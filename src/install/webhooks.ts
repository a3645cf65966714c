import type { Operation } from '../kit/definition.ts';
import type { JsonRecord } from '../kit/json.ts';
import { type KubeObject, type ResourceType, splitApiVersion } from '../kit/objects.ts';
import { installationOf, type Operator } from '../kit/operator.ts';
import { PORTS, SERVICE_NAME, type Target } from './target.ts';

interface Registration {
  readonly resource: ResourceType;
  readonly operations: readonly Operation[];
  readonly condition?: { readonly name: string; readonly expression: string };
}

/** Finalizers, labels and an unchanged `kubectl apply` then work while the service is down. */
const SPEC_CHANGES = {
  name: 'spec-changes',
  expression:
    "request.operation != 'UPDATE' || has(object.spec) != has(oldObject.spec) || " +
    '(has(object.spec) && object.spec != oldObject.spec)',
};

export function webhookConfigurations(operators: readonly Operator[], target: Target): (KubeObject & JsonRecord)[] {
  const configuration = (
    kind: string,
    name: string,
    path: string,
    registrations: Registration[],
  ): KubeObject & JsonRecord => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name },
    webhooks: registrations
      .filter(({ operations }) => operations.length > 0)
      .map((registration) => webhook(registration, path, target)),
  });
  return [
    // Mutating webhooks run in name order, and another operator's must see an object before we default it.
    configuration('MutatingWebhookConfiguration', 'zz-keelhook', '/mutate', operators.map(mutation)),
    configuration('ValidatingWebhookConfiguration', 'keelhook', '/validate', operators.flatMap(validations)),
  ];
}

function mutation(operator: Operator): Registration {
  const { mutate, mutateMetadataUpdates } = installationOf(operator);
  return { resource: operator.type, operations: mutate, condition: mutateMetadataUpdates ? undefined : SPEC_CHANGES };
}

function validations(operator: Operator): Registration[] {
  const guards = (operator.definition.guards ?? []).map(({ resource, matchCondition }) => ({
    resource,
    operations: ['UPDATE' as const],
    condition: { name: 'guarded', expression: matchCondition },
  }));
  return [
    { resource: operator.type, operations: installationOf(operator).validate, condition: SPEC_CHANGES },
    ...guards,
  ];
}

/** Names one version: the API server converts the others to it. Subresources are left out, so status writes pass. */
function webhook({ resource, operations, condition }: Registration, path: string, target: Target): JsonRecord {
  const { group, version } = splitApiVersion(resource.apiVersion);
  const { admissionUrl, namespace, caBundle } = target;
  const service = { name: SERVICE_NAME, namespace, port: PORTS.admission, path };
  return {
    name: ['keelhook', resource.plural, group || 'core'].join('.'),
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    matchPolicy: 'Equivalent',
    timeoutSeconds: 10,
    clientConfig: {
      ...(admissionUrl === undefined ? { service } : { url: admissionUrl + path }),
      caBundle: caBundle && Buffer.from(caBundle).toString('base64'),
    },
    rules: [
      { apiGroups: [group], apiVersions: [version], resources: [resource.plural], operations, scope: 'Namespaced' },
    ],
    matchConditions: condition && [condition],
  };
}
