// The kinds of object that an installation is made of.
import type { AdminApi } from '../cluster/admin-api.ts';
import { KeelhookError } from '../kit/base/errors.ts';
import type { JsonRecord } from '../kit/base/json.ts';
import { trueCondition } from '../kit/contract/conditions.ts';
import { type KubeObject, resourceType, type ResourceType, sameType } from '../kit/kube/objects.ts';
import { deployments, podDisruptionBudgets, secrets, services } from '../kit/kube/resources.ts';

export interface Crd extends KubeObject {
  spec: JsonRecord;
  status?: { conditions?: { type: string; status: string }[] | null };
}

export interface WebhookConfiguration extends KubeObject {
  webhooks?: { name: string; clientConfig: { url?: string; caBundle?: string } }[];
}

export interface Controller extends KubeObject {
  spec: { hooks: { sync: { webhook: { url: string } } } };
}

const RBAC = 'rbac.authorization.k8s.io/v1';
const ADMISSION = 'admissionregistration.k8s.io/v1';
export const METACONTROLLER = 'metacontroller.k8s.io/v1alpha1';

export const namespaces = resourceType('v1', 'Namespace', 'namespaces');
export const nodes = resourceType('v1', 'Node', 'nodes');
export const crds = resourceType<Crd>(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
);
export const accessReviews = resourceType('authorization.k8s.io/v1', 'SubjectAccessReview', 'subjectaccessreviews');

export const WEBHOOK_TYPES = [
  resourceType<WebhookConfiguration>(ADMISSION, 'MutatingWebhookConfiguration', 'mutatingwebhookconfigurations'),
  resourceType<WebhookConfiguration>(ADMISSION, 'ValidatingWebhookConfiguration', 'validatingwebhookconfigurations'),
];

export const CONTROLLER_TYPES = [
  resourceType<Controller>(METACONTROLLER, 'CompositeController', 'compositecontrollers'),
  resourceType<Controller>(METACONTROLLER, 'DecoratorController', 'decoratorcontrollers'),
];

export const ROLE_TYPES = [
  resourceType(RBAC, 'RoleBinding', 'rolebindings'),
  resourceType(RBAC, 'ClusterRoleBinding', 'clusterrolebindings'),
  resourceType(RBAC, 'ClusterRole', 'clusterroles'),
];

const ALL_TYPES: readonly ResourceType[] = [
  ...[namespaces, crds, secrets, services, deployments, podDisruptionBudgets],
  resourceType('v1', 'ServiceAccount', 'serviceaccounts'),
  resourceType('networking.k8s.io/v1', 'NetworkPolicy', 'networkpolicies'),
  ...[...WEBHOOK_TYPES, ...CONTROLLER_TYPES, ...ROLE_TYPES],
];

export function typeOf(manifest: KubeObject): ResourceType {
  const type = ALL_TYPES.find((known) => sameType(known, manifest));
  if (type === undefined) throw new KeelhookError('Internal', `${manifest.kind} is no part of an installation`);
  return type;
}

export async function listControllers(api: AdminApi, labels?: Record<string, string>): Promise<Controller[]> {
  return (await Promise.all(CONTROLLER_TYPES.map((type) => api.list(type, undefined, labels)))).flat();
}

export function isEstablished(crd: Crd | undefined): boolean {
  return trueCondition({ conditions: crd?.status?.conditions ?? [] }, 'Established') !== undefined;
}

export function describe({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace === undefined ? '' : `${namespace}/`}${name}`;
}
