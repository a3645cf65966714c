import { installationOf, type Operator } from '../kit/contract/operator.ts';
import { operatorsIn, type Served } from '../kit/contract/policy.ts';
import type { AnyObject } from '../kit/kube/objects.ts';
import { controller } from './controller.ts';
import { customResourceDefinition } from './crd.ts';
import { deployment } from './deployment.ts';
import { accessControl } from './rbac.ts';
import { disruptionBudget, namespaceOf, networkPolicy, service } from './service.ts';
import { LABELS, type Target } from './target.ts';
import { webhookConfigurations } from './webhooks.ts';

/** In the order in which they must be applied. */
export const PARTS = ['namespace', 'crds', 'rbac', 'service', 'webhooks', 'controllers'] as const;

export type Part = (typeof PARTS)[number];

export function manifests(served: readonly Served[], target: Target, parts = partsFor(target)): AnyObject[] {
  const operators = operatorsIn(served);
  const having = (part: 'crd' | 'controller'): Operator[] =>
    operators.filter((operator) => installationOf(operator)[part]);
  const build: Record<Part, () => AnyObject[]> = {
    namespace: () => [namespaceOf(target)],
    crds: () => having('crd').map(customResourceDefinition),
    rbac: () => accessControl(operators, target),
    service: () => [service(target), networkPolicy(target), disruptionBudget(target), deployment(served, target)],
    webhooks: () => webhookConfigurations(served, target),
    controllers: () => having('controller').map((operator) => controller(operator, target)),
  };
  return PARTS.filter((part) => parts.includes(part)).flatMap((part) => build[part]().map(labelled));
}

/** A service that runs outside the cluster only needs registering. A function also needs an account. */
export function partsFor({ admissionUrl, hookUrl, isServerless }: Target): readonly Part[] {
  if (isServerless === true) return PARTS.filter((part) => part !== 'service');
  return admissionUrl === undefined && hookUrl === undefined ? PARTS : ['crds', 'webhooks', 'controllers'];
}

export function labelled(manifest: AnyObject): AnyObject {
  return { ...manifest, metadata: { ...manifest.metadata, labels: { ...LABELS, ...manifest.metadata.labels } } };
}
