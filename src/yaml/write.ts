import { Document, isCollection, isNode, Scalar, visit } from 'yaml';
import type { Path } from '../kit/base/json.ts';
import { readPlain } from './scalars.ts';

/** For the end of a field's line. */
export type Comments = Iterable<readonly [Path, string]>;

export function toYamlDocuments(objects: readonly unknown[], comments: readonly Comments[] = []): string {
  return objects.map((object, index) => toYaml(object, comments[index])).join('---\n');
}

/** Quotes every string that kubectl would read as something else, such as `on` or `0755`. */
export function toYaml(object: unknown, comments: Comments = []): string {
  const document = new Document(object, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      const { value } = node;
      if (typeof value !== 'string') return;
      // As a block, text that starts with white space can lose some of it.
      if (/^\s/.test(value) || value === '<<' || readPlain(value) !== value) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  for (const [path, comment] of comments) {
    const node = document.getIn(path, true);
    if (isCollection(node)) node.flow = true;
    if (isNode(node)) node.comment = ` ${comment}`;
  }
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}
