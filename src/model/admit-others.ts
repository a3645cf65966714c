// Admission of a kind that only policies know.
import { provisionalName } from '../admission/judge.ts';
import { isProblem } from '../kit/base/findings.ts';
import { type JsonRecord, textAt } from '../kit/base/json.ts';
import { isBuiltIn } from '../kit/kube/built-in-kinds.ts';
import { canonicalChild } from '../kit/kube/canonical-child.ts';
import type { AnyObject, ResourceType } from '../kit/kube/objects.ts';
import type { Manifest } from '../yaml/documents.ts';
import { matchedType, type OfflineWrite, placed, type PolicyOutcome, type PolicySetting, runPolicies } from './admit-policies.ts';
import { threeWayMerge } from './apply.ts';
import { applyOnto, asWritten, isFromCluster, lastAppliedManifest } from './kubectl-apply.ts';

export interface PolicyAdmission extends PolicyOutcome {
  /** What the first policy was given. */
  readonly submitted: Manifest;
}

/** Both phases. The object first takes the form in which the API server would pass it on, but gets none of its defaults. */
export function admitByPolicies(setting: PolicySetting, write: OfflineWrite): PolicyAdmission {
  const type = matchedType(setting.policies, write.object);
  if (type === undefined) return { submitted: write.object, object: write.object, findings: [], matched: [] };
  const submitted = decoded(write.object, type);
  const request = { ...write, object: submitted, old: write.old && decoded(write.old, type) };
  const mutation = runPolicies(setting, 'mutate', request);
  if (mutation.findings.some(isProblem)) return { ...mutation, submitted };
  const validation = runPolicies(setting, 'validate', { ...request, object: named(decoded(mutation.object, type)) });
  const findings = new Map([...mutation.findings, ...validation.findings].map((found) => [JSON.stringify(found), found]));
  const matched = [...new Set([...mutation.matched, ...validation.matched])].sort();
  return { submitted, object: mutation.object, findings: [...findings.values()], matched };
}

/** What `kubectl apply` of a manifest would write. An old manifest that no cluster has held is created first. */
export function writeOf(setting: PolicySetting, manifest: Manifest, stored: Manifest | undefined): OfflineWrite {
  if (stored === undefined) return { operation: 'CREATE', object: manifest };
  const isStored = isFromCluster(stored);
  const old = isStored ? stored : admitByPolicies(setting, { operation: 'CREATE', object: stored }).object;
  const applied = isStored ? lastAppliedManifest(stored) : stored;
  // kubectl merges the lists of a built-in kind by key, so what the server or a policy put in them stays.
  const object =
    isBuiltIn(manifest) && applied !== undefined
      ? (threeWayMerge(old, asWritten(applied), { ...asWritten(manifest), status: old.status }) as Manifest)
      : applyOnto(old, manifest, applied);
  return { operation: 'UPDATE', object, old };
}

function decoded(object: JsonRecord, type: ResourceType): Manifest {
  return placed(canonicalChild(object as AnyObject) as AnyObject, type);
}

function named(object: Manifest): Manifest {
  const generateName = textAt(object, 'metadata', 'generateName');
  if (generateName === undefined || textAt(object, 'metadata', 'name') !== undefined) return object;
  return { ...object, metadata: { ...(object.metadata as object), name: provisionalName(generateName) } };
}
