// Makes the text of src/kit/pod/overrides/pod-types.ts from the OpenAPI document of a real API server.
import { join } from 'node:path';
import { ROOT } from './paths.js';

export const POD_TYPES_FILE = join(ROOT, 'src', 'kit', 'pod', 'overrides', 'pod-types.ts');

const HEAD = `// The fields of a pod template, as the API server describes them. Do not edit: with UPDATE_SNAPSHOTS=1,
// test/cluster/overrides.test.js writes this file. fields.ts reads the notation.

// prettier-ignore
export const POD_TYPES: Readonly<Record<string, Readonly<Record<string, string>>>> = {
`;
const SCALARS = ['Quantity', 'IntOrString'];

export function podTypesText({ components: { schemas } }) {
  const pending = new Set(['io.k8s.api.core.v1.PodTemplateSpec']);
  const shortName = (id) => id.split('.').at(-1);
  const typeOf = (node) => {
    const id = (node.allOf?.[0] ?? node).$ref?.split('/').at(-1);
    if (id === undefined) return node.enum?.join('|') ?? (node.type === 'integer' ? node.format : node.type);
    if (!SCALARS.includes(shortName(id))) pending.add(id);
    return shortName(id);
  };
  const notation = (node, isRequired) => {
    const { items, additionalProperties: values, 'x-kubernetes-patch-merge-key': key } = node;
    const holder = items ? `[${key ?? ''}]` : values ? '{}' : '';
    return typeOf(items ?? values ?? node) + holder + (isRequired ? '!' : '');
  };
  const lines = [];
  // The loop also visits the types that its fields add.
  for (const id of pending) {
    const { properties, required = [] } = schemas[id];
    // No other metadata of a template has any effect.
    const names = shortName(id) === 'ObjectMeta' ? ['annotations', 'labels'] : Object.keys(properties);
    const fields = names
      .filter((name) => name !== 'ephemeralContainers')
      .map((name) => `${name}: '${notation(properties[name], required.includes(name))}'`);
    lines.push(`  ${shortName(id)}: { ${fields.join(', ')} },\n`);
  }
  return `${HEAD}${lines.sort().join('')}};\n`;
}
