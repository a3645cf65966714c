import { KeelhookError } from '../kit/base/errors.ts';
import { isProblem, summarize } from '../kit/base/findings.ts';
import { sameJson } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { type AnyObject, type KubeObject, sameType } from '../kit/kube/objects.ts';
import type { SourceDocument } from '../yaml/documents.ts';
import { admitDocuments, admitOne } from './admit.ts';
import { InputObjects, PLACEHOLDER_UID } from './input-objects.ts';
import { rememberingApplied } from './kubectl-apply.ts';
import { firstStatus, type World } from './settle.ts';

/**
 * The world after `kubectl apply` of a manifest, before any sync: it creates the parent, or edits the one that is
 * there. Fails with the problems when admission denies it.
 */
export async function applyManifest(
  operator: Operator,
  manifest: KubeObject & { readonly spec?: unknown },
  { parent, children = [], others = [] }: Partial<World> = {},
): Promise<World> {
  if (operator.decorates !== undefined && sameType(operator.type, manifest)) {
    const { defaulted } = await admitOne(operator, { ...manifest }, new InputObjects([]), parent);
    return {
      parent: asStoredParent(operator, rememberingApplied(defaulted as AnyObject, { ...manifest }), parent),
      children,
      others,
    };
  }
  const stored = [...others, ...(parent === undefined ? [] : [parent])].map(asDocument);
  const [admission] = await admitDocuments([operator], [asDocument(manifest)], stored, 'apply');
  if (admission?.defaulted === undefined) {
    const cause = admission ? summarize(admission.findings.filter(isProblem)) : `it is no ${operator.type.kind}`;
    throw new KeelhookError('Denied', `the manifest is denied: ${cause}`);
  }
  const applied = rememberingApplied(admission.defaulted, { ...manifest });
  return { parent: asStoredParent(operator, applied, parent), children, others };
}

/** With what the API server assigns to an admitted object. */
export function asStoredParent(operator: Operator, admitted: AnyObject, old?: World['parent']): World['parent'] {
  const uid = old?.metadata.uid ?? admitted.metadata.uid ?? PLACEHOLDER_UID;
  const generation = old ? (old.metadata.generation ?? 1) + Number(!sameJson(old.spec, admitted.spec)) : 1;
  const metadata = { ...admitted.metadata, uid, generation };
  return {
    ...admitted,
    apiVersion: operator.type.apiVersion,
    metadata,
    status: firstStatus(operator, admitted) ?? old?.status,
  };
}

export function asDocument(object: Pick<KubeObject, 'apiVersion' | 'kind'>): SourceDocument {
  return { object: { ...object } };
}
