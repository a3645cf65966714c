import { canonicalChild } from '../kit/canonical-child.ts';
import { isRecord, withoutNulls } from '../kit/json.ts';
import type { KubeObject } from '../kit/objects.ts';
import type { SourceDocument } from './documents.ts';

/** Stands in for the uid of a document that has none, so that output is the same on every run. */
export const PLACEHOLDER_UID = '00000000-0000-0000-0000-000000000000';

/** The input documents, standing in for the contents of a cluster. */
export class Neighbours {
  readonly #byNamespace = new Map<string, KubeObject[]>();

  constructor(documents: readonly SourceDocument[]) {
    for (const { object } of documents) {
      if (!isRecord(object.metadata) || typeof object.metadata.name !== 'string') continue;
      const metadata = { namespace: 'default', uid: PLACEHOLDER_UID, ...(withoutNulls(object.metadata) as object) };
      const placed = { ...object, metadata: { ...metadata, name: object.metadata.name } };
      const neighbours = this.#byNamespace.get(metadata.namespace) ?? [];
      // A stored Secret has no stringData.
      neighbours.push(placed.kind === 'Secret' ? canonicalChild(placed) : placed);
      this.#byNamespace.set(metadata.namespace, neighbours);
    }
  }

  in(namespace: string): readonly KubeObject[] {
    return this.#byNamespace.get(namespace) ?? [];
  }
}
