// The effect that makes the nodes' secrets, once.
import { randomBytes } from 'node:crypto';
import { type EffectResult, hold, type KubeObject, sameType, type SyncInput } from '../../../kit/index.ts';
import { nodeSecret, type NodeSecrets } from '../children/secrets.ts';
import type { Spec } from '../defaults.ts';
import type { Status } from '../schema.ts';
import { topologyOf } from '../topology.ts';

export interface MakeSecrets {
  readonly type: 'makeSecrets';
}

export function perform(): Promise<NodeSecrets> {
  return Promise.resolve({
    sharedSecret: randomBytes(64).toString('hex'),
    shutdownUser: randomBytes(16).toString('hex'),
  });
}

/**
 * Writes only the Secret. Two calls can each draw values, and only one Secret is created, so the pods wait for the sync
 * that sees it.
 */
export function settle<Planned extends { readonly children: readonly KubeObject[] }>(
  plan: Planned,
  results: readonly EffectResult<MakeSecrets>[],
  { parent, children }: SyncInput<Spec, Status>,
): Planned {
  const made = results.find(({ effect }) => effect.type === 'makeSecrets');
  if (made?.outcome !== 'done') return plan;
  const secret = nodeSecret(topologyOf(parent), made.value as NodeSecrets);
  const others = children
    .all()
    .filter((child) => !sameType(child, secret) || child.metadata.name !== secret.metadata.name);
  return { ...plan, children: [...others.map(hold), secret] };
}
