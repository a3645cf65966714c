import type { KubeObject } from '../kit/objects.ts';
import { installationOf, type Operator } from '../kit/operator.ts';
import { controller } from './controller.ts';
import { customResourceDefinition } from './crd.ts';
import type { Target } from './target.ts';
import { webhookConfigurations } from './webhooks.ts';

/** In the order in which they must be applied. */
export const PARTS = ['crds', 'webhooks', 'controllers'] as const;

export type Part = (typeof PARTS)[number];

export function manifests(
  operators: readonly Operator[],
  target: Target,
  parts: readonly Part[] = PARTS,
): KubeObject[] {
  const build: Record<Part, () => KubeObject[]> = {
    crds: () => operators.filter((operator) => installationOf(operator).crd).map(customResourceDefinition),
    webhooks: () => webhookConfigurations(operators, target),
    controllers: () =>
      operators
        .filter((operator) => installationOf(operator).controller)
        .map((operator) => controller(operator, target)),
  };
  return PARTS.filter((part) => parts.includes(part)).flatMap((part) => build[part]());
}
