import { Document, Scalar, type ScalarTag, visit } from 'yaml';
import { kubectlScalars } from './scalars.ts';

const mergeKey: ScalarTag = { tag: 'tag:yaml.org,2002:merge', default: true, test: /^<<$/, resolve: (text) => text };

export function toYamlDocuments(objects: readonly unknown[]): string {
  return objects.map(toYaml).join('---\n');
}

/** Quotes every string that kubectl would read as something else, such as `on` or `0755`. */
function toYaml(object: unknown): string {
  const document = new Document(object, { compat: [...kubectlScalars, mergeKey], aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      // As a block, text that starts with white space can lose some of it.
      if (typeof node.value === 'string' && /^\s/.test(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}
