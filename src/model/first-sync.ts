import { relatedRules } from '../hooks/customize.ts';
import { type HookResult, runHook } from '../hooks/pipeline.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { readParent } from '../kit/contract/parent.ts';
import { type AnyObject, ObjectSet } from '../kit/kube/objects.ts';
import { type InputObjects, PLACEHOLDER_UID } from './input-objects.ts';

/** What the first sync after creating an admitted object would answer. Observes nothing, and performs nothing. */
export function firstSync(
  operator: Operator,
  admitted: AnyObject,
  inputs: InputObjects,
  now: Date,
): Promise<HookResult> {
  const uid = admitted.metadata.uid ?? PLACEHOLDER_UID;
  const metadata = { ...admitted.metadata, uid, generation: 1, deletionTimestamp: undefined };
  const reading = readParent(operator, { spec: admitted.spec, metadata });
  const related = inputs.select(reading.metadata.namespace, relatedRules(operator, reading));
  const request = { reading, storedStatus: undefined, children: new ObjectSet(), related: new ObjectSet(related) };
  return runHook({ operator, hook: 'sync', request, now });
}
