// The kinds of object that an installation is made of.
import type { AdminApi } from '../cluster/admin-api.ts';
import type { JsonRecord } from '../kit/base/json.ts';
import { trueCondition } from '../kit/contract/conditions.ts';
import { builtInType, type KubeObject } from '../kit/kube/objects.ts';
import type { LabelSelector } from '../kit/kube/selectors.ts';

export interface Crd extends KubeObject {
  spec: JsonRecord;
  status?: { conditions?: { type: string; status: string }[] | null };
}

export interface Webhook {
  name: string;
  clientConfig: { url?: string; caBundle?: string };
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
}

export interface WebhookConfiguration extends KubeObject {
  webhooks?: Webhook[];
}

export interface Controller extends KubeObject {
  spec: { hooks: { sync: { webhook: { url: string } } } };
}

const RBAC = 'rbac.authorization.k8s.io/v1';
const ADMISSION = 'admissionregistration.k8s.io/v1';
export const METACONTROLLER = 'metacontroller.k8s.io/v1alpha1';

export const namespaces = builtInType('v1', 'Namespace');
export const nodes = builtInType('v1', 'Node');
export const crds = builtInType<Crd>('apiextensions.k8s.io/v1', 'CustomResourceDefinition');
export const accessReviews = builtInType('authorization.k8s.io/v1', 'SubjectAccessReview');

export const WEBHOOK_TYPES = [
  builtInType<WebhookConfiguration>(ADMISSION, 'MutatingWebhookConfiguration'),
  builtInType<WebhookConfiguration>(ADMISSION, 'ValidatingWebhookConfiguration'),
];

export const CONTROLLER_TYPES = [
  builtInType<Controller>(METACONTROLLER, 'CompositeController'),
  builtInType<Controller>(METACONTROLLER, 'DecoratorController'),
];

export const ROLE_TYPES = [
  builtInType(RBAC, 'RoleBinding'),
  builtInType(RBAC, 'ClusterRoleBinding'),
  builtInType(RBAC, 'ClusterRole'),
];

export async function listControllers(api: AdminApi, labels?: Record<string, string>): Promise<Controller[]> {
  return (await Promise.all(CONTROLLER_TYPES.map((type) => api.list(type, undefined, labels)))).flat();
}

export function isEstablished(crd: Crd | undefined): boolean {
  return trueCondition({ conditions: crd?.status?.conditions ?? [] }, 'Established') !== undefined;
}

export function describe({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace === undefined ? '' : `${namespace}/`}${name}`;
}

export function isHelms(object: KubeObject | undefined): boolean {
  return object?.metadata.annotations?.['meta.helm.sh/release-name'] !== undefined;
}
