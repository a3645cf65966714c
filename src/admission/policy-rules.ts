import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import { fromJson, toJson } from '../kit/base/exact-json.ts';
import { type Finding, problem, warning } from '../kit/base/findings.ts';
import { isRecord, type JsonRecord, listAt, sameJson, textAt, valueAt } from '../kit/base/json.ts';
import type { Policy, PolicyContext } from '../kit/contract/policy.ts';
import { findingsIn } from '../kit/contract/result-check.ts';
import type { AnyObject } from '../kit/kube/objects.ts';
import type { Phase, Verdict } from './judge.ts';
import { exactPatch } from './patch.ts';

/** A write as a policy sees it. On DELETE, `object` and `old` are both what is stored. */
export interface PolicyWrite extends PolicyContext<JsonRecord> {
  readonly object: JsonRecord;
}

export interface PolicyVerdict extends Verdict {
  /** The object after the patch. */
  readonly object: JsonRecord;
  /** What the rule threw. Its message may quote the object. */
  readonly failure?: { readonly error: unknown };
}

/** Runs one rule of a policy, for a write that it matches. Never throws, and never changes its input. */
export function runRule(policy: Policy, phase: Phase, write: PolicyWrite): PolicyVerdict {
  const { object } = write;
  try {
    if (finishesDeletion(write)) return { object, findings: [] };
    return phase === 'mutate' ? mutated(policy, write) : { object, findings: findingsOf(policy, write) };
  } catch (error) {
    const { name, failurePolicy } = policy.definition;
    const cause = `${phase} of the policy ${name} failed: ${safeMessage(error)}`;
    const finding =
      failurePolicy === 'Ignore'
        ? warning([], `${cause}; it was skipped`, 'Unchecked')
        : problem([], cause, 'RuleFailed');
    return { object, findings: [finding], failure: { error } };
  }
}

/** Once a deletion is admitted, refusing the kubelet's last DELETE or the end of a finalizer would strand the object. */
function finishesDeletion({ operation, object, old }: PolicyWrite): boolean {
  if (textAt(old, 'metadata', 'deletionTimestamp') === undefined) return false;
  if (operation === 'DELETE') return true;
  const rest = (side: JsonRecord | undefined): JsonRecord => ({
    ...side,
    metadata: { ...(side?.metadata as JsonRecord), finalizers: undefined, managedFields: undefined },
  });
  const count = (side: unknown): number => listAt(side, ['metadata', 'finalizers']).length;
  return count(object) < count(old) && sameJson(rest(object), rest(old));
}

function findingsOf({ definition }: Policy, write: PolicyWrite): Finding[] {
  const findings = findingsIn(notAwaited(definition.validate?.(...ruleArguments(write))));
  if (findings !== undefined) return findings;
  throw wrongResult('yield only problem(path, message) and warning(path, message), with a list as the path');
}

function mutated({ definition }: Policy, write: PolicyWrite): PolicyVerdict {
  const [given, context] = ruleArguments(write);
  const result = notAwaited(definition.mutate?.(given, context)) ?? given;
  if (!isRecord(valueAt(result, ['metadata']))) throw wrongResult('return the whole object, or nothing');
  const [before, object] = [copyOf(write.object), copyOf(result as JsonRecord)];
  if (object.metadata.name === '' && valueAt(before, ['metadata', 'name']) === undefined) {
    Reflect.deleteProperty(object.metadata, 'name');
  }
  const fixed = ['apiVersion', 'kind', 'metadata.namespace', ...(write.old ? ['metadata.name'] : [])];
  const changed = fixed.find((field) => valueAt(before, field.split('.')) !== valueAt(object, field.split('.')));
  if (changed !== undefined) throw wrongResult(`leave ${changed} as it is`);
  return { object, findings: [], patch: exactPatch(before, object) };
}

/** A promise is refused as a result. Were it then rejected unhandled, the process would end and print the reason. */
function notAwaited(result: unknown): unknown {
  if (result instanceof Promise) result.catch(() => undefined);
  return result;
}

/** Copies, so that no rule can change what the next one sees, or what the patch is made against. */
function ruleArguments({ object, old, operation, user, dryRun }: PolicyWrite): [AnyObject, PolicyContext<AnyObject>] {
  const copy = copyOf(object);
  copy.metadata = { ...copy.metadata, name: textAt(copy, 'metadata', 'name') ?? '' };
  return [copy, { operation, old: old && copyOf(old), user: structuredClone(user), dryRun }];
}

function copyOf(object: JsonRecord): AnyObject {
  return fromJson(toJson(object)) as AnyObject;
}

function wrongResult(expected: string): KeelhookError {
  return new KeelhookError('InvalidPlan', `it must ${expected}`);
}
