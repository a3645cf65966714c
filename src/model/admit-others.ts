// Admission of a kind that only policies know.
import { provisionalName } from '../admission/judge.ts';
import { type Finding, isProblem, problem } from '../kit/base/findings.ts';
import { type JsonRecord, textAt } from '../kit/base/json.ts';
import { isBuiltIn } from '../kit/kube/built-in-kinds.ts';
import { canonicalChild } from '../kit/kube/canonical-child.ts';
import type { AnyObject, ResourceType } from '../kit/kube/objects.ts';
import type { Manifest, SourceDocument } from '../yaml/documents.ts';
import { byIdentity, identityOf, type Judgement } from './admit.ts';
import {
  distinct,
  labelsIn,
  matchedType,
  type OfflineWrite,
  placed,
  type PolicyOutcome,
  type PolicySetting,
  runPolicies,
} from './admit-policies.ts';
import { threeWayMerge } from './apply.ts';
import { applyOnto, asWritten, isFromCluster, lastAppliedManifest } from './kubectl-apply.ts';

export interface PolicyAdmission extends PolicyOutcome {
  /** What the first policy was given. */
  readonly submitted: Manifest;
}

/** Both phases. The object first takes the form in which the API server would pass it on, but gets none of its defaults. */
export function admitByPolicies(setting: PolicySetting, write: OfflineWrite): PolicyAdmission {
  const type = matchedType(setting.policies, write.object);
  const findings = unquotedLabels(write.object);
  if (type === undefined || findings.length > 0) {
    return { submitted: write.object, object: write.object, findings, matched: [] };
  }
  const submitted = decoded(write.object, type);
  const request = { ...write, object: submitted, old: write.old && decoded(write.old, type) };
  const mutation = runPolicies(setting, 'mutate', request);
  if (mutation.findings.some(isProblem)) return { ...mutation, submitted };
  const validation = runPolicies(setting, 'validate', { ...request, object: named(decoded(mutation.object, type)) });
  const matched = [...new Set([...mutation.matched, ...validation.matched])].sort();
  return { submitted, object: mutation.object, findings: distinct(mutation, validation), matched };
}

/** Judges each document that a policy has a rule for: as `kubectl apply` onto `stored`, or as its deletion. */
export function admitOthers<Document extends SourceDocument>(
  setting: PolicySetting,
  documents: readonly Document[],
  stored: readonly SourceDocument[],
  isDeletion = false,
): (Judgement & { readonly document: Document })[] {
  const storedByIdentity = byIdentity(stored);
  return documents
    .filter(({ object }) => matchedType(setting.policies, object) !== undefined)
    .map((document) => {
      const old = storedByIdentity.get(identityOf(document.object))?.object;
      const going = old ?? document.object;
      const { object, findings, submitted } = admitByPolicies(
        setting,
        isDeletion ? { operation: 'DELETE', object: going, old: going } : writeOf(setting, document.object, old),
      );
      const defaulted = findings.some(isProblem) ? undefined : (object as AnyObject);
      return { document, findings, defaulted, beforePolicies: submitted };
    });
}

/** What `kubectl apply` of a manifest would write. An old manifest that no cluster has held is created first. */
function writeOf(setting: PolicySetting, manifest: Manifest, stored: Manifest | undefined): OfflineWrite {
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

/** A custom resource keeps what it is given, and so does the schema in a CRD. */
function decoded(object: JsonRecord, type: ResourceType): Manifest {
  const isKept = !isBuiltIn(type) || type.kind === 'CustomResourceDefinition';
  return placed((isKept ? object : canonicalChild(object as AnyObject)) as Manifest, type);
}

/** The API server cannot decode these. Left in, `true` would slip past a selector for "true". */
function unquotedLabels(object: Manifest): Finding[] {
  return Object.entries(labelsIn(object) as JsonRecord)
    .filter(([, value]) => value !== null && value !== undefined && typeof value !== 'string')
    .map(([key]) => problem(['metadata', 'labels', key], 'must be a string; quote it', 'NeedsQuotes'));
}

function named(object: Manifest): Manifest {
  const generateName = textAt(object, 'metadata', 'generateName');
  if (generateName === undefined || textAt(object, 'metadata', 'name') !== undefined) return object;
  return { ...object, metadata: { ...(object.metadata as object), name: provisionalName(generateName) } };
}
