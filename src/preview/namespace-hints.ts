import { intendedOperator } from '../admission/review.ts';
import { warning } from '../kit/base/findings.ts';
import { textAt } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { byIdentity, identityOf } from '../model/admit.ts';
import type { FileDocument } from '../yaml/documents.ts';
import type { FileFinding } from './file-findings.ts';

const PATH = ['metadata', 'namespace'];

/** For each parent with no namespace that matches nothing on the other side, although it has a namesake there. */
export function namespaceHints(
  operators: readonly Operator[],
  old: readonly FileDocument[],
  edited: readonly FileDocument[],
): FileFinding[] {
  const isParent = ({ object }: FileDocument): boolean =>
    intendedOperator(operators, object.apiVersion, object.kind) !== undefined;
  const [earlier, later] = [old.filter(isParent), edited.filter(isParent)];
  return [...hints(earlier, later), ...hints(later, earlier)];
}

function hints(documents: readonly FileDocument[], otherSide: readonly FileDocument[]): FileFinding[] {
  const matches = byIdentity(otherSide);
  const namespaces = new Map(otherSide.map((other) => [nameOf(other), textAt(other.object, ...PATH)]));
  return documents.flatMap((document) => {
    const namespace = namespaces.get(nameOf(document));
    const isPlaced = textAt(document.object, ...PATH) !== undefined || matches.has(identityOf(document.object));
    if (isPlaced || namespace === undefined) return [];
    const message = `is not set, so this is in default; to compare it with its namesake, give -n ${namespace}`;
    return [{ ...warning(PATH, message), position: document.position(PATH) }];
  });
}

function nameOf({ object }: FileDocument): string {
  return `${object.kind} ${textAt(object, 'metadata', 'name') ?? ''}`;
}
