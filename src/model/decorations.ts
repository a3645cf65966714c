// Which decorators take an interest in a document. Several may, and none of them admits it.
import { valueAt } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { type KubeObject, sameType } from '../kit/kube/objects.ts';
import { isSelected } from '../kit/kube/selectors.ts';
import type { Manifest, SourceDocument } from '../yaml/documents.ts';
import { type Admission, withDefaults } from './admit.ts';
import { InputObjects } from './input-objects.ts';

export function decoratorsOf(operators: readonly Operator[], object: Manifest | KubeObject): Operator[] {
  const metadata = valueAt(object, ['metadata']) ?? {};
  return operators.filter(
    ({ type, decorates }) => decorates !== undefined && sameType(type, object) && isSelected(metadata, decorates),
  );
}

/** One for each decorator of each document. Decorators see a document as `admissions` have left it, unless it is denied. */
export async function decorationsOf<Document extends SourceDocument>(
  operators: readonly Operator[],
  documents: readonly Document[],
  admissions: readonly Pick<Admission<Document>, 'document' | 'defaulted'>[],
): Promise<Admission<Document>[]> {
  const admitted = new Map(admissions.map(({ document, defaulted }) => [document, defaulted]));
  const decorations: Admission<Document>[] = [];
  for (const document of documents) {
    const object = admitted.has(document) ? admitted.get(document) : document.object;
    if (object === undefined) continue;
    for (const operator of decoratorsOf(operators, object)) {
      const defaulted = await withDefaults(operator, object, new InputObjects([]));
      decorations.push({ operator, document, findings: [], defaulted });
    }
  }
  return decorations;
}
